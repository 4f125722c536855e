"""Tells the user what stays slow in a loader that is not native."""

import inspect
from typing import Any

import torch

from feedline._errors import warn
from feedline.torch._deferred.obstacles import Obstacle, Report


class Diagnosis:
    """Gathers the workers' reports for one loader."""

    def __init__(self) -> None:
        self.is_known = False
        self.checked: frozenset[str] = frozenset()
        self._has_deferred = False
        self._has_warned = False
        self._obstacles: dict[Obstacle, None] = {}

    def add(self, report: Report) -> None:
        """It may be called on any thread."""
        self._obstacles.update(dict.fromkeys(report.obstacles))
        self._has_deferred |= report.has_deferred
        self.checked |= report.checked
        self.is_known = True

    def obstacles(self, loader: Any) -> list[Obstacle]:
        if not loader.num_workers:
            remedy = "With num_workers of 1 or more, Feedline would make its images"
            return [_in_dataset(loader.dataset, "runs on your own thread", remedy)]
        found = list(self._obstacles)
        if self.is_known and not self._has_deferred and not found:
            cause = "opens no image that Feedline can make, so only its batches travel faster"
            remedy = "More workers would help, or one of the sources of fl.Loader"
            return [_in_dataset(loader.dataset, cause, remedy)]
        return found

    def warn_once(self, loader: Any) -> None:
        """Call it after each batch. It speaks as soon as there is a report, and never again."""
        if self._has_warned or not loader.defer or (loader.num_workers and not self.is_known):
            return
        self._has_warned = True
        if found := self.obstacles(loader):
            more = f" loader.explain() lists {len(found) - 1} more." if found[1:] else ""
            warn(f"a part of this DataLoader stays slow: {found[0]}.{more}")


def _in_dataset(dataset: Any, cause: str, remedy: str) -> Obstacle:
    while isinstance(dataset, torch.utils.data.Subset):
        dataset = dataset.dataset
    name = "__iter__" if isinstance(dataset, torch.utils.data.IterableDataset) else "__getitem__"
    code = getattr(inspect.unwrap(getattr(type(dataset), name, len)), "__code__", None)
    place = f"{code.co_filename}:{code.co_firstlineno}" if code else ""
    return Obstacle(f"{type(dataset).__name__}.{name} {cause}", place, remedy)
