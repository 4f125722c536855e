"""Zip archives for tests: as Python writes them, and changed byte by byte."""

import json
import struct
import warnings
import zipfile

from shards import picture


def files_of(folder, top=""):
    paths = sorted((path for path in folder.rglob("*") if path.is_file()), reverse=True)
    return [(f"{top}{path.relative_to(folder)}", path.read_bytes()) for path in paths]


def numbered(*names):
    """Images whose pixels are their position."""
    return [(name, picture(number)) for number, name in enumerate(names)]


SPLITS = numbered("train/ant/0.png", "train/bee/1.png", "train/cat/2.png", "val/cat/3.png")
LIST = b"file,label\nimages/0.png,0\nimages/1.png,1\n./images/../images/2.png,2\n"
IMAGES = numbered("images/0.png", "images/1.png", "images/2.png")


def coco_json(categories, padding=0):
    content = {
        "images": [{"id": n, "file_name": f"{n}.png"} for n in range(3)],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 2]}],
        "categories": [{"id": id, "name": name} for id, name in enumerate(categories, 1)],
    }
    return json.dumps(content).encode() + b" " * padding


def write_zip(path, files, method=zipfile.ZIP_DEFLATED, mode="w", **attributes):
    """`path` may be an open file. The attributes are those of each ZipInfo."""
    with zipfile.ZipFile(path, mode) as archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate name")
        for name, content in files:
            header = zipfile.ZipInfo(name)
            for attribute, value in attributes.items():
                setattr(header, attribute, value)
            archive.writestr(header, content, method)
    return path


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))
    return path


def set_in_directory(path, name, offset, form, value):
    """Changes a field of a file's record in the central directory."""
    content = bytearray(path.read_bytes())
    struct.pack_into(form, content, content.rindex(name.encode()) - 46 + offset, value)
    path.write_bytes(content)
    return path


def damage(path, name):
    """Flips a bit in the middle of a file's packed bytes, in place."""
    with zipfile.ZipFile(path) as archive:
        header = archive.getinfo(name)
    with open(path, "r+b") as file:
        file.seek(header.header_offset + 30 + len(name) + header.compress_size // 2)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))
    return path
