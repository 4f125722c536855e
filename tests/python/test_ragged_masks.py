"""Instance masks, whose number varies from sample to sample."""

import numpy as np
import pytest

import feedline as fl

COUNTS = np.array([2, 0, 5, 0, 0, 0, 1, 3, 1, 4] * 3)


# One worker pads small masks, and all of them share large ones.
@pytest.mark.parametrize("side", [6, 200])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_masks_are_padded_with_zeros_to_the_batchs_most(side, dtype):
    shape = (len(COUNTS), COUNTS.max())
    kept = np.arange(shape[1]) < COUNTS[:, None]
    masks = np.random.default_rng(0).integers(1, 100, (*shape, side, side), dtype)
    source = fl.Arrays(
        image=np.zeros((len(COUNTS), side, side, 3), np.uint8),
        boxes=kept[..., None] * np.float32([0, 0, 4, 4]),
        masks=masks,
    )
    with fl.Loader(source, [fl.SanitizeBoundingBoxes()], batch_size=3, threads=3) as loader:
        batches = [(batch.indices, batch.to_numpy()) for batch in loader]
    assert any(data["masks"].shape[1] == 0 for _, data in batches)
    for rows, data in batches:
        expected = (masks[rows] * kept[rows][..., None, None])[:, : COUNTS[rows].max()]
        np.testing.assert_array_equal(data["masks"], expected)
        np.testing.assert_array_equal(data["masks_count"], COUNTS[rows])
