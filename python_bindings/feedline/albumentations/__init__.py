"""Ops with the names, arguments, defaults, distributions and pixels of Albumentations 2.0.

They stand in a list of ops like any others, and each runs with probability `p`. Neither
Albumentations nor OpenCV is needed. An option that OpenCV numbers takes its constant, or
Feedline's name for it.
"""

from feedline.albumentations._geometry import (
    Affine,
    CenterCrop,
    LongestMaxSize,
    PadIfNeeded,
    RandomRotate90,
    Rotate,
    ShiftScaleRotate,
    SmallestMaxSize,
    Transpose,
)
from feedline.albumentations._pixels import (
    CLAHE,
    Blur,
    CoarseDropout,
    GaussianBlur,
    GaussNoise,
    HueSaturationValue,
    MedianBlur,
    MotionBlur,
    RandomBrightnessContrast,
    RandomGamma,
    RGBShift,
)

__all__ = [
    "CLAHE",
    "Affine",
    "Blur",
    "CenterCrop",
    "CoarseDropout",
    "GaussNoise",
    "GaussianBlur",
    "HueSaturationValue",
    "LongestMaxSize",
    "MedianBlur",
    "MotionBlur",
    "PadIfNeeded",
    "RGBShift",
    "RandomBrightnessContrast",
    "RandomGamma",
    "RandomRotate90",
    "Rotate",
    "ShiftScaleRotate",
    "SmallestMaxSize",
    "Transpose",
]

# Tracebacks and pickles then use the public names, which outlast the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
