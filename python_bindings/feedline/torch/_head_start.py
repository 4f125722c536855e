"""Runs the head of a transform natively, for a batch that is made on the caller's thread.

No library may be patched there, so nothing is deferred. The rest of the transform runs as it is.
"""

import contextlib
import copy
import dataclasses
import importlib
from typing import Any

import torch

import feedline as fl
from feedline.torch._datasets import is_concat, is_subset
from feedline.torch._image_sets import ImageSet, as_image_set
from feedline.torch._order import draw_seed
from feedline.torch._stock import UnrecognisedError, name_of
from feedline.torch._transforms import Head, split


def with_head_start(dataset: Any, generator: Any, notes: list[str]) -> Any:
    """A data set with the same items, of which each known part says in `notes` how it runs.

    `generator` serves where there are no workers, which have generators of their own.
    """
    with contextlib.suppress(UnrecognisedError, fl.ConfigError):
        if is_subset(dataset):
            subset = copy.copy(dataset)
            subset.dataset = with_head_start(dataset.dataset, generator, notes)
            return subset if notes else dataset
        if is_concat(dataset):
            concat = copy.copy(dataset)
            concat.datasets = [with_head_start(part, generator, notes) for part in dataset.datasets]
            return concat if notes else dataset
        started = _HeadStart(as_image_set(dataset), generator)
        notes.append(started.describe())
        return started
    return dataset


class _HeadStart:
    def __init__(self, images: ImageSet, generator: Any) -> None:
        self._images = images
        self._generator = generator
        self._head, self._rest, _ = split(images.dataset.transform, images.channels)
        if self._head == Head(images.channels):
            raise UnrecognisedError("Pillow alone decodes as fast, and keeps the file's metadata")
        head = self._head
        if head.dtype == torch.bfloat16:  # NumPy has none.
            head = dataclasses.replace(head, dtype=torch.float32)
        self._transform = fl.Transform(head.ops(), layout="NHWC" if head.dtype is None else "NCHW")

    def describe(self) -> str:
        native = ", ".join(map(repr, self._head.ops()))
        return f"native: {native}" + "".join(f"; then {name_of(step)}" for step in self._rest)

    def __len__(self) -> int:
        return len(self._images.dataset)

    def __getitem__(self, index: Any) -> Any:
        dataset = self._images.dataset
        stored, target = self._images.read(index)
        seed = draw_seed(None if torch.utils.data.get_worker_info() else self._generator)
        try:
            image = self._as_the_rest_expects(self._transform(stored, seed=seed))
        except fl.DataError:
            return dataset[index]  # Pillow may read it, and if not, its error is the usual one.
        for step in self._rest:
            image = step(image)
        if dataset.target_transform is not None:
            target = dataset.target_transform(target)
        return image, target

    def _as_the_rest_expects(self, pixels: Any) -> Any:
        if self._head.dtype is None:
            pillow = importlib.import_module("PIL.Image")
            return pillow.fromarray(pixels[..., 0] if self._head.channels == 1 else pixels)
        tensor = torch.from_numpy(pixels).to(self._head.dtype)
        if self._head.is_tv_image:
            return importlib.import_module("torchvision.tv_tensors").Image(tensor)
        return tensor
