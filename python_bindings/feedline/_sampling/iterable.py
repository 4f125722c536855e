"""Any iterable of indices as a sampler, such as one of PyTorch's."""

import contextlib
import copy
import itertools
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
        found = (getattr(each, "generator", None) for each in parts)
        self._generators: list[Any] = [each for each in found if hasattr(each, "manual_seed")]
        shared = next((each for each in parts if hasattr(each, "num_replicas")), None)
        self.ranks = None if shared is None else (shared.rank, shared.num_replicas)
        """Set if it gives each rank its own share, as a DistributedSampler does."""
        self.seed = self._generators[0].initial_seed() if self._generators else None
        self.is_random = shared is None and not isinstance(given, Sequence | np.ndarray)
        self.fingerprint = 0 if shared is None else shared.num_replicas
        self._last_epoch = self._own_epoch()
        self._last_state: Any = None

    def batch_count(self, context: SamplerContext) -> int | None:
        is_sized = isinstance(self._given, Sized)
        return count_steps(len(self._given), self._dealing(context)) if is_sized else None

    def batches(self, context: SamplerContext) -> Iterator[BatchPlan]:
        state = self._go_to_start(context)
        order = _Order(self._given, context, self._generators)
        for plan in self._dealing(context).deal(order):
            state = {**state, "checksum": order.checksum_at(plan.cursor)}
            if order.has_ended:
                state["at_end"] = self._save()
            self._last_state = state
            if self._is_batched:
                valid = plan.valid * len(plan.indices[0])
                yield BatchPlan(plan.indices[0], (), valid, plan.cursor, state)
            else:  # The dealt keys would be the same on ranks that each have a share of their own.
                yield plan._replace(keys=() if self.ranks else plan.keys, state=state)

    def _dealing(self, context: SamplerContext) -> SamplerContext:
        if self.ranks:
            context = context._replace(rank=0, world_size=1)
        return context._replace(batch_size=1) if self._is_batched else context

    def _go_to_start(self, context: SamplerContext) -> dict[str, Any]:
        """Puts the samplers as they are at the start of this epoch, and says how that is."""
        saved = context.state or {}
        if context.cursor:
            epoch, states = saved["epoch"], saved["at_start"]
        else:
            is_set_by_user = self._own_epoch() != self._last_epoch
            epoch = self._own_epoch() if is_set_by_user else context.epoch
            states = [] if saved == self._last_state else saved.get("at_end", [])
        for sampler, state in zip(self._stateful, states, strict=False):
            sampler.load_state_dict(state)
        for sampler in self._with_epochs:
            sampler.set_epoch(epoch)
        self._last_epoch = self._own_epoch()
        return {"epoch": epoch, "at_start": self._save()}

    def _save(self) -> list[Any]:
        return [copy.deepcopy(sampler.state_dict()) for sampler in self._stateful]

    def _own_epoch(self) -> Any:
        return getattr(self._with_epochs[0], "epoch", None) if self._with_epochs else None


def _is_batched(given: Any) -> bool:
    if isinstance(given, Sequence | np.ndarray):
        return len(given) > 0 and np.ndim(given[0]) == 1
    return any(kind.__name__ == "BatchSampler" for kind in type(given).__mro__)


class _Order:
    """One epoch of an iterable, drawn in chunks while the generators are the epoch's own."""

    def __init__(self, given: Any, context: SamplerContext, generators: list[Any]) -> None:
        self.has_ended = False
        self._context = context
        self._generators = _Generators(
            context.seed + context.epoch * 0x9E3779B97F4A7C15, generators
        )
        with self._generators.swapped_in():
            self._items = iter(given)
        self._is_shared = not any(hasattr(each, "num_replicas") for each in samplers_in(given))
        self._unsummed: list[Any] = []
        self._summed = self._checksum = 0

    def __iter__(self) -> Iterator[Any]:
        context, drawn = self._context, 0
        is_checked = context.cursor == 0 or not self._is_shared
        while not self.has_ended:
            count = max(context.batch_size * context.world_size, min(context.cursor - drawn, 65536))
            with self._generators.swapped_in():
                chunk = [np.asarray(item).tolist() for item in itertools.islice(self._items, count)]
            self.has_ended = len(chunk) < count
            self._unsummed += chunk
            drawn += len(chunk)
            if drawn <= context.cursor:
                self.checksum_at(drawn)
            if not is_checked and (drawn >= context.cursor or self.has_ended):
                is_checked = True
                if self.checksum_at(context.cursor) != context.state["checksum"]:
                    raise ConfigError(
                        "the sampler did not repeat the order that the state was saved in. Give it "
                        "state_dict() and load_state_dict(), or start afresh with set_epoch()."
                    )
            yield from chunk

    def checksum_at(self, cursor: int) -> int:
        """Of the items before it. It only moves forward."""
        count, self._summed = cursor - self._summed, cursor
        text = "".join(f"{item};" for item in self._unsummed[:count])
        del self._unsummed[:count]
        self._checksum = zlib.crc32(text.encode(), self._checksum)
        return self._checksum


class _Generators:
    """Seeded states for a sampler's generators, and the global ones that it may draw from."""

    def __init__(self, seed: int, own: list[Any]) -> None:
        torch = sys.modules.get("torch")
        torchs = [*own, *([torch.default_generator] if torch else [])]
        self._getters = [random.getstate, np.random.get_state, *(g.get_state for g in torchs)]
        self._setters: list[Any] = [
            random.setstate,
            np.random.set_state,
            *(g.set_state for g in torchs),
        ]
        self._states = [get() for get in self._getters]
        with self.swapped_in():
            random.seed(seed)
            np.random.seed(divmod(seed % 2**64, 2**32))
            for generator in torchs:
                generator.manual_seed(seed % 2**64)

    @contextlib.contextmanager
    def swapped_in(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        states, self._states = self._states, [get() for get in self._getters]
        for put, state in zip(self._setters, states, strict=True):
            put(state)
