"""One pass over a loader: it joins the order's epoch to an engine."""

import weakref
from collections.abc import Iterator
from typing import Any

from feedline._errors import DeviceError
from feedline.torch._native_engine import NativeBatches, NativeEngine, TimeoutWaitingError


class Iteration:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._epoch = loader._order.new_epoch(loader)
        self._batches: Iterator[Any] | None = None
        # This is when PyTorch first draws from the sampler, which decides its place among other
        # users of the generator.
        if loader.num_workers and loader._order.can_start_early():
            self._start()

    def __iter__(self) -> "Iteration":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        batches = self._start() if self._batches is None else self._batches
        try:
            batch = next(batches)
        except StopIteration:
            self._epoch.finish()
            self._end()
            raise
        except (TimeoutWaitingError, DeviceError):
            raise
        except Exception:  # It takes the place of its batch.
            self._epoch.advance()
            raise
        self._epoch.advance()
        # Lightning never asks for the end, and holds this iteration until it has the next.
        if isinstance(batches, NativeBatches) and batches.is_spent:
            self._end()
        return batch

    def _start(self) -> Iterator[Any]:
        loader = self._loader
        engine = loader._engines.take(loader)
        self._give_back = weakref.finalize(self, loader._engines.give_back, engine)
        self._give_back.atexit = False
        steps = self._epoch.start()
        if isinstance(engine, NativeEngine):
            self._batches = NativeBatches(engine, loader, steps)
        else:
            self._batches = engine.run(loader, self._epoch, steps)
        return self._batches

    def _end(self) -> None:
        self._batches = iter(())
        self._give_back()
