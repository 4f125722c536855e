"""Splits a torchvision transform into the head that runs natively, and the rest."""

import dataclasses
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

import feedline as fl
from feedline import _core
from feedline.torch._stock import UnrecognisedError, is_untouched, name_of
from feedline.torch._translation import TRANSLATED, is_v2, translate

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_FLIPS = ("RandomHorizontalFlip", "RandomVerticalFlip")
# On floats from 0 to 1 these give what they give on levels, but for one rounding.
_LINEAR = (*_FLIPS, "CenterCrop", "RandomCrop", "Pad", "Resize", "RandomResizedCrop")


class _DecodeAsPillow(fl.Op):
    """Gives the pixels of ``Image.open(file).convert("RGB")``, or leaves the file to Pillow."""

    def __init__(self) -> None:
        self._build(_core.decode_as_pillow)


@dataclass(frozen=True)
class Head:
    """What some leading transforms do to a PIL image, and what they leave."""

    channels: int
    dtype: Any = None
    """None while the image is still a PIL image."""
    is_tv_image: bool = False
    on_levels: tuple[fl.Op, ...] = ()
    normalization: tuple[Any, Any] | None = None
    erasings: tuple[fl.Op, ...] = ()

    @property
    def is_float(self) -> bool:
        return self.dtype in _FLOATS

    def ops(self) -> list[fl.Op]:
        ops: list[fl.Op] = [_DecodeAsPillow(), *self.on_levels]
        if self.is_float:
            mean, std = self.normalization or (0, 1)
            ops.append(fl.Normalize(mean, std, self.dtype))
        return [*ops, *self.erasings]


class Split(NamedTuple):
    head: Head
    rest: list[Callable[[Any], Any]]
    obstacle: str | None
    """Why the first of the rest is not in the head."""


def split(transform: Any, channels: int) -> Split:
    head, steps = Head(channels), [] if transform is None else _flatten(transform)
    for count, step in enumerate(steps):
        try:
            head = _extend(head, step)
        except (UnrecognisedError, fl.ConfigError) as error:
            return Split(head, steps[count:], f"{name_of(step)}: {error}")
    return Split(head, [], None)


def _stock_name(transform: object) -> str | None:
    """Its class's name, if it is exactly one of torchvision's, as shipped."""
    kind = type(transform)
    if kind is torch.nn.Sequential or (
        kind.__module__.startswith("torchvision.transforms.")
        and getattr(sys.modules[kind.__module__], kind.__name__, None) is kind
    ):
        return kind.__name__ if is_untouched(transform) else None
    return None


def _flatten(transform: Any) -> list[Any]:
    match _stock_name(transform):
        case "Compose":
            return [step for child in transform.transforms for step in _flatten(child)]
        case "Sequential":
            return [step for child in transform for step in _flatten(child)]
    return [transform]


def _extend(head: Head, transform: Any) -> Head:
    name = _stock_name(transform)
    if name is None:
        raise UnrecognisedError("it is not one of torchvision's transforms, as shipped")
    if not is_v2(transform):
        head = dataclasses.replace(head, is_tv_image=False)
    if name in TRANSLATED:
        return _with_op(head, name, transform)
    if name not in _OTHERS:
        raise UnrecognisedError("it has no native form")
    return _OTHERS[name](head, transform)


def _with_op(head: Head, name: str, transform: Any) -> Head:
    if head.is_float and (head.erasings or name not in (_FLIPS if head.normalization else _LINEAR)):
        raise UnrecognisedError("it runs natively only before the image becomes floats")
    op = translate(transform, head.dtype)
    channels = transform.num_output_channels if name == "Grayscale" else head.channels
    return dataclasses.replace(head, on_levels=(*head.on_levels, op), channels=channels)


def _branch(head: Head, transforms: list[Any]) -> list[fl.Op]:
    """The ops of steps that only some samples take, which must leave the image's form alone."""
    start = end = dataclasses.replace(head, on_levels=())
    for step in (step for transform in transforms for step in _flatten(transform)):
        try:
            end = _extend(end, step)
        except (UnrecognisedError, fl.ConfigError) as error:
            raise UnrecognisedError(f"{name_of(step)}: {error}") from None
    if dataclasses.replace(end, on_levels=()) != start:
        raise UnrecognisedError("its transforms change the image's type, range or channels")
    return list(end.on_levels)


def _random_apply(head: Head, transform: Any) -> Head:
    op = fl.RandomApply(_branch(head, list(transform.transforms)), transform.p)
    return dataclasses.replace(head, on_levels=(*head.on_levels, op))


def _random_choice(head: Head, transform: Any) -> Head:
    choices = [fl.Compose(_branch(head, [choice])) for choice in transform.transforms]
    op = fl.RandomChoice(choices, transform.p)
    return dataclasses.replace(head, on_levels=(*head.on_levels, op))


def _from_pil(head: Head, dtype: Any) -> Head:
    if head.dtype is not None:
        raise UnrecognisedError("its input is no longer a PIL image")
    return _as_dtype(dataclasses.replace(head, dtype=torch.uint8), dtype, scale=True)


def _as_dtype(head: Head, dtype: Any, scale: bool) -> Head:
    if head.dtype is None:
        raise UnrecognisedError("its input is still a PIL image")
    if dtype == head.dtype:
        return head
    # Floats that have been narrowed cannot be widened again.
    is_exact = head.dtype == torch.float32 or (head.dtype == torch.uint8 and scale)
    if not (is_exact and dtype in _FLOATS):
        how = "" if scale else " without scaling"
        raise UnrecognisedError(f"going from {head.dtype} to {dtype}{how} has no native form")
    return dataclasses.replace(head, dtype=dtype)


def _to_image(head: Head, _: Any) -> Head:
    return dataclasses.replace(head, dtype=head.dtype or torch.uint8, is_tv_image=True)


def _normalize(head: Head, transform: Any) -> Head:
    if not head.is_float or head.normalization or head.erasings:
        raise UnrecognisedError("it runs natively only on floats from 0 to 1")
    mean, std = (_per_channel(head, values) for values in (transform.mean, transform.std))
    fl.Normalize(mean, std)  # Checks them.
    return dataclasses.replace(head, normalization=(mean, std))


def _per_channel(head: Head, values: Any) -> tuple[float, ...]:
    try:
        numbers = torch.as_tensor(values, dtype=torch.float64, device="cpu")
    except (TypeError, ValueError, RuntimeError):
        numbers = None
    if numbers is None or numbers.ndim > 1 or numbers.numel() not in (1, head.channels):
        raise UnrecognisedError("its mean and std are not one number for each channel")
    return tuple(numbers.flatten().tolist())


def _random_erasing(head: Head, transform: Any) -> Head:
    if not head.is_float:
        raise UnrecognisedError("it runs natively only on floats")
    return dataclasses.replace(head, erasings=(*head.erasings, translate(transform, head.dtype)))


def _rgb(head: Head, _: Any) -> Head:
    if head.channels == 3:
        return head
    if head.normalization or head.erasings:
        raise UnrecognisedError("it runs natively only before Normalize")
    return dataclasses.replace(head, on_levels=(*head.on_levels, fl.Grayscale(3)), channels=3)


def _classification_preset(head: Head, preset: Any) -> Head:
    """What ``weights.transforms()`` returns for torchvision's classifiers."""
    v1 = sys.modules["torchvision.transforms"]
    head = _extend(
        head, v1.Resize(preset.resize_size, preset.interpolation, None, preset.antialias)
    )
    head = _extend(head, v1.CenterCrop(preset.crop_size))
    head = dataclasses.replace(head, dtype=head.dtype or torch.uint8)
    return _normalize(_as_dtype(head, torch.float32, scale=True), preset)


_OTHERS: dict[str, Callable[[Head, Any], Head]] = {
    "ConvertImageDtype": lambda head, convert: _as_dtype(head, convert.dtype, scale=True),
    "Identity": lambda head, _: head,
    "ImageClassification": _classification_preset,
    "Normalize": _normalize,
    "PILToTensor": lambda head, _: _from_pil(head, torch.uint8),
    "RGB": _rgb,
    "RandomApply": _random_apply,
    "RandomChoice": _random_choice,
    "RandomErasing": _random_erasing,
    "ToDtype": lambda head, convert: _as_dtype(head, convert.dtype, convert.scale),
    "ToImage": _to_image,
    "ToPureTensor": lambda head, _: dataclasses.replace(head, is_tv_image=False),
    "ToTensor": lambda head, _: _from_pil(head, torch.get_default_dtype()),
}
