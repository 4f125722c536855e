"""Any iterable of indices as a sampler, such as one of PyTorch's."""

import contextlib
import copy
import itertools
import json
import random
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence, Set, Sized
from typing import Any

import numpy as np

from feedline import _arguments as arguments
from feedline._errors import ConfigError
from feedline._sampling.sampler import BatchPlan, Sampler, SamplerContext, count_steps


def as_sampler(given: object) -> Sampler:
    if isinstance(given, Sampler) and not isinstance(given, Iterable):
        return given
    if not isinstance(given, Iterable) or isinstance(given, Iterator | Set | str):
        wanted = "an fl.Sampler, or a list or sampler of indices that can be iterated each epoch"
        arguments.refuse("sampler", wanted, given)
    return IterableSampler(given)


def samplers_in(outer: Any) -> list[Any]:
    """A sampler or batch sampler, and those that it wraps."""
    found = [outer]
    for sampler in found:
        inner = (getattr(sampler, name, None) for name in ("batch_sampler", "sampler"))
        found += [one for one in inner if one is not None and all(one is not f for f in found)]
    return found


def is_stateful(thing: object) -> bool:
    return all(callable(getattr(thing, name, None)) for name in ("state_dict", "load_state_dict"))


class _OurEpoch(int):
    """A number that the loader gave to set_epoch(). Any other was given by the user."""

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class IterableSampler(Sampler):
    """Its generators are seeded for each epoch, so every rank and every resume sees one order.

    To resume, it draws the epoch again and skips what was delivered. A checksum of that much tells
    whether the order is the same.
    """

    def __init__(self, given: Any) -> None:
        parts = samplers_in(given)
        self._given = given
        self._is_batched = _is_batched(given)
        self._with_epochs = [each for each in parts if hasattr(each, "set_epoch")]
        self._stateful = [each for each in parts if is_stateful(each)]
        shared = next((each for each in parts if hasattr(each, "num_replicas")), None)
        self.ranks = None if shared is None else (shared.rank, shared.num_replicas)
        """Set if it gives each rank its own share, as a DistributedSampler does."""
        self.seed = next((each.initial_seed() for each in _own_generators(parts)), None)
        self.is_random = not isinstance(given, Sequence | np.ndarray)
        self.fingerprint = 0 if shared is None else shared.num_replicas
        self._epoch: Any = 0  # As it held it after we last set it.
        self._start: tuple[int, list[Any]] | None = None  # The latest epoch, and its states.
        self._end: str | None = None  # The states in which that epoch left it, as JSON.
        if self._with_epochs and not getattr(self._with_epochs[0], "epoch", 0):
            self._set_epoch(0)

    def take_users_epoch(self) -> int | None:
        """What the user has given to its set_epoch() since this was last asked, if anything."""
        epoch = getattr(self._with_epochs[0], "epoch", None) if self._with_epochs else None
        if not isinstance(epoch, int) or epoch is self._epoch:
            return None
        self._set_epoch(epoch)
        return int(epoch)

    def batch_count(self, context: SamplerContext) -> int | None:
        is_sized = isinstance(self._given, Sized)
        return count_steps(len(self._given), self._dealing(context)) if is_sized else None

    def batches(self, context: SamplerContext) -> Iterator[BatchPlan]:
        was_loaded = self._go_to_start(context)
        state: dict[str, Any] = {"rank": self.ranks and self.ranks[0], "at_start": self._save()}
        self._start = context.epoch, state["at_start"]
        is_comparable = context.cursor > 0 and context.state["rank"] == state["rank"]
        checksum = context.state["checksum"] if is_comparable else None
        order = _Order(self._given, context, checksum, was_loaded)
        for plan in self._dealing(context).deal(order):
            state = {**state, "checksum": order.checksum_at(plan.cursor)}
            if order.has_ended:
                state["at_end"] = self._save()
                self._end = json.dumps(state["at_end"], default=repr)
            if self._is_batched:
                valid = plan.valid * len(plan.indices[0])
                yield BatchPlan(plan.indices[0], (), valid, plan.cursor, state)
            else:  # The dealt keys would be the same on ranks that each have a share of their own.
                yield plan._replace(keys=() if self.ranks else plan.keys, state=state)

    def _dealing(self, context: SamplerContext) -> SamplerContext:
        if self.ranks:
            context = context._replace(rank=0, world_size=1)
        return context._replace(batch_size=1) if self._is_batched else context

    def _go_to_start(self, context: SamplerContext) -> bool:
        """Puts the samplers as they are at the start of this epoch. True if that took a state."""
        saved = context.state or {}
        if self._start is not None and self._start[0] == context.epoch:
            states = copy.deepcopy(self._start[1])
        elif context.cursor:
            states = saved["at_start"]
        else:
            states = saved.get("at_end", [])
            states = [] if json.dumps(states) == self._end else states
        for sampler, state in zip(self._stateful, states, strict=False):
            sampler.load_state_dict(state)
        self._set_epoch(context.epoch)
        return bool(states)

    def _set_epoch(self, epoch: int) -> None:
        for sampler in reversed(self._with_epochs):
            sampler.set_epoch(_OurEpoch(epoch))
            self._epoch = getattr(sampler, "epoch", None)

    def _save(self) -> list[Any]:
        return [copy.deepcopy(sampler.state_dict()) for sampler in self._stateful]


def _is_batched(given: Any) -> bool:
    if isinstance(given, Sequence | np.ndarray):
        return len(given) > 0 and np.ndim(given[0]) == 1
    return any(kind.__name__ == "BatchSampler" for kind in type(given).__mro__)


def _own_generators(samplers: list[Any]) -> list[Any]:
    found: list[Any] = [getattr(each, "generator", None) for each in samplers]
    return [each for each in found if hasattr(each, "manual_seed")]


class _Order:
    """One epoch of an iterable, drawn in chunks while the generators are the epoch's own."""

    def __init__(
        self, given: Any, context: SamplerContext, checksum: int | None, was_loaded: bool
    ) -> None:
        """`checksum` is that of the items before the cursor, if it is known."""
        self.has_ended = False
        self._given = given
        self._context = context
        self._expected = checksum
        self._was_loaded = was_loaded
        seed = (context.seed + context.epoch * 0x9E3779B97F4A7C15) % 2**64
        self._generators = _Generators(seed, samplers_in(given))
        self._unsummed: list[Any] = []
        self._summed = self._checksum = 0

    def _loaded_length(self) -> int:
        return len(self._given) if self._was_loaded and isinstance(self._given, Sized) else 0

    def __iter__(self) -> Iterator[Any]:
        items, cursor, drawn = self._items(), self._context.cursor, 0
        step = self._context.batch_size * self._context.world_size
        while not self.has_ended:
            count = min(cursor - drawn, 65536) if drawn < cursor else step
            with self._generators.swapped_in():
                chunk = [_plain(item) for item in itertools.islice(items, count)]
            self.has_ended = len(chunk) < count
            self._unsummed += chunk
            drawn += len(chunk)
            if drawn <= cursor:
                self.checksum_at(drawn)
            is_cut_short = self.has_ended and drawn < max(cursor, self._loaded_length())
            if is_cut_short or (drawn == cursor and self._expected not in (None, self._checksum)):
                raise ConfigError(
                    "the sampler did not repeat the order that the state was saved in. Derive it "
                    "from fl.Sampler, or start an epoch afresh with set_epoch()."
                )
            yield from chunk

    def _items(self) -> Iterator[Any]:
        """A state that counts what was yielded first leaves nothing of an epoch that was over."""
        items = iter(self._given)
        first = list(itertools.islice(items, 1))
        if self._was_loaded and not first:
            self._generators.rewind()
            items = iter(self._given)
        yield from itertools.chain(first, items)

    def checksum_at(self, cursor: int) -> int:
        """Of the items before it. It only moves forward."""
        count, self._summed = cursor - self._summed, cursor
        text = "".join(f"{item};" for item in self._unsummed[:count])
        del self._unsummed[:count]
        self._checksum = zlib.crc32(text.encode(), self._checksum)
        return self._checksum


def _plain(item: Any) -> Any:
    return item if type(item) is int else np.asarray(item).tolist()


class _Generators:
    """Seeded states for a sampler's generators, and for the global ones that it may draw from.

    PyTorch's samplers are lent a generator instead, since other threads may draw from global ones.
    """

    def __init__(self, seed: int, samplers: list[Any]) -> None:
        torch: Any = sys.modules.get("torch")
        stock = [each for each in samplers if type(each).__module__.startswith("torch.")]
        self._seed = seed
        self._borrowers = [each for each in stock if getattr(each, "generator", 0) is None]
        self._lent = torch.Generator().manual_seed(seed) if self._borrowers else None
        needs_globals = len(stock) < len(samplers) and not isinstance(samplers[0], Sequence)
        torchs = _own_generators(samplers)
        torchs += [torch.default_generator] if torch and needs_globals else []
        self._accessors = [(each.get_state, each.set_state) for each in torchs]
        self._states = [each.clone_state().manual_seed(seed).get_state() for each in torchs]
        if needs_globals:
            self._accessors += [(random.getstate, random.setstate)]
            self._accessors += [(np.random.get_state, np.random.set_state)]
            self._states += [random.Random(seed).getstate()]
            self._states += [np.random.RandomState(divmod(seed, 2**32)).get_state()]
        self._first_states = self._states

    def rewind(self) -> None:
        """While they are swapped in."""
        if self._lent is not None:
            self._lent.manual_seed(self._seed)
        self._put(self._first_states)

    @contextlib.contextmanager
    def swapped_in(self) -> Iterator[None]:
        self._swap(self._lent)
        try:
            yield
        finally:
            self._swap(None)

    def _swap(self, lent: Any) -> None:
        for sampler in self._borrowers:
            sampler.generator = lent
        states, self._states = self._states, [get() for get, _ in self._accessors]
        self._put(states)

    def _put(self, states: list[Any]) -> None:
        for (_, put), state in zip(self._accessors, states, strict=True):
            put(state)
