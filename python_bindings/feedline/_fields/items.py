"""Samples as the native module gives and takes them: a list with an item for each field.

It gives ``str``, ``bytes``, ``(dtype, shape, bytearray)``, or None for a field that is unset.
It takes bytes, ``[path]``, ``(dtype, contiguous array)``, ``(dtype, shape, bytes)`` or None.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core
from feedline._errors import DataError
from feedline._fields.columns import (
    POINT_KINDS,
    VARYING,
    Column,
    as_numbers,
    check_frames,
    check_sample,
    check_waveform,
    is_encoded,
)
from feedline._fields.pillow import is_pillow_image, pillow_image, pillow_mask

# Asking a dtype for its name takes longer than all else that is done to a small sample.
_DTYPES = {name: np.dtype(name) for name in _core.dtypes if name != "bfloat16"}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def from_items(columns: Sequence[Column], items: Sequence[Any]) -> dict[str, Any]:
    return {
        column.name: _to_array(*item) if isinstance(item, tuple) else item
        for column, item in zip(columns, items, strict=True)
        if item is not None
    }


def _to_array(dtype: str, shape: list[int], memory: bytearray) -> Any:
    if dtype == "bfloat16":  # NumPy has none, and float32 holds it exactly.
        return widen_bfloat16(np.frombuffer(memory, np.uint16)).reshape(shape)[()]
    return np.frombuffer(memory, _DTYPES[dtype]).reshape(shape)[()]


def widen_bfloat16(bits: NDArray[Any]) -> NDArray[np.float32]:
    """It is the upper half of a float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def to_items(columns: Sequence[Column], sample: object) -> list[Any]:
    fields = check_sample(sample)
    names = [
        column.name for column in columns if column.name in fields or column.kind != "transform"
    ]
    if len(names) != len(fields) or not all(map(fields.__contains__, names)):
        raise DataError(f"it has the fields {list(fields)}, and every sample must have {names}")
    return [
        _CONVERTERS[column.kind](column, fields[column.name]) if column.name in fields else None
        for column in columns
    ]


def _encoded(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return value
    path = os.fsencode(value)
    if b"\0" in path:
        raise DataError(f"{value!r} is no path")
    return [path]


def _packed(array: NDArray[Any], dtype: np.dtype[Any]) -> tuple[str, NDArray[Any]]:
    return _NAMES[dtype], np.asarray(array, dtype, order="C")


def _numbers(column: Column, value: object) -> Any:
    array, dtype = as_numbers(column.name, value), _DTYPES[column.dtype]
    if array.shape == (0,) and column.varies:
        array = array.reshape(0, *(max(size, 1) for size in column.shape[1:]))
    if array.dtype == dtype or (
        dtype.kind in "fc" and np.can_cast(array.dtype, dtype, "same_kind")
    ):
        cast = array
    else:
        with np.errstate(invalid="ignore"):
            cast = array.real.astype(dtype)
        if not np.array_equal(cast, array):
            raise DataError(
                f'the field "{column.name}" is {column.dtype}, which cannot hold its '
                f"{array.dtype} values. Declare its dtype in kinds, with a Field."
            )
    if array.ndim != len(column.shape) or any(
        wanted not in (VARYING, size)
        for wanted, size in zip(column.shape, array.shape, strict=True)
    ):
        wanted = tuple(None if size == VARYING else size for size in column.shape)
        raise DataError(
            f'the field "{column.name}" has the shape {array.shape}, and should have {wanted}. '
            "If its length varies, declare it in kinds as a Field with varying=True."
        )
    return _packed(cast, dtype)


def _image(column: Column, value: Any) -> Any:
    if is_encoded(value):
        return _encoded(value)
    channels, dtype = column.shape[-1], _DTYPES[column.dtype]
    array = (
        pillow_image(value, channels) if is_pillow_image(value) else as_numbers(column.name, value)
    )
    if isinstance(array, bytes):
        return array
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, channels):
        raise DataError(
            f'the image "{column.name}" has the shape {array.shape}, and should have (height, '
            f"width, {channels}). If only some images are grey, declare it in kinds as "
            'Field("image", shape=(None, None, 3)).'
        )
    if array.dtype != dtype and not array.dtype.kind == dtype.kind == "f":
        raise DataError(f'the image "{column.name}" is {array.dtype}, and should be {dtype}')
    return _packed(array if array.shape[2] == channels else array.repeat(channels, 2), dtype)


def _video(column: Column, value: Any) -> Any:
    if is_encoded(value):
        return _encoded(value)
    array, dtype = as_numbers(column.name, value), _DTYPES[column.dtype]
    check_frames(column.name, array)
    if array.dtype != dtype and not array.dtype.kind == dtype.kind == "f":
        raise DataError(f'the video "{column.name}" is {array.dtype}, and should be {dtype}')
    return _packed(array.repeat(column.shape[-1], -1) if array.shape[-1] == 1 else array, dtype)


def _audio(column: Column, value: Any) -> Any:
    if is_encoded(value):
        return _encoded(value)
    array = as_numbers(column.name, value)
    check_waveform(column.name, array)
    if array.dtype.kind == "i" and array.itemsize in (2, 4):  # As a WAV file holds them.
        array = array / -float(np.iinfo(array.dtype).min)
    if array.dtype.kind != "f":
        raise DataError(
            f'the sound "{column.name}" is {array.dtype}, and should be floats, int16 or int32'
        )
    return _packed(array, _DTYPES["float32"])


def _mask(column: Column, value: Any) -> Any:
    if is_encoded(value):
        return _encoded(value)
    if is_pillow_image(value) and len(column.shape) == 2:
        return pillow_mask(value)
    array = as_numbers(column.name, value)
    if array.ndim == 3 and array.shape[2] == 1 and len(column.shape) == 2:
        array = array[..., 0]
    if array.dtype.kind not in "biu" or array.ndim != len(column.shape):
        return _numbers(column, array)
    return _packed(array, array.dtype.newbyteorder("="))  # It is widened later, without the GIL.


def _text(column: Column, value: Any) -> Any:
    if not is_encoded(value) or isinstance(value, bytearray | memoryview):
        raise DataError(f'the field "{column.name}" should be a string, and is {value!r:.60}')
    text = os.fspath(value)
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def _bytes(column: Column, value: Any) -> Any:
    if not is_encoded(value) or isinstance(value, str):
        raise DataError(f'the field "{column.name}" should be bytes, and is {value!r:.60}')
    return _encoded(value)


_CONVERTERS = {
    "image": _image,
    "video": _video,
    "audio": _audio,
    "mask": _mask,
    "text": _text,
    "bytes": _bytes,
    **dict.fromkeys(("boxes", "label", "array", "transform", *POINT_KINDS), _numbers),
}
