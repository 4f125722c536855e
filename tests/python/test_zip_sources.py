"""The sources and the commands, with their files in zip archives."""

import json
import os
import pickle
import sys
import zipfile

import pytest
from numpy.testing import assert_equal

import feedline as fl
from contents import columns, resumes_on, rows
from shards import numbers_in, picture
from zips import IMAGES, LIST, SPLITS, coco_json, damage, files_of, numbered, write_zip


@pytest.fixture(scope="module")
def zipped(photos, tmp_path_factory):
    return write_zip(tmp_path_factory.mktemp("zipped") / "a.zip", files_of(photos, "photos/"))


def under(top, files):
    return [(top + name, content) for name, content in files]


def test_ranks_resume_on_the_unpacked_folder(zipped, make_loader):
    for rank in range(2):
        options = {"shuffle": True, "rank": rank, "world_size": 2}
        loader, other = (
            make_loader(source=fl.ImageFolder(zipped), **options),
            make_loader(**options),
        )
        batches = iter(loader)
        first = rows([next(batches)])
        other.load_state_dict(loader.state_dict())
        rest = rows(batches)
        assert rows(other) == rest
        assert first + rest == rows(make_loader(**options))


@pytest.mark.parametrize("top", ["", "data/"])
def test_a_split_takes_the_training_sets_classes(tmp_path, top):
    path = write_zip(tmp_path / "a.zip", under(top, SPLITS))
    for inner in {"val", "val/", f"{top}val", "train/../val"}:
        val = fl.ImageFolder(f"{path}/{inner}")
        assert (val.classes, val[0]) == (["ant", "bee", "cat"], {"image": picture(3), "label": 2})
    with pytest.raises(fl.ConfigError, match=r"splits of a data set.*a\.zip/train"):
        fl.ImageFolder(path)
    with pytest.raises(fl.ConfigError, match=f"no such folder. It has {top}train, {top}val"):
        fl.ImageFolder(path / "test")
    with pytest.raises(fl.ConfigError, match="archive within an archive"):
        fl.ImageFolder(path / "train.zip")


def test_splits_in_archives_of_their_own(tmp_path):
    write_zip(tmp_path / "train.zip", SPLITS[:3])
    assert fl.ImageFolder(write_zip(tmp_path / "val.zip", SPLITS[3:])).labels.tolist() == [2]


def test_a_top_folder_is_a_class_only_if_it_is_named_as_one(tmp_path):
    path = write_zip(tmp_path / "a.zip", numbered("cat/0.png"))
    assert fl.ImageFolder(path)[0] == {"image": picture(0)}
    assert fl.ImageFolder(path, ["ant", "cat"]).labels.tolist() == [1]
    vehicles = write_zip(tmp_path / "b.zip", numbered("train/bus/0.png", "train/train/1.png"))
    assert fl.ImageFolder(vehicles, ["bus", "train"]).labels.tolist() == [0, 1]
    with pytest.raises(fl.ConfigError, match="beside its class folders"):
        fl.ImageFolder(write_zip(path, numbered("cat/0.png", "stray.png")))


def test_lists_in_and_beside_archives(tmp_path):
    (tmp_path / "list.csv").write_bytes(LIST)
    (tmp_path / "bare.csv").write_text("0,0\n1,1\n2,2\n")
    images = write_zip(tmp_path / "images.zip", IMAGES)
    both = write_zip(tmp_path / "both.zip", under("top/", [*IMAGES, ("list.csv", LIST)]))
    for source in (
        fl.ImageList(tmp_path / "list.csv", root=images),
        fl.ImageList(tmp_path / "bare.csv", root=images, suffix=".png", path=0),
        fl.ImageList(write_zip(tmp_path / "list.csv.zip", [("list.csv", LIST)]), root=images),
        fl.ImageList(both / "top/list.csv"),
        fl.ImageList(both / "list.csv"),
    ):
        assert numbers_in(pickle.loads(pickle.dumps(source))) == [0, 1, 2]
    with pytest.raises(fl.ConfigError, match=r"4 files. Name one, as in .*both.zip/top/list.csv"):
        fl.ImageList(both)
    with pytest.raises(fl.ConfigError, match=r"other\.csv: its archive has no such file"):
        fl.ImageList(both / "other.csv")
    with pytest.raises(fl.ConfigError, match=r"list\.csv: it is damaged"):
        fl.ImageList(damage(both, "top/list.csv") / "list.csv")


def test_a_lists_splits_and_missing_files(tmp_path):
    outside = tmp_path / "outside.png"
    outside.write_bytes(picture(9))
    lists = {"train.csv": "0.png,ant\n1.png,bee\n", "val.csv": f"{outside},bee\n7.png,bee\n"}
    path = write_zip(tmp_path / "a.zip", [*numbered("0.png", "1.png"), *lists.items()])
    val = fl.ImageList(path / "val.csv")
    assert val[0] == {"image": picture(9), "label": 1}
    with pytest.raises(fl.DataError, match="its archive has no such file"):
        val[1]
    with pytest.warns(fl.FeedlineWarning, match="names files that are not there"):
        fl.ImageList(path / "train.csv", root=write_zip(tmp_path / "b.zip", numbered("2.png")))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_coco_is_as_unpacked(tmp_path, method):
    """The padding sends the file through a temporary one."""
    files = {"train.json": coco_json(["ant", "bee"]), "val.json": coco_json(["bee"], 9 << 20)}
    images = write_zip(tmp_path / "images.zip", IMAGES)
    notes = write_zip(tmp_path / "notes.zip", under("notes/", files.items()), method)
    for path in (images, notes):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path)
    source = fl.Coco(images, notes / "notes/val.json")
    unpacked = fl.Coco(tmp_path / "images", tmp_path / "notes/val.json")
    assert source[1]["labels"].tolist() == [2]
    assert_equal(columns(source), columns(unpacked))
    assert resumes_on(source, unpacked)


def test_segmentation_is_as_unpacked(tmp_path):
    masks = [(f"masks/{n}.png", picture(n + 1, mode="L")) for n in range(3)]
    path = write_zip(tmp_path / "a.zip", IMAGES + masks)
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path)
    expected = columns(fl.SegmentationFolder(tmp_path / "images", tmp_path / "masks"))
    for mask_root in (path / "masks", write_zip(tmp_path / "masks.zip", masks)):
        source = pickle.loads(pickle.dumps(fl.SegmentationFolder(path / "images", mask_root)))
        assert_equal(columns(source), expected)
        assert source.mask_name(1) == f"{mask_root}/1.png"


def test_a_bad_sample_is_named(tmp_path, make_loader):
    path = damage(write_zip(tmp_path / "a.zip", SPLITS, zipfile.ZIP_STORED), "train/bee/1.png")
    source = fl.ImageFolder(path / "train")
    with pytest.raises(fl.DataError, match=r"a\.zip/train/bee/1\.png.*CRC"):
        rows(make_loader(source=source))
    assert [bad.index for bad in fl.check(source).errors] == [1]


def test_a_changed_archive_gives_no_other_sample(tmp_path):
    path = write_zip(tmp_path / "a.zip", SPLITS, zipfile.ZIP_STORED)
    source = fl.ImageFolder(path / "train")
    pickled = pickle.dumps(source)
    os.utime(path, (0, 1e9))
    write_zip(path, numbered("train/ant/-.png"), mode="a")
    for kept in (source, pickle.loads(pickled)):
        assert [sample["image"] for sample in kept] == [picture(n) for n in range(3)]
    write_zip(path, SPLITS[1::-1], zipfile.ZIP_STORED)
    for index in range(3):
        with pytest.raises(fl.DataError, match="has changed since the source was made"):
            source[index]
    with pytest.raises(fl.ConfigError, match="changed since it was pickled"):
        len(pickle.loads(pickled))


def test_the_commands_take_archives(tmp_path, zipped, run_program):
    path = write_zip(tmp_path / "a.zip", [*IMAGES, ("list.csv", LIST)])
    for place, samples in [(zipped, 23), (path / "list.csv", 3)]:
        done = run_program(sys.executable, "-mfeedline", "check", place, "--json")
        assert json.loads(done.stdout)["samples"] == samples, done.stderr
