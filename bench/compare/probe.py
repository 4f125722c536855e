"""Times one loader at one setting. main.py runs it in a fresh process for each measurement.

python -m bench compare.probe NAME FOLDER --setting N
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common.harness import Report, make_parser, scratch_folder
from common.page_cache import bytes_read_from_storage, evict
from common.photos import BATCH_SIZE, SIDE, image_files
from compare.peers import PEERS, RECIPES, Job

WARM_UP_SECONDS = 1.0
# Of a cold epoch. The rest is a margin, so that nothing is prefetched from the next, cached one.
COLD_WARM_UP_SHARE, COLD_TIMED_SHARE = 0.15, 0.55


def check_shape(batch: Any) -> None:
    shape = batch[0].shape
    if tuple(shape() if callable(shape) else shape) != (3, SIDE, SIDE):
        raise ValueError(f"this loader does not follow the recipe: its images have shape {shape}")


def consume(batches: Iterator[Any], seconds: float, most_images: float = float("inf")) -> Report:
    start, images = time.perf_counter(), 0
    while time.perf_counter() - start < seconds and images < most_images:
        images += len(next(batches))
    return {"images": images, "images_per_second": images / (time.perf_counter() - start)}


def measure_warm(batches: Iterator[Any], seconds: float) -> Report:
    """In the steady state. The warm-up also empties whatever was prefetched during start-up."""
    check_shape(next(batches))
    consume(batches, max(WARM_UP_SECONDS, seconds / 4))
    return consume(batches, seconds)


def measure_cold(batches: Iterator[Any], seconds: float, files: list[Path]) -> Report:
    """In the middle of one epoch, so that no file is read twice. The loader has not begun."""
    cache = os.environ.get("FEEDLINE_CACHE_DIR")
    indexes = [path for path in Path(cache).rglob("*") if path.is_file()] if cache else []
    evict([*files, *indexes])
    check_shape(next(batches))
    consume(batches, max(WARM_UP_SECONDS, seconds / 4), COLD_WARM_UP_SHARE * len(files))
    before = bytes_read_from_storage()
    report = consume(batches, seconds, COLD_TIMED_SHARE * len(files))
    return report | {"bytes_per_image": (bytes_read_from_storage() - before) / report["images"]}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("name", choices=PEERS)
    parser.add_argument("folder")
    parser.add_argument("--recipe", choices=RECIPES, default="train")
    parser.add_argument("--setting", type=int, default=0)
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--empty-index", action="store_true", help="as in a first epoch")
    options = parser.parse_args()

    peer = PEERS[options.name]
    job = Job(options.folder, options.batch_size, options.threads, options.recipe, options.cold)
    batches = peer.batches(job, **peer.candidates(options.cold)[options.setting])
    with scratch_folder() if options.empty_index else contextlib.nullcontext():
        if options.cold:
            report = measure_cold(batches, options.seconds, image_files(options.folder))
        else:
            report = measure_warm(batches, options.seconds)
        batches.close()
    version = __import__(peer.package, fromlist=["__version__"]).__version__
    print(json.dumps(report | {"version": version}))
