"""Stops our threads before the interpreter, and after it CUDA, shut down under them."""

import atexit
import contextlib
import threading
import weakref
from typing import Protocol

from feedline import _core


class Closable(Protocol):
    def close(self) -> None: ...


_open: weakref.WeakSet[Closable] = weakref.WeakSet()
_exiting = threading.Event()


def close_at_exit(resource: Closable) -> None:
    _open.add(resource)


def note_exit() -> None:
    _exiting.set()


def is_exiting() -> bool:
    return _exiting.is_set()


def is_daemon_at_exit() -> bool:
    return is_exiting() and threading.current_thread().daemon


def end_daemon_thread_if_exiting() -> None:
    """For a thread that finds its loader closed: at exit that deserves no traceback."""
    if is_daemon_at_exit():
        raise SystemExit


@atexit.register
def _close_all() -> None:
    note_exit()
    with contextlib.ExitStack() as closing:  # One that fails does not keep the others open.
        closing.callback(_core.end_callbacks)
        with contextlib.suppress(KeyError):  # Daemon threads may be adding more, so no iteration.
            while True:
                closing.callback(_open.pop().close)
