"""The ops of timm's create_transform, from its arguments."""

import math
import re
from collections.abc import Sequence
from typing import Any

from feedline._arguments import boolean, integer, real, refuse, several, text
from feedline._errors import ConfigError
from feedline._ops.arguments import Ints
from feedline._ops.base import Normalize, Op
from feedline._ops.color import ColorJitter, GaussianBlur, RandomGrayscale
from feedline._ops.compose import RandomApply, RandomChoice
from feedline._ops.geometry import (
    CenterCrop,
    Letterbox,
    Pad,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from feedline._ops.timm import TimmRandAugment, TimmRandomErasing

_SECTION = re.compile(
    r"(m|n|mmax|inc)(\d{1,9})|(mstd|p)(\d+\.?\d*)|(t)(3a|3aw|weights)", flags=re.ASCII
)


def timm_ops(
    input_size: Ints = 224,
    is_training: bool = False,
    no_aug: bool = False,
    *,
    scale: Sequence[float] | None = None,
    ratio: Sequence[float] | None = None,
    hflip: float = 0.5,
    vflip: float = 0.0,
    color_jitter: float | Sequence[float] | None = 0.4,
    color_jitter_prob: float | None = None,
    grayscale_prob: float = 0.0,
    gaussian_blur_prob: float = 0.0,
    auto_augment: str | None = None,
    interpolation: str = "bilinear",
    mean: Sequence[float] = (0.485, 0.456, 0.406),
    std: Sequence[float] = (0.229, 0.224, 0.225),
    re_prob: float = 0.0,
    re_mode: str = "const",
    re_count: int = 1,
    crop_pct: float | None = None,
    crop_mode: str | None = None,
    crop_border_pixels: int | None = None,
    normalize: bool = True,
) -> list[Op]:
    """The ops that do what ``timm.data.create_transform`` does with the same arguments.

    `auto_augment` must be a RandAugment, such as "rand-m9-mstd0.5-inc1". timm is not imported.
    """
    sides = several(integer, "input_size", input_size, (1, 2, 3))[-2:]
    size = (sides[0], sides[-1])
    last: list[Op] = [Normalize(mean, std)] if boolean("normalize", normalize) else []
    fill = [min(255, round(255 * level)) for level in several(real, "mean", mean, (1, 3))]
    fill *= 3 // len(fill)
    is_random = text("interpolation", interpolation) == "random"

    if not boolean("is_training", is_training):
        trim = (
            [Pad(-integer("crop_border_pixels", crop_border_pixels))] if crop_border_pixels else []
        )
        return [*trim, *_evaluation(size, interpolation, crop_pct, crop_mode, fill), *last]
    if boolean("no_aug", no_aug):
        resize = Resize(sides, "bilinear" if is_random else interpolation)
        return [resize, CenterCrop(size), *last]

    crops = [
        RandomResizedCrop(size, scale or (0.08, 1.0), ratio or (3 / 4, 4 / 3), name)
        for name in (["bilinear", "bicubic"] if is_random else [interpolation])
    ]
    ops: list[Op] = [RandomChoice(crops) if is_random else crops[0]]
    if hflip:
        ops.append(RandomHorizontalFlip(hflip))
    if vflip:
        ops.append(RandomVerticalFlip(vflip))
    if auto_augment:
        arguments = _rand_augment_arguments(text("auto_augment", auto_augment))
        warps = None if is_random else interpolation
        ops.append(TimmRandAugment(**arguments, interpolation=warps, fill=fill))
    if color_jitter is not None and (not auto_augment or "3a" in auto_augment):
        amounts = several(lambda _, amount: amount, "color_jitter", color_jitter, (1, 3, 4))
        jitter = ColorJitter(*(amounts * 3 if len(amounts) == 1 else amounts))
        ops.append(
            jitter if color_jitter_prob is None else RandomApply([jitter], color_jitter_prob)
        )
    if grayscale_prob:
        ops.append(RandomGrayscale(grayscale_prob))
    if gaussian_blur_prob:
        ops.append(RandomApply([GaussianBlur(23)], gaussian_blur_prob))
    if normalize and re_prob:
        last.append(TimmRandomErasing(re_prob, re_mode, (1, re_count or 1)))
    return [*ops, *last]


def _evaluation(
    size: tuple[int, int],
    interpolation: str,
    crop_pct: float | None,
    crop_mode: str | None,
    fill: list[int],
) -> list[Op]:
    share = real("crop_pct", crop_pct or 0.875)
    if not 1e-3 <= share <= 1e3:
        refuse("crop_pct", "a share of the image, such as 0.875", crop_pct)
    height, width = (math.floor(side / share) for side in size)
    if crop_mode == "squash":
        return [Resize((height, width), interpolation), CenterCrop(size)]
    if crop_mode == "border":
        if (height, width) != size:
            refuse("crop_pct", '1 with crop_mode="border"', crop_pct)
        return [Letterbox(size, interpolation, fill)]
    if crop_mode not in (None, "center"):
        refuse("crop_mode", '"center", "squash" or "border"', crop_mode)
    if height != width:
        raise ConfigError(
            f'crop_mode="center" needs a square input_size, not {size}. Use "squash" or "border".'
        )
    return [Resize(height, interpolation), CenterCrop(size)]


def _rand_augment_arguments(config: str) -> dict[str, Any]:
    """Stricter than timm, which skips what it cannot read and lets a key come twice."""
    name, *sections = config.split("-")
    given = {}
    for section in sections:
        if found := _SECTION.fullmatch(section):
            key, value = filter(None, found.groups())
            given[key] = value
    if name != "rand" or len(given) != len(sections):
        wanted = (
            '"rand" and any of m, n, p, mstd, mmax, inc and t, each once, as in '
            '"rand-m9-mstd0.5-inc1"'
        )
        refuse("auto_augment", wanted, config)
    noise = float(given.get("mstd", 0))
    return {
        "num_ops": int(given.get("n", 2)),
        "magnitude": int(given.get("m", 10)),
        "magnitude_std": math.inf if noise > 100 else noise,
        "magnitude_max": int(given.get("mmax", 0)) or 10,
        "p": float(given.get("p", 0.5)),
        "changes": given.get("t", "increasing" if int(given.get("inc", 0)) else "plain"),
    }
