"""Tensors of shape (channels, height, width) whose elements are yet to be made.

Arithmetic with a number for each channel needs no step of its own. PyTorch does it once, on a ramp
of all 256 levels, and the result is the table through which the pixels are written.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

import torch

from feedline._core import Step
from feedline.torch._deferred.description import Description
from feedline.torch._deferred.memory import empty_for_batch, for_each_row
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import DECLINED, Function

_Window = tuple[int, int, int, int]  # Top, left, height and width.

_CPU = torch.device("cpu")
_MOST_TABLES = 256
_TABLE_DTYPES = (
    *(torch.float32, torch.float16, torch.bfloat16, torch.float64),
    *(torch.uint8, torch.int16, torch.int32, torch.int64),
)


class Table:
    """What each level of each channel has become."""

    def __init__(self, entries: Any, is_identity: bool = False) -> None:
        self.entries = entries
        self.dtype = entries.dtype
        self.raw = b"" if is_identity else entries.view(torch.uint8).numpy().tobytes()
        self._results: dict[Hashable, tuple[Table, bool] | None] = {}

    @staticmethod
    @functools.cache
    def identity(channels: int) -> "Table":
        return Table(torch.arange(256, dtype=torch.uint8, device=_CPU).repeat(channels, 1, 1), True)

    def after(self, key: Hashable, call: Callable[[Any], Any]) -> "tuple[Table, bool] | None":
        """What `call` makes of it, and whether in place. None if that is no table."""
        if key not in self._results:
            if len(self._results) >= _MOST_TABLES:
                self._results.clear()
            result = self._results[key] = self._try(call)
            return result
        return self._results.get(key)

    def _try(self, call: Callable[[Any], Any]) -> "tuple[Table, bool] | None":
        given = self.entries.clone()
        try:
            result = call(given)
        except Exception:  # The real tensor will raise it in its own words.
            return None
        if not is_plain(result) or result.shape != given.shape or result.dtype not in _TABLE_DTYPES:
            return None
        is_same = (
            result.dtype == self.dtype and result is given and torch.equal(result, self.entries)
        )
        return self if is_same else Table(result.contiguous()), result is given


def is_plain(tensor: Any) -> bool:
    """Whether it is dense host memory, and nothing more."""
    return (
        type(tensor) is torch.Tensor
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and not (tensor.requires_grad or tensor.is_nested or tensor.is_quantized)
    )


class _Storage:
    """What a tensor and its views share. Changes in place replace its members."""

    __slots__ = ("image", "is_packed", "real", "table", "writes")

    def __init__(
        self, image: Description, table: Table, is_packed: bool, writes: tuple[Any, ...] = ()
    ) -> None:
        self.image, self.table, self.is_packed = image, table, is_packed
        self.writes = writes
        """An index and a value for each assignment, which all come after the table."""
        self.real: Any = None
        self.fold_table()

    def fold_table(self) -> None:
        """A table of levels becomes a step, so that more steps can follow it."""
        if self.table.raw and self.table.dtype == torch.uint8:
            self.image = self.image.then(Step.lookup(self.table.raw))
            self.table = Table.identity(self.image.channels)

    def strides(self) -> tuple[int, int, int]:
        channels, height, width = self.image.channels, self.image.height, self.image.width
        return (1, width * channels, channels) if self.is_packed else (height * width, width, 1)

    def write(self, tensor: Any, is_packed: bool) -> None:
        self.image.write(tensor.data_ptr(), tensor.nbytes, is_packed, self.table.raw)
        for index, value in self.writes:
            tensor[index] = value

    def make(self, empty: Function) -> Any:
        image = self.image
        memory = empty((image.size,), self.table.dtype)
        tensor = memory.as_strided((image.channels, image.height, image.width), self.strides())
        self.write(tensor, self.is_packed)
        return tensor


class _PassesForReal(type(torch.Tensor)):  # type: ignore[misc]
    """Makes a class equal to the one that it stands for: torchvision looks up fills by type."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.real_class

    def __hash__(cls) -> int:
        return hash(cls.real_class)


class DeferredTensor(torch.Tensor, metaclass=_PassesForReal):  # type: ignore[misc]
    """Any use that it does not know turns this very object into a real tensor first."""

    real_class: ClassVar[Any] = torch.Tensor
    classes: ClassVar[dict[type, Any]] = {}
    """The deferred class for each real one."""

    _storage: _Storage
    _window: _Window | None
    _shape: Any

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """For code that makes a tensor of another's type."""
        return cls.real_class(*args, **kwargs)

    @classmethod
    def over(cls, storage: _Storage, window: _Window | None = None) -> Any:
        image = storage.image
        shape = (image.channels, *(window[2:] if window else (image.height, image.width)))
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, shape, storage.strides(), dtype=storage.table.dtype, device=_CPU
        )
        vars(tensor).update(_storage=storage, _window=window, _shape=torch.Size(shape))
        return tensor

    # These would otherwise go through __torch_function__, at several microseconds each.
    shape = property(lambda self: self._shape)
    dtype = property(lambda self: self._storage.table.dtype)
    ndim = property(lambda _: 3)
    device = property(lambda _: _CPU)

    def as_subclass(self, cls: type) -> Any:
        kind = self.classes.get(cls)
        if kind is None or self._storage.real is not None:
            return make_real(self, "as_subclass").as_subclass(cls)
        return kind.over(self._storage, self._window)

    @classmethod
    def __torch_function__(
        cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        if function in _METADATA and "_real" not in vars(args[0]):
            with torch._C.DisableTorchFunctionSubclass():
                return function(*args, **kwargs)
        if function in _SHORTCUTS and args and cls.keeps_plain_semantics(function):
            result = _SHORTCUTS[function](function, *args, **kwargs)
            if result is not DECLINED:
                return result
        stand_ins: list[Any] = []
        args, kwargs = _map_deferred((args, kwargs), stand_ins, lambda each: make_real(each, name))
        if stand_ins:
            return function(*args, **kwargs)
        with torch._C.DisableTorchFunctionSubclass():  # They are hidden in some other container.
            return function(*args, **kwargs)

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """For the calls that bypass __torch_function__. C++ holds the objects, so they stay."""
        name = function.__name__.partition(".")[0]
        args, kwargs = _map_deferred((args, kwargs or {}), [], lambda each: _real_view(each, name))
        return function(*args, **kwargs)

    @classmethod
    def keeps_plain_semantics(cls, _function: Function) -> bool:
        """Whether the real class would give the results that a plain tensor gives."""
        return True


DeferredTensor.classes[torch.Tensor] = DeferredTensor


def patch_tensors() -> None:
    """torchvision gives each result the type of its input, and a real one must not get ours."""
    as_subclass = torch.Tensor.as_subclass
    torch.Tensor.as_subclass = lambda self, cls: as_subclass(self, getattr(cls, "real_class", cls))


def new_tensor(image: Description, is_packed: bool, table: Table | None = None) -> Any:
    """`is_packed` says whether the real one would have a pixel's channels side by side."""
    return DeferredTensor.over(_Storage(image, table or Table.identity(image.channels), is_packed))


def _contents(tensor: Any) -> _Storage | None:
    """What it shows at this moment, unless it is real. Do not change the result."""
    if not isinstance(tensor, DeferredTensor):
        return None
    storage, window = tensor._storage, tensor._window
    if storage.real is not None or (window and storage.writes):
        return None
    if window is None:
        return storage
    return _Storage(storage.image.cropped(*window), storage.table, storage.is_packed)


def levels_of(tensor: Any) -> tuple[Description, bool] | None:
    """The image of a deferred uint8 tensor, and whether it is packed."""
    contents = _contents(tensor)
    if contents is None or contents.writes or contents.table.raw:
        return None
    return contents.image, contents.is_packed


def make_real(tensor: Any, call: str | None) -> Any:
    """Returns the tensor itself, now real; or a real one for it, if others' references pin it.

    `call` is the obstacle that asks for it. With None, the tensor is on its way to the trainer.
    """
    if "_real" in vars(tensor):
        return tensor._real
    real = _real_view(tensor, call).as_subclass(tensor.real_class)
    vars(real).update({key: value for key, value in vars(tensor).items() if key not in _OWN})
    try:
        with torch._C.DisableTorchFunctionSubclass():
            torch.utils.swap_tensors(tensor, real)
    except RuntimeError:
        tensor._real = real
        return real
    return tensor


_OWN = ("_storage", "_window", "_shape")


def _real_view(tensor: Any, call: str | None) -> Any:
    storage, window = tensor._storage, tensor._window
    if storage.real is None:
        if call is not None:
            findings.note_pixels(call)
        storage.real = storage.make(empty_for_batch if call is None else _empty)
    if window is None:
        return storage.real.detach()
    top, left, height, width = window
    return storage.real[:, top : top + height, left : left + width]


def _empty(shape: Sequence[int], dtype: Any) -> Any:
    return torch.empty(shape, dtype=dtype, device=_CPU)


def _map_deferred(value: Any, found: list[Any], convert: Function) -> Any:
    if isinstance(value, DeferredTensor):
        found.append(value)
        return convert(value)
    if type(value) in (tuple, list):
        return type(value)(_map_deferred(each, found, convert) for each in value)
    if type(value) is dict:
        return {key: _map_deferred(each, found, convert) for key, each in value.items()}
    return value


def pointwise(function: Function, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """For a function whose every result depends only on the element in its place."""
    contents = _contents(tensor)
    key = _key_of((*args, *kwargs.values()))
    # With alpha, PyTorch fuses a multiply-add in some places of a tensor and not in others.
    if contents is None or contents.writes or key is None or "alpha" in kwargs:
        return DECLINED
    found = contents.table.after(
        (function, key, *kwargs, torch.get_default_dtype()),
        lambda ramp: function(ramp, *args, **kwargs),
    )
    if found is None:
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


def _key_of(values: Sequence[Any]) -> Hashable:
    """Equal for arguments that have the same effect. None unless they are all small and plain."""
    key: list[Hashable] = []
    for value in values:
        if isinstance(value, _SCALARS):
            key.append(repr(value))  # It tells 1 from 1.0, and 0.0 from -0.0.
        elif type(value) in (tuple, list) and (inner := _key_of(value)) is not None:
            key.append(inner)
        elif is_plain(value) and value.numel() <= 3:
            key.append((value.dtype, value.shape, repr(value.tolist())))
        else:
            return None
    return tuple(key)


_SCALARS = (float, int, torch.dtype, type(None))


def _clone(_function: Function, tensor: Any, **options: Any) -> Any:
    contents = None if options else _contents(tensor)
    if contents is None:
        return DECLINED
    return DeferredTensor.over(
        _Storage(contents.image, contents.table, contents.is_packed, contents.writes)
    )


def _contiguous(_function: Function, tensor: Any, **options: Any) -> Any:
    contents = None if options else _contents(tensor)
    if contents is None:
        return DECLINED
    if tensor.is_contiguous():
        return tensor
    return DeferredTensor.over(_Storage(contents.image, contents.table, False, contents.writes))


def _requires_grad(_function: Function, tensor: Any, requires_grad: Any = True) -> Any:
    return tensor if requires_grad is False and "_real" not in vars(tensor) else DECLINED


def _flip(_function: Function, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    dims = (*args, *kwargs.values())
    dims = dims[0] if len(dims) == 1 and type(dims[0]) in (tuple, list) else dims
    contents = _contents(tensor)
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


def _window_of(index: Any, shape: Sequence[int]) -> _Window | None:
    """If the index takes every channel of some rectangle."""
    if (
        type(index) is not tuple
        or len(index) != 3
        or type(index[1]) is not slice
        or type(index[2]) is not slice
    ):
        return None
    if index[0] is not Ellipsis and not (type(index[0]) is slice and index[0] == slice(None)):
        return None
    try:
        rows, columns = range(shape[1])[index[1]], range(shape[2])[index[2]]
    except (TypeError, ValueError):
        return None
    if not (rows and columns and rows.step == columns.step == 1):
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
    patch = _empty((tensor.shape[0], height, width), tensor.dtype)
    patch[...] = value
    storage.writes += (((..., slice(top, top + height), slice(left, left + width)), patch),)
    return None


def _copy_into(destination: Any, source: Any) -> Any:
    """Returns None, or declines."""
    contents = _contents(source)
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
    rows = list(zip(batch.unbind(), map(_contents, tensors), tensors, strict=True))
    for row, contents, tensor in rows:
        if contents is None:
            row.copy_(tensor)
    for_each_row(lambda row: row[1].write(row[0], False), [row for row in rows if row[1]])
    return batch


_Tensor = torch.Tensor
_METADATA = {
    *(_Tensor.size, _Tensor.dim, _Tensor.ndimension, _Tensor.numel, _Tensor.__len__),
    *(_Tensor.is_floating_point, torch.is_floating_point, _Tensor.is_contiguous, _Tensor.stride),
    *(getattr(_Tensor, name).__get__ for name in ("layout", "is_nested", "is_cuda", "is_cpu")),
    _Tensor.requires_grad.__get__,
}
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
    _Tensor.requires_grad_: _requires_grad,
    _Tensor.__getitem__: _get_item,
    _Tensor.__setitem__: _set_item,
    _Tensor.copy_: _copy,
    torch.stack: _stack,
}
