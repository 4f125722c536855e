"""Keeps a native loader in its place among the ranks, which may start after it is made."""

import json
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from feedline import _core
from feedline._errors import ConfigError, DataError, StorageError
from feedline._runtime.batch import Batch
from feedline._sampling.agreement import Agreement, OwnSeed, Pass, Sharding, make_agreement
from feedline._sampling.ranks import (
    BEGAN_TOO_EARLY,
    ProcessGroup,
    announce_process_group,
    process_group,
    ranks,
    require_known_rank,
    warn_if_alone,
)


class RankOptions(NamedTuple):
    rank: int | None
    world_size: int | None
    distributed: bool | None


class Placement:
    """Makes the native loader, and makes it again if a process group changes its share."""

    def __init__(
        self,
        make: Callable[[RankOptions], _core.Loader],
        options: RankOptions,
        batch_size: int,
        seed: OwnSeed,
    ) -> None:
        self._make = make
        self._options = options
        self._batch_size = batch_size
        self._unsettled_seed: OwnSeed | None = seed
        self._lock = threading.RLock()
        self._is_closed = self._has_begun = False
        self._agreement: Agreement | None = None
        self._calls: dict[str, tuple[object, ...]] = {}  # To repeat on a new native loader.
        group = process_group()
        self._has_group = group is not None
        self._share = self._find_share()
        self.native = self._make_native(self._share)
        self._join(group)

    def placed(self) -> _core.Loader:
        """The native loader, with its rank as it is by now."""
        if not self._has_group and (group := process_group()) is not None:
            with self._lock:
                if not (self._has_group or self._is_closed):
                    self._move_into(group)
        return self.native

    def seeded(self) -> _core.Loader:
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

    def trace(self, file: bytes) -> None:
        self.placed().trace(file)
        self._calls["trace"] = (file,)

    def stop_trace(self) -> None:
        self._calls.pop("trace", None)
        self.native.stop_trace()

    def close(self) -> None:
        self._is_closed = True
        self.native.close()

    def epoch(self, begin: Callable[[_core.Loader], Iterator[Batch]]) -> Iterator[Batch]:
        """The native iterator where it will do, since its next() runs no Python code."""
        native = self.placed()
        if self._agreement is None and (self._has_group or not self._options.distributed):
            self._has_begun = True
            return begin(native)
        return _Epoch(self, begin)

    def begin_pass(self) -> Pass | None:
        native, agreement = self.seeded(), self._agreement
        self._has_begun = True
        if self._options.distributed and not self._has_group:
            warn_if_alone()
        if agreement is None or not agreement.covers_passes:
            return None
        # The library would refuse to go on after an abandoned epoch, but the agreement checks that.
        native.set_epoch(native.next_epoch())
        state = json.loads(native.save())
        return agreement.begin(int(state["seed"]), state["epoch"], state["cursor"])

    def check_pass(self, native: _core.Loader) -> None:
        """For a pass that goes on beyond its first batch, and began on `native`."""
        if self.placed() is not native:
            raise ConfigError(BEGAN_TOO_EARLY)
        if self._options.distributed and not self._has_group:
            require_known_rank()

    def _find_share(self) -> RankOptions:
        return RankOptions(*ranks(), None) if self._options == (None, None, True) else self._options

    def _make_native(self, share: RankOptions) -> _core.Loader:
        announce_process_group()
        return self._make(share)

    def _move_into(self, group: ProcessGroup) -> None:
        """A new loader has the right share of the data, the cores and the GPUs."""
        share = self._find_share()
        is_silent = share == (None, None, None)  # The library will refuse it.
        if group.size > 1 and (share != self._share or is_silent or not self._has_begun):
            native = self._make_native(share)
            self.native.close()
            for name, arguments in self._calls.items():
                getattr(native, name)(*arguments)
            self.native, self._share = native, share
        self._has_group = True
        self._join(group)

    def _join(self, group: ProcessGroup | None) -> None:
        if group is not None:
            rank, world_size, samples, is_shuffled = self.native.sharding()
            sharding = Sharding(rank, world_size, samples, self._batch_size, is_shuffled)
            self._agreement = make_agreement(group, sharding, self._unsettled_seed)

    def _steer(self, method: str, argument: object) -> None:
        getattr(self.placed(), method)(argument)
        self._calls.pop(method, None)
        self._calls[method] = (argument,)
        if self._agreement is not None:
            self._agreement.pin()


class _Epoch:
    """A pass of one rank among several, or of a loader that does not know yet."""

    def __init__(
        self, placement: Placement, begin: Callable[[_core.Loader], Iterator[Batch]]
    ) -> None:
        self._placement = placement
        self._begin = begin
        self._native = placement.native
        self._batches = begin(self._native)
        self._has_begun = False
        self._pass: Pass | None = None

    def __iter__(self) -> "_Epoch":
        return self

    def __next__(self) -> Batch:
        if self._has_begun:
            self._placement.check_pass(self._native)
        else:
            self._pass = self._placement.begin_pass()
            self._native, self._has_begun = self._placement.native, True
            self._batches = self._begin(self._native)
        if self._pass is None:
            return next(self._batches)
        try:
            batch = next(self._batches)
        except StopIteration:
            self._pass.finish()
            raise
        except DataError as error:
            if not isinstance(error, StorageError):  # It takes the place of a batch.
                self._pass.advance()
            raise
        self._pass.advance()
        return batch
