"""What the tests of remote data share. Importing a fixture from here makes it apply."""

import contextlib
import os
import socket
import time
from pathlib import Path

import pytest

import feedline as fl
from contents import rows
from servers.nginx import Nginx
from servers.process import NotInstalledError
from servers.proxy import Proxy
from shards import picture, samples, write_shard

SECRET = "hunter2"
# Far longer than any wait that is tested, and far shorter than a hang.
PROMPTLY = 15
SETTING_PREFIXES = (
    "AWS_",
    "AZURE_",
    "CLOUDSDK_",
    "GOOGLE_",
    "GS_",
    "HF_",
    "HUGGING",
    "TRANSFORMERS_OFFLINE",
    "SSL_CERT_",
    "FEEDLINE_REMOTE_",
)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No setting of the user's applies, and S3 is a closed port until a test says otherwise."""
    for name in list(os.environ):
        is_ours = name.startswith(SETTING_PREFIXES)
        if is_ours or name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("BOTO_CONFIG", os.devnull)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    unheard = socket.socket()
    unheard.bind(("127.0.0.1", 0))
    closed_port = f"http://127.0.0.1:{unheard.getsockname()[1]}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", closed_port)
    monkeypatch.setenv("HF_ENDPOINT", closed_port)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", closed_port)
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"BlobEndpoint={closed_port}")
    # Should a fault lead to any other host, the request ends there too.
    for name in ("all_proxy", "http_proxy", "https_proxy"):
        monkeypatch.setenv(name, closed_port)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    with unheard:
        yield


@contextlib.contextmanager
def running(make, *arguments, **options):
    try:
        server = make(*arguments, **options)
    except NotInstalledError as missing:
        pytest.skip(str(missing))
    with server:
        yield server


class Site:
    """Files that nginx serves, through a proxy."""

    def __init__(self, root, nginx, proxy):
        self.root, self.nginx, self.proxy, self.url = root, nginx, proxy, proxy.url
        self._changes = 0

    def put(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.publish(path)

    def publish(self, path):
        """Dates it back, so that the server's version of it can be relied on at once."""
        self._changes += 1
        os.utime(path, (0, 1e9 + self._changes))
        return f"{self.url}/{path.relative_to(self.root)}"

    def put_shard(self, name, numbers=range(20), mode="w"):
        return self.publish(write_shard(self.root / name, samples(numbers), mode))

    def put_list(self, count=20, size=(4, 4), format="PNG"):
        """Of images whose pixels and label are their number."""
        for number in range(count):
            self.put(f"images/{number}.png", picture(number, format, size))
        return self.put("list.csv", "".join(f"images/{n}.png,{n}\n" for n in range(count)))

    def put_either(self, kind, count=20):
        """The type of source, and its address."""
        if kind == "list":
            return fl.ImageList, self.put_list(count)
        return fl.TarShards, self.put_shard("a.tar", range(count))

    def requests_during(self, action):
        before = len(self.proxy.requests)
        action()
        return self.proxy.requests[before:]


@pytest.fixture
def site(tmp_path):
    root = tmp_path / "site"
    root.mkdir()
    with running(Nginx, root, tmp_path / "nginx") as nginx, Proxy(nginx.port) as proxy:
        yield Site(root, nginx, proxy)


either_kind = pytest.mark.parametrize("kind", ["list", "shards"])
slow_reads_are_expected = pytest.mark.filterwarnings("ignore:the trainer waits")


def shuffled_crops(source):
    ops = [fl.RandomResizedCrop(8)]
    # The proxy has a thread for each connection, and hundreds would starve one another.
    options = {"reads_in_flight": 8}
    with fl.Loader(source, ops, batch_size=5, shuffle=True, seed=3, **options) as loader:
        return rows(loader)


def with_password(url):
    return url.replace("://", f"://me:{SECRET}@") + f"?token={SECRET}"


def stored_bytes(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return b"".join(bytes(path) + path.read_bytes() for path in files)


@contextlib.contextmanager
def promptly():
    start = time.monotonic()
    yield
    assert time.monotonic() - start < PROMPTLY


def wait_for(condition):
    deadline = time.monotonic() + 4 * PROMPTLY
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
