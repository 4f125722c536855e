"""What an error asks for as an argument can be given to the commands as a flag."""

import json

import numpy as np
import pytest
from PIL import Image

from feedline._cli import main


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def checked(capsys, *arguments):
    capsys.readouterr()
    assert main(["check", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


GREY = np.zeros((8, 8), np.uint8)


def test_a_folders_flags(tmp_path, capsys):
    for name in ("a/1.png", "b/1.png", "loose.png"):
        save(tmp_path / name, GREY)
    (tmp_path / "a/2.dcm").write_bytes(b"x")
    assert main(["check", str(tmp_path)]) != 0
    report = checked(capsys, tmp_path, "--skip-strays", "--extensions", "png", "--classes", "b,a")
    assert list(report["classes"].items()) == [("b", 1), ("a", 1)]


def test_a_lists_flags(tmp_path, capsys):
    save(tmp_path / "1.png", GREY)
    (tmp_path / "list.csv").write_text("path,label\n1.png,Cat\n1.png,cat\n")
    assert main(["check", str(tmp_path / "list.csv")]) != 0
    assert checked(capsys, tmp_path / "list.csv", "--match-case")["classes"] == {"Cat": 1, "cat": 1}


def test_cocos_flags(tmp_path, capsys):
    save(tmp_path / "images/1.png", GREY)
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 3]}
    document = {
        "images": [{"id": 1, "file_name": "1.png", "width": 8, "height": 8}],
        "annotations": [box | {"id": 1}, box | {"id": 2, "image_id": 9}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(document))
    given = [tmp_path / "images", "--coco", tmp_path / "coco.json", "--coco-masks", "semantic"]
    assert main(["check", *map(str, given)]) != 0
    report = checked(capsys, *given, "--box-masks", "--skip-incomplete")
    assert sorted(report["mask_pixels"].values()) == [6, 58]


@pytest.fixture
def colour_masks(tmp_path):
    save(tmp_path / "images/1.png", GREY)
    mask = np.zeros((8, 8, 3), np.uint8)
    mask[:2] = (200, 10, 10)
    save(tmp_path / "masks/1.png", mask)
    (tmp_path / "labelmap.txt").write_text("background:0,0,0::\ncat:200,10,10::\n")
    return [str(tmp_path / "images"), "--masks", str(tmp_path / "masks")]


def test_the_flags_of_decoding(colour_masks, tmp_path, capsys):
    assert main(["check", *colour_masks]) != 0
    report = checked(capsys, *colour_masks, "--palette", tmp_path / "labelmap.txt")
    assert report["mask_pixels"] == {"0": 48, "1": 16}


@pytest.mark.parametrize(
    "command", [["preview"], ["index"], ["bench", "--epochs", "1", "--batch-size", "1"]]
)
def test_other_commands_take_them(colour_masks, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*command, *colour_masks]) != 0
    assert main([*command, *colour_masks, "--palette", "labelmap.txt"]) == 0


def test_a_flag_of_another_form_is_refused(colour_masks, capsys):
    assert main(["check", *colour_masks, "--skip-strays"]) != 0
    assert "--skip-strays does not apply to the folder with masks" in capsys.readouterr().err
