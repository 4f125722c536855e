"""Usage: neighbours.py FOLDER LIBRARY...

Imports the libraries in that order. Each works with its own codecs and threads as soon as it is
imported, and again once all are, and must give the same both times. Prints Feedline's checksums.
"""

import json
import sys
import zlib
from pathlib import Path

import job

FOLDER = Path(sys.argv[1])
FILES = [str(file) for suffix in ("jpg", "png", "webp") for file in FOLDER.rglob(f"*.{suffix}")]
TIFFS = [str(file) for file in FOLDER.rglob("tiff_lzw.tif")]


def use_feedline():
    return job.checksums(str(FOLDER))


def use_pillow():
    from PIL import Image

    return [zlib.crc32(Image.open(file).resize((999, 999)).tobytes()) for file in FILES + TIFFS]


def use_opencv():
    import cv2

    return [zlib.crc32(cv2.resize(cv2.imread(file), (999, 999))) for file in FILES + TIFFS]


def use_torch():
    import torch

    square = torch.arange(512 * 512).reshape(512, 512).remainder(7).float()
    return [(square @ square).double().sum().item()]


def use_torchvision():
    from torchvision.io import decode_image
    from torchvision.transforms.v2.functional import resize

    return [zlib.crc32(resize(decode_image(file), [99, 99]).numpy().tobytes()) for file in FILES]


if __name__ == "__main__":
    uses = {name: globals()[f"use_{name}"] for name in sys.argv[2:]}
    first = {name: use() for name, use in uses.items()}
    assert all(first.values()), first
    assert {name: use() for name, use in uses.items()} == first
    print(json.dumps(first["feedline"]))
