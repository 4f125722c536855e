"""The order of distributed=True: one permutation, dealt out as fl.Loader deals it."""

import collections
from collections.abc import Iterator, Sized
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from feedline import _core
from feedline._errors import ConfigError
from feedline._sampling.agreement import Agreement, OwnSeed, Pass, Sharding, make_agreement
from feedline._sampling.ranks import (
    BEGAN_TOO_EARLY,
    process_group,
    ranks,
    require_known_rank,
    warn_if_alone,
)
from feedline.torch._order import FINISHED, Epoch, Order, State, Step, mix, seeded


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
    Its seed yields to rank 0's, and one that was drawn also to a state's.
    """

    kind = "distributed"

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        shuffle: bool,
        drop_last: bool,
        seed: OwnSeed,
    ) -> None:
        self.dataset = dataset
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.drop_last = drop_last
        self.seed, self._is_seed_given = seed
        self.valid: Any = None
        self.delivered = self._next = _Place(0, 0)
        self._is_seed_settled = False
        self._restored: _Place | None = None
        self._latest: _ShardedEpoch | None = None  # Unless the next epoch was named since.
        self._agreement: Agreement | None = None
        self._join()

    @property
    def rank(self) -> int:
        return ranks()[0]

    @property
    def num_replicas(self) -> int:
        return ranks()[1]

    @property
    def epoch(self) -> int:
        return self.delivered.epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration this epoch. A restored position in that same epoch is kept."""
        self._restored = self._looked_at() or self._restored
        place = self._restored
        if place is None or place.epoch != epoch:
            place = _Place(int(epoch), 0)
        self.delivered = place
        self._pin(place)

    def __len__(self) -> int:
        return sum(len(deal.positions) for deal in self.deals(0))

    def __iter__(self) -> Iterator[int]:
        """This rank's indices in the next iteration. It changes nothing."""
        return (index for batch in self.batches() for index in batch)

    def batches(self) -> Iterator[list[int]]:
        self._settle_seed()
        place = self._looked_at() or self._next
        indices, _ = self.permutation(place.epoch)
        for deal in self.deals(place.cursor):
            yield indices.take(deal.positions, mode="wrap").tolist()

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
        self._settle_seed()
        finished = self.delivered.cursor == len(self.dataset)
        return {**self.delivered._asdict(), FINISHED: finished, **self._identity()}

    def restore(self, state: State) -> None:
        if self._is_seed_given:
            self._settle_seed()  # The state has rank 0's.
        for name, own in self._identity().items():
            if state[name] != own and (name != "seed" or self._is_seed_given):
                raise ConfigError(
                    f"the state was saved with {name}={state[name]}, and this loader has "
                    f"{name}={own}, so it would not resume the same order."
                )
        place = _Place(int(state["epoch"]), int(state["cursor"]))
        if not 0 <= place.cursor <= len(self.dataset):
            raise ValueError(place)
        self.seed, self._is_seed_settled = int(state["seed"]), True
        self.delivered = self._restored = place
        self._pin(_Place(place.epoch + 1, 0) if place.cursor == len(self.dataset) else place)

    def begin(self, epoch: "_ShardedEpoch") -> tuple[_Place, Pass | None]:
        warn_if_alone()
        self._settle_seed()
        looked_at, latest = self._looked_at(), self._latest
        is_abandoned = latest is not None and not latest.is_spent and looked_at is None
        if is_abandoned and self._agreement is None and self.shuffle and self.num_replicas > 1:
            raise ConfigError(
                "an epoch was abandoned, and without a process group there is no telling whether "
                "every rank did so. Call loader.sampler.set_epoch() before each epoch."
            )
        place = looked_at or self._next
        checked = None if self._agreement is None else self._agreement.begin(self.seed, *place)
        epoch.follows_a_look = looked_at is not None
        self.delivered, self._next = place, _Place(place.epoch + 1, 0)
        self._restored, self._latest = None, epoch
        return place, checked

    def permutation(self, epoch: int) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
        """The index and the random key at each position."""
        # Unlike NumPy's newer generators, this one gives the same numbers in every release.
        random = np.random.RandomState(divmod(mix(self.seed, epoch), 2**32))
        count = len(self.dataset)
        keys = random.randint(2**64, size=count, dtype=np.uint64)
        return random.permutation(count) if self.shuffle else np.arange(count), keys

    def deals(self, cursor: int) -> Iterator[_Deal]:
        count, (rank, world) = len(self.dataset), ranks()
        step = self.batch_size * world
        end = count - (count - cursor) % step if self.drop_last else count
        while cursor < end:
            first, rows, taken = _core.deal(end - cursor, self.batch_size, rank, world)
            positions = cursor + first + np.arange(rows)
            cursor += taken
            yield _Deal(positions, cursor if cursor < end else count)

    def _looked_at(self) -> _Place | None:
        """Where the latest iteration began, if it was a look that the other ranks may lack."""
        latest = self._latest
        if latest is None or latest.is_spent or latest.batches > 1 or latest.follows_a_look:
            return None
        return latest.start_place if self.num_replicas > 1 else None

    def _pin(self, place: _Place) -> None:
        self._next, self._latest = place, None
        if self._agreement is not None:
            self._agreement.pin()

    def _join(self) -> None:
        if self._agreement is None:
            sharding = Sharding(*ranks(), len(self.dataset), self.batch_size, self.shuffle)
            own = None if self._is_seed_settled else OwnSeed(self.seed, self._is_seed_given)
            self._agreement = make_agreement(process_group(), sharding, own)

    def _settle_seed(self) -> None:
        self._join()
        if self._is_seed_settled or self.num_replicas == 1:
            return
        seed = None if self._agreement is None else self._agreement.seed()
        if seed is not None:
            self.seed, self._is_seed_settled = seed, True
        elif self.shuffle and not self._is_seed_given:
            raise ConfigError(
                f"the {self.num_replicas} ranks must shuffle alike, and without a process group "
                "they cannot agree on a seed. Pass the same seed= to each."
            )

    def _identity(self) -> State:
        return {"seed": str(self.seed), "shuffle": self.shuffle, "samples": len(self.dataset)}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_agreement": None, "_latest": None}  # They belong to this process.


class ShardedBatches(torch.utils.data.BatchSampler):  # type: ignore[misc]
    """The sampler's own batches: the last two may both be short, so that ranks take equal steps."""

    def __iter__(self) -> Iterator[list[int]]:
        batches: Iterator[list[int]] = self.sampler.batches()
        return batches

    def __len__(self) -> int:
        step = self.batch_size * self.sampler.num_replicas
        steps, tail = divmod(len(self.sampler.dataset), step)
        return int(steps + (tail > 0 and not self.drop_last))


class _ShardedEpoch(Epoch):
    def __init__(self, sampler: ShardedSampler) -> None:
        self.batches = 0
        self.is_spent = self.follows_a_look = False
        self._sampler = sampler
        self._ahead: collections.deque[_Deal] = collections.deque()
        self._pass: Pass | None = None

    def start(self) -> Iterator[Step]:
        self.start_place, self._pass = self._sampler.begin(self)
        self._ranks = ranks()
        self.is_spent = next(self._sampler.deals(self.start_place.cursor), None) is None
        return self._steps(*self._sampler.permutation(self.start_place.epoch))

    def generator(self) -> Any:
        return seeded(mix(self._sampler.seed, self._sampler.rank, *self.start_place))

    def advance(self) -> None:
        if not self._ahead:
            return
        sampler, deal = self._sampler, self._ahead.popleft()
        sampler.delivered = _Place(self.start_place.epoch, deal.cursor)
        sampler.valid = torch.from_numpy(deal.positions < len(sampler.dataset))
        self.batches += 1
        self.is_spent = deal.cursor == len(sampler.dataset)
        if self._pass is not None:
            self._pass.advance()
        elif ranks() != self._ranks:
            raise ConfigError(BEGAN_TOO_EARLY)
        elif self.batches == 2 or self.is_spent:
            require_known_rank()

    def finish(self) -> None:
        if self._pass is not None:
            self._pass.finish()

    def _steps(self, indices: NDArray[np.int64], keys: NDArray[np.uint64]) -> Iterator[Step]:
        for deal in self._sampler.deals(self.start_place.cursor):
            self._ahead.append(deal)
            places = deal.positions % len(indices)
            yield Step(indices[places].tolist(), keys[places])
