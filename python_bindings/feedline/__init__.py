"""Feedline keeps a GPU fed: it decodes and augments on CPU threads, and copies ahead."""

from feedline import _core
from feedline._batch import Batch
from feedline._cache import CacheUsage, cache_usage, clear_cache
from feedline._devices import Gpu, devices
from feedline._errors import ConfigError, DataError, DeviceError, Error, FeedlineWarning
from feedline._loader import Loader
from feedline._ops import (
    CenterCrop,
    Decode,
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
    "CacheUsage",
    "CenterCrop",
    "ConfigError",
    "DataError",
    "Decode",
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
    "cache_usage",
    "clear_cache",
    "devices",
    "prefetch",
]

# Tracebacks and pickles then use the public names, which outlast the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
