import codecs
import json
import os
import pickle
import shutil

import numpy as np
import pytest

import feedline as fl
from contents import columns, resumes_on
from feedline._sources.files import labelled_files
from shards import picture

NAMES = ["b/my photo.jpg", "a/1.PNG", "é,x.jpg"]
CLEAN = 'path,label\nb/my photo.jpg,3\na/1.PNG,0\n"é,x.jpg",12\n'


@pytest.fixture
def open_list(tmp_path):
    for level, name in enumerate([*NAMES, "a.jpg", "b.jpg", "c.jpg", "bare"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(picture(level))

    def open_text(text, **options):
        (tmp_path / "list").write_bytes(text if isinstance(text, bytes) else text.encode())
        return fl.ImageList(tmp_path / "list", **options)

    return open_text


def labelled(*labels, delimiter=","):
    return "".join(
        f"{name}.jpg{delimiter}{label}\n" for name, label in zip("abc", labels, strict=False)
    )


def table(row, header=""):
    return header + "".join(row.format(*pair) for pair in zip(NAMES, [3, 0, 12], strict=True))


SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "semicolons": table("{};{}\n", "path;label\n"),
    "sep line": table("{};{};;\n", "sep=;\npath;label;;\n"),
    "tabs": table("{}\t{}\n", "path\tlabel\n"),
    "bars": table("{}|{}\n"),
    "quotes": table('"{}","{}"\n', '"path","label"\n'),
    "padding": table(' "{}" ,  {} \n', " path , label\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
    "title": "Training set, 2024\nby us,\n\n" + CLEAN,
    "title and no header": table('"{}",{}\n', "Training set\n"),
    "header in capitals": CLEAN.replace("path,label", "File Name,LABEL"),
    "unusual header": CLEAN.replace("path,label", "Bild,Rasse"),
    "no header": table('"{}",{}\n'),
    "label first": table('{1},"{0}"\n'),
    "extra columns": table('7,"a ""b"",\nc",{1},m.png,"{0}"\n', ",note,label,mask,path\n"),
    "remarks": table('"{}",{},fine\n', "path,score,Remarks\n"),
    "pandas without names": table('"{}",{}\n', "0,1\n"),
    "backslashes": table('".\\{}",{}\n').replace("/", "\\"),
    "whole reals": table('"{}",{}.0\n'),
    "spaces": table("{} {}\n"),
    "spaces and header": table("{}  \t {}\r\n", "Our training images\npath label\n"),
    "spaces and quotes": table('"{}" {}\n'),
    "comments": table("# next\n{} {}\n"),
    "a comment as wide as a row": table("{} {}\n", "# photos\n"),
    "commented out": table('# a.jpg,7\n"{}",{}\n'),
    "commented out with spaces": table("# a.jpg 7\n{} {}\n"),
    "joined": CLEAN.replace("a/1", "\ufeffpath,label\na/1"),
    "json lines": table('{{"id": {{"x": [1]}}, "file_name": "{}", "label": {}}}\r\n\n', "\ufeff"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved_a_list_has_the_same_samples(open_list, tmp_path, form):
    source = open_list(SAVED_AS[form])
    data = columns(source)
    assert [source.name(index) for index in range(len(source))] == [
        f"{tmp_path}/{n}" for n in NAMES
    ]
    assert data["image"][:, 0, 0, 0].tolist() == [0, 1, 2]
    assert (data["label"].dtype, data["label"].tolist(), source.classes) == (
        np.int64,
        [3, 0, 12],
        [],
    )
    assert resumes_on(source, open_list(CLEAN))


@pytest.mark.parametrize(
    ("text", "options", "labels", "dtype", "classes"),
    [
        (labelled("dog", "Zebra cub", "dog"), {}, [1, 0, 1], "int64", ["Zebra cub", "dog"]),
        (labelled("none", "cat"), {}, [1, 0], "int64", ["cat", "none"]),
        (labelled("-1", "+007", 2**62 + 1), {}, [-1, 7, 2**62 + 1], "int64", []),
        (labelled(1, 0.5, "-25e-2"), {}, [1, 0.5, -0.25], "float32", []),
        (labelled("0,5", 2, delimiter=";"), {}, [0.5, 2], "float32", []),
        (labelled("1.250", 0.5, delimiter=";"), {}, [1.25, 0.5], "float32", []),
        (labelled(1, 2), {"label_dtype": np.float32}, [1, 2], "float32", []),
        (labelled(0.1, "inf"), {"label_dtype": "float64"}, [0.1, np.inf], "float64", []),
        (labelled(-128, 127), {"label_dtype": "int8"}, [-128, 127], "int8", []),
        (labelled(1, 0), {"label_dtype": bool}, [True, False], "bool", []),
        (labelled(10, 9, "x"), {"label_dtype": str}, [0, 1, 2], "int64", ["10", "9", "x"]),
        (labelled("x", "y"), {"classes": ["z", "y", "x"]}, [2, 1], "int64", ["z", "y", "x"]),
        (labelled(1, 0), {"classes": ["x", "y"]}, [1, 0], "int64", ["x", "y"]),
        (labelled(1, 10), {"classes": ["10", "1"]}, [1, 0], "int64", ["10", "1"]),
        (labelled(5), {"classes": []}, [5], "int64", []),
        ("file,x,Y z\na.jpg,1,0\n", {"label": ["y_z", "x"]}, [[0, 1]], "int64", []),
        ("file,x,y\na.jpg,1,0\n", {"label": ["x"]}, [[1]], "int64", []),
        ("a.jpg 1 2 0.5\n", {"label": range(1, 4)}, [[1, 2, 0.5]], "float32", []),
        ("a.jpg,b.jpg,4,5\n", {"path": 1, "label": -1}, [5], "int64", []),
        ("id,breed\na,4\nb,5\n", {"suffix": ".jpg"}, [4, 5], "int64", []),
        ("name,breed\nbare,4\n", {}, [4], "int64", []),
        ('{"image": "a.jpg", "y": [true, 0.5]}', {}, [[1, 0.5]], "float32", []),
        (labelled("é").encode("cp1252"), {"encoding": "windows-1252"}, [0], "int64", ["é"]),
        (labelled(4).encode("utf-16-le"), {"encoding": "utf_16_le"}, [4], "int64", []),
    ],
)
def test_labels(open_list, text, options, labels, dtype, classes):
    opened = open_list(text, **options)
    for source in (opened, pickle.loads(pickle.dumps(opened))):
        found = columns(source)["label"]
        assert (found.tolist(), found.dtype, source.classes) == (labels, dtype, classes)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("b/my photo.jpg\né,x.jpg\n", {}),
        ("0\na.jpg\nb.jpg\n", {}),
        ("photos\né,x.jpg\nb/my photo.jpg\n", {}),
        ("id,path,split\n1,a.jpg,test\n2,b.jpg,test\n", {}),
        ("path,label\na.jpg,\nb.jpg,\n", {"label": []}),
    ],
)
def test_a_list_without_labels(open_list, text, options):
    data = columns(open_list(text, **options))
    assert ({*data}, len(data["image"])) == ({"image", "valid", "indices"}, 2)


ROWS = [("a.jpg", "dog", "train", 0), ("b.jpg", "ant", "val", 1), ("c.jpg", "cat", "train", 2.0)]
KEYS = ("path", "label", "split", "fold")


@pytest.mark.parametrize("is_json", [False, True])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"Split": "train"}, [0, 2]),
        ({2: "val"}, [1]),
        ({"fold": range(1, 3)}, [1, 2]),
        ({"split": "train", "fold": {1, 2}}, [2]),
    ],
)
def test_rows_are_chosen_and_keep_the_classes_of_all(open_list, is_json, where, kept):
    rows = [*ROWS, ("", "", "test", 3)]
    objects = [json.dumps(dict(zip(KEYS, row, strict=True))) for row in rows]
    lines = objects if is_json else [",".join(map(str, row)) for row in [KEYS, *rows]]
    opened = open_list("\n".join(lines), where=where)
    for source in (opened, pickle.loads(pickle.dumps(opened))):
        assert source.classes == ["ant", "cat", "dog"]
        assert [source.classes[label] for label in source.labels] == [ROWS[n][1] for n in kept]
        assert columns(source)["image"][:, 0, 0, 0].tolist() == [3 + n for n in kept]


def json_lines(*labels):
    return "".join(json.dumps({"path": "a.jpg", "label": label}) + "\n" for label in labels)


@pytest.mark.parametrize(
    ("text", "options", "fault"),
    [
        ("path,label\n\n" + labelled(1, ""), {}, "line 4 has a blank label"),
        (labelled("", 1), {}, "line 1 has a blank label"),
        ("a.jpg 1\nb.jpg\n", {}, "line 2 has a blank label"),
        (json_lines(1, None), {}, "line 2 has a blank label"),
        ("path,label\n,1\na.jpg,2\n", {}, "line 2 has a blank path"),
        ("x/a.jpq,1\na.jpg,2\n", {}, "line 1 is neither a header nor a sample"),
        (labelled(1, 2) + "Total,3\n", {}, 'line 3 has "Total" where the path'),
        ("path,label\n" + labelled(1, "0,5"), {}, "line 3 has 3 columns"),
        (labelled(1, "NA"), {}, 'line 2 has "NA" in place of a label'),
        (labelled(1, 2, "l"), {}, "line 3 makes the labels ambiguous"),
        (labelled('"1,000"'), {}, '"1,000", which is ambiguous'),
        (labelled("1,5", "1.500", delimiter=";"), {}, "decimal mark ambiguous"),
        (labelled(3, "1.200", delimiter=";"), {}, "line 2 .* ambiguous in a list with semicolons"),
        (labelled(1, "inf"), {}, 'line 2 the name "inf"'),
        ("image\tbreed\na.jpg\t\n", {}, "line 2 has a blank label"),
        ('{"path": "a.jpg"}\n' * 99 + json_lines(1), {}, "line 100 has a label"),
        ("a.jpg,1\né.jpg,2".encode("cp1252"), {}, "line 2 .*not UTF-8.*encoding="),
        (labelled(2**64), {}, "int64 cannot hold"),
        (labelled(1e300), {}, "float64"),
        (labelled(256), {"label_dtype": "uint8"}, "line 1 .* uint8 cannot hold"),
        (labelled(0.5), {"label_dtype": "int64"}, "int64 cannot hold"),
        (labelled("x"), {"label_dtype": float}, "not a number"),
        (labelled(1), {"label_dtype": "float16"}, "label_dtype must be"),
        (labelled("x", "z"), {"classes": ["x", "y"]}, 'line 2 .*"z", which is not among'),
        (labelled(2), {"classes": ["x", "y"]}, "2 classes were given"),
        ("a.jpg\n", {"classes": ["x"]}, "no column .* has labels"),
        ("path,age,breed\na.jpg,1,2\n", {}, 'ambiguous which column has the label: "age", "breed"'),
        ("a.jpg,1,2\n", {}, "ambiguous which column has the label: 1, 2"),
        ("a.jpg b.jpg\n", {}, "ambiguous which column has the path"),
        (CLEAN, {"label": "kind"}, 'no column named "kind", only "path", "label"'),
        (labelled(1), {"path": "file"}, "no header"),
        (labelled(1), {"label": 2}, "beyond its 2 columns"),
        ('path,label\na.jpg,1\nb.jpg,"2\nc.jpg,3\n', {}, "line 3 opens a quote"),
        ('path,label,note\na.jpg,1,\nb.jpg,2,"x\nc.jpg,3,a "y"\n', {}, "line 3 opens a quote"),
        ('x "y a.jpg\nTotal\n', {}, 'line 2 has "Total" where the path'),
        ("id,label\n17,1\n", {}, "suffix="),
        (" \n", {}, "it is empty"),
        (b"PK\3\4\0\0", {}, "Save a spreadsheet as CSV"),
        (CLEAN.encode("utf-16")[:-1], {}, "not valid UTF-16"),
        ('[\n {"path": "a.jpg"}]', {}, "JSON array"),
        (json_lines(1) + '{"path": "a', {}, "line 2 is not valid JSON"),
        (json_lines(1) + '{"path": "a.jpg"}', {}, "line 2 has a blank label"),
        (json_lines(1).strip() + json_lines(2), {}, "line 1 is not valid JSON"),
        ('{"path": "a.jpg", "label": 1, "label": 2}', {}, 'line 1 has "label" twice'),
        (json_lines([1, 0], [1]), {"multi_label": False}, "line 2 has 1 labels"),
        (json_lines({"x": 1}), {}, "nested values"),
        ('{"path": "a.jpg", "x": ' + "[" * 100_000, {}, "line 1 is not valid JSON"),
        (CLEAN, {"root": "/no/such/folder"}, "root must be a folder"),
        (CLEAN, {"where": {"label": [3, 4]}}, 'asks for "4", which no row has.*"3", "0", "12"'),
        (CLEAN, {"where": {"label": 3, "path": "a/1.PNG"}}, "no row meets all"),
        (CLEAN, {"where": {"split": "train"}}, 'no column named "split"'),
        (CLEAN, {"where": {"label": []}}, "at least one value"),
        (CLEAN, {"where": {"label": 0.5}}, "as the list spells it"),
        (CLEAN, {"where": {"path": "a/1.png"}}, 'line 3 has "a/1.PNG".*match_case=True'),
        (CLEAN, {"label": 1.5}, "name or position"),
        (CLEAN, {"delimiter": ", "}, "one ASCII character"),
        (CLEAN, {"encoding": "klingon"}, "does not know"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_wrong_or_ambiguous_is_refused(open_list, text, options, fault):
    with pytest.raises(fl.ConfigError, match=fault):
        open_list(text, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rows_and_characters_that_straddle_the_pieces_read(open_list, tmp_path, encoding):
    names = ["a.jpg", *(f"{n % 7}/{'😀' * (n % 5)}{n}.jpg" for n in range(30_000))]
    text = "".join(f'"{name}",1\r\n' for name in names)
    source = open_list(text.encode(encoding))
    assert [source.name(index) for index in range(len(source))] == [
        f"{tmp_path}/{n}" for n in names
    ]
    with pytest.raises(fl.ConfigError, match="line 30002 has a blank label"):
        open_list((text + "a.jpg,").encode(encoding))


def test_roots_and_absolute_paths(open_list, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_list(f"1.PNG,5\n{tmp_path}/a.jpg,6\n")
    source = fl.ImageList("list", root="a")
    monkeypatch.chdir("b")
    assert [source.name(0), source.name(1)] == ["a/1.PNG", f"{tmp_path}/a.jpg"]
    assert repr(source) == "ImageList('list'): 2 images"
    for one in (source, pickle.loads(pickle.dumps(source))):
        assert columns(one)["image"][:, 0, 0, 0].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("where", "options", "kept"),
    [
        ({"split": "train"}, {}, [0, 1]),
        ({"split": "train"}, {"match_case": True}, [0]),
        ({"site": ["x1", "X1"]}, {}, [0, 2]),
        ({"site": "X1"}, {"match_case": True}, [2]),
        ({"good": True}, {}, [0, 2]),
        ({"label": range(1, 3)}, {}, [1, 2]),
    ],
)
def test_rows_that_differ_in_case(open_list, where, options, kept):
    text = "path,label,split,site,good\na.jpg,0,train,x1,True\nb.jpg,1,TRAIN,y,0\nc.jpg,2,val,X1,1"
    opened = open_list(text, where=where, **options)
    assert opened.labels.tolist() == pickle.loads(pickle.dumps(opened)).labels.tolist() == kept


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("x,cat\ny,emu\na,cat\n", {}, "x y a"),
        ("x,7\na,8\n", {}, "x a"),
        ("id,breed\nx,emu\na,cat\n", {}, "x a"),
        ("Pets\nimage_code,breed\nx,emu\ny,ant\na,cat\n", {}, "x y a"),
        ("Bild,Alter\nx,7\na,8\n", {}, "x a"),
        ("id,breed\nx,emu\nid,breed\na,cat\n", {}, "x a"),
        ("x,emu\na,cat\n", {"header": False}, "x a"),
        ("Bild,Rasse\nx,emu\na,cat\n", {"header": True}, "x a"),
        ("Bild,Rasse\nx,emu\na,cat\n", {"label": "rasse"}, "x a"),
        ("# Bild,Rasse\na,cat\nx,emu\n", {"header": True}, "a x"),
        ("set/x,emu\na,cat\n", {}, "set/x a"),
        ("a,cat\n#12,emu\n# next, then\n#note\nb,cat\n", {}, "a #12 b"),
        ('n,id,label\n"# 1",x,emu\n#2,y,emu\n3,a,cat\n', {}, "x y a"),
    ],
)
def test_a_row_whose_file_is_missing_is_still_a_sample(open_list, tmp_path, text, options, names):
    opened = open_list(text, suffix=".jpg", **options)
    for source in (opened, pickle.loads(pickle.dumps(opened))):
        found = [source.name(index) for index in range(len(source))]
        assert found == [f"{tmp_path}/{name}.jpg" for name in names.split()]


@pytest.mark.parametrize(
    ("text", "suffix", "fault"),
    [
        ("x,emu\na,cat\n", ".jpg", "line 1 is neither.*header=True or header=False"),
        ("x\ny\na\n", ".jpg", "line 1 is neither"),
        ("Pets,2024\nimage_code,breed\na,cat\n", ".jpg", "line 1 is neither"),
        ("x,cat\na.jpg,cat\n", "", "line 1 is neither"),
        ("x,cat\ny,emu\na.jpg,cat\n", "", "line 1 is neither"),
        ("x1\na,cat\n", ".jpg", "line 1"),
        ("x.dcm,emu\na.jpg,cat\n", "", "line 1 is neither"),
        ("a.jpg,cat\n#N/A,emu\n", "", 'line 2 has "#N/A" where the path'),
        ("path,label,fold\na.jpg,1,2\npath,fold,label\nb.jpg,2,1\n", "", 'line 3 has "path" where'),
    ],
)
def test_a_row_that_may_be_a_sample_is_not_skipped(open_list, text, suffix, fault):
    with pytest.raises(fl.ConfigError, match=fault):
        open_list(text, suffix=suffix)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("3 b/my photo.jpg\n5 a.jpg\n", {}),
        ("3 b/my photo.jpg\n5 a.jpg\n", {"path": -1}),
        ("label file\n3 b/my photo.jpg\n5 a.jpg\n", {}),
        ("p1 b/my photo.jpg 3 x\np2 a.jpg 5 y\n", {"path": 1, "label": 2, "delimiter": " "}),
        ('p1 3 "b/my photo.jpg"\n"p 2" 5 a.jpg\n', {"path": 2, "label": 1}),
    ],
)
def test_columns_before_the_path_in_a_list_with_spaces(open_list, text, options):
    data = columns(open_list(text, **options))
    assert (data["image"][:, 0, 0, 0].tolist(), data["label"].tolist()) == ([0, 3], [3, 5])


def test_names_that_are_not_utf8(open_list, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(picture(9))
    assert columns(open_list(b"caf\xe9.jpg 1\n"))["image"].mean() == 9


def test_a_missing_file_is_a_bad_sample_and_a_wrong_root_a_warning(open_list, tmp_path):
    with pytest.raises(fl.DataError, match=r"gone\.jpg \(sample 0\).*No such file"):
        columns(open_list("gone.jpg,1\na.jpg,2\n"))
    with pytest.warns(fl.FeedlineWarning, match="root="):
        open_list(CLEAN, root=tmp_path / "a")
    with pytest.raises(fl.ConfigError, match=r"none\.csv.*No such file"):
        fl.ImageList(tmp_path / "none.csv")


def test_a_state_resumes_on_a_copy_and_on_nothing_else(open_list, tmp_path, tmp_path_factory):
    source = open_list(CLEAN)
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy") / "data")
    assert resumes_on(source, fl.ImageList(copy / "list"))
    assert resumes_on(source, open_list(table(f'"{copy}/{{}}",{{}}\n')))
    assert not resumes_on(source, open_list(CLEAN.replace("12", "13")))
    assert not resumes_on(source, open_list(CLEAN.replace("b/", "a/")))


def test_a_list_in_memory(open_list, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = columns(labelled_files(["bare", tmp_path / "a.jpg"], [-1, 2**40]))
    assert (data["image"][:, 0, 0, 0].tolist(), data["label"].tolist()) == ([6, 3], [-1, 2**40])
    with pytest.raises(fl.ConfigError, match="1 paths and 0 labels"):
        labelled_files(["bare"], [])
