from collections.abc import Mapping, Sequence

from .ops import Op

_Levels = Sequence[int]
_Pair = Sequence[int]
_Bounds = Sequence[float]
_Axes = Mapping[str, _Bounds]

def albumentations_longest_max_size(
    max_size: Sequence[int] | None,
    max_size_hw: Sequence[int | None] | None,
    interpolation: str,
    p: float,
    /,
) -> Op: ...
def albumentations_smallest_max_size(
    max_size: Sequence[int] | None,
    max_size_hw: Sequence[int | None] | None,
    interpolation: str,
    p: float,
    /,
) -> Op: ...
def albumentations_pad_if_needed(
    min_height: int | None,
    min_width: int | None,
    height_divisor: int | None,
    width_divisor: int | None,
    position: str,
    border_mode: str,
    fill: _Levels,
    fill_mask: int,
    p: float,
    /,
) -> Op: ...
def albumentations_center_crop(
    height: int,
    width: int,
    pad_if_needed: bool,
    pad_position: str,
    border_mode: str,
    fill: _Levels,
    fill_mask: int,
    p: float,
    /,
) -> Op: ...
def albumentations_random_rotate90(p: float, /) -> Op: ...
def albumentations_transpose(p: float, /) -> Op: ...
def albumentations_rotate(
    limit: _Bounds,
    interpolation: str,
    border_mode: str,
    rotate_method: str,
    crop_border: bool,
    fill: _Levels,
    fill_mask: int,
    p: float,
    /,
) -> Op: ...
def albumentations_affine(
    scale: _Axes,
    translate_percent: _Axes | None,
    translate_px: _Axes | None,
    rotate: _Bounds,
    shear: _Axes,
    interpolation: str,
    fit_output: bool,
    keep_ratio: bool,
    rotate_method: str,
    balanced_scale: bool,
    border_mode: str,
    fill: _Levels,
    fill_mask: int,
    p: float,
    /,
) -> Op: ...
def albumentations_shift_scale_rotate(
    shift: _Bounds,
    scale: _Bounds,
    rotate: _Bounds,
    interpolation: str,
    border_mode: str,
    shift_x: _Bounds | None,
    shift_y: _Bounds | None,
    rotate_method: str,
    fill: _Levels,
    fill_mask: int,
    p: float,
    /,
) -> Op: ...
def albumentations_random_brightness_contrast(
    brightness: _Bounds, contrast: _Bounds, by_max: bool, safe_range: bool, p: float, /
) -> Op: ...
def albumentations_hue_saturation_value(
    hue: _Bounds, saturation: _Bounds, value: _Bounds, p: float, /
) -> Op: ...
def albumentations_rgb_shift(red: _Bounds, green: _Bounds, blue: _Bounds, p: float, /) -> Op: ...
def albumentations_random_gamma(gamma_limit: _Bounds, p: float, /) -> Op: ...
def albumentations_clahe(clip_limit: _Bounds, tile_grid_size: _Pair, p: float, /) -> Op: ...
def albumentations_blur(blur_limit: _Pair, p: float, /) -> Op: ...
def albumentations_median_blur(blur_limit: _Pair, p: float, /) -> Op: ...
def albumentations_motion_blur(
    blur_limit: _Pair, allow_shifted: bool, angle: _Bounds, direction: _Bounds, p: float, /
) -> Op: ...
def albumentations_gaussian_blur(blur_limit: _Pair, sigma_limit: _Bounds, p: float, /) -> Op: ...
def albumentations_gauss_noise(
    std: _Bounds, mean: _Bounds, per_channel: bool, scale_factor: float, p: float, /
) -> Op: ...
def albumentations_coarse_dropout(
    holes: _Pair, height: _Bounds, width: _Bounds, fill: _Levels | str, p: float, /
) -> Op: ...
