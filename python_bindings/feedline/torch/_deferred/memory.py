"""A worker's memory for batches, and its threads for filling them."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from feedline._workers.shared_memory import SMALLEST_SHARED, Outbox

_threads = 1


@functools.cache
def outbox() -> Outbox:
    return Outbox()


def empty_for_batch(shape: Sequence[int], dtype: Any) -> Any:
    """A tensor that can go to the trainer without a copy."""
    size = math.prod(shape) * dtype.itemsize
    if size < SMALLEST_SHARED or threading.current_thread() is not threading.main_thread():
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.from_numpy(outbox().allocate(size)).view(dtype).view(shape).detach()


def set_threads(count: int) -> None:
    global _threads
    _threads = count


def for_each_row(write: Callable[[Any], None], rows: Sequence[Any]) -> None:
    """`write` releases the GIL for most of its time."""
    if _threads == 1 or len(rows) < 2:
        for row in rows:
            write(row)
    else:
        list(_pool().map(write, rows))


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_threads, "feedline")
