import enum
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

class Resizer(enum.Enum):
    PILLOW_ACROSS_FIRST = 0
    PILLOW_DOWN_FIRST = 1
    TORCH = 2

class Adjustment(enum.Enum):
    BRIGHTNESS = 0
    CONTRAST = 1
    COLOR = 2
    SHARPNESS = 3
    HUE = 4
    GAUSSIAN_BLUR = 5
    AUTOCONTRAST = 6
    EQUALIZE = 7
    TENSOR_GRAY = 8
    TENSOR_SATURATION = 9
    TENSOR_HUE = 10

class Step:
    @staticmethod
    def crop(top: int, left: int, height: int, width: int, fill: Sequence[int], /) -> Step: ...
    @staticmethod
    def flip(across: bool, down: bool, /) -> Step: ...
    @staticmethod
    def resize(
        height: int, width: int, filter: str, by: Resizer, box: Sequence[float], /
    ) -> Step: ...
    @staticmethod
    def transform(
        height: int, width: int, filter: str, to_input: Sequence[float], fill: Sequence[int], /
    ) -> Step: ...
    @staticmethod
    def lookup(levels: bytes, /) -> Step: ...
    @staticmethod
    def channels(count: int, /) -> Step: ...
    @staticmethod
    def permute(sources: Sequence[int], /) -> Step: ...
    @staticmethod
    def adjust(kind: Adjustment, amount: float, /) -> Step: ...
    @staticmethod
    def blur(height: int, width: int, across: float, down: float, /) -> Step: ...

class DeferredRenderer:
    def __init__(self) -> None: ...
    def inspect(self, file: bytes, /) -> tuple[int, int, int, int, bool] | None:
        """Height, width, channels, EXIF orientation, and whether decoding cannot fail."""

    def render(
        self,
        source: bytes | NDArray[np.uint8],
        steps: Sequence[Step],
        address: int,
        size: int,
        is_packed: bool,
        table: bytes,
        /,
    ) -> None: ...

def resize_linear(source: NDArray[np.uint8], result: NDArray[np.uint8], /) -> None:
    """As OpenCV's. The source's rows may lie apart, but each is packed."""

def shift_hsv(
    source: NDArray[np.uint8], shift: Sequence[int], result: NDArray[np.uint8], /
) -> bool:
    """As Albumentations' HueSaturationValue. False if this CPU cannot."""
