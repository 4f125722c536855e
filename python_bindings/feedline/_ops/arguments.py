"""The arguments that several ops share, in every form that torchvision takes."""

import numbers
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, NamedTuple, TypeVar

from feedline._arguments import integer, real, refuse, repeated, several, text

T = TypeVar("T")

Ints = int | Sequence[int]
FillLike = float | Sequence[float] | Mapping[Any, float | Sequence[float] | None] | None
InterpolationLike = object

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}

# By a class's name, so that neither torch nor Pillow is imported.
_FILL_KEYS = {
    "image": "image",
    "Image": "image",
    "Tensor": "image",
    "mask": "mask",
    "Mask": "mask",
    "others": "others",
    "BoundingBoxes": "unused",
    "KeyPoints": "unused",
    "Video": "unused",
}


class Fill(NamedTuple):
    red: int
    green: int
    blue: int
    mask: int

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain dict, so that an op's pickle holds no private name."""
        return dict, ([("image", self[:3]), ("mask", self.mask)],)


def parse_size(size: Ints, name: str = "size") -> list[int]:
    return repeated(name, size, (1, 2))


def parse_pair(name: str, value: object) -> list[float]:
    return several(real, name, value, (2,))


def parse_list(convert: Callable[[str, Any], T], name: str, value: Any) -> list[T]:
    """Any number of items. A single number counts as one."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    return several(convert, name, plain, (len(plain) if isinstance(plain, Sized) else 1,))


def parse_interpolation(interpolation: InterpolationLike) -> str:
    """Takes a name, torchvision's InterpolationMode or Pillow's constant."""
    if isinstance(interpolation, int) and not isinstance(interpolation, bool):
        interpolation = _PILLOW_FILTERS.get(interpolation, interpolation)
    name = text("interpolation", interpolation)
    # On Pillow, which we follow, torchvision's two kinds of nearest are the same.
    return "nearest" if name == "nearest-exact" else name


def parse_fill(fill: FillLike) -> Fill:
    """A number fills masks too, a colour leaves them 0, and a dict sets the two apart."""
    given = _by_target(fill) if isinstance(fill, Mapping) else {"others": fill}
    image = _levels("fill", given.get("image", given.get("others")), (1, 3))
    if "mask" in given:
        mask = _levels("fill for masks", given["mask"], (1,))
    else:
        mask = _levels("fill", given.get("others"), (1, 3))
    red, green, blue = image * (3 // len(image))
    return Fill(red, green, blue, mask[0] if len(mask) == 1 else 0)


def _by_target(fill: Mapping[Any, object]) -> dict[str, object]:
    given = {}
    for key, value in fill.items():
        target = _FILL_KEYS.get(key.__name__ if isinstance(key, type) else key)
        if target is None:
            refuse("a key of fill", '"image", "mask", "others" or a class of tv_tensors', key)
        given[target] = value
    return given


def _levels(name: str, value: object, counts: tuple[int, ...]) -> list[int]:
    return several(whole_number, name, 0 if value is None else value, counts)


def whole_number(name: str, value: object) -> int:
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        if not float(value).is_integer():
            refuse(name, "in whole levels, on the scale of 0 to 255", value)
        value = int(float(value))
    return integer(name, value)
