"""The lists of ops that --recipe names."""

from collections.abc import Callable

import feedline as fl

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
SIZE = 224
CLIP_FRAMES = 16

# For a side of the result. They stop short of Normalize.
AUGMENTATIONS: dict[str, Callable[[int], list[fl.Op]]] = {
    "plain": lambda size: [fl.Letterbox(size)],
    "train": lambda size: [fl.RandomResizedCrop(size), fl.RandomHorizontalFlip()],
    "val": lambda size: [fl.Resize(size * 256 // 224), fl.CenterCrop(size)],
    "randaugment": lambda size: [*AUGMENTATIONS["train"](size), fl.RandAugment()],
    "detection": lambda size: [
        fl.RandomPhotometricDistort(),
        fl.RandomZoomOut((114, 114, 114)),
        fl.RandomIoUCrop(),
        fl.RandomHorizontalFlip(),
        fl.Letterbox(size),
    ],
    "mosaic": lambda size: [
        fl.Mosaic(size),
        fl.RandomAffine(0, translate=(0.05, 0.05), scale=(0.5, 1.5), fill=(114, 114, 114)),
        fl.CenterCrop(size),
        fl.HsvGain(),
        fl.RandomHorizontalFlip(),
    ],
    "pose": lambda size: [
        fl.ObjectCrop(
            (size, max(1, size * 3 // 4)), scale=(0.75, 1.25), shift=0.1, degrees=45, rotation_p=0.6
        ),
        fl.RandomHorizontalFlip(),
    ],
    "segmentation": lambda size: [
        fl.RandomResize(max(1, size // 2), 2 * size),
        fl.RandomCrop(size, pad_if_needed=True, fill={"mask": 255}),
        fl.RandomHorizontalFlip(),
        fl.ColorJitter(0.3, 0.3, 0.3),
    ],
}


def clip(name: str, frames: int = CLIP_FRAMES, start: str | None = None) -> fl.Op:
    """What the recipe starts with, for videos."""
    if name == "plain":
        return fl.Clip(frames, spread=True, start="center")
    return fl.Clip(frames, step=4, start=start or ("center" if name == "val" else "random"))


def for_sounds(name: str) -> list[fl.Op]:
    """What stands for the whole recipe."""
    if name == "plain":
        return [fl.Resample(16000), fl.Mono(), fl.AudioCrop(30, start=0, pad=False)]
    crop = fl.AudioCrop(10, start="center" if name == "val" else "random")
    return [fl.Resample(16000), crop, fl.LogMel(), *([] if name == "val" else [fl.SpecAugment()])]


def recipe(name: str, dtype: str = "float32") -> list[fl.Op]:
    """As for training on ImageNet."""
    return [*AUGMENTATIONS[name](SIZE), fl.Normalize(MEAN, STD, dtype=dtype)]


def recipe_for(
    kind: str, name: str, dtype: str, decode: fl.Op, start: str | None = None
) -> list[fl.Op]:
    """All the ops for an "image", a "video" or "audio"."""
    if kind == "audio":
        return for_sounds(name)
    return [decode, *([clip(name, start=start)] if kind == "video" else []), *recipe(name, dtype)]
