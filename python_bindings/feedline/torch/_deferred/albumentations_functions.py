"""Albumentations' commonest work, with the same draws and pixels, at less cost.

After its first crop, its images are real arrays. On an image of the usual size, the Python
and the small NumPy calls around OpenCV's take longer than those do.
"""

import copy
import math
from collections.abc import Callable
from typing import Any

import albucore
import cv2
import numpy as np
from albumentations import CoarseDropout
from albumentations.augmentations.dropout import functional as dropout
from albumentations.augmentations.dropout.transforms import BaseDropout
from albumentations.augmentations.geometric import functional as geometric
from albumentations.augmentations.pixel import functional as pixel

from feedline import _core
from feedline.torch._deferred import albumentations_crops
from feedline.torch._deferred.opencv import is_levels
from feedline.torch._deferred.patching import (
    DECLINED,
    Check,
    Function,
    example_pixels,
    replace,
    replace_decorated,
)

Calls = list[tuple[Any, ...]]

_MOST_CHANNELS = 4  # That OpenCV takes at once.
_FEW_HOLES = 8
_IDENTITY = (1, 0, 0, 0, 1, 0, 0, 0, 1)


def patch() -> None:
    albumentations_crops.patch()
    _patch_chunks()
    replace(geometric, "is_identity_matrix", _is_identity, _on_examples(_near_identities))
    replace(geometric, "create_affine_transformation_matrix", _affine_matrix, _on_examples(_turns))
    replace(CoarseDropout, "get_params_dependent_on_data", _draw_holes, _draws_alike)
    replace(BaseDropout, "apply", _drop_holes, _on_examples(_holes))
    replace_decorated(pixel, "shift_hsv", _shift_hsv, _on_examples(_shifts))


def _on_examples(make_calls: Callable[[], Calls]) -> Check:
    def check(original: Function, faster: Function) -> bool:
        pairs = ((original(*each), faster(*each)) for each in make_calls())
        return all(ours is DECLINED or np.array_equal(theirs, ours) for theirs, ours in pairs)

    return check


def _patch_chunks() -> None:
    """The library's wraps a function anew for each image."""

    def in_chunks(process_fn: Any, *args: Any, **kwargs: Any) -> Any:
        def process(img: Any, *more: Any, **options: Any) -> Any:
            if img.ndim == 3 and img.shape[2] > _MOST_CHANNELS:
                return original(process_fn, *args, **kwargs)(img, *more, **options)
            return process_fn(img, *args, *more, **kwargs | options)

        return process

    original = replace(albucore, "maybe_process_in_chunks", in_chunks)


def _is_identity(matrix: Any) -> Any:
    """It answers only for a matrix that is far from it."""
    if type(matrix) is np.ndarray and matrix.shape == (3, 3):
        for entry, identity in zip(matrix.ravel().tolist(), _IDENTITY, strict=True):
            if abs(entry - identity) > 1e-3:
                return False
    return DECLINED


def _near_identities() -> Calls:
    return [(np.eye(3) + 2e-3 * np.eye(3, k=k),) for k in (0, 2)]


def _affine_matrix(translate: Any, shear: Any, scale: Any, rotate: Any, shift: Any) -> Any:
    """NumPy still multiplies, since its sums are fused on some CPUs."""
    if not type(rotate) is type(shear["x"]) is type(shear["y"]) is float:
        return DECLINED
    angle, across, down = map(math.radians, (rotate % 360, shear["x"], shear["y"]))
    cos, sin = np.cos(angle), np.sin(angle)
    entries = [
        *(1.0, 0.0, shift[0], 0.0, 1.0, shift[1], 0.0, 0.0, 1.0),
        *(1.0, 0.0, translate["x"], 0.0, 1.0, translate["y"], 0.0, 0.0, 1.0),
        *(1.0, np.tan(across), 0.0, np.tan(down), 1.0, 0.0, 0.0, 0.0, 1.0),
        *(cos, sin, 0.0, -sin, cos, 0.0, 0.0, 0.0, 1.0),
        *(scale["x"], 0.0, 0.0, 0.0, scale["y"], 0.0, 0.0, 0.0, 1.0),
        *(1.0, 0.0, -shift[0], 0.0, 1.0, -shift[1], 0.0, 0.0, 1.0),
    ]
    steps = np.array(entries, np.float64).reshape(6, 3, 3)
    matrix = steps[0] @ steps[1] @ steps[2] @ steps[3] @ steps[4] @ steps[5]
    matrix[2] = 0.0, 0.0, 1.0
    return matrix


def _turns() -> Calls:
    pairs = {"x": 3, "y": -7}, {"x": 11.3, "y": -4.1}, {"x": 0.93, "y": 1.21}
    return [(*pairs, angle, (19.5, 14.0)) for angle in (-13.7, 0.4, 171.9)]


def _draw_holes(self: Any, params: Any, data: Any) -> Any:
    """NumPy draws below each of a few bounds sooner than below an array of them."""
    if type(self) is not CoarseDropout or not 0 < self.num_holes_range[1] <= _FEW_HOLES:
        return DECLINED
    shape, integers = params["shape"][:2], self.random_generator.integers
    count = self.py_random.randint(*self.num_holes_range)
    heights, widths = self.calculate_hole_dimensions(
        shape, self.hole_height_range, self.hole_width_range, size=count
    )
    tops = [integers(0, shape[0] - height + 1) for height in heights.tolist()]
    lefts = [integers(0, shape[1] - width + 1) for width in widths.tolist()]
    holes = [
        (left, top, left + width, top + height)
        for left, top, width, height in zip(
            lefts, tops, widths.tolist(), heights.tolist(), strict=True
        )
    ]
    return {"holes": np.array(holes, np.int64).reshape(-1, 4), "seed": integers(0, 2**32 - 1)}


def _draws_alike(original: Function, faster: Function) -> bool:
    ours = CoarseDropout(num_holes_range=(1, 5))
    ours.set_random_seed(0)
    theirs, params = copy.deepcopy(ours), {"shape": (30, 40, 3)}
    return all(repr(original(theirs, params, {})) == repr(faster(ours, params, {})) for _ in "abc")


def _drop_holes(self: Any, img: Any, holes: Any, seed: Any, **_params: Any) -> Any:
    """The library's seeds a new generator, which only a random fill needs."""
    if isinstance(self.fill, str) or holes.size == 0:
        return DECLINED
    return dropout.cutout(img, holes.tolist(), self.fill, None)


def _holes() -> Calls:
    holes = np.array([[2, 3, 11, 9], [30, 20, 40, 27]])
    return [(CoarseDropout(fill=fill), example_pixels(), holes, 1) for fill in (7, (1, 2, 3))]


def _shift_hsv(img: Any, hue_shift: Any, sat_shift: Any, val_shift: Any) -> Any:
    if not (is_levels(img) and img.shape[2:] == (3,) and img.flags.c_contiguous):
        return DECLINED
    if not type(hue_shift) is type(sat_shift) is type(val_shift) is float:
        return DECLINED
    # A hue a hair below a whole number becomes that number in some of the library's sums.
    is_clear = hue_shift % 1 < 0.999_999 and abs(hue_shift) + abs(sat_shift) + abs(val_shift) < 1e4
    if not (is_clear and (hue_shift or sat_shift or val_shift) and cv2.useOptimized()):
        return DECLINED
    result = np.empty_like(img)
    shift = math.floor(hue_shift), int(sat_shift), int(val_shift)
    return result if _core.shift_hsv(img, shift, result) else DECLINED


def _shifts() -> Calls:
    """Round levels show how a build of OpenCV rounds, and the width where its vectors end."""
    colors = np.indices((18,) * 3, np.uint8).reshape(3, -1).T.reshape(-1, 108, 3).copy() * 15
    return [(colors, -7.6, 15.7, -15.6), (colors[::5].copy(), 13.6, -20.7, 9.6)]
