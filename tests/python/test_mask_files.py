"""A mask's file gives the numbers that it stores, never colours or scaled levels."""

import numpy as np
import pytest
from PIL import Image

import feedline as fl
import image_writers as write
from decoding import SIZE, encode, noise

PALETTE = noise(3, size=(256,)).tobytes()


@pytest.fixture
def load_mask(tmp_path):
    def load(content, size=SIZE):
        for folder, file in (("images", encode(noise(size=size), "PNG")), ("masks", content)):
            (tmp_path / folder).mkdir()
            (tmp_path / folder / "0.png").write_bytes(file)
        source = fl.SegmentationFolder(tmp_path / "images", tmp_path / "masks")
        with fl.Loader(source, batch_size=1) as loader:
            return loader.peek()["mask"].to_numpy()[0]

    return load


def with_palette(indices):
    image = Image.fromarray(indices)
    image.putpalette(PALETTE)
    return image


def palette_png(bits, entries):
    chunks = write.png_chunk(b"PLTE", PALETTE[: 3 * entries]) + write.png_chunk(b"tRNS", b"\0")
    return lambda numbers: write.png(numbers, bits, 3, chunks)


FORMS = {
    **{f"{n}-bit grey PNG": (1 << n, lambda m, n=n: write.png(m, n)) for n in (1, 2, 4, 8, 16)},
    **{f"{n}-bit palette PNG": (1 << n, palette_png(n, 1 << n)) for n in (1, 2, 4, 8)},
    "PNG with classes past its palette": (256, palette_png(8, 21)),
    "grey PNG with alpha": (256, lambda m: write.png(np.dstack([m, ~m]), 8, 4)),
    "RGB PNG of greys": (256, lambda m: write.png(np.dstack([m] * 3), 8, 2)),
    "16-bit RGBA PNG of greys": (65536, lambda m: write.png(np.dstack([m, m, m, ~m]), 16, 6)),
    **{
        f"palette {form}": (256, lambda m, form=form: encode(with_palette(m), form, optimize=False))
        for form in ("BMP", "GIF", "TIFF")
    },
    **{
        f"grey {form}": (256, lambda m, form=form: encode(m, form))
        for form in ("BMP", "TIFF", "PPM")
    },
    **{
        f"1-bit {form}": (2, lambda m, form=form: encode(m > 0, form))
        for form in ("BMP", "TIFF", "PPM")
    },
    "lossless WebP": (256, lambda m: encode(m, "WEBP", lossless=True)),
    "lossless JPEG": (4096, lambda m: write.lossless_jpeg(m, 12)),
    "16-bit PGM": (65536, lambda m: encode(m, "PPM")),
    "PGM of 21 levels": (21, lambda m: b"P5 %d %d 20\n" % SIZE[::-1] + m.tobytes()),
    "16-bit tiled TIFF": (65536, lambda m: write.tiff(m, 1, order=">", tile=(16, 16))),
    "32-bit TIFF": (2**31, lambda m: write.tiff(m, 1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_stored_numbers(load_mask, form):
    levels, writer = FORMS[form]
    numbers = noise(levels=levels)
    np.testing.assert_array_equal(load_mask(writer(numbers)), numbers)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
def test_negative_classes(load_mask, dtype):
    numbers = noise(levels=20).astype(dtype) - 1
    np.testing.assert_array_equal(load_mask(write.tiff(numbers, 1, order=">")), numbers)


def test_a_grey_jpeg(load_mask):
    numbers = np.kron(noise(size=(3, 4)), np.ones((8, 8), np.uint8))  # Flat blocks lose nothing.
    content = encode(numbers, "JPEG", quality=100)
    np.testing.assert_array_equal(load_mask(content, numbers.shape), numbers)


def test_a_mask_has_an_orientation_of_its_own(load_mask):
    upright = noise()
    content = write.tiff(np.rot90(upright), 1, tags={274: [6]})
    np.testing.assert_array_equal(load_mask(content), upright)


def test_one_coloured_pixel_is_refused(load_mask):
    pixels = np.dstack([noise()] * 3)
    pixels[40, 7] = (128, 0, 0)
    with pytest.raises(fl.DataError, match=r"holds colours.*row 40, column 7 is \(128, 0, 0\)"):
        load_mask(encode(pixels, "PNG"))


def test_a_class_that_would_wrap_is_refused(load_mask):
    with pytest.raises(fl.DataError, match="above 2147483647"):
        load_mask(write.tiff(np.full(SIZE, 2**31, np.uint32), 1))
