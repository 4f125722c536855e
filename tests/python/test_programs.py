"""The commands and the examples, run as a user would."""

import json
import re
import sys
from pathlib import Path

import pytest

import feedline as fl
from conftest import HAS_GPU

EXAMPLES = Path(__file__).parents[2] / "examples"
FEEDLINE = (sys.executable, "-m", "feedline")
MEASURES = {
    *("device", "threads", "images", "seconds", "images_per_second", "images_per_core_second"),
    *("first_batch_ms", "wait_share", "peak_memory_mb", "ring_mb"),
    *("first_epoch_images_per_second", "later_epochs_images_per_second"),
    *("index_hits", "index_built", "index_unsaved", "bottleneck", "advice"),
}


@pytest.fixture(params=["python", "c++"])
def bench(request, run_program):
    if request.param == "python":
        return lambda *arguments: run_program(*FEEDLINE, "bench", *arguments)
    program = request.getfixturevalue("build_dir") / "bench" / "feedline_bench"
    return lambda *arguments: run_program(program, *arguments)


@pytest.mark.parametrize("recipe", ["train", "val"])
def test_bench_reports_json(bench, photos, recipe):
    flags = f"--recipe {recipe} --epochs 2 --batch-size 4 --threads 3 --device cpu --json"
    report = json.loads(bench(photos, *flags.split()).stdout)
    assert set(report) == MEASURES
    assert (report["device"], report["threads"], report["images"]) == ("cpu", 3, 46)
    assert report["images_per_second"] == pytest.approx(46 / report["seconds"])
    assert 0 < report["first_batch_ms"] < report["seconds"] * 1e3
    assert 0 < report["ring_mb"] < report["peak_memory_mb"]


def test_bench_prints_a_table(bench, photos):
    done = bench(photos, "--seconds", "0", "--device", "cpu")
    assert done.stdout.startswith("23 images to cpu")
    assert "images per core-second" in done.stdout
    assert re.search(r"^bottleneck +none\nThe loader keeps up", done.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [("--batch-size 0", "batch_size"), ("--seconds -1", "seconds"), ("--epochs -1", "epochs")],
)
def test_bench_names_a_wrong_flag(bench, photos, flags, complaint):
    done = bench(photos, *flags.split())
    assert done.returncode > 0
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


def test_the_version(run_program):
    assert run_program(*FEEDLINE, "--version").stdout == f"feedline {fl.__version__}\n"


def test_the_cpp_quickstart(run_program, build_dir, photos):
    done = run_program(build_dir / "examples" / "example_quickstart", photos, "cpu")
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("epoch 0: 23 images\nepoch 1: 23 images\n")


def test_the_python_quickstart(run_program, photos):
    done = run_program(sys.executable, EXAMPLES / "quickstart.py", photos, "cpu")
    assert done.returncode == 0, done.stderr
    assert "epoch 1: loss" in done.stdout


def test_the_opencv_example(run_program, build_dir, photos):
    program = build_dir / "examples" / "example_opencv_op"
    if not program.exists():
        pytest.skip("it needs OpenCV's core and imgproc")
    done = run_program(program, photos)
    assert "one pass: CornerSquare() + Resize" in done.stdout, done.stderr
    assert done.stdout.endswith("23 images\n")


@pytest.mark.parametrize("name", ["example_libtorch_trainer", "example_cuda_trainer"])
def test_the_cpp_trainers(name, run_program, build_dir, photos):
    program = build_dir / "examples" / name
    if not program.exists():
        pytest.skip(f"this build has no {name}")
    if "cuda" in name and not HAS_GPU:
        pytest.skip("it needs a GPU")
    done = run_program(program, photos)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^epoch 2: loss \d", done.stdout, re.MULTILINE)
