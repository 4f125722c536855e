"""The order of a PyTorch sampler.

It draws from the generators just as PyTorch's loader does, so a seed gives the same order. To
resume, it puts the generators back as they were when the epoch began, and draws the epoch again.
"""

import collections
import contextlib
import copy
import inspect
import itertools
import json
import random
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from feedline._errors import warn
from feedline._sampling.iterable import is_stateful, samplers_in
from feedline._sampling.ranks import ranks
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
    mix,
    require_keys,
    restore_generator,
    save_generator,
    seeded,
)

_EPOCH_KEYS = ("epoch", "seed", "rank", "length", "generators_at_start", "checksum", "samplers")


class SampledOrder(Order):
    kind = "sampler"

    def __init__(self, sampler: Any, generator: Any, persistent_workers: bool) -> None:
        self.sampler = sampler
        self.generator = generator
        self.persistent_workers = persistent_workers
        self.restored: State | None = None
        self.last_seed: int | None = None
        self.latest: _SampledEpoch | None = None

    def new_epoch(self, loader: Any) -> Epoch:
        return _SampledEpoch(self, loader.num_workers)

    def can_start_early(self) -> bool:
        # Lightning, for one, calls set_epoch() after iter().
        return self.restored is None and not self._having("set_epoch")

    def save(self) -> State:
        if self.restored is not None:
            return copy.deepcopy(self.restored)
        place = {YIELDED: 0, FINISHED: True} if self.latest is None else self.latest.save()
        generators = [save_generator(generator) for generator in self.own_generators()]
        return {**place, "generators": generators}

    def restore(self, state: State) -> None:
        require_keys(state, YIELDED, FINISHED, "generators")
        if "seed" in state or not state[FINISHED]:
            require_keys(state, *_EPOCH_KEYS)
        self.restored = state
        self.last_seed = int(state["seed"]) if "seed" in state else None
        for generator, text in zip(self.own_generators(), state["generators"], strict=False):
            restore_generator(generator, text)
        if not state[FINISHED] and state["epoch"] is not None:
            for sampler in self._having("set_epoch"):
                sampler.set_epoch(state["epoch"])

    def own_generators(self) -> list[Any]:
        found = [self.generator, *(sampler.generator for sampler in self._having("generator"))]
        return [generator for generator in found if isinstance(generator, torch.Generator)]

    def stateful_samplers(self) -> list[Any]:
        return [sampler for sampler in samplers_in(self.sampler) if is_stateful(sampler)]

    def is_pytorchs(self) -> bool:
        """Whether all its samplers are, which draw from no generator but PyTorch's."""
        return all(type(each).__module__.startswith("torch.") for each in samplers_in(self.sampler))

    def epoch(self) -> int | None:
        """What set_epoch() was last given, if a sampler tells."""
        epochs = (getattr(sampler, "epoch", None) for sampler in self._having("set_epoch"))
        return next((epoch for epoch in epochs if isinstance(epoch, int)), None)

    def rank(self) -> int:
        """The sampler's comes first: ranks that share a model's layers must share their batch."""
        stated = (sampler.rank for sampler in self._having("rank"))
        return next((rank for rank in stated if isinstance(rank, int)), ranks()[0])

    def _having(self, name: str) -> list[Any]:
        return [sampler for sampler in samplers_in(self.sampler) if hasattr(sampler, name)]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "latest": None}  # It holds a running generator.


class _Mark(NamedTuple):
    """The sampler just after it gave a batch."""

    checksum: int | None
    states: list[Any]


class _SampledEpoch(Epoch):
    def __init__(self, order: SampledOrder, workers: int) -> None:
        self._order = order
        self._workers = workers
        self._batches: Any = None  # The sampler's iterator, once it is open.
        self._worker_generator = None
        self._yielded = 0
        self._finished = False
        self._mark = _Mark(None, [])
        self._marks_ahead: collections.deque[_Mark] = collections.deque()
        self._is_seeded = order.restored is None or order.restored[FINISHED]
        if self._is_seeded:
            self._draw_seed()

    def start(self) -> Iterator[Step]:
        order = self._order
        saved, order.restored = order.restored, None
        self._rank, self._length = order.rank(), length_of(order.sampler)
        if saved is None or not self._resume(saved):
            if not self._is_seeded:
                self._draw_seed()
            if self._batches is None or self._workers or self._epoch != order.epoch():
                self._open()
        order.latest, order.last_seed = self, self._seed
        self._key = mix(self._seed, self._rank, self._epoch or 0)
        return self._steps(self._yielded)

    def generator(self) -> Any:
        if self._worker_generator is not None and self._rank == 0:
            return self._worker_generator.clone_state()
        return seeded(mix(self._key, self._yielded))

    def advance(self) -> None:
        if self._marks_ahead:  # Otherwise the sampler itself raised.
            self._mark = self._marks_ahead.popleft()
            self._yielded += 1

    def finish(self) -> None:
        self._finished = True

    def save(self) -> State:
        return {
            YIELDED: self._yielded,
            FINISHED: self._finished,
            "epoch": self._epoch,
            "seed": str(self._seed),
            "rank": self._rank,
            "length": self._length,
            "generators_at_start": self._generators_at_start,
            "global_generators_at_start": self._global_generators_at_start,
            "checksum": self._mark.checksum,
            "samplers": self._mark.states,
        }

    def _draw_seed(self) -> None:
        order = self._order
        if order.persistent_workers and order.last_seed is not None:
            self._seed = mix(order.last_seed)  # PyTorch draws only for its first epoch.
            return
        # PyTorch calls iter() before it draws, and with workers once more afterwards.
        if not inspect.isgeneratorfunction(type(order.sampler).__iter__):
            self._open()
        self._worker_generator = fork_of(order.generator)
        self._seed = draw_seed(order.generator)

    def _generators(self) -> list[Any]:
        return [torch.default_generator, *self._order.own_generators()]

    def _open(self) -> None:
        self._generators_at_start = [save_generator(each) for each in self._generators()]
        self._global_generators_at_start = (
            None if self._order.is_pytorchs() else _save_global_generators()
        )
        self._epoch = self._order.epoch()
        self._batches = iter(self._order.sampler)

    def _steps(self, first: int) -> Iterator[Step]:
        stateful = self._order.stateful_samplers()
        for number, indices in enumerate(self._batches, first):
            states = [copy.deepcopy(sampler.state_dict()) for sampler in stateful]
            self._marks_ahead.append(_Mark(_checksum(indices), states))
            yield Step(indices, mix(self._key, number))

    def _resume(self, saved: State) -> bool:
        """Goes to the saved position, unless a new epoch is due."""
        if "seed" not in saved:
            return False
        at_end = saved[YIELDED] == saved["length"]
        # A trainer may stop at the last batch without meeting the end. Only set_epoch() tells
        # whether it then wants what is left of that epoch, which is nothing, or the next.
        if saved[FINISHED] or (at_end and saved["epoch"] is None):
            if self._restore_samplers(saved):
                collections.deque(self._order.sampler, maxlen=0)  # They run out their epoch.
            return False
        if saved["epoch"] != self._order.epoch():
            return False
        if saved["length"] != self._length:
            warn(
                f"the state is from an epoch of {saved['length']} batches, and this one has "
                f"{self._length}, so it starts from its beginning. Only distributed=True resumes "
                "at another batch size or world size."
            )
            return False
        self._seed, self._yielded = int(saved["seed"]), saved[YIELDED]
        self._mark = _Mark(saved["checksum"], saved["samplers"])
        if self._replay(saved):
            return True
        # Only the rank that saved the state can tell, and it must stay in step with the others.
        is_alone = ranks()[1] == 1
        result = (
            "starts from its beginning" if is_alone else "repeats some samples and misses others"
        )
        warn(
            f"the sampler did not repeat the order that the state was saved in, so this epoch "
            f"{result}. Give it a torch.Generator as `generator`, or state_dict() and "
            "load_state_dict()."
        )
        if is_alone:
            self._yielded, self._mark = 0, _Mark(None, [])
            self._open()
        return True

    def _restore_samplers(self, saved: State) -> bool:
        for sampler, state in zip(self._order.stateful_samplers(), saved["samplers"], strict=False):
            sampler.load_state_dict(state)
        return bool(saved["samplers"])

    def _replay(self, saved: State) -> bool:
        """False if the sampler is seen to give another order this time."""
        others = _global_generators_as(saved.get("global_generators_at_start"))
        with torch.random.fork_rng(devices=[]), others:
            for each, text in zip(self._generators(), saved["generators_at_start"], strict=False):
                restore_generator(each, text)
            skipped = 0 if self._restore_samplers(saved) else self._yielded
            self._open()
            batches = self._batches
            last = collections.deque(map(_checksum, itertools.islice(batches, skipped)), maxlen=1)
            # A sampler shuffles on its first draw, which must therefore come before we leave.
            self._batches = itertools.chain(list(itertools.islice(batches, 1)), batches)
        is_comparable = skipped and saved["rank"] == self._rank and saved["checksum"] is not None
        return not is_comparable or list(last) == [saved["checksum"]]


def _checksum(indices: Any) -> int:
    # NumPy's scalars print differently from one of its releases to the next.
    if isinstance(indices, list) and indices and isinstance(indices[0], np.generic):
        indices = np.asarray(indices).tolist()
    return zlib.crc32(repr(indices).encode())


def _save_global_generators() -> str:
    """Those of `random` and NumPy, from which many samplers draw, as text that suits JSON."""
    return json.dumps(
        [random.getstate(), np.random.get_state(legacy=False)], default=np.ndarray.tolist
    )


@contextlib.contextmanager
def _global_generators_as(saved: str | None) -> Iterator[None]:
    """Puts them back afterwards."""
    before = _save_global_generators()
    _restore_global_generators(saved or before)
    try:
        yield
    finally:
        _restore_global_generators(before)


def _restore_global_generators(saved: str) -> None:
    (version, words, gauss), numpys = json.loads(saved)
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(numpys)
