"""What the sources that the C++ library reads have in common."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._sources import Source


class BuiltinSource(Source):
    """Pickles as its arguments, with absolute paths, and a subclass's attributes."""

    _open_again: Callable[[], Source]

    @functools.cached_property  # Unlike a property, it lets a subclass assign to it.
    def labels(self) -> NDArray[np.int64] | None:
        """Each sample's class number, with no image read. None unless each has one integer."""
        labels = np.frombuffer(self._native.labels(), np.int64)
        return labels if len(labels) == self._native.size() else None

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_native"}
        # The copy works these out from what it finds, unless they were assigned.
        for name in {"classes", "labels"} & state.keys():
            if np.array_equal(state[name], getattr(BuiltinSource, name).func(self)):
                del state[name]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, **vars(state["_open_again"]()))
