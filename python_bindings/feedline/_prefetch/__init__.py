"""Prefetching any iterable to a device."""

import functools
import os
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from feedline import _arguments as arguments
from feedline import _core, _exit
from feedline._device.tensor import Tensor
from feedline._errors import Error
from feedline._prefetch.item import FRAMEWORKS, UploadedItem
from feedline._prefetch.reader import CLOSED, Reader, refuse_if_forked


def prefetch(
    iterable: Iterable[Any],
    device: object = "auto",
    *,
    depth: int = 2,
    framework: str | None = None,
) -> "Prefetcher":
    """Reads `iterable` on a thread of its own, and sends its arrays to `device` ahead of their use.

    Items may be arrays or tensors, nested in tuples, lists, dicts, named tuples or dataclasses.
    They come back in the same structure, and other leaves pass through. A mapping that cannot be
    made from a dict, such as a Batch, comes back as a dict. An exception from `iterable` is raised
    in its place in the order.

    Args:
        iterable: Anything iterable, such as a PyTorch DataLoader. It may reuse its host buffers.
        device: One device, named as for Loader. A GPU is the current one while `iterable` runs.
        depth: Items made ready ahead.
        framework: "torch", "jax" or "feedline", to get every array as that kind. By default each
            keeps its kind, but for NumPy arrays on a GPU, which become feedline.Tensor.
    """
    return Prefetcher(iterable, device, depth=depth, framework=framework)


class Prefetcher:
    """What prefetch() returns. It can be iterated as often as its iterable can.

    Over an iterator it is an iterator too: after a `break` it goes on where it stopped, with the
    items that it read ahead. Over any other iterable, each iteration replaces the last.
    """

    def __init__(
        self, iterable: Iterable[Any], device: object, *, depth: int, framework: str | None
    ) -> None:
        if not isinstance(iterable, Iterable) and not hasattr(iterable, "__getitem__"):
            arguments.refuse("iterable", "something to iterate over", iterable)
        if framework not in (None, *FRAMEWORKS):
            names = ", ".join(map(repr, FRAMEWORKS))
            arguments.refuse("framework", f"None or one of {names}", framework)
        self.iterable = iterable
        self._depth = arguments.integer("depth", depth, range(1, 4097))
        self._uploader = _core.uploader(arguments.device_names(device), self._depth)
        self._pack = functools.partial(UploadedItem, uploader=self._uploader, framework=framework)
        self._process = os.getpid()
        self._closed = False
        self._reader: Reader | None = None
        self._own_pass: _Pass | None = None  # Over an iterator, the pass that __next__ serves.
        self._latest: list[Tensor] = []
        _exit.close_at_exit(self)

    @property
    def device(self) -> str:
        return self._uploader.device()

    def __len__(self) -> int:
        return len(self.iterable)  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        refuse_if_forked(self._process)
        if self._closed:
            _exit.end_daemon_thread_if_exiting()
            raise Error(CLOSED)
        # Some iterators, such as DALI's, start again after their end.
        if self._own_pass is not None and not self._own_pass.is_over:
            return self
        if self._reader is not None:
            self._reader.close("this iteration was replaced by a newer one")
        self._reader = Reader(self.iterable, self._pack, self._depth, self._uploader)
        if self._closed:  # By another thread, which did not yet know this reader.
            self._reader.close()
        new_pass = _Pass(self._reader, self._latest)
        if not self._reader.reads_an_iterator:
            return new_pass
        self._own_pass = new_pass
        return self

    def __next__(self) -> Any:
        if self._own_pass is None and isinstance(self.iterable, Iterator):
            iter(self)
        if self._own_pass is None:
            raise TypeError("its iterable is no iterator, so neither is this: call iter() first")
        return next(self._own_pass)

    def record_stream(self, stream: object) -> None:
        """Makes the latest item safe to use on one more CUDA stream. The host does not wait."""
        for tensor in self._latest:
            tensor.record_stream(stream)

    def close(self) -> None:
        """Stops the thread and frees the ring. Items that you hold stay valid."""
        self._closed = True
        self._latest.clear()
        if self._reader is not None:
            self._reader.close()
        if os.getpid() == self._process:
            self._uploader.close()

    def __enter__(self) -> "Prefetcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Pass:
    """The consumer's end of one pass. Dropping it stops the thread."""

    def __init__(self, reader: Reader, latest: list[Tensor]) -> None:
        self.is_over = False
        self._reader = reader
        self._latest = latest
        weakref.finalize(self, reader.close).atexit = False  # The reader sees to that itself.

    def __iter__(self) -> "_Pass":
        return self

    def __next__(self) -> Any:
        if self.is_over:
            raise StopIteration
        result = self._reader.take()
        if isinstance(result, UploadedItem):
            self._latest[:] = result.tensors
            return result.open()
        self._latest.clear()
        self.is_over = result is None
        try:
            raise StopIteration if result is None else result
        finally:
            del result  # Or its traceback would keep this pass, and its thread, in a cycle.
