"""The calls to PyTorch that leave a tensor deferred, or that write it where it is wanted."""

from collections.abc import Sequence
from typing import Any

import torch

from feedline._core import Step
from feedline.torch._deferred.memory import empty, empty_for_batch, for_each_row, is_plain
from feedline.torch._deferred.patching import DECLINED, Function
from feedline.torch._deferred.tensor import (
    DeferredTensor,
    Storage,
    Window,
    contents_of,
    make_real,
    new_tensor,
)


def patch() -> None:
    DeferredTensor.shortcuts.update(_SHORTCUTS)
    # torchvision gives each result the type of its input, and a real one must not get ours.
    as_subclass = torch.Tensor.as_subclass
    torch.Tensor.as_subclass = lambda self, cls: as_subclass(self, getattr(cls, "real_class", cls))
    # These take a tensor's memory without asking its class.
    for owner in (torch, torch.utils.dlpack):
        owner.to_dlpack = _with_real_tensors(owner.to_dlpack)
    torch.Tensor._make_subclass = staticmethod(_with_real_tensors(torch.Tensor._make_subclass))
    data = torch.Tensor.data
    torch.Tensor.data = property(data.__get__, _with_real_tensors(data.__set__))


def _with_real_tensors(function: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*(make_real(each, function.__name__) for each in args), **kwargs)

    return call


def pointwise(function: Function, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """For a function whose every result depends only on the element in its place."""
    contents = contents_of(tensor)
    if contents is None or contents.writes:
        return DECLINED
    if (found := contents.table.after(function, *args, **kwargs)) is None:
        return DECLINED
    table, is_in_place = found
    if not is_in_place:
        return new_tensor(contents.image, contents.is_packed, table)
    if table is not contents.table:
        if tensor._window:
            return DECLINED
        contents.table = table
        contents.fold_table()
    return tensor


def _clone(_function: Function, tensor: Any, **options: Any) -> Any:
    contents = None if options else contents_of(tensor)
    if contents is None:
        return DECLINED
    return DeferredTensor.over(
        Storage(contents.image, contents.table, contents.is_packed, contents.writes)
    )


def _contiguous(_function: Function, tensor: Any, **options: Any) -> Any:
    contents = None if options else contents_of(tensor)
    if contents is None:
        return DECLINED
    if tensor.is_contiguous():
        return tensor
    return DeferredTensor.over(Storage(contents.image, contents.table, False, contents.writes))


def _detach(_function: Function, tensor: Any) -> Any:
    return tensor.as_subclass(torch.Tensor) if tensor._storage.real is None else DECLINED


def _requires_grad(_function: Function, tensor: Any, requires_grad: Any = True) -> Any:
    return tensor if requires_grad is False and tensor._real is None else DECLINED


def _flip(_function: Function, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    dims = (*args, *kwargs.values())
    dims = dims[0] if len(dims) == 1 and type(dims[0]) in (tuple, list) else dims
    contents = contents_of(tensor)
    if (
        contents is None
        or contents.writes
        or not all(type(dim) is int and dim in (1, 2, -1, -2) for dim in dims)
    ):
        return DECLINED
    axes = {dim % 3 for dim in dims}
    if len(axes) < len(dims):
        return DECLINED
    image = contents.image.then(Step.flip(2 in axes, 1 in axes))
    return new_tensor(image, contents.is_packed, contents.table)


def _window_of(index: Any, shape: Sequence[int]) -> Window | None:
    """If the index takes every channel of some rectangle."""
    every = slice(None)
    parts = index if type(index) is tuple else (index, every, every)
    if len(parts) != 3:
        return None
    parts = (every if parts[0] is Ellipsis else parts[0], *parts[1:])
    if not all(type(part) is slice for part in parts):
        return None
    try:
        channels, rows, columns = (
            range(side)[part] for side, part in zip(shape, parts, strict=True)
        )
    except (TypeError, ValueError):
        return None
    if len(channels) < shape[0] or not (
        rows and columns and channels.step == rows.step == columns.step == 1
    ):
        return None
    return rows.start, columns.start, len(rows), len(columns)


def _get_item(_function: Function, tensor: Any, index: Any) -> Any:
    if not isinstance(tensor, DeferredTensor) or tensor._storage.real is not None:
        return DECLINED
    if (window := _window_of(index, tensor.shape)) is None:
        return DECLINED
    top, left = tensor._window[:2] if tensor._window else (0, 0)
    return DeferredTensor.over(tensor._storage, (top + window[0], left + window[1], *window[2:]))


def _set_item(_function: Function, tensor: Any, index: Any, value: Any) -> Any:
    if not isinstance(tensor, DeferredTensor):
        return (
            _copy_into(tensor[index], value)
            if is_plain(tensor) and type(index) is int
            else DECLINED
        )
    storage, window = tensor._storage, _window_of(index, tensor.shape)
    if storage.real is not None or tensor._window or window is None:
        return DECLINED
    top, left, height, width = window
    if not (is_plain(value) or type(value) in (int, float)):
        return DECLINED
    # Assigning now makes a copy, in the right type, and raises what the real tensor would.
    patch = empty((tensor.shape[0], height, width), tensor.dtype)
    patch[...] = value
    storage.writes += (((..., slice(top, top + height), slice(left, left + width)), patch),)
    return None


def _copy_into(destination: Any, source: Any) -> Any:
    """Returns None, or declines."""
    contents = contents_of(source)
    if contents is None or not is_plain(destination) or not destination.is_contiguous():
        return DECLINED
    if (destination.shape, destination.dtype) != (source.shape, source.dtype):
        return DECLINED
    contents.write(destination, False)
    return None


def _copy(_function: Function, destination: Any, *args: Any, **kwargs: Any) -> Any:
    is_done = len(args) == 1 and not kwargs and _copy_into(destination, args[0]) is None
    return destination if is_done else DECLINED


def _stack(_function: Function, tensors: Any, dim: Any = 0, **options: Any) -> Any:
    if options or type(dim) is not int or dim != 0:
        return DECLINED
    if not all(isinstance(each, DeferredTensor) or is_plain(each) for each in tensors):
        return DECLINED
    shape, dtype = tensors[0].shape, tensors[0].dtype
    if any(each.shape != shape or each.dtype != dtype for each in tensors):
        return DECLINED
    batch = empty_for_batch((len(tensors), *shape), dtype)
    rows = list(zip(batch.unbind(), map(contents_of, tensors), tensors, strict=True))
    for row, contents, tensor in rows:
        if contents is None:
            row.copy_(tensor)
    for_each_row(lambda row: row[1].write(row[0], False), [row for row in rows if row[1]])
    return batch


_Tensor = torch.Tensor
_ARITHMETIC = ("add", "sub", "mul", "div", "true_divide", "neg", "clamp", "clip")
_POINTWISE = (
    *(getattr(torch, name) for name in _ARITHMETIC),
    *(getattr(_Tensor, name + suffix) for name in _ARITHMETIC for suffix in ("", "_")),
    *(getattr(_Tensor, name) for name in ("to", "type", "float", "double", "half", "bfloat16")),
    *(_Tensor.long, _Tensor.byte, _Tensor.__rsub__, _Tensor.__truediv__, _Tensor.__itruediv__),
)
_SHORTCUTS: dict[Any, Function] = {
    **dict.fromkeys(_POINTWISE, pointwise),
    **dict.fromkeys((torch.clone, _Tensor.clone), _clone),
    **dict.fromkeys((torch.flip, _Tensor.flip), _flip),
    _Tensor.contiguous: _contiguous,
    _Tensor.detach: _detach,
    _Tensor.requires_grad_: _requires_grad,
    _Tensor.__getitem__: _get_item,
    _Tensor.__setitem__: _set_item,
    _Tensor.copy_: _copy,
    torch.stack: _stack,
}
