"""`feedline bench`. Its flags, method and output are those of the C++ feedline_bench."""

import argparse
import itertools
import json
import math
import re
import time
from pathlib import Path
from typing import Any

from feedline import _paths
from feedline._geometry_ops import CenterCrop, RandomHorizontalFlip, RandomResizedCrop, Resize
from feedline._loader import Loader
from feedline._ops import Decode, Normalize, Op

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)

_TABLE = """\
{images} images to {device} on {threads} threads, in {seconds:.1f} s
images per second       {images_per_second:10.0f}
  in the first epoch    {first_epoch_images_per_second:10.0f}
  in later epochs       {later_epochs_images_per_second:10.0f}
images per core-second  {images_per_core_second:10.0f}
time to first batch     {first_batch_ms:10.1f} ms
consumer waiting        {waiting_percent:10.1f} %
peak memory             {peak_memory_mb:10.1f} MB, of which the ring is {ring_mb:.1f}
seek index              {index_hits:10} hits, {index_built} built, {index_unsaved} not saved
bottleneck              {bottleneck:>10}
{advice}"""


def add_job_arguments(parser: argparse.ArgumentParser, batch_size: int) -> None:
    add = parser.add_argument
    add(
        "--recipe",
        choices=["train", "val"],
        default="train",
        help="random crop and flip, or centre crop",
    )
    add("--batch-size", type=int, default=batch_size, help="by default %(default)s")
    add("--threads", type=int, help="by default, all that this process may use")
    add("--device", default="auto")
    add("--dtype", default="float32")
    add("--json", action="store_true", help="print JSON instead of a table")


def add_command(parser: argparse.ArgumentParser) -> None:
    _paths.add_arguments(parser)
    add_job_arguments(parser, batch_size=50)
    add = parser.add_argument
    add("--prefetch", type=int)
    add("--layout", default="NCHW")
    add("--seconds", type=amount, default=5.0, help="how long to measure")
    add("--epochs", type=_count, default=0, help="measure so many epochs instead")
    add(
        "--step-ms",
        type=amount,
        default=0.0,
        help="sleep this long for each batch, as a training step would",
    )
    add("--downscale", action="store_true", help="start the recipe with Decode(downscale=True)")
    add("--no-seek-index", action="store_true", help="decode with libjpeg-turbo alone")
    parser.set_defaults(run=_run)


def recipe(name: str, dtype: str = "float32") -> list[Op]:
    if name == "train":
        return [RandomResizedCrop(224), RandomHorizontalFlip(), Normalize(MEAN, STD, dtype)]
    return [Resize(256), CenterCrop(224), Normalize(MEAN, STD, dtype)]


def memory_mb(line: str) -> float:
    """A line of /proc/self/status. getrusage's peak would include that of the parent process."""
    found = re.findall(rf"{line}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024 / 1e6 if found else 0.0


def _count(text: str) -> int:
    return int(amount(str(int(text))))


def amount(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be 0 or more, not {text}")
    return float(text)


def _run(options: argparse.Namespace) -> None:
    report = _measure(options)
    print(json.dumps(report) if options.json else _TABLE.format(**report))
    if not options.json and report["index_hits"] and not report["index_built"]:
        print("The index was there already. For a true first epoch, pass an empty --cache-dir.")


def _measure(options: argparse.Namespace) -> dict[str, Any]:
    source = _paths.open_source(options)
    # The clock runs from before the loader exists, so that nothing prefetched is counted for free.
    start, cpu_start = time.perf_counter(), time.process_time()
    with Loader(
        source,
        [Decode(downscale=options.downscale), *recipe(options.recipe, options.dtype)],
        batch_size=options.batch_size,
        shuffle=options.recipe == "train",
        distributed=False,
        device=options.device,
        layout=options.layout,
        threads=options.threads,
        prefetch=options.prefetch,
        seek_index=not options.no_seek_index,
        cache_dir=options.cache_dir,
    ) as loader:
        wanted = options.epochs * len(loader)
        first_batch = first_epoch = 0.0
        for count, _batch in enumerate(itertools.chain.from_iterable(itertools.repeat(loader)), 1):
            seconds = time.perf_counter() - start
            first_batch = first_batch or seconds
            first_epoch = seconds if count <= len(loader) else first_epoch
            if count == wanted if wanted > 0 else seconds >= options.seconds:
                break
            if options.step_ms:
                time.sleep(options.step_ms / 1e3)
        cpu_seconds = time.process_time() - cpu_start
        stats = loader.stats()
    later_images = max(stats["samples"] - len(source), 0)
    return {
        "device": loader.device,
        "threads": stats["threads"],
        "images": stats["samples"],
        "seconds": seconds,
        "images_per_second": stats["samples"] / seconds,
        "first_epoch_images_per_second": (stats["samples"] - later_images) / first_epoch,
        "later_epochs_images_per_second": later_images and later_images / (seconds - first_epoch),
        "images_per_core_second": stats["samples"] / cpu_seconds,
        "first_batch_ms": first_batch * 1e3,
        "waiting_percent": stats["wait_share"] * 100,
        "bottleneck": stats["bottleneck"],
        "advice": stats["advice"],
        "peak_memory_mb": memory_mb("VmHWM"),
        "ring_mb": stats["host_bytes"] / 1e6,
        **{key: stats[key] for key in ("index_hits", "index_built", "index_unsaved")},
    }
