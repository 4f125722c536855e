"""This process's rank, from its launcher or from a process group, which may appear at any time."""

import contextlib
import os
import sys
from typing import Any, NamedTuple

from feedline import _core
from feedline._errors import ConfigError, warn

BEGAN_TOO_EARLY = (
    "this iteration began before the process group was made, so it is not this rank's share. "
    "Begin it after init_process_group()."
)


class ProcessGroup(NamedTuple):
    rank: int
    size: int
    store: Any
    """Through which ranks can leave each other notes. None in a child forked from a rank."""


# A forked child shares the store's connection with its parent, and must not speak on it.
_inherited: list[Any] = []


def process_group() -> ProcessGroup | None:
    """The default group, if there is one by now."""
    # Without an import of torch there is no process group, so there is no need to import it.
    distributed: Any = sys.modules.get("torch.distributed")
    if not (hasattr(distributed, "is_initialized") and distributed.is_initialized()):
        return None
    is_inherited = any(group is distributed.group.WORLD for group in _inherited)
    store = None if is_inherited else distributed.distributed_c10d._get_default_store()
    return ProcessGroup(distributed.get_rank(), distributed.get_world_size(), store)


def ranks() -> tuple[int, int]:
    """The rank and the world size, as far as they are known by now.

    Lightning's launcher names no rank, and its first process has no variables at all before fit().
    Until then each of them is rank 0 of 1, so that all see the same len(loader).
    """
    if (group := process_group()) is not None:
        return group.rank, group.size
    try:
        return _launcher_ranks() or (0, 1)
    except ConfigError:
        return 0, 1


def require_known_rank() -> None:
    """Raises ConfigError if there are several ranks, and nothing says which one this is."""
    if process_group() is None:
        _launcher_ranks()


def warn_if_alone() -> None:
    with contextlib.suppress(ConfigError):
        if process_group() is None and _launcher_ranks() is None:
            warn("distributed=True found no process group and no launcher: this is rank 0 of 1.")


def announce_process_group() -> None:
    """Tells the library of it, which then shares out this machine's cores, memory and GPUs."""
    group = process_group()
    if group is None:
        _core.set_process_group(0, 1, "")
        return
    store = group.store
    while hasattr(store, "underlying_store"):
        store = store.underlying_store
    _core.set_process_group(group.rank, group.size, getattr(store, "host", ""))


def _launcher_ranks() -> tuple[int, int] | None:
    announce_process_group()  # It may have been destroyed since.
    return _core.launcher_ranks()


def _note_inherited_group() -> None:
    if process_group() is not None:
        _inherited.append(sys.modules["torch.distributed"].group.WORLD)


os.register_at_fork(after_in_child=_note_inherited_group)
