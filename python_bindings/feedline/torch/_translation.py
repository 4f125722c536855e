"""Makes the op that matches one of torchvision's transforms.

Ops have v2's names and arguments, and a transform keeps each argument as an attribute. So all are
passed by name, and one that a later torchvision adds is refused rather than ignored.
"""

import inspect
from typing import Any

import torch

import feedline as fl
from feedline.torch._stock import UnrecognisedError

TRANSLATED = frozenset(
    {
        *("CenterCrop", "Pad", "RandomCrop", "RandomHorizontalFlip", "RandomVerticalFlip"),
        *("RandomResize", "RandomResizedCrop", "RandomZoomOut", "Resize", "ScaleJitter"),
        *("RandomAffine", "RandomPerspective", "RandomRotation"),
        *("ColorJitter", "GaussianBlur", "Grayscale", "RandomAdjustSharpness"),
        *("RandomAutocontrast", "RandomEqualize", "RandomGrayscale", "RandomInvert"),
        *("RandomPhotometricDistort", "RandomPosterize", "RandomSolarize"),
        *("AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide"),
    }
)

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}

Arguments = dict[str, Any]


def is_v2(transform: object) -> bool:
    return type(transform).__module__.startswith("torchvision.transforms.v2.")


def translate(transform: Any, dtype: Any) -> fl.Op:
    """`dtype` is that of the transform's input, or None for a PIL image."""
    name = type(transform).__name__
    make = getattr(fl, name)
    arguments = {key: getattr(transform, key, None) for key in _parameters(type(transform))}
    arguments.pop("inplace", None)
    if unknown := arguments.keys() - _parameters(make):
        raise UnrecognisedError(f"its argument {min(unknown)} has no native form")
    if is_v2(transform):
        _undo_v2_storage(name, transform, arguments)
    if name == "AutoAugment":
        _require_stock_policy(transform)
    if "fill" in arguments:
        arguments["fill"] = _fill(arguments["fill"], dtype)
    if "interpolation" in arguments:
        _match_filter(arguments, dtype)
    op: fl.Op = make(**arguments)
    return op


def _parameters(kind: type) -> frozenset[str]:
    return frozenset(list(inspect.signature(kind.__init__).parameters)[1:])  # type: ignore[misc]


def _undo_v2_storage(name: str, transform: Any, arguments: Arguments) -> None:
    """v2 reworks some arguments when it is made, and then reads only the result."""
    if "fill" in arguments:
        if set(transform._fill) != {"others"}:
            raise UnrecognisedError("its fill depends on the input's type")
        arguments["fill"] = transform._fill["others"]
    if "ratio" in arguments and not torch.equal(
        transform._log_ratio, torch.tensor(transform.ratio).log()
    ):
        raise UnrecognisedError("its ratio was changed after it was made")
    if name == "RandomCrop" and transform.padding is not None:
        if not isinstance(transform.padding, list | tuple) or len(transform.padding) != 4:
            raise UnrecognisedError("its padding was changed after it was made")
        left, right, top, bottom = transform.padding
        arguments["padding"] = (left, top, right, bottom)
    if name == "RandomErasing" and transform.value is None:
        arguments["value"] = "random"


def _require_stock_policy(transform: Any) -> None:
    policies = transform._policies if is_v2(transform) else transform.policies
    if policies != transform._get_policies(transform.policy):
        raise UnrecognisedError("its policies were changed after it was made")


def _fill(fill: Any, dtype: Any) -> list[int]:
    levels = list(fill) if isinstance(fill, list | tuple) else [fill or 0]
    if dtype not in (None, torch.uint8) and any(levels):
        raise UnrecognisedError("on floats, only a fill of 0 has a native form")
    if not all(level in range(256) for level in levels):
        raise UnrecognisedError(f"its fill of {fill} is not in whole levels from 0 to 255")
    return [int(level) for level in levels]


def _match_filter(arguments: Arguments, dtype: Any) -> None:
    given = arguments["interpolation"]
    name = _PILLOW_FILTERS.get(given) if isinstance(given, int) else getattr(given, "value", given)
    arguments["interpolation"] = name or given
    if "antialias" not in arguments:
        return
    arguments["antialias"] = dtype is None or bool(arguments["antialias"])  # Pillow always does.
    # On tensors, nearest picks other pixels than Pillow's, and bicubic floats overshoot.
    matching = ("bilinear", "bicubic") if dtype == torch.uint8 else ("bilinear",)
    if dtype is not None and name not in matching:
        raise UnrecognisedError(f"{name} resizing of {dtype} tensors has no native form")
