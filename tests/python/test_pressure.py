"""At the system's limits a loader gives a clear error or a slower run, and afterwards goes on.

FEEDLINE_SWEEP=20 tries twenty times as many values of each limit.
"""

import json
import os
import re
import shlex
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pressure import NO_ROOM
from pressure_data import LOSSLESS_WEBP, write_data
from remote_support import loopback_only, running
from servers.nginx import Nginx

HERE = Path(__file__).parent
DENSITY = int(os.environ.get("FEEDLINE_SWEEP", "1"))
LOCAL_JOBS = ["folder", "list", "shards", "masks", "coco", "arrays", "tokens", "python"]
REMOTE_JOBS = ["remote list", "remote shards"]
MB = 1_000_000

NO_MEMORY = r"MemoryError|DeviceError: .*memory"
CLEAR_ERRORS = {
    "address space": NO_MEMORY,
    "data": NO_MEMORY,
    "descriptors": r"(Storage|Config|OS)Error: .*Too many open files",
    "disk": r"StorageError: .*(disk is nearly full|No space left)",
}


@pytest.fixture(autouse=True)
def programs_can_fork(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)


@pytest.fixture(scope="module")
def data(tmp_path_factory, write_photo):
    root = write_data(tmp_path_factory.mktemp("pressure"), write_photo, (200, 240))
    for path in root.rglob("*"):
        os.utime(path, (0, 1e9))  # A server's shard that has just changed is waited for.
    return root


@pytest.fixture
def server(data, tmp_path):
    with running(Nginx, data, tmp_path / "nginx") as nginx:
        yield nginx


@pytest.fixture
def with_tmpfs(run_program):
    """`with_tmpfs(folder)` starts a command that alone sees a disk of 4 MB there."""

    def prefix(folder):
        mount = f'mount -t tmpfs -o size=4m tmpfs {shlex.quote(str(folder))} && exec "$@"'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
        if run_program(*command, "true").returncode != 0:
            pytest.skip("this machine lets no process have mounts of its own")
        return command

    return prefix


@pytest.fixture
def small_disk(with_tmpfs, tmp_path):
    """Starts a command whose temporary files and cache lie on a small disk."""
    disk = tmp_path / "disk"
    disk.mkdir()
    return [*with_tmpfs(disk), "env", f"TMPDIR={disk}", f"FEEDLINE_CACHE_DIR={disk}/cache"]


@pytest.fixture
def sweep(data, run_program, request):
    """Fails unless every value ends well. Returns the errors on the way, for each value."""

    def run(job, limit, when, rooms, prefix=()):
        place = request.getfixturevalue("server").url if job in REMOTE_JOBS else data
        arguments = job.removeprefix("remote "), place, limit, when, *rooms
        done = run_program(*prefix, sys.executable, HERE / "pressure.py", *arguments)
        assert done.returncode == 0, done.stderr
        outcomes = list(map(json.loads, done.stdout.splitlines()))
        assert len(outcomes) == len(rooms)
        for outcome in outcomes:
            assert outcome["fault"] is None, (outcome, done.stderr)
            for error in outcome["errors"]:
                assert re.match(CLEAR_ERRORS[limit], error), outcome
        return [outcome["errors"] for outcome in outcomes]

    return run


def spread(most, count):
    return np.linspace(0, most, count * DENSITY).astype(int).tolist()


@pytest.mark.parametrize("limit", ["address space", "data"])
@pytest.mark.parametrize("job", ["folder", "shards"])
def test_a_memory_cap_from_the_start(sweep, job, limit):
    errors = sweep(job, limit, "start", [*spread(100 * MB, 12), 4000 * MB])
    assert any("no more threads" in error for each in errors for error in each)
    assert not errors[-1]


@pytest.mark.parametrize("job", [*LOCAL_JOBS, *REMOTE_JOBS, "recipe", "ram cache"])
def test_memory_that_runs_out_in_a_run(sweep, job):
    errors = sweep(job, "data", "running", [NO_ROOM, *spread(2 * MB, 5)])
    assert errors[0]


def test_no_decoder_calls_a_lack_of_memory_damage(run_python, tmp_path, write_photo):
    """The room grows by less than a large buffer, so each in turn is the one that fails."""
    with Image.open(write_photo(tmp_path / "plain.jpg", (400, 560))) as image:
        one_strip = {"strip_size": 2**30}
        image.save(tmp_path / "progressive.jpg", progressive=True)
        image.save(tmp_path / "lossless.webp", **LOSSLESS_WEBP)
        image.save(tmp_path / "deflated.tif", compression="tiff_adobe_deflate", **one_strip)
        image.save(tmp_path / "jpeg.tif", compression="jpeg", **one_strip)
        image.quantize().save(tmp_path / "palette.tif", compression="tiff_lzw", **one_strip)
        for ending in ("png", "webp", "gif", "bmp"):
            image.save(tmp_path / f"plain.{ending}")
    code = """
        import itertools, sys, feedline as fl, pressure

        def count_failures(path):
            transform, limit = fl.Transform(), pressure.LIMITS["data"]()
            for failures in itertools.count():
                limit.impose(failures * pressure.SMALL_BYTES // 2)
                try:
                    pixels = transform(path)
                    break
                except (MemoryError, fl.DeviceError):
                    continue
                finally:
                    limit.lift()
            assert (pixels == transform(path)).all()
            return failures

        pressure.spare_small_allocations()
        for path in sys.argv[1:]:
            print(repr(pressure.in_child(count_failures, path)))
    """
    files = sorted(path for path in tmp_path.iterdir() if path.is_file())
    for file, outcome in zip(files, run_python(code, *files).splitlines(), strict=True):
        assert re.fullmatch(r"[1-9]\d*", outcome), (file.name, outcome)


def test_a_check_lists_no_good_file_for_a_lack_of_memory(run_python, tmp_path):
    Image.new("RGB", (6000, 6000)).save(tmp_path / "large.jpg", progressive=True)
    code = """
        import sys, feedline as fl, pressure

        pressure.spare_small_allocations()
        source, limit = fl.ImageFolder(sys.argv[1]), pressure.LIMITS["data"]()
        limit.impose(40_000_000)
        try:
            fl.check(source, threads=1)
        except fl.DeviceError as error:
            print(error)
    """
    assert "large.jpg (sample 0): there is not enough memory" in run_python(code, tmp_path)


def test_the_ram_cache_gives_way(run_python):
    code = """
        import numpy as np, feedline as fl, pressure

        pressure.spare_small_allocations()
        source = fl.Arrays(rows=np.broadcast_to(np.uint8(7), (400, 500_000)))
        loader = fl.Loader(source, batch_size=1, threads=1, prefetch=1, cache="1GB")
        pressure.wait_until_idle(loader)
        pressure.LIMITS["data"]().impose(30_000_000)
        batches, delivered, errors = iter(loader), [], 0
        while len(delivered) < len(source) and errors < 10:
            try:
                delivered += next(batches).indices.tolist()
            except fl.DeviceError:
                errors += 1
        assert errors > 0 and delivered == list(range(len(source)))
    """
    run_python(code)


@pytest.mark.parametrize(
    ("failure", "error"),
    [("MemoryError()", "DeviceError"), ("OSError(24, 'Too many open files')", "StorageError")],
)
def test_a_shortage_in_a_map_is_no_bad_sample(run_python, failure, error):
    code = f"""
        import numpy as np, feedline as fl

        def fail_once(sample, rng, failures=[{failure}]):
            if sample["label"] == 3 and failures:
                raise failures.pop()
            return sample

        source, ops = fl.Arrays(label=np.arange(4)), [fl.Map(fail_once)]
        batches = iter(fl.Loader(source, ops, batch_size=4, prefetch=1, on_error="replace"))
        try:
            next(batches)
        except fl.{error}:
            print(next(batches).valid.all())
    """
    assert run_python(code) == "True\n"


def test_a_cgroups_limit_bounds_the_cache_and_the_ring(with_tmpfs, run_program):
    """The files only stand for a cgroup's, under either version."""
    code = """
        import pathlib, numpy as np, feedline as fl

        for file in ("memory.max", "memory/memory.limit_in_bytes"):
            path = pathlib.Path("/sys/fs/cgroup", file)
            path.parent.mkdir(exist_ok=True)
            path.write_text("400000000\\n")
        source = fl.Arrays(rows=np.broadcast_to(np.uint8(7), (1000, 1_000_000)))
        print(fl.Loader(source, batch_size=1, cache="8GB").explain())
        fl.Loader(source, batch_size=200)
    """
    done = run_program(*with_tmpfs("/sys/fs/cgroup"), sys.executable, "-c", textwrap.dedent(code))
    assert re.search(r"up to 300(\.0)? MB of samples", done.stdout)
    assert re.search(r"DeviceError: .* the cgroup leaves this process 400", done.stderr)


@pytest.mark.parametrize("job", [*LOCAL_JOBS, *REMOTE_JOBS])
def test_few_descriptors(sweep, job):
    rooms = [0, 1, 3, 6, 12, 24] if DENSITY == 1 else [*range(24)]
    errors = sweep(job, "descriptors", "start", rooms)
    assert errors[0]
    assert not errors[-1]
    sweep(job, "descriptors", "running", rooms[:1] if DENSITY == 1 else rooms[:4])


@pytest.mark.parametrize("job", ["folder", "shards", *REMOTE_JOBS])
def test_a_full_disk(sweep, small_disk, job):
    errors = sweep(job, "disk", "start", spread(2 * MB, 6), small_disk)
    assert bool(errors[0]) == ("shards" in job)  # Only a gzipped shard must be written.
    assert not errors[-1]


def test_a_shard_that_cannot_be_unpacked_again_has_no_bad_samples(data, small_disk, run_program):
    code = """
        import sys, feedline as fl, pressure

        source, disk = fl.TarShards(sys.argv[1]), pressure.FullDisk()
        fl.clear_cache()
        disk.impose(0)
        batches = iter(fl.Loader(source, batch_size=12, prefetch=1, on_error="replace"))
        try:
            next(batches)
        except fl.StorageError:
            disk.lift()
            print(next(batches).valid.all())
    """
    done = run_program(*small_disk, sys.executable, "-c", textwrap.dedent(code), data / "1.tar.gz")
    assert done.stdout == "True\n", done.stderr


def test_a_trace_on_a_disk_that_fills_costs_no_batch(data, small_disk, run_program):
    code = """
        import sys, feedline as fl, pressure

        disk = pressure.FullDisk()
        loader = fl.Loader(fl.Arrays(image=sys.argv[1]), batch_size=1)
        loader.trace(disk.filler.with_name("trace.json"))
        disk.impose(0)
        print(sum(batch.size for _ in range(20) for batch in loader))
        try:
            loader.stop_trace()
        except fl.Error as error:
            print(error, len(list(loader)))
    """
    done = run_program(
        *small_disk, sys.executable, "-c", textwrap.dedent(code), data / "pixels.npy"
    )
    assert re.fullmatch(r"480\n.* is cut short. Is the disk full\? 24\n", done.stdout), done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "index images/b",
        "preview images/b -o $TMPDIR/sheet.png",
        "doctor images/b --seconds 0.01 --report $TMPDIR/report.html",
        "check images/b >$TMPDIR/output",
        "bench images/b --seconds 0 --json >$TMPDIR/output",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_command_says_that_the_disk_is_full(data, small_disk, run_program, command):
    feedline = f"{shlex.quote(sys.executable)} -m feedline"
    script = f'cd "$0"; cat /dev/zero >$TMPDIR/filler 2>/dev/null; {feedline} {command}'
    done = run_program(*small_disk, "sh", "-c", script, data)
    assert done.returncode == 1
    assert re.search(r"Error: .*(No space left|disk is nearly full).*\n$", done.stderr)
    assert "Traceback" not in done.stderr
