"""Decodes for OpenCV, through the seek index, and resizes for it.

Its images are NumPy arrays, whose memory any C code may read unseen. So they are made at once,
except in a function that has guards.
"""

import functools
import inspect
import os
import platform
import stat
from typing import Any

import cv2
import numpy as np

from feedline import _core
from feedline.torch._deferred.array import DeferredArray, is_pending, real
from feedline.torch._deferred.description import decode, is_ordinary, open_file
from feedline.torch._deferred.patching import DECLINED, Function, example_pixels, passes
from feedline.torch._deferred.rewriting import defer_calls

_AS_RGB = 256  # IMREAD_COLOR_RGB, which OpenCV has from 4.11 on.
_LEAST_LEVELS = 2048  # Below, OpenCV is done as soon.
_LINEAR = {"interpolation": cv2.INTER_LINEAR}


def patch() -> None:
    if inspect.isbuiltin(cv2.imread) and inspect.isbuiltin(cv2.imdecode):
        matches = functools.cache(functools.partial(passes, _decodes_alike, cv2.imdecode, _decode))
        cv2.imread = _in_front(cv2.imread, _read, matches)
        cv2.imdecode = _in_front(cv2.imdecode, _decode, matches)
    if inspect.isbuiltin(cv2.cvtColor):
        defer_calls(cv2.cvtColor, _convert)
    # On other CPUs OpenCV hands some sizes to other libraries, so no example could vouch for all.
    is_plain = platform.machine() == "x86_64" and not cv2.ipp.useIPP_NotExact()
    if is_plain and inspect.isbuiltin(cv2.resize):
        matches = functools.cache(functools.partial(passes, _resizes_alike, cv2.resize, _resize))
        cv2.resize = _in_front(cv2.resize, _resize, matches)


def is_levels(array: Any) -> bool:
    """Whether it is an 8-bit image that is large enough to gain from our kernels."""
    return type(array) is np.ndarray and array.dtype == np.uint8 and array.size >= _LEAST_LEVELS


def _in_front(original: Function, faster: Function, matches: Function) -> Any:
    """A function of C's cannot be changed in place, so only the module's attribute is."""

    def deferring(_function: Function, /, *args: Any, **kwargs: Any) -> Any:
        return faster(*map(real, args), **kwargs) if matches() else DECLINED

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = faster(*args, **kwargs) if matches() else DECLINED
        return original(*args, **kwargs) if result is DECLINED else real(result)

    defer_calls(original, deferring)
    defer_calls(call, deferring)
    return call


def _read(filename: Any = None, flags: Any = cv2.IMREAD_COLOR, /, *more: Any, **named: Any) -> Any:
    is_path = type(filename) is str or isinstance(filename, os.PathLike)
    if more or named or not is_path or not _is_color(flags):
        return DECLINED
    try:
        status = os.stat(filename)
        if not stat.S_ISREG(status.st_mode):
            return DECLINED
        file = os.open(filename, os.O_RDONLY)
        try:
            data = os.read(file, status.st_size + 1)
        finally:
            os.close(file)
    except (OSError, ValueError):
        return DECLINED
    return _decode_bytes(data, flags) if len(data) == status.st_size else DECLINED


def _decode(buffer: Any = None, flags: Any = None, /, *more: Any, **named: Any) -> Any:
    if more or named:
        return DECLINED
    is_file = type(buffer) is np.ndarray and buffer.dtype == np.uint8 and buffer.ndim == 1
    return _decode_bytes(buffer.tobytes(), flags) if is_file and _is_color(flags) else DECLINED


def _is_color(flags: Any) -> bool:
    colors = (cv2.IMREAD_COLOR, getattr(cv2, "IMREAD_COLOR_RGB", None))
    return type(flags) is int and flags & ~cv2.IMREAD_IGNORE_ORIENTATION in colors


def _decode_bytes(data: bytes, flags: int) -> Any:
    file = open_file(data)
    if file is None or not (file.is_upright or flags & cv2.IMREAD_IGNORE_ORIENTATION):
        return DECLINED
    return DeferredArray(file.image, is_reversed=not flags & _AS_RGB)


def _convert(_function: Function, /, *args: Any, **named: Any) -> Any:
    if named or len(args) != 2 or not is_pending(args[0]) or type(args[1]) is not int:
        return DECLINED
    return args[0].with_channels_reversed() if args[1] == cv2.COLOR_BGR2RGB else DECLINED


def _decodes_alike(original: Function, _faster: Function) -> bool:
    pixels = example_pixels()
    file = cv2.imencode(".jpg", pixels)[1]
    ours = decode(file.tobytes(), *pixels.shape[:2])
    return np.array_equal(original(file, cv2.IMREAD_COLOR), ours[..., ::-1])


def _resize(image: Any = None, /, dsize: Any = None, *more: Any, **named: Any) -> Any:
    is_linear = not named or (type(named.get("interpolation")) is int and named == _LINEAR)
    if more or not is_linear or not is_levels(image) or type(dsize) not in (tuple, list):
        return DECLINED
    # Each row is packed, as in a whole image or a crop of one.
    is_packed = image.shape[2:] == (3,) and image.strides[1:] == (3, 1)
    if not is_packed or len(dsize) != 2 or not is_ordinary(*dsize):
        return DECLINED
    if dsize[::-1] == image.shape[:2] or not is_ordinary(*image.shape[:2]):
        return DECLINED
    result = np.empty((dsize[1], dsize[0], 3), np.uint8)
    _core.resize_linear(image, result)
    return result


def _resizes_alike(original: Function, faster: Function) -> bool:
    pixels = example_pixels()
    sizes = (23, 17), (97, 71), (20, 15), (80, 60), (7, 41)
    return all(np.array_equal(original(pixels, size), faster(pixels, size)) for size in sizes)
