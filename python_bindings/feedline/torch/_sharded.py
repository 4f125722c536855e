"""The order of distributed=True: one permutation, dealt out as fl.Loader deals it."""

import collections
from collections.abc import Iterator, Sized
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from feedline._errors import ConfigError, warn
from feedline.torch._order import FINISHED, Epoch, Order, State, Step, launch, mix, seeded


class _Place(NamedTuple):
    epoch: int
    cursor: int
    """Samples of that epoch that all ranks together have delivered."""


class _Deal(NamedTuple):
    """One step of all ranks."""

    positions: NDArray[np.int64]
    """This rank's. Those past the epoch's end only fill the batch."""
    cursor: int
    """After it."""


class ShardedSampler(torch.utils.data.DistributedSampler, Order):  # type: ignore[misc]
    """Its base tells trainers that the data is shared out already.

    The ranks are looked up when they are needed, since a trainer may start them after it is made.
    """

    kind = "distributed"

    def __init__(
        self, dataset: Sized, batch_size: int, shuffle: bool, seed: int, drop_last: bool
    ) -> None:
        self.dataset = dataset
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.valid: Any = None
        self.delivered = self._next = _Place(0, 0)
        self._restored: _Place | None = None
        self._is_pinned = True  # Whether _next is known to be the same on all ranks.

    @property
    def rank(self) -> int:
        return (launch() or (0, 1))[0]

    @property
    def num_replicas(self) -> int:
        return (launch() or (0, 1))[1]

    @property
    def epoch(self) -> int:
        return self.delivered.epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration this epoch. A restored position in that same epoch is kept."""
        place = self._restored
        if place is None or place.epoch != epoch:
            place = _Place(int(epoch), 0)
        self.delivered = self._next = place
        self._is_pinned = True

    def __len__(self) -> int:
        world = self.num_replicas
        steps, tail = divmod(len(self.dataset), self.batch_size * world)
        return steps * self.batch_size + (0 if self.drop_last else -(-tail // world))

    def __iter__(self) -> Iterator[int]:
        """This rank's indices in the next iteration. It changes nothing."""
        indices, _ = self.permutation(self._next.epoch)
        for deal in self.deals(self._next.cursor):
            yield from indices.take(deal.positions, mode="wrap").tolist()

    def was_made_for(self, loader: Any) -> bool:
        """To any other loader it is an ordinary sampler."""
        is_batched_plainly = getattr(loader.batch_sampler, "sampler", None) is self
        sizes = (loader.batch_size, loader.drop_last)
        return is_batched_plainly and sizes == (self.batch_size, self.drop_last)

    def new_epoch(self, loader: Any) -> Epoch:
        return _ShardedEpoch(self)

    def can_start_early(self) -> bool:
        return False

    def save(self) -> State:
        finished = self.delivered.cursor == len(self.dataset)
        return {**self.delivered._asdict(), FINISHED: finished, **self._identity()}

    def restore(self, state: State) -> None:
        for name, own in self._identity().items():
            if state[name] != own:
                raise ConfigError(
                    f"the state was saved with {name}={state[name]}, and this loader has "
                    f"{name}={own}, so it would not resume the same order."
                )
        place = _Place(int(state["epoch"]), int(state["cursor"]))
        if not 0 <= place.cursor <= len(self.dataset):
            raise ValueError(place)
        self.delivered = self._restored = place
        self._next = _Place(place.epoch + 1, 0) if place.cursor == len(self.dataset) else place
        self._is_pinned = True

    def begin(self) -> _Place:
        if launch() is None:
            warn("distributed=True found no process group and no launcher: this is rank 0 of 1.")
        may_have_parted = self.shuffle and self.num_replicas > 1 and not self._is_pinned
        if may_have_parted and next(self.deals(self.delivered.cursor), None):
            warn(
                "an epoch was abandoned, and the next began without set_epoch(). If only some "
                "ranks did so, they now differ on the epoch. Call loader.sampler.set_epoch() "
                "before each one."
            )
        self.delivered, self._restored, self._is_pinned = self._next, None, False
        self._next = _Place(self.epoch + 1, 0)
        return self.delivered

    def permutation(self, epoch: int) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The index and the random key at each position."""
        # Unlike NumPy's newer generators, this one gives the same numbers in every release.
        random = np.random.RandomState(divmod(mix(self.seed, epoch), 2**32))
        count = len(self.dataset)
        keys = random.randint(2**64, size=count, dtype=np.uint64)
        return random.permutation(count) if self.shuffle else np.arange(count), keys

    def deals(self, cursor: int) -> Iterator[_Deal]:
        count, rank, world = len(self.dataset), self.rank, self.num_replicas
        least = self.batch_size * world if self.drop_last else 1
        while count - cursor >= least:
            rows = min(self.batch_size, -(-(count - cursor) // world))
            positions = cursor + rank * rows + np.arange(rows)
            cursor += rows * world
            yield _Deal(positions, cursor if count - cursor >= least else count)

    def _identity(self) -> State:
        return {"seed": str(self.seed), "shuffle": self.shuffle, "samples": len(self.dataset)}


class _ShardedEpoch(Epoch):
    def __init__(self, sampler: ShardedSampler) -> None:
        self._sampler = sampler
        self._ahead: collections.deque[_Deal] = collections.deque()

    def start(self) -> Iterator[Step]:
        self._start = self._sampler.begin()
        return self._steps(*self._sampler.permutation(self._start.epoch))

    def generator(self) -> Any:
        return seeded(mix(self._sampler.seed, self._sampler.rank, *self._start))

    def advance(self) -> None:
        if self._ahead:
            deal = self._ahead.popleft()
            self._sampler.delivered = _Place(self._start.epoch, deal.cursor)
            self._sampler.valid = torch.from_numpy(deal.positions < len(self._sampler.dataset))

    def _steps(self, indices: NDArray[np.int64], keys: NDArray[np.uint64]) -> Iterator[Step]:
        for deal in self._sampler.deals(self._start.cursor):
            self._ahead.append(deal)
            places = deal.positions % len(indices)
            yield Step(indices[places].tolist(), keys[places])
