"""Chooses the order, from what the loader is by now."""

from typing import Any

import torch

from feedline.torch._order import Order
from feedline.torch._sampled import SampledOrder
from feedline.torch._sharded import ShardedSampler
from feedline.torch._streamed import StreamedOrder


class Orders:
    """Keeps an order, with its position, for as long as the loader keeps its sampler.

    Users may give a loader another generator at any time, and the subclasses that repeat for ever,
    such as timm's, replace its batch sampler.
    """

    def __init__(self) -> None:
        self._sampler: Any = None
        self._order: Order | None = None

    def of(self, loader: Any) -> Order:
        sampler = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        if self._order is None or sampler is not self._sampler:
            self._sampler, self._order = sampler, _make_order(loader, sampler)
        if isinstance(self._order, SampledOrder | StreamedOrder):
            self._order.generator = loader.generator
        return self._order


def _make_order(loader: Any, sampler: Any) -> Order:
    if isinstance(loader.dataset, torch.utils.data.IterableDataset):
        return StreamedOrder(loader.dataset, loader.generator, loader.persistent_workers)
    if isinstance(loader.sampler, ShardedSampler) and loader.sampler.was_made_for(loader):
        return loader.sampler
    return SampledOrder(sampler, loader.generator, loader.persistent_workers)
