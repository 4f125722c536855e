"""Deferred images, inside a DataLoader's worker process.

The user's code runs as it is, with its own random draws. But the libraries' functions that open and
change an image only add a step to a description of it. The pixels are made when the image is
stacked into a batch: from only the part of the file that they need, in one pass, and in place.
Anything else that is done to the image makes it real first. Each step gives its library's pixels,
so it makes no difference when that happens.
"""

import functools
import importlib
import sys
from types import ModuleType

from feedline.torch._deferred.obstacles import findings

# Each library's module, and ours that patches it.
_PATCHES = {
    "torch": "tensor_calls",
    "PIL.Image": "pillow",
    "torchvision": "torchvision",
    "timm.data": "timm",
    "cv2": "opencv",
    "albumentations": "albumentations_functions",
    "albumentations.pytorch": "albumentations",
    "pandas": "pandas",
}
_patched: set[str] = set()


def import_patches() -> None:
    """It changes no library. Call it before forking, so that each worker need not import them."""
    for name in _PATCHES.keys() & sys.modules.keys():
        _patches_for(name)


def patch_libraries() -> bool:
    """Patches those that have been imported since the last call, and says if there were any.

    There is no way back, so call it only in a worker.
    """
    new = [name for name in _PATCHES if name in sys.modules and name not in _patched]
    _patched.update(new)
    for name in new:
        if (patches := _patches_for(name)) is None:
            findings.note_other_version(name)
        else:
            patches.patch()
    return bool(new)


@functools.cache
def _patches_for(library: str) -> ModuleType | None:
    """None for a version of it that lacks something which they import."""
    try:
        return importlib.import_module(f"{__name__}.{_PATCHES[library]}")
    except (ImportError, AttributeError):
        return None
