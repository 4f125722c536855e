"""What cannot be decoded is a DataError that says why: never made-up pixels, never noise."""

import struct

import numpy as np
import pytest

import feedline as fl
import image_writers as write
from decoding import decode, encode, noise, photo

SMALL = (12, 14)


def with_precision(bits):
    content = bytearray(encode(photo(), "JPEG"))
    frame = content.index(b"\xff\xc0")
    content[frame + 1], content[frame + 4] = 0xC1, bits
    return bytes(content)


def with_hole(content, filler=b"\xff"):
    """The same length, with the middle overwritten."""
    third = len(content) // 3
    return content[:third] + filler * third + content[2 * third :]


def causes(folder, contents):
    """Of files that must all be bad, even if only one pixel is asked for."""
    for index, content in enumerate(contents):
        (folder / f"{index:05}.jpg").write_bytes(content)
    with fl.Loader(fl.ImageFolder(folder), [fl.CenterCrop(1)], batch_size=1) as loader:
        batches = iter(loader)
        for _ in contents:
            with pytest.raises(fl.DataError) as caught:
                next(batches)
            yield caught.value.cause


BAD_FILES = {
    "empty": b"",
    "HTML": b"<!DOCTYPE html><title>404</title>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "no known kind": b"\x00\x01\x02",
    "AVIF": b"\0\0\0\x1cftypavif",
    "HEIC": b"\0\0\0\x18ftypheic",
    "JPEG 2000": b"\0\0\0\x0cjP  \r\n\x87\n",
    "12-bit JPEG": with_precision(12),
    "BMP that holds a PNG": write.bmp((1, 1), 0, b"\x89PNG", 5),
    "7-bit BMP": write.bmp((1, 1), 7, bytes(4)),
    "runs end before": write.bmp((3, 1), 8, b"\1\0\0\1", 1, bytes(1024)),
    "impossible mask": write.bmp((1, 1), 16, bytes(4), 3, struct.pack("<3I", 1, 0, 4)),
    "size of 0x1": write.bmp((1, 0), 24, bytes(4)),
    "colour number 9, and its palette ends at 1": write.bmp((1, 1), 8, b"\x09", 0, bytes(8)),
    "colour number 3": write.png(np.uint8([[3]]), 8, 3, write.png_chunk(b"PLTE", bytes(6))),
    "holds 9, above its largest value": b"P5 1 1 7 \x09",
    "no part of a number": b"P2 2 1 7 1 x",
    "largest value is 0": b"P5 1 1 0 \0",
    "no frame": b"GIF89a\1\0\1\0\0\0\0;",
    "floating-point": encode(noise().astype(np.float32), "TIFF"),
    "no agreed white": encode(noise().astype(np.int32), "TIFF"),
    "Lab colours": write.tiff(noise(3), 8),
    "5 bands": write.tiff(noise(5), 1),
    "compression 34712": write.tiff(noise(), 1, tags={259: [34712]}),
    "too few samples": write.tiff(noise(), 2),
    "GIF is damaged": with_hole(encode(photo("P", (200, 200)), "GIF")),
    "WebP is damaged": encode(photo(), "WEBP").replace(b"\x9d\x01\x2a", b"\0\0\0"),
    "JPEG is damaged": with_hole(write.lossless_jpeg(noise())),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_the_error_says_what_the_file_is(cause, capfd):
    with pytest.raises(fl.DataError, match=cause):
        decode(BAD_FILES[cause])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("mode", "compression", "filler"),
    [
        ("RGB", "tiff_lzw", b"\xff"),
        ("RGB", "tiff_adobe_deflate", b"\0"),
        ("RGB", "packbits", b"\x80"),
        ("RGB", "jpeg", b"\xff"),
        ("YCbCr", "tiff_lzw", b"\xff"),
        ("1", "group3", b"\0"),
        ("1", "group4", b"\0"),
    ],
)
def test_damage_that_libtiff_would_paint_over(mode, compression, filler, capfd):
    content = encode(photo(mode, (200, 200)), "TIFF", compression=compression)
    with pytest.raises(fl.DataError, match="TIFF is damaged"):
        decode(with_hole(content, filler))
    assert capfd.readouterr() == ("", "")


def test_unknown_tiff_tags_are_ignored_in_silence(capfd):
    np.testing.assert_array_equal(decode(write.tiff(noise(3), 2, tags={54321: [1]})), noise(3))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "spare"),  # How many bytes at the end carry nothing.
    [
        pytest.param(encode(photo(size=SMALL), "JPEG"), 0, id="JPEG"),
        pytest.param(write.lossless_jpeg(noise(size=SMALL)), 0, id="lossless JPEG"),
        pytest.param(encode(photo(size=SMALL), "PNG"), 4, id="PNG"),
        pytest.param(encode(photo(size=SMALL), "WEBP"), 0, id="WebP"),
        pytest.param(encode(photo(size=SMALL), "BMP"), 2, id="BMP"),
        pytest.param(write.bmp((2, 2), 4, b"\2\0\0\0\2\0\0\1", 2, bytes(64)), 2, id="BMP runs"),
        pytest.param(encode(photo("1", SMALL), "GIF"), 1, id="GIF"),
        pytest.param(encode(photo("L", SMALL), "TIFF"), 0, id="TIFF, directory first"),
        pytest.param(write.tiff(noise(size=SMALL), 1), 0, id="TIFF, directory last"),
        pytest.param(encode(photo("L", SMALL), "PPM"), 0, id="PGM"),
        pytest.param(b"P2 3 3 # Nine\n9 1 2 3 4 5 6 7 8 9", 0, id="plain PGM"),
    ],
)
def test_a_cut_anywhere_shows_whichever_crop_is_drawn(tmp_path, content, spare):
    cuts = [content[:length] for length in range(12, len(content) - spare)]
    assert [cause for cause in causes(tmp_path, cuts) if "truncated" not in cause] == []
    decode(content[: len(content) - spare])


def test_a_bad_file_leaves_nothing_behind_for_the_next(tmp_path):
    good = encode(photo(), "TIFF", compression="tiff_lzw")
    (tmp_path / "0.tif").write_bytes(with_hole(good))
    (tmp_path / "1.tif").write_bytes(good)
    with fl.Loader(fl.ImageFolder(tmp_path), batch_size=1, threads=1, layout="NHWC") as loader:
        batches = iter(loader)
        with pytest.raises(fl.DataError):
            next(batches)
        np.testing.assert_array_equal(next(batches)["image"].to_numpy()[0], photo())
