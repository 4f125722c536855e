"""The colour ops and the policies draw from torchvision's distributions. Every draw is seeded."""

import functools
import itertools

import numpy as np
import pytest
from scipy import stats
from torchvision.transforms import v2

import feedline as fl
from color_support import draw, dull_noise, match, on_pillow
from likelihood import UNLIKELY

DRAWS = 3000
NOISE = dull_noise()


def uniformity(values, bounds):
    return stats.kstest(values, "uniform", (bounds[0], bounds[1] - bounds[0])).pvalue


def amounts(op, fixed, pixels, bounds):
    """The amount behind each of `op`'s results, as the nearest among `fixed(amount)`'s results."""
    grid = np.linspace(*bounds, 101)
    known = np.array([draw([fixed(amount)], pixels)[0] for amount in grid], np.int16)
    results = draw([op], pixels, 1000)
    return grid[[np.abs(known - result).sum(axis=(1, 2, 3)).argmin() for result in results]]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("brightness", 0.4),
        ("brightness", 1.5),  # Its low end is cut to 0.
        ("contrast", (0.2, 1.1)),
        ("saturation", 0.8),
        ("hue", 0.1),
        ("hue", (-0.1, 0.4)),
    ],
)
def test_each_jitter_is_uniform_between_torchvisions_bounds(name, given):
    low, high = bounds = getattr(v2.ColorJitter(**{name: given}), name)
    wider = (max(low - 0.05, -0.5 if name == "hue" else 0), high + 0.05)
    op = fl.ColorJitter(**{name: given})
    drawn = amounts(op, lambda x: fl.ColorJitter(**{name: (x, x)}), NOISE[:8, :8], wider)
    assert uniformity(drawn, bounds) > UNLIKELY
    assert uniformity(drawn, (low, high + (high - low) / 5)) < UNLIKELY


def test_sigma_is_uniform():
    op = fl.GaussianBlur(9, (0.5, 2))
    drawn = amounts(op, lambda sigma: fl.GaussianBlur(9, sigma), NOISE[:10, :10], (0.4, 2.1))
    assert uniformity(drawn, (0.5, 2)) > UNLIKELY


FIXED = {
    "brightness": (1.6, 1.6),
    "contrast": (1.7, 1.7),
    "saturation": (1.8, 1.8),
    "hue": (0.2, 0.2),
}


def jittered(names):
    return draw([fl.ColorJitter(**{name: FIXED[name]}) for name in names], NOISE)[0]


def assert_drawn_from(op, outcomes, count=DRAWS):
    differences, likelihood = match(draw([op], NOISE, count), outcomes)
    assert differences.max() == 0
    assert likelihood > UNLIKELY


def test_the_order_of_the_jitters_is_uniform():
    outcomes = [(jittered(order), 1 / 24) for order in itertools.permutations(FIXED)]
    assert len({pixels.tobytes() for pixels, _ in outcomes}) == 24
    assert_drawn_from(fl.ColorJitter(**FIXED), outcomes)


def test_photometric_distortion():
    p, outcomes = 0.6, []
    for order in ([*FIXED], ["brightness", "saturation", "hue", "contrast"]):
        for chosen in itertools.product((False, True), repeat=4):
            share = 0.5 * p ** sum(chosen) * (1 - p) ** (4 - sum(chosen))
            pixels = jittered(itertools.compress(order, chosen))
            outcomes.append((pixels, share * (1 - p)))
            outcomes += [(pixels[..., c], share * p / 6) for c in itertools.permutations(range(3))]
    assert_drawn_from(fl.RandomPhotometricDistort(**FIXED, p=p), outcomes, 10_000)


@pytest.mark.parametrize(
    "make",
    [
        fl.RandomGrayscale,
        fl.RandomInvert,
        fl.RandomEqualize,
        fl.RandomAutocontrast,
        functools.partial(fl.RandomSolarize, 100),
        functools.partial(fl.RandomPosterize, 3),
        functools.partial(fl.RandomAdjustSharpness, 2),
    ],
    ids=lambda make: repr(make()),
)
def test_a_change_has_probability_p(make):
    assert_drawn_from(make(p=0.2), [(NOISE, 0.8), (draw([make(p=1)], NOISE)[0], 0.2)])


def changed(policy, outcomes, name, bins, chosen_bins, p=1.0):
    """The outcomes after one more of a torchvision policy's changes, which has probability `p`."""
    magnitudes_of, signed = policy._AUGMENTATION_SPACE[name]
    magnitudes = magnitudes_of(bins, *NOISE.shape[:2])
    sizes = [0.0] if magnitudes is None else [float(magnitudes[n]) for n in chosen_bins]
    sizes += [-size for size in sizes] if signed else []
    after = [(pixels, share * (1 - p)) for pixels, share in outcomes]
    for (pixels, share), size in itertools.product(outcomes, sizes):
        change = functools.partial(
            policy._apply_image_or_video_transform,
            transform_id=name,
            magnitude=size,
            interpolation=policy.interpolation,
            fill=policy._fill,
        )
        after.append((on_pillow(change, pixels), share * p / len(sizes)))
    return [outcome for outcome in after if outcome[1] > 0]


def after_any_change(policy, outcomes, chosen_bins):
    names, bins = policy._AUGMENTATION_SPACE, policy.num_magnitude_bins
    shared = [(pixels, share / len(names)) for pixels, share in outcomes]
    return [one for name in names for one in changed(policy, shared, name, bins, chosen_bins)]


def assert_like_torchvision(op, outcomes, count, strays=0.0):
    """`strays` is the share of any result's levels that may be further off than 1."""
    differences, likelihood = match(draw([op], NOISE, count), outcomes)
    assert (differences > 1).mean(axis=1).max() <= strays
    assert likelihood > UNLIKELY


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"magnitude": 30, "fill": (1, 99, 200)},
        {"magnitude": 3, "num_magnitude_bins": 10, "interpolation": "bilinear", "fill": 128},
        {"magnitude": 16, "interpolation": "bicubic"},
    ],
    ids=str,
)
def test_each_change_of_rand_augment(options):
    theirs = v2.RandAugment(1, **options)
    outcomes = after_any_change(theirs, [(NOISE, 1)], [theirs.magnitude])
    assert_like_torchvision(fl.RandAugment(1, **options), outcomes, DRAWS)


def test_rand_augments_two_changes_are_independent():
    theirs, outcomes = v2.RandAugment(), [(NOISE, 1)]
    for _ in range(theirs.num_ops):
        outcomes = after_any_change(theirs, outcomes, [theirs.magnitude])
    # Equalizing or solarizing can make much of the first change's rounding.
    assert_like_torchvision(fl.RandAugment(), outcomes, 20_000, strays=0.03)


def test_trivial_augment_wide():
    theirs = v2.TrivialAugmentWide()
    outcomes = after_any_change(theirs, [(NOISE, 1)], range(theirs.num_magnitude_bins))
    # At 45 and 135 degrees a diagonal lies between two pixels, and either is the nearest.
    assert_like_torchvision(fl.TrivialAugmentWide(), outcomes, 20_000, strays=0.03)


@pytest.mark.parametrize("policy", v2.AutoAugmentPolicy)
def test_auto_augment(policy):
    theirs, outcomes = v2.AutoAugment(policy), []
    for pair in theirs._policies:
        of_pair = [(NOISE, 1 / len(theirs._policies))]
        for name, p, chosen_bin in pair:
            of_pair = changed(theirs, of_pair, name, 10, [chosen_bin], p)
        outcomes += of_pair
    # At a shear of 0.2 every fifth row lies between two pixels, and either is the nearest.
    assert_like_torchvision(fl.AutoAugment(policy), outcomes, 20_000, strays=0.2)


def test_the_comparison_notices_another_magnitude():
    outcomes = after_any_change(v2.RandAugment(1), [(NOISE, 1)], [10])
    with pytest.raises(AssertionError):
        assert_like_torchvision(fl.RandAugment(1, 9), outcomes, DRAWS, strays=0.2)


def test_masks_and_boxes_follow_a_policy():
    count, shape = 300, np.zeros((64, 64), np.uint8)
    shape[22:36, 20:42] = 1
    source = fl.Arrays(
        image=np.broadcast_to(60 + 150 * shape, (count, 64, 64)),
        mask=np.broadcast_to(shape, (count, 64, 64)),
        boxes=np.broadcast_to(np.float32([20, 22, 42, 36]), (count, 1, 4)),
    )
    op = fl.RandAugment(1, 15, fill={"image": 7, "mask": 2})
    with fl.Loader(source, [op], batch_size=count) as loader:
        batch = loader.peek().to_numpy()

    moved = (batch["mask"] != shape).any(axis=(1, 2))
    assert len({mask.tobytes() for mask in batch["mask"][moved]}) == 10  # Five kinds, either way.
    assert np.array_equal(batch["image"][moved, 0], np.array([60, 210, 7])[batch["mask"][moved]])
    for mask, [box] in zip(batch["mask"], batch["boxes"], strict=True):
        rows, columns = np.nonzero(mask == 1)
        around = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert np.abs(box - around).max() <= 1
