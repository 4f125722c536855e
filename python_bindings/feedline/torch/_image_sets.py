"""torchvision's data sets of labelled images: how to read each without PIL."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import feedline as fl
from feedline._sources.files import labelled_files
from feedline.torch._stock import UnrecognisedError, is_stock_function, require_stock_loading

# Something that compares equal for as long as a source would be the same, and what makes one.
Contents = tuple[object, Callable[[], fl.Source]]

# Only Pillow's own libraries give its pixels for these, and workers run those best.
_LEFT_TO_PILLOW = (".avif", ".heic", ".heif", ".hif", ".jxl")
_NAMES_LOOKED_AT = 1000


class ImageSet:
    """A data set whose item is ``transform(PIL image), target_transform(target)``."""

    channels = 3

    def __init__(self, dataset: Any, base: type, *attributes: str) -> None:
        require_stock_loading(dataset, base, "transform", "target_transform", *attributes)
        self.dataset = dataset

    def read(self, index: Any) -> tuple[Any, Any]:
        """An image that fl.Transform takes, and its target."""
        raise NotImplementedError

    def contents(self) -> Contents:
        raise NotImplementedError


def as_image_set(dataset: Any) -> ImageSet:
    # None of torchvision's data sets can exist before it is imported.
    datasets = sys.modules.get("torchvision.datasets")
    for name, kind in (("DatasetFolder", _Folder), ("CIFAR10", _Cifar), ("MNIST", _Mnist)):
        if datasets and isinstance(dataset, base := getattr(datasets, name)):
            return kind(dataset, base)
    raise UnrecognisedError(f"{type(dataset).__name__} is not a data set that Feedline knows")


def memory_of(array: NDArray[Any]) -> object:
    """Sources read arrays in place, so only a move or a change of shape calls for a new one."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


class _Folder(ImageSet):
    def __init__(self, dataset: Any, base: type) -> None:
        super().__init__(dataset, base, "samples", "loader")
        folder = sys.modules[base.__module__]
        if not (
            dataset.loader in (folder.default_loader, folder.pil_loader)
            and all(map(is_stock_function, (dataset.loader, folder.pil_loader)))
            and sys.modules["torchvision"].get_image_backend() == "PIL"
        ):
            raise UnrecognisedError(f"{type(dataset).__name__} has a custom loader")
        step = max(1, len(dataset.samples) // _NAMES_LOOKED_AT)
        for index in range(0, len(dataset.samples), step):
            name = os.fsdecode(dataset.samples[index][0])
            if name.lower().endswith(_LEFT_TO_PILLOW):
                raise UnrecognisedError(f"it has files such as {name}, which are left to Pillow")

    def read(self, index: Any) -> tuple[Any, Any]:
        path, target = self.dataset.samples[index]
        return os.fsdecode(path), target

    def contents(self) -> Contents:
        # `targets` and `imgs` play no part in loading.
        paths = [path for path, _ in self.dataset.samples]
        labels = _labels([target for _, target in self.dataset.samples], len(paths))
        identity = (os.getcwd(), paths, labels.tobytes())
        return identity, lambda: labelled_files(paths, labels.tolist())


class _Cifar(ImageSet):
    def __init__(self, dataset: Any, base: type) -> None:
        super().__init__(dataset, base, "data", "targets")
        data = dataset.data
        if not isinstance(data, np.ndarray) or (data.dtype, data.shape[3:]) != (np.uint8, (3,)):
            raise UnrecognisedError("its data is not a uint8 array of RGB images")

    def read(self, index: Any) -> tuple[Any, Any]:
        return self.dataset.data[index], self.dataset.targets[index]

    def contents(self) -> Contents:
        return _in_memory(self.dataset.data, self.dataset.targets)


class _Mnist(ImageSet):
    channels = 1

    def __init__(self, dataset: Any, base: type) -> None:
        super().__init__(dataset, base, "data", "targets")
        data = dataset.data
        if not torch.is_tensor(data) or (data.dtype, data.ndim) != (torch.uint8, 3):
            raise UnrecognisedError("its data is not a uint8 tensor of grey images")
        if not data.is_cpu:
            raise UnrecognisedError(f"its data is on {data.device}")

    def read(self, index: Any) -> tuple[Any, Any]:
        return self.dataset.data[index].numpy()[..., None], int(self.dataset.targets[index])

    def contents(self) -> Contents:
        targets = self.dataset.targets
        as_ints = targets.long() if torch.is_tensor(targets) else [*map(int, targets)]
        return _in_memory(self.dataset.data.numpy()[..., None], as_ints)


def _in_memory(images: NDArray[Any], targets: Any) -> Contents:
    labels = _labels(targets, len(images))
    return (memory_of(images), labels.tobytes()), lambda: fl.Arrays(image=images, label=labels)


def _labels(targets: Any, count: int) -> NDArray[np.int64]:
    """A copy of them, if they are such as default_collate makes a vector of int64 from."""
    try:
        labels = np.asarray(targets).copy()
    except (TypeError, ValueError, RuntimeError):
        labels = None
    if labels is None or labels.dtype != np.int64 or labels.shape != (count,):
        raise UnrecognisedError("its targets are not one 64-bit integer for each image")
    return labels
