"""The images, videos or sounds that a list file or a data frame names."""

import codecs
import functools
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, ClassVar, Protocol

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError
from feedline._io.cache import CacheDir
from feedline._io.locations import PathLike, location, shown
from feedline._io.remote import RemoteOptions, Size
from feedline._sources.builtin import BuiltinSource
from feedline._sources.credentials import for_pickle
from feedline._sources.data_frames import frame_rows
from feedline._sources.files import _count_files, _names

ListColumn = str | int
Cell = str | int


class DataFrame(Protocol):
    """Of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


class _List(BuiltinSource):
    _kind: ClassVar[str]

    def __init__(
        self,
        file: PathLike | DataFrame,
        root: PathLike | None = None,
        path: ListColumn | None = None,
        label: ListColumn | Iterable[ListColumn] | None = None,
        classes: Iterable[str] | None = None,
        *,
        label_dtype: Any = None,
        multi_label: bool | None = None,
        label_separators: str = "",
        caption: ListColumn | None = None,
        where: Mapping[Any, Cell | Iterable[Cell]] | None = None,
        match_case: bool = False,
        header: bool | None = None,
        suffix: str = "",
        delimiter: str | None = None,
        encoding: str | None = None,
        start: ListColumn | None = None,
        end: ListColumn | None = None,
        duration: ListColumn | None = None,
        whole_files: bool = False,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        rows = frame_rows(file)
        place = "" if rows else location("file", file)
        if root is not None or rows:
            root = location("root", "" if root is None else root) or "."
        self.file = "a data frame" if rows else shown(place)
        self.root = os.path.dirname(self.file) if root is None else shown(root)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        several = arguments.listed("label", label) if arguments.is_list(label) else None
        names = _names("classes", classes)
        filters = [] if where is None else _filters(where)

        def open_with(names: list[bytes]) -> _core.Source:
            return _core.file_list(
                self._kind,
                rows.text if rows else os.fsencode(place),
                rows is not None,
                os.fsencode(root or ""),
                arguments.optional(_column, "path", path),
                arguments.optional(_column, "label", label) if several is None else None,
                None if several is None else [_column("label", column) for column in several],
                names,
                None if label_dtype is None else _label_dtype(label_dtype),
                filters,
                arguments.path("suffix", suffix),
                arguments.optional(_delimiter, "delimiter", delimiter),
                "" if rows else arguments.optional(_encoding, "encoding", encoding) or "",
                remote.native(),
                arguments.optional(arguments.boolean, "multi_label", multi_label),
                _separators(label_separators),
                arguments.optional(_column, "caption", caption),
                arguments.optional(arguments.boolean, "header", header),
                arguments.boolean("match_case", match_case),
                arguments.optional(_column, "start", start),
                arguments.optional(_column, "end", end),
                arguments.optional(_column, "duration", duration),
                arguments.boolean("whole_files", whole_files),
            )

        try:
            self._native = open_with(names)
        except ConfigError as error:
            raise (rows.explain(error) if rows else error) from None
        if rows and not names and (found := self._native.classes()):
            # A categorical column keeps its classes in each part of a frame.
            declared = next((some for some in rows.categories if {*found} <= {*some}), found)
            if declared != found:
                self._native = open_with(_names("classes", declared))
        again: Any = rows or for_pickle(place)
        self._open_again = functools.partial(
            LISTS[self._kind],
            *(again, root and for_pickle(root), path),
            *(label if several is None else several, names),
            label_dtype=label_dtype,
            multi_label=multi_label,
            label_separators=label_separators,
            caption=caption,
            where=dict(filters),
            match_case=match_case,
            header=header,
            suffix=suffix,
            delimiter=delimiter,
            encoding=encoding,
            start=start,
            end=end,
            duration=duration,
            whole_files=whole_files,
            **remote.for_copy(),
        )

    def _describe(self) -> str:
        return f"{self._kind.title()}List({self.file!r}): {_count_files(self, self._kind)}"


class ImageList(_List):
    """The images that a CSV, TSV or JSON Lines file names, or a file of ``path label`` lines.

    Its fields are ``image`` and, if the list has them, ``label`` and ``caption``. Names are sorted
    into ``classes``, integers are kept, real numbers give float32, and several labels in a cell
    give a 0 or 1 for each class. Whatever is ambiguous is a ConfigError that names the line.

    Args:
        file: The list, or a pandas or Polars data frame. It is read once, now. It, the root and
            each path may be an address.
        root: What relative paths start from. By default, the folder that holds the list; for a
            data frame, the working directory. It may be a zip archive or lie in one, as the list
            may.
        path: The column of paths, by name or by position from 0. It is usually found.
        label: The column of labels, likewise. A list of K columns gives labels of shape (N, K),
            and an empty list gives none.
        classes: The class names, in the order of their labels, as in ``classes=train.classes``.
            By default a list such as ``val.csv`` takes those of the ``train.csv`` beside it.
        label_dtype: An integer type, bool, float32 or float64; or ``str``, to take labels for
            names even if they look like numbers.
        multi_label: Whether a row has any number of classes. The cells usually show it.
        label_separators: The characters that part the classes in a cell, such as ``"|"``.
        caption: The column that gives the text field. It is found in a list without labels.
        where: Keeps the rows that have such a value in each such column, as in
            ``{"split": "train"}`` or ``{"fold": [0, 1, 2]}``. The classes are still those of the
            whole list, so that its parts agree.
        match_case: Take ``Cat`` and ``cat`` for different, among the classes and in ``where``.
        header: Whether the table's first row is a header. The rows usually show it.
        suffix: Appended to each path: ``".jpg"``, for a list of bare identifiers.
        delimiter: Between columns; a space stands for any white space. It is usually detected.
        encoding: Such as ``"cp1252"``. By default UTF-8, unless a byte-order mark says otherwise.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    _kind = "image"


class VideoList(_List):
    """The videos that a list or a data frame names. It takes all that `ImageList` does.

    Its first field is ``video``. If the rows choose parts of their files, it also has
    ``video_start`` and ``video_end``, in seconds, and `Clip` stays within them.

    Args:
        start, end: The columns of those times, which are seconds or such as ``1:02.5``. By default
            they are ``start`` and ``end``, ``video_start`` and ``video_end``, or ``offset`` and
            ``duration``. A list that seems to have others is refused, since its files may be cut
            to those times already.
        duration: The column of each part's length, instead of `end`.
        whole_files: Take the whole of each file, whatever times the list has.
    """

    _kind = "video"


class AudioList(_List):
    """As `VideoList`, with the fields ``audio``, ``audio_start`` and ``audio_end``.

    A transcript is the field ``caption``. A row that names a video gives its sound.
    """

    _kind = "audio"


LISTS = {"image": ImageList, "video": VideoList, "audio": AudioList}


def _filters(where: object) -> list[tuple[Any, list[Any]]]:
    if not isinstance(where, Mapping):
        arguments.refuse("where", 'a dict such as {"split": "train"}', where)
    filters = []
    for column, wanted in where.items():
        values = wanted if arguments.is_list(wanted) or isinstance(wanted, Set) else [wanted]
        cells = [_cell(f"where[{column!r}]", value) for value in values]
        filters.append((_column("each key of where", column), cells))
    return filters


def _cell(name: str, value: object) -> bytes:
    if isinstance(value, str | bytes):
        return arguments.path(name, value)
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if not hasattr(value, "__index__"):
        arguments.refuse(name, "text as the list spells it, an integer, or a list of these", value)
    return b"%d" % arguments.integer(name, value, arguments.INT64)


def _column(name: str, column: object) -> int | bytes:
    if isinstance(column, str | bytes):
        return arguments.path(name, column)
    if isinstance(column, bool) or not hasattr(column, "__index__"):
        arguments.refuse(name, "a column's name or position", column)
    return arguments.integer(name, column)


def _label_dtype(dtype: object) -> str:
    name = arguments.dtype_name(dtype)
    return {"int": "int64", "float": "float32"}.get(name, name)


def _delimiter(name: str, value: object) -> int:
    if not isinstance(value, str) or len(value) != 1 or not value.isascii():
        arguments.refuse(name, "one ASCII character", value)
    return ord(value)


def _separators(value: object) -> str:
    if not isinstance(value, str) or not value.isascii():
        arguments.refuse("label_separators", 'ASCII characters, such as "|"', value)
    return value


def _encoding(name: str, value: object) -> str:
    """From Python's name to iconv's."""
    try:
        known = codecs.lookup(arguments.text(name, value)).name
    except LookupError:
        return str(value)
    for python, iconv in (("-sig", ""), ("-le", "le"), ("-be", "be"), ("mac-roman", "macintosh")):
        known = known.replace(python, iconv)
    return known.replace("euc_", "euc-")
