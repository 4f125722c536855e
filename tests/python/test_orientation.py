"""Images stand upright as under Pillow's exif_transpose, whatever is done to them next."""

import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import feedline as fl
import image_writers as write
from decoding import decode, decode_copies, encode, photo, pillow_rgb

ORIENTATIONS = range(1, 9)
LARGE = (243, 325)  # Enough for a JPEG to get a seek index.


def exif(orientation, order="<"):
    return b"Exif\0\0" + write.tiff_container({256: [9], 274: [orientation]}, order)


def xmp(orientation):
    return f'<rdf:Description tiff:Orientation="{orientation}"/>'.encode()


def png_text(key, text, **options):
    info = PngImagePlugin.PngInfo()
    info.add_text(key, text, **options)
    return encode(photo(), "PNG", pnginfo=info)


def exif_after_the_pixels(orientation):
    content = encode(photo(), "PNG")
    return content[:-12] + write.png_chunk(b"eXIf", exif(orientation)[6:]) + content[-12:]


def raw_profile(orientation):
    return f"\nexif\n{len(exif(orientation)):8}\n{exif(orientation).hex(chr(10), 9)}\n"


PLACES = {
    "JPEG": lambda n: encode(photo(), "JPEG", exif=exif(n)),
    "JPEG, big-endian": lambda n: encode(photo(), "JPEG", exif=exif(n, ">")),
    "JPEG, XMP": lambda n: encode(photo(), "JPEG", xmp=xmp(n)),
    "JPEG, EXIF over XMP": lambda n: encode(photo(), "JPEG", exif=exif(n), xmp=xmp(3)),
    "PNG": lambda n: encode(photo(), "PNG", exif=exif(n)),
    "PNG, at the end": exif_after_the_pixels,
    "PNG, raw profile": lambda n: png_text("Raw profile type exif", raw_profile(n), zip=True),
    "PNG, XMP": lambda n: png_text("XML:com.adobe.xmp", PngImagePlugin.iTXt(xmp(n).decode())),
    "WebP": lambda n: encode(photo(), "WEBP", exif=exif(n)),
    "WebP, XMP": lambda n: encode(photo(), "WEBP", xmp=xmp(n)),
    "TIFF": lambda n: write.tiff(np.asarray(photo()), 2, tags={274: [n]}),
    "TIFF, YCbCr": lambda n: encode(
        photo("YCbCr"), "TIFF", compression="tiff_lzw", tiffinfo={274: n}
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_every_place_where_a_file_may_state_it(place):
    stored = pillow_rgb(PLACES[place](1))
    turned = set()
    for orientation in ORIENTATIONS:
        content = PLACES[place](orientation)
        upright = decode(content)
        np.testing.assert_array_equal(upright, pillow_rgb(content))
        np.testing.assert_array_equal(decode(content, [fl.Decode(orient=False)]), stored)
        turned.add(upright.tobytes())
    assert len(turned) == 8


@pytest.mark.parametrize(
    "block", [exif(0), exif(9), exif(65535), exif(6)[:-10], b"Exif\0\0II*\0\xff\xff\xff\xff"]
)
def test_other_values_and_broken_blocks_count_as_one(block):
    content = encode(photo(), "JPEG", exif=block)
    np.testing.assert_array_equal(decode(content), pillow_rgb(encode(photo(), "JPEG")))


def test_a_webp_chunk_that_the_header_disowns_does_not_count():
    content = bytearray(PLACES["WebP"](6))
    content[20] = 0
    np.testing.assert_array_equal(decode(content), pillow_rgb(content))


RECIPES = {
    "crop and flips": (
        [fl.RandomCrop((50, 71), padding=9), fl.RandomHorizontalFlip(), fl.RandomVerticalFlip()],
        0,
    ),
    "resized crop": ([fl.RandomResizedCrop((40, 56)), fl.RandomHorizontalFlip()], 2),
    "resize and crop": ([fl.Resize(101), fl.CenterCrop((64, 90))], 2),
    "nearest": ([fl.Resize((77, 50), interpolation="nearest")], 0),
}


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_ops_see_the_upright_image_with_or_without_the_seek_index(orientation, recipe):
    ops, tolerance = RECIPES[recipe]
    content = encode(photo(size=LARGE), "JPEG", exif=exif(orientation), quality=95)
    expected = decode_copies(encode(pillow_rgb(content), "PPM"), ops, 6)
    plain = decode_copies(content, ops, 6, seek_index=False)
    assert np.abs(np.int16(plain) - expected).max() <= tolerance
    np.testing.assert_array_equal(decode_copies(content, ops, 6, seek_index=True), plain)


def test_those_files_do_use_the_seek_index(tmp_path):
    (tmp_path / "0.jpg").write_bytes(encode(photo(size=LARGE), "JPEG", exif=exif(6), quality=95))
    with fl.Loader(fl.ImageFolder(tmp_path), [fl.CenterCrop(9)], batch_size=1) as loader:
        list(loader)
        assert loader.stats()["index_hits"] + loader.stats()["index_built"] > 0


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_a_resize_gives_pillows_pixels(orientation):
    content = encode(photo(size=LARGE), "JPEG", exif=exif(orientation))
    expected = Image.fromarray(pillow_rgb(content)).resize((70, 48), Image.BILINEAR)
    errors = np.abs(decode(content, [fl.Resize((48, 70))]).astype(int) - expected)
    assert errors.max() <= 2
    assert errors.mean() <= 0.35


@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
@pytest.mark.parametrize("form", ["PNG", "WEBP", "BMP", "TIFF", "GIF"])
def test_gray_is_pillows(form, mode):
    content = encode(photo(mode), form)
    expected = np.atleast_3d(Image.open(io.BytesIO(content)).convert("L"))
    np.testing.assert_array_equal(decode(content, [fl.Decode(mode="gray")]), expected)


@pytest.mark.parametrize("seek_index", [False, True])
@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_gray_jpeg_is_upright_too(orientation, seek_index):
    content = encode(photo(size=LARGE), "JPEG", exif=exif(orientation), quality=95)
    whole = np.atleast_3d(Image.fromarray(pillow_rgb(content)).convert("L"))
    crop = decode(content, [fl.Decode(mode="gray"), fl.CenterCrop(101)], seek_index=seek_index)
    top, left = (whole.shape[0] - 101) // 2, (whole.shape[1] - 101) // 2
    np.testing.assert_array_equal(crop, whole[top : top + 101, left : left + 101])
