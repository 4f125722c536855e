"""Decodes only the crop that an Albumentations pipeline begins with.

The pipeline gets a blank array of the image's shape. Nothing reads that before the library's crop
function does, and that makes the window from the deferred array instead.
"""

import functools
import inspect
import threading
from typing import Any

import albumentations
import numpy as np
from albumentations import Compose
from albumentations.augmentations.crops import functional

from feedline._errors import Error
from feedline.torch._deferred import rewriting
from feedline.torch._deferred.array import DeferredArray, is_pending
from feedline.torch._deferred.description import from_pixels
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import (
    DECLINED,
    Function,
    example_pixels,
    passes,
    replace,
)

# Those that choose their window from the shape alone, with the arguments of an example.
_CROPS: dict[type, tuple[Any, ...]] = {
    albumentations.RandomResizedCrop: ((9, 11),),
    albumentations.RandomSizedCrop: ((12, 20), (9, 11)),
    albumentations.RandomCrop: (9, 11),
    albumentations.CenterCrop: (9, 11),
    albumentations.Crop: (2, 3, 13, 12),
}
_CLOSING = "Normalize", "ToTensorV2"
_LIBRARIES = "albumentations.", "albucore.", "feedline."
_COMPREHENSIONS = "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"


class _Running(threading.local):
    blank: Any = None
    array: DeferredArray | None = None


_running = _Running()


def patch() -> None:
    def crop(img: Any, x_min: Any, y_min: Any, x_max: Any, y_max: Any) -> Any:
        if (array := _running.array) is None or img is not _running.blank:
            _guard_the_caller()
            return DECLINED
        _running.array = None
        height, width = img.shape[:2]
        is_inside = 0 <= x_min < x_max <= width and 0 <= y_min < y_max <= height
        # Whole rows, or a part of one, leave the library as a view, which the user might change.
        if is_inside and x_max - x_min < width and y_max - y_min > 1:
            return array.window(y_min, x_min, y_max - y_min, x_max - x_min)
        with findings.paused():
            whole = np.ascontiguousarray(array.real())  # As the library would have passed it.
        return original(whole, x_min, y_min, x_max, y_max)

    def compose(pipeline: Any, /, *args: Any, **data: Any) -> Any:
        image = data.get("image")
        if args or not (is_pending(image) and _begins_with_a_crop(pipeline) and matches()):
            return DECLINED
        if any(type(each).__name__ not in _CLOSING for each in pipeline.transforms[1:]):
            findings.note_albumentations()
        return _run(pipeline, data)

    original = replace(functional, "crop", crop)
    matches = functools.cache(functools.partial(passes, _crops_alike, original, _run))
    if original is not functional.crop:
        rewriting.defer_calls_of_instances(Compose, compose)


def _run(pipeline: Any, data: dict[str, Any]) -> Any:
    _running.blank, _running.array = np.empty(data["image"].shape, np.uint8), data["image"]
    try:
        result = pipeline(**{**data, "image": _running.blank})
        if _running.array is not None:
            raise Error("Albumentations did not crop as Feedline expected. Pass defer=False.")
        return result
    finally:
        _running.blank = _running.array = None


def _begins_with_a_crop(pipeline: Any) -> bool:
    if type(pipeline.transforms) is not list or not pipeline.transforms:
        return False
    crop = pipeline.transforms[0]
    if type(crop) not in _CROPS or min(pipeline.p, crop.p) < 1:
        return False
    is_plain = not (crop.replay_mode or getattr(crop, "pad_if_needed", False))
    if not is_plain or crop._key2func["image"] != crop.apply:
        return False
    return _has_only_its_own_methods(pipeline) and _has_only_its_own_methods(crop)


def _has_only_its_own_methods(instance: Any) -> bool:
    """One that the user has replaced might read the blank array."""
    kind: type = type(instance)
    names = _methods_of(kind)
    return names is not None and names.isdisjoint(vars(instance))


@functools.cache
def _methods_of(kind: type) -> frozenset[str] | None:
    """None if any is not the library's."""
    methods = {
        name: each
        for base in reversed(kind.__mro__[:-1])
        for name, each in vars(base).items()
        if callable(each) and not isinstance(each, type | staticmethod)
    }
    homes = (getattr(each, "__globals__", {}).get("__name__", "") for each in methods.values())
    return frozenset(methods) if all(home.startswith(_LIBRARIES) for home in homes) else None


def _crops_alike(_original: Function, run: Function) -> bool:
    pixels = example_pixels()
    for kind, arguments in _CROPS.items():
        theirs = Compose([kind(*arguments)], seed=0)(image=pixels)
        data = {"image": DeferredArray(from_pixels(pixels))}
        ours = run(Compose([kind(*arguments)], seed=0), data)
        if not np.array_equal(theirs["image"], ours["image"]):
            return False
    return True


def _guard_the_caller() -> None:
    """So that the function which has called the pipeline can defer its next images."""
    frame = inspect.currentframe()
    while frame and (
        frame.f_globals.get("__name__", "").startswith(_LIBRARIES)
        or frame.f_code.co_name in _COMPREHENSIONS
    ):
        frame = frame.f_back
    if frame:
        rewriting.guard(frame.f_code, frame.f_code.co_filename)
