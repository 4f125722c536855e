"""`feedline cache`."""

import argparse
import dataclasses
import json

from feedline._cli import flags
from feedline._cli.output import printable
from feedline._io.cache import CacheUsage, cache_usage, clear_cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    flags.add_cache_dir(parser)
    flags.add_json(parser)


def run(options: argparse.Namespace) -> int:
    if options.action == "clear":
        clear_cache(options.cache_dir)
    usage = cache_usage(options.cache_dir)
    print(json.dumps(dataclasses.asdict(usage)) if options.json else describe(usage))
    return 0


def describe(usage: CacheUsage) -> str:
    return (
        f"cache folder: {printable(usage.folder) or 'none; set FEEDLINE_CACHE_DIR'}\n"
        f"seek index: {usage.indexed_files} files in {usage.index_bytes / 1e6:.1f} MB, "
        f"of at most {usage.index_limit / 1e6:.0f} MB\n"
        f"tar shards: {usage.indexed_shards} indexed in {usage.shard_index_bytes / 1e6:.1f} MB, "
        f"and {usage.unpacked_bytes / 1e6:.1f} MB unpacked, "
        f"of at most {usage.unpacked_limit / 1e6:.0f} MB\n"
        f"remote data: {usage.remote_bytes / 1e6:.1f} MB, "
        f"of at most {usage.remote_limit / 1e6:.0f} MB\n"
        f"image sizes: {usage.image_size_bytes / 1e6:.1f} MB"
    )
