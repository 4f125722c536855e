"""Where chance comes from when the user gives no seed."""

import os
import sys
from typing import Any

from feedline import _core


class _Forks:
    """A forked child starts with its parent's generator, and so would repeat its siblings."""

    def __init__(self) -> None:
        self._children = 0
        self._lineage = 0
        self._inherited_seed: int | None = None
        os.register_at_fork(before=self._count_child, after_in_child=self._become_child)

    def _count_child(self) -> None:
        self._children += 1

    def _become_child(self) -> None:
        # Another thread may be half way through importing it.
        initial_seed = getattr(sys.modules.get("torch"), "initial_seed", None)
        self._lineage = _core.derive_key(self._lineage, self._children)
        self._inherited_seed = initial_seed() if initial_seed else None

    def make_distinct(self, seed: int, torch: Any) -> int:
        """Leaves it alone once the child has seeded itself, as PyTorch's workers do."""
        if self._inherited_seed is None or self._inherited_seed != torch.initial_seed():
            return seed
        return _core.derive_key(seed, self._lineage)


_forks = _Forks()


def draw_seed() -> int:
    """The next draw of PyTorch's generator if PyTorch is loaded, or else a random one."""
    torch = sys.modules.get("torch")
    if torch is None:
        return int.from_bytes(os.urandom(8), "little")
    seed = int(torch.empty((), dtype=torch.int64, device="cpu").random_())
    return _forks.make_distinct(seed, torch)


def worker_seed() -> int | None:
    """In a worker of PyTorch's DataLoader, a number that differs for each worker and epoch."""
    data = sys.modules.get("torch.utils.data")
    worker = None if data is None else data.get_worker_info()
    return None if worker is None else int(worker.seed)
