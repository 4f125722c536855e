"""Ops that turn, shear and tilt. Masks and boxes move with the image."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import boolean, optional, real, refuse, several
from feedline._ops.arguments import (
    FillLike,
    InterpolationLike,
    Ints,
    parse_fill,
    parse_interpolation,
    parse_pair,
    parse_size,
)
from feedline._ops.base import Op

Angles = float | Sequence[float]


def _angles(name: str, value: Angles, counts: tuple[int, ...] = (1, 2)) -> list[float]:
    """Bounds, filled up with zeros to the largest count."""
    angles = several(real, name, value, counts)
    if len(angles) == 1:
        if angles[0] < 0:
            refuse(name, "positive, or (low, high)", value)
        angles.insert(0, 0 - angles[0])
    return angles + [0.0] * (max(counts) - len(angles))


class RandomRotation(Op):
    """Turns the image counter-clockwise by a random angle.

    Args:
        degrees: The largest angle either way, or (low, high).
        interpolation: "nearest", "bilinear" or "bicubic".
        expand: Whether the result grows to hold the whole image.
        center: The (x, y) to turn about; by default the middle.
        fill: What the uncovered corners get, as for Pad.
    """

    def __init__(
        self,
        degrees: Angles,
        interpolation: InterpolationLike = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: FillLike = 0,
    ) -> None:
        self._build(
            _core.random_rotation,
            _angles("degrees", degrees),
            parse_interpolation(interpolation),
            boolean("expand", expand),
            optional(parse_pair, "center", center),
            parse_fill(fill),
        )


class RandomAffine(Op):
    """Shears the image, turns it clockwise, scales it and shifts it, each by a random amount.

    Args:
        degrees: The largest angle either way, or (low, high).
        translate: The largest shift either way, as shares of (width, height).
        scale: Bounds on the scale.
        shear: In degrees: the most either way along x; or (low, high); or that and then the same
            along y.
        interpolation: "nearest", "bilinear" or "bicubic".
        fill: What the uncovered area gets, as for Pad.
        center: The (x, y) that only the shift moves; by default the middle.
    """

    def __init__(
        self,
        degrees: Angles,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Angles | None = None,
        interpolation: InterpolationLike = "nearest",
        fill: FillLike = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self._build(
            _core.random_affine,
            _angles("degrees", degrees),
            parse_pair("translate", (0, 0) if translate is None else translate),
            parse_pair("scale", (1, 1) if scale is None else scale),
            _angles("shear", 0 if shear is None else shear, (1, 2, 4)),
            parse_interpolation(interpolation),
            parse_fill(fill),
            optional(parse_pair, "center", center),
        )


class RandomPerspective(Op):
    """With probability `p`, moves each corner of the image inwards by a random amount.

    Args:
        distortion_scale: From 0 to 1, at which a corner may move as far as the middle.
        interpolation: "bilinear", "bicubic" or "nearest".
        fill: What the uncovered area gets, as for Pad.
    """

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: InterpolationLike = "bilinear",
        fill: FillLike = 0,
    ) -> None:
        self._build(
            _core.random_perspective,
            real("distortion_scale", distortion_scale),
            real("p", p),
            parse_interpolation(interpolation),
            parse_fill(fill),
        )


class ObjectCrop(Op):
    """Cuts out one object, as top-down pose models take it, and drops all other boxes.

    The window has the aspect of `size`, so nothing is stretched. Among several objects it draws
    one, and prefers those that have keypoints. An image with none is shown whole. For an epoch that
    has each object once, load a `PerObject`.

    Args:
        size: (height, width), or one side for both.
        padding: How many times as large as the box the window is.
        scale: Bounds on a further factor.
        shift: How far the window's middle may move along each axis, as a share of that side.
        degrees: The largest angle either way, or (low, high). It is counter-clockwise.
        rotation_p: How often it is turned at all.
        interpolation: "bilinear", "bicubic" or "nearest".
        fill: What the window shows beyond the image, as for Pad.
    """

    def __init__(
        self,
        size: Ints,
        padding: float = 1.25,
        scale: Sequence[float] = (1, 1),
        shift: float = 0,
        degrees: Angles = 0,
        rotation_p: float = 1,
        interpolation: InterpolationLike = "bilinear",
        fill: FillLike = 0,
    ) -> None:
        self._build(
            _core.object_crop,
            parse_size(size),
            real("padding", padding),
            parse_pair("scale", scale),
            real("shift", shift),
            _angles("degrees", degrees),
            real("rotation_p", rotation_p),
            parse_interpolation(interpolation),
            parse_fill(fill),
        )
