"""The pixels are torchvision's."""

import itertools

import numpy as np
import pytest
import torch
from torchvision.transforms import InterpolationMode, v2

import feedline as fl
from reference import draw_windows, errors_against, load_images, open_rgb, worst_errors

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# In levels of 255: the largest difference in any pixel, and on average in any image.
EXACT = (0, 0)
# Pillow clips the overshoot between its two passes, and for some shapes it resizes the height
# first. At a few hard edges that order shows.
TOLERANCES = {"nearest": EXACT, "bilinear": (2, 0.35), "bicubic": (10, 0.35), "lanczos": (16, 0.35)}
PADDING_MODES = ["constant", "edge", "reflect", "symmetric"]


def assert_within(errors, tolerance):
    assert all(errors <= tolerance), f"{errors} is over {tolerance}"


def assert_as_torchvision(root, make_ops, tolerance):
    """`make_ops` builds the same list from either library."""
    assert_within(errors_against(v2.Compose(make_ops(v2)), root, make_ops(fl)), tolerance)


@pytest.fixture(params=["generated", "imagenet"])
def any_photos(request, photos):
    if request.param == "generated":
        return photos
    return request.getfixturevalue("public_data") / "imagenet-sample"


def test_images_without_ops_are_pillows(any_photos):
    assert_within(errors_against(lambda image: image, any_photos, []), EXACT)


@pytest.mark.parametrize("interpolation", TOLERANCES)
def test_validation_recipe(any_photos, interpolation):
    mode = InterpolationMode(interpolation)
    assert_as_torchvision(
        any_photos, lambda t: [t.Resize(256, mode), t.CenterCrop(224)], TOLERANCES[interpolation]
    )


@pytest.mark.parametrize("interpolation", TOLERANCES)
@pytest.mark.parametrize(
    ("size", "max_size"),
    [
        (50, None),
        ([97], None),
        (64, 100),
        (None, 90),
        ((33, 201), None),
        ((120, 31), None),
        ((1, 1), None),
        ((3, 2), None),
        ((400, 513), None),
    ],
)
def test_resize(photos, size, max_size, interpolation):
    mode = InterpolationMode(interpolation)
    pixel, mean = TOLERANCES[interpolation]
    is_tiny = np.ndim(size) == 1 and max(size) < 8  # Too few pixels for a mean.
    assert_as_torchvision(
        photos, lambda t: [t.Resize(size, mode, max_size)], (pixel, pixel if is_tiny else mean)
    )


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos"])
def test_resize_is_closest_to_pillows_with_the_width_first(any_photos, interpolation):
    def width_then_height(image):
        for size in [(image.height, 120), (100, 120)]:
            image = v2.functional.resize(image, size, InterpolationMode(interpolation))
        return image

    ours = [fl.Resize((100, 120), interpolation)]
    assert_within(errors_against(width_then_height, any_photos, ours), (2, 0.1))


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [48, (200, 31), (400, 513)])
def test_resize_without_antialiasing_is_that_of_tensors(photos, size, interpolation):
    resize = v2.Resize(size, InterpolationMode(interpolation), antialias=False)
    theirs = v2.Compose([v2.PILToTensor(), resize, lambda tensor: tensor.permute(1, 2, 0)])
    ours = [fl.Resize(size, interpolation, antialias=False)]
    assert_within(errors_against(theirs, photos, ours), (2, 0.35))


@pytest.mark.parametrize("size", [(1, 1), (3, 20000), (20000, 3), (2, 5)])
def test_resize_of_extreme_shapes(tmp_path, write_photo, size):
    write_photo(tmp_path / "a.png", size)
    write_photo(tmp_path / "b.jpg", size)
    assert_as_torchvision(tmp_path, lambda t: [t.Resize((32, 32))], TOLERANCES["bilinear"])


@pytest.mark.parametrize("size", [1, 60, 61, 62, 63, (70, 100), (130, 51), 200, 201, (600, 601)])
def test_center_crop_rounds_and_pads(photos, size):
    assert_as_torchvision(photos, lambda t: [t.CenterCrop(size)], EXACT)


@pytest.mark.parametrize(("across", "down"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_flips(photos, across, down):
    assert_as_torchvision(
        photos, lambda t: [t.RandomHorizontalFlip(across), t.RandomVerticalFlip(down)], EXACT
    )


@pytest.mark.parametrize(
    "make_ops",
    [
        lambda t: [t.CenterCrop(61), t.Resize(40)],
        lambda t: [t.CenterCrop(150), t.Resize(64)],
        lambda t: [t.Resize(40), t.CenterCrop((51, 64))],
        lambda t: [t.RandomHorizontalFlip(1), t.CenterCrop((60, 62))],
        lambda t: [t.RandomVerticalFlip(1), t.CenterCrop(131), t.RandomHorizontalFlip(1)],
        lambda t: [t.RandomHorizontalFlip(1), t.Resize(50), t.CenterCrop(45)],
        lambda t: [t.RandomVerticalFlip(1), t.Resize((48, 80), InterpolationMode.NEAREST)],
        lambda t: [t.CenterCrop(40), t.CenterCrop(71), t.CenterCrop(56)],
        lambda t: [t.Resize(20), t.Resize(100)],
        lambda t: [t.Resize(90), t.CenterCrop(64), t.Resize(33), t.RandomHorizontalFlip(1)],
        lambda t: [t.CenterCrop(60), t.RandomCrop(70, 5, padding_mode="reflect"), t.Resize(50)],
        lambda t: [t.Resize((30, 40)), t.RandomCrop((36, 46), 3, padding_mode="edge")],
    ],
)
def test_chains(photos, make_ops):
    assert_as_torchvision(photos, make_ops, TOLERANCES["bilinear"])


@pytest.mark.parametrize("mode", PADDING_MODES)
@pytest.mark.parametrize(
    ("padding", "size"), [(4, (48, 58)), ((3, 7), (54, 56)), ((1, 20, 30, 4), (64, 81))]
)
def test_random_crop_pads(photos, mode, padding, size):
    """The crop is the whole padded image, which leaves nothing to chance."""
    assert_as_torchvision(
        photos,
        lambda t: [t.CenterCrop((40, 50)), t.RandomCrop(size, padding, False, (9, 200, 77), mode)],
        EXACT,
    )


@pytest.mark.parametrize("mode", PADDING_MODES)
@pytest.mark.parametrize(
    ("size", "padding", "whole_padding"), [((9, 11), 2, (2, 2)), ((13, 10), 1, (1, 3))]
)
def test_random_crop_reaches_each_window_and_no_other(
    tmp_path, write_photo, mode, size, padding, whole_padding
):
    image = open_rgb(write_photo(tmp_path / "0.png", (9, 11)))
    for index in range(1, 400):
        (tmp_path / f"{index}.png").hardlink_to(tmp_path / "0.png")
    padded = np.asarray(v2.Pad(whole_padding, 7, mode)(image))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (*size, 3))
    expected = {window.tobytes() for window in windows.reshape(-1, *size, 3)}
    op = fl.RandomCrop(size, padding, pad_if_needed=True, fill=7, padding_mode=mode)
    assert {crop.tobytes() for _, crop in load_images(tmp_path, [op])} == expected


@pytest.mark.parametrize("interpolation", TOLERANCES)
@pytest.mark.parametrize("size", [(224, 224), (40, 56)])
def test_random_resized_crop(tmp_path, write_photo, size, interpolation):
    """A window depends on the seed, the position and the image's size, and on nothing else."""
    count, shape = 12, (375, 500)
    windows = draw_windows(
        tmp_path / "grids", shape, fl.RandomResizedCrop(shape, interpolation="nearest"), count, 5
    )
    for index in range(count):
        write_photo(tmp_path / "photos" / f"{index:02}.jpg", shape, index)
    op = fl.RandomResizedCrop(size, interpolation=interpolation)
    images = load_images(tmp_path / "photos", [op], seed=5)
    mode = InterpolationMode(interpolation)
    pairs = (
        (ours, v2.functional.resized_crop(open_rgb(path), *window, size, mode))
        for (path, ours), window in zip(images, windows.tolist(), strict=True)
    )
    assert_within(worst_errors(pairs), TOLERANCES[interpolation])


@pytest.mark.parametrize("ratio", [(0.5, 0.5), (2.0, 2.0), (0.2, 5.0)])
def test_random_resized_crop_falls_back_to_the_centre(any_photos, ratio):
    """No window larger than the image fits, so all ten tries fail."""
    assert_as_torchvision(
        any_photos, lambda t: [t.RandomResizedCrop(96, (1.5, 2.0), ratio)], TOLERANCES["bilinear"]
    )


@pytest.mark.parametrize(
    ("dtype", "layout"),
    list(itertools.product(["float32", "float16", "bfloat16"], ["NCHW", "NHWC", "channels_last"])),
)
def test_normalize_in_each_dtype_and_layout(photos, dtype, layout):
    def first_images(*last_ops, layout):
        ops = [fl.RandomResizedCrop((37, 45)), fl.RandomHorizontalFlip(), *last_ops]
        with fl.Loader(fl.ImageFolder(photos), ops, batch_size=9, layout=layout) as loader:
            return loader.peek().to_torch()["image"]

    levels = first_images(layout="NCHW")
    assert (levels.dtype, levels.shape) == (torch.uint8, (9, 3, 37, 45))
    expected = v2.Normalize(MEAN, STD)(levels / 255)
    images = first_images(fl.Normalize(MEAN, STD, dtype), layout=layout)

    assert images.dtype == getattr(torch, dtype)
    strides = torch.channels_last if layout == "channels_last" else torch.contiguous_format
    assert images.is_contiguous(memory_format=strides)
    nchw = images.permute(0, 3, 1, 2) if layout == "NHWC" else images
    half_a_step = torch.finfo(images.dtype).eps / 2
    torch.testing.assert_close(nchw.float(), expected, rtol=half_a_step, atol=1e-6)


def test_normalize_takes_one_number_for_all_channels(photos):
    levels = load_images(photos)
    values = load_images(photos, [fl.Normalize(0.5, [0.25])])
    for (_, level), (_, value) in zip(levels, values, strict=True):
        np.testing.assert_allclose(value, (level / 255 - 0.5) / 0.25, atol=1e-6)
