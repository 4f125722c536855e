"""The PATH that commands take, and the source that it stands for."""

import argparse
import itertools
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import feedline as fl
from feedline import _core
from feedline._cli import flags
from feedline._io.locations import shown
from feedline._sources.base import stored_columns
from feedline._sources.files import FOLDERS
from feedline._sources.image_list import LISTS

# The flags whose arguments have other names.
_ARGUMENTS = {
    "path_column": "path",
    "label_column": "label",
    "caption_column": "caption",
    "start_column": "start",
    "end_column": "end",
    "duration_column": "duration",
    "coco_masks": "masks",
    "object_masks": "masks",
    "voc": "annotations",
}
_LIST_FLAGS = (
    *("root", "path_column", "label_column", "caption_column", "label_dtype", "multi_label"),
    *("label_separators", "classes", "match_case", "header", "suffix", "encoding"),
    *("kind", "start_column", "end_column", "duration_column", "whole_files"),
)
_EXPORT_FLAGS = ("split", "classes", "object_masks", "box_masks")
# The flags that go with each form of PATH.
_FLAGS = {
    "folder": ("kind", "classes", "extensions", "skip_strays"),
    "list": _LIST_FLAGS,
    "shards": ("fields", "skip_strays"),
    "Parquet files": ("fields",),
    "TFRecord files": ("fields",),
    "COCO data set": (
        *("coco", "coco_masks", "classes", "skip_incomplete", "box_masks"),
        *("keypoints", "segments", "join_captions"),
    ),
    "folder with masks": ("masks", "skip_unpaired"),
    "YOLO data set": (
        "yolo",
        *_EXPORT_FLAGS,
        "root",
        "keypoints",
        "oriented_boxes",
        "kpt_shape",
        "upright",
    ),
    "VOC data set": ("voc", *_EXPORT_FLAGS, "one_based", "wrong_size"),
}
_PACKED: dict[str, Callable[..., fl.Source]] = {
    "shards": fl.TarShards,
    "Parquet files": fl.Parquet,
    "TFRecord files": fl.TFRecords,
}
_DECODE_FLAGS = ("orient", "white", "palette", "mask_threshold", "mask_channel", "flip_idx")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds PATH, as `options.path`, and the flags that say how to read it, with --cache-dir."""
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a folder or zip archive of images, videos or sounds; a list file; a data.yaml; or "
        "tar, Parquet or TFRecord shards: a file, folder, glob or brace range. It may be an "
        "address",
    )
    parser.add_argument(
        "more", metavar="MORE", nargs="*", default=[], help="more shards, as a shell expands them"
    )
    flags.add_cache_dir(parser)
    switch = argparse.BooleanOptionalAction
    on: dict[str, Any] = {"action": "store_const", "const": True}

    add = parser.add_argument_group("for a folder").add_argument
    add("--kind", choices=["image", "video", "audio"], help="of its files; also for a list")
    add("--classes", type=_words, help='their names in order, as in "cat,dog"; also for a list')
    add("--extensions", type=_words, help='of the files to take, as in "jpg,png"')
    add("--skip-strays", **on, help="leave out images of no class, or a shard's rare members")

    add = parser.add_argument_group("for a list file").add_argument
    add("--root", help="where its paths start; by default, its own folder")
    add("--path-column", type=_column, help="by name, or by position from 0")
    add("--label-column", type=_columns, help='likewise; "a,b" for several, and "" for none')
    add("--label-dtype", help='a type of number, or "str" for names')
    add("--multi-label", action=switch, help="whether a row has any number of classes")
    add("--label-separators", help='the characters that part those classes, such as "|"')
    add("--caption-column", type=_column, help="the column of captions")
    add("--match-case", **on, help='take "Cat" and "cat" for two')
    add("--header", action=switch, help="whether the first row is a header")
    add("--suffix", help="appended to each path")
    add("--encoding", help="by default UTF-8")
    add("--start-column", type=_column, help="where each row's part of a video or a sound starts")
    add("--end-column", type=_column, help="where it ends")
    add("--duration-column", type=_column, help="or how long it is")
    add("--whole-files", **on, help="ignore the list's times")

    add = parser.add_argument_group("for shards").add_argument
    add("--fields", type=_fields, help='those to read, as in "image,label" or "image=png,txt"')

    annotations = parser.add_argument_group("for a folder with annotations")
    add = annotations.add_mutually_exclusive_group().add_argument
    add("--masks", metavar="FOLDER", help="a mask for each image")
    add("--coco", metavar="FILE", help="annotations in COCO's format")
    add("--yolo", **on, help="YOLO's label files; a data.yaml or an obj.data needs no flag")
    add("--voc", metavar="FOLDER", nargs="?", const="", help="VOC's XML files, there or in PATH")
    add = annotations.add_argument
    add("--coco-masks", choices=["instance", "semantic"], help="make masks of its outlines")
    add("--keypoints", **on, help="read the keypoints of a COCO file")
    add("--segments", metavar="FOLDER", help="the pictures of a panoptic COCO file")
    add("--join-captions", **on, help="a sample for each image of a COCO file of captions")
    add("--per-object", **on, help="a sample for each box")
    add("--box-masks", **on, help="an object with no outline gets its box as its mask")
    add("--skip-incomplete", **on, help="leave out the objects that cannot be delivered")
    add("--skip-unpaired", **on, help="leave out the images and masks that have no partner")

    add = parser.add_argument_group("for YOLO and Pascal VOC").add_argument
    add("--split", help='such as "val"; by default YOLO\'s "train", and all of VOC')
    add("--object-masks", choices=["instance", "semantic"], help="make masks of the objects")
    add("--oriented-boxes", **on, help="YOLO's lines with four corners are oriented boxes")
    add("--kpt-shape", type=_integers, help='of YOLO\'s poses, as in "17,3"')
    add("--upright", action=switch, help="whether YOLO's labels heed the EXIF orientation")
    add("--one-based", action=switch, help="whether VOC's corners number pixels from 1")
    add("--wrong-size", choices=["error", "scale", "ignore"], help="if VOC's is not the image's")

    add = parser.add_argument_group("for decoding").add_argument
    add("--orient", action=switch, help="whether to turn images upright, as their EXIF says")
    add("--white", type=float, help="the number that is white in a file of more than 8 bits")
    add("--palette", metavar="FILE", help="CVAT's labelmap.txt, for masks in colour")
    add("--mask-threshold", type=float, help="a mask's numbers above it become 1, and others 0")
    add("--mask-channel", help="red, green, blue or alpha")
    add("--flip-idx", type=_table, help='each keypoint\'s twin, as in "0,2,1"; or "" for none')


def decoding(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments of Decode that were given."""
    return _given(options, _DECODE_FLAGS)


def open_source(
    options: argparse.Namespace, cache_limit: int | None = None, strict: bool = True
) -> fl.Source:
    """It has at least one sample. Unless `strict`, a faulty label file makes a bad sample."""
    source = _open(options, {"cache_dir": options.cache_dir, "cache_limit": cache_limit}, strict)
    if len(source) == 0:
        raise fl.ConfigError(f"{shown(options.path)} has no samples")
    return fl.PerObject(source) if options.per_object else source


def main_kind(source: fl.Source) -> str:
    """What a recipe for it must work on: "video", "image" or "audio"."""
    kinds = {column.kind for column in stored_columns(source)}
    return next((kind for kind in ("video", "image", "audio") if kind in kinds), "image")


def _open(options: argparse.Namespace, remote: dict[str, Any], strict: bool) -> fl.Source:
    path = os.path.expanduser(options.path)
    form = _export_form(options, path) or _core.guess_source_type(os.fsencode(path))
    if form == "list" and _core.kind_of_file(os.fsencode(shown(path))) in ("video", "audio"):
        raise fl.ConfigError(f"{shown(path)} is one sample. Give its folder, or a list of files.")
    if options.more and form not in _PACKED:
        form = "shards"
    if options.coco_masks and options.coco is None:
        raise fl.ConfigError("--coco-masks needs --coco FILE")
    if form == "folder" and options.coco is not None:
        form = "COCO data set"
    elif form == "folder" and options.masks is not None:
        form = "folder with masks"
    given = _given(options, itertools.chain(*_FLAGS.values()))
    for flag in given:
        if flag not in _FLAGS[form]:
            raise fl.ConfigError(
                f"--{flag.replace('_', '-')} does not apply to the {form} {shown(path)}"
            )
    chosen = {_ARGUMENTS.get(flag, flag): value for flag, value in given.items()}
    if form == "YOLO data set":
        chosen.pop("yolo", None)
        return fl.Yolo(path, strict=strict, **remote, **chosen)
    if form == "VOC data set":
        return fl.Voc(path, strict=strict, **remote, **chosen)
    if options.coco is not None:
        return fl.Coco(path, chosen.pop("coco"), **chosen)
    if options.masks is not None:
        return fl.SegmentationFolder(path, **chosen)
    if form == "Parquet files" and "fields" in chosen:
        chosen["columns"] = list(chosen.pop("fields"))
    if form == "shards":
        return _open_shards([path, *options.more], remote | chosen)
    if form in _PACKED:
        return _PACKED[form]([path, *options.more], **remote, **chosen)
    return _open_files(form, path, remote | chosen)


def _export_form(options: argparse.Namespace, path: str) -> str | None:
    if options.voc is not None:
        return "VOC data set"
    if options.yolo or shown(path).lower().endswith((".yaml", ".yml", ".data")):
        return "YOLO data set"
    is_told = _given(options, ("coco", "masks", "kind", "extensions", "skip_strays", "fields"))
    is_described = any(os.path.isfile(f"{path}/{name}") for name in ("data.yaml", "obj.data"))
    return "YOLO data set" if is_described and not is_told else None


def _open_files(form: str, path: str, chosen: dict[str, Any]) -> fl.Source:
    """Images, unless the attempt finds only videos or sounds. So images are listed just once."""
    types: Mapping[str, Callable[..., fl.Source]] = LISTS if form == "list" else FOLDERS
    if kind := chosen.pop("kind", None):
        return types[kind](path, **chosen)
    has_times = chosen.keys() & {"start", "end", "duration"}
    try:
        source = types["video" if has_times else "image"](path, **chosen)
    except fl.ConfigError as error:
        if not (other := re.search(r"\. (Video|Audio)(Folder|List) reads", str(error))):
            raise
        return _open_files(form, path, chosen | {"kind": other[1].lower()})
    # With a column or extensions named, it takes whatever files those are.
    kind = _core.kind_of_file(os.fsencode(source.name(0)))
    is_told = "path" in chosen or "extensions" in chosen
    if is_told and kind in ("video", "audio") and kind != main_kind(source):
        return _open_files(form, path, chosen | {"kind": kind})
    return source


def _open_shards(patterns: list[str], chosen: dict[str, Any]) -> fl.Source:
    """By default, TarShards gives videos and sounds as bytes."""
    source = fl.TarShards(patterns, **chosen)
    names = [column.name for column in stored_columns(source)]
    kinds = [_core.kind_of_file(os.fsencode(f".{name}")) for name in names]
    if "fields" in chosen or "image" in names or not {"video", "audio"} & set(kinds):
        return source
    fields = [
        kind if kind in ("video", "audio") else name
        for name, kind in zip(names, kinds, strict=True)
    ]
    return fl.TarShards(patterns, fields=list(dict.fromkeys(fields)), **chosen)


def _given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _words(text: str) -> list[str]:
    return text.split(",")


def _integers(text: str) -> list[int]:
    return list(map(int, _words(text)))


def _column(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _columns(text: str) -> Any:
    columns = [_column(part) for part in text.split(",") if part]
    return columns[0] if len(columns) == 1 else columns


def _table(text: str) -> list[int]:
    return [int(part) for part in text.split(",") if part]


def _fields(text: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in text.split(","))
