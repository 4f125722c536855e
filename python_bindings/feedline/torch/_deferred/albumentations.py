"""Defers the end of an Albumentations pipeline: Normalize and then ToTensorV2.

The transforms before those run as they are, on OpenCV. Between the two, the array is seen by
nothing but Compose, so it can stay in levels, and be written into the batch through a table.
"""

import threading
from typing import Any

import numpy as np
import torch
from albumentations import Compose, Normalize
from albumentations.pytorch import ToTensorV2

from feedline.torch._deferred.description import from_pixels, is_ordinary
from feedline.torch._deferred.patching import DECLINED, Function, replace
from feedline.torch._deferred.tensor import Table, new_tensor

_STACKS = frozenset({"images", "volume", "volumes"})
_RAMP = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)


class _Running(threading.local):
    normalize: Any = None
    """The Normalize whose results go straight to a ToTensorV2."""

    def __init__(self) -> None:
        self.tables: list[tuple[Any, Table]] = []
        """Each array that it has left in levels, and what it would have made of them."""


_running = _Running()


def patch() -> None:
    def compose(self: Any, *args: Any, **data: Any) -> Any:
        if not _ends_in_both(self.transforms) or not _STACKS.isdisjoint(data):
            return DECLINED
        outer = _running.normalize, _running.tables
        _running.normalize, _running.tables = self.transforms[-2], []
        try:
            return run_compose(self, *args, **data)
        finally:
            _running.normalize, _running.tables = outer

    def normalize(self: Any, img: Any, **_params: Any) -> Any:
        is_levels = type(img) is np.ndarray and img.dtype == np.uint8 and img.shape[2:] == (3,)
        if self is not _running.normalize or not is_levels or not is_ordinary(*img.shape[:2]):
            return DECLINED
        levels = img.copy()
        _running.tables.append((levels, _table_of(self, run_normalize)))
        return levels

    if replace(ToTensorV2, "apply", _to_tensor) is not ToTensorV2.apply:
        run_normalize = replace(Normalize, "apply", normalize)
        run_compose = replace(Compose, "__call__", compose)


def _ends_in_both(transforms: Any) -> bool:
    if type(transforms) is not list or [*map(type, transforms[-2:])] != [Normalize, ToTensorV2]:
        return False
    normalize, to_tensor = transforms[-2:]
    return (
        normalize.normalization == "standard"
        and transforms.count(normalize) == 1
        and to_tensor.p == 1
        and normalize._additional_targets == to_tensor._additional_targets
    )


def _table_of(normalize: Any, apply: Function) -> Table:
    key = normalize.mean_np.tobytes(), normalize.denominator.tobytes()
    if key not in _tables:
        _tables[key] = Table(
            torch.from_numpy(apply(normalize, _RAMP)).permute(2, 0, 1).contiguous()
        )
    return _tables[key]


_tables: dict[tuple[bytes, bytes], Table] = {}


def _to_tensor(_self: Any, img: Any, **_params: Any) -> Any:
    for levels, table in _running.tables:
        if levels is img:
            return new_tensor(from_pixels(levels), True, table)
    return DECLINED
