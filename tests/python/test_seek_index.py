"""The seek index as users meet it: it changes speed, and nothing else."""

import json
import os
import pickle
import shutil
import sys

import numpy as np
import pytest

import feedline as fl

FEEDLINE = (sys.executable, "-m", "feedline")
COUNT = 9


@pytest.fixture(scope="module")
def jpegs(tmp_path_factory, write_photo):
    """Large enough to be given an index."""
    root = tmp_path_factory.mktemp("jpegs")
    for index in range(COUNT):
        write_photo(root / "a" / f"{index}.jpg", (300 + 7 * index, 400 - 9 * index), index)
    return root


@pytest.fixture
def load(jpegs, tmp_path):
    """The images of two epochs, and the loader's final stats."""

    def run(folder=jpegs, ops=None, **options):
        ops = ops or [fl.RandomResizedCrop(40), fl.RandomHorizontalFlip()]
        options = {"batch_size": 4, "cache_dir": tmp_path / "cache", **options}
        with fl.Loader(fl.ImageFolder(folder), ops, **options) as loader:
            images = [batch.to_numpy()["image"] for _ in range(2) for batch in loader]
        return np.concatenate(images), loader.stats()

    return run


def index_files(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def test_it_is_built_once_and_serves_later_runs_with_the_same_bytes(load, tmp_path):
    expected, without = load(seek_index=False)
    assert (without["index_hits"], without["index_built"]) == (0, 0)
    assert not (tmp_path / "cache").exists()

    first, building = load(threads=1)
    later, seeking = load(threads=3)
    assert np.array_equal(first, expected)
    assert np.array_equal(later, expected)
    assert (building["index_built"], building["index_unsaved"]) == (COUNT, 0)
    assert seeking["index_built"] == 0
    assert seeking["index_hits"] >= 2 * COUNT


def test_it_follows_content_and_not_names_or_times(load, jpegs, tmp_path, write_photo):
    load()
    moved = shutil.copytree(jpegs, tmp_path / "moved")
    assert load(moved)[1]["index_built"] == 0

    changed = moved / "a" / "0.jpg"
    before = changed.stat()
    write_photo(changed, (300, 400), seed=99)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    images, stats = load(moved, threads=1)
    assert stats["index_built"] == 1
    assert np.array_equal(images, load(moved, seek_index=False)[0])


@pytest.mark.parametrize("damage", ["removed", "halved", "zeroed", "noise", "flipped bits"])
def test_a_damaged_cache_costs_only_a_rebuild(load, tmp_path, damage):
    expected, _ = load()
    random = np.random.default_rng(0)
    for path in index_files(tmp_path / "cache"):
        content = np.fromfile(path, np.uint8)
        path.unlink()
        if damage == "flipped bits":
            content[100::50] ^= 4
        spoiled = {
            "halved": content[: len(content) // 2],
            "zeroed": 0 * content,
            "noise": random.permutation(content),
            "flipped bits": content,
        }
        if damage != "removed":
            spoiled[damage].tofile(path)

    images, stats = load(threads=1)
    assert np.array_equal(images, expected)
    assert stats["index_built"] > 0
    assert load(threads=1)[1]["index_built"] == 0


def test_a_cache_folder_that_cannot_exist_costs_only_speed(load, tmp_path):
    (tmp_path / "file").write_text("in the way")
    images, stats = load(cache_dir=tmp_path / "file" / "cache")
    assert np.array_equal(images, load(seek_index=False)[0])
    assert stats["index_unsaved"] == stats["index_built"] >= 2 * COUNT


def test_the_size_cap_holds(load, tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_INDEX_LIMIT", "8kB")
    images, stats = load()
    assert np.array_equal(images, load(seek_index=False)[0])
    assert stats["index_unsaved"] > 0
    usage = fl.cache_usage(tmp_path / "cache")
    assert usage.index_bytes <= usage.index_limit == 8000

    monkeypatch.setenv("FEEDLINE_INDEX_LIMIT", "plenty")
    with pytest.raises(fl.ConfigError, match="FEEDLINE_INDEX_LIMIT"):
        load()


def test_the_default_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.setenv("XDG_CACHE_HOME", "/caches")
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", "/own")
    for variable, expected in [
        ("FEEDLINE_CACHE_DIR", "/own"),
        ("XDG_CACHE_HOME", "/caches/feedline"),
        ("HOME", "/home/someone/.cache/feedline"),
    ]:
        assert fl.cache_usage().folder == expected
        monkeypatch.delenv(variable)
    assert fl.cache_usage().folder == ""


def test_photographs_take_at_most_three_percent_and_give_the_same_bytes(
    load, public_data, tmp_path
):
    folder = public_data / "imagenet-sample"
    assert np.array_equal(load(folder)[0], load(folder, seek_index=False)[0])
    usage = fl.cache_usage(tmp_path / "cache")
    assert usage.indexed_files >= 190
    assert usage.index_bytes <= 0.03 * sum(path.stat().st_size for path in folder.rglob("*.JPEG"))


def test_the_index_and_cache_commands(run_program, load, jpegs, tmp_path):
    cache = tmp_path / "cache"
    done = run_program(*FEEDLINE, "index", jpegs, "--cache-dir", cache)
    assert done.returncode == 0, done.stderr
    assert f"{COUNT}/{COUNT}" in done.stderr
    assert load()[1]["index_built"] == 0

    shown = json.loads(run_program(*FEEDLINE, "cache", "--cache-dir", cache, "--json").stdout)
    assert shown["indexed_files"] == COUNT
    assert shown["index_bytes"] == sum(path.stat().st_size for path in index_files(cache))

    (cache / "not ours").write_text("keep me")
    assert "0 files" in run_program(*FEEDLINE, "cache", "clear", "--cache-dir", cache).stdout
    assert list(cache.iterdir()) == [cache / "not ours"]


def test_the_index_command_reports_bad_files_and_a_useless_cache(run_program, jpegs, tmp_path):
    folder = shutil.copytree(jpegs, tmp_path / "copy")
    (folder / "a" / "bad.jpg").write_text("")
    done = run_program(*FEEDLINE, "index", folder, "--cache-dir", tmp_path / "cache")
    assert (done.returncode, "bad.jpg" in done.stderr) == (1, True)
    assert fl.cache_usage(tmp_path / "cache").indexed_files == COUNT

    done = run_program(*FEEDLINE, "index", jpegs, "--cache-dir", folder / "a" / "bad.jpg" / "cache")
    assert (done.returncode, "could not be saved" in done.stderr) == (1, True)


@pytest.mark.parametrize("side", [100, 50, 25])
def test_downscale_stays_close_and_is_the_same_with_or_without_the_index(load, side):
    ops = [fl.RandomResizedCrop(side, scale=(0.6, 1)), fl.RandomVerticalFlip()]
    exact = load(ops=ops)[0].astype(float)
    shrunk, _ = load(ops=[fl.Decode(downscale=True), *ops])
    assert np.array_equal(shrunk, load(ops=[fl.Decode(downscale=True), *ops], seek_index=False)[0])
    assert 0 < np.abs(shrunk - exact).mean() < 4


def test_downscale_does_not_move_the_crop(load, tmp_path):
    """Both filters keep a slope, but for rounding. A crop to whole samples could be off by 7."""
    pillow = pytest.importorskip("PIL.Image")
    (tmp_path / "slope").mkdir()
    slope = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    for name, levels in (("across", slope), ("down", slope.T)):
        pillow.fromarray(levels).save(tmp_path / "slope" / f"{name}.jpg", quality=100)
    ops = [fl.RandomResizedCrop(12, scale=(0.3, 0.5))]
    for seed in range(5):
        exact, _ = load(tmp_path / "slope", ops, seed=seed)
        shrunk, _ = load(tmp_path / "slope", [fl.Decode(downscale=True), *ops], seed=seed)
        assert np.abs(shrunk.astype(int) - exact)[..., 1:-1, 1:-1].max() <= 2


@pytest.mark.parametrize(
    "op", [fl.Resize(200), fl.CenterCrop(20), fl.Resize((20, 201)), fl.Resize((20, 20), "nearest")]
)
def test_downscale_never_leaves_fewer_pixels_than_the_output(load, op):
    ops = [op, fl.CenterCrop(20)]
    assert np.array_equal(load(ops=[fl.Decode(downscale=True), *ops])[0], load(ops=ops)[0])


def test_decode_is_an_op_like_others_but_must_come_first(load):
    decode = fl.Decode(downscale=True)
    assert pickle.loads(pickle.dumps(decode)) == decode != fl.Decode()
    with pytest.raises(fl.ConfigError, match="first op"):
        load(ops=[fl.CenterCrop(8), decode])
