"""Copies of one scene at several scales get the same part of it."""

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from rows_source import Rows, load

LOW = np.random.default_rng(0).integers(0, 256, (24, 36, 3), np.uint8)


def enlarged(pixels, scale):
    return pixels.repeat(scale, 0).repeat(scale, 1)


def pairs(*highs):
    return Rows(*({"low": LOW, "high": high} for high in highs), low="image", high="image")


@pytest.mark.parametrize(
    "ops",
    [
        [fl.RandomCrop(8)],
        [fl.CenterCrop((9, 13)), fl.RandomHorizontalFlip(), fl.RandomVerticalFlip()],
        [fl.RandomCrop(20, padding=5), fl.RandomInvert()],
        [fl.Pad(3, padding_mode="symmetric"), fl.RandomApply([fl.RandomCrop(11)], 1)],
        [fl.RandomCrop(16), fl.Map(lambda sample, rng: sample), fl.RandomCrop(8)],
        [fl.RandomCrop(16), fl.RandomRotation((90, 90))],
        [fl.Decode(dtype="uint16"), fl.RandomCrop(8), fl.RandomHorizontalFlip()],
    ],
    ids=str,
)
@pytest.mark.parametrize("scale", [2, 4])
def test_each_is_cut_at_its_own_scale(ops, scale):
    for row in load(pairs(*[enlarged(LOW, scale)] * 12), ops):
        np.testing.assert_array_equal(row["high"], enlarged(row["low"], scale))


def test_a_remainder_lies_at_the_right_and_the_bottom():
    padded = np.pad(enlarged(LOW, 4), ((0, 3), (0, 2), (0, 0)))
    for row in load(pairs(*[padded] * 12, enlarged(LOW, 4)), [fl.RandomCrop(20)]):
        np.testing.assert_array_equal(row["high"], enlarged(row["low"], 4))


@pytest.mark.parametrize(
    ("scales", "op"),
    [([4], fl.RandomResizedCrop(12)), ([4], fl.Resize(LOW.shape[:2])), ([2, 4], fl.RandomCrop(12))],
)
def test_a_resize_or_a_scale_that_varies_gives_both_one_size(scales, op):
    ramp = np.dstack([*np.indices((24, 36)) * 7, np.zeros((24, 36))]).astype(np.uint8)
    samples = [{"low": ramp, "high": enlarged(ramp, scale)} for scale in scales * 6]
    for row in load(Rows(*samples, low="image", high="image"), [op]):
        np.testing.assert_allclose(row["high"].astype(int), row["low"], atol=4)


def test_pictures_of_other_shapes_are_cut_each_by_itself():
    source = pairs(enlarged(LOW, 2), np.array(Image.fromarray(LOW).resize((30, 50))))
    assert {row["high"].shape for row in load(source, [fl.RandomCrop(8)])} == {(8, 8, 3)}
