"""`feedline index`."""

import argparse
from typing import Any

from feedline._cli import cache, flags, paths
from feedline._cli.output import ProgressBar
from feedline._errors import ConfigError, DataError, Error, StorageError
from feedline._io.cache import cache_usage
from feedline._ops.clip import Clip
from feedline._ops.decode import Decode
from feedline._ops.geometry import CenterCrop
from feedline._runtime.loader import Loader
from feedline._sources.base import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths.add_arguments(parser)
    flags.add_threads(parser)


def run(options: argparse.Namespace) -> int:
    source = paths.open_source(options, strict=False)
    if paths.main_kind(source) == "audio":
        raise ConfigError("sounds have no seek index. `feedline check` finds the bad ones.")
    # A busy cache may refuse entries, and a full one may start afresh. A second pass mends both.
    for title in ("indexing", "checking"):
        before = cache_usage(options.cache_dir).indexed_files
        stats, bad = _open_every_file(source, options, title)
        usage = cache_usage(options.cache_dir)
        if usage.indexed_files - before >= stats["index_built"]:
            break
    print(f"{len(source)} files, {bad} of them bad")
    print(cache.describe(usage))
    if stats["index_unsaved"]:
        raise Error(
            "some indexes could not be saved: the cache is read-only, busy or at its limit, or its "
            "disk is nearly full. Pass --cache-dir, or raise FEEDLINE_INDEX_LIMIT."
        )
    return 1 if bad else 0


def _open_every_file(
    source: Source, options: argparse.Namespace, title: str
) -> tuple[dict[str, Any], int]:
    """Returns the loader's stats, and how many files are bad.

    Decoding a file builds its whole index, however small the crop. With one file to a batch, a bad
    one hides no other.
    """
    bad = 0
    first_frame = [Clip(1, start=0)] if paths.main_kind(source) == "video" else []
    loader = Loader(
        source,
        [Decode(**paths.decoding(options)), *first_frame, CenterCrop(1)],
        batch_size=1,
        distributed=False,
        threads=options.threads,
        prefetch=min(len(source), 256),
        cache_dir=options.cache_dir,
    )
    with loader, ProgressBar(title, len(source)) as progress:
        batches = iter(loader)
        for done in range(1, len(source) + 1):
            try:
                next(batches)
            except StorageError:
                raise
            except DataError as error:
                bad += 1
                progress.print(f"bad: {error}")
            progress.advance_to(done)
    return loader.stats(), bad
