"""The lists of ops that --recipe names."""

from collections.abc import Callable

import feedline as fl

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
SIZE = 224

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
    "segmentation": lambda size: [
        fl.RandomResize(max(1, size // 2), 2 * size),
        fl.RandomCrop(size, pad_if_needed=True, fill={"mask": 255}),
        fl.RandomHorizontalFlip(),
        fl.ColorJitter(0.3, 0.3, 0.3),
    ],
}


def recipe(name: str, dtype: str = "float32") -> list[fl.Op]:
    """As for training on ImageNet."""
    return [*AUGMENTATIONS[name](SIZE), fl.Normalize(MEAN, STD, dtype=dtype)]
