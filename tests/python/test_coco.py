import json
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import feedline as fl
from contents import resumes_on

HEIGHT, WIDTH = 30, 40
CATEGORIES = [{"id": 90, "name": "cat"}, {"id": 3, "name": "ant"}, {"id": 17, "name": "bee"}]

# pycocotools hands NumPy 2 an old kind of array.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def image(id=1, **changes):
    return {"id": id, "file_name": "a.png", "height": HEIGHT, "width": WIDTH, **changes}


def annotation(**changes):
    square = [[4, 6, 14, 6, 14, 26, 4, 26]]
    usual = {"id": 1, "image_id": 1, "category_id": 17, "iscrowd": 0, "bbox": [4, 6, 10, 20]}
    return {**usual, "segmentation": square, **changes}


def document(annotations=None, images=None, **more):
    annotations = [annotation()] if annotations is None else annotations
    images = [image()] if images is None else images
    return {"images": images, "annotations": annotations, "categories": CATEGORIES, **more}


@pytest.fixture
def make(tmp_path, write_photo):
    write_photo(tmp_path / "a.png", (HEIGHT, WIDTH))

    def make(content, *arguments, **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / "c.json").write_bytes(text.encode() if isinstance(text, str) else text)
        return fl.Coco(tmp_path, tmp_path / "c.json", *arguments, **options)

    return make


def samples(source, ops=()):
    """Each with its fields cut to its own number of boxes."""
    with fl.Loader(source, ops, batch_size=1, layout="NHWC") as loader:
        for batch in loader:
            row = {name: rows[0] for name, rows in batch.to_numpy().items()}
            yield {
                name: value[: row[f"{name}_count"]] if f"{name}_count" in row else value
                for name, value in row.items()
            }


def assert_as_pycocotools(images, file):
    theirs = pytest.importorskip("pycocotools.coco").COCO(file)
    ours = (
        samples(fl.Coco(images, file, masks, box_masks=True)) for masks in ("instance", "semantic")
    )
    for id, sample, semantic in zip(sorted(theirs.imgs), *ours, strict=True):
        about, annotations = theirs.imgs[id], theirs.imgToAnns[id]
        size = [about["height"], about["width"]]
        corners = [(x, y, x + w, y + h) for x, y, w, h in (a["bbox"] for a in annotations)]
        assert (sample["image_id"], sample["original_size"].tolist()) == (id, size)
        assert_array_equal(sample["image"], Image.open(images / about["file_name"]).convert("RGB"))
        assert_array_equal(sample["boxes"], np.float32(corners).reshape(-1, 4), strict=True)
        assert sample["labels"].tolist() == [a["category_id"] for a in annotations]
        assert sample["crowd"].tolist() == [a["iscrowd"] for a in annotations]
        labels = np.zeros(size, np.int64)
        for mask, each in zip(sample["masks"], annotations, strict=True):
            if (expected := theirs.annToMask(each)).any():
                assert_array_equal(mask, expected, str(each), strict=True)
            labels[mask == 1] = each["category_id"]
        assert_array_equal(semantic["mask"], labels, strict=True)


def test_the_public_sample_is_as_pycocotools_has_it(public_data):
    folder = public_data / "coco-sample"
    assert_as_pycocotools(folder / "images", folder / "instances.json")


def random_polygon(random):
    """Tangled, often partly outside, and with corners on whole pixels, on ties and anywhere."""
    reach = random.choice([0.1, 0.5, 0.7, 20]) * WIDTH
    corners = WIDTH / 2 + random.uniform(-reach, reach, (random.integers(3, 12), 2))
    corners = corners.round(random.choice([0, 1, 2, 9]))
    return corners.repeat(random.integers(1, 3, len(corners)), axis=0).ravel().tolist()


def random_rle(random):
    from pycocotools import mask as rle

    cuts = np.sort(random.integers(0, HEIGHT * WIDTH + 1, random.choice([0, 1, 4, 300])))
    counts = np.diff([0, *cuts, HEIGHT * WIDTH]).tolist()
    if random.random() < 0.5:
        plain = {"size": [HEIGHT, WIDTH], "counts": counts}
        counts = rle.frPyObjects(plain, HEIGHT, WIDTH)["counts"].decode()
    return {"size": [HEIGHT, WIDTH], "counts": counts}


def test_random_shapes_are_as_pycocotools_has_them(make, tmp_path):
    """The file is large enough to be parsed in several pieces."""
    pytest.importorskip("pycocotools")
    random = np.random.default_rng(0)
    ids = random.permutation(1000)[:60].tolist()
    annotations = [
        annotation(
            id=number,
            image_id=int(random.choice(ids[5:])),
            category_id=int(random.choice([3, 17, 90] if number % 99 else [70000])),
            bbox=random.uniform(0, 30, 4).round(2).tolist(),
            iscrowd=int(number % 5 == 0),
            segmentation=[random_polygon(random) for _ in range(random.integers(1, 4))]
            if number % 5
            else random_rle(random),
        )
        for number in range(3000)
    ]
    make(document(annotations, [image(id) for id in ids]))
    assert (tmp_path / "c.json").stat().st_size > 1e6
    assert_as_pycocotools(tmp_path, tmp_path / "c.json")


def test_ids_are_kept_or_made_dense(make):
    content = document([annotation(category_id=90), annotation(category_id=3)])
    kept, dense = make(content), make(content, dense_labels=True)
    assert kept.categories == {3: "ant", 17: "bee", 90: "cat"}
    for source, labels in ((kept, [90, 3]), (dense, [2, 0])):
        assert next(samples(source))["labels"].tolist() == labels
        assert [source.classes[label] for label in labels] == ["cat", "ant"]
    assert dense.category_ids == [3, 17, 90]


def test_a_semantic_mask_keeps_zero_for_the_background(make):
    content = document([annotation(category_id=0)], categories=[{"id": 0, "name": "ant"}])
    with pytest.raises(fl.ConfigError, match="dense_labels=True"):
        make(content, "semantic")
    source = make(content, "semantic", dense_labels=True)
    assert np.bincount(next(samples(source))["mask"].ravel()).tolist() == [1000, 200]
    assert (source.category_ids, source.classes) == ([None, 0], ["N/A", "ant"])


def test_a_batch_is_padded_and_an_image_may_have_no_boxes(make):
    content = document([annotation(), annotation(iscrowd=1)], [image(1), image(2)])
    with fl.Loader(make(content, "instance"), batch_size=2) as loader:
        batch = loader.peek().to_numpy()
    assert batch["boxes_count"].tolist() == [2, 0]
    assert batch["labels"].tolist() == [[17, 17], [-1, -1]]
    assert batch["crowd"].tolist() == [[False, True], [False, False]]
    assert batch["masks"].sum((2, 3)).tolist() == [[200, 200], [0, 0]]


def test_a_file_with_no_annotations(make):
    assert next(samples(make({"images": [image()]}, "instance")))["boxes"].shape == (0, 4)


def test_the_transform_maps_boxes_back(make):
    ops = [fl.Resize((60, 120)), fl.RandomHorizontalFlip(1.0)]
    sample = next(samples(make(document(), "instance"), ops))
    assert sample["boxes"].tolist() == [[78, 12, 108, 52]]
    assert sample["masks"].sum() == sample["masks"][0, 12:52, 78:108].sum() == 1200
    assert sample["original_size"].tolist() == [HEIGHT, WIDTH]
    assert_allclose(np.linalg.inv(sample["transform"]) @ [108, 12, 1], [4, 6, 1], atol=1e-4)


def test_the_orientation_that_matches_the_annotated_size_is_used(make, tmp_path):
    stored, exif = Image.open(tmp_path / "a.png"), Image.Exif()
    exif[0x0112] = 6
    stored.save(tmp_path / "turned.jpg", exif=exif)
    pixels = np.asarray(Image.open(tmp_path / "turned.jpg"))

    def annotated_as(height, width):
        about = image(file_name="turned.jpg", height=height, width=width)
        return next(samples(make(document(images=[about]), "instance")))

    for expected in (pixels, np.rot90(pixels, -1)):
        sample = annotated_as(*expected.shape[:2])
        assert_array_equal(sample["image"], expected)
        assert sample["boxes"].tolist() == [[4, 6, 14, 26]]
        assert sample["masks"][0, 6:26, 4:14].all()
    with pytest.raises(fl.DataError, match=r"turned\.jpg.*41x30"):
        annotated_as(30, 41)


CLEAN = json.dumps(document())


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + json.dumps(document(), indent="\t").replace("\n", "\r\n") + "\r\n",
        json.dumps(document(), sort_keys=True, separators=(",", ":")),
        document(info={"images": ['"]}\\', {}], "NaN": "Infinity"}),
        document([annotation(area=float("nan"), score=float("-inf"))]),
        document([annotation(image_id="1", category_id=17.0, bbox=["4", "6.0", 1e1, 20])]),
        document([annotation(iscrowd=False)], [image(height=30.0, width="40")]),
        document([annotation(iscrowd=None, segmentation=[4, 6, 14, 6, 14, 26, 4, 26])]),
        document(images=[image(file_name=".\\a.png")]),
        document(images=[image(), image()]),
        document(images=[image(height=None, width=None)]),
        document(images=[image(height=0, width=-1)]),
        document([annotation(bbox=None)]),
        document([annotation(bbox=[])]),
        document([annotation(bbox=[0, 0, 0, 0])]),
        document(images=[image(file_name=None, coco_url="anywhere/./a.png")]),
    ],
    ids=range(15),
)
def test_files_as_converters_write_them(make, content):
    clean, other = (next(samples(make(each, "instance"))) for each in (CLEAN, content))
    for name, value in clean.items():
        assert_array_equal(other[name], value)


@pytest.mark.parametrize(
    ("changes", "masks"),
    [
        ({"image_id": 8}, None),
        ({"image_id": "other"}, None),
        ({"bbox": [], "segmentation": []}, None),
        ({"segmentation": [[]]}, "instance"),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [1200]}}, "semantic"),
    ],
)
def test_annotations_are_left_out_only_when_asked(make, changes, masks):
    content = document([annotation(), annotation(category_id=3, **changes)])
    with pytest.raises(
        fl.ConfigError, match=r"1 of its 2 .*annotations\[1\].*skip_incomplete=True"
    ):
        make(content, masks)
    source = pickle.loads(pickle.dumps(make(content, masks, skip_incomplete=True)))
    assert next(samples(source))["labels"].tolist() == [17]


def test_a_box_can_stand_in_for_a_segmentation(make):
    content = document([annotation(segmentation=None), annotation()])
    with pytest.raises(fl.ConfigError, match="box_masks=True"):
        make(content, "instance")
    source = pickle.loads(pickle.dumps(make(content, "instance", box_masks=True)))
    assert_array_equal(*next(samples(source))["masks"])


@pytest.mark.parametrize(
    ("polygon", "pixels"),
    [
        ([4.6, 6.6, 4.95, 6.6, 4.95, 6.95], [[6, 4]]),
        ([4, 6], [[6, 4]]),
        ([40, 30, 40, 30, 40, 30], [[29, 39]]),
        ([4, 6, 7, 6.2, 4, 6.2], [[6, 4], [6, 5], [6, 6]]),
        ([4, -5, 4, 2], [[0, 4], [1, 4]]),
        ([1, 1, 3, 3, 1, 1], [[1, 1], [2, 2]]),
        ([50, 5, 60, 5, 60, 9], []),
    ],
)
def test_a_polygon_too_thin_for_a_pixel_covers_those_that_it_touches(make, polygon, pixels):
    source = make(document([annotation(segmentation=[polygon])]), "instance")
    assert np.argwhere(next(samples(source))["masks"][0]).tolist() == pixels


@pytest.mark.parametrize("masks", [None, "instance"])
def test_boxes_of_run_length_masks_are_as_pycocotools_has_them(make, masks):
    rle = pytest.importorskip("pycocotools.mask")
    random = np.random.default_rng(0)
    planes = random.random((HEIGHT, WIDTH, 40)) < np.geomspace(0.002, 0.9, 40)
    planes[7, 9] = True
    shapes = rle.encode(np.asfortranarray(planes, np.uint8))
    annotations = [
        annotation(bbox=[], segmentation=shape | {"counts": shape["counts"].decode()})
        for shape in shapes
    ]
    boxes = next(samples(make(document(annotations, [image(width=None)]), masks)))["boxes"]
    assert_array_equal(np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], rle.toBbox(shapes))


def test_an_image_of_no_stated_size_is_annotated_upright(make, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(tmp_path / "a.png").save(tmp_path / "b.jpg", exif=exif)
    sample = next(samples(make(document(images=[{"id": 1, "file_name": "b.jpg"}]), "instance")))
    assert sample["original_size"].tolist() == [WIDTH, HEIGHT]
    assert sample["masks"].shape[1:] == sample["image"].shape[:2] == (WIDTH, HEIGHT)


def test_ids_may_be_names(make):
    ids = ["2008_08", "007", 2**64 - 1, "1e3", 1000]
    categories = [{"id": "n02", "name": "bee"}, {"id": "n01"}]
    annotations = [annotation(image_id=id, category_id="n02") for id in ids[:2]]
    content = document(annotations, [*map(image, ids)], categories=categories)
    source = pickle.loads(pickle.dumps(make(content)))
    found = {
        source.image_ids[each["image_id"]]: each["labels"].tolist() for each in samples(source)
    }
    assert found == {"007": [2], "1000": [], str(2**64 - 1): [], "1e3": [], "2008_08": [2]}
    assert (source.classes[2], source.category_ids[2]) == ("bee", "n02")
    assert source.categories == {"n01": "n01", "n02": "bee"}
    assert make(CLEAN).image_ids is None


@pytest.fixture
def make_split(tmp_path, write_photo):
    """Each has one cat."""
    write_photo(tmp_path / "a.png", (HEIGHT, WIDTH))

    def make(name, categories, padding="", **options):
        cat = next(id for id, category in categories.items() if category == "cat")
        listed = [{"id": id, "name": category} for id, category in categories.items()]
        content = document([annotation(category_id=cat)], categories=listed, info=padding)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
        return fl.Coco(tmp_path, tmp_path / name, **options)

    return make


def test_classes_align_files_that_number_categories_differently(make_split):
    one = make_split("one.json", {1: "ant", 5: "cat", 6: "dog"})
    categories = {1: "cat", 2: "ant", 3: "unused"}
    with pytest.raises(fl.ConfigError, match="classes="):
        fl.Concat([one, make_split("two.json", categories)])
    two = pickle.loads(pickle.dumps(make_split("two.json", categories, classes=one.classes)))
    assert [each["labels"].tolist() for each in samples(fl.Concat([one, two]))] == [[5], [5]]
    assert two.category_ids == [None, 2, None, None, None, 1, None]
    for classes, masks, fault in [
        (["ant"], None, '"cat", which is not among the classes'),
        (["cat"], "semantic", "background first"),
        (["cat", "ant", "cat"], None, "twice"),
    ]:
        with pytest.raises(fl.ConfigError, match=fault):
            make_split("two.json", categories, classes=classes, masks=masks)


@pytest.mark.parametrize(
    ("train", "val", "padding"),
    [
        ("train/all.json", "valid/all.json", 0),
        ("instances_train2017.json", "instances_val2017.json", 5_000_000),
    ],
)
def test_splits_side_by_side_agree_or_are_refused(make_split, train, val, padding):
    first = make_split(train, {1: "ant", 2: "bee", 3: "cat"}, " " * padding)

    def label(categories, **options):
        return next(samples(make_split(val, categories, **options)))["labels"].item()

    assert label({1: "ant", 3: "cat"}) == 3
    assert label({1: "ant", 3: "cat"}, dense_labels=True) == 2
    assert label({1: "ant", 2: "cat"}) == 3
    renumbered = make_split(val, {1: "ant", 2: "cat"})
    assert (renumbered.classes, renumbered.category_ids) == (first.classes, [None, 1, None, 2])
    assert label({1: "ant", 2: "cat"}, classes=["N/A", "ant", "cat"]) == 2
    with pytest.raises(fl.ConfigError, match=r'"cat" has the label 2 here, and 3 in .*classes='):
        label({2: "cat", 3: "dog"})
    with pytest.raises(fl.ConfigError, match='label 0 is "ape" here, and "ant"'):
        label({1: "ape", 2: "bee", 3: "cat"}, dense_labels=True)


def with_rle(counts, size=(HEIGHT, WIDTH)):
    return document([annotation(segmentation={"size": size, "counts": counts})])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "it is empty"),
        ("<html>", "not a JSON object"),
        ([annotation()], "a file of results"),
        (CLEAN[:-30], "cut short"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.replace("bee", "bée").encode("latin-1"), "at byte .*UTF-8"),
        (CLEAN + CLEAN, f"not valid JSON at byte {len(CLEAN) + 1}:"),
        ('{"a": [' + "{}," * 200_000 + "?]}", "not valid JSON at byte 600008:"),
        ('{"a":' + "[" * 1_000_000, "nested deeper than the limit of 100"),
        ({"annotations": []}, 'no "images"'),
        ({"images": {"1": image()}}, '"images" has .* a list should be'),
        (document(images=[image(), image(file_name="b.png")]), "both have the id 1"),
        (document(images=[image(), image([2])]), r"images\[1\] \(id \[2\]\).*an integer or a name"),
        (document(images=[image(height="tall")]), '"height" has "tall"'),
        (document([annotation(bbox=None, segmentation=None)]), 'has a "bbox" or a "segmentation"'),
        (document([annotation(category_id="bee")]), 'the id of none of the "categories"'),
        (document([annotation(bbox=[1, 2, 3, 4, 5])]), "a list of 4 numbers"),
        (document([annotation(bbox=[1, 2, 3, float("nan")])]), "has NaN.*a finite number"),
        (document([annotation(category_id=2.5)]), "has 2.5, where an integer"),
        (document([annotation(category_id=4)]), "category 4, which is not among"),
        (document([annotation(segmentation=[[0, 0, 1e30, 0, 1, 1]])]), "far off any image"),
        (document([annotation(segmentation=None)]), "Leave masks out"),
        (document(categories=[*CATEGORIES, {"id": 3, "name": "dog"}]), 'same id as "ant"'),
        (with_rle([1201, -1]), "a run of -1"),
        (with_rle("1o"), "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(make, content, complaint):
    with pytest.raises(fl.ConfigError, match=rf"c\.json: .*{complaint}"):
        make(content, "instance", dense_labels=True)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (with_rle([600, 600], (WIDTH, HEIGHT)), "mask is 30x40, and the image is 40x30"),
        (with_rle([600, 601]), "has 1201 pixels"),
        (document(images=[image(height=10**5, width=10**5)]), "limit of 250 megapixels"),
        (document([annotation()] * 12, [image(height=10**4, width=10**4)]), "limit of 1 GiB"),
        (document(images=[image(file_name="gone.png")]), "No such file"),
    ],
)
def test_a_bad_sample(make, content, complaint):
    with pytest.raises(fl.DataError, match=rf"\.png.*{complaint}"):
        next(samples(make(content, "instance")))


def test_the_limit_on_nesting_can_be_changed(make):
    def nested(depth):
        return CLEAN[:-1] + ', "a":' + "[" * (depth - 1) + "1" + "]" * (depth - 1) + "}"

    make(nested(100))
    with pytest.raises(fl.ConfigError, match="nested deeper"):
        make(nested(101))
    fl.set_limits(max_json_depth=1000)
    try:
        make(nested(1000))
    finally:
        fl.set_limits(max_json_depth=100)


def test_wrong_arguments(make, tmp_path):
    with pytest.raises(fl.ConfigError, match=r"masks.*instance.*semantic"):
        make(CLEAN, "panoptic")
    with pytest.raises(fl.ConfigError, match=r"c\.json is no folder"):
        fl.Coco(tmp_path / "c.json", tmp_path)
    with pytest.raises(fl.ConfigError, match=r"d\.json: .*No such file"):
        fl.Coco(tmp_path, tmp_path / "d.json")


def test_pickles_and_resumes_on_a_copy(make, tmp_path, tmp_path_factory):
    source = make(CLEAN, "semantic", dense_labels=True)
    unpickled = pickle.loads(pickle.dumps(source))
    assert repr(unpickled) == f"Coco('{tmp_path}/c.json'): 1 images in 3 categories"
    assert next(samples(unpickled))["mask"].max() == 2
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)
    assert resumes_on(make(CLEAN), fl.Coco(copy, copy / "c.json"))
    assert not resumes_on(make(CLEAN), make(document([annotation(bbox=[4, 6, 10, 21])])))
