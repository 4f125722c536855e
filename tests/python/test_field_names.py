"""One rule says which fields are masks and boxes, and boxes come in any stated format."""

import pickle

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from rows_source import Rows, load

PIXELS = np.zeros((32, 48, 3), np.uint8)
MASK = np.zeros((32, 48), np.uint8)
MASK[5:17, 3:23] = 7
FLIP_AND_DOUBLE = [fl.RandomHorizontalFlip(1), fl.Resize((64, 96))]


def as_arrays(**fields):
    return fl.Arrays(**{name: np.array(value)[None] for name, value in fields.items()})


def as_table(**fields):
    datasets = pytest.importorskip("datasets")
    return fl.HuggingFace(
        datasets.Dataset.from_dict({name: [each] for name, each in fields.items()})
    )


@pytest.fixture(
    params=[as_arrays, lambda **fields: Rows(fields), as_table],
    ids=["Arrays", "Python", "HuggingFace"],
)
def make(request):
    return lambda **fields: request.param(image=Image.fromarray(PIXELS), **fields)


@pytest.mark.parametrize("name", ["mask", "annotation", "label", "segmentation", "road_mask"])
def test_a_mask_moves_with_its_image_and_keeps_its_numbers(make, name):
    [row] = load(make(**{name: Image.fromarray(MASK)}), FLIP_AND_DOUBLE)
    np.testing.assert_array_equal(row[name], MASK[:, ::-1].repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize("mask", [MASK, MASK.tolist(), MASK > 0], ids=["array", "lists", "bool"])
def test_so_does_one_that_is_no_picture(make, mask):
    [row] = load(make(mask=mask), FLIP_AND_DOUBLE[:1])
    np.testing.assert_array_equal(row["mask"], np.array(mask)[:, ::-1])


def test_a_mask_for_tokens_stays_as_it_is(make):
    [row] = load(make(mask=[1, 1, 0], attention_mask=np.eye(3, dtype=int)), FLIP_AND_DOUBLE)
    assert (row["mask"].tolist(), row["attention_mask"].tolist()) == ([1, 1, 0], np.eye(3).tolist())


def test_a_declared_kind_comes_before_the_name():
    sample = {"image": Image.fromarray(PIXELS), "mask": MASK, "boxes": [[4.0, 6, 24, 16]]}
    [row] = load(Rows(sample, mask="array", boxes="array"), FLIP_AND_DOUBLE)
    assert (row["mask"].tolist(), row["boxes"].tolist()) == (MASK.tolist(), sample["boxes"])


@pytest.mark.parametrize("name", ["labels", "category", "area"])
def test_a_row_for_each_box_is_dropped_with_it(make, name):
    source = make(boxes=[[0.0, 0, 4, 4], [20, 10, 30, 20]], tags=[1, 2], **{name: [5, 9]})
    [row] = load(source, [fl.CenterCrop(20), fl.SanitizeBoundingBoxes()])
    assert row["boxes"].tolist() == [[6, 4, 16, 14]]
    assert (row[name].tolist(), row["tags"].tolist()) == ([9], [1, 2])


@pytest.mark.parametrize(
    ("options", "box"),
    [
        ({}, [4.0, 6, 24, 16]),
        ({"box_format": "xyxy"}, [24.0, 16, 4, 6]),
        ({"box_format": "xywh"}, [4.0, 6, 20, 10]),
        ({"box_format": "xywh"}, [24.0, 16, -20, -10]),
        ({"box_format": "cxcywh"}, [14.0, 11, 20, 10]),
        ({"box_format": "cxcywh", "normalized_boxes": True}, [14 / 48, 11 / 32, 20 / 48, 10 / 32]),
    ],
)
def test_box_formats(make, options, box):
    decode = pickle.loads(pickle.dumps(fl.Decode(**options)))
    np.testing.assert_allclose(
        load(make(boxes=[box]), [decode])[0]["boxes"], [[4, 6, 24, 16]], 1e-5
    )
    [row] = load(make(boxes=[box]), [decode, *FLIP_AND_DOUBLE, fl.SanitizeBoundingBoxes()])
    np.testing.assert_allclose(row["boxes"], [[48, 12, 88, 32]], 1e-5)


def test_a_few_boxes_with_negative_sides_are_put_in_order(make):
    [row] = load(make(boxes=[[24.0, 16, 4, 6], *[[1, 2, 3, 4]] * 4]))
    assert row["boxes"][0].tolist() == [4, 6, 24, 16]


@pytest.mark.parametrize(
    ("fields", "argument"),
    [
        ({"boxes": [[30.0, 20, 8, 8]]}, "box_format="),
        ({"boxes": [[0.2, 0.2, 0.4, 0.5]]}, "normalized_boxes="),
        ({"bbox": [[4.0, 6, 20, 10]]}, "kinds="),
    ],
)
def test_boxes_in_a_doubtful_format_are_refused(make, fields, argument):
    with pytest.raises(fl.ConfigError, match=argument):
        load(make(**fields), FLIP_AND_DOUBLE)


@pytest.mark.parametrize("name", ["boxes", "points"])
def test_a_tables_first_row_may_have_no_objects(name):
    datasets = pytest.importorskip("datasets")
    columns = {
        "image": [Image.fromarray(PIXELS)] * 2,
        name: [[], [[1.0, 2, 3, 4]]],
        "labels": [[], [3]],
    }
    first, second = load(fl.HuggingFace(datasets.Dataset.from_dict(columns)))
    assert (first[f"{name}_count"], second[name].tolist()) == (0, [[1, 2, 3, 4]])


def test_pytorchs_habits_get_a_hint(make_loader):
    with pytest.raises(TypeError, match="for batch in loader"):
        [images for images, _ in make_loader()]
    with pytest.raises(AttributeError, match=r"Normalize\(0, 1\)"):
        fl.ToTensor()
