"""hf:// addresses, against a stand-in for the Hub."""

import io
import json
import multiprocessing
import pickle
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as fl
from contents import resumes_on
from hub_server import TOKEN, hub
from remote_support import loopback_only, slow_reads_are_expected
from shards import numbers_in, picture, samples, write_shard
from zips import write_zip

pytestmark = slow_reads_are_expected

PETS = "hf://datasets/me/pets"


@pytest.fixture
def tar(tmp_path):
    return lambda *numbers: write_shard(tmp_path / "shard.tar", samples(numbers)).read_bytes()


def folder(*numbers):
    return {f"train/{'ab'[n % 2]} é/{n}.png": picture(n) for n in numbers}


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("/a/0.tar", [0]),
        ("/a", [0, 1, 2, 3]),
        ("/a/{1..2}.tar", [1, 2]),
        ("/a/[13].tar", [1, 3]),
        ("/**/*.tar", [0, 1, 2, 3, 4]),
        ("/b*/*/*.tar", [4]),
        ("@v1/a/*.tar", [7]),
        ("@refs/pr/1/a/*.tar", [8]),
        ("@refs%2Fpr%2F1/a/*.tar", [8]),
    ],
)
def test_shards(hub, tar, pattern, numbers):
    hub.commit({"a/0.tar": tar(7)}, "v1")
    hub.commit({"a/0.tar": tar(8)}, "refs/pr/1")
    hub.commit({**{f"a/{n}.tar": tar(n) for n in range(4)}, "b c/d/4.tar": tar(4)})
    assert numbers_in(fl.TarShards(PETS + pattern)) == numbers


def test_the_other_sources(hub, tmp_path, monkeypatch):
    array = io.BytesIO()
    np.save(array, np.arange(6).reshape(3, 2))
    boxes = json.dumps({"images": [{"id": 1, "file_name": "b é/1.png"}]}).encode()
    files = {"list.csv": "train/a é/0.png,0\n".encode(), "a.npy": array.getvalue()}
    files |= {**folder(*range(6)), "0.bin": bytes(range(40)), "boxes.json": boxes}
    hub.commit(files)
    hub.is_gated = True
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    images = fl.ImageFolder(f"{PETS}/train")
    assert (images.classes, images.name(3)) == (["a é", "b é"], f"{PETS}/train/b é/1.png")
    assert [images[n]["image"] for n in range(6)] == [picture(n) for n in (0, 2, 4, 1, 3, 5)]
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert resumes_on(fl.ImageFolder(tmp_path / "train"), images)
    assert numbers_in(fl.ImageList(f"{PETS}/list.csv")) == [0]
    assert fl.Arrays(x=f"{PETS}/a.npy")[2]["x"].tolist() == [4, 5]
    assert fl.Tokens(f"{PETS}/*.bin", 20, "uint8")[1]["tokens"][0] == 20
    assert fl.Coco(f"{PETS}/train", f"{PETS}/boxes.json")[0]["image"] == picture(1)
    resolves = hub.resolves
    assert fl.ImageFolder(f"{PETS}/train")[5]["image"] == picture(5)
    assert hub.resolves == resolves


def test_a_zip_archive_costs_one_resolve_and_stays_at_its_commit(hub, tmp_path):
    def archive(*numbers):
        return {"pets.zip": write_zip(tmp_path / "a.zip", folder(*numbers).items()).read_bytes()}

    hub.commit(archive(0, 1, 2, 3))
    source = fl.ImageFolder(f"{PETS}/pets.zip/train", cache_limit=0)
    pickled = pickle.dumps(source)
    hub.commit(archive(4, 5))
    expected = [picture(n) for n in (0, 2, 1, 3)]
    assert [sample["image"] for sample in source] == expected
    assert (source.name(2), hub.resolves) == (f"{PETS}/pets.zip/train/b é/1.png", 1)
    assert [sample["image"] for sample in pickle.loads(pickled)] == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_source_its_pickle_and_its_forks_stay_at_their_commit(hub, tar, tmp_path):
    (tmp_path / "list.csv").write_text("0.png,0\n")
    makers = [
        lambda: fl.TarShards(PETS),
        lambda: fl.ImageFolder(f"{PETS}/images"),
        lambda: fl.ImageList(tmp_path / "list.csv", root=f"{PETS}/images"),
    ]
    hub.commit({"a.tar": tar(1), "images/0.png": picture(1)})
    sources = [make() for make in makers]
    hub.commit({"a.tar": tar(2), "images/0.png": picture(2)})
    assert [make()[0]["image"] for make in makers] == [picture(2)] * 3

    def is_old(sources):
        return [source[0]["image"] for source in sources] == [picture(1)] * 3

    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not is_old(sources))
    )
    child.start()
    child.join()
    assert child.exitcode == 0
    assert is_old(sources)
    assert is_old(pickle.loads(pickle.dumps(sources)))


def test_a_commit_keeps_the_cache_of_the_shards_that_it_leaves_alone(hub, tar):
    hub.commit({"a.tar": tar(1, 2)})
    numbers_in(fl.TarShards(PETS))
    hub.commit({"a.tar": tar(1, 2), "README.md": b"Words"})
    hub.cdn.requests.clear()
    assert numbers_in(fl.TarShards(f"{PETS}/a.tar")) == [1, 2]
    assert [request.headers["range"] for request in hub.cdn.requests] == ["bytes=0-0"]


@pytest.fixture
def download(hub, tmp_path):
    """Lays out files as huggingface_hub does, and has it confirm that."""
    library = pytest.importorskip("huggingface_hub")
    cache = tmp_path / "hf/hub/datasets--me--pets"

    def download(commit, *names):
        for part in ("refs", "blobs", "trees"):
            (cache / part).mkdir(parents=True, exist_ok=True)
        (cache / "refs/main").write_text(commit)
        for number, name in enumerate(names):
            (cache / f"blobs/{number}").write_bytes(hub.commits[commit][name])
            link = cache / "snapshots" / commit / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(cache / f"blobs/{number}")
            found = library.try_to_load_from_cache("me/pets", name, cache.parent, "main", "dataset")
            assert found == str(link)
        return cache

    return download


def test_downloaded_files_are_read_from_the_disk(hub, tar, download):
    files = {"0.tar": tar(0), "1.tar": tar(1), "list.csv": b"0.png,0\n", "0.png": picture(0)}
    download(hub.commit(files), "0.tar", "list.csv", "0.png")
    assert numbers_in(fl.ImageList(f"{PETS}/list.csv")) == [0]
    assert numbers_in(fl.TarShards(PETS)) == [0, 1]
    assert hub.resolves == 1
    hub.commit({"0.tar": tar(5)})
    assert numbers_in(fl.TarShards(PETS)) == [5]


def test_gated_parquet_by_configuration_and_from_the_disk(hub, download, tmp_path, monkeypatch):
    def table(n):
        pq.write_table(pa.table({"image": [picture(n)], "label": [n]}), tmp_path / "table")
        return (tmp_path / "table").read_bytes()

    card = b"---\nconfigs:\n- config_name: a\n  data_dir: a\n- config_name: b\n  data_dir: b\n---"
    names = ["a/train-0.parquet", "b/train-0.parquet", "b/train-1.parquet"]
    commit = hub.commit({"README.md": card, **{name: table(n) for n, name in enumerate(names)}})
    hub.is_gated = True
    with pytest.raises(fl.StorageError, match=r"gated.*HF_TOKEN"):
        fl.Parquet(PETS, config="b")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    download(commit, "README.md", names[1])
    resolves = hub.resolves
    assert numbers_in(fl.Parquet(PETS, config="b")) == [1, 2]
    assert hub.resolves == resolves + 1


def test_offline(hub, tar, download, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    commit = hub.commit(files := {"a/0.tar": tar(0), "a/1.tar": tar(1)})
    with pytest.raises(fl.StorageError, match=r"HF_HUB_OFFLINE.*this revision"):
        fl.TarShards(PETS)
    cache = download(commit, "a/0.tar")
    for place in (PETS, f"{PETS}/a"):
        with pytest.warns(fl.FeedlineWarning, match="may not be all"):
            assert numbers_in(fl.TarShards(place)) == [0]
    tree = {"format_version": 1, "files": {name: {} for name in files}}
    (cache / f"trees/{commit}.json").write_text(json.dumps(tree))
    with pytest.raises(fl.StorageError, match=r"a/1\.tar: HF_HUB_OFFLINE"):
        fl.TarShards(PETS)
    assert hub.api.requests == []


CARD = b"""---
license: mit
dataset_info:
- config_name: other
configs:
- config_name: small
  data_files: "s/*.tar" # All of it.
- config_name: large
  default: true
  data_files:
  - split: train
    path:
    - l/b-*
    - 'l/a-*'
  - path: [l/c-0.tar, "l/d-0.tar"]
    split: held_out
- config_name: named
  data_dir: n
tags:
- a
---
configs: these are words
"""
LAYOUTS = {
    "card": "s/0 l/a-0 l/a-1 l/b-0 l/c-0 l/d-0 n/train-0 n/test-0",
    "numbered": "data/train-00000-of-00002 data/train-00001-of-00002 data/odd-00000-of-00001 test",
    "folders": "train/0 train/test-1 a/val_2/0 contest/0 my-testing/b/0",
    "names": "x-train-0 training_1 x-validation-0 dev contest-0 .hidden/train-0",
    "plain": "b/0 a",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_configs_and_splits_are_those_of_the_datasets_library(hub, tar, tmp_path, layout):
    datasets = pytest.importorskip("datasets")
    files = {f"{name}.tar": tar(0) for name in LAYOUTS[layout].split()}
    files["README.md"] = CARD.replace(b"dataset_info", b"other") if layout == "card" else b"Words"
    hub.commit(files)
    copy = tmp_path / "copy"
    for name, content in files.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)
    for config in (None, "small", "large", "named") if layout == "card" else (None,):
        builder = datasets.load_dataset_builder(str(copy), config, cache_dir=str(tmp_path / "d"))
        for split, paths in [*builder.config.data_files.items(), (None, None)]:
            expected = paths or builder.config.data_files["train"]
            found = fl.TarShards(PETS, config=config, split=split and str(split)).shards
            assert found == [path.replace(str(copy), PETS) for path in expected]


def test_the_layout_of_the_hubs_conversion(hub, tar):
    names = ["en/test/0.tar", "en/train-part0/0.tar", "en/train-part1/0.tar", "fr/train/0.tar"]
    hub.commit({name: tar(n) for n, name in enumerate(names)}, "refs/convert/parquet")
    assert numbers_in(fl.TarShards(f"{PETS}@refs/convert/parquet", config="en")) == [1, 2]
    with pytest.raises(fl.ConfigError, match=r"no default config.*: en, fr"):
        fl.TarShards(f"{PETS}@refs/convert/parquet")


def test_refusals(hub, tar):
    hub.commit({"README.md": CARD, "l/a-0.tar": tar(0)})
    hub.commit({"README.md": b"---\nconfigs:\n- {config_name: a}\n---", "0.tar": tar(0)}, "flow")
    for place, options, text in [
        (PETS, {"config": "huge"}, 'no config "huge".*: small, large, named'),
        (PETS, {"split": "test"}, 'no split "test".*: train, held_out'),
        (PETS, {"split": "held_out"}, "has no files"),
        (f"{PETS}/l", {"split": "train"}, "a whole data set"),
        (f"{PETS}@flow", {}, "form of YAML"),
        (f"{PETS}@none", {}, "RevisionNotFound"),
        (f"{PETS}/none.tar", {}, "EntryNotFound"),
        (f"{PETS}/none/*.tar", {}, "no file matches"),
        ("hf://me/pets/a.tar", {}, "hf://datasets/owner/name"),
        (f"{PETS}@../a.tar", {}, "hf://datasets/owner/name"),
    ]:
        with pytest.raises(fl.ConfigError, match=text):
            fl.TarShards(place, **options)
    with pytest.raises(fl.StorageError, match=r"RepoNotFound.*name.*HF_TOKEN"):
        fl.TarShards("hf://datasets/me/none")


def test_commands_tell_what_an_address_is(hub, tar, run_program):
    hub.commit({"data/train-0.tar": tar(0, 1), "data/test-0.tar": tar(2)})
    done = run_program(sys.executable, "-m", "feedline", "index", PETS)
    assert done.stdout.startswith("2 files, 0 of them bad"), done.stderr
