"""Boxes, masks and `transform` stay on drawn shapes, through each op and through chains of them."""

import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import feedline as fl
from shapes import CLASSES, write_shapes

EXAMPLES = Path(__file__).parents[2] / "examples"

VIEWS = [
    fl.RandomResizedCrop((90, 110), (0.5, 1)),
    fl.Resize(100, "nearest"),
    fl.Resize((140, 100), "bicubic"),
    fl.CenterCrop((100, 141)),
    fl.RandomCrop(100, 9, pad_if_needed=True),
    fl.RandomHorizontalFlip(),
    fl.RandomVerticalFlip(),
    fl.Pad((7, -11, 0, 20)),
    fl.RandomZoomOut(side_range=(1, 1.5), p=0.8),
    fl.Letterbox(128),
    fl.RandomResize(80, 150),
    fl.RandomShortestSize([90, 130], 180),
    fl.ScaleJitter((150, 150), (0.7, 1.3)),
    fl.RandomIoUCrop(0.6),
]
WARPS = [
    fl.RandomRotation(180),
    fl.RandomRotation(180, "bicubic", expand=True),
    fl.RandomRotation(20, expand=True, center=(10, 30)),
    fl.RandomAffine(30, (0.2, 0.2), (0.7, 1.3), (-15, 15, -15, 15), "bilinear"),
    fl.RandomPerspective(0.4, p=0.9),
]
CHAINS = [random.Random(seed).sample(VIEWS + WARPS, 4) for seed in range(16)]
each_list = pytest.mark.parametrize(
    "ops",
    [[], *([op] for op in VIEWS + WARPS), *CHAINS],
    ids=lambda ops: "-".join(type(op).__name__ for op in ops),
)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"))


def open_coco(shapes, masks="instance"):
    return fl.Coco(shapes / "images", shapes / "instances.json", masks=masks)


def open_folders(shapes):
    return fl.SegmentationFolder(shapes / "images", shapes / "masks")


def samples(source, ops):
    with fl.Loader(source, ops, batch_size=1, layout="NHWC", seed=3) as loader:
        for batch in loader:
            yield {name: value[0] for name, value in batch.to_numpy().items()}


def drawn(sample, label):
    return sample["image"][..., label - 1] > 130


def assert_covers(mask, shape, reach):
    """They may differ only within `reach` pixels of an outline."""
    for first, second in ((mask, shape), (shape, mask)):
        assert not (ndimage.binary_erosion(first, iterations=reach) & ~second).any()


@each_list
def test_boxes_instance_masks_and_transform(shapes, ops):
    reach = 2 if len(ops) < 2 else 3
    objects = 0
    for sample in samples(open_coco(shapes), [*ops, fl.SanitizeBoundingBoxes()]):
        original = np.asarray(Image.open(shapes / "masks" / f"{sample['image_id']:03}.png"))
        rows = zip(sample["boxes"], sample["labels"], sample["masks"], strict=True)
        for box, label, mask in list(rows)[: sample["boxes_count"]]:
            shape = drawn(sample, label)
            assert_covers(mask > 0, shape, reach)
            places = np.argwhere(shape)[:, ::-1] + 0.5
            if len(places) == 0:
                continue
            objects += 1
            margins = np.r_[places.min(axis=0) - box[:2], box[2:] - places.max(axis=0)]
            assert margins.min() > -reach

            back = np.c_[places, np.ones(len(places))] @ np.linalg.inv(sample["transform"]).T
            columns_and_rows = (back[:, :2] / back[:, 2:]).T.astype(int)
            distances = ndimage.distance_transform_edt(original != label)
            assert (
                ndimage.map_coordinates(distances, columns_and_rows[::-1], order=0, cval=99).max()
                < reach + 1
            )

            # A warp widens a box, and so does a crop that takes only the shape's extreme.
            zoom = abs(np.linalg.det(sample["transform"]))
            if not set(ops) & set(WARPS) and len(places) > 0.99 * zoom * (original == label).sum():
                assert margins.max() < 3 * max(1, zoom)
    assert objects > 20


@each_list
def test_semantic_masks(shapes, ops):
    area = 0
    needs_boxes = any(isinstance(op, fl.RandomIoUCrop) for op in ops)
    source = open_coco(shapes, "semantic") if needs_boxes else open_folders(shapes)
    # COCO's way of filling a polygon differs from that of our drawing by up to a pixel.
    reach = (1 if len(ops) < 2 else 2) + needs_boxes
    for sample in samples(source, ops):
        for label in CLASSES:
            assert_covers(sample["mask"] == label, drawn(sample, label), reach)
        area += np.count_nonzero(sample["mask"])
    assert area > 4000


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
def test_masks_are_mirrored_as_the_image_is(shapes, mode):
    ops = [fl.CenterCrop(70), fl.Pad((30, 150), padding_mode=mode)]
    for sample in samples(open_folders(shapes), ops):
        for label in CLASSES:
            np.testing.assert_array_equal(sample["mask"] == label, drawn(sample, label))


def test_transform_takes_boxes_back_to_the_annotations(shapes):
    annotations = json.loads((shapes / "instances.json").read_text())["annotations"]
    ops = [fl.RandomZoomOut(), fl.RandomHorizontalFlip(), fl.Letterbox(64)]
    found = []
    for sample in samples(open_coco(shapes), ops):
        back = np.linalg.inv(sample["transform"])
        corners = sample["boxes"].reshape(-1, 2, 2) @ back[:2, :2].T + back[:2, 2]
        found += np.c_[corners.min(axis=1), np.ptp(corners, axis=1)].tolist()
    np.testing.assert_allclose(found, [entry["bbox"] for entry in annotations], atol=1e-3)


DETECTION = [
    fl.RandomPhotometricDistort(),
    fl.RandomZoomOut(),
    fl.RandomIoUCrop(),
    fl.RandomAffine(10, shear=5),
    fl.Letterbox(48),
    fl.SanitizeBoundingBoxes(),
    fl.Normalize(0.5, 0.25),
]
SEGMENTATION = [
    fl.ScaleJitter(64),
    fl.RandomPerspective(fill={"mask": 255}),
    fl.RandomCrop(48, pad_if_needed=True, fill={"mask": 255}),
    fl.RandomHorizontalFlip(),
]


@pytest.mark.parametrize(
    ("open_source", "ops"), [(open_coco, DETECTION), (open_folders, SEGMENTATION)]
)
def test_a_recipe_is_repeatable_and_resumes(shapes, open_source, ops):
    def make(**options):
        return fl.Loader(open_source(shapes), ops, batch_size=3, shuffle=True, seed=5, **options)

    def contents(batches):
        return [{name: x.tobytes() for name, x in batch.to_numpy().items()} for batch in batches]

    with make(threads=1) as plain, make(threads=4, prefetch=5) as busy, make() as resumed:
        first, second = contents(plain), contents(plain)
        assert first != second
        assert contents(busy) == first
        batches = iter(busy)
        assert contents([next(batches), next(batches)]) == second[:2]
        resumed.load_state_dict(json.loads(json.dumps(busy.state_dict())))
        assert contents(resumed) == second[2:]


def test_the_detection_examples_agree(run_program, build_dir, shapes):
    arguments = (shapes / "images", shapes / "instances.json", "cpu")
    python = run_program(sys.executable, EXAMPLES / "detection.py", *arguments)
    cpp = run_program(build_dir / "examples" / "example_detection", *arguments)
    assert (python.returncode, cpp.returncode) == (0, 0), python.stderr + cpp.stderr
    assert cpp.stdout.endswith(" objects in 16 images\n")
    box = json.loads((shapes / "instances.json").read_text())["annotations"][0]["bbox"]
    assert python.stdout == (
        f"{cpp.stdout}mapped 48 boxes back to their files\n"
        f"image 0 has one at {' '.join(f'{number:.1f}' for number in box)}\n"
    )


def test_the_python_segmentation_example(run_program, tmp_path):
    folders = (write_shapes(tmp_path, 6) / "images", tmp_path / "masks")
    done = run_program(sys.executable, EXAMPLES / "segmentation.py", *folders, 4, "cpu")
    assert done.returncode == 0, done.stderr
    first, second = (float(line.split()[-1]) for line in done.stdout.splitlines())
    assert second < first


def test_the_cpp_segmentation_example(run_program, build_dir, shapes):
    program = build_dir / "examples" / "example_segmentation"
    done = run_program(program, shapes / "images", shapes / "masks", "cpu")
    assert done.returncode == 0, done.stderr
    areas = {line.split()[1]: int(line.split()[2]) for line in done.stdout.splitlines()}
    assert list(areas) == ["0:", "1:", "2:", "3:", "255:"]
    assert sum(areas.values()) == 16 * 480 * 480
