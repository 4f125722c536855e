"""Several data sets, interleaved by weight."""

import functools
from collections.abc import Iterable

from feedline import _arguments as arguments
from feedline import _core
from feedline._sources.base import Source
from feedline._sources.combined import Combination


class Mixture(Combination):
    """Interleaves sources, so that each keeps its share of the rows, to within two, at all times.

    Each source goes through shuffled passes of its own, which run on across epochs. The samples,
    their indices and ``len()`` are those of a Concat, with one more field, ``source``, which holds
    the number of each sample's source. Give it to the loader itself, since it decides the order.

    Args:
        sources: They must have the same fields and classes, as for Concat.
        weights: Each source's share of the rows, on any scale. By default, its size.
        length: The rows in an epoch, on all ranks together. By default, as many as the sources of
            positive weight have samples.
        shuffle: If False, each pass is in its source's own order, unless the loader is told to
            shuffle.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        weights: Iterable[float] | None = None,
        length: int | None = None,
        *,
        shuffle: bool = True,
    ) -> None:
        self.sources = tuple(arguments.listed("sources", sources))
        given = [] if weights is None else arguments.listed("weights", weights)
        if weights is not None and not given:
            arguments.refuse("weights", "a number for each source", weights)
        self._native, shares, self.length = _core.mixture(
            self._open_parts("each of sources", self.sources),
            [arguments.real("each of weights", weight) for weight in given],
            None if length is None else arguments.integer("length", length, arguments.INT64),
            arguments.boolean("shuffle", shuffle),
        )
        self.weights = tuple(shares)
        self._open_again = functools.partial(
            Mixture, self.sources, self.weights, self.length, shuffle=shuffle
        )

    def _combine(self, parts: list[_core.Source]) -> _core.Source:
        shuffle = self._open_again.keywords["shuffle"]
        return _core.mixture(parts, list(self.weights), self.length, bool(shuffle))[0]

    def _describe(self) -> str:
        weights = ", ".join(f"{weight:g}" for weight in self.weights)
        return (
            f"Mixture({len(self.sources)} sources, weights=[{weights}], length={self.length}): "
            f"{len(self)} samples"
        )
