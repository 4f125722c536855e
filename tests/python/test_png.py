"""PNG's filters, streams and chunks, against Pillow."""

import io
import itertools
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import _core
from image_writers import png_chunk

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
FORMS = [(0, 1), (0, 2), (0, 4), (0, 8), (3, 1), (3, 4), (3, 8), (2, 8), (2, 16), (4, 8), (6, 8)]
FORMS += [(0, 16), (4, 16), (6, 16)]


class AsPillow(fl.Op):
    def __init__(self):
        self._build(_core.decode_as_pillow)


def filtered_rows(rng, size, color_type=2, bits=8, filters=range(5)):
    """Any bytes are the filtered form of some image."""
    height, width = size
    row_bytes = -(-width * CHANNELS[color_type] * bits // 8)
    rows = rng.integers(0, rng.choice([3, 256]), (height, 1 + row_bytes), np.uint8)
    rows[:, 0] = rng.choice(filters, height)
    return rows


def png(size, stream, color_type=2, bits=8, *, cuts=(), before=b"", after=b""):
    header = struct.pack(">IIBB3x", size[1], size[0], bits, color_type)
    palette = (
        png_chunk(b"PLTE", np.random.default_rng(0).bytes(3 << bits)) if color_type == 3 else b""
    )
    ends = [0, *sorted(cuts), len(stream)]
    pixels = b"".join(png_chunk(b"IDAT", stream[a:b]) for a, b in itertools.pairwise(ends))
    start = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header)
    return start + palette + before + pixels + after + png_chunk(b"IEND", b"")


def ours(content, *ops, seed=0):
    return fl.Transform(ops, layout="NHWC")(content, seed=seed)


def pillows(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize(("color_type", "bits"), FORMS)
def test_any_filters_shape_and_crop_give_pillows_pixels(color_type, bits):
    for seed in range(30):
        rng = np.random.default_rng([seed, color_type, bits])
        height, width = size = tuple(map(int, rng.integers(1, 70, 2)))
        filters = [range(5), [4], [0, 2], [2, 3, 4]][seed % 4]
        stream = zlib.compress(filtered_rows(rng, size, color_type, bits, filters), seed % 10)
        content = png(size, stream, color_type, bits, cuts=rng.integers(0, len(stream), seed % 3))
        wanted = pillows(content)
        np.testing.assert_array_equal(ours(content, AsPillow()), wanted)
        crop = fl.RandomCrop((int(rng.integers(height)) + 1, int(rng.integers(width)) + 1))
        part = ours(content, AsPillow(), crop, seed=seed)
        np.testing.assert_array_equal(part, ours(wanted, crop, seed=seed))


SIZE = (40, 30)
ROWS = filtered_rows(np.random.default_rng(1), SIZE)
STREAM = zlib.compress(ROWS)


def test_a_changed_byte_anywhere_shows_whichever_crop_is_drawn():
    good = png(SIZE, STREAM, cuts=[100])
    second = good.rindex(b"IDAT") + 4
    for at in [good.index(b"IDAT") + 9, *range(second, len(good) - 12, 41), len(good) - 13]:
        content = good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :]
        with pytest.raises(fl.DataError, match="damaged"):
            ours(content, fl.RandomCrop(1), seed=at)


@pytest.mark.parametrize(
    "stream",
    [
        pytest.param(zlib.compress(ROWS[:-1]), id="a row too few"),
        pytest.param(zlib.compress(np.vstack([ROWS[:-1], ROWS[-1:] | 8])), id="an unknown filter"),
        pytest.param(STREAM[:-1] + bytes([STREAM[-1] ^ 1]), id="a wrong checksum"),
        pytest.param(STREAM[:-9], id="no end"),
        pytest.param(STREAM[:2] + b"\x07" + STREAM[3:], id="an unknown kind of block"),
    ],
)
def test_a_bad_stream_in_good_chunks_is_refused_whichever_crop_is_drawn(stream):
    for seed in range(10):
        with pytest.raises(fl.DataError, match="damaged"):
            ours(png(SIZE, stream), fl.RandomCrop(1), seed=seed)


def test_a_bad_last_row_shows_in_an_image_too_wide_to_inflate_at_once():
    size = (4, 70000)
    rows = filtered_rows(np.random.default_rng(0), size, 0, 1)
    good = png(size, zlib.compress(rows), 0, 1)
    rows[-1, 0] = 9
    for seed in range(10):
        crop = fl.RandomCrop(2)
        wanted = ours(pillows(good), crop, seed=seed)
        np.testing.assert_array_equal(ours(good, crop, seed=seed), wanted)
        with pytest.raises(fl.DataError, match="damaged"):
            ours(png(size, zlib.compress(rows), 0, 1), crop, seed=seed)


def test_a_wrong_checksum_is_refused_in_an_interlaced_file_too():
    stream = zlib.compress(b"\0\1\2\3")
    content = png((1, 1), stream[:-1] + b"\xff", cuts=[len(stream) - 2])
    header = png_chunk(b"IHDR", struct.pack(">IIBBxxB", 1, 1, 8, 2, 1))
    with pytest.raises(fl.DataError, match="damaged"):
        ours(content[:8] + header + content[8 + len(header) :])


@pytest.mark.parametrize("stream", [STREAM + b"more", zlib.compress(ROWS.tobytes() + bytes(500))])
def test_surplus_data_is_ignored_as_pillow_ignores_it(stream):
    np.testing.assert_array_equal(ours(png(SIZE, stream)), pillows(png(SIZE, stream)))


def frame(sequence, width=SIZE[1]):
    return png_chunk(b"fcTL", struct.pack(">5I2H2B", sequence, width, SIZE[0], 0, 0, 1, 1, 0, 0))


TOO_LONG = zlib.compress(bytes(2 << 20))
REFUSED_BY_PILLOW = {
    "a wrong CRC": png_chunk(b"tEXt", b"a\0b")[:-1] + b"\0",
    "long text": png_chunk(b"zTXt", b"a\0\0" + TOO_LONG),
    "long international text": png_chunk(b"iTXt", b"a\0\1\0\0\0" + TOO_LONG),
    "a long profile": png_chunk(b"iCCP", b"a\0\0" + TOO_LONG),
    "an unknown method": png_chunk(b"zTXt", b"a\0\1b"),
    "short gamma": png_chunk(b"gAMA", b"\1"),
    "short resolution": png_chunk(b"pHYs", b"\1"),
    "short transparency": png_chunk(b"tRNS", b"\1"),
    "a frame out of order": frame(3),
    "a frame too wide": frame(0, 31),
}


@pytest.mark.parametrize("chunk", REFUSED_BY_PILLOW.values(), ids=REFUSED_BY_PILLOW)
def test_reading_as_pillow_refuses_the_chunks_that_pillow_does(chunk):
    content = png(SIZE, STREAM, before=chunk)
    with pytest.raises((OSError, ValueError)):
        pillows(content)
    with pytest.raises(fl.DataError, match="Pillow may refuse"):
        ours(content, AsPillow())
    np.testing.assert_array_equal(ours(content), pillows(png(SIZE, STREAM)))


def test_reading_as_pillow_takes_ordinary_chunks():
    profile = zlib.compress(np.random.default_rng(0).bytes(3000))
    before = png_chunk(b"iCCP", b"a\0\0" + profile) + png_chunk(b"gAMA", bytes(4))
    before += png_chunk(b"acTL", struct.pack(">II", 2, 0)) + frame(0)
    after = frame(1) + png_chunk(b"fdAT", b"\0\0\0\2" + STREAM) + png_chunk(b"tEXt", b"a\0b")
    content = png(SIZE, STREAM, before=before, after=after)
    np.testing.assert_array_equal(ours(content, AsPillow()), pillows(content))
