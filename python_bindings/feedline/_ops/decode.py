"""How stored images, masks and boxes become values."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from feedline import _arguments as arguments
from feedline import _core
from feedline._arguments import boolean, optional, real, text
from feedline._errors import ConfigError
from feedline._fields.columns import check_flip_idx
from feedline._io.locations import location
from feedline._ops.base import Op

Colour = tuple[int, int, int]
Palette = Mapping[Colour, int] | Sequence[Sequence[int]] | str | os.PathLike[str]

_KEYWORDS = (
    *("mode", "orient", "downscale", "white", "black", "dtype"),
    *("palette", "mask_threshold", "mask_channel", "box_format", "normalized_boxes", "flip_idx"),
)


class Decode(Op):
    """Decoding is implied. This, as the first op, changes how it is done.

    What is left unset is decided for the whole data set from a few dozen of its samples, or else
    is an error that names the argument.

    Args:
        mode: "rgb" or "gray". Pixels that a source gives as grey arrays stay grey.
        orient: Whether to turn images upright, as their EXIF orientation says. By default they
            are, unless their masks or boxes were drawn on the stored pixels.
        downscale: Whether to decode a JPEG at 1/2, 1/4 or 1/8 of its size where the first resize
            would shrink it at least that much anyway. That is far faster for large photographs,
            but the pixels differ a little.
        white: The number that is white in a file of more than 8 bits.
        black: The number that is black there.
        dtype: "uint8"; "uint16" for the stored numbers; or "float32" for 0 at black and 1 at white.
            Colour ops need "uint8".
        palette: For mask files: each class's colour in a list, a dict from colours to classes, or
            the path of CVAT's labelmap.txt.
        mask_threshold: For mask files: numbers above it become 1, and the others 0.
        mask_channel: For mask files: "red", "green", "blue" or "alpha", where the numbers are.
        box_format: That of the source's boxes: "xyxy", "xywh" or "cxcywh". A batch has "xyxy".
        normalized_boxes: Whether the source's boxes and points are in fractions of the width and
            height.
        flip_idx: For each keypoint, the one that takes its place in a mirrored image; or [] if none
            has a side. It takes the place of the source's own table.
    """

    def __init__(
        self,
        mode: str = "rgb",
        orient: bool | None = None,
        downscale: bool = False,
        *,
        white: float | None = None,
        black: float = 0,
        dtype: Any = "uint8",
        palette: Palette | None = None,
        mask_threshold: float | None = None,
        mask_channel: str | None = None,
        box_format: str | None = None,
        normalized_boxes: bool | None = None,
        flip_idx: Sequence[int] | None = None,
    ) -> None:
        self._build(
            _core.decode,
            text("mode", mode),
            optional(boolean, "orient", orient),
            boolean("downscale", downscale),
            optional(real, "white", white),
            real("black", black),
            arguments.dtype_name(dtype),
            () if palette is None else _classes_by_colour(palette),
            optional(real, "mask_threshold", mask_threshold),
            optional(text, "mask_channel", mask_channel),
            optional(text, "box_format", box_format),
            optional(boolean, "normalized_boxes", normalized_boxes),
            optional(check_flip_idx, "flip_idx", flip_idx),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        keywords: dict[str, Any] = dict(zip(_KEYWORDS, self._arguments, strict=True))
        keywords["palette"] = dict(keywords["palette"]) or None
        return functools.partial(type(self), **keywords), ()


def _classes_by_colour(palette: Any) -> tuple[tuple[Colour, int], ...]:
    if isinstance(palette, str | os.PathLike):
        palette = _read_label_map(location("palette", palette))
    if isinstance(palette, Mapping):
        pairs = list(palette.items())
    else:
        pairs = [(each, n) for n, each in enumerate(arguments.listed("palette", palette))]
    classes: dict[Colour, int] = {}
    for given, number in pairs:
        colour = _colour(given)
        if colour in classes:
            raise ConfigError(f"palette gives {colour} to both {classes[colour]} and {number}")
        classes[colour] = arguments.integer("a palette's class", number)
    if not classes:
        arguments.refuse("palette", "at least one colour", palette)
    return tuple(classes.items())


def _colour(given: Any) -> Colour:
    if not arguments.is_list(given) or len(given) != 3:
        arguments.refuse("a palette's colour", "(red, green, blue)", given)
    red, green, blue = (arguments.integer("a colour's level", each, range(256)) for each in given)
    return red, green, blue


def _read_label_map(file: str) -> list[list[int]]:
    """CVAT writes a line for each class, in order: ``name:red,green,blue::``."""
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as opened:
            lines = opened.read().splitlines()
    except OSError as error:
        raise ConfigError(f"the palette {file} cannot be read: {error.strerror}") from None
    colours = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if found := re.match(
            r"[^#:][^:]*:\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(?::|$)", line
        ):
            colours.append(list(map(int, found.groups())))
        elif line and not line.startswith("#"):
            raise ConfigError(
                f"line {number} of {file} is not name:red,green,blue, but {line!r:.60}"
            )
    return colours
