"""What the Hub, S3 and other services really answer, staged on servers of our own."""

import gzip
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import numpy as np
import pytest

import feedline as fl
from contents import rows
from hub_server import TOKEN, hub
from remote_support import loopback_only, site, slow_reads_are_expected, stored_bytes
from servers.proxy import Message
from shards import numbers_in, picture, samples, write_shard

pytestmark = slow_reads_are_expected


@pytest.fixture
def shard(hub, tmp_path):
    hub.commit({"a.tar": write_shard(tmp_path / "a.tar", samples(range(100))).read_bytes()})
    return hub.url("a.tar")


def test_a_shard_on_the_hub_is_resolved_once_and_again_when_that_expires(hub, shard):
    source = fl.TarShards(shard, cache_limit=0)
    assert numbers_in(source, reads_in_flight=4) == [*range(100)]
    assert (hub.resolves, hub.refusals) == (1, 0)
    hub.signature += 1
    assert [source[n]["label"] for n in range(5)] == [*range(5)]
    assert hub.resolves == 2


def test_an_overloaded_host_costs_no_resolve(hub, shard):
    source = fl.TarShards(shard, cache_limit=0)
    faults = ["503"] * 3
    hub.cdn.on_request = lambda request: faults.pop() if faults else hub.answer_signed(request)
    assert (source[7]["label"], hub.resolves) == (7, 1)


def test_a_file_that_the_hub_serves_itself_is_read_in_ranges(hub, shard):
    hub.redirects = False
    assert numbers_in(fl.TarShards(shard)) == [*range(100)]
    assert sum("range" not in request.headers for request in hub.api.requests) == 1


@pytest.mark.parametrize("place", ["variable", "file"])
def test_the_token_goes_to_the_hub_alone(hub, shard, site, place, monkeypatch, tmp_path):
    hub.is_gated = True
    with pytest.raises(fl.StorageError, match=r"401 GatedRepo.*accept its terms.*HF_TOKEN"):
        fl.TarShards(shard)
    if place == "variable":
        monkeypatch.setenv("HF_TOKEN", TOKEN)
    else:
        (tmp_path / "hf").mkdir()
        (tmp_path / "hf/token").write_text(TOKEN + "\n")
    assert len(numbers_in(fl.TarShards([shard, site.put_shard("resolve/a.tar")]))) == 120
    assert not any("authorization" in r.headers for r in hub.cdn.requests + site.proxy.requests)
    assert TOKEN.encode() not in stored_bytes(tmp_path / "cache")


def test_a_token_that_is_renewed_in_its_file(hub, tmp_path):
    hub.commit({"0.png": picture(0)})
    hub.is_gated = True
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("hf_old")
    (tmp_path / "list").write_text(f"{hub.url('0.png')} 0\n")
    source = fl.ImageList(tmp_path / "list")
    with pytest.raises(fl.StorageError, match="the token's rights"):
        source[0]
    (tmp_path / "hf/token").write_text(TOKEN)
    assert numbers_in(source) == [0]


def test_a_rate_limit_is_waited_out_even_past_the_time_out(hub, shard):
    limited = Message({"ratelimit": '"resolvers";r=0;t=2'}, status=429)
    times = []

    def answer(request):
        times.append(time.monotonic())
        return limited if times[-1] < times[0] + 2 else hub.answer(request)

    hub.api.on_request = answer
    assert len(fl.TarShards(shard, timeout=2)) == 100
    assert len(times) == 2


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_no_request_comes_before_retry_after(site, form):
    url = site.put_shard("a.tar")
    times = []

    def answer(_):
        times.append(time.time())
        pause = "2" if form == "seconds" else formatdate(times[0] + 3, usegmt=True)
        return Message({"retry-after": pause}, status=503)

    site.proxy.on_request = answer
    with pytest.raises(fl.StorageError, match="asked for a pause"):
        fl.TarShards(url, timeout=1.5)
    assert len(times) == 1


def test_an_overloaded_server_gets_fewer_requests_at_once(site):
    source = fl.ImageList(site.put_list(250), cache_limit=0, timeout=120)
    room = threading.Semaphore(4)

    def answer(_):
        if not room.acquire(blocking=False):
            return "503"
        time.sleep(0.02)
        room.release()
        return None

    site.proxy.on_request = answer
    with fl.Loader(source, [fl.CenterCrop(1)], batch_size=250, reads_in_flight=48) as loader:
        assert [label for _, label, _ in rows(loader)] == [*range(250)]
    # One for each read too many, and then one in twenty.
    assert len(site.proxy.faults) < 100


def test_a_rank_waits_for_the_index_of_a_slow_shard(site):
    url = site.put_shard("a.tar")
    scans = []

    def answer(request):
        if request.headers["range"] != "bytes=0-0":
            scans.append(request)
            time.sleep(11.5)

    site.proxy.on_request = answer
    with ThreadPoolExecutor() as ranks:
        sizes = [*ranks.map(lambda _: len(fl.TarShards(url, timeout=600)), range(2))]
    assert (sizes, len(scans)) == ([20, 20], 1)


@pytest.mark.parametrize("ranges", [True, False])
def test_content_encoding_is_decoded(site, ranges):
    """A bucket sends what was stored so as it is, whatever was asked for."""
    array = io.BytesIO()
    np.save(array, np.arange(90_000).reshape(3, -1))
    listed, shard = site.put_list(3), site.put_shard("a.tar", range(3))
    numbers = site.put("a.npy", array.getvalue())
    for path in site.root.rglob("*.*"):
        if path.name != "2.png":  # Which is only said to be gzipped.
            site.put(path.relative_to(site.root), gzip.compress(path.read_bytes()))
    if not ranges:
        site.proxy.on_request = lambda request: request.headers.pop("range", None) and None
    site.proxy.on_response = lambda response: response.headers.update({"content-encoding": "gzip"})
    assert numbers_in(fl.ImageList(listed)) == numbers_in(fl.TarShards(shard)) == [0, 1, 2]
    assert fl.Arrays(x=numbers)[2]["x"][-1] == 89_999
    site.put("images/0.png", gzip.compress(picture(0))[:-9])
    with pytest.raises(fl.DataError, match=r"gzipped.*cut short"):
        fl.ImageList(listed)[0]


def s3_error(status, code, more=""):
    return Message(status=status, body=f"<Error><Code>{code}</Code>{more}</Error>".encode())


@pytest.fixture
def bucket(site, monkeypatch):
    """Makes a list of 20 images, in a bucket that the site serves."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "KEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    site.put_list()
    (site.root / "list.csv").write_text("".join(f"{n}.png,{n}\n" for n in range(20)))
    return lambda: fl.ImageList(site.root / "list.csv", root="s3://images/", cache_limit=0)


def test_a_missing_key_is_a_bad_sample_without_the_right_to_list(site, bucket):
    source = bucket()
    denied = s3_error(403, "AccessDenied")
    site.proxy.on_request = lambda r: denied if "/0.png" in r.target or "?" in r.target else None
    with pytest.warns(fl.FeedlineWarning, match="missing, or may not be read"):
        assert set(numbers_in(source, on_error="replace", reads_in_flight=4)) == {*range(1, 20)}
    site.proxy.on_request = lambda _: denied  # The right to read is taken away.
    with pytest.raises(fl.StorageError, match="AccessDenied"):
        source[0]


def test_a_denied_key_is_no_bad_sample_with_the_right_to_list(site, bucket):
    source = bucket()
    assert source[1]["label"] == 1
    answers = {"/images/0.png": s3_error(403, "AccessDenied"), "/images": Message()}
    site.proxy.on_request = lambda request: answers.get(request.target.split("?")[0])
    with pytest.raises(fl.StorageError, match="AccessDenied"):
        source[0]


def test_a_refusal_that_blames_the_listing_means_a_missing_object(site, bucket):
    text = "<Message>User: a is not authorized to perform: s3:ListBucket on resource: b</Message>"
    site.proxy.on_request = lambda _: s3_error(403, "AccessDenied", text)
    with pytest.raises(fl.ConfigError, match="no such object"):
        fl.TarShards("s3://images/none.tar")


@pytest.mark.parametrize(
    "answer",
    [
        s3_error(400, "AuthorizationHeaderMalformed", "<Region>af-south-1</Region>"),
        s3_error(301, "PermanentRedirect", "<Endpoint>a.s3.af-south-1.amazonaws.com</Endpoint>"),
        s3_error(301, "PermanentRedirect", "<Endpoint>a.s3-af-south-1.amazonaws.com</Endpoint>"),
        s3_error(
            400,
            "IllegalLocationConstraintException",
            "<Message>The af-south-1 location constraint is incompatible for the region specific "
            "endpoint this request was sent to.</Message>",
        ),
    ],
)
def test_a_region_that_only_the_body_names(site, bucket, answer):
    site.proxy.on_request = lambda r: None if "af-south-1" in r.headers["authorization"] else answer
    assert numbers_in(bucket(), reads_in_flight=4) == [*range(20)]


def test_the_requester_pays_only_if_told_to(site, bucket, monkeypatch):
    def answer(request):
        is_signed = "x-amz-date;x-amz-request-payer" in request.headers["authorization"]
        pays = is_signed and request.headers["x-amz-request-payer"] == "requester"
        return None if pays else s3_error(403, "AccessDenied")

    site.proxy.on_request = answer
    with pytest.raises(fl.StorageError, match="AWS_REQUEST_PAYER=requester"):
        bucket()[0]
    monkeypatch.setenv("AWS_REQUEST_PAYER", "requester")
    assert numbers_in(bucket(), reads_in_flight=4) == [*range(20)]


def test_the_index_that_0_1_0_kept_under_a_whole_signature_is_found(site, tmp_path):
    xxhash = pytest.importorskip("xxhash")
    url = site.put_shard("a.tar") + "?sv=1&sr=b&sig=2"
    fl.TarShards(url)
    [index] = (tmp_path / "cache/shards-v1").iterdir()
    index.rename(index.with_stem(xxhash.xxh3_128_hexdigest(f"{url}&".encode())))
    assert len(site.requests_during(lambda: fl.TarShards(url))) == 1
