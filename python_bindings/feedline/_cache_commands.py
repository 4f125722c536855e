"""`feedline index` and `feedline cache`."""

import argparse
import dataclasses
import json
import sys

from feedline._cache import CacheUsage, cache_usage, clear_cache
from feedline._errors import DataError, Error
from feedline._loader import Loader
from feedline._ops import CenterCrop
from feedline._progress import ProgressBar
from feedline._sources import ImageFolder


def add_index_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", help="a folder of images, with or without class folders")
    parser.add_argument("--threads", type=int, help="by default, all that this process may use")
    _add_cache_dir(parser)
    parser.set_defaults(run=_index)


def add_cache_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    parser.add_argument("--clear", action="store_true", help='the same as "clear"')
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    _add_cache_dir(parser)
    parser.set_defaults(run=_cache)


def _add_cache_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache-dir", help="by default FEEDLINE_CACHE_DIR, else the user's cache")


def _index(options: argparse.Namespace) -> None:
    source = ImageFolder(options.folder)
    bad = 0
    # Opening a file builds its whole index, however small the crop. With one file to a batch, a
    # bad one hides no other.
    with (
        Loader(
            source,
            [CenterCrop(1)],
            batch_size=1,
            distributed=False,
            threads=options.threads,
            prefetch=min(len(source), 256),
            cache_dir=options.cache_dir,
        ) as loader,
        ProgressBar("indexing", len(source)) as progress,
    ):
        batches = iter(loader)
        for _ in range(len(source)):
            try:
                next(batches)
            except DataError as error:
                bad += 1
                progress.print(f"DataError: {error}")
            progress.advance()

    stats, usage = loader.stats(), cache_usage(options.cache_dir)
    print(f"{len(source)} files, {bad} of them bad; {stats['index_built']} indexes built")
    print(_describe(usage))
    if stats["index_unsaved"]:
        raise Error(
            "some indexes could not be saved: the cache folder is read-only, its disk is nearly "
            "full, or it is at its limit. Pass --cache-dir, or raise FEEDLINE_INDEX_LIMIT."
        )
    if bad:
        sys.exit(1)


def _cache(options: argparse.Namespace) -> None:
    if options.clear or options.action == "clear":
        clear_cache(options.cache_dir)
    usage = cache_usage(options.cache_dir)
    print(json.dumps(dataclasses.asdict(usage)) if options.json else _describe(usage))


def _describe(usage: CacheUsage) -> str:
    return (
        f"cache folder: {usage.folder or 'none, since neither HOME nor FEEDLINE_CACHE_DIR is set'}\n"
        f"seek index: {usage.indexed_files} files in {usage.index_bytes / 1e6:.1f} MB, "
        f"of at most {usage.index_limit / 1e6:.0f} MB"
    )
