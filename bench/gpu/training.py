"""Training steps in bfloat16 and channels_last, on batches from one feed or another."""

import functools
import itertools
import random
from collections.abc import Iterator
from typing import Any

import torch
import torchvision
from torchvision.transforms import v2

from common.photos import MEAN, SIDE, STD
from gpu.feeds import MOST_WORKERS, Workload, feedline_batches, images_per_second

STRIDE = 4


class Trainer:
    """A torchvision model with random weights. Each `on_` method gives its images per second."""

    def __init__(self, model: str, work: Workload, seconds: float) -> None:
        self._work = work
        self._seconds = seconds
        self._device = torch.device(work.device)
        if self._device.type == "cuda":
            torch.cuda.set_device(self._device)
            torch.backends.cudnn.benchmark = True

        # The DataLoader at its best: uint8 to the GPU, where it is normalised.
        self._dataset = torchvision.datasets.ImageFolder(
            work.folder,
            v2.Compose([v2.RandomResizedCrop(SIDE, antialias=True), v2.RandomHorizontalFlip()]),
            loader=functools.partial(torchvision.io.decode_image, mode="RGB"),
        )
        classes = max(1000, len(self._dataset.classes))
        self._model = torchvision.models.get_model(model, weights=None, num_classes=classes)
        self._model.to(self._device, memory_format=torch.channels_last)
        self._optimizer = torch.optim.SGD(self._model.parameters(), lr=1e-3, momentum=0.9)

        with feedline_batches(work) as batches:
            data = next(batches).to_torch()
            self._resident = data["image"].clone(), data["label"].clone()
        self.on_resident_batch()  # cuDNN picks its algorithms, and the GPU warms up.

    def on_resident_batch(self) -> float:
        return self._measure(itertools.repeat(self._resident), STRIDE)

    def on_feedline(self) -> float:
        with feedline_batches(self._work) as batches:
            views = (batch.to_torch() for batch in batches)
            return self._measure(((data["image"], data["label"]) for data in views), STRIDE)

    def on_data_loader(self) -> float:
        workers = min(self._work.threads, MOST_WORKERS)
        count = len(self._dataset)
        loader = torch.utils.data.DataLoader(
            self._dataset,
            self._work.batch_size,
            sampler=(row for _ in itertools.count() for row in random.sample(range(count), count)),
            num_workers=workers,
            pin_memory=self._device.type == "cuda",
            timeout=60,
        )
        return self._measure(self._normalized(loader), workers)

    def _normalized(self, loader: Any) -> Iterator[tuple[Any, Any]]:
        mean, std = (255 * torch.tensor(x).view(3, 1, 1).to(self._device) for x in (MEAN, STD))
        for batch in loader:
            levels, labels = (tensor.to(self._device, non_blocking=True) for tensor in batch)
            images = (levels - mean).div_(std)
            yield images.to(torch.bfloat16, memory_format=torch.channels_last), labels

    def _measure(self, feed: Iterator[tuple[Any, Any]], stride: int) -> float:
        synchronize = torch.get_device_module(self._device).synchronize
        return images_per_second(feed, self._step, self._seconds, stride, synchronize)

    def _step(self, batch: tuple[Any, Any]) -> int:
        images, labels = batch
        with torch.autocast(self._device.type, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(self._model(images), labels)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        return len(images)
