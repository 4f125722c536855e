"""A stand-in for the Hugging Face Hub, and for the host that it redirects to."""

import hashlib
import json
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest

from servers.proxy import Message, Proxy

TOKEN = "hf_secret"
PAGE = 3


def serve(content, request):
    headers = {"etag": f'"{hashlib.sha256(content).hexdigest()}"'}
    if request.headers.get("if-none-match") == headers["etag"]:
        return Message(headers, status=304)
    if "range" not in request.headers:
        return Message(headers, body=content)
    first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
    part = content[first : last + 1]
    headers["content-range"] = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
    return Message(headers, status=206, body=part)


def error(status, code):
    return Message({"x-error-code": code}, status=status)


class Hub:
    """Has the data set me/pets. As on the real one, a signature covers the resolve's range."""

    def __init__(self, api, cdn):
        self.api, self.cdn = api, cdn
        self.commits, self.refs, self.blobs = {}, {}, {}
        self.is_gated = False
        self.redirects = True
        self.signature = 0
        self.refusals = 0
        api.on_request, cdn.on_request = self.answer, self.answer_signed

    def commit(self, files, ref="main"):
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit], self.refs[ref] = files, commit
        return commit

    def url(self, path):
        return f"{self.api.url}/datasets/me/pets/resolve/main/{path}"

    @property
    def resolves(self):
        return sum("/resolve/" in request.target for request in self.api.requests)

    def answer(self, request):
        url = urlsplit(request.target)
        _, owner, name, action, revision, *rest = url.path.removeprefix("/api")[1:].split("/")
        if (owner, name) != ("me", "pets"):
            return error(401, "RepoNotFound")
        commit = self.refs.get(unquote(revision), revision)
        if commit not in self.commits:
            return error(404, "RevisionNotFound")
        files, path = self.commits[commit], unquote("/".join(rest))
        if action == "revision":
            return Message(body=json.dumps({"id": "me/pets", "sha": commit}).encode())
        if action == "tree":
            return self.list(files, path, url)
        if self.is_gated and request.headers.get("authorization") != f"Bearer {TOKEN}":
            return error(401, "GatedRepo")
        if path not in files:
            return error(404, "EntryNotFound")
        if not self.redirects:
            return serve(files[path], request)
        blob = hashlib.sha256(files[path]).hexdigest()
        self.blobs[blob] = files[path]
        query = f"signature={self.signature}&range={quote(request.headers.get('range', ''))}"
        return Message({"location": f"{self.cdn.url}/{blob}?{query}"}, status=302)

    def list(self, files, folder, url):
        query = parse_qs(url.query)
        prefix = folder and folder + "/"
        entries = {}
        for path in (path for path in sorted(files) if path.startswith(prefix)):
            parts = path.removeprefix(prefix).split("/")
            for depth in range(1, len(parts) + 1 if query["recursive"] == ["true"] else 2):
                kind = "file" if depth == len(parts) else "directory"
                name, oid = prefix + "/".join(parts[:depth]), hashlib.sha1(files[path]).hexdigest()
                entries[name] = {"type": kind, "oid": oid, "size": len(files[path]), "path": name}
        if not entries:
            return error(404, "EntryNotFound")
        start = int(query.get("cursor", [0])[0])
        following = f"{url.path}?recursive={query['recursive'][0]}&cursor={start + PAGE}"
        link = {"link": f'<{self.api.url}{following}>; rel="next"'}
        body = json.dumps([*entries.values()][start : start + PAGE]).encode()
        return Message(link if start + PAGE < len(entries) else {}, body=body)

    def answer_signed(self, request):
        url = urlsplit(request.target)
        query = parse_qs(url.query)
        asked = [request.headers.get("range")]
        if query["signature"] != [str(self.signature)] or query.get("range", asked) != asked:
            self.refusals += 1
            return Message(status=403)
        return serve(self.blobs[url.path[1:]], request)


@pytest.fixture
def hub(loopback_only, monkeypatch):
    with Proxy(0) as api, Proxy(0) as cdn:
        monkeypatch.setenv("HF_ENDPOINT", api.url)
        yield Hub(api, cdn)
