"""The colour ops and the policies as values."""

import inspect
import math
import pickle

import pytest
from torchvision.transforms import InterpolationMode, v2

import feedline as fl

OPS = [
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
]


@pytest.mark.parametrize("op", OPS, ids=repr)
def test_an_op_survives_pickling_and_printing(op):
    assert pickle.loads(pickle.dumps(op)) == eval(repr(op), vars(fl)) == op
    assert OPS.count(op) == 1


@pytest.mark.parametrize("name", sorted({type(op).__name__ for op in OPS}))
def test_arguments_and_defaults_are_torchvisions(name):
    def defaults(library):
        parameters = inspect.signature(getattr(library, name)).parameters.values()
        return [(one.name, getattr(one.default, "value", one.default)) for one in parameters]

    assert defaults(fl) == defaults(v2)


def test_torchvisions_enumerators_are_taken():
    op = fl.AutoAugment(v2.AutoAugmentPolicy.CIFAR10, InterpolationMode.BILINEAR)
    assert op == fl.AutoAugment("cifar10", "bilinear")


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("ColorJitter(-0.1)", "brightness must be from 0 to 100, not -0.1"),
        ("ColorJitter(contrast=(2, 1))", r"contrast must be \(low, high\)"),
        ("ColorJitter(saturation=nan)", "saturation"),
        ("ColorJitter(saturation=(0, inf))", "saturation"),
        ("ColorJitter(hue=18)", "hue, in turns of the colour wheel, must be from 0 to 0.5"),
        ("ColorJitter(hue=(-0.6, 0))", "from -0.5 to 0.5"),
        ("ColorJitter((1, 2, 3))", "brightness must be 1 or 2 numbers"),
        ("RandomPhotometricDistort(contrast=(-1, 1))", "RandomPhotometricDistort: contrast"),
        ("RandomPhotometricDistort(p=2)", "p must be from 0 to 1"),
        ("Grayscale(2)", "1 or 3"),
        ("RandomGrayscale(nan)", "RandomGrayscale: p"),
        ("GaussianBlur(22)", "kernel_size must be odd"),
        ("GaussianBlur((3, -1))", "kernel_size"),
        ("GaussianBlur(1025)", "from 1 to 1023"),
        ("GaussianBlur(3, 0)", "sigma"),
        ("GaussianBlur(3, (2, 1))", "sigma"),
        ("RandomSolarize(0.5)", "pass 127.5, not 0.5"),
        ("RandomSolarize(257)", "from 0 to 256"),
        ("RandomSolarize(nan)", "threshold"),
        ("RandomPosterize(9)", "bits must be from 0 to 8"),
        ("RandomPosterize(4.5)", "bits must be an integer"),
        ("RandomAdjustSharpness(-1)", "sharpness_factor"),
        ("RandAugment(-1)", "num_ops"),
        ("RandAugment(2, 31)", "magnitude must be from 0 to 30"),
        ("RandAugment(fill=256)", "RandAugment: fill"),
        ("TrivialAugmentWide(1)", "num_magnitude_bins"),
        ("TrivialAugmentWide(interpolation='area')", "bilinear"),
        ("AutoAugment('v0')", "cifar10"),
    ],
)
def test_a_wrong_argument_is_named(call, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        eval(call, {**vars(fl), "nan": math.nan, "inf": math.inf})
