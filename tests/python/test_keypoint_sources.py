"""Every source gives keypoints and oriented boxes alike, in each of the forms that people store."""

import io

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import feedline as fl
from records import write_records
from rows_source import Rows, load
from shards import picture, write_shard

FILE = picture(9, size=(48, 32))
PIXELS = np.asarray(Image.open(io.BytesIO(FILE)))
BOXES = [[0, 0, 4, 4], [20, 10, 30, 20]]
POINTS = np.array([[[1, 2, 2], [3, 1, 1]], [[22, 12, 2], [28, 18, 1]]])
CORNERS = np.array([[[2, 0], [4, 2], [2, 4], [0, 2]], [[25, 10], [30, 15], [25, 20], [20, 15]]])
FLIP = fl.RandomHorizontalFlip(1)
OPS = [
    fl.Decode(flip_idx=[1, 0]),
    FLIP,
    fl.CenterCrop(20),
    fl.SanitizeBoundingBoxes(),
]
MOVED_POINTS = [[[6, 12, 1], [12, 6, 2]]]
MOVED_CORNERS = [[[4, 9], [9, 4], [14, 9], [9, 14]]]


def as_python(root, kinds, rows):
    return Rows(*({"image": FILE, **row} for row in rows), image="image", **kinds)


def as_arrays(root, kinds, rows):
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    arrays |= {name: fl.Arrays.of_kind(arrays[name], kind) for name, kind in kinds.items()}
    return fl.Arrays(image=np.stack([PIXELS] * len(rows)), **arrays)


def as_columns(rows):
    return {name: [np.array(row[name]).tolist() for row in rows] for name in rows[0]}


def as_hugging_face(root, kinds, rows):
    columns = {"image": [Image.fromarray(PIXELS)] * len(rows), **as_columns(rows)}
    return fl.HuggingFace(datasets.Dataset.from_dict(columns), kinds=kinds)


def as_parquet(root, kinds, rows):
    pq.write_table(pa.table({"image": [FILE] * len(rows), **as_columns(rows)}), root / "a.parquet")
    return fl.Parquet(root / "a.parquet", kinds=kinds)


def as_shard(root, kinds, rows):
    members = []
    for number, row in enumerate(rows):
        members.append((f"{number}.png", FILE))
        for name, value in row.items():
            np.save(file := io.BytesIO(), value)
            members.append((f"{number}.{name}.npy", file.getvalue()))
    fields = {name: (f"{name}.npy", kinds.get(name)) for name in rows[0]}
    return fl.TarShards(write_shard(root / "a.tar", members), fields={"image": "png", **fields})


@pytest.fixture(params=[as_python, as_arrays, as_hugging_face, as_parquet, as_shard])
def make(request, tmp_path):
    return lambda *rows, **kinds: request.param(tmp_path, kinds, rows)


def test_their_names_and_shapes_tell(make):
    [row] = load(make({"boxes": BOXES, "keypoints": POINTS, "oriented_boxes": CORNERS}), OPS)
    assert row["keypoints"].dtype == row["oriented_boxes"].dtype == np.float32
    assert row["keypoints"].tolist() == MOVED_POINTS
    assert row["oriented_boxes"].tolist() == MOVED_CORNERS


def test_flat_lists_under_other_names(make):
    stored = {"boxes": BOXES, "pose": POINTS.reshape(2, 6), "quads": CORNERS.reshape(2, 8)}
    [row] = load(make(stored, pose="keypoints", quads="oriented_boxes"), OPS)
    assert (row["pose"].tolist(), row["quads"].tolist()) == (MOVED_POINTS, MOVED_CORNERS)


@pytest.mark.parametrize(
    ("stored", "wanted"),
    [
        (POINTS[..., :2], [[[0, 0, 0], [0, 0, 0]], [[6, 12, 2], [12, 6, 2]]]),
        (POINTS[1], MOVED_POINTS[0]),
        (POINTS[1].ravel(), MOVED_POINTS[0]),
        (POINTS[1, :, :2], [[6, 12, 2], [12, 6, 2]]),
    ],
    ids=["no visibility", "one object", "one flat list", "one object, no visibility"],
)
def test_other_shapes_need_their_kind_stated(make, stored, wanted):
    [row] = load(make({"keypoints": stored}, keypoints="keypoints"), OPS[:3])
    assert row["keypoints"].tolist() == wanted

    plain = make({"keypoints": stored})
    assert load(plain, [fl.RandomInvert()])[0]["keypoints"].tolist() == stored.tolist()
    for op in (fl.Resize(20), fl.RandomRotation((9, 9)), fl.Views({"two": (2, [FLIP])})):
        with pytest.raises(fl.Error, match='Give it the kind "keypoints"'):
            load(plain, [op])


@pytest.mark.parametrize("build", [as_python, as_hugging_face, as_parquet, as_shard])
def test_the_first_samples_may_have_no_objects(build, tmp_path):
    rows = [{"boxes": [], "keypoints": []}] * 9 + [{"boxes": BOXES, "keypoints": POINTS}]
    first, *_, last = load(build(tmp_path, {}, rows), OPS)
    assert (first["keypoints"].shape, last["keypoints"].tolist()) == ((0, 2, 3), MOVED_POINTS)


def test_records(tmp_path):
    example = {"image": FILE, "boxes": np.ravel(BOXES).tolist(), "pose": POINTS.ravel().tolist()}
    path = write_records(tmp_path / "a.tfrecord", [example | {"quads": CORNERS.ravel().tolist()}])
    fields = {"image": "image", "boxes": "boxes", "quads": ("quads", "oriented_boxes")}
    source = fl.TFRecords(path, fields=fields | {"pose": ("pose", "keypoints", (None, 2, 3))})
    [row] = load(source, OPS)
    assert (row["pose"].tolist(), row["quads"].tolist()) == (MOVED_POINTS, MOVED_CORNERS)
    with pytest.raises(fl.ConfigError, match="State the shape"):
        fl.TFRecords(path, fields=fields | {"pose": ("pose", "keypoints")})


def test_a_zip_ties_points_to_the_boxes_of_another_source():
    images = fl.Arrays(image=PIXELS[None], boxes=np.array([BOXES]))
    points = fl.Arrays(keypoints=fl.Arrays.of_kind(POINTS[None], "keypoints"))
    assert load(fl.Zip([images, points]), OPS)[0]["keypoints"].tolist() == MOVED_POINTS
    with pytest.raises(fl.ConfigError, match="of_kind"):
        load(fl.Zip([images, fl.Arrays(keypoints=POINTS[None])]), OPS)


def test_concat_keeps_a_table_that_all_its_sources_have():
    def part(table):
        sample = {"image": PIXELS, "boxes": BOXES, "keypoints": POINTS}
        return Rows(sample, image="image", keypoints=fl.Field("keypoints", flip_idx=table))

    rows = load(fl.Concat([part([1, 0]), part([1, 0])]), OPS[1:])
    assert [row["keypoints"].tolist() for row in rows] == [MOVED_POINTS] * 2
    with pytest.raises(fl.ConfigError, match=r"flip_idx=\(0, 1\)"):
        fl.Concat([part([1, 0]), part([])])
    with pytest.raises(fl.ConfigError, match="nothing says which points are left"):
        load(fl.Concat([part([1, 0]), part(None)]), OPS[1:])


def load_points(points, ops=(), field="keypoints"):
    source = Rows({"image": PIXELS, "keypoints": points}, image="image", keypoints=field)
    return load(source, ops)[0]["keypoints"].tolist()


def test_the_usual_marks_for_a_missing_point():
    assert load_points([[5, 5, 0], [5, 5, -1], [np.nan, np.nan, 2]]) == [[0, 0, 0]] * 3
    assert load_points([[np.nan, 5], [-1, -1], [5, 5]]) == [[0, 0, 0], [0, 0, 0], [5, 5, 2]]


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[5, 5, -0.3]], "depth"),
        ([5, 5, 9, 9, 7, 7], "third number is 9"),
        ([[np.inf, 5, 2]], "not finite"),
        ([5, 5, 9, 9], "flat list"),
        (np.ones((1, 2, 4)), "must be float32 of shape"),
        ([], "how many points"),
    ],
)
def test_other_numbers_are_refused(points, message):
    with pytest.raises(fl.Error, match=message):
        load_points(points)


def test_any_number_of_points_without_sides():
    field = fl.Field("keypoints", varying=True, flip_idx=[])
    rows = ({"image": PIXELS, "heads": np.full((count, 2), 5)} for count in (2, 0, 3))
    found = load(Rows(*rows, image="image", heads=field), OPS[1:2])
    assert [row["heads"].tolist() for row in found] == [[[43, 5, 2]] * n for n in (2, 0, 3)]


def test_fractions_of_the_image():
    fractions = POINTS / [48, 32, 1]
    assert_allclose(load_points(fractions, [fl.Decode(normalized_boxes=True)]), POINTS, 1e-5)
    with pytest.raises(fl.ConfigError, match="seem to be fractions"):
        load_points(fractions)
    with pytest.raises(fl.ConfigError, match="seem to be in pixels"):
        load_points(POINTS, [fl.Decode(normalized_boxes=True)])
