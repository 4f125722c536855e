"""Policies: ops that draw a few changes of colour and geometry for each sample."""

import enum

from feedline import _core
from feedline._arguments import integer, text
from feedline._ops.arguments import FillLike, InterpolationLike, parse_fill, parse_interpolation
from feedline._ops.base import Op


class RandAugment(Op):
    """Makes several changes of colour or geometry, each one of fourteen, at one strength.

    Args:
        num_ops: How many changes.
        magnitude: Their strength, from 0 to one less than `num_magnitude_bins`.
        num_magnitude_bins: How many strengths there are.
        interpolation: For shears and rotations: "nearest", "bilinear" or "bicubic".
        fill: For what a change uncovers: a level, (red, green, blue), or a dict with "image" and
            "mask". None is black.
    """

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationLike = "nearest",
        fill: FillLike = None,
    ) -> None:
        self._build(
            _core.rand_augment,
            integer("num_ops", num_ops),
            integer("magnitude", magnitude),
            integer("num_magnitude_bins", num_magnitude_bins),
            parse_interpolation(interpolation),
            parse_fill(fill),
        )


class TrivialAugmentWide(Op):
    """Makes one of RandAugment's changes, at a random strength from a wider range."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationLike = "nearest",
        fill: FillLike = None,
    ) -> None:
        self._build(
            _core.trivial_augment_wide,
            integer("num_magnitude_bins", num_magnitude_bins),
            parse_interpolation(interpolation),
            parse_fill(fill),
        )


class AutoAugment(Op):
    """Draws one of 25 learnt pairs of changes, and makes each of the two with its own probability.

    Args:
        policy: "imagenet", "cifar10" or "svhn", or torchvision's AutoAugmentPolicy.
        interpolation: As for RandAugment.
        fill: As for RandAugment.
    """

    def __init__(
        self,
        policy: str | enum.Enum = "imagenet",
        interpolation: InterpolationLike = "nearest",
        fill: FillLike = None,
    ) -> None:
        self._build(
            _core.auto_augment,
            text("policy", policy),
            parse_interpolation(interpolation),
            parse_fill(fill),
        )
