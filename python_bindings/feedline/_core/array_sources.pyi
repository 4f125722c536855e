from collections.abc import Iterable, Sequence
from typing import Any

from .file_sources import _Remote
from .sources import Source

class Array: ...

_Format = tuple[str, Sequence[int], Sequence[int], bool]

def memory_array(address: int, format: _Format, owner: object, /) -> Array: ...
def mapped_array(address: int, format: _Format, owner: object, path: bytes, /) -> Array: ...
def file_array(path: bytes, offset: int, format: _Format, /) -> Array: ...
def npy_array(path: bytes, remote: _Remote, /) -> Array: ...
def string_array(rows: Sequence[bytes], is_text: bool, /) -> Array: ...
def arrays(names: Sequence[str], arrays: Sequence[Array], /) -> Source: ...
def array_as(array: Array, kind: str, /) -> Array: ...
def tokens(
    files: Sequence[bytes],
    length: int,
    dtype: str | None,
    stride: int | None,
    header_bytes: int | None,
    skip_short: bool,
    remote: _Remote,
    /,
) -> tuple[Source, list[str]]: ...

class ArrowColumn: ...

def arrow_column(layout: int, dtype: str, chunks: Iterable[tuple[Any, ...]], /) -> ArrowColumn: ...
def arrow_source(
    size: int,
    fields: Sequence[tuple[Any, ...]],
    classes: Sequence[bytes],
    fingerprint: int,
    columns: Sequence[ArrowColumn],
    rows: tuple[int, int],
    zipped: ZippedFiles,
    owner: object,
    /,
) -> Source: ...

class ZippedFiles:
    def read(self, path: bytes, /) -> bytes: ...

def zipped_files(archives: Sequence[bytes], /) -> ZippedFiles: ...
