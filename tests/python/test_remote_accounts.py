"""Credentials: the cache keeps accounts apart, and no pickle holds a secret."""

import base64
import copy
import functools
import io
import os
import pickle
from multiprocessing.reduction import ForkingPickler

import pytest

import feedline as fl
from remote_support import (
    SECRET,
    either_kind,
    loopback_only,
    site,
    slow_reads_are_expected,
    stored_bytes,
    with_password,
)
from servers.proxy import Message
from shards import numbers_in, picture, write_shard

pytestmark = slow_reads_are_expected

MD5 = '"' + "0123456789abcdef" * 2 + '"'


@pytest.fixture
def open_as(site, tmp_path, monkeypatch):
    """Opens one path, which is another file for all whose credentials say "bob".

    The two files have the same size and time, and so the same ETag.
    """
    for name, number in (("ann", 1), ("bob", 2)):
        image = picture(number, "BMP")
        write_shard(site.root / name / "b/0.tar", [("0.bmp", image)])
        (site.root / name / "b/0.bmp").write_bytes(image)
    for path in site.root.glob("*/b/*"):
        os.utime(path, (0, 1e9))

    def route(request):
        kind, _, secret = request.headers.get("authorization", "").partition(" ")
        who = request.target + (base64.b64decode(secret).decode() if kind == "Basic" else secret)
        if "revoked" in who + request.headers.get("x-amz-security-token", ""):
            return Message(status=403)
        request.target = ("/bob" if "bob" in who else "/ann") + request.target
        return None

    site.proxy.on_request = route
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)

    def open_as(kind, credentials):
        name = "b/0.tar" if kind == "shards" else "b/0.bmp"
        if credentials.startswith("s3 "):
            _, key, token = credentials.split(" ")
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
            monkeypatch.setenv("AWS_SESSION_TOKEN", token)
            address = f"s3://{name}"
        elif credentials.startswith("?"):
            address = f"{site.url}/{name}{credentials}"
        else:
            address = f"{site.url}/{name}".replace("://", f"://{credentials}")
        (tmp_path / "list.csv").write_text(f"{address},0\n")
        return fl.TarShards(address) if kind == "shards" else fl.ImageList(tmp_path / "list.csv")

    return open_as


def level(source):
    return source[0]["image"][-1]


def downloads_during(site, action):
    sizes = []
    site.proxy.on_response = lambda response: sizes.append(len(response.body))
    action()
    return sum(size > 1 for size in sizes)


@either_kind
@pytest.mark.parametrize(
    "credentials",
    [
        f"%s:{SECRET}@",
        f"token:{SECRET}%s@",
        "?token=%s",
        "?X-Amz-Credential=%s%%2F20250101&X-Amz-Signature=1",
        "?X-Goog-Credential=%s%%2F20250101&X-Goog-Signature=1",
        "?x-amz-tenant=%s",
        "?sv=1&skoid=%s&sig=1",
        "?Key-Pair-Id=%s&Signature=1",
        "?sig=%s",
        "s3 %s ",
    ],
)
def test_each_account_gets_its_own_data(open_as, kind, credentials, tmp_path):
    for _ in range(2):
        sources = [open_as(kind, credentials % name) for name in ("bob", "ann", "bob")]
        assert list(map(level, [*sources, open_as(kind, "")])) == [2, 1, 2, 1]
    assert SECRET.encode() not in stored_bytes(tmp_path / "cache")


@either_kind
@pytest.mark.parametrize(
    "credentials",
    [
        "?X-Amz-Credential=AKIA1%2F2025010{0}&X-Amz-Date={0}&X-Amz-Signature={0}",
        "?X-Amz-Credential=ASIA{0}%2F20250101&X-Amz-Security-Token={0}&X-Amz-Signature={0}",
        "?sp=r&st={0}&se={0}&spr=https&sv=2022-11-02&sr=c&sig={0}",
        "?Expires={0}&Policy={0}&Signature={0}&Key-Pair-Id=K1",
        "s3 KEY token{0}",
        "s3 ASIA{0} token{0}",
    ],
)
def test_renewed_credentials_keep_the_cache_if_they_are_valid(site, open_as, kind, credentials):
    early = open_as(kind, credentials.format("revoked")) if kind == "list" else None
    assert level(open_as(kind, credentials.format(1))) == 1
    with pytest.raises(fl.StorageError, match="403"):
        level(early or open_as(kind, credentials.format("revoked")))
    assert downloads_during(site, lambda: level(open_as(kind, credentials.format(2)))) == 0


@either_kind
def test_what_s3_kept_without_an_account_serves_one_whose_content_is_the_same(
    site, open_as, kind, monkeypatch
):
    """Release 0.1.0 kept every account's objects so."""
    content = (site.root / "ann/b" / ("0.tar" if kind == "shards" else "0.bmp")).read_bytes()

    def answer(request):
        if request.headers.get("if-none-match") == MD5:
            return Message({"etag": MD5}, status=304)
        first, last = map(int, request.headers.get("range", "=0-99999").split("=")[1].split("-"))
        body = content[first : last + 1]
        part = {"content-range": f"bytes {first}-{first + len(body) - 1}/{len(content)}"}
        status = 206 if "range" in request.headers else 200
        sizes.append(len(body))
        return Message({"etag": MD5, **part}, status=status, body=body)

    sizes, site.proxy.on_request = [], answer
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "1")
    level(open_as(kind, "s3 KEY "))
    monkeypatch.delenv("AWS_NO_SIGN_REQUEST")
    sizes.clear()
    [request] = site.requests_during(lambda: level(open_as(kind, "s3 KEY ")))
    assert "authorization" in request.headers
    assert sum(sizes) <= 1


def test_a_date_does_not_vouch_for_what_other_credentials_fetched(site, open_as):
    """The server says "nothing newer" of an older file, as an account's entry may be to 0.1.0's."""

    def respond(response):
        response.headers.pop("etag", None)

    site.proxy.on_response = respond
    assert level(open_as("list", "?X-Amz-Signature=ann")) == 1
    route = site.proxy.on_request
    site.proxy.on_request = lambda request: (
        Message(status=304) if "if-modified-since" in request.headers else route(request)
    )
    assert level(open_as("list", "?X-Amz-Signature=bob")) == 2


def test_two_accounts_of_one_source_follow_their_own_redirects(site):
    names = {base64.b64encode(f"{n}:".encode()).decode(): n for n in (1, 2)}
    for number in (1, 2):
        site.put_shard(f"{number}.tar", [number])

    def route(request):
        number = names[request.headers["authorization"].split()[1]]
        moved = Message({"location": f"/{number}.tar"}, status=302)
        return moved if request.target == "/a.tar" else None

    site.proxy.on_request = route
    addresses = [f"{site.url}/a.tar".replace("://", f"://{n}:@") for n in (1, 2)]
    assert numbers_in(fl.TarShards(addresses)) == [1, 2]


@pytest.fixture(params=["list", "root", "shards"])
def private(request, site):
    if request.param == "shards":
        return fl.TarShards(with_password(site.put_shard("a.tar").replace("a.tar", "{a,a}.tar")))
    url = site.put_list()
    if request.param == "list":
        return fl.ImageList(with_password(url))
    return fl.ImageList(site.root / "list.csv", root=with_password(site.url))


def test_a_pickle_has_no_secret_and_loads_without_the_server(site, private):
    part = fl.Concat([fl.Subset(private, [3, 4])])
    saved = pickle.dumps({"weights": 7, "data": [private, part]})
    assert SECRET.encode() not in saved
    assert SECRET not in f"{vars(private)} {vars(part)} {private.__getstate__()}"
    site.proxy.requests.clear()
    loaded = pickle.loads(pickle.dumps(pickle.loads(saved)))
    assert loaded["weights"] == 7
    for source in loaded["data"]:
        assert "cannot be used" in repr(source)
        for use in (len, lambda s: s[0], lambda s: s.classes, lambda s: fl.Loader(s, batch_size=1)):
            with pytest.raises(fl.ConfigError, match=r"left out of the pickle.*Make the source"):
                use(source)
    assert site.proxy.requests == []


def test_copies_and_workers_keep_the_secret(site, private):
    part = fl.Subset(private, [3, 4])
    for clone in (copy.copy, copy.deepcopy, lambda s: pickle.loads(ForkingPickler.dumps(s))):
        assert numbers_in(clone(clone(part))) == [3, 4]
        assert len(clone(private)) == len(private)
        assert SECRET.encode() not in pickle.dumps(clone(part))
    assert all("authorization" in request.headers for request in site.proxy.requests)


def test_pytorch_spawns_workers_with_the_secret_and_saves_without(site):
    torch = pytest.importorskip("torch")
    source = fl.TarShards(with_password(site.put_shard("a.tar")), fields=["label"])
    loader = torch.utils.data.DataLoader(source, 20, num_workers=1, multiprocessing_context="spawn")
    assert [batch["label"].tolist() for batch in loader] == [[*range(20)]]
    file = io.BytesIO()
    torch.save({"data": source}, file)
    assert SECRET.encode() not in file.getvalue()
    file.seek(0)
    assert "cannot be used" in repr(torch.load(file, weights_only=False)["data"])


def test_an_earlier_pickle_with_a_secret_opens_and_passes_it_on_no_further(site):
    source = fl.TarShards.__new__(fl.TarShards)
    address = with_password(site.put_shard("a.tar"))
    source.__setstate__({"_open_again": functools.partial(fl.TarShards, [address])})
    assert numbers_in(source) == [*range(20)]
    assert SECRET.encode() not in pickle.dumps(source)
