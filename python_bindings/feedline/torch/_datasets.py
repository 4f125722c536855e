"""Recognises a whole data set as a source and a list of ops."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Subset, TensorDataset

import feedline as fl
from feedline import _core
from feedline._arguments import dtype_name
from feedline.torch._image_sets import as_image_set, memory_of
from feedline.torch._stock import UnrecognisedError, require_stock_loading
from feedline.torch._transforms import split


@dataclass(frozen=True)
class Recipe:
    """What a data set does at this moment."""

    fields: tuple[str, ...]
    """The source's names for the members of an item, in order."""
    ops: list[fl.Op]
    contents: object
    """Compares equal for as long as the source would be the same."""
    make_source: Callable[[], fl.Source]


def recognise(dataset: Any) -> Recipe:
    """Raises UnrecognisedError unless all of the data set's work has a native form."""
    parts = _Parts()
    whole = parts.found[parts.add(dataset)]

    def make_source() -> fl.Source:
        sources: list[fl.Source] = []
        for part in parts.found:
            sources.append(part.make_source(sources))
        return sources[-1]

    contents = [part.contents for part in parts.found]
    return Recipe(whole.fields, whole.ops, contents, make_source)


@dataclass(frozen=True)
class _Part:
    """As a Recipe. It refers to the parts that it is made of by their positions."""

    fields: tuple[str, ...]
    ops: list[fl.Op]
    contents: object
    make_source: Callable[[list[fl.Source]], fl.Source]
    """From the sources of the parts before it."""


class _Parts:
    """The data sets that one is made of. Each is looked at once, however many share it."""

    def __init__(self) -> None:
        self.found: list[_Part] = []
        self._positions: dict[int, int] = {}

    def add(self, dataset: Any) -> int:
        """Returns its position, which is after those of its own parts."""
        if id(dataset) not in self._positions:
            if is_subset(dataset):
                part = _subset(dataset, self)
            elif is_concat(dataset):
                part = _concat(dataset, self)
            else:
                part = _tensors(dataset) if isinstance(dataset, TensorDataset) else _images(dataset)
            self._positions[id(dataset)] = len(self.found)
            self.found.append(part)
        return self._positions[id(dataset)]


def is_subset(dataset: Any) -> bool:
    if isinstance(dataset, Subset):
        require_stock_loading(dataset, Subset, "dataset", "indices")
        return True
    return False


def is_concat(dataset: Any) -> bool:
    if isinstance(dataset, ConcatDataset):
        require_stock_loading(dataset, ConcatDataset, "datasets", "cumulative_sizes")
        return True
    return False


def as_indices(indices: Any, count: int) -> Any:
    """As int64, with negative ones counted from the end; None unless all are integers in range."""
    try:
        array = np.asarray(indices)
    except (TypeError, ValueError, RuntimeError):
        return None
    if array.ndim != 1 or array.dtype.kind not in "iu" or not array.size:
        return None
    if not -count <= int(array.min()) <= int(array.max()) < count:
        return None
    return array.astype(np.int64) % count


def _images(dataset: Any) -> _Part:
    images = as_image_set(dataset)
    head, _, obstacle = split(dataset.transform, images.channels)
    if obstacle:
        raise UnrecognisedError(obstacle)
    if head.dtype is None:
        raise UnrecognisedError("the transform leaves a PIL image, not a tensor")
    if dataset.target_transform is not None:
        raise UnrecognisedError("the data set has a target_transform")
    contents, make_source = images.contents()
    return _Part(("image", "label"), head.ops(), contents, lambda _: make_source())


def _tensors(dataset: Any) -> _Part:
    require_stock_loading(dataset, TensorDataset, "tensors")
    arrays = {f"tensor{place}": _as_array(tensor) for place, tensor in enumerate(dataset.tensors)}
    contents = [memory_of(array) for array in arrays.values()]
    return _Part(tuple(arrays), [], contents, lambda _: fl.Arrays(**arrays))


def _as_array(tensor: Any) -> Any:
    if type(tensor) is torch.Tensor and dtype_name(tensor.dtype) in _core.dtypes:
        try:
            return tensor.numpy()
        except (TypeError, RuntimeError):  # It is on a GPU, needs gradients, is sparse, and so on.
            pass
    raise UnrecognisedError("a tensor is not plain host memory of a dtype that NumPy shares")


def _subset(dataset: Any, parts: _Parts) -> _Part:
    at = parts.add(dataset.dataset)
    whole = parts.found[at]
    indices = as_indices(dataset.indices, len(dataset.dataset))
    if indices is None:
        raise UnrecognisedError("a Subset's indices are not a list of places in its data set")
    contents = (at, indices.tobytes())
    return _Part(whole.fields, whole.ops, contents, lambda made: fl.Subset(made[at], indices))


def _concat(dataset: Any, parts: _Parts) -> _Part:
    positions = [parts.add(part) for part in dataset.datasets]
    first, *others = [parts.found[at] for at in positions]
    if any((part.fields, part.ops) != (first.fields, first.ops) for part in others):
        raise UnrecognisedError("the parts of a ConcatDataset have different transforms or fields")
    if dataset.cumulative_sizes != ConcatDataset.cumsum(dataset.datasets):
        raise UnrecognisedError("a part of a ConcatDataset has changed its length")
    return _Part(
        first.fields, first.ops, positions, lambda made: fl.Concat([made[at] for at in positions])
    )
