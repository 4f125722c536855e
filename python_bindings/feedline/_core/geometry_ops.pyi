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
def pad(padding: Sequence[int], fill: Sequence[int], padding_mode: str, /) -> Op: ...
def random_zoom_out(fill: Sequence[int], side_range: Sequence[float], p: float, /) -> Op: ...
def letterbox(
    size: Sequence[int],
    interpolation: str,
    fill: Sequence[int],
    antialias: bool,
    scale_up: bool,
    center: bool,
    /,
) -> Op: ...
def pad_to_largest(multiple: int, fill: Sequence[int], /) -> Op: ...
def random_resize(min_size: int, max_size: int, interpolation: str, antialias: bool, /) -> Op: ...
def random_shortest_size(
    min_size: Sequence[int], max_size: int | None, interpolation: str, antialias: bool, /
) -> Op: ...
def scale_jitter(
    target_size: Sequence[int], scale_range: Sequence[float], interpolation: str, antialias: bool, /
) -> Op: ...
def random_rotation(
    degrees: Sequence[float],
    interpolation: str,
    expand: bool,
    center: Sequence[float] | None,
    fill: Sequence[int],
    /,
) -> Op: ...
def random_affine(
    degrees: Sequence[float],
    translate: Sequence[float],
    scale: Sequence[float],
    shear: Sequence[float],
    interpolation: str,
    fill: Sequence[int],
    center: Sequence[float] | None,
    /,
) -> Op: ...
def random_perspective(
    distortion_scale: float, p: float, interpolation: str, fill: Sequence[int], /
) -> Op: ...
def random_iou_crop(
    min_scale: float,
    max_scale: float,
    min_aspect_ratio: float,
    max_aspect_ratio: float,
    sampler_options: Sequence[float],
    trials: int,
    /,
) -> Op: ...
def sanitize_bounding_boxes(min_size: float, min_area: float, /) -> Op: ...
