"""Albumentations' ops as values: their signatures, refusals, pickles, sizes and explanations."""

import copy
import inspect
import pickle
import re

import numpy as np
import pytest

import feedline as fl
import feedline.albumentations as fa
from albumentations_support import A, call

CALLS = """
Affine((0.8, 1.2), {"x": (-0.1, 0.1)}, None, 9, {"y": (1, 2)}, 0, fill=(1, 2, 3), fill_mask=9)
Affine(translate_px=3, fit_output=True, keep_ratio=True, balanced_scale=True, border_mode=4)
Blur(9)
CenterCrop(3, 4, True, "random", fill=7)
CLAHE(2, (3, 4))
CoarseDropout(fill="random")
CoarseDropout((2, 3), (1, 4), (2, 5), (1, 2, 3))
GaussianBlur(5, 2)
GaussNoise((0, 0.1), (0.1, 0.2), False, 0.5)
HueSaturationValue(1, 2, (3, 4))
LongestMaxSize([8, 9], interpolation=cv2.INTER_CUBIC)
MedianBlur((3, 5))
MotionBlur(5, False, (0, 9), (0, 1))
PadIfNeeded(None, 9, 4, None, "top_left", cv2.BORDER_REFLECT)
RandomBrightnessContrast(0.1, 0.3, False, True)
RandomGamma(150)
RandomRotate90(0.3)
RGBShift(1, 2, 3)
Rotate(9, rotate_method="ellipse", crop_border=True)
ShiftScaleRotate(shift_limit_y=0.5)
SmallestMaxSize(max_size_hw=(None, 9))
Transpose()
""".strip().splitlines()


@pytest.mark.parametrize("name", fa.__all__)
def test_the_arguments_and_defaults_are_albumentations(name):
    def parameters(library):
        listed = inspect.signature(getattr(library, name).__init__).parameters.values()
        return [(each.name, each.default) for each in listed if each.name != "self"]

    assert parameters(fa) == parameters(A)
    assert any(text.startswith(f"{name}(") for text in CALLS)


@pytest.mark.parametrize("text", CALLS)
def test_an_op_survives_pickling_copying_and_printing(text):
    op = call(text, fa)
    printed = eval(repr(op), {"albumentations": fa})
    for twin in (pickle.loads(pickle.dumps(op)), copy.deepcopy(op), printed):
        assert (twin, hash(twin), repr(twin)) == (op, hash(op), repr(op))
    assert not re.search(rb"feedline[\w.]*\._", pickle.dumps(op))


@pytest.mark.parametrize("text", CALLS)
@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 9, 1), (7, 2, 3)])
def test_an_op_takes_the_smallest_images(text, shape):
    transform = fl.Transform([call(text, fa)], layout="NHWC")
    for seed in range(8):
        assert transform(np.full(shape, 99, np.uint8), seed=seed).shape[2] == shape[2]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Affine(interpolation=cv2.INTER_CUBIC)", "interpolation"),
        ("Affine(mask_interpolation=cv2.INTER_LINEAR)", "mask_interpolation"),
        ("Affine(translate_percent=0.1, translate_px=1)", "translate_px"),
        ("Affine({'x': 1, 'y': 2}, keep_ratio=True)", "keep_ratio"),
        ("Affine({'z': 1})", "scale"),
        ("Affine(0)", "scale"),
        ("Affine(shear=90)", "shear"),
        ("Affine(rotate=float('nan'))", "rotate"),
        ("Blur((9, 3))", "blur_limit"),
        ("CenterCrop(0, 4)", "height"),
        ("CLAHE(0.5)", "clip_limit"),
        ("CLAHE(tile_grid_size=(0, 8))", "tile_grid_size"),
        ("CoarseDropout(fill='inpaint_ns')", "fill"),
        ("CoarseDropout(fill_mask=0)", "fill_mask"),
        ("CoarseDropout((0, 1))", "num_holes_range"),
        ("CoarseDropout(hole_width_range=(8, 9))", "hole_width_range"),
        ("GaussianBlur(sigma_limit=-1)", "sigma_limit"),
        ("GaussNoise((10, 50))", "std_range"),
        ("GaussNoise(noise_scale_factor=0)", "noise_scale_factor"),
        ("HueSaturationValue(float('inf'))", "hue_shift_limit"),
        ("LongestMaxSize()", "max_size"),
        ("LongestMaxSize(9, (9, 9))", "max_size_hw"),
        ("LongestMaxSize(9, interpolation=cv2.INTER_AREA)", "interpolation"),
        ("LongestMaxSize(9, interpolation=cv2.INTER_NEAREST)", "INTER_NEAREST_EXACT"),
        ("MedianBlur(257)", "blur_limit"),
        ("MotionBlur(angle_range=(-9, 9))", "angle_range"),
        ("PadIfNeeded(pad_height_divisor=32)", "min_height"),
        ("PadIfNeeded(border_mode=cv2.BORDER_WRAP)", "border_mode"),
        ("PadIfNeeded(position='middle')", "position"),
        ("PadIfNeeded(fill=256)", "fill"),
        ("PadIfNeeded(fill_mask=(1, 2, 3))", "fill_mask"),
        ("RandomGamma((0, 9))", "gamma_limit"),
        ("RGBShift(b_shift_limit=300)", "b_shift_limit"),
        ("Rotate(rotate_method='circle')", "rotate_method"),
        ("ShiftScaleRotate(scale_limit=1)", "scale_limit"),
        ("ShiftScaleRotate(shift_limit_x=2)", "shift_limit_x"),
        ("SmallestMaxSize(9, area_for_downscale='image')", "area_for_downscale"),
        ("Transpose(2)", "p must"),
    ],
)
def test_an_argument_is_refused_by_name(text, named):
    with pytest.raises(fl.ConfigError, match=named):
        call(text, fa)


def test_albumentations_own_transform_is_refused_with_a_hint():
    with pytest.raises(fl.ConfigError, match=r"Blur.*feedline\.albumentations"):
        fl.Transform([A.Blur()])


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        (fa.CenterCrop(9, 9), "pad_if_needed"),
        (fa.Affine(1e-5, border_mode="reflect", p=1), "pixels"),
    ],
)
def test_an_image_that_an_op_cannot_serve_is_an_error(op, cause):
    with pytest.raises(fl.DataError, match=cause):
        fl.Transform([op])(np.zeros((8, 20, 3), np.uint8))


def test_images_of_any_size_fit_one_batch(make_loader):
    ops = [fa.LongestMaxSize([24, 32]), fa.PadIfNeeded(32, 32), fa.RandomRotate90(), fa.Rotate()]
    assert {batch.to_numpy()["image"].shape[1:] for batch in make_loader(ops)} == {(3, 32, 32)}


def test_neighbouring_ops_fuse():
    ops = [fa.LongestMaxSize(32), fa.PadIfNeeded(32, 32), fa.RandomGamma(), fa.RGBShift()]
    explained = fl.Transform(ops).explain()
    assert f"one pass: {ops[0]!r} + {ops[1]!r}" in explained
    assert f"one table: {ops[2]!r} + {ops[3]!r}" in explained


def test_neither_albumentations_nor_opencv_is_imported(run_python):
    code = "import sys, feedline.albumentations; print({'cv2', 'albumentations'} & {*sys.modules})"
    assert run_python(code).strip() == "set()"
