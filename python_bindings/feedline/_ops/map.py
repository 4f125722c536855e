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
    """

    def __init__(
        self,
        fn: Callable[[dict[str, Any], "np.random.Generator"], Mapping[str, Any]],
        *,
        kinds: Kinds | None = None,
        thread_safe: bool = False,
    ) -> None:
        if not callable(fn):
            arguments.refuse("fn", "a function of a sample and a random generator", fn)
        declared = check_kinds({} if kinds is None else kinds)
        self._build(self._make, fn, declared, arguments.boolean("thread_safe", thread_safe))

    def _make(self, fn: object, _kinds: object, thread_safe: bool) -> _core.Op:
        name = getattr(fn, "__name__", type(fn).__name__)
        learn, apply = Callback(self, Map._learn), Callback(self, Map._apply)
        return _core.map(
            f"Map({name})", learn, apply, None if thread_safe else lock_of_function(fn)
        )

    def _call(self, fields: _Fields, items: Sequence[Any], key: int) -> Mapping[str, Any]:
        fn: Any = self._arguments[0]
        return check_sample(fn(from_items(_columns(fields), items), np.random.default_rng(key)))

    def _learn(self, fields: _Fields, items: Sequence[Any] | None) -> list[Column]:
        declared, earlier = check_kinds(self._arguments[1]), _columns(fields)
        if items is None:
            return assume_columns(declared, earlier)
        return learn_columns(self._call(fields, items, 0), declared, earlier)

    def _apply(self, fields: _Fields, items: Sequence[Any], wanted: _Fields, key: int) -> list[Any]:
        return to_items(_columns(wanted), self._call(fields, items, key))

    def __reduce__(self) -> tuple[Any, ...]:
        fn, kinds, thread_safe = self._arguments
        # Left out by default, since a subclass's constructor need not take it.
        options: dict[str, Any] = {"thread_safe": True} if thread_safe else {}
        return functools.partial(type(self), kinds=check_kinds(kinds), **options), (fn,)


def _columns(fields: _Fields) -> list[Column]:
    return [Column(*field) for field in fields]
