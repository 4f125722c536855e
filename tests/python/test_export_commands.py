"""The commands take YOLO and Pascal VOC data sets."""

import json

import pytest

from exports import EXPORT
from feedline._cli import main
from media_files import write_files


@pytest.mark.parametrize(
    "path",
    [
        ["data.yaml"],
        [".", "--split", "val", "--object-masks", "instance", "--box-masks"],
        ["images", "--yolo", "--classes", "ant,cat"],
        [".", "--voc", "--split", "val"],
        ["images", "--voc", "Annotations", "--no-one-based"],
    ],
    ids=" ".join,
)
def test_the_commands(tmp_path, monkeypatch, capsys, path):
    monkeypatch.chdir(write_files(tmp_path, EXPORT))
    assert main(["bench", *path, "--epochs", "1", "--device", "cpu", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["images"] == 3
    assert main(["check", *path]) == 0
    assert "3 samples: 3 good" in capsys.readouterr().out
    assert main(["preview", *path, "--recipe", "detection", "--size", "32"]) == 0
    assert "SanitizeBoundingBoxes" in capsys.readouterr().out


def test_check_lists_every_faulty_file(tmp_path, monkeypatch, capsys):
    faults = {"labels/empty.txt": "5 0 0 0 0", "labels/none.txt": "\n0 9 9 9 9"}
    monkeypatch.chdir(write_files(tmp_path, EXPORT | faults))
    assert main(["check", "data.yaml", "--json"]) == 1
    causes = [error["cause"] for error in json.loads(capsys.readouterr().out)["errors"]]
    assert [cause.partition(" has")[0] for cause in causes] == [
        "labels/empty.txt: line 1",
        "labels/none.txt: line 2",
    ]
    assert main(["preview", "data.yaml"]) == 1
    assert main(["check", "data.yaml", "--one-based"]) == 1
    assert "--one-based does not apply to the YOLO data set" in capsys.readouterr().err


def test_poses(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_files(tmp_path, EXPORT))
    command = ["doctor", "data.yaml", "--kpt-shape=2,2", "--seconds=0.02", "--device=cpu"]
    assert main(command) == 1
    assert "flip_idx" in capsys.readouterr().err
    assert main([*command, "--flip-idx=1,0"]) == 0
