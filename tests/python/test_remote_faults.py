"""Servers that fail, stall, restart and go."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import feedline as fl
from contents import rows
from remote_support import (
    PROMPTLY,
    either_kind,
    loopback_only,
    promptly,
    shuffled_crops,
    site,
    slow_reads_are_expected,
    wait_for,
)
from servers.nginx import ECHO_MODULE
from servers.proxy import Message, at_random
from shards import numbers_in

pytestmark = slow_reads_are_expected


@either_kind
def test_faults_and_a_restart_change_no_byte(site, kind):
    make, url = site.put_either(kind, 250)
    clean = shuffled_crops(make(url, cache_limit=0))
    spoil = at_random(0.05, "reset", "cut", "503")
    requests = iter(range(10**6))

    def misbehave(request):
        if next(requests) == 100:
            site.nginx.stop()
            time.sleep(0.2)
            site.nginx.start()
        return spoil(request)

    site.proxy.on_request = misbehave
    assert shuffled_crops(make(url, cache_limit=0, timeout=120)) == clean
    assert set(site.proxy.faults) == {"reset", "cut", "503"}


@pytest.mark.parametrize("fault", ["reset", "cut", "503"])
@pytest.mark.parametrize("ranges", [True, False])
def test_opening_survives_faults(site, fault, ranges):
    turns = iter(range(10**6))

    def misbehave(request):
        if not ranges:
            request.headers.pop("range", None)
        return None if next(turns) % 2 else fault

    shard, listed = site.put_shard("a.tar", range(3)), site.put_list(3)
    site.proxy.on_request = misbehave
    for source in (fl.TarShards(shard), fl.ImageList(listed)):
        assert [source[n]["image"] for n in range(3)] == [
            (site.root / f"images/{n}.png").read_bytes() for n in range(3)
        ]


def test_a_stalled_request_is_sent_again(site):
    source = fl.ImageList(site.put_list(3), timeout=9)
    site.proxy.on_request = lambda _: None if site.proxy.faults else "stall"
    assert numbers_in(source) == [0, 1, 2]


@pytest.mark.parametrize("stalls", [1, 2])
def test_a_straggler_is_sent_again_long_before_the_time_out(site, stalls):
    source = fl.TarShards(site.put_shard("a.tar"), cache_limit=0, timeout=600)
    for n in range(260):
        source[n % 20]
    faults = iter(["stall"] * stalls)
    site.proxy.on_request = lambda _: next(faults, None)
    with promptly():
        assert source[7]["label"] == 7


def test_retries_back_off_and_heed_retry_after(site):
    url = site.put_shard("a.tar")
    site.proxy.on_request = lambda _: "503"
    with pytest.raises(fl.StorageError, match=r"a\.tar: .* for 1 s: .*timeout="):
        fl.TarShards(url, timeout=1)
    assert len(site.proxy.requests) < 20
    site.proxy.requests.clear()
    site.proxy.on_request = lambda _: Message({"retry-after": "5"}, status=429)
    with pytest.raises(fl.StorageError):
        fl.TarShards(url, timeout=1)
    assert len(site.proxy.requests) <= 2


def test_a_body_that_always_breaks_ends_in_an_error(site):
    url = site.put_list()
    site.proxy.on_request = lambda _: "cut"
    with promptly(), pytest.raises(fl.StorageError):
        fl.ImageList(url, timeout=0.5)


@pytest.mark.parametrize("end", ["stop", "freeze"])
@either_kind
def test_a_server_that_is_gone_fails_once_for_all_reads_and_may_return(site, kind, end):
    make, url = site.put_either(kind, 200)
    source = make(url.replace(site.url, site.nginx.url), cache_limit=0, timeout=2)
    # One time-out after another would take 200 s.
    options = {"batch_size": 200, "reads_in_flight": 2, "on_error": "replace"}
    getattr(site.nginx, end)()
    with fl.Loader(source, [fl.CenterCrop(1)], **options) as loader:
        batches = iter(loader)
        with promptly(), pytest.raises(fl.StorageError, match=f"{site.nginx.url} has failed for 2"):
            next(batches)
        site.nginx.stop()
        site.nginx.start()
        assert [label for _, label, _ in rows(batches)] == list(range(200))


def test_refused_credentials_are_not_replaced_or_tried_again(site):
    source = fl.ImageList(site.put_list(), timeout=600)
    site.proxy.on_request = lambda _: Message(status=401)
    with promptly(), pytest.raises(fl.StorageError, match=r"refused .*401"):
        numbers_in(source, on_error="replace")
    with pytest.raises(fl.StorageError, match="401"):
        fl.check(source)


def test_close_does_not_wait_for_the_server(site):
    source = fl.ImageList(site.put_list(), timeout=600)
    site.proxy.on_request = lambda _: "stall"
    loader = fl.Loader(source, [fl.CenterCrop(1)], batch_size=5)

    def consume():
        with pytest.raises(fl.Error, match="closed"):
            next(iter(loader))

    consumer = threading.Thread(target=consume)
    consumer.start()
    wait_for(lambda: site.proxy.faults)
    with promptly():
        loader.close()
        consumer.join()


@pytest.mark.parametrize(
    "call",
    [
        "fl.TarShards(url + '/stall.tar')",
        "fl.ImageList(url + '/stall.csv')",
        "fl.ImageFolder('s3://stall')",
        "fl.ImageList(url + '/list.csv')[0]",
        "fl.check(fl.ImageList(url + '/list.csv'))",
        "list(fl.Loader(fl.ImageList(url + '/list.csv'), [fl.CenterCrop(1)], batch_size=1))",
        "fl.Loader(fl.ImageList(url + '/list.csv'), [fl.Map(lambda x: x)], batch_size=1)",
    ],
)
def test_ctrl_c_does_not_wait_for_the_server(site, monkeypatch, call):
    site.put("list.csv", f"{site.url}/stall.png,0\n")
    site.proxy.on_request = lambda request: "stall" if "stall" in request.target else None
    monkeypatch.setenv("FEEDLINE_REMOTE_TIMEOUT", "600")
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    code = (
        "import signal, feedline as fl; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"url = {site.url!r}; {call}"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: site.proxy.faults)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PROMPTLY)[1].endswith(b"KeyboardInterrupt\n")
        finally:
            process.kill()


def test_the_benchmark_runs(run_program, photos):
    if not ECHO_MODULE.exists():
        pytest.skip("it needs libnginx-mod-http-echo")
    script = Path(__file__).parents[2] / "bench"
    measures = ("--only", "latency", "short_pass", "parquet_pass")
    done = run_program(sys.executable, script, "remote", photos, "--quick", *measures)
    assert done.returncode == 0, done.stderr
    assert "ImageList, 20 ms on every read" in done.stdout
    assert "8 addresses 20 ms away" in done.stdout
    assert "Parquet in one page" in done.stdout
