"""An op that is written in Python."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._callbacks.callback import Callback
from feedline._callbacks.locks import lock_of_function
from feedline._fields.columns import (
    Column,
    Kinds,
    assume_columns,
    check_kinds,
    check_sample,
    learn_columns,
)
from feedline._fields.items import from_items, to_items
from feedline._ops.base import Op

_Fields = Sequence[tuple[Any, ...]]


class Map(Op):
    """Replaces each sample with ``fn(sample, rng)``, which takes the GIL.

    A sample is a dict of NumPy arrays, with images as (height, width, channels). They are copies,
    which `fn` may change or keep. It may resize, return float images, and add or drop fields, alike
    for every sample. It is called on the loader's threads or in its workers, and once on an example
    to learn its fields.

    Args:
        fn: `rng` is a numpy.random.Generator that follows from seed, epoch and position. Take all
            chance from it, or runs will neither repeat nor resume exactly.
        kinds: As a Source's, for fields that `fn` adds or that change their meaning.
        thread_safe: Whether several threads may be in `fn` at once. That is faster if it releases
            the GIL, as OpenCV does, and wrong if it keeps the state of a call in a shared object.
        partners: Above 0, the call is ``fn(sample, partners, rng)``, with a list of so many other
            samples. They are drawn from the whole data set, and have been through the ops before.
    """

    def __init__(
        self,
        fn: Callable[..., Mapping[str, Any]],
        *,
        kinds: Kinds | None = None,
        thread_safe: bool = False,
        partners: int = 0,
    ) -> None:
        if not callable(fn):
            arguments.refuse("fn", "a function of a sample and a random generator", fn)
        declared = check_kinds({} if kinds is None else kinds)
        thread_safe = arguments.boolean("thread_safe", thread_safe)
        self._build(self._make, fn, declared, thread_safe, arguments.integer("partners", partners))

    def _make(self, fn: object, _kinds: object, thread_safe: bool, partners: int) -> _core.Op:
        name = getattr(fn, "__name__", type(fn).__name__)
        description = f"Map({name}, partners={partners})" if partners else f"Map({name})"
        learn, apply = Callback(self, Map._learn), Callback(self, Map._apply)
        lock = None if thread_safe else lock_of_function(fn)
        return _core.map(description, learn, apply, lock, partners)

    def _own_columns(self, fields: _Fields) -> list[Column]:
        """Each partner's fields follow these."""
        partners: Any = self._arguments[3]
        return _columns(fields[: len(fields) // (1 + partners)])

    def _call(self, fields: _Fields, items: Sequence[Any], key: int) -> Mapping[str, Any]:
        fn: Any = self._arguments[0]
        columns, rng = self._own_columns(fields), np.random.default_rng(key)
        sample, *partners = (
            from_items(columns, items[first : first + len(columns)])
            for first in range(0, len(items), len(columns))
        )
        return check_sample(fn(sample, partners, rng) if partners else fn(sample, rng))

    def _learn(self, fields: _Fields, items: Sequence[Any] | None) -> list[Column]:
        declared, earlier = check_kinds(self._arguments[1]), self._own_columns(fields)
        if items is None:
            return assume_columns(declared, earlier)
        return learn_columns(self._call(fields, items, 0), declared, earlier)

    def _apply(self, fields: _Fields, items: Sequence[Any], wanted: _Fields, key: int) -> list[Any]:
        return to_items(_columns(wanted), self._call(fields, items, key))

    def __reduce__(self) -> tuple[Any, ...]:
        fn, kinds, thread_safe, partners = self._arguments
        # Left out by default, since a subclass's constructor need not take them.
        given = {"thread_safe": thread_safe, "partners": partners}
        options: dict[str, Any] = {name: value for name, value in given.items() if value}
        return functools.partial(type(self), kinds=check_kinds(kinds), **options), (fn,)


def _columns(fields: _Fields) -> list[Column]:
    return [Column(*field) for field in fields]
