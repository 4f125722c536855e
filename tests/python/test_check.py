"""fl.check and `feedline check`."""

import json
import os
import signal
import sys
import tarfile
import time

import numpy as np
import pytest

import feedline as fl
import image_writers as write
from decoding import SIZE, encode, noise, photo

CHECK = (sys.executable, "-m", "feedline", "check")
JPEG = encode(photo(), "JPEG")
GOOD = {
    "ant/0.jpg": JPEG,
    "ant/1.jpg": encode(photo(), "PNG"),
    "bee/0.jpg": JPEG,
    "bee/2.tif": write.tiff(noise(), 1, tags={274: [6]}),
}
BAD = {
    "bee/1.jpg": JPEG[:-200] + JPEG[-2:],  # Only a crop that reaches the last rows meets it.
    "cat/0.jpg": b"",
    os.fsdecode(b"cat/\xff.png"): b"<html>",
}


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content)
    return root


class Slow(fl.Source):
    def __init__(self, on_read=lambda index: None):
        self.on_read = on_read
        self.reads = 0

    def __len__(self):
        return 10**9

    def __getitem__(self, index):
        self.on_read(index)
        self.reads += 1
        time.sleep(0.001)
        return {"label": 1}


@pytest.mark.parametrize("threads", [1, 3, 50, None])
def test_the_report(tmp_path, threads):
    done = []
    report = fl.check(
        fl.ImageFolder(fill(tmp_path, GOOD | BAD)), threads=threads, progress=done.append
    )
    assert (report.samples, done[-1], done) == (7, 7, sorted(done))
    assert [(error.index, error.name) for error in report.errors] == [
        (index, str(tmp_path / name)) for index, name in zip((3, 5, 6), BAD, strict=True)
    ]
    for error, cause in zip(report.errors, ("damaged", "empty", "HTML"), strict=True):
        assert isinstance(error, fl.DataError)
        assert cause in error.cause
    assert list(report.formats.items()) == [("JPEG", 2), ("PNG", 1), ("TIFF", 1)]
    assert report.sizes == {SIZE: 3, SIZE[::-1]: 1}
    assert report.classes == {"ant": 2, "bee": 2, "cat": 0}
    assert report.bytes == sum(len(content) + 8 for content in GOOD.values())
    assert (report.oriented, report.mask_pixels) == (1, {})


def test_arrays_and_labels_without_names():
    source = fl.Arrays(image=np.zeros((4, 5, 6, 3), np.uint8), label=np.int16([7, -1, 7, 300]))
    report = fl.check(source)
    assert (report.formats, report.sizes) == ({"pixels": 4}, {(5, 6): 4})
    assert (report.classes, report.errors) == ({-1: 1, 7: 2, 300: 1}, [])


def test_masks_are_decoded_counted_and_compared_with_their_images(tmp_path):
    mask = noise(levels=5)
    masks = [mask, mask[1:], noise(3)]
    fill(tmp_path, {f"images/{n}.jpg": JPEG for n in range(3)})
    fill(tmp_path, {f"masks/{n}.png": encode(pixels, "PNG") for n, pixels in enumerate(masks)})
    report = fl.check(fl.SegmentationFolder(tmp_path / "images", tmp_path / "masks"))
    assert report.mask_pixels == dict(enumerate(np.bincount(mask.ravel())))
    wrong_size, coloured = report.errors
    assert "61x44" in wrong_size.cause
    assert "colours" in coloured.cause


def test_what_a_python_source_raises_is_a_bad_sample():
    def fail_once(index):
        if index == 2:
            raise KeyError("lost")

    [error] = fl.check(fl.Subset(Slow(fail_once), range(5))).errors
    assert error.index == 2
    assert "lost" in error.cause


def test_ctrl_c_stops_it():
    source = Slow(lambda index: index == 20 and os.kill(os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fl.check(source, threads=2)
    finally:
        signal.signal(signal.SIGINT, handler)
    reads = source.reads
    time.sleep(0.05)
    assert source.reads == reads


@pytest.mark.parametrize(
    "wrong", [{"source": "folder"}, {"threads": 0}, {"threads": 1.5}, {"progress": True}], ids=str
)
def test_wrong_arguments(photos, wrong):
    with pytest.raises(fl.ConfigError, match=next(iter(wrong))):
        fl.check(**{"source": fl.ImageFolder(photos), **wrong})


def test_the_command_lists_bad_files_and_fails(tmp_path, run_program):
    done = run_program(*CHECK, fill(tmp_path, GOOD | BAD))
    assert done.returncode == 1
    assert "7/7" in done.stderr
    for line in (
        f"bad: {tmp_path}/cat/0.jpg (sample 5): the file is empty",
        "formats: JPEG (2), PNG (1), TIFF (1)",
        "sizes: 61x45 (3), 45x61 (1)",
        "3 classes: ant (2), bee (2), cat (0)",
        "7 samples: 4 good (0.0 MB), 3 bad",
    ):
        assert line in done.stdout


def test_the_command_shortens_long_lists(tmp_path, run_program):
    fill(tmp_path, {f"class{n:02}/0.jpg": JPEG for n in range(30)} | {"class15/1.jpg": JPEG})
    done = run_program(*CHECK, tmp_path)
    assert done.returncode == 0
    assert "30 classes: class15 (2), class00 (1)" in done.stdout
    assert "10 more" in done.stdout


def test_the_command_prints_json(tmp_path, run_program):
    done = run_program(*CHECK, fill(tmp_path, GOOD | BAD), "--json", "--threads", "2")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert [error["name"] for error in report["errors"]] == [str(tmp_path / name) for name in BAD]
    assert report["errors"][1] == {
        "index": 5,
        "name": f"{tmp_path}/cat/0.jpg",
        "cause": "the file is empty",
    }
    assert report["sizes"][0] == {"height": 45, "width": 61, "count": 3}
    assert (report["samples"], report["classes"]["bee"], report["formats"]["PNG"]) == (7, 2, 1)


@pytest.mark.parametrize("name", ["list.csv", "shard.tar"])
def test_the_command_takes_lists_and_shards(tmp_path, run_program, name):
    files = {"a.jpg": JPEG, "a.cls": b"4", "b.jpg": JPEG[:-9], "b.cls": b"5"}
    fill(tmp_path, files | {"list.csv": b"path,label\na.jpg,4\nb.jpg,5\n"})
    with tarfile.open(tmp_path / "shard.tar", "w") as shard:
        for member in files:
            shard.add(tmp_path / member, member)
    report = json.loads(run_program(*CHECK, tmp_path / name, "--json").stdout)
    assert report["classes"] == {"4": 1}
    assert ["truncated" in error["cause"] for error in report["errors"]] == [True]


def test_the_command_names_a_missing_path(tmp_path, run_program):
    done = run_program(*CHECK, tmp_path / "nowhere")
    assert (done.returncode, done.stdout) == (1, "")
    assert "ConfigError" in done.stderr
    assert "nowhere" in done.stderr
