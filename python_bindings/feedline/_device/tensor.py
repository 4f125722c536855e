"""One field of a batch, and its ways into other frameworks."""

import importlib
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._device import jax

_DLPACK_CPU = (1, 0)
_DLPACK_CUDA = 2
_LEGACY_STREAM = 1
_NO_SYNCHRONISATION = -1


class Tensor:
    """An array on the host or a GPU, which any framework takes through DLPack without a copy.

    Its memory is reused only when it and everything made from it are gone, and the work queued on
    their streams has passed.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _core.Tensor) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape())

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, not bytes."""
        return tuple(self._native.strides())

    @property
    def dtype(self) -> str:
        return self._native.dtype()

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        gpu = self._native.gpu()
        return "cpu" if gpu < 0 else f"cuda:{gpu}"

    def data_ptr(self) -> int:
        """The first element's address. On a GPU, call record_stream() before using it."""
        return self._native.address()

    def record_stream(self, stream: object) -> None:
        """Makes the tensor safe to use on one more CUDA stream. The host does not wait.

        PyTorch's own ``record_stream`` does nothing for memory that it did not allocate.
        """
        self._native.record_stream(arguments.stream_handle(stream))

    def to_numpy(self) -> NDArray[Any]:
        """A view if the tensor is on the host, and a copy if not. bfloat16 needs ml_dtypes."""
        bits = np.from_dlpack(_OnHost(Tensor(self._native.bits())))
        if self.dtype != "bfloat16":
            return bits
        try:
            bfloat16 = importlib.import_module("ml_dtypes").bfloat16
        except ImportError:
            raise BufferError(
                "NumPy has no bfloat16. Install ml_dtypes, or use to_torch() or to_jax()."
            ) from None
        values: NDArray[Any] = bits.view(bfloat16)
        return values

    def to_torch(self) -> Any:
        """A view, which on a GPU is safe to use on PyTorch's current stream."""
        return importlib.import_module("torch").from_dlpack(self)

    def to_jax(self) -> Any:
        """A view on the host. On a GPU it is a copy, which the host does not wait for."""
        return jax.from_tensor(self, on_gpu=self._native.gpu() >= 0)

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._native.gpu()
        return _DLPACK_CPU if gpu < 0 else (_DLPACK_CUDA, gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own = self.__dlpack_device__()
        target = own if dl_device is None else tuple(dl_device)
        if target not in (own, _DLPACK_CPU):
            raise BufferError(f"a tensor on {self.device} cannot go to DLPack device {target}")
        if target != own and copy is False:
            raise BufferError(f"a tensor on {self.device} cannot go to the host without a copy")
        on_host = target == _DLPACK_CPU
        return self._native.capsule(
            _consumer_stream(stream, on_host, bool(copy)),
            max_version is not None and max_version[0] >= 1,
            bool(copy) or target != own,
            on_host,
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.to_numpy()
        result = array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))
        if copy is False and (result is not array or self.device != "cpu"):
            raise ValueError("this tensor cannot become such an array without a copy")
        return result

    @classmethod
    def __torch_function__(cls, function: Any, *_: object, **__: object) -> NoReturn:
        """Without it, PyTorch says that its argument "must be Tensor, not Tensor"."""
        raise TypeError(
            f"{getattr(function, '__name__', function)}() got a feedline.Tensor. Take PyTorch's "
            'views of the batch first, which copies nothing: batch.to_torch()["image"].'
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor without axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device})"


def _consumer_stream(stream: object, on_host: bool, copy: bool) -> int | None:
    """The stream to order, or None. It raises no TypeError, which consumers take for an old API."""
    if on_host:
        if stream not in (None, _NO_SYNCHRONISATION):
            raise BufferError(f"host memory takes no stream, and got {stream!r}")
        return None
    if stream == _NO_SYNCHRONISATION:
        if copy:
            raise BufferError("a copy on the GPU needs a stream to be ordered on")
        return None
    if stream == 0:
        raise BufferError("DLPack forbids stream 0: the legacy default stream is 1")
    return (
        _LEGACY_STREAM if stream is None else arguments.integer("stream", stream, arguments.UINT64)
    )


class _OnHost:
    """Asks for a tensor on the host, which NumPy can do itself only from version 2.1 on."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __dlpack__(self, /, **options: Any) -> Any:
        return self._tensor.__dlpack__(**{**options, "dl_device": _DLPACK_CPU})
