"""`batch.save_grid(file)` and `feedline preview`: a contact sheet of what the model will see."""

import argparse
import functools
import math
import os
from collections.abc import Callable
from typing import Any

from feedline import _arguments as arguments
from feedline import _paths
from feedline._array_sources import Coco
from feedline._batch import Batch
from feedline._color_ops import ColorJitter, RandAugment, RandomPhotometricDistort
from feedline._errors import ConfigError, Error
from feedline._file_sources import SegmentationFolder, shown
from feedline._geometry_ops import (
    CenterCrop,
    Letterbox,
    RandomCrop,
    RandomHorizontalFlip,
    RandomIoUCrop,
    RandomResize,
    RandomResizedCrop,
    RandomZoomOut,
    Resize,
    SanitizeBoundingBoxes,
)
from feedline._loader import Loader
from feedline._ops import Op
from feedline._sources import Source
from feedline._tiles import Classes, Tile, Tiles, class_name

_SMALLEST_SIDE, _LARGEST_SIDE = 128, 384
_COUNTS = range(1, 2**31)

_RECIPES: dict[str, Callable[[int], list[Op]]] = {
    "plain": lambda size: [Letterbox(size)],
    "train": lambda size: [RandomResizedCrop(size), RandomHorizontalFlip()],
    "val": lambda size: [Resize(size * 256 // 224), CenterCrop(size)],
    "randaugment": lambda size: [RandomResizedCrop(size), RandomHorizontalFlip(), RandAugment()],
    "detection": lambda size: [
        RandomPhotometricDistort(),
        RandomZoomOut((114, 114, 114)),
        RandomIoUCrop(),
        RandomHorizontalFlip(),
        Letterbox(size),
    ],
    "segmentation": lambda size: [
        RandomResize(max(1, size // 2), 2 * size),
        RandomCrop(size, pad_if_needed=True, fill={"mask": 255}),
        RandomHorizontalFlip(),
        ColorJitter(0.3, 0.3, 0.3),
    ],
}


def save_grid(
    batch: Batch,
    file: str | os.PathLike[Any],
    *,
    limit: int,
    columns: int | None,
    side: int | None,
    classes: Classes | None,
) -> None:
    """As Batch.save_grid."""
    try:
        from feedline._contact_sheet import draw_sheet
    except ImportError as error:
        raise Error(
            'a contact sheet needs Pillow 10.1 or later: pip install "feedline[preview]"'
        ) from error
    path = os.fsdecode(arguments.path("file", file))
    limit = arguments.integer("limit", limit, _COUNTS)
    names = batch._legend.classes or () if classes is None else classes

    samples: list[list[Tile]] = []
    for part in batch.parts:
        tiles = Tiles(part, names)
        samples += map(tiles.of_row, range(min(part.size, limit - len(samples))))
    if not any(samples):
        raise ConfigError("the batch has no image to draw")

    if columns is None:
        columns = math.ceil(math.sqrt(len(samples))) if len(samples[0]) == 1 else 1
    columns = arguments.integer("columns", columns, _COUNTS)
    rows = [
        [tile for sample in samples[first : first + columns] for tile in sample]
        for first in range(0, len(samples), columns)
    ]
    longest = max(max(tile.pixels.shape[:2]) for sample in samples for tile in sample)
    if side is None:
        side = min(longest * math.ceil(_SMALLEST_SIDE / longest), _LARGEST_SIDE)
    scale = arguments.integer("side", side, range(1, 2**14)) / longest

    sheet = draw_sheet(rows, scale, functools.partial(class_name, names))
    try:
        sheet.save(path)
    except (OSError, ValueError, KeyError) as error:
        message = (
            f"cannot write {path}: {error}. Name a file such as sheet.png, in a folder that exists"
        )
        raise ConfigError(message) from error


def add_command(parser: argparse.ArgumentParser) -> None:
    _paths.add_arguments(parser)
    add = parser.add_argument
    annotations = parser.add_mutually_exclusive_group().add_argument
    annotations("--coco", metavar="FILE", help="COCO annotations for the images in PATH")
    annotations("--masks", metavar="FOLDER", help="a mask for each image in PATH")
    add("--coco-masks", choices=["instance", "semantic"], help="draw COCO's outlines too")
    add("--recipe", choices=list(_RECIPES), default="plain", help="by default, whole images")
    add("--size", type=int, default=224, help="the side that the recipe gives")
    add("--count", type=int, default=16, help="how many samples to draw")
    add("--columns", type=int)
    add("--seed", type=int, default=0, help="picks the samples and their augmentations")
    add("--in-order", action="store_true", help="draw the first samples, instead of random ones")
    add("-o", "--output", default="preview.png", help="by default %(default)s")
    parser.set_defaults(run=_run)


def _open(options: argparse.Namespace) -> Source:
    if options.coco:
        return Coco(options.path, options.coco, masks=options.coco_masks)
    if options.coco_masks:
        raise ConfigError("--coco-masks needs --coco FILE")
    if options.masks:
        return SegmentationFolder(options.path, options.masks)
    return _paths.open_source(options)


def _run(options: argparse.Namespace) -> None:
    count = arguments.integer("--count", options.count, _COUNTS)
    ops = _RECIPES[options.recipe](arguments.integer("--size", options.size, range(1, 2**14)))
    if options.coco:
        ops.append(SanitizeBoundingBoxes())
    source = _open(options)
    if len(source) == 0:
        raise ConfigError(f"{shown(options.path)} has no samples to draw")
    with Loader(
        source,
        ops,
        batch_size=min(count, len(source)),
        shuffle=not options.in_order,
        seed=options.seed,
        rank=0,
        world_size=1,
        prefetch=1,
        seek_index=False,
    ) as loader:
        batch = next(iter(loader))
    side = max(options.size, _SMALLEST_SIDE)
    batch.save_grid(options.output, limit=count, columns=options.columns, side=side)
    print(*ops, sep="\n")
    for index in batch.indices:
        print(f"#{index}: {source.name(index).encode(errors='backslashreplace').decode()}")
    print(f"wrote {options.output}")
