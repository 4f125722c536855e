"""Images per second on some threads, and in as many processes."""

import contextlib
import dataclasses
import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import feedline as fl
from gpu.feeds import Workload, feedline_batches, images_per_second, make_loader

IMAGES_PER_THREAD = 1024


def physical_cores(threads: int) -> int:
    """Among the CPUs that this process may use; at most `threads`, which a quota may lower."""
    cores = set()
    for cpu in os.sched_getaffinity(0):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.add(siblings.read_text() if siblings.exists() else str(cpu))
    return min(len(cores), threads)


def later_epochs(work: Workload, seconds: float) -> float:
    with feedline_batches(work) as batches:
        return images_per_second(batches, lambda batch: batch.size, seconds / 2, 2)


def first_epoch(work: Workload, _seconds: float) -> float:
    """With an empty cache, and from the making of the loader on."""
    share = fl.Subset(fl.ImageFolder(work.folder), range(work.threads * IMAGES_PER_THREAD))
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        with make_loader(work, share, cache_dir=cache) as loader:
            return sum(batch.size for batch in loader) / (time.perf_counter() - start)


def beside_others(start: threading.Barrier, work: Workload, seconds: float) -> float:
    start.wait()
    return later_epochs(work, seconds)


@contextlib.contextmanager
def processes(work: Workload, seconds: float) -> Iterator[Callable[[], float]]:
    """Gives the total rate of a process for each thread, with loaders that share nothing."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(work.threads) as pool:
        job = (manager.Barrier(work.threads), dataclasses.replace(work, threads=1), seconds)

        def rate() -> float:
            return sum(pool.starmap(beside_others, [job] * work.threads, chunksize=1))

        rate()  # Each has then finished its imports.
        yield rate
