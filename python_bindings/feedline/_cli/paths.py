"""The PATH that commands take, and the source that it stands for."""

import argparse
import os
from typing import Any

import feedline as fl
from feedline import _core
from feedline._cli import flags
from feedline._locations import shown

# Each flag's argument of ImageList.
_LIST_FLAGS = {
    "root": "root",
    "path_column": "path",
    "label_column": "label",
    "label_dtype": "label_dtype",
    "multi_label": "multi_label",
    "label_separators": "label_separators",
    "caption_column": "caption",
    "match_case": "match_case",
    "header": "header",
    "suffix": "suffix",
    "encoding": "encoding",
}
# The form of PATH that each flag goes with.
_FORMS = {
    **dict.fromkeys(_LIST_FLAGS, "list"),
    "fields": "shards",
    **dict.fromkeys(("coco", "masks"), "folder"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds PATH, as `options.path`, and the flags that say how to read it, with --cache-dir."""
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a folder of images, a list file, or tar shards: a file, folder, glob or brace range; "
        "or an http, https or s3 address of one",
    )
    parser.add_argument(
        "more", metavar="MORE", nargs="*", default=[], help="more shards, as a shell expands them"
    )
    flags.add_cache_dir(parser)

    add = parser.add_argument_group("for a list file").add_argument
    add("--root", help="where its paths start; by default, its own folder")
    add("--path-column", type=_column, help="by name, or by position from 0")
    add("--label-column", type=_columns, help='likewise; "a,b" for several, and "" for none')
    add("--label-dtype", help='a type of number, or "str" for names')
    switch = argparse.BooleanOptionalAction
    add("--multi-label", action=switch, help="whether a row has any number of classes")
    add("--label-separators", help='the characters that part those classes, such as "|"')
    add("--caption-column", type=_column, help="the column of captions")
    add("--match-case", action="store_const", const=True, help='take "Cat" and "cat" for two')
    add("--header", action=switch, help="whether the first row is a header")
    add("--suffix", help="appended to each path")
    add("--encoding", help="by default UTF-8")

    add = parser.add_argument_group("for shards").add_argument
    add("--fields", type=_fields, help='those to read, as in "image,label" or "image=png,txt"')

    annotations = parser.add_argument_group("for a folder with annotations")
    add = annotations.add_mutually_exclusive_group().add_argument
    add("--masks", metavar="FOLDER", help="a mask for each image")
    add("--coco", metavar="FILE", help="annotations in COCO's format")
    add = annotations.add_argument
    add("--coco-masks", choices=["instance", "semantic"], help="make masks of its outlines")


def open_source(options: argparse.Namespace, cache_limit: int | None = None) -> fl.Source:
    """It has at least one sample."""
    source = _open(options, {"cache_dir": options.cache_dir, "cache_limit": cache_limit})
    if len(source) == 0:
        raise fl.ConfigError(f"{shown(options.path)} has no samples")
    return source


def _open(options: argparse.Namespace, remote: dict[str, Any]) -> fl.Source:
    path = os.path.expanduser(options.path)
    form = "shards" if options.more else _core.guess_source_type(os.fsencode(path))
    given = {flag: value for flag in _FORMS if (value := getattr(options, flag)) is not None}
    for flag in given:
        if _FORMS[flag] != form:
            raise fl.ConfigError(
                f"--{flag.replace('_', '-')} does not apply to the {form} {shown(path)}"
            )
    if options.coco is not None:
        return fl.Coco(path, options.coco, masks=options.coco_masks)
    if options.coco_masks:
        raise fl.ConfigError("--coco-masks needs --coco FILE")
    if options.masks is not None:
        return fl.SegmentationFolder(path, options.masks)
    if form == "shards":
        return fl.TarShards([path, *options.more], fields=options.fields, **remote)
    if form == "list":
        chosen = {_LIST_FLAGS[flag]: value for flag, value in given.items()}
        return fl.ImageList(path, **remote, **chosen)
    return fl.ImageFolder(path, **remote)


def _column(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _columns(text: str) -> Any:
    columns = [_column(part) for part in text.split(",") if part]
    return columns[0] if len(columns) == 1 else columns


def _fields(text: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in text.split(","))
