"""Keypoints and oriented boxes follow the pixels through every geometric op.

Each pixel of the test image holds its own place, so a result shows where each of its own came from.
"""

import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import feedline as fl
import feedline.albumentations as A
from rows_source import Rows, load
from shapes import STORED_AS
from test_alignment import VIEWS, WARPS

SIZE = (150, 200)
PLACES = np.dstack([*np.indices(SIZE)[::-1], np.full(SIZE, 255)]).astype(np.uint8)
FLIP_IDX = [0, 2, 1, 4, 3]
KINDS = {"image": "image", "keypoints": fl.Field("keypoints", flip_idx=FLIP_IDX)}
FLIP = fl.RandomHorizontalFlip(1)

OPS = [
    *VIEWS,
    *WARPS,
    A.LongestMaxSize(120),
    A.SmallestMaxSize(180),
    A.PadIfNeeded(210, 230, position="random"),
    A.CenterCrop(100, 120, pad_if_needed=True),
    A.RandomRotate90(),
    A.Transpose(),
    A.Rotate(60, crop_border=True, p=1),
    A.Affine((0.7, 1.3), translate_percent=(-0.2, 0.2), rotate=(-90, 90), shear=(-20, 20), p=1),
    A.ShiftScaleRotate(p=1),
]
CHAINS = [random.Random(seed).sample(OPS, 3) for seed in range(24)]
each_list = pytest.mark.parametrize(
    "ops",
    [*([op] for op in OPS), *CHAINS],
    ids=lambda ops: "-".join(type(op).__name__ for op in ops),
)


def draw_sample(seed, objects=4):
    draws = np.random.default_rng(seed)
    centres = draws.uniform((30, 30), (170, 120), (objects, 1, 2))
    turns = draws.uniform(0, 7, (objects, 1)) + np.array([0, 0.8, np.pi, np.pi + 0.8])
    corners = centres + 20 * np.dstack([np.cos(turns), np.sin(turns)])
    places = centres + draws.uniform(-25, 25, (objects, 5, 2))
    visibility = draws.integers(0, 3, (objects, 5, 1))
    return {
        "image": PLACES,
        "boxes": np.c_[corners.min(1), corners.max(1)],
        "labels": np.arange(objects),
        "keypoints": np.dstack([places * (visibility > 0), visibility]),
        "oriented_boxes": corners,
    }


SAMPLES = [draw_sample(seed) for seed in range(12)]


def moved(places, transform):
    mapped = np.concatenate([places, np.ones_like(places[..., :1])], -1) @ transform.T
    return mapped[..., :2] / mapped[..., 2:]


def assert_shows(image, place, origin):
    """Returns False for a place so near to a border that its pixel is blended with that."""
    column, row = np.floor(place).astype(int)
    around = image[max(0, row - 2) : row + 3, max(0, column - 2) : column + 3]
    if min(row, column) < 2 or around.shape != (5, 5, 3) or around[..., 2].min() < 250:
        return False
    pixel = max(1, np.ptp(around[..., :2], axis=(0, 1)).max() / 4)
    assert_allclose(image[row, column, :2] + 0.5, origin, atol=1 + pixel)
    return True


@each_list
def test_points_and_corners_stay_on_their_pixels(ops):
    source = Rows(*SAMPLES, **KINDS, transform="transform")
    checked = 0
    for given, row in zip(SAMPLES, load(source, ops), strict=True):
        image, transform = row["image"], row["transform"]
        is_mirrored = np.linalg.det(transform) * transform[2, 2] < 0
        points = given["keypoints"][:, FLIP_IDX] if is_mirrored else given["keypoints"]
        for before, after in zip(
            points.reshape(-1, 3), row["keypoints"].reshape(-1, 3), strict=True
        ):
            if after[2] > 0:
                assert after[2] == before[2]
                assert_array_equal(after[:2], after[:2].clip(0, image.shape[1::-1]))
                assert_allclose(after[:2], moved(before[:2], transform), atol=0.01)
                checked += assert_shows(image, after[:2], before[:2])
                continue
            assert not after.any()
            if before[2] > 0:  # It has left, so the picture does not show all that is around it.
                offsets = image[image[..., 2] == 255][:, :2] + 0.5 - before[:2]
                near = offsets[np.abs(offsets).max(axis=1) < 6]
                sides = {tuple(np.sign(each)) for each in near if np.abs(each).min() > 2}
                assert len(sides) < 4

        corners = given["oriented_boxes"][:, [1, 0, 3, 2] if is_mirrored else [0, 1, 2, 3]]
        assert_allclose(row["oriented_boxes"], moved(corners, transform), atol=0.02)
        for before, after in zip(corners, row["oriented_boxes"], strict=True):
            (x1, y1), (x2, y2) = after[1] - after[0], after[2] - after[1]
            assert x1 * y2 - x2 * y1 > 0
            checked += assert_shows(image, after[0], before[0])
    assert checked > 12


@pytest.mark.parametrize("op", OPS, ids=lambda op: type(op).__name__)
def test_an_op_mirrors_only_if_it_says_so(op):
    """So keypoints with no table are refused when the loader is made, or never."""
    source = Rows(*SAMPLES, image="image")
    if isinstance(op, fl.RandomHorizontalFlip | fl.RandomVerticalFlip | A.Transpose):
        with pytest.raises(fl.ConfigError, match="flip_idx"):
            fl.Loader(source, [fl.RandomApply([op])], batch_size=1)
    else:
        with_table = load(Rows(*SAMPLES, **KINDS), [op])
        for row, other in zip(load(source, [op]), with_table, strict=True):
            assert_array_equal(row["keypoints"], other["keypoints"])


def test_steep_shears_mirror():
    with pytest.raises(fl.ConfigError, match="flip_idx"):
        fl.Loader(Rows(*SAMPLES, image="image"), [A.Affine(shear=(40, 60))], batch_size=1)


@each_list
def test_they_are_dropped_with_their_box(ops):
    ops = [*ops, fl.RandomCrop(70, pad_if_needed=True)]
    source, dropped = Rows(*SAMPLES[:4], **KINDS), 0
    for whole, kept in zip(
        load(source, ops), load(source, [*ops, fl.SanitizeBoundingBoxes(9)]), strict=True
    ):
        dropped += 4 - kept["boxes_count"]
        for name in ("keypoints", "oriented_boxes"):
            assert kept[f"{name}_count"] == kept["boxes_count"]
            assert_array_equal(kept[name], whole[name][kept["labels"]])
    assert dropped > 0


def test_a_box_stays_within_its_oriented_box():
    turn = fl.RandomRotation((45, 45), expand=True)
    for row in load(Rows(*SAMPLES, **KINDS), [turn, turn]):
        corners = row["oriented_boxes"]
        assert_allclose(row["boxes"], np.c_[corners.min(1), corners.max(1)], atol=0.01)


@pytest.mark.parametrize(
    ("table", "order"), [([], [0, 1, 2, 3, 4]), (np.array([4, 1, 2, 3, 0]), [4, 1, 2, 3, 0])]
)
def test_the_table_may_be_stated(table, order):
    [plain] = load(Rows(SAMPLES[0], **KINDS), [FLIP])
    wanted = plain["keypoints"][:, FLIP_IDX][:, order]
    decode = pickle.loads(pickle.dumps(fl.Decode(flip_idx=table)))
    assert_array_equal(load(Rows(SAMPLES[0], **KINDS), [decode, FLIP])[0]["keypoints"], wanted)
    source = Rows(SAMPLES[0], image="image", keypoints=fl.Field("keypoints", flip_idx=table))
    assert_array_equal(load(source, [FLIP])[0]["keypoints"], wanted)


@pytest.mark.parametrize("table", [[0, 1], [1, 2, 0, 3, 4], [0, 0, 2, 3, 4], [-1, 1, 2, 3, 9]])
def test_a_table_swaps_the_points_in_pairs(table):
    with pytest.raises(fl.ConfigError, match="swap them in pairs"):
        load(Rows(SAMPLES[0], **KINDS), [fl.Decode(flip_idx=table)])


def unchanged(sample, rng):
    return sample


def first_object(sample, rng):
    return {"image": sample["image"], "keypoints": sample["keypoints"][0]}


def three_points(sample, rng):
    return sample | {"keypoints": sample["keypoints"][:, :3]}


@pytest.mark.parametrize("workers", [0, 1])
def test_the_table_and_the_tie_survive_a_map(workers):
    source = Rows(*SAMPLES[:3], draw_sample(0, objects=0), **KINDS)
    ops = [FLIP, fl.CenterCrop(60), fl.SanitizeBoundingBoxes()]
    mapped = load(source, [fl.Map(unchanged), *ops], workers=workers)
    for row, wanted in zip(mapped, load(source, ops), strict=True):
        for name in ("keypoints", "oriented_boxes", "labels"):
            assert_array_equal(row[name], wanted[name])


def test_the_table_lasts_as_long_as_the_points_do():
    source = Rows(SAMPLES[0], **KINDS)
    [row] = load(source, [fl.Map(first_object), FLIP])
    assert_array_equal(row["keypoints"], load(source, [FLIP])[0]["keypoints"][0])
    with pytest.raises(fl.ConfigError, match="flip_idx"):
        load(source, [fl.Map(three_points), FLIP])
    kinds = {"keypoints": fl.Field("keypoints", flip_idx=[0, 2, 1])}
    [fewer] = load(source, [fl.Map(three_points, kinds=kinds), FLIP])
    assert_array_equal(fewer["keypoints"][0], row["keypoints"][:3])


def test_a_transform_moves_the_points_that_a_map_adds():
    def add(sample, rng):
        return sample | {"keypoints": [[[10, 20, 2], [30, 40, 1]]]}

    kinds = {"keypoints": fl.Field("keypoints", flip_idx=[1, 0])}
    result = fl.Transform([fl.Map(add, kinds=kinds), FLIP])(PLACES)
    assert result["keypoints"].tolist() == [[[170, 40, 1], [190, 20, 2]]]


def test_rows_are_padded_with_invisible_points():
    source = Rows(draw_sample(0, 1), draw_sample(1, 3), **KINDS)
    with fl.Loader(source, batch_size=2) as loader:
        batch = loader.peek()
        assert "moved with the image" in loader.explain()
    data = batch.to_numpy()
    assert (batch.kind("keypoints"), data["keypoints_count"].tolist()) == ("keypoints", [1, 3])
    assert data["keypoints"].shape == (2, 3, 5, 3)
    assert not data["keypoints"][0, 1:].any()


def test_a_turned_file_needs_its_orientation_stated(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(PLACES).transpose(STORED_AS[3]).save(tmp_path / "a.png", exif=exif)
    source = Rows({"image": tmp_path / "a.png", "keypoints": [[[10.5, 20.5, 2]]]}, image="image")
    with pytest.raises(fl.Error, match="orient="):
        load(source)
    [row] = load(source, [fl.Decode(orient=True)])
    assert assert_shows(row["image"], row["keypoints"][0, 0, :2], [10.5, 20.5])


def test_rows_with_points_are_not_mixed():
    source = Rows({"image": PLACES, "label": 0, "keypoints": [[[1, 2, 2]]]}, image="image")
    with pytest.raises(fl.ConfigError, match="keypoints"):
        fl.Loader(source, [fl.CutMix(num_classes=2)], batch_size=1)
