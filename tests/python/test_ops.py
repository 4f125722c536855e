"""Ops as values."""

import copy
import inspect
import pickle
import re
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torchvision.transforms import InterpolationMode, v2

import feedline as fl

FLIP = fl.RandomHorizontalFlip()
MEDIA_OPS = [
    fl.Clip(4, fps=2.5, start="center", channels_first=True, audio=True),
    fl.Resample(8000),
    fl.Mono(),
    fl.Stereo(),
    fl.AudioCrop(1.5, 0.25, False),
    fl.Gain((-3, 3)),
    fl.SpeedPerturb((0.5, 2)),
    fl.LogMel.whisper(),
    fl.SpecAugment(1, 2, 3, 4, 0.5, True),
    fl.LengthBuckets(4),
]
OPS = [
    *MEDIA_OPS,
    fl.RandomResizedCrop((8, 9), (0.5, 1), (1, 2), "bicubic", False),
    fl.Resize(8, "nearest", 20),
    fl.Resize(None, max_size=20),
    fl.Resize((8, 8)),
    fl.CenterCrop(8),
    fl.RandomCrop(8, (1, 2), True, (1, 2, 3), "edge"),
    fl.RandomHorizontalFlip(0.25),
    fl.RandomVerticalFlip(0.25),
    fl.Pad((1, -2), {"image": (1, 2, 3), "mask": 255}, "reflect"),
    fl.RandomZoomOut(7, (1.5, 2), 0.25),
    fl.Letterbox(64),
    fl.Buckets([(8, 9), (9, 8)], "bicubic", False, True),
    fl.Letterbox((8, 9), "bicubic", 114, False, False, False),
    fl.PadToLargest(),
    fl.PadToLargest(14, {"image": (1, 2, 3), "mask": -1}),
    fl.RandomResize(8, 20, "nearest", False),
    fl.RandomShortestSize([8, 9], 20),
    fl.ScaleJitter((8, 9), (0.5, 1)),
    fl.RandomRotation(30, "bilinear", True, (1.5, 2), {"mask": 255}),
    fl.RandomAffine(0),
    fl.RandomAffine((1, 2), (0.1, 0.2), (0.5, 2), (1, 2, 3, 4), "bicubic", (5, 5, 5), (0, 0)),
    fl.RandomPerspective(0.25, 1, "nearest", 3),
    fl.RandomIoUCrop(0.5, 0.75, 1, 3, [0.25], 7),
    fl.ObjectCrop((8, 6), 2, (0.5, 1), 0.25, (-3, 9), 0.5, "nearest", {"image": 7, "mask": 255}),
    fl.SanitizeBoundingBoxes(2, 9),
    fl.SanitizeBoundingBoxes(min_visibility=0.25),
    fl.Mosaic((8, 9), 0.5, 3, {"image": 7, "mask": 255}),
    fl.DetectionMixUp(0.25, 8, 3),
    fl.CopyPaste(0.25, 0.75, 0.5, 3),
    fl.HsvGain(0.1, 0.2, 0.3),
    fl.ColorJitter(),
    fl.ColorJitter(0.4, (0.5, 2), None, (-0.1, 0.2)),
    fl.RandomPhotometricDistort(hue=(0, 0.1), p=0.25),
    fl.Grayscale(3),
    fl.RandomGrayscale(0.2),
    fl.GaussianBlur(23),
    fl.GaussianBlur((3, 5), 1.5),
    fl.RandomSolarize(127.5, 0.2),
    fl.RandomPosterize(4),
    fl.RandomEqualize(),
    fl.RandomAutocontrast(),
    fl.RandomInvert(),
    fl.RandomAdjustSharpness(2),
    fl.RandAugment(3, 5, 11, "bicubic", (1, 2, 3)),
    fl.TrivialAugmentWide(fill={"image": 128, "mask": 255}),
    fl.AutoAugment("svhn"),
    fl.AugMix(5, 2, 1, 0.5, False, "nearest", 7),
    fl.PillowGaussianBlur(1.5, 0.25),
    fl.TimmRandAugment(),
    fl.TimmRandAugment(3, 9, float("inf"), 20, 0.25, "3aw", "bicubic", 7),
    fl.TimmRandomErasing(0.25, "rand", (1, 3), (0.1, 0.2), (1, 2)),
    fl.Decode("gray", False, True),
    fl.Normalize((0.1, 0.2, 0.3), 0.5, "bfloat16"),
    fl.RandomErasing(0.25, (0.1, 0.2), (1, 2), (1, 2, 3)),
    fl.RandomErasing(value="random"),
    fl.MixUp(0.2, 1000),
    fl.CutMix(labels_getter="target"),
    fl.Compose([FLIP, fl.Compose([])]),
    fl.RandomApply([FLIP], 0.2),
    fl.RandomChoice([FLIP, fl.Grayscale(3)], [1, 2]),
    fl.Views({"a": (1, []), "b": (2, [FLIP])}),
    fl.Views({"b": (2, [FLIP]), "a": (1, [])}),
]
NAMES = sorted({type(op).__name__ for op in OPS})
HEADERS = "".join(
    header.read_text() for header in Path(__file__).parents[2].glob("include/feedline/ops/*.h")
)


def parameters(library, name):
    return inspect.signature(getattr(library, name)).parameters.values()


def options_struct(name):
    found = re.search(rf"\b{name}\([^)]*?(\w+Options)&? options", HEADERS)
    return found and found[1]


def cpp_options(name):
    """The members of an op's struct of options, with their defaults as Python spells them."""
    body = re.search(rf"struct {options_struct(name)} {{(.*?)\n}};", HEADERS, re.DOTALL)[1]

    def as_python(text):
        text = re.sub(r"\w+::k(\w+)", lambda enumerator: repr(enumerator[1].lower()), text)
        text = text.replace("{}", "None").replace("{", "(").replace("}", ")")
        return eval(text, {"true": True, "false": False})

    members = re.findall(r"(\w+) = (.+?);", body)
    return {key: as_python(value) for key, value in members if not value.startswith("detail::")}


def test_both_languages_have_the_same_ops():
    public = (getattr(fl, name) for name in fl.__all__)
    in_python = {kind.__name__ for kind in public if fl.Op in getattr(kind, "__bases__", ())}
    assert sorted(in_python - {"Map"}) == NAMES == sorted(re.findall(r"class (\w+) final", HEADERS))


@pytest.mark.parametrize("name", [name for name in NAMES if options_struct(name)])
def test_options_in_cpp_are_pythons_in_order_and_default(name):
    options = cpp_options(name)
    if name == "LogMel":  # Python's has torchaudio's name and values.
        options = {key.removeprefix("slaney_"): value for key, value in options.items()}
        options["norm"] = "slaney" if options["norm"] else None
    assert [one.name for one in parameters(fl, name) if one.name in options] == list(options)
    required = {one.name: 8 for one in parameters(fl, name) if one.default is one.empty}
    if name == "RandomResize":
        required["max_size"] = 9
    if name == "Buckets":
        required["sizes"] = [(8, 8)]
    assert getattr(fl, name)(**required, **options) == getattr(fl, name)(**required)


@pytest.mark.parametrize("op", OPS, ids=repr)
def test_an_op_survives_pickling_copying_and_printing(op):
    for twin in (pickle.loads(pickle.dumps(op)), copy.deepcopy(op), eval(repr(op), vars(fl))):
        assert (twin, hash(twin), repr(twin)) == (op, hash(op), repr(op))
    assert OPS.count(op) == 1
    assert b"feedline._" not in pickle.dumps(op)  # A later release could not read that.


def test_an_op_is_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        fl.CenterCrop(8).size = 9


NOT_TORCHVISIONS = {
    *(type(op).__name__ for op in MEDIA_OPS),
    *("Buckets", "Decode", "Letterbox", "ObjectCrop", "PadToLargest", "Views"),
    *("CopyPaste", "DetectionMixUp", "HsvGain", "Mosaic"),
    *("PillowGaussianBlur", "TimmRandAugment", "TimmRandomErasing"),
}


@pytest.mark.parametrize("name", sorted(set(NAMES) - NOT_TORCHVISIONS))
def test_arguments_and_defaults_are_torchvisions(name):
    def defaults(library):
        return [
            (one.name, getattr(one.default, "value", one.default))
            for one in parameters(library, name)
            if one.name not in ("dtype", "min_visibility")  # These are ours.
        ]

    assert defaults(fl) == defaults(v2)


def test_arguments_may_come_from_other_libraries():
    assert fl.CenterCrop(np.array([8, 9])) == fl.CenterCrop(torch.Size([8, 9]))
    assert fl.Resize(np.int16(8), InterpolationMode.NEAREST_EXACT) == fl.Resize(8, "nearest")
    for dtype in (torch.float16, np.float16, np.dtype("float16"), jnp.float16):
        op = fl.Normalize(torch.tensor([0.5]), np.float32(0.25), dtype)
        assert op == fl.Normalize(0.5, 0.25, "float16")


def test_a_loader_refuses_pickling_and_says_what_to_do(make_loader):
    for duplicate in (pickle.dumps, copy.deepcopy):
        with pytest.raises(fl.ConfigError, match="state_dict"):
            duplicate(make_loader())
