"""Files in memory, through Feedline and through Pillow."""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import feedline as fl
from reference import load_images

SIZE = (45, 61)


def noise(channels=None, levels=256, size=SIZE):
    shape = size if channels is None else (*size, channels)
    numbers = np.random.default_rng(levels).integers(0, levels, shape)
    return numbers.astype(np.min_scalar_type(levels - 1))


def photo(mode="RGB", size=SIZE):
    """Blots of colour with some grain, and an alpha that varies if the mode has one."""
    blots = Image.fromarray(noise(4, size=(7, 9))).split()
    smooth = np.dstack([band.resize(size[::-1], Image.BICUBIC) for band in blots])
    image = Image.fromarray(smooth ^ noise(4, 8, size))
    return (image if "A" in mode else image.convert("RGB")).convert(mode)


def encode(image, form, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, form, **options)
    return file.getvalue()


def pillow_rgb(content):
    """Upright, and with 16-bit grey scaled where Pillow would clip it to white."""
    with Image.open(io.BytesIO(content)) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith("I"):
        return np.dstack([np.asarray(image) >> 8] * 3)
    image.info.pop("transparency", None)  # It changes no colour, and causes a warning.
    return np.asarray(image.convert("RGB"))


def decode_copies(content, ops, count, **options):
    """Under names that say nothing of the content. Each copy gets its own random draws."""
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            Path(folder, f"{index}.jpg").write_bytes(content)
        return [image for _, image in load_images(folder, ops, threads=1, **options)]


def decode(content, ops=(), **options):
    return decode_copies(content, ops, 1, **options)[0]


def assert_decodes_to(content, expected, tolerance=0):
    """Whole, and in crops of many shapes and places, which must agree with the whole exactly."""
    whole = decode(content)
    assert whole.shape == expected.shape
    assert np.abs(whole.astype(int) - expected).max() <= tolerance
    plain = encode(whole, "PPM")
    crop = [fl.RandomResizedCrop(whole.shape[:2], scale=(0.002, 1), interpolation="nearest")]
    np.testing.assert_array_equal(decode_copies(content, crop, 12), decode_copies(plain, crop, 12))
