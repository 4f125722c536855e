"""Every command takes a folder, a list file or shards."""

import json
import os
import subprocess
import sys

import pytest

from feedline._cli import main
from shapes import write_shapes
from shards import picture, samples, write_shard

BENCH = ["--epochs", "1", "--device", "cpu", "--json"]
PATHS = {
    "folder": (["images"], 2),
    "list": (["lists/all.csv", "--root", "images", "--label-column", "-1"], 3),
    "shard": (["shards/1.tar"], 4),
    "shard without its extension": (["packed"], 1),
    "folder of shards": (["shards"], 9),
    "glob": (["shards/*.tar"], 9),
    "braces": (["shards/{0..1}.tar"], 9),
    "expanded by a shell": (["shards/0.tar", "packed"], 6),
}
ANNOTATED = [["--coco", "instances.json", "--coco-masks", "semantic"], ["--masks", "masks"]]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shard(tmp_path / "shards/0.tar", samples(range(5)))
    write_shard(tmp_path / "shards/1.tar", samples(range(4)))
    write_shard(tmp_path / "packed", samples([1]), "w:gz")
    write_shard(tmp_path / "images/left-over.tar", samples([1]))
    for name in ("a.png", "b.png"):
        (tmp_path / "images" / name).write_bytes(picture(1))
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/all.csv").write_text("a.png,1,2\nb.png,3,4\na.png,5,6\n")


@pytest.mark.parametrize("form", PATHS)
def test_the_python_commands(capsys, form):
    path, count = PATHS[form]
    assert main(["bench", *path, *BENCH]) == 0
    assert json.loads(capsys.readouterr().out)["images"] == count
    assert main(["index", *path]) == 0
    assert f"{count} files, 0 of them bad" in capsys.readouterr().out
    assert main(["check", *path]) == 0
    assert main(["preview", *path, "--size", "8"]) == 0


@pytest.mark.parametrize("flags", ANNOTATED, ids=["coco", "masks"])
def test_the_python_commands_take_annotations(tmp_path_factory, monkeypatch, capsys, flags):
    monkeypatch.chdir(write_shapes(tmp_path_factory.mktemp("shapes")))
    assert main(["check", "images", *flags]) == 0
    assert "mask pixels" in capsys.readouterr().out
    assert main(["index", "images", *flags]) == 0
    assert main(["bench", "images", *flags, *BENCH]) == 0
    assert main(["doctor", "images", *flags, "--seconds=0", "--batch-size=2", "--device=cpu"]) == 0


def test_a_closed_pipe_ends_a_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        command = [sys.executable, "-m", "feedline", "cache"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("form", PATHS)
def test_the_cpp_benchmark(run_program, build_dir, form):
    path, count = PATHS[form]
    done = run_program(build_dir / "bench/feedline_bench", *path, *BENCH)
    assert json.loads(done.stdout)["images"] == count


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        (["nowhere"], "nowhere: the file cannot be opened"),
        (["images", "--root", "x"], "--root does not apply to the folder images"),
        (["shards", "--masks", "x"], "--masks does not apply to the shards shards"),
        (["shards", "--fields", "image=png,txt"], 'the field "txt"'),
    ],
)
def test_wrong_paths(capsys, path, fault):
    assert main(["bench", *path]) == 1
    assert fault in capsys.readouterr().err


def test_the_benchmark_of_file_sources_runs(run_program, photos, request):
    script = request.config.rootpath / "bench"
    done = run_program(
        sys.executable, script, "file-sources", photos, "--quick", "--only", "shards", "descriptors"
    )
    assert done.returncode == 0, done.stderr
    assert "works" in done.stdout.splitlines()[-1].partition("descriptors")[2].split()[0]
