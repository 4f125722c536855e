"""Ops that change colours. They leave masks and boxes alone."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import integer, real, several
from feedline._ops.arguments import Ints, parse_pair, parse_size
from feedline._ops.base import Op

Jitter = float | Sequence[float] | None


def _jitter(name: str, value: Jitter) -> list[float]:
    return several(real, name, 0 if value is None else value, (1, 2))


class ColorJitter(Op):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    Args:
        brightness: How far the factor may be from 1, or its (low, high).
        contrast: Likewise.
        saturation: Likewise.
        hue: How far the colour wheel may turn either way, up to 0.5; or the turn's (low, high).
    """

    def __init__(
        self,
        brightness: Jitter = None,
        contrast: Jitter = None,
        saturation: Jitter = None,
        hue: Jitter = None,
    ) -> None:
        self._build(
            _core.color_jitter,
            _jitter("brightness", brightness),
            _jitter("contrast", contrast),
            _jitter("saturation", saturation),
            _jitter("hue", hue),
        )


class HsvGain(Op):
    """The colour jitter of the YOLO recipes, whose hsv_h, hsv_s and hsv_v are its arguments.

    Args:
        hue: How far the colour wheel may turn either way, up to 0.5.
        saturation: How far the factor for HSV's saturation may be from 1.
        value: Likewise, for its value.
    """

    def __init__(self, hue: float = 0.015, saturation: float = 0.7, value: float = 0.4) -> None:
        self._build(
            _core.hsv_gain, real("hue", hue), real("saturation", saturation), real("value", value)
        )


class RandomPhotometricDistort(Op):
    """SSD's jitter. The first four arguments are the (low, high) of ColorJitter's changes.

    Each change, and a shuffle of the channels, has probability `p`.
    """

    def __init__(
        self,
        brightness: Sequence[float] = (0.875, 1.125),
        contrast: Sequence[float] = (0.5, 1.5),
        saturation: Sequence[float] = (0.5, 1.5),
        hue: Sequence[float] = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        self._build(
            _core.random_photometric_distort,
            parse_pair("brightness", brightness),
            parse_pair("contrast", contrast),
            parse_pair("saturation", saturation),
            parse_pair("hue", hue),
            real("p", p),
        )


class Grayscale(Op):
    """Makes the image grey, with 1 channel or with 3 equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self._build(_core.grayscale, integer("num_output_channels", num_output_channels))


class RandomGrayscale(Op):
    """Makes the image grey with probability `p`, and keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        self._build(_core.random_grayscale, real("p", p))


class GaussianBlur(Op):
    """Blurs the image. Its cost follows the deviation that is drawn, not the kernel's size.

    Args:
        kernel_size: An odd number of pixels, or (width, height).
        sigma: The standard deviation in pixels, or the (low, high) to draw it from.
    """

    def __init__(self, kernel_size: Ints, sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        sigmas = several(real, "sigma", sigma, (1, 2))
        self._build(
            _core.gaussian_blur,
            parse_size(kernel_size, "kernel_size"),
            [sigmas[0], sigmas[-1]],
        )


class PillowGaussianBlur(Op):
    """With probability `p`, applies Pillow's ``ImageFilter.GaussianBlur``, as DINO and MoCo do.

    Args:
        radius: The standard deviation in pixels, or the (low, high) to draw it from.
        p: The probability of blurring.
    """

    def __init__(self, radius: float | Sequence[float] = (0.1, 2.0), p: float = 0.5) -> None:
        radii = several(real, "radius", radius, (1, 2))
        self._build(_core.pillow_gaussian_blur, [radii[0], radii[-1]], real("p", p))


class RandomSolarize(Op):
    """With probability `p`, inverts the levels from `threshold` up, on the scale of 0 to 255."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self._build(_core.random_solarize, real("threshold", threshold), real("p", p))


class RandomPosterize(Op):
    """With probability `p`, keeps only the highest `bits` bits of each level."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self._build(_core.random_posterize, integer("bits", bits), real("p", p))


class RandomEqualize(Op):
    """With probability `p`, flattens each channel's histogram."""

    def __init__(self, p: float = 0.5) -> None:
        self._build(_core.random_equalize, real("p", p))


class RandomAutocontrast(Op):
    """With probability `p`, stretches each channel to span the levels from 0 to 255."""

    def __init__(self, p: float = 0.5) -> None:
        self._build(_core.random_autocontrast, real("p", p))


class RandomInvert(Op):
    """With probability `p`, takes each level from 255."""

    def __init__(self, p: float = 0.5) -> None:
        self._build(_core.random_invert, real("p", p))


class RandomAdjustSharpness(Op):
    """With probability `p`, smooths the image (a factor below 1) or sharpens it (above 1)."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self._build(
            _core.random_adjust_sharpness, real("sharpness_factor", sharpness_factor), real("p", p)
        )
