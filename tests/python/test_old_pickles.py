"""Sources that release 0.1.0 pickled open whole, also where a new one would be refused."""

import functools
import pickle

import pytest
from PIL import Image

import feedline as fl
from shards import write_shard

REMOTE = {"cache_dir": None, "cache_limit": None, "timeout": None}


def unpickled(source_type, *arguments, **keywords):
    """As that release stored it: the arguments, and no checksums."""
    source = source_type.__new__(source_type)
    opener = functools.partial(source_type, *arguments, **keywords, **REMOTE)
    source.__setstate__({"_open_again": opener})
    return pickle.loads(pickle.dumps(source))


def unpickled_list(path, where=None):
    unset = {"label_dtype": None, "suffix": "", "delimiter": None, "encoding": None}
    return unpickled(fl.ImageList, str(path), None, None, None, [], where=where or {}, **unset)


@pytest.fixture
def root(tmp_path):
    for name in ("train/a", "train/c", "val/b", "val/c"):
        (tmp_path / name).mkdir(parents=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name / "1.jpg")
    return tmp_path


@pytest.mark.parametrize(
    ("folder", "classes", "labels"),
    [("", ["train", "val"], [0, 0, 1, 1]), ("val", ["b", "c"], [0, 1])],
)
def test_a_folder_keeps_its_classes(root, folder, classes, labels):
    with pytest.raises(fl.ConfigError):
        fl.ImageFolder(root / folder)
    source = unpickled(fl.ImageFolder, str(root / folder), [], extensions=[])
    assert (source.classes, source.labels.tolist()) == (classes, labels)


@pytest.mark.parametrize("cells", [["cat", "NA", "dog"], ["dog", "Dog", "cat"], ["a|b", "a", "b"]])
def test_a_list_keeps_its_classes(root, cells):
    path = root / "list.csv"
    path.write_text("path,label\n" + "".join(f"val/b/1.jpg,{cell}\n" for cell in cells))
    source = unpickled_list(path)
    assert source.classes == sorted(cells)
    assert [source.classes[label] for label in source.labels] == cells


def test_a_list_keeps_its_rows(root):
    path = root / "list.csv"
    path.write_text("path,label,split\nval/b/1.jpg,0,train\nval/c/1.jpg,1,Train\n")
    assert len(fl.ImageList(path, where={"split": "train"})) == 2
    assert unpickled_list(path, {b"split": [b"train"]}).labels.tolist() == [0]


def test_images_and_masks_keep_their_pairs(root):
    (root / "train/a/2.heic").write_bytes(b"That release did not list it.")
    folders = (str(root / "train/a"), str(root / "train/c"))
    with pytest.raises(fl.ConfigError, match="skip_unpaired"):
        fl.SegmentationFolder(*folders)
    assert len(unpickled(fl.SegmentationFolder, *folders, skip_unpaired=False)) == 1


def test_shards_keep_their_samples(root):
    image = (root / "val/b/1.jpg").read_bytes()
    members = [(f"{key}.jpg", image) for key in "abc"] + [("c.txt", b"rare"), ("d.dcm", b"")]
    write_shard(root / "shard.tar", members)
    with pytest.raises(fl.ConfigError, match="skip_strays=True"):
        fl.TarShards(root / "shard.tar")
    source = unpickled(fl.TarShards, [str(root / "shard.tar")], fields=None)
    assert [source.name(index)[-1] for index in range(len(source))] == ["a", "b", "c"]
