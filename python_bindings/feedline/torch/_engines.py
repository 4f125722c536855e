"""Chooses the engine for each iteration, from what the loader and its data set are by then."""

import collections
import os
import weakref
from typing import Any

from feedline._errors import DeviceError, Error
from feedline._sampling.ranks import announce_process_group
from feedline.torch._datasets import Recipe, recognise
from feedline.torch._diagnosis import Diagnosis
from feedline.torch._native_engine import NativeBatches, NativeEngine, Settings
from feedline.torch._stock import UnrecognisedError, is_default_collate, only_seeds
from feedline.torch._worker_engine import WorkerBatches, WorkerEngine

Engine = NativeEngine | WorkerEngine
Batches = NativeBatches | WorkerBatches
"""What an engine's run() gives. It advances the epoch for each batch, or error in its place."""


class Engines:
    """Keeps an engine between iterations. Iterations that overlap each get their own."""

    def __init__(self) -> None:
        self._spare: collections.deque[Engine] = collections.deque(maxlen=1)
        self._process = os.getpid()
        self._diagnosis = Diagnosis()

    def take(self, loader: Any) -> Engine:
        spare = self._take_spare()
        self._process = os.getpid()
        announce_process_group()
        try:
            return _native(loader, spare if isinstance(spare, NativeEngine) else None)
        except DeviceError:
            raise
        except (UnrecognisedError, Error) as error:
            obstacle = str(error).rstrip(".")
        if not isinstance(spare, WorkerEngine) or spare.device != loader.device:
            spare = WorkerEngine(loader.device, self._diagnosis)
        spare.obstacle = obstacle
        if loader.persistent_workers:  # As in PyTorch, a new iteration takes them from the last.
            self._spare.append(spare)
        return spare

    def give_back(self, engine: Engine) -> None:
        if self._process != os.getpid():
            return
        engine.stop()
        self._spare.append(engine)
        _warm.pop(self, None)
        _warm[self] = None
        for reference in _warm.keyrefs()[:-_WARM_LOADERS]:
            if (older := reference()) is not None:
                older._release()

    def _release(self) -> None:
        _warm.pop(self, None)
        if (spare := self._take_spare()) is not None:
            spare.release()
            self._spare.append(spare)

    def _take_spare(self) -> Engine | None:
        """In one step, since another loader's thread may be releasing it."""
        try:
            spare = self._spare.pop()
        except IndexError:
            return None
        return spare if self._process == os.getpid() else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Engines, ()


# The idle loaders that keep their threads, files and buffers, with the latest used last. Two are a
# trainer's and its validation's. A program with a loader for each of many tasks cannot keep all.
_warm: weakref.WeakKeyDictionary[Engines, None] = weakref.WeakKeyDictionary()
_WARM_LOADERS = 2


def _native(loader: Any, spare: NativeEngine | None) -> NativeEngine:
    recipe, settings = _recipe(loader), Settings.of(loader)
    if spare is not None and spare.suits(recipe, settings):
        return spare
    return NativeEngine(recipe, settings, spare)


def _recipe(loader: Any) -> Recipe:
    if not loader.defer:
        raise UnrecognisedError("defer is False")
    recipe = recognise(loader.dataset)
    if loader.batch_sampler is None:
        raise UnrecognisedError("batch_size is None")
    if not is_default_collate(loader.collate_fn):
        raise UnrecognisedError("collate_fn is not PyTorch's default")
    if _may_change_dataset(loader):
        raise UnrecognisedError("worker_init_fn may do more than seed the generators")
    return recipe


def _may_change_dataset(loader: Any) -> bool:
    """PyTorch calls worker_init_fn only in workers."""
    function = loader.worker_init_fn
    return bool(loader.num_workers) and function is not None and not only_seeds(function)
