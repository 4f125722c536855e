"""Data sets of arrays and of annotations, and those that are made of other data sets."""

import glob
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._columns import Column, absolute_path, to_column
from feedline._errors import ConfigError
from feedline._sources import Source, native_source

AnyPath = str | bytes | os.PathLike[Any]
Kinds = Mapping[str, Literal["array", "image"]]


class Arrays(Source):
    """The rows of arrays of one length: ``Arrays(image=pixels, label="labels.npy")``.

    Each is a NumPy array or memmap, a CPU tensor, a list of numbers, of strings or of bytes, or
    the path of a .npy file. Arrays in memory are read in place, whatever their strides and byte
    order. They are delivered as they are, unless they have one of these names:

    - ``image``: uint8 of shape (N, H, W, 1 or 3) or (N, H, W) is an image, which ops work on. For
      (N, C, H, W), pass ``pixels.transpose(0, 2, 3, 1)``, which is no copy.
    - ``label``: integers become int64.
    - ``mask`` (N, H, W), ``masks`` (N, K, H, W) and ``boxes`` (N, K, 4) move with the image.
    - ``labels`` (N, K) are dropped with their boxes, as K masks are.
    """

    def __init__(self, /, **named: Any) -> None:
        self._open({name: to_column(name, value) for name, value in named.items()}, {})

    @classmethod
    def _with_kinds(cls, named: Mapping[str, Any], kinds: Kinds) -> "Arrays":
        """As the constructor, but the fields in `kinds` are what it says, whatever their names."""
        source = cls.__new__(cls)
        source._open({name: to_column(name, value) for name, value in named.items()}, kinds)
        return source

    def _open(self, columns: dict[str, Column], kinds: Kinds) -> None:
        arrays = {name: column.open() for name, column in columns.items()}
        for name, kind in kinds.items():
            arrays[name] = arrays[name].as_image() if kind == "image" else arrays[name].as_plain()
        names = [arguments.text("the name of an array", name) for name in arrays]
        self._native = _core.arrays(names, list(arrays.values()))
        self._columns, self._kinds = columns, dict(kinds)

    def __repr__(self) -> str:
        return f"Arrays({', '.join(self._columns)}): {len(self)} rows"

    def __getstate__(self) -> tuple[dict[str, Column], Kinds]:
        return self._columns, self._kinds

    def __setstate__(self, state: tuple[dict[str, Column], Kinds]) -> None:
        self._open(*state)


class Tokens(Source):
    """Windows of tokens, as the int64 field ``tokens``.

    A window never crosses files, nor the rows of a two-dimensional .npy file. For next-token
    prediction with a context of n, take ``length=n + 1, stride=n``.

    Args:
        files: A path, a glob pattern or a list of them. Each is a .npy file, or raw little-endian
            integers.
        length: The tokens in a window.
        dtype: The integer type in raw files. A .npy file states its own.
        stride: From the start of one window to that of the next. By default, their length.
        header_bytes: What precedes the tokens in each raw file.
    """

    def __init__(
        self,
        files: AnyPath | Iterable[AnyPath],
        length: int,
        dtype: Any = None,
        stride: int | None = None,
        header_bytes: int = 0,
    ) -> None:
        patterns = [files] if isinstance(files, str | bytes | os.PathLike) else files
        paths = [path for pattern in _in_order("files", patterns) for path in _expand(pattern)]
        self.files = [os.fsdecode(path) for path in paths]
        self.length = arguments.integer("length", length, arguments.INT64)
        self._arguments = (
            paths,
            self.length,
            None if dtype is None else arguments.text("dtype", _token_type(dtype)),
            None if stride is None else arguments.integer("stride", stride, arguments.INT64),
            arguments.integer("header_bytes", header_bytes, arguments.INT64),
        )
        self._native = _core.tokens(*self._arguments)

    def __repr__(self) -> str:
        files = repr(self.files[0]) if len(self.files) == 1 else f"{len(self.files)} files"
        return f"Tokens({files}): {len(self)} windows of {self.length}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


class Coco(Source):
    """Images with annotations in COCO's JSON format, in the order of their ids.

    Its fields are ``image``, ``boxes`` (left, top, right, bottom, in pixels), ``labels`` and
    ``crowd`` (one for each box), ``image_id``, ``original_size`` (height, width) and ``transform``,
    the 3x3 map from the original image's (x, y, 1) to the delivered one's.

    Args:
        images: The folder that the images' ``file_name`` is relative to.
        annotations: The JSON file. It is read once, now.
        masks: ``"instance"`` adds ``masks``, uint8 with a plane for each box. ``"semantic"`` adds
            ``mask``, int64 with each pixel's label, and 0 for the background.
        dense_labels: Labels are positions in the sorted categories, and not their ids. They count
            from 0, or from 1 with semantic masks.

    Attributes:
        categories: The name of each category id.
        category_ids: For each dense label, its category's id; None for the background.
    """

    def __init__(
        self,
        images: AnyPath,
        annotations: AnyPath,
        masks: Literal["instance", "semantic"] | None = None,
        *,
        dense_labels: bool = False,
    ) -> None:
        self._arguments = (
            absolute_path("images", images),
            absolute_path("annotations", annotations),
            "none" if masks is None else arguments.text("masks", masks),
            arguments.boolean("dense_labels", dense_labels),
        )
        self._open()

    def _open(self) -> None:
        self._native, categories = _core.coco(*self._arguments)
        self.categories = dict(categories)
        background = [None] if self._arguments[2] == "semantic" else []
        self.category_ids: list[int | None] = [*background, *self.categories]

    def __repr__(self) -> str:
        file = os.fsdecode(self._arguments[1])
        return f"Coco({file!r}): {len(self)} images in {len(self.categories)} categories"

    def __getstate__(self) -> tuple[bytes, bytes, str, bool]:
        return self._arguments

    def __setstate__(self, state: tuple[bytes, bytes, str, bool]) -> None:
        self._arguments = state
        self._open()


class Subset(Source):
    """The samples of `source` at `indices`, in that order.

    Args:
        source: Any source.
        indices: Integers, which may recur, and count from the end if negative; a slice; or a
            boolean for each sample.
    """

    def __init__(self, source: Source, indices: Any) -> None:
        native = native_source("source", source)
        self.source = source
        self.indices = _to_indices(indices, len(source))
        self._parts = (source,)
        self._native = _core.subset(native, self.indices)

    def __repr__(self) -> str:
        return f"Subset({self.source!r}): {len(self)} samples"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.source, self.indices)


class Concat(Source):
    """The samples of several sources, one source after another.

    They must have the same fields, though images may differ in size. Those that have ``classes``
    must have the same ones.
    """

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = self._parts = tuple(_in_order("sources", sources))
        self._native = _core.concat([native_source("each of sources", s) for s in self.sources])

    def __repr__(self) -> str:
        return f"Concat({len(self.sources)} sources): {len(self)} samples"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.sources,)


class Zip(Source):
    """Sources of one length, side by side: a sample has the fields of them all.

    Args:
        sources: Their fields' names must differ.
        prefixes: One for each source, to put before its fields' names, as in ``["", "target_"]``.
    """

    def __init__(self, sources: Iterable[Source], prefixes: Iterable[str] = ()) -> None:
        self.sources = self._parts = tuple(_in_order("sources", sources))
        self._prefixes = [arguments.text("a prefix", p) for p in _in_order("prefixes", prefixes)]
        natives = [native_source("each of sources", source) for source in self.sources]
        self._native = _core.zip(natives, self._prefixes)

    def __repr__(self) -> str:
        return f"Zip({len(self.sources)} sources): {len(self)} samples"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.sources, self._prefixes)


def split(source: Source, fractions: Iterable[float], seed: int = 0) -> list[Subset]:
    """Deals the samples at random into parts: ``train, val = split(source, [0.9, 0.1])``.

    Each part keeps the source's order. The parts depend on the source's length, `fractions` and
    `seed` alone, so every rank and every run gets the same.

    Args:
        source: Any source.
        fractions: They add up to 1, or are counts that add up to ``len(source)``.
        seed: Picks the parts.
    """
    shares = [arguments.real("each of fractions", x) for x in _in_order("fractions", fractions)]
    seed = arguments.integer("seed", seed, arguments.UINT64)
    parts = _core.split(native_source("source", source), shares, seed)
    return [Subset(source, np.frombuffer(part, np.int64)) for part in parts]


def _in_order(name: str, items: Any) -> list[Any]:
    plain = items.tolist() if hasattr(items, "tolist") else items
    if not isinstance(plain, Iterable) or isinstance(plain, str | bytes | Set | Mapping | Source):
        arguments.refuse(name, "a list", items)
    return list(plain)


def _expand(pattern: AnyPath) -> list[bytes]:
    path = absolute_path("each of files", pattern)
    written = os.path.expanduser(os.fsencode(pattern))
    if os.path.lexists(path) or glob.escape(written) == written:
        return [path]
    matches = sorted(glob.glob(written, recursive=True))
    if not matches:
        raise ConfigError(f"no file matches {os.fsdecode(written)!r}")
    return [absolute_path("files", match) for match in matches]


def _token_type(dtype: Any) -> str:
    """Also takes NumPy's codes, such as "<u2"."""
    try:
        return str(np.dtype(dtype))
    except (TypeError, ValueError):
        return arguments.dtype_name(dtype)


def _to_indices(value: Any, size: int) -> NDArray[np.int64]:
    """A read-only copy."""
    wanted = "a list of integers, a slice, or a boolean for each sample"
    try:
        plain = range(size)[value] if isinstance(value, slice) else value
        if isinstance(plain, range):
            plain = np.arange(plain.start, plain.stop, plain.step)
        given = np.asarray(plain if hasattr(plain, "__array__") else _in_order("indices", plain))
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
