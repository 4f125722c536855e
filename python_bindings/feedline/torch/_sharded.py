"""The order of distributed=True, which is fl.Loader's, behind PyTorch's conventions."""

import collections
import functools
import json
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
import torch

from feedline import _core
from feedline._errors import ConfigError
from feedline._sampling.agreement import OwnSeed
from feedline._sampling.placement import Placement, RankOptions, order_options
from feedline._sampling.ranks import ranks
from feedline._sampling.sampler import BatchPlan, Sampler, SamplerCalls, SamplerContext
from feedline.torch._order import FINISHED, Epoch, Order, State, Step, mix, seeded

_NUMPY = "numpy"  # What a schedule calls _NumpyShuffle.


class _NumpyShuffle(Sampler):
    """The order and the keys that states of version 1 were saved in."""

    def __init__(self, shuffle: bool) -> None:
        self.is_random = shuffle

    def batches(self, context: SamplerContext) -> Iterator[BatchPlan]:
        # Unlike NumPy's newer generators, this one gives the same numbers in every release.
        random = np.random.RandomState(divmod(mix(context.seed, context.epoch), 2**32))
        keys = random.randint(2**64, size=context.samples, dtype=np.uint64)
        order = random.permutation(context.samples) if self.is_random else np.arange(len(keys))
        for plan in context.deal(range(context.samples)):
            yield plan._replace(indices=order[plan.indices], keys=keys[plan.indices])


class ShardedSampler(torch.utils.data.DistributedSampler, Order):  # type: ignore[misc]
    """Its base tells trainers that the data is shared out already."""

    kind = "distributed"
    version = 2

    def __init__(
        self, dataset: Sized, batch_size: int, shuffle: bool, drop_last: bool, seed: OwnSeed
    ) -> None:
        self.dataset = dataset
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.drop_last = drop_last
        self.latest_valid: list[int] | None = None
        self.latest: _ShardedEpoch | None = None
        self._own_seed = seed
        self._place()

    @property
    def rank(self) -> int:
        return ranks()[0]

    @property
    def num_replicas(self) -> int:
        return ranks()[1]

    @property
    def seed(self) -> int:
        return self.placement.native.seed()

    @seed.setter
    def seed(self, seed: int) -> None:
        self._own_seed = OwnSeed(seed, is_given=True)
        self._place_again(seed)

    @property
    def epoch(self) -> int:
        return self.placement.native.position().epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration this epoch. A restored position in that same epoch is kept."""
        self.placement.set_epoch(int(epoch))

    def __len__(self) -> int:
        return sum(len(step[0]) for step in iter(self.current().placed().epoch_steps().next, None))

    def __iter__(self) -> Iterator[int]:
        """This rank's indices in the next iteration. It changes nothing."""
        return (index for batch in self.batches() for index in batch)

    def batches(self) -> Iterator[list[int]]:
        return (step[0] for step in iter(self.current().seeded().upcoming_steps().next, None))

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
        native = self.current().seeded()
        native.save()  # It refuses a seed that the ranks do not share.
        return self._state_at(native.position())

    def _state_at(self, at: _core.Position) -> State:
        cursor = len(self.dataset) if at.finished else at.cursor
        return {"epoch": at.epoch, "cursor": cursor, FINISHED: at.finished, **self._identity()}

    def restore(self, state: State) -> None:
        if self._own_seed.is_given:
            self.placement.seeded()  # The state has rank 0's.
        for name, own in self._identity().items():
            if state[name] != own and (name != "seed" or self._own_seed.is_given):
                raise ConfigError(
                    f"the state was saved with {name}={state[name]}, and this loader has "
                    f"{name}={own}, so it would not resume the same order."
                )
        epoch, cursor, seed = (int(state[name]) for name in ("epoch", "cursor", "seed"))
        if not 0 <= cursor <= len(self.dataset):
            raise ValueError(cursor)
        if state["version"] != self.version:
            self.version = state["version"]
            self._place(seed)
        shuffle = _NUMPY if self.version == 1 else "global" if self.shuffle else "none"
        place = {"epoch": epoch, "cursor": cursor, "finished": cursor == len(self.dataset)}
        identity = {**self._identity(), "seed": str(seed), "shuffle": shuffle, "fingerprint": "0"}
        self.current().set_epoch(epoch + 1)  # So that no earlier call can keep a finished epoch.
        self.placement.restore(json.dumps({"version": 1, **place, **identity}))
        self.latest = None

    def current(self) -> Placement[_core.Schedule]:
        """The placement, which is a new one if the data set's length or `shuffle` has changed."""
        if (len(self.dataset), self.shuffle) != self._placed_for:
            self._place_again(self.placement.seeded().seed())
        return self.placement

    def _place_again(self, seed: int) -> None:
        epoch = self.placement.native.next_epoch()
        self._place(seed)
        self.placement.set_epoch(epoch)

    def _place(self, settled_seed: int | None = None) -> None:
        self._placed_for, self.latest = (len(self.dataset), self.shuffle), None
        old = SamplerCalls(_NumpyShuffle(self.shuffle), _NUMPY) if self.version == 1 else None
        seed = self._own_seed if settled_seed is None else OwnSeed(settled_seed, True)
        last_batch = "drop" if self.drop_last else "short"
        options = order_options(self.batch_size, self.shuffle, seed, None, last_batch, old)
        make = functools.partial(_core.schedule, len(self.dataset), options)
        unsettled = seed if settled_seed is None else None
        self.placement = Placement(make, RankOptions(None, None, True), unsettled)

    def _identity(self) -> State:
        return {"seed": str(self.seed), "shuffle": self.shuffle, "samples": len(self.dataset)}

    def __getstate__(self) -> dict[str, Any]:
        """The placement belongs to this process, so a copy gets only where the next pass starts."""
        at = self.placement.native.upcoming()
        is_fresh = at.epoch == at.cursor == 0 and self.version != 1
        place = None if is_fresh else {**self._state_at(at), "version": self.version}
        return {**vars(self), "placement": place, "latest": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._place(None if state["placement"] is None else int(state["placement"]["seed"]))
        if state["placement"] is not None:
            self.restore(state["placement"])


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
        self._sampler = sampler
        self._is_empty = True
        self._ahead: collections.deque[tuple[list[int], _core.Position]] = collections.deque()

    def start(self) -> Iterator[Step]:
        self._pass = self._sampler.current().begin_pass()
        schedule = self._pass.native
        steps = schedule.upcoming_steps()
        schedule.begin_pass()
        at = schedule.position()
        self._key = mix(schedule.seed(), self._sampler.rank, at.epoch, at.cursor)
        self._sampler.latest = self
        return self._steps(steps)

    def generator(self) -> Any:
        return seeded(self._key)

    def advance(self) -> None:
        if not self._ahead:
            return
        valid, after = self._ahead.popleft()
        self._sampler.latest_valid = valid
        if self._sampler.latest is self:
            self._pass.native.advance(after)
        self._pass.check_rank(is_last=after.finished)
        self._pass.advance()

    def finish(self) -> None:
        self._pass.finish()

    def _steps(self, steps: _core.StepStream) -> Iterator[Step]:
        for indices, keys, valid, after in iter(steps.next, None):
            self._is_empty = False
            self._ahead.append((valid, after))
            yield Step(indices, keys)
        if self._is_empty and self._sampler.latest is self:
            self._pass.native.finish_pass()
