"""Keys that botocore finds and renews. Stand-ins on the loopback issue them, and check them."""

import hashlib
import json
import re
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest

import feedline as fl
from feedline._io import providers
from remote_support import (
    PROMPTLY,
    loopback_only,
    promptly,
    site,
    slow_reads_are_expected,
    stored_bytes,
    wait_for,
)
from servers.proxy import Message
from shards import numbers_in

pytest.importorskip("botocore")
pytestmark = slow_reads_are_expected

SECRET = "the-secret-key"


class Issuer(BaseHTTPRequestHandler):
    """STS for a POST. For a GET, single sign-on or a container's endpoint."""

    def issue(self):
        self.server.issued += 1
        self.server.valid.add(key := f"ASIA{self.server.issued}")
        return key, datetime.now(timezone.utc) + timedelta(seconds=self.server.lifetime)

    def do_POST(self):
        [action] = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())["Action"]
        key, expiry = self.issue()
        self.answer(
            f"<{action}Response><{action}Result><Credentials><AccessKeyId>{key}</AccessKeyId>"
            f"<SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>t</SessionToken><Expiration>"
            f"{expiry.isoformat()}</Expiration></Credentials></{action}Result></{action}Response>"
        )

    def do_GET(self):
        key, expiry = self.issue()
        role = {"accessKeyId": key, "secretAccessKey": SECRET, "sessionToken": "t"}
        keys = {"AccessKeyId": key, "SecretAccessKey": SECRET, "Token": "t", "SessionToken": "t"}
        role["expiration"], keys["Expiration"] = int(expiry.timestamp() * 1000), expiry.isoformat()
        self.answer(json.dumps({"Version": 1, "roleCredentials": role, **keys}))

    def answer(self, text):
        self.send_response(200)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def issuer(site, monkeypatch, tmp_path):
    def check(request):
        key = re.search(r"Credential=(\w+)", request.headers.get("authorization", "Credential=no"))
        server.used.append(key[1])
        expired = Message(status=400, body=b"<Error><Code>ExpiredToken</Code></Error>")
        return None if key[1] in server.valid else expired

    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.issued, server.lifetime, server.valid, server.used = 0, 3600, set(), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        site.proxy.on_request = check
        site.put_shard("b/a.tar")
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", site.url)
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def configure(issuer, monkeypatch, tmp_path):
    def configure(way):
        role = "arn:aws:iam::123456789012:role/reader"
        profile = ""
        if way == "role":
            profile = f"role_arn = {role}\nsource_profile = base\n[profile base]\n"
            profile += "aws_access_key_id = BASE\naws_secret_access_key = base\n"
        elif way == "web identity":
            (tmp_path / "jwt").write_text("a-token")
            monkeypatch.setenv("AWS_ROLE_ARN", role)
            monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "jwt"))
        elif way == "single sign-on":
            start = f"{issuer.url}/start"
            profile = f"sso_start_url = {start}\nsso_region = us-east-1\n"
            profile += "sso_account_id = 123456789012\nsso_role_name = reader\n"
            cache = tmp_path / ".aws/sso/cache"
            cache.mkdir(parents=True)
            login = json.dumps({"accessToken": "a", "expiresAt": "2999-01-01T00:00:00Z"})
            (cache / f"{hashlib.sha1(start.encode()).hexdigest()}.json").write_text(login)
            monkeypatch.setattr("botocore.credentials.SSOProvider._SSO_TOKEN_CACHE_DIR", str(cache))
        elif way == "process":
            code = f"import urllib.request as r; print(r.urlopen('{issuer.url}').read().decode())"
            profile = f'credential_process = {sys.executable} -S -c "{code}"\n'
        else:
            monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", issuer.url)
        (tmp_path / "aws-config").write_text(f"[default]\n{profile}")

    return configure


@pytest.mark.parametrize("way", ["role", "web identity", "single sign-on", "process", "container"])
def test_keys_are_found_shared_and_renewed_when_refused(issuer, configure, way, tmp_path):
    configure(way)
    sources = [fl.TarShards("s3://b/a.tar", cache_limit=0) for _ in range(2)]
    assert issuer.issued == 1
    issuer.valid.clear()
    assert numbers_in(sources[0], reads_in_flight=8) == [*range(20)]
    assert issuer.issued == 2
    assert SECRET.encode() not in stored_bytes(tmp_path / "cache")


def test_keys_are_renewed_before_they_expire(issuer, configure):
    configure("container")
    issuer.lifetime = 3
    source = fl.TarShards("s3://b/a.tar", cache_limit=0)
    issuer.lifetime = 3600
    time.sleep(1.6)
    wait_for(lambda: source[0]["label"] == 0 and issuer.used[-1] != issuer.used[0])
    assert set(issuer.used) <= issuer.valid


def test_expired_variables_give_way_to_the_profile(issuer, configure, monkeypatch):
    configure("role")
    issuer.valid.add("ASIAEXPORTED")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ASIAEXPORTED")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "exported")
    source = fl.TarShards("s3://b/a.tar", cache_limit=0)
    assert issuer.issued == 0
    issuer.valid.clear()
    assert numbers_in(source, reads_in_flight=8) == [*range(20)]
    assert (issuer.issued, issuer.used[-1]) == (1, "ASIA1")


def test_keys_that_can_no_longer_be_had_are_not_replaced_by_none(issuer, configure, monkeypatch):
    configure("container")
    source = fl.TarShards("s3://b/a.tar", cache_limit=0)
    issuer.valid.clear()
    with monkeypatch.context() as patch:
        patch.delenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
        with pytest.raises(fl.StorageError, match="no longer gives any"):
            source[0]
    time.sleep(1.1)  # The provider is asked once a second at most.
    assert source[0]["label"] == 0


def test_a_provider_that_fails_is_a_storage_error(issuer, tmp_path):
    (tmp_path / "aws-config").write_text("[default]\ncredential_process = false\n")
    with pytest.raises(fl.StorageError, match=r"no credentials for s3.*CredentialRetrievalError"):
        fl.TarShards("s3://b/a.tar")
    assert issuer.used == []


@pytest.fixture
def provider(issuer, monkeypatch):
    """In botocore's place. It hangs while `may_answer` is clear."""

    def provide(_refused):
        state.asked += 1
        state.may_answer.wait()
        issuer.valid.add(key := f"ASIA{state.asked}")
        return providers.Credentials(key, SECRET, "t", int(time.time()) + state.lifetime)

    state = SimpleNamespace(asked=0, lifetime=3600, may_answer=threading.Event())
    state.may_answer.set()
    monkeypatch.setitem(providers._PROVIDERS, "s3", provide)
    yield state
    state.may_answer.set()


def test_a_provider_that_hangs_times_out_and_is_later_asked_again(issuer, provider):
    source = fl.TarShards("s3://b/a.tar", cache_limit=0, timeout=2)
    provider.may_answer.clear()
    issuer.valid.clear()
    with promptly(), pytest.raises(fl.StorageError, match=r"no answer for 2 s.*timeout="):
        numbers_in(source, reads_in_flight=8)
    time.sleep(1.1)
    provider.may_answer.set()
    assert numbers_in(source) == [*range(20)]


def test_close_does_not_wait_for_the_provider(issuer, provider):
    source = fl.TarShards("s3://b/a.tar", cache_limit=0, timeout=600)
    provider.may_answer.clear()
    issuer.valid.clear()
    loader = fl.Loader(source, [], batch_size=2)
    wait_for(lambda: provider.asked == 2)
    with promptly():
        loader.close()


def test_valid_keys_serve_while_their_renewal_hangs(issuer, provider):
    provider.lifetime = 8  # They are renewed half-way.
    source = fl.TarShards("s3://b/a.tar", cache_limit=0, timeout=600)
    provider.may_answer.clear()
    wait_for(lambda: source[0]["label"] == 0 and provider.asked == 2)
    assert set(issuer.used) == {"ASIA1"}


def test_ctrl_c_and_the_exit_do_not_wait_for_the_provider(issuer, tmp_path):
    """The command ends when its input does."""
    started = tmp_path / "started"
    profile = f"[default]\ncredential_process = sh -c 'touch {started}; cat'\n"
    (tmp_path / "aws-config").write_text(profile)
    code = (
        "import signal, feedline as fl; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "fl.TarShards('s3://b/a.tar', timeout=600)"
    )
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        try:
            wait_for(started.exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(PROMPTLY) == -signal.SIGINT
            assert process.stderr.read().endswith(b"KeyboardInterrupt\n")
        finally:
            process.kill()
