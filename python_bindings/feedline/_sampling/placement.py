"""Keeps a native loader or schedule in its place among the ranks, which may start later."""

import json
import threading
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError
from feedline._sampling.agreement import Agreement, OwnSeed, PassNotes, Sharding, make_agreement
from feedline._sampling.ranks import (
    BEGAN_TOO_EARLY,
    ProcessGroup,
    announce_process_group,
    process_group,
    ranks,
    require_known_rank,
    warn_if_alone,
)
from feedline._sampling.sampler import SamplerCalls

Native = TypeVar("Native", _core.Loader, _core.Schedule)


class RankOptions(NamedTuple):
    rank: int | None
    world_size: int | None
    distributed: bool | None


def order_options(
    batch_size: object,
    shuffle: object,
    seed: OwnSeed,
    weights: Any,
    last_batch: object,
    sampler: SamplerCalls | None,
) -> dict[str, object]:
    """Checked, and as the native module takes them."""
    if not isinstance(shuffle, str):
        shuffle = "global" if arguments.boolean("shuffle", shuffle) else "none"
    return {
        "batch_size": arguments.integer("batch_size", batch_size),
        "shuffle": arguments.text("shuffle", shuffle),
        "seed": seed.value,
        "is_seed_given": seed.is_given,
        "weights": b"" if weights is None else _pack_weights(weights),
        "last_batch": arguments.text("last_batch", last_batch),
        "sampler": sampler,
    }


def _pack_weights(weights: Any) -> bytes:
    try:
        array = np.asarray(weights)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "biuf":
        arguments.refuse("weights", "a list or array with a number for each sample", weights)
    return array.astype(np.float64).tobytes()


class Placement(Generic[Native]):
    """Makes the native object, and makes it again if a process group changes its share."""

    def __init__(
        self, make: Callable[[RankOptions], Native], options: RankOptions, seed: OwnSeed | None
    ) -> None:
        """`seed` is None if all ranks are known to have the same."""
        self._make: Callable[[RankOptions], Native] = make
        self._options = options
        self._unsettled_seed: OwnSeed | None = seed
        self._lock = threading.RLock()
        self._is_closed = self._has_begun = False
        self._agreement: Agreement | None = None
        self._calls: dict[str, object] = {}  # To repeat on a new native object.
        group = process_group()
        self._has_group = group is not None
        self._share = self._find_share()
        self.native: Native = self._make_native(self._share)
        self._join(group)

    def placed(self) -> Native:
        """The native object, with its rank as it is by now."""
        if not self._has_group:
            group, share = process_group(), self._find_share()
            if group is not None or share != self._share:
                with self._lock:
                    if not (self._has_group or self._is_closed):
                        self._move(group, share)
        return self.native

    def seeded(self) -> Native:
        """As placed(), and with the seed that all ranks share, if they have a way to agree."""
        native = self.placed()
        if self._agreement is not None and self._unsettled_seed is not None:
            seed = self._agreement.seed()
            if seed is not None:
                native.take_seed(seed)
                self._unsettled_seed = None
        return native

    def set_epoch(self, epoch: int) -> None:
        self._steer("set_epoch", epoch)

    def restore(self, state: str) -> None:
        if self._unsettled_seed is not None and self._unsettled_seed.is_given:
            self.seeded()  # The state has rank 0's.
        self._steer("restore", state)
        self._unsettled_seed = None

    def call(self, method: str, argument: object) -> None:
        """Calls a method of the native object, and of any that takes its place, until forget()."""
        getattr(self.placed(), method)(argument)
        self.forget(method)
        self._calls[method] = argument

    def forget(self, method: str) -> None:
        self._calls.pop(method, None)

    def close(self) -> None:
        self._is_closed = True
        self.native.close()

    def needs_checks(self) -> bool:
        """Whether a pass must go through begin_pass(). If not, it counts as begun."""
        self.placed()
        if self._agreement is not None or (self._options.distributed and not self._has_group):
            return True
        self._has_begun = True
        return False

    def begin_pass(self) -> "Pass[Native]":
        """The caller then begins the pass itself, on the result's native object."""
        native, agreement = self.seeded(), self._agreement
        self._has_begun = True
        if self._options.distributed and not self._has_group:
            warn_if_alone()
        if agreement is None or not agreement.covers_passes:
            return Pass(self, None)
        # The library would refuse to go on after an abandoned epoch, but the agreement checks that.
        native.set_epoch(native.next_epoch())
        return Pass(self, agreement.begin(json.loads(native.save())))

    def has_moved(self, native: Native) -> bool:
        """Whether `native` has been replaced, or a new process group may call for that."""
        return self.native is not native or (not self._has_group and process_group() is not None)

    def require_rank(self, native: Native) -> None:
        """Raises ConfigError unless `native` is known to hold this rank's share."""
        if self.placed() is not native:
            raise ConfigError(BEGAN_TOO_EARLY)
        if self._options.distributed and not self._has_group:
            require_known_rank()

    def _find_share(self) -> RankOptions:
        return RankOptions(*ranks(), None) if self._options == (None, None, True) else self._options

    def _make_native(self, share: RankOptions) -> Native:
        announce_process_group()
        return self._make(share)

    def _move(self, group: ProcessGroup | None, share: RankOptions) -> None:
        """A new one has the right share of the data, the cores and the GPUs."""
        is_silent = share == (None, None, None)  # The library will refuse it.
        has_company = group is not None and group.size > 1
        if share != self._share or (has_company and (is_silent or not self._has_begun)):
            native = self._make_native(share)
            self.native.close()
            for name, argument in self._calls.items():
                getattr(native, name)(argument)
            self.native, self._share = native, share
        self._has_group = group is not None
        self._join(group)

    def _join(self, group: ProcessGroup | None) -> None:
        if group is not None:
            sharding = Sharding(*self.native.sharding())
            self._agreement = make_agreement(group, sharding, self._unsettled_seed)

    def _steer(self, method: str, argument: object) -> None:
        self.call(method, argument)
        if self._agreement is not None:
            self._agreement.pin()


class Pass(Generic[Native]):
    """A pass of one rank among several, or of one that does not know yet."""

    def __init__(self, placement: Placement[Native], notes: PassNotes | None) -> None:
        self.native: Native = placement.native
        self._placement: Placement[Native] = placement
        self._notes = notes
        self._batches = 0

    def check_rank(self, is_last: bool = False) -> None:
        """Before each batch. A look at the first one is fine while the rank is not known."""
        placement = self._placement
        if (
            self._batches == 1
            or is_last
            or (self._batches > 1 and placement.has_moved(self.native))
        ):
            placement.require_rank(self.native)

    def advance(self) -> None:
        self._batches += 1
        if self._notes is not None:
            self._notes.advance()

    def finish(self) -> None:
        if self._notes is not None:
            self._notes.finish()
