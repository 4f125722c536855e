"""What each release stored still opens, and means the same. docs/file-formats.md has the promise.

A failure here means that users' checkpoints would break. Never mend it by changing a fixture.
"""

import gzip
import json
import pickle
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
import frozen
from contents import columns, resumes_on

RELEASES = sorted(folder for folder in frozen.FIXTURES.iterdir() if folder.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
pytestmark = pytest.mark.filterwarnings("ignore::feedline.FeedlineWarning")


def entries(release, file):
    return json.loads((release / file).read_text())


def each_entry(file):
    cases = [
        pytest.param(release, name, entry, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, entry in entries(release, file).items()
    ]
    return pytest.mark.parametrize(("release", "name", "entry"), cases)


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cache(release, tmp_path, monkeypatch):
    """A copy of the release's cache folder, in use."""
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    return shutil.copytree(release / "cache", tmp_path / "cache")


def test_this_version_has_fixtures_which_are_never_made_again(run_program):
    before = contents_of(frozen.FIXTURES)
    assert frozen.FIXTURES / fl.__version__ in RELEASES, "run tests/python/add_fixtures.py"
    done = run_program(sys.executable, Path(__file__).with_name("add_fixtures.py"))
    assert "never made again" in done.stderr
    assert contents_of(frozen.FIXTURES) == before


def test_every_op_and_source_has_a_fixture():
    release = frozen.FIXTURES / fl.__version__
    covered = {text.partition("(")[0] for text in entries(release, "draws.json")}
    covered |= {case["source"] for case in entries(release, "states.json").values()}
    public = {name: getattr(fl, name) for name in fl.__all__}
    types = {name for name, it in public.items() if isinstance(it, type)}
    wanted = {name for name in types if issubclass(public[name], fl.Op | fl.Source)}
    wanted |= {f"albumentations.{name}" for name in fl.albumentations.__all__}
    assert wanted - covered == {"Op", "Source"}


@each_entry("states.json")
def test_a_state_resumes(release, name, entry):
    if name == "HuggingFace":
        pytest.importorskip("datasets")
    with frozen.loader_for(entry, release / "data") as loader:
        loader.load_state_dict(entry["state"])
        assert loader.state_dict().items() >= entry["state"].items()
        rest = frozen.rest_of_run(loader)
    # Which rank gets which of a short tail's rows is no part of a state. The next test has those.
    before_the_tail = 8 if (name, release.name) == ("ranks", "0.1.0") else None
    assert rest[:before_the_tail] == entry["rest"][:before_the_tail]


@each_release
@pytest.mark.parametrize("world_size", [1, 3])
def test_the_ranks_together_resume_with_one_ranks_samples_and_draws(release, world_size):
    entry, epochs = entries(release, "states.json")["ranks"], [[], []]
    for rank in range(world_size):
        options = {"batch_size": 6 // world_size, "rank": rank, "world_size": world_size}
        with frozen.loader_for(entry, release / "data", **options) as loader:
            loader.load_state_dict(entry["state"])
            for rows in epochs:
                rows += frozen.rows_of(loader)
    assert [len(rows) for rows in epochs] == [37 - entry["state"]["cursor"], 37]
    stored = [row for row in entry["rest"] if row[1]]
    assert all(row in epochs[0] for row in stored[:10])
    assert all(row in epochs[1] for row in stored[10:])


@each_release
def test_a_state_of_a_later_version_is_refused_and_a_further_key_is_not(release):
    entry = entries(release, "states.json")["shuffled"]
    with frozen.loader_for(entry, release / "data") as loader:
        fresh = loader.state_dict()
        with pytest.raises(fl.ConfigError, match=r"version 99\b.*Upgrade"):
            loader.load_state_dict({**entry["state"], "version": 99})
        assert loader.state_dict() == fresh
        loader.load_state_dict({**entry["state"], "remark": "from a later release"})
        assert frozen.rest_of_run(loader) == entry["rest"]


@each_entry("drop-in-states.json")
def test_a_state_of_the_drop_in_resumes(release, name, entry):
    pytest.importorskip("torchvision")
    loader = frozen.drop_in_for(name, release / "data", seed=1)
    with pytest.raises(fl.ConfigError, match="version 99"):
        loader.load_state_dict({**entry["state"], "version": 99})
    loader.load_state_dict(entry["state"])
    assert frozen.rest_of_drop_in(loader) == entry["rest"]


@each_release
def test_orders_and_splits_are_the_same(release):
    for checksum, order in entries(release, "orders.json").items():
        assert frozen.order_checksum(*order) == checksum, order
    for checksum, split in entries(release, "splits.json").items():
        assert frozen.split_checksum(*split) == checksum, split


@each_entry("draws.json")
def test_an_op_unpickles_and_draws_the_same(release, name, entry):
    op = pickle.loads((release / "ops.pickle").read_bytes())[name]
    # A pickle holds every argument, so this one keeps the default of its day.
    is_old = (name, release.name) == ('Decode("gray")', "0.1.0")
    spelling = 'Decode("gray", True)' if is_old else name
    assert op == (fl.Map(frozen.from_rng) if name == "Map" else frozen.evaluate(spelling))
    for drawn, recorded in zip(frozen.draws_of(op), entry, strict=True):
        assert drawn == pytest.approx(recorded, abs=0.1)


@each_release
def test_a_transform_unpickles(release):
    transform = pickle.loads((release / "ops.pickle").read_bytes())["Transform"]
    tile = frozen.position_tiles(1)[0]
    assert np.array_equal(transform(tile), fl.Transform([fl.RandomCrop(2)], seed=7)(tile))


@each_release
def test_sources_unpickle(release, tmp_path):
    data = shutil.copytree(release / "data", tmp_path / "data")
    pickled = (release / "sources.pickle").read_bytes()
    for name, source in pickle.loads(pickled.replace(frozen.ROOT_IN_PICKLES, bytes(data))).items():
        made = frozen.SOURCES[name](data)
        assert repr(source) == repr(made)
        assert resumes_on(source, made, [fl.Clip(1)] if "Video" in name else []), name


@each_release
def test_the_seek_index_is_used_and_gives_the_same_pixels(release, cache):
    source, ops = fl.ImageFolder(release / "data/photos"), [fl.RandomCrop((20, 90))]
    options = {"batch_size": 8, "layout": "NHWC", "seed": 0, "weights": [1] * len(source)}
    with (
        fl.Loader(source, ops, **options) as loader,
        fl.Loader(source, ops, seek_index=False, **options) as plain,
    ):
        for _ in range(20):
            ours, theirs = (next(iter(each)).to_numpy()["image"] for each in (loader, plain))
            assert np.array_equal(ours, theirs)
    stats = loader.stats()
    assert fl.cache_usage().indexed_files == len(source)
    assert stats["index_built"] == 0
    assert stats["index_hits"] >= 20 * len(source)


@each_release
def test_the_remote_cache_and_a_remote_shards_index_are_used(release, cache):
    data = release / "data"
    with frozen.serving(data) as sent:
        remote = [columns(source) for source in frozen.remote_sources()]
    assert sent == ["tiles.csv"]  # Lists are never cached.
    local = [fl.TarShards(data / "tiles.tar"), fl.ImageList(data / "tiles.csv")]
    np.testing.assert_equal(remote, list(map(columns, local)))


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_a_record_index_and_the_ranges_of_packed_files_are_used(release, cache):
    data = release / "data"
    with frozen.serving(data) as sent:
        remote = list(map(columns, frozen.packed_sources(frozen.SERVER)))
    assert sent == []  # Indexing the records again would read past the cache.
    np.testing.assert_equal(remote, list(map(columns, frozen.packed_sources(data))))


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_the_image_sizes_are_used(release, cache):
    before = contents_of(cache / "image-sizes-v1")
    frozen.scan_strips()
    assert before
    assert contents_of(cache / "image-sizes-v1") == before


@each_release
def test_a_local_shards_index_and_copy_are_used(release, cache):
    """No copy of a file keeps its path and times, so the index gets new ones, by the layout."""
    xxhash = pytest.importorskip("xxhash")
    shard = (release / "data/tiles.tar.gz").resolve()
    stem = cache / "shards-v1" / xxhash.xxh3_128_hexdigest(bytes(shard))
    copy = stem.with_suffix(".tar")
    copy.write_bytes(gzip.decompress(shard.read_bytes()))
    index = bytearray((release / "gzipped-shard.index").read_bytes())
    for offset, status in ((8, shard.stat()), (32, copy.stat())):
        struct.pack_into(
            "<3q", index, offset, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
    index[-8:] = struct.pack("<Q", xxhash.xxh3_64_intdigest(index[:-8]))
    stem.with_suffix(".index").write_bytes(index)

    before = contents_of(cache), copy.stat().st_ino
    found = columns(fl.TarShards(shard))
    assert (contents_of(cache), copy.stat().st_ino) == before
    np.testing.assert_equal(found, columns(fl.TarShards(release / "data/tiles.tar")))


@each_release
def test_the_cache_of_a_later_version_is_left_alone(release, cache):
    for folder in list(cache.iterdir()):
        folder.rename(cache / folder.name.replace("-v", "-v9"))
    later = contents_of(cache)
    with frozen.serving(release / "data") as sent:
        for source in [fl.ImageFolder(release / "data/photos"), *frozen.remote_sources()]:
            columns(source)
    assert "tiles.tar" in sent
    assert fl.cache_usage().indexed_files > 0
    fl.clear_cache()
    assert contents_of(cache) == later
