"""Makes batches on Feedline's threads."""

import collections
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from feedline._errors import DataError, StorageError, warn
from feedline._runtime.feed import Feed
from feedline._sampling.ranks import ranks
from feedline.torch._datasets import Recipe, as_indices
from feedline.torch._head_start import with_head_start
from feedline.torch._order import Epoch, Step, seeded

_ROWS_IF_UNKNOWN = 32


class Settings(NamedTuple):
    """What a loader asks of its feed."""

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
        self.feed = Feed(
            self.source,
            recipe.ops,
            batch_size=settings.batch_size,
            device=settings.device,
            threads=settings.threads,
            allocate=None if gpu is None else functools.partial(_allocate_pinned, gpu),
        )

    def suits(self, recipe: Recipe, settings: Settings) -> bool:
        own = self.recipe
        is_same = (own.ops, self.settings, own.contents) == (recipe.ops, settings, recipe.contents)
        return is_same and hasattr(self, "feed")

    def explain(self, loader: Any) -> str:
        return f"Native: Feedline's threads make each batch.\n{self.feed.explain()}"

    def run(self, loader: Any, epoch: Epoch) -> "NativeBatches":
        return NativeBatches(self, loader, epoch)

    def stop(self) -> None:
        self.feed.discard()

    def release(self) -> None:
        """Ends the threads, and frees the files and buffers. Its source stays, for the next one."""
        vars(self).pop("feed", None)


class _Pending(NamedTuple):
    step: Step
    is_native: bool
    """Other indices than places in the data set mean whatever it makes of them."""


class NativeBatches:
    """One iteration. It keeps the feed supplied with steps, from the consumer's thread.

    Only a bad sample or an error of the sampler's takes a batch's place. After any other exception,
    the next call makes the same batch again.
    """

    def __init__(self, engine: NativeEngine, loader: Any, epoch: Epoch) -> None:
        self._engine = engine
        self._feed = engine.feed
        self._count = len(engine.source)
        self._dataset = loader.dataset
        self._timeout = loader.timeout
        self._epoch = epoch
        self._steps: Iterator[Step] | None = epoch.start()
        self._sampler_error: Exception | None = None
        self._pending: collections.deque[_Pending] = collections.deque()
        self._feed_is_in_step = True  # Whether it holds just the native ones of those.
        self._draw_ahead()

    @property
    def is_spent(self) -> bool:
        return not self._pending and self._sampler_error is None

    def __next__(self) -> list[Any]:
        if not self._pending:
            error, self._sampler_error = self._sampler_error, None
            raise error or StopIteration
        if not self._feed_is_in_step:
            self._push_again()
        step, is_native = self._pending[0]
        if is_native and self._timeout and not self._feed.wait(self._timeout):
            raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
        self._feed_is_in_step = False
        outcome = self._pop() if is_native else None
        self._draw_ahead(taken=1)
        self._pending.popleft()
        self._epoch.advance()
        self._feed_is_in_step = True
        if outcome is None:
            return self._from_dataset(step)
        return self._rescue(step, outcome) if isinstance(outcome, DataError) else outcome

    def _draw_ahead(self, taken: int = 0) -> None:
        while self._steps is not None and len(self._pending) - taken < self._feed.prefetch:
            try:
                step = next(self._steps)
            except StopIteration:
                self._steps = None
            except Exception as error:  # It is raised after the batches before it.
                self._steps, self._sampler_error = None, error
            else:
                self._push(step)

    def _push(self, step: Step) -> None:
        indices = as_indices(step.indices, self._count)  # A copy: a sampler may reuse its list.
        if indices is None:
            self._pending.append(_Pending(step, is_native=False))
        else:
            self._pending.append(_Pending(Step(indices, step.key), is_native=True))
            self._feed.push(indices, step.key)

    def _push_again(self) -> None:
        self._feed.discard()
        for step, is_native in self._pending:
            if is_native:
                self._feed.push(*step)

    def _pop(self) -> list[Any] | DataError:
        try:
            tensors = self._feed.to_torch(self._feed.pop())
        except StorageError:
            raise
        except DataError as error:
            return error.with_traceback(None)
        return [tensors[name] for name in self._engine.recipe.fields]

    def _rescue(self, step: Step, error: DataError) -> list[Any]:
        """A script that ran before must still run, and Pillow reads some files that we refuse."""
        try:
            batch = self._from_dataset(Step(step.indices.tolist(), step.key))
        except Exception as cause:
            raise error from cause
        warn(f"{error.name}: {error.cause}. Pillow read it, so its batch was made on one thread.")
        return batch

    def _from_dataset(self, step: Step) -> list[Any]:
        seed = int(np.ravel(step.key)[0])
        dataset = with_head_start(self._dataset, seeded(seed), [])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            batch = torch.utils.data.default_collate([dataset[i] for i in step.indices])
        settings = self._engine.settings
        if settings.pinned_for is None:
            return [each.to(settings.device) for each in batch]
        return [each.pin_memory() for each in batch]
