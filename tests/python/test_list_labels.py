"""What a list's label cells mean: missing values, several labels, captions and splits."""

import csv
import json
import pickle

import numpy as np
import pytest

import feedline as fl
from contents import columns, resumes_on
from shards import picture

MISSING = ["", "NA", "N/A", "#N/A", "nan", "NaN", "NULL", "\\N", "<NA>", "None", "?", "#DIV/0!"]
CARDS = [f"{rank} of {suit}" for rank in ("ace", "two", "king") for suit in ("hearts", "spades")]


@pytest.fixture
def write(tmp_path):
    """Writes a list with these cells in one column, and returns its path."""

    def write_list(cells, heading="label", name="list.csv"):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        (file.parent / "a.png").write_bytes(picture(1))
        with file.open("w", newline="", encoding="utf-8") as out:
            if name.endswith(".jsonl"):
                out.writelines(json.dumps({"path": "a.png", heading: c}) + "\n" for c in cells)
            else:
                csv.writer(out).writerows([("path", heading), *(("a.png", c) for c in cells)])
        return file

    return write_list


def labels_of(source):
    """Also makes sure that a pickle has the same."""
    labels = columns(source)["label"]
    np.testing.assert_array_equal(columns(pickle.loads(pickle.dumps(source)))["label"], labels)
    return labels


def test_a_plural_heading_makes_less_evidence_of_several_labels_enough(write):
    cells = ["rust", "scab", "rust scab", "frog eye", "powdery mildew"]
    assert len(fl.ImageList(write(cells, "label")).classes) == 5
    with pytest.raises(fl.ConfigError, match="multi_label=True"):
        fl.ImageList(write(cells, "labels"))
    assert fl.ImageList(write(["mask", "no mask"], "labels")).classes == ["mask", "no mask"]


@pytest.mark.parametrize("mark", MISSING)
def test_a_missing_label_is_nan_or_an_error_and_never_a_class(write, mark):
    for others in (["cat", "pug"], [1, 2], ["a|b", "a"]):
        with pytest.raises(fl.ConfigError, match=r"line 3 has (a blank label|.* in place of)"):
            fl.ImageList(write([others[0], mark, others[1]]))
    for cells, options in [
        ([mark, 0, 0.5], {}),
        ([mark, 0, 0.5], {"label_dtype": "float64"}),
        ([mark, "cat", "cat"], {"classes": ["cat"], "label_dtype": "float32"}),
    ]:
        labels = labels_of(fl.ImageList(write(cells), **options))
        np.testing.assert_array_equal(labels[:2], [np.nan, 0])
    assert fl.ImageList(write([mark, "pug", "cat"]), where={"label": "pug"}).labels.tolist() == [1]


def test_missing_values_in_json(write):
    labels = labels_of(fl.ImageList(write([None, float("nan"), 0.5], name="a.jsonl")))
    np.testing.assert_array_equal(labels, [np.nan, np.nan, 0.5])
    labels = labels_of(fl.ImageList(write([[None, 0.5], [1, float("nan")]], name="a.jsonl")))
    np.testing.assert_array_equal(labels, [[np.nan, 0.5], [1, np.nan]])


@pytest.mark.parametrize(
    ("cells", "options", "classes", "labels"),
    [
        (["None", "Mild"], {"classes": ["None", "Mild"]}, ["None", "Mild"], [0, 1]),
        (["NA", "EU"], {"label_dtype": str}, ["EU", "NA"], [1, 0]),
        (["Na", "none"], {}, ["Na", "none"], [0, 1]),
        (["-", "+"], {}, ["+", "-"], [1, 0]),
        (["A-", "A", "A+"], {}, ["A", "A+", "A-"], [2, 0, 1]),
        (["cat", "Cat"], {"match_case": True}, ["Cat", "cat"], [1, 0]),
        (["CAT", "dog", "\uff43at"], {"classes": ["dog", "cat"]}, ["dog", "cat"], [1, 0, 1]),
        (["a b", "a", "b"], {"multi_label": False}, ["a", "a b", "b"], [1, 0, 2]),
    ],
)
def test_classes_with_awkward_names(write, cells, options, classes, labels):
    source = fl.ImageList(write(cells), **options)
    assert (source.classes, labels_of(source).tolist()) == (classes, labels)


@pytest.mark.parametrize(
    "cells",
    [
        ["golden retriever", "labrador retriever", "retriever", "pug"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus", "maillot", "maillot, tank suit"],
        ["dog", "hot dog", "bear", "teddy bear"],
        ["good", "very good", "bad", "very bad"],
        ["non demented", "very mild demented", "mild demented", "moderate demented"],
        ["Paris, France", "Lyon, France", "Rome, Italy"],
        ["[unknown]", "(left, top)", "cat"],
        [*CARDS, "joker"],
        [*"abcdefghijklmnopqrstuvwxyzABC"],
    ],
    ids=lambda cells: cells[0],
)
@pytest.mark.parametrize("heading", ["label", "kind"])
def test_names_of_several_words_are_one_class_each(write, cells, heading):
    source = fl.ImageList(write(cells, heading))
    assert source.classes == sorted(cells)
    assert [source.classes[label] for label in source.labels] == cells


SETS = [["rust"], ["é"], ["é", "rust"], ["rust", "é", "scab"], ["scab"]]
JOINS = {
    "spaces": " ".join,
    "bars": "|".join,
    "commas": ", ".join,
    "semicolons": ";".join,
    "python": repr,
    "tuples": lambda items: repr(tuple(items)),
    "json": json.dumps,
    "numpy": lambda items: str(np.array(items)),
    "numpy scalars": lambda items: repr(list(np.array(items))),
}
ONES = [[1, 0, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 0]]


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("as_numbers", [False, True])
def test_several_labels_give_a_zero_or_one_for_each_class(write, join, as_numbers):
    classes = ["rust", "scab", "é"]
    sets = [[classes.index(name) if as_numbers else name for name in names] for names in SETS]
    as_text = join in ("spaces", "bars", "commas", "semicolons")
    file = write([JOINS[join](list(map(str, items)) if as_text else items) for items in sets])
    source = fl.ImageList(file)
    assert source.classes == (["0", "1", "2"] if as_numbers else classes)
    assert (labels_of(source).tolist(), source.labels) == (ONES, None)
    assert resumes_on(source, fl.ImageList(write(sets, name="a.jsonl")))
    wider = labels_of(fl.ImageList(file, classes=[*classes, "rot"], label_dtype="float32"))
    assert (wider.tolist(), wider.dtype) == ([[*row, 0] for row in ONES], np.float32)


@pytest.mark.parametrize(
    ("cells", "options", "classes", "labels"),
    [
        (["x y|z", "z"], {}, ["x y", "z"], [[1, 1], [0, 1]]),
        (["['x y']", "[]"], {}, ["x y"], [[1], [0]]),
        (["['x', 'y']", "['y', 'x']"], {}, ["x", "y"], [[1, 1], [1, 1]]),
        (["['x', 'z']", "['y', 'z']"], {}, ["x", "y", "z"], [[0, 2], [1, 2]]),
        (["[0, 1]", "[1, 0]"], {}, [], [[0, 1], [1, 0]]),
        (["2;0", "0;1"], {"multi_label": True}, ["0", "1", "2"], [[1, 0, 1], [1, 1, 0]]),
        (["x", ""], {"multi_label": True}, ["x"], [[1], [0]]),
        (["x y+z", "z"], {"label_separators": "+"}, ["x y", "z"], [[1, 1], [0, 1]]),
        (["y x"], {"classes": ["x", "z", "y"]}, ["x", "z", "y"], [[1, 0, 1]]),
        (["70 9", "9"], {"label_dtype": str}, ["70", "9"], [[1, 1], [0, 1]]),
    ],
)
def test_sets_and_vectors(write, cells, options, classes, labels):
    source = fl.ImageList(write(cells), **options)
    assert (source.classes, labels_of(source).tolist()) == (classes, labels)


def test_a_state_tells_where_each_set_ends(write):
    one = fl.ImageList(write(["0|1", "2"]))
    assert not resumes_on(one, fl.ImageList(write(["0", "1|2"])))


@pytest.mark.parametrize(
    ("cells", "options", "fault"),
    [
        (["cat", "Cat"], {}, 'both "Cat" and "cat".*classes=.*match_case=True'),
        (["sea cat", "Sea_cat."], {}, "differ only in spelling"),
        (["кот", "Кот"], {}, "differ only in spelling"),
        (["cat", "\uff43\uff41\uff54"], {}, "differ only in spelling"),
        (["パンダ", "ﾊﾟﾝﾀﾞ"], {}, "differ only in spelling"),
        (["é", "e\u0301"], {}, "NFD"),
        (["cat"], {"classes": ["Cat"], "match_case": True}, "not among the classes"),
        ([10, 9, "NA"], {"label_dtype": str}, '"NA" in place of a label.*classes='),
        (["16;0", "7;1"], {}, '"16;0" is one label or more.*multi_label=True'),
        (["cat|dog", "ant|emu"], {}, "one label or more"),
        (["a b c", "c a", "d b a"], {}, "one label or more"),
        (["1,5", "2"], {}, "ambiguous.*multi_label=True"),
        (["1 000", "2"], {}, "ambiguous.*multi_label=True"),
        (["[1, 0, 0]", "[0, 1]"], {}, "line 2 has a number twice"),
        (["[0.5, 1]", "[2]"], {}, "must be whole"),
        (["3|123456", "3"], {}, "below 100000.*label_dtype=str"),
        (["a cat on a mat", "a dog in a bog"], {}, "look like captions.*caption="),
        (["x"], {"multi_label": False, "label_separators": "|"}, "cannot go with"),
        ([f"n{n}" for n in range(129)], {"label_dtype": "int8"}, "cannot hold 129 classes"),
    ],
)
def test_cells_that_are_wrong_or_ambiguous(write, cells, options, fault):
    with pytest.raises(fl.ConfigError, match=fault):
        fl.ImageList(write(cells), **options)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("caption", ["NA", "é", ""]),
        ("title", ["Zwei Boote", "Ein Hafen, nachts"]),
        ("title", ["a photo of a cat"] * 3),
        ("what", ["A boat | at night", "two cats on a mat"]),
        ("what", [f"港に{n}隻の船が停まっている夜の写真です" for n in range(20)]),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_captions_are_a_text_field(write, heading, cells, name):
    source = fl.ImageList(write(cells, heading, name))
    assert (list(source[0]), source.classes) == (["image", "caption"], [])
    assert columns(source)["caption"] == cells


def test_captions_beside_labels(write):
    file = write([])
    file.write_text("path,kind,words,split\na.png,dog,one,val\na.png,cat,two,train\n")
    opened = fl.ImageList(file, caption="words", where={"split": "val"})
    data = columns(pickle.loads(pickle.dumps(opened)))
    assert (data["label"].tolist(), data["caption"]) == ([1], ["one"])


@pytest.mark.parametrize("row", [b"path,caption\na.png,caf\xe9", b"path,label\na.png,caf\xe9"])
def test_text_that_is_not_utf8(write, row):
    file = write([])
    file.write_bytes(row)
    with pytest.raises(fl.ConfigError, match=r"line 2 .* not UTF-8.*encoding="):
        fl.ImageList(file)


@pytest.mark.parametrize(
    ("first", "other"),
    [
        ("train.csv", "val.csv"),
        ("pets_train2017.csv", "pets_validation2017.csv"),
        ("TrainList.jsonl", "TestList.jsonl"),
        ("train/labels.csv", "dev/labels.csv"),
        ("train/train.csv", "valid/valid.csv"),
        ("val.csv", "test.csv"),
    ],
)
def test_a_split_that_lacks_a_class_numbers_the_others_alike(write, first, other):
    train = write(["ant", "bee", "cat"], name=first)
    source = fl.ImageList(write(["Cat", "ant"], name=other))
    assert (source.classes, labels_of(source).tolist()) == (["ant", "bee", "cat"], [2, 0])
    assert fl.ImageList(train).classes == source.classes


@pytest.mark.parametrize(
    ("train", "val", "labels"),
    [
        (["a", "b", "a b", "c"], ["c", "a"], [[0, 0, 1], [1, 0, 0]]),
        (["0|2", "1"], ["0|1", "1"], [[1, 1, 0], [0, 1, 0]]),
        (["a", "NA", "b"], ["b"], [1]),
        (["a", "b"], ["c", "b", "a"], [2, 1, 0]),
        (["a", "b"], ["y", "x"], [1, 0]),
    ],
    ids=["sets", "numbered sets", "unlabelled rows", "one more at the end", "nothing in common"],
)
def test_splits_that_differ_in_other_ways(write, train, val, labels):
    write(train, name="train.csv")
    assert labels_of(fl.ImageList(write(val, name="val.csv"))).tolist() == labels


def test_splits_that_cannot_agree(write):
    train, val = write(["bee", "cat"], name="train.csv"), write(["ant", "cat"], name="val.csv")
    assert fl.ImageList(train).labels.tolist() == [0, 1]
    with pytest.raises(fl.ConfigError, match=r'as .*train\.csv does.*classes=.*line 2 .*"ant"'):
        fl.ImageList(val)
    train.write_text('path,label\na.png,"bee')
    with pytest.raises(fl.ConfigError, match=r"classes=.*train\.csv: .*first rows"):
        fl.ImageList(val)
    assert fl.ImageList(val, classes=["cat", "bee", "ant"]).labels.tolist() == [2, 0]
    assert fl.ImageList(val.rename(val.with_name("interval.csv"))).labels.tolist() == [0, 1]


def test_splits_of_identifiers_with_a_root_each(tmp_path):
    for split, rows in {"train": {"x1": "ant", "x2": "bee"}, "val": {"x3": "bee"}}.items():
        (tmp_path / split).mkdir()
        (tmp_path / f"{split}.csv").write_text("\n".join(map(",".join, rows.items())))
        for name in rows:
            (tmp_path / split / f"{name}.png").write_bytes(picture(1))
    assert fl.ImageList(tmp_path / "val.csv", tmp_path / "val", suffix=".png").labels.tolist() == [
        1
    ]
