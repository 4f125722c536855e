import os
import pickle

import pytest
from torchvision import datasets

import feedline as fl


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


def test_images_that_are_not_decoded_are_counted(make_folder):
    root = make_folder("a/1.jpg")
    for name in ("2.avif", "3.HEIC"):
        (root / "a" / name).touch()
    with pytest.warns(fl.FeedlineWarning, match="has 2 AVIF, HEIC"):
        assert len(fl.ImageFolder(root)) == 1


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
