"""Data sets of images, videos or sounds in files: folders and tar shards."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._io.cache import CacheDir
from feedline._io.locations import PathLike, location, locations, shown
from feedline._io.remote import RemoteOptions, Size
from feedline._sources.base import Source, stored_columns
from feedline._sources.builtin import BuiltinSource, PackedSource
from feedline._sources.credentials import for_pickle

TarFields = Sequence[str] | Mapping[str, str | tuple[str, str]]


class _Folder(BuiltinSource):
    _kind: ClassVar[str]

    def __init__(
        self,
        root: PathLike,
        classes: Iterable[str] | None = None,
        *,
        extensions: Iterable[str] | None = None,
        skip_strays: bool = False,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        root = location("root", root)
        self.root = shown(root)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        names, endings = _names("classes", classes), _names("extensions", extensions)
        skips = arguments.boolean("skip_strays", skip_strays)
        self._native = _core.file_folder(
            self._kind, os.fsencode(root), names, endings, skips, remote.native()
        )
        self._open_again = functools.partial(
            FOLDERS[self._kind],
            for_pickle(root),
            names,
            extensions=endings,
            skip_strays=skips,
            **remote.for_copy(),
        )

    def _describe(self) -> str:
        return f"{self._kind.title()}Folder({self.root!r}): {_count_files(self, self._kind)}"

    def _find_checksums(self) -> bytes:
        return _core.file_keys(self._native, len(os.path.join(os.fsencode(self.root), b"")))

    def _keep_to(self, checksums: bytes) -> None:
        """Leaves out the files that have been added."""
        found = self._find_checksums()
        if found == checksums:
            return
        now, before = np.frombuffer(found, np.int64), np.frombuffer(checksums, np.int64)
        kept = np.flatnonzero(np.isin(now, before))
        if not np.array_equal(now[kept], before):
            raise self._changed()
        self._native = _core.subset(self._native, kept)


class ImageFolder(_Folder):
    """The images under ``root/<class>/``, at any depth, with torchvision's order and labels.

    Its fields are ``image`` and ``label``. A root that holds images but no class folders gives
    ``image`` alone.

    Args:
        root: The folder, which may be in a bucket or on the Hub; or a zip archive, or a folder in
            one such as ``"photos.zip/train"``, on a disk or at any address. It is listed once, now.
        classes: The class names, in the order of their labels. By default the class folders,
            sorted: for a folder such as ``val``, those of the ``train`` beside it.
        extensions: Of the files to take, in any case; ``[""]`` takes all. By default every image
            is taken, by its extension or else by its content, and one in a format that is not
            decoded is refused.
        skip_strays: Leave out the images that lie beside the class folders or in hidden folders,
            instead of refusing them.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    _kind = "image"

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Since it was pickled, it may have taken the classes of the training set beside it.
        if "_checksums" not in state and self._failure is None:
            found = self._native.classes()
            if set(self.classes) < set(found):
                self.classes = found


class VideoFolder(_Folder):
    """The videos under ``root/<class>/``, as the fields ``video`` and ``label``. See `Clip`.

    It takes what `ImageFolder` does, and has the same order and labels.
    """

    _kind = "video"


class AudioFolder(_Folder):
    """The sounds under ``root/<class>/``, as the fields ``audio`` and ``label``.

    It takes what `ImageFolder` does, and has the same order and labels. In a folder of videos
    alone, it takes their sound.
    """

    _kind = "audio"


FOLDERS = {"image": ImageFolder, "video": VideoFolder, "audio": AudioFolder}


class TarShards(PackedSource):
    """WebDataset shards, read in any order: the files ``KEY.EXTENSION`` of a key are a sample.

    Its fields are ``image``; ``label``, from ``.cls``; and each other extension that at least half
    of the samples have, under its own name, as text or bytes. Rarer members are refused, unless
    `fields` or `skip_strays` says what to read.

    Args:
        paths_or_pattern: A tar (gzipped or not), a folder of them, a glob, a brace range such as
            ``"train-{0000..0146}.tar"``, or a list of these. Each may be an address. That of a
            whole data set, ``"hf://datasets/owner/name"``, stands for the shards of one split.
        config: That data set's configuration, if not its default one.
        split: Its split, if not ``"train"``.
        fields: The fields to read instead. Either their names, as in ``["image", "json"]``, or a
            dict from name to extensions, as in ``{"image": "jpg;png", "mask": "seg.png"}``.
            ``"__key__"`` gives the key, and the names ``"video"`` and ``"audio"`` find their
            members. A pair states the kind too, as in ``("npy", "array")``: image, video, audio,
            mask, boxes, label, array, text or bytes.
        skip_strays: Leave out the members that the default fields do not read.
        cache_dir: Where indexes, unpacked shards and remote data are kept. By default
            FEEDLINE_CACHE_DIR, else the user's cache folder.
        cache_limit: The cap on the remote data there, such as ``"100GB"``; 0 keeps none. By default
            FEEDLINE_REMOTE_LIMIT, else 20 GB.
        timeout: For how many seconds a server may fail or stay silent before a read is a
            StorageError. By default FEEDLINE_REMOTE_TIMEOUT, else 30.
    """

    def __init__(
        self,
        paths_or_pattern: PathLike | Iterable[PathLike],
        *,
        config: str | None = None,
        split: str | None = None,
        fields: TarFields | None = None,
        skip_strays: bool = False,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        patterns = locations("each shard", paths_or_pattern)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        self._native, shards = _core.tar_shards(
            [os.fsencode(pattern) for pattern in patterns],
            [] if fields is None else _tar_fields(fields),
            arguments.boolean("skip_strays", skip_strays),
            remote.native(),
            arguments.optional(arguments.text, "config", config) or "",
            arguments.optional(arguments.text, "split", split) or "",
        )
        self.shards: list[str] = shards
        """The files that the patterns stood for, and the addresses without their credentials."""
        again = self._note_files(patterns, shards)
        self._open_again = functools.partial(
            TarShards, again, fields=fields, skip_strays=skip_strays, **remote.for_copy()
        )

    def _describe(self) -> str:
        more = f" and {len(self.shards) - 1} more" if len(self.shards) > 1 else ""
        fields = ", ".join(field.name for field in stored_columns(self))
        return f"TarShards({self.shards[0]!r}{more}): {len(self)} samples of {fields}"


class SegmentationFolder(BuiltinSource):
    """Pairs each image with the mask of the same relative path, extension aside.

    Its fields are ``image`` and ``mask``. A file with no partner, or two, is a ConfigError.

    Args:
        images: The folder of images, at any depth. It may be all that `ImageFolder` takes.
        masks: The folder of masks, whose pixels are class numbers. It may be the same folder.
        mask_dtype: An integer type.
        image_suffix: An ending that is no part of the stem, with or without the extension, such as
            ``"_leftImg8bit"``. Files that lack it are left out.
        mask_suffix: Likewise, such as ``"_gtFine_labelIds"``.
        skip_unpaired: Leave out the files that have no partner.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    def __init__(
        self,
        images: PathLike,
        masks: PathLike,
        *,
        mask_dtype: Any = "int64",
        image_suffix: str = "",
        mask_suffix: str = "",
        skip_unpaired: bool = False,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        images, masks = location("images", images), location("masks", masks)
        self.images, self.masks = shown(images), shown(masks)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        self._native = _core.segmentation_folder(
            os.fsencode(images),
            os.fsencode(masks),
            arguments.dtype_name(mask_dtype),
            arguments.path("image_suffix", image_suffix),
            arguments.path("mask_suffix", mask_suffix),
            arguments.boolean("skip_unpaired", skip_unpaired),
            remote.native(),
        )
        self._open_again = functools.partial(
            SegmentationFolder,
            for_pickle(images),
            for_pickle(masks),
            mask_dtype=mask_dtype,
            image_suffix=image_suffix,
            mask_suffix=mask_suffix,
            skip_unpaired=skip_unpaired,
            **remote.for_copy(),
        )

    def mask_name(self, index: int) -> str:
        """The path of a sample's mask, as `name` gives that of its image."""
        return _core.mask_name(self._native, arguments.integer("index", index, arguments.INT64))

    def _describe(self) -> str:
        return f"SegmentationFolder({self.images!r}, {self.masks!r}): {len(self)} pairs"


def labelled_files(paths: Iterable[PathLike], labels: Sequence[int]) -> Source:
    """A list in memory, with the fields `image` and `label`. No file is looked at."""
    source = Source()
    encoded = [arguments.path("each path", path) for path in paths]
    source._native = _core.labelled_files(encoded, np.ascontiguousarray(labels, np.int64))
    return source


def _count_files(source: Source, kind: str) -> str:
    classes = f" in {len(source.classes)} classes" if source.classes else ""
    return f"{len(source)} {'sound' if kind == 'audio' else kind}s{classes}"


def _names(name: str, values: object) -> list[Any]:
    """As the file system spells them. None gives none."""
    given = [] if values is None else arguments.listed(name, values, "a list of names")
    return [arguments.path(f"each of {name}", value) for value in given]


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
