"""Makes batches on Feedline's threads."""

import collections
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from feedline._errors import DataError, warn
from feedline._feed import Feed
from feedline.torch._datasets import Recipe, as_indices
from feedline.torch._head_start import with_head_start
from feedline.torch._order import Step, seeded

_ROWS_IF_UNKNOWN = 32


class Settings(NamedTuple):
    """What a loader asks of its feed."""

    batch_size: int
    device: str
    pinned: bool
    threads: int | None

    @classmethod
    def of(cls, loader: Any) -> "Settings":
        rows = getattr(loader.batch_sampler, "batch_size", None)
        device = str(loader.device or "cpu")
        pinned = bool(loader.pin_memory) and device == "cpu" and torch.cuda.is_available()
        rows = rows if isinstance(rows, int) and rows > 0 else _ROWS_IF_UNKNOWN
        return cls(rows, device, pinned, loader.threads)


def _allocate_pinned(size: int) -> Any:
    """PyTorch's allocator holds a block back until the user's non_blocking copies are done."""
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
        self.feed = Feed(
            self.source,
            recipe.ops,
            batch_size=settings.batch_size,
            device=settings.device,
            threads=settings.threads,
            allocate=_allocate_pinned if settings.pinned else None,
        )

    def suits(self, recipe: Recipe, settings: Settings) -> bool:
        own = self.recipe
        return (own.ops, self.settings, own.contents) == (recipe.ops, settings, recipe.contents)

    def explain(self) -> str:
        return f"Native: Feedline's threads make each batch.\n{self.feed.explain()}"

    def stop(self) -> None:
        self.feed.discard()


class NativeBatches:
    """One iteration. It keeps the feed supplied with steps, from the consumer's thread."""

    def __init__(self, engine: NativeEngine, loader: Any, steps: Iterator[Step]) -> None:
        self._engine = engine
        self._feed = engine.feed
        self._count = len(engine.source)
        self._dataset = loader.dataset
        self._timeout = loader.timeout
        self._steps: Iterator[Step] | None = steps
        self._sampler_error: Exception | None = None
        self._ahead: collections.deque[tuple[Step, bool]] = collections.deque()  # And if pushed.
        self._push()

    @property
    def is_spent(self) -> bool:
        return not self._ahead and self._sampler_error is None

    def __iter__(self) -> "NativeBatches":
        return self

    def __next__(self) -> list[Any]:
        if not self._ahead:
            error, self._sampler_error = self._sampler_error, None
            raise error or StopIteration
        step, was_pushed = self._ahead[0]
        if was_pushed and self._timeout and not self._feed.wait(self._timeout):
            raise TimeoutWaitingError(f"DataLoader timed out after {self._timeout} seconds")
        outcome = self._pop() if was_pushed else None
        self._ahead.popleft()
        self._push()
        if outcome is None:  # Such indices mean whatever the data set makes of them.
            return self._from_dataset(step)
        if isinstance(outcome, DataError):
            return self._rescue(step, outcome)
        return outcome

    def _push(self) -> None:
        while self._steps is not None and len(self._ahead) < self._feed.prefetch:
            try:
                step = next(self._steps)
            except StopIteration:
                self._steps = None
            except Exception as error:  # It is raised after the batches before it.
                self._steps, self._sampler_error = None, error
            else:
                indices = as_indices(step.indices, self._count)
                if indices is not None:
                    self._feed.push(indices, step.key)
                    step = Step(indices, step.key)  # A sampler may reuse its list.
                self._ahead.append((step, indices is not None))

    def _pop(self) -> list[Any] | DataError:
        try:
            tensors = self._feed.to_torch(self._feed.pop())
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
        return [
            each.pin_memory() if settings.pinned else each.to(settings.device) for each in batch
        ]


class TimeoutWaitingError(RuntimeError):
    """The batch is not lost: the next call waits for it again."""
