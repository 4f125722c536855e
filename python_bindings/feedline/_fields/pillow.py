"""Pillow's images, which must give what their files give."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ORIENTATION = 0x0112
# A TIFF holds these modes as they are, and Feedline reads them.
_STORED_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "F"}


def is_pillow_image(value: object) -> bool:
    return hasattr(value, "getbands")


def pillow_image(image: Any, channels: int) -> NDArray[Any] | bytes:
    """Its pixels; or a file of them, if how to read it is for the data set or Decode to say."""
    image.load()  # Pillow turns a TIFF upright here.
    if image.mode[0] in "IF" or _orientation(image) != 1:
        return _as_tiff(image)
    # As a plain array, it would give a palette's numbers, or YCbCr, in place of RGB.
    mode = "L" if channels == 1 else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def pillow_mask(image: Any) -> bytes:
    """As a file, so that colours, alpha and Decode's options mean what they do for its path."""
    if image.format == "JPEG" and image.fp is not None:  # It is not loaded, and so not changed.
        image.fp.seek(0)
        return bytes(image.fp.read())
    image.load()
    return _as_tiff(image)


def _orientation(image: Any) -> int:
    has_metadata = any(key in image.info for key in ("exif", "xmp", "Raw profile type exif"))
    orientation = image.getexif().get(_ORIENTATION) if has_metadata else 1
    return orientation if orientation in range(2, 9) else 1


def _as_tiff(image: Any) -> bytes:
    tags = {_ORIENTATION: _orientation(image)}
    if image.mode not in _STORED_MODES:
        image = image.convert("I;16" if image.mode.startswith("I;16") else "RGB")
    file = io.BytesIO()
    # A copy, since Pillow would write a TIFF's own tags again.
    image.copy().save(file, "TIFF", compression="raw", tiffinfo=tags)
    return file.getvalue()
