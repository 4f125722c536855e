"""Images of more than 8 bits: which number is white, and delivery with all their bits."""

import io

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from image_writers import png, tiff
from rows_source import Rows, load

RAMP = np.tile(np.arange(256, dtype=np.uint16), (8, 1))
NOISE = np.random.default_rng(0).integers(0, 65536, (20, 30), np.uint16)


def source_of(*files):
    return Rows(*({"image": file} for file in files), image="image")


def greys(files, ops=(), **options):
    return [row["image"][..., 0] for row in load(source_of(*files), ops, **options)]


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("form", ["PNG", "TIFF", "Pillow", "cached"])
def test_the_data_sets_bits_are_found_and_a_dark_image_stays_dark(bits, form):
    bright = np.uint16(np.round(RAMP * ((2**bits - 1) / 255)))
    write = {"TIFF": lambda each: tiff(each, 1), "Pillow": Image.fromarray}.get(
        form, lambda each: png(each, 16)
    )
    dark, light = greys(
        [write(bright // 4), write(bright)], cache="1MB" if form == "cached" else None
    )
    np.testing.assert_array_equal(light, RAMP)
    np.testing.assert_allclose(dark, RAMP / 4, atol=1)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        (png(7000 + RAMP, 16), {"black": 7000, "white": 7255}),
        (png(RAMP * 8, 16), {"white": 2040}),
        (tiff(np.int16(RAMP) * 4 - 1000, 1), {"black": -1000, "white": 20}),
        (tiff(np.float32(RAMP / 255), 1), {"white": 1}),
    ],
    ids=["thermal", "11 bits", "signed", "floats"],
)
def test_a_doubtful_range_must_be_stated(file, options):
    with pytest.raises(fl.DataError, match="white="):
        greys([file])
    np.testing.assert_array_equal(greys([file], [fl.Decode(**options)])[0], RAMP)
    floats = greys([file], [fl.Decode(**options, dtype="float32")])[0]
    np.testing.assert_allclose(floats, RAMP / 255, atol=1e-6)


def test_a_number_above_a_guessed_white_is_an_error_and_above_a_stated_one_is_white():
    files = [png(RAMP, 16)] * 100
    files[1] = png(RAMP * 2, 16)  # It is none of the 32 that are looked at.
    with pytest.raises(fl.DataError, match=r"sample 1.*510.*white="):
        greys(files)
    np.testing.assert_array_equal(
        greys(files[:2], [fl.Decode(white=255)])[1], np.minimum(RAMP * 2, 255)
    )


def test_one_image_alone_gets_no_white_that_is_in_doubt():
    transform = fl.Transform(layout="NHWC")
    for whole in (RAMP, RAMP * 257):
        np.testing.assert_array_equal(transform(png(whole, 16))[..., 0], RAMP)
    with pytest.raises(fl.DataError, match="white="):
        transform(png(RAMP * 4, 16))


def test_uint16_keeps_the_stored_numbers_upright_through_exact_moves():
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(NOISE).save(file, "PNG", exif=exif)
    ops = [
        fl.Decode("gray", dtype="uint16"),
        fl.RandomHorizontalFlip(1),
        fl.Pad(2, padding_mode="reflect"),
    ]
    [row] = load(source_of(file.getvalue()), ops, layout="NCHW")
    assert row["image"].dtype == np.uint16
    np.testing.assert_array_equal(
        row["image"], [np.pad(np.rot90(NOISE, -1)[:, ::-1], 2, "reflect")]
    )


@pytest.mark.parametrize("size", [(7, 11), (50, 41)])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_floats_are_resized_as_pillow_resizes_them(size, name):
    ops = [fl.Decode(dtype="float32"), fl.Resize(size, interpolation=name), fl.Normalize(0.5, 0.25)]
    resized = Image.fromarray(np.float32(NOISE / 65535)).resize(
        size[::-1], Image.Resampling[name.upper()]
    )
    np.testing.assert_allclose(
        greys([png(NOISE, 16)], ops)[0], (np.array(resized) - 0.5) / 0.25, atol=2e-3
    )


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_it_takes_the_draws_and_moves_the_mask_as_8_bits_do(interpolation):
    levels = np.uint8(NOISE >> 8)
    source = Rows(*[{"image": png(levels * np.uint16(257), 16), "mask": levels}] * 6, image="image")
    ops = [fl.RandomResizedCrop(16), fl.RandomRotation(30, interpolation=interpolation)]
    deep = load(source, [fl.Decode(dtype="uint16"), *ops])
    for ours, plain in zip(deep, load(source, ops), strict=True):
        np.testing.assert_array_equal(ours["mask"], plain["mask"])
        assert np.abs(ours["image"] / 257 - plain["image"]).mean() < 1


def test_ops_that_need_levels_are_refused():
    with pytest.raises(fl.DataError, match="8-bit levels"):
        greys([png(NOISE, 16)], [fl.Decode(dtype="float32"), fl.RandomInvert(1)])


@pytest.mark.parametrize(
    ("bands", "photometric", "extras"), [(4, 2, [0]), (5, 2, [2, 0]), (2, 1, [0])]
)
def test_bands_that_are_no_picture_are_refused(bands, photometric, extras):
    file = tiff(np.dstack([np.uint8(RAMP)] * bands), photometric, tags={338: extras})
    with pytest.raises(fl.DataError, match=f"{bands} bands"):
        greys([file])
