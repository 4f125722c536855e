"""Lets PyTorch's pinning thread copy a large tensor on several cores, to keep up with workers."""

from typing import Any

import torch
from torch.utils.data._utils.pin_memory import pin_memory

from feedline import _core
from feedline.torch._deferred.memory import is_plain

_SMALLEST_SPLIT = 1 << 24


class BatchToPin:
    """The pinning thread calls its method, and passes on the result in its place."""

    def __init__(self, batch: Any, cores: int) -> None:
        self._batch, self._cores = batch, cores

    def pin_memory(self) -> Any:
        with _ParallelPinning(self._cores):
            return pin_memory(self._batch)


class _ParallelPinning(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Takes over Tensor.pin_memory() on this thread. PyTorch still finds the batch's tensors."""

    def __init__(self, cores: int) -> None:
        super().__init__()
        self._cores = cores

    def __torch_function__(
        self, function: Any, _types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        if function is torch.Tensor.pin_memory and _is_worth_splitting(tensor := arguments[0]):
            pinned = torch.empty_like(tensor, pin_memory=True)
            _core.copy_in_parallel(pinned.data_ptr(), tensor.data_ptr(), tensor.nbytes, self._cores)
            return pinned
        return function(*arguments, **keywords or {})


def _is_worth_splitting(tensor: Any) -> bool:
    return (
        is_plain(tensor)
        and tensor.nbytes >= _SMALLEST_SPLIT
        and (tensor.is_contiguous() or tensor.is_contiguous(memory_format=torch.channels_last))
        and not (tensor.is_conj() or tensor.is_neg() or tensor.is_pinned())
    )
