"""Small data sets, laid out as labelling tools export them."""

import io

import numpy as np
from PIL import Image

import feedline as fl

HEIGHT, WIDTH = 40, 80
NAMES = ["cat", "ant", "bee"]
LINE = "1 0.25 0.5 0.25 0.5\n"
BOX = [10, 10, 30, 30]  # That line's, in pixels.


def photo(size=(HEIGHT, WIDTH), orientation=None, format="PNG"):
    """Its top left pixel is white, as it is stored."""
    pixels = np.zeros((*size, 3), np.uint8)
    pixels[0, 0] = 255
    exif = Image.Exif()
    if orientation:
        exif[0x112] = orientation
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, exif=exif)
    return file.getvalue()


PHOTO = photo()


def voc_object(name="ant", corners=(11, 11, 30, 30), more=""):
    tags = ("xmin", "ymin", "xmax", "ymax")
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, corners, strict=False))
    return f"<object>\n<name>{name}</name>\n<bndbox>{box}</bndbox>{more}\n</object>\n"


def voc_xml(*objects, size=(HEIGHT, WIDTH), more=""):
    stated = f"<size><width>{size[1]}</width><height>{size[0]}</height></size>" if size else ""
    return f"<annotation>{more}{stated}\n{''.join(objects)}</annotation>\n"


# In both forms, with a list and without.
EXPORT = {
    "data.yaml": "path: ../stale\ntrain: images\nval: val.txt\nnames: [cat, ant]\n",
    "val.txt": "".join(f"./images/{stem}.png\n" for stem in ("a b", "empty", "none")),
    "labels/a b.txt": LINE,
    "labels/empty.txt": "",
    "ImageSets/Main/val.txt": "a b\nempty\nnone\n",
    **{f"images/{stem}.png": PHOTO for stem in ("a b", "empty", "none")},
    **{
        f"Annotations/{stem}.xml": voc_xml(*objects, more="<filename>old.png</filename>")
        for stem, objects in {"a b": [voc_object()], "empty": [], "none": []}.items()
    },
}


def delivered(source, ops=()):
    """What a loader gives for each sample, with its fields cut to its own number of boxes."""
    with fl.Loader(source, ops, batch_size=1, layout="NHWC", seed=0) as loader:
        rows = [{name: rows[0] for name, rows in batch.to_numpy().items()} for batch in loader]
    return [
        {
            name: row[name][: row[f"{name}_count"]] if f"{name}_count" in row else row[name]
            for name in row
        }
        for row in rows
    ]


def objects_of(source):
    """For each sample, its file's name and the name and the box of each of its objects."""
    found = []
    for index in range(len(source)):
        sample = source[index]
        names = [source.classes[label] for label in sample["labels"]]
        boxes = sample["boxes"].astype(float).round(3).tolist()
        found.append((source.name(index).rpartition("/")[2], list(zip(names, boxes, strict=True))))
    return found
