"""COCO's files of keypoints, of captions and of panoptic segments."""
# ruff: noqa: F401, F811  # It imports fixtures.

import json
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import feedline as fl
from contents import columns, resumes_on
from feedline._cli import main
from feedline._preview.sheet import color_of
from remote_support import loopback_only, site, slow_reads_are_expected
from rows_source import load
from test_alignment import EXAMPLES
from test_coco import HEIGHT, WIDTH, annotation, document, image, make
from test_preview import sheet_of, tile
from zips import files_of, write_zip

pytestmark = slow_reads_are_expected
FLIP = fl.RandomHorizontalFlip(1)
FACE = ["nose", "left_eye", "right_eye"]
POINTS = [8, 12, 2, 10, 9, 1, 6, 9, 2]


def posed(annotations=None, names=FACE, **more):
    categories = [{"id": 17, "name": "bee", "keypoints": names, **more}]
    return document(annotations or [annotation(keypoints=POINTS)], categories=categories)


def test_keypoints_are_those_of_pycocotools(public_data):
    from pycocotools.coco import COCO

    root = public_data / "coco-sample"
    oracle = COCO(root / "keypoints.json")
    source = fl.Coco(root / "images", root / "keypoints.json", "instance", keypoints=True)
    [person] = oracle.cats.values()
    assert source.keypoint_names == person["keypoints"]
    assert (np.array(source.skeleton) + 1).tolist() == person["skeleton"]
    twins = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
    for plain, flipped in zip(load(source), load(source, [FLIP]), strict=True):
        wanted = [each["keypoints"] for each in oracle.imgToAnns[plain["image_id"]]]
        wanted = np.reshape(wanted, (-1, 17, 3))
        assert_array_equal(plain["keypoints"], wanted)
        wanted[..., 0] = (plain["original_size"][1] - wanted[..., 0]) * (wanted[..., 2] > 0)
        assert_array_equal(flipped["keypoints"], wanted[:, twins])

    people = [each for id in sorted(oracle.imgs) for each in oracle.imgToAnns[id]]
    people = [each for each in people if each["num_keypoints"] and not each["iscrowd"]]
    data = columns(fl.PerObject(source), [fl.ObjectCrop((64, 48), 2)])
    assert len(people) > 5
    for each, [points], transform in zip(people, data["keypoints"], data["transform"], strict=True):
        wanted = np.reshape(each["keypoints"], (17, 3))
        back = np.c_[points[:, :2], np.ones(17)] @ np.linalg.inv(transform).T
        assert_array_equal(points[:, 2], wanted[:, 2])
        assert_allclose(back[points[:, 2] > 0, :2], wanted[points[:, 2] > 0, :2], atol=0.01)


@pytest.mark.parametrize(
    ("names", "table"),
    [
        ("Nose LeftEye RightEye", [0, 2, 1]),
        ("L_Eye Neck R_Eye", [2, 1, 0]),
        ("rank lower_lip lank", [2, 1, 0]),
        ("rear_l rear_r tail", [1, 0, 2]),
        ("top-left top-right middle", [1, 0, 2]),
        ("left_thumb1 right_thumb1 root", [1, 0, 2]),
        ("head body tail", None),
        ("1 2 3", None),
        ("left_eye right_eye left_ear", None),
        ("left_eye right_eye face-1", None),
        ("left_eye right_eye left_eye", None),
    ],
)
def test_names_tell_left_from_right(make, names, table):
    source = make(posed(names=names.split()), keypoints=True)
    [unswapped] = load(source, [fl.Decode(flip_idx=[]), FLIP])
    assert unswapped["keypoints"].tolist() == [[[32, 12, 2], [30, 9, 1], [34, 9, 2]]]
    if table is None:
        with pytest.raises(fl.ConfigError, match="flip_idx"):
            load(source, [FLIP])
    else:
        assert_array_equal(load(source, [FLIP])[0]["keypoints"], unswapped["keypoints"][:, table])


def test_categories_share_the_points_of_one_name(make):
    content = posed([annotation(keypoints=POINTS), annotation(category_id=3, keypoints=POINTS[:6])])
    ant = {"id": 3, "name": "ant", "keypoints": ["tail", "nose"], "skeleton": [[0, 1]]}
    content["categories"] += [ant, {"id": 90, "name": "cat"}]
    content["annotations"] += [annotation(category_id=90)]
    source = make(content, keypoints=True)
    assert (source.keypoint_names, source.skeleton) == (["tail", *FACE], [(0, 1)])
    wanted = [[0, 0, 0, *POINTS], POINTS[:6] + [0] * 6, [0] * 12]
    assert source[0]["keypoints"].reshape(3, 12).tolist() == wanted


@pytest.mark.parametrize(
    "points",
    [
        [8, 12, 2, 0, 0, 0, 6, 9, 1],
        ["8", 12.0, 2.0, 33, 44, 0, 6, 9, "1"],
        [8, 12, 2, None, None, 0, 6, 9, 1],
        [8, 12, 2, float("nan"), float("nan"), 2, 6, 9, 1],
        [[8, 12, 2], [-1, -1, -1], [6, 9, 1]],
    ],
)
@pytest.mark.parametrize("names", [FACE, None])
def test_keypoints_as_tools_write_them(make, points, names):
    entry = annotation(keypoints=points, bbox=None, segmentation=None)
    sample = make(posed([entry], names), keypoints=True)[0]
    assert sample["keypoints"].tolist() == [[[8, 12, 2], [0, 0, 0], [6, 9, 1]]]
    assert sample["boxes"].tolist() == [[6, 9, 8, 12]]


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS[:6], r"another number of \"keypoints\".*annotations\[1\]"),
        (POINTS[:8], r"annotations\[1\].* 8 numbers"),
        ([*POINTS[:8], 3], r"annotations\[1\].* its point 2 is \(6, 9, 3\)"),
        ({"x": 1}, r"annotations\[1\].* a list"),
    ],
)
def test_wrong_keypoints_are_named(make, points, message):
    content = posed([annotation(keypoints=POINTS), annotation(keypoints=points)])
    with pytest.raises(fl.ConfigError, match=message):
        make(content, keypoints=True)
    assert len(make(content)[0]["boxes"]) == 2


def test_a_source_with_keypoints_pickles(make):
    source = pickle.loads(pickle.dumps(make(posed(), keypoints=True)))
    assert source[0]["keypoints"].ravel().tolist() == POINTS
    assert resumes_on(source, make(posed()))


def test_per_object_reads_no_sample_of_a_coco(make, tmp_path):
    people = [annotation(keypoints=POINTS), annotation(), annotation(keypoints=POINTS, iscrowd=1)]
    content = posed([*people, annotation(keypoints=POINTS, bbox=[4, 6, 0, 9]), people[0]])
    content["images"] = [image(height=0)]  # So a read needs the file.
    source = make(content, keypoints=True)
    (tmp_path / "a.png").unlink()
    objects = fl.PerObject(fl.Concat([source, fl.Subset(source, [0])]))
    assert (objects.indices.tolist(), objects.rows.tolist()) == ([0, 0, 1, 1], [0, 4, 0, 4])


def test_the_sheet_has_the_points_and_the_skeleton(make, sheet_of):
    source = fl.PerObject(make(posed(skeleton=[[2, 3]]), keypoints=True))
    with fl.Loader(source, [fl.CenterCrop(40)], batch_size=1) as loader:
        batch = loader.peek()
    drawn, bare = (
        tile(sheet_of(batch, side=320, **more), 0, 0, 320) for more in ({}, {"skeleton": []})
    )
    assert tuple(drawn[17 * 8, 8 * 8]) == color_of(0)
    assert tuple(drawn[14 * 8, 10 * 8]) != tuple(drawn[14 * 8 - 3, 10 * 8]) == color_of(1)
    rows, places = np.nonzero((drawn != bare).any(axis=-1))
    assert set(rows) == {14 * 8}
    assert 6 * 8 < places.min() < 7 * 8 < 9 * 8 < places.max() <= 10 * 8


def test_the_sheet_has_oriented_boxes(sheet_of):
    corners = np.array([[[[64, 14], [114, 64], [64, 114], [14, 64]]]])
    source = fl.Arrays(image=np.zeros((1, 128, 128, 3), np.uint8), oriented_boxes=corners)
    with fl.Loader(source, batch_size=1) as loader:
        places = np.argwhere((tile(sheet_of(loader.peek()), 0, 0) == color_of(0)).all(axis=-1))
    assert_allclose(np.abs(places - 64).sum(axis=1), 50, atol=2)
    assert len(places) > 200


def test_the_pose_examples_agree(make, run_program, build_dir, tmp_path):
    make(posed([annotation(keypoints=POINTS)] * 3))
    arguments = (tmp_path, tmp_path / "c.json", "cpu")
    python = run_program(sys.executable, EXAMPLES / "pose.py", *arguments)
    cpp = run_program(build_dir / "examples" / "example_pose", *arguments)
    assert (python.returncode, cpp.returncode) == (0, 0), python.stderr + cpp.stderr
    assert cpp.stdout == "trained on 9 points of 3 people\n"
    assert python.stdout == f"{cpp.stdout}image 1 has a nose at 8.0 12.0\n"


def test_captions_are_those_of_pycocotools(public_data):
    from pycocotools.coco import COCO

    arguments = (public_data / "coco-sample/images", public_data / "coco-sample/captions.json")
    oracle = COCO()
    oracle.dataset = json.loads(arguments[1].read_text())
    oracle.dataset.pop("categories", None)  # With those, it wants a category for each caption.
    oracle.createIndex()
    wanted = [(id, each["caption"]) for id in sorted(oracle.imgs) for each in oracle.imgToAnns[id]]
    source = fl.Coco(*arguments)
    data = columns(source, [fl.CenterCrop(8)])
    assert list(zip(data["image_id"], data["caption"], strict=True)) == wanted
    for index, (id, _) in enumerate(wanted):
        assert source.name(index).endswith(oracle.imgs[id]["file_name"])


def captioned(*pairs):
    entries = [{"image_id": id, "caption": text} for id, text in pairs]
    return {"images": [image("b"), image("c"), image("a")], "annotations": entries}


CAPTIONS = captioned(("c", "a bee"), ("a", "an\nant"), ("c", "une abeille \N{HONEYBEE}"))


def test_a_sample_for_each_caption_or_for_each_image(make):
    each, joined = make(CAPTIONS), pickle.loads(pickle.dumps(make(CAPTIONS, join_captions=True)))
    assert list(each[0]) == ["image", "caption", "image_id", "original_size"]
    assert columns(each)["caption"] == ["an\nant", "a bee", "une abeille \N{HONEYBEE}"]
    assert columns(each)["image_id"].tolist() == [0, 2, 2]
    assert columns(joined)["caption"] == ["an ant", "", "a bee\nune abeille \N{HONEYBEE}"]
    assert not resumes_on(each, joined)


def test_a_caption_counts_unless_it_is_that_of_a_box(make):
    entry = {"image_id": 1, "category_id": 17, "caption": "a bee"}
    assert make(document([entry]))[0]["caption"] == "a bee"
    mixed = make(document([annotation(caption="a wing"), entry]), skip_incomplete=True)
    assert mixed[0]["boxes"].tolist() == [[4, 6, 14, 26]]


STRAY = captioned(("a", "an ant"), ("z", "a zebra"))
# Bees 1 and 70000, and a stretch of the stuff "cat".
IDS = np.zeros((HEIGHT, WIDTH), np.int64)
IDS[:4], IDS[2:12, 5:9], IDS[20:, 30:] = 300, 1, 70000
SEGMENTS = [
    {"id": 70000, "category_id": 17, "bbox": [30, 20, 10, 10], "iscrowd": 1},
    {"id": 300, "category_id": 90, "bbox": [0, 0, 40, 4], "iscrowd": 0},
    {"id": 1, "category_id": 17, "bbox": [5, 2, 4, 10], "iscrowd": 0},
]


def panoptic(segments=SEGMENTS):
    entry = {"image_id": 1, "file_name": "1.png", "segments_info": segments}
    categories = [{"id": 17, "name": "bee", "isthing": 1}, {"id": 90, "name": "cat", "isthing": 0}]
    return document([entry], [image(1), image(2)], categories=categories)


def write_ids(path, ids=IDS, mode="RGB", **options):
    path.parent.mkdir(exist_ok=True)
    colours = Image.fromarray((ids[..., None] >> [0, 8, 16] & 255).astype(np.uint8))
    (colours.quantize(8) if mode == "P" else colours.convert(mode)).save(path, **options)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_panoptic_segments(make, tmp_path, mode):
    write_ids(tmp_path / "c/1.png", mode=mode)
    first, second = load(make(panoptic(), "instance"), [FLIP])
    assert_array_equal(first["masks"], [IDS[:, ::-1] == each["id"] for each in SEGMENTS])
    assert first["boxes"].tolist() == [[0, 20, 10, 30], [0, 0, 40, 4], [31, 2, 35, 12]]
    assert (first["thing"].tolist(), first["crowd"].tolist()) == ([1, 0, 1], [1, 0, 0])
    assert (first["labels"].tolist(), second["masks_count"]) == ([17, 90, 17], 0)
    first, second = load(make(panoptic(), "semantic", dense_labels=True))
    assert_array_equal(first["mask"], np.select([IDS == 0, IDS == 300], [0, 2], 1))
    assert not second["mask"].any()


def test_segment_ids_may_be_greys(make, tmp_path):
    (tmp_path / "c").mkdir()
    Image.fromarray(np.where(IDS == 70000, 0, IDS).astype(np.uint16)).save(tmp_path / "c/1.png")
    assert_array_equal(make(panoptic(SEGMENTS[1:]), "instance")[0]["masks"], [IDS == 300, IDS == 1])


def test_the_pictures_may_lie_elsewhere(make, tmp_path, site):
    assert len(make(panoptic())[0]["boxes"]) == 3
    with pytest.raises(fl.ConfigError, match=r"no .*c/1\.png.*segments="):
        make(panoptic(), "instance")
    write_ids(site.root / "ids/1.png")
    write_zip(tmp_path / "ids.zip", files_of(site.root))
    for place in (site.root / "ids", tmp_path / "ids.zip/ids", f"{site.url}/ids"):
        source = pickle.loads(pickle.dumps(make(panoptic(), "instance", segments=place)))
        assert_array_equal(load(source)[0]["masks"][1], IDS == 300)


@pytest.mark.parametrize(
    ("segments", "picture", "message"),
    [
        (SEGMENTS[1:], {}, "has the id 70000"),
        (SEGMENTS * 2, {}, "two of its segments have the id 70000"),
        (SEGMENTS, {"ids": IDS[1:]}, r"it is \(29, 40\)"),
        (SEGMENTS, {"format": "JPEG"}, "lossless"),
    ],
)
def test_a_picture_that_does_not_fit_is_a_bad_sample(make, tmp_path, segments, picture, message):
    write_ids(tmp_path / "c/1.png", **picture)
    with pytest.raises(fl.DataError, match=rf"c/1\.png: .*{message}"):
        load(make(panoptic(segments), "semantic"))


def test_what_is_incomplete_may_be_left_out(make, tmp_path):
    write_ids(tmp_path / "c/1.png")
    mask = make(panoptic(SEGMENTS[2:]), "semantic", skip_incomplete=True)[0]["mask"]
    assert_array_equal(mask, 17 * (IDS == 1))
    assert len(make(STRAY, skip_incomplete=True)) == 1
    short = posed([annotation(keypoints=POINTS[:3]), annotation(keypoints=POINTS)])
    assert len(make(short, keypoints=True, skip_incomplete=True)[0]["keypoints"]) == 1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (document(), {"keypoints": True}, 'none of its annotations has "keypoints"'),
        (document(), {"join_captions": True}, "no captions"),
        (document(), {"segments": "ids"}, "for panoptic files"),
        (CAPTIONS, {"masks": "instance"}, "only captions"),
        (panoptic(), {"keypoints": True}, "it is panoptic"),
        (panoptic([{"id": 1}]), {}, r"annotations\[0\]: segments_info\[0\].*category_id"),
        (STRAY, {}, r"images that it does not list, such as annotations\[1\]"),
        (captioned(("a", None)), {}, 'no "category_id", "caption" or'),
        (captioned(("a", ["one", "two"])), {}, "a string"),
        (document([annotation(), {"image_id": 1, "caption": ""}]), {}, "a file of its own"),
    ],
)
def test_a_file_that_is_not_what_the_arguments_say(make, content, options, message):
    with pytest.raises(fl.ConfigError, match=message):
        make(content, **options)


@pytest.mark.parametrize(
    ("content", "flags", "samples"),
    [
        (posed([annotation(keypoints=POINTS)] * 2), ["--keypoints"], 1),
        (posed([annotation(keypoints=POINTS)] * 2), ["--keypoints", "--per-object"], 2),
        (CAPTIONS, [], 3),
        (panoptic(), ["--coco-masks", "instance", "--segments", "ids"], 2),
    ],
)
def test_the_commands(make, tmp_path, monkeypatch, capsys, content, flags, samples):
    make(content)
    write_ids(tmp_path / "ids/1.png")
    monkeypatch.chdir(tmp_path)
    given = [".", "--coco", "c.json", *flags]
    assert main(["check", *given, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["samples"] == samples
    recipe = "pose" if "--keypoints" in flags else "train"
    assert main(["preview", *given, "--recipe", recipe]) == 0
    assert capsys.readouterr().out.count("a.png") == samples
