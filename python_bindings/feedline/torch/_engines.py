"""Chooses the engine for each iteration, from what the loader and its data set are by then."""

import os
from typing import Any

from feedline._errors import DeviceError, Error
from feedline.torch._datasets import Recipe, recognise
from feedline.torch._native_engine import NativeBatches, NativeEngine, Settings
from feedline.torch._stock import UnrecognisedError, is_default_collate
from feedline.torch._worker_engine import WorkerBatches, WorkerEngine, may_change_dataset

Engine = NativeEngine | WorkerEngine
Batches = NativeBatches | WorkerBatches
"""What an engine's run() gives. It advances the epoch for each batch, or error in its place."""


class Engines:
    """Keeps an engine between iterations. Iterations that overlap each get their own."""

    def __init__(self) -> None:
        self._spare: Engine | None = None
        self._process = os.getpid()

    def take(self, loader: Any) -> Engine:
        spare = self._spare if self._process == os.getpid() else None
        self._spare, self._process = None, os.getpid()
        try:
            return _native(loader, spare if isinstance(spare, NativeEngine) else None)
        except DeviceError:
            raise
        except (UnrecognisedError, Error) as error:
            obstacle = str(error).rstrip(".")
        if not isinstance(spare, WorkerEngine) or spare.device != loader.device:
            spare = WorkerEngine(loader.device)
        spare.obstacle = obstacle
        if loader.persistent_workers:  # As in PyTorch, a new iteration takes them from the last.
            self._spare = spare
        return spare

    def give_back(self, engine: Engine) -> None:
        if self._process == os.getpid():
            engine.stop()
            self._spare = engine

    def __reduce__(self) -> tuple[Any, ...]:
        return Engines, ()


def _native(loader: Any, spare: NativeEngine | None) -> NativeEngine:
    recipe, settings = _recipe(loader), Settings.of(loader)
    if spare is not None and spare.suits(recipe, settings):
        return spare
    return NativeEngine(recipe, settings, spare)


def _recipe(loader: Any) -> Recipe:
    recipe = recognise(loader.dataset)
    if loader.batch_sampler is None:
        raise UnrecognisedError("batch_size is None")
    if not is_default_collate(loader.collate_fn):
        raise UnrecognisedError("collate_fn is not PyTorch's default")
    if may_change_dataset(loader):
        raise UnrecognisedError("worker_init_fn may do more than seed the generators")
    return recipe
