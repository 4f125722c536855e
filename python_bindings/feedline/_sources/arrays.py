"""Data sets of arrays, in memory, in files or on a server."""

import functools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._array_data import InFile, InMemory, NpyFile, OfKind, to_array_data
from feedline._io.cache import CacheDir
from feedline._io.locations import PathLike, locations
from feedline._io.remote import RemoteOptions, Size
from feedline._sources.base import stored_columns
from feedline._sources.builtin import BuiltinSource, PackedSource, file_checksums


class Arrays(BuiltinSource):
    """The rows of arrays of one length: ``Arrays(image=pixels, label="labels.npy")``.

    Each is a NumPy array or memmap, a CPU tensor, a list of numbers, of strings or of bytes, or
    the path or address of a .npy file. Arrays in memory are read in place, whatever their strides
    and byte order. They are delivered as they are, unless they have one of these names:

    - ``image``: uint8 of shape (N, H, W, 1 or 3) or (N, H, W) is an image, which ops work on. For
      (N, C, H, W), pass ``pixels.transpose(0, 2, 3, 1)``, which is no copy.
    - ``label``: integers become int64.
    - ``mask`` (N, H, W), ``masks`` (N, K, H, W) and ``boxes`` (N, K, 4) move with the image.
    - So do ``keypoints`` (N, K, P, 3) and ``oriented_boxes`` (N, K, 4, 2).
    - ``labels`` (N, K) are dropped with their boxes, as K masks and K objects' points are.
    """

    def __init__(self, /, **named: Any) -> None:
        names = [arguments.text("the name of an array", name) for name in named]
        data = {
            name: value if isinstance(value, OfKind) else to_array_data(name, value)
            for name, value in named.items()
        }
        self._native = _core.arrays(names, [array.open() for array in data.values()])
        self._open_again = functools.partial(Arrays, **data)
        self._array_data = tuple(
            array.data if isinstance(array, OfKind) else array for array in data.values()
        )

    @staticmethod
    def of_kind(array: Any, kind: str) -> OfKind:
        """An array that is of this kind, whatever its name.

        ``Arrays(video=Arrays.of_kind(frames, "video"))`` takes uint8 of shape (N, frames, H, W, 1
        or 3), or a list of files' bytes. A sound is floats of shape (N, samples) or (N, channels,
        samples), with its rate in ``<name>_rate``; or likewise bytes.
        """
        return OfKind(to_array_data("array", array), arguments.text("kind", kind))

    @staticmethod
    def npy(
        path: PathLike,
        *,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> NpyFile:
        """A .npy file's address with the options for remote data, as in `TarShards`.

        Every keyword of `Arrays` names a field, so they go here:
        ``Arrays(image=Arrays.npy(address, timeout=120))``.
        """
        return NpyFile.at("path", path, RemoteOptions(cache_dir, cache_limit, timeout))

    def _describe(self) -> str:
        fields = ", ".join(field.name for field in stored_columns(self))
        return f"Arrays({fields}): {len(self)} rows"

    def _find_checksums(self) -> Any:
        files = [array.path for array in self._array_data if isinstance(array, InFile | NpyFile)]
        paths = [path for path in files if isinstance(path, bytes)]
        # Memory travels in the pickle, and may have been edited since the fingerprint was taken.
        has_memory = any(isinstance(array, InMemory) for array in self._array_data)
        return None if has_memory else super()._find_checksums(), file_checksums(paths)


class Tokens(PackedSource):
    """Windows of tokens, as the int64 field ``tokens``.

    A window never crosses files, nor the rows of a two-dimensional .npy file. For next-token
    prediction with a context of n, take ``length=n + 1, stride=n``.

    Args:
        files: A path, a glob, a brace range such as ``"train_{000..099}.bin"``, or a list of these.
            Each is a .npy file, or raw little-endian integers, and may be an address.
        length: The tokens in a window.
        dtype: The integer type in raw files. A .npy file states its own, as does a file of llm.c.
        stride: From the start of one window to that of the next. By default, their length.
        header_bytes: What precedes the tokens in each raw file. By default nothing, or the header
            of llm.c.
        skip_short: Leave out the files that are shorter than a window, instead of refusing them.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    def __init__(
        self,
        files: PathLike | Iterable[PathLike],
        length: int,
        dtype: Any = None,
        stride: int | None = None,
        header_bytes: int | None = None,
        *,
        skip_short: bool = False,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        self.length = arguments.integer("length", length, arguments.INT64)
        int64 = functools.partial(arguments.integer, within=arguments.INT64)
        options = (
            None if dtype is None else arguments.text("dtype", _token_type(dtype)),
            arguments.optional(int64, "stride", stride),
            arguments.optional(int64, "header_bytes", header_bytes),
        )
        skips = arguments.boolean("skip_short", skip_short)
        patterns = locations("each of files", files)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        encoded = list(map(os.fsencode, patterns))
        self._native, found = _core.tokens(encoded, self.length, *options, skips, remote.native())
        self.files: list[str] = found
        """Those that the patterns stood for, and the addresses without their credentials."""
        again = self._note_files(patterns, found)
        self._open_again = functools.partial(
            Tokens, again, self.length, *options, skip_short=skips, **remote.for_copy()
        )

    def _describe(self) -> str:
        files = repr(self.files[0]) if len(self.files) == 1 else f"{len(self.files)} files"
        return f"Tokens({files}): {len(self)} windows of {self.length}"


def _token_type(dtype: Any) -> str:
    """Also takes NumPy's codes, such as "<u2"."""
    try:
        return str(np.dtype(dtype))
    except (TypeError, ValueError):
        return arguments.dtype_name(dtype)
