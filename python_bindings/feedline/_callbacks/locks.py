"""The locks that let one thread at a time into a user's source or function."""

import functools
import os
import weakref
from collections.abc import Callable
from typing import Any

from feedline import _core

# By the object's id, so that it need not be hashable, and its copies and pickles carry no lock.
_locks: dict[int, _core.CallLock] = {}


def lock_of(owner: object) -> _core.CallLock:
    """The same lock for as long as `owner` lives, which must allow weak references."""
    lock = _locks.get(id(owner))
    if lock is None:
        weakref.finalize(owner, _locks.pop, id(owner), None).atexit = False
        lock = _locks.setdefault(id(owner), _core.CallLock())
    return lock


def lock_of_function(function: object) -> _core.CallLock:
    """The lock of the object that holds the state: a method's instance, or else the callable."""
    while isinstance(function, functools.partial):
        function = function.func
    owner = getattr(function, "__self__", function)
    return lock_of(owner if type(owner).__weakrefoffset__ else type(owner))


def locked(method: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a source's method hold the source's lock, unless the source is thread-safe."""

    @functools.wraps(method)
    def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if self.thread_safe:
            return method(self, *arguments, **keywords)
        with lock_of(self):
            return method(self, *arguments, **keywords)

    return call


def _release_in_child() -> None:
    for lock in _locks.copy().values():
        lock.forget_other_threads()


os.register_at_fork(after_in_child=_release_in_child)
