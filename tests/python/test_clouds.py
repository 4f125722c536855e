"""gs:// and az:// addresses, against stand-ins for the services and for their libraries' logins."""

import base64
import hmac
import sys
import time
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as fl
from hub_server import serve
from records import write_records
from remote_support import loopback_only, running, slow_reads_are_expected, stored_bytes
from servers.nginx import Nginx
from servers.proxy import Message, Proxy
from shards import numbers_in, picture, samples, write_shard
from zips import write_zip

pytestmark = slow_reads_are_expected

KEY = base64.b64encode(bytes(range(64))).decode()
NAMES = ["a b", "a%20b", "a&b=c", "a+b", "a?b#c", "é<ü>"]
PAGE = 2


def failure(status, code):
    return Message(status=status, body=f"\ufeff<Error><Code>{code}</Code></Error>".encode())


class Storage:
    """Has the bucket "data". Under /me it answers as Azure does, and elsewhere as Google does."""

    def __init__(self, proxy, objects):
        self.proxy, self.objects = proxy, objects
        self.admits = lambda request: True
        proxy.on_request = self.answer

    def answer(self, request):
        url = urlsplit(request.target)
        if not self.admits(request):
            return failure(401, "AuthenticationFailed")
        key = unquote(url.path).removeprefix("/me").removeprefix("/data")[1:]
        if key:
            found = key in self.objects
            return serve(self.objects[key], request) if found else failure(404, "NotFound")
        query = dict(parse_qsl(url.query))
        prefix, names = query.get("prefix", ""), set()
        for name in (name for name in self.objects if name.startswith(prefix)):
            slash = name.find("/", len(prefix)) if "delimiter" in query else -1
            names.add(name[: slash + 1] or name)
        start = int(query.get("marker", query.get("continuation-token", "0/")).strip("/"))
        token = f"{start + PAGE}/" if start + PAGE < len(names) else ""
        page = self.azure_page if url.path.startswith("/me/") else self.google_page
        return Message(body=page(sorted(names)[start : start + PAGE], token, query).encode())

    def etag(self, name):
        return serve(self.objects[name], Message()).headers["etag"]

    def google_page(self, names, token, query):
        assert (query["list-type"], query["encoding-type"]) == ("2", "url")
        entries = (
            f"<CommonPrefixes><Prefix>{quote(name)}</Prefix></CommonPrefixes>"
            if name.endswith("/")
            else f"<Contents><Key>{quote(name)}</Key><ETag>{self.etag(name)}</ETag></Contents>"
            for name in names
        )
        return (
            f"<ListBucketResult><EncodingType>url</EncodingType>{''.join(entries)}<IsTruncated>"
            f"{str(bool(token)).lower()}</IsTruncated><NextContinuationToken>{token}"
            "</NextContinuationToken></ListBucketResult>"
        )

    def azure_page(self, names, token, query):
        assert (query["restype"], query["comp"]) == ("container", "list")
        entries = (
            f"<BlobPrefix><Name>{escape(name)}</Name></BlobPrefix>"
            if name.endswith("/")
            else f"<Blob><Name>{escape(name)}</Name><Properties><Etag>{self.etag(name)[1:-1]}"
            "</Etag></Properties></Blob>"
            for name in names
        )
        return (
            f"\ufeff<EnumerationResults><Blobs>{''.join(entries)}</Blobs>"
            f"<NextMarker>{token}</NextMarker></EnumerationResults>"
        )


@pytest.fixture
def storage(loopback_only, monkeypatch, tmp_path):
    objects = {f"train/{name}/deep/{name}.png": picture(n) for n, name in enumerate(NAMES)}
    for n in range(3):
        objects[f"shards/{n}.tar"] = write_shard(tmp_path / "a.tar", samples([n])).read_bytes()
    objects["list.csv"] = b"train/a+b/deep/a+b.png,3\n"
    with Proxy(0) as proxy:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", proxy.url.removeprefix("http://"))
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"BlobEndpoint={proxy.url}/me")
        yield Storage(proxy, objects)


def reads_all(scheme):
    folder = fl.ImageFolder(f"{scheme}://data/train")
    assert (folder.classes, numbers_in(folder)) == (NAMES, [*range(len(NAMES))])
    for pattern in ("shards", "shards/*.tar", "**/*.tar", "shards/{0..2}.tar"):
        assert numbers_in(fl.TarShards(f"{scheme}://data/{pattern}")) == [0, 1, 2]
    for _ in range(2):  # The second time with a condition.
        assert numbers_in(fl.ImageList(f"{scheme}://data/list.csv")) == [3]


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_a_public_bucket(storage, scheme):
    reads_all(scheme)
    assert not any("authorization" in request.headers for request in storage.proxy.requests)
    source = fl.ImageFolder(f"{scheme}://data/train")
    storage.proxy.requests.clear()
    assert (source[0]["image"], storage.proxy.requests) == (picture(0), [])
    with pytest.raises(fl.ConfigError, match=rf"{scheme}://data/none\.tar.*404 NotFound"):
        fl.TarShards(f"{scheme}://data/none.tar")
    storage.admits = lambda _: False
    with pytest.raises(fl.StorageError, match=r"401 AuthenticationFailed.*It had no"):
        reads_all(scheme)


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_parquet_records_and_archives_in_a_bucket(storage, scheme, tmp_path):
    path = tmp_path / "file"
    for n in range(3):
        rows = [{"image": picture(n), "label": n}]
        pq.write_table(pa.Table.from_pylist(rows), path)
        storage.objects[f"tables/{n}.parquet"] = path.read_bytes()
        storage.objects[f"records/{n}.tfrecord"] = write_records(path, rows).read_bytes()
    for make, folder in ((fl.Parquet, "tables"), (fl.TFRecords, "records")):
        for pattern in (folder, f"{folder}/*"):
            assert numbers_in(make(f"{scheme}://data/{pattern}")) == [0, 1, 2]
    images = [(f"train/{n}/a.png", picture(n)) for n in range(3)]
    storage.objects["a.zip"] = write_zip(path, images).read_bytes()
    assert numbers_in(fl.ImageFolder(f"{scheme}://data/a.zip/train")) == [0, 1, 2]


def test_googles_token_and_billed_project(storage, monkeypatch, tmp_path):
    wanted = {"authorization": "Bearer ya29.secret", "x-goog-user-project": "mine"}
    storage.admits = lambda request: wanted.items() <= request.headers.items()
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "ya29.secret")
    monkeypatch.setenv("GS_USER_PROJECT", "mine")
    reads_all("gs")
    assert b"ya29" not in stored_bytes(tmp_path / "cache")


def has_shared_key(request):
    url = urlsplit(request.target)
    standard = "content-encoding content-language content-length content-md5 content-type date "
    standard += "if-modified-since if-match if-none-match if-unmodified-since range"
    lines = ["GET", *(request.headers.get(name, "") for name in standard.split())]
    lines += [f"{k}:{v}" for k, v in sorted(request.headers.items()) if k.startswith("x-ms-")]
    lines += [f"/me{url.path}", *map(":".join, sorted(parse_qsl(url.query, True)))]
    digest = hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256")
    return request.headers["authorization"] == f"SharedKey me:{base64.b64encode(digest).decode()}"


def test_azures_account_key(storage, monkeypatch):
    storage.admits = has_shared_key
    settings = f"AccountName=me;BlobEndpoint={storage.proxy.url}/me;AccountKey="
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings + KEY)
    reads_all("az")
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings + "not a key")
    with pytest.raises(fl.StorageError, match="not in Base64"):
        reads_all("az")


def test_azures_renewed_signature_keeps_the_cache_and_is_not_shown(storage, monkeypatch):
    def sign(signature):
        settings = f"BlobEndpoint={storage.proxy.url}/me;SharedAccessSignature=?sv=1&sig="
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings + signature)

    storage.admits = lambda request: "sv=1&sig=good%2B" in request.target
    sign("good%2B1")
    reads_all("az")
    sign("good%2B2")
    storage.proxy.requests.clear()
    assert numbers_in(fl.TarShards("az://data/shards/1.tar")) == [1]
    assert len(storage.proxy.requests) == 1
    sign("expired")
    with pytest.raises(fl.StorageError, match="Check the Azure credentials") as caught:
        reads_all("az")
    assert "expired" not in str(caught.value)


def test_azure_needs_an_account(monkeypatch):
    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING")
    with pytest.raises(fl.StorageError, match="AZURE_STORAGE_ACCOUNT"):
        fl.TarShards("az://data/a.tar")


@pytest.fixture
def tokens(monkeypatch):
    """Those that the two libraries have given out."""
    given = []

    def issue():
        given.append(f"token-{len(given)}")
        return given[-1]

    class Google:
        token = expiry = None

        def refresh(self, _request):
            self.token = issue()
            self.expiry = datetime.now(timezone.utc).replace(tzinfo=None) + timedelta(hours=1)

    class Azure:
        def get_token(self, scope):
            assert scope == "https://storage.azure.com/.default"
            return SimpleNamespace(token=issue(), expires_on=int(time.time()) + 3600)

    for name, members in {
        "google.auth": {"default": lambda scopes: (Google(), "project")},
        "google.auth.exceptions": {"DefaultCredentialsError": LookupError},
        "google.auth.transport.requests": {"Request": object},
        "azure.identity": {"DefaultAzureCredential": Azure},
        "azure.core.exceptions": {"ClientAuthenticationError": LookupError},
    }.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
    return given


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_a_librarys_token_is_renewed_and_goes_only_over_tls(
    storage, tokens, scheme, monkeypatch, tmp_path
):
    shards = f"{scheme}://data/shards/*.tar"
    assert (len(fl.TarShards(shards)), tokens) == (3, [])
    forward = f"location / {{ proxy_pass {storage.proxy.url}; }}"
    with running(Nginx, tmp_path, tmp_path / "nginx", forward) as nginx:
        monkeypatch.setenv("CURL_CA_BUNDLE", str(nginx.certificate))
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", nginx.tls_url)
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"BlobEndpoint={nginx.tls_url}/me")
        storage.admits = lambda request: request.headers["authorization"] == "Bearer token-0"
        source = fl.TarShards(shards)
        storage.admits = lambda request: request.headers["authorization"] == "Bearer token-1"
        assert (numbers_in(source), len(tokens)) == ([0, 1, 2], 2)
