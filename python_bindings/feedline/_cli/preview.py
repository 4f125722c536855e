"""`feedline preview`."""

import argparse

from feedline import _arguments as arguments
from feedline._cli import paths
from feedline._cli.output import printable
from feedline._cli.recipes import AUGMENTATIONS, SIZE, clip, for_sounds
from feedline._ops.boxes import SanitizeBoundingBoxes
from feedline._ops.decode import Decode
from feedline._preview import COUNTS, SIDES, SMALLEST_SIDE
from feedline._preview.tiles import FRAMES_SHOWN
from feedline._runtime.loader import Loader
from feedline._sources.base import stored_columns

_LIMIT, _VIDEO_LIMIT = 64, 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths.add_arguments(parser)
    add = parser.add_argument
    add("--recipe", choices=list(AUGMENTATIONS), default="plain", help="by default, whole images")
    add("--size", type=int, default=SIZE, help="the side that the recipe gives")
    add(
        "--limit", type=int, help=f"the most samples; by default {_LIMIT}, or {_VIDEO_LIMIT} videos"
    )
    add("--columns", type=int, help="the samples on each line; by default the sheet is square")
    add("--seed", type=int, default=0, help="picks the samples and their augmentations")
    add("--in-order", action="store_true", help="draw the first samples, instead of random ones")
    add("-o", "--output", default="preview.png", help="by default %(default)s")


def run(options: argparse.Namespace) -> int:
    given = None if options.limit is None else arguments.integer("--limit", options.limit, COUNTS)
    ops = AUGMENTATIONS[options.recipe](arguments.integer("--size", options.size, SIDES))
    source = paths.open_source(options)
    kind = paths.main_kind(source)
    limit = given or (_VIDEO_LIMIT if kind == "video" else _LIMIT)
    if kind == "video":
        ops.insert(0, clip(options.recipe, FRAMES_SHOWN))
    elif kind == "audio":
        ops = for_sounds(options.recipe)
    if decoding := paths.decoding(options):
        ops.insert(0, Decode(**decoding))
    if any(column.kind == "boxes" for column in stored_columns(source)):
        ops.append(SanitizeBoundingBoxes())
    with Loader(
        source,
        ops,
        batch_size=min(limit, len(source)),
        shuffle=not options.in_order,
        seed=options.seed,
        distributed=False,
        prefetch=1,
        seek_index=False,
    ) as loader:
        batch = next(iter(loader))
    side = None if kind == "audio" else max(options.size, SMALLEST_SIDE)
    batch.save_grid(options.output, limit=limit, columns=options.columns, side=side)
    names = [f"#{index}: {source.name(index)}" for index in batch.indices]
    print(printable("\n".join([*map(repr, ops), *names, f"wrote {options.output}"])))
    return 0
