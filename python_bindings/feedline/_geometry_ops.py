"""Ops that crop, resize, pad and flip."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import (
    boolean,
    integer,
    optional,
    real,
    repeated,
    several,
    text,
)
from feedline._geometry_arguments import (
    FillLike,
    InterpolationLike,
    Ints,
    parse_fill,
    parse_interpolation,
    parse_size,
)
from feedline._ops import Op

__all__ = [
    "CenterCrop",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
]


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
        interpolation: InterpolationLike = "bilinear",
        antialias: bool = True,
    ) -> None:
        self._build(
            _core.random_resized_crop,
            parse_size(size),
            several(real, "scale", scale, (2,)),
            several(real, "ratio", ratio, (2,)),
            parse_interpolation(interpolation),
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
        interpolation: InterpolationLike = "bilinear",
        max_size: int | None = None,
        antialias: bool = True,
    ) -> None:
        self._build(
            lambda sides, *rest: _core.resize(sides or [], *rest),
            None if size is None else several(integer, "size", size, (1, 2)),
            parse_interpolation(interpolation),
            optional(integer, "max_size", max_size),
            boolean("antialias", antialias),
        )


class CenterCrop(Op):
    """Crops the middle, to a side or to (height, width). A smaller image is padded with black."""

    def __init__(self, size: Ints) -> None:
        self._build(_core.center_crop, parse_size(size))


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
        fill: FillLike = 0,
        padding_mode: str = "constant",
    ) -> None:
        self._build(
            _core.random_crop,
            parse_size(size),
            repeated("padding", 0 if padding is None else padding, (1, 2, 4)),
            boolean("pad_if_needed", pad_if_needed),
            parse_fill(fill),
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
