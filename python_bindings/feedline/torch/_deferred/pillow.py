"""Pillow's calls as steps.

Each takes only arguments that it is sure of, and leaves the others to Pillow, errors included.
"""

import functools
import inspect
import math
import operator
from typing import Any

import numpy as np
import PIL
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from feedline._core import Adjustment, Resizer, Step
from feedline.torch._deferred import pillow_image
from feedline.torch._deferred.array import DeferredArray
from feedline.torch._deferred.description import (
    GRAY,
    THREE_CHANNELS,
    is_ordinary,
)
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import DECLINED, Function, replace
from feedline.torch._deferred.pillow_image import derive, describe, new_image, on_examples, pending
from feedline.torch._deferred.rewriting import defer_calls

_NEAREST, _LANCZOS, _BILINEAR, _BICUBIC = range(4)
_FILTERS = {_NEAREST: "nearest", _LANCZOS: "lanczos", _BILINEAR: "bilinear", _BICUBIC: "bicubic"}
_AFFINE, _PERSPECTIVE = Image.Transform.AFFINE, Image.Transform.PERSPECTIVE
_MAY_FILTER_DOWN_FIRST = int(PIL.__version__.partition(".")[0]) >= 13
_FARTHEST = 30_000  # Pillow's affine maps use other arithmetic from 32,768 pixels on.
_NUMBERS: Any = (int, float, np.integer, np.floating)

_FLIPS = {
    Image.Transpose.FLIP_LEFT_RIGHT: Step.flip(True, False),
    Image.Transpose.FLIP_TOP_BOTTOM: Step.flip(False, True),
    Image.Transpose.ROTATE_180: Step.flip(True, True),
}
# Whether the input's columns, and its rows, run backwards.
_TURNS = {
    Image.Transpose.TRANSPOSE: (False, False),
    Image.Transpose.ROTATE_90: (True, False),
    Image.Transpose.ROTATE_270: (False, True),
    Image.Transpose.TRANSVERSE: (True, True),
}


def patch() -> None:
    pillow_image.patch_images()
    if not pillow_image.is_patched:
        findings.note_other_version(f"Pillow {PIL.__version__}")
        return
    base = Image.Image
    replace(base, "copy", _copy)
    replace(base, "convert", _convert, on_examples(("L",)))
    replace(base, "crop", _crop)
    replace(base, "transpose", _transpose)
    resizes = [((17, 23), _BILINEAR), ((50, 11), _BICUBIC), ((21, 33), _NEAREST)]
    replace(base, "resize", _resize, on_examples(*resizes))
    skew = (0.9, 0.3, -2.2, -0.2, 1.1, 3.7)
    warps = [((40, 30), _AFFINE, skew, each) for each in (_NEAREST, _BILINEAR, _BICUBIC)]
    replace(base, "transform", _transform, on_examples(*warps))
    replace(base, "point", _point)
    replace(base, "filter", _filter, on_examples((ImageFilter.GaussianBlur(1.7),)))
    replace(ImageOps, "expand", _expand)
    replace(ImageOps, "autocontrast", _autocontrast, on_examples(()))
    replace(ImageOps, "equalize", _equalize, on_examples(()))
    _patch_enhancers()
    defer_calls(np.array, _as_array)
    defer_calls(np.asarray, _as_array)


def _as_array(convert: Function, /, *args: Any, **named: Any) -> Any:
    image = pending(args[0]) if len(args) == 1 and not named else None
    if image is None or image.channels != 3:
        return DECLINED
    return DeferredArray(image, make=lambda: convert(new_image(image)))


def _copy(self: Any) -> Any:
    image = pending(self)
    return DECLINED if image is None else derive(self, image)


def _convert(
    self: Any,
    mode: Any = None,
    matrix: Any = None,
    dither: Any = None,
    palette: Any = 0,
    colors: Any = 256,
) -> Any:
    image = pending(self)
    if (
        image is None
        or mode not in ("RGB", "L")
        or matrix is not None
        or "transparency" in self.info
    ):
        return DECLINED
    if mode != self.mode:
        image = image.then(GRAY if mode == "L" else THREE_CHANNELS, channels=len(mode))
    return derive(self, image)


def _crop(self: Any, box: Any = None) -> Any:
    if not _are_numbers(box, 4) or (image := pending(self)) is None:
        return DECLINED
    left, top, right, bottom = map(int, map(round, box))
    if not _is_allowed(bottom - top, right - left):
        return DECLINED
    return derive(self, image.cropped(top, left, bottom - top, right - left))


def _transpose(self: Any, method: Any) -> Any:
    if not isinstance(method, int) or (image := pending(self)) is None:
        return DECLINED
    if method in _FLIPS:
        return derive(self, image.then(_FLIPS[method]))  # type: ignore[index]
    if method not in _TURNS or max(self.size) > _FARTHEST:
        return DECLINED
    across, down = _TURNS[method]  # type: ignore[index]
    width, height = self.size
    matrix = (0, 1 - 2 * across, width * across, 1 - 2 * down, 0, height * down, 0, 0, 1)
    step = Step.transform(width, height, "nearest", matrix, (0, 0, 0))
    return derive(self, image.then(step, width, height))


def _resize(
    self: Any, size: Any, resample: Any = None, box: Any = None, reducing_gap: Any = None
) -> Any:
    resample = _BICUBIC if resample is None else resample
    if not isinstance(resample, int) or resample not in _FILTERS or reducing_gap is not None:
        return DECLINED
    width, height = _as_size(size)
    old_width, old_height = self.size
    if box is None:
        box = (0, 0, old_width, old_height)
    elif resample == _NEAREST or not _is_box_inside(box, old_width, old_height):
        return DECLINED
    # Pillow 12 has a way of its own with very tall images.
    if not is_ordinary(height, width) or old_height > 100 * old_width:
        return DECLINED
    work = 0 if resample == _NEAREST else (box[2] - box[0]) * (box[3] - box[1])
    if (image := describe(self, work)) is None:
        return DECLINED
    is_down_first = _MAY_FILTER_DOWN_FIRST and old_height - height > max(0, 2 * (old_width - width))
    by = Resizer.PILLOW_DOWN_FIRST if is_down_first else Resizer.PILLOW_ACROSS_FIRST
    step = Step.resize(height, width, _FILTERS[resample], by, box)
    return derive(self, image.then(step, height, width))


def _transform(
    self: Any,
    size: Any,
    method: Any,
    data: Any = None,
    resample: Any = _NEAREST,
    fill: Any = 1,
    fillcolor: Any = None,
) -> Any:
    width, height = _as_size(size)
    is_known = isinstance(method, int) and method in (_AFFINE, _PERSPECTIVE)
    if not (is_known and _are_numbers(data, 6 if method == _AFFINE else 8)):
        return DECLINED
    if not isinstance(resample, int) or resample not in (_NEAREST, _BILINEAR, _BICUBIC):
        return DECLINED
    matrix = [*map(float, data), 0.0, 0.0][:8]
    a, b, c, d, e, f, g, h = map(abs, matrix)
    reach = max(a * width + b * height + c, d * width + e * height + f)
    is_flat_perspective = method == _PERSPECTIVE and not (g or h)
    color = _as_color(fillcolor, self.mode)
    if not is_ordinary(height, width) or reach > _FARTHEST or is_flat_perspective or color is None:
        return DECLINED
    if (image := describe(self, 0 if resample == _NEAREST else width * height)) is None:
        return DECLINED
    step = Step.transform(height, width, _FILTERS[resample], [*matrix, 1], color)
    return derive(self, image.then(step, height, width))


def _point(self: Any, lut: Any, mode: Any = None) -> Any:
    is_function = inspect.isfunction(lut)
    if not (is_function or type(lut) is list) or mode is not None or not (image := pending(self)):
        return DECLINED
    if is_function:
        return self.point([lut(level) for level in range(256)] * image.channels)
    try:
        levels = bytes(lut)
    except (TypeError, ValueError):  # Pillow rounds fractions, and cuts what is out of range.
        return DECLINED
    if len(levels) != 256 * image.channels:
        return DECLINED
    return derive(self, image.then(Step.lookup(levels)))


def _filter(self: Any, filter: Any) -> Any:
    radius: Any = filter.radius if type(filter) is ImageFilter.GaussianBlur else None
    if not pillow_image.is_factor(radius):
        return DECLINED
    image = describe(self)
    step = Step.adjust(Adjustment.GAUSSIAN_BLUR, radius)
    return DECLINED if image is None else derive(self, image.then(step))


def _expand(image: Any, border: Any = 0, fill: Any = 0) -> Any:
    sides = (border, border) if type(border) is int else border
    if type(sides) is not tuple or len(sides) not in (2, 4) or {*map(type, sides)} != {int}:
        return DECLINED
    left, top, right, bottom = (sides * 2)[:4]
    height, width = top + image.height + bottom, left + image.width + right
    color = None if fill is None else _as_color(fill, image.mode)
    if color is None or "transparency" in image.info or not is_ordinary(height, width):
        return DECLINED
    if not _are_numbers(sides, len(sides)) or (description := pending(image)) is None:
        return DECLINED
    return new_image(description.cropped(-top, -left, height, width, color))


def _autocontrast(
    image: Any, cutoff: Any = 0, ignore: Any = None, mask: Any = None, preserve_tone: Any = False
) -> Any:
    if cutoff or ignore is not None or mask is not None or preserve_tone:
        return DECLINED
    return _adjusted(image, Adjustment.AUTOCONTRAST)


def _equalize(image: Any, mask: Any = None) -> Any:
    return _adjusted(image, Adjustment.EQUALIZE) if mask is None else DECLINED


def _adjusted(image: Any, kind: Adjustment) -> Any:
    description = pending(image)
    return (
        DECLINED if description is None else derive(image, description.then(Step.adjust(kind, 0)))
    )


class _LateDegenerate:
    """An enhancer blends its image with a degenerate one, which this makes only if it is read."""

    def __init__(self, initialise: Function) -> None:
        self._initialise = initialise

    def __get__(self, enhancer: Any, kind: Any = None) -> Any:
        if enhancer is None or "_snapshot" not in vars(enhancer):
            raise AttributeError("degenerate")
        image = enhancer.image
        self._initialise(enhancer, vars(enhancer).pop("_snapshot"))
        enhancer.image = image
        return enhancer.degenerate


_ENHANCERS = {
    ImageEnhance.Brightness: Adjustment.BRIGHTNESS,
    ImageEnhance.Contrast: Adjustment.CONTRAST,
    ImageEnhance.Color: Adjustment.COLOR,
    ImageEnhance.Sharpness: Adjustment.SHARPNESS,
}


def _patch_enhancers() -> None:
    for kind in _ENHANCERS:
        kind.degenerate = _LateDegenerate(replace(kind, "__init__", _make_enhancer))  # type: ignore[assignment]
    replace(ImageEnhance._Enhance, "enhance", _enhance, _enhances_alike)


def _make_enhancer(self: Any, image: Any) -> Any:
    # Not all of them load a file, and Color takes a grey image itself for its degenerate one.
    is_loaded = getattr(image, "_im", None) is not None
    description = pending(image) if is_loaded and type(self) in _ENHANCERS else None
    if description is None or "transparency" in image.info:
        return DECLINED
    if type(self) is ImageEnhance.Color and image.mode == "L":
        self.degenerate = image
    self.image, self._snapshot = image, derive(image, description)
    return None


def _enhance(self: Any, factor: Any) -> Any:
    snapshot = vars(self).get("_snapshot")
    if snapshot is None or vars(self).get("degenerate", self.image) is not self.image:
        return DECLINED
    if pending(snapshot) is not pending(self.image):
        return DECLINED
    return pillow_image.enhanced(snapshot, _ENHANCERS[type(self)], factor)


def _enhances_alike(original: Function, faster: Function) -> bool:
    def enhance(function: Function, kind: Any, image: Any) -> Any:
        return function(kind(image), 1.37)

    check = on_examples(())
    return all(
        check(functools.partial(enhance, original, kind), functools.partial(enhance, faster, kind))
        for kind in _ENHANCERS
    )


def _are_numbers(values: Any, count: int) -> bool:
    if not isinstance(values, (tuple, list)) or len(values) != count:
        return False
    for value in values:  # noqa: SIM110  A generator costs twice as much, for every crop.
        if not (isinstance(value, _NUMBERS) and abs(value) < 1 << 24):
            return False
    return True


def _is_allowed(height: int, width: int) -> bool:
    """Pillow warns of a crop that is larger than its limit for files."""
    return is_ordinary(height, width) and height * width <= (Image.MAX_IMAGE_PIXELS or math.inf)


def _is_box_inside(box: Any, width: int, height: int) -> bool:
    if not _are_numbers(box, 4):
        return False
    left, top, right, bottom = box
    return bool(0 <= left <= right - 1 <= width - 1 and 0 <= top <= bottom - 1 <= height - 1)


def _as_size(size: Any) -> tuple[int, int]:
    """Zeros for anything but two integers."""
    if not isinstance(size, (tuple, list)) or len(size) != 2:
        return 0, 0
    try:
        return operator.index(size[0]), operator.index(size[1])
    except TypeError:
        return 0, 0


def _as_color(fill: Any, mode: str) -> tuple[int, ...] | None:
    """One number other than 0 is a packed colour to an RGB image, and is left to Pillow."""
    if fill is None or (type(fill) is int and (mode == "L" or fill == 0)):
        fill = (fill or 0,) * len(mode)
    if type(fill) is not tuple or len(fill) != len(mode):
        return None
    return (fill * 3)[:3] if all(type(each) is int and 0 <= each < 256 for each in fill) else None
