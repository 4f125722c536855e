"""Stands in for a NumPy image whose pixels are yet to be made.

C code can read a NumPy array unseen, so this is none. Only a function that rewriting.py has guarded
ever holds one, and it swaps in the real array for any use but those below.
"""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core import Step
from feedline.torch._deferred.description import Description, Pixels, making_real
from feedline.torch._deferred.obstacles import findings

_REVERSED = Step.permute((2, 1, 0))
_ALL, _BACKWARDS = slice(None), slice(None, None, -1)
_REVERSING_KEYS = (..., _BACKWARDS), (_ALL, _ALL, _BACKWARDS)


class DeferredArray:
    """Of shape (height, width, 3)."""

    __slots__ = ("__weakref__", "_image", "_is_reversed", "_make", "_real", "_views")

    def __init__(
        self,
        image: Description,
        *,
        is_reversed: bool = False,
        make: Callable[[], Pixels] | None = None,
    ) -> None:
        """`make` gives the real array, unless that is a plain new one."""
        self._image, self._is_reversed, self._make = image, is_reversed, make
        self._real: Pixels | None = None
        self._views: list[weakref.ref[DeferredArray]] = []

    @property
    def is_pending(self) -> bool:
        """Once there is a real array, it may have been changed."""
        return self._real is None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._image.height, self._image.width, 3) if self.is_pending else self.real().shape

    def real(self) -> Pixels:
        if self._real is not None:
            return self._real
        if self._make is None:
            findings.note_whole_image()
        made = self._render(self._source()) if self._make is None else self._make()
        with making_real:
            return self._become(made) if self._real is None else self._real

    def window(self, top: int, left: int, height: int, width: int) -> Pixels:
        """A new array of that part, while it is pending."""
        return self._render(self._source().cropped(top, left, height, width))

    def with_channels_reversed(self) -> "DeferredArray":
        """A copy, while it is pending."""
        return DeferredArray(self._image, is_reversed=not self._is_reversed)

    def copy(self) -> Any:
        if not self.is_pending:
            return self.real().copy()
        return DeferredArray(self._image, is_reversed=self._is_reversed)

    def __getitem__(self, key: Any) -> Any:
        if not (self.is_pending and _reverses_channels(key)):
            return self.real()[key]
        view = self.with_channels_reversed()
        view._make = lambda: self.real()[key]
        self._views.append(weakref.ref(view))
        return view

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        """For code that reads its caller's variables, as numexpr does."""
        return self.real().__array__(*args, **kwargs)

    def _become(self, pixels: Pixels) -> Pixels:
        """Its views become real with it, before anyone can change its shape."""
        self._real = pixels
        for reference in self._views:
            if (view := reference()) is not None:
                view._become(pixels[..., ::-1])
        return pixels

    def _source(self) -> Description:
        """From its second use on it is kept, however large, as the real array would have been."""
        if self._image.has_been_used:
            self._image.settle()
        return self._image

    def _render(self, image: Description) -> Pixels:
        pixels = np.empty((image.height, image.width, 3), np.uint8)
        image = image.then(_REVERSED) if self._is_reversed else image
        image.write(pixels.ctypes.data, pixels.size, True, b"")
        return pixels


def real(value: Any) -> Any:
    return value.real() if type(value) is DeferredArray else value


def is_pending(value: Any) -> bool:
    return type(value) is DeferredArray and value.is_pending


def _reverses_channels(key: Any) -> bool:
    is_basic = type(key) is tuple and all(each is ... or type(each) is slice for each in key)
    return is_basic and key in _REVERSING_KEYS
