"""The drop-in and PyTorch's DataLoader, each bringing the same data set's batches to the GPU."""

import importlib.util
import itertools
from typing import Any

import torch

from common.photos import MEAN, SIDE, STD
from feedline.torch import DataLoader
from gpu.feeds import MOST_WORKERS, Workload, images_per_second

# No round reaches the end of an epoch, where PyTorch would start its workers again.
EPOCH_ROWS = 200_000
TENSOR_ROWS = 1024


class Loaders:
    """Each public method gives a loader's images per second, with no training step."""

    def __init__(self, work: Workload, seconds: float) -> None:
        self._work = work
        self._seconds = seconds
        self._device = torch.device(work.device)
        self._pins = self._device.type == "cuda"
        if self._pins:
            torch.cuda.set_device(self._device)
        if importlib.util.find_spec("torchvision"):
            self.data, dataset = "an ImageFolder", _image_folder(work.folder)
        else:
            self.data, dataset = "a TensorDataset, for want of torchvision", _tensors()
        self._dataset = torch.utils.data.Subset(
            dataset, [row % len(dataset) for row in range(EPOCH_ROWS)]
        )

    def pinning(self) -> float:
        return self._measure(self._drop_in(pin_memory=self._pins), 2)

    def on_device(self) -> float:
        return self._measure(self._drop_in(device=self._device), 2)

    def pytorchs(self) -> float:
        workers = min(self._work.threads, MOST_WORKERS)
        loader = torch.utils.data.DataLoader(
            self._dataset,
            self._work.batch_size,
            shuffle=True,
            num_workers=workers,
            pin_memory=self._pins,
            timeout=60,
        )
        return self._measure(loader, workers)

    def _drop_in(self, **options: Any) -> Any:
        loader: Any = DataLoader(
            self._dataset,
            self._work.batch_size,
            shuffle=True,
            threads=self._work.threads,
            **options,
        )
        if not loader.is_native:
            raise RuntimeError(loader.explain())
        return loader

    def _measure(self, loader: Any, stride: int) -> float:
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        synchronize = torch.get_device_module(self._device).synchronize
        return images_per_second(batches, self._send, self._seconds, stride, synchronize)

    def _send(self, batch: Any) -> int:
        images, _labels = (tensor.to(self._device, non_blocking=True) for tensor in batch)
        return len(images)


def _image_folder(folder: str) -> Any:
    from torchvision import datasets, transforms

    recipe = [
        transforms.RandomResizedCrop(SIDE),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
    return datasets.ImageFolder(folder, transforms.Compose(recipe))


def _tensors() -> Any:
    images = torch.randint(256, (TENSOR_ROWS, 3, SIDE, SIDE), dtype=torch.uint8)
    return torch.utils.data.TensorDataset(images, torch.arange(TENSOR_ROWS))
