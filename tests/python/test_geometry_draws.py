"""The geometric ops draw as torchvision's do, judged by where they put boxes. Both are seeded."""

import numpy as np
import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

import feedline as fl
from likelihood import UNLIKELY, least_likelihood

DRAWS = 800
SIZE = (37, 50)
BOXES = np.float32([[17, 12, 29, 22], [28, 8, 36, 15], [4, 14, 24, 34]])


def traits(size, boxes):
    corners = np.reshape(boxes, (-1, 2, 2))
    # Rounded, so that what is equal on both sides counts as a tie.
    return np.round([*size, *np.ravel(boxes), *np.ravel(corners[:, 1] - corners[:, 0])], 2)


def our_draws(op):
    images = np.broadcast_to(np.uint8(0), (DRAWS, *SIZE, 1))
    source = fl.Arrays(image=images, boxes=np.broadcast_to(BOXES, (DRAWS, *BOXES.shape)))
    with fl.Loader(source, [op], batch_size=1) as loader:
        return [traits(batch["image"].shape[-2:], batch["boxes"].to_numpy()) for batch in loader]


def their_draws(op):
    torch.manual_seed(0)
    inputs = [tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=SIZE)]
    if isinstance(op, v2.RandomIoUCrop):
        inputs.append(torch.zeros(1, *SIZE))
    results = (op(inputs)[0] for _ in range(DRAWS))
    return [traits(boxes.canvas_size, boxes.numpy()) for boxes in results]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomRotation", {"degrees": (-20, 70)}),
        ("RandomAffine", {"degrees": 0, "translate": (0.05, 0.2)}),
        ("RandomAffine", {"degrees": 0, "shear": (-5, 30, -20, 0)}),
        ("RandomAffine", {"degrees": 15, "scale": (0.5, 1.2), "shear": 25}),
        ("RandomPerspective", {}),
        ("RandomPerspective", {"distortion_scale": 0.1, "p": 0.9}),  # Inclusive ends weigh most.
        ("RandomResize", {"min_size": 10, "max_size": 14}),
        ("RandomShortestSize", {"min_size": [10, 20, 30], "max_size": 35}),
        ("ScaleJitter", {"target_size": (30, 60)}),
        ("RandomZoomOut", {}),
        ("RandomZoomOut", {"side_range": (1, 1.1), "p": 0.9}),
        ("RandomIoUCrop", {"trials": 10}),
        ("RandomIoUCrop", {"min_scale": 0.5, "max_aspect_ratio": 1.2, "sampler_options": [0.3]}),
    ],
    ids=str,
)
def test_the_distribution_is_torchvisions(name, arguments):
    ours, theirs = (getattr(library, name)(**arguments) for library in (fl, v2))
    assert least_likelihood(our_draws(ours), their_draws(theirs)) > UNLIKELY


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (fl.RandomRotation((-70, 20)), v2.RandomRotation((-20, 70))),
        (fl.RandomResize(10, 15), v2.RandomResize(10, 14)),
    ],
)
def test_the_comparison_notices_other_arguments(ours, theirs):
    assert least_likelihood(our_draws(ours), their_draws(theirs)) < UNLIKELY
