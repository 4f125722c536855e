"""Measures what the changed import alone gains, on pipelines as popular scripts write them.

Both loaders get the same data set and arguments, with persistent workers. Each round makes both
anew, and times whole epochs from iter() on. The first starts the workers and has an empty cache.
"""

import functools
import os
import shutil
import statistics
import time
import warnings
from pathlib import Path
from typing import Any

import torch

import feedline as fl
from common.first_epoch import write_distinct_copies
from common.harness import add_only, add_quick, make_parser, positive, scratch_folder
from common.rounds import alternate, ratios, summary
from drop_in.pipelines import HEAVY, PIPELINES, Pipeline
from feedline.torch import DataLoader


def epoch_seconds(kind: type, pipeline: Pipeline, workers: int, seconds: float) -> list[float]:
    """Of the first epoch, and of a later one."""
    shutil.rmtree(os.environ["FEEDLINE_CACHE_DIR"], ignore_errors=True)
    os.sync()
    dataset, options = pipeline
    times = [time.perf_counter()]
    loader = kind(dataset, **options, num_workers=workers, persistent_workers=True)
    while len(times) < 3 or times[-1] < times[1] + seconds:
        for _ in loader:
            pass
        times.append(time.perf_counter())
    return [times[1] - times[0], (times[-1] - times[1]) / (len(times) - 2)]


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="photographs")
    add("--samples", type=positive, default=1024, help="in an epoch")
    add("--workers", type=positive, default=2)
    add("--rounds", type=positive, default=5)
    add("--seconds", type=float, default=2.0, help="the least time for later epochs")
    add_only(parser, PIPELINES)
    add_quick(parser)
    options = parser.parse_args()
    if options.quick:
        options.samples, options.workers, options.rounds, options.seconds = 4, 1, 1, 0
    os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", HF_HUB_DISABLE_TELEMETRY="1")
    warnings.simplefilter("ignore", fl.FeedlineWarning)

    with scratch_folder() as scratch:
        copies = write_distinct_copies(options.folder, scratch / "photos" / "all", options.samples)
        photos = [(str(copy), number % 1000) for number, copy in enumerate(copies)]
        print(f"{'Pipeline':<24}{'PyTorch, samples/s':<20}{'Later epochs':<24}First epoch")
        for name in options.only or PIPELINES:
            share = photos[: len(photos) // 4] if PIPELINES[name] in HEAVY else photos
            (scratch / name).mkdir()
            pipeline = PIPELINES[name](share, scratch / name)
            kinds: dict[str, Any] = {"ours": DataLoader, "theirs": torch.utils.data.DataLoader}
            contenders = {
                key: functools.partial(
                    epoch_seconds, kind, pipeline, options.workers, options.seconds
                )
                for key, kind in kinds.items()
            }
            results = alternate(contenders, options.rounds)
            ours, theirs = ([*zip(*results[key], strict=True)] for key in kinds)
            first, later = (summary(ratios(*pair), 1) for pair in zip(theirs, ours, strict=True))
            speed = len(share) / statistics.median(theirs[1])
            print(f"{name:<24}{speed:<20.0f}{later:<24}{first}", flush=True)
