"""Hands pyarrow's columns to the native module as buffers, which it reads without the GIL."""

import enum
import os
from collections.abc import Iterable
from typing import Any

from feedline import _core
from feedline._fields.columns import Column

Buffer = tuple[int, int]
"""An address, and a size in bytes."""
NO_BUFFER: Buffer = (0, 0)

_FILE_KINDS = ("image", "mask", "video", "audio")
_STRINGS = ("string", "large_string")
_BINARIES = ("binary", "large_binary")
_FLOATS = {"halffloat": "float16", "float": "float32", "double": "float64"}


class _Layout(enum.IntEnum):
    """As in include/feedline/detail/arrow_table.h."""

    STRINGS, FILES, NUMBERS = range(3)


def native_column(column: Column, cells: Any) -> _core.ArrowColumn | None:
    """None for a ChunkedArray whose cells only Python can turn into that field."""
    found = _layout_of(column, cells.type)
    if found is None:
        return None
    layout, dtype = found
    chunks = ((len(chunk), _arrays_of(chunk)) for chunk in cells.chunks if len(chunk))
    return _core.arrow_column(layout, dtype, chunks)


def open_archives(file_columns: Iterable[Any]) -> _core.ZippedFiles:
    """Those that paths such as ``zip://a.jpg::/data/photos.zip`` name, in place of bytes."""
    import pyarrow.compute as pc

    archives = set()
    for chunk in (chunk for cells in file_columns for chunk in cells.chunks):
        if chunk.field("bytes").null_count:
            paths = chunk.field("path").filter(chunk.field("bytes").is_null())
            parts = pc.extract_regex(paths, "^zip://.*?::(?P<archive>.*)").drop_null()
            archives.update(parts.field(0).unique().to_pylist())
    return _core.zipped_files([os.fsencode(archive) for archive in sorted(archives)])


def _layout_of(column: Column, stored: Any) -> tuple[_Layout, str] | None:
    import pyarrow as pa

    if pa.types.is_struct(stored):
        members = {member.name: str(member.type) for member in stored}
        is_file = members.get("bytes") in _BINARIES and members.get("path") in _STRINGS
        return (_Layout.FILES, "uint8") if is_file and column.kind in _FILE_KINDS else None
    if column.kind in (*_FILE_KINDS, "bytes", "text"):
        is_text = column.kind == "text" and str(stored) in _STRINGS
        return (_Layout.STRINGS, "uint8") if is_text or str(stored) in _BINARIES else None
    stored = getattr(stored, "storage_type", stored)
    for _ in column.shape:
        if not isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            return None
        stored = getattr(stored.value_type, "storage_type", stored.value_type)
    dtype = _FLOATS.get(str(stored), str(stored))
    is_integer = pa.types.is_integer(stored)
    converts = {"int64": is_integer, "float32": is_integer or dtype == "float64"}
    return (_Layout.NUMBERS, dtype) if dtype == column.dtype or converts.get(column.dtype) else None


def _arrays_of(array: Any) -> list[tuple[int, Buffer, Buffer, int, int, Buffer]]:
    """It and those within it, each as the members of the native ArrowArray."""
    import pyarrow as pa

    array = getattr(array, "storage", array)
    validity, *rest = (
        NO_BUFFER if buffer is None else (buffer.address, buffer.size) for buffer in array.buffers()
    )
    start = (array.offset, validity)
    width = (
        8 if isinstance(array, pa.LargeListArray | pa.LargeStringArray | pa.LargeBinaryArray) else 4
    )
    if isinstance(array, pa.StructArray):
        members = _arrays_of(array.field("bytes")) + _arrays_of(array.field("path"))
        return [(*start, NO_BUFFER, 0, 0, NO_BUFFER), *members]
    if isinstance(array, pa.FixedSizeListArray):
        return [(*start, NO_BUFFER, 0, array.type.list_size, NO_BUFFER), *_arrays_of(array.values)]
    if isinstance(array, pa.ListArray | pa.LargeListArray):
        return [(*start, rest[0], width, 0, NO_BUFFER), *_arrays_of(array.values)]
    if len(rest) == 2:
        return [(*start, rest[0], width, 0, rest[1])]
    return [(*start, NO_BUFFER, 0, 0, rest[0])]
