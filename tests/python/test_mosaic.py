"""Mosaic, DetectionMixUp, CopyPaste, HsvGain, and a Map with partners."""

import colorsys
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import feedline as fl

ZOOM = fl.RandomAffine(0, (0.05, 0.05), (0.5, 1.5), interpolation="bilinear", fill=(114,) * 3)
TURN = fl.RandomAffine(30, (0.05, 0.05), (0.7, 1.3), 5, interpolation="bilinear", fill=(9, 8, 7))
COUNT = 12


class Blocks(fl.Source):
    """Two blocks on black, each of a red that is its label, with a keypoint in its middle."""

    def __init__(self, *extra, bad=()):
        self.extra, self.bad = extra, bad
        self.kinds = {"image": "image", "boxes": "boxes", "labels": "label"}

    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        if index in self.bad:
            raise fl.DataError("it is bad")
        random = np.random.default_rng(index)
        height, width = random.integers(40, 90, 2)
        image = np.zeros((height, width, 3), np.uint8)
        masks = np.zeros((2, height, width), np.uint8)
        boxes, labels = [], [20 + 16 * index, 28 + 16 * index]
        for half, label in enumerate(labels):
            left, top = half * width // 2 + random.integers(1, 4), random.integers(1, 15)
            right, bottom = left + random.integers(10, 16), top + random.integers(12, 24)
            image[top:bottom, left:right] = label, 255, 0
            masks[half, top:bottom, left:right] = 1
            boxes.append([left, top, right, bottom])
        boxes = np.float32(boxes)
        extras = {
            "masks": masks,
            "mask": image[..., 0].astype(np.int64),
            "keypoints": np.float32(np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, [2, 2]])[:, None],
        }
        sample = {"image": image, "boxes": boxes, "labels": np.int64(labels), "own": index}
        return sample | {name: extras[name] for name in self.extra}


def rows(source, ops, epoch=0, **options):
    """Each row of an epoch, without its padding."""
    options = {"batch_size": 4, "seed": 3, "layout": "NHWC", **options}
    found = []
    with fl.Loader(source, ops, **options) as loader:
        loader.set_epoch(epoch)
        for batch in loader:
            data = batch.to_numpy()
            for row in range(batch.size):
                cut = {
                    name: data[name][row][: data[f"{name}_count"][row]].copy()
                    if f"{name}_count" in data
                    else data[name][row].copy()
                    for name in data
                }
                found.append(cut)
    return found


def assert_same(first, second):
    for a, b in zip(first, second, strict=True):
        for name in a:
            assert_array_equal(a[name], b[name], name)


def samples_in(row):
    return ((row["labels"][::2] - 20) // 16).tolist()


def unfused(sample, _rng):
    return sample


@pytest.fixture(scope="module")
def smooth(tmp_path_factory):
    """JPEGs of gentle waves, in every EXIF orientation."""
    folder = tmp_path_factory.mktemp("smooth")
    for index in range(8):
        y, x = np.indices((90 + 23 * index, 200 - 13 * index))[..., None]
        waves = 128 + 100 * np.sin(x * np.array([0.1, 0.05, 0]) + y * np.array([0, 0.08, 0.12]))
        exif = Image.Exif()
        exif[0x0112] = index + 1
        Image.fromarray(waves.astype(np.uint8)).save(folder / f"{index}.jpg", quality=95, exif=exif)
    return fl.ImageFolder(folder)


@pytest.mark.parametrize("warps", [[], [ZOOM], [TURN], [fl.RandomHorizontalFlip(), ZOOM, ZOOM]])
def test_annotations_lie_on_their_pixels(warps):
    keep = fl.SanitizeBoundingBoxes(min_size=5)
    ops = [fl.Decode(flip_idx=[]), fl.Mosaic(96), *warps, fl.CenterCrop(96), keep]
    seen = 0
    for row in rows(Blocks("masks", "mask", "keypoints"), ops):
        for box, label, mask, [(x, y, visibility)] in zip(
            row["boxes"], row["labels"], row["masks"], row["keypoints"], strict=True
        ):
            if mask.sum() < 40:
                continue
            assert_allclose(np.median(row["image"][mask > 0], axis=0), [label, 255, 0], atol=3)
            assert (row["mask"][mask > 0] == label).all()
            ys, xs = np.nonzero(mask)
            bounds = np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])
            if warps != [TURN]:
                assert_allclose(box, bounds, atol=2)
            assert visibility == 0 or row["mask"][min(int(y), 95), min(int(x), 95)] in (label, 0)
            seen += visibility > 0 and mask[min(int(y), 95), min(int(x), 95)]
        # Masks take the nearest pixel at each step, so they may stray by one.
        lit = np.pad(row["image"][..., 1] > 30, 1, constant_values=True)
        assert sliding_window_view(lit, (3, 3)).any((2, 3))[row["mask"] > 0].all()
    assert seen > COUNT


def test_the_tiles_meet_at_one_point_and_are_the_resized_images(smooth):
    upright = rows(smooth, [], batch_size=1)
    for row, own in zip(rows(smooth, [fl.Mosaic(64, fill=(1, 2, 3))]), upright, strict=True):
        assert row["image"].shape == (128, 128, 3)
        height, width = (
            round(side * 64 / max(own["image"].shape)) for side in own["image"].shape[:2]
        )
        tile = np.asarray(Image.fromarray(own["image"]).resize((width, height), Image.BILINEAR))
        errors = {
            (y, x): np.abs(
                row["image"][y - 20 : y, x - 20 : x].astype(int) - tile[-20:, -20:]
            ).max()
            for y in range(32, 96)
            for x in range(32, 96)
        }
        y, x = min(errors, key=errors.get)
        assert errors[y, x] <= 1
        assert (row["image"][y - 20 : y + 20, x - 20 : x + 20] != (1, 2, 3)).any(-1).all()


@pytest.mark.parametrize(("warp", "most"), [(ZOOM, 1.2), (TURN, 0.01)])
@pytest.mark.parametrize("before", [[], [fl.RandomInvert()], [fl.Pad(70)], [fl.GaussianBlur(3)]])
def test_fusing_gives_what_a_canvas_would(smooth, warp, most, before):
    """A zoom resizes once where a canvas resizes twice, and a shift of half a pixel would show."""
    fused, canvas = (
        rows(smooth, [*before, fl.Mosaic(160), between, warp, fl.CenterCrop(160)])
        for between in (fl.RandomInvert(0), fl.Map(unfused))
    )
    errors = [
        np.abs(a["image"].astype(int) - b["image"]) for a, b in zip(fused, canvas, strict=True)
    ]
    assert np.mean(errors) < most


def test_a_zoom_keeps_fractions_of_a_pixel():
    ramp = np.broadcast_to(np.arange(0, 256, 8, np.uint8)[:, None], (32, 32, 3))

    class Ramps(fl.Source):
        def __init__(self):
            self.kinds = {"image": "image", "transform": "transform"}

        def __len__(self):
            return 16

        def __getitem__(self, index):
            return {"image": ramp}

    for row in rows(Ramps(), [fl.Mosaic(32, p=0), ZOOM]):
        scale, _, shift = row["transform"][0]
        source = (np.arange(64) + 0.5 - shift) / scale
        inside = (source > 3) & (source < 29)
        assert_allclose(row["image"][32, inside, 0], 8 * (source[inside] - 0.5), atol=1.3)


def test_only_what_is_seen_is_decoded(tmp_path, write_photo):
    """The file is damaged, which only a decoder that is started can notice."""
    path = write_photo(tmp_path / "0.jpg", (256, 256))
    path.write_bytes(path.read_bytes()[:6000] + b"\xff\xd9")
    source = fl.ImageFolder(tmp_path)
    with pytest.raises(fl.DataError):
        rows(source, [fl.Mosaic(64, p=0)])
    for warp in (ZOOM, TURN):
        corner = fl.Pad((0, 0, -124, -124))
        assert rows(source, [fl.Mosaic(64, p=0), warp, corner])[0]["image"].shape == (4, 4, 3)


RECIPE = [
    fl.Mosaic(48),
    ZOOM,
    fl.CenterCrop(48),
    fl.CopyPaste(),
    fl.DetectionMixUp(),
    fl.HsvGain(),
    fl.RandomHorizontalFlip(),
    fl.SanitizeBoundingBoxes(2, min_visibility=0.1),
]


@pytest.mark.parametrize(
    "options",
    [{"threads": 1}, {"threads": 5, "batch_size": 3}, {"cache": "8MB"}, {"workers": 1}],
)
def test_threads_batches_caches_and_workers_change_nothing(options):
    source = Blocks("masks")
    assert_same(rows(source, RECIPE, shuffle=True), rows(source, RECIPE, shuffle=True, **options))


def test_ranks_and_resuming_change_nothing():
    source, options = Blocks("masks"), {"batch_size": 2, "shuffle": True, "seed": 3}
    whole = {row["own"].item(): row for row in rows(source, RECIPE, **options)}
    for row in rows(source, RECIPE, rank=1, world_size=3, **options):
        assert_same([row], [whole[row["own"].item()]])
    with fl.Loader(source, RECIPE, layout="NHWC", **options) as loader:
        next(iter(loader))
        state = loader.state_dict()
    with fl.Loader(source, pickle.loads(pickle.dumps(RECIPE)), layout="NHWC", **options) as loader:
        loader.load_state_dict(state)
        data = next(iter(loader)).to_numpy()
    assert_array_equal(data["image"][0], whole[data["own"][0]]["image"])


def test_the_ram_cache_serves_partners_as_their_files_do(smooth):
    ops = [fl.Mosaic(64), ZOOM, fl.CenterCrop(64)]
    with fl.Loader(smooth, ops, batch_size=4, seed=3, layout="NHWC", cache="8MB") as loader:
        later = [[batch.to_numpy()["image"].copy() for batch in loader] for _ in range(2)][1]
    assert_array_equal(np.concatenate(later), [row["image"] for row in rows(smooth, ops, epoch=1)])


def test_partners_come_from_the_whole_data_set():
    drawn = [
        samples_in(row) for epoch in range(25) for row in rows(Blocks(), [fl.Mosaic(8)], epoch)
    ]
    assert [found[0] for found in drawn] == [*range(COUNT)] * 25
    counts = np.bincount(np.array(drawn)[:, 1:].ravel(), minlength=COUNT)
    assert 50 < counts.min() <= counts.max() < 105
    assert len({tuple(found[1:]) for found in drawn}) > 250


@pytest.mark.parametrize(
    "options", [{"sampler": [1, 3, 5, 7, 9]}, {"weights": [0, 1] * 5 + [0, 0]}]
)
def test_samples_that_the_sampler_leaves_out_are_no_partners(options):
    drawn = {n for row in rows(Blocks(), [fl.Mosaic(8)], **options) for n in samples_in(row)}
    assert drawn == {1, 3, 5, 7, 9}


def test_they_are_off_from_their_last_epoch_on():
    ops = [
        fl.Mosaic(48, until_epoch=2),
        fl.CopyPaste(1, 1, 1, until_epoch=2),
        fl.DetectionMixUp(1, until_epoch=2),
    ]
    with fl.Loader(Blocks("masks"), ops, batch_size=5, prefetch=8) as loader:
        counts = [
            np.concatenate([batch.to_numpy()["boxes_count"] for batch in loader]) for _ in range(4)
        ]
    assert [count.min() > 16 for count in counts[:2]] == [True, True]
    assert_array_equal(counts[2:], 2)
    for row in rows(Blocks(), [fl.Mosaic(48, until_epoch=0), fl.CenterCrop(48)]):
        sample = Blocks()[row["own"].item()]
        sizes = (row["boxes"][:, 2:] - row["boxes"][:, :2]) / 48 * max(sample["image"].shape)
        assert_allclose(sizes, sample["boxes"][:, 2:] - sample["boxes"][:, :2], rtol=0.03)


def test_a_mix_up_blends_the_pixels_and_keeps_all_objects():
    ops = [fl.Resize((40, 40))]
    plain = rows(Blocks("masks"), ops)
    for row in rows(Blocks("masks"), [*ops, fl.DetectionMixUp(1)]):
        own, partner = (plain[index] for index in samples_in(row))
        for name in ("boxes", "labels", "masks"):
            assert_array_equal(row[name], np.concatenate([own[name], partner[name]]))
        a, b = own["image"].astype(float), partner["image"].astype(float)
        errors = [
            np.abs(row["image"] - (a * s + b * (256 - s)) / 256).max() for s in range(64, 192)
        ]
        assert min(errors) <= 0.5


def test_a_partner_of_another_size_is_fitted_without_distortion():
    for row in rows(Blocks(), [fl.DetectionMixUp(1)], batch_size=1):
        own, partner = (Blocks()[index] for index in samples_in(row))
        assert row["image"].shape == own["image"].shape
        sides = [boxes[:, 2:] - boxes[:, :2] for boxes in (row["boxes"][2:], partner["boxes"])]
        scale = min(np.divide(own["image"].shape[:2], partner["image"].shape[:2]))
        assert_allclose(sides[0], sides[1] * scale, rtol=0.03)


def test_pasted_objects_cover_what_lies_under_them():
    source, ops = Blocks("masks", "mask", "keypoints"), [fl.Resize((40, 40), "nearest")]
    plain, hidden = rows(source, ops), 0
    for row in rows(source, [*ops, fl.CopyPaste(1, share=1, max_overlap=1)]):
        own, partner = (plain[index] for index in samples_in(row))
        covered = partner["masks"].any(0)
        assert_array_equal(
            row["image"], np.where(covered[..., None], partner["image"], own["image"])
        )
        assert_array_equal(row["mask"], np.where(covered, partner["mask"], own["mask"]))
        assert_array_equal(
            row["masks"], np.concatenate([own["masks"] & ~covered, partner["masks"]])
        )
        x, y, visibility = row["keypoints"][:2, 0].T
        assert_array_equal(visibility, 2 - covered[y.astype(int), x.astype(int)])
        hidden += (visibility == 1).sum()
    assert hidden > 0


def test_objects_that_would_hide_too_much_are_not_pasted():
    pasted = 0
    for epoch in range(4):
        for row in rows(Blocks("masks"), [fl.Resize((40, 40)), fl.CopyPaste(1, 1, 0.3)], epoch):
            own, others = row["boxes"][:2, None], row["boxes"][None, 2:]
            shared = np.minimum(own[..., 2:], others[..., 2:]) - np.maximum(
                own[..., :2], others[..., :2]
            )
            assert (
                shared.clip(0).prod(-1) <= 0.3001 * (own[..., 2:] - own[..., :2]).prod(-1)
            ).all()
            pasted += others.shape[1]
    assert 0 < pasted < 8 * COUNT


def test_boxes_that_are_mostly_cut_off_are_dropped():
    boxes = np.float32([[[0, 0, 20, 10], [0, 0, 40, 10], [0, 0, 80, 10]]])
    source = fl.Arrays(image=np.zeros((1, 20, 80, 3), "u1"), boxes=boxes, labels=[[0, 1, 2]])
    crops = [fl.Pad((0, 0, -40, 0)), fl.Resize((10, 20)), fl.Pad((0, 0, -10, 0))]
    for least, kept in [(0.25, [0, 1, 2]), (0.26, [0, 1]), (0.51, [0])]:
        [row] = rows(source, [*crops, fl.SanitizeBoundingBoxes(min_visibility=least)])
        assert row["labels"].tolist() == kept


def join(sample, partners, rng):
    return {
        "image": np.hstack([sample["image"], *(p["image"] for p in partners)]),
        "own": sample["own"],
        "others": [p["own"] for p in partners],
        "draw": rng.random(),
    }


@pytest.mark.parametrize("workers", [0, 1])
def test_a_map_gets_partners_that_have_been_through_the_ops_before(workers):
    resize = fl.Resize((8, 8))
    plain = rows(Blocks(), [resize])
    op = pickle.loads(pickle.dumps(fl.Map(join, partners=2)))
    found = rows(Blocks(), [resize, op], workers=workers)
    for row in found:
        parts = [plain[index]["image"] for index in [row["own"], *row["others"]]]
        assert_array_equal(row["image"], np.hstack(parts))
    assert len({tuple(row["others"]) for row in found}) > COUNT / 2


def test_partners_pass_through_maps_and_choices():
    def relabel(sample, partners, _rng):
        return sample | {"labels": sample["labels"] * 1000 + partners[0]["labels"].size}

    inner = fl.RandomApply([fl.Mosaic(8), fl.CenterCrop(8), fl.DetectionMixUp(1)], 0.5)
    found = rows(Blocks(), [fl.Mosaic(4), fl.Map(relabel, partners=1), inner])
    assert {row["labels"].size for row in found} == {8, 64}
    assert all((row["labels"] % 1000 == 8).all() for row in found)


def test_a_bad_partner_is_named(smooth, tmp_path, write_photo):
    with pytest.raises(fl.DataError, match=r"sample 11.*it is bad"):
        rows(fl.Subset(Blocks(bad=[0]), [1] * 11 + [0]), [fl.Mosaic(8)], batch_size=11)
    # Its header is sound, so it fails only when the mosaic is drawn.
    cut = write_photo(tmp_path / "cut.jpg", (256, 256))
    cut.write_bytes(cut.read_bytes()[:2000] + b"\xff\xd9")
    source = fl.Concat([smooth, fl.ImageFolder(tmp_path)])
    with pytest.raises(fl.DataError, match=r"cut\.jpg \(sample 8\)"):
        rows(source, [fl.Mosaic(64)], batch_size=8)
    with pytest.warns(fl.FeedlineWarning, match="cut.jpg"):
        found = rows(source, [fl.Mosaic(64)], on_error="replace", max_errors=9)
    assert [row["valid"] for row in found] == [True] * 8 + [False]


def test_a_partner_answers_for_its_mask(tmp_path, write_photo):
    for index in range(8):
        write_photo(tmp_path / "images" / f"{index}.png")
        (tmp_path / "masks").mkdir(exist_ok=True)
        mask = np.full((16, 16), 300 if index == 7 else 1, np.uint16)
        Image.fromarray(mask).save(tmp_path / "masks" / f"{index}.png")
    source = fl.SegmentationFolder(tmp_path / "images", tmp_path / "masks", mask_dtype="uint8")
    with pytest.raises(fl.DataError, match=r"7\.png \(sample 7\)"):
        rows(source, [fl.Mosaic(16)], batch_size=7)
    with pytest.warns(fl.FeedlineWarning, match=r"7\.png"):
        found = rows(source, [fl.Mosaic(16)], on_error="replace")
    assert [row["valid"] for row in found] == [True] * 7 + [False]


def test_an_outage_is_named_after_the_partner_that_met_it():
    class Failing(Blocks):
        def __init__(self, bad):
            super().__init__(bad=bad)
            self.kinds = {"image": "image"}

        def __getitem__(self, index):
            if index == 7:
                raise fl.StorageError("the disk is gone")
            return {"image": super().__getitem__(index)["image"]}

    for seed in range(12):
        with pytest.raises(fl.StorageError, match="sample 7"):
            rows(Failing(bad=[5, 6]), [fl.Mosaic(8)], on_error="replace", seed=seed, batch_size=8)


def test_partners_keep_the_fills_of_their_masks():
    source = fl.Arrays(image=np.ones((4, 20, 20, 3), "u1"), mask=np.ones((4, 20, 20), "i8"))
    ops = [fl.Pad(6, fill=255), fl.Mosaic(32, fill=7)]
    for row in rows(source, ops) + rows(source, [*ops, fl.Mosaic(64, fill=9)]):
        assert_array_equal(row["mask"], row["image"][..., 0])


@pytest.mark.parametrize("size", [(1, 500), (20, 2000), (1, 1), (300, 3)])
def test_tiles_that_are_thinner_than_a_pixel_keep_their_level(size):
    source = fl.Arrays(image=np.broadcast_to(np.uint8(200), (40, *size, 3)))
    zoom = fl.RandomAffine(0, (0.05, 0.05), (0.1, 1.5), fill=200)
    for row in rows(source, [fl.Mosaic(64, fill=200), zoom, fl.CenterCrop(64)]):
        assert (row["image"] == 200).all()


def test_a_bad_partner_is_drawn_again_and_costs_no_good_sample():
    with pytest.warns(fl.FeedlineWarning):
        found, again = [
            rows(Blocks(bad=[2, 5]), [fl.Mosaic(8)], on_error="replace", max_errors=9, threads=n)
            for n in (1, 4)
        ]
    assert_same(found, again)
    assert [row["valid"] for row in found] == [index not in (2, 5) for index in range(COUNT)]
    assert not {2, 5} & {index for row in found for index in samples_in(row)}
    assert all(len(samples_in(row)) == 4 for row in found)


@pytest.mark.parametrize(
    ("source", "ops", "message"),
    [
        (Blocks(), [fl.CopyPaste()], 'masks="instance"'),
        (Blocks("mask"), [fl.DetectionMixUp()], "one class at each pixel"),
        (fl.Arrays(image=np.zeros((2, 4, 4, 3), "u1"), label=[0, 1]), [fl.Mosaic(4)], "CutMix"),
        (fl.Arrays(image=np.zeros((2, 4, 4, 3), "u1")), [fl.DetectionMixUp()], "needs boxes"),
        (Blocks(), [fl.Decode(dtype="float32"), fl.Mosaic(4)], "more than 8 bits"),
        (Blocks(), [fl.Normalize(0, 1), fl.Mosaic(4)], "before Normalize"),
        (
            fl.Arrays(image=np.zeros((2, 4, 4, 3), "u1")),
            [fl.Views({"a": (1, [fl.Mosaic(4)])})],
            "before Views",
        ),
        (Blocks(), [fl.Map(join, partners=-1)], "from 0 to 64 partners"),
    ],
)
def test_what_cannot_be_combined_is_refused_at_once(source, ops, message):
    with pytest.raises(fl.ConfigError, match=message):
        fl.Loader(source, ops, batch_size=2)


def test_a_transform_has_no_partners():
    for op in (fl.Mosaic(4), fl.Map(join, partners=1)):
        with pytest.raises(fl.ConfigError, match="several samples"):
            fl.Transform([op])


def test_explain_tells_of_partners():
    with fl.Loader(Blocks("masks"), RECIPE, batch_size=2) as loader:
        assert "draw partners from the data set" in loader.explain()
        assert all(repr(op) in loader.explain() for op in RECIPE)


def test_hsv_gain_is_a_turn_and_two_factors():
    colours = np.random.default_rng(0).integers(0, 256, (1, 300, 3), np.uint8)
    colours[0, :5] = [(100, 80, 60), (0, 0, 0), (255, 255, 255), (9, 9, 9), (255, 0, 0)]
    source = fl.Arrays(image=np.broadcast_to(colours, (300, *colours.shape)))
    given = np.array([colorsys.rgb_to_hsv(*colour) for colour in colours[0] / 255])
    draws = []
    for number, row in enumerate(rows(source, [fl.HsvGain(0.1, 0.7, 0.4)], batch_size=50)):
        made = np.array([colorsys.rgb_to_hsv(*colour) for colour in row["image"][0] / 255])
        mild = (
            (given[:, 1] > 0.3) & (given[:, 1] < 0.58) & (given[:, 2] > 0.3) & (given[:, 2] < 0.7)
        )
        turn = np.mean((made[mild, 0] - given[mild, 0] + 0.5) % 1 - 0.5)
        draws.append([turn, *(made[mild, 1:].sum(0) / given[mild, 1:].sum(0))])
        if number < 20:
            wanted = np.c_[(given[:, 0] + turn) % 1, (given[:, 1:] * draws[-1][1:]).clip(0, 1)]
            wanted = 255 * np.array([colorsys.hsv_to_rgb(*colour) for colour in wanted])
            assert np.abs(row["image"][0] - wanted).max() < 4
    assert_allclose(np.min(draws, 0), [-0.1, 0.3, 0.6], atol=0.02)
    assert_allclose(np.max(draws, 0), [0.1, 1.7, 1.4], atol=0.02)
    assert_array_equal(rows(source, [fl.HsvGain(0, 0, 0)], batch_size=300)[0]["image"], colours)
