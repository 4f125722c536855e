"""Pillow images whose pixels are yet to be made.

They are of Pillow's own classes, with its own metadata. Only their core, the C object that holds
the pixels, is a stand-in, and Pillow reaches that through one property, which makes it real.
"""

import functools
import io
import math
import os
import types
from typing import Any

import numpy as np
from PIL import Image, ImageFile, JpegImagePlugin, PngImagePlugin

from feedline._core import Adjustment, Step
from feedline.torch._deferred.description import (
    Description,
    decode,
    from_pixels,
    making_real,
    open_file,
)
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import (
    DECLINED,
    Check,
    Function,
    example_pixels,
    is_as_shipped,
    replace,
)

_FILES = (JpegImagePlugin.JpegImageFile, PngImagePlugin.PngImageFile)
_CLASSES = (Image.Image, *_FILES)
_MOST_FACTOR = 100
_MODES = {1: "L", 3: "RGB"}
_UNCHANGING = frozenset({int, float, str, bytes, tuple})

SMALLEST_COPIED = 64 * 64
"""In pixels. Pillow changes a smaller real image sooner than we could take it over."""

_copy_info = getattr(Image.Image, "_copy_info", lambda image: image.info.copy())
_get_core: Any = None
is_patched = False


class _PendingCore:
    __slots__ = ("core", "image", "mode", "size")
    readonly = 0

    def __init__(self, image: Description) -> None:
        self.image = image
        self.mode, self.size = _MODES[image.channels], (image.width, image.height)
        self.core: Any = None

    def real(self) -> Any:
        if self.core is None:
            findings.note_pixels("Pillow")
            made = Image.frombytes(self.mode, self.size, self.image.settle()).im
            with making_real:
                self.core = made if self.core is None else self.core
        return self.core


class _PixelAccess:
    """What load() returns. Most callers drop it, so it makes nothing until it is used."""

    __slots__ = ("_access", "_pending")

    def __init__(self, pending: _PendingCore) -> None:
        self._pending = pending
        self._access: Any = None

    def __getitem__(self, place: Any) -> Any:
        return (self._access or self._open())[place]

    def __setitem__(self, place: Any, value: Any) -> None:
        (self._access or self._open())[place] = value

    def _open(self) -> Any:
        self._access = self._pending.real().pixel_access(0)
        return self._access


def pending(image: Any) -> Description | None:
    """Its description, if it has no pixels yet. Like any use of its pixels, this loads a file."""
    if type(image) not in _CLASSES or not is_patched:
        return None
    if image._im is None and type(image) in _FILES:
        image.load()
    core = image._im
    return core.image if type(core) is _PendingCore and core.core is None else None


def describe(image: Any, work: float = math.inf) -> Description | None:
    """As pending(), or else a copy of a real image, for a step that costs Pillow more than that.

    `work` is the number of pixels that the step visits, if it is not all of them.
    """
    if (description := pending(image)) is not None:
        return description
    is_pillows = isinstance(image, Image.Image) and type(image).__module__.startswith("PIL.")
    if not (is_pillows and is_patched and SMALLEST_COPIED <= math.prod(image.size) <= 4 * work):
        return None
    if image._im is None or image.mode not in _MODES.values():
        return None
    return from_pixels(np.frombuffer(image.tobytes(), np.uint8).reshape(*image.size[::-1], -1))


def derive(source: Any, image: Description) -> Any:
    """A new image with the metadata of `source`."""
    result: Any = Image.Image()
    core = _PendingCore(image)
    result._im, result._mode, result._size = core, core.mode, core.size
    if source is not None and (info := source.info):
        is_flat = _UNCHANGING.issuperset(map(type, info.values()))
        result.info = {**info} if is_flat and type(info) is dict else _copy_info(source)
    return result


def new_image(image: Description) -> Any:
    """One with no metadata."""
    return derive(None, image)


def enhanced(source: Any, kind: Adjustment, factor: Any) -> Any:
    """What one of ImageEnhance's classes makes of a deferred image. It may decline."""
    image = pending(source) if is_factor(factor) else None
    if image is None or "transparency" in source.info:
        return DECLINED
    is_from_blank = kind is Adjustment.BRIGHTNESS or kind is Adjustment.CONTRAST
    return derive(None if is_from_blank else source, image.then(Step.adjust(kind, factor)))


def is_factor(value: Any) -> bool:
    return isinstance(value, (int, float)) and 0 <= value <= _MOST_FACTOR


def on_examples(*calls: tuple[Any, ...]) -> Check:
    """A check of a function that takes an image and then the arguments of each call."""

    def check(original: Function, faster: Function) -> bool:
        pixels = example_pixels()
        real = Image.fromarray(pixels)
        return all(
            original(real, *arguments) == faster(new_image(from_pixels(pixels)), *arguments)
            for arguments in calls
        )

    return check


def patch_images() -> None:
    global _get_core, is_patched
    base: Any = Image.Image
    # Where Pillow has no such property, as before version 11, nothing would make an image real.
    _get_core = getattr(vars(base).get("im"), "fget", None)
    is_patched = is_as_shipped(_get_core, Image) and is_as_shipped(base.load, Image)
    if not is_patched:
        return
    base.im = vars(base)["im"].getter(_real_core)
    array_interface = vars(base)["__array_interface__"].fget
    base.__array_interface__ = property(lambda self: _as_array(self) or array_interface(self))
    replace(base, "load", _load)
    _remember_quantizers()
    replace(ImageFile.ImageFile, "load", _load_file, _decodes_alike)


def _remember_quantizers() -> None:
    """Pillow reorders each of a JPEG's tables in Python, and most files have one of a few."""

    @functools.lru_cache(256)
    def tables_in(segment: bytes) -> Any:
        image = types.SimpleNamespace(fp=io.BytesIO(segment), quantization={})
        original(image, 0)
        return image.quantization

    def read(self: Any, marker: Any) -> None:
        length = self.fp.read(2)
        segment = length + self.fp.read(max(int.from_bytes(length, "big") - 2, 0))
        for number, table in tables_in(segment).items():
            self.quantization[number] = table[:]

    original = replace(JpegImagePlugin, "DQT", read)


def _real_core(self: Any) -> Any:
    if type(core := self._im) is _PendingCore:
        self._im = core.real()
    return _get_core(self)


def _as_array(self: Any) -> dict[str, Any] | None:
    if (image := pending(self)) is None:
        return None
    findings.note_pixels("NumPy")
    pixels = image.settle()
    shape = pixels.shape[:2] if image.channels == 1 else pixels.shape
    return {"version": 3, "data": pixels.tobytes(), "shape": shape, "typestr": "|u1"}


def _load(self: Any) -> Any:
    return _PixelAccess(self._im) if type(self._im) is _PendingCore else DECLINED


def _load_file(self: Any) -> Any:
    """Reads the file when Pillow would decode it, and leaves any file that might fail to Pillow."""
    if not self.tile or self._im is not None or self.fp is None:
        return DECLINED
    is_whole = len(self.tile) == 1 and self.tile[0][1] == (0, 0, *self.size)
    is_plain = self.mode in _MODES.values() and "transparency" not in self.info
    if type(self) not in _FILES or self.decoderconfig or not (is_whole and is_plain):
        findings.note_file()
        return DECLINED
    file = open_file(_read_whole(self.fp))
    if file is None or (_MODES[file.channels], file.image.width, file.image.height) != (
        self.mode,
        *self.size,
    ):
        return DECLINED
    self._im = _PendingCore(file.as_stored())
    self.tile, self.readonly, self.map = [], 0, None
    if isinstance(self, PngImagePlugin.PngImageFile) and self.png is not None:
        self._text = self.png.im_text
        self.png.close()
        self.png = None
    if self._exclusive_fp:
        self.fp.close()
    self.fp = None
    return _PixelAccess(self._im)


def _read_whole(stream: Any) -> Any:
    if type(stream) is io.BufferedReader and type(stream.raw) is io.FileIO:
        # Through its buffer, the bytes would be copied twice.
        return os.pread(stream.fileno(), os.fstat(stream.fileno()).st_size, 0)
    stream.seek(0)
    return stream.read()


def _decodes_alike(original: Function, _faster: Function) -> bool:
    """A Pillow that is built on another JPEG library upsamples colour differently."""
    file = io.BytesIO()
    Image.fromarray(example_pixels()).save(file, "JPEG")
    image = Image.open(file)
    original(image)
    return image.tobytes() == decode(file.getvalue(), image.height, image.width).tobytes()
