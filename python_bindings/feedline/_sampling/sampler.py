"""Samplers that are written in Python."""

import itertools
import json
import operator
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._callbacks.callback import Callback
from feedline._errors import ConfigError


class BatchPlan(NamedTuple):
    """One rank's batch, before it is read."""

    indices: Any
    """Into the source. There is at least one."""
    keys: Any = ()
    """The key of each row's random draws. By default the loader derives them."""
    valid: Any = ()
    """False for a row that only fills the batch. By default every row is valid."""
    cursor: int = 0
    """How far the epoch has come after this batch. By default it counts batches."""
    state: Any = None
    """Whatever else the sampler must remember after this batch. It must suit JSON."""


class SamplerContext(NamedTuple):
    """All that a sampler is told of the loader, the epoch, and where to begin in it."""

    samples: int
    """The source's length."""
    batch_size: int
    last_batch: str
    rank: int
    world_size: int
    seed: int
    epoch: int
    cursor: int = 0
    """That of the last batch delivered. It is zero at the start of an epoch."""
    state: Any = None
    """That of the last batch delivered, also in an earlier epoch."""

    def rng(self) -> "np.random.Generator":
        """A new generator for this seed and epoch. It is the same on every rank."""
        return np.random.default_rng((self.seed, self.epoch))

    def deal(self, order: Iterable[Any]) -> Iterator[BatchPlan]:
        """This rank's batches of an order that all ranks share, from the cursor on."""
        items, cursor = itertools.islice(order, self.cursor, None), self.cursor
        ahead: list[Any] = []
        while True:
            ahead += itertools.islice(items, 2 * self.batch_size * self.world_size - len(ahead))
            if (dealt := _core.deal(self[:7], cursor, len(ahead))) is None:
                return
            first, taken, keys = dealt
            rows = range(first, first + len(keys))
            cursor += taken
            yield BatchPlan(
                [ahead[r % taken] for r in rows], keys, [int(r < taken) for r in rows], cursor
            )
            del ahead[:taken]


class Sampler:
    """Decides which samples each batch holds: the base of your own samplers.

    Define ``indices``, and the loader does the batching, the ranks and the resuming. For control
    over each batch, define ``batches`` instead. With ``__len__``, the number of indices in an
    epoch, the loader has a length. All are called on the thread that iterates, a few batches ahead.
    """

    fingerprint: int | str = 0
    """A saved state refuses a sampler of another class, or with another fingerprint."""

    is_random: bool = True
    """Whether the seed and the epoch decide what a rank takes. Ranks must then share both."""

    def indices(self, context: SamplerContext) -> Iterable[int]:
        """The whole epoch's order, for all ranks together. Chance must come from the context."""
        raise ConfigError(f"{type(self).__name__} must define indices or batches")

    def batches(self, context: SamplerContext) -> Iterable[BatchPlan | Sequence[int]]:
        """This rank's batches after ``context.cursor``. Every rank must get equally many."""
        return context.deal(self.indices(context))

    def batch_count(self, context: SamplerContext) -> int | None:
        """The batches in the whole epoch, if that is known."""
        if not isinstance(self, Sized) or type(self).batches is not Sampler.batches:
            return None
        return count_steps(len(self), context)


def count_steps(samples: int, context: SamplerContext) -> int:
    steps, tail = divmod(samples, context.batch_size * context.world_size)
    return steps + (tail > 0 and context.last_batch != "drop")


class _Caught(Callback):
    """Gives its result and None, or else None and its failure, which is to be raised unchanged."""

    def __call__(self, *arguments: object) -> tuple[Any, Any]:
        try:
            return super().__call__(*arguments), None
        except BaseException as error:
            return None, self.keep(error)


class SamplerCalls:
    """What the library calls of a sampler. Its owner must keep it alive."""

    def __init__(self, sampler: Sampler, name: str) -> None:
        self.name = name
        self.fingerprint = (
            zlib.crc32(str(sampler.fingerprint).encode()) if sampler.fingerprint else 0
        )
        self.is_random = arguments.boolean("is_random", sampler.is_random)
        self.begin = _Caught(self, SamplerCalls._begin)
        self.count = _Caught(self, SamplerCalls._count)
        self._sampler = sampler
        # They are kept here, where the garbage collector sees them, while the library needs them.
        self._iterators: weakref.WeakKeyDictionary[_Key, Iterator[Any]]
        self._iterators = weakref.WeakKeyDictionary()

    def _count(self, context: tuple[Any, ...]) -> int | None:
        count = self._sampler.batch_count(SamplerContext(*context))
        return arguments.optional(arguments.integer, "batch_count", count)

    def _begin(self, context: tuple[Any, ...], cursor: int, state: str) -> Callback:
        start = SamplerContext(*context)._replace(cursor=cursor, state=json.loads(state or "null"))
        key = _Key()
        self._iterators[key] = iter(self._sampler.batches(start))
        return _Caught(self, lambda calls: calls._next(key))

    def _next(self, key: "_Key") -> tuple[Any, ...] | None:
        for batch in self._iterators[key]:
            plan = batch if isinstance(batch, BatchPlan) else BatchPlan(batch)
            return (
                _checked_indices(plan.indices),
                _as_list(plan.keys, np.uint64),
                _as_list(plan.valid, np.uint8),
                operator.index(plan.cursor),
                _as_json(plan.state),
            )
        return None


class _Key:
    """It lives for as long as the library holds the callback that knows it."""


def _checked_indices(indices: Any) -> list[int]:
    try:
        array = np.asarray(indices)
    except ValueError:
        array = np.empty(0)
    if array.ndim == 1 and array.dtype.kind in "iu":
        return array.tolist()  # type: ignore[no-any-return]
    raise ConfigError(
        f"a batch is a list of one integer or more, and the sampler's is {indices!r:.100}. A "
        "sampler of whole batches derives from PyTorch's BatchSampler, or defines Sampler.batches."
    )


def _as_list(numbers: Any, dtype: Any) -> Any:
    """Going through NumPy would show in the time of a small batch."""
    is_plain = isinstance(numbers, list | tuple) and (not numbers or type(numbers[0]) is int)
    return numbers if is_plain else np.asarray(numbers, dtype).tolist()


def _as_json(state: object) -> str:
    try:
        return "" if state is None else json.dumps(state)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"a sampler's state must suit JSON: {error}") from None
