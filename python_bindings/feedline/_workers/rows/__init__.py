"""Runs a loader's Python sources and Maps in worker processes."""

import weakref
from collections.abc import Iterable, Iterator
from multiprocessing import util
from typing import NoReturn

from feedline import _core, _exit
from feedline._callbacks.callback import Callback
from feedline._callbacks.locks import lock_of, lock_of_function
from feedline._ops.base import Op
from feedline._ops.compose import Compose
from feedline._ops.map import Map
from feedline._sources.base import Source, is_python, native_source
from feedline._sources.combined import Combination
from feedline._workers.rows.pool import Pool

# A thread sleeps while a worker has its row, so rows can only go in runs if there are several.
_THREADS_PER_WORKER = 8
_MOST_THREADS = 256


class Workers:
    """One loader's worker processes, and the native source and ops that call them.

    It keeps nothing of the user's alive, and ends the processes when the loader is dropped.
    """

    def __init__(
        self,
        loader: _exit.Closable,
        targets: list[Source | Map],
        count: int,
        start_method: str | None,
    ) -> None:
        self._numbers = {id(target): number for number, target in enumerate(targets)}
        self._natives: dict[int, _core.Source] = {}
        has_map = any(isinstance(target, Map) for target in targets)
        self.threads = min(_THREADS_PER_WORKER * count, _MOST_THREADS) if has_map else None
        """How many the loader should have by default, if the workers decide that."""
        self._pool = Pool(targets, [_lock(target) for target in targets], count, start_method)
        # Unlike atexit, it also runs in a child of multiprocessing, and only in its own process.
        self._finalizer = util.Finalize(
            loader, _close, (weakref.ref(loader), self._pool), exitpriority=10
        )

    def native_source(self, source: Source) -> _core.Source:
        if id(source) not in self._natives:
            self._natives[id(source)] = self._make_source(source)
        return self._natives[id(source)]

    def _make_source(self, source: Source) -> _core.Source:
        if (number := self._numbers.get(id(source))) is not None:
            local = native_source("source", source)
            self._pool.fields[number] = local.fields()
            return self._pool.queue.source(local, number, Callback(source, _raise))
        if isinstance(source, Combination) and any(True for _ in _python_sources(source)):
            return source._combine([self.native_source(part) for part in source._members()])
        return native_source("source", source)

    def native_op(self, op: Op) -> _core.Op:
        if isinstance(op, Map):
            return self._pool.queue.map(op._native, self._numbers[id(op)], Callback(op, _raise))
        if isinstance(op, Compose):
            return _core.compose([self.native_op(each) for each in op.transforms])
        return op._native

    def close(self) -> None:
        self._pool.close()
        self._finalizer.cancel()


def find_targets(source: Source, ops: Iterable[Op]) -> list[Source | Map]:
    """The sources and ops that are written in Python, each once."""
    found: list[Source | Map] = [*_python_sources(source), *_maps(ops)]
    return list({id(target): target for target in found}.values())


def _python_sources(source: object) -> Iterator[Source]:
    if isinstance(source, Source) and is_python(source):
        yield source
    elif isinstance(source, Combination):
        for part in source._members():
            yield from _python_sources(part)


def _maps(ops: Iterable[Op]) -> Iterator[Map]:
    for op in ops:
        if isinstance(op, Map):
            yield op
        elif isinstance(op, Compose):
            yield from _maps(op.transforms)


def _lock(target: Source | Map) -> _core.CallLock:
    return lock_of_function(target._arguments[0]) if isinstance(target, Map) else lock_of(target)


def _raise(_target: object, error: BaseException) -> NoReturn:
    raise error


def _close(loader: "weakref.ref[_exit.Closable]", pool: Pool) -> None:
    try:
        if (alive := loader()) is not None:  # Then the process is ending.
            _exit.note_exit()
            alive.close()
    finally:
        pool.close()
