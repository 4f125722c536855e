"""An image as a source and the steps that lead from it."""

import functools
import threading
import weakref
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _core
from feedline._core import Step
from feedline._errors import DataError
from feedline.torch._deferred.obstacles import findings

Pixels = NDArray[np.uint8]
"""Of shape (height, width, channels)."""

# A batch's descriptions all live until it is stacked, so none may keep a source of more than this
# many bytes that is also so many times its own size.
_SMALL_SOURCE, _MOST_TIMES_OWN_SIZE = 1 << 20, 8
# An image that several others come from is made once and kept, up to this many bytes. Above, it is
# decoded region by region, until it has been used so often that it must be a cached one.
_LARGEST_SHARED, _MANY_USES = 1 << 22, 16
_MOST_STEPS = 64
_MOST_PIXELS = 1 << 26

GRAY, THREE_CHANNELS = Step.channels(1), Step.channels(3)

making_real = threading.RLock()
"""Held while a deferred image's place is taken by a real one."""
_recent: "list[list[weakref.ref[Description]]]" = [[], []]  # Of the last batch, and of this one.


@functools.cache
def renderer() -> _core.DeferredRenderer:
    return _core.DeferredRenderer()


class Description:
    """Its pixels never change. Any thread may use it."""

    __slots__ = (
        "__weakref__",
        "_held",
        "_origin",
        "_steps",
        "_uses",
        "channels",
        "height",
        "width",
    )

    def __init__(
        self, origin: "bytes | Pixels | tuple[Description, Step]", shape: tuple[int, int, int]
    ) -> None:
        """`origin` is a sound file, pixels that nobody changes, or another image and a step."""
        self._origin = origin
        self.height, self.width, self.channels = shape
        self._uses = 0
        self._held: int
        self._steps: int
        if isinstance(origin, tuple):
            self._held, self._steps = origin[0]._held, origin[0]._steps + 1
            _recent[-1].append(weakref.ref(self))
        else:
            self._held, self._steps = len(origin) if isinstance(origin, bytes) else origin.size, 0
            findings.has_deferred = True

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    @property
    def has_been_used(self) -> bool:
        return self._uses > 0

    def then(self, step: Step, height: int = 0, width: int = 0, channels: int = 0) -> "Description":
        """The image after one more step. What is left out of its shape stays as it is."""
        self._uses += 1
        shape = (height or self.height, width or self.width, channels or self.channels)
        result = Description((self, step), shape)
        holds_much = self._held > _SMALL_SOURCE and self._held > _MOST_TIMES_OWN_SIZE * result.size
        if holds_much or result._steps > _MOST_STEPS:
            result.settle()
        return result

    def cropped(
        self, top: int, left: int, height: int, width: int, fill: tuple[int, ...] = (0, 0, 0)
    ) -> "Description":
        """The window may reach outside the image."""
        return self.then(Step.crop(top, left, height, width, fill), height, width)

    def write(self, address: int, size: int, is_packed: bool, table: bytes) -> None:
        """Makes the pixels in `size` bytes of memory, as the renderer does."""
        self._uses += 1
        if self._is_worth_keeping():
            self.settle()
        renderer().render(*self._source_and_steps(), address, size, is_packed, table)

    def settle(self) -> Pixels:
        """Makes the pixels, and keeps them in place of their origin. Do not change them."""
        if isinstance(origin := self._origin, np.ndarray):
            return origin
        pixels = _render(*self._source_and_steps(), (self.height, self.width, self.channels))
        self._origin, self._held, self._steps = pixels, pixels.size, 0
        return pixels

    def _is_worth_keeping(self) -> bool:
        return self._uses > (1 if self.size <= _LARGEST_SHARED else _MANY_USES)

    def _source_and_steps(self) -> tuple[bytes | Pixels, list[Step]]:
        steps = []
        origin = self._origin
        while isinstance(origin, tuple):
            parent, step = origin
            steps.append(step)
            origin = parent.settle() if parent._is_worth_keeping() else parent._origin
        return origin, steps[::-1]


def settle_those_kept() -> None:
    """Call it after each batch. An image that outlives the next one lets go of a larger source."""
    _recent.append([])
    for reference in reversed(_recent.pop(0)):
        if (image := reference()) is not None and image._held > image.size:
            image.settle()


def from_pixels(pixels: Pixels) -> Description:
    """Nobody may change them afterwards."""
    height, width, channels = pixels.shape
    return Description(pixels, (height, width, channels))


def is_ordinary(height: object, width: object) -> bool:
    """Whether they are the sides of an image that is neither empty nor huge."""
    if type(height) is not int or type(width) is not int:
        return False
    return height > 0 and width > 0 and height * width <= _MOST_PIXELS


class PlainFile(NamedTuple):
    image: Description
    """As RGB."""
    channels: int
    """As stored."""
    is_upright: bool

    def as_stored(self) -> Description:
        return self.image if self.channels == 3 else self.image.then(GRAY, channels=1)


def open_file(file: bytes) -> PlainFile | None:
    """None unless any library would decode it without an error, and to the same pixels."""
    found = renderer().inspect(file)
    if found is None or not is_ordinary(*found[:2]):
        findings.note_file()
        return None
    height, width, channels, orientation, is_sound = found
    image = Description(file, (height, width, 3))
    if not is_sound:
        try:
            image.settle()
        except DataError:
            return None
    findings.files_taken += 1
    return PlainFile(image, channels, orientation == 1)


def decode(file: bytes, height: int, width: int) -> Pixels:
    """Of any file that Feedline reads, to compare with a library's."""
    return _render(file, [], (height, width, 3))


def _render(source: bytes | Pixels, steps: list[Step], shape: tuple[int, int, int]) -> Pixels:
    pixels = np.empty(shape, np.uint8)
    renderer().render(source, steps, pixels.ctypes.data, pixels.size, True, b"")
    return pixels
