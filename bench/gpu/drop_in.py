"""The drop-in and PyTorch's DataLoader, each bringing the same data set's batches to the GPU."""

import itertools
from typing import Any

import torch
from PIL import Image
from torchvision import datasets

from common.photos import jpeg_files
from drop_in.pipelines import Samples, crop_and_flip
from feedline.torch import DataLoader
from gpu.feeds import MOST_WORKERS, Workload, images_per_second

# No round reaches the end of an epoch, where PyTorch would start its workers again.
EPOCH_ROWS = 500_000


def image_folder(folder: str) -> Any:
    """The drop-in makes its batches on threads."""
    return datasets.ImageFolder(folder, crop_and_flip())


def own_class(folder: str) -> Any:
    """The drop-in runs it in worker processes."""
    files, transform = jpeg_files(folder), crop_and_flip()
    return Samples(len(files), lambda row: (transform(Image.open(files[row]).convert("RGB")), row))


DATA_SETS = {"ImageFolder": image_folder, "own class": own_class}


class Loaders:
    """Each public method gives a loader's images per second, with no training step."""

    def __init__(self, work: Workload, data: str, seconds: float) -> None:
        self._seconds = seconds
        self._device = torch.device(work.device)
        self._pins = self._device.type == "cuda"
        if self._pins:
            torch.cuda.set_device(self._device)
        dataset = DATA_SETS[data](work.folder)
        self._threads = work.threads
        self._workers = min(work.threads, MOST_WORKERS)
        self._options: dict[str, Any] = {
            "dataset": torch.utils.data.Subset(
                dataset, [row % len(dataset) for row in range(EPOCH_ROWS)]
            ),
            "batch_size": work.batch_size,
            "shuffle": True,
            "num_workers": self._workers,
            "timeout": 60,
        }

    def pinning(self) -> float:
        return self._drop_in(pin_memory=self._pins)

    def on_device(self) -> float:
        return self._drop_in(device=self._device)

    def pytorchs(self) -> float:
        loader = torch.utils.data.DataLoader(**self._options, pin_memory=self._pins)
        return self._measure(loader, self._workers)

    def _drop_in(self, **options: Any) -> float:
        # A worker has all its shared memory after a few batches.
        loader: Any = DataLoader(**self._options, **options, threads=self._threads)
        return self._measure(loader, 4 * self._workers)

    def _measure(self, loader: Any, stride: int) -> float:
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        synchronize = torch.get_device_module(self._device).synchronize
        return images_per_second(batches, self._send, self._seconds, stride, synchronize)

    def _send(self, batch: Any) -> int:
        images, _labels = (tensor.to(self._device, non_blocking=True) for tensor in batch)
        return len(images)
