"""Makes batches on Feedline's threads."""

import collections
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, cast

import torch

import feedline as fl
from feedline import _core
from feedline._callbacks.callback import Callback
from feedline._errors import DataError, StorageError, warn
from feedline._sampling.ranks import ranks
from feedline.torch._datasets import Recipe, as_indices
from feedline.torch._head_start import with_head_start
from feedline.torch._order import Epoch, Step, seeded

_ALIGNMENT = 256
_ROWS_IF_UNKNOWN = 32


class Settings(NamedTuple):
    """What a loader asks of its engine."""

    batch_size: int
    device: str
    pinned_for: int | None
    """The GPU in whose context to pin host batches, if they are to be pinned."""
    threads: int | None
    ranks: tuple[int, int]
    """They decide this process's share of the cores."""

    @classmethod
    def of(cls, loader: Any) -> "Settings":
        rows = getattr(loader.batch_sampler, "batch_size", loader.batch_size)
        device = str(loader.device or "cpu")
        pinned = bool(loader.pin_memory) and device == "cpu" and torch.cuda.is_available()
        rows = rows if isinstance(rows, int) and rows > 0 else _ROWS_IF_UNKNOWN
        gpu = torch.cuda.current_device() if pinned else None
        return cls(rows, device, gpu, loader.threads, ranks())


def _allocate_pinned(gpu: int, size: int) -> Any:
    """PyTorch's allocator holds a block back until the user's non_blocking copies are done.

    Our threads call this too. Their current GPU is 0, where pinning would open a context.
    """
    with torch.cuda.device(gpu):
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)


class PinningLoader(fl.Loader):
    """A loader whose host batches may lie in buffers from `allocate`, which gives uint8 tensors."""

    def __init__(
        self,
        source: fl.Source,
        ops: list[fl.Op],
        allocate: Callable[[int], Any] | None,
        **rest: Any,
    ) -> None:
        self._new_tensor: Any = allocate
        self._buffers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._allocate = None if allocate is None else Callback(self, PinningLoader._new_buffer)
        super().__init__(source, ops, **rest)

    def to_torch(self, batch: fl.Batch, names: Iterable[str]) -> list[Any]:
        """Views of the buffers, so that PyTorch's allocator learns of each copy that reads them."""
        return [self._view(batch[name]) for name in names]

    def _new_buffer(self, size: int) -> tuple[Any, int]:
        buffer = self._new_tensor(size)
        if buffer.data_ptr() % _ALIGNMENT != 0:
            buffer = self._new_tensor(size + _ALIGNMENT)
            buffer = buffer[-buffer.data_ptr() % _ALIGNMENT :][:size]
        self._buffers[buffer.data_ptr()] = buffer
        return buffer, buffer.data_ptr()

    def _view(self, tensor: fl.Tensor) -> Any:
        buffer = self._buffers.get(tensor.data_ptr())
        if buffer is None:
            return tensor.to_torch()
        return buffer.view(getattr(torch, tensor.dtype)).as_strided(tensor.shape, tensor.strides)


class _OtherIndicesError(Exception):
    """A step whose indices are no places in the data set, which makes of them what it likes."""


class _StepSampler(fl.Sampler):
    """Gives the loader the steps of one epoch after another."""

    is_random = False

    def __init__(self) -> None:
        self.follow(iter(()))

    def follow(self, steps: Iterator[Step]) -> None:
        self._steps = steps
        self.pending: collections.deque[Step] = collections.deque()
        self.has_ended = False

    def batches(self, context: fl.SamplerContext) -> Iterator[fl.BatchPlan]:
        for step in self._steps:
            indices = as_indices(step.indices, context.samples)  # A copy: lists may be reused.
            self.pending.append(step if indices is None else Step(indices, step.key))
            if indices is None:
                raise _OtherIndicesError
            key = step.key
            yield fl.BatchPlan(
                indices, _core.derive_keys(key, len(indices)) if isinstance(key, int) else key
            )
        self.has_ended = True


class NativeEngine:
    """It serves one iteration at a time, and outlasts them."""

    def __init__(self, recipe: Recipe, settings: Settings, earlier: "NativeEngine | None") -> None:
        self.recipe = recipe
        self.settings = settings
        if earlier is not None and earlier.recipe.contents == recipe.contents:
            self.source: Any = earlier.source
        else:
            self.source = recipe.make_source()
        gpu = settings.pinned_for
        self.steps = _StepSampler()
        self.loader = PinningLoader(
            self.source,
            recipe.ops,
            None if gpu is None else functools.partial(_allocate_pinned, gpu),
            batch_size=settings.batch_size,
            sampler=self.steps,
            seed=0,  # The steps bring their own keys, and are this rank's already.
            distributed=False,
            device=settings.device,
            threads=settings.threads,
        )

    def suits(self, recipe: Recipe, settings: Settings) -> bool:
        own = self.recipe
        is_same = (own.ops, self.settings, own.contents) == (recipe.ops, settings, recipe.contents)
        return is_same and hasattr(self, "loader")

    def explain(self, loader: Any) -> str:
        _order, _, rest = self.loader.explain().partition("\n")
        return f"Native: Feedline's threads make each batch.\n{rest}"

    def run(self, loader: Any, epoch: Epoch) -> "NativeBatches":
        return NativeBatches(self, loader, epoch)

    def stop(self) -> None:
        self.steps.follow(iter(()))

    def release(self) -> None:
        """Ends the threads, and frees the files and buffers. Its source stays, for the next one."""
        vars(self).pop("loader", None)


class NativeBatches:
    """One iteration.

    Only a bad sample or an error of the sampler's takes a batch's place. After any other exception,
    the next call gives the same batch.
    """

    def __init__(self, engine: NativeEngine, loader: Any, epoch: Epoch) -> None:
        self._engine = engine
        self._dataset = loader.dataset
        self._timeout = loader.timeout
        self._epoch = epoch
        self._taken: fl.Batch | None = None
        engine.steps.follow(epoch.start())
        self._batches = cast(_core.Epoch, iter(engine.loader))
        self._batches.wait(0)  # It begins the pass, and draws the first steps.

    @property
    def is_spent(self) -> bool:
        return self._engine.steps.has_ended and not self._engine.steps.pending

    def __next__(self) -> list[Any]:
        try:
            tensors = self._take()
        except _OtherIndicesError:
            return self._from_dataset(self._advance())
        except DataError as error:
            if isinstance(error, StorageError) or not self._engine.steps.pending:
                raise
            return self._rescue(self._advance(), error.with_traceback(None))
        self._advance()
        return tensors

    def _take(self) -> list[Any]:
        if self._taken is None:
            if self._timeout and not self._batches.wait(self._timeout):
                raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
            self._taken = next(self._batches)
        return self._engine.loader.to_torch(self._taken, self._engine.recipe.fields)

    def _advance(self) -> Step:
        self._taken = None
        step = self._engine.steps.pending.popleft()
        self._epoch.advance()
        return step

    def _rescue(self, step: Step, error: DataError) -> list[Any]:
        """A script that ran before must still run, and Pillow reads some files that we refuse."""
        try:
            batch = self._from_dataset(Step(step.indices.tolist(), step.key))
        except Exception as cause:
            raise error from cause
        warn(f"{error.name}: {error.cause}. Pillow read it, so its batch was made on one thread.")
        return batch

    def _from_dataset(self, step: Step) -> list[Any]:
        seed = step.key if isinstance(step.key, int) else step.key[0]
        dataset = with_head_start(self._dataset, seeded(seed), [])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            batch = torch.utils.data.default_collate([dataset[i] for i in step.indices])
        settings = self._engine.settings
        if settings.pinned_for is None:
            return [each.to(settings.device) for each in batch]
        return [each.pin_memory() for each in batch]
