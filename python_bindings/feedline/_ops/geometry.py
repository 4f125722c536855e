"""Ops that crop, resize, pad and flip. Masks and boxes move with the image."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import boolean, integer, optional, real, repeated, several, text
from feedline._ops.arguments import (
    FillLike,
    InterpolationLike,
    Ints,
    parse_fill,
    parse_interpolation,
    parse_list,
    parse_pair,
    parse_size,
)
from feedline._ops.base import Op


class RandomResizedCrop(Op):
    """Crops a random share of the image at a random aspect ratio, and resizes it.

    Args:
        size: The result's side, or its (height, width).
        scale: Bounds on the crop's share of the image's area.
        ratio: Bounds on the crop's width over its height.
        interpolation: "bilinear", "bicubic", "lanczos" or "nearest".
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
            parse_pair("scale", scale),
            parse_pair("ratio", ratio),
            parse_interpolation(interpolation),
            boolean("antialias", antialias),
        )


class Resize(Op):
    """Resizes the image.

    Args:
        size: The short side, which keeps the aspect ratio; or (height, width); or None, to make
            the long side `max_size`.
        interpolation: "bilinear", "bicubic", "lanczos" or "nearest".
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
        fill: The constant padding, as for Pad.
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


class Pad(Op):
    """Adds a border. Negative padding crops.

    Args:
        padding: Pixels to add on every side; or (left and right, top and bottom); or (left, top,
            right, bottom).
        fill: A level, which fills masks too; or (red, green, blue), which leaves them 0; or a dict
            such as ``{"image": 114, "mask": 255}``.
        padding_mode: "constant", "edge", "reflect" or "symmetric".
    """

    def __init__(self, padding: Ints, fill: FillLike = 0, padding_mode: str = "constant") -> None:
        self._build(
            _core.pad,
            repeated("padding", padding, (1, 2, 4)),
            parse_fill(fill),
            text("padding_mode", padding_mode),
        )


class RandomZoomOut(Op):
    """With probability `p`, sets the image at a random place on a canvas of a random size.

    Args:
        fill: The canvas, as for Pad.
        side_range: Bounds on the canvas's side over the image's.
    """

    def __init__(
        self, fill: FillLike = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5
    ) -> None:
        self._build(
            _core.random_zoom_out,
            parse_fill(fill),
            parse_pair("side_range", side_range),
            real("p", p),
        )


class Letterbox(Op):
    """Resizes the image to fit `size`, keeping its aspect ratio, and pads it to that size.

    Args:
        size: The result's side, or its (height, width).
        interpolation: "bilinear", "bicubic", "lanczos" or "nearest".
        fill: The bars, as for Pad. By default they are grey, and 0 in masks.
        antialias: Whether to widen the filter when shrinking.
        scale_up: Whether to enlarge an image that fits already.
        center: Whether the image lies in the middle, instead of at the top left.
    """

    def __init__(
        self,
        size: Ints,
        interpolation: InterpolationLike = "bilinear",
        fill: FillLike = (114, 114, 114),
        antialias: bool = True,
        scale_up: bool = True,
        center: bool = True,
    ) -> None:
        self._build(
            _core.letterbox,
            parse_size(size),
            parse_interpolation(interpolation),
            parse_fill(fill),
            boolean("antialias", antialias),
            boolean("scale_up", scale_up),
            boolean("center", center),
        )


class PadToLargest(Op):
    """Lets images of differing sizes share a batch, by padding them at the bottom and the right.

    Masks are padded with them. For each image field, the batch gains ``<name>_size``, with each
    row's true (height, width). Only Normalize may follow it.

    Args:
        multiple: The batch's largest height and width are rounded up to this.
        fill: As for Pad. After Normalize, images can be filled only with 0, which is then the
            value and not the level.
    """

    def __init__(self, multiple: int = 32, fill: FillLike = 0) -> None:
        self._build(_core.pad_to_largest, integer("multiple", multiple), parse_fill(fill))


class RandomResize(Op):
    """Resizes the short side to from `min_size` up to, but not including, `max_size`."""

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: InterpolationLike = "bilinear",
        antialias: bool = True,
    ) -> None:
        self._build(
            _core.random_resize,
            integer("min_size", min_size),
            integer("max_size", max_size),
            parse_interpolation(interpolation),
            boolean("antialias", antialias),
        )


class RandomShortestSize(Op):
    """Resizes the short side to one of `min_size`, unless the long side would pass `max_size`."""

    def __init__(
        self,
        min_size: Ints,
        max_size: int | None = None,
        interpolation: InterpolationLike = "bilinear",
        antialias: bool = True,
    ) -> None:
        self._build(
            _core.random_shortest_size,
            parse_list(integer, "min_size", min_size),
            optional(integer, "max_size", max_size),
            parse_interpolation(interpolation),
            boolean("antialias", antialias),
        )


class ScaleJitter(Op):
    """Resizes the image to fit `target_size` times a random scale, keeping its aspect ratio.

    Args:
        target_size: A side, or (width, height): in that order, as torchvision reads it.
        scale_range: Bounds on the scale.
        interpolation: "bilinear", "bicubic", "lanczos" or "nearest".
        antialias: Whether to widen the filter when shrinking.
    """

    def __init__(
        self,
        target_size: Ints,
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: InterpolationLike = "bilinear",
        antialias: bool = True,
    ) -> None:
        self._build(
            _core.scale_jitter,
            parse_size(target_size, "target_size"),
            parse_pair("scale_range", scale_range),
            parse_interpolation(interpolation),
            boolean("antialias", antialias),
        )
