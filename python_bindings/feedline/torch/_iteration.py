"""One pass over a loader: it joins the order's epoch to an engine."""

import weakref
from typing import Any

from feedline.torch._engines import Batches


class Iteration:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        order = loader._order
        self._epoch = order.new_epoch(loader)
        self._batches: Batches | None = None
        self._is_over = False
        # This is when PyTorch first draws from the sampler, which decides its place among other
        # users of the generator.
        if loader.num_workers and order.can_start_early():
            self._start()

    def __iter__(self) -> "Iteration":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        try:
            if self._is_over:
                raise StopIteration
            batches = self._batches or self._start()
            batch = next(batches)
        except StopIteration:
            self._epoch.finish()
            self._end()
            raise
        # Lightning never asks for the end, and holds this iteration until it has the next.
        if batches.is_spent:
            self._end()
        return batch

    def _start(self) -> Batches:
        loader = self._loader
        engine = loader._engines.take(loader)
        self._give_back = weakref.finalize(self, loader._engines.give_back, engine)
        self._give_back.atexit = False
        batches: Batches = engine.run(loader, self._epoch)
        self._batches = batches
        return batches

    def _end(self) -> None:
        self._batches, self._is_over = None, True
        self._give_back()
