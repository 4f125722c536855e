from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ops import Op

class Transform:
    """Each field comes as a NumPy array, or as a Tensor if NumPy lacks its type."""

    def from_path(self, path: bytes, seed: int | None, /) -> dict[str, Any]: ...
    def from_bytes(self, file: bytes, seed: int | None, /) -> dict[str, Any]: ...
    def from_pixels(self, pixels: NDArray[np.uint8], seed: int | None, /) -> dict[str, Any]: ...
    def explain(self) -> str: ...

def transform(
    ops: Sequence[Op], layout: str, seed: int | None, seek_index: bool, /
) -> Transform: ...
