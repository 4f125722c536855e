"""The GPUs of this machine."""

from dataclasses import dataclass

from feedline import _core
from feedline._device import frameworks

_core.set_framework(frameworks.state, frameworks.release_cache)


@dataclass(frozen=True)
class GpuInfo:
    """A GPU, which can be passed as a loader's `device`."""

    device: str
    """Such as "cuda:0"."""
    name: str
    total_bytes: int
    free_bytes: int
    """Zero if the driver's management library will not say, as under MIG."""

    def __str__(self) -> str:
        return self.device


def devices() -> list[GpuInfo]:
    """The GPUs that CUDA_VISIBLE_DEVICES leaves visible; none on a machine without one.

    It raises DeviceError if a GPU is present but cannot be used. It creates no CUDA context, but
    it starts the driver, which a child forked later cannot use.
    """
    return [GpuInfo(*facts) for facts in _core.gpus()]
