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
    if is_subset(dataset):
        return _subset(dataset)
    if is_concat(dataset):
        return _concat(dataset)
    if isinstance(dataset, TensorDataset):
        return _tensors(dataset)
    return _images(dataset)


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


def _images(dataset: Any) -> Recipe:
    images = as_image_set(dataset)
    head, _, obstacle = split(dataset.transform, images.channels)
    if obstacle:
        raise UnrecognisedError(obstacle)
    if head.dtype is None:
        raise UnrecognisedError("the transform leaves a PIL image, not a tensor")
    if dataset.target_transform is not None:
        raise UnrecognisedError("the data set has a target_transform")
    return Recipe(("image", "label"), head.ops(), *images.contents())


def _tensors(dataset: Any) -> Recipe:
    require_stock_loading(dataset, TensorDataset, "tensors")
    arrays = {f"tensor{place}": _as_array(tensor) for place, tensor in enumerate(dataset.tensors)}
    contents = [memory_of(array) for array in arrays.values()]
    return Recipe(tuple(arrays), [], contents, lambda: fl.Arrays(**arrays))


def _as_array(tensor: Any) -> Any:
    if type(tensor) is torch.Tensor and dtype_name(tensor.dtype) in _core.dtypes:
        try:
            return tensor.numpy()
        except (TypeError, RuntimeError):  # It is on a GPU, needs gradients, is sparse, and so on.
            pass
    raise UnrecognisedError("a tensor is not plain host memory of a dtype that NumPy shares")


def _subset(dataset: Any) -> Recipe:
    whole = recognise(dataset.dataset)
    indices = as_indices(dataset.indices, len(dataset.dataset))
    if indices is None:
        raise UnrecognisedError("a Subset's indices are not a list of places in its data set")
    contents = (whole.contents, indices.tobytes())
    return Recipe(
        whole.fields, whole.ops, contents, lambda: fl.Subset(whole.make_source(), indices)
    )


def _concat(dataset: Any) -> Recipe:
    first, *others = parts = [recognise(part) for part in dataset.datasets]
    if any((part.fields, part.ops) != (first.fields, first.ops) for part in others):
        raise UnrecognisedError("the parts of a ConcatDataset have different transforms or fields")
    if dataset.cumulative_sizes != ConcatDataset.cumsum(dataset.datasets):
        raise UnrecognisedError("a part of a ConcatDataset has changed its length")
    contents = [part.contents for part in parts]
    return Recipe(
        first.fields, first.ops, contents, lambda: fl.Concat([p.make_source() for p in parts])
    )
