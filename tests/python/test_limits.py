"""Limits are checked before memory is taken, can be changed, and huge images share one budget."""

import dataclasses
import struct

import numpy as np
import pytest

import feedline as fl
import image_writers as write
from decoding import SIZE, decode, encode, noise, photo

FORMS = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM"]


@pytest.fixture(autouse=True)
def restore_limits():
    before = fl.limits()
    yield
    fl.set_limits(**dataclasses.asdict(before))


def patched(content, marker, offset, replacement):
    at = content.index(marker) + offset
    return content[:at] + replacement + content[at + len(replacement) :]


def claiming(side):
    """Small files whose headers each claim a square of this side."""
    header = write.png_chunk(b"IHDR", struct.pack(">IIBB3x", side, side, 8, 0))
    canvas = (side - 1).to_bytes(3, "little") * 2
    animation = encode(photo(), "WEBP", save_all=True, append_images=[photo().rotate(9)])
    return {
        "JPEG": patched(encode(photo(), "JPEG"), b"\xff\xc0", 5, struct.pack(">2H", side, side)),
        "PNG": patched(write.png(noise(), 8), b"IHDR", -4, header),
        "WEBP": patched(animation, b"VP8X", 12, canvas),
        "BMP": write.bmp((side, side), 24, bytes(9)),
        "TIFF": write.tiff(noise(size=(5, 5)), 1, tags={256: [side], 257: [side], 278: [side]}),
        "GIF": patched(encode(photo(), "GIF"), b"GIF", 6, struct.pack("<2H", side, side)),
        "PPM": b"P6 %d %d 255 xyz" % (side, side),
    }


def test_the_defaults():
    assert fl.limits() == fl.Limits(250_000_000, 2**30, 500, 100, 2**31)


def test_setting_one_keeps_the_others_and_returns_the_old():
    before = fl.limits()
    assert fl.set_limits(max_json_depth=7) == before
    assert fl.limits() == dataclasses.replace(before, max_json_depth=7)


@pytest.mark.parametrize("value", [0, -1, 2**62, 2**70, 1.5, "many", True])
@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(fl.Limits)])
def test_a_wrong_value_changes_nothing(name, value):
    before = fl.limits()
    with pytest.raises(fl.ConfigError, match=name):
        fl.set_limits(**{"max_pixels": 5, name: value})
    assert fl.limits() == before


@pytest.mark.parametrize("form", FORMS)
def test_a_huge_size_is_refused_from_the_header(form):
    with pytest.raises(
        fl.DataError, match=r"60000x60000 is over the limit of 250 megapixels.*set_limits"
    ):
        decode(claiming(60000)[form], [fl.CenterCrop(1)])


@pytest.mark.parametrize("form", FORMS)
def test_the_pixel_limit_is_exact(form):
    content = encode(photo(), form)
    fl.set_limits(max_pixels=SIZE[0] * SIZE[1])
    decode(content)
    fl.set_limits(max_pixels=SIZE[0] * SIZE[1] - 1)
    with pytest.raises(fl.DataError, match="max_pixels"):
        decode(content)


@pytest.mark.parametrize("last", [[], [fl.RandomEqualize(1), fl.CenterCrop(1)]])
def test_no_limit_allows_more_pixels_at_once_than_32_bits_can_number(last):
    fl.set_limits(max_pixels=2**40)
    pixel, pad = np.full((1, 1), 7, np.uint8), fl.Pad(2**15)
    with pytest.raises(fl.DataError, match="65537x65537 has more than the 2147483647 pixels"):
        fl.Transform([pad, *last])(pixel)
    assert fl.Transform([pad, fl.CenterCrop(1)])(pixel).item() == 7


def test_a_very_long_image_costs_no_memory_once_it_is_done(run_python):
    growth = run_python(
        """
        import mmap, numpy as np, feedline as fl
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
        line = np.ones((1, 20_000_000), np.uint8)
        transform = fl.Transform([fl.Resize((1, 8))])
        before = resident()
        transform(line)
        print(resident() - before)
        """
    )
    assert int(growth) < 80e6  # Its filter's tables take 300 MB.


def test_the_byte_limit_is_exact():
    content = encode(photo(), "PNG")
    fl.set_limits(max_sample_bytes=len(content))
    decode(content)
    fl.set_limits(max_sample_bytes=len(content) - 1)
    with pytest.raises(fl.DataError, match="max_sample_bytes"):
        decode(content)


def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "hollow.jpg").open("wb") as file:
        file.truncate(2**30 + 1)
    [error] = fl.check(fl.ImageFolder(tmp_path)).errors
    assert "limit of 1 GiB" in error.cause


def test_a_small_tiff_with_huge_tiles_is_refused():
    content = write.tiff(noise(3, 65536), 2, tile=(64, 64), tags={322: [15008], 323: [15008]})
    with pytest.raises(fl.DataError, match="limit of 1 GiB"):
        decode(content)


def test_scans_are_limited():
    content = encode(photo(), "JPEG", progressive=True)
    first_scan = content[content.index(b"\xff\xda") :].split(b"\xff\xc4")[0]
    many = content.replace(first_scan, first_scan * 500)
    with pytest.raises(fl.DataError, match="limit of 500 scans"):
        decode(many)
    fl.set_limits(max_jpeg_scans=many.count(b"\xff\xda"))
    np.testing.assert_array_equal(decode(many), decode(content))


def test_a_photograph_of_50_megapixels():
    small = photo(size=(60, 84))
    content = encode(small.resize((8400, 6000), 0), "JPEG", quality=90)
    image = decode(content, [fl.Resize((60, 84), interpolation="nearest")])
    assert np.abs(image.astype(int) - small).max() <= 3


def test_huge_images_share_one_budget(tmp_path, run_python):
    # One strip, so that even a crop needs all of its 75 MB.
    flat = np.zeros((5000, 5000, 3), np.uint8)
    content = encode(flat, "TIFF", compression="packbits", strip_size=flat.size)
    for index in range(8):
        (tmp_path / f"{index}.tif").write_bytes(content)
    growth = run_python(
        """
        import re, sys, feedline as fl
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        fl.set_limits(memory_budget=1)
        before = peak()
        source = fl.ImageFolder(sys.argv[1])
        with fl.Loader(source, [fl.CenterCrop(8)], batch_size=8, threads=8) as loader:
            loader.peek()
        print(peak() - before)
        """,
        tmp_path,
    )
    assert 0.9 * flat.size < int(growth) < 4 * flat.size
