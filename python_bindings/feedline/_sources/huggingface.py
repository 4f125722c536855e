"""Data sets of Hugging Face's ``datasets`` package."""

import dataclasses
import functools
import os
from collections.abc import Iterable
from typing import Any

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError, DataError, warn
from feedline._fields.columns import (
    POINT_KINDS,
    Column,
    Field,
    Holding,
    Kinds,
    check_kinds,
    find_annotations,
    find_points,
    is_named_mask,
    kind_of_numbers,
)
from feedline._sources.arrow import NO_BUFFER, native_column, open_archives
from feedline._sources.base import Source

_FILE_KINDS = {"Image": "image", "Video": "video", "Audio": "audio"}
_STRING_KINDS = {"string": "text", "binary": "bytes"}


class HuggingFace(Source):
    """The rows of a ``datasets.Dataset``, whether it came from Parquet, Arrow or a folder.

    Images, videos and sounds go from its table to our decoders as they are stored, and without the
    GIL. Each field has its column's name.

    Args:
        dataset: One split. Its selection and order are kept.
        columns: Those to serve. By default, all that hold images, numbers, text or bytes; and
            those of videos and sounds, unless there are images.
        kinds: Overrides what the features say, as in ``{"annotation": "mask"}``.
    """

    thread_safe = True  # Arrow's tables are immutable.

    def __init_subclass__(cls, **keywords: Any) -> None:
        """A subclass's code is thread-safe only if the subclass says so itself."""
        super().__init_subclass__(**keywords)
        promised_by = next(base for base in cls.__mro__ if "thread_safe" in vars(base))
        if promised_by is HuggingFace:
            cls.thread_safe = False

    def __init__(
        self, dataset: Any, *, columns: Iterable[str] | None = None, kinds: Kinds | None = None
    ) -> None:
        _check_dataset(dataset)
        self.dataset = dataset
        chosen = _choose_fields(dataset, columns, check_kinds({} if kinds is None else kinds))
        self.kinds = {
            name: _with_inner_lengths(field, dataset.data.column(name))
            for name, field in chosen.items()
        }
        features = {name: dataset.features[name] for name in self.kinds}
        self._files = [name for name in features if _type(features[name]) in _FILE_KINDS]
        self._labels = [name for name in features if _type(features[name]) == "ClassLabel"]
        if self._labels:
            self.classes = list(
                features["label" if "label" in self._labels else self._labels[0]].names
            )
        # Indexing the dataset itself would decode the images.
        self._columns = {name: dataset.data.column(name) for name in self.kinds}
        self._chosen = dict(self.kinds)
        for name, feature in features.items():
            rate = getattr(feature, "sampling_rate", None)
            if rate and self.kinds[name].kind == "audio" and f"{name}_rate" not in self.kinds:
                self.kinds[f"{name}_rate"] = Field("array", dtype="int64", shape=())
                self._columns[f"{name}_rate"] = _repeated(rate, dataset.data.num_rows)
        self._rows = None if dataset._indices is None else dataset._indices.column(0).to_numpy()

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = self._row(index)
        sample = {name: column[row].as_py() for name, column in self._columns.items()}
        for name in self._files:
            if (stored := sample[name]) is not None:
                sample[name] = self._file(stored["bytes"], stored["path"])
        for name, value in sample.items():
            if value is None:
                raise DataError(f'its "{name}" is empty')
        return sample

    def name(self, index: int) -> str:
        """The name of the first file, if the table has it."""
        stored = self._columns[self._files[0]][self._row(index)].as_py() if self._files else None
        return (stored and stored["path"]) or ""

    def fingerprint(self) -> bytes:
        """Of the rows chosen and their labels. The dataset's own changes when its files move."""
        import hashlib  # Not at the top, since it costs every process a megabyte.

        digest = hashlib.blake2b(b"" if self._rows is None else self._rows.astype("<i8").tobytes())
        for name in self._labels:
            digest.update(self._columns[name].fill_null(-1).to_numpy().astype("<i8").tobytes())
        return digest.digest()

    @functools.cached_property
    def _archives(self) -> _core.ZippedFiles:
        return open_archives(self._columns[name] for name in self._files)

    def _file(self, content: bytes | None, path: str | None) -> bytes | str | None:
        if content is None and path is not None and path.startswith("zip://"):
            return self._archives.read(os.fsencode(path))
        return path if content is None else content

    def _native_twin(
        self, columns: list[Column], classes: list[bytes], fingerprint: int
    ) -> _core.Source | None:
        """None if a subclass has its own samples, or a column needs Python's conversions."""
        methods = ("__getitem__", "__len__", "name")
        if any(getattr(type(self), name) is not getattr(HuggingFace, name) for name in methods):
            return None
        natives = []
        for column in columns:
            cells = self._columns.get(column.name)
            if cells is None or (native := native_column(column, cells)) is None:
                return None
            natives.append(native)
        rows = None if self._rows is None else self._rows.astype("int64")
        order = NO_BUFFER if rows is None else (rows.ctypes.data, rows.nbytes)
        owner = (list(self._columns.values()), rows)
        return _core.arrow_source(
            len(self), columns, classes, fingerprint, natives, order, self._archives, owner
        )

    def _row(self, index: int) -> int:
        return index if self._rows is None else int(self._rows[index])

    def __repr__(self) -> str:
        return f"HuggingFace: {len(self)} rows of {', '.join(self.kinds)}"

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(type(self), columns=list(self._chosen), kinds=self._chosen)
        return make, (self.dataset,)


def _type(thing: object) -> str:
    """Names spare us an import of the package, and outlast its reorganisations."""
    return type(thing).__name__


def _repeated(number: int, rows: int) -> Any:
    import pyarrow as pa

    return pa.chunked_array([pa.repeat(number, rows)])


def _check_dataset(dataset: Any) -> None:
    if _type(dataset).endswith("DatasetDict"):
        raise ConfigError(f'choose one of the splits {list(dataset)}, as in dataset["train"]')
    if _type(dataset) == "IterableDataset":
        raise ConfigError("a streamed data set has no random access. Load it with streaming=False.")
    if not hasattr(dataset, "features") or not hasattr(dataset, "_indices"):
        arguments.refuse("dataset", "a datasets.Dataset", dataset)
    if dataset.format["type"] == "custom":
        raise ConfigError(
            "the data set has a transform, which would not run. Pass dataset.with_format(None), "
            "and give the Loader ops, or a Map, in its place."
        )


def _choose_fields(
    dataset: Any, columns: Iterable[str] | None, given: dict[str, Field]
) -> dict[str, Field]:
    if isinstance(columns, str) or not isinstance(columns, Iterable | None):
        arguments.refuse("columns", "a list of names", columns)
    names = list(dataset.format["columns"] if columns is None else columns)
    if unknown := [name for name in [*names, *given] if name not in dataset.features]:
        raise ConfigError(f"the data set has no column {unknown}. It has: {dataset.column_names}")
    fields, unfit = {}, []
    if columns is None and any(_type(dataset.features[name]) == "Image" for name in names):
        # The image ops would run on the videos too, and the batch would wait for the sounds.
        media = [
            n for n in names if _type(dataset.features[n]) in ("Video", "Audio") and n not in given
        ]
        names = [name for name in names if name not in media]
        if media:
            warn(f"the columns {media} are left out. To get them beside images, pass columns=.")
    found = {name: _field_of(name, dataset.features[name]) for name in [*names, *given]}
    for name, stated in _with_annotations(found, given, dataset.data).items():
        field = _merge(given.get(name), stated)
        if field is None:
            unfit.append(name)
        else:
            fields[name] = field
    message = (
        f"the columns {unfit} are not images, videos, sounds, numbers, text or bytes. Name the "
        "others in columns=, or turn a dict into columns with dataset.flatten()."
    )
    if not fields or (unfit and columns is not None):
        raise ConfigError(message if unfit else "columns must name at least one column")
    if unfit:
        warn(f"{message} They are left out.")
    return fields


def _with_annotations(
    found: dict[str, Field | None], given: dict[str, Field], table: Any
) -> dict[str, Field | None]:
    """Features do not say which columns are masks, boxes and points, so their names do."""
    kinds = {name: field.kind for name, field in {**found, **given}.items() if field}
    if not any(
        kind == "image" and (name in given or not is_named_mask(name))
        for name, kind in kinds.items()
    ):
        return found
    holdings = {
        name: _holding(field)
        for name, field in found.items()
        if field and field.kind not in ("text", "bytes", "video", "audio")
    }
    shapes = {
        name: _with_inner_lengths(field, table.column(name)).shape or ()
        for name, field in found.items()
        if field and field.kind == "array" and name not in given
    }
    points = {
        name: dataclasses.replace(field, shape=shapes[name])
        for name, field in find_points(shapes).items()
    }
    return found | find_annotations(holdings, kinds) | points


def _holding(field: Field) -> Holding:
    if field.kind == "image":
        return Holding.PICTURE
    return Holding.GRID if len(field.shape or ()) >= 2 else Holding.NUMBERS


def _merge(given: Field | None, found: Field | None) -> Field | None:
    if given is None or found is None or given.kind not in ("label", "array", *POINT_KINDS):
        return given or found
    return dataclasses.replace(
        given,
        dtype=given.dtype or (None if given.kind in POINT_KINDS else found.dtype),
        shape=found.shape if given.shape is None else given.shape,
    )


def _with_inner_lengths(field: Field, column: Any) -> Field:
    """Only a field's first extent may vary. The others are those of the first row that has any."""
    if (
        field.shape is None
        or None not in field.shape[1:]
        or field.kind in ("mask", "video", "audio")
    ):
        return field
    shape = list(field.shape)
    lists = next((chunk for chunk in column.chunks if len(chunk.flatten())), None)
    for axis in range(1, len(shape)):
        lists = None if lists is None or len(lists) == 0 else lists.flatten()
        is_empty = lists is None or len(lists) == 0 or not lists[0].is_valid
        shape[axis] = shape[axis] or (1 if is_empty else len(lists[0]))  # type: ignore[index]
    return dataclasses.replace(field, shape=shape)


def _field_of(name: str, feature: Any) -> Field | None:
    if _type(feature) in _FILE_KINDS:
        return Field(_FILE_KINDS[_type(feature)])
    if _type(feature) == "ClassLabel":
        return Field("label", dtype="int64")
    if isinstance(feature, list) or hasattr(feature, "feature"):
        inner = _field_of(name, feature[0] if isinstance(feature, list) else feature.feature)
        if inner is None or inner.kind not in ("label", "array"):
            return None
        length = getattr(feature, "length", -1)
        return dataclasses.replace(
            inner, shape=(None if length == -1 else length, *(inner.shape or ()))
        )
    dtype = getattr(feature, "dtype", "")
    if dtype in _core.dtypes:
        is_class = kind_of_numbers(name) == "label" and "int" in dtype
        return Field(
            kind_of_numbers(name),
            dtype="int64" if is_class else dtype,
            shape=getattr(feature, "shape", None),
        )
    kind = _STRING_KINDS.get(dtype.removeprefix("large_").removesuffix("_view"))
    return None if kind is None else Field(kind)
