"""How the ranks of a process group agree on a loader's seed, and notice if their orders part.

They leave notes in the group's key-value store. Unlike a collective, that cannot hang a job in
which only some ranks make a loader. Loaders are matched by counting: a rank's second loader over so
many samples is every other rank's second.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from feedline._errors import ConfigError
from feedline._sampling.ranks import ProcessGroup

# The longest that a rank waits for rank 0's seed.
_WAIT_SECONDS = 5.0
_NO_NOTE = "-"


class Sharding(NamedTuple):
    """How a loader shares its data among ranks."""

    rank: int
    world_size: int
    samples: int
    batch_size: int
    is_shuffled: bool


class OwnSeed(NamedTuple):
    """The one that a loader has before the ranks agree."""

    value: int
    is_given: bool


def make_agreement(
    group: ProcessGroup | None, sharding: Sharding, seed: OwnSeed | None
) -> "Agreement | None":
    """None unless the group holds the ranks that share the data, and there are several."""
    if group is None or group.store is None or not 1 < sharding.world_size <= group.size:
        return None
    return Agreement(group, sharding, seed)


class Agreement:
    """One loader's notes. `seed` is None if a restored state has settled it."""

    def __init__(self, group: ProcessGroup, sharding: Sharding, seed: OwnSeed | None) -> None:
        self._group = group
        self._sharding = sharding
        # Parts of a group may be separate jobs, whose passes have nothing in common.
        self.covers_passes = (sharding.rank, sharding.world_size) == (group.rank, group.size)
        self._is_checking = self.covers_passes
        self._prefix = f"feedline/{sharding.world_size}/{sharding.samples}/{sharding.is_shuffled}"
        self._counters: list[str] = []  # In which this loader has taken a number.
        self._own_seed = seed
        self._seed_key = ""
        self._loader_key = ""
        self._notes: list[str] = []
        self._has_company = False
        self._passes = 0
        self._last_start: str | None = None  # Of a pass that may yet be begun again.
        self._latest: PassNotes | None = None
        if seed is None or (seed.is_given and not self.covers_passes):
            return
        with self._unless_store_is_gone():
            series = f"seed/{sharding.batch_size}/{seed.is_given}/"
            self._seed_key = self._take_number(series, sharding.rank)
            if group.rank == 0:
                group.store.set(f"{self._prefix}/rank 0 has {seed.value}", "yes")
                group.store.compare_set(self._seed_key, "", str(seed.value))

    def seed(self) -> int | None:
        """Rank 0's, or the first that is offered if it makes no such loader in time.

        That also serves ranks that were given seed + rank. None if there is no answer.
        """
        store, own = self._group.store, self._own_seed
        if own is None or not self._seed_key:
            return None
        with self._unless_store_is_gone():
            # A given seed that rank 0 has too is right, however many other loaders that has made.
            awaited = f"{self._prefix}/rank 0 has {own.value}" if own.is_given else self._seed_key
            if _wait_until(lambda: store.check([awaited]), _WAIT_SECONDS) and own.is_given:
                return own.value
            return int(store.compare_set(self._seed_key, "", str(own.value)))
        return None

    def begin(self, state: Mapping[str, Any]) -> "PassNotes":
        """Follows a pass from there. Raises ConfigError if this rank alone abandoned the last."""
        latest, self._latest = self._latest, None
        if latest is not None and latest.batches > 1 and self._sharding.is_shuffled:
            self._leave(latest)
        start = [f"position {state['cursor']}", f"batch size {self._sharding.batch_size}"]
        if self._sharding.is_shuffled:
            start = [f"seed {state['seed']}", f"epoch {state['epoch']}", *start]
        if "weights" in state:
            start.append(f"weights or buckets of fingerprint {state['weights']}")
        self._latest = PassNotes(self, ", ".join(start))
        return self._latest

    def pin(self) -> None:
        """The next pass's epoch was named, so it does not matter how the last one ended."""
        self._latest = None

    def enter(self, start: str) -> None:
        """A pass is more than a look at its first batch, so the other ranks must be in it too."""
        with self._unless_store_is_gone():
            if self._is_checking and not self._loader_key:
                self._loader_key = self._take_number("loader/")
                self._group.store.add(f"{self._loader_key}/ranks", 1)
        if start != self._last_start:
            self._passes, self._last_start = self._passes + 1, start
        if (theirs := self._compare("start", start)) != start:
            raise ConfigError(
                f"this rank began a pass with {start}, and another with {theirs}, so some samples "
                "would come twice and others never. Make the same loaders on every rank, or pass "
                "them one seed=, and call set_epoch() and load_state_dict() on all or on none."
            )

    def look_for_leavers(self, own: "PassNotes") -> None:
        if self._is_checking:
            with self._unless_store_is_gone():
                theirs = self._group.store.compare_set(
                    self._key("end"), _NO_NOTE, _NO_NOTE
                ).decode()
                if theirs != _NO_NOTE and int(theirs) < own.batches:
                    raise _parted(own.batches, theirs)

    def _leave(self, own: "PassNotes") -> None:
        if (theirs := self._compare("end", str(own.batches))) != str(own.batches):
            raise _parted(own.batches, theirs)

    def finish(self, own: "PassNotes") -> None:
        if self._latest is own:
            self._latest = None
        self._last_start = None
        self._leave(own)
        if self._is_checking and not self._has_company:
            with self._unless_store_is_gone():
                self._withdraw_if_alone()

    def _withdraw_if_alone(self) -> None:
        """A loader that only some ranks run must not count, or all later ones would mismatch."""
        store, ranks = self._group.store, f"{self._loader_key}/ranks"
        patience = 2 * _WAIT_SECONDS  # The others may be waiting for a seed.
        self._has_company = _wait_until(lambda: store.add(ranks, 0) >= self._group.size, patience)
        if self._has_company:
            return
        self._is_checking = False
        for counter in (ranks, *self._counters):
            store.add(counter, -1)
        for note in self._notes:
            store.delete_key(note)

    def _take_number(self, series: str, part: int = 0) -> str:
        """The key of this process's next loader in the series."""
        counter = f"{self._prefix}/{series}count/{self._group.rank}/{part}"
        self._counters.append(counter)
        return f"{self._prefix}/{series}{self._group.store.add(counter, 1)}"

    def _key(self, name: str) -> str:
        return f"{self._loader_key}/{self._passes}/{name}"

    def _compare(self, name: str, own: str) -> str:
        """What the first rank to get here said of this pass."""
        if self._is_checking:
            if not self._has_company:
                self._notes.append(self._key(name))
            with self._unless_store_is_gone():
                return str(self._group.store.compare_set(self._key(name), "", own).decode())
        return own

    @contextlib.contextmanager
    def _unless_store_is_gone(self) -> Iterator[None]:
        """The rank that serves the store may end first. That is no reason to stop this one."""
        try:
            yield
        except RuntimeError:
            self._is_checking = False


class PassNotes:
    """Counts a pass's batches, and raises ConfigError once another rank is known to differ."""

    def __init__(self, agreement: Agreement, start: str) -> None:
        self._agreement = agreement
        self._start = start
        self._is_over = False
        self.batches = 0

    def advance(self) -> None:
        self.batches += 1
        if self.batches == 2:
            self._agreement.enter(self._start)
        # Ever more rarely, since each look is a round trip to the store.
        if self.batches >= 2 and self.batches.bit_count() == 1:
            self._agreement.look_for_leavers(self)

    def finish(self) -> None:
        if self._is_over or self.batches == 0:
            return
        self._is_over = True
        if self.batches == 1:
            self._agreement.enter(self._start)
        self._agreement.finish(self)


def _parted(own: int, theirs: str) -> ConfigError:
    return ConfigError(
        f"this rank took {own} batches of an epoch, and another took {theirs}, so they would now "
        "differ on the epoch and read the same samples. Call set_epoch() before each epoch."
    )


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
