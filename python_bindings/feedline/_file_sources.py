"""Data sets of image files: folders, lists and tar shards."""

import codecs
import functools
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._cache import CacheDir, encode_cache_dir
from feedline._sources import Source

PathLike = str | bytes | os.PathLike[Any]
Column = str | int
TarFields = Sequence[str] | Mapping[str, str | tuple[str, str]]


class _FileSource(Source):
    """Pickles as its arguments, with absolute paths: the copy lists the files again."""

    _open_again: Callable[[], Source]

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key not in ("_native", "classes")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, **vars(state["_open_again"]()))

    def _count(self) -> str:
        return f"{len(self)} images" + (f" in {len(self.classes)} classes" if self.classes else "")


class ImageFolder(_FileSource):
    """The images under ``root/<class>/``, at any depth, with torchvision's order and labels.

    Its fields are ``image`` and ``label``. A root that holds images but no class folders gives
    ``image`` alone.

    Args:
        root: The folder. It is listed once, now.
        classes: The class names, in the order of their labels. ``classes=train.classes`` keeps
            the labels of a validation set that lacks a class.
        extensions: Of the files to take, in any case; ``[""]`` takes all. By default those of
            every format that is decoded: torchvision's, and a few more, such as ``.gif``.
    """

    def __init__(
        self,
        root: PathLike,
        classes: Iterable[str] | None = None,
        *,
        extensions: Iterable[str] | None = None,
    ) -> None:
        self.root = _expand("root", root)
        names = arguments.optional(_names, "classes", classes)
        endings = arguments.optional(_names, "extensions", extensions)
        self._native = _core.image_folder(os.fsencode(self.root), names, endings or [])
        self._open_again = functools.partial(
            ImageFolder, Path(self.root).absolute(), names, extensions=endings
        )

    def __repr__(self) -> str:
        return f"ImageFolder({self.root!r}): {self._count()}"


class ImageList(_FileSource):
    """The images that a CSV, TSV or JSON Lines file names, or a file of ``path label`` lines.

    Its fields are ``image`` and, if the list has labels, ``label``. Names are sorted into
    ``classes``, integers are kept, and real numbers give float32. Whatever is ambiguous is a
    ConfigError that names the line.

    Args:
        file: The list. It is read once, now.
        root: What relative paths start from. By default, the folder that holds the list.
        path: The column of paths, by name or by position from 0. It is usually found.
        label: The column of labels, likewise. A list of K columns gives labels of shape (N, K),
            and an empty list gives none.
        classes: The class names, in the order of their labels, as in ``classes=train.classes``.
        label_dtype: An integer type, bool, float32 or float64; or ``str``, to take labels for
            names even if they look like numbers.
        suffix: Appended to each path: ``".jpg"``, for a list of bare identifiers.
        delimiter: Between columns; a space stands for any white space. It is usually detected.
        encoding: Such as ``"cp1252"``. By default UTF-8, unless a byte-order mark says otherwise.
    """

    def __init__(
        self,
        file: PathLike,
        root: PathLike | None = None,
        path: Column | None = None,
        label: Column | Iterable[Column] | None = None,
        classes: Iterable[str] | None = None,
        label_dtype: Any = None,
        *,
        suffix: str = "",
        delimiter: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.file = _expand("file", file)
        self.root = os.path.dirname(self.file) if root is None else _expand("root", root) or "."
        several = [*label] if isinstance(label, Iterable) and _is_list(label) else None
        names = arguments.optional(_names, "classes", classes)
        self._native = _core.image_list(
            os.fsencode(self.file),
            b"" if root is None else os.fsencode(self.root),
            arguments.optional(_column, "path", path),
            arguments.optional(_column, "label", label) if several is None else None,
            None if several is None else [_column("label", column) for column in several],
            names or [],
            None if label_dtype is None else _label_dtype(label_dtype),
            arguments.path("suffix", suffix),
            arguments.optional(_delimiter, "delimiter", delimiter),
            arguments.optional(_encoding, "encoding", encoding) or "",
        )
        self._open_again = functools.partial(
            ImageList,
            *(Path(self.file).absolute(), Path(self.root).absolute(), path),
            *(label if several is None else several, names, label_dtype),
            suffix=suffix,
            delimiter=delimiter,
            encoding=encoding,
        )

    def __repr__(self) -> str:
        return f"ImageList({self.file!r}): {self._count()}"


class TarShards(_FileSource):
    """WebDataset shards, read in any order: the files ``KEY.EXTENSION`` of a key are a sample.

    Its fields are ``image``; ``label``, from ``.cls``; and each other extension that at least half
    of the samples have, under its own name, as text or bytes.

    Args:
        paths_or_pattern: A tar (gzipped or not), a folder of them, a glob, a brace range such as
            ``"train-{0000..0146}.tar"``, or a list of these.
        fields: The fields to read instead. Either their names, as in ``["image", "json"]``, or a
            dict from name to extensions, as in ``{"image": "jpg;png", "mask": "seg.png"}``.
            ``"__key__"`` gives the key. A pair states the kind too, as in ``("npy", "array")``:
            image, mask, label, array, text or bytes.
        cache_dir: Where indexes and unpacked shards are kept. By default FEEDLINE_CACHE_DIR, else
            the user's cache folder.
    """

    def __init__(
        self,
        paths_or_pattern: PathLike | Iterable[PathLike],
        *,
        fields: TarFields | None = None,
        cache_dir: CacheDir = None,
    ) -> None:
        given: Any = paths_or_pattern
        patterns = [_expand("each shard", one) for one in (given if _is_list(given) else [given])]
        self._native, shards, self._field_names = _core.tar_shards(
            [os.fsencode(pattern) for pattern in patterns],
            [] if fields is None else _tar_fields(fields),
            encode_cache_dir(cache_dir),
            threading.current_thread() is threading.main_thread(),
        )
        self.shards: list[str] = shards
        """The files that the patterns stood for."""
        here = os.getcwd()
        self._open_again = functools.partial(
            TarShards,
            [os.path.join(here, shard) for shard in shards],
            fields=fields,
            cache_dir=cache_dir and os.path.join(here, os.fsdecode(cache_dir)),
        )

    def __repr__(self) -> str:
        more = f" and {len(self.shards) - 1} more" if len(self.shards) > 1 else ""
        fields = ", ".join(self._field_names)
        return f"TarShards({self.shards[0]!r}{more}): {len(self)} samples of {fields}"


class SegmentationFolder(_FileSource):
    """Pairs each image with the mask of the same relative path, extension aside.

    Its fields are ``image`` and ``mask``. A file with no partner, or two, is a ConfigError.

    Args:
        images: The folder of images, at any depth.
        masks: The folder of masks, whose pixels are class numbers. It may be the same folder.
        mask_dtype: An integer type.
        image_suffix: An ending that is no part of the stem, with or without the extension, such as
            ``"_leftImg8bit"``. Files that lack it are left out.
        mask_suffix: Likewise, such as ``"_gtFine_labelIds"``.
        skip_unpaired: Leave out the files that have no partner.
    """

    def __init__(
        self,
        images: PathLike,
        masks: PathLike,
        mask_dtype: Any = "int64",
        *,
        image_suffix: str = "",
        mask_suffix: str = "",
        skip_unpaired: bool = False,
    ) -> None:
        self.images, self.masks = _expand("images", images), _expand("masks", masks)
        self._native = _core.segmentation_folder(
            os.fsencode(self.images),
            os.fsencode(self.masks),
            arguments.dtype_name(mask_dtype),
            arguments.path("image_suffix", image_suffix),
            arguments.path("mask_suffix", mask_suffix),
            arguments.boolean("skip_unpaired", skip_unpaired),
        )
        self._open_again = functools.partial(
            SegmentationFolder,
            *(Path(self.images).absolute(), Path(self.masks).absolute(), mask_dtype),
            image_suffix=image_suffix,
            mask_suffix=mask_suffix,
            skip_unpaired=skip_unpaired,
        )

    def mask_name(self, index: int) -> str:
        """The path of a sample's mask, as `name` gives that of its image."""
        return _core.mask_name(self._native, arguments.integer("index", index, arguments.INT64))

    def __repr__(self) -> str:
        return f"SegmentationFolder({self.images!r}, {self.masks!r}): {len(self)} pairs"


def labelled_files(paths: Iterable[PathLike], labels: Sequence[int]) -> Source:
    """A list in memory, with the fields `image` and `label`. No file is looked at."""
    source = Source()
    encoded = [arguments.path("each path", path) for path in paths]
    source._native = _core.labelled_files(encoded, np.ascontiguousarray(labels, np.int64))
    return source


def _expand(name: str, path: object) -> str:
    return os.fsdecode(os.path.expanduser(arguments.path(name, path)))


def _is_list(value: object) -> bool:
    # A set has no order, and a mapping's values need not follow its order.
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Set | Mapping)


def _names(name: str, values: Any) -> list[Any]:
    if not _is_list(values):
        arguments.refuse(name, "a list of names", values)
    return [arguments.path(f"each of {name}", value) for value in values]


def _column(name: str, column: object) -> int | bytes:
    if isinstance(column, str):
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


def _encoding(name: str, value: object) -> str:
    """From Python's name to iconv's."""
    try:
        known = codecs.lookup(arguments.text(name, value)).name
    except LookupError:
        return str(value)
    for python, iconv in (("-sig", ""), ("-le", "le"), ("-be", "be"), ("mac-roman", "macintosh")):
        known = known.replace(python, iconv)
    return known.replace("euc_", "euc-")


def _tar_fields(fields: Any) -> list[tuple[str, list[bytes], str | None]]:
    if not (isinstance(fields, Mapping | Sequence) and not isinstance(fields, str) and fields):
        arguments.refuse("fields", "a list of names, or a dict from name to extensions", fields)
    if not isinstance(fields, Mapping):
        return [(arguments.text("each of fields", name), [], None) for name in fields]
    chosen = []
    for name, value in fields.items():
        extensions, kind = value if isinstance(value, tuple) and len(value) == 2 else (value, None)
        if not isinstance(extensions, str):
            arguments.refuse(f"fields[{name!r}]", 'such as "jpg;png" or ("npy", "array")', value)
        chosen.append(
            (
                arguments.text("each of fields", name),
                _names("fields", filter(None, extensions.split(";"))),
                arguments.optional(arguments.text, "a field's kind", kind),
            )
        )
    return chosen
