"""Feedline keeps a GPU fed: it decodes and augments on CPU threads, and copies ahead of the trainer."""

from feedline import _core
from feedline._batch import Batch
from feedline._devices import Gpu, devices
from feedline._errors import ConfigError, DataError, DeviceError, Error, FeedlineWarning
from feedline._loader import Loader
from feedline._ops import (
    CenterCrop,
    Normalize,
    Op,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from feedline._prefetch import Prefetcher, prefetch
from feedline._sources import ImageFolder, Source
from feedline._tensor import Tensor

__version__: str = _core.version

__all__ = [
    "Batch",
    "CenterCrop",
    "ConfigError",
    "DataError",
    "DeviceError",
    "Error",
    "FeedlineWarning",
    "Gpu",
    "ImageFolder",
    "Loader",
    "Normalize",
    "Op",
    "Prefetcher",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "Source",
    "Tensor",
    "devices",
    "prefetch",
]

# Tracebacks and pickles then use the public names, which outlast the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
