"""ObjectCrop cuts out one object, and PerObject has each object once."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from contents import columns, resumes_on
from rows_source import Rows, load
from test_keypoints import KINDS, PLACES, SAMPLES, assert_shows, draw_sample, moved

SIZE = (64, 48)
MIDDLE = (24, 32)


def one_box(box, image=PLACES):
    return Rows({"image": image, "boxes": [box]}, image="image", transform="transform")


def zoom_and_angle(transform):
    """After checking that it neither stretches nor shears."""
    most, least = np.linalg.svd(transform[:2, :2], compute_uv=False)
    assert most / least < 1.03
    return np.sqrt(most * least), np.degrees(np.arctan2(transform[0, 1], transform[0, 0]))


@pytest.mark.parametrize("degrees", [0, 30, -100])
@pytest.mark.parametrize(
    "box", [[60, 50, 80, 110], [20, 60, 180, 80], [100, 70, 103, 73], [0, 0, 40, 30]]
)
def test_the_window_is_the_padded_box_at_the_results_aspect(box, degrees):
    op = fl.ObjectCrop(SIZE, degrees=(degrees, degrees), fill=7)
    [row] = load(one_box(box), [op])
    (width, height), middle = np.subtract(box[2:], box[:2]), np.add(box[2:], box[:2]) / 2
    zoom, angle = zoom_and_angle(row["transform"])
    assert zoom == pytest.approx(min(48 / width, 64 / height) / 1.25, rel=0.02)
    assert angle == pytest.approx(degrees, abs=0.01)
    assert_allclose(moved(middle, row["transform"]), MIDDLE, atol=0.51)

    # Every pixel shows the place that `transform` names, or the fill if that is outside.
    origins = moved(
        np.indices(SIZE)[::-1].transpose(1, 2, 0) + 0.5, np.linalg.inv(row["transform"])
    )
    depth = np.minimum(origins, (200, 150) - origins).min(axis=-1)
    inside, outside = depth > 1 + 2 / zoom, depth < -1 - 1 / zoom
    assert_allclose(row["image"][inside][:, :2] + 0.5, origins[inside], atol=1.1)
    assert (row["image"][outside] == 7).all()


@pytest.mark.parametrize("degrees", [0, 20])
def test_a_large_object_is_antialiased(degrees):
    noise = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)
    op = fl.ObjectCrop(SIZE, 1, degrees=(degrees, degrees))
    [row] = load(one_box([150, 100, 450, 500], noise), [op])
    assert row["image"].std() < 12


def test_the_draws_fill_their_bounds():
    op = fl.ObjectCrop(SIZE, 1, scale=(0.5, 1.5), shift=0.25, degrees=40, rotation_p=0.6)
    source = fl.Subset(one_box([85, 55, 115, 95]), [0] * 400)
    transforms = columns(source, [pickle.loads(pickle.dumps(op))])["transform"]
    zooms, angles = np.transpose([zoom_and_angle(each) for each in transforms])
    middles = np.array([moved(np.array(MIDDLE), np.linalg.inv(each)) for each in transforms])
    assert_allclose(np.quantile(1.6 / zooms, [0, 0.5, 1]), [0.5, 1, 1.5], atol=0.07)
    assert_allclose([angles.min(), angles.max()], [-40, 40], atol=2)
    assert np.mean(angles != 0) == pytest.approx(0.6, abs=0.08)
    assert_allclose([middles.min(0), middles.max(0)], [[92.5, 65], [107.5, 85]], atol=0.7)


def test_it_keeps_one_object_and_prefers_those_with_keypoints():
    sample = draw_sample(1)
    sample["keypoints"][0] = 0
    sample["boxes"][1] = (300, 10, 320, 20)
    source = fl.Subset(Rows(sample, **KINDS, transform="transform"), [0] * 30)
    rows = load(source, [fl.ObjectCrop(SIZE, 2, degrees=30)])
    assert {row["labels"].item() for row in rows} == {2, 3}
    checked = 0
    for row in rows:
        for before, after in zip(
            sample["keypoints"][row["labels"].item()], *row["keypoints"], strict=True
        ):
            checked += after[2] > 0 and assert_shows(row["image"], after[:2], before[:2])
    assert checked > 30


def test_an_image_with_no_object_is_shown_whole():
    [row] = load(one_box([5, 5, 5, 9]), [fl.ObjectCrop((30, 40), 1)])
    assert (row["boxes_count"], zoom_and_angle(row["transform"])) == (0, pytest.approx((0.2, 0)))


@pytest.mark.parametrize(
    "wrong",
    [{"padding": 0}, {"scale": (2, 1)}, {"shift": -1}, {"rotation_p": 2}, {"degrees": np.nan}],
)
def test_wrong_arguments(wrong):
    with pytest.raises(fl.ConfigError, match=next(iter(wrong))):
        fl.ObjectCrop(SIZE, **wrong)


def test_both_need_boxes():
    images = fl.Arrays(image=PLACES[None])
    with pytest.raises(fl.ConfigError, match="needs boxes"):
        load(images, [fl.ObjectCrop(SIZE)])
    with pytest.raises(fl.ConfigError, match="needs a source with boxes"):
        fl.PerObject(images)


def crowded():
    """Only objects 0 and 3 of the first sample count, and all three of the last."""
    first, last = draw_sample(0, 5), draw_sample(1, 3)
    first["keypoints"][..., 2] = last["keypoints"][..., 2] = 2
    first["keypoints"][1], first["keypoints"][3, 2:], first["boxes"][4] = 0, 0, 0
    samples = [first, draw_sample(2, 0), last]
    for sample in samples:
        sample["iscrowd"] = np.arange(len(sample["boxes"])) == 2 + (sample is last)
    return Rows(*samples, **KINDS)


@pytest.mark.parametrize("workers", [0, 1])
def test_each_object_comes_once_with_its_own_rows(workers):
    whole = crowded()
    source = fl.PerObject(whole)
    places = [(0, 0), (0, 3), (2, 0), (2, 1), (2, 2)]
    assert list(zip(source.indices, source.rows, strict=True)) == places
    assert source.labels.tolist() == [0, 3, 0, 1, 2]
    beside = fl.Zip([source, fl.Arrays(number=range(5))])
    for (index, row), found in zip(places, load(beside, workers=workers), strict=True):
        for name in ("boxes", "labels", "keypoints", "oriented_boxes"):
            assert_allclose(found[name], whole[index][name][row : row + 1], 1e-6)
        assert_array_equal(found["image"], PLACES)


@pytest.mark.parametrize(
    ("options", "rows"),
    [({"crowds": True}, [0, 2, 3]), ({"min_keypoints": 0}, [0, 1, 3]), ({"min_keypoints": 3}, [0])],
)
def test_which_objects_count(options, rows):
    source = fl.PerObject(crowded(), **options)
    assert source.rows[source.indices == 0].tolist() == rows
    assert resumes_on(source, pickle.loads(pickle.dumps(source)))
    assert not resumes_on(source, fl.PerObject(crowded()))


def test_none_is_an_error():
    with pytest.raises(fl.ConfigError, match=r"found no object.*min_keypoints=6"):
        fl.PerObject(crowded(), min_keypoints=6)


def test_a_bad_sample_is_reported_at_its_batch():
    source = fl.PerObject(Rows(SAMPLES[0], {"image": PLACES}, **KINDS), min_keypoints=0)
    assert source.indices.tolist() == [0, 0, 0, 0, 1]
    with pytest.raises(fl.DataError, match="every sample must have"):
        load(source)


def test_a_recipe_is_the_same_on_any_threads_and_ranks():
    source = fl.PerObject(Rows(*SAMPLES[:4], **KINDS), min_keypoints=0)
    ops = [fl.ObjectCrop(SIZE, scale=(0.7, 1.3), shift=0.1, degrees=40), fl.RandomHorizontalFlip()]

    def epoch(**options):
        data = columns(source, ops, shuffle=True, batch_size=2, **options)
        rows = zip(data["indices"], data["image"], data["keypoints"], strict=True)
        return {index: (image.tobytes(), points.tobytes()) for index, image, points in rows}

    alone = epoch(threads=1)
    assert len(alone) == 16
    assert epoch(threads=3) == alone == epoch(rank=0, world_size=2) | epoch(rank=1, world_size=2)


def test_the_poses_of_a_yolo_data_set(tmp_path, write_photo):
    write_photo(tmp_path / "images/train/a.png", (40, 80))
    (tmp_path / "labels/train").mkdir(parents=True)
    lines = ["0 .2 .2 .1 .1 0 0 0 0 0 0", "0 .5 .5 .25 .5 .4 .5 2 .6 .25 1"]
    (tmp_path / "labels/train/a.txt").write_text("\n".join(lines))
    settings = "train: images/train\nnames: [bee]\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\n"
    (tmp_path / "data.yaml").write_text(settings)
    poses = fl.Yolo(tmp_path / "data.yaml")
    image = (tmp_path / "images/train/a.png").rename(tmp_path / "away")  # It is not read yet.
    source = fl.PerObject(poses)
    image.rename(tmp_path / "images/train/a.png")
    assert (source.rows.tolist(), source.labels.tolist()) == ([1], [0])
    [row] = load(source, [fl.ObjectCrop(40, 1), fl.RandomHorizontalFlip(1)])
    assert_allclose(row["keypoints"], [[[4, 0, 1], [36, 20, 2]]], atol=1e-4)
