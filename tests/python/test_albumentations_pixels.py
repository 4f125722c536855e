"""Albumentations' ops at fixed parameters, within what docs/albumentations.md states."""

import numpy as np
import pytest
from PIL import Image

import feedline as fl
import feedline.albumentations as fa
from albumentations_support import (
    A,
    annotated,
    call,
    cv2,
    through_both,
    through_ours,
    through_theirs,
)

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BORDERS = ["BORDER_CONSTANT", "BORDER_REPLICATE", "BORDER_REFLECT", "BORDER_REFLECT_101"]
FILLS = "fill=(10, 120, 250), fill_mask=-7"
EXACT_MASK = "mask_interpolation=cv2.INTER_NEAREST_EXACT"


@pytest.fixture(scope="module")
def images(tmp_path_factory, write_photo):
    photo = np.array(Image.open(write_photo(tmp_path_factory.mktemp("a") / "a.png", (157, 203))))
    noise = np.random.default_rng(0).integers(0, 256, (128, 96, 3), np.uint8)
    noise[:8] = noise[:8, :, :1]  # Grey has no hue.
    return {"photo": photo, "noise": noise}


@pytest.fixture(params=["photo", "noise"])
def sample(request, images):
    return annotated(images[request.param])


def assert_alike(ours, theirs, levels, strays=0.0, mask_strays=0.0, box_pixels=0.01):
    """All but a share of strays must be within `levels` in the image, and equal in the mask."""
    assert ours["image"].shape == theirs["image"].shape
    differences = np.abs(ours["image"].astype(float) - theirs["image"]).max(axis=-1)
    assert np.mean(differences > levels) <= strays, differences.max()
    if "mask" in theirs:
        assert np.mean(ours["mask"] != theirs["mask"]) <= mask_strays
    if "boxes" in theirs:
        np.testing.assert_allclose(ours["boxes"], theirs["boxes"], atol=box_pixels)


def compare(text, sample, levels, **more):
    [ours], [theirs] = through_both(text, sample)
    assert_alike(ours, theirs, levels, **more)


def without_boxes(sample):
    return {name: sample[name] for name in ("image", "mask")}


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("RandomBrightnessContrast((0.13, 0.13), (-0.17, -0.17), p=1)", 0),
        ("RandomBrightnessContrast((-0.2, -0.2), (0.6, 0.6), p=1)", 0),
        ("RandomBrightnessContrast((0.3, 0.3), (0.21, 0.21), False, p=1)", 0),
        ("RandomBrightnessContrast((0.1, 0.1), (0.2, 0.2), True, True, p=1)", 0),
        ("RandomBrightnessContrast((-0.1, -0.1), (-0.3, -0.3), True, True, p=1)", 0),
        ("RandomBrightnessContrast((0.7, 0.7), (-2, -2), True, True, p=1)", 0),
        ("RGBShift((12.7, 12.7), (-30.6, -30.6), (0.25, 0.25), p=1)", 0),
        ("RandomGamma((83, 83), p=1)", 0),
        ("RandomGamma((170, 170), p=1)", 0),
        ("HueSaturationValue(0, 0, 0, p=1)", 0),
        ("HueSaturationValue((13.6, 13.6), (25.7, 25.7), (-9.8, -9.8), p=1)", 1),
        ("HueSaturationValue((-200.3, -200.3), (-40.7, -40.7), (60.6, 60.6), p=1)", 1),
        ("CLAHE((1, 1), p=1)", 0),
        ("CLAHE((3.3, 3.3), p=1)", 0),
        ("CLAHE((40, 40), (3, 16), p=1)", 0),
        *((f"Blur(({side}, {side}), p=1)", 1) for side in (1, 4, 7, 51)),
        *((f"MedianBlur(({side}, {side}), p=1)", 0) for side in (3, 5, 15, 17)),
        ("MotionBlur((7, 7), False, (0, 0), (0, 0), p=1)", 1),
        ("MotionBlur((9, 9), False, (33, 33), (0.6, 0.6), p=1)", 1),
        ("MotionBlur((21, 21), False, (250, 250), (-1, -1), p=1)", 1),
        ("GaussianBlur(0, (0.5, 0.5), p=1)", 1),
        ("GaussianBlur(0, (2.9, 2.9), p=1)", 1),
        ("GaussianBlur((4, 4), (3, 3), p=1)", 1),
        ("GaussNoise((0, 0), (0.11, 0.11), p=1)", 0),
        ("GaussNoise((0, 0), (-0.11, -0.11), False, 0.3, p=1)", 0),
    ],
)
def test_a_change_of_pixels(images, text, levels):
    photo = images["photo"]
    for image in (photo, images["noise"], photo[..., :1].copy(), photo[:5, :2].copy()):
        compare(text, {"image": image}, levels)


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        (f"LongestMaxSize(77, {EXACT_MASK})", 1),
        (f"LongestMaxSize([301], {EXACT_MASK})", 1),
        (f"LongestMaxSize(max_size_hw=(60, 90), {EXACT_MASK})", 1),
        (f"LongestMaxSize(max_size_hw=(None, 91), {EXACT_MASK})", 1),
        (f"SmallestMaxSize(77, {EXACT_MASK})", 1),
        (f"SmallestMaxSize(77, None, cv2.INTER_LINEAR_EXACT, {EXACT_MASK})", 1),
        (f"SmallestMaxSize(max_size_hw=(60, 90), {EXACT_MASK})", 1),
        (f"SmallestMaxSize(max_size_hw=(61, None), {EXACT_MASK})", 1),
    ],
)
def test_a_resize(sample, text, levels):
    compare(text, sample, levels, mask_strays=0.05)


def test_a_bicubic_resize_differs_only_where_it_overshoots(images):
    text = "SmallestMaxSize(77, None, cv2.INTER_CUBIC)"
    compare(text, {"image": 64 + images["noise"] // 2}, 1)
    compare(text, {"image": images["photo"]}, 2, strays=0.005)


def test_a_resize_to_the_nearest_pixel(sample):
    text = f"SmallestMaxSize(77, None, cv2.INTER_NEAREST_EXACT, {EXACT_MASK})"
    compare(text, sample, 0, strays=0.05, mask_strays=0.05)


def test_a_resized_mask_is_within_a_pixel_of_opencvs_plain_nearest(sample):
    [ours], [theirs] = through_both("LongestMaxSize(150)", sample)
    places = [np.divmod(each["mask"] - 1, sample["mask"].shape[1]) for each in (ours, theirs)]
    assert np.abs(np.subtract(*places)).max() == 1


@pytest.mark.parametrize(
    "text",
    [
        "Transpose(1)",
        "CenterCrop(54, 60)",
        "CenterCrop(89, 93)",
        f"CenterCrop(200, 80, True, {FILLS})",
        f"CenterCrop(100, 250, True, 'bottom_right', {FILLS})",
        f"PadIfNeeded(140, 300, {FILLS})",
        "PadIfNeeded(None, None, 50, 32, fill=114)",
        *(
            f"PadIfNeeded(200, 250, position='{rows}_{columns}')"
            for rows in ("top", "bottom")
            for columns in ("left", "right")
        ),
    ],
)
def test_a_move_of_whole_pixels(sample, text):
    compare(text, sample, 0)


@pytest.mark.parametrize("border", BORDERS)
def test_padding_has_opencvs_borders(sample, border):
    compare(f"PadIfNeeded(500, 301, border_mode=cv2.{border})", without_boxes(sample), 0)


def test_a_transposition_composes_with_the_ops_around_it(sample):
    texts = [
        "CenterCrop(90, 70)",
        "RGBShift((9, 9), (-9, -9), (40, 40), 1)",
        "Transpose(1)",
        "PadIfNeeded(99, 120, position='top_right', fill=(1, 2, 3))",
        "Transpose(1)",
        "MedianBlur(3, 1)",
        "Transpose(1)",
    ]
    [ours] = through_ours([call(text, fa) for text in texts], sample)
    [theirs] = through_theirs([call(text, A) for text in texts], sample)
    assert_alike(ours, theirs, 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_transposition_composes_with_a_files_orientation(images, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(images["photo"]).save(tmp_path / "a.jpg", exif=exif)
    plain, swapped = (
        fl.Transform([fl.Decode(orient=True), *ops])(tmp_path / "a.jpg")
        for ops in ([fa.CenterCrop(40, 70)], [fa.Transpose(1), fa.CenterCrop(70, 40)])
    )
    assert np.array_equal(swapped, plain.transpose(0, 2, 1))


def test_quarter_turns_are_albumentations_four(sample):
    ours, theirs = through_both("RandomRotate90()", sample, 24)
    by_corner = {each["mask"][0, 0]: each for each in theirs}
    assert {each["mask"][0, 0] for each in ours} == by_corner.keys()
    for each in ours:
        assert_alike(each, by_corner[each["mask"][0, 0]], 0)


WARPS = [
    "Rotate((17, 17), {})",
    "Rotate((-131, -131), rotate_method='ellipse', {})",
    "Rotate((90, 90), crop_border=True, {})",
    "Rotate((11, 11), crop_border=True, {})",
    "Rotate((-50, -50), crop_border=True, rotate_method='ellipse', {})",
    "Affine(0.61, 0.07, None, 25, 8, {})",
    "Affine(dict(x=1.31), dict(y=-0.13), shear=dict(x=-12), {})",
    "Affine(translate_px=dict(x=-7.9, y=11), {})",
    "ShiftScaleRotate((0.05, 0.05), (-0.2, -0.2), (-33, -33), {})",
    "ShiftScaleRotate(0, (0.13, 0.13), (5, 5), shift_limit_y=(0.1, 0.1), {})",
]


@pytest.mark.parametrize("text", WARPS)
@pytest.mark.parametrize("border", BORDERS)
def test_a_warp(sample, text, border):
    given = without_boxes(sample) if "REFLECT" in border else sample
    options = f"border_mode=cv2.{border}, {FILLS}, p=1"
    compare(text.format(options), given, 1, mask_strays=0.002)


def test_a_warp_to_the_nearest_pixel(sample):
    text = f"Affine(0.83, rotate=25, interpolation=cv2.INTER_NEAREST, {FILLS}, p=1)"
    compare(text, sample, 0, strays=0.002, mask_strays=0.002)


@pytest.mark.parametrize("amounts", ["1.2, 0.3, rotate=31, shear=5", "1, 0.3", "0.53"])
def test_a_warp_that_fits_its_output(sample, amounts):
    text = f"Affine({amounts}, fit_output=True, {FILLS}, p=1)"
    compare(text, sample, 1, mask_strays=0.002, box_pixels=1.001)


@pytest.mark.parametrize("fill", [7, (1, 2, 3)])
def test_holes_have_their_fill_and_shrink_boxes(fill):
    """Albumentations is given the holes that show in our image."""
    sample = annotated(np.full((32, 64, 3), 200, np.uint8))
    theirs = A.CoarseDropout(fill=fill)
    A.Compose([theirs], bbox_params=A.BboxParams("pascal_voc"))
    scale, counts = np.float32([64, 32] * 2), set()
    for ours in through_ours([fa.CoarseDropout((1, 6), (4, 20), (4, 30), fill, p=1)], sample, 40):
        rows, columns = np.nonzero(ours["image"][..., 0] != 200)
        holes = np.transpose([columns, rows, columns + 1, rows + 1])
        assert np.array_equal(ours["image"], theirs.apply(sample["image"], holes, 0))
        assert np.array_equal(ours["mask"], sample["mask"])
        boxes = theirs.apply_to_bboxes(sample["boxes"] / scale, holes, shape=(32, 64)) * scale
        np.testing.assert_allclose(ours["boxes"][: len(boxes)], boxes, atol=1e-3)
        assert not ours["boxes"][len(boxes) :].any()
        counts.add(len(boxes))
    assert counts >= {2, 3}


@pytest.mark.parametrize(
    ("theirs", "ours", "levels"),
    [
        ("HorizontalFlip(1)", "RandomHorizontalFlip(1)", 0),
        ("VerticalFlip(1)", "RandomVerticalFlip(1)", 0),
        ("Resize(61, 222)", "Resize((61, 222), antialias=False)", 1),
        (
            "RandomResizedCrop((61, 61), (1, 1), (0.5, 0.5))",
            "RandomResizedCrop(61, (1, 1), (0.5, 0.5), antialias=False)",
            1,
        ),
        ("ToGray(p=1)", "RandomGrayscale(1)", 1),
        ("InvertImg(1)", "RandomInvert(1)", 0),
        ("ColorJitter((1.3, 1.3), 0, 0, 0, p=1)", "ColorJitter((1.3, 1.3))", 1),
        ("ColorJitter(0, (0.7, 0.7), 0, 0, p=1)", "ColorJitter(0, (0.7, 0.7))", 1),
        ("ColorJitter(0, 0, (1.9, 1.9), 0, p=1)", "ColorJitter(0, 0, (1.9, 1.9))", 2),
        ("ColorJitter(0, 0, 0, (0.1, 0.1), p=1)", "ColorJitter(0, 0, 0, (0.1, 0.1))", 6),
        ("ColorJitter(0, 0, 0, (0.066, 0.066), p=1)", "ColorJitter(0, 0, 0, (0.066, 0.066))", 14),
        (f"Normalize({MEAN}, {STD})", f"Normalize({MEAN}, {STD})", 1e-5),
    ],
)
def test_an_equivalent_among_torchvisions_ops(sample, theirs, ours, levels):
    given = {name: sample[name] for name in ("image", "boxes")}
    [result] = through_ours([call(ours, fl)], given)
    assert_alike(result, through_theirs([call(theirs, A)], given)[0], levels)


def test_a_recipe_from_a_file_is_the_same_in_a_transform_and_in_opencv(photos):
    path = next(photos.glob("*/*.png"))
    texts = ["SmallestMaxSize(70)", "PadIfNeeded(90, 90)", "Rotate((9, 9), p=1)", "Blur(3, 1)"]
    ours = fl.Transform([call(text, fa) for text in texts], layout="NHWC")(path)
    image = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    [theirs] = through_theirs([call(text, A) for text in texts], {"image": image})
    assert_alike({"image": ours}, theirs, 2)
