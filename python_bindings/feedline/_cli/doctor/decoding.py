"""How fast samples that are in RAM become batches, and reach the GPU."""

import random
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from feedline._cli.doctor.runs import Job, Run, run
from feedline._cli.doctor.storage import read_piece, size_of
from feedline._cli.recipes import CLIP_FRAMES
from feedline._errors import ConfigError, DataError, StorageError
from feedline._ops.base import Op
from feedline._runtime.loader import Loader
from feedline._sources.arrays import Arrays
from feedline._sources.base import Source, stored_columns
from feedline._sources.combined import Subset
from feedline._sources.files import ImageFolder

_MOST_SAMPLES = 256
_MOST_VIDEOS = 32
_MOST_BYTES = 32 << 20


@dataclass(frozen=True)
class Decoding:
    """Rates are in samples a second, on the most threads unless they say otherwise."""

    rate_by_threads: dict[int, float]
    cores_obtained: float
    """Of those that the most threads asked for."""
    unindexed_rate: float | None
    """None for sounds, which have no seek index."""
    downscaled_rate: float | None
    """Only for images."""
    cached_rate: float | None
    """Only for images, and None if the pixels of even a few samples are too large to cache."""
    pixel_bytes: float
    """Of the mean sample."""
    bad: list[tuple[str, str]]
    """Names and causes."""
    key_frame_rate: float | None = None
    """Only for videos, and clips that start at random."""

    @property
    def threads(self) -> int:
        return max(self.rate_by_threads)

    @property
    def rate(self) -> float:
        return self.rate_by_threads[self.threads]

    @property
    def first_rate(self) -> float:
        """In the first epoch."""
        return min(self.rate, self.unindexed_rate or self.rate)


class _InRam(Source):
    """Videos or sounds, with the numbers that choose their parts."""

    thread_safe = True

    def __init__(self, samples: list[Mapping[str, Any]], field: str, kind: str) -> None:
        self.kinds = {field: kind}
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Mapping[str, Any]:
        return self.samples[index]


def measure_decoding(source: Source, job: Job, most_threads: int) -> Decoding:
    fields = [column.name for column in stored_columns(source) if column.kind == job.kind]
    if not fields:
        raise ConfigError(f"the doctor needs images, videos or sounds, and {source!r} has none")
    samples, are_whole, bad = _fetch_samples(source, fields[0], job)
    names = [source.name(index) for index in samples]
    images = [sample[fields[0]] for sample in samples.values()]
    if not are_whole or not all(isinstance(image, bytes) for image in images):
        return _measure(Subset(source, list(samples)), names, bad, job, most_threads)
    if job.kind != "image":
        in_ram = _InRam(list(samples.values()), fields[0], job.kind)
        return _measure(in_ram, names, bad, job, most_threads)
    # Copies in the page cache cost what local files do, wherever the originals are.
    with tempfile.TemporaryDirectory(prefix="feedline-doctor-") as folder:
        for number, image in enumerate(images):
            Path(folder, f"{number:04}.jpg").write_bytes(image)  # Its content tells the format.
        return _measure(ImageFolder(folder), names, bad, job, most_threads)


def _measure(
    in_ram: Source, names: list[str], bad: list[tuple[str, str]], job: Job, most_threads: int
) -> Decoding:
    def loader(threads: int = most_threads, ops: list[Op] | None = None, **options: Any) -> Loader:
        # Small batches, so that a short run has many.
        rows = {"batch_size": (1 if job.kind == "video" else 4) * threads, "last_batch": "pad"}
        return job.loader(in_ram, ops or job.ops(), threads=threads, **rows, **options)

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
    cached_rate, cache_bytes = None, 0
    if job.kind == "image":
        with loader(cache="2GB") as cached:
            list(map(len, cached))
            stats = cached.stats()
            cached_rate = run(cached, job.seconds).rate if stats["cache_holds_pixels"] else None
            cache_bytes = stats["cache_bytes"]
    runs = {threads: measure(threads=threads) for threads in _thread_counts(most_threads)}
    draws_clips = job.kind == "video" and job.recipe == "train"
    return Decoding(
        rate_by_threads={threads: result.rate for threads, result in runs.items()},
        cores_obtained=runs[most_threads].cores,
        unindexed_rate=None if job.kind == "audio" else measure(seek_index=False).rate,
        downscaled_rate=measure(ops=job.ops(downscale=True)).rate if job.kind == "image" else None,
        cached_rate=cached_rate,
        pixel_bytes=cache_bytes / len(names),
        bad=bad + undecodable,
        key_frame_rate=measure(ops=job.ops(start="key_frame")).rate if draws_clips else None,
    )


def measure_copies(job: Job) -> float:
    """Finished samples a second. It is a lower bound, since the CPU must still stage them."""
    rows, ops = 64 * job.batch_size, job.ops()[-1:]
    if job.kind == "audio":
        finished = Arrays(
            features=np.broadcast_to(np.zeros((80, 1001), np.float32), (rows, 80, 1001))
        )
        ops = []
    else:
        shape = (CLIP_FRAMES, 224, 224, 3) if job.kind == "video" else (224, 224, 3)
        crops = np.broadcast_to(np.zeros(shape, np.uint8), (rows, *shape))
        finished = Arrays(crops=Arrays.of_kind(crops, job.kind))
    with job.loader(finished, ops) as loader:
        return run(loader, job.seconds).rate


def _thread_counts(most: int) -> list[int]:
    return [*(1 << power for power in range((most - 1).bit_length())), most]


def _fetch_samples(
    source: Source, field: str, job: Job
) -> tuple[dict[int, Mapping[str, Any]], bool, list[tuple[str, str]]]:
    """Some samples by their indices, whether all are whole, and the bad ones' names and faults."""
    samples: dict[int, Mapping[str, Any]] = {}
    bad, are_whole = [], True
    kept = [field + suffix for suffix in ("", "_start", "_end", "_rate")]
    size, end = 0, time.perf_counter() + 3 * job.seconds
    most = _MOST_VIDEOS if job.kind == "video" else _MOST_SAMPLES
    for index in random.sample(range(len(source)), min(len(source), most)):
        try:
            sample, left_out = read_piece(source, index)
        except StorageError:
            raise
        except DataError as error:
            bad.append((source.name(index), error.cause))
            continue
        samples[index] = {name: sample[name] for name in kept if name in sample}
        are_whole = are_whole and not left_out
        size += size_of(samples[index][field])
        if size > _MOST_BYTES or (len(samples) >= 32 and time.perf_counter() > end):
            break
    if not samples:
        raise DataError("no sample could be read. {}: {}".format(*bad[0]))
    return samples, are_whole, bad
