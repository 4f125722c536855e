from collections.abc import Sequence

from .ops import Op

def random_resized_crop(
    size: Sequence[int],
    scale: Sequence[float],
    ratio: Sequence[float],
    interpolation: str,
    antialias: bool,
    /,
) -> Op: ...
def resize(
    size: Sequence[int], interpolation: str, max_size: int | None, antialias: bool, /
) -> Op: ...
def center_crop(size: Sequence[int], /) -> Op: ...
def random_crop(
    size: Sequence[int],
    padding: Sequence[int],
    pad_if_needed: bool,
    fill: Sequence[int],
    padding_mode: str,
    /,
) -> Op: ...
def random_horizontal_flip(p: float, /) -> Op: ...
def random_vertical_flip(p: float, /) -> Op: ...
