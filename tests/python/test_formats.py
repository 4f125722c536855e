"""Each file gives the RGB that Pillow gives, or a DataError that says what it is."""

import struct

import numpy as np
import pytest
from PIL import Image

import feedline as fl
import image_writers as write
from decoding import SIZE, assert_decodes_to, decode, encode, noise, photo, pillow_rgb

PALETTE = noise(3, size=(256,))


def grey(levels):
    return np.dstack([levels] * 3)


def verdict(content):
    """How far from Pillow we are, or else what is wrong. A file that it refuses counts as 0."""
    try:
        expected = pillow_rgb(content)
    except (OSError, SyntaxError):
        expected = None
    try:
        # The oracle takes all 16 bits to be in use.
        image = decode(
            content, [fl.Decode(white=65535)] if content.startswith((b"II", b"MM")) else []
        )
    except fl.DataError as error:
        return 0 if expected is None and "which is not decoded" in error.cause else error.cause
    return 0 if expected is None else int(np.abs(image.astype(int) - expected).max())


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize(
    "suite",
    [
        *("bmp-suite-good", "jpeg-go", "jpeg-libjpeg-turbo", "jpeg-suite", "pngsuite"),
        *("pillow-gif-pnm", "pillow-jpeg", "pillow-tiff", "pillow-webp"),
    ],
)
def test_public_files(public_data, suite):
    files = (public_data / "formats" / suite).rglob("*")
    verdicts = {
        "/".join(path.parts[-2:]): verdict(path.read_bytes())
        for path in files
        if path.is_file() and path.suffix != ".txt"
    }
    assert verdicts
    assert {name: got for name, got in verdicts.items() if got != 0} == {}


@pytest.mark.parametrize(
    ("form", "mode", "options"),
    [
        ("JPEG", "RGB", {"subsampling": 0}),
        ("JPEG", "RGB", {"subsampling": 1}),
        ("JPEG", "RGB", {"subsampling": 2, "optimize": True}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"restart_marker_blocks": 3}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("JPEG", "L", {}),
        ("JPEG", "CMYK", {}),
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        *[("PNG", mode, {"transparency": 3}) for mode in ("L", "P")],
        *[("WEBP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (0, 1)],
        ("WEBP", "RGB", {"quality": 5}),
        *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
        *[("GIF", mode, {"interlace": woven}) for mode in ("1", "L", "P") for woven in (0, 1)],
        ("GIF", "P", {"transparency": 3}),
        *[("PPM", mode, {}) for mode in ("1", "L", "RGB")],
        *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK")],
        ("TIFF", "RGB", {"big_tiff": True}),
        *[("TIFF", "1", {"compression": name}) for name in ("group3", "group4", "tiff_ccitt")],
        *[
            ("TIFF", "RGB", {"compression": name, "strip_size": 3000})
            for name in ("packbits", "tiff_lzw", "tiff_adobe_deflate", "jpeg")
        ],
        ("TIFF", "YCbCr", {"compression": "jpeg"}),
        ("TIFF", "YCbCr", {"compression": "tiff_lzw"}),
    ],
    ids=str,
)
def test_what_pillow_writes(form, mode, options):
    content = encode(photo(mode), form, **options)
    assert_decodes_to(content, pillow_rgb(content))


@pytest.mark.parametrize("form", ["GIF", "WEBP", "PNG", "TIFF", "MPO"])
def test_several_frames_give_the_first(form):
    first, second = photo(), Image.new("RGB", SIZE[::-1], "red")
    content = encode(first, form, save_all=True, append_images=[second])
    assert_decodes_to(content, pillow_rgb(content))
    assert np.abs(decode(content).astype(int) - first).mean() < 20


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM"])
def test_extreme_shapes_and_bytes_after_the_end(form):
    longest = 16000 if form == "WEBP" else 20000
    for size in [(1, 1), (3, longest), (longest, 3)]:
        content = encode(noise(3, size=size) & 0xC0, form)
        np.testing.assert_array_equal(decode(content + b"trailer"), pillow_rgb(content))


def test_a_jpeg_without_huffman_tables_has_the_standard_ones():
    whole = content = encode(photo(), "JPEG")
    while (start := content.find(b"\xff\xc4")) >= 0:
        length = int.from_bytes(content[start + 2 : start + 4], "big")
        content = content[:start] + content[start + 2 + length :]
    assert len(content) < len(whole)
    assert_decodes_to(content, pillow_rgb(whole))


@pytest.mark.parametrize("predictor", range(1, 8))
def test_lossless_jpeg(predictor):
    colors, deep = noise(3), noise(levels=65536)
    assert_decodes_to(write.lossless_jpeg(colors, 8, predictor, restart_rows=4), colors)
    assert_decodes_to(write.lossless_jpeg(deep, 16, predictor), grey(deep >> 8))


@pytest.mark.parametrize("form", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_not_clipped(form):
    levels = noise(levels=65536)
    assert_decodes_to(encode(levels, form), grey(levels >> 8))


@pytest.mark.parametrize("transparency", [{}, {"transparency": 7}])
def test_a_gif_frame_that_does_not_fill_its_canvas(transparency):
    content = bytearray(encode(photo("P"), "GIF", **transparency))
    frame = content.index(b"," + struct.pack("<4H", 0, 0, *SIZE[::-1]))
    content[frame + 1 : frame + 5] = struct.pack("<2H", 9, 4)  # Now it sticks out on the right.
    content[8:10] = struct.pack("<H", 70)
    assert_decodes_to(bytes(content), pillow_rgb(content))


@pytest.mark.parametrize("lossless", [False, True])
def test_a_webp_frame_that_does_not_fill_its_canvas(lossless):
    canvas = Image.new("RGBA", (90, 80))
    canvas.paste(photo(), (12, 20))
    content = encode(
        canvas, "WEBP", save_all=True, append_images=[canvas.rotate(9)], lossless=lossless
    )
    offsets = content.index(b"ANMF") + 8
    assert any(content[offsets : offsets + 6])
    assert_decodes_to(content, pillow_rgb(content))


def bmp_palette(bits, entry_bytes=4):
    return np.pad(PALETTE[: 1 << bits, ::-1], ((0, 0), (0, entry_bytes - 3))).tobytes()


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize(
    ("header", "top_down"), [(12, False), (40, True), (64, False), (124, False)]
)
def test_bmp_palettes(bits, header, top_down):
    indices = noise(levels=1 << bits)
    body = write.bmp_lines(write.pack_bits(indices, bits), top_down)
    table = bmp_palette(bits, 3 if header == 12 else 4)
    assert_decodes_to(write.bmp(SIZE, bits, body, 0, table, header, top_down), PALETTE[indices])


@pytest.mark.parametrize("header", [40, 108])
@pytest.mark.parametrize(
    ("bits", "widths", "shifts"),
    [(16, (5, 6, 5), (11, 5, 0)), (32, (8, 8, 8), (24, 4, 16)), (32, (10, 10, 10), (0, 10, 20))],
)
def test_bmp_bit_masks(header, bits, widths, shifts):
    whites = (1 << np.array(widths)) - 1
    levels = noise(3, 1024) & whites
    pixels = (levels << shifts).sum(axis=2).astype(f"<u{bits // 8}")
    masks = struct.pack("<3I", *whites << shifts)
    content = write.bmp(SIZE, bits, write.bmp_lines(pixels.view(np.uint8)), 3, masks, header)
    assert_decodes_to(content, levels * 255 // whites)


@pytest.mark.parametrize(
    ("bits", "runs"),
    [
        (8, "0107 0003 010203 00 0109 0000  0105 0002 0201 0204 0001"),
        (4, "0170 0003 1230     0190 0000  0150 0002 0201 0244 0001"),
    ],
)
def test_bmp_runs(bits, runs):
    content = write.bmp((3, 5), bits, bytes.fromhex(runs), 1 if bits == 8 else 2, bmp_palette(bits))
    assert_decodes_to(content, PALETTE[[[0, 0, 0, 4, 4], [5, 0, 0, 0, 0], [7, 1, 2, 3, 9]]])


@pytest.mark.parametrize("white", [1, 100, 255, 1023, 65535])
@pytest.mark.parametrize("digit", [2, 3, 5, 6])
def test_pnm_of_any_depth(digit, white):
    numbers = noise(3 if digit % 3 == 0 else 1, white + 1)
    body = numbers.astype(numbers.dtype.newbyteorder(">")).tobytes()
    if digit < 4:
        body = " \r\n".join(map(str, numbers.ravel())).encode()
    header = f"P{digit} # A comment\r\n{SIZE[1]}\t{SIZE[0]}\n#\n{white}\n".encode()
    expected = np.broadcast_to(np.round(numbers / white * 255), (*SIZE, 3))
    assert_decodes_to(header + body, expected, tolerance=1)


def test_plain_pbm_needs_no_spaces():
    assert_decodes_to(b"P1 3 2\n011# ink\n1 00", grey([[255, 0, 0], [0, 255, 255]]))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("tile", [None, (16, 32)])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_tiff_layouts(dtype, tile, planar, order):
    samples = noise(4, np.iinfo(dtype).max + 1)
    expected = samples[..., :3] >> 8 * (samples.itemsize - 1)
    layout = {"order": order, "tile": tile, "planar": planar}
    assert_decodes_to(write.tiff(samples, 2, tags={338: [2]}, **layout), expected)
    assert_decodes_to(write.tiff(samples[..., :3], 2, **layout), expected)


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 12])
@pytest.mark.parametrize("tile", [None, (32, 16)])
def test_tiff_greys_of_any_depth(bits, tile):
    numbers = noise(levels=1 << bits)
    levels = grey(np.round(numbers / ((1 << bits) - 1) * 255))
    assert_decodes_to(write.tiff(numbers, 1, bits=bits, tile=tile), levels)
    assert_decodes_to(write.tiff(numbers, 0, bits=bits, tile=tile), 255 - levels)


@pytest.mark.parametrize("scale", [1, 257])
def test_tiff_palettes_of_8_or_16_bits(scale):
    indices = noise(levels=16)
    entries = (PALETTE[:16].T.ravel().astype(int) * scale).tolist()
    assert_decodes_to(write.tiff(indices, 3, bits=4, tags={320: entries}), PALETTE[indices])


def test_tiff_with_premultiplied_alpha():
    content = write.tiff(np.asarray(photo("RGBA").convert("RGBa")), 2, tags={338: [1]})
    assert_decodes_to(content, pillow_rgb(content))


def test_tiff_in_plain_subsampled_tiles():
    luma = noise(size=(16, 16))
    squares = luma.reshape(8, 2, 8, 2).swapaxes(1, 2).reshape(64, 4)
    body = np.pad(squares, ((0, 0), (0, 2)), constant_values=128).tobytes()  # No chroma.
    fields = {256: [16], 257: [16], 258: [8] * 3, 262: [6], 277: [3]}
    tiles = {322: [16], 323: [16], 324: [8], 325: [len(body)]}
    assert_decodes_to(write.tiff_container(fields | tiles, body=body), grey(luma))


def test_a_png_with_a_vast_chunk_of_metadata():
    content = write.png(noise(), 8, chunks=write.png_chunk(b"prVt", bytes(9_000_000)))
    np.testing.assert_array_equal(decode(content), grey(noise()))
