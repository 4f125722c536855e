"""What PyTorch and JAX are doing with the GPUs. Nothing here imports either or opens a context."""

import contextlib
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from feedline._sampling.ranks import process_group


class State(NamedTuple):
    """As FrameworkState in include/feedline/detail/framework.h."""

    current_gpu: int | None
    busiest_gpu: int | None
    rank: int | None


def state() -> State:
    current, busiest = _torch_gpus() or _jax_gpus() or (None, None)
    return State(current, busiest, _rank())


def release_cache() -> None:
    if cuda := _started_torch_cuda():
        # It may refuse during a graph capture. The loader then reports the full GPU.
        with contextlib.suppress(RuntimeError):
            cuda.empty_cache()


def device_setter() -> Callable[[], None]:
    """A function that gives another thread the GPU that PyTorch has on this one."""
    cuda = _started_torch_cuda()
    current = cuda.current_device() if cuda else 0
    # A thread is on GPU 0 already, and to set that would open a context there.
    return functools.partial(cuda.set_device, current) if current else lambda: None


def torch_device(device: str) -> contextlib.AbstractContextManager[Any]:
    """Makes `device` PyTorch's current one, if it is a GPU and PyTorch can use it."""
    cuda = sys.modules.get("torch.cuda")
    if device == "cpu" or not cuda or not cuda.is_available():
        return contextlib.nullcontext()
    manager: contextlib.AbstractContextManager[Any] = cuda.device(device)
    return manager


def _started_torch_cuda() -> Any:
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda and cuda.is_initialized() else None


def _torch_gpus() -> tuple[int, int | None] | None:
    cuda = _started_torch_cuda()
    if not cuda:
        return None
    used = {gpu: cuda.memory_allocated(gpu) for gpu in range(cuda.device_count())}
    return cuda.current_device(), _busiest(used)


def _jax_gpus() -> tuple[int, int | None] | None:
    # JAX's public functions would start it, and it would take most of a GPU's memory.
    bridge = sys.modules.get("jax._src.xla_bridge")
    if not getattr(bridge, "backends_are_initialized", lambda: False)():
        return None
    jax = sys.modules["jax"]
    gpus = [device for device in jax.local_devices() if device.platform == "gpu"]
    if not gpus:
        return None
    default = jax.config.jax_default_device
    used = {
        gpu.local_hardware_id: (gpu.memory_stats() or {}).get("bytes_in_use", 0) for gpu in gpus
    }
    return (default if default in gpus else gpus[0]).local_hardware_id, _busiest(used)


def _busiest(used_bytes: Mapping[int, int]) -> int | None:
    return max(used_bytes, key=used_bytes.__getitem__) if any(used_bytes.values()) else None


def _rank() -> int | None:
    group = process_group()
    return group.rank if group is not None and group.size > 1 else None
