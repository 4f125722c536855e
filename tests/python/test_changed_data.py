"""Data that changes under a running source or a pickled one."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest

import feedline as fl
from contents import columns
from shards import picture, write_shard

pytestmark = pytest.mark.filterwarnings("ignore:the trainer waits")

SIDE = 400  # Six such images are more than is hashed when a file is opened.
COUNT = 6


def bitmap(level):
    return picture(level, "BMP", (SIDE, SIDE))


def write_images(root):
    for folder in ("images/a", "masks/a"):
        (root / folder).mkdir(parents=True)
    for n in range(COUNT):
        (root / f"images/a/{n}.bmp").write_bytes(bitmap(n + 1))
        (root / f"masks/a/{n}.png").write_bytes(picture(0, size=(SIDE, SIDE), mode="L"))
    (root / "list.csv").write_text("".join(f"images/a/{n}.bmp,0\n" for n in range(COUNT)))
    size = {"width": SIDE, "height": SIDE}
    images = [{"id": n, "file_name": f"a/{n}.bmp", **size} for n in range(COUNT)]
    (root / "coco.json").write_text(json.dumps({"images": images, "annotations": []}))
    return root / "images/a/1.bmp"


def write_tar(root):
    return write_shard(root / "0.tar", [(f"{n}.bmp", bitmap(n + 1)) for n in range(COUNT)])


def write_array(root):
    np.save(
        root / "x.npy", np.arange(1, COUNT + 1, dtype="u1").repeat(3 * SIDE**2).reshape(COUNT, -1)
    )
    return root / "x.npy"


# How each is written, which gives the file of sample 1, and how it is opened.
SOURCES = {
    "folder": (write_images, lambda root: fl.ImageFolder(root / "images")),
    "list": (write_images, lambda root: fl.ImageList(root / "list.csv")),
    "coco": (write_images, lambda root: fl.Coco(root / "images", root / "coco.json")),
    "pairs": (write_images, lambda root: fl.SegmentationFolder(root / "images", root / "masks")),
    "shard": (write_tar, lambda root: fl.TarShards(root / "0.tar")),
    "npy": (write_array, lambda root: fl.Arrays(x=root / "x.npy")),
    "memmap": (write_array, lambda root: fl.Arrays(x=np.load(root / "x.npy", "r"))),
    "private map": (write_array, lambda root: fl.Arrays(x=np.load(root / "x.npy", "c"))),
    "tokens": (write_array, lambda root: fl.Tokens(root / "x.npy", 3 * SIDE**2)),
}


@pytest.fixture
def opened(request, tmp_path):
    write, make = SOURCES[request.param]
    file = write(tmp_path)
    return make(tmp_path), file


def each_of(*names):
    return pytest.mark.parametrize("opened", names or SOURCES, indirect=True)


def everything(source):
    return {name: np.asarray(rows).tobytes() for name, rows in columns(source).items()}


def overwrite(file, old, new):
    """In place, and with the old size and time."""
    before = file.stat()
    with file.open("r+b") as opened:
        opened.seek(file.read_bytes().index(old))
        opened.write(new)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@each_of()
def test_new_times_names_and_modes_are_no_change(opened, tmp_path):
    source, file = opened
    expected, saved = everything(source), pickle.dumps(source)
    for change in (
        lambda: file.chmod(0o400),
        lambda: os.chown(file, os.geteuid(), os.getegid()),
        file.touch,
        lambda: os.link(file, tmp_path / "link"),
        lambda: os.replace(shutil.copy(file, tmp_path / "copy"), file),
    ):
        change()
        assert everything(source) == expected
    assert everything(pickle.loads(saved)) == expected


@each_of()
def test_a_sample_that_changes_is_an_error_until_it_is_put_back(opened):
    source, file = opened
    expected = everything(source)
    overwrite(file, b"\2" * 99, b"\7" * 99)
    for _ in range(2):
        with pytest.raises(fl.DataError, match="content has changed") as raised:
            columns(source)
        assert raised.value.index == 1
    overwrite(file, b"\7" * 99, b"\2" * 99)
    assert everything(source) == expected


@each_of("shard", "npy", "memmap", "private map", "tokens")
@pytest.mark.parametrize("change", ["rewritten", "cut", "longer"])
def test_a_file_of_many_samples_that_changes_before_it_is_read(opened, change):
    source, file = opened
    content = file.read_bytes()
    others = {"rewritten": content.replace(b"\1\1", b"\7\7"), "cut": content[:200]}
    file.write_bytes(others.get(change, content + bytes(512)))
    with pytest.raises(fl.DataError, match="content has changed"):
        source[COUNT - 1]


@each_of("shard")
def test_a_shard_whose_samples_trade_places(opened):
    source, file = opened
    write_shard(file, [(f"{key}.bmp", bitmap(n + 1)) for n, key in enumerate("021345")])
    with pytest.raises(fl.DataError, match="content has changed"):
        source[0]


def test_a_tensor_whose_file_shrinks(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save(torch.ones(COUNT, 9000), tmp_path / "x.pt")
    source = fl.Arrays(x=torch.load(tmp_path / "x.pt", mmap=True))
    assert source[COUNT - 1]["x"].sum() == 9000
    os.truncate(tmp_path / "x.pt", 100)
    with pytest.raises(fl.DataError, match=r"x\.pt.*changed"):
        source[COUNT - 1]


@each_of("folder", "list", "coco", "pairs")
def test_a_bad_file_may_be_repaired(opened):
    source, file = opened
    file.write_bytes(b"junk")
    assert len(fl.check(source).errors) == 1
    file.write_bytes(bitmap(2))
    assert fl.check(source).errors == []


def test_a_pickled_split_keeps_its_samples_when_files_are_added(tmp_path, monkeypatch):
    write_images(tmp_path)
    monkeypatch.chdir(tmp_path)
    numbered = fl.Zip([fl.ImageFolder("images"), fl.Arrays(number=range(COUNT))])
    parts = fl.split(numbered, [0.5, 0.5])
    saved = pickle.dumps(parts)
    for name in ("00", "33"):
        (tmp_path / f"images/a/{name}.bmp").write_bytes(bitmap(99))
        loaded = pickle.loads(saved)
        assert list(map(everything, loaded)) == list(map(everything, parts))
        saved = pickle.dumps(loaded)


@each_of("folder", "list", "coco", "pairs", "shard", "npy", "memmap", "tokens")
def test_a_pickle_whose_data_has_changed_loads_and_cannot_be_used(opened, tmp_path):
    source, file = opened
    saved = pickle.dumps([source, fl.Concat([fl.Subset(source, [0])])])
    if file.suffix == ".bmp":
        for path in tmp_path.glob("*/a/1.*"):
            path.rename(path.with_stem("9"))
        for path in (tmp_path / "list.csv", tmp_path / "coco.json"):
            path.write_text(path.read_text().replace("1.bmp", "9.bmp"))
    else:
        overwrite(file, b"\6" * 99, b"\7" * 3 * SIDE**2)
    for loaded in pickle.loads(pickle.dumps(pickle.loads(saved))):
        with pytest.raises(fl.ConfigError, match="has changed since it was pickled"):
            loaded[0]


class Letters(fl.Source):
    def __init__(self, path):
        self.path = path

    def __len__(self):
        return len(self.path.read_text())

    def __getitem__(self, index):
        return {"letter": self.path.read_text()[index]}

    def fingerprint(self):
        return self.path.read_text()


def test_a_pickled_subset_of_a_python_source_works_again_once_the_data_is_back(tmp_path):
    (tmp_path / "text").write_text("abc")
    saved = pickle.dumps(fl.Subset(Letters(tmp_path / "text"), [1]))
    (tmp_path / "text").write_text("bca")
    loaded = pickle.loads(saved)
    with pytest.raises(fl.ConfigError, match="has changed"):
        len(loaded)
    (tmp_path / "text").write_text("abc")
    assert loaded[0]["letter"] == "b"


def test_a_pickle_takes_edited_memory_along():
    numbers = np.zeros(3, int)
    part = fl.Subset(fl.Arrays(x=numbers), [0])
    numbers[0] = 5
    assert pickle.loads(pickle.dumps(part))[0]["x"] == 5
