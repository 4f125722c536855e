"""Feedline keeps a GPU fed: it decodes and augments on CPU threads, and copies ahead."""

from feedline import _core
from feedline._device.inventory import GpuInfo, devices
from feedline._device.tensor import Tensor
from feedline._errors import (
    ConfigError,
    DataError,
    DeviceError,
    Error,
    FeedlineWarning,
    StorageError,
)
from feedline._fields.columns import Field
from feedline._io.cache import CacheUsage, cache_usage, clear_cache
from feedline._limits import Limits, limits, set_limits
from feedline._ops.audio import (
    AudioCrop,
    Gain,
    LengthBuckets,
    LogMel,
    Mono,
    Resample,
    SpecAugment,
    SpeedPerturb,
    Stereo,
)
from feedline._ops.base import Normalize, Op
from feedline._ops.boxes import RandomIoUCrop, SanitizeBoundingBoxes
from feedline._ops.buckets import Buckets
from feedline._ops.clip import Clip
from feedline._ops.color import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    HsvGain,
    PillowGaussianBlur,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from feedline._ops.combining import CopyPaste, DetectionMixUp, Mosaic
from feedline._ops.compose import Compose, RandomApply, RandomChoice, Views
from feedline._ops.decode import Decode
from feedline._ops.geometry import (
    CenterCrop,
    Letterbox,
    Pad,
    PadToLargest,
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
from feedline._ops.map import Map
from feedline._ops.mixing import CutMix, MixUp, RandomErasing
from feedline._ops.policies import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from feedline._ops.timm import TimmRandAugment, TimmRandomErasing
from feedline._ops.timm_recipe import timm_ops
from feedline._ops.warps import ObjectCrop, RandomAffine, RandomPerspective, RandomRotation
from feedline._prefetch import Prefetcher, prefetch
from feedline._runtime.batch import Batch
from feedline._runtime.check import CheckReport, check
from feedline._runtime.loader import Loader
from feedline._runtime.transform import Transform
from feedline._sampling.sampler import BatchPlan, Sampler, SamplerContext
from feedline._sources.arrays import Arrays, Tokens
from feedline._sources.base import Source
from feedline._sources.coco import Coco
from feedline._sources.combined import Concat, PerObject, Subset, Zip, split
from feedline._sources.files import (
    AudioFolder,
    ImageFolder,
    SegmentationFolder,
    TarShards,
    VideoFolder,
)
from feedline._sources.huggingface import HuggingFace
from feedline._sources.image_list import AudioList, ImageList, VideoList
from feedline._sources.labelling import Voc, Yolo
from feedline._sources.mixture import Mixture
from feedline._sources.tables import Parquet, TFRecords

__version__: str = _core.version

__all__ = [
    "Arrays",
    "AudioCrop",
    "AudioFolder",
    "AudioList",
    "AugMix",
    "AutoAugment",
    "Batch",
    "BatchPlan",
    "Buckets",
    "CacheUsage",
    "CenterCrop",
    "CheckReport",
    "Clip",
    "Coco",
    "ColorJitter",
    "Compose",
    "Concat",
    "ConfigError",
    "CopyPaste",
    "CutMix",
    "DataError",
    "Decode",
    "DetectionMixUp",
    "DeviceError",
    "Error",
    "FeedlineWarning",
    "Field",
    "Gain",
    "GaussianBlur",
    "GpuInfo",
    "Grayscale",
    "HsvGain",
    "HuggingFace",
    "ImageFolder",
    "ImageList",
    "LengthBuckets",
    "Letterbox",
    "Limits",
    "Loader",
    "LogMel",
    "Map",
    "MixUp",
    "Mixture",
    "Mono",
    "Mosaic",
    "Normalize",
    "ObjectCrop",
    "Op",
    "Pad",
    "PadToLargest",
    "Parquet",
    "PerObject",
    "PillowGaussianBlur",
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
    "Resample",
    "Resize",
    "Sampler",
    "SamplerContext",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "SegmentationFolder",
    "Source",
    "SpecAugment",
    "SpeedPerturb",
    "Stereo",
    "StorageError",
    "Subset",
    "TFRecords",
    "TarShards",
    "Tensor",
    "TimmRandAugment",
    "TimmRandomErasing",
    "Tokens",
    "Transform",
    "TrivialAugmentWide",
    "VideoFolder",
    "VideoList",
    "Views",
    "Voc",
    "Yolo",
    "Zip",
    "cache_usage",
    "check",
    "clear_cache",
    "devices",
    "limits",
    "prefetch",
    "set_limits",
    "split",
    "timm_ops",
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
