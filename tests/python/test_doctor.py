"""`feedline doctor`: what it measures, what it concludes, and its page."""

import dataclasses
import html.parser
import json
import math
import os
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import feedline as fl
from feedline._cli import main
from feedline._cli.doctor.decoding import Decoding
from feedline._cli.doctor.examination import Findings, Trial
from feedline._cli.doctor.memory import free_ram
from feedline._cli.doctor.runs import Job
from feedline._cli.doctor.storage import Storage
from feedline._cli.doctor.verdict import judge

FEEDLINE = (sys.executable, "-m", "feedline")
QUICKLY = ("--seconds", "0.02", "--batch-size", "4", "--threads", "3", "--device", "cpu")
HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'--><script>"


@pytest.fixture
def doctor(capsys):
    def run(*arguments, status=0):
        assert main(["doctor", *QUICKLY, *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


@pytest.fixture
def slow_reads(build_dir, photos):
    return lambda milliseconds: {
        "LD_PRELOAD": str(build_dir / "bench/libfeedline_slow_reads.so"),
        "SLOW_READS_FOLDER": str(photos.resolve()),
        "SLOW_READS_MS": str(milliseconds),
    }


class Page(html.parser.HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


def test_it_measures_each_stage(doctor, photos):
    source = fl.ImageFolder(photos)
    verdict = json.loads(doctor(photos, "--json"))
    report = verdict["findings"]
    assert (report["samples"], verdict["can_feed"], report["copy_rate"]) == (23, None, None)
    mean_size = sum(file.stat().st_size for file in photos.glob("*/*")) / 23
    assert mean_size / 4 < report["storage"]["sample_bytes"] < 7 * mean_size
    assert list(report["decoding"]["rate_by_threads"]) == ["1", "2", "3"]
    assert verdict["images_per_second"] == report["decoding"]["rate_by_threads"]["3"]
    assert report["decoding"]["cached_rate"] > 0
    pixels = [3 * math.prod(size) * count for size, count in fl.check(source).sizes.items()]
    assert report["decoding"]["pixel_bytes"] == pytest.approx(sum(pixels) / 23, rel=0.05)


def test_it_answers_in_words(doctor, photos):
    assert "\nNo, this machine cannot feed a step of 0.0001 ms" in doctor(photos, "--step-ms=1e-4")
    assert "\nYes, this machine can feed a step of 60000 ms" in doctor(photos, "--step-ms=60000")


def test_it_reads_shards_from_the_device(doctor, photos, tmp_path):
    with tarfile.open(tmp_path / "a:b.tar", "w") as shard:
        for file in photos.glob("*/*.jpg"):
            shard.add(file, file.name)
    with open(shard.name, "rb") as written:
        os.fsync(written.fileno())  # Only clean pages can be dropped.
    system = subprocess.check_output(["stat", "-f", "-c%T", tmp_path], text=True).strip()
    if system not in ("ext2/ext3", "xfs"):
        pytest.skip(f"{system} may not report reads from its device")
    assert json.loads(doctor(shard.name, "--json"))["findings"]["storage"]["is_cold"]


def test_it_sees_slow_storage(run_program, photos, slow_reads):
    done = run_program(*FEEDLINE, "doctor", photos, *QUICKLY, "--json", env=slow_reads(30))
    storage = json.loads(done.stdout)["findings"]["storage"]
    assert min(storage["latencies_ms"]) >= 30
    assert max(storage["random_rate"], storage["sequential_rate"]) <= 1000 / 30
    assert storage["concurrent_rate"] <= storage["concurrency"] * 1000 / 30


def test_it_measures_the_copy_on_the_stand_in_for_cuda(run_program, photos, build_dir):
    package = build_dir / "tests/cuda/python"
    if not package.exists():
        pytest.skip("this build has no CUDA toolkit")
    flags = (*QUICKLY, "--device", "cuda:1")
    done = run_program(*FEEDLINE, "doctor", photos, *flags, env={"PYTHONPATH": str(package)})
    assert "to cuda:1, at least" in done.stdout, done.stderr


def test_names_stay_text_in_a_page_that_refers_to_nothing(doctor, photos, tmp_path):
    folder = tmp_path / HOSTILE / "<" / "code>"
    folder.mkdir(parents=True)
    shutil.copy(photos / "ant/00.jpg", folder / f"{HOSTILE}.jpg")
    (folder / os.fsdecode(b"\xff\n\xe2\x80\xae<b>.jpg")).write_text("no image")
    assert "bad: " in doctor(tmp_path / HOSTILE, "--step-ms=10", "--report", tmp_path / "page.html")

    page = Page(tmp_path / "page.html")
    assert f"{HOSTILE}/</code>/{HOSTILE}.jpg" in page.text
    assert r"\udcff\n\u202e<b>.jpg" in page.text
    assert {"svg", "rect", "line"} <= page.tags
    assert not {"img", "script", "b", "a", "iframe"} & page.tags
    references = {value for key, value in page.attributes if key in ("src", "href", "onerror")}
    assert references == {"data:,"}
    assert "url(" not in page.text


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--batch-size 0", "batch_size"),
        ("--device tpu", "tpu"),
        ("--dtype float8", "float8"),
        ("--report missing/page.html", "missing is no folder"),
        ("--report /dev/full", "report cannot be written"),
    ],
)
def test_it_names_a_wrong_flag(doctor, photos, flags, complaint):
    assert complaint in doctor(photos, *flags.split(), status=1)


def test_it_says_so_if_nothing_decodes(doctor, tmp_path):
    (tmp_path / "a.jpg").write_text("no image")
    assert "a.jpg" in doctor(tmp_path, status=1)


def test_commands_starve_without_the_warning_that_a_trainer_gets(
    run_program, photos, build_dir, slow_reads
):
    """They run side by side and mostly sleep, for as long as the warning takes."""
    trainer = """
import sys, feedline as fl, feedline._cli.doctor.runs as runs
runs.run(fl.Loader(fl.ImageFolder(sys.argv[1]), [fl.CenterCrop(8)], batch_size=4,
    reads_in_flight=2), 20)"""
    flags = (photos, "--seconds=20", "--device=cpu", "--threads=1")
    commands = [
        (sys.executable, "-c", trainer, photos),
        (*FEEDLINE, "bench", *flags),
        (build_dir / "bench/feedline_bench", *flags),
    ]
    with ThreadPoolExecutor(len(commands)) as pool:
        trained, *benches = pool.map(lambda c: run_program(*c, env=slow_reads(900)), commands)
    assert trained.stderr.count("FeedlineWarning: the trainer waits") == 1
    for done in benches:
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("groups", "limits", "free"),
    [
        ("0::/job/step", {"job/step/memory.max": "max"}, 4096),
        ("0::/job/step", {"job/memory.max": "1000", "job/step/memory.max": "max"}, 1000),
        ("2:cpu:/a\n1:memory:/outside", {"memory/memory.limit_in_bytes": "2000"}, 2000),
    ],
)
def test_free_ram_is_within_the_tightest_limit(tmp_path, groups, limits, free):
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    files |= {"proc/meminfo": "MemAvailable:  4 kB", "proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert free_ram(tmp_path) == free


def verdict_on(step_ms=100, samples=10**7, copy_rate=None, trial=None, storage=(), decoding=()):
    """By default 1,000 samples a second are wanted, of a set far larger than RAM."""
    disk = Storage(False, True, 1e5, 900, 800, 5000, 16, [1.0], [])
    cpu = Decoding({1: 1000, 2: 2000}, 2.0, 1500, 2000, 2000, 5e5, [])
    return judge(
        Findings(
            *("data", samples, Job("train", "float32", 100, step_ms, "cpu", None, None, 1), "cpu"),
            *(64 * 10**9, 20 * 10**9),
            dataclasses.replace(disk, **dict(storage)),
            dataclasses.replace(cpu, **dict(decoding)),
            copy_rate,
            trial,
        )
    )


SLOW_DISK = {"concurrent_rate": 250, "random_rate": 100}
SLOW_SERVER = SLOW_DISK | {"is_remote": True}


@pytest.mark.parametrize(
    ("case", "can_feed", "limit", "words"),
    [
        ({"step_ms": 0}, None, "cpu", ["steps of 50.0 ms or longer"]),
        ({"step_ms": 20}, False, "cpu", ["wait 60%", "about 5 cores"]),
        ({"step_ms": 20, "decoding": {"downscaled_rate": 6000}}, False, "cpu", ["downscale=True"]),
        ({"step_ms": 20, "decoding": {"cores_obtained": 0.5}}, False, "cpu", ["Free the CPU"]),
        (
            {"step_ms": 20, "samples": 10**4, "decoding": {"cached_rate": 6000}},
            *(False, "cpu", ['cache="6GB"']),
        ),
        ({"step_ms": 60}, True, "cpu", ["from the second epoch", "feedline index"]),
        ({"storage": SLOW_DISK}, False, "read", ["wait 75%", '"blocks"', "100 MB/s"]),
        ({"storage": SLOW_DISK, "samples": 10**4}, True, "cpu", ["first epoch only"]),
        ({"storage": SLOW_SERVER, "samples": 3 * 10**5}, False, "read", ['cache_limit="40GB"']),
        ({"storage": SLOW_SERVER, "samples": 10**4}, True, "cpu", ["first epoch only"]),
        ({"copy_rate": 500}, False, "transfer", ["PCIe"]),
        ({"trial": Trial(700, 0.3, "read", "Do this.")}, False, "cpu", ["waited 30%", "Do this."]),
    ],
)
def test_the_verdict_follows_from_the_findings(case, can_feed, limit, words):
    verdict = verdict_on(**case)
    assert (verdict.can_feed, verdict.limit) == (can_feed, limit)
    for word in words:
        assert word in " ".join([verdict.summary, *verdict.changes])


def test_no_change_is_advised_that_is_needless_or_would_not_help():
    assert verdict_on(trial=Trial(1000, 0.01, "none", "It keeps up.")).changes == []
    too_large_to_cache = verdict_on(step_ms=25, decoding={"cached_rate": 6000})
    assert [change.split()[0] for change in too_large_to_cache.changes] == ["Give"]


def test_the_benchmark_of_adaptation_runs(run_program, request, photos, build_dir):
    script = request.config.rootpath / "bench"
    flags = ("--build", build_dir, "--quick", "--only", "latency", "bottlenecks")
    done = run_program(sys.executable, script, "adaptation", photos, *flags)
    assert len(done.stdout.splitlines()) == 8, done.stderr
