"""Ops made of other ops, and the lists that cannot run."""

import numpy as np
import pytest

import feedline as fl

FLIP = fl.RandomHorizontalFlip(1)
UPSIDE_DOWN = fl.RandomVerticalFlip(1)
NORMALIZE = fl.Normalize(0.5, 0.25)
CORNERS = np.array([[0, 1], [2, 3]], np.uint8)


def images(loader, name="image"):
    return np.concatenate([batch.to_numpy()[name] for batch in loader])


def corner_shares(ops, draws=4000):
    """How often each of the four corners ends up at the top left."""
    transform = fl.Transform(ops)
    return np.bincount([transform(CORNERS)[0, 0, 0] for _ in range(draws)], minlength=4) / draws


@pytest.mark.parametrize(
    ("ops", "shares"),
    [
        ([fl.RandomApply([FLIP, UPSIDE_DOWN], 0.3)], [0.7, 0, 0, 0.3]),
        ([fl.RandomApply([FLIP], 0)], [1, 0, 0, 0]),
        ([fl.RandomChoice([FLIP, UPSIDE_DOWN])], [0, 0.5, 0.5, 0]),
        ([fl.RandomChoice([FLIP, UPSIDE_DOWN, fl.Compose([])], [3, 0, 1])], [0.25, 0.75, 0, 0]),
        # Draws inside a choice are independent of it, and of each other.
        ([fl.RandomApply([fl.RandomHorizontalFlip()])], [0.75, 0.25, 0, 0]),
        ([fl.RandomApply([FLIP]), fl.RandomApply([UPSIDE_DOWN])], [0.25] * 4),
        ([fl.RandomApply([fl.RandomHorizontalFlip(), fl.RandomVerticalFlip()], 1)], [0.25] * 4),
    ],
)
def test_each_list_is_drawn_as_often_as_asked(ops, shares):
    found = corner_shares(ops)
    np.testing.assert_allclose(found, shares, atol=0.03)
    np.testing.assert_array_equal(found == 0, np.equal(shares, 0))


def test_compose_is_its_list(make_loader):
    ops = [fl.Decode("gray"), fl.RandomResizedCrop(16), fl.RandomHorizontalFlip(), NORMALIZE]
    expected = images(make_loader(ops))
    for nested in (fl.Compose(ops), [fl.Compose(ops[:2]), fl.Compose([fl.Compose(ops[2:])])]):
        np.testing.assert_array_equal(images(make_loader(nested)), expected)


def test_the_parts_of_a_choice_fuse_with_its_neighbours(make_loader):
    text = make_loader([fl.Resize((8, 8)), fl.RandomApply([FLIP]), NORMALIZE]).explain()
    assert text.count("one pass") == 1
    assert "on pixels" not in text


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
def test_a_view_is_what_its_ops_give_alone(make_loader, layout):
    shared = [fl.Resize((40, 50))]
    groups = {"large": (2, [fl.Resize((20, 24))]), "small": (3, [fl.CenterCrop(8), FLIP])}
    loader = make_loader([*shared, fl.Views(groups), NORMALIZE], layout=layout)
    assert list(loader.peek()) == ["large", "small", "label", "valid"]
    for name, (count, ops) in groups.items():
        alone = images(make_loader([*shared, *ops, NORMALIZE], layout=layout))
        np.testing.assert_array_equal(images(loader, name), np.stack([alone] * count, axis=1))


def test_views_draw_apart_and_the_same_on_any_threads(make_loader):
    crops = (3, [fl.RandomResizedCrop(12)])
    ops = [fl.Views({"a": crops, "b": crops}), fl.RandomErasing(1)]
    batch = make_loader(ops, threads=1).peek().to_numpy()
    views = np.concatenate([batch["a"], batch["b"]], axis=1)
    assert len({view.tobytes() for row in views for view in row}) == 5 * 6
    np.testing.assert_array_equal(make_loader(ops, threads=3).peek().to_numpy()["b"], batch["b"])


def test_an_op_on_one_view_leaves_the_others_alone():
    image = np.full((4, 4, 3), 9, np.uint8)
    views = fl.Transform([fl.Views({"a": (2, [fl.RandomInvert(1)]), "b": (1, [])})])(image)
    assert (views["a"] == 246).all()
    assert (views["b"] == 9).all()


def test_views_of_differing_sizes_are_an_error(make_loader):
    loader = make_loader([fl.Views({"a": (8, [fl.RandomResize(8, 80)])})], batch_size=1)
    with pytest.raises(fl.DataError, match=r'"a" views come out at .* Resize'):
        loader.peek()


VIEWS = fl.Views({"a": (2, [fl.CenterCrop(4)])})
MIX = fl.MixUp(num_classes=3)


@pytest.mark.parametrize(
    ("ops", "fix"),
    [
        ([fl.RandomResize(8, 16), FLIP, NORMALIZE], r"RandomResize.* Add Resize"),
        ([fl.CenterCrop(8), fl.RandomZoomOut()], r"RandomZoomOut.* Add Resize"),
        ([fl.RandomChoice([fl.CenterCrop(8), fl.CenterCrop(9)])], r"RandomChoice.* Add Resize"),
        ([fl.CenterCrop(8), fl.RandomApply([fl.Pad(1)])], r"RandomApply.* Add Resize"),
        ([fl.RandomApply([fl.Grayscale()])], "num_output_channels=3"),
        ([fl.RandomApply([NORMALIZE])], "out of the choice"),
        ([NORMALIZE, fl.RandomApply([FLIP])], "before Normalize"),
        ([fl.RandomApply([fl.Decode()])], "first op"),
        ([fl.RandomApply([fl.Map(print)])], "main list"),
        ([VIEWS, fl.Map(print)], "before any Views"),
        ([NORMALIZE, VIEWS], "Move Normalize after it"),
        ([VIEWS, VIEWS], "only once"),
        ([fl.Views({"label": (1, [])})], '"label" clashes'),
        ([fl.SanitizeBoundingBoxes()], "needs boxes"),
        ([fl.CenterCrop(8), MIX], "Put Normalize before it"),
        ([NORMALIZE, MIX, fl.RandomErasing()], "last op"),
        ([NORMALIZE, fl.RandomChoice([MIX, fl.RandomErasing()])], "single op that mixes"),
        ([NORMALIZE, fl.RandomChoice([MIX, fl.CutMix(num_classes=4)])], "one num_classes"),
    ],
)
def test_an_impossible_list_names_its_fix(make_loader, ops, fix):
    with pytest.raises(fl.ConfigError, match=fix):
        make_loader(ops)


def test_a_drawn_size_is_fine_once_fixed_or_alone_in_a_batch(make_loader):
    assert images(make_loader([fl.RandomResize(8, 16), fl.CenterCrop(6)])).shape == (23, 3, 6, 6)
    loader = make_loader([fl.CenterCrop(20), fl.RandomResize(8, 16)], batch_size=1)
    assert len({batch["image"].shape for batch in loader}) > 3


def test_a_colour_op_on_tokens_names_its_fix(make_loader):
    with pytest.raises(fl.ConfigError, match=r"ColorJitter.* images.*tokens.* Leave the ops out"):
        make_loader([fl.ColorJitter(0.1)], fl.Arrays(tokens=np.zeros((4, 8), np.int64)))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: fl.RandomApply([FLIP], 1.5), "p must"),
        (lambda: fl.RandomApply(FLIP), "plain list"),
        (lambda: fl.RandomChoice([]), "at least one"),
        (lambda: fl.RandomChoice([FLIP], [1, 2]), "p must"),
        (lambda: fl.RandomChoice([FLIP, FLIP], [2, -1]), "negative"),
        (lambda: fl.RandomChoice([FLIP], [float("nan")]), "weight"),
        (lambda: fl.Compose([print]), "inside Map"),
        (lambda: fl.Views({}), "at least one"),
        (lambda: fl.Views({"a": [FLIP]}), "a count and a list"),
        (lambda: fl.Views({"a": (0, [])}), 'count of "a"'),
    ],
)
def test_a_wrong_argument_is_named(make, named):
    with pytest.raises(fl.ConfigError, match=named):
        make()
