"""Turns what users call an array into a field of Arrays, with no copy where it can."""

import contextlib
import mmap
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError
from feedline._locations import absolute, location

Format = tuple[str, tuple[int, ...], tuple[int, ...], bool]


@dataclass(frozen=True)
class InMemory:
    array: NDArray[Any]
    dtype: str
    """It differs from the array's for PyTorch's bfloat16, which NumPy lacks."""

    def open(self) -> _core.Array:
        return _core.memory_array(
            self.array.ctypes.data, _format(self.array, self.dtype), self.array
        )


@dataclass(frozen=True)
class InFile:
    path: bytes
    offset: int
    format: Format

    def open(self) -> _core.Array:
        return _core.file_array(self.path, self.offset, self.format)


@dataclass(frozen=True)
class NpyFile:
    path: bytes

    def open(self) -> _core.Array:
        return _core.npy_array(self.path)


@dataclass(frozen=True)
class Strings:
    rows: tuple[bytes, ...]
    is_text: bool

    def open(self) -> _core.Array:
        return _core.string_array(self.rows, self.is_text)


ArrayData = InMemory | InFile | NpyFile | Strings
"""Each pickles: those in files by their path."""


def to_array_data(name: str, value: Any) -> ArrayData:
    if isinstance(value, ArrayData):
        return value
    what = f'the array "{name}"'
    if isinstance(value, str | bytes | os.PathLike):
        return NpyFile(os.fsencode(absolute(location(what, value))))
    if isinstance(value, np.ndarray) and value.dtype.kind in "UST" and value.ndim == 1:
        value = value.tolist()
    if isinstance(value, list | tuple) and any(isinstance(row, str | bytes) for row in value):
        return _strings(what, value)
    array, dtype = _numbers(what, value)
    place = _mapped_place(array)
    return InFile(*place, _format(array, dtype)) if place else InMemory(array, dtype)


def _strings(what: str, rows: Any) -> Strings:
    is_text = isinstance(rows[0], str)
    encoded = []
    for index, row in enumerate(rows):
        if not isinstance(row, str if is_text else bytes):
            raise ConfigError(f"{what} must be all str or all bytes, but row {index} is {row!r}")
        try:
            encoded.append(row.encode() if isinstance(row, str) else bytes(row))
        except UnicodeError:
            raise ConfigError(f"row {index} of {what} is not valid Unicode: {row!r}") from None
    return Strings(tuple(encoded), is_text)


def _numbers(what: str, value: Any) -> tuple[NDArray[Any], str]:
    dtype = None
    torch = sys.modules.get("torch")
    try:
        if torch and isinstance(value, torch.Tensor):
            dtype = arguments.dtype_name(value.dtype)
            value = value.detach().resolve_conj().resolve_neg()
            value = (value.view(torch.int16) if dtype == "bfloat16" else value).numpy()
        # A view of our own, which nobody can reshape, and which stops the array being resized.
        array = np.asarray(value).view()
    except (TypeError, ValueError, RuntimeError) as error:
        raise ConfigError(
            f"{what} must be dense, in host memory, and in rows of one shape: {error}"
        ) from error
    if array.ndim == 0:
        arguments.refuse(what, "an array, a list or the path of a .npy file", value)
    if array.dtype.hasobject:
        raise ConfigError(
            f"{what} holds Python objects. Pass numbers as a numeric array, and text as a list."
        )
    if array.dtype.name not in _core.dtypes:
        raise ConfigError(f"{what} is {array.dtype}, and must be one of {', '.join(_core.dtypes)}")
    return array, dtype or array.dtype.name


def _format(array: NDArray[Any], dtype: str) -> Format:
    return dtype, array.shape, array.strides, array.dtype.byteorder == ">"


def _mapped_place(array: NDArray[Any]) -> tuple[bytes, int] | None:
    """The file that a memmap shows, and where in it the first element lies.

    Reading that file is safe if it shrinks, where touching the mapping would be a SIGBUS. The
    kernel is asked, since a memmap's own record is wrong after a slice or a rename.
    """
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    if not isinstance(owner, mmap.mmap) or array.size == 0:
        return None
    address = array.ctypes.data
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as mappings:
        for line in mappings:
            span, access, offset, _, _, *path = line.rstrip(b"\n").split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split(b"-"))
            # A private mapping may differ from its file, and a deleted file has no path.
            if start <= address < end and access.endswith(b"s") and path:
                readable = os.path.isfile(path[0]) and os.access(path[0], os.R_OK)
                return (path[0], int(offset, 16) + address - start) if readable else None
    return None
