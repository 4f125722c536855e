"""MixUp and CutMix against torchvision. Both sides are seeded, so nothing varies."""

import itertools

import numpy as np
import pytest
import torch
from scipy import stats
from torchvision.transforms import v2

import feedline as fl
from likelihood import UNLIKELY, likelihood_of_areas
from mixing_support import DRAWS, MEAN, STD, changed_area, load, telltale_images

CLASSES = 7
NORMALIZE = fl.Normalize(MEAN, STD)
MIX_UP, CUT_MIX = fl.MixUp(num_classes=CLASSES), fl.CutMix(num_classes=CLASSES)
LAYOUTS = ["NCHW", "NHWC", "channels_last"]


def labelled(count=16, size=(37, 53), **fields):
    """Neighbours never share a label."""
    fields = fields or {"label": np.arange(count) % CLASSES}
    return fl.Arrays(image=telltale_images(count, size), **fields)


def plain_and_mixed(source, ops, mixer, **options):
    return zip(load(source, ops, **options), load(source, [*ops, mixer], **options), strict=True)


def own_share(plain, mixed):
    return mixed["label"][0, plain["label"][0]].item()


def torchvisions(op, plain, field="image", **drawn):
    params = {"labels": plain["label"], "batch_size": len(plain["label"]), **drawn}
    return [op.transform(plain[name], params) for name in (field, "label")]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_mix_up_is_torchvisions(dtype, layout):
    ops, theirs = [fl.Normalize(MEAN, STD, dtype)], v2.MixUp(num_classes=CLASSES)
    for plain, mixed in plain_and_mixed(labelled(), ops, MIX_UP, layout=layout):
        share = own_share(plain, mixed)
        assert 0 < share < 1
        images, labels = torchvisions(theirs, {**plain, "image": plain["image"].float()}, lam=share)
        torch.testing.assert_close(mixed["image"], images.to(plain["image"].dtype), rtol=0, atol=0)
        torch.testing.assert_close(mixed["label"], labels, rtol=0, atol=0)
        # On 16-bit floats torchvision rounds three times.
        images, _ = torchvisions(theirs, plain, lam=share)
        tolerance = 2 * torch.finfo(images.dtype).eps * plain["image"].abs().max().item()
        torch.testing.assert_close(mixed["image"], images, rtol=0, atol=tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "bfloat16"])
def test_cut_mix_is_torchvisions(dtype, layout):
    ops = [] if dtype == "uint8" else [fl.Normalize(MEAN, STD, dtype)]
    for plain, mixed in plain_and_mixed(labelled(), ops, CUT_MIX, layout=layout):
        top, left, height, width = changed_area(plain["image"], mixed["image"])
        assert height > 0
        images, labels = torchvisions(
            v2.CutMix(num_classes=CLASSES),
            plain,
            box=(left, top, left + width, top + height),
            lam_adjusted=1 - height * width / (37 * 53),
        )
        torch.testing.assert_close(mixed["image"], images, rtol=0, atol=0)
        torch.testing.assert_close(mixed["label"], labels, rtol=0, atol=1e-7)


@pytest.mark.parametrize("alpha", [0.2, 1.0, 8.0])
def test_mix_ups_shares_have_torchvisions_distribution(alpha):
    source = labelled(2 * DRAWS, (1, 1), label=np.arange(2 * DRAWS) % 2)
    batches = load(source, [NORMALIZE, fl.MixUp(alpha, 2)], batch_size=2)
    ours = [batch["label"][0, 0].item() for batch in batches]
    torch.manual_seed(0)
    op = v2.MixUp(alpha=alpha)
    # Within a millionth of the ends, the two round differently.
    theirs = np.round([op.make_params([])["lam"] for _ in range(DRAWS)], 6)
    assert stats.ks_2samp(np.round(ours, 6), theirs).pvalue > UNLIKELY


def likelihood_of_boxes(size, our_alpha, their_alpha):
    mixer = fl.CutMix(our_alpha, CLASSES)
    pairs = plain_and_mixed(labelled(2 * DRAWS, size), [], mixer, batch_size=2)
    ours = [changed_area(plain["image"], mixed["image"]) for plain, mixed in pairs]
    torch.manual_seed(0)
    op, image = v2.CutMix(alpha=their_alpha), torch.empty(3, *size)
    boxes = (op.make_params([image])["box"] for _ in range(DRAWS))
    theirs = [(y, x, b - y, r - x) if b > y and r > x else (0,) * 4 for x, y, r, b in boxes]
    return likelihood_of_areas(ours, theirs)


@pytest.mark.parametrize(("size", "alpha"), [((24, 40), 1.0), ((7, 5), 0.3)])
def test_cut_mixs_boxes_have_torchvisions_distribution(size, alpha):
    assert likelihood_of_boxes(size, alpha, alpha) > UNLIKELY


def test_the_comparison_notices_another_alpha():
    assert likelihood_of_boxes((24, 40), 0.5, 1.0) < UNLIKELY


def test_a_choice_is_made_once_a_batch_and_skipped_batches_have_soft_labels_too():
    mixer = fl.RandomApply([fl.RandomChoice([MIX_UP, CUT_MIX], p=[3, 1])], p=0.8)
    counts = [0, 0, 0]
    for plain, mixed in plain_and_mixed(labelled(2000, (64, 64)), [NORMALIZE], mixer):
        assert (mixed["label"].shape, mixed["label"].dtype) == ((4, CLASSES), torch.float32)
        torch.testing.assert_close(mixed["label"].sum(1), torch.ones(4))
        kept = (plain["image"] == mixed["image"]).flatten(1).float().mean(1)
        share = own_share(plain, mixed)
        was_cut = kept.tolist() == pytest.approx([share] * 4, abs=1e-6)
        assert was_cut or (kept < 0.01).all()
        counts[0 if share == 1 else 2 if was_cut else 1] += 1
    assert stats.chisquare(counts, [100, 300, 100]).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int64, bool])
@pytest.mark.parametrize("classes", [None, 5])
def test_labels_may_be_shares_already(dtype, classes):
    shares = (np.random.default_rng(1).random((8, 5)) * 1.7).astype(dtype)
    shares[:, 0] = np.arange(8) % 2 == 0
    source = labelled(8, target=shares)
    for plain, mixed in plain_and_mixed(source, [NORMALIZE], fl.MixUp(1, classes, "target")):
        share = mixed["target"][0, 0].item()
        _, labels = torchvisions(v2.MixUp(), {**plain, "label": plain["target"].float()}, lam=share)
        torch.testing.assert_close(mixed["target"], labels, rtol=0, atol=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_view_mixes_with_the_same_view_of_the_row_before(layout):
    ops = [fl.Views({"a": (2, [fl.RandomCrop(32)]), "b": (3, [fl.RandomCrop(16)])}), NORMALIZE]
    for plain, mixed in plain_and_mixed(labelled(), ops, MIX_UP, layout=layout):
        share = own_share(plain, mixed)
        for name in "ab":
            expected = plain[name].roll(1, 0) * (1 - share) + plain[name] * share
            torch.testing.assert_close(mixed[name], expected, rtol=0, atol=0)
    for plain, mixed in plain_and_mixed(labelled(), ops, CUT_MIX, layout=layout):
        for name, slack in (("a", 1e-7), ("b", 0.2)):
            top, left, height, width = changed_area(plain[name], mixed[name])
            box = (..., slice(top, top + height), slice(left, left + width))
            assert torch.equal(mixed[name][box], plain[name].roll(1, 0)[box])
            pasted = height * width / plain[name].shape[-1] ** 2
            assert own_share(plain, mixed) == pytest.approx(1 - pasted, abs=slack)


def test_floats_that_a_map_made_are_mixed():
    halve = fl.Map(lambda sample, rng: {**sample, "image": sample["image"] / np.float32(2)})
    for plain, mixed in plain_and_mixed(labelled(), [NORMALIZE, halve], MIX_UP):
        images, _ = torchvisions(v2.MixUp(num_classes=CLASSES), plain, lam=own_share(plain, mixed))
        torch.testing.assert_close(mixed["image"], images, rtol=0, atol=0)


def test_rows_that_only_fill_a_batch_are_mixed_like_the_rest():
    *_, (plain, mixed) = plain_and_mixed(labelled(6), [NORMALIZE], MIX_UP, last_batch="pad")
    assert mixed["valid"].tolist() == [True, True, False, False]
    images, labels = torchvisions(v2.MixUp(num_classes=CLASSES), plain, lam=own_share(plain, mixed))
    assert torch.equal(mixed["image"], images)
    assert torch.equal(mixed["label"], labels)


def test_a_single_row_is_its_own_partner():
    for mixer in (MIX_UP, CUT_MIX):
        ((plain, mixed),) = plain_and_mixed(labelled(1), [NORMALIZE], mixer)
        torch.testing.assert_close(mixed["image"], plain["image"])
        assert own_share(plain, mixed) == pytest.approx(1)


@pytest.mark.parametrize("label", [-1, CLASSES, 2**40])
def test_a_label_out_of_range_is_a_bad_sample(label):
    source = labelled(8, label=np.array([0, 1, label, 3, 4, 5, 6, 0]))
    with fl.Loader(source, [CUT_MIX], batch_size=4) as loader:
        batches = iter(loader)
        with pytest.raises(fl.DataError, match=f"label is {label}, .* from 0 to 6") as caught:
            next(batches)
        assert caught.value.index == 2
        assert next(batches).indices.tolist() == [4, 5, 6, 7]


@pytest.mark.filterwarnings("ignore:.*label is 99")
def test_a_replaced_row_is_mixed_with_its_own_label():
    labels = np.array([0, 1, 99, 3, 4, 5, 6, 2])
    ops = [NORMALIZE, MIX_UP]
    with fl.Loader(labelled(8, label=labels), ops, batch_size=4, on_error="replace") as loader:
        batch = next(iter(loader))
    assert batch.valid.tolist() == [True, True, False, True]
    shares = batch.to_numpy()["label"]
    hard = np.eye(CLASSES)[labels[batch.indices]]
    own = shares[0, 0]
    np.testing.assert_allclose(shares, own * hard + (1 - own) * np.roll(hard, 1, 0), atol=1e-7)


def test_threads_prefetch_and_resuming_change_nothing():
    erase = fl.RandomErasing(value="random")
    ops = [fl.RandomResizedCrop(64), NORMALIZE, erase, fl.RandomChoice([MIX_UP, CUT_MIX])]
    source = labelled(50)

    def make(**options):
        return fl.Loader(source, ops, batch_size=6, shuffle=True, **{"seed": 3, **options})

    def contents(batches):
        return [[array.tobytes() for array in batch.to_numpy().values()] for batch in batches]

    expected = contents(make(threads=1, prefetch=1))
    assert contents(make(threads=5, prefetch=4)) == expected
    assert contents(make(seed=4)) != expected
    for step in range(len(expected)):
        with make() as first, make() as second:
            assert contents(itertools.islice(first, step)) == expected[:step]
            second.load_state_dict(first.state_dict())
            assert contents(second) == expected[step:]


def test_ranks_and_epochs_draw_their_own_mixes():
    shares = set()
    for rank, epoch in itertools.product(range(2), range(2)):
        ops = [NORMALIZE, MIX_UP]
        with fl.Loader(labelled(), ops, batch_size=4, rank=rank, world_size=2) as loader:
            loader.set_epoch(epoch)
            shares |= {batch.to_numpy()["label"].max() for batch in loader}
    assert len(shares) == 8


@pytest.mark.parametrize(
    ("fields", "mixer", "words"),
    [
        ({"target": np.arange(4)}, CUT_MIX, "fields are: image, target. Name the right one"),
        ({"label": np.arange(4)}, fl.CutMix(), "pass num_classes"),
        ({"label": np.ones(4, np.float32)}, CUT_MIX, r"not float32 of shape \(\)"),
        ({"label": np.ones((4, 2, 2), np.int64)}, CUT_MIX, r"not int64 of shape \(2, 2\)"),
        ({"label": np.ones((4, 5), np.float32)}, CUT_MIX, "shares for 5 classes, not 7"),
        ({"name": list("abcd")}, fl.CutMix(1, 4, "name"), "must hold an integer class"),
        ({"label": np.arange(4)}, fl.CutMix(1, 4, "image"), "must hold an integer class"),
        ({"label": np.arange(4), "mask": np.ones((4, 8, 8), int)}, CUT_MIX, 'masks in "mask"'),
        ({"label": np.arange(4), "boxes": np.ones((4, 1, 4), "f")}, CUT_MIX, "Leave the op out"),
        ({"label": np.arange(4)}, MIX_UP, "Put Normalize before it"),
    ],
)
def test_what_cannot_be_mixed_is_refused(fields, mixer, words):
    with pytest.raises(fl.ConfigError, match=words):
        fl.Loader(labelled(4, (8, 8), **fields), [mixer], batch_size=2)


@pytest.mark.parametrize("mixer", [fl.MixUp, fl.CutMix])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"alpha": 0}, "For no mixing, leave the op out"),
        ({"alpha": float("nan")}, "alpha must be a positive number"),
        ({"num_classes": 0}, "num_classes must be positive"),
        ({"num_classes": 2.5}, "an integer"),
        ({"labels_getter": lambda batch: batch[1]}, "the name of a field"),
    ],
)
def test_wrong_arguments_are_refused(mixer, arguments, words):
    with pytest.raises(fl.ConfigError, match=words):
        mixer(**arguments)
