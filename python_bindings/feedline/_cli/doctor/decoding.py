"""How fast samples that are in RAM become batches, and reach the GPU."""

import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from feedline._cli.doctor.runs import Job, Run, run
from feedline._cli.doctor.storage import size_of
from feedline._errors import ConfigError, DataError, StorageError
from feedline._runtime.loader import Loader
from feedline._sources.arrays import Arrays
from feedline._sources.base import Source, stored_columns
from feedline._sources.combined import Subset
from feedline._sources.files import ImageFolder

_MOST_SAMPLES = 256
_MOST_BYTES = 32 << 20


@dataclass(frozen=True)
class Decoding:
    """Rates are in samples a second, on the most threads unless they say otherwise."""

    rate_by_threads: dict[int, float]
    cores_obtained: float
    """Of those that the most threads asked for."""
    unindexed_rate: float
    downscaled_rate: float
    cached_rate: float | None
    """None if the pixels of even a few samples are too large to cache."""
    pixel_bytes: float
    """Of the mean sample."""
    bad: list[tuple[str, str]]
    """Names and causes."""

    @property
    def threads(self) -> int:
        return max(self.rate_by_threads)

    @property
    def rate(self) -> float:
        return self.rate_by_threads[self.threads]


def measure_decoding(source: Source, job: Job, most_threads: int) -> Decoding:
    indices, images, bad = _fetch_images(source, job.seconds)
    names = [source.name(index) for index in indices]
    if not all(isinstance(image, bytes) for image in images):
        return _measure(Subset(source, indices), names, bad, job, most_threads)
    # Copies in the page cache cost what local files do, wherever the originals are.
    with tempfile.TemporaryDirectory(prefix="feedline-doctor-") as folder:
        for number, image in enumerate(images):
            Path(folder, f"{number:04}.jpg").write_bytes(image)  # Its content tells the format.
        return _measure(ImageFolder(folder), names, bad, job, most_threads)


def _measure(
    in_ram: Source, names: list[str], bad: list[tuple[str, str]], job: Job, most_threads: int
) -> Decoding:
    def loader(threads: int = most_threads, downscale: bool = False, **options: Any) -> Loader:
        # Small batches, so that a short run has many.
        rows = {"batch_size": 4 * threads, "last_batch": "pad"}
        return job.loader(in_ram, job.ops(downscale), threads=threads, **rows, **options)

    def measure(**options: Any) -> Run:
        with loader(**options) as running:
            return run(running, job.seconds)

    with loader() as first_epoch:  # It builds the seek index.
        try:
            list(map(len, first_epoch))
        except DataError as error:
            example = f"{names[error.index]}: {error.cause}"
            raise DataError(f"next to no sample can be decoded. {example}") from None
        undecodable = [(names[error.index], error.cause) for error in first_epoch.errors]
    with loader(cache="2GB") as cached:
        list(map(len, cached))
        stats = cached.stats()
        cached_rate = run(cached, job.seconds).rate if stats["cache_holds_pixels"] else None
    runs = {threads: measure(threads=threads) for threads in _thread_counts(most_threads)}
    return Decoding(
        rate_by_threads={threads: result.rate for threads, result in runs.items()},
        cores_obtained=runs[most_threads].cores,
        unindexed_rate=measure(seek_index=False).rate,
        downscaled_rate=measure(downscale=True).rate,
        cached_rate=cached_rate,
        pixel_bytes=stats["cache_bytes"] / len(names),
        bad=bad + undecodable,
    )


def measure_copies(job: Job) -> float:
    """Finished crops a second. It is a lower bound, since the CPU must still stage them."""
    crop = np.zeros((224, 224, 3), np.uint8)
    crops = Arrays(image=np.broadcast_to(crop, (64 * job.batch_size, *crop.shape)))
    with job.loader(crops, job.ops()[-1:]) as loader:
        return run(loader, job.seconds).rate


def _thread_counts(most: int) -> list[int]:
    return [*(1 << power for power in range((most - 1).bit_length())), most]


def _fetch_images(
    source: Source, seconds: float
) -> tuple[list[int], list[Any], list[tuple[str, str]]]:
    """Some samples' indices and images, and the names and faults of those that cannot be read."""
    fields = [column.name for column in stored_columns(source) if column.kind == "image"]
    if not fields:
        raise ConfigError(f"the doctor needs images, and {source!r} has none")
    indices, images, bad = [], [], []
    size, end = 0, time.perf_counter() + 3 * seconds
    for index in random.sample(range(len(source)), min(len(source), _MOST_SAMPLES)):
        try:
            images.append(source[index][fields[0]])
        except StorageError:
            raise
        except DataError as error:
            bad.append((source.name(index), error.cause))
            continue
        indices.append(index)
        size += size_of(images[-1])
        if size > _MOST_BYTES or (len(images) >= 32 and time.perf_counter() > end):
            break
    if not images:
        raise DataError("no sample could be read. {}: {}".format(*bad[0]))
    return indices, images, bad
