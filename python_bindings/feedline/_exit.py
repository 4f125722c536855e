"""Stops our threads before the interpreter, and after it CUDA, shut down under them."""

import atexit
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
    _exiting.set()
    try:
        for resource in list(_open):
            resource.close()
    finally:
        _core.end_callbacks()
