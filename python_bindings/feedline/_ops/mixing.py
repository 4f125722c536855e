"""Ops that usually follow Normalize. They run on the device that converts, with the same values."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import boolean, integer, optional, real, refuse, several, text
from feedline._ops.arguments import parse_pair
from feedline._ops.base import Op


def _erasing_value(value: object) -> str | list[float]:
    if isinstance(value, str):
        return text("value", value)
    numbers = several(real, "value", value, (1, 3))
    return numbers * (3 // len(numbers))


def _mix_arguments(
    alpha: object, num_classes: object, labels_getter: object
) -> tuple[float, int | None, str]:
    if not isinstance(labels_getter, str):
        refuse("labels_getter", 'the name of a field, such as "label"', labels_getter)
    field = "label" if labels_getter == "default" else text("labels_getter", labels_getter)
    return real("alpha", alpha), optional(integer, "num_classes", num_classes), field


class RandomErasing(Op):
    """Overwrites a random rectangle of the image. Masks and boxes stay as they are.

    Args:
        p: The probability of erasing.
        scale: Bounds on the rectangle's share of the image's area.
        ratio: Bounds on its height over its width.
        value: One number, or one for each channel: a level before Normalize, and a value after
            it. "random" gives uniform levels before Normalize, and standard normal noise after it.
        inplace: Has no effect. The source's data is never changed.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0.0,
        inplace: bool = False,
    ) -> None:
        boolean("inplace", inplace)
        self._build(
            _core.random_erasing,
            real("p", p),
            parse_pair("scale", scale),
            parse_pair("ratio", ratio),
            _erasing_value(value),
        )


class MixUp(Op):
    """Blends each image and label with the one before it in the batch, with one draw a batch.

    It is the last op, and comes after Normalize. The labels become float32 of shape
    (rows, classes), even in batches where a RandomApply or RandomChoice skips it.

    Args:
        alpha: A row's own share is drawn from Beta(alpha, alpha).
        num_classes: Needed unless each label is already a vector, with a share for each class.
        labels_getter: The name of the field that holds the labels; by default "label".
    """

    def __init__(
        self, alpha: float = 1.0, num_classes: int | None = None, labels_getter: str = "default"
    ) -> None:
        self._build(_core.mix_up, *_mix_arguments(alpha, num_classes, labels_getter))


class CutMix(Op):
    """Pastes a box from the image before it into each image, and blends their labels by area.

    It is the last op, and needs no Normalize. Its arguments and labels are those of MixUp.
    """

    def __init__(
        self, alpha: float = 1.0, num_classes: int | None = None, labels_getter: str = "default"
    ) -> None:
        self._build(_core.cut_mix, *_mix_arguments(alpha, num_classes, labels_getter))
