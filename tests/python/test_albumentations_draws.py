"""Albumentations' ops draw as its own transforms do, judged by traits of their results."""

import numpy as np
import pytest

import feedline as fl
import feedline.albumentations as fa
from albumentations_support import A, through_both, through_ours, through_theirs
from likelihood import UNLIKELY, least_likelihood

COUNT = 400

COLORS = np.uint8([[[20, 90, 160], [200, 120, 60], [100, 100, 100], [70, 180, 90]] * 8])
GREY = np.full((24, 32, 3), 128, np.uint8)
DOT = np.zeros((25, 25, 1), np.uint8)
DOT[12, 12] = 255
SLOPES = np.dstack([*np.indices((40, 60)) * 4, np.full((40, 60), 255)]).astype(np.uint8)
NOISE = np.random.default_rng(0).integers(60, 140, (32, 32, 1), np.uint8)


def levels(image):
    return image[0, :4].ravel()


def shifts(image):
    """Each channel's change, and their differences, which show whether the draws are shared."""
    red, green, blue = image[0, 2].astype(int)
    return [red, green, blue, red - green, green - blue]


def spread(image):
    """Where a dot went."""
    rows, columns = np.nonzero(image[..., 0] > 3)
    shape = [np.ptp(rows), np.ptp(columns), np.sign(np.sum((rows - 12) * (columns - 12)))]
    return [image.max() // 3, len(rows), rows.mean(), columns.mean(), *shape]


def contrast(image):
    return [image.std().round(1)]


def grain(image):
    noise = image[3:].astype(float) - 128  # OpenCV's first draw is always about 0.
    steps = [np.diff(noise, axis=axis).std() / (noise.std() + 1) for axis in range(3)]
    return [noise.mean(), noise.std(), np.mean(noise == 0), np.abs(noise).max(), *steps]


def holes(image):
    hidden = (image != 128).any(axis=-1)
    rows, columns = np.nonzero(hidden) if hidden.any() else np.zeros((2, 1))
    filling = image[hidden].astype(float) if hidden.any() else np.zeros((1, 3))
    place = [rows.min(), rows.max(), columns.min(), columns.max()]
    return [hidden.sum(), *place, filling.mean(), filling[:, 0].std(), np.ptp(filling[0])]


def window(image):
    """Which part of SLOPES shows, and how."""
    corners = image[[0, 0, -1], [0, -1, 0]].ravel() // 4
    shown = np.nonzero(image[..., 2])
    return [*image.shape[:2], *corners, shown[0].min(), shown[1].min()]


def assert_drawn_alike(ours, theirs, traits):
    rows = [np.array([traits(each) for each in results], float) for results in (ours, theirs)]
    assert np.ptp(rows[1], axis=0).any()
    assert least_likelihood(*rows) > UNLIKELY


@pytest.mark.parametrize(
    ("text", "image", "traits"),
    [
        ("RandomBrightnessContrast()", COLORS, levels),
        ("RandomBrightnessContrast(0.1, (0.5, -0.1), p=0.9)", COLORS, levels),
        ("HueSaturationValue()", COLORS, levels),
        ("RGBShift()", COLORS, shifts),
        ("RGBShift(0.2, 3, (-40, 1), p=1)", COLORS, shifts),
        ("RandomGamma()", COLORS, levels),
        ("RandomGamma(150, p=1)", COLORS, levels),
        ("CLAHE(tile_grid_size=(1, 1))", NOISE, contrast),
        ("Blur()", DOT, spread),
        ("Blur(6, p=1)", DOT, spread),
        ("MedianBlur((4, 9), p=0.8)", NOISE, contrast),
        ("MotionBlur()", DOT, spread),
        ("MotionBlur(15, True, (10, 80), (0, 1), p=1)", DOT, spread),
        ("GaussianBlur()", NOISE, contrast),
        ("GaussianBlur(6, 2, p=1)", NOISE, contrast),
        ("GaussNoise()", GREY, grain),
        ("GaussNoise((0.004, 0.03), (-0.02, 0.05), p=1)", GREY, grain),
        ("GaussNoise((0.1, 0.1), per_channel=False, p=1)", GREY, grain),
        ("GaussNoise((0.1, 0.1), noise_scale_factor=0.3, p=1)", GREY, grain),
        ("CoarseDropout()", GREY, holes),
        ("CoarseDropout((1, 5), (1, 6), (2, 99), 'random', p=1)", GREY, holes),
        ("CoarseDropout((1, 1), (0, 0.9), (0, 0.5), 'random_uniform', p=1)", GREY, holes),
        ("PadIfNeeded(44, 63, position='random', p=0.8)", SLOPES, window),
        ("CenterCrop(44, 20, True, 'random')", SLOPES, window),
        ("RandomRotate90()", SLOPES, window),
        ("Transpose()", SLOPES, window),
        ("LongestMaxSize([20, 30, 50], p=0.7)", SLOPES, np.shape),
        ("SmallestMaxSize([20, 30])", SLOPES, np.shape),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_op_draws_as_albumentations_does(text, image, traits):
    ours, theirs = through_both(text, {"image": image}, COUNT)
    assert_drawn_alike(ours, theirs, lambda each: traits(each["image"]))


@pytest.mark.parametrize(
    "text",
    [
        "Rotate()",
        "ShiftScaleRotate()",
        "ShiftScaleRotate(0.1, (0, 0.4), 5, shift_limit_x=(0, 0.05), p=1)",
        "Affine((0.8, 1.2), (-0.1, 0.1), None, (-15, 30), (-10, 5))",
        "Affine((0.5, 1.2), None, dict(x=(-2, 3)), keep_ratio=True, p=1)",
        "Affine(dict(x=(0.3, 1.1), y=(1.2, 1.4)), balanced_scale=True, p=1)",
    ],
)
def test_a_warp_draws_as_albumentations_does(text):
    """Three tiny boxes give the whole map."""
    places = np.float32([[30, 20], [36, 20], [30, 26]])
    sample = {"image": SLOPES, "boxes": np.hstack([places - 0.5, places + 0.5])}

    def traits(each):
        origin, across, down = each["boxes"].reshape(3, 2, 2).mean(axis=1)
        across, down = across - origin, down - origin
        return np.round([*origin, *across, *down, across[0] - down[1], across @ down], 2)

    assert_drawn_alike(*through_both(text, sample, COUNT), traits)


@pytest.mark.parametrize(
    ("theirs", "ours", "image", "traits"),
    [
        (A.HorizontalFlip(), fl.RandomHorizontalFlip(), SLOPES, window),
        (A.VerticalFlip(), fl.RandomVerticalFlip(), SLOPES, window),
        (A.RandomCrop(30, 55), fl.RandomCrop((30, 55)), SLOPES, window),
        (
            A.RandomCrop(41, 55, pad_if_needed=True),
            fl.Compose([fa.PadIfNeeded(41, 55), fl.RandomCrop((41, 55))]),
            SLOPES,
            window,
        ),
        (A.RandomResizedCrop((64, 64)), fl.RandomResizedCrop(64, antialias=False), SLOPES, window),
        (A.ToGray(), fl.RandomGrayscale(0.5), COLORS, lambda image: [np.ptp(image[0, 0])]),
        (
            A.ColorJitter(),
            fl.RandomApply([fl.ColorJitter(0.2, 0.2, 0.2, 0.5)]),
            COLORS,
            levels,
        ),
        (
            A.OneOf([A.Transpose(p=0.1), A.HorizontalFlip(p=0.4)], p=0.8),
            fl.RandomApply(
                [fl.RandomChoice([fa.Transpose(1), fl.RandomHorizontalFlip(1)], [1, 4])],
                0.8,
            ),
            SLOPES,
            window,
        ),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, fl.Op) else "",
)
def test_an_equivalent_draws_as_albumentations_does(theirs, ours, image, traits):
    assert_drawn_alike(
        through_ours([ours], {"image": image}, COUNT),
        through_theirs([theirs], {"image": image}, COUNT),
        lambda each: traits(each["image"]),
    )
