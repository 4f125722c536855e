"""The ops without a loader."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import feedline as fl

RANDOM = [fl.RandomResizedCrop(16), fl.RandomHorizontalFlip()]


@pytest.fixture
def path(photos):
    return photos / "ant" / "00.jpg"


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_every_form_of_an_image_gives_the_loaders_row(make_loader, path, layout, dtype):
    ops = [fl.Resize(40), fl.CenterCrop((32, 36)), fl.Normalize(0.5, 0.2, dtype)]
    expected = make_loader(ops, layout=layout).peek().to_numpy()["image"][0]
    transform = fl.Transform(ops, layout=layout)
    picture = Image.open(path)
    encoded = path.read_bytes()
    strided = np.asfortranarray(picture)
    for image in (path, str(path), encoded, memoryview(encoded), picture, strided):
        result = transform(image)
        assert (result.dtype, result.strides) == (expected.dtype, expected.strides)
        np.testing.assert_array_equal(result, expected)


def test_it_decodes_through_the_seek_index_to_the_same_pixels(tmp_path, write_photo, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    path, ops = write_photo(tmp_path / "a" / "a.jpg", (375, 500)), [fl.RandomResizedCrop(64)]
    without = pickle.loads(pickle.dumps(fl.Transform(ops, seek_index=False)))
    expected = [without(path, seed=seed) for seed in range(3)]
    assert not (tmp_path / "cache").exists()
    assert np.array_equal([fl.Transform(ops)(path, seed=seed) for seed in range(3)], expected)
    with fl.Loader(fl.ImageFolder(tmp_path / "a"), ops, batch_size=1) as loader:
        next(iter(loader))
        assert loader.stats()["index_built"] == 0


def test_grey_stays_grey_and_a_palette_gives_its_colours(path):
    transform = fl.Transform(layout="NHWC")
    grey = np.arange(6, dtype=np.uint8).reshape(2, 3)
    np.testing.assert_array_equal(transform(grey), grey[..., None])
    palette = Image.open(path).quantize(8)
    np.testing.assert_array_equal(transform(palette), palette.convert("RGB"))


def test_the_result_is_the_callers_own_and_the_input_is_untouched():
    image = np.zeros((4, 4, 3), np.uint8)
    transform = fl.Transform([fl.RandomInvert(1)])
    first = transform(image)
    first[:] = 7
    assert (transform(image) == 255).all()
    assert (first == 7).all()
    assert not image.any()


def test_seeds_decide_the_draws(path):
    def sequence(transform, **seed):
        return [transform(path, **seed).tobytes() for _ in range(4)]

    transform = fl.Transform(RANDOM, seed=1)
    drawn = sequence(transform)
    assert len(set(drawn)) == 4
    assert sequence(pickle.loads(pickle.dumps(transform))) == drawn
    assert sequence(fl.Transform(RANDOM, seed=2)) != drawn
    assert sequence(transform, seed=5) == [fl.Transform(RANDOM)(path, seed=5).tobytes()] * 4


def test_threads_share_one(path):
    transform = fl.Transform([*RANDOM, fl.Map(lambda sample, rng: sample)])

    def run(seed):
        return transform(path, seed=seed).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(100))) == list(map(run, range(100)))


def test_a_map_may_add_fields_even_after_a_bad_first_image(path):
    transform = fl.Transform([fl.Map(lambda sample, rng: {**sample, "top": sample["image"].max()})])
    with pytest.raises(fl.DataError):
        transform(b"")
    result = transform(path)
    assert result["top"] == result["image"].max()


def test_bad_input_is_named(tmp_path, path):
    transform = fl.Transform(RANDOM)
    with pytest.raises(fl.DataError, match=r"missing\.jpg: the file cannot be opened"):
        transform(tmp_path / "missing.jpg")
    with pytest.raises(fl.DataError, match="HTML"):
        transform(b"<html>")
    with pytest.raises(fl.DataError, match="empty"):
        transform(np.zeros((0, 4, 3), np.uint8))
    for wrong in (np.zeros((4, 4, 3)), np.zeros((3, 4, 5), np.uint8), None):
        with pytest.raises(fl.ConfigError, match="uint8 pixels of shape"):
            transform(wrong)
    assert transform(path).shape == (3, 16, 16)


def test_impossible_ops_are_refused_at_once():
    with pytest.raises(fl.ConfigError, match="works on a whole batch"):
        fl.Transform([fl.CutMix(num_classes=2)])
    with pytest.raises(fl.ConfigError, match="before Normalize"):
        fl.Transform([fl.Normalize(0, 1), fl.CenterCrop(2)])
