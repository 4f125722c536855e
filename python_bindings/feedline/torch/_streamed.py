"""The order of an IterableDataset, which is its own."""

import copy
from collections.abc import Iterator
from typing import Any

from feedline._errors import warn
from feedline._sampling.iterable import is_stateful
from feedline.torch._order import (
    FINISHED,
    YIELDED,
    Epoch,
    Order,
    State,
    Step,
    draw_seed,
    fork_of,
    length_of,
    require_keys,
    restore_generator,
    save_generator,
)


class StreamedOrder(Order):
    kind = "stream"

    def __init__(self, dataset: Any, generator: Any, persistent_workers: bool) -> None:
        self.dataset = dataset
        self.generator = generator
        self.persistent_workers = persistent_workers
        self.restored: State | None = None
        self.latest: StreamedEpoch | None = None

    def new_epoch(self, loader: Any) -> Epoch:
        if self.restored is not None and self.restored[YIELDED] == length_of(loader):
            self.restored = None  # It was saved at the last batch.
        return StreamedEpoch(self, loader.num_workers)

    def can_start_early(self) -> bool:
        return self.restored is None

    def save(self) -> State:
        if self.restored is not None:
            return copy.deepcopy(self.restored)
        return {YIELDED: 0, FINISHED: True} if self.latest is None else self.latest.save()

    def restore(self, state: State) -> None:
        if not state[FINISHED]:
            require_keys(state, YIELDED, "generator", "dataset")
        self.restored = None if state[FINISHED] else state
        self.latest = None


class StreamedEpoch(Epoch):
    def __init__(self, order: StreamedOrder, workers: int) -> None:
        self.skipped = 0
        """Batches to read and drop, to reach a restored position."""
        self._order = order
        # Workers read copies of the data set, so ours knows nothing of their progress.
        self._asks_dataset = not workers and is_stateful(order.dataset)
        self._yielded = 0
        self._finished = False
        self._generator = fork_of(order.generator)
        if order.restored is None and not (order.persistent_workers and order.latest):
            draw_seed(order.generator)

    def start(self) -> Iterator[Step]:
        saved, self._order.restored = self._order.restored, None
        self._order.latest = self
        if saved is not None:
            self._resume(saved)
        return iter(())

    def generator(self) -> Any:
        # No rank is mixed in: streams that shard themselves shuffle alike on every rank first.
        return self._generator.clone_state()

    def advance(self) -> None:
        self._yielded += 1

    def finish(self) -> None:
        self._finished = True

    def save(self) -> State:
        dataset = copy.deepcopy(self._order.dataset.state_dict()) if self._asks_dataset else None
        return {
            YIELDED: self._yielded,
            FINISHED: self._finished,
            "generator": save_generator(self._generator),
            "dataset": dataset,
        }

    def _resume(self, saved: State) -> None:
        self._yielded = saved[YIELDED]
        restore_generator(self._generator, saved["generator"])
        if self._asks_dataset and saved["dataset"] is not None:
            self._order.dataset.load_state_dict(saved["dataset"])
        elif self._yielded:
            self.skipped = self._yielded
            warn(
                f"resuming an iterable data set by reading and dropping {self.skipped} batches. It "
                "is immediate only with num_workers=0 and a data set that has state_dict()."
            )
