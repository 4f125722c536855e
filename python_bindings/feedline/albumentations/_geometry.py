"""The ops that move pixels. Masks and boxes move with them."""

from collections.abc import Callable, Sequence
from functools import partial

from feedline import _core
from feedline._arguments import boolean, integer, listed, optional, real, refuse, text
from feedline._ops.arguments import parse_list
from feedline._ops.base import Op
from feedline.albumentations._arguments import (
    AxisRanges,
    Color,
    Constant,
    Range,
    absent,
    axis_ranges,
    border,
    color,
    fixed_or_range,
    mask_filter,
    mask_number,
    resize_filter,
    symmetric,
    warp_filter,
    without,
)


def _height_and_width(name: str, value: object) -> list[int | None]:
    sides = listed(name, value, "(height, width)")
    if len(sides) != 2:
        refuse(name, "(height, width)", value)
    return [optional(integer, name, side) for side in sides]


class _MaxSize(Op):
    _make: Callable[..., _core.Op]

    def __init__(
        self,
        max_size: int | Sequence[int] | None = None,
        max_size_hw: Sequence[int | None] | None = None,
        interpolation: Constant = 1,
        mask_interpolation: Constant = 0,
        area_for_downscale: None = None,
        p: float = 1,
    ) -> None:
        self._build(
            without([3, 4], self._make),
            optional(partial(parse_list, integer), "max_size", max_size),
            optional(_height_and_width, "max_size_hw", max_size_hw),
            resize_filter(interpolation),
            mask_filter(mask_interpolation),
            absent("area_for_downscale", area_for_downscale, "Feedline has no INTER_AREA"),
            real("p", p),
        )


class LongestMaxSize(_MaxSize):
    """Resizes the image so that its longer side is `max_size`, or so that it fits `max_size_hw`.

    Args:
        max_size: A length, or several to draw one from.
        max_size_hw: In its place, a height and a width. One of them may be None.
    """

    _make = staticmethod(_core.albumentations_longest_max_size)


class SmallestMaxSize(_MaxSize):
    """Resizes the image so that its shorter side is `max_size`, or so that it covers `max_size_hw`.

    The arguments are those of LongestMaxSize.
    """

    _make = staticmethod(_core.albumentations_smallest_max_size)


class PadIfNeeded(Op):
    """Pads each side up to a least length. With None for that, it pads to a divisor's multiple.

    Args:
        position: Where the image lies: "center", a corner such as "top_left", or "random".
    """

    def __init__(
        self,
        min_height: int | None = 1024,
        min_width: int | None = 1024,
        pad_height_divisor: int | None = None,
        pad_width_divisor: int | None = None,
        position: str = "center",
        border_mode: Constant = 0,
        fill: Color = 0,
        fill_mask: Color = 0,
        p: float = 1.0,
    ) -> None:
        self._build(
            _core.albumentations_pad_if_needed,
            optional(integer, "min_height", min_height),
            optional(integer, "min_width", min_width),
            optional(integer, "pad_height_divisor", pad_height_divisor),
            optional(integer, "pad_width_divisor", pad_width_divisor),
            text("position", position),
            border(border_mode),
            color(fill),
            mask_number(fill_mask),
            real("p", p),
        )


class CenterCrop(Op):
    """Cuts out the middle. It rounds an odd margin down, where torchvision rounds it to even."""

    def __init__(
        self,
        height: int,
        width: int,
        pad_if_needed: bool = False,
        pad_position: str = "center",
        border_mode: Constant = 0,
        fill: Color = 0.0,
        fill_mask: Color = 0.0,
        p: float = 1.0,
    ) -> None:
        self._build(
            _core.albumentations_center_crop,
            integer("height", height),
            integer("width", width),
            boolean("pad_if_needed", pad_if_needed),
            text("pad_position", pad_position),
            border(border_mode),
            color(fill),
            mask_number(fill_mask),
            real("p", p),
        )


class RandomRotate90(Op):
    """Turns the image by no, one, two or three right angles."""

    def __init__(self, p: float = 1) -> None:
        self._build(_core.albumentations_random_rotate90, real("p", p))


class Transpose(Op):
    """Swaps rows and columns."""

    def __init__(self, p: float = 0.5) -> None:
        self._build(_core.albumentations_transpose, real("p", p))


class Rotate(Op):
    """Turns the image counter-clockwise about its middle.

    Args:
        limit: The degrees either way, or their (low, high).
        rotate_method: "largest_box" encloses a box's corners, and "ellipse" the ellipse within it.
        crop_border: Keeps only the largest rectangle that has no border in it.
    """

    def __init__(
        self,
        limit: Range = (-90, 90),
        interpolation: Constant = 1,
        border_mode: Constant = 0,
        rotate_method: str = "largest_box",
        crop_border: bool = False,
        mask_interpolation: Constant = 0,
        fill: Color = 0,
        fill_mask: Color = 0,
        p: float = 0.5,
    ) -> None:
        self._build(
            without([5], _core.albumentations_rotate),
            symmetric("limit", limit),
            warp_filter(interpolation),
            border(border_mode),
            text("rotate_method", rotate_method),
            boolean("crop_border", crop_border),
            mask_filter(mask_interpolation),
            color(fill),
            mask_number(fill_mask),
            real("p", p),
        )


class Affine(Op):
    """Scales, turns and shears the image about its middle, and then shifts it by whole pixels.

    For the first five arguments a number is a fixed amount, and a pair is (low, high). All but
    `rotate` draw for each axis, and also take a dict such as ``{"x": (-9, 9), "y": 0}``.

    Args:
        fit_output: Whether the result takes the size that holds the whole image.
        keep_ratio: Whether both axes get one scale.
        balanced_scale: Whether a scale is below 1 as often as above.
    """

    def __init__(
        self,
        scale: AxisRanges = (1.0, 1.0),
        translate_percent: AxisRanges | None = None,
        translate_px: AxisRanges | None = None,
        rotate: Range = 0.0,
        shear: AxisRanges = (0.0, 0.0),
        interpolation: Constant = 1,
        mask_interpolation: Constant = 0,
        fit_output: bool = False,
        keep_ratio: bool = False,
        rotate_method: str = "largest_box",
        balanced_scale: bool = False,
        border_mode: Constant = 0,
        fill: Color = 0,
        fill_mask: Color = 0,
        p: float = 0.5,
    ) -> None:
        self._build(
            without([6], _core.albumentations_affine),
            axis_ranges("scale", scale, missing=1),
            optional(partial(axis_ranges, missing=0), "translate_percent", translate_percent),
            optional(partial(axis_ranges, missing=0), "translate_px", translate_px),
            fixed_or_range("rotate", rotate),
            axis_ranges("shear", shear, missing=1),  # One degree, as in Albumentations.
            warp_filter(interpolation),
            mask_filter(mask_interpolation),
            boolean("fit_output", fit_output),
            boolean("keep_ratio", keep_ratio),
            text("rotate_method", rotate_method),
            boolean("balanced_scale", balanced_scale),
            border(border_mode),
            color(fill),
            mask_number(fill_mask),
            real("p", p),
        )


class ShiftScaleRotate(Op):
    """An Affine without shear. Each limit is how far a draw may go either way, or its (low, high).

    Args:
        shift_limit: As a share of each side.
        scale_limit: Around 1. Each axis draws its own.
        rotate_limit: In degrees.
    """

    def __init__(
        self,
        shift_limit: Range = (-0.0625, 0.0625),
        scale_limit: Range = (-0.1, 0.1),
        rotate_limit: Range = (-45, 45),
        interpolation: Constant = 1,
        border_mode: Constant = 0,
        shift_limit_x: Range | None = None,
        shift_limit_y: Range | None = None,
        rotate_method: str = "largest_box",
        mask_interpolation: Constant = 0,
        fill: Color = 0,
        fill_mask: Color = 0,
        p: float = 0.5,
    ) -> None:
        self._build(
            without([8], _core.albumentations_shift_scale_rotate),
            symmetric("shift_limit", shift_limit),
            symmetric("scale_limit", scale_limit),
            symmetric("rotate_limit", rotate_limit),
            warp_filter(interpolation),
            border(border_mode),
            optional(symmetric, "shift_limit_x", shift_limit_x),
            optional(symmetric, "shift_limit_y", shift_limit_y),
            text("rotate_method", rotate_method),
            mask_filter(mask_interpolation),
            color(fill),
            mask_number(fill_mask),
            real("p", p),
        )
