"""Puts Feedline back under a loader that a framework has rebuilt as PyTorch's."""

import functools
import importlib
import inspect
from typing import Any

import torch

from feedline._errors import ConfigError
from feedline._sampling.iterable import samplers_in
from feedline.torch._data_loader import DataLoader
from feedline.torch._order import YIELDED
from feedline.torch._sharded import ShardedSampler

_ORDER_OPTIONS = {"batch_size", "shuffle", "sampler", "batch_sampler", "drop_last"}


def adopt(prepared: Any) -> Any:
    """Makes a loader from ``accelerator.prepare()`` run on Feedline, and returns it.

    Accelerate keeps only a loader's data set and arguments, and wraps a plain DataLoader made from
    them. Its sharding, device placement and bookkeeping stay as they are.
    """
    inner = getattr(prepared, "__dict__", {}).get("base_dataloader")
    if not isinstance(inner, torch.utils.data.DataLoader):
        raise ConfigError(
            f"adopt() takes a loader that accelerator.prepare() returned, not {prepared!r}."
        )
    if isinstance(inner, DataLoader):
        return prepared
    if any(isinstance(each, ShardedSampler) for each in samplers_in(inner)):
        raise ConfigError("Accelerate shares out the batches itself: leave distributed=True out.")
    theirs, ours = (
        inspect.signature(kind).parameters.keys()
        for kind in (torch.utils.data.DataLoader, DataLoader)
    )
    names = (theirs & ours) - _ORDER_OPTIONS
    options = {name: getattr(inner, name) for name in names}
    prepared.base_dataloader = DataLoader(**options, **_order_options(inner))
    prepared.dl_state_dict = prepared.base_dataloader.state_dict()
    prepared.adjust_state_dict_for_prefetch = functools.partial(_adjust_state, prepared)
    return prepared


def _adjust_state(prepared: Any) -> None:
    """In place of Accelerate's, which knows only torchdata's keys.

    Up to 1.12 that one also sets back the loaders that need no correction, and so repeats batches.
    """
    if isinstance(prepared, importlib.import_module("accelerate.data_loader").DataLoaderDispatcher):
        # It fetches a batch for each rank, and takes the state just before the last of them.
        state, ahead = prepared.dl_state_dict, prepared.state.num_processes - 1
        if ahead and state[YIELDED]:
            state.update({YIELDED: max(0, state[YIELDED] - ahead), "checksum": None})


def _order_options(loader: Any) -> dict[str, Any]:
    if loader.batch_size is None and loader.batch_sampler is not None:
        return {"batch_sampler": loader.batch_sampler}
    is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
    sampler = None if is_stream else loader.sampler
    return {"batch_size": loader.batch_size, "drop_last": loader.drop_last, "sampler": sampler}
