"""Tensors of shape (channels, height, width) whose elements are yet to be made."""

import contextlib
import threading
from typing import Any, ClassVar

import torch

from feedline._core import Step
from feedline.torch._deferred.description import Description, making_real
from feedline.torch._deferred.memory import empty, empty_for_batch
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import DECLINED, Function
from feedline.torch._deferred.table import Table

Window = tuple[int, int, int, int]  # Top, left, height and width.

_CPU = torch.device("cpu")
_Tensor = torch.Tensor
_METADATA = {
    *(_Tensor.size, _Tensor.dim, _Tensor.ndimension, _Tensor.numel, _Tensor.__len__),
    *(_Tensor.is_floating_point, torch.is_floating_point, _Tensor.is_contiguous, _Tensor.stride),
    *(getattr(_Tensor, name).__get__ for name in ("layout", "is_nested", "is_cuda", "is_cpu")),
    _Tensor.requires_grad.__get__,
}


class Storage:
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
            with _in_mode_of(tensor):
                tensor[index] = value

    def make(self, allocate: Function) -> Any:
        image = self.image
        memory = allocate((image.size,), self.table.dtype)
        tensor = memory.as_strided((image.channels, image.height, image.width), self.strides())
        self.write(tensor, self.is_packed)
        return tensor


def _in_mode_of(tensor: Any) -> Any:
    """It may have been made in inference mode and be finished outside it, or the reverse."""
    is_same = tensor.is_inference() == torch.is_inference_mode_enabled()
    return contextlib.nullcontext() if is_same else torch.inference_mode(tensor.is_inference())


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
    shortcuts: ClassVar[dict[Any, Function]] = {}
    """Each takes PyTorch's function and then its arguments, and may decline."""

    _storage: Storage
    _window: Window | None
    _shape: Any
    _real: Any = None
    """What it stands for, once it is made but could not be swapped in."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """For code that makes a tensor of another's type."""
        return cls.real_class(*args, **kwargs)

    @classmethod
    def over(cls, storage: Storage, window: Window | None = None) -> Any:
        image = storage.image
        shape = (image.channels, *(window[2:] if window else (image.height, image.width)))
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, shape, storage.strides(), dtype=storage.table.dtype, device=_CPU
        )
        tensor._storage, tensor._window, tensor._shape = storage, window, shape
        return tensor

    # These would otherwise go through __torch_function__, at several microseconds each.
    shape = property(
        lambda self: torch.Size(self._shape) if self._real is None else self._real.shape
    )
    dtype = property(lambda self: self._storage.table.dtype)
    ndim = property(lambda self: len(self.shape))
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
        if function in _METADATA and args and getattr(args[0], "_real", None) is None:
            with torch._C.DisableTorchFunctionSubclass():
                return function(*args, **kwargs)
        if function in cls.shortcuts and args and cls.keeps_plain_semantics(function):
            result = cls.shortcuts[function](function, *args, **kwargs)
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


def new_tensor(image: Description, is_packed: bool, table: Table | None = None) -> Any:
    """`is_packed` says whether the real one would have a pixel's channels side by side."""
    return DeferredTensor.over(Storage(image, table or Table.identity(image.channels), is_packed))


def contents_of(tensor: Any) -> Storage | None:
    """What it shows at this moment, unless it is real. Do not change the result."""
    if not isinstance(tensor, DeferredTensor):
        return None
    storage, window = tensor._storage, tensor._window
    if storage.real is not None or (window and storage.writes):
        return None
    if window is None:
        return storage
    return Storage(storage.image.cropped(*window), storage.table, storage.is_packed)


def levels_of(tensor: Any) -> tuple[Description, bool] | None:
    """The image of a deferred uint8 tensor, and whether it is packed."""
    contents = contents_of(tensor)
    if contents is None or contents.writes or contents.table.raw:
        return None
    return contents.image, contents.is_packed


def make_real(tensor: Any, call: str | None) -> Any:
    """Returns the tensor itself, now real; or a real one for it, if others may be using it.

    `call` is the obstacle that asks for it. With None, the tensor is on its way to the trainer.
    """
    with making_real, torch._C.DisableTorchFunctionSubclass():
        if not isinstance(tensor, DeferredTensor):
            return tensor
        if tensor._real is not None:
            return tensor._real
        with _in_mode_of(tensor):
            real = _real_view(tensor, call).as_subclass(tensor.real_class)
        vars(real).update({key: value for key, value in vars(tensor).items() if key not in _OWN})
        if threading.current_thread() is threading.main_thread():
            with contextlib.suppress(RuntimeError):  # Something refers to it weakly, or from C++.
                torch.utils.swap_tensors(tensor, real)
                return tensor
        tensor._real = real
        return real


_OWN = ("_storage", "_window", "_shape")


def _real_view(tensor: Any, call: str | None) -> Any:
    storage, window = tensor._storage, tensor._window
    with making_real:
        if storage.real is None:
            if call is not None:
                findings.note_pixels(call)
            storage.real = storage.make(empty_for_batch if call is None else empty)
    if window is None:
        return storage.real.detach()
    top, left, height, width = window
    return storage.real[:, top : top + height, left : left + width]


def _map_deferred(value: Any, found: list[Any], convert: Function) -> Any:
    if isinstance(value, DeferredTensor):
        found.append(value)
        return convert(value)
    if type(value) in (tuple, list):
        return type(value)(_map_deferred(each, found, convert) for each in value)
    if type(value) is dict:
        return {key: _map_deferred(each, found, convert) for key, each in value.items()}
    return value
