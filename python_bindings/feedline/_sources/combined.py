"""Data sets that are made of other data sets."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError
from feedline._sources.base import Source, native_source
from feedline._sources.builtin import BuiltinSource


class Combination(BuiltinSource):
    sources: tuple[Source, ...]

    def _members(self) -> tuple[Source, ...]:
        return self.sources

    def _combine(self, parts: list[_core.Source]) -> _core.Source:
        """The same combination of stand-ins for its parts."""
        raise NotImplementedError

    def _open_parts(self, argument: str, parts: tuple[Source, ...]) -> list[_core.Source]:
        natives = [native_source(argument, part) for part in parts]
        # A built-in part checks its own data when it is unpickled.
        self._checksums = [
            (native.size(), None if isinstance(part, BuiltinSource) else native.fingerprint())
            for part, native in zip(parts, natives, strict=True)
        ]
        return natives

    def _find_checksums(self) -> Any:
        return self._checksums


class Subset(Combination):
    """The samples of `source` at `indices`, in that order.

    Args:
        source: Any source.
        indices: Integers, which may recur, and count from the end if negative; a slice; or a
            boolean for each sample.
    """

    def __init__(self, source: Source, indices: Any) -> None:
        [native] = self._open_parts("source", (source,))
        self.source = source
        self.indices = _to_indices(indices, len(source))
        self._native = _core.subset(native, self.indices)
        self._open_again = functools.partial(Subset, source, self.indices)

    def _members(self) -> tuple[Source, ...]:
        return (self.source,)

    def _combine(self, parts: list[_core.Source]) -> _core.Source:
        return _core.subset(parts[0], self.indices)

    def _describe(self) -> str:
        return f"Subset({self.source!r}): {len(self)} samples"


class PerObject(Combination):
    """A sample for each box of `source`, as top-down pose models train on, with `ObjectCrop`.

    A sample is the whole image, with that one box and that one row of each field that is tied to
    the boxes. Empty boxes are left out.

    Args:
        source: Any source with boxes. Unless it knows its objects, as `Coco` does, each of its
            samples is read once, now.
        min_keypoints: If the source has keypoints, objects with fewer are left out.
        crowds: Whether to keep the boxes that a field ``crowd`` or ``iscrowd`` marks.

    Attributes:
        indices: For each sample, its index in `source`.
        rows: For each sample, its row among the boxes there.
    """

    def __init__(self, source: Source, *, min_keypoints: int = 1, crowds: bool = False) -> None:
        [native] = self._open_parts("source", (source,))
        least = arguments.integer("min_keypoints", min_keypoints)
        self.source = source
        self._native, indices, rows = _core.per_object(
            native, least, arguments.boolean("crowds", crowds)
        )
        self.indices, self.rows = np.frombuffer(indices, np.int64), np.frombuffer(rows, np.int64)
        self._checksums.append((self._native.size(), self._native.fingerprint()))
        self._open_again = functools.partial(PerObject, source, min_keypoints=least, crowds=crowds)

    def _members(self) -> tuple[Source, ...]:
        return (self.source,)

    def _combine(self, parts: list[_core.Source]) -> _core.Source:
        return _core.same_objects(self._native, parts[0])

    def _describe(self) -> str:
        return f"PerObject({self.source!r}): {len(self)} objects"


class Concat(Combination):
    """The samples of several sources, one source after another.

    They must have the same fields, though images may differ in size. Those that have ``classes``
    must have the same ones.
    """

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = tuple(arguments.listed("sources", sources))
        self._native = _core.concat(self._open_parts("each of sources", self.sources))
        self._open_again = functools.partial(Concat, self.sources)

    def _combine(self, parts: list[_core.Source]) -> _core.Source:
        return _core.concat(parts)

    def _describe(self) -> str:
        return f"Concat({len(self.sources)} sources): {len(self)} samples"


class Zip(Combination):
    """Sources of one length, side by side: a sample has the fields of them all.

    Args:
        sources: Their fields' names must differ.
        prefixes: One for each source, to put before its fields' names, as in ``["", "target_"]``.
    """

    def __init__(self, sources: Iterable[Source], *, prefixes: Iterable[str] = ()) -> None:
        self.sources = tuple(arguments.listed("sources", sources))
        texts = [arguments.text("a prefix", p) for p in arguments.listed("prefixes", prefixes)]
        self._native = _core.zip(self._open_parts("each of sources", self.sources), texts)
        self._open_again = functools.partial(Zip, self.sources, prefixes=texts)

    def _combine(self, parts: list[_core.Source]) -> _core.Source:
        return _core.zip(parts, self._open_again.keywords["prefixes"])

    def _describe(self) -> str:
        return f"Zip({len(self.sources)} sources): {len(self)} samples"


def split(source: Source, fractions: Iterable[float], seed: int = 0) -> list[Subset]:
    """Deals the samples at random into parts: ``train, val = split(source, [0.9, 0.1])``.

    Each part keeps the source's order. The parts depend on the source's length, `fractions` and
    `seed` alone, so every rank and every run gets the same.

    Args:
        source: Any source.
        fractions: They add up to 1, or are counts that add up to ``len(source)``.
        seed: Picks the parts.
    """
    shares = [
        arguments.real("each of fractions", x) for x in arguments.listed("fractions", fractions)
    ]
    seed = arguments.integer("seed", seed, arguments.UINT64)
    parts = _core.split(native_source("source", source), shares, seed)
    return [Subset(source, np.frombuffer(part, np.int64)) for part in parts]


def skeleton_of(source: Source) -> list[tuple[int, int]]:
    """The pairs of keypoints that a contact sheet joins, if the source or a part of it says."""
    if isinstance(source, Combination) and not hasattr(source, "skeleton"):
        return next(filter(None, map(skeleton_of, source._members())), [])
    return getattr(source, "skeleton", []) if isinstance(source, BuiltinSource) else []


def _to_indices(value: Any, size: int) -> NDArray[np.int64]:
    """A read-only copy."""
    wanted = "a list of integers, a slice, or a boolean for each sample"
    try:
        plain = range(size)[value] if isinstance(value, slice) else value
        if isinstance(plain, range):
            plain = np.arange(plain.start, plain.stop, plain.step)
        given = np.asarray(
            plain if hasattr(plain, "__array__") else arguments.listed("indices", plain)
        )
    except (TypeError, ValueError):
        arguments.refuse("indices", wanted, value)
    if given.dtype == bool and given.shape == (size,):
        given = np.flatnonzero(given)
    if given.ndim != 1 or (given.size > 0 and given.dtype.kind not in "iu"):
        arguments.refuse("indices", wanted, value)
    for extreme in (int(given.min()), int(given.max())) if given.size > 0 else ():
        if not -size <= extreme < size:
            raise ConfigError(f"indices has {extreme}, and the source has {size} samples")
    indices = given.astype(np.int64)
    indices[indices < 0] += size
    indices.flags.writeable = False
    return indices
