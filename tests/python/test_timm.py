"""timm's ops and its recipe, against timm. Both sides are seeded, so nothing varies."""

import inspect
import itertools
import math
import random

import numpy as np
import pytest
import torch
from PIL import Image

import feedline as fl
from color_support import draw, dull_noise, match, on_pillow
from likelihood import UNLIKELY, least_likelihood
from mixing_support import MEAN, STD, changed_area, load

timm_data = pytest.importorskip("timm.data")

NOISE = dull_noise()
DRAWS = 2000


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def rand_augments(config, interpolation="nearest"):
    """Ours and timm's."""
    arguments = {"is_training": True, "auto_augment": config, "interpolation": interpolation}
    return fl.timm_ops(**arguments)[2], timm_data.create_transform(**arguments).transforms[2]


def outcomes_of(change, pixels):
    """Of one of timm's changes without noise, whose signs and filters are equally likely."""
    prob, change.prob = change.prob, 1
    tries = 40 if isinstance(change.kwargs["resample"], tuple) else 16
    found = {one.tobytes(): one for one in (on_pillow(change, pixels) for _ in range(tries))}
    change.prob = prob
    return [(pixels, 1 - prob), *((one, prob / len(found)) for one in found.values())]


def after_any_change(theirs, pixels, used=None):
    weights = np.ones(len(theirs.ops)) if theirs.choice_weights is None else theirs.choice_weights
    weights = np.where([change is used for change in theirs.ops], 0, weights)
    for change, weight in zip(theirs.ops, weights / weights.sum(), strict=True):
        for outcome, share in outcomes_of(change, pixels):
            yield change, outcome, weight * share


@pytest.mark.parametrize(
    ("config", "interpolation", "tolerance"),
    [
        ("rand-n1-m7", "nearest", 0),
        ("rand-n1-m1-p0.9", "nearest", 0),
        ("rand-n1-m0", "nearest", 0),
        ("rand-n1-m9-inc1", "bicubic", 1),
        ("rand-n1-m3-inc1", "random", 1),
        ("rand-n1-m13-inc1-p1", "bilinear", 1),
        ("rand-n1-m13-mmax20-inc1", "bilinear", 1),
        ("rand-n1-m23-mmax30", "bilinear", 1),
        ("rand-n1-m4-t3a", "nearest", 0),
        ("rand-n1-m7-t3aw", "nearest", 0),
        ("rand-n1-m7-tweights-p1", "nearest", 0),
    ],
)
def test_each_change_of_rand_augment(config, interpolation, tolerance):
    ours, theirs = rand_augments(config, interpolation)
    outcomes = [(pixels, share) for _, pixels, share in after_any_change(theirs, NOISE)]
    differences, likelihood = match(draw([ours], NOISE, 10_000), outcomes)
    assert differences.max() <= tolerance
    assert likelihood > UNLIKELY


@pytest.mark.parametrize("changes", ["3a", "3aw"])
def test_only_a_weighted_list_is_drawn_from_without_replacement(changes):
    ours, theirs = rand_augments(f"rand-m7-p1-t{changes}")
    outcomes = [
        (second, share * next_share)
        for change, first, share in after_any_change(theirs, NOISE)
        if share > 0
        for _, second, next_share in after_any_change(
            theirs, first, change if changes == "3aw" else None
        )
    ]
    differences, likelihood = match(draw([ours], NOISE, 20_000), outcomes)
    assert differences.max() == 0
    assert likelihood > UNLIKELY


def traits(results):
    values = np.array(results, float)
    return np.transpose([values.mean(axis=(1, 2, 3)), values.std(axis=(1, 2, 3))]).round(4)


@pytest.mark.parametrize(
    ("noise", "other"), [("m9-mstd2", "m9-mstd1"), ("m8-mstd101", "m8-mstd100")]
)
def test_the_noise_on_the_magnitude(noise, other):
    ours, theirs = rand_augments(f"rand-n1-p1-t3a-{noise}")
    expected = traits([on_pillow(theirs, NOISE) for _ in range(DRAWS)])
    assert least_likelihood(traits(draw([ours], NOISE, DRAWS)), expected) > UNLIKELY
    unlike, _ = rand_augments(f"rand-n1-p1-t3a-{other}")
    assert least_likelihood(traits(draw([unlike], NOISE, DRAWS)), expected) < UNLIKELY


def test_masks_follow_rand_augment():
    shape = np.zeros((100, 32, 32), np.uint8)
    shape[:, 9:20, 7:22] = 1
    op = fl.TimmRandAugment(1, 7, p=1, interpolation="nearest", fill={"image": 7, "mask": 2})
    with fl.Loader(fl.Arrays(image=60 + 150 * shape, mask=shape), [op], batch_size=100) as loader:
        batch = loader.peek().to_numpy()
    moved = (batch["mask"] != shape).any(axis=(1, 2))
    assert moved.sum() > 15
    assert np.array_equal(batch["image"][moved, 0], np.array([60, 210, 7])[batch["mask"][moved]])


def test_a_mutated_config_is_refused_or_read_as_timm_reads_it():
    pieces = ["m", "n", "p", "t", "mstd", "mmax", "inc", "3a", "w", *"--..0129", "\u0663", " ", "e"]
    seeds = ["rand-m9-mstd0.5-inc1", "rand-n3-p0.25-mmax12-t3a", "rand-mstd101-tweights", "rand"]
    read = 0
    for config in seeds * 1000:
        for _ in range(random.randint(1, 2)):
            at = random.randint(3, len(config) + 3)
            config = config[:at] + random.choice(pieces) + config[at + random.randint(0, 2) :]
        try:
            ours = fl.timm_ops(is_training=True, auto_augment=config)[2]
        except fl.ConfigError:
            continue
        theirs = timm_data.rand_augment_transform(config)
        first, names = theirs.ops[0], [change.name for change in theirs.ops]
        numbers = (first.magnitude, first.magnitude_std, first.magnitude_max or 10, first.prob)
        assert ours._arguments[:5] == (theirs.num_layers, *numbers), config
        changes = ours._arguments[5]
        assert names == [*timm_data.auto_augment.rand_augment_choices(changes, changes != "plain")]
        read += 1
    assert read > 100


def erasing_traits(images):
    plain = torch.full_like(images[0], 9)
    rows = []
    for image in images:
        values = image[image != 9]
        spread = [values.mean(), values.abs().max()] if len(values) else [0, 0]
        rows.append([*changed_area(plain, image), len(values), len(values.unique()), *spread])
    return np.array(rows, float)


@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
@pytest.mark.parametrize("count", [(1, 1), (2, 4)])
def test_erasing_has_timms_distribution(mode, count):
    theirs = timm_data.random_erasing.RandomErasing(
        0.8, mode=mode, min_count=count[0], max_count=count[1], device="cpu"
    )
    expected = erasing_traits(theirs(torch.full((DRAWS, 3, 16, 20), 9.0)))
    source = fl.Arrays(image=np.zeros((DRAWS, 16, 20, 3), np.uint8))
    ops = [fl.Normalize(-9, 1), fl.TimmRandomErasing(0.8, mode, count)]
    [batch] = load(source, ops, batch_size=DRAWS, seed=0)
    ours = batch["image"].where((batch["image"] - 9).abs() > 1e-4, 9)
    assert least_likelihood(erasing_traits(ours), expected) > UNLIKELY


def test_the_recipe_has_timms_defaults():
    theirs = inspect.signature(timm_data.create_transform).parameters
    for name, ours in inspect.signature(fl.timm_ops).parameters.items():
        assert ours.default == theirs[name].default


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"input_size": (3, 48, 48), "crop_pct": 0.95, "interpolation": "bicubic"},
        {"input_size": (40, 56), "crop_mode": "squash", "mean": (0.5,) * 3, "std": (0.5,) * 3},
        {"input_size": (41, 56), "crop_mode": "border", "crop_pct": 1.0},
        {"input_size": 48, "crop_border_pixels": 7, "normalize": False},
        {"input_size": 48, "is_training": True, "no_aug": True, "interpolation": "random"},
        {"input_size": (3, 48, 48), "is_training": True, "no_aug": True},
    ],
    ids=str,
)
def test_a_recipe_without_chance_gives_timms_pixels(arguments):
    ours, theirs = fl.Transform(fl.timm_ops(**arguments)), timm_data.create_transform(**arguments)
    level = 1 / 255 / min(STD) if arguments.get("normalize", True) else 1
    for size in [(97, 130), (150, 61), (64, 64)]:
        image = Image.fromarray(dull_noise(*size))
        actual, expected = ours(image), theirs(image).numpy()
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert np.abs(actual.astype(float) - expected).max() <= 2.01 * level


TRAINING = [
    {"interpolation": "random", "color_jitter": None, "scale": (0.5, 1), "ratio": (1, 2)},
    {"hflip": 0.1, "vflip": 0.8, "color_jitter": (0.8, 0.1, 0.3), "color_jitter_prob": 0.6},
    {"grayscale_prob": 0.4, "gaussian_blur_prob": 0.5, "hflip": 0},
    {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5, "re_mode": "pixel", "re_count": 2},
    {"auto_augment": "rand-m5-t3a", "interpolation": "bicubic"},
]


def test_a_training_recipe_has_timms_distribution_and_no_others():
    rows, columns, _ = np.indices((32, 40, 3))
    image = Image.fromarray((dull_noise(32, 40) // 2 + 2 * rows + columns).astype(np.uint8))

    def recipe_traits(transform):
        values = np.array([np.asarray(transform(image)) for _ in range(1000)])
        slopes = [np.diff(values, axis=axis) for axis in (1, 2, 3)]
        planes = [values, np.abs(values), *slopes, *map(np.abs, slopes)]
        return np.transpose([plane.mean(axis=(1, 2, 3)) for plane in planes]).round(4)

    ours = [recipe_traits(fl.Transform(fl.timm_ops(16, True, **one), seed=0)) for one in TRAINING]
    theirs = [recipe_traits(timm_data.create_transform(16, True, **one)) for one in TRAINING]
    for mine, other in itertools.product(range(len(TRAINING)), repeat=2):
        is_alike = least_likelihood(ours[mine], theirs[other]) > UNLIKELY
        assert is_alike == (mine == other), (TRAINING[mine], TRAINING[other])


def test_a_random_interpolation_fuses_with_the_rest():
    ops = fl.timm_ops(8, True, interpolation="random", color_jitter=None, mean=MEAN)
    with fl.Loader(fl.Arrays(image=NOISE[None]), ops, batch_size=1, device="cpu") as loader:
        [line] = [line for line in loader.explain().splitlines() if "one pass" in line]
    assert all(word in line for word in ("bilinear", "bicubic", "Flip", "Normalize"))


@pytest.mark.parametrize(
    ("make", "valid", "argument", "values"),
    [
        (fl.TimmRandAugment, {}, "num_ops", [-1, 10**6]),
        (fl.TimmRandAugment, {"changes": "3aw"}, "num_ops", [15]),
        (fl.TimmRandAugment, {}, "magnitude", [-1, math.nan, math.inf]),
        (fl.TimmRandAugment, {}, "magnitude_std", [-1, math.nan]),
        (fl.TimmRandAugment, {}, "magnitude_max", [101]),
        (fl.TimmRandAugment, {}, "changes", ["inc1", 1]),
        (fl.TimmRandAugment, {}, "interpolation", ["lanczos", "area"]),
        (fl.TimmRandAugment, {}, "fill", [256]),
        (fl.TimmRandomErasing, {}, "mode", ["noise"]),
        (fl.TimmRandomErasing, {}, "count", [0, (3, 2), 33]),
        (fl.TimmRandomErasing, {}, "scale", [(0.5, 2)]),
        (fl.timm_ops, {"is_training": True}, "auto_augment", ["v0", "augmix-m3", "rand-m9-m8"]),
        (fl.timm_ops, {}, "crop_mode", ["fit"]),
        (fl.timm_ops, {}, "crop_pct", [-1, math.nan]),
        (fl.timm_ops, {"crop_mode": "border"}, "crop_pct", [None, 0.9]),
        (fl.timm_ops, {}, "input_size", [(32, 48), "224"]),
    ],
)
def test_a_wrong_argument_is_named(make, valid, argument, values):
    for value in values:
        with pytest.raises(fl.ConfigError, match=rf"\b{argument}\b"):
            make(**valid, **{argument: value})
