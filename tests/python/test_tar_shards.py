"""What shards hold, and how they are named. test_shard_cache.py has their indexes."""

import gzip
import io
import json
import pickle
import shutil
import subprocess
import tarfile

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from contents import columns, epoch, resumes_on, rows
from shards import keys, numbers_in, picture, samples, write_shard

LONG = "folder-" * 12 + "/" + "é猫 name-" * 7
TREE = {
    f"{key}.{extension}": content
    for number, key in enumerate(["a", "v1.2/b", LONG])
    for extension, content in (
        ("png", picture(number)),
        ("cls", b"%d\n" % number),
        ("meta.json", json.dumps({"key": key}).encode()),
        ("bin", bytes(range(number * 8))),
    )
}


@pytest.fixture
def open_members(tmp_path):
    return lambda members, **options: fl.TarShards(
        write_shard(tmp_path / "shard.tar", members), **options
    )


def assert_holds_the_tree(path):
    source = fl.TarShards(
        path, fields={name: (name, "bytes") for name in ("png", "cls", "meta.json", "bin")}
    )
    data = columns(source)
    found = {
        f"{key}.{name}": data[name][index]
        for index, key in enumerate(keys(source))
        for name in data.keys() - {"indices", "valid"}
    }
    assert found == TREE
    assert sorted(numbers_in(fl.TarShards(path))) == [0, 1, 2]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_what_tarfile_writes_reads_back_whole(tmp_path, format, mode):
    headers = {"pax_headers": {"comment": "global"}} if format == tarfile.PAX_FORMAT else {}
    path = write_shard(tmp_path / "any.name", TREE.items(), mode, format=format, **headers)
    assert_holds_the_tree(path)


@pytest.fixture
def gnu_tar(tmp_path):
    if not shutil.which("tar") or b"GNU" not in subprocess.check_output(["tar", "--version"]):
        pytest.skip("it needs GNU tar")

    def pack(members, *flags, prepare=lambda folder: None):
        for name, content in members:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(content)
        prepare(tmp_path / "in")
        subprocess.check_call(["tar", "-cf", "../out.tar", *flags, "."], cwd=tmp_path / "in")
        return tmp_path / "out.tar"

    return pack


@pytest.mark.parametrize("flag", ["-Hgnu", "-Holdgnu", "-Hustar", "-Hposix", "-z", "-b1", "-b2048"])
def test_what_gnu_tar_writes_reads_back_whole(gnu_tar, flag):
    assert_holds_the_tree(gnu_tar(TREE.items(), flag))


def test_the_oldest_format_and_hard_links(gnu_tar):
    def link(folder):
        for extension in ("png", "cls"):
            (folder / f"twin.{extension}").hardlink_to(folder / f"007.{extension}")

    path = gnu_tar(samples([7, 8]), "-Hv7", prepare=link)
    assert sorted(numbers_in(fl.TarShards(path))) == [7, 7, 8]


def test_members_without_their_bytes_are_refused(gnu_tar):
    path = gnu_tar(samples([1]), prepare=lambda folder: (folder / "x.png").symlink_to("/else.png"))
    with pytest.raises(fl.ConfigError, match=r"x\.png is only a link.*--dereference"):
        fl.TarShards(path)


@pytest.mark.parametrize("format", ["-Hgnu", "-Hposix"])
def test_sparse_members_are_refused(gnu_tar, format):
    def punch(folder):
        with open(folder / "holes.bin", "wb") as file:
            file.truncate(1 << 20)

    path = gnu_tar(samples([1]), format, "--sparse", prepare=punch)
    if path.stat().st_size > 1 << 20:
        pytest.skip("this file system has no holes")
    with pytest.raises(fl.ConfigError, match=r"holes\.bin is a sparse file"):
        fl.TarShards(path)


@pytest.mark.parametrize("name", ["part-%02d.tar", "part-%02d.tar.gz"])
def test_what_webdataset_writes_reads_back_whole(tmp_path, name):
    webdataset = pytest.importorskip("webdataset")
    pixels = np.random.default_rng(0).integers(0, 256, (11, 5, 6, 3), np.uint8)
    with webdataset.ShardWriter(str(tmp_path / name), maxcount=4, verbose=0) as writer:
        for n, image in enumerate(pixels):
            sample = {"png": image, "cls": n, "txt": f"é{n}", "json": [n], "npy": image[0]}
            writer.write({"__key__": f"key{n}", **sample})

    source = fl.TarShards(tmp_path)
    data = columns(source)
    assert keys(source) == [f"key{n}" for n in range(11)]
    np.testing.assert_array_equal(data["image"], pixels)
    assert data["label"].tolist() == [*range(11)]
    assert data["txt"] == [f"é{n}" for n in range(11)]
    assert data["json"] == [f"[{n}]" for n in range(11)]
    np.testing.assert_array_equal([np.load(io.BytesIO(file)) for file in data["npy"]], pixels[:, 0])


@pytest.mark.parametrize("name", ["sample.tgz", "mpdata.tar", "compressed.tar"])
def test_public_shards_agree_with_tarfile(public_data, name):
    path = public_data / "formats/wds-webdataset" / name
    with tarfile.open(path) as tar:
        expected = {file.name: tar.extractfile(file).read() for file in tar if file.isfile()}
    extensions = {file.rpartition("/")[2].partition(".")[2] for file in expected}
    source = fl.TarShards(path, fields={one: (one, "bytes") for one in extensions})
    data = columns(source)
    found = {
        f"{key}.{one}": data[one][at] for at, key in enumerate(keys(source)) for one in extensions
    }
    assert found == expected
    assert len(columns(fl.TarShards(path))["indices"]) == len(source)


def test_sizes_in_binary_and_in_pax_records(tmp_path):
    binary = bytearray(tarfile.TarInfo("001.png").tobuf(tarfile.GNU_FORMAT))
    binary[124:136] = b"\x80" + len(picture(1)).to_bytes(11, "big")
    binary[148:156] = b"%06o\0 " % (sum(binary[:148]) + 256 + sum(binary[156:]))
    pax = tarfile.TarInfo("002.png")
    pax.pax_headers = {"size": str(len(picture(2)))}
    rest = write_shard(tmp_path / "rest", [("001.cls", b"1"), ("002.cls", b"2")]).read_bytes()
    images = [picture(number).ljust(512, b"\0") for number in (1, 2)]
    (tmp_path / "0.tar").write_bytes(binary + images[0] + pax.tobuf() + images[1] + rest)
    assert numbers_in(fl.TarShards(tmp_path / "0.tar")) == [1, 2]


def test_joined_tars_and_gzip_members_lose_nothing(tmp_path):
    parts = [write_shard(tmp_path / "part", samples([n])).read_bytes() for n in (1, 2)]
    (tmp_path / "0.tar").write_bytes(b"".join(parts))
    (tmp_path / "1.tar").write_bytes(b"".join(map(gzip.compress, parts)) + bytes(100))
    assert numbers_in(fl.TarShards(tmp_path / "*.tar")) == [1, 2, 1, 2]


def test_members_are_grouped_by_key_within_each_shard(tmp_path):
    members = samples([3, 1, 2])
    litter = [
        "._003.png",
        "x/._1.png",
        "__MACOSX/3.png",
        ".DS_Store",
        "Thumbs.db",
        "__meta__/a.txt",
    ]
    scattered = [*members[::2], *((name, b"junk") for name in [*litter, "LICENSE"])]
    write_shard(tmp_path / "0.tar", scattered + [(f"./{n.upper()}", c) for n, c in members[::-2]])
    write_shard(tmp_path / "1.tar", [])
    write_shard(tmp_path / "2.tar", [("001.png", picture(9)), ("001.cls", b"9")])
    source = fl.TarShards(tmp_path)
    assert numbers_in(source) == [3, 1, 2, 9]
    assert source.name(3) == f"{tmp_path}/2.tar:001"


def test_images_may_differ_in_format(open_members):
    members = [("a.JPG", picture(8, "JPEG")), ("b.png", picture(9)), ("c.bmp", picture(10, "BMP"))]
    assert columns(open_members(members))["image"][:, 0, 0, 0].tolist() == [8, 9, 10]
    assert columns(open_members([("a.input.png", picture(5))]))["image"].mean() == 5


def test_a_second_image_is_bytes_until_it_is_named(open_members):
    mask = picture(3, mode="L")
    members = [("a.png", picture(9)), ("a.jpg", picture(8, "JPEG")), ("a.seg.png", mask)]
    data = columns(open_members(members))
    assert (data["image"].mean(), data["png"], data["seg.png"]) == (8, [picture(9)], [mask])

    fields = {"image": "tif;.JPG", "depth": ("png", "image"), "mask": "seg.png", "key": "__key__"}
    data = columns(open_members(members, fields=fields), [fl.CenterCrop(2)])
    assert (data["image"].mean(), data["depth"].mean(), data["key"]) == (8, 9, ["a"])
    assert (data["mask"].dtype, data["mask"].tolist()) == (np.int64, [[[3, 3], [3, 3]]])


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_masks_and_boxes_are_known_by_their_names(open_members, dtype):
    mask = np.zeros((4, 4), np.uint8)
    mask[:, 0] = 5
    stored_mask = io.BytesIO()
    Image.fromarray(mask).save(stored_mask, "PNG")
    objects = [([[0, 0, 1, 4], [2, 2, 2, 2]], [7, 8]), ([], []), ([[1, 0, 4, 2]], [9])]
    members = [
        (f"{key}.{extension}", content)
        for key, (boxes, labels) in enumerate(objects)
        for extension, content in {
            "png": picture(0),
            "seg.png": stored_mask.getvalue(),
            "box.npy": npy(np.array(boxes, dtype)),
            "cat.npy": npy(np.array(labels, np.int64)),
            "each.npy": npy(np.tile(mask > 0, (len(labels), 1, 1))),
        }.items()
    ]
    names = {"label": "seg.png", "boxes": "box.npy", "labels": "cat.npy", "masks": "each.npy"}
    source = open_members(members, fields={"image": "png", **names})
    ops = [fl.RandomHorizontalFlip(1), fl.SanitizeBoundingBoxes()]
    data = fl.Loader(source, ops, batch_size=3).peek().to_numpy()
    assert data["boxes_count"].tolist() == [1, 0, 1]
    assert data["boxes"][[0, 2], 0].tolist() == [[3, 0, 4, 4], [0, 0, 3, 2]]
    assert data["labels"][[0, 2], 0].tolist() == [7, 9]
    np.testing.assert_array_equal(data["label"][0], mask[:, ::-1])
    np.testing.assert_array_equal(data["masks"][2, 0], mask[:, ::-1] > 0)


def test_boxes_of_another_shape_are_refused(open_members):
    members = [("0.png", picture(0)), ("0.npy", npy(np.zeros((2, 5))))]
    with pytest.raises(fl.ConfigError, match=r"shard\.tar:0.*\(boxes, 4\)"):
        open_members(members, fields={"image": "png", "boxes": "npy"})


def test_npy_members_as_arrays(open_members):
    grid = np.arange(6, dtype=np.int16).reshape(2, 3)

    def read(*arrays, fields={"x": ("npy", "array")}):  # noqa: B006
        return columns(open_members([(f"{n}.npy", a) for n, a in enumerate(arrays)], fields=fields))

    forms = [grid, np.asfortranarray(grid), grid.astype(">i2")]
    assert read(*map(npy, forms))["x"].tolist() == [grid.tolist()] * 3
    assert read(npy(grid), npy(grid[:1]))["x_count"].tolist() == [2, 1]
    assert read(npy(np.float32(0.5)), fields={"label": "npy"})["label"].tolist() == [0.5]
    assert read(npy(np.full((2, 2, 3), 7, np.uint8)), fields={"image": "npy"})["image"].mean() == 7
    with pytest.raises(fl.DataError, match="cut short"):
        read(npy(grid), npy(grid)[:-1])
    with pytest.raises(fl.ConfigError, match=r"shard\.tar:0: .*object"):
        read(npy(np.array([{}])))


def test_rare_members_are_left_out_only_when_asked(open_members):
    members = [("README.md", b"about"), *samples([1, 2, 3])]
    assert numbers_in(open_members(members)) == [1, 2, 3]
    for name in ("002.txt", "002.seg.png", "004.dcm"):
        with pytest.raises(fl.ConfigError, match=rf'{name}.*fields=\["image", "label"\]'):
            open_members([*members, (name, b"")])
    source = open_members([*members, ("002.txt", b"note")], fields=["image", "label"])
    assert numbers_in(source) == [1, 2, 3]
    assert repr(source).endswith("3 samples of image, label")


def test_a_rare_second_image_is_left_out_only_when_asked(open_members):
    members = [(name, picture(0)) for name in ("a.jpg", "a.png", "b.png", "c.png")]
    with pytest.raises(fl.ConfigError, match=r"png \(1\).*:a\.png"):
        open_members(members)
    assert len(open_members(members, fields=["image"])) == 3


def test_an_image_that_the_fields_miss_is_a_bad_sample(open_members):
    source = open_members([*samples([1, 2]), ("x.png?w=9", picture(3))], fields=["image"])
    assert [error.name[-2:] for error in fl.check(source).errors] == [":x"]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        (
            [("bad.png", picture(0)), ("bad.x", b"")],
            r'lacks the field "label" \(cls\).*only: png, x',
        ),
        ([("bad.cls", b"0")], r'lacks the field "image" \(png\).*only: cls'),
        ([("bad.png", picture(0)), ("bad.cls", b"cat")], '.cls holds "cat"'),
        ([("bad.png", picture(0)), ("bad.cls", b"0.5")], "must be an integer"),
        ([("bad.png", picture(0)), ("bad.cls", b"0"), ("bad.cls", b"1")], r"two \.cls members"),
    ],
)
def test_a_bad_sample_is_named_with_its_shard_and_key(open_members, members, cause):
    source = open_members([*samples([1, 2]), *members], fields=["image", "label"])
    with pytest.raises(fl.DataError, match=rf"shard\.tar:bad \(sample 2\): .*{cause}"):
        columns(source)
    with pytest.warns(fl.FeedlineWarning):
        assert columns(source, on_error="replace")["valid"].tolist() == [True, True, False]


def test_a_shard_cut_anywhere_is_refused(tmp_path):
    path = write_shard(tmp_path / "cut.tar", samples([1, 2]), format=tarfile.USTAR_FORMAT)
    whole = path.read_bytes()
    for size, key, found in [
        (520, 1, "png"),
        (1100, 1, "png"),
        (2048, 1, "png, cls"),
        (4096, 2, "png, cls"),
    ]:
        for pack in (bytes, gzip.compress):
            path.write_bytes(pack(whole[:size]))
            with pytest.raises(
                fl.ConfigError, match=rf'cut\.tar .*cut short.*"00{key}".*: {found}$'
            ):
                fl.TarShards(path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda tar: b"", "it is empty"),
        (lambda tar: b"<html>" * 99, "HTML"),
        (lambda tar: b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (lambda tar: b"\x28\xb5\x2f\xfd" + tar, "zstd"),
        (lambda tar: tar[:1030] + b"?" + tar[1031:], "damaged at byte 1024"),
        (lambda tar: tar[:1024] + bytes(512) + tar[1536:], "damaged at byte 1024"),
        (lambda tar: tar[:1024] + bytes(5 << 20), "zeros start at byte 1024"),
        (lambda tar: gzip.compress(tar)[:-4], "gzip data are cut short"),
        (lambda tar: gzip.compress(tar)[:-8] + bytes(8), "gzip data are damaged"),
    ],
)
def test_what_is_no_whole_tar_is_refused_by_name(tmp_path, spoil, cause):
    whole = write_shard(tmp_path / "0.tar", samples([1, 2])).read_bytes()
    for name in ("1.tar", "2.tar"):
        (tmp_path / name).write_bytes(spoil(whole))
    with pytest.raises(fl.ConfigError, match=rf"1\.tar \(and 1 more\) .*{cause}"):
        fl.TarShards(tmp_path)


def named(names, ending=".png"):
    """As `samples`, with these keys."""
    return [
        member
        for number, name in enumerate(names)
        for member in ((name + ending, picture(number)), (f"{name}.cls", b"%d" % number))
    ]


@pytest.mark.parametrize("fields", [None, ["image", "label"], {"image": "png", "label": "cls"}])
@pytest.mark.parametrize(
    "names",
    [
        ["p0", "p1", *(f"shot {n} at 10.{n}.55" for n in range(9))],
        [f"{kind}.{n}" for kind in ("cat", "dog") for n in range(5)],
        [f"cat.{n}" for n in range(99)],
        ["a_jpg.rf.9f", "a_jpg.rf.c4", "b_jpg.rf.ee"],
        ["shot", "shot.1", "other", "more", "st. bernard"],
        ["a.2024", "b.2024", "c.2024", "d.2023"],
        [".22 rifle/a", ".b", "c"],
        ["a", "b", "c"] * 2,
        ["a", "a", "b.1", "b.1", "c"],
    ],
    ids=lambda names: names[-1],
)
def test_dotted_hidden_and_recurring_keys_lose_no_sample(open_members, names, fields):
    source = open_members(named(names), fields=fields)
    for each in (source, pickle.loads(pickle.dumps(source))):  # The second has a stored index.
        assert (keys(each), numbers_in(each)) == (names, [*range(len(names))])


def test_dotted_names_keep_their_dotted_fields(open_members):
    names = [f"cat.{number}" for number in range(3)]
    masks = [(f"{name}.seg.png", picture(7, mode="L")) for name in names]
    source = open_members(named(names) + masks, fields={"image": "png", "mask": "seg.png"})
    assert (keys(source), columns(source)["mask"].mean()) == (names, 7)


def test_dotted_names_of_other_files_than_images(open_members):
    source = open_members([(f"take.{number}.wav", b"%d" % number) for number in range(3)])
    assert columns(source)["wav"] == [b"0", b"1", b"2"]


def test_numbers_that_may_be_views_or_names_need_fields(open_members):
    members = [(f"{key}.{view}.png", picture(view)) for key in "abc" for view in (0, 1)]
    with pytest.raises(fl.ConfigError, match=r"between dots.*3 samples of 2 parts.*fields="):
        open_members(members)
    assert len(open_members(members, fields={"image": "png"})) == 6
    assert keys(open_members(members, fields={"left": "0.png", "right": "1.png"})) == [*"abc"]
    assert keys(open_members([*members, *((f"{key}.cls", b"0") for key in "abc")])) == [*"abc"]


def test_a_recurring_key_whose_samples_differ_or_lie_apart(open_members):
    members = named(["a", "a"])
    assert numbers_in(open_members(members[::2] + members[1::2])) == [0, 1]
    members[2] = ("a.bmp", picture(1, "BMP"))
    assert numbers_in(open_members(members)) == [0, 1]
    assert numbers_in(open_members([*members, ("a.txt", b"")], fields=["image", "label"])) == [0, 1]


def test_an_image_needs_no_extension(open_members):
    source = open_members([*samples([7]), *named(["a", "b"], ending=""), ("LICENSE", b"words")])
    assert numbers_in(source) == [7, 0, 1]


@pytest.mark.parametrize("name", ["more/1.tar", ".1.tar", "1.tar.zst", "1.tar.1", "part-1"])
def test_a_folder_passes_over_no_shard(tmp_path, name):
    write_shard(tmp_path / "0.tar", samples([1]))
    for harmless in ("._0.tar", "0.tar.idx", "README", ".cache/0.tar"):
        (tmp_path / harmless).parent.mkdir(exist_ok=True)
        (tmp_path / harmless).write_text("words")
    assert len(fl.TarShards(tmp_path)) == 1
    write_shard(tmp_path / name, samples([2]))
    with pytest.raises(fl.ConfigError, match=rf"leave out {name}.*\*\.tar"):
        fl.TarShards(tmp_path)
    assert len(fl.TarShards(tmp_path / "*.tar")) == 1


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("s-{08..10}.tar", [8, 9, 10]),
        ("s-{10..08..2}.tar", [10, 8]),
        ("{s-0{9,8},deep/er/s-11}.tar", [9, 8, 11]),
        ("s-0?.tar", [8, 9]),
        ("s-{1,0}*", [10, 8, 9]),
        ("**/s-1[01].tar", [11, 10]),
        ("*.tar", [8, 9, 10]),
        (["s-10.tar", "deep/er", "s-08.tar"], [10, 11, 8]),
        ("odd[1]/{a,b}.tar", [12]),
        ("odd[1]/*.tar", [12]),
    ],
)
def test_patterns(tmp_path, monkeypatch, pattern, expected):
    names = ["s-08.tar", "s-09.tar", "s-10.tar", "deep/er/s-11.tar", "odd[1]/{a,b}.tar"]
    for number, name in enumerate(names, 8):
        write_shard(tmp_path / name, samples([number]))
    (tmp_path / "._s-08.tar").touch()
    monkeypatch.chdir(tmp_path)
    source = fl.TarShards(tmp_path / pattern if isinstance(pattern, str) else pattern)
    monkeypatch.chdir("deep")
    assert numbers_in(source) == numbers_in(pickle.loads(pickle.dumps(source))) == expected


@pytest.mark.parametrize(
    ("shards", "fields", "fault"),
    [
        ("{0..1}.tar", None, r"1\.tar .*No such file"),
        ("*.tgz", None, "no file matches"),
        ("{0..9999}{0..999}", None, "more than 1000000"),
        ("empty", None, "has no .tar"),
        ("empty/none", None, "found no samples"),
        ([], None, "the list is empty"),
        (3, None, "must be a path"),
        ("0.tar", ["image", "json"], 'field "json".*have: cls, png'),
        ("0.tar", {"x": ("png", "picture")}, "kind must be one of"),
        ("0.tar", {"x": ("png", "boxes")}, "must be an image"),
        ("0.tar", {"x": 3}, "must be such as"),
        ("0.tar", "image", "must be a list"),
    ],
)
def test_wrong_arguments(tmp_path, monkeypatch, shards, fields, fault):
    write_shard(tmp_path / "0.tar", samples([1]))
    write_shard(tmp_path / "empty/none", [])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fl.ConfigError, match=fault):
        fl.TarShards(shards, fields=fields)


def test_ranks_share_one_shard_by_sample(open_members):
    source = open_members(samples(range(24)))
    options = {"shuffle": True, "batch_size": 2, "world_size": 4}
    shares = [numbers_in(source, rank=rank, **options) for rank in range(4)]
    assert [len(share) for share in shares] == [6] * 4
    assert sorted(np.concatenate(shares)) == [*range(24)]


def test_shards_give_the_bytes_of_the_folder_that_they_pack(photos, make_loader, tmp_path):
    folder = fl.ImageFolder(photos)
    members = []
    for index, label, _ in rows(make_loader()):
        with open(folder.name(index), "rb") as file:
            members += [(f"{index}.jpg", file.read()), (f"{index}.cls", b"%d" % label)]
    write_shard(tmp_path / "0.tar", members[:20])
    write_shard(tmp_path / "1.tar", members[20:], "w:gz")
    ours = make_loader(source=fl.TarShards(tmp_path), shuffle=True, threads=3)
    assert epoch(ours, 2) == epoch(make_loader(shuffle=True, threads=1), 2)


def test_a_run_resumes_on_a_copy_and_on_nothing_else(tmp_path, make_loader):
    def shard(name, members, mode="w"):
        return fl.TarShards(write_shard(tmp_path / name, members, mode))

    members = samples(range(12))
    source, copy = shard("a.tar", members), shard("else/b.tgz", members, "w:gz")
    first, second = (make_loader(source=one, shuffle=True) for one in (source, copy))
    batches = iter(first)
    next(batches)
    second.load_state_dict(first.state_dict())
    assert rows(second) == rows(batches)
    assert not resumes_on(source, shard("c.tar", [*members[:-1], ("011.cls", b"10")]))
    assert not resumes_on(source, shard("d.tar", members[2:] + members[:2]))
