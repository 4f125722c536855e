"""Times whole training recipes beside DataLoader, in alternating rounds, and prints median ratios.

pip install . -r bench/requirements.txt
python -m bench recipes FOLDER --coco IMAGES ANNOTATIONS
"""

import argparse
import contextlib
import functools
import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

from common.harness import add_quick, keep_to_cores, make_parser, positive, scratch_folder
from common.rounds import alternate, ratios, summary
from recipes.loaders import Counts, Job, albumentations, feedline, torchvision_v2

TITLES = {
    "randaugment": "Crop, flip, RandAugment(2, 9), normalise, RandomErasing(0.25)",
    "jitter": "Crop, flip, ColorJitter at 0.8, grey at 0.2, GaussianBlur(23) at 0.5, normalise",
    "dino": "DINO, 2 views of 224 and 8 of 96",
    "detection": "Zoom out, IoU crop, flip, resize to 640, sanitise, normalise",
}
# Small, so that the slowest loader finishes several batches in a round.
BATCH_SIZES = {"randaugment": 32, "jitter": 16, "dino": 8, "detection": 8}
OURS = ("Feedline", "seek_index=False")
Start = Callable[[], Counts]


def images_per_second(start: Start, seconds: float) -> float:
    """In the steady state, after a warm-up of a third as long."""
    with contextlib.closing(start()) as counts:
        next(counts)
        for period in (seconds / 3, seconds):
            began, images = time.perf_counter(), next(counts)
            while time.perf_counter() - began < period:
                images += next(counts)
            rate = images / (time.perf_counter() - began)
    return rate


def fastest(candidates: list["functools.partial[Counts]"], options: argparse.Namespace) -> Start:
    if options.quick:
        return candidates[0]
    best = max(candidates, key=lambda start: images_per_second(start, options.seconds / 2))
    print(f"{best.func.__name__}: fastest with {best.keywords}", file=sys.stderr)
    return best


def measure(job: Job, options: argparse.Namespace) -> dict[str, list[float]]:
    v2_settings = [
        functools.partial(torchvision_v2, job, extra_workers=extra, planar_first=planar)
        for extra in (0, 1)
        for planar in (False, True)
    ]
    cv_settings = [functools.partial(albumentations, job, extra_workers=extra) for extra in (0, 1)]
    starts: dict[str, Start] = {
        OURS[0]: functools.partial(feedline, job, seek_index=True),
        OURS[1]: functools.partial(feedline, job, seek_index=False),
        "torchvision v2": fastest(v2_settings, options),
        "Albumentations": fastest(cv_settings, options),
    }
    timers = {
        name: functools.partial(images_per_second, start, options.seconds)
        for name, start in starts.items()
    }
    return alternate(timers, options.rounds)


def print_rates(rates: dict[str, list[float]]) -> None:
    def print_row(*cells: str) -> None:
        print("  " + "".join(f"{cell:<26}" for cell in cells).rstrip(), flush=True)

    print_row("", "images per second", *(f"{ours} over it" for ours in OURS))
    for name, rate in rates.items():
        leads = [summary(ratios(rates[ours], rate), 1) for ours in OURS if name not in OURS]
        print_row(name, summary(rate, 0), *leads)


def parse_options() -> argparse.Namespace:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs in class folders")
    parser.add_argument("--coco", type=Path, nargs=2, metavar=("IMAGES", "ANNOTATIONS"))
    parser.add_argument("--recipes", nargs="+", choices=list(TITLES), default=list(TITLES))
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--seconds", type=float, default=1.8)
    parser.add_argument("--threads", type=positive, default=2)
    add_quick(parser)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.quick:
        options.rounds, options.seconds = 1, 0
    return options


def main() -> None:
    options = parse_options()
    keep_to_cores(options.threads)
    warnings.filterwarnings("ignore", "This DataLoader will create")  # The extra worker is meant.
    report = {}
    with scratch_folder():
        for recipe in options.recipes:
            data = options.coco if recipe == "detection" else (options.folder, None)
            if data is None:
                print("detection: skipped; it needs --coco", file=sys.stderr)
                continue
            batch_size = 1 if options.quick else BATCH_SIZES[recipe]
            job = Job(recipe, data[0], data[1], options.threads, batch_size)
            rates = measure(job, options)
            leads = {name: statistics.median(ratios(rates[OURS[0]], rates[name])) for name in rates}
            report[recipe] = {"images_per_second": rates, "feedline_over": leads}
            if not options.json:
                print(f"{TITLES[recipe]}; batches of {batch_size}")
                print_rates(rates)
    if options.json:
        print(json.dumps(report))
