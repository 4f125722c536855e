"""Data sets of arrays, in memory or in files."""

import functools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from feedline import _arguments as arguments
from feedline import _core
from feedline._array_data import InFile, InMemory, NpyFile, to_array_data
from feedline._io.locations import PathLike, absolute, locations
from feedline._sources.base import stored_columns
from feedline._sources.builtin import BuiltinSource, file_checksums


class Arrays(BuiltinSource):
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
        names = [arguments.text("the name of an array", name) for name in named]
        data = {name: to_array_data(name, value) for name, value in named.items()}
        self._native = _core.arrays(names, [array.open() for array in data.values()])
        self._open_again = functools.partial(Arrays, **data)
        self._array_data = tuple(data.values())

    def _describe(self) -> str:
        fields = ", ".join(field.name for field in stored_columns(self))
        return f"Arrays({fields}): {len(self)} rows"

    def _find_checksums(self) -> Any:
        paths = [array.path for array in self._array_data if isinstance(array, InFile | NpyFile)]
        # Memory travels in the pickle, and may have been edited since the fingerprint was taken.
        has_memory = any(isinstance(array, InMemory) for array in self._array_data)
        return None if has_memory else super()._find_checksums(), file_checksums(paths)


class Tokens(BuiltinSource):
    """Windows of tokens, as the int64 field ``tokens``.

    A window never crosses files, nor the rows of a two-dimensional .npy file. For next-token
    prediction with a context of n, take ``length=n + 1, stride=n``.

    Args:
        files: A path, a glob, a brace range such as ``"train_{000..099}.bin"``, or a list of these.
            Each is a .npy file, or raw little-endian integers.
        length: The tokens in a window.
        dtype: The integer type in raw files. A .npy file states its own, as does a file of llm.c.
        stride: From the start of one window to that of the next. By default, their length.
        header_bytes: What precedes the tokens in each raw file. By default nothing, or the header
            of llm.c.
        skip_short: Leave out the files that are shorter than a window, instead of refusing them.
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
    ) -> None:
        self.length = arguments.integer("length", length, arguments.INT64)
        options = (
            None if dtype is None else arguments.text("dtype", _token_type(dtype)),
            None if stride is None else arguments.integer("stride", stride, arguments.INT64),
            None
            if header_bytes is None
            else arguments.integer("header_bytes", header_bytes, arguments.INT64),
        )
        skips = arguments.boolean("skip_short", skip_short)
        patterns = [os.fsencode(pattern) for pattern in locations("each of files", files)]
        self._native, found = _core.tokens(patterns, self.length, *options, skips)
        self.files: list[str] = found
        """Those that the patterns stood for."""
        self._absolute_files = [absolute(path) for path in found]
        self._open_again = functools.partial(
            Tokens, self._absolute_files, self.length, *options, skip_short=skips
        )

    def _describe(self) -> str:
        files = repr(self.files[0]) if len(self.files) == 1 else f"{len(self.files)} files"
        return f"Tokens({files}): {len(self)} windows of {self.length}"

    def _find_checksums(self) -> Any:
        return super()._find_checksums(), file_checksums(self._absolute_files)


def _token_type(dtype: Any) -> str:
    """Also takes NumPy's codes, such as "<u2"."""
    try:
        return str(np.dtype(dtype))
    except (TypeError, ValueError):
        return arguments.dtype_name(dtype)
