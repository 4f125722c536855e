"""Contact sheets, judged by their pixels and by the text that is drawn on them."""

import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

import feedline as fl
from feedline._cli import main
from feedline._preview.sheet import color_of
from shapes import CLASSES, write_shapes

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
GAP, CAPTION = 6, 18


@pytest.fixture
def texts(monkeypatch):
    drawn, draw = [], ImageDraw.ImageDraw.text

    def record(pen, place, text, *rest):
        drawn.append(text)
        draw(pen, place, text, *rest)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record)
    return drawn


@pytest.fixture
def sheet_of(tmp_path):
    def draw(batch, **options):
        batch.save_grid(tmp_path / "sheet.png", **options)
        return np.asarray(Image.open(tmp_path / "sheet.png")).astype(int)

    return draw


def tile(sheet, row, column, side=128):
    top, left = GAP + row * (side + CAPTION + GAP), GAP + column * (side + GAP)
    return sheet[top : top + side, left : left + side]


def test_tiles_are_the_images_under_their_class_names(make_loader, sheet_of, texts):
    batch = make_loader([fl.CenterCrop(64)], layout="NHWC", shuffle=True).peek()
    sheet, data = sheet_of(batch), batch.to_numpy()
    for row, image in enumerate(data["image"]):
        np.testing.assert_array_equal(tile(sheet, *divmod(row, 3))[::2, ::2], image)
    names = np.array(["ant", "bee", "cat"])[data["label"]]
    assert texts == [f"#{index} {name}" for index, name in zip(batch.indices, names, strict=True)]


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize(("dtype", "levels"), [("float32", 0), ("float16", 0), ("bfloat16", 1)])
def test_normalize_is_undone(make_loader, sheet_of, monkeypatch, layout, dtype, levels):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    crop = fl.CenterCrop(3)  # The shape does not betray the layout.
    ops = [fl.Compose([crop, fl.Normalize(MEAN, STD, dtype)])]
    sheet = sheet_of(make_loader(ops, layout=layout).peek())
    assert np.abs(sheet - sheet_of(make_loader([crop]).peek())).max() <= levels


def test_a_samples_views_share_a_line(make_loader, sheet_of, texts):
    def batch(*more):
        groups = {
            "global": (2, [fl.RandomCrop(64), *more]),
            "local": (3, [fl.RandomCrop(32), *more]),
        }
        return make_loader([fl.Views(groups)]).peek()

    sheet = sheet_of(batch(fl.Normalize(MEAN, STD)), limit=2)
    assert texts == [text for row in "01" for text in (f"#{row} ant", "global", *["local"] * 3)]
    assert sheet.shape == (GAP + 2 * (128 + CAPTION + GAP), 2 * 128 + 3 * 64 + 6 * GAP, 3)
    view = batch()["global"].to_numpy()[1, 1].transpose(1, 2, 0)
    np.testing.assert_array_equal(tile(sheet, 1, 1)[::2, ::2], view)


def test_soft_labels_show_their_shares(make_loader, sheet_of, texts):
    batch = make_loader([fl.CenterCrop(64), fl.CutMix(num_classes=3)], batch_size=23).peek()
    sheet_of(batch, limit=1, side=256, classes=["a", "b", "c"])
    shares = batch["label"].to_numpy()[0]
    assert texts[0].startswith("#0 ")
    assert sorted(texts[0][3:].split(", ")) == [f"a {shares[0]:.0%}", f"c {shares[2]:.0%}"]


def test_other_labels_text_and_filling_rows(make_loader, sheet_of, texts):
    grey = np.full((1, 8, 8), 50, np.uint8)
    source = fl.Arrays(image=grey, label=np.float32([2.5]), note=["two\nlines " + "long " * 99])
    batch = make_loader([], source, batch_size=2, last_batch="pad").peek()
    assert (tile(sheet_of(batch), 0, 1) == 50).all()
    assert texts[0].startswith("#0 2.5 two lines l")
    assert texts[0].endswith("...")
    assert texts[1].startswith("#0 (not valid) 2.5")


def test_boxes_and_masks_are_drawn_where_they_are(make_loader, sheet_of, texts):
    masks = np.zeros((1, 2, 64, 64), np.uint8)
    masks[0, 0, 30:40, 20:40] = 1
    boxes = np.float32([[[10, 20, 50, 60], [0, 0, 0, 0]]])
    image = np.zeros((1, 64, 64, 3), np.uint8)
    source = fl.Arrays(image=image, boxes=boxes, labels=[[7, 2]], masks=masks)
    batch = make_loader([], source).peek()
    picture = tile(sheet_of(batch, classes={7: "seven"}), 0, 0)
    assert texts == ["seven", "#0 empty boxes: 1"]
    assert not picture[:20].any()
    line = picture[70]
    assert np.flatnonzero((line == color_of(7)).all(axis=1)).tolist() == [20, 21, 40, 79, 98, 99]
    assert np.flatnonzero(line.any(axis=1)).tolist() == [20, 21, *range(40, 80), 98, 99]


def test_what_cannot_be_drawn_says_why(make_loader, tmp_path, monkeypatch):
    batch = make_loader().peek()
    for file in (tmp_path / "absent" / "sheet.png", tmp_path / "sheet.unknown"):
        with pytest.raises(fl.ConfigError, match="cannot write"):
            batch.save_grid(file)
    for option in ("limit", "columns", "side"):
        with pytest.raises(fl.ConfigError, match=option):
            batch.save_grid(tmp_path / "sheet.png", **{option: 0})
    with pytest.raises(fl.ConfigError, match="no image"):
        make_loader([], fl.Arrays(label=[1])).peek().save_grid(tmp_path / "sheet.png")
    monkeypatch.delitem(sys.modules, "feedline._preview.sheet")
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(fl.Error, match="pip install"):
        batch.save_grid(tmp_path / "sheet.png")


@pytest.mark.parametrize("recipe", ["plain", "train", "val", "randaugment"])
def test_the_command_draws_a_folder(photos, tmp_path, capsys, texts, recipe):
    flags = f"--recipe {recipe} --size 128 --limit 6 --columns 2".split()
    assert main(["preview", str(photos), *flags, "-o", str(tmp_path / "sheet.jpg")]) == 0
    assert Image.open(tmp_path / "sheet.jpg").size == (
        2 * 128 + 3 * GAP,
        3 * (128 + CAPTION) + 4 * GAP,
    )
    listing = capsys.readouterr().out
    for index, name in map(str.split, texts):
        assert f"{index}: {photos / name}" in listing


def test_the_command_draws_annotations(tmp_path, monkeypatch, capsys, texts):
    monkeypatch.chdir(write_shapes(tmp_path))
    for flags, names in [
        ("--coco instances.json --coco-masks instance --recipe detection", CLASSES.values()),
        ("--coco instances.json --coco-masks semantic", CLASSES.values()),
        ("--masks masks", "123"),
        ("--masks masks --recipe segmentation", ["255"]),
    ]:
        texts.clear()
        assert main(["preview", "images", *flags.split()]) == 0
        assert set(names) <= set(texts)
    assert main(["preview", "images", "--recipe", "detection"]) == 1
    assert "boxes" in capsys.readouterr().err
