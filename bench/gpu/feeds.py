"""Feedline as an endless feed, and the clock for any feed. Shared by main.py's measures."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import feedline as fl
from common.photos import MEAN, SIDE, STD

Item = TypeVar("Item")

# Each of PyTorch's keeps two batches in shared memory, and a round lasts two of each at least.
MOST_WORKERS = 32


@dataclass(frozen=True)
class Workload:
    folder: str
    device: str
    batch_size: int
    threads: int


def make_loader(work: Workload, source: fl.Source, **options: Any) -> fl.Loader:
    return fl.Loader(
        source,
        [
            fl.RandomResizedCrop(SIDE),
            fl.RandomHorizontalFlip(),
            fl.Normalize(MEAN, STD, "bfloat16"),
        ],
        batch_size=work.batch_size,
        seed=0,
        shuffle=True,
        last_batch="pad",  # With real samples, so that every step has the same shape and cost.
        device=work.device,
        layout="channels_last",
        threads=work.threads,
        **options,
    )


@contextlib.contextmanager
def feedline_batches(work: Workload) -> Iterator[Iterator[fl.Batch]]:
    with make_loader(work, fl.ImageFolder(work.folder)) as loader:
        yield itertools.chain.from_iterable(itertools.repeat(loader))


def images_per_second(
    feed: Iterator[Item],
    step: Callable[[Item], int],
    seconds: float,
    stride: int,
    synchronize: Callable[[], None] = lambda: None,
) -> float:
    """In the steady state. `step` uses a batch, and says how many images it had.

    It warms up for `stride` batches and measures whole strides, since batches may come in bursts.
    The feed must be new: one that was left idle has batches in store, which would count for free.
    """
    rate = 0.0
    for period in (0, seconds):
        start, images = time.perf_counter(), 0
        while images == 0 or time.perf_counter() - start < period:
            images += sum(step(next(feed)) for _ in range(stride))
        synchronize()
        rate = images / (time.perf_counter() - start)
    return rate
