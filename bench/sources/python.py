"""Measures sources in Python that give encoded JPEGs, against ImageFolder on the same files, and
what worker processes gain for Python code that computes."""

import argparse
import functools
import itertools
import os
import resource
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import feedline as fl
from common.harness import Row, add_quick, make_parser, positive, print_rows, scratch_folder
from common.photos import BATCH_SIZE
from common.rounds import alternate, ratios, summary

# How long the training loop runs Python for each batch, over the time it takes to make one.
LOOPS = {"an idle loop": 0.0, "a loop that runs Python": 1.0}
HEAVY_STEPS = 20_000  # About a millisecond.


class InMemory(fl.Source):
    kinds = {"image": "image"}  # noqa: RUF012

    def __init__(self, folder: fl.ImageFolder) -> None:
        self.samples = [folder[index] for index in range(len(folder))]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, Any]:
        sample = self.samples[index]
        return {"image": sample["image"], "label": int(sample["label"])}


class Computing(fl.Source):
    """Spends `steps` turns of a Python loop on each sample."""

    def __init__(self, steps: int, size: int) -> None:
        self.steps, self.size = steps, size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"number": sum(step * index % 7 for step in range(self.steps))}


def computing_map(sample: dict[str, Any], _rng: object) -> dict[str, Any]:
    return {"number": sum(step * step % 7 for step in range(HEAVY_STEPS)) + sample["number"]}


def from_parquet(memory: InMemory, classes: list[str], scratch: Path) -> fl.Source:
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    import datasets

    datasets.disable_progress_bars()
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=classes)}
    rows = [memory[index] for index in range(len(memory))]
    file = str(scratch / "train.parquet")
    datasets.Dataset.from_list(rows, datasets.Features(features)).to_parquet(file)
    return fl.HuggingFace(datasets.Dataset.from_parquet(file, cache_dir=str(scratch)))


def endless(loader: fl.Loader) -> Iterator[fl.Batch]:
    while True:
        yield from loader


def speed(source: fl.Source, options: argparse.Namespace, threads: int, step: float) -> float:
    """Images a second, while the loop holds the GIL for `step` seconds an image."""
    ops = [fl.RandomResizedCrop(224), fl.RandomHorizontalFlip(), fl.Normalize(0.45, 0.225)]
    with fl.Loader(
        source, ops, batch_size=options.batch_size, seed=0, shuffle=True, threads=threads
    ) as it:
        batches = endless(it)
        for _ in range(it.stats()["prefetch"] + 1):
            next(batches)
        images, start = 0, time.perf_counter()
        while time.perf_counter() < start + options.seconds:
            size = next(batches).size
            images += size
            step_end = time.perf_counter() + step * size
            while time.perf_counter() < step_end:
                pass
        return images / (time.perf_counter() - start)


def cpu_seconds() -> tuple[float, float]:
    """Of this process, and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time(), children.ru_utime + children.ru_stime


def worker_rows(options: argparse.Namespace) -> Iterator[Row]:
    workers = len(os.sched_getaffinity(0))
    heavy = max(options.batch_size, int(1000 * options.seconds))
    cases: dict[str, tuple[fl.Source, list[fl.Op]]] = {
        "A source that computes": (Computing(HEAVY_STEPS, heavy), []),
        "A Map that computes": (Computing(0, heavy), [fl.Map(computing_map)]),
        "A source of single numbers": (Computing(0, 50 * heavy), []),
    }
    for name, (source, ops) in cases.items():
        costs: list[tuple[float, float]] = []
        run = functools.partial(epoch_speed, source, ops, options.batch_size)
        contenders = {
            "threads": functools.partial(run, 0, []),
            "workers": functools.partial(run, workers, costs),
        }
        results = alternate(contenders, options.rounds)
        gain = summary(ratios(results["workers"], results["threads"]))
        yield f"{name}: workers={workers} over none", gain, ""
        own, theirs = (1e6 * statistics.median(each) for each in zip(*costs, strict=True))
        yield (
            "  CPU time a sample: the loader's process; its workers",
            f"{own:.0f}; {theirs:.0f} µs",
            "",
        )


def epoch_speed(
    source: fl.Source,
    ops: list[fl.Op],
    batch_size: int,
    workers: int,
    costs: list[tuple[float, float]],
) -> float:
    """Samples a second. It adds each sample's share of cpu_seconds() to `costs`."""
    before = cpu_seconds()
    with fl.Loader(source, ops, batch_size=batch_size, workers=workers, start_method="fork") as it:
        start = time.perf_counter()
        samples = sum(batch.size for batch in it)
        seconds = time.perf_counter() - start
    after = cpu_seconds()
    costs.append(((after[0] - before[0]) / samples, (after[1] - before[1]) / samples))
    return samples / seconds


def measure(options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    folder = fl.ImageFolder(options.folder)
    memory = InMemory(folder)
    sources = {"ImageFolder": folder, "A Python source": memory}
    if not options.quick:
        sources["HuggingFace"] = from_parquet(memory, folder.classes, scratch)
    with fl.Loader(
        folder, [fl.RandomResizedCrop(8)], batch_size=options.batch_size, seed=0
    ) as loader:
        list(loader)  # Builds the seek index, which all of them share.
    one_thread = speed(folder, options, 1, 0)

    cores = len(os.sched_getaffinity(0))
    for loop, share in LOOPS.items():
        threads = max(1, cores - 1) if share else cores
        run = functools.partial(
            speed, options=options, threads=threads, step=share / (one_thread * threads)
        )
        contenders = {name: functools.partial(run, source) for name, source in sources.items()}
        results = alternate(contenders, options.rounds)
        baseline = results.pop("ImageFolder")
        for name, speeds in results.items():
            share_of_folder = summary(ratios(speeds, baseline))
            yield f"{name} over ImageFolder, with {loop}", share_of_folder, "0.85 or more"


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="JPEG photographs, in class folders; they must fit in memory")
    add("--batch-size", type=positive, default=BATCH_SIZE)
    add("--rounds", type=positive, default=7)
    add("--seconds", type=float, default=2.0, help="the length of each timed run")
    add("--only-workers", action="store_true", help="measure only what worker processes gain")
    add_quick(parser)
    options = parser.parse_args()
    if options.quick:
        options.rounds, options.seconds = 1, 0.05
    with scratch_folder() as scratch:
        against_folder = () if options.only_workers else measure(options, scratch)
        print_rows(itertools.chain(against_folder, worker_rows(options)), width=64)
