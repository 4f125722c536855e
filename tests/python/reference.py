"""Reading images through Feedline, and comparing them with torchvision's on Pillow."""

import numpy as np
from PIL import Image

import feedline as fl


def load_images(root, ops=(), **options):
    """Yields each file's path, and what `ops` make of it as (height, width, 3)."""
    source = fl.ImageFolder(root)
    with fl.Loader(source, ops, batch_size=1, layout="NHWC", **options) as loader:
        for batch in loader:
            yield source.name(batch.indices[0]), batch["image"].to_numpy()[0]


def open_rgb(path):
    with Image.open(path) as image:
        return image.convert("RGB")


def save_png(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path, compress_level=1)


def worst_errors(pairs):
    """The largest difference in any pixel, and the largest mean difference in any image."""
    errors = []
    for ours, theirs in pairs:
        assert ours.shape == np.shape(theirs)
        difference = np.abs(ours.astype(np.int16) - np.asarray(theirs))
        errors.append((difference.max(), difference.mean()))
    assert errors
    return np.max(errors, axis=0)


def errors_against(transform, root, ops):
    images = load_images(root, ops)
    return worst_errors((ours, transform(open_rgb(path))) for path, ours in images)


def draw_windows(folder, size, op, count, seed=0):
    """The (top, left, height, width) that `op` cuts from `count` images of `size`, for `seed`.

    Each pixel holds its own coordinates, so the corners of the result give the window. `op` must
    therefore not shrink it, nor blend pixels.
    """
    rows, columns = np.indices(size)
    first = folder / "0000.png"
    save_png(first, np.dstack([rows % 256, columns % 256, rows // 256 * 16 + columns // 256]))
    for index in range(1, count):
        (folder / f"{index:04}.png").hardlink_to(first)
    corners = np.array(
        [image[[0, -1], [0, -1]] for _, image in load_images(folder, [op], seed=seed)]
    )
    low, high = corners[..., :2].astype(int), corners[..., 2].astype(int)
    places = low + 256 * np.dstack([high // 16, high % 16])
    return np.hstack([places[:, 0], places[:, 1] - places[:, 0] + 1])
