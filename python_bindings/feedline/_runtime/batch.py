"""What a loader yields."""

import dis
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _core
from feedline._device.tensor import Tensor


class Origin(NamedTuple):
    """What a batch knows of its loader, in order to be drawn."""

    classes: Sequence[str] | None = None
    ops: tuple[Any, ...] = ()
    layout: str = "NCHW"
    skeleton: Sequence[Sequence[int]] = ()


class Batch(Mapping[str, Any]):
    """The source's fields and ``valid``, as tensors whose first axis is the row.

    A text or bytes field is a list instead, which stays on the host.

    Nothing that you hold is overwritten. Each field is recycled on its own, so keeping one keeps
    none of the others.
    """

    __slots__ = ("_native", "_origin")  # The native iterator fills them, and skips __init__.

    def __init__(self, native: _core.Batch, origin: Origin | None = None) -> None:
        # PyTorch and Lightning try type(mapping)(dict), and after a TypeError they keep the dict.
        if not isinstance(native, _core.Batch):
            raise TypeError("only a Loader makes a Batch")
        self._native = native
        self._origin = origin or Origin()

    @property
    def size(self) -> int:
        """The number of rows. As for any mapping, len() counts the fields."""
        return self._native.size()

    @property
    def indices(self) -> NDArray[np.int64]:
        """Each row's index in the source, on the host."""
        return np.frombuffer(self._native.indices(), np.int64)

    @property
    def valid(self) -> NDArray[np.bool_]:
        """False for rows that only fill the batch or stand in for a bad sample.

        It is on the host, unlike ``batch["valid"]``.
        """
        return np.frombuffer(self._native.valid(), np.bool_)

    @property
    def parts(self) -> list["Batch"]:
        """One batch for each of the loader's devices, with consecutive rows."""
        return [Batch(part, self._origin) for part in self._native.parts()]

    def kind(self, name: str) -> str:
        """What a field means, in the words of a Field: "image", "boxes", "label" and so on."""
        self._require(name)
        return self._native.kind(name)

    def to_numpy(self) -> dict[str, Any]:
        """Views if the batch is on the host, and copies if not."""
        return self._convert(Tensor.to_numpy)

    def to_torch(self) -> dict[str, Any]:
        """Views, which on a GPU are safe to use on PyTorch's current stream."""
        return self._convert(Tensor.to_torch)

    def to_jax(self) -> dict[str, Any]:
        """Views on the host. On a GPU they are copies, which the host does not wait for."""
        return self._convert(Tensor.to_jax)

    def record_stream(self, stream: object) -> None:
        """Makes every field safe to use on one more CUDA stream. The host does not wait."""
        self._convert(lambda tensor: tensor.record_stream(stream))

    def save_grid(
        self,
        file: str | os.PathLike[Any],
        *,
        limit: int = 64,
        columns: int | None = None,
        side: int | None = None,
        classes: Sequence[str] | Mapping[int, str] | None = None,
        skeleton: Sequence[Sequence[int]] | None = None,
    ) -> None:
        """Draws the images with their labels and annotations, and Normalize undone. Needs Pillow.

        A clip is a strip of up to eight frames, and a sound is its waveform or its spectrogram.

        Args:
            file: Its extension chooses the format.
            limit: The most samples to draw.
            columns: The samples on each line. By default the sheet is square.
            side: The long side of the largest picture. By default from 128 to 384.
            classes: Names for the labels, in place of the source's.
            skeleton: The pairs of keypoints to join, counted from 0, in place of the source's.
        """
        from feedline._preview import save_grid  # Only programs that draw pay for the import.
        from feedline._preview.tiles import Tiles

        own_classes, ops, layout, own_skeleton = self._origin
        pairs = own_skeleton if skeleton is None else skeleton
        names = (own_classes or ()) if classes is None else classes
        parts = [
            Tiles(
                part,
                {n: part.kind(n) for n in part},
                part.indices,
                part.valid,
                names,
                ops,
                layout,
                pairs,
            )
            for part in self.parts
        ]
        save_grid(parts, file, limit=limit, columns=columns, side=side)

    def _convert(self, convert: Callable[[Tensor], Any]) -> dict[str, Any]:
        native = self._native
        return {
            name: native.strings(name)
            if native.is_string(name)
            else convert(Tensor(native.tensor(name)))
            for name in native.names()
        }

    def _require(self, name: str) -> None:
        if name not in self:
            raise KeyError(f"the batch has no field {name!r}. It has: {', '.join(self)}")

    def __getitem__(self, name: str) -> Any:
        self._require(name)
        if self._native.is_string(name):
            return self._native.strings(name)
        return Tensor(self._native.tensor(name))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._native.contains(name)

    def __iter__(self) -> Iterator[str]:
        # Unpacking would give the names, or fail with no hint. Only the caller's code shows it.
        caller = sys._getframe(1)
        if dis.opname[caller.f_code.co_code[caller.f_lasti]] == "UNPACK_SEQUENCE":
            raise TypeError(
                f"a batch is no tuple: it maps {', '.join(self._native.names())} to tensors. Write "
                '`for batch in loader`, and take batch.to_torch()["image"]. For `for images, '
                "labels in loader`, use feedline.torch.DataLoader."
            )
        return iter(self._native.names())

    def __len__(self) -> int:
        return len(self._native.names())

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        parts = self.parts
        return f"Batch({dict(self) if len(parts) == 1 else f'parts={parts}'})"
