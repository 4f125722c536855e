"""Data sets in Parquet and TFRecord files."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from feedline import _arguments as arguments
from feedline import _core
from feedline._io.cache import CacheDir
from feedline._io.locations import PathLike, locations
from feedline._io.remote import RemoteOptions, Size
from feedline._sources.base import stored_columns
from feedline._sources.builtin import PackedSource

RecordFields = (
    Sequence[str] | Mapping[str, str | tuple[str, str] | tuple[str, str, Sequence[int | None]]]
)


class _Table(PackedSource):
    files: list[str]
    """The files that the patterns stood for, and the addresses without their credentials."""

    def _describe_as(self, name: str) -> str:
        more = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        fields = ", ".join(field.name for field in stored_columns(self))
        return f"{name}({self.files[0]!r}{more}): {len(self)} samples of {fields}"


class Parquet(_Table):
    """The rows of Parquet files, read in any order, with a field for each column.

    Args:
        files: A file, a folder of them, a glob, a brace range, or a list of these. Each may be an
            address. That of a whole data set, ``"hf://datasets/owner/name"``, stands for one split.
        config: That data set's configuration, if not its default one.
        split: Its split, if not ``"train"``.
        columns: Those to serve. By default, all that hold images, videos, sounds, numbers,
            text or bytes. A struct's members are named as ``"objects.bbox"``, and its own
            name stands for them all.
        kinds: Overrides what the files say, as in ``{"objects.bbox": "boxes"}``.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    def __init__(
        self,
        files: PathLike | Iterable[PathLike],
        *,
        config: str | None = None,
        split: str | None = None,
        columns: Iterable[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        patterns = locations("each of files", files)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        if columns is not None:
            columns = _texts("columns", arguments.listed("columns", columns, "a list of names"))
            if not columns:
                arguments.refuse("columns", "a list of at least one name", columns)
        if not isinstance(kinds, Mapping | None):
            arguments.refuse("kinds", 'a dict such as {"image": "image"}', kinds)
        kinds = dict(kinds or {})
        self._native, self.files = _core.parquet(
            [os.fsencode(pattern) for pattern in patterns],
            columns or [],
            [*zip(_texts("kinds", kinds), _texts("kinds", kinds.values()), strict=True)],
            remote.native(),
            arguments.optional(arguments.text, "config", config) or "",
            arguments.optional(arguments.text, "split", split) or "",
        )
        again = self._note_files(patterns, self.files)
        self._open_again = functools.partial(
            Parquet, again, columns=columns, kinds=kinds, **remote.for_copy()
        )

    def _describe(self) -> str:
        return self._describe_as("Parquet")


class TFRecords(_Table):
    """The ``tf.train.Example`` records of TFRecord files, read in any order.

    Its fields are ``image`` and ``label``, if the records have an image under a usual key, such as
    ImageNet's ``"image/encoded"``. Otherwise each feature is a field, under its key.

    Args:
        files: A file, a folder of them, a glob, a brace range, or a list of these. Each may be an
            address.
        fields: The fields to read instead. Either their names, or a dict from name to key, as in
            ``{"image": "jpeg", "label": "class_id"}``. A tuple also states the kind, and then
            perhaps the shape, with None for an extent that varies: ``("xy", "array", (None, 2))``.
        cache_dir, cache_limit, timeout: As in `TarShards`.
    """

    def __init__(
        self,
        files: PathLike | Iterable[PathLike],
        *,
        fields: RecordFields | None = None,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        patterns = locations("each of files", files)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        self._native, self.files = _core.tf_records(
            [os.fsencode(pattern) for pattern in patterns],
            [] if fields is None else _record_fields(fields),
            remote.native(),
        )
        again = self._note_files(patterns, self.files)
        self._open_again = functools.partial(TFRecords, again, fields=fields, **remote.for_copy())

    def _describe(self) -> str:
        return self._describe_as("TFRecords")


def _texts(name: str, values: Iterable[object]) -> list[str]:
    return [arguments.text(f"each of {name}", value) for value in values]


def _record_fields(fields: Any) -> list[tuple[str, str, str | None, list[int] | None]]:
    if not isinstance(fields, Mapping | Sequence) or isinstance(fields, str) or not fields:
        arguments.refuse("fields", "a list of names, or a dict from name to key", fields)
    if not isinstance(fields, Mapping):
        fields = dict.fromkeys(_texts("fields", fields), "")
    chosen = []
    for name, value in zip(_texts("fields", fields), fields.values(), strict=True):
        parts = value if isinstance(value, tuple) else (value,)
        key, kind, shape = (*parts, None, None, None)[:3]
        if len(parts) > 3 or not isinstance(key, str) or not isinstance(shape, tuple | list | None):
            arguments.refuse(f"fields[{name!r}]", 'such as "xy" or ("xy", "array", (2,))', value)
        if shape is not None:
            shape = [-1 if size is None else arguments.integer("shape", size) for size in shape]
        chosen.append(
            (name, key, arguments.optional(arguments.text, "a field's kind", kind), shape)
        )
    return chosen
