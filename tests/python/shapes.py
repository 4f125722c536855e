"""A generated data set of flat shapes, as COCO annotations and as a folder of masks."""

import json

import numpy as np
from PIL import Image

CLASSES = {1: "triangle", 2: "square", 3: "hexagon"}
CORNERS = {1: 3, 2: 4, 3: 6}
SIZES = [(120, 160), (161, 119), (97, 97), (110, 203)]

# What Pillow must do to an upright image for each EXIF orientation to turn it back.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def outline(label, size, random):
    """Each class has a quarter of the image to itself, so no shape hides another."""
    quarter = np.array(size[::-1]) / 2
    radius = random.uniform(0.3, 0.45) * quarter.min()
    centre = quarter * (label % 2, label // 2) + random.uniform(radius + 1, quarter - radius - 1)
    angles = random.uniform(0, 7) + np.linspace(0, 2 * np.pi, CORNERS[label], endpoint=False)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def draw_mask(outlines, size):
    """By the pixels' centres."""
    places = np.indices(size)[::-1].transpose(1, 2, 0) + 0.5
    mask = np.zeros(size, np.uint8)
    for label, corners in outlines.items():
        sides = np.roll(corners, -1, axis=0) - corners
        offsets = places[:, :, None] - corners
        turns = sides[:, 0] * offsets[..., 1] - sides[:, 1] * offsets[..., 0]
        mask[(turns >= 0).all(axis=-1)] = label
    return mask


def write_shapes(root, count=16):
    """Writes images/, masks/ and instances.json.

    Class n is bright in channel n - 1 alone. The files take each EXIF orientation in turn, as JPEG
    and then as PNG; the annotations are upright.
    """
    random = np.random.default_rng(0)
    images, annotations = [], []
    for folder in ("images", "masks"):
        (root / folder).mkdir()
    for index in range(count):
        size = SIZES[index % len(SIZES)]
        outlines = {label: outline(label, size, random) for label in CLASSES}
        mask = draw_mask(outlines, size)
        Image.fromarray(mask).save(root / "masks" / f"{index:03}.png")

        image = Image.fromarray(np.where(mask[..., None] == [1, 2, 3], 220, 40).astype(np.uint8))
        exif = Image.Exif()
        exif[0x0112] = orientation = index % 8 + 1
        stored = image.transpose(STORED_AS[orientation]) if orientation > 1 else image
        name = f"{index:03}.{'png' if index // 8 % 2 else 'jpg'}"
        stored.save(root / "images" / name, exif=exif, quality=95, subsampling=0)

        images.append({"id": index, "file_name": name, "height": size[0], "width": size[1]})
        for label, corners in outlines.items():
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": index,
                    "category_id": label,
                    "iscrowd": 0,
                    "bbox": [*corners.min(axis=0), *np.ptp(corners, axis=0)],
                    "segmentation": [corners.ravel().tolist()],
                }
            )
    categories = [{"id": label, "name": name} for label, name in CLASSES.items()]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (root / "instances.json").write_text(json.dumps(document))
    return root
