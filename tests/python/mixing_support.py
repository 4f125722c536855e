"""What the tests of erasing and mixing share."""

import numpy as np
import torch

import feedline as fl

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
DRAWS = 3000


def telltale_images(count, size):
    """Noise in which no level is 0, and neighbouring images differ in every element."""
    levels = np.random.default_rng(0).integers(1, 128, (count, *size, 3), dtype=np.uint8)
    levels[1::2] += 128
    return levels


def load(source, ops, **options):
    """Every batch of one epoch as tensors, with all images in the order (..., C, H, W)."""
    with fl.Loader(source, ops, **{"batch_size": 4, **options}) as loader:
        batches = [batch.to_torch() for batch in loader]
    if options.get("layout") == "NHWC":
        for batch in batches:
            batch.update({k: v.movedim(-1, -3) for k, v in batch.items() if v.ndim > 3})
    return batches


def changed_area(before, after):
    """(top, left, height, width) around all that differs; zeros if nothing does."""
    changed = (before != after).flatten(0, -3).any(0)
    rows, columns = (torch.nonzero(changed.any(axis)).flatten().tolist() for axis in (1, 0))
    return (rows[0], columns[0], len(rows), len(columns)) if rows else (0, 0, 0, 0)
