"""The disk cache of remote data."""

import json
import random
import subprocess
import sys

import pytest

import feedline as fl
from remote_support import either_kind, loopback_only, site, slow_reads_are_expected
from shards import numbers_in, picture, write_shard

pytestmark = slow_reads_are_expected

TWENTY = list(range(20))


def read_all(source):
    return [source[index]["image"] for index in range(len(source))]


def cache_files(tmp_path):
    return sorted((tmp_path / "cache/remote-v1").iterdir())


@either_kind
def test_a_second_epoch_needs_no_server(site, kind):
    make, url = site.put_either(kind)
    source = make(url)
    expected = read_all(source)
    site.nginx.stop()
    assert read_all(source) == expected
    with fl.Loader(source, [fl.CenterCrop(1)], batch_size=5) as loader:
        list(loader)
        assert loader.stats()["disk_cache_hit_rate"] == 1


def test_a_new_run_checks_each_shard_once(site):
    url = site.put_shard("a.tar")
    read_all(fl.TarShards(url))
    assert len(site.requests_during(lambda: read_all(fl.TarShards(url)))) == 1


@pytest.mark.parametrize("dropped", ["etag", "last-modified"])
def test_a_new_run_checks_each_image_once_for_all_its_ranks(site, dropped):
    statuses = []
    site.proxy.on_response = lambda r: (r.headers.pop(dropped, None), statuses.append(r.status))
    url = site.put_list()
    expected = read_all(fl.ImageList(url))
    expected[3] = picture(99)
    site.put("images/3.png", expected[3])
    ranks = [fl.ImageList(url), fl.ImageList(url)]
    statuses.clear()
    assert [read_all(rank) for rank in ranks] == [expected] * 2
    assert sorted(statuses) == [200] + [304] * 19


def test_queries_tell_objects_apart(site, tmp_path):
    site.put_list(2)
    site.proxy.on_request = lambda r: setattr(r, "target", f"/images/{r.target[-1]}.png")
    (tmp_path / "list").write_text("".join(f"{site.url}/get?id={n} {n}\n" for n in (0, 1)))
    source = fl.ImageList(tmp_path / "list")
    assert read_all(source) == read_all(source) == [picture(0), picture(1)]


def test_a_set_larger_than_the_cap_keeps_the_share_that_fits(site):
    members = [(f"{n}.png", random.Random(n).randbytes(4000)) for n in range(1000)]
    url = site.publish(write_shard(site.root / "a.tar", members))
    source = fl.TarShards(
        url.replace(site.url, site.nginx.url), fields={"x": ("png", "bytes")}, cache_limit="2MB"
    )
    for seed in range(2):
        with fl.Loader(
            source, batch_size=100, shuffle=True, seed=seed, reads_in_flight=4
        ) as loader:
            list(loader)
            hit_rate = loader.stats()["disk_cache_hit_rate"]
    assert 0.4 < hit_rate < 0.55
    assert fl.cache_usage().remote_bytes <= 2e6


@either_kind
def test_damage_costs_only_time(site, kind, tmp_path):
    make, url = site.put_either(kind)
    source, chance = make(url), random.Random(0)
    expected = read_all(source)
    for _ in range(5):
        for path in cache_files(tmp_path):
            content = bytearray(path.read_bytes())
            content[-chance.randrange(1, 80)] ^= 1
            path.write_bytes(
                content[: -chance.randrange(1, 50)] if chance.random() < 0.3 else content
            )
        assert len(site.requests_during(lambda: read_all(source))) > 0
        assert read_all(source) == expected


def test_a_cache_that_cannot_be_written_costs_only_time(site, tmp_path, run_python):
    url = site.put_list()
    (tmp_path / "file").touch()
    assert numbers_in(fl.ImageList(url, cache_dir=tmp_path / "file/cache")) == TWENTY
    code = """
        import resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_FSIZE, (800, 800))
        source = fl.ImageList(sys.argv[1])
        print(sum(len(source[n % 20]["image"]) for n in range(40)))
    """
    assert int(run_python(code, url)) == 2 * sum(len(picture(n)) for n in TWENTY)


def test_ranks_share_it_and_may_be_killed(site):
    site.put_list(250, (64, 64), "BMP")
    url = f"{site.nginx.url}/list.csv"
    code = """if True:
        import random, sys, feedline as fl
        source = fl.ImageList(sys.argv[1])
        for index in random.Random(sys.argv[2]).sample(range(250), 250):
            print(source[index]["image"][-1] == index, flush=True)
    """
    commands = [[sys.executable, "-c", code, url, str(rank)] for rank in range(3)]
    for rank in [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]:
        with rank:
            assert {rank.stdout.readline() for _ in range(30)} == {b"True\n"}
            rank.kill()
    assert fl.cache_usage().remote_bytes > 30 * 64 * 64 * 3
    assert read_all(fl.ImageList(url)) == [picture(n, "BMP", (64, 64)) for n in range(250)]


def test_the_command_counts_and_clears_it(site, run_program, monkeypatch, tmp_path):
    def usage(*action):
        command = (sys.executable, "-m", "feedline", "cache", *action, "--json")
        return json.loads(run_program(*command).stdout)

    url = site.put_list()
    monkeypatch.setenv("FEEDLINE_REMOTE_LIMIT", "0")
    read_all(fl.ImageList(url))
    assert fl.cache_usage().remote_bytes == 0
    monkeypatch.setenv("FEEDLINE_REMOTE_LIMIT", "1GB")
    read_all(fl.ImageList(url))
    stored = sum(path.stat().st_size for path in cache_files(tmp_path))
    assert usage().items() >= {"remote_bytes": stored, "remote_limit": 10**9}.items()
    assert usage("clear")["remote_bytes"] == 0
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_remote_image_that_changes_is_an_error(site):
    source = fl.ImageList(site.put_list(2), cache_limit=0)
    numbers_in(source)
    site.publish(site.root / "images/0.png")
    site.put("images/1.png", picture(9))
    for _ in range(2):
        assert [error.index for error in fl.check(source).errors] == [1]


def spoil(site, how):
    def respond(response):
        if b"\x89PNG" in response.body:
            response.body = how(response.body)

    site.proxy.on_response = respond


@pytest.mark.parametrize("how", [lambda b: b"<html>".ljust(len(b)), lambda b: b[:40].ljust(len(b))])
def test_a_download_that_is_no_whole_image_is_not_kept(site, how):
    source = fl.ImageList(site.put_list(2))
    spoil(site, how)
    assert source[1]["image"] == how(picture(1))
    spoil(site, bytes)
    assert source[1]["image"] == picture(1)


@either_kind
@pytest.mark.parametrize("meet", ["raise", "replace", "check"])
@pytest.mark.filterwarnings("ignore::feedline.FeedlineWarning")
def test_a_download_that_does_not_decode_is_not_kept(site, kind, meet):
    make, url = site.put_either(kind, 3)
    source = fl.Zip([fl.Concat([fl.Subset(make(url), [2, 1])])])

    def is_good():
        if meet == "check":
            return not fl.check(source).errors
        with fl.Loader(source, batch_size=2, on_error=meet) as loader:
            try:
                return next(iter(loader)).valid.all()
            except fl.DataError:
                return False

    spoil(site, lambda body: body.replace(b"IDAT", b"JUNK"))
    assert not is_good()
    spoil(site, bytes)
    # What a loader has read ahead, and never decoded, is dropped when it is next met.
    assert any(is_good() for _ in range(5))
    assert numbers_in(source) == [2, 1]
