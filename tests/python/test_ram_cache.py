"""cache= keeps samples in RAM, and changes no batch."""

import shutil

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline._sources.files import labelled_files

OPS = [fl.RandomResizedCrop(24), fl.RandomHorizontalFlip(), fl.ColorJitter(0.3)]


def epochs(loader, count=3):
    return [
        {name: array.tobytes() for name, array in batch.to_numpy().items()}
        for _ in range(count)
        for batch in loader
    ]


@pytest.fixture
def folder(tmp_path, photos):
    """With files in every orientation."""
    root = shutil.copytree(photos, tmp_path / "photos")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.open(root / "ant" / "00.jpg").save(root / "bee" / f"turn{orientation}.jpg", exif=exif)
    return root


@pytest.mark.parametrize(
    ("cache", "decode", "holds_pixels"),
    [
        ("1GB", fl.Decode(), True),
        ("1GB", fl.Decode("gray", orient=False), True),
        ("1GB", fl.Decode(downscale=True), False),
        ("2MB", fl.Decode(), False),
        (100_000, fl.Decode(), False),
        (1, fl.Decode(), False),
    ],
)
def test_no_batch_changes(make_loader, folder, cache, decode, holds_pixels):
    source = fl.ImageFolder(folder)
    cached = make_loader([decode, *OPS], source, shuffle=True, cache=cache)
    assert epochs(cached) == epochs(make_loader([decode, *OPS], source, shuffle=True))
    assert cached.stats()["cache_holds_pixels"] == holds_pixels


def test_masks_and_a_map_see_no_difference(make_loader, tmp_path, write_photo):
    for index in range(6):
        image = write_photo(tmp_path / "images" / f"{index}.jpg", (40, 50), index)
        (tmp_path / "masks").mkdir(exist_ok=True)
        Image.open(image).convert("L").save(tmp_path / "masks" / f"{index}.png")

    def spoil(sample, rng):
        sample["image"][:5] //= 2
        return sample

    source = fl.SegmentationFolder(tmp_path / "images", tmp_path / "masks")
    ops = [fl.Map(spoil), *OPS]
    assert epochs(make_loader(ops, source, cache="1GB")) == epochs(make_loader(ops, source))


@pytest.mark.parametrize("cache", ["1GB", "2MB"])
def test_a_set_that_fits_is_not_read_again(make_loader, folder, cache):
    loader = make_loader(OPS, fl.ImageFolder(folder), cache=cache)
    epochs(loader, 2)
    shutil.rmtree(folder)
    assert sum(batch.size for _ in range(3) for batch in loader) == 3 * 31
    loader.close()
    assert loader.stats()["cache_bytes"] == 0


def test_a_larger_set_hits_as_often_as_fits(make_loader):
    rows = np.random.default_rng(0).integers(0, 255, (500, 20_000), np.uint8)
    budget = int(0.4 * rows.nbytes)
    loader = make_loader([], fl.Arrays(row=rows), batch_size=50, shuffle=True, cache=budget)
    for _ in range(20):
        for batch in loader:
            np.testing.assert_array_equal(batch["row"], rows[batch.indices])
    stats = loader.stats()
    assert 0.95 * budget < stats["cache_bytes"] <= budget
    assert stats["cache_hit_rate"] == pytest.approx(0.4 * 19 / 20, abs=0.02)


def test_a_bad_file_is_not_kept(make_loader, folder):
    path = folder / "ant" / "00.jpg"
    whole = path.read_bytes()
    path.write_bytes(whole[:500])
    loader = make_loader(OPS, fl.ImageFolder(folder), cache="1GB")
    with pytest.raises(fl.DataError, match=r"00\.jpg"):
        loader.peek()
    path.write_bytes(whole)
    loader.set_epoch(1)
    assert loader.peek().indices[0] == 0


@pytest.mark.parametrize(
    "decode", [fl.Decode(), fl.Decode(downscale=True)], ids=["pixels", "files"]
)
def test_damage_outside_the_crop_is_not_kept(make_loader, tmp_path, write_photo, decode):
    path = write_photo(tmp_path / "ant" / "0.jpg", (400, 400))
    whole = path.read_bytes()
    place = len(whole) * 9 // 10
    path.write_bytes(whole[:place] + b"\xff\xd3" * 400 + whole[place + 800 :])
    source = labelled_files([path], [0])  # Unlike a folder, it lets the file be mended in a run.
    assert len(fl.check(source).errors) == 1
    loader = make_loader([decode, fl.CenterCrop(16)], source, cache="1GB", prefetch=1)
    assert len(epochs(loader)) == 3
    assert loader.stats()["cache_bytes"] == 0
    (tmp_path / "mended").write_bytes(whole)
    (tmp_path / "mended").replace(path)
    epochs(loader)
    assert loader.stats()["cache_bytes"] > 0


@pytest.mark.parametrize("option", ["cache", "read_ahead"])
@pytest.mark.parametrize("wrong", ["lots", "8 parsecs", -1, True, [8], float("nan")])
def test_a_wrong_size_is_named(make_loader, option, wrong):
    with pytest.raises(fl.ConfigError, match=option):
        make_loader(**{option: wrong})
