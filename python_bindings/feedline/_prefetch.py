"""Prefetching any iterable to a device."""

import contextlib
import os
import queue
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from feedline import _arguments as arguments
from feedline import _core, _exit
from feedline._errors import Error
from feedline._parcel import FRAMEWORKS, Parcel
from feedline._tensor import Tensor

# How long close() waits for an iterable that is busy with an item. Its thread is a daemon.
_PATIENCE_SECONDS = 1.0


def prefetch(
    iterable: Iterable[Any],
    device: object = "auto",
    *,
    depth: int = 2,
    framework: str | None = None,
) -> "Prefetcher":
    """Reads `iterable` on a thread of its own, and sends its arrays to `device` ahead of their use.

    Items may be arrays or tensors, nested in tuples, lists, dicts, named tuples or dataclasses.
    They come back in the same structure, and other leaves pass through. An exception from
    `iterable` is raised in its place in the order.

    Args:
        iterable: Anything iterable, such as a PyTorch DataLoader. It may reuse its buffers.
        device: One device, named as for Loader.
        depth: Items made ready ahead.
        framework: "torch", "jax" or "feedline", to get every array as that kind. By default each
            keeps its kind, but for NumPy arrays on a GPU, which become feedline.Tensor.
    """
    return Prefetcher(iterable, device, depth=depth, framework=framework)


class Prefetcher:
    """What prefetch() returns. It can be iterated as often as its iterable can."""

    def __init__(
        self, iterable: Iterable[Any], device: object, *, depth: int, framework: str | None
    ) -> None:
        if not isinstance(iterable, Iterable) and not hasattr(iterable, "__getitem__"):
            arguments.refuse("iterable", "something to iterate over", iterable)
        if framework not in (None, *FRAMEWORKS):
            arguments.refuse(
                "framework", f"None or one of {', '.join(map(repr, FRAMEWORKS))}", framework
            )
        self.iterable = iterable
        self._depth = arguments.integer("depth", depth, range(1, 4097))
        self._framework = framework
        self._uploader = _core.uploader(arguments.device_names(device), self._depth)
        self._process = os.getpid()
        self._closed = False
        self._reader: _Reader | None = None
        self._only_pass: _Pass | None = None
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
        _refuse_if_forked(self._process)
        if self._closed:
            raise Error("this prefetcher is closed")
        # An iterator goes on where it stopped, so what was read ahead from it must not be dropped.
        if self._only_pass is not None:
            return self._only_pass
        if self._reader is not None:
            # A DataLoader with persistent workers has one iterator, which iter() would reset.
            self._reader.stop("this iteration was replaced by a newer one")
            self._reader.join()
        items = iter(self.iterable)
        self._reader = _Reader(items, self._uploader, self._depth, self._framework)
        new_pass = _Pass(self._reader, self._latest)
        if items is self.iterable:
            self._only_pass = new_pass
        return new_pass

    def __next__(self) -> Any:
        if not isinstance(self.iterable, Iterator):
            raise TypeError("its iterable is no iterator, so neither is this: call iter() first")
        return next(iter(self))

    def record_stream(self, stream: object) -> None:
        """Makes the latest item safe to use on one more CUDA stream. The host does not wait."""
        for tensor in self._latest:
            tensor.record_stream(stream)

    def close(self) -> None:
        """Stops the thread and frees the ring. Items that you hold stay valid."""
        self._closed = True
        self._latest.clear()
        if os.getpid() != self._process:
            return
        if self._reader is not None:
            self._reader.close()
        self._uploader.close()

    def __enter__(self) -> "Prefetcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _refuse_if_forked(process: int) -> None:
    if os.getpid() != process:
        raise Error(
            "this prefetcher belongs to the parent process: its thread did not survive the fork"
        )


class _Reader:
    """The thread of one pass. It knows nothing of its consumer, which can therefore be collected."""

    def __init__(
        self, items: Iterator[Any], uploader: _core.Uploader, depth: int, framework: str | None
    ) -> None:
        self._process = os.getpid()
        self._results: queue.SimpleQueue[Parcel | BaseException] = queue.SimpleQueue()
        # A token for each item that it may read. Unlike a semaphore, this is safe in a finaliser.
        self._room: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(depth):
            self._room.put(None)
        self._stopped_because: str | None = None
        self._thread = threading.Thread(
            target=self._read,
            args=(items, uploader, framework),
            name="feedline-prefetch",
            daemon=True,
        )
        self._thread.start()
        _exit.close_at_exit(self)

    def _read(self, items: Iterator[Any], uploader: _core.Uploader, framework: str | None) -> None:
        while True:
            self._room.get()
            if self._stopped_because:
                return
            try:
                self._results.put(Parcel(next(items), uploader, framework))
            except StopIteration as end:
                self._results.put(end.with_traceback(None))
                return
            except BaseException as error:
                self._results.put(error)

    def take(self) -> Parcel | BaseException:
        _refuse_if_forked(self._process)
        result = None if self._stopped_because else self._results.get()
        if result is None or self._stopped_because:
            _exit.end_daemon_thread_if_exiting()
            raise Error(self._stopped_because)
        self._room.put(None)
        return result

    def stop(self, reason: str) -> None:
        self._stopped_because = self._stopped_because or reason
        self._room.put(None)
        self._results.put(Error(reason))  # Wakes a consumer on another thread.

    def join(self, timeout: float | None = None) -> None:
        """After stop(). It also drops what was read ahead."""
        if self._thread is not threading.current_thread():
            self._thread.join(timeout)
        with contextlib.suppress(queue.Empty):
            while True:
                self._results.get_nowait()
        self._results.put(Error(self._stopped_because))  # In case we took the consumer's alarm.

    def close(self) -> None:
        if os.getpid() == self._process:
            self.stop("this prefetcher is closed")
            self.join(_PATIENCE_SECONDS)


class _Pass:
    """The consumer's end of one pass. Dropping it stops the thread."""

    def __init__(self, reader: _Reader, latest: list[Tensor]) -> None:
        self._reader = reader
        self._latest = latest
        self._over = False
        weakref.finalize(self, reader.stop, "this iteration was abandoned")

    def __iter__(self) -> "_Pass":
        return self

    def __next__(self) -> Any:
        result = StopIteration() if self._over else self._reader.take()
        self._latest.clear()
        if isinstance(result, Parcel):
            self._latest.extend(result.tensors)
            return result.open()
        self._over = isinstance(result, StopIteration)
        try:
            raise result
        finally:
            del result  # Or its traceback would keep this pass, and its thread, in a cycle.
