"""One item of a prefetched iterable, on its way to the device."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from feedline import _core
from feedline._arguments import dtype_name
from feedline._device.tensor import Tensor
from feedline._prefetch.tree import flatten

Convert = Callable[[Tensor], Any]

FRAMEWORKS: dict[str, Convert] = {
    "torch": Tensor.to_torch,
    "jax": Tensor.to_jax,
    "feedline": lambda tensor: tensor,
}


class UploadedItem:
    """Made on the prefetching thread, which starts the copies, and opened on the consumer's.

    That is where the consumer's current stream is known. Once it is made, the item's host memory
    may be overwritten.
    """

    def __init__(self, item: Any, uploader: _core.Uploader, framework: str | None) -> None:
        device = uploader.device()
        leaves, self._build = flatten(item, is_leaf=_moves_itself)
        arrays = [_as_host_array(leaf, device) for leaf in leaves]
        uploaded = map(Tensor, uploader.upload([array.facts for array in arrays if array]))

        self.tensors: list[Tensor] = []
        self._openers: list[Callable[[], Any]] = []
        for leaf, array in zip(leaves, arrays, strict=True):
            if array or isinstance(leaf, Tensor):
                own_kind = array.to_own_kind if array else FRAMEWORKS["feedline"]
                convert = FRAMEWORKS[framework] if framework else own_kind
                self.tensors.append(next(uploaded) if array else leaf)
                self._openers.append(functools.partial(convert, self.tensors[-1]))
            else:
                self._openers.append(functools.partial(_deliver, _snapshot(leaf), device))

    def open(self) -> Any:
        return self._build(opener() for opener in self._openers)


class _HostArray(NamedTuple):
    """Dense host memory that the ring can carry."""

    owner: object
    facts: tuple[int, str, tuple[int, ...], tuple[int, ...]]  # Address, dtype, shape and strides.
    to_own_kind: Convert


def _as_host_array(leaf: Any, device: str) -> _HostArray | None:
    if _is_a(leaf, "torch", "Tensor"):
        return _from_torch(leaf)
    if _is_a(leaf, "jax", "Array"):
        return _from_numpy(leaf, Tensor.to_jax)
    if isinstance(leaf, Tensor) and leaf.device != device:
        return _from_numpy(leaf.to_numpy(), FRAMEWORKS["feedline"])
    if type(leaf) in (np.ndarray, np.memmap):
        return _from_numpy(leaf, Tensor.to_numpy if device == "cpu" else FRAMEWORKS["feedline"])
    return None


def _from_numpy(array: Any, to_own_kind: Convert) -> _HostArray | None:
    dtype = array.dtype.name
    if dtype not in _core.dtypes:
        return None
    dense = np.asarray(array, array.dtype.newbyteorder("="), order="C")
    return _HostArray(dense, (dense.ctypes.data, dtype, dense.shape, ()), to_own_kind)


def _from_torch(tensor: Any) -> _HostArray | None:
    torch, dtype = sys.modules["torch"], dtype_name(tensor.dtype)
    is_plain = type(tensor) is torch.Tensor and not (tensor.requires_grad or tensor.is_nested)
    if not (
        is_plain and tensor.is_cpu and tensor.layout == torch.strided and dtype in _core.dtypes
    ):
        return None
    dense = tensor.resolve_conj().resolve_neg()
    if not dense.is_contiguous(memory_format=torch.channels_last):
        dense = dense.contiguous()
    strides = () if dense.is_contiguous() else dense.stride()
    return _HostArray(dense, (dense.data_ptr(), dtype, dense.shape, strides), Tensor.to_torch)


def _snapshot(leaf: Any) -> Any:
    """Copies a host array that the ring cannot carry, since the iterable may reuse it too."""
    if isinstance(leaf, np.ndarray):
        return leaf.copy()
    if _is_a(leaf, "torch", "Tensor") and leaf.is_cpu and not leaf.requires_grad:
        return leaf.clone()
    return leaf


def _deliver(leaf: Any, device: str) -> Any:
    return leaf.to(device) if _moves_itself(leaf) else leaf


def _moves_itself(leaf: Any) -> bool:
    # A PackedSequence is a named tuple, but one of its tensors must stay on the host.
    return _is_a(leaf, "torch", "Tensor") or _is_a(leaf, "torch.nn.utils.rnn", "PackedSequence")


def _is_a(leaf: Any, module: str, kind: str) -> bool:
    """Imports nothing: a leaf cannot belong to a framework that nobody has imported."""
    return isinstance(leaf, getattr(sys.modules.get(module), kind, ()))
