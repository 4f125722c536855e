"""Policies: ops that draw a few changes of colour and geometry for each sample."""

import enum

from feedline import _core
from feedline._arguments import boolean, integer, real, text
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


class AugMix(Op):
    """Blends the image with the results of several random chains of changes.

    Masks and boxes stay as they are.

    Args:
        severity: Strengths are drawn from the first so many of 10.
        mixture_width: The number of chains.
        chain_depth: The number of changes in each. If not positive, it is drawn from 1 to 3.
        alpha: Of the Beta and Dirichlet distributions that give the weights.
        all_ops: Whether to change brightness, colour, contrast and sharpness too.
        interpolation: As for RandAugment.
        fill: As for RandAugment.
    """

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: InterpolationLike = "bilinear",
        fill: FillLike = None,
    ) -> None:
        self._build(
            _core.aug_mix,
            integer("severity", severity),
            integer("mixture_width", mixture_width),
            integer("chain_depth", chain_depth),
            real("alpha", alpha),
            boolean("all_ops", all_ops),
            parse_interpolation(interpolation),
            parse_fill(fill),
        )
