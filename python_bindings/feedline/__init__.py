"""Feedline keeps a GPU fed: it decodes and augments on CPU threads, and copies ahead."""

from feedline import _core
from feedline._array_sources import *
from feedline._batch import Batch
from feedline._cache import CacheUsage, cache_usage, clear_cache
from feedline._check import *
from feedline._color_ops import *
from feedline._compose import *
from feedline._devices import Gpu, devices
from feedline._errors import (
    ConfigError,
    DataError,
    DeviceError,
    Error,
    FeedlineWarning,
    StorageError,
)
from feedline._file_sources import *
from feedline._geometry_ops import *
from feedline._huggingface import *
from feedline._limits import *
from feedline._loader import Loader
from feedline._map import *
from feedline._mixing_ops import *
from feedline._ops import *
from feedline._prefetch import Prefetcher, prefetch
from feedline._sources import *
from feedline._tensor import Tensor
from feedline._transform import Transform
from feedline._warp_ops import *

__version__: str = _core.version

__all__ = [name for name in dir() if not name.startswith("_")]

# Tracebacks and pickles then use the public names, which outlast the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
