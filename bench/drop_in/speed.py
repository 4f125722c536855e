"""Measures feedline.torch.DataLoader against fl.Loader and against PyTorch's own.

Each measurement is of whole epochs, from iter() to the end, over links to FOLDER's photographs.
"""

import functools
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torchvision import datasets, transforms

import feedline as fl
from common.harness import add_quick, make_parser, positive, scratch_folder
from common.photos import BATCH_SIZE, MEAN, SIDE, STD, jpeg_files
from common.rounds import alternate, ratios, summary
from feedline.torch import DataLoader

# PyTorch's workers are several times slower, so their epochs have fewer samples.
WORKERS_SHARE = 0.25
SETTLING_SECONDS = 0.2

Case = tuple[str, Any, Any, str]  # Its name, our loader, the yardstick and the target.


def unknown(image: Any) -> Any:
    return image


def link_photos(folder: Path, root: Path, count: int) -> Path:
    (root / "photos").mkdir(parents=True)
    for number, photo in zip(range(count), itertools.cycle(jpeg_files(folder))):
        (root / "photos" / f"{number}.jpg").symlink_to(photo.resolve())
    return root


def recipe(unknown_at: int | None = None) -> Any:
    steps = [
        *(transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip()),
        *(transforms.ToTensor(), transforms.Normalize(MEAN, STD)),
    ]
    if unknown_at is not None:
        steps.insert(unknown_at, unknown)
    return transforms.Compose(steps)


def native_case(name: str, root: Path, workers: int, target: str) -> Case:
    ours: Any = DataLoader(
        datasets.ImageFolder(root, recipe()), BATCH_SIZE, shuffle=True, num_workers=workers
    )
    if not ours.is_native:
        raise SystemExit(ours.explain())
    ops = [fl.RandomResizedCrop(SIDE), fl.RandomHorizontalFlip(), fl.Normalize(MEAN, STD)]
    theirs = fl.Loader(fl.ImageFolder(root), ops, batch_size=BATCH_SIZE, seed=0, shuffle=True)
    return f"{name}, over fl.Loader", ours, theirs, target


def workers_case(name: str, dataset: Any, workers: int, target: str, **own: Any) -> Case:
    options: dict[str, Any] = {"batch_size": BATCH_SIZE, "shuffle": True, "num_workers": workers}
    theirs = torch.utils.data.DataLoader(dataset, **options)
    return f"{name}, over PyTorch", DataLoader(dataset, **options, **own), theirs, target


def cases(folder: Path, scratch: Path, samples: int, workers: int) -> Iterator[Case]:
    many = link_photos(folder, scratch / "many", samples)
    yield native_case("Stock ImageFolder script", many, workers, "0.95 or more")
    short = link_photos(folder, scratch / "short", min(samples, 4 * BATCH_SIZE))
    yield native_case("The same, four batches an epoch", short, workers, "")

    few = link_photos(folder, scratch / "few", max(1, int(samples * WORKERS_SHARE)))
    wrapped = datasets.ImageFolder(few, recipe(1))
    yield workers_case("An unknown transform", wrapped, workers, "")
    yield workers_case("The same with device=", wrapped, workers, "", device="auto")
    yield workers_case("The same with defer=False", wrapped, workers, "1.2 or more", defer=False)
    yield workers_case("The same with no workers", wrapped, 0, "1 or more")


def speed(loader: Any, seconds: float) -> float:
    images, start = 0, time.perf_counter()
    while not images or time.perf_counter() < start + seconds:
        for batch in loader:
            images += len(batch.to_torch()["image"] if isinstance(batch, fl.Batch) else batch[0])
    elapsed = time.perf_counter() - start
    # fl.Loader now fills its ring for the next run, which flatters it a little. That must not
    # slow whoever is measured next.
    time.sleep(min(seconds, SETTLING_SECONDS))
    return images / elapsed


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="photographs")
    add("--samples", type=positive, default=4000, help="in an epoch")
    add("--workers", type=positive, default=len(os.sched_getaffinity(0)))
    add("--rounds", type=positive, default=5)
    add("--seconds", type=float, default=2.0, help="the least length of each timed run")
    add_quick(parser)
    options = parser.parse_args()
    if options.quick:
        options.samples, options.workers, options.rounds, options.seconds = 8, 1, 1, 0

    with scratch_folder() as scratch:
        print(f"{'Case':<52}{'Images/s':<22}{'Ratio':<22}Target")
        for name, ours, theirs, target in cases(
            options.folder, scratch, options.samples, options.workers
        ):
            if isinstance(theirs, fl.Loader):
                for loader in (theirs, ours):  # Builds the seek index and the rings.
                    speed(loader, options.seconds / 2)
            contenders = {
                "ours": functools.partial(speed, ours, options.seconds),
                "theirs": functools.partial(speed, theirs, options.seconds),
            }
            results = alternate(contenders, options.rounds)
            lead = summary(ratios(results["ours"], results["theirs"]))
            print(f"{name:<52}{summary(results['ours'], 0):<22}{lead:<22}{target}", flush=True)
