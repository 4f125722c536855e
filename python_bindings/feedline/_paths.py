"""The PATH that commands take, and the source that it stands for."""

import argparse

from feedline._file_sources import ImageFolder
from feedline._sources import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds PATH, as `options.path`, and the flags that say how to read it, with --cache-dir."""
    parser.add_argument("path", help="a folder of images, with or without class folders")
    add_cache_dir(parser)


def add_cache_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache-dir", help="by default FEEDLINE_CACHE_DIR, else the user's cache")


def open_source(options: argparse.Namespace) -> Source:
    return ImageFolder(options.path)
