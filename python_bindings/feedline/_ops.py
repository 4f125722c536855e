"""The ops. Names, arguments, defaults and distributions are those of torchvision.transforms.v2."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from feedline import _core
from feedline._arguments import (
    boolean,
    dtype_name,
    integer,
    optional,
    real,
    repeated,
    several,
    text,
)

Ints = int | Sequence[int]


class Op:
    """An immutable step in a loader's list of ops: the base of all ops."""

    __slots__ = ("_arguments", "_native")
    _arguments: tuple[object, ...]
    _native: _core.Op

    def _build(self, make: Callable[..., _core.Op], *arguments: object) -> None:
        """`arguments` must also suit the class's constructor, which is how an op is unpickled."""
        object.__setattr__(self, "_native", make(*arguments))
        object.__setattr__(self, "_arguments", arguments)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("ops are immutable: make a new one")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._arguments == self._arguments

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return self._native.describe() if hasattr(self, "_native") else object.__repr__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def _size(size: Ints) -> list[int]:
    return repeated("size", size, (1, 2))


def _interpolation(interpolation: str) -> str:
    # On Pillow, which we follow, torchvision's two kinds of nearest are the same.
    name = text("interpolation", interpolation)
    return "nearest" if name == "nearest-exact" else name


class Decode(Op):
    """Decoding is implied. This, as the first op, changes how it is done.

    Args:
        downscale: Whether to decode a JPEG at 1/2, 1/4 or 1/8 of its size where the first resize
            would shrink it at least that much anyway. That is far faster for large photographs,
            but the pixels differ a little.
    """

    def __init__(self, *, downscale: bool = False) -> None:
        self._build(_core.decode, boolean("downscale", downscale))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), downscale=bool(self._arguments[0])), ()


class RandomResizedCrop(Op):
    """Crops a random share of the image at a random aspect ratio, and resizes it.

    Args:
        size: The result's side, or its (height, width).
        scale: Bounds on the crop's share of the image's area.
        ratio: Bounds on the crop's width over its height.
        interpolation: "bilinear", "bicubic" or "nearest".
        antialias: Whether to widen the filter when shrinking.
    """

    def __init__(
        self,
        size: Ints,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        antialias: bool = True,
    ) -> None:
        self._build(
            _core.random_resized_crop,
            _size(size),
            several(real, "scale", scale, (2,)),
            several(real, "ratio", ratio, (2,)),
            _interpolation(interpolation),
            boolean("antialias", antialias),
        )


class Resize(Op):
    """Resizes the image.

    Args:
        size: The short side, which keeps the aspect ratio; or (height, width); or None, to make
            the long side `max_size`.
        interpolation: "bilinear", "bicubic" or "nearest".
        max_size: A cap on the long side.
        antialias: Whether to widen the filter when shrinking.
    """

    def __init__(
        self,
        size: Ints | None,
        interpolation: str = "bilinear",
        max_size: int | None = None,
        antialias: bool = True,
    ) -> None:
        self._build(
            lambda sides, *rest: _core.resize(sides or [], *rest),
            None if size is None else several(integer, "size", size, (1, 2)),
            _interpolation(interpolation),
            optional(integer, "max_size", max_size),
            boolean("antialias", antialias),
        )


class CenterCrop(Op):
    """Crops the middle, to a side or to (height, width). A smaller image is padded with black."""

    def __init__(self, size: Ints) -> None:
        self._build(_core.center_crop, _size(size))


class RandomCrop(Op):
    """Pads the image, then crops it at a random place.

    Args:
        size: The result's side, or its (height, width).
        padding: Pixels to add on every side; or (left and right, top and bottom); or (left, top,
            right, bottom).
        pad_if_needed: Whether to pad an image that is still too small, instead of failing.
        fill: The constant padding's level, or its (red, green, blue).
        padding_mode: "constant", "edge", "reflect" or "symmetric".
    """

    def __init__(
        self,
        size: Ints,
        padding: Ints | None = None,
        pad_if_needed: bool = False,
        fill: Ints = 0,
        padding_mode: str = "constant",
    ) -> None:
        self._build(
            _core.random_crop,
            _size(size),
            repeated("padding", 0 if padding is None else padding, (1, 2, 4)),
            boolean("pad_if_needed", pad_if_needed),
            repeated("fill", fill, (1, 3)),
            text("padding_mode", padding_mode),
        )


class RandomHorizontalFlip(Op):
    """Mirrors left and right with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self._build(_core.random_horizontal_flip, real("p", p))


class RandomVerticalFlip(Op):
    """Mirrors top and bottom with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self._build(_core.random_vertical_flip, real("p", p))


class Normalize(Op):
    """Turns uint8 levels into ``(level / 255 - mean) / std``.

    Args:
        mean: On the scale of 0 to 1; one number for each channel, or one for all.
        std: Likewise.
        dtype: "float32", "float16" or "bfloat16".
    """

    def __init__(
        self, mean: float | Sequence[float], std: float | Sequence[float], dtype: object = "float32"
    ) -> None:
        self._build(
            _core.normalize,
            several(real, "mean", mean, (1, 3)),
            several(real, "std", std, (1, 3)),
            text("dtype", dtype_name(dtype)),
        )
