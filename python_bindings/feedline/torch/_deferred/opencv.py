"""Decodes for OpenCV, through the seek index.

Its images are NumPy arrays, whose memory any C code may read unseen. So they are made at once.
"""

import functools
import inspect
import os
from typing import Any

import cv2
import numpy as np

from feedline._core import Step
from feedline.torch._deferred.description import decode, open_file
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import DECLINED, Function, example_pixels, passes

_REVERSED = Step.permute((2, 1, 0))
_AS_RGB = 256  # IMREAD_COLOR_RGB, which OpenCV has from 4.11 on.


def patch() -> None:
    if inspect.isbuiltin(cv2.imread) and inspect.isbuiltin(cv2.imdecode):
        matches = functools.cache(functools.partial(passes, _decodes_alike, cv2.imdecode, _decode))
        cv2.imread = _in_front(cv2.imread, _read, matches)
        cv2.imdecode = _in_front(cv2.imdecode, _decode, matches)


def _in_front(original: Function, faster: Function, matches: Function) -> Any:
    """A function of C's cannot be changed in place, so only the module's attribute is."""

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = faster(*args) if 0 < len(args) <= 2 and not kwargs and matches() else DECLINED
        return original(*args, **kwargs) if result is DECLINED else result

    return call


def _read(filename: Any, flags: Any = cv2.IMREAD_COLOR) -> Any:
    if type(filename) is not str and not isinstance(filename, os.PathLike):
        return DECLINED
    if not _is_color(flags) or not os.path.isfile(filename):
        return DECLINED
    try:
        with open(filename, "rb", buffering=0) as file:
            return _decode_bytes(file.read(), flags)
    except OSError:
        return DECLINED


def _decode(buffer: Any, flags: Any = None) -> Any:
    is_file = type(buffer) is np.ndarray and buffer.dtype == np.uint8 and buffer.ndim == 1
    return _decode_bytes(buffer.tobytes(), flags) if is_file and _is_color(flags) else DECLINED


def _is_color(flags: Any) -> bool:
    colors = (cv2.IMREAD_COLOR, getattr(cv2, "IMREAD_COLOR_RGB", None))
    return type(flags) is int and flags & ~cv2.IMREAD_IGNORE_ORIENTATION in colors


def _decode_bytes(data: bytes, flags: int) -> Any:
    file = open_file(data)
    if file is None or not (file.is_upright or flags & cv2.IMREAD_IGNORE_ORIENTATION):
        return DECLINED
    findings.note_whole_image()
    # Nothing else has this description, so its pixels may be given away.
    return (file.image if flags & _AS_RGB else file.image.then(_REVERSED)).settle()


def _decodes_alike(original: Function, _faster: Function) -> bool:
    pixels = example_pixels()
    file = cv2.imencode(".jpg", pixels)[1]
    ours = decode(file.tobytes(), *pixels.shape[:2])
    return np.array_equal(original(file, cv2.IMREAD_COLOR), ours[..., ::-1])
