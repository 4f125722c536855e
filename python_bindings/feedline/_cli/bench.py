"""`feedline bench`. Its flags, method and output are those of the C++ feedline_bench."""

import argparse
import itertools
import json
import re
import time
from pathlib import Path
from typing import Any

from feedline._cli import flags, paths
from feedline._cli.recipes import recipe_for
from feedline._ops.decode import Decode
from feedline._runtime.loader import Loader
from feedline._sources.base import Source

_TABLE = """\
{images} {what} to {device} on {threads} threads, in {seconds:.1f} s
{per_second:24}{images_per_second:10.0f}
  in the first epoch    {first_epoch_images_per_second:10.0f}
  in later epochs       {later_epochs_images_per_second:10.0f}
{per_core_second:24}{images_per_core_second:10.0f}
time to first batch     {first_batch_ms:10.1f} ms
consumer waiting        {wait_share:11.1%}
peak memory             {peak_memory_mb:10.1f} MB, of which the ring is {ring_mb:.1f}
seek index              {index_hits:10} hits, {index_built} built, {index_unsaved} not saved
bottleneck              {bottleneck:>10}
{advice}"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths.add_arguments(parser)
    flags.add_job(parser, batch_size=50, seconds=5.0)
    add = parser.add_argument
    add("--epochs", type=flags.count, default=0, help="measure so many epochs, and not --seconds")
    add("--prefetch", type=int, help="batches made ready ahead; by default, as needed")
    add("--layout", default="NCHW", help="NCHW (the default), NHWC or channels_last")
    add("--downscale", action="store_true", help="start the recipe with Decode(downscale=True)")
    add("--no-seek-index", action="store_true", help="keep no seek index")


def run(options: argparse.Namespace) -> int:
    source = paths.open_source(options)
    kind = paths.main_kind(source)
    report = _measure(source, kind, options)
    what = "images" if kind == "image" else "clips"
    words = {"per_second": f"{what} per second", "per_core_second": f"{what} per core-second"}
    print(json.dumps(report) if options.json else _TABLE.format(what=what, **words, **report))
    if not options.json and report["index_hits"] and not report["index_built"]:
        print("The index was there already. For a true first epoch, give --cache-dir a new folder.")
    return 0


def memory_mb(line: str) -> float:
    """A line of /proc/self/status. getrusage's peak would include that of the parent process."""
    found = re.findall(rf"{line}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024 / 1e6 if found else 0.0


def _measure(source: Source, kind: str, options: argparse.Namespace) -> dict[str, Any]:
    decode = Decode(downscale=options.downscale, **paths.decoding(options))
    ops = recipe_for(kind, options.recipe, options.dtype, decode)
    # The clock runs from before the loader exists, so that nothing prefetched is counted for free.
    start, cpu_start = time.perf_counter(), time.process_time()
    with Loader(
        source,
        ops,
        batch_size=flags.batch_size(options, kind),
        seed=0,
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
            is_done = count == wanted if wanted else seconds >= options.seconds
            if is_done:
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
        "wait_share": stats["wait_share"],
        "bottleneck": stats["bottleneck"],
        "advice": stats["advice"],
        "peak_memory_mb": memory_mb("VmHWM"),
        "ring_mb": stats["host_bytes"] / 1e6,
        **{key: stats[key] for key in ("index_hits", "index_built", "index_unsaved")},
    }
