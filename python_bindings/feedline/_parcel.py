"""One item of a prefetched iterable, on its way to the device."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline import _core
from feedline._tensor import Tensor
from feedline._tree import map_leaves

FRAMEWORKS: dict[str, Callable[[Tensor], Any]] = {
    "torch": Tensor.to_torch,
    "jax": Tensor.to_jax,
    "feedline": lambda tensor: tensor,
}


class _Placeholder:
    """Stands in the item for an array that is being uploaded."""

    def __init__(self, position: int, convert: Callable[[Tensor], Any]) -> None:
        self.position = position
        self.convert = convert


class Parcel:
    """Made on the prefetching thread, which starts the copies, and opened on the consumer's.

    That is where the consumer's current stream is known.
    """

    def __init__(self, item: Any, uploader: _core.Uploader, framework: str | None) -> None:
        self._device = uploader.device()
        self._convert = None if framework is None else FRAMEWORKS[framework]
        self._arrays: list[Any] = []  # Keeps alive what _facts points at.
        self._facts: list[tuple[int, str, tuple[int, ...], tuple[int, ...]]] = []
        self._item = map_leaves(self._pack, item)
        self.tensors = [Tensor(native) for native in uploader.upload(self._facts)]
        self._arrays.clear()

    def open(self) -> Any:
        return map_leaves(self._unpack, self._item)

    def _pack(self, leaf: Any) -> Any:
        # A leaf cannot belong to a framework that nobody has imported.
        torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
        if torch and type(leaf) is torch.Tensor and _is_plain(torch, leaf):
            return self._pack_torch(torch, leaf)
        if jax and isinstance(leaf, jax.Array) and leaf.dtype.name in _core.dtypes:
            return self._pack_numpy(np.asarray(leaf), Tensor.to_jax)
        if isinstance(leaf, Tensor) and leaf.device != self._device:
            return self._pack_numpy(leaf.to_numpy(), FRAMEWORKS["feedline"])
        if type(leaf) in (np.ndarray, np.memmap) and leaf.dtype.name in _core.dtypes:
            return self._pack_numpy(
                leaf, Tensor.to_numpy if self._device == "cpu" else FRAMEWORKS["feedline"]
            )
        return leaf

    def _pack_torch(self, torch: Any, tensor: Any) -> _Placeholder:
        tensor = tensor.resolve_conj().resolve_neg()
        if not tensor.is_contiguous(memory_format=torch.channels_last):
            tensor = tensor.contiguous()
        facts = (tensor.data_ptr(), _torch_dtype(tensor), tuple(tensor.shape), tensor.stride())
        return self._add(tensor, facts, Tensor.to_torch)

    def _pack_numpy(self, array: Any, convert: Callable[[Tensor], Any]) -> _Placeholder:
        array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        return self._add(array, (array.ctypes.data, array.dtype.name, array.shape, ()), convert)

    def _add(self, array: Any, facts: Any, convert: Callable[[Tensor], Any]) -> _Placeholder:
        self._arrays.append(array)
        self._facts.append(facts)
        return _Placeholder(len(self._facts) - 1, self._convert or convert)

    def _unpack(self, leaf: Any) -> Any:
        if isinstance(leaf, _Placeholder):
            return leaf.convert(self.tensors[leaf.position])
        torch = sys.modules.get("torch")
        if torch and isinstance(leaf, torch.Tensor):
            return leaf.to(self._device)  # What the ring cannot carry goes PyTorch's own way.
        return leaf


def _torch_dtype(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _is_plain(torch: Any, tensor: Any) -> bool:
    return (
        tensor.device.type == "cpu"
        and tensor.layout == torch.strided
        and not (tensor.requires_grad or tensor.is_nested)
        and _torch_dtype(tensor) in _core.dtypes
    )
