"""The arguments that the colour ops and the policies take, and refuse."""

import math

import pytest
from torchvision.transforms import InterpolationMode, v2

import feedline as fl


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
        ("RandAugment(10**9)", "num_ops must be from 0 to 1000, not 1000000000"),
        ("RandAugment(2, 31)", "magnitude must be from 0 to 30"),
        ("RandAugment(fill=256)", "RandAugment: fill"),
        ("TrivialAugmentWide(1)", "num_magnitude_bins"),
        ("TrivialAugmentWide(interpolation='area')", "bilinear"),
        ("AutoAugment('v0')", "cifar10"),
        ("AugMix(11)", "severity must be from 1 to 10"),
        ("AugMix(mixture_width=0)", "mixture_width"),
        ("AugMix(chain_depth=10**9)", "chain_depth"),
        ("AugMix(alpha=0)", "alpha"),
        ("AugMix(interpolation='lanczos')", "only resizes"),
        ("PillowGaussianBlur((2, 1))", "radius"),
        ("PillowGaussianBlur(inf)", "radius"),
        ("PillowGaussianBlur(p=2)", "p must be"),
    ],
)
def test_a_wrong_argument_is_named(call, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        eval(call, {**vars(fl), "nan": math.nan, "inf": math.inf})
