"""Ops that users write in Python."""

import os
import pickle
import traceback

import numpy as np
import pytest

import feedline as fl
from contents import rows
from listed import Listed, whole

CROP = fl.RandomResizedCrop(16)


def unchanged(sample, rng):
    return sample


def noisy(sample, rng):
    return {**sample, "image": sample["image"] ^ rng.integers(0, 256, dtype=np.uint8)}


def scene(index):
    """A white rectangle of class 3 on black, and a box outside every crop."""
    left, top = 20 + index, 24
    mask = np.zeros((64, 80), np.uint8)
    mask[top : top + 12, left : left + 20] = 3
    boxes = [[0, 0, 2, 2], [left, top, left + 20, top + 12]]
    return {
        "image": (mask * 85)[..., None].repeat(3, 2),
        "mask": mask,
        "boxes": boxes,
        "labels": [1, 3],
    }


SCENES = Listed(
    map(scene, range(12)),
    image="image",
    mask="mask",
    boxes="boxes",
    labels=fl.Field("label", per_box=True),
)


def test_doing_nothing_changes_nothing_anywhere_in_the_list(make_loader):
    ops = [fl.Resize((16, 16)), fl.RandomHorizontalFlip(1), fl.Normalize(0.5, 0.25)]
    expected = rows(make_loader(ops))
    for place in range(4):
        assert rows(make_loader([*ops[:place], fl.Map(unchanged), *ops[place:]])) == expected


def test_fields_keep_their_types_and_padding():
    samples = [
        {"label": [1] * n, "labels": [2] * n, "mask": [[n]], "image": np.uint8([[n]])}
        for n in (0, 2)
    ]
    label, labels = (fl.Field(kind, dtype="int16", varying=True) for kind in ("label", "array"))
    mask = fl.Field("mask", dtype="uint8")
    source = Listed(samples, label=label, labels=labels, mask=mask, image="image")
    before, after = (
        {name: (array.dtype, array.tolist()) for name, array in whole(source, ops).items()}
        for ops in ([], [fl.Map(unchanged)])
    )
    assert after == before


def test_its_draws_follow_from_seed_epoch_and_position(make_loader):
    ops = [fl.CenterCrop(1), fl.Map(lambda sample, rng: {"draw": rng.integers(2**62)})]

    def draws(loader):
        return [draw for batch in loader for draw in batch["draw"].to_numpy()]

    loader = make_loader(ops, threads=1)
    first, second = draws(loader), draws(loader)
    assert draws(make_loader(ops, threads=3, batch_size=7)) == first
    assert len({*first, *second, *draws(make_loader(ops, seed=1))}) == 3 * 23


def test_it_may_resize_and_add_and_drop_fields(photos):
    def change(sample, rng):
        small = sample["image"][::2, ::4]
        return {"image": small, "mean": small.mean((0, 1)), "class": f"#{sample['label']}"}

    folder, crop = fl.ImageFolder(photos), fl.CenterCrop(16)
    before = whole(folder, [crop])
    data = whole(folder, [crop, fl.Map(change), fl.RandomHorizontalFlip(1)])
    assert list(data) == ["image", "mean", "class", "valid"]
    assert np.array_equal(data["image"], before["image"][:, :, ::2, 12::-4])
    assert np.allclose(data["mean"], data["image"].mean((2, 3)))
    assert data["class"] == [f"#{label}" for label in before["label"]]


@pytest.mark.parametrize(
    ("change", "dtype", "shape"),
    [
        (lambda image: image / 255, "float32", (23, 3, 16, 16)),
        (lambda image: image.astype(np.float16), "float16", (23, 3, 16, 16)),
        (lambda image: image[..., 1], "uint8", (23, 1, 16, 16)),
        (lambda image: image.transpose(2, 0, 1), "uint8", (23, 3, 16, 16)),
    ],
)
def test_the_image_may_change_its_type(photos, change, dtype, shape):
    folder, crop = fl.ImageFolder(photos), fl.CenterCrop(16)
    found = whole(folder, [crop, fl.Map(lambda sample, _: {"image": change(sample["image"])})])
    expected = change(whole(folder, [crop], layout="NHWC")["image"][5]).astype(dtype)
    assert (found["image"].dtype, found["image"].shape) == (dtype, shape)
    planar = expected.transpose(2, 0, 1) if expected.shape[-1] == 3 else expected
    assert (found["image"][5] == planar).all()


def test_it_needs_no_image_and_may_declare_what_it_adds():
    def spell(sample, rng):
        return {"ids": list(sample["text"].encode())}

    op = fl.Map(spell, kinds={"ids": fl.Field("array", dtype="int16", varying=True)})
    data = whole(Listed({"text": text} for text in ("ab", "", "c")), [op])
    assert (data["ids"].dtype, data["ids"].tolist()) == (np.int16, [[97, 98], [0, 0], [99, 0]])


def test_arrays_that_it_keeps_stay_as_they_were(make_loader):
    kept = []

    def keep(sample, rng):
        sample["image"][0, 0] = 7
        kept.append((sample["image"], sample["image"].tobytes()))
        return sample

    with make_loader([CROP, fl.Map(keep)]) as loader:
        assert all((batch["image"].to_numpy()[..., 0, 0] == 7).all() for batch in loader)
    assert len(kept) >= 23
    assert all(array.tobytes() == then for array, then in kept)


@pytest.mark.parametrize("good_batches", [0, 1])
def test_an_exception_is_the_cause_at_its_batch(make_loader, good_batches):
    def picky(sample, rng):
        return sample if sample["label"] < good_batches else 1 / 0

    batches = iter(make_loader([CROP, fl.Map(picky)]))
    for _ in range(good_batches):
        next(batches)
    with pytest.raises(fl.DataError, match=r"\.(jpg|png) \(sample \d+\): ZeroDivisionError") as e:
        next(batches)
    assert traceback.extract_tb(e.value.__cause__.__traceback__)[-1].name == "picky"


def test_a_missing_return_is_named(make_loader):
    with pytest.raises(fl.DataError, match="must be a dict of fields, not NoneType"):
        make_loader([CROP, fl.Map(lambda sample, rng: None)]).peek()


def test_it_is_an_op_like_any_other(make_loader):
    op = fl.Map(noisy)
    assert (repr(op), pickle.loads(pickle.dumps(op))) == ("Map(noisy)", op)
    [line] = [line for line in make_loader([CROP, op]).explain().splitlines() if "Map" in line]
    assert "GIL" in line
    with pytest.raises(fl.ConfigError, match="fn must be"):
        fl.Map(None)


def test_albumentations_moves_boxes_and_masks_and_repeats():
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    A = pytest.importorskip("albumentations")
    compose = A.Compose(
        [A.Crop(4, 4, 80, 64), A.RandomCrop(48, 64), A.HorizontalFlip()],
        bbox_params=A.BboxParams("pascal_voc", label_fields=["labels"]),
    )

    def augment(sample, rng):
        compose.set_random_seed(int(rng.integers(2**32)))
        result = compose(bboxes=sample.pop("boxes"), **sample)
        result["boxes"] = result.pop("bboxes")
        return result

    data, again = (whole(SCENES, [fl.Map(augment)], threads=threads) for threads in (3, 1))
    assert all(np.array_equal(data[name], again[name]) for name in data)
    assert (data["labels"].dtype, data["labels"].tolist()) == (np.int64, [[3]] * 12)
    assert len({mask.tobytes() for mask in data["mask"]}) > 8
    for image, mask, [box] in zip(data["image"], data["mask"], data["boxes"], strict=True):
        down, across = np.nonzero(mask)
        assert box == pytest.approx(
            [across.min(), down.min(), across.max() + 1, down.max() + 1], abs=1e-3
        )
        assert (image == mask * 85).all()
