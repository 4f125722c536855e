"""Data frames in place of list files."""

import copy
import pickle
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from contents import columns, resumes_on
from shards import picture

PATHS = ["a.png", '# é,"b".png', "c.png"]


@pytest.fixture(params=["pandas", "polars"])
def library(request):
    return pytest.importorskip(request.param)


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for level, name in enumerate(PATHS):
        (tmp_path / name).write_bytes(picture(level))


@pytest.mark.parametrize(
    ("cells", "labels", "classes"),
    [
        (["dog", "cat", "dog"], [1, 0, 1], ["cat", "dog"]),
        ([3, 0, 2**62 + 1], [3, 0, 2**62 + 1], []),
        ([True, False, True], [1, 0, 1], []),
        ([0.5, None, float("nan")], [0.5, np.nan, np.nan], []),
        ([["x", "é"], [], ["é"]], [[1, 1], [0, 0], [0, 1]], ["x", "é"]),
        ([np.arange(2.0) + n / 2 for n in range(3)], [[0, 1], [0.5, 1.5], [1, 2]], []),
    ],
)
def test_a_frame_and_its_pickle_give_its_rows(library, monkeypatch, cells, labels, classes):
    opened = fl.ImageList(library.DataFrame({"raw": [b"x"] * 3, "file": PATHS, "y": cells}))
    pickled = pickle.dumps(opened)
    monkeypatch.chdir("/")
    for source in (opened, pickle.loads(pickled)):
        data = columns(source)
        np.testing.assert_array_equal(data["label"], labels)
        assert (data["image"][:, 0, 0, 0].tolist(), source.classes) == ([0, 1, 2], classes)


def test_a_frame_takes_the_arguments_of_a_file(library, tmp_path):
    frame = library.DataFrame(
        {"id": ["a", "c"], "kind": ["x", "y"], "held": [False, True], "words": ["1", "2\n3"]}
    )
    options = {"suffix": ".png", "label": "kind", "caption": -1, "where": {"held": True}}
    source = fl.ImageList(frame, tmp_path, **options)
    data = columns(source)
    assert (data["label"].tolist(), data["caption"]) == ([1], ["2\n3"])
    (tmp_path / "list.csv").write_text("c.png,1")
    assert resumes_on(source, fl.ImageList("list.csv"))
    with pytest.raises(fl.ConfigError, match=r"data frame \(row 0 is line 1\): line 2 has a blank"):
        fl.ImageList(library.DataFrame({"path": PATHS, "label": ["x", None, "y"]}))


def test_a_part_of_a_frame_keeps_the_categories(library):
    cells, names = ["low", "high", "mid"], ["low", "mid", "high"]
    if library.__name__ == "pandas":
        column = library.Categorical(cells, names)
    else:
        column = library.Series(cells, dtype=library.Enum(names))
    opened = fl.ImageList(library.DataFrame({"path": PATHS, "label": column})[1:])
    for source in (opened, pickle.loads(pickle.dumps(opened))):
        assert (source.classes, source.labels.tolist()) == (names, [2, 1])


def test_what_only_pandas_allows():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"file": map(Path, PATHS), 7: pandas.array([4, None, 6], "Int64")})
    source = fl.ImageList(frame.set_index("file"), label_dtype="float32")
    np.testing.assert_array_equal(columns(source)["label"], [4, np.nan, 6])
    with pytest.raises(fl.ConfigError, match="two columns of one name"):
        fl.ImageList(pandas.concat([frame, frame], axis=1))


def test_a_pickle_has_no_credentials(library):
    signed = ["http://me:secret@127.0.0.1:1/a.png", "http://127.0.0.1:1/b.png?key=secret"]
    frame = library.DataFrame({"path": PATHS[:2], "url": signed})
    local, remote = fl.ImageList(frame), fl.ImageList(frame, path="url", label=[])
    assert b"secret" not in pickle.dumps([local, remote])
    assert len(pickle.loads(pickle.dumps(local))) == 2
    assert len(copy.deepcopy(remote)) == len(pickle.loads(ForkingPickler.dumps(remote))) == 2
    with pytest.raises(fl.ConfigError, match="left out of the pickle"):
        len(pickle.loads(pickle.dumps(remote)))
