"""Puts Feedline under the loaders that a framework makes, where there is no import to change."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

import torch

from feedline._errors import ConfigError
from feedline._sampling.iterable import samplers_in
from feedline.torch._data_loader import DataLoader
from feedline.torch._order import YIELDED
from feedline.torch._sharded import ShardedSampler

_ORDER_OPTIONS = {"batch_size", "shuffle", "sampler", "batch_sampler", "drop_last"}
_TRAINERS_METHODS = ("get_train_dataloader", "get_eval_dataloader", "get_test_dataloader")


def adopt(prepared: Any) -> Any:
    """Makes a framework's loaders run on Feedline. Use what it returns.

    Args:
        prepared: A loader from timm's ``create_loader()`` or from ``accelerator.prepare()``, a
            plain DataLoader, or a Trainer of Transformers. What the framework does around loading,
            such as sharding and moving batches to the device, stays as it is.
    """
    members = getattr(prepared, "__dict__", {})
    if _is_loader(members.get("base_dataloader")):
        _adopt_accelerates(prepared)
    elif _is_loader(prepared):
        return _as_drop_in(prepared)
    elif _is_loader(members.get("loader")):  # timm's prefetcher.
        prepared.loader = adopt(prepared.loader)
    elif all(hasattr(prepared, name) for name in _TRAINERS_METHODS):
        for name in _TRAINERS_METHODS:
            setattr(prepared, name, functools.partial(_adopt_result, getattr(prepared, name)))
    else:
        raise ConfigError(
            "adopt() takes a DataLoader, a loader of timm's or Accelerate's, or a Trainer of "
            f"Transformers, not {prepared!r}."
        )
    return prepared


def _is_loader(thing: object) -> bool:
    return isinstance(thing, torch.utils.data.DataLoader)


def _adopt_result(make_loader: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return adopt(make_loader(*args, **kwargs))


def _as_drop_in(loader: Any) -> Any:
    kind = type(loader)
    if issubclass(kind, DataLoader):
        return loader
    if kind is torch.utils.data.DataLoader:
        return _rebuilt(loader)
    if (kind.__module__, kind.__name__) != ("timm.data.loader", "MultiEpochsDataLoader"):
        raise ConfigError(
            f"adopt() cannot tell how a {kind.__name__} loads. Derive that class from "
            "feedline.torch.DataLoader instead."
        )
    # It only wraps its base's __iter__, so ours can come between the two.
    vars(loader).update({**vars(_rebuilt(loader)), **vars(loader)})
    loader.__class__ = type(kind.__name__, (kind, DataLoader), {})
    return loader


def _rebuilt(loader: Any) -> Any:
    theirs, ours = (
        inspect.signature(kind).parameters.keys()
        for kind in (torch.utils.data.DataLoader, DataLoader)
    )
    options = {name: getattr(loader, name) for name in (theirs & ours) - _ORDER_OPTIONS}
    return DataLoader(**options, **_order_options(loader))


def _adopt_accelerates(prepared: Any) -> None:
    """Accelerate keeps only a loader's data set and arguments, and wraps a plain DataLoader."""
    inner = prepared.base_dataloader
    if isinstance(inner, DataLoader):
        return
    if any(isinstance(each, ShardedSampler) for each in samplers_in(inner)):
        raise ConfigError("Accelerate shares out the batches itself: leave distributed=True out.")
    prepared.base_dataloader = _rebuilt(inner)
    prepared.dl_state_dict = prepared.base_dataloader.state_dict()
    prepared.adjust_state_dict_for_prefetch = functools.partial(_adjust_state, prepared)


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
