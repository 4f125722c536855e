"""PadToLargest, against NumPy's padding of samples that are loaded one at a time."""

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from listed import Listed, whole

SIZES = [(5, 9), (17, 3), (8, 8), (1, 1), (170, 150), (32, 64), (30, 20)]
NORMALIZE = fl.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4))


def pixels(size, channels=3):
    return np.random.default_rng(size).integers(1, 256, (*size, channels), np.uint8)


def images(sizes=SIZES, channels=3):
    return Listed([{"image": pixels(size, channels)} for size in sizes], image="image")


def scenes():
    def scene(count, size):
        return {
            "image": pixels(size),
            "mask": pixels(size)[..., 0].astype(np.int64),
            "boxes": np.tile(np.float32([0, 0, size[1] / 2, size[0]]), (count, 1)),
            "masks": np.ones((count, *size), np.uint8),
        }

    samples = [scene((at + 2) % 3, size) for at, size in enumerate(SIZES)]
    return Listed(samples, image="image", transform="transform")


def one_by_one(source, ops=()):
    with fl.Loader(source, ops, batch_size=1, seed=0) as loader:
        return [{name: rows[0] for name, rows in batch.to_numpy().items()} for batch in loader]


def padded(array, shape, fill=0):
    result = np.empty(shape, array.dtype)
    result[...] = fill
    result[tuple(map(slice, array.shape))] = array
    return result


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", [None, "float32", "float16"])
def test_before_normalize_it_is_a_pad_of_each_image(layout, channels, dtype):
    normalize = [fl.Normalize((0.5, 0.4, 0.3)[:channels], 0.2, dtype)] if dtype else []
    ops = [fl.PadToLargest(16, (7, 8, 9)), *normalize]
    batch = whole(images(channels=channels), ops, layout=layout)
    assert batch["image_size"].dtype == np.int64
    np.testing.assert_array_equal(batch["image_size"], SIZES)
    for image, size in zip(batch["image"], SIZES, strict=True):
        pad = fl.Pad((0, 0, 160 - size[1], 176 - size[0]), (7, 8, 9))
        alone = whole(images([size], channels), [pad, *normalize], layout=layout)
        np.testing.assert_array_equal(image, alone["image"][0], strict=True)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize(
    "ops",
    [[NORMALIZE], [NORMALIZE, fl.RandomErasing(1, value="random")], [fl.Decode(dtype="uint16")]],
    ids=repr,
)
def test_after_normalize_it_pads_with_zeros_even_in_used_buffers(make_loader, layout, ops):
    source = images(SIZES * 8)
    alone = iter(one_by_one(source, ops))
    for batch in make_loader([*ops, fl.PadToLargest(1)], source, layout=layout, batch_size=3):
        data = batch.to_numpy()
        rows = data["image"].transpose(0, 3, 1, 2) if layout == "NHWC" else data["image"]
        assert rows.shape[2:] == tuple(data["image_size"].max(axis=0))
        for image in rows:
            np.testing.assert_array_equal(image, padded(next(alone)["image"], image.shape))


def test_the_fill_of_a_deep_image_is_normalized_too():
    ops = [fl.PadToLargest(fill=114), NORMALIZE]
    deep = whole(images(), [fl.Decode(dtype="float32"), *ops])
    np.testing.assert_allclose(deep["image"], whole(images(), ops)["image"], atol=1e-5)


def test_masks_are_padded_and_boxes_and_the_transform_stay():
    ops = [fl.RandomHorizontalFlip(), fl.RandomShortestSize([8, 20, 40], 60), NORMALIZE]
    batch = whole(scenes(), [*ops, fl.PadToLargest(fill={"mask": 255})], seed=0)
    size = batch["image"].shape[2:]
    assert size[0] % 32 == size[1] % 32 == 0
    for row, alone in enumerate(one_by_one(scenes(), ops)):
        assert tuple(batch["image_size"][row]) == alone["mask"].shape
        assert batch["masks_count"][row] == batch["boxes_count"][row] == len(alone["boxes"])
        np.testing.assert_array_equal(batch["mask"][row], padded(alone["mask"], size, 255))
        np.testing.assert_array_equal(batch["masks"][row], padded(alone["masks"], (2, *size)))
        np.testing.assert_array_equal(batch["boxes"][row], padded(alone["boxes"], (2, 4)))
        np.testing.assert_array_equal(batch["transform"][row], alone["transform"])


def test_a_known_size_is_rounded_up_with_its_mask():
    batch = whole(scenes(), [fl.Resize((10, 33)), fl.PadToLargest()])
    assert batch["image"].shape[2:] == batch["mask"].shape[1:] == (32, 64)
    assert batch["image_size"].tolist() == [[10, 33]] * len(SIZES)


def test_each_group_of_views_has_its_own_size():
    views = fl.Views({"whole": (2, []), "small": (1, [fl.Resize((3, 5))])})
    batch = whole(images(SIZES[:2]), [views, fl.PadToLargest(4, (7, 8, 9))])
    assert batch["small"].shape == (2, 1, 3, 4, 8)
    assert (batch["whole_size"].tolist(), batch["small_size"][0].tolist()) == (
        [[5, 9], [17, 3]],
        [3, 5],
    )
    expected = padded(pixels(SIZES[0]), (20, 12, 3), (7, 8, 9)).transpose(2, 0, 1)
    np.testing.assert_array_equal(batch["whole"][0], [expected, expected])


def test_it_pads_what_a_map_returns():
    halve = fl.Map(lambda sample, _: {"image": sample["image"][::2]})
    batch = whole(images(SIZES[:2]), [halve, fl.PadToLargest(1)])
    assert batch["image_size"].tolist() == [[3, 9], [9, 3]]


def test_a_replaced_sample_leaves_no_trace_of_its_size():
    samples = [{"image": pixels((4, 6)), "mask": np.zeros((4, 6), np.int64)} for _ in range(4)]
    # Its image is written before its mask turns out to have a number that does not fit.
    samples[2] = {"image": pixels((50, 70)), "mask": np.full((50, 70), 300)}
    source = Listed(samples, image="image", mask=fl.Field("mask", dtype="uint8"))
    with pytest.warns(fl.FeedlineWarning):
        batch = whole(source, [fl.PadToLargest(4)], on_error="replace")
    assert batch["image"].shape == (4, 3, 4, 8)
    assert batch["image_size"].tolist() == [[4, 6]] * 4
    assert batch["valid"].tolist() == [True, True, False, True]


def test_a_padded_size_over_the_pixel_limit_fails_its_batch():
    with pytest.raises(fl.DataError, match=r"could not be completed.*60000"):
        whole(images([(1, 60000), (60000, 1)]), [fl.PadToLargest(1)])


def test_explain_says_where_the_true_sizes_are(make_loader):
    text = make_loader([fl.PadToLargest(), NORMALIZE]).explain()
    assert "image: float32 (3, ?, ?)" in text
    assert "PadToLargest(multiple=32, fill=0)" in text
    assert "true sizes in image_size" in text


def test_the_contact_sheet_shows_the_padding(make_loader, tmp_path):
    ops = [fl.PadToLargest(128, (200, 0, 100)), NORMALIZE]
    make_loader(ops, images(SIZES[:1])).peek().save_grid(tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))[6:134, 6:134]
    np.testing.assert_array_equal(sheet, padded(pixels(SIZES[0]), (128, 128, 3), (200, 0, 100)))


PAD = fl.PadToLargest()


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ([PAD, fl.RandomHorizontalFlip()], "only Normalize follow"),
        ([PAD, PAD], "only Normalize follow"),
        ([PAD, fl.Map(lambda sample, _: sample)], "only Normalize follow"),
        ([fl.RandomApply([PAD])], "last op of the main list"),
        ([PAD, fl.CutMix(num_classes=3)], "Leave one of them out"),
        ([NORMALIZE, fl.PadToLargest(fill=114)], "pads only with 0"),
        ([fl.RandomShortestSize([8, 9])], "PadToLargest after it"),
    ],
)
def test_wrong_lists_are_refused(make_loader, ops, message):
    with pytest.raises(fl.ConfigError, match=message):
        make_loader(ops)


def test_fields_that_do_not_suit_are_refused():
    sample = {"image": pixels((2, 2)), "mask": np.zeros((2, 2), np.uint8)}
    narrow = Listed([sample], image="image", mask=fl.Field("mask", dtype="uint8"))
    with pytest.raises(fl.ConfigError, match="cannot hold"):
        whole(narrow, [fl.PadToLargest(fill={"mask": -1})])
    with pytest.raises(fl.ConfigError, match='"image_size" clashes'):
        whole(Listed([{**sample, "image_size": 1}], image="image"), [PAD])
    with pytest.raises(fl.ConfigError, match="works on images"):
        whole(Listed([{"label": 1}]), [PAD])
    with pytest.raises(fl.ConfigError, match="whole batch"):
        fl.Transform([PAD])
