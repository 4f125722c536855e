"""The arguments that several ops share, in every form that Albumentations takes.

Each result is itself such a form, since an op is unpickled by passing it again.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from feedline import _core
from feedline._arguments import integer, real, refuse, several
from feedline._ops.arguments import whole_number

Number = TypeVar("Number", bound=float)

Range = float | Sequence[float]
AxisRanges = Range | Mapping[str, Range]
Color = float | Sequence[float]
Constant = int | str

# OpenCV's constants, with their names there and here.
_Constants = Mapping[int, tuple[str, str]]
_RESIZE_FILTERS = {
    1: ("INTER_LINEAR", "bilinear"),
    2: ("INTER_CUBIC", "bicubic"),
    5: ("INTER_LINEAR_EXACT", "bilinear"),
    6: ("INTER_NEAREST_EXACT", "nearest"),
}
_WARP_FILTERS = {0: ("INTER_NEAREST", "nearest"), 1: ("INTER_LINEAR", "bilinear")}
_MASK_FILTERS = {0: ("INTER_NEAREST", "nearest"), 6: ("INTER_NEAREST_EXACT", "nearest")}
_BORDERS = {
    0: ("BORDER_CONSTANT", "constant"),
    1: ("BORDER_REPLICATE", "edge"),
    2: ("BORDER_REFLECT", "symmetric"),
    4: ("BORDER_REFLECT_101", "reflect"),
}


def _constant(name: str, value: object, known: _Constants) -> str:
    given = value if isinstance(value, str) else integer(name, value)
    found = [ours for number, (_, ours) in known.items() if given in (number, ours)]
    if not found:
        choices = (f'cv2.{theirs} ("{ours}")' for theirs, ours in known.values())
        refuse(name, f"one of {', '.join(choices)}", value)
    return found[0]


def resize_filter(interpolation: Constant) -> str:
    return _constant("interpolation", interpolation, _RESIZE_FILTERS)


def warp_filter(interpolation: Constant) -> str:
    return _constant("interpolation", interpolation, _WARP_FILTERS)


def mask_filter(mask_interpolation: Constant) -> str:
    return _constant("mask_interpolation", mask_interpolation, _MASK_FILTERS)


def border(border_mode: Constant) -> str:
    return _constant("border_mode", border_mode, _BORDERS)


def absent(name: str, value: object, reason: str) -> Any:
    """For an argument of which only None is supported."""
    if value is not None:
        refuse(name, f"None, since {reason}", value)
    return value


def without(places: Sequence[int], make: Callable[..., _core.Op]) -> Callable[..., _core.Op]:
    """Keeps from `make` the arguments that have only one supported value, which C++ lacks."""
    return lambda *given: make(*(each for place, each in enumerate(given) if place not in places))


def color(fill: Color) -> list[int]:
    levels = several(whole_number, "fill", fill, (1, 3))
    return levels * (3 // len(levels))


def mask_number(fill_mask: Color) -> int:
    return several(whole_number, "fill_mask", fill_mask, (1,))[0]


def symmetric(name: str, value: Range) -> list[float]:
    """A single number is how far a draw may go either way from 0."""
    ends = several(real, name, value, (1, 2))
    return sorted(ends if len(ends) == 2 else [0 - ends[0], ends[0]])


def starting_at(
    start: Number, convert: Callable[[str, Any], Number], name: str, value: Range
) -> list[Number]:
    """A single number is the range's other end."""
    ends = several(convert, name, value, (1, 2))
    return sorted(ends if len(ends) == 2 else [start, *ends])


def fixed_or_range(name: str, value: Range) -> list[float]:
    """A single number is both ends."""
    ends = several(real, name, value, (1, 2))
    return sorted([ends[0], ends[-1]])


def axis_ranges(name: str, value: AxisRanges, missing: float) -> dict[str, list[float]]:
    """`missing` is for an axis that a dict leaves out."""
    if not isinstance(value, Mapping):
        value = {"x": value, "y": value}
    if not value or value.keys() - {"x", "y"}:
        refuse(name, 'a number, a pair, or a dict of those for "x" and "y"', value)
    return {axis: fixed_or_range(name, value.get(axis, missing)) for axis in "xy"}
