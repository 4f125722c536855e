"""Who can read and write the caches."""
# ruff: noqa: F401, F811  # It imports fixtures.

import contextlib
import os
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

import feedline as fl
import frozen
from contents import columns
from remote_support import loopback_only, site, slow_reads_are_expected
from shards import numbers_in, samples, write_shard

pytestmark = slow_reads_are_expected
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")

PHOTOS = frozen.FIXTURES / "0.1.0/data/photos"
ANN, BOB, TEAM = 61001, 61002, 61003


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes_below(folder):
    return {(path.is_dir(), mode(path)) for path in folder.rglob("*")}


@contextlib.contextmanager
def umask(mask):
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


@pytest.mark.parametrize("mask", [0, 0o022, 0o277])
@pytest.mark.parametrize("is_shared", [False, True])
def test_no_umask_changes_who_has_access(site, tmp_path, monkeypatch, mask, is_shared):
    monkeypatch.setenv("FEEDLINE_CACHE_GROUP", str(os.getegid()) if is_shared else "")
    addresses = site.put_list(2), site.put_shard("a.tgz", range(2), "w:gz")
    with umask(mask):
        numbers_in(fl.ImageList(addresses[0]))
        numbers_in(fl.TarShards(addresses[1]))
        columns(fl.ImageFolder(PHOTOS), [fl.CenterCrop(1)])
    assert len(os.listdir(fl.cache_usage().folder)) == 3
    folders, files = (0o2770, 0o660) if is_shared else (0o700, 0o600)
    assert modes_below(tmp_path / "cache") == {(True, folders), (False, files)}
    assert mode(tmp_path / "cache") == folders


def test_an_earlier_cache_is_made_private_and_nothing_else_is(tmp_path):
    cache = shutil.copytree(frozen.FIXTURES / "0.1.0/cache", tmp_path / "cache")
    shard = write_shard(tmp_path / "0.tgz", samples([1]), "w:gz")
    fl.TarShards(shard)
    [copy] = cache.glob("*/*.tar")
    before = copy.stat()
    for path in [cache, *cache.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
    fl.ImageFolder(PHOTOS)
    assert modes_below(cache) == {(True, 0o700), (False, 0o600)}
    assert mode(cache) == 0o755
    assert numbers_in(fl.TarShards(shard)) == [1]
    assert copy.stat().st_mtime_ns == before.st_mtime_ns


def test_a_wrong_group_is_refused(monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_GROUP", "no such group")
    with pytest.raises(fl.ConfigError, match=r"FEEDLINE_CACHE_GROUP.*no such group"):
        fl.cache_usage()


@pytest.fixture
def public(monkeypatch):
    """A folder as /tmp is, which is the cache folder, and holds a shard."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o1777)
        write_shard(Path(name, "0.tgz"), samples([1]), "w:gz").chmod(0o644)
        monkeypatch.setenv("FEEDLINE_CACHE_DIR", name)
        yield Path(name)


@pytest.fixture
def label_read_by(public, run_python):
    code = """
        import os, sys, feedline as fl
        user, team = map(int, sys.argv[2:])
        os.setgroups([team]), os.setgid(user), os.setuid(user)
        print(fl.TarShards(sys.argv[1])[0]["label"])
    """
    return lambda user: int(run_python(code, public / "0.tgz", user, TEAM, quiet=True))


def owners_of_copies(folder):
    return sorted(path.stat().st_uid for path in folder.rglob("*.tar"))


@needs_root
def test_users_of_one_folder_keep_apart(public, label_read_by):
    assert label_read_by(ANN) == 1
    for path in [public / "shards-v1", *public.glob("shards-v1/*")]:
        path.chmod(0o777)
    assert label_read_by(BOB) == 1
    assert owners_of_copies(public) == [ANN, BOB]
    assert modes_below(public / f"user-{BOB}") == {(True, 0o700), (False, 0o600)}
    assert (mode(public), mode(public / "shards-v1")) == (0o1777, 0o777)


@needs_root
def test_a_group_shares_what_its_members_cache(public, label_read_by, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_GROUP", str(TEAM))
    assert label_read_by(ANN) == label_read_by(BOB) == 1
    assert owners_of_copies(public) == [ANN]
    monkeypatch.delenv("FEEDLINE_CACHE_GROUP")
    assert label_read_by(ANN) == 1
    assert modes_below(public / f"group-{TEAM}") == {(True, 0o2770), (False, 0o660)}


@needs_root
def test_files_of_another_user_are_neither_read_nor_written(site, tmp_path):
    def read_all():
        return numbers_in(fl.ImageList(url)) + numbers_in(fl.TarShards(shard))

    url, shard = site.put_list(2), write_shard(tmp_path / "0.tgz", samples([2]), "w:gz")
    read_all()
    for path in (tmp_path / "cache").glob("*/*"):
        os.chown(path, BOB, BOB)
    tables = {path: path.read_bytes() for path in (tmp_path / "cache").glob("remote-v1/*")}
    site.proxy.requests.clear()
    assert read_all() == [0, 1, 2]
    assert not any("if-none-match" in request.headers for request in site.proxy.requests)
    assert all(path.read_bytes() == content for path, content in tables.items())
    assert owners_of_copies(tmp_path / "cache") == [0]
