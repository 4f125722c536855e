"""The arguments that the geometric ops take, and refuse."""

import numpy as np
import pytest
from PIL import Image
from torchvision.transforms import InterpolationMode

import feedline as fl


def test_interpolation_may_come_from_other_libraries():
    for given in (InterpolationMode.BICUBIC, Image.Resampling.BICUBIC, 3):
        assert fl.RandomRotation(5, given) == fl.RandomRotation(5, "bicubic")


@pytest.mark.parametrize(
    ("op", "valid", "argument", "values"),
    [
        (fl.Pad, {}, "padding", [None, (1, 2, 3), 0.5, 2**30]),
        (
            fl.Pad,
            {"padding": 1},
            "fill",
            [256, "grey", 0.45, np.nan, {"masks": 1}, {"mask": (1, 2, 3)}],
        ),
        (fl.RandomZoomOut, {}, "side_range", [2, (0.5, 2), (3, 2), (1, np.inf)]),
        (fl.RandomZoomOut, {}, "p", [-1, np.nan]),
        (fl.Letterbox, {}, "size", [0, (1, 2, 3), 10**6]),
        (fl.Letterbox, {"size": 8}, "fill", [-1]),
        (fl.PadToLargest, {}, "multiple", [0, -32, 1.5, 2**30]),
        (fl.PadToLargest, {}, "fill", [256]),
        (fl.RandomResize, {"max_size": 9}, "min_size", [0, 9, 1.5]),
        (fl.RandomShortestSize, {}, "min_size", [[], [8, 0], "8", None]),
        (fl.RandomShortestSize, {"min_size": 8}, "max_size", [0]),
        (fl.ScaleJitter, {}, "target_size", [(0, 8)]),
        (fl.ScaleJitter, {"target_size": 8}, "scale_range", [(2, 1), (-1, 1)]),
        (fl.RandomRotation, {}, "degrees", [-5, (9, 1), np.inf, np.nan, (1, 2, 3)]),
        (fl.RandomRotation, {"degrees": 5}, "center", [3, (np.nan, 0)]),
        (fl.RandomRotation, {"degrees": 5}, "interpolation", ["box", Image.Resampling.LANCZOS]),
        (fl.RandomAffine, {"degrees": 0}, "translate", [0.1, (0, 2), (-0.1, 0)]),
        (fl.RandomAffine, {"degrees": 0}, "scale", [(0, 1), (2, 1)]),
        (fl.RandomAffine, {"degrees": 0}, "shear", [90, -1, (1, 2, 3), (0, 0, 2, 1)]),
        (fl.RandomAffine, {"degrees": 0}, "interpolation", ["lanczos"]),
        (fl.RandomPerspective, {}, "interpolation", ["lanczos"]),
        (fl.RandAugment, {}, "interpolation", ["lanczos"]),
        (fl.RandomPerspective, {}, "distortion_scale", [1.5, np.nan]),
        (fl.RandomIoUCrop, {}, "max_scale", [0.1, 2]),
        (fl.RandomIoUCrop, {}, "min_aspect_ratio", [3, np.nan]),
        (fl.RandomIoUCrop, {}, "sampler_options", [[], [np.nan]]),
        (fl.RandomIoUCrop, {}, "trials", [0, 10**9]),
        (fl.SanitizeBoundingBoxes, {}, "min_size", [0.5]),
        (fl.SanitizeBoundingBoxes, {}, "min_area", [0]),
        (fl.SanitizeBoundingBoxes, {}, "labels_getter", [len, "classes"]),
    ],
)
def test_a_wrong_argument_is_named(op, valid, argument, values):
    for value in values:
        with pytest.raises(fl.ConfigError, match=rf"\b{argument}\b"):
            op(**valid, **{argument: value})


@pytest.mark.parametrize(
    "op",
    [
        fl.RandomResize(8, 20),
        fl.ScaleJitter(8),
        fl.RandomZoomOut(),
        fl.RandomRotation(9, expand=True),
    ],
    ids=repr,
)
def test_a_random_size_cannot_end_the_list(make_loader, op):
    with pytest.raises(fl.ConfigError, match=type(op).__name__):
        make_loader([fl.CenterCrop(8), op])


def test_a_size_that_is_known_to_be_impossible_is_refused_at_once(make_loader):
    with pytest.raises(fl.ConfigError, match=r"^Pad.*impossible size"):
        make_loader([fl.CenterCrop(8), *[fl.Pad(2**28)] * 4, fl.CenterCrop(8)])


@pytest.mark.parametrize("op", [fl.RandomIoUCrop(), fl.SanitizeBoundingBoxes()], ids=repr)
def test_an_op_on_boxes_needs_a_source_with_boxes(make_loader, op):
    views = fl.Views({"a": (1, [])})
    for ops in ([op], [fl.RandomApply([op])], [op, views], [views, op]):
        with pytest.raises(fl.ConfigError, match=rf"^{type(op).__name__}.* needs boxes"):
            make_loader([*ops, fl.CenterCrop(8)])


@pytest.mark.parametrize(
    "op",
    [
        fl.Pad(2**28),
        fl.RandomZoomOut(0, (1e4, 1e6), 1),
        fl.RandomResize(2**28, 2**31 - 1),
        fl.ScaleJitter(2**28, (1e6, 1e6)),
    ],
    ids=repr,
)
def test_a_huge_result_is_an_error(op):
    with pytest.raises(fl.DataError):
        fl.Transform([op])(np.zeros((20, 30, 3), np.uint8))
