"""How fast a data set's storage gives samples that are not in RAM."""

import contextlib
import os
import random
import resource
import statistics
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from feedline._errors import DataError, StorageError
from feedline._fields.items import from_items
from feedline._sources.base import Source, is_python, stored_columns
from feedline._sources.files import TarShards

# Enough to time, and few enough that a job which shares the page cache will hardly notice.
_MOST_ONE_BY_ONE = 512
_MOST_AT_ONCE = 4096
_MOST_SHARDS = 8
# What a clip is taken to need of a large video or sound, which a loader does not read whole.
_PIECE_BYTES = 2 << 20


class Read(NamedTuple):
    sample: int
    start: float
    seconds: float
    size: int
    left_out: int


@dataclass(frozen=True)
class Storage:
    """Rates are in samples a second."""

    is_remote: bool
    is_cold: bool
    """Whether the kernel says that the bytes came from a device."""
    sample_bytes: float
    sequential_rate: float
    random_rate: float
    concurrent_rate: float
    concurrency: int
    latencies_ms: list[float]
    """Of the random reads, one at a time, in ascending order."""
    slowest: list[tuple[str, float]]
    """Names, and milliseconds."""
    unread_bytes: float = 0
    """What the mean sample's files hold beyond `sample_bytes`."""


def measure_storage(source: Source, seconds: float) -> Storage:
    """Samples that cannot be read are passed over, unless none can."""
    is_remote = "://" in source.name(0) and not os.path.exists(_file_of(source, 0))
    span = range(len(source)) if is_remote else _affordable_span(source)

    def read_cold(indices: Sequence[int], threads: int) -> list[Read]:
        if not is_remote:
            _evict({_file_of(source, index) for index in indices})
        return _read(source, indices, threads, seconds)

    in_order = read_cold(_stretch(span, _MOST_ONE_BY_ONE), 1)
    blocks = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
    at_random = read_cold(_scatter(span, _MOST_ONE_BY_ONE), 1)
    blocks = resource.getrusage(resource.RUSAGE_SELF).ru_inblock - blocks

    many = _scatter(span, _MOST_AT_ONCE)
    concurrency = _concurrency(statistics.fmean(read.seconds for read in at_random), len(many))
    at_once = read_cold(many, concurrency)
    at_random.sort(key=lambda read: read.seconds)
    return Storage(
        is_remote=is_remote,
        is_cold=512 * blocks >= sum(read.size for read in at_random) / 2,
        sample_bytes=statistics.fmean(read.size for read in at_random + at_once),
        sequential_rate=_rate(in_order),
        random_rate=_rate(at_random),
        concurrent_rate=_rate(at_once),
        concurrency=concurrency,
        latencies_ms=[1e3 * read.seconds for read in at_random],
        slowest=[(source.name(read.sample), 1e3 * read.seconds) for read in at_random[:-6:-1]],
        unread_bytes=statistics.fmean(read.left_out for read in at_random + at_once),
    )


def read_piece(source: Source, index: int) -> tuple[Mapping[str, Any], int]:
    """A sample with only a piece of any large video or sound, and the bytes that are left out."""
    if is_python(source):
        return source[index], 0
    items, left_out = source._native.read_piece(index, _PIECE_BYTES)
    return from_items(stored_columns(source), items), left_out


def size_of(value: Any) -> int:
    return len(value) if isinstance(value, bytes | str) else int(np.asarray(value).nbytes)


def _affordable_span(source: Source) -> range:
    """A shard leaves the page cache whole, so only a few are read."""
    shards = len(source.shards) if isinstance(source, TarShards) else 1
    return _stretch(range(len(source)), max(1, len(source) * _MOST_SHARDS // shards))


def _stretch(span: range, most: int) -> range:
    start = random.randint(0, max(0, len(span) - most))
    return span[start : start + most]


def _scatter(span: range, most: int) -> list[int]:
    return random.sample(span, min(most, len(span)))


def _file_of(source: Source, index: int) -> str:
    name = source.name(index)
    if not isinstance(source, TarShards):
        return name
    return next((shard for shard in source.shards if name.startswith(f"{shard}:")), name)


def _evict(files: set[str]) -> None:
    """Drops files from the page cache, which anyone who may read them may do."""

    def evict(file: str) -> None:
        with contextlib.suppress(OSError):
            descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
            try:
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            finally:
                os.close(descriptor)

    with ThreadPoolExecutor(32) as pool:  # On a network file system each open is a round trip.
        pool.map(evict, files)


def _concurrency(latency: float, reads: int) -> int:
    """As many as the loader would use, but few enough for each thread to have several turns."""
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    wanted = max(16, round(latency * 20_000))
    return max(1, min(wanted, 256, descriptors // 8, reads // 4))


def _read(source: Source, indices: Sequence[int], threads: int, seconds: float) -> list[Read]:
    """Stops after `seconds`, once it has read anything."""
    reads: list[Read] = []
    errors: list[Exception] = []
    pending = iter(list(indices))
    gate = threading.Event()

    def work() -> None:
        gate.wait()
        for index in pending:
            start = time.perf_counter()
            if errors or (reads and start > reads[0].start + seconds):
                return
            try:
                sample, left_out = read_piece(source, index)
                size = sum(map(size_of, sample.values()))
                reads.append(Read(index, start, time.perf_counter() - start, size, left_out))
            except Exception as error:
                if isinstance(error, StorageError) or not isinstance(error, DataError):
                    errors.append(error)

    # Daemons, so that Ctrl-C does not wait for a read that hangs.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(threads)]
    for worker in workers:
        worker.start()
    gate.set()
    for worker in workers:
        worker.join()
    if errors:
        raise errors[0]
    if not reads:
        raise DataError(
            f"none of {len(indices)} samples could be read, among them {source.name(indices[0])}. "
            "`feedline check` says why."
        )
    return reads


def _rate(reads: list[Read]) -> float:
    """Until the last read begins, if most are over by then: after that, threads stand idle."""
    first, last = min(read.start for read in reads), max(read.start for read in reads)
    ends = [read.start + read.seconds for read in reads]
    over = sum(end <= last for end in ends)
    return over / (last - first) if 2 * over > len(reads) else len(reads) / (max(ends) - first)
