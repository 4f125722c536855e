"""Turns arguments into what the native module takes, or raises ConfigError.

Only their types and counts are checked here. The C++ library checks their values.
"""

import contextlib
import enum
import functools
import numbers
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NoReturn, ParamSpec, TypeVar

import numpy as np

from feedline._errors import ConfigError

T = TypeVar("T")
P = ParamSpec("P")

INT32 = range(-(2**31), 2**31)
INT64 = range(-(2**63), 2**63)
UINT64 = range(2**64)


def refuse(name: str, wanted: str, value: object) -> NoReturn:
    raise ConfigError(f"{name} must be {wanted}, not {value!r}")


def with_hints(hints: Mapping[str, str]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Makes a function say what to do in place of some options that it does not have."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(function)
        def checked(*values: P.args, **options: P.kwargs) -> T:
            owner = function.__qualname__.removesuffix(".__init__")
            wrong = [f"{owner} has no {name}. {hints[name]}." for name in options if name in hints]
            if wrong:
                raise TypeError("\n".join(wrong))
            return function(*values, **options)

        return checked

    return decorate


def integer(name: str, value: Any, within: range = INT32) -> int:
    number = None
    with contextlib.suppress(TypeError):
        number = operator.index(value)
    if number is None or isinstance(value, bool):
        refuse(name, "an integer", value)
    if number not in within:
        refuse(name, f"from {max(within.start, 0)} to {within.stop - 1}", value)
    return number


def real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        refuse(name, "a number", value)
    try:
        return float(value)
    except OverflowError:
        refuse(name, "within the range of a float", value)


def boolean(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, "True or False", value)
    return bool(value)


def text(name: str, value: object) -> str:
    """Also takes an enumerator that stands for a string, like torchvision's InterpolationMode."""
    plain = value.value if isinstance(value, enum.Enum) else value
    if not isinstance(plain, str) or not plain.isprintable():
        refuse(name, "a string", value)
    return plain


def path(name: str, value: Any) -> bytes:
    """As the file system spells it."""
    with contextlib.suppress(TypeError, UnicodeError):
        if b"\0" not in (encoded := os.fsencode(value)):
            return encoded
    refuse(name, "a path", value)


def size_text(name: str, size: object) -> str:
    if isinstance(size, bool) or not isinstance(size, str | numbers.Real):
        refuse(name, 'a size such as "8GB", or a number of bytes', size)
    return text(name, size) if isinstance(size, str) else f"{size:.0f}"


def optional(convert: Callable[[str, Any], T], name: str, value: object) -> T | None:
    return None if value is None else convert(name, value)


def is_list(value: object) -> bool:
    # A set has no order, and a mapping's values need not follow its order.
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Set | Mapping)


def listed(name: str, value: Any, wanted: str = "a list") -> list[Any]:
    """The items of a sequence, array, tensor or iterator."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    if not is_list(plain):
        refuse(name, wanted, value)
    return list(plain)


def several(
    convert: Callable[[str, Any], T], name: str, value: Any, counts: tuple[int, ...]
) -> list[T]:
    """The items of a sequence, array or tensor. A single number counts as one item."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    items = [convert(name, item) for item in (plain if is_list(plain) else [plain])]
    if len(items) not in counts:
        refuse(name, f"{' or '.join(map(str, counts))} numbers", value)
    return items


def repeated(name: str, value: object, counts: tuple[int, ...]) -> list[int]:
    """Integers, repeated up to the largest count: 4 gives [4, 4, 4, 4], and (1, 2) [1, 2, 1, 2]."""
    items = several(integer, name, value, counts)
    return items * (max(counts) // len(items))


def dtype_name(value: object) -> str:
    """Takes a name, or a dtype of NumPy, PyTorch or JAX."""
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def device_names(value: object) -> list[str]:
    """Takes a name, a torch.device or a GpuInfo, or a list of them."""
    names = []
    for device in value if isinstance(value, list | tuple) else [value]:
        if device is None or isinstance(device, numbers.Number):
            refuse("device", 'a name such as "cpu", "cuda" or "cuda:0"', device)
        names.append(text("device", str(device)))
    return names


def stream_handle(stream: Any) -> int:
    """Takes a handle, or a stream of PyTorch, CuPy or anything with __cuda_stream__."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    return integer("stream", getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)), UINT64)
