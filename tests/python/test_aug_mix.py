"""AugMix against torchvision, which runs it on tensors even for a Pillow image."""

import itertools

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

import feedline as fl
from color_support import draw, dull_noise, match
from likelihood import UNLIKELY, least_likelihood

NOISE = dull_noise()
DRAWS = 2000


def halfway_to_each_change(theirs, pixels):
    image = torch.from_numpy(pixels).permute(2, 0, 1)
    space = theirs._AUGMENTATION_SPACE if theirs.all_ops else theirs._PARTIAL_AUGMENTATION_SPACE
    for name, (magnitudes_of, signed) in space.items():
        magnitudes = magnitudes_of(10, *pixels.shape[:2])
        sizes = [0.0] if magnitudes is None else magnitudes[: theirs.severity].tolist()
        signs = (1, -1) if signed else (1,)
        for size, sign in itertools.product(sizes, signs):
            changed = theirs._apply_image_or_video_transform(
                image, name, sign * size, theirs.interpolation, theirs._fill
            )
            mixed = (0.5 * image + 0.5 * changed).byte().permute(1, 2, 0).numpy()
            yield mixed, 1 / (len(space) * len(sizes) * len(signs))


@pytest.mark.parametrize(
    ("options", "channels", "strays"),
    [
        ({}, 3, 0),
        ({"severity": 10}, 3, 0),
        ({"severity": 5, "all_ops": False}, 1, 0),
        # Given a fill, torchvision darkens the pixels along a warped image's edge.
        ({"severity": 6, "fill": (1, 99, 200)}, 3, 0.15),
        # At a shear of 1/15 every fifteenth row lies between two pixels, and either is the nearest.
        ({"severity": 6, "interpolation": "nearest", "fill": 77}, 3, 0.05),
    ],
    ids=str,
)
def test_each_change(options, channels, strays):
    """So large an alpha makes every weight a half."""
    options = {"mixture_width": 1, "chain_depth": 1, "alpha": 1e20, **options}
    pixels = NOISE[..., :channels].copy()
    outcomes = list(halfway_to_each_change(v2.AugMix(**options), pixels))
    differences, likelihood = match(draw([fl.AugMix(**options)], pixels, 10_000), outcomes)
    assert (differences > 1).mean(axis=1).max() <= strays
    assert likelihood > UNLIKELY


def traits(results):
    """Whole numbers, and coarse, so that rounding does not tell two libraries apart."""
    moved = np.abs(np.array(results, np.int16) - NOISE)
    return np.transpose([moved.mean(axis=(1, 2, 3)) // 3, moved.max(axis=(1, 2, 3)) // 8])


def torchvisions_traits(**options):
    torch.manual_seed(0)
    op, image = v2.AugMix(**options), torch.from_numpy(NOISE).permute(2, 0, 1)
    return traits([op(image).permute(1, 2, 0).numpy() for _ in range(DRAWS)])


@pytest.mark.parametrize(
    ("options", "others"),
    [
        ({}, [{"chain_depth": 1}, {"chain_depth": 3}, {"mixture_width": 1}, {"alpha": 3}]),
        ({"severity": 8, "mixture_width": 4, "chain_depth": 1, "alpha": 0.3}, [{"alpha": 1}]),
    ],
    ids=["defaults", "wide"],
)
def test_the_chains_and_weights_have_torchvisions_distribution(options, others):
    theirs = torchvisions_traits(**options)

    def likelihood(arguments):
        return least_likelihood(traits(draw([fl.AugMix(**arguments)], NOISE, DRAWS)), theirs)

    assert likelihood(options) > UNLIKELY
    assert all(likelihood(options | other) < UNLIKELY for other in others)


def test_masks_and_boxes_stay_where_they_are():
    fields = {
        "image": np.broadcast_to(NOISE, (50, *NOISE.shape)),
        "mask": np.broadcast_to(NOISE[..., 0], (50, *NOISE.shape[:2])),
        "boxes": np.broadcast_to(np.float32([3, 4, 20, 15]), (50, 1, 4)),
    }
    with fl.Loader(fl.Arrays(**fields), [fl.AugMix(10)], batch_size=50, layout="NHWC") as loader:
        batch = loader.peek().to_numpy()
    same = {name for name, values in fields.items() if np.array_equal(batch[name], values)}
    assert same == {"mask", "boxes"}


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (2, 2)])
def test_a_tiny_black_image_stays_black(size):
    """Only a threshold of 0, in the last bin, would invert it."""
    assert not draw([fl.AugMix(9)], np.zeros((*size, 3), np.uint8), 100).any()
