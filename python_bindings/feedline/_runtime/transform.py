"""The ops, without a loader."""

import functools
import itertools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._device.tensor import Tensor
from feedline._fields.pillow import is_pillow_image, pillow_image
from feedline._ops.base import Op, natives, op_list
from feedline._sampling.seeds import draw_seed, worker_seed


class Transform:
    """Runs a loader's ops on one image, on the calling thread, with the same results.

    It starts no thread, releases the GIL, and is safe from any thread and in a forked child.

    Args:
        ops: As for a Loader, but none that mixes rows.
        layout: "NCHW" gives (C, H, W), and "NHWC" gives (H, W, C).
        seed: Decides the sequence of random draws. By default each call draws from PyTorch's
            generator, or at random. A DataLoader's workers each get a sequence of their own.
        seek_index: Whether JPEGs are decoded through the seek index, to the same pixels.
    """

    def __init__(
        self,
        ops: Iterable[Op] = (),
        *,
        layout: str = "NCHW",
        seed: int | None = None,
        seek_index: bool = True,
    ) -> None:
        self._ops = op_list("ops", ops)
        self._layout = arguments.text("layout", layout)
        self._seed = None if seed is None else arguments.integer("seed", seed, arguments.UINT64)
        self._calls = itertools.count()
        self._seek_index = arguments.boolean("seek_index", seek_index)
        self._native = _core.transform(
            natives(self._ops), self._layout, self._seed, self._seek_index
        )

    def __call__(self, image: Any, *, seed: int | None = None) -> Any:
        """A new NumPy array; or a dict of them, if the ops give other fields than ``image``.

        Args:
            image: A path, an encoded file's bytes, a Pillow image, or uint8 pixels of shape
                (H, W, 3), (H, W, 1) or (H, W).
            seed: Makes the result a function of it and the image. Without, each call draws anew.
        """
        seed = (
            self._next_seed() if seed is None else arguments.integer("seed", seed, arguments.UINT64)
        )
        if is_pillow_image(image):
            image = pillow_image(image, 1 if image.mode == "L" else 3)
        if isinstance(image, str | os.PathLike):
            fields = self._native.from_path(arguments.path("image", image), seed)
        elif isinstance(image, bytes | bytearray | memoryview):
            fields = self._native.from_bytes(bytes(image), seed)
        else:
            fields = self._native.from_pixels(_pixels(image), seed)
        arrays = {
            name: field if isinstance(field, np.ndarray) else Tensor(field).to_numpy()
            for name, field in fields.items()
        }
        return arrays["image"] if len(arrays) == 1 and "image" in arrays else arrays

    def explain(self) -> str:
        """What happens to an image, in a few lines of text."""
        return self._native.explain()

    def _next_seed(self) -> int | None:
        """None for the next of the library's own sequence."""
        if self._seed is None:
            return draw_seed()
        worker = worker_seed()
        if worker is None:
            return None
        return _core.derive_key(_core.derive_key(self._seed, worker), next(self._calls))

    def __repr__(self) -> str:
        return f"Transform({self._ops!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Left out by default, since a subclass's constructor need not take it.
        options: dict[str, Any] = {} if self._seek_index else {"seek_index": False}
        make = functools.partial(type(self), layout=self._layout, seed=self._seed, **options)
        return make, (self._ops,)


def _pixels(image: Any) -> NDArray[np.uint8]:
    pixels = np.ascontiguousarray(image)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3):
        arguments.refuse(
            "image",
            "a path, bytes, or uint8 pixels of shape (H, W, 3), (H, W, 1) or (H, W)",
            f"{type(image).__name__}: {pixels.dtype} of shape {np.shape(image)}",
        )
    return pixels
