"""`batch.save_grid(file)`: a contact sheet of what the model will see."""

import functools
import math
import os
from collections.abc import Sequence
from typing import Any

from feedline import _arguments as arguments
from feedline._errors import ConfigError, Error
from feedline._preview.tiles import Tile, Tiles, class_name

SMALLEST_SIDE, _LARGEST_SIDE = 128, 384
SIDES = range(1, 2**14)
COUNTS = range(1, 2**31)


def save_grid(
    parts: Sequence[Tiles],
    file: str | os.PathLike[Any],
    *,
    limit: int,
    columns: int | None,
    side: int | None,
) -> None:
    """As Batch.save_grid, given the tiles of each of its parts."""
    try:
        from feedline._preview.sheet import draw_sheet
    except ImportError as error:
        raise Error(
            'a contact sheet needs Pillow 10.1 or later: pip install "feedline[preview]"'
        ) from error
    path = os.fsdecode(arguments.path("file", file))
    limit = arguments.integer("limit", limit, COUNTS)

    samples: list[list[Tile]] = []
    for part in parts:
        samples += map(part.of_row, range(min(len(part.indices), limit - len(samples))))
    if not any(samples):
        raise ConfigError("the batch has no image, video or sound to draw")

    if columns is None:
        columns = math.ceil(math.sqrt(len(samples))) if len(samples[0]) == 1 else 1
    columns = arguments.integer("columns", columns, COUNTS)
    rows = [
        [tile for sample in samples[first : first + columns] for tile in sample]
        for first in range(0, len(samples), columns)
    ]
    longest = max(max(tile.pixels.shape[:2]) for sample in samples for tile in sample)
    if side is None:
        side = min(longest * math.ceil(SMALLEST_SIDE / longest), _LARGEST_SIDE)
    scale = arguments.integer("side", side, SIDES) / longest

    sheet = draw_sheet(rows, scale, functools.partial(class_name, parts[0].classes))
    try:
        sheet.save(path)
    except (OSError, ValueError, KeyError) as error:
        message = (
            f"cannot write {path}: {error}. Name a file such as sheet.png, in a folder that exists"
        )
        raise ConfigError(message) from error
