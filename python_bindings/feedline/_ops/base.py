"""The ops. Names, arguments, defaults and distributions are those of torchvision.transforms.v2."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, NoReturn

from feedline import _core
from feedline._arguments import boolean, dtype_name, real, refuse, several, text
from feedline._errors import ConfigError


class Op:
    """An immutable step in a loader's list of ops: the base of all ops."""

    __slots__ = ("_arguments", "_native")
    _arguments: tuple[object, ...]
    _native: _core.Op

    def _build(self, make: Callable[..., _core.Op], *arguments: object) -> None:
        """`arguments` must also suit the class's constructor, which is how an op is unpickled."""
        object.__setattr__(self, "_native", make(*arguments))
        object.__setattr__(self, "_arguments", arguments)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("ops are immutable: make a new one")

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        # The text rounds numbers, and the arguments miss the order of a dict, which keys draws.
        return other._arguments == self._arguments and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return self._native.describe() if hasattr(self, "_native") else object.__repr__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


class Normalize(Op):
    """Turns uint8 levels into ``(level / 255 - mean) / std``.

    Args:
        mean: On the scale of 0 to 1; one number for each channel, or one for all.
        std: Likewise.
        dtype: "float32", "float16" or "bfloat16".
        inplace: Has no effect. The source's data is never changed.
    """

    def __init__(
        self,
        mean: float | Sequence[float],
        std: float | Sequence[float],
        dtype: object = "float32",
        *,
        inplace: bool = False,
    ) -> None:
        boolean("inplace", inplace)
        self._build(
            _core.normalize,
            several(real, "mean", mean, (1, 3)),
            several(real, "std", std, (1, 3)),
            text("dtype", dtype_name(dtype)),
        )


def op_list(name: str, ops: object) -> list[Op]:
    """The ops of a list. A Compose stands for a list of itself."""
    if isinstance(ops, Op) and hasattr(ops, "transforms"):
        return [ops]
    if hasattr(ops, "transforms"):  # Another library's Compose.
        _refuse_op(ops)
    if not isinstance(ops, Iterable) or isinstance(ops, str | Set | Mapping):
        refuse(name, "a plain list of Feedline's ops", ops)
    listed = list(ops)
    for op in listed:
        if not isinstance(op, Op) or not hasattr(op, "_native"):
            _refuse_op(op)
    return listed


def _refuse_op(op: object) -> NoReturn:
    name, package = type(op).__name__, sys.modules["feedline"]
    if type(op).__module__.startswith("torchvision."):
        if name in package.__all__:
            raise ConfigError(f"this {name} is torchvision's. Use Feedline's: feedline.{name}.")
        if name in ("ToTensor", "PILToTensor", "ToImage", "ToDtype", "ConvertImageDtype"):
            raise ConfigError(
                f"leave torchvision's {name} out. Images come as uint8 tensors, and as floats "
                "after feedline.Normalize, which includes the division by 255."
            )
    if type(op).__module__.startswith("albumentations."):
        raise ConfigError(
            f"this {name} is Albumentations' own. Use the ops in feedline.albumentations, or the "
            "equivalent that docs/albumentations.md gives."
        )
    hint = ", or a function inside Map" if callable(op) else ""
    refuse("each op", f"one of Feedline's, such as RandomHorizontalFlip(){hint}", op)


def natives(ops: Iterable[Op]) -> list[_core.Op]:
    return [op._native for op in ops]
