"""The pipeline on an order that is decided elsewhere, such as by a PyTorch sampler."""

import importlib
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from feedline import _arguments as arguments
from feedline import _core, _exit
from feedline._callbacks.callback import Callback
from feedline._device.tensor import Tensor
from feedline._io.cache import CacheDir
from feedline._ops.base import Op, natives
from feedline._runtime.batch import Batch
from feedline._runtime.loader import engine_options, origin_of
from feedline._sources.base import Source, native_source, takes_gil

_ALIGNMENT = 256


class Feed:
    """Makes the batches that it is told to, in that order, and up to `prefetch` at once.

    `batch_size` only sizes the ring. `allocate` gives a uint8 PyTorch tensor of so many bytes, for
    each field of each host batch. The other arguments are a Loader's.
    """

    def __init__(
        self,
        source: Source,
        ops: Iterable[Op] = (),
        *,
        batch_size: int,
        device: object = "cpu",
        layout: str = "NCHW",
        threads: int | None = None,
        prefetch: int | None = None,
        allocate: Callable[[int], Any] | None = None,
        seek_index: bool = True,
        cache_dir: CacheDir = None,
    ) -> None:
        self._source = source
        native = native_source("source", source)
        self._origin = origin_of(source, ops, layout)
        self._allocate: Any = allocate
        self._buffers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._native = _core.feed(
            native,
            takes_gil(source),
            natives(self._origin.ops),
            arguments.integer("batch_size", batch_size),
            engine_options(threads, prefetch, device, layout, seek_index, cache_dir),
            None if allocate is None else Callback(self, Feed._new_buffer),
        )
        self.prefetch: int = self.stats()["prefetch"]
        self.device = self._native.devices()[0]
        _exit.close_at_exit(self)

    def push(self, indices: Iterable[int], key: int | Iterable[int]) -> None:
        """Asks for one more batch, without waiting. `key` is one for all rows, or one for each."""
        rows = _listed(indices)
        if isinstance(key, int | np.integer):
            self._native.push(rows, _core.row_keys(int(key), len(rows)))
        else:
            self._native.push(rows, _listed(key))

    def pop(self) -> Batch:
        """Waits for the oldest batch that was pushed. An error takes its place."""
        return Batch(self._native.pop(), self._origin)

    def wait(self, seconds: float) -> bool:
        """Waits until pop() would return at once, or for about so long, and says which."""
        return self._native.wait(seconds)

    @property
    def pending(self) -> int:
        """The batches pushed and not yet popped."""
        return self._native.pending()

    def discard(self) -> None:
        """Forgets all pending batches."""
        self._native.discard()

    def to_torch(self, batch: Batch) -> dict[str, Any]:
        """As batch.to_torch(), but with views of what `allocate` gave.

        PyTorch's pinned allocator then learns of every copy that reads them.
        """
        return batch._convert(self._view)

    def stats(self) -> dict[str, Any]:
        return self._native.stats()

    def explain(self) -> str:
        return self._native.explain()

    def close(self) -> None:
        self._native.close()

    def _new_buffer(self, size: int) -> tuple[Any, int]:
        buffer = self._allocate(size)
        if buffer.data_ptr() % _ALIGNMENT != 0:
            buffer = self._allocate(size + _ALIGNMENT)
            buffer = buffer[-buffer.data_ptr() % _ALIGNMENT :][:size]
        self._buffers[buffer.data_ptr()] = buffer
        return buffer, buffer.data_ptr()

    def _view(self, tensor: Tensor) -> Any:
        buffer = self._buffers.get(tensor.data_ptr())
        if buffer is None:
            return tensor.to_torch()
        dtype = getattr(importlib.import_module("torch"), tensor.dtype)
        return buffer.view(dtype).as_strided(tensor.shape, tensor.strides)


def _listed(numbers: Any) -> list[int]:
    return numbers.tolist() if hasattr(numbers, "tolist") else list(numbers)
