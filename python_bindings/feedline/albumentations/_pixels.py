"""Changes of colour, blurs, noise and dropout. A pair is the (low, high) of a uniform draw."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import boolean, integer, real, several, text
from feedline._ops.arguments import Ints, parse_pair
from feedline._ops.base import Op
from feedline.albumentations._arguments import (
    Color,
    Range,
    absent,
    color,
    starting_at,
    symmetric,
    without,
)


def _kernel_sides(blur_limit: Ints) -> list[int]:
    """A pair that is out of order stays so, and is refused."""
    sides = several(integer, "blur_limit", blur_limit, (1, 2))
    return sides if len(sides) == 2 else [min(3, *sides), *sides]


class RandomBrightnessContrast(Op):
    """Multiplies each level by 1 plus the contrast, and adds the brightness.

    Args:
        brightness_limit: How far it may go either way, or its (low, high).
        contrast_limit: Likewise.
        brightness_by_max: Brightness is a share of 255, or else of the image's mean.
        ensure_safe_range: Weakens both draws until no level is clipped.
    """

    def __init__(
        self,
        brightness_limit: Range = (-0.2, 0.2),
        contrast_limit: Range = (-0.2, 0.2),
        brightness_by_max: bool = True,
        ensure_safe_range: bool = False,
        p: float = 0.5,
    ) -> None:
        self._build(
            _core.albumentations_random_brightness_contrast,
            symmetric("brightness_limit", brightness_limit),
            symmetric("contrast_limit", contrast_limit),
            boolean("brightness_by_max", brightness_by_max),
            boolean("ensure_safe_range", ensure_safe_range),
            real("p", p),
        )


class HueSaturationValue(Op):
    """Adds to each channel of OpenCV's 8-bit HSV, in which a hue of 180 is a whole turn."""

    def __init__(
        self,
        hue_shift_limit: Range = (-20, 20),
        sat_shift_limit: Range = (-30, 30),
        val_shift_limit: Range = (-20, 20),
        p: float = 0.5,
    ) -> None:
        self._build(
            _core.albumentations_hue_saturation_value,
            symmetric("hue_shift_limit", hue_shift_limit),
            symmetric("sat_shift_limit", sat_shift_limit),
            symmetric("val_shift_limit", val_shift_limit),
            real("p", p),
        )


class RGBShift(Op):
    """Adds a number of levels to each channel. A limit within -1 and 1 is a share of 255."""

    def __init__(
        self,
        r_shift_limit: Range = (-20, 20),
        g_shift_limit: Range = (-20, 20),
        b_shift_limit: Range = (-20, 20),
        p: float = 0.5,
    ) -> None:
        self._build(
            _core.albumentations_rgb_shift,
            symmetric("r_shift_limit", r_shift_limit),
            symmetric("g_shift_limit", g_shift_limit),
            symmetric("b_shift_limit", b_shift_limit),
            real("p", p),
        )


class RandomGamma(Op):
    """Raises each level, as a share of 255, to a power. `gamma_limit` is in hundredths."""

    def __init__(self, gamma_limit: Range = (80, 120), p: float = 0.5) -> None:
        self._build(
            _core.albumentations_random_gamma,
            starting_at(1.0, real, "gamma_limit", gamma_limit),
            real("p", p),
        )


class CLAHE(Op):
    """Contrast-limited adaptive histogram equalization of the image's lightness.

    Args:
        clip_limit: A single number is the upper end of a range from 1.
        tile_grid_size: The number of tiles across, and then down.
    """

    def __init__(
        self, clip_limit: Range = 4.0, tile_grid_size: Sequence[int] = (8, 8), p: float = 0.5
    ) -> None:
        self._build(
            _core.albumentations_clahe,
            starting_at(1.0, real, "clip_limit", clip_limit),
            several(integer, "tile_grid_size", tile_grid_size, (2,)),
            real("p", p),
        )


class Blur(Op):
    """Each level becomes the mean of a square.

    Args:
        blur_limit: The greatest side, or the least and the greatest. Each is raised to be odd and
            at least 3, and an odd side is drawn.
    """

    def __init__(self, blur_limit: Ints = (3, 7), p: float = 0.5) -> None:
        self._build(_core.albumentations_blur, _kernel_sides(blur_limit), real("p", p))


class MedianBlur(Op):
    """Each level becomes the median of a square, whose side is drawn as Blur's is."""

    def __init__(self, blur_limit: Ints = (3, 7), p: float = 0.5) -> None:
        self._build(_core.albumentations_median_blur, _kernel_sides(blur_limit), real("p", p))


class MotionBlur(Op):
    """Each level becomes the mean along a line, whose length is drawn as Blur's side is.

    Args:
        allow_shifted: Whether the line may miss the pixel itself.
        angle_range: In degrees.
        direction_range: At 1 only the line's forward half is left, and at -1 its backward half.
    """

    def __init__(
        self,
        blur_limit: Ints = (3, 7),
        allow_shifted: bool = True,
        angle_range: Sequence[float] = (0, 360),
        direction_range: Sequence[float] = (-1.0, 1.0),
        p: float = 0.5,
    ) -> None:
        self._build(
            _core.albumentations_motion_blur,
            _kernel_sides(blur_limit),
            boolean("allow_shifted", allow_shifted),
            parse_pair("angle_range", angle_range),
            parse_pair("direction_range", direction_range),
            real("p", p),
        )


class GaussianBlur(Op):
    """Blurs with a random deviation. A single number is the upper end of a range from 0.

    Args:
        blur_limit: The kernel's side. An even draw is raised by 1, and 0 reaches 3.5 deviations.
        sigma_limit: The deviation, in pixels.
    """

    def __init__(
        self, blur_limit: Ints = 0, sigma_limit: Range = (0.5, 3.0), p: float = 0.5
    ) -> None:
        self._build(
            _core.albumentations_gaussian_blur,
            starting_at(0, integer, "blur_limit", blur_limit),
            starting_at(0.0, real, "sigma_limit", sigma_limit),
            real("p", p),
        )


class GaussNoise(Op):
    """Adds normal noise.

    Args:
        std_range: Its deviation, as a share of 255.
        mean_range: Likewise its mean.
        per_channel: Without it, a pixel's channels get the same number.
        noise_scale_factor: Below 1, the noise is drawn so much smaller, and enlarged.
    """

    def __init__(
        self,
        std_range: Sequence[float] = (0.2, 0.44),
        mean_range: Sequence[float] = (0.0, 0.0),
        per_channel: bool = True,
        noise_scale_factor: float = 1,
        p: float = 0.5,
    ) -> None:
        self._build(
            _core.albumentations_gauss_noise,
            parse_pair("std_range", std_range),
            parse_pair("mean_range", mean_range),
            boolean("per_channel", per_channel),
            real("noise_scale_factor", noise_scale_factor),
            real("p", p),
        )


class CoarseDropout(Op):
    """Overwrites rectangles. Masks stay as they are.

    Each box shrinks to the whole pixels of it that are left, and is dropped if there are none.

    Args:
        hole_height_range: In pixels if its upper end is at least 1, and else a share of the side.
        hole_width_range: In the same unit.
        fill: A level, a colour, "random" for noise, or "random_uniform" for a colour for each hole.
    """

    def __init__(
        self,
        num_holes_range: Sequence[int] = (1, 2),
        hole_height_range: Sequence[float] = (0.1, 0.2),
        hole_width_range: Sequence[float] = (0.1, 0.2),
        fill: Color | str = 0,
        fill_mask: None = None,
        p: float = 0.5,
    ) -> None:
        self._build(
            without([4], _core.albumentations_coarse_dropout),
            several(integer, "num_holes_range", num_holes_range, (2,)),
            parse_pair("hole_height_range", hole_height_range),
            parse_pair("hole_width_range", hole_width_range),
            text("fill", fill) if isinstance(fill, str) else color(fill),
            absent("fill_mask", fill_mask, "Feedline makes no holes in masks"),
            real("p", p),
        )
