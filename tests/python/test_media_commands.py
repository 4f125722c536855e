"""The commands and the contact sheet, on videos and sounds."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline._cli import main
from media_files import RATE, large_video, sound, video, write_files
from rows_source import Rows
from shards import write_shard

BENCH = ["--epochs", "1", "--device", "cpu", "--json"]
PATHS = {
    "folder": lambda suffix: ["data"],
    "archive": lambda suffix: ["data.zip"],
    "list": lambda suffix: ["list.csv"],
    "list with its column named": lambda suffix: ["list.csv", "--path-column", "0"],
    "shard": lambda suffix: ["data.tar"],
}
either_medium = pytest.mark.parametrize("suffix", ["mp4", "wav"])


@pytest.fixture
def data(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    make = video if suffix == "mp4" else lambda number: sound(number, seconds=2)
    files = {f"data/{name}/{n}.{suffix}": make(n) for n, name in enumerate("aab")}
    write_files(tmp_path, files | {"list.csv": "".join(f"{name},{name[5]}\n" for name in files)})
    shutil.make_archive("data", "zip", "data")
    write_shard(tmp_path / "data.tar", files.items())


@either_medium
@pytest.mark.parametrize("form", PATHS)
def test_the_commands_find_the_medium(data, capsys, form, suffix):
    path = PATHS[form](suffix)
    assert main(["check", *path, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["seconds"] == pytest.approx(6)
    if suffix == "mp4":
        assert report["sizes"] == [{"height": 16, "width": 32, "count": 3}]
    else:
        assert report["sample_rates"] == [{"rate": RATE, "channels": 1, "count": 3}]
    assert main(["preview", *path, "--size", "8"]) == 0


@either_medium
def test_each_command(data, capsys, suffix):
    def output_of(*arguments, status=0):
        assert main(arguments) == status
        return "".join(capsys.readouterr())

    assert "length: 6.0 s" in output_of("check", "data")
    assert json.loads(output_of("bench", "data", *BENCH))["images"] == 3
    assert "clips per second" in output_of("bench", "data", *BENCH[:-1], "--recipe", "val")
    assert ("Clip(" if suffix == "mp4" else "LogMel(") in output_of(
        "preview", "data", "--recipe=train"
    )
    assert "is one sample" in output_of("check", f"data/a/0.{suffix}", status=1)
    if suffix == "mp4":
        assert "3 files, 0 of them bad" in output_of("index", "data", "--cache-dir", "cache")
        report = json.loads(output_of("bench", "data", *BENCH, "--cache-dir", "cache"))
        assert report["index_built"] == 0 < report["index_hits"]
        assert "no sound" in output_of("check", "data", "--kind", "audio", status=1)
    else:
        assert "no seek index" in output_of("index", "data", status=1)


DOCTOR = ["--seconds", "0.02", "--device", "cpu", "--threads", "1"]


@either_medium
def test_the_doctor(data, tmp_path, capsys, suffix):
    files = "".join(f"data/a/{n}.{suffix},{start},9\n" for n, start in [(0, 0), (1, 0), (1, 5)])
    write_files(tmp_path, {"parts.csv": f"path,start,end\n{files}"})
    assert main(["doctor", "parts.csv", *DOCTOR, "--json", "--report", "page.html"]) == 0
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert findings["job"]["batch_size"] == (8 if suffix == "mp4" else 256)
    ((_, cause),) = findings["decoding"]["bad"]
    assert "from 5 s to 9 s" in cause
    page = (tmp_path / "page.html").read_text()
    assert ("key_frame" in page, "seek index" in page) == (suffix == "mp4",) * 2
    assert "downscale" not in page
    assert main(["doctor", "data", *DOCTOR, "--step-ms", "0.001", "--batch-size", "2"]) == 0
    assert "cannot feed a step of 0.001 ms at batch size 2" in capsys.readouterr().out


def test_the_doctor_reads_only_a_piece_of_a_large_video(tmp_path, capsys):
    write_files(tmp_path, {"long.mp4": large_video()})
    assert main(["doctor", str(tmp_path), *DOCTOR, "--batch-size", "1", "--json"]) == 0
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert findings["storage"]["sample_bytes"] == pytest.approx(2 << 20, abs=8)
    assert findings["storage"]["unread_bytes"] == len(large_video()) - (2 << 20)
    assert findings["decoding"]["bad"] == []


@either_medium
def test_a_lists_times(data, tmp_path, capsys, suffix):
    write_files(tmp_path, {"parts.csv": f"path,t_start,length\ndata/a/0.{suffix},1,0.5\n"})
    for flags, seconds in [
        ("--whole-files", 2),
        ("--start-column t_start --duration-column 2", 0.5),
    ]:
        assert main(["check", "parts.csv", "--json", *flags.split()]) == 0
        assert json.loads(capsys.readouterr().out)["seconds"] == pytest.approx(seconds)


def sheet_of(tmp_path, source, ops, **options):
    with fl.Loader(source, ops, batch_size=len(source), **options) as loader:
        loader.peek().save_grid(tmp_path / "sheet.png")
    return np.asarray(Image.open(tmp_path / "sheet.png"))


@pytest.mark.parametrize(
    ("layout", "channels_first"),
    [("NCHW", False), ("NCHW", True), ("NHWC", False), ("channels_last", True)],
)
def test_a_clip_is_a_strip_of_frames(tmp_path, layout, channels_first):
    source = Rows({"video": video(3)}, {"video": video(5)}, video="video")
    ops = [fl.Clip(15, start=0, channels_first=channels_first), fl.Normalize(0.5, 0.2)]
    sheet = sheet_of(tmp_path, source, ops, layout=layout)
    # Each frame is 128 by 64, with a caption below it and gaps around.
    assert sheet[38::88, 70::134, 0].tolist() == [list(range(60, 75, 2)), list(range(100, 115, 2))]


def test_a_sound_is_its_waveform_or_its_spectrogram(tmp_path):
    tone = np.sin(np.arange(16000) * 2 * np.pi * 500 / 16000) * np.repeat([0.9, 0.1], 8000)
    source = Rows({"audio": tone, "audio_rate": 16000}, audio="audio")
    picture = sheet_of(tmp_path, source, [])[6:134, 6:390, 1].astype(int)
    heights = (picture > 100).sum(0)
    assert heights[[50, 300]].tolist() == pytest.approx([0.9 * 128, 0.1 * 128], abs=3)
    picture = sheet_of(tmp_path, source, [fl.LogMel()])[6:134, 6:390].sum(2)
    # On the mel scale, 500 Hz is about a fifth of the way up.
    assert 1 - picture[:, 50].argmax() / 128 == pytest.approx(0.2, abs=0.05)
