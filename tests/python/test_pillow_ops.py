"""PillowGaussianBlur against Pillow."""

import numpy as np
import pytest
from PIL import ImageFilter
from scipy import stats

import feedline as fl
from color_support import draw, dull_noise, on_pillow
from likelihood import UNLIKELY


def blurred(pixels, radius):
    return on_pillow(lambda image: image.filter(ImageFilter.GaussianBlur(radius)), pixels)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_blur_is_pillows_bit_for_bit(channels):
    random = np.random.default_rng(channels)
    faint = np.linspace(0.03, 0.05, 21)  # Where it begins to change a level.
    for radius in [0, 1, 2, 2**0.5, 9.5, 64, 66, 10_000, *faint, *random.uniform(0.1, 3, 100)]:
        pixels = random.integers(0, 256, (*random.integers(1, 60, 2), channels), np.uint8)
        if radius < 0.1:
            pixels = np.where(pixels < 128, 0, 255).astype(np.uint8)
        [ours] = draw([fl.PillowGaussianBlur(radius, p=1)], pixels)
        assert np.array_equal(ours, blurred(pixels, float(radius))), radius


def test_the_radius_is_uniform_and_the_blur_has_probability_p():
    pixels, grid = dull_noise(10, 10), np.linspace(0, 2.2, 221).tolist()
    known = np.array([blurred(pixels, radius) for radius in grid], np.int16)
    results = draw([fl.PillowGaussianBlur((0.5, 2), p=0.7)], pixels, 1500)
    radii = np.take(grid, [np.abs(known - one).sum(axis=(1, 2, 3)).argmin() for one in results])
    drawn = radii[radii > 0]
    assert stats.binomtest(len(drawn), len(radii), 0.7).pvalue > UNLIKELY
    assert stats.kstest(drawn, "uniform", (0.5, 1.5)).pvalue > UNLIKELY
    assert stats.kstest(drawn, "uniform", (0.5, 1.8)).pvalue < UNLIKELY
