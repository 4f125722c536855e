"""Turns what users call an array into a field of Arrays, with no copy where it can."""

import contextlib
import mmap
import os
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError
from feedline._io.locations import location
from feedline._io.remote import RemoteOptions
from feedline._sources.credentials import PrivateAddress, for_pickle

Format = tuple[str, tuple[int, ...], tuple[int, ...], bool]


@dataclass(frozen=True)
class InMemory:
    array: NDArray[Any]
    dtype: str
    """It differs from the array's for PyTorch's bfloat16, which NumPy lacks."""

    def open(self) -> _core.Array:
        memory = self.array.ctypes.data, _format(self.array, self.dtype), self.array
        mapping = _find_mapping(self.array)
        return _core.mapped_array(*memory, mapping.path) if mapping else _core.memory_array(*memory)


@dataclass(frozen=True)
class InFile:
    path: bytes
    offset: int
    format: Format

    def open(self) -> _core.Array:
        return _core.file_array(self.path, self.offset, self.format)


@dataclass(frozen=True)
class NpyFile:
    path: bytes | PrivateAddress
    remote: tuple[Any, ...] = ()
    """The members of a RemoteOptions, whose name no pickle should depend on."""

    @staticmethod
    def at(argument: str, path: object, remote: RemoteOptions) -> "NpyFile":
        kept = for_pickle(location(argument, path))
        options = tuple(remote.for_copy().values())
        return NpyFile(os.fsencode(kept) if isinstance(kept, str) else kept, options)

    def open(self) -> _core.Array:
        return _core.npy_array(os.fsencode(self.path), RemoteOptions(*self.remote).native())


@dataclass(frozen=True)
class OfKind:
    data: Any
    kind: str

    def open(self) -> _core.Array:
        return _core.array_as(self.data.open(), self.kind)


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
        return NpyFile.at(what, value, RemoteOptions())
    if isinstance(value, np.ndarray) and value.dtype.kind in "UST" and value.ndim == 1:
        value = value.tolist()
    if isinstance(value, list | tuple) and any(isinstance(row, str | bytes) for row in value):
        return _strings(what, value)
    array, dtype = _numbers(what, value)
    mapping = _find_mapping(array) if isinstance(_bases(array)[-1], mmap.mmap) else None
    if mapping and mapping.is_shared:  # A private mapping may differ from its file.
        return InFile(mapping.path, mapping.offset, _format(array, dtype))
    return InMemory(array, dtype)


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


class _Mapping(NamedTuple):
    path: bytes
    offset: int
    """Of the array's first element."""
    is_shared: bool


def _bases(array: NDArray[Any]) -> list[Any]:
    """The array, what it is a view of, and so on. The last is None if NumPy owns the memory."""
    chain: list[Any] = [array]
    while isinstance(last := chain[-1], np.ndarray | memoryview):
        chain.append(last.obj if isinstance(last, memoryview) else last.base)
    return chain


def _find_mapping(array: NDArray[Any]) -> _Mapping | None:
    """The file that an array's memory maps, unless it is deleted or stands for shared memory.

    The kernel is asked, since a memmap's own record is wrong after a slice or a rename.
    """
    bases, address = _bases(array), array.ctypes.data
    if bases[-1] is None or array.size == 0:
        return None
    is_memmap = any(isinstance(base, np.memmap) for base in bases)
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as mappings:
        for line in mappings:
            span, access, offset, _, _, *rest = line.rstrip(b"\n").split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split(b"-"))
            if not start <= address < end:
                continue
            path = b"".join(rest)
            is_file = path.startswith(b"/") and os.path.isfile(path) and os.access(path, os.R_OK)
            if is_file and (is_memmap or not path.startswith(b"/dev/shm/")):
                return _Mapping(path, int(offset, 16) + address - start, access.endswith(b"s"))
    return None
