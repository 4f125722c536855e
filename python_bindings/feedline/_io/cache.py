"""The cache folder, of indexes, unpacked shards and remote data. Losing any costs only speed."""

import os
from dataclasses import dataclass
from typing import Any

from feedline import _arguments as arguments
from feedline import _core

CacheDir = str | bytes | os.PathLike[Any] | None


@dataclass(frozen=True)
class CacheUsage:
    """What a cache folder holds."""

    folder: str
    """Empty if the user has no cache folder."""
    indexed_files: int
    index_bytes: int
    index_limit: int
    """From FEEDLINE_INDEX_LIMIT, or else 8 GB."""
    indexed_shards: int
    shard_index_bytes: int
    unpacked_bytes: int
    """Of the copies of gzipped shards."""
    unpacked_limit: int
    """From FEEDLINE_UNPACKED_LIMIT, or else 100 GB. Copies that are in use may exceed it."""
    remote_bytes: int
    remote_limit: int
    """From FEEDLINE_REMOTE_LIMIT, or else 20 GB."""
    image_size_bytes: int = 0
    """Of the sizes that Buckets has read."""


def cache_usage(cache_dir: CacheDir = None) -> CacheUsage:
    """Describes `cache_dir`; by default FEEDLINE_CACHE_DIR, else the user's cache folder."""
    return CacheUsage(*_core.cache_usage(encode_cache_dir(cache_dir)))


def clear_cache(cache_dir: CacheDir = None) -> None:
    """Removes Feedline's own files and no others. Running loaders come to no harm."""
    _core.clear_cache(encode_cache_dir(cache_dir))


def encode_cache_dir(cache_dir: CacheDir) -> bytes:
    return b"" if cache_dir is None else os.path.expanduser(arguments.path("cache_dir", cache_dir))
