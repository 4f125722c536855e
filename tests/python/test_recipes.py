"""The recipes in examples/: they run, and keep the promises of determinism and resume."""

import importlib.util
import json
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHAPES = {
    "classification_torchvision": {"image": (23, 3, 176, 176), "label": (23, 3)},
    "classification_timm": {"image": (23, 3, 224, 224), "label": (23, 3)},
    "simclr": {"views": (23, 2, 3, 224, 224)},
    "dino": {
        "first": (23, 1, 3, 224, 224),
        "second": (23, 1, 3, 224, 224),
        "local": (23, 8, 3, 96, 96),
    },
}
every_recipe = pytest.mark.parametrize("name", SHAPES)


@every_recipe
def test_the_python_example(name, run_program, photos):
    done = run_program(sys.executable, ROOT / "examples" / f"{name}.py", photos, "cpu")
    assert done.returncode == 0, done.stderr
    assert all(str(shape) in done.stdout for shape in SHAPES[name].values())


@every_recipe
def test_the_cpp_example(name, run_program, build_dir, photos):
    done = run_program(build_dir / "examples" / f"example_{name}", photos, "cpu")
    assert done.returncode == 0, done.stderr
    lines = [f"{field}: {' '.join(map(str, shape))}\n" for field, shape in SHAPES[name].items()]
    assert done.stdout.endswith("".join(lines))


def ops_of(name):
    example = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    return example["OPS"] if "OPS" in example else example["training"](3)


def contents(batch):
    return {field: hash(array.tobytes()) for field, array in batch.to_numpy().items()}


@every_recipe
def test_only_the_seed_and_the_epoch_change_the_bytes(name, make_loader):
    def two_epochs(**options):
        loader = make_loader(ops_of(name), **options)
        return [[contents(batch) for batch in loader] for _ in range(2)]

    first, second = two_epochs(threads=1, seek_index=False)
    assert two_epochs(threads=3, prefetch=1) == [first, second]
    assert first != second
    assert first != two_epochs(seed=1)[0]


@every_recipe
def test_resume_is_exact_after_every_batch(name, make_loader):
    loader = make_loader(ops_of(name), shuffle=True)
    steps = [(contents(batch), loader.state_dict()) for batch in loader]
    for done, (_, state) in enumerate(steps[:-1], 1):
        resumed = make_loader(ops_of(name), shuffle=True, threads=1)
        resumed.load_state_dict(state)
        assert [contents(batch) for batch in resumed] == [rest for rest, _ in steps[done:]]


def test_the_benchmark_runs(run_program, photos, tmp_path):
    if importlib.util.find_spec("albumentations") is None:
        pytest.skip("Albumentations is not installed")
    image = {"id": 1, "file_name": "00.jpg", "height": 120, "width": 160}
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [30, 20, 90, 70], "iscrowd": 0}
    coco = {"images": [image], "annotations": [box], "categories": [{"id": 1, "name": "ant"}]}
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    done = run_program(
        *(sys.executable, ROOT / "bench", "recipes", photos, "--quick", "--json"),
        *("--threads=1", "--coco", photos / "ant", tmp_path / "coco.json"),
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert list(report) == ["randaugment", "jitter", "dino", "detection"]
    assert all(len(row["feedline_over"]) == 4 for row in report.values())


def test_the_yolo_benchmark_runs(run_program, photos):
    pytest.importorskip("cv2")
    done = run_program(sys.executable, ROOT / "bench", "yolo", photos, "--quick", "--threads=1")
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.split("OpenCV")[1].splitlines()[0].split(" to ")) == 4
