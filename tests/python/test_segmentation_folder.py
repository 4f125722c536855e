import pickle
import shutil

import numpy as np
import pytest

import feedline as fl
from contents import columns, resumes_on
from shards import picture


@pytest.fixture
def make_tree(tmp_path, monkeypatch):
    """Each file has one level: its position among the images, or among the masks."""
    monkeypatch.chdir(tmp_path)

    def make(images, masks):
        for names, mode in ((images, "RGB"), (masks, "L")):
            for level, name in enumerate(names):
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_bytes(picture(level, mode=mode))

    return make


def pairs(source):
    data = columns(source)
    return [*zip(data["image"][:, 0, 0, 0].tolist(), data["mask"][:, 0, 0].tolist(), strict=True)]


def test_files_pair_by_relative_stem(make_tree, monkeypatch):
    # By whole name, "a.k.jpg" sorts after "a.jpg" and "a.k.png" before "a.png".
    stems = ["a", "a-1", "a.k", "x/a", "x/y z/é"]
    make_tree([f"i/{s}.jpg" for s in stems] + ["i/._a.jpg"], [f"m/{s}.png" for s in stems])
    source = fl.SegmentationFolder("i", "m")
    monkeypatch.chdir("i")
    assert (source.name(3), source.mask_name(3)) == ("i/x/a.jpg", "m/x/a.png")
    assert repr(source) == "SegmentationFolder('i', 'm'): 5 pairs"
    assert pairs(source) == pairs(pickle.loads(pickle.dumps(source))) == [(n, n) for n in range(5)]


@pytest.mark.parametrize(
    ("options", "dtype"), [({}, np.int64), ({"mask_dtype": np.uint8}, np.uint8)]
)
def test_masks_have_the_dtype_asked_for(make_tree, options, dtype):
    make_tree(["i/a.jpg"], ["m/a.png"])
    mask = columns(fl.SegmentationFolder("i", "m", **options), [fl.Resize((2, 6))])["mask"]
    assert (mask.dtype, mask.shape) == (dtype, (1, 2, 6))


@pytest.mark.parametrize(
    ("images", "masks", "options"),
    [
        ("i/{}_left.png", "m/{}_ids.png", {"image_suffix": "_left", "mask_suffix": "_ids.png"}),
        ("i/{}.png", "i/{}_mask.png", {"mask_suffix": "_mask"}),
        ("i/{}.jpg", "i/{}.png", {"mask_suffix": ".png"}),
    ],
)
def test_suffixes(make_tree, images, masks, options):
    make_tree([*map(images.format, "ab")], [*map(masks.format, "ab"), "m/a_color.png"])
    assert pairs(fl.SegmentationFolder("i", masks[0], **options)) == [(0, 0), (1, 1)]


def test_files_without_partners_are_refused_or_skipped(make_tree):
    make_tree(["i/a.jpg", "i/b.jpg", "i/c.jpg"], ["m/b.png", "m/z.png"])
    fault = r"without a mask: 2, such as i/a\.jpg.*without an image: 1, such as m/z\.png.*skip_unp"
    with pytest.raises(fl.ConfigError, match=fault):
        fl.SegmentationFolder("i", "m")
    assert pairs(fl.SegmentationFolder("i", "m", skip_unpaired=True)) == [(1, 0)]


@pytest.mark.parametrize(
    ("masks", "options", "fault"),
    [
        ("twins", {}, r"twins/a\.bmp and twins/a\.png .*ambiguous"),
        ("other", {"skip_unpaired": True}, "mask_suffix="),
        ("other", {"mask_suffix": "_x"}, 'suffix "_x"'),
        ("i/", {}, "both in i/"),
        ("missing", {}, "No such file"),
        ("text", {}, r"found no masks under text/.*a\.txt"),
        ("other", {"mask_dtype": "float32"}, "integer type"),
    ],
)
def test_what_cannot_be_paired_is_refused(make_tree, masks, options, fault):
    make_tree(["i/a.jpg"], ["twins/a.png", "twins/a.bmp", "other/a_mask.png", "text/a.txt"])
    with pytest.raises(fl.ConfigError, match=fault):
        fl.SegmentationFolder("i", masks, **options)


def test_a_state_resumes_on_a_copy_and_on_nothing_else(make_tree):
    make_tree(["one/i/a.jpg", "two/i/b.jpg"], ["one/m/a.png", "two/m/b.png"])
    shutil.copytree("one", "copy")
    one, two, copy = (fl.SegmentationFolder(f"{r}/i", f"{r}/m") for r in ("one", "two", "copy"))
    assert resumes_on(one, copy)
    assert not resumes_on(one, two)


def test_no_image_is_left_out_for_its_name(make_tree):
    make_tree(["i/.x/c.jpg", "i/a", "i/b.HEIC"], ["m/.x/c.png", "m/a.png"])
    with pytest.raises(fl.ConfigError, match=r"without a mask: 1, such as i/b\.HEIC"):
        fl.SegmentationFolder("i", "m")
    assert pairs(fl.SegmentationFolder("i", "m", skip_unpaired=True)) == [(1, 1), (0, 0)]
