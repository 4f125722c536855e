"""AVIF and HEIC files in forms that Pillow does not write, from pictures that it codes."""

import struct

ALPHA = {
    b"av01": b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
    b"hvc1": b"urn:mpeg:hevc:2015:auxid:1",
}


def box(kind, *parts):
    content = b"".join(parts)
    return struct.pack(">I4s", 8 + len(content), kind) + content


def full_box(kind, *parts, version=0):
    return box(kind, struct.pack(">B3x", version), *parts)


def extent(height, width):
    return full_box(b"ispe", struct.pack(">II", width, height))


def rotation(quarters):
    """Anticlockwise."""
    return box(b"irot", bytes([quarters]))


def mirror(left_and_right):
    return box(b"imir", bytes([left_and_right]))


def crop(whole, top, left, height, width):
    right, down = 2 * left + width - whole[1], 2 * top + height - whole[0]
    return box(b"clap", struct.pack(">8i", width, 1, height, 1, right, 2, down, 2))


def auxiliary(name):
    return full_box(b"auxC", name, b"\0")


class Item:
    def __init__(self, kind, data, properties):
        self.kind, self.data, self.properties = kind, data, properties


def coded(file, *properties):
    """The picture of a file that has no other item, with more properties."""

    def find(kind):
        start = file.index(kind) - 4
        return file[start : start + int.from_bytes(file[start : start + 4], "big")]

    is_av1 = b"av1C" in file
    kept = [b"av1C" if is_av1 else b"hvcC", b"ispe", b"pixi", b"colr"]
    own = [find(kind) for kind in kept if kind in file[: file.index(b"mdat")]]
    return Item(b"av01" if is_av1 else b"hvc1", find(b"mdat")[8:], [*own, *properties])


def grid(rows, columns, size, *properties):
    data = struct.pack(">2x2B2H", rows - 1, columns - 1, size[1], size[0])
    return Item(b"grid", data, [extent(*size), *properties])


def exif_item(block):
    return Item(b"Exif", struct.pack(">I", 6) + block, [])


def heif(items, links=(), brand=None):
    """Items count from 1, and the first is the primary. A link is (type, from, to, ...)."""
    own = b"avif" if any(item.kind == b"av01" for item in items) else b"heic"
    head = box(b"ftyp", brand or own, bytes(4), b"mif1", own, b"miaf")
    properties = list(dict.fromkeys(each for item in items for each in item.properties))
    count = struct.pack(">H", len(items))
    entries, associations = [], []
    for number, item in enumerate(items, 1):
        is_hidden = number > 1
        entries.append(box(b"infe", struct.pack(">B2xBHH4sx", 2, is_hidden, number, 0, item.kind)))
        essential = (b"av1C", b"hvcC", b"clap", b"irot", b"imir")
        named = [properties.index(p) + 1 + 128 * (p[4:8] in essential) for p in item.properties]
        associations.append(struct.pack(">HB", number, len(named)) + bytes(named))
    references = [
        box(kind, struct.pack(f">{2 + len(targets)}H", source, len(targets), *targets))
        for kind, source, *targets in links
    ]

    def meta(offset):
        places = []
        for number, item in enumerate(items, 1):
            places.append(struct.pack(">3H2I", number, 0, 1, offset, len(item.data)))
            offset += len(item.data)
        return full_box(
            b"meta",
            full_box(b"hdlr", bytes(4), b"pict", bytes(13)),
            full_box(b"pitm", b"\0\1"),
            full_box(b"iloc", b"\x44\0", count, *places),
            full_box(b"iinf", count, *entries),
            full_box(b"iref", *references) if links else b"",
            box(
                b"iprp",
                box(b"ipco", *properties),
                full_box(b"ipma", b"\0\0", count, *associations),
            ),
        )

    data = box(b"mdat", *(item.data for item in items))
    return head + meta(len(head) + len(meta(0)) + 8) + data
