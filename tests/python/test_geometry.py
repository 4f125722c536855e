"""Geometric ops against torchvision's functional forms. docs/geometry.md states the tolerances."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as tv

import feedline as fl

FILTERS = ["nearest", "bilinear", "bicubic"]
SIZES = [(61, 83), (300, 274)]
FILL = {"image": (10, 120, 250), "mask": -7}


class Scene:
    """An image with a mask, whose every pixel is different, and boxes."""

    def __init__(self, image):
        self.image = image
        self.size = height, width = image.shape[:2]
        self.mask = np.arange(1, 1 + height * width, dtype=np.int32).reshape(self.size)
        shares = [[0, 0, 1, 1], [0.1, 0.2, 0.4, 0.9], [0.45, 0.4, 0.6, 0.5], [0.8, 0, 1, 0.3]]
        self.boxes = np.float32(shares) * np.float32([width, height] * 2)

    def through(self, ops, count=1):
        fields = {"image": self.image, "mask": self.mask, "boxes": self.boxes}
        rows = {name: np.broadcast_to(x, (count, *x.shape)) for name, x in fields.items()}
        with fl.Loader(fl.Arrays(**rows), ops, batch_size=1, layout="NHWC") as loader:
            return [{name: x[0] for name, x in batch.to_numpy().items()} for batch in loader]

    def expect(self, function, interpolation=None, fill=None, **arguments):
        """What `function` makes of the image in Pillow, and of the mask and boxes as tensors."""
        for_image, for_mask = {}, {}
        if interpolation:
            for_image["interpolation"] = interpolation
            for_mask["interpolation"] = "nearest-exact" if function is tv.resize else "nearest"
        if fill:
            for_image["fill"], for_mask["fill"] = fill["image"], fill["mask"]
        for_boxes = {name: value for name, value in arguments.items() if name != "padding_mode"}
        boxes = tv_tensors.BoundingBoxes(self.boxes.copy(), format="XYXY", canvas_size=self.size)
        return {
            "image": np.asarray(function(Image.fromarray(self.image), **arguments, **for_image)),
            "mask": function(tv_tensors.Mask(self.mask), **arguments, **for_mask).numpy(),
            "boxes": function(boxes, **for_boxes).numpy(),
        }


@pytest.fixture(params=SIZES, ids=str)
def scene(request, tmp_path, write_photo):
    return Scene(np.array(Image.open(write_photo(tmp_path / "photo.png", request.param))))


def assert_close(ours, theirs, levels=0, image_strays=0.0, mask_strays=0.0, box_pixels=1e-3):
    """All but a share of strays must be within `levels` in the image, and equal in the mask."""
    assert ours["image"].shape == theirs["image"].shape
    differences = np.abs(ours["image"].astype(int) - theirs["image"]).max(axis=-1)
    assert np.mean(differences > levels) <= image_strays
    assert np.mean(ours["mask"] != theirs["mask"]) <= mask_strays
    if "boxes" in theirs:
        np.testing.assert_allclose(ours["boxes"], theirs["boxes"], atol=box_pixels)


def assert_warped_alike(ours, theirs, interpolation, **more):
    levels, strays = (0, 0.005) if interpolation == "nearest" else (1, 0.0005)
    assert_close(ours, theirs, levels, strays, 0.005, **more)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_pad(scene, mode):
    for padding in ([3], [0, 9], [1, 20, 7, 0], [-9, 4, 5, -12]):
        [ours] = scene.through([fl.Pad(padding, FILL, mode)])
        fill = FILL if mode == "constant" else None
        assert_close(ours, scene.expect(tv.pad, fill=fill, padding=padding, padding_mode=mode))


def test_pad_that_leaves_nothing_says_so(scene):
    with pytest.raises(fl.DataError, match="leaves nothing"):
        scene.through([fl.Pad((-200, 0))])


def test_random_zoom_out(scene):
    for ours in scene.through([fl.RandomZoomOut(FILL, p=1)], 4):
        left, top, right, bottom = ours["boxes"][0].astype(int).tolist()
        height, width = ours["mask"].shape
        padding = [left, top, width - right, height - bottom]
        assert_close(ours, scene.expect(tv.pad, fill=FILL, padding=padding))


@pytest.mark.parametrize("interpolation", FILTERS)
def test_random_rotation(scene, interpolation):
    for angle, expand, center in itertools.product([-33.3, 201.7], [False, True], [None, [9, 40]]):
        [ours] = scene.through(
            [fl.RandomRotation((angle, angle), interpolation, expand, center, FILL)]
        )
        arguments = {"angle": angle, "expand": expand, "center": center}
        theirs = scene.expect(tv.rotate, interpolation, FILL, **arguments)
        if expand:
            # Here torchvision's own masks and boxes stray from Pillow's image.
            theirs["mask"] = np.asarray(
                tv.rotate(Image.fromarray(scene.mask), fill=-7, **arguments)
            )
        if expand and center:
            del theirs["boxes"]  # They leave the image altogether. test_alignment.py checks ours.
        assert_warped_alike(ours, theirs, interpolation, box_pixels=1 if expand else 1e-3)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_right_angles_lose_nothing(scene, interpolation):
    for turns in range(-1, 5):
        [ours] = scene.through([fl.RandomRotation([90 * turns] * 2, interpolation, expand=True)])
        np.testing.assert_array_equal(ours["image"], np.rot90(scene.image, turns))
        np.testing.assert_array_equal(ours["mask"], np.rot90(scene.mask, turns))


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize(
    ("angle", "scale", "shear", "center"),
    [(0, 1, [0, 0], None), (21, 0.61, [0, 0], None), (-100, 1.7, [17, -26], [35, 31.5])],
)
def test_random_affine(scene, interpolation, angle, scale, shear, center):
    height, width = scene.size
    pivot = center or [width / 2, height / 2]
    scene.boxes[0] = pivot * 2  # Only the shift moves it.
    shears = np.repeat(shear, 2)
    op = fl.RandomAffine([angle] * 2, (0.1, 0.1), [scale] * 2, shears, interpolation, FILL, center)
    for ours in scene.through([op], 2):
        shift = np.round(ours["boxes"][0, :2] - pivot).tolist()
        arguments = {"angle": angle, "scale": scale, "shear": shear, "center": center}
        theirs = scene.expect(tv.affine, interpolation, FILL, translate=shift, **arguments)
        assert_warped_alike(ours, theirs, interpolation)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_random_perspective(scene, interpolation):
    bottom, right = np.subtract(scene.size, 1).tolist()
    starts = [[0, 0], [right, 0], [right, bottom], [0, bottom]]
    scene.boxes = np.float32([*np.tile(starts, 2), *scene.boxes])
    for ours in scene.through([fl.RandomPerspective(0.6, 1, interpolation, FILL)], 4):
        ends = np.round(ours["boxes"][:4, :2]).astype(int).tolist()
        assert ends != starts
        theirs = scene.expect(
            tv.perspective, interpolation, FILL, startpoints=starts, endpoints=ends
        )
        assert_warped_alike(ours, theirs, interpolation)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 2), (3, 4), (40, 50)])
def test_random_perspective_never_folds_the_image(size):
    scene = Scene(np.zeros((*size, 3), np.uint8))
    for ours in scene.through([fl.RandomPerspective(1, p=1)], 200):
        left, top, right, bottom = ours["boxes"][0]
        rows, columns = np.nonzero(ours["mask"])
        assert np.all((left <= columns + 0.5) & (columns + 0.499 <= right))
        assert np.all((top <= rows + 0.5) & (rows + 0.499 <= bottom))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomResize", (47, 48)),
        ("RandomResize", (333, 334)),
        ("RandomShortestSize", (101,)),
        ("RandomShortestSize", ([90], 95)),
        ("ScaleJitter", ((200, 77), (1, 1))),
        ("ScaleJitter", ((64, 640), (1.3, 1.3))),
    ],
)
def test_random_resizes(scene, name, arguments):
    size = getattr(v2, name)(*arguments).make_params([torch.empty(3, *scene.size)])["size"]
    [ours] = scene.through([getattr(fl, name)(*arguments)])
    theirs = scene.expect(tv.resize, "bilinear", size=size)
    theirs["mask"] = tv.resize(Image.fromarray(scene.mask), size, "nearest")
    assert_close(ours, theirs, levels=2)


@pytest.mark.parametrize(
    ("size", "options", "fitted", "corner"),
    [
        ((30, 90), {}, (21, 64), (21, 0)),
        ((200, 100), {}, (64, 32), (0, 16)),
        ((30, 90), {"center": False}, (21, 64), (0, 0)),
        ((10, 21), {}, (30, 64), (17, 0)),
        ((10, 21), {"scale_up": False}, (10, 21), (27, 21)),
        ((3, 2000), {}, (1, 64), (31, 0)),
    ],
)
def test_letterbox(size, options, fitted, corner):
    scene = Scene(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    top, left = corner
    padding = [left, top, 64 - left - fitted[1], 64 - top - fitted[0]]
    theirs = scene.expect(tv.resize, "bilinear", size=fitted)
    theirs["image"] = np.asarray(tv.pad(Image.fromarray(theirs["image"]), padding, 114))
    theirs["mask"] = tv.pad(tv.resize(Image.fromarray(scene.mask), fitted, "nearest"), padding)
    theirs["boxes"] += [left, top] * 2
    assert_close(*scene.through([fl.Letterbox(64, **options)]), theirs, levels=2)


def test_random_iou_crop(scene):
    lost = 0
    for ours in scene.through([fl.RandomIoUCrop(sampler_options=[0.1])], 20):
        top, left = divmod(int(ours["mask"][0, 0]) - 1, scene.size[1])
        height, width = ours["mask"].shape
        theirs = scene.expect(tv.crop, top=top, left=left, height=height, width=width)
        centres = scene.boxes.reshape(-1, 2, 2).mean(axis=1) - (left, top)
        outside = ((centres <= 0) | (centres >= (width, height))).any(axis=1)
        theirs["boxes"][outside] = 0
        lost += outside.sum()
        assert_close(ours, theirs)
    assert lost > 0


@pytest.mark.parametrize("boxes", [[], [[0, 0, 1, 1]]])
def test_random_iou_crop_gives_up_where_torchvision_would_hang(scene, boxes):
    scene.boxes = np.float32(boxes).reshape(-1, 4)
    [ours] = scene.through([fl.RandomIoUCrop(sampler_options=[0.9])])
    np.testing.assert_array_equal(ours["image"], scene.image)


@pytest.mark.parametrize("least", [{}, {"min_size": 4}, {"min_area": 30}])
def test_sanitize_drops_a_box_with_its_label_and_mask(least):
    random = np.random.default_rng(0)
    starts = random.integers(-2, 30, (1, 300, 2)) / 2
    boxes = np.float32(np.dstack([starts, starts + random.integers(0, 20, (1, 300, 2)) / 2]))
    masks = random.integers(0, 2, (1, 300, 16, 20), np.uint8)
    image = np.zeros((1, 16, 20, 3), np.uint8)
    source = fl.Arrays(image=image, boxes=boxes, labels=np.arange(300)[None], masks=masks)
    with fl.Loader(source, [fl.SanitizeBoundingBoxes(**least)], batch_size=1) as loader:
        ours = loader.peek().to_numpy()
    _, kept = tv.sanitize_bounding_boxes(torch.tensor(boxes[0]), "XYXY", (16, 20), **least)
    assert 10 < ours["boxes_count"][0] == kept.sum() < 250
    np.testing.assert_array_equal(ours["labels"][0], np.flatnonzero(kept))
    np.testing.assert_array_equal(ours["boxes"][0], boxes[0, kept])
    np.testing.assert_array_equal(ours["masks"][0], masks[0, kept])


@pytest.mark.parametrize(
    ("fill", "color", "number"),
    [
        (9, [9, 9, 9], 9),
        (9.0, [9, 9, 9], 9),
        (None, [0, 0, 0], 0),
        ((1, 2, 3), [1, 2, 3], 0),
        ({"image": 114, "mask": 255}, [114, 114, 114], 255),
        ({"mask": -100}, [0, 0, 0], -100),
        ({tv_tensors.Image: (1, 2, 3), "others": 4}, [1, 2, 3], 4),
        ({tv_tensors.Mask: 1000, "others": 4}, [4, 4, 4], 1000),
        ({Image.Image: 5, tv_tensors.BoundingBoxes: 0}, [5, 5, 5], 0),
    ],
)
def test_every_fill_reaches_images_and_masks(fill, color, number):
    scene = Scene(np.full((20, 20, 3), 77, np.uint8))
    for op in (
        fl.Pad(2, fill),
        fl.RandomCrop(24, 2, fill=fill),
        fl.RandomZoomOut(fill, (2, 2), 1),
        fl.Letterbox((20, 30), fill=fill),
        fl.RandomRotation((40, 40), fill=fill),
        fl.RandomAffine(0, scale=(0.5, 0.5), fill=fill),
        fl.RandomPerspective(0.9, 1, fill=fill),
    ):
        [ours] = scene.through([op])
        filled = ours["image"][..., 0] != 77
        assert np.unique(ours["image"][filled], axis=0).tolist() == [color], op
        assert np.unique(ours["mask"][filled]).tolist() == [number], op


def test_a_grey_image_is_warped_as_a_channel_is(scene):
    ops = [fl.RandomAffine(40, shear=10, interpolation="bilinear", fill=9)]
    [color] = scene.through(ops)
    [grey] = Scene(scene.image[..., :1]).through(ops)
    np.testing.assert_array_equal(grey["image"], color["image"][..., :1])


def test_the_warp_benchmark_runs(run_program):
    pytest.importorskip("cv2")
    done = run_program(sys.executable, Path(__file__).parents[2] / "bench", "warp", "--quick")
    assert done.returncode == 0, done.stderr
    assert "| 640 | bicubic |" in done.stdout
