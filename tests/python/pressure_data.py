"""A small data set in every form that pressure.py reads."""

import json

import numpy as np
from PIL import Image

from shards import write_shard

ENDINGS = ["jpg", "png", "jpg", "webp", "tif", "jpg", "gif", "bmp"]
COUNT = 24
# The least effort keeps the Huffman tables small. libwebp up to 1.3.2 frees a wild pointer if it
# cannot allocate them.
LOSSLESS_WEBP = {"lossless": True, "method": 0}
CUT_SHORT = 2


def write_data(root, write_photo, size):
    names = [f"{'abc'[n // 8]}/{n:02}.{ENDINGS[n % len(ENDINGS)]}" for n in range(COUNT)]
    files = [write_photo(root / "images" / name, size, n) for n, name in enumerate(names)]
    with Image.open(files[0]) as image:
        image.save(files[5], progressive=True)
        image.save(files[11], **LOSSLESS_WEBP)
    files[CUT_SHORT].write_bytes(files[CUT_SHORT].read_bytes()[:3000])

    (root / "list.csv").write_text("".join(f"images/{name},{n}\n" for n, name in enumerate(names)))
    members = [(f"{n}.jpg", file.read_bytes()) for n, file in enumerate(files)]
    write_shard(root / "0.tar", members[:12])
    write_shard(root / "1.tar.gz", members[12:], "w:gz")

    random = np.random.default_rng(0)
    for name in names:
        mask = (root / "masks" / name).with_suffix(".png")
        mask.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 9, size, np.uint8)).save(mask)
    np.save(root / "pixels.npy", random.integers(0, 256, (COUNT, *size, 3), np.uint8))
    for number in range(12):
        np.save(root / f"tokens-{number:02}.npy", random.integers(0, 9999, 10_000, np.uint16))
    write_coco(root / "coco.json", names, size)
    return root


def write_coco(path, names, size):
    height, width = size
    images = [
        {"id": n, "file_name": name, "height": height, "width": width}
        for n, name in enumerate(names)
    ]
    triangle = {"category_id": 1, "bbox": [10, 20, 150, 100], "iscrowd": 0}
    triangle["segmentation"] = [[10, 20, 160, 20, 90, 120]]
    owners = [n for n in range(len(names)) for _ in range(n % 4)]
    annotations = [{"id": n, "image_id": owner, **triangle} for n, owner in enumerate(owners)]
    categories = [{"id": 1, "name": "triangle"}]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    path.write_text(json.dumps(coco))
