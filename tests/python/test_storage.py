"""Storage that fails, and caches on a network file system. mock_storage.cpp stands in for both."""

import errno
import os
import stat

import numpy as np
import pytest

import feedline as fl
from shards import picture, samples, write_shard


@pytest.fixture
def mock(build_dir):
    return {"LD_PRELOAD": str(build_dir / "tests/python/libfeedline_mock_storage.so")}


@pytest.fixture
def data(tmp_path):
    root = tmp_path.resolve() / "data"
    for number in range(4):
        write_shard(root / f"shards/{number}/0.tar", samples([number]))
        (root / "images/a").mkdir(parents=True, exist_ok=True)
        (root / f"images/a/{number}.png").write_bytes(picture(number))
    (root / "list.csv").write_text("".join(f"images/a/{n}.png,0\n" for n in range(4)))
    np.save(root / "rows.npy", np.arange(80).reshape(4, 20))
    return root


def test_a_failing_read_is_not_replaced_and_its_batch_is_not_lost(mock, data, run_python):
    code = """
        import errno, itertools, os, sys, feedline as fl
        os.chdir(sys.argv[1])
        sources = {
            "images/a/2.png": [fl.ImageFolder("images"), fl.ImageList("list.csv")],
            "shards/2": [fl.TarShards("shards/*/0.tar")],
            "rows.npy": [fl.Arrays(x="rows.npy"), fl.Tokens("rows.npy", 20)],
        }
        faults = itertools.product(["open", "read"], [errno.EIO, errno.ESTALE, errno.ECONNRESET])
        for (call, error), path in itertools.product(faults, sources):
            for source in sources[path] if (call, path) != ("open", "rows.npy") else []:
                os.environ["MOCK_FAILING"] = f"{call} {error} {os.path.abspath(path)}"
                with fl.Loader(source, batch_size=4, on_error="replace") as loader:
                    batches = iter(loader)
                    try:
                        next(batches)
                    except fl.StorageError as raised:
                        os.environ["MOCK_FAILING"] = ""
                        print(os.strerror(error) in str(raised), next(batches).valid.sum())
    """
    assert run_python(code, data, env=mock).splitlines() == ["True 4"] * 24


def test_failing_storage_is_no_wrong_argument_and_hides_no_file(mock, data, run_python):
    code = """
        import os, sys, feedline as fl
        root, error = sys.argv[1:]
        for call, path, make in [
            ("list", "images/a", lambda: fl.ImageFolder(f"{root}/images")),
            ("stat", "images/a", lambda: fl.ImageFolder(f"{root}/images")),
            ("stat", "shards/2", lambda: fl.TarShards(f"{root}/shards/*/0.tar")),
            ("list", "shards", lambda: fl.TarShards(f"{root}/shards/*/0.tar")),
            ("read", "shards/2", lambda: fl.TarShards(f"{root}/shards/*/0.tar")),
            ("read", "list.csv", lambda: fl.ImageList(f"{root}/list.csv")),
            ("stat", "images", lambda: fl.ImageList(f"{root}/list.csv", f"{root}/images")),
            ("stat", "images", lambda: fl.Coco(f"{root}/images", f"{root}/list.csv")),
            ("open", "rows.npy", lambda: fl.Arrays(x=f"{root}/rows.npy")),
        ]:
            os.environ["MOCK_FAILING"] = f"{call} {error} {root}/{path}"
            try:
                print(make())
            except fl.Error as raised:
                print(type(raised).__name__)
    """
    assert run_python(code, data, errno.ESTALE, env=mock).splitlines() == ["StorageError"] * 9


def test_a_failing_cache_costs_only_time(mock, data, run_python, tmp_path):
    cache = tmp_path.resolve() / "cache"
    fl.TarShards(data / "shards/0", cache_dir=cache)
    code = "import sys, feedline as fl; print(len(fl.TarShards(*sys.argv[1:])))"
    env = {**mock, "FEEDLINE_CACHE_DIR": str(cache), "MOCK_FAILING": f"read {errno.EIO} {cache}"}
    assert run_python(code, data / "shards/0", env=env) == "1\n"


def test_the_default_cache_folder_is_not_on_the_network(mock, run_python, run_program, tmp_path):
    if run_program("stat", "-fc%T", tmp_path).stdout.startswith(("tmpfs", "nfs", "fuse", "v9fs")):
        pytest.skip("it needs a temporary folder on a local disk")
    old = tmp_path / "home/feedline/remote-v1"
    old.mkdir(parents=True)
    old.chmod(0o755)

    def folder(**variables):
        env = {"FEEDLINE_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "home")}
        env |= {**mock, "TMPDIR": str(tmp_path), **variables}
        return run_python("import feedline as fl; print(fl.cache_usage().folder, end='')", env=env)

    network = {"MOCK_NETWORK": str(tmp_path / "home")}
    assert folder(**network) == str(tmp_path / f"feedline-{os.geteuid()}")
    assert stat.S_IMODE(old.stat().st_mode) == 0o700
    assert folder(**network, FEEDLINE_CACHE_DIR=str(old.parent)) == str(old.parent)
    assert folder() == folder(MOCK_NETWORK="/") == str(old.parent)


def test_nodes_keep_their_own_copies_in_a_shared_cache(mock, run_python, tmp_path):
    cache = tmp_path / "cache"
    env = {**mock, "FEEDLINE_CACHE_DIR": str(cache), "MOCK_NETWORK": str(cache)}
    for node in (0, 1):
        path = write_shard(tmp_path / "0.tgz", samples([node]), "w:gz")
        code = "import sys, feedline as fl; print(fl.TarShards(sys.argv[1])[0]['label'])"
        assert run_python(code, path, env=env) == f"{node}\n"
    assert fl.cache_usage(cache).unpacked_bytes == 2 * 10240
