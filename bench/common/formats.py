"""Copies of the photographs in the other formats that data from the web comes in."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common.photos import jpeg_files

AS_GIVEN = "jpeg"
# Each format's suffix, and Pillow's options for it.
ENCODINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "progressive": (".jpg", {"quality": 90, "progressive": True}),
    "png": (".png", {}),
    "webp": (".webp", {"quality": 85}),
}
FORMATS = (AS_GIVEN, *ENCODINGS)
JPEG_FORMATS = (AS_GIVEN, "progressive")


def write_converted(folder: Path, into: Path, image_format: str) -> None:
    """Keeps the class folders. The copies are RGB, and have no metadata."""
    from PIL import Image

    suffix, options = ENCODINGS[image_format]

    def convert(path: Path) -> None:
        copy = into / f"{path.relative_to(folder)}{suffix}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(path) as stored:
            image = stored.convert("RGB")
        image.info.clear()
        image.save(copy, **options)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(convert, jpeg_files(folder)))
    os.sync()  # Or writing them back would compete with the measurement.
