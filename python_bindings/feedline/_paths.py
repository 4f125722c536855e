"""The PATH that commands take, and the source that it stands for."""

import argparse
import os
from typing import Any

from feedline import _core
from feedline._errors import ConfigError
from feedline._file_sources import ImageFolder, ImageList, TarShards, shown
from feedline._sources import Source

# Each flag's argument of ImageList.
_LIST_FLAGS = {
    "root": "root",
    "path_column": "path",
    "label_column": "label",
    "label_dtype": "label_dtype",
    "suffix": "suffix",
    "encoding": "encoding",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds PATH, as `options.path`, and the flags that say how to read it, with --cache-dir."""
    parser.add_argument(
        "path",
        help="a folder of images, a list file, or tar shards: a file, folder, glob or brace range; "
        "or an http, https or s3 address of one",
    )
    parser.add_argument("more", nargs="*", default=[], help="more shards, as a shell expands them")
    add_cache_dir(parser)

    add = parser.add_argument_group("for a list file").add_argument
    add("--root", help="where its paths start; by default, its own folder")
    add("--path-column", type=_column, help="by name, or by position from 0")
    add("--label-column", type=_columns, help='likewise; "a,b" for several, and "" for none')
    add("--label-dtype", help='a type of number, or "str" for names')
    add("--suffix", help="appended to each path")
    add("--encoding", help="by default UTF-8")

    add = parser.add_argument_group("for shards").add_argument
    add("--fields", type=_fields, help='those to read, as in "image,label" or "image=png,txt"')


def add_cache_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache-dir", help="by default FEEDLINE_CACHE_DIR, else the user's cache")


def open_source(options: argparse.Namespace, cache_limit: int | None = None) -> Source:
    remote: dict[str, Any] = {"cache_dir": options.cache_dir, "cache_limit": cache_limit}
    path = os.path.expanduser(options.path)
    form = "shards" if options.more else _core.guess_source_type(os.fsencode(path))
    given = {flag: getattr(options, flag) for flag in (*_LIST_FLAGS, "fields")}
    given = {flag: value for flag, value in given.items() if value is not None}
    for flag in given:
        if form != ("shards" if flag == "fields" else "list"):
            raise ConfigError(
                f"--{flag.replace('_', '-')} does not apply to the {form} {shown(path)}"
            )
    if form == "shards":
        return TarShards([path, *options.more], fields=options.fields, **remote)
    if form == "list":
        chosen = {_LIST_FLAGS[flag]: value for flag, value in given.items()}
        return ImageList(path, **remote, **chosen)
    return ImageFolder(path, **remote)


def _column(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _columns(text: str) -> Any:
    columns = [_column(part) for part in text.split(",") if part]
    return columns[0] if len(columns) == 1 else columns


def _fields(text: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in text.split(","))
