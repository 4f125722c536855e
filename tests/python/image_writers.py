"""Writes the forms of image file that Pillow cannot."""

import struct
import zlib

import numpy as np


def pack_bits(rows, bits):
    """(rows, numbers) as (rows, bytes), from the high bit down."""
    digits = (rows[..., None].astype(np.int64) >> np.arange(bits)[::-1]) & 1
    return np.packbits(digits.reshape(len(rows), -1), axis=1)


def png_chunk(kind, content):
    return (
        struct.pack(">I", len(content))
        + kind
        + content
        + struct.pack(">I", zlib.crc32(kind + content))
    )


def png(numbers, bits, color_type=0, chunks=b""):
    height, width = numbers.shape[:2]
    lines = np.pad(pack_bits(numbers.reshape(height, -1), bits), ((0, 0), (1, 0)))
    return (
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bits, color_type))
        + chunks
        + png_chunk(b"IDAT", zlib.compress(lines.tobytes()))
        + png_chunk(b"IEND", b"")
    )


def bmp(size, bits, body, compression=0, table=b"", header=40, top_down=False):
    """`table` is the palette or the bit masks."""
    height, width = size
    if header == 12:
        info = struct.pack("<IHHHH", header, width, height, 1, bits)
    else:
        height = -height if top_down else height
        info = struct.pack("<IiiHHI", header, width, height, 1, bits, compression).ljust(40, b"\0")
    if bits > 8:  # The masks are part of the longer headers.
        start = (info + table).ljust(header, b"\0")
    else:
        start = info.ljust(header, b"\0") + table
    offset = 14 + len(start)
    return b"BM" + struct.pack("<I4xI", offset + len(body), offset) + start + body


def bmp_lines(lines, top_down=False):
    """(rows, bytes), padded and in the file's order."""
    padded = np.pad(lines, ((0, 0), (0, -lines.shape[1] % 4)))
    return (padded if top_down else padded[::-1]).tobytes()


def tiff(samples, photometric, *, bits=None, order="<", tile=None, planar=False, tags=None):
    """Deflated, in tiles of the given (height, width), or else in strips of five rows."""
    samples = np.atleast_3d(samples)
    height, width, count = samples.shape
    bits = bits or samples.itemsize * 8
    rows, columns = tile or (5, width)
    if tile:
        samples = np.pad(samples, ((0, -height % rows), (0, -width % columns), (0, 0)))

    def encode(block):
        lines = block.reshape(len(block), -1)
        if bits % 8:
            return zlib.compress(pack_bits(lines, bits).tobytes())
        return zlib.compress(lines.astype(lines.dtype.newbyteorder(order)).tobytes())

    blocks = [
        encode(plane[top : top + rows, left : left + columns])
        for plane in (np.dsplit(samples, count) if planar else [samples])
        for top in range(0, height, rows)
        for left in range(0, width, columns)
    ]
    lengths = [len(block) for block in blocks]
    offsets = (8 + np.cumsum([0, *lengths[:-1]])).tolist()
    fields = {256: [width], 257: [height], 258: [bits] * count, 259: [8], 262: [photometric]}
    fields |= {277: [count], 284: [1 + planar], 339: [" uif".index(samples.dtype.kind)] * count}
    if tile:
        fields |= {322: [columns], 323: [rows], 324: offsets, 325: lengths}
    else:
        fields |= {273: offsets, 278: [rows], 279: lengths}
    return tiff_container(fields | (tags or {}), order, b"".join(blocks))


def tiff_container(fields, order="<", body=b""):
    """Also an EXIF block. `fields` has a list of numbers for each tag."""
    entries = b""
    for tag, values in sorted(fields.items()):
        kind, letter = (3, "H") if max(values) < 65536 else (4, "I")
        value = struct.pack(f"{order}{len(values)}{letter}", *values).ljust(4, b"\0")
        if len(value) > 4:
            body, value = body + value, struct.pack(f"{order}I", 8 + len(body))
        entries += struct.pack(f"{order}HHI", tag, kind, len(values)) + value
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return start + body + struct.pack(f"{order}H", len(fields)) + entries + bytes(4)


def jpeg_segment(marker, content):
    return bytes([0xFF, marker]) + struct.pack(">H", len(content) + 2) + content


def lossless_jpeg(samples, bits=8, predictor=1, restart_rows=0):
    """One interleaved scan. Its Huffman code for a difference's length is that length in 5 bits."""
    samples = np.atleast_3d(samples).astype(np.int64)
    height, width, count = samples.shape
    step = restart_rows or height
    scan = b""
    for number, top in enumerate(range(0, height, step)):
        scan += bytes([0xFF, 0xD0 + (number - 1) % 8]) if number else b""
        scan += _code_differences(_differences(samples[top : top + step], bits, predictor))
    ids = range(1, count + 1)
    frame = struct.pack(">BHHB", bits, height, width, count)
    return (
        b"\xff\xd8"
        + jpeg_segment(0xC3, frame + b"".join(bytes([id_, 0x11, 0]) for id_ in ids))
        + jpeg_segment(0xC4, bytes([0, 0, 0, 0, 0, 17, *[0] * 11, *range(17)]))
        + jpeg_segment(0xDD, struct.pack(">H", restart_rows * width))
        + jpeg_segment(0xDA, bytes([count, *(n for id_ in ids for n in (id_, 0)), predictor, 0, 0]))
        + scan
        + b"\xff\xd9"
    )


def _differences(samples, bits, predictor):
    a, b, c = (np.roll(samples, shift, (0, 1)) for shift in ((0, 1), (1, 0), (1, 1)))
    guesses = [a, b, c, a + b - c, a + (b - c) // 2, b + (a - c) // 2, (a + b) // 2]
    guess = guesses[predictor - 1].copy()
    guess[0], guess[1:, 0], guess[0, 0] = a[0], b[1:, 0], 1 << (bits - 1)
    return (samples - guess + 32768) % 65536 - 32768


def _code_differences(differences):
    digits = ""
    for difference in differences.ravel().tolist():
        length = abs(difference).bit_length()
        digits += f"{length:05b}"
        if 0 < length < 16:
            digits += f"{(difference - (difference < 0)) % (1 << length):0{length}b}"
    digits += "1" * (-len(digits) % 8)
    return int(digits, 2).to_bytes(len(digits) // 8, "big").replace(b"\xff", b"\xff\0")
