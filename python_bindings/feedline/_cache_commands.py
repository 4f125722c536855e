"""`feedline index` and `feedline cache`."""

import argparse
import dataclasses
import json
import sys
from typing import Any

from feedline import _paths
from feedline._cache import CacheUsage, cache_usage, clear_cache
from feedline._errors import DataError, Error, StorageError
from feedline._geometry_ops import CenterCrop
from feedline._loader import Loader
from feedline._progress import ProgressBar
from feedline._sources import Source


def add_index_command(parser: argparse.ArgumentParser) -> None:
    _paths.add_arguments(parser)
    parser.add_argument("--threads", type=int, help="by default, all that this process may use")
    parser.set_defaults(run=_index)


def add_cache_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    parser.add_argument("--clear", action="store_true", help='the same as "clear"')
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    _paths.add_cache_dir(parser)
    parser.set_defaults(run=_cache)


def _index(options: argparse.Namespace) -> None:
    source = _paths.open_source(options)
    # A busy cache may refuse entries, and a full one may start afresh. A second pass mends both.
    for title in ("indexing", "checking"):
        before = cache_usage(options.cache_dir).indexed_files
        stats, bad = _open_every_file(source, options, title)
        usage = cache_usage(options.cache_dir)
        if usage.indexed_files - before >= stats["index_built"]:
            break
    print(f"{len(source)} files, {bad} of them bad")
    print(_describe(usage))
    if stats["index_unsaved"]:
        raise Error(
            "some indexes could not be saved: the cache is read-only, busy or at its limit, or its "
            "disk is nearly full. Pass --cache-dir, or raise FEEDLINE_INDEX_LIMIT."
        )
    if bad:
        sys.exit(1)


def _open_every_file(
    source: Source, options: argparse.Namespace, title: str
) -> tuple[dict[str, Any], int]:
    """Returns the loader's stats, and how many files are bad.

    Opening a file builds its whole index, however small the crop. With one file to a batch, a bad
    one hides no other.
    """
    bad = 0
    loader = Loader(
        source,
        [CenterCrop(1)],
        batch_size=1,
        distributed=False,
        threads=options.threads,
        prefetch=min(len(source), 256),
        cache_dir=options.cache_dir,
    )
    with loader, ProgressBar(title, len(source)) as progress:
        batches = iter(loader)
        for _ in range(len(source)):
            try:
                next(batches)
            except StorageError:
                raise
            except DataError as error:
                bad += 1
                progress.print(f"DataError: {error}")
            progress.advance()
    return loader.stats(), bad


def _cache(options: argparse.Namespace) -> None:
    if options.clear or options.action == "clear":
        clear_cache(options.cache_dir)
    usage = cache_usage(options.cache_dir)
    print(json.dumps(dataclasses.asdict(usage)) if options.json else _describe(usage))


def _describe(usage: CacheUsage) -> str:
    return (
        f"cache folder: {usage.folder or 'none; set FEEDLINE_CACHE_DIR'}\n"
        f"seek index: {usage.indexed_files} files in {usage.index_bytes / 1e6:.1f} MB, "
        f"of at most {usage.index_limit / 1e6:.0f} MB\n"
        f"tar shards: {usage.indexed_shards} indexed in {usage.shard_index_bytes / 1e6:.1f} MB, "
        f"and {usage.unpacked_bytes / 1e6:.1f} MB unpacked\n"
        f"remote data: {usage.remote_bytes / 1e6:.1f} MB, "
        f"of at most {usage.remote_limit / 1e6:.0f} MB"
    )
