"""Draws pictures side by side, with captions, boxes and masks. Importing it needs Pillow."""

import colorsys
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from feedline._preview.tiles import Pose, Tile

Color = tuple[int, int, int]
Namer = Callable[[int], str]
Place = tuple[int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_PAPER, _INK, _DARK = (32, 33, 36), (232, 234, 237), (0, 0, 0)
_GAP, _CAPTION_HEIGHT, _TAG_HEIGHT, _FONT_SIZE = 6, 18, 14, 12
_MASK_OPACITY = 0.35
_POINT_RADIUS = 3
_LEAST_NAMED_SHARE = 0.005  # Of the picture. A smaller class would vanish under its name.
_IGNORED = (255, -1, -100)  # What losses usually skip.
_GOLDEN_RATIO = 0.618034


def draw_sheet(rows: Sequence[Sequence[Tile]], scale: float, name: Namer) -> Image.Image:
    """All tiles are scaled alike, so that their sizes can be compared."""
    font = ImageFont.load_default(_FONT_SIZE)
    pictures = [[_draw_tile(tile, scale, name, font) for tile in row] for row in rows]
    heights = [max(picture.height for picture in row) + _GAP for row in pictures]
    width = max(sum(picture.width + _GAP for picture in row) for row in pictures)
    sheet = Image.new("RGB", (_GAP + width, _GAP + sum(heights)), _PAPER)
    bottom = 0
    for row, height in zip(pictures, heights, strict=True):
        left = _GAP
        bottom += height
        for picture in row:
            sheet.paste(picture, (left, bottom - picture.height))
            left += picture.width + _GAP
    return sheet


def color_of(label: int) -> Color:
    """Neighbouring labels get distant hues."""
    if label in _IGNORED:
        return _INK
    red, green, blue = colorsys.hsv_to_rgb(label * _GOLDEN_RATIO % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def _draw_tile(tile: Tile, scale: float, name: Namer, font: Font) -> Image.Image:
    height, width = (max(1, round(side * scale)) for side in tile.pixels.shape[:2])
    # Enlarged pixels stay sharp: smoothing would hide what the model gets.
    resample = Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.BILINEAR
    pixels = np.array(Image.fromarray(tile.pixels).resize((width, height), resample))
    tags: dict[int, Place] = {}  # One for each class: more would hide a crowd.
    for mask in tile.masks:
        resized = Image.fromarray(mask.numbers).resize((width, height), Image.Resampling.NEAREST)
        numbers = np.asarray(resized)
        _tint(pixels, numbers, mask.label)
        if mask.label is None:
            tags |= _places_of_classes(numbers)

    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    for box in sorted(tile.boxes, key=lambda box: box.area):
        left, top, right, bottom = (round(side * scale) for side in box.corners)
        outline = (left, top, max(left, right - 1), max(top, bottom - 1))
        pen.rectangle(
            outline, outline=color_of(box.label or 0), width=1 if tile.oriented_boxes else 2
        )
        if box.label is not None:
            tags[box.label] = left, top - _TAG_HEIGHT
    for turned in tile.oriented_boxes:
        corners = [(x * scale, y * scale) for x, y in turned.corners]
        pen.line([*corners, corners[0]], color_of(turned.label or 0), width=2)
    for label, place in tags.items():
        _draw_tag(picture, place, name(label), color_of(label), font)
    for pose in tile.poses:
        _draw_pose(pen, pose, scale)

    framed = Image.new("RGB", (width, height + _CAPTION_HEIGHT), _PAPER)
    framed.paste(picture)
    ImageDraw.Draw(framed).text((0, height + 2), _fitted(tile.caption, width, font), _INK, font)
    return framed


def _draw_pose(pen: ImageDraw.ImageDraw, pose: Pose, scale: float) -> None:
    """Each point has its own colour, so that swapped sides show. A hidden one is a ring."""
    places = {n: (x * scale, y * scale) for n, (x, y, seen) in enumerate(pose.points) if seen > 0}
    for one, other in pose.skeleton:
        if one in places and other in places:
            pen.line([places[one], places[other]], _INK)
    for number, (x, y) in places.items():
        color, radius = color_of(number), _POINT_RADIUS
        fill = None if pose.points[number][2] == 1 else color
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill, color)


def _tint(pixels: NDArray[np.uint8], numbers: NDArray[np.int32], label: int | None) -> None:
    """Washes each area with its colour, and draws its outline."""
    inside = numbers != 0
    present, which = np.unique(numbers[inside], return_inverse=True)
    palette = [color_of(number if label is None else label) for number in present.tolist()]
    colors = np.reshape(palette, (-1, 3))[which]
    around = np.pad(numbers, 1, mode="edge")
    neighbours = np.array(
        [around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]]
    )
    opacity = np.where((neighbours != numbers).any(axis=0), 1, _MASK_OPACITY)[inside][:, None]
    pixels[inside] = (1 - opacity) * pixels[inside] + opacity * colors


def _places_of_classes(numbers: NDArray[np.int32]) -> dict[int, Place]:
    """For each, the (x, y) of its pixel that is nearest to its mean, which may lie outside it."""
    present, areas = np.unique(numbers[numbers != 0], return_counts=True)
    found = {}
    for label in present[areas >= _LEAST_NAMED_SHARE * numbers.size].tolist():
        places = np.argwhere(numbers == label)
        row, column = places[np.abs(places - places.mean(axis=0)).sum(axis=1).argmin()].tolist()
        found[label] = column, row
    return found


def _draw_tag(picture: Image.Image, place: Place, name: str, color: Color, font: Font) -> None:
    text = _fitted(name, picture.width - 4, font)
    width, height = int(font.getlength(text)) + 4, _TAG_HEIGHT
    left = max(0, min(place[0], picture.width - width))
    top = max(0, min(place[1], picture.height - height))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((left, top, left + width - 1, top + height - 1), color)
    pen.text((left + 2, top - 1), text, _DARK, font)


def _fitted(text: str, width: int, font: Font) -> str:
    """On one line, and cut short if it is too wide."""
    line = " ".join(text[:width].encode(errors="replace").decode().split())
    if font.getlength(line) <= width:
        return line
    while line and font.getlength(f"{line}...") > width:
        line = line[:-1]
    return f"{line}..."
