import gzip
import pickle
import shutil
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import feedline as fl
from contents import columns, resumes_on
from records import write_records
from remote_support import loopback_only, shuffled_crops, site, slow_reads_are_expected  # noqa: F401

pytestmark = slow_reads_are_expected


def write_imagenet(root, photos):
    folder = fl.ImageFolder(photos)
    examples = [
        {
            "image/encoded": folder[n]["image"],
            "image/class/label": int(folder.labels[n]),
            "image/class/text": b"a name",
            "image/object/bbox/xmin": [0.5] * (n % 3),
        }
        for n in range(len(folder))
    ]
    write_records(root / "train-00000-of-00002", examples[:9])
    write_records(root / "train-00001-of-00002", examples[9:])
    return root


def test_imagenets_records_give_what_their_folder_does(photos, tmp_path):
    source = fl.TFRecords(write_imagenet(tmp_path / "data", photos))
    assert list(source[0]) == ["image", "label"]
    assert shuffled_crops(source) == shuffled_crops(fl.ImageFolder(photos))
    assert source.name(10) == f"{tmp_path}/data/train-00001-of-00002:1"


def test_without_a_usual_image_each_feature_is_a_field(tmp_path):
    examples = [
        {
            "n": -(2**63) + n,
            "x": [n / 2] * n,
            "text": f"é{n}".encode(),
            "raw": b"\xff",
            "s": [b""] * 2,
        }
        for n in range(4)
    ]
    with pytest.warns(fl.FeedlineWarning, match="features s hold lists of strings"):
        got = columns(fl.TFRecords(write_records(tmp_path / "a.tfrec", examples)))
    assert got["n"].tolist() == [example["n"] for example in examples]
    assert_array_equal(got["x"][2], np.float32([1, 1, 0]), strict=True)
    assert got["x_count"].tolist() == [0, 1, 2, 3]
    assert (got["text"], got["raw"]) == (["é0", "é1", "é2", "é3"], [b"\xff"] * 4)


def test_fields_choose_keys_kinds_and_shapes(photos, tmp_path):
    image = fl.ImageFolder(photos)[0]["image"]
    example = {"jpeg": image, "b": [1, 2, 5, 6], "c": [3], "xy": [1.0, 2.0, 3.0, 4.0]}
    path = write_records(tmp_path / "a", [example, {"jpeg": image, "xy": [0.0] * 3}])
    fields = {"image": "jpeg", "boxes": "b", "labels": ("c", "label", (None,))}
    source = fl.TFRecords(path, fields={**fields, "xy": ("xy", "array", (2, 2))})
    assert source[0]["xy"].tolist() == [[1, 2], [3, 4]]
    with pytest.raises(fl.DataError, match=r"3 numbers, which do not make the shape \(2, 2\)"):
        source[1]
    got = columns(fl.TFRecords(path, fields=fields), [fl.Pad(1)])
    assert (got["boxes"][0].tolist(), got["boxes_count"].tolist()) == ([[2, 3, 6, 7]], [1, 0])
    for wrong, message in [
        (["y"], 'no feature "y". They have: b, c, jpeg, xy'),
        ({"a": ("xy", "image")}, "cannot be an image"),
        ({"a": ("xy", "array", (2, None))}, "cannot have the shape"),
        ({"a": 3}, "such as"),
        ("xy", "a list of names"),
    ]:
        with pytest.raises(fl.ConfigError, match=message):
            fl.TFRecords(path, fields=wrong)


def test_any_changed_byte_is_noticed(tmp_path):
    sound = write_records(tmp_path / "a", [{"n": n} for n in range(3)]).read_bytes()
    for at in range(len(sound)):
        (path := tmp_path / str(at)).write_bytes(
            sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :]
        )
        with pytest.raises((fl.ConfigError, fl.DataError), match=r"damaged|CRC|not a TFRecord"):
            list(fl.TFRecords(path))


def test_a_bad_record_is_replaced(tmp_path):
    path = write_records(tmp_path / "a", [{"n": 0, "t": b"bad"}, {"n": 1, "t": b"good"}, {"n": 2}])
    path.write_bytes(path.read_bytes().replace(b"bad", b"bat"))
    with pytest.warns(fl.FeedlineWarning):
        assert columns(fl.TFRecords(path), on_error="replace")["n"].tolist() == [1, 1, 1]


def test_a_bad_file_is_refused_with_its_cause(tmp_path):
    sound = write_records(tmp_path / "a", [{"n": n} for n in range(3)]).read_bytes()
    for content, message in [
        (sound[:-1], "cut short"),
        (sound + b"x", "cut short"),
        (gzip.compress(sound), "Unpack it first"),
        (b"path,label\na.jpg,1\n", "not a TFRecord file"),
        (b"", "no records"),
    ]:
        (tmp_path / "b").write_bytes(content)
        with pytest.raises(fl.ConfigError, match=message):
            fl.TFRecords(tmp_path / "b")


def test_a_copy_resumes_and_other_records_do_not(tmp_path):
    path = write_records(tmp_path / "a", [{"n": 1}, {"n": 2}])
    source = fl.TFRecords(path)
    assert resumes_on(source, fl.TFRecords(shutil.copy(path, tmp_path / "b")))
    assert pickle.loads(pickle.dumps(source))[1]["n"] == 2
    write_records(path, [{"n": 1}, {"n": 3}])
    assert not resumes_on(fl.TFRecords(tmp_path / "b"), fl.TFRecords(path))
    with pytest.raises(fl.DataError, match="changed"):
        source[1]


def test_a_remote_file_is_indexed_once_and_a_damaged_index_is_made_again(site, tmp_path):  # noqa: F811
    path = write_records(site.root / "a.tfrecord", [{"n": n} for n in range(100)])
    address = site.publish(path)

    def requests():
        return len(site.requests_during(lambda: fl.TFRecords(address, cache_limit=0)))

    first = requests()
    assert requests() == first - 1
    (index,) = tmp_path.glob("cache/*/*.index")
    index.write_bytes(index.read_bytes().replace(b"\x1e", b"\x1f"))
    assert requests() == first
    source = fl.TFRecords(address, cache_limit=0)
    assert len(site.requests_during(lambda: source[50])) == 1
    assert columns(source)["n"].tolist() == list(range(100))


def test_the_commands_take_them(photos, tmp_path, run_program):
    folder = write_imagenet(tmp_path / "data", photos)
    for paths in ([folder], sorted(folder.iterdir())):
        done = run_program(sys.executable, "-m", "feedline", "check", *paths, "--fields=image")
        assert (done.returncode, "23" in done.stdout) == (0, True), done.stderr
