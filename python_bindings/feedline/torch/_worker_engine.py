"""Makes batches in worker processes or on the caller's thread, and sends them to the device."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from feedline import _core
from feedline._prefetch import Prefetcher, prefetch
from feedline._prefetch.item import UploadedItem
from feedline.torch._diagnosis import Diagnosis
from feedline.torch._head_start import with_head_start
from feedline.torch._order import Epoch, Step, seeded
from feedline.torch._streamed import StreamedEpoch
from feedline.torch._worker import WorkerHooks

_PASSED_ON = (
    *("num_workers", "collate_fn", "timeout", "multiprocessing_context", "prefetch_factor"),
    *("persistent_workers", "pin_memory_device"),
)
_ROWS_IN_TRIAL = 32
_SECONDS_FOR_TRIAL = 60


class _Relay:
    """An iterable that lasts, for iterators that come and go."""

    def __init__(self) -> None:
        self.open: Callable[[], Iterator[Any]] = lambda: iter(())

    def __iter__(self) -> Iterator[Any]:
        return self.open()


class WorkerEngine:
    """It serves one iteration at a time, and keeps persistent workers and the device's ring."""

    def __init__(self, device: Any, diagnosis: Diagnosis) -> None:
        self.obstacle = ""
        self._diagnosis = diagnosis
        self.device = device
        self._persistent: Any = None
        self._indices = _Relay()
        self._host_batches = _Relay()
        self._prefetcher: Prefetcher | None = None
        self._uploader: _core.Uploader | None = None

    def explain(self, loader: Any) -> str:
        lines = [f"Not native: {self.obstacle}.", *self._explain_images(loader)]
        if self._uploads(loader):
            how = "through fl.prefetch" if loader.num_workers else "as it is asked for"
            lines.append(f"It goes to {self.device} {how}.")
        return "\n".join(lines)

    def run(self, loader: Any, epoch: Epoch) -> "WorkerBatches":
        after_each = functools.partial(self._diagnosis.warn_once, loader)
        return WorkerBatches(self._open(loader, epoch, epoch.start()), epoch, after_each)

    def stop(self) -> None:
        """Dropping an iteration is what stops PyTorch's workers."""

    def release(self) -> None:
        """Frees the device's ring. Persistent workers stay, since the user asked for them."""
        if self._persistent is None:
            self._prefetcher = self._uploader = None
            self._indices, self._host_batches = _Relay(), _Relay()

    def _explain_images(self, loader: Any) -> list[str]:
        if not loader.num_workers:
            notes: list[str] = []
            _dataset_for(loader, None, notes)
            lines = ["Your thread will make each batch."]
            lines += [f"Each image there is {note}." for note in dict.fromkeys(notes)]
        else:
            lines = [f"{loader.num_workers} workers will run your code, into recycled memory."]
        if not loader.defer:
            return lines
        if loader.num_workers and not self._diagnosis.is_known:
            self._try_a_batch(loader)
            if not self._diagnosis.is_known:
                return [*lines, "What they can defer will be known after the first batch."]
        obstacles = [f"Slow: {obstacle}." for obstacle in self._diagnosis.obstacles(loader)]
        return lines + (obstacles or ["Every image so far was deferred to Feedline's own code."])

    def _try_a_batch(self, loader: Any) -> None:
        """In a worker of its own. A stream is left alone, since reading it may use it up."""
        if isinstance(loader.dataset, torch.utils.data.IterableDataset):
            return
        hooks = WorkerHooks(loader, self._diagnosis)
        with contextlib.suppress(Exception):  # Its keys may not be numbers.
            rows: list[Any] = [*range(min(len(loader.dataset), _ROWS_IN_TRIAL))]
            trial = torch.utils.data.DataLoader(
                loader.dataset,
                **{"batch_size": None, "sampler": rows}
                if loader.batch_sampler is None
                else {"batch_sampler": [rows[: loader.batch_size]] * 2},
                num_workers=1,
                collate_fn=hooks.collate,
                worker_init_fn=hooks.start,
                multiprocessing_context=loader.multiprocessing_context,
                generator=seeded(0),
                timeout=_SECONDS_FOR_TRIAL,
            )
            for _ in trial:
                if self._diagnosis.is_known:
                    break

    def _open(self, loader: Any, epoch: Epoch, steps: Iterator[Step]) -> Iterator[Any]:
        inner = self._make_inner(loader, epoch) if self._persistent is None else self._persistent
        self._persistent = inner if loader.persistent_workers else None
        skipped = epoch.skipped if isinstance(epoch, StreamedEpoch) else 0
        relay = self._indices

        def open_batches() -> Iterator[Any]:
            indices = (step.indices for step in steps)
            relay.open = lambda: indices
            batches: Iterator[Any] = iter(inner)
            next(itertools.islice(batches, skipped, skipped), None)
            return batches

        if not self._uploads(loader):
            return open_batches()
        if loader.num_workers:
            return self._prefetch(open_batches)
        # On another thread, the data set would race with the trainer for the global generators.
        uploader = self._uploader = self._uploader or _core.uploader([str(self.device)], 1)
        # Unlike a generator, a map goes on after an exception.
        return map(lambda batch: UploadedItem(batch, uploader, "torch").open(), open_batches())  # noqa: C417

    def _uploads(self, loader: Any) -> bool:
        return self.device is not None and not (loader.pin_memory and self.device.type == "cpu")

    def _prefetch(self, open_batches: Callable[[], Iterator[Any]]) -> Iterator[Any]:
        if self._prefetcher is None:
            self._prefetcher = prefetch(self._host_batches, self.device, framework="torch")
        self._host_batches.open = open_batches
        return iter(self._prefetcher)

    def _make_inner(self, loader: Any, epoch: Epoch) -> Any:
        options = {name: getattr(loader, name) for name in _PASSED_ON}
        pins = loader.pin_memory and not self._uploads(loader)
        if loader.num_workers:
            for_cuda = pins and not loader.pin_memory_device and torch.cuda.is_available()
            hooks = WorkerHooks(loader, self._diagnosis, pins=for_cuda)
            options.update(worker_init_fn=hooks.start, collate_fn=hooks.collate)
        if isinstance(epoch, StreamedEpoch):
            options.update(batch_size=loader.batch_size, drop_last=loader.drop_last)
        elif loader.batch_sampler is None:
            options.update(batch_size=None, sampler=self._indices)
        else:
            options.update(batch_sampler=self._indices)
        if not (loader.in_order or loader.distributed):  # Ranks must agree on their place.
            options.update(in_order=False)
        return torch.utils.data.DataLoader(
            _dataset_for(loader, epoch.generator(), []),
            pin_memory=pins,
            generator=epoch.generator(),
            **options,
        )


class WorkerBatches:
    """One iteration."""

    is_spent = False  # Only asking for one more tells.

    def __init__(
        self, batches: Iterator[Any], epoch: Epoch, after_each: Callable[[], None]
    ) -> None:
        self._batches = batches
        self._after_each = after_each
        self._epoch = epoch

    def __next__(self) -> Any:
        try:
            batch = next(self._batches)
        except Exception as error:
            if _takes_a_batch(error):
                self._epoch.advance()
            raise
        self._epoch.advance()
        self._after_each()
        return batch


def _takes_a_batch(error: Exception) -> bool:
    """A time-out or a dead worker does not. PyTorch tells them from a sample's error in words."""
    is_the_loaders_own = isinstance(error, RuntimeError) and str(error).startswith("DataLoader ")
    return not (is_the_loaders_own or isinstance(error, StopIteration))


def _dataset_for(loader: Any, generator: Any, notes: list[str]) -> Any:
    if loader.num_workers or not loader.defer:
        return loader.dataset
    return with_head_start(loader.dataset, generator, notes)
