"""Generated data for arrays.py."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COCO_IMAGES = 118_287  # As train2017 has.
COCO_ANNOTATIONS_PER_IMAGE = 7.27
HEIGHT, WIDTH = 480, 640


def random_rows(rows: int, *shape: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Pixels and labels."""
    random = np.random.default_rng(0)
    return random.integers(0, 256, (rows, *shape), np.uint8), random.integers(0, 10, rows)


def write_tokens(path: Path, count: int) -> Path:
    np.random.default_rng(0).integers(0, 50_257, count, np.uint16).tofile(path)
    return path


def random_object(random: np.random.Generator) -> str:
    """The members of an annotation but its ids. About one in a hundred is a crowd."""
    corner, extent = random.uniform(0, 280, 2), random.uniform(5, 200, 2)
    is_crowd = random.random() < 0.012
    segmentation: object
    if is_crowd:
        cuts = np.sort(random.integers(0, HEIGHT * WIDTH, 900))
        counts = np.diff([0, *cuts, HEIGHT * WIDTH]).tolist()
        segmentation = {"counts": counts, "size": [HEIGHT, WIDTH]}
    else:
        angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(5, 42)))
        outline = corner + extent / 2 * (1 + np.stack([np.cos(angles), np.sin(angles)], 1))
        segmentation = [outline.round(2).ravel().tolist()]
    members = {
        "segmentation": segmentation,
        "area": extent.prod(),
        "iscrowd": int(is_crowd),
        "bbox": np.round([*corner, *extent], 2).tolist(),
        "category_id": int(random.integers(1, 81)),
    }
    return json.dumps(members, separators=(",", ": "))[1:-1]


def write_coco(path: Path, images: int) -> Path:
    """A file like train2017's, of 3.8 kB an image. Its images are all one file, beside it."""
    random = np.random.default_rng(0)
    name = "000000000009.jpg"
    Image.linear_gradient("L").resize((WIDTH, HEIGHT)).convert("RGB").save(path.with_name(name))
    ids = random.permutation(5 * images)[:images].tolist()
    usual = {
        "license": 3,
        "file_name": name,
        "coco_url": "x" * 56,
        "height": HEIGHT,
        "width": WIDTH,
    }
    usual |= {"date_captured": "2013-11-14 11:18:45", "flickr_url": "x" * 64}
    categories = [{"supercategory": "thing", "id": id, "name": f"c{id}"} for id in range(1, 81)]
    objects = [random_object(random) for _ in range(min(images, 5000))]
    owners = random.choice(ids, int(images * COCO_ANNOTATIONS_PER_IMAGE)).tolist()
    with path.open("w") as file:
        file.write(
            f'{{"images": {json.dumps([{**usual, "id": id} for id in ids])},"annotations": ['
        )
        for number, owner in enumerate(owners):
            members = f'{objects[number % len(objects)]},"image_id": {owner},"id": {number}'
            file.write(f"{',' if number else ''}{{{members}}}")
        file.write(f'],"categories": {json.dumps(categories)}}}')
    return path
