"""Shards and lists over HTTP and HTTPS."""

import base64
import json
import pickle
import shutil
import sys

import pytest

import feedline as fl
from contents import columns, resumes_on
from remote_support import (
    SECRET,
    either_kind,
    loopback_only,
    running,
    shuffled_crops,
    site,
    slow_reads_are_expected,
    stored_bytes,
    with_password,
)
from servers.nginx import Nginx
from servers.proxy import Message, Proxy
from shards import numbers_in, picture, write_shard

pytestmark = slow_reads_are_expected

TWENTY = list(range(20))


def redirect(location):
    return Message({"location": location}, status=302)


def test_shards_give_what_their_local_copies_do(site):
    for number in range(3):
        site.put_shard(f"train-0{number}.tar", range(10 * number, 10 * number + 10))
    remote, local = fl.TarShards(f"{site.url}/train-{{00..02}}.tar"), fl.TarShards(site.root)
    assert shuffled_crops(remote) == shuffled_crops(local)
    assert remote.name(11) == f"{site.url}/train-01.tar:011"
    assert resumes_on(local, remote)
    mixed = fl.TarShards([site.root / "train-00.tar", f"{site.url}/train-01.tar"])
    assert numbers_in(pickle.loads(pickle.dumps(mixed))) == TWENTY


def test_a_list_gives_what_its_local_copy_does(site, photos):
    shutil.copytree(photos, site.root / "set")
    paths = sorted(path.relative_to(photos) for path in photos.glob("*/*"))
    url = site.put("set/list.csv", "".join(f"{path},{path.parent}\n" for path in paths))
    local = fl.ImageList(site.root / "set/list.csv")
    for remote in (fl.ImageList(url), fl.ImageList(local.file, root=f"{site.url}/set")):
        assert shuffled_crops(pickle.loads(pickle.dumps(remote))) == shuffled_crops(local)
        assert remote.name(0) == f"{site.url}/set/{paths[0]}"
        assert resumes_on(local, remote)
    assert shuffled_crops(fl.ImageList(url, root=photos)) == shuffled_crops(local)


def test_paths_are_encoded_and_addresses_are_not(site):
    names = ["a b.png", "50%25 #1?.png", "é+&.png", "../up.png"]
    for number, name in enumerate(names):
        site.put(f"set/{name}", picture(number))
    paths = [*names, "/set/a b.png", f"{site.url}/set/a%20b.png?x=1/2", f"{site.url}/set/a b.png"]
    labels = [0, 1, 2, 3, 0, 0, 0]
    lines = [json.dumps({"path": p, "label": n}) for p, n in zip(paths, labels, strict=True)]
    assert numbers_in(fl.ImageList(site.put("set/list.jsonl", "\n".join(lines)))) == labels


def test_a_list_of_bare_names_or_addresses(site):
    for number in range(3):
        site.put(f"id{number}", picture(number))
    for row in ("id{0},{0}\n", site.url + "/id{0},{0}\n"):
        url = site.put("list.csv", "".join(map(row.format, range(3))))
        assert numbers_in(fl.ImageList(url)) == [0, 1, 2]


def test_a_list_takes_the_classes_of_the_training_list_beside_it(site):
    site.put("a.png", picture(1))
    site.put("train.csv", "a.png,ant\na.png,bee\n")
    assert fl.ImageList(site.put("test.csv", "a.png,bee\n")).labels.tolist() == [1]


def test_opening_costs_a_few_requests_however_many_samples(site):
    shard, listed = site.put_shard("a.tar", range(200)), site.put_list(100)
    assert len(site.requests_during(lambda: fl.TarShards(shard))) == 2
    assert len(site.requests_during(lambda: fl.TarShards(shard))) == 1
    assert len(site.requests_during(lambda: fl.ImageList(listed))) == 2


def test_a_shard_of_many_windows(site):
    members = [(f"{number}.bin", bytes([number]) * 900_001) for number in range(11)]
    source = fl.TarShards(site.publish(write_shard(site.root / "a.tar", members)), fields=["bin"])
    assert columns(source)["bin"] == [content for _, content in members]


def test_a_sample_takes_one_request_on_a_reused_connection(site):
    members = [
        member
        for n in TWENTY
        for member in ((f"{n}.txt", b"caption no. %d" % n), (f"{n}.png", picture(n)))
    ]
    source = fl.TarShards(site.publish(write_shard(site.root / "a.tar", members)), cache_limit=0)
    requests = site.requests_during(lambda: [source[n] for n in TWENTY])
    assert (len(requests), len(site.proxy.clients)) == (20, 1)
    data = columns(source, [fl.CenterCrop(1)])
    assert data["txt"] == [f"caption no. {n}" for n in TWENTY]
    assert data["image"][:, 0, 0, 0].tolist() == TWENTY


def test_a_gzipped_shard_is_fetched_once_and_again_if_its_copy_goes(site):
    url = site.put_shard("a.tgz", mode="w:gz")
    fl.TarShards(url)
    assert len(site.requests_during(lambda: numbers_in(fl.TarShards(url)))) == 1
    source = fl.TarShards(url)
    fl.clear_cache()
    assert numbers_in(source) == TWENTY


@pytest.mark.parametrize("when", ["from the start", "later"])
def test_a_server_that_ignores_ranges(site, when):
    url = site.put_shard("a.tar")
    if when == "later":
        source = fl.TarShards(url)
    site.proxy.on_request = lambda request: request.headers.pop("range", None) and None
    if when == "from the start":
        source = fl.TarShards(url)
        site.nginx.stop()  # It has been copied.
    assert numbers_in(source) == TWENTY


@pytest.mark.parametrize("shift", [(-7, 9), (0, -40), (3, 3)])
def test_a_server_that_sends_other_ranges(site, shift):
    def move(request):
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        request.headers["range"] = f"bytes={first + shift[0]}-{max(first, last + shift[1])}"

    source = fl.TarShards(site.put_shard("a.tar", range(3)))
    site.proxy.on_request = move
    if shift[0] > 0:
        with pytest.raises(fl.StorageError, match="another range"):
            numbers_in(source)
    else:
        assert [source[n]["image"] for n in range(3)] == [picture(n) for n in range(3)]


@either_kind
def test_chunked_responses(site, kind):
    site.proxy.on_response = lambda answer: answer.headers.update({"transfer-encoding": "chunked"})
    make, url = site.put_either(kind)
    assert numbers_in(make(url)) == TWENTY


@pytest.mark.parametrize("dropped", ["", "etag", "last-modified"])
def test_a_shard_that_changes_never_gives_its_new_bytes(site, dropped):
    site.proxy.on_response = lambda response: response.headers.pop(dropped, None)
    url = site.put_shard("a.tar")
    source = fl.TarShards(url)
    site.put_shard("a.tar", range(20, 40))
    with pytest.raises(fl.DataError, match="changed on the server"):
        numbers_in(source)
    assert numbers_in(fl.TarShards(url)) == list(range(20, 40))


def test_a_shard_that_changes_within_the_second_of_its_upload(site):
    path = write_shard(site.root / "a.tar", [("a.txt", b"the first text")])
    source = fl.TarShards(f"{site.url}/a.tar", fields=["txt"])
    write_shard(path, [("a.txt", b"the other text")])
    with pytest.raises(fl.DataError, match="changed on the server"):
        source[0]


def test_a_shard_without_a_version_is_copied_for_each_source(site):
    site.proxy.on_response = lambda r: [r.headers.pop(h) for h in ("etag", "last-modified")]
    first = fl.TarShards(site.put_shard("a.tar"))
    second = fl.TarShards(site.put_shard("a.tar", range(20, 40)))
    assert numbers_in(first) + numbers_in(second) == list(range(40))


def test_a_missing_image_is_a_bad_sample(site):
    source = fl.ImageList(site.put_list())
    (site.root / "images/7.png").unlink()
    with pytest.raises(fl.DataError, match=r"images/7.png \(sample 7\).*404") as caught:
        numbers_in(source)
    assert not isinstance(caught.value, fl.StorageError)
    with pytest.warns(fl.FeedlineWarning):
        assert 7 not in numbers_in(source, on_error="replace")


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda url: fl.TarShards(f"{url}/none.tar"), "none.tar cannot be read: .*no such object"),
        (lambda url: fl.TarShards(f"{url}/empty.tar"), "it is empty"),
        (lambda url: fl.TarShards(f"{url}/*.tar"), "cannot be listed"),
        (lambda url: fl.ImageList(f"{url}/none.csv"), "none.csv: .*no such object"),
        (lambda url: fl.ImageFolder(url), "cannot be listed"),
        (lambda url: fl.SegmentationFolder(url, url), "cannot be listed"),
        (lambda url: fl.Coco(".", f"{url}/none.json"), "none.json: .*no such object"),
        (lambda url: fl.Tokens(f"{url}/*.bin", 8), "cannot be listed"),
        (lambda url: fl.Arrays(x=f"{url}/empty.tar"), "empty.tar: it is no .npy file"),
        (lambda url: fl.TarShards(url.replace("http", "ftp")), "not ftp"),
        (lambda url: fl.TarShards(f"{url}/a.tar", timeout=0), "timeout must be"),
        (lambda url: fl.ImageList(f"{url}/a.csv", cache_limit="much"), "cache_limit must be"),
    ],
)
def test_wrong_arguments(site, make, text):
    site.put("empty.tar", b"")
    with pytest.raises(fl.ConfigError, match=text):
        make(site.url)


def test_a_wrong_root_is_warned_of(site):
    with pytest.warns(fl.FeedlineWarning, match="elsewhere/images/0.png"):
        fl.ImageList(site.put_list(), root=f"{site.url}/elsewhere")


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_certificates_are_verified(site, monkeypatch, variable):
    site.put_shard("a.tar")
    url = f"{site.nginx.tls_url}/a.tar"
    with monkeypatch.context() as patch:
        patch.setenv(variable, str(site.nginx.certificate))
        trusting = fl.TarShards(url)
        assert numbers_in(trusting) == TWENTY
    # Not even on the connections that the first source has open.
    with pytest.raises(fl.StorageError, match="certificate is not trusted"):
        fl.TarShards(url)


def test_a_certificate_for_another_server_is_refused(tmp_path, monkeypatch):
    with running(Nginx, tmp_path, tmp_path, certified_for="127.0.0.2") as nginx:
        monkeypatch.setenv("CURL_CA_BUNDLE", str(nginx.certificate))
        with pytest.raises(fl.StorageError, match="certificate is not trusted"):
            fl.TarShards(f"{nginx.tls_url}/a.tar")


def test_credentials_do_not_follow_a_redirect_to_another_server(site):
    url = site.put_shard("a.tar")
    with Proxy(site.nginx.port) as other:
        site.proxy.on_request = lambda request: redirect(
            f"{other.url}/a.tar" if request.target == "/moved" else "/moved"
        )
        source = fl.TarShards(with_password(url))
        assert numbers_in(source) == TWENTY
    basic = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    assert [request.headers["authorization"] for request in site.proxy.requests] == [basic] * 2
    assert not any("authorization" in r.headers or "?" in r.target for r in other.requests)


def test_a_redirect_that_expires_is_asked_for_again(site):
    def sign(request):
        if request.target == "/a.tar":
            return redirect(f"/a.tar?{ticket}")
        return None if request.target.endswith(ticket) else Message(status=403)

    site.proxy.on_request, ticket = sign, "first"
    source = fl.TarShards(site.put_shard("a.tar"))
    ticket = "second"
    assert numbers_in(source) == TWENTY


@pytest.mark.parametrize(("to", "text"), [("/a.tar", "without end"), ("file:///a", "not file")])
def test_bad_redirects(site, to, text):
    site.proxy.on_request = lambda request: redirect(to)
    with pytest.raises(fl.StorageError, match=text):
        fl.TarShards(f"{site.url}/a.tar")


@either_kind
def test_credentials_are_sent_and_never_shown(site, kind, tmp_path):
    make, url = site.put_either(kind)
    if kind == "list":
        rows = (f"{with_password(f'{site.url}/images/{n}.png')},{n}\n" for n in TWENTY)
        site.put("list.csv", "".join(rows))
    assert numbers_in(make(with_password(url))) == TWENTY
    assert all(SECRET in r.target and "authorization" in r.headers for r in site.proxy.requests)
    assert SECRET.encode() not in stored_bytes(tmp_path / "cache")

    source = make(with_password(url), cache_limit=0)
    seen = [repr(source), source.name(3), repr(vars(source))]
    for status in (403, 404):
        site.proxy.on_request = lambda r, status=status: Message(
            status=status, body=r.target.encode()
        )
        for action in (lambda: numbers_in(source), lambda: make(with_password(url))):
            with pytest.raises(fl.Error, match=str(status)) as caught:
                action()
            seen.append(f"{caught.value} {vars(caught.value)} {caught.value.__cause__}")
    assert SECRET not in "".join(seen)


@pytest.mark.parametrize(
    "address",
    [
        f"http://me:a/{SECRET}@127.0.0.1/a.png",
        f"http://me:{SECRET}#@127.0.0.1/a.png",
        f"s3://id:{SECRET}/x@bucket/a.png",
        f"ftp://me:{SECRET}@127.0.0.1/a.png",
    ],
)
def test_a_malformed_address_is_not_repeated(address, tmp_path):
    (tmp_path / "list.csv").write_text(f"{address},1\n")
    for action in (fl.TarShards, fl.ImageList, lambda _: fl.ImageList(tmp_path / "list.csv")):
        with pytest.raises(fl.ConfigError) as caught:
            action(address)
        assert SECRET not in str(caught.value)


def test_a_quoted_row_has_no_credentials(site, tmp_path):
    address = with_password(f"{site.url}/{'long' * 20}.png")
    (tmp_path / "list.csv").write_text(f"path,label\n{address},{address}\n")
    with pytest.raises(fl.ConfigError, match="longlong") as caught:
        fl.ImageList(tmp_path / "list.csv", path="path", label="label", classes=["cat"])
    assert SECRET not in str(caught.value)


def test_a_list_that_is_signed_again_resumes(site, tmp_path):
    def signed(key):
        address = f"{site.url}/0.png?X-Amz-Credential={key}/s3".replace("://", f"://{key}@")
        (tmp_path / key).write_text(f"{address},0\n")
        return fl.ImageList(tmp_path / key)

    site.put("0.png", picture(0))
    old, new = signed("old"), signed("new")
    assert resumes_on(old, new)


@either_kind
def test_commands_take_addresses(site, kind, run_program):
    url = with_password(site.put_either(kind)[1])
    done = run_program(sys.executable, "-m", "feedline", "check", url)
    assert done.returncode == 0, done.stderr
    assert "20 samples: 20 good" in done.stdout
    assert SECRET not in done.stdout + done.stderr


def test_the_doctor_and_a_trace_show_no_credentials(site, run_program, tmp_path):
    url, report, trace = (
        with_password(site.put_shard("a.tar")),
        tmp_path / "report",
        tmp_path / "trace",
    )
    flags = ("--seconds=0.05", "--batch-size=4", "--device=cpu", "--report", report)
    done = run_program(sys.executable, "-m", "feedline", "doctor", url, *flags)
    assert f"{site.url}/a.tar" in done.stdout, done.stderr
    source = fl.TarShards(url, cache_limit=0)
    with fl.Loader(source, [fl.CenterCrop(1)], batch_size=5) as loader, loader.trace(trace):
        list(loader)
    assert SECRET not in done.stdout + done.stderr + report.read_text() + trace.read_text()


def test_many_reads_fit_in_few_descriptors(site, run_python):
    site.put_list(200)
    code = """
        import os, resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        for source in [fl.ImageList(sys.argv[1], cache_limit=0) for _ in range(4)]:
            with fl.Loader(source, [fl.CenterCrop(1)], batch_size=200) as loader:
                next(iter(loader))
        print(len(os.listdir("/proc/self/fd")))
    """
    assert int(run_python(code, f"{site.nginx.url}/list.csv")) < 512


def test_a_forked_child_reads_while_its_parent_does(site, monkeypatch, run_python):
    site.put_shard("a.tar")
    monkeypatch.setenv("CURL_CA_BUNDLE", str(site.nginx.certificate))
    code = """
        import os, sys, threading
        import feedline as fl

        source = fl.TarShards(sys.argv[1], cache_limit=0)
        read = lambda: [source[index]["image"] for index in range(20)]
        expected, wrong, done = read(), [], threading.Event()

        def keep_reading():
            for _ in range(2000):
                if not done.is_set():
                    wrong.append(read() != expected)

        thread = threading.Thread(target=keep_reading)
        thread.start()
        for _ in range(5):
            child = os.fork()
            if child == 0:
                is_right = read() == expected
                del source
                os._exit(not is_right)
            wrong.append(os.waitpid(child, 0)[1])
        done.set()
        thread.join()
        assert not any(wrong)
    """
    run_python(code, f"{site.nginx.tls_url}/a.tar")
