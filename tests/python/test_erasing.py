"""RandomErasing against torchvision. Both sides are seeded, so nothing varies."""

import numpy as np
import pytest
import torch
from scipy import stats
from torchvision.transforms import v2

import feedline as fl
from likelihood import UNLIKELY, likelihood_of_areas
from mixing_support import DRAWS, MEAN, STD, changed_area, load, telltale_images


def before_and_after(size, count, ops, eraser, **options):
    source = fl.Arrays(image=telltale_images(count, size))
    return [
        load(source, listed, batch_size=count, **options)[0]["image"]
        for listed in (ops, [*ops, eraser])
    ]


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("value", [0, (0.3, 128.7, 0)])
def test_the_values_are_torchvisions(value, dtype, layout):
    ops = [] if dtype == "uint8" else [fl.Normalize(MEAN, STD, dtype)]
    eraser = fl.RandomErasing(1, value=value)
    fill = torch.tensor(value, dtype=torch.float32).reshape(-1, 1, 1)
    for plain, erased in zip(
        *before_and_after((37, 53), 8, ops, eraser, layout=layout), strict=True
    ):
        area = changed_area(plain, erased)
        assert area[2] > 0
        assert torch.equal(erased, v2.functional.erase(plain, *area, fill))


def our_areas(size, **arguments):
    pairs = zip(*before_and_after(size, DRAWS, [], fl.RandomErasing(**arguments)), strict=True)
    return [changed_area(*pair) for pair in pairs]


def torchvisions_areas(size, **arguments):
    torch.manual_seed(0)
    image, op = torch.ones(1, *size), v2.RandomErasing(**arguments)
    return [changed_area(image, op(image)) for _ in range(DRAWS)]


@pytest.mark.parametrize(
    ("size", "arguments"),
    [
        ((30, 40), {}),
        ((6, 90), {"p": 1}),  # Many tries fail.
        ((4, 5), {"p": 1, "scale": (0, 0.5)}),  # Rounding weighs most, and some areas are empty.
        ((32, 32), {"p": 0.9, "scale": (0.1, 0.2), "ratio": (1.5, 4)}),
    ],
)
def test_the_areas_have_torchvisions_distribution(size, arguments):
    ours, theirs = our_areas(size, **arguments), torchvisions_areas(size, **arguments)
    assert likelihood_of_areas(ours, theirs) > UNLIKELY


def test_the_comparison_notices_another_ratio():
    ours = our_areas((30, 40), p=1, ratio=(0.5, 3.3))
    assert likelihood_of_areas(ours, torchvisions_areas((30, 40), p=1)) < UNLIKELY


def noise(ops, **options):
    """The same corner of the patches of two images."""
    eraser = fl.RandomErasing(1, (0.8, 0.8), (1, 1), "random")
    patches = []
    for plain, erased in zip(*before_and_after((300, 300), 2, ops, eraser, **options), strict=True):
        top, left, _, _ = changed_area(plain, erased)
        patches.append(erased[:, top : top + 256, left : left + 256].numpy())
    return np.array(patches)


def test_noise_among_floats_is_standard_normal_and_independent():
    values = noise([fl.Normalize(MEAN, STD)])
    assert stats.kstest(values.ravel(), "norm").pvalue > UNLIKELY
    assert 4 < np.abs(values).max() < 5.8
    for axis in range(values.ndim):
        for power in (1, 2):
            along = np.moveaxis(values, axis, 0) ** power
            assert stats.pearsonr(along[1:].ravel(), along[:-1].ravel()).pvalue > UNLIKELY


def test_noise_among_levels_is_uniform():
    assert stats.chisquare(np.bincount(noise([]).ravel(), minlength=256)).pvalue > UNLIKELY


def test_noise_does_not_depend_on_the_layout_and_only_rounds_with_the_dtype():
    full = noise([fl.Normalize(MEAN, STD)])
    half = noise([fl.Normalize(MEAN, STD, "float16")], layout="NHWC")
    np.testing.assert_array_equal(half, full.astype(np.float16))


def test_before_normalize_the_value_is_a_level():
    source = fl.Arrays(image=telltale_images(4, (20, 20)))
    ops = [fl.RandomErasing(1, value=255), fl.Normalize(0, 1)]
    assert (load(source, ops)[0]["image"].amax((1, 2, 3)) == 1).all()


def test_masks_and_the_source_stay_as_they_are():
    images, masks = telltale_images(4, (20, 20)), np.ones((4, 20, 20), np.int64)
    (batch,) = load(fl.Arrays(image=images, mask=masks), [fl.RandomErasing(1, inplace=True)])
    assert not batch["image"].all()
    assert batch["mask"].all()
    assert images.all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"p": 1.5}, "p must be from 0 to 1"),
        ({"scale": (0.5, 0.1)}, "in that order"),
        ({"scale": (0.5, 2)}, "scale must be"),
        ({"ratio": (0, 2)}, "ratio must be"),
        ({"value": "noise"}, 'or "random", not "noise"'),
        ({"value": (1, 2)}, "1 or 3 numbers"),
        ({"value": float("nan")}, "value must be"),
        ({"inplace": "yes"}, "True or False"),
    ],
)
def test_wrong_arguments_are_refused(arguments, words):
    with pytest.raises(fl.ConfigError, match=words):
        fl.RandomErasing(**arguments)
