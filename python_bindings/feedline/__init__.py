"""Feedline keeps a GPU fed: it decodes and augments on CPU threads, and copies ahead."""

from feedline import _core
from feedline._array_sources import Arrays, Tokens
from feedline._batch import Batch
from feedline._box_ops import RandomIoUCrop, SanitizeBoundingBoxes
from feedline._cache import CacheUsage, cache_usage, clear_cache
from feedline._check import CheckReport, check
from feedline._coco import Coco
from feedline._color_ops import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from feedline._combined_sources import Concat, Subset, Zip, split
from feedline._compose import Compose, RandomApply, RandomChoice, Views
from feedline._decode import Decode
from feedline._devices import GpuInfo, devices
from feedline._errors import (
    ConfigError,
    DataError,
    DeviceError,
    Error,
    FeedlineWarning,
    StorageError,
)
from feedline._fields import Field
from feedline._file_sources import ImageFolder, SegmentationFolder, TarShards
from feedline._geometry_ops import (
    CenterCrop,
    Letterbox,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResize,
    RandomResizedCrop,
    RandomShortestSize,
    RandomVerticalFlip,
    RandomZoomOut,
    Resize,
    ScaleJitter,
)
from feedline._huggingface import HuggingFace
from feedline._image_list import ImageList
from feedline._limits import Limits, limits, set_limits
from feedline._loader import Loader
from feedline._map import Map
from feedline._mixing_ops import CutMix, MixUp, RandomErasing
from feedline._ops import Normalize, Op
from feedline._policy_ops import AutoAugment, RandAugment, TrivialAugmentWide
from feedline._prefetch import Prefetcher, prefetch
from feedline._sources import Source
from feedline._tensor import Tensor
from feedline._transform import Transform
from feedline._warp_ops import RandomAffine, RandomPerspective, RandomRotation

__version__: str = _core.version

__all__ = [
    "Arrays",
    "AutoAugment",
    "Batch",
    "CacheUsage",
    "CenterCrop",
    "CheckReport",
    "Coco",
    "ColorJitter",
    "Compose",
    "Concat",
    "ConfigError",
    "CutMix",
    "DataError",
    "Decode",
    "DeviceError",
    "Error",
    "FeedlineWarning",
    "Field",
    "GaussianBlur",
    "GpuInfo",
    "Grayscale",
    "HuggingFace",
    "ImageFolder",
    "ImageList",
    "Letterbox",
    "Limits",
    "Loader",
    "Map",
    "MixUp",
    "Normalize",
    "Op",
    "Pad",
    "Prefetcher",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "SegmentationFolder",
    "Source",
    "StorageError",
    "Subset",
    "TarShards",
    "Tensor",
    "Tokens",
    "Transform",
    "TrivialAugmentWide",
    "Views",
    "Zip",
    "cache_usage",
    "check",
    "clear_cache",
    "devices",
    "limits",
    "prefetch",
    "set_limits",
    "split",
]

# Tracebacks and pickles then use the public names, which outlast the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> object:
    """Only a name that is missing comes here."""
    message = f"module 'feedline' has no attribute {name!r}"
    if name in ("ToTensor", "PILToTensor", "ToImage", "ToDtype", "ConvertImageDtype"):
        message += (
            ". Leave it out: batches hold uint8 tensors already, and Normalize(mean, std) takes "
            "them to floats. For floats from 0 to 1, use Normalize(0, 1)."
        )
    raise AttributeError(message)
