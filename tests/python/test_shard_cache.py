"""The indexes and unpacked copies of shards, and shards that change."""

import contextlib
import fcntl
import json
import os
import shutil
import struct
import subprocess
import sys
import time

import pytest

import feedline as fl
from shards import numbers_in, picture, samples, write_shard

NUMBERS = [*range(8)]
BOTH_FORMS = pytest.mark.parametrize("mode", ["w", "w:gz"])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/shards-v1"


@pytest.fixture
def folder(tmp_path, cache):
    write_shard(tmp_path / "data/0.tar", samples(range(4)))
    write_shard(tmp_path / "data/1.tar", samples(range(4, 8)), "w:gz")
    return tmp_path / "data"


def stamps(cache):
    return {path.name: path.stat().st_ctime_ns for path in cache.iterdir()}


def rewrite(path, numbers, mode):
    """With the old time, and for a plain tar the old size too."""
    before = path.stat()
    write_shard(path, samples(numbers), mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_shards_are_indexed_and_unpacked_once(folder, cache, tmp_path):
    fl.TarShards(folder)
    before = stamps(cache)
    assert sorted(name[32:] for name in before) == [".index", ".index", ".tar"]
    (tmp_path / "link").symlink_to(folder)
    assert numbers_in(fl.TarShards(tmp_path / "link")) == NUMBERS
    assert stamps(cache) == before


@BOTH_FORMS
def test_a_changed_shard_is_indexed_again(tmp_path, cache, mode):
    path = write_shard(tmp_path / "0.tar", samples([1, 2]), mode)
    for numbers in ([3, 4], [5, 6], [7, 8, 9]):
        fl.TarShards(path)
        rewrite(path, numbers, mode)
        assert numbers_in(fl.TarShards(path)) == numbers
    assert fl.cache_usage().indexed_shards == 1


@pytest.mark.parametrize(
    "change",
    [lambda path: rewrite(path, [3, 4], "w"), lambda path: os.truncate(path, 600), os.remove],
)
def test_a_shard_that_changes_in_a_run_gives_errors_and_no_other_bytes(tmp_path, cache, change):
    path = write_shard(tmp_path / "0.tar", samples([1, 2]))
    source = fl.TarShards(path)
    change(path)
    with pytest.raises(fl.DataError, match=r"0\.tar:001 .*(changed|No such file)"):
        numbers_in(source)


def test_a_gzipped_shard_that_changes_in_a_run_gives_no_other_bytes(tmp_path, cache):
    path = write_shard(tmp_path / "0.tar", samples([1, 2]), "w:gz")
    source = fl.TarShards(path)
    rewrite(path, [3, 4], "w:gz")
    assert numbers_in(source) == [1, 2]
    fl.TarShards(path)
    with pytest.raises(fl.DataError, match="changed"):
        numbers_in(source)


def test_a_gzipped_shard_outlasts_a_touch_and_the_loss_of_its_copy(folder, cache):
    source = fl.TarShards(folder)
    (folder / "1.tar").touch()
    fl.clear_cache()
    assert numbers_in(source) == NUMBERS


def test_nodes_that_have_their_own_shards_at_one_path_stop_unpacking(tmp_path, cache):
    """A node is a folder that is moved into place."""

    @contextlib.contextmanager
    def on_node(number):
        (tmp_path / str(number)).rename(tmp_path / "local")
        yield
        (tmp_path / "local").rename(tmp_path / str(number))

    sources = []
    for number in range(3):
        write_shard(tmp_path / f"{number}/0.tar", samples([number]), "w:gz")
        with on_node(number):
            sources.append(fl.TarShards(tmp_path / "local"))
    seen = []
    for _ in range(2):
        for number, source in enumerate(sources):
            with on_node(number):
                assert numbers_in(source) == [number]
        seen.append(stamps(cache))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data + b"more",
        lambda data: data[:130] + bytes([data[130] ^ 1]) + data[131:],
        lambda data: bytes(len(data)),
    ],
)
@pytest.mark.parametrize("ending", ["index", "tar"])
def test_damage_to_the_cache_costs_only_time(folder, cache, damage, ending):
    running = fl.TarShards(folder)
    whole = {path: path.read_bytes() for path in cache.glob(f"*.{ending}")}
    time.sleep(0.05)  # Past the tick of the clock that stamps files.
    for path, data in whole.items():
        path.write_bytes(damage(data))
    assert numbers_in(running) == numbers_in(fl.TarShards(folder)) == NUMBERS
    assert all(path.stat().st_size == len(data) for path, data in whole.items())


def test_the_cache_is_counted_and_cleared_under_a_running_source(folder, cache, run_program):
    source = fl.TarShards(folder)
    usage = json.loads(run_program(sys.executable, "-mfeedline", "cache", "--json").stdout)
    assert (usage["indexed_shards"], usage["unpacked_bytes"]) == (2, 10240)
    assert usage["shard_index_bytes"] == sum(path.stat().st_size for path in cache.glob("*.index"))
    (cache / "mine.tar").touch()
    fl.clear_cache()
    assert [*stamps(cache)] == ["mine.tar"]
    assert numbers_in(source) == NUMBERS


def test_copies_over_the_limit_make_way_once_they_are_idle(tmp_path, cache, monkeypatch):
    paths = [write_shard(tmp_path / f"{n}.tar", samples([n]), "w:gz") for n in range(4)]
    monkeypatch.setenv("FEEDLINE_UNPACKED_LIMIT", str(2 * 10240))
    idle = fl.TarShards(paths[:2])
    with pytest.warns(fl.FeedlineWarning, match="30.7 kB.*FEEDLINE_UNPACKED_LIMIT"):
        fl.TarShards(paths[2])
    for days, path in enumerate(sorted(cache.iterdir()), start=2):
        os.utime(path, (time.time() - days * 86400,) * 2)
    newest = min(cache.glob("*.tar"))
    before = {*cache.glob("*.tar")}
    fl.TarShards(paths[3])
    assert before & {*cache.glob("*.tar")} == {newest}
    assert fl.cache_usage().unpacked_bytes == fl.cache_usage().unpacked_limit
    assert numbers_in(idle) == [0, 1]


def test_the_home_folder_is_expanded(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", "~/set")
    fl.TarShards(folder)
    fl.TarShards(folder, cache_dir="~/given")
    assert [fl.cache_usage(tmp_path / name).indexed_shards for name in ("set", "given")] == [2, 2]


def test_a_cache_folder_that_cannot_be_written_costs_only_time(folder):
    with pytest.warns(fl.FeedlineWarning, match="cannot be written: Not a directory"):
        source = fl.TarShards([folder, folder], cache_dir=folder / "0.tar/cache")
    assert numbers_in(source) == NUMBERS * 2


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any folder")
def test_a_read_only_cache_is_still_read(folder, cache):
    fl.TarShards(folder)
    cache.chmod(0o555)
    assert numbers_in(fl.TarShards(folder)) == NUMBERS
    cache.chmod(0o755)


def test_writes_that_fail_leave_nothing_behind(folder, cache, run_python):
    code = """
        import resource, signal, sys, feedline as fl
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(len(fl.TarShards(sys.argv[1] + "/0.tar")))
        try:
            fl.TarShards(sys.argv[1])
        except fl.StorageError as error:
            print(error)
    """
    count, message = run_python(code, folder).splitlines()
    assert count == "4"
    assert "File too large" in message
    assert stamps(cache) == {}


def test_what_a_killed_writer_left_is_replaced(folder, cache):
    fl.TarShards(folder)
    names = {*stamps(cache)}
    for path in [*cache.iterdir()]:
        os.truncate(path, 50)
        path.rename(f"{path}.draft")
        path.with_suffix(".lock").touch()
    assert numbers_in(fl.TarShards(folder)) == NUMBERS
    assert {*stamps(cache)} == names


def test_ranks_index_at_once_and_survive_a_kill(tmp_path, cache):
    for number in range(60):
        members = [*samples([number]), (f"{number:03}.bin", bytes(200_000))]
        write_shard(tmp_path / f"data/{number:02}.tar", members, "w:gz" if number % 2 else "w")
    code = """if True:
        import sys, feedline as fl
        print(flush=True); input()
        loader = fl.Loader(fl.TarShards(sys.argv[1]), batch_size=60)
        print(loader.peek()["image"].to_numpy()[:, 0, 0, 0].tolist())
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-Werror", "-c", code, tmp_path / "data"]
    with contextlib.ExitStack() as stack:
        ranks = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(4)]
        for rank in ranks:
            rank.stdout.readline()
        for rank in ranks:
            print(file=rank.stdin, flush=True)
        while not any(cache.glob("*")) and ranks[0].poll() is None:
            time.sleep(0.001)
        ranks[0].kill()
        for rank in ranks[1:]:
            assert json.loads(rank.stdout.readline()) == [*range(60)]
    assert fl.cache_usage().indexed_shards == 60
    assert not any(cache.glob("*.draft"))


@pytest.fixture
def held_by_a_stuck_process(folder, cache):
    fl.TarShards(folder / "0.tar")
    [index] = cache.iterdir()
    with open(index.rename(index.with_suffix(".lock"))) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder / "0.tar"


def test_a_stuck_process_delays_the_others_and_no_more(held_by_a_stuck_process):
    assert numbers_in(fl.TarShards(held_by_a_stuck_process)) == [0, 1, 2, 3]


def test_indexing_can_be_interrupted(held_by_a_stuck_process, run_python):
    code = """
        import signal, sys, feedline as fl
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            fl.TarShards(sys.argv[1])
        except KeyboardInterrupt:
            print(fl.cache_usage().indexed_shards)
    """
    assert run_python(code, held_by_a_stuck_process) == "0\n"


@BOTH_FORMS
def test_many_more_shards_than_descriptors(tmp_path, cache, run_python, mode):
    first = write_shard(tmp_path / "data/0.tar", samples([1]), mode)
    for number in range(1, 300):
        shutil.copyfile(first, first.with_stem(str(number)))
    code = """
        import resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        for cache_dir in (None, None, sys.argv[1] + "/0.tar/unwritable"):
            source = fl.TarShards(sys.argv[1], cache_dir=cache_dir)
            print(sum(batch.size for batch in fl.Loader(source, batch_size=50, threads=4)))
    """
    assert run_python(code, first.parent).split() == ["300"] * 3


def test_an_index_that_may_lack_images_is_built_again_once(tmp_path, cache):
    """Release 0.1.0 left out the members that have no extension."""
    xxhash = pytest.importorskip("xxhash")
    large = picture(1).ljust(20_000, b"\0")
    path = write_shard(tmp_path / "0.tar", [("a.png", picture(0)), ("b", bytes(len(large)))])
    assert len(fl.TarShards(path)) == 1
    before = stamps(cache)
    assert len(fl.TarShards(path)) == 1
    assert stamps(cache) == before

    [file] = cache.glob("*.index")
    index = bytearray(file.read_bytes().replace(b"FLtar2", b"FLtar1"))
    status = write_shard(path, [("a.png", picture(0)), ("b", large)]).stat()
    struct.pack_into("<3q", index, 8, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    index[-8:] = struct.pack("<Q", xxhash.xxh3_64_intdigest(index[:-8]))
    file.write_bytes(index)
    assert len(fl.TarShards(path)) == 2
