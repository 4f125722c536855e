"""Random ops draw from torchvision's distributions. Both sides are seeded, so nothing varies."""

import numpy as np
import pytest
import torch
from scipy import stats
from torchvision.transforms import v2

import feedline as fl
from likelihood import UNLIKELY, likelihood_of_areas
from reference import draw_windows, load_images, save_png

DRAWS = 2000


def torchvision_windows(op, size):
    torch.manual_seed(0)
    image = torch.empty(3, *size)
    draws = (op.make_params([image]) for _ in range(DRAWS))
    return np.array([[draw[key] for key in ("top", "left", "height", "width")] for draw in draws])


@pytest.mark.parametrize(
    ("size", "bounds"),
    [
        ((48, 64), {}),
        ((100, 12), {}),  # Many draws fall back to the centre.
        ((7, 6), {}),  # Rounding and inclusive ends weigh most.
        ((60, 60), {"scale": (0.02, 0.4), "ratio": (0.25, 3.0)}),
    ],
)
def test_random_resized_crop(tmp_path, size, bounds):
    op = fl.RandomResizedCrop(size, interpolation="nearest", **bounds)
    theirs = torchvision_windows(v2.RandomResizedCrop(size, **bounds), size)
    assert likelihood_of_areas(draw_windows(tmp_path, size, op, DRAWS), theirs) > UNLIKELY


def test_the_comparison_notices_another_scale(tmp_path):
    size = (48, 64)
    op = fl.RandomResizedCrop(size, scale=(0.2, 1.0), interpolation="nearest")
    theirs = torchvision_windows(v2.RandomResizedCrop(size), size)
    assert likelihood_of_areas(draw_windows(tmp_path, size, op, DRAWS), theirs) < UNLIKELY


def test_random_crop(tmp_path):
    ours = draw_windows(tmp_path, (20, 40), fl.RandomCrop((16, 9)), DRAWS)
    assert (
        likelihood_of_areas(ours, torchvision_windows(v2.RandomCrop((16, 9)), (20, 40))) > UNLIKELY
    )
    assert abs(np.corrcoef(ours[:, 0], ours[:, 1])[0, 1]) < 0.1


def test_flips_are_independent_and_follow_p(tmp_path):
    save_png(tmp_path / "0.png", [[0, 1], [2, 3]])
    for index in range(1, DRAWS):
        (tmp_path / f"{index}.png").hardlink_to(tmp_path / "0.png")
    ops = [fl.RandomHorizontalFlip(), fl.RandomVerticalFlip(0.2)]
    counts = np.bincount([image[0, 0, 0] for _, image in load_images(tmp_path, ops)], minlength=4)
    assert stats.chisquare(counts, DRAWS * np.array([0.4, 0.4, 0.1, 0.1])).pvalue > UNLIKELY
