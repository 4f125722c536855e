"""The colour ops against torchvision at fixed parameters, within what docs/color.md states."""

import functools

import numpy as np
import pytest
import torch
from torchvision.transforms.v2 import functional

import feedline as fl
from color_support import draw, dull_noise, on_pillow
from reference import open_rgb, worst_errors


def with_grey(images):
    return [*images, *(np.ascontiguousarray(pixels[..., 1:2]) for pixels in images)]


@pytest.fixture(scope="module", params=["generated", "photographs"])
def images(request):
    if request.param == "photographs":
        folder = request.getfixturevalue("public_data") / "imagenet-sample"
        paths = sorted(folder.glob("*/*"))[::40]
        return with_grey([np.array(open_rgb(path).crop((0, 0, 200, 150))) for path in paths])
    paths = sorted(request.getfixturevalue("photos").glob("ant/*"))[:3]
    noise = np.random.default_rng(0).integers(0, 256, (67, 131, 3), np.uint8)
    photos = [np.array(open_rgb(path)) for path in paths]
    return with_grey([*photos, noise, noise // 128 * 255, dull_noise(64, 64)])


def on_tensor(change, pixels):
    return change(torch.from_numpy(pixels).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def errors(op, change, images, path=on_pillow):
    return worst_errors((draw([op], pixels)[0], path(change, pixels)) for pixels in images)


def case(op, name, *arguments):
    function = getattr(functional, name)
    return pytest.param(op, lambda image: function(image, *arguments), id=f"{name}{arguments}")


def jitter(name, *amounts):
    return [case(fl.ColorJitter(**{name: (x, x)}), f"adjust_{name}", x) for x in amounts]


def by_factors(*factors):
    sharpen = [case(fl.RandomAdjustSharpness(x, 1), "adjust_sharpness", x) for x in factors]
    names = ("brightness", "contrast", "saturation")
    return [*sharpen, *(one for name in names for one in jitter(name, *factors))]


TABLES = [
    case(fl.RandomInvert(1), "invert"),
    case(fl.RandomEqualize(1), "equalize"),
    *(case(fl.RandomSolarize(x, 1), "solarize", x) for x in (0, 128, 178.5, 255)),
    *(case(fl.RandomPosterize(x, 1), "posterize", x) for x in (1, 4, 7, 8)),
]
EXACT = [
    *TABLES,
    *by_factors(0, 24249 / 65536, 1.5, 124519 / 65536, 100),
    case(fl.Grayscale(), "rgb_to_grayscale"),
    case(fl.Grayscale(3), "rgb_to_grayscale", 3),
    case(fl.RandomAutocontrast(1), "autocontrast"),
]


@pytest.mark.parametrize(("op", "change"), EXACT)
def test_the_levels_are_pillows(op, change, images):
    assert errors(op, change, images)[0] == 0


@pytest.mark.parametrize(("op", "change"), EXACT)
def test_tiny_and_even_images_are_pillows_too(op, change):
    tiny = [dull_noise(*size) for size in ((1, 1), (1, 9), (2, 2), (3, 3), (300, 1))]
    assert errors(op, change, with_grey([*tiny, np.full((20, 20, 3), 77, np.uint8)]))[0] == 0


@pytest.mark.parametrize(("op", "change"), by_factors(0.37, 0.6, 1.3))
def test_other_factors_are_within_a_level_of_pillow(op, change, images):
    assert errors(op, change, images)[0] <= 1


@pytest.mark.parametrize(
    ("op", "change"),
    [
        *by_factors(0.1, 1.3, 2.0),
        *jitter("hue", -0.5, -0.1, 0.003, 0.25, 0.5),
        case(fl.Grayscale(), "rgb_to_grayscale"),
        case(fl.RandomAutocontrast(1), "autocontrast"),
    ],
)
def test_the_levels_are_within_one_of_the_tensor_path(op, change, images):
    assert errors(op, change, images, on_tensor)[0] <= 1


@pytest.mark.parametrize(
    ("op", "change"), [*TABLES, case(fl.RandomPosterize(0, 1), "posterize", 0)]
)
def test_whole_number_tables_are_those_of_the_tensor_path(op, change, images):
    assert errors(op, change, images, on_tensor)[0] == 0


@pytest.mark.parametrize(("op", "change"), jitter("hue", -0.3, 0.003, 0.1, 0.5))
def test_hue_is_near_pillows_coarser_one(op, change, images):
    assert errors(op, change, images)[0] <= 16


@pytest.mark.parametrize(
    ("kernel", "sigma"),
    [((23, 23), 0.1), ((23, 23), 0.6), ((23, 23), 2), ((3, 9), 5), ((1, 5), 1), ((101, 3), 20)],
)
def test_blur(kernel, sigma, images):
    change = functools.partial(functional.gaussian_blur, kernel_size=kernel, sigma=sigma)
    largest, mean = errors(fl.GaussianBlur(kernel, sigma), change, images, on_tensor)
    assert largest <= 1
    assert mean <= 0.05


def test_random_grayscale_keeps_the_channels(images):
    def change(image):
        return functional.rgb_to_grayscale(image, len(image.getbands()))

    assert errors(fl.RandomGrayscale(1), change, images)[0] == 0


def test_a_list_gives_what_its_ops_give_one_by_one():
    ops = [
        fl.RandomSolarize(150, 1),
        fl.ColorJitter(brightness=(0.7, 0.7)),
        fl.RandomHorizontalFlip(1),
        fl.RandomAutocontrast(1),
        fl.CenterCrop((20, 40)),
        fl.RandomInvert(1),
        fl.Resize(30),
        fl.RandomAdjustSharpness(2, 1),
        fl.RandomPosterize(5, 1),
        fl.Grayscale(),
        fl.GaussianBlur(5, 1),
        fl.RandomEqualize(1),
        fl.Grayscale(3),
    ]
    one_by_one = functools.reduce(lambda pixels, op: draw([op], pixels)[0], ops, dull_noise())
    assert np.array_equal(draw(ops, dull_noise())[0], one_by_one)
