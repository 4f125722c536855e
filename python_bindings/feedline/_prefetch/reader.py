"""The thread that reads an iterable ahead of its consumer."""

import contextlib
import ctypes
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from feedline import _core, _exit
from feedline._device import frameworks
from feedline._errors import Error
from feedline._prefetch.item import UploadedItem

CLOSED = "this prefetcher is closed"

# How long close() waits for an iterable that is busy with an item. Its thread is a daemon.
_CLOSE_TIMEOUT_SECONDS = 1.0


def refuse_if_forked(process: int) -> None:
    if os.getpid() != process:
        raise Error(
            "this prefetcher belongs to the parent process: its thread did not survive the fork. "
            "Call prefetch() in the process that uses it."
        )


class Reader(threading.Thread):
    """Makes one pass. It knows nothing of its consumer, which can therefore be collected.

    It is steered through SimpleQueues alone, which unlike semaphores are safe in a finaliser.
    """

    def __init__(
        self,
        iterable: Iterable[Any],
        pack: Callable[[Any], UploadedItem],
        depth: int,
        uploader: _core.Uploader,
    ) -> None:
        _await_stopped_readers(iterable)
        items = _iterate(iterable, uploader.device())
        # A new thread is on GPU 0, where an iterable that pins memory would open a context.
        on_host = uploader.device() == "cpu"
        set_device = frameworks.device_setter() if on_host else uploader.make_current
        super().__init__(
            target=self._read, args=(set_device, items, pack), name="feedline-prefetch"
        )
        self.daemon = True
        self.iterable = iterable
        self.reads_an_iterator = items is iterable
        self.stopped_because: str | None = None
        self._process = os.getpid()
        # None says that no more will come. Whoever takes it puts it back, for other consumers.
        self._results: queue.SimpleQueue[UploadedItem | BaseException | None] = queue.SimpleQueue()
        self._room: queue.SimpleQueue[None] = queue.SimpleQueue()  # A token for each item to read.
        for _ in range(depth):
            self._room.put(None)
        _exit.close_at_exit(self)
        self.start()

    def take(self) -> UploadedItem | BaseException | None:
        """Waits for the next item, or the exception in its place. None is the end."""
        refuse_if_forked(self._process)
        self._room.put(None)  # First, so that Ctrl-C cannot leave the thread without tokens.
        result = self._results.get()
        if result is None:
            self._results.put(None)
        if self.stopped_because:
            _exit.end_daemon_thread_if_exiting()
            raise Error(self.stopped_because)
        return result

    def close(self, reason: str = CLOSED) -> None:
        """Ends the pass and drops what was read ahead. Safe from any thread, and in a finaliser."""
        if os.getpid() != self._process:
            return
        self.stopped_because = self.stopped_because or reason
        self._room.put(None)
        self._results.put(None)
        if self.is_alive() and self is not threading.current_thread():
            if _exit.is_exiting():
                self._interrupt()
            self.join(_CLOSE_TIMEOUT_SECONDS)
        with contextlib.suppress(queue.Empty):
            while True:
                self._results.get_nowait()
        self._results.put(None)

    def _read(
        self,
        set_device: Callable[[], None],
        items: Iterator[Any],
        pack: Callable[[Any], UploadedItem],
    ) -> None:
        try:
            set_device()
        except BaseException as error:
            self._results.put(error)
            items = iter(())
        while self._await_room():
            try:
                self._results.put(pack(next(items)))
            except StopIteration:
                break
            except BaseException as error:
                self._results.put(error)
        self._results.put(None)

    def _await_room(self) -> bool:
        self._room.get()
        return not self.stopped_because

    def _interrupt(self) -> None:
        """Raises SystemExit in the thread, in the midst of a slow item.

        Otherwise the exiting interpreter kills it, which inside PyTorch aborts the process.
        """
        thread = ctypes.c_ulong(self.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))


def _iterate(iterable: Iterable[Any], device: str) -> Iterator[Any]:
    """On the caller's thread, where a DataLoader expects it and takes its pinning thread's GPU."""
    if getattr(iterable, "pin_memory", False) is not True:
        return iter(iterable)
    with frameworks.torch_device(device):
        return iter(iterable)


def _await_stopped_readers(iterable: Iterable[Any]) -> None:
    """A DataLoader with persistent workers has one iterator, which iter() resets under a reader."""
    for thread in threading.enumerate():
        if isinstance(thread, Reader) and thread.iterable is iterable and thread.stopped_because:
            thread.join()
