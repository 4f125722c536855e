import os
import pickle
import shutil

import pytest
from torchvision import datasets

import feedline as fl
from contents import resumes_on
from feedline._cli import main


@pytest.fixture
def make_folder(tmp_path, write_photo):
    def make(*names):
        for name in names:
            write_photo(tmp_path / name)
        return tmp_path

    return make


def samples(source):
    with fl.Loader(source, [fl.CenterCrop(1)], batch_size=len(source)) as loader:
        labels = loader.peek()["label"].to_numpy().tolist()
    return [(source.name(index), label) for index, label in enumerate(labels)]


def assert_as_torchvision(root):
    ours, theirs = fl.ImageFolder(root), datasets.ImageFolder(root)
    assert ours.classes == theirs.classes
    assert samples(ours) == theirs.samples


def test_order_of_odd_names(make_folder):
    root = make_folder(
        *("a/z.jpg", "a/Z.JPG", "a/10.png", "a/9.jpeg", "a/with space.jpg", "a/.hidden.jpg"),
        *("a/b/1.jpg", "a/b-c/1.jpg", "a/b/c/1.jpg", "a/b c/1.jpg", "a/b0/1.jpg", "a/x.jpg/1.png"),
        *("a-b/1.jpg", "a b/1.jpg", "B/1.PNG", "é/ü.jpg", "é/猫.jpg", "猫/😀.jpg", "_/line\n.jpg"),
    )
    (root / "a" / "notes.txt").touch()
    (root / "linked").symlink_to(root / "a" / "b")
    (root / "B" / "link.jpg").symlink_to(root / "a" / "z.jpg")
    assert_as_torchvision(root)


def test_order_of_public_files(public_data):
    assert_as_torchvision(public_data / "imagenet-sample")


def test_names_that_are_not_utf8(make_folder):
    root = make_folder(*map(os.fsdecode, (b"r\xff/caf\xe9/\xfe.jpg", b"r\xff/caf\xe9/a.jpg")))
    root /= os.fsdecode(b"r\xff")
    assert_as_torchvision(root)

    source = fl.ImageFolder(os.fsencode(root), classes=["other", os.fsdecode(b"caf\xe9")])
    assert [label for _, label in samples(source)] == [1, 1]
    os.truncate(source.name(1), 0)
    with pytest.raises(fl.DataError) as caught:
        samples(source)
    assert os.fsencode(caught.value.name).endswith(b"/caf\xe9/\xfe.jpg")


def test_litter_and_loops_shift_no_label(make_folder):
    root = make_folder("a/1.jpg", "b/1.jpg")
    clean = samples(fl.ImageFolder(root))
    make_folder(".ipynb_checkpoints/1.jpg", "__MACOSX/a/1.jpg", "a/._1.jpg", "lost+found/1.jpg")
    (root / ".DS_Store").touch()
    (root / "a" / "loop").symlink_to(root / "a")
    assert samples(fl.ImageFolder(root)) == clean


def test_an_empty_class_keeps_its_label_and_warns_at_the_caller(make_folder):
    root = make_folder("a/1.jpg", "c/1.jpg")
    (root / "b").mkdir()
    with pytest.warns(fl.FeedlineWarning, match="no images") as caught:
        source = fl.ImageFolder(root)
    assert [warning.filename for warning in caught] == [__file__]
    assert [label for _, label in samples(source)] == [0, 2]


def test_numbered_classes_warn_unless_their_order_is_given(make_folder):
    names = [str(number) for number in range(11)]
    root = make_folder(*(f"{name}/1.jpg" for name in names))
    with pytest.warns(fl.FeedlineWarning, match='"10" has the label 2'):
        assert_as_torchvision(root)
    assert dict(samples(fl.ImageFolder(root, names)))[str(root / "10/1.jpg")] == 10


def test_an_unknown_class_is_refused(make_folder):
    with pytest.raises(fl.ConfigError, match='"b"'):
        fl.ImageFolder(make_folder("a/1.jpg", "b/1.jpg"), classes=["a"])


def test_images_without_classes_have_no_label(make_folder):
    source = fl.ImageFolder(make_folder("1.jpg", "2.jpg"))
    assert source.classes == []
    assert set(fl.Loader(source, batch_size=2).peek()) == {"image", "valid"}


def test_a_root_without_images_says_what_it_holds(tmp_path):
    (tmp_path / "train.tar").touch()
    with pytest.raises(fl.ConfigError, match=r"train\.tar.*TarShards"):
        fl.ImageFolder(tmp_path)
    with pytest.raises(fl.ConfigError, match="missing"):
        fl.ImageFolder(tmp_path / "missing")


def test_every_format_is_listed_and_the_order_of_torchvisions_stays(make_folder):
    names = ["1.bmp", "2.gif", "3.jfif", "4.pbm", "5.pgm", "6.pnm", "7.ppm", "8.TIFF", "9.webp"]
    root = make_folder(*(f"a/{name}" for name in names), "b/1.tif")
    ours, theirs = samples(fl.ImageFolder(root)), datasets.ImageFolder(root).samples
    assert [os.path.basename(name) for name, _ in ours] == [*names, "1.tif"]
    assert [sample for sample in ours if sample in theirs] == theirs
    narrowed = fl.ImageFolder(root, extensions=datasets.folder.IMG_EXTENSIONS)
    assert samples(pickle.loads(pickle.dumps(narrowed))) == theirs
    assert len(fl.ImageFolder(root, extensions=["TIFF", ".tif"])) == 2


def listed(source):
    return [os.path.relpath(source.name(index), source.root) for index in range(len(source))]


def as_first_released(source):
    """Release 0.1.0 stored no checksums."""
    state = source.__getstate__()
    del state["_checksums"]
    loaded = fl.ImageFolder.__new__(fl.ImageFolder)
    loaded.__setstate__(state)
    return loaded


@pytest.mark.parametrize("name", ["2.jp2", "2.dcm", "1.CR2", "1.jpg.bak", "1.jpg~"])
def test_undecoded_formats_and_backups_are_left_out_only_when_asked(make_folder, name, capsys):
    root = make_folder("a/1.jpg")
    shutil.copy(root / "a/1.jpg", root / "a" / name)
    with pytest.raises(fl.ConfigError, match=rf"such as a/{name}.*extensions="):
        fl.ImageFolder(root)
    assert listed(fl.ImageFolder(root, extensions=["jpg"])) == ["a/1.jpg"]
    assert main(["check", str(root)]) != 0
    assert name in capsys.readouterr().err


def test_images_with_odd_names_are_known_by_their_content(make_folder):
    root = make_folder("a/1.jpg", "b/1.png")
    before = fl.ImageFolder(root)
    odd = ["a/2.jpg.1", "a/3.jpg?w=640", "a/4", *(f"b/x{number:02}" for number in range(40))]
    for name in odd:
        shutil.copy(root / "a/1.jpg", root / name)
    for name in ("LICENSE", "a/1.jpg.cat", "a/1.json", "b/x00-notes", "b/BMW", "b/a"):
        (root / name).write_text("BMW is no bitmap")
    source = fl.ImageFolder(root)
    assert listed(source) == sorted(["a/1.jpg", "b/1.png", *odd])
    assert [label for _, label in samples(source)] == [0] * 4 + [1] * 41
    assert listed(as_first_released(before)) == ["a/1.jpg", "b/1.png"]


@pytest.mark.parametrize("stray", ["loose.jpg", ".22 rifle/1.jpg", "a/.old/deep/1.jpg"])
def test_loose_and_hidden_images_are_left_out_only_when_asked(make_folder, stray):
    root = make_folder("a/1.jpg", "a/.thumbnails/1.jpg", ".git/1.jpg")
    (root / ".settings").mkdir()
    before = fl.ImageFolder(root)
    make_folder(stray)
    with pytest.raises(fl.ConfigError, match="skip_strays=True"):
        fl.ImageFolder(root)
    source = fl.ImageFolder(root, skip_strays=True)
    for each in (source, pickle.loads(pickle.dumps(source)), as_first_released(before)):
        assert (each.classes, listed(each)) == (["a"], ["a/1.jpg"])
    assert resumes_on(before, source)


def test_a_hidden_folder_is_a_class_once_it_is_named(make_folder):
    source = fl.ImageFolder(make_folder("a/1.jpg", ".22/1.jpg"), ["a", ".22"])
    assert (listed(source), source.labels.tolist()) == ([".22/1.jpg", "a/1.jpg"], [1, 0])


@pytest.mark.parametrize(
    ("train", "val"),
    [("train", "val"), ("Train", "Test"), ("seg_train", "seg_test"), ("train/x", "valid/x")],
)
def test_a_split_that_lacks_a_class_has_the_training_sets_labels(make_folder, train, val):
    root = make_folder(f"{val}/ant/1.jpg", f"{val}/cat/1.jpg")
    alone = fl.ImageFolder(root / val)
    assert alone.classes == ["ant", "cat"]
    make_folder(*(f"{train}/{name}/1.jpg" for name in ("ant", "bee", "cat", ".ipynb_checkpoints")))
    for source in (fl.ImageFolder(root / val), as_first_released(alone)):
        assert (source.classes, source.labels.tolist()) == (["ant", "bee", "cat"], [0, 2])
    assert resumes_on(alone, fl.ImageFolder(root / val, classes=["ant", "cat"]))


def test_a_split_with_a_class_of_its_own_is_refused(make_folder):
    root = make_folder("train/ant/1.jpg", "train/cat/1.jpg", "val/bee/1.jpg", "val/cat/1.jpg")
    with pytest.raises(fl.ConfigError, match=r"train lacks: bee.*classes="):
        fl.ImageFolder(root / "val")
    assert fl.ImageFolder(root / "val", ["ant", "bee", "cat"]).labels.tolist() == [1, 2]


@pytest.mark.parametrize("classes", [["unknown"], ["elk", "fox"], ["ant", "cat", "dog"]])
def test_a_split_whose_labels_clash_with_none_keeps_them(make_folder, classes):
    root = make_folder("train/ant/1.jpg", "train/cat/1.jpg", *(f"test/{c}/1.jpg" for c in classes))
    assert fl.ImageFolder(root / "test").classes == classes


@pytest.mark.parametrize(
    ("folders", "advised"),
    [
        (["test/cat", "train/cat", "val/cat"], "train"),
        (["Test", "Train"], "Train"),
        (["train2017", "val2017"], "train2017"),
        (["train/cat", "train/dog"], "train"),
        (["a", "b", "c", "train/a", "valid/a"], "train"),
    ],
)
def test_splits_are_no_classes_unless_they_are_named(make_folder, folders, advised):
    root = make_folder(*(f"{folder}/1.jpg" for folder in folders))
    with pytest.raises(fl.ConfigError, match=rf"splits .* such as {root}/{advised}\..*classes="):
        fl.ImageFolder(root)
    assert len(fl.ImageFolder(root, sorted(os.listdir(root)))) == len(folders)


@pytest.mark.parametrize(
    "classes",
    [["bus", "train"], ["bullet_train", "test_tube"], ["test"], [*"abc", "test", "train"]],
)
def test_classes_may_be_named_like_splits(make_folder, classes):
    assert fl.ImageFolder(make_folder(*(f"{name}/1.jpg" for name in classes))).classes == classes


def test_a_relative_root_survives_a_change_of_folder(make_folder, monkeypatch):
    root = make_folder("data/b/1.jpg")
    monkeypatch.chdir(root)
    source = fl.ImageFolder("data", classes=["a", "b"])
    monkeypatch.chdir(root / "data")
    assert samples(source) == [("data/b/1.jpg", 1)]
    assert samples(pickle.loads(pickle.dumps(source))) == [(str(root / "data/b/1.jpg"), 1)]


def test_the_home_folder_is_expanded(make_folder, monkeypatch):
    monkeypatch.setenv("HOME", str(make_folder("data/a/1.jpg")))
    assert len(fl.ImageFolder("~/data")) == 1
