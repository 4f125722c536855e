"""timm's augmentations, where they differ from torchvision's."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import integer, real, repeated, text
from feedline._ops.arguments import (
    FillLike,
    InterpolationLike,
    Ints,
    parse_fill,
    parse_interpolation,
    parse_pair,
)
from feedline._ops.base import Op


class TimmRandAugment(Op):
    """timm's RandAugment: draws some changes, and makes each with probability `p`.

    Args:
        num_ops: How many are drawn: timm's ``n``.
        magnitude: Their strength, of which 10 is full: ``m``.
        magnitude_std: The deviation of normal noise on each change's magnitude: ``mstd``. Infinity
            draws it uniformly, up to `magnitude`.
        magnitude_max: A magnitude is cut to this: ``mmax``.
        p: The probability of making a change that was drawn.
        changes: The list to draw from: "plain", "increasing" for ``inc1``, or "3a", "3aw" or
            "weights" for ``t``.
        interpolation: "nearest", "bilinear" or "bicubic". With None, each warp draws one of the
            last two.
        fill: As for RandAugment.
    """

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: float = 10,
        magnitude_std: float = 0,
        magnitude_max: float = 10,
        p: float = 0.5,
        changes: str = "plain",
        interpolation: InterpolationLike = None,
        fill: FillLike = (128, 128, 128),
    ) -> None:
        self._build(
            _core.timm_rand_augment,
            integer("num_ops", num_ops),
            real("magnitude", magnitude),
            real("magnitude_std", magnitude_std),
            real("magnitude_max", magnitude_max),
            real("p", p),
            text("changes", changes),
            None if interpolation is None else parse_interpolation(interpolation),
            parse_fill(fill),
        )


class TimmRandomErasing(Op):
    """timm's RandomErasing, which overwrites some random rectangles. Put it after Normalize.

    Args:
        p: The probability of erasing.
        mode: "const" for zeros, "rand" for one standard normal colour in each rectangle, or
            "pixel" for one in each pixel.
        count: The number of rectangles, or the (fewest, most) to draw it from.
        scale: Bounds on a rectangle's share of the image's area, which is then divided by their
            number.
        ratio: Bounds on its height over its width.
    """

    def __init__(
        self,
        p: float = 0.5,
        mode: str = "const",
        count: Ints = 1,
        scale: Sequence[float] = (0.02, 1 / 3),
        ratio: Sequence[float] = (0.3, 1 / 0.3),
    ) -> None:
        self._build(
            _core.timm_random_erasing,
            real("p", p),
            text("mode", mode),
            repeated("count", count, (1, 2)),
            parse_pair("scale", scale),
            parse_pair("ratio", ratio),
        )
