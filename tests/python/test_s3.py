"""S3, against a server that checks signatures."""

import json
import pickle
import sys

import pytest
from numpy.testing import assert_equal

import feedline as fl
from contents import columns, resumes_on
from media_files import first_levels, video
from remote_support import (
    loopback_only,
    running,
    shuffled_crops,
    site,
    slow_reads_are_expected,
    stored_bytes,
)
from servers.nginx import Nginx
from servers.proxy import Message, Proxy, at_random
from servers.seaweed import KEY_ID, PUBLIC_BUCKET, SECRET_KEY, Seaweed
from shards import numbers_in, picture, samples, write_shard
from zips import files_of, write_zip

pytestmark = slow_reads_are_expected

KEYS = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET_KEY}\n"
ODD_NAMES = ["a b", "a+b", "a%20b", "a&b=c", "é<ü>", "a?b#c", "a~b*(c)'!", "a,b;c:d@e$"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("s3")
    with running(Seaweed, folder) as server:
        for path in photos.glob("*/*"):
            server.put(f"data/photos/{path.relative_to(photos)}", path.read_bytes())
        server.put("data/photos-2/dog/0.png", picture(0))
        for number, name in enumerate(["a-0.tar", "a-1.tar", "deep/er/b.tar"]):
            shard = write_shard(folder / "shard", samples(range(5 * number, 5 * number + 5)))
            server.put(f"data/shards/{name}", shard.read_bytes())
        server.put("data/shards/README", b"words")
        server.put(f"{PUBLIC_BUCKET}/cat/0.png", picture(0))
        server.put("data/list.txt", b"photos-2/dog/0.png 0\n")
        yield server


@pytest.fixture
def s3(server, loopback_only, monkeypatch):
    """A proxy before the server, which the variables lead to."""
    with Proxy(server.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        yield proxy


@pytest.fixture
def no_keys(s3, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def can_read():
    return numbers_in(fl.ImageList("s3://data/list.txt", cache_limit=0)) == [0]


def test_a_folder_of_videos(server, s3):
    server.put("data/videos/a/0.mp4", video(1))
    server.put("data/videos/b/0.mp4", video(2))
    source = fl.VideoFolder("s3://data/videos")
    assert (source.classes, first_levels(source, start=5)) == (["a", "b"], [25, 45])


def test_pairs_boxes_and_tokens_are_those_of_their_local_copies(s3, server, tmp_path):
    images = [{"id": n, "file_name": f"deep/{n}.png"} for n in range(4)]
    files = {"boxes.json": json.dumps({"images": images}).encode()}
    for n in range(4):
        mask = b"P5 4 4 255 " + bytes([n] * 16)
        files |= {f"images/deep/{n}.png": picture(n, "PNG", (4, 4)), f"masks/deep/{n}.pgm": mask}
        files[f"tokens/{n}.bin"] = bytes(range(n, n + 40))
    for name, content in files.items():
        server.put(f"data/set/{name}", content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    for make in (
        lambda root: fl.SegmentationFolder(f"{root}/images", f"{root}/masks"),
        lambda root: fl.Coco(f"{root}/images", f"{root}/boxes.json"),
        lambda root: fl.Tokens(f"{root}/tokens/*.bin", 20, "uint8"),
    ):
        remote, local = make("s3://data/set"), make(tmp_path)
        assert_equal(columns(pickle.loads(pickle.dumps(remote))), columns(local))
        assert remote.name(1) == local.name(1).replace(str(tmp_path), "s3://data/set")
        assert resumes_on(local, remote)
    with pytest.raises(fl.ConfigError, match="are both in s3://data/set/images/"):
        fl.SegmentationFolder("s3://data/set/images", "s3://data/set/images/")


def test_a_folder_gives_what_its_local_copy_does_despite_faults(s3, photos, tmp_path):
    s3.on_request = at_random(0.2, "reset", "cut", "503")
    remote, local = fl.ImageFolder("s3://data/photos"), fl.ImageFolder(photos)
    assert shuffled_crops(pickle.loads(pickle.dumps(remote))) == shuffled_crops(local)
    assert (remote.classes, remote.name(0)) == (local.classes, "s3://data/photos/ant/00.jpg")
    assert resumes_on(local, remote)
    assert s3.faults
    stored = stored_bytes(tmp_path / "cache")
    assert KEY_ID.encode() not in stored
    assert SECRET_KEY.encode() not in stored


def test_a_zip_archive_gives_what_its_folder_does(s3, server, photos, tmp_path):
    archive = write_zip(tmp_path / "a.zip", files_of(photos, "train/"))
    server.put("data/zips/my photos.zip", archive.read_bytes())
    expected = shuffled_crops(fl.ImageFolder(photos))
    for inside in ("", "/train"):
        assert shuffled_crops(fl.ImageFolder(f"s3://data/zips/my photos.zip{inside}")) == expected
    with pytest.raises(fl.ConfigError, match=r"other\.zip"):
        fl.ImageFolder("s3://data/zips/other.zip/train")


def test_odd_keys_are_listed_signed_and_read(s3, server):
    for number, name in enumerate(sorted(ODD_NAMES)):
        server.put(f"data/odd +é/{name}/deep/{name}.png", picture(number))
    server.put("data/odd +é/.ipynb_checkpoints/0.png", picture(0))
    source = fl.ImageFolder("s3://data/odd +é/")
    assert source.classes == sorted(ODD_NAMES)
    assert numbers_in(source) == list(range(len(ODD_NAMES)))


def test_a_listing_of_several_pages(s3, server):
    for number in range(1010):
        server.put(f"data/many/{number:04}.png", b"")
    source = fl.ImageFolder("s3://data/many")
    assert [source.name(n) for n in range(len(source))] == [
        f"s3://data/many/{number:04}.png" for number in range(1010)
    ]
    assert "continuation-token" in s3.requests[-1].target


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("shards/deep/er", range(10, 15)),
        ("shards/deep/er/", range(10, 15)),
        ("shards/a-{0..1}.tar", range(10)),
        ("shards/*.tar", range(10)),
        ("shards/a-[1].tar", range(5, 10)),
        ("shards/**/*.tar", range(15)),
        ("sh*/*/*/*.tar", range(10, 15)),
    ],
)
def test_shards(s3, pattern, numbers):
    assert numbers_in(fl.TarShards(f"s3://data/{pattern}")) == list(numbers)


def test_a_folder_passes_over_no_shard(s3):
    with pytest.raises(fl.ConfigError, match=r"leave out deep/er/b\.tar"):
        fl.TarShards("s3://data/shards")


def test_a_split_has_the_training_sets_labels_and_its_oddly_named_images(s3, server):
    for name in ("train/ant/0.png", "train/bee/0.png", "val/bee/0.png", "val/bee/1"):
        server.put(f"data/pets/{name}", picture(0))
    for name, content in (("LICENSE", b"words" * 999), ("empty", b"")):
        server.put(f"data/pets/val/bee/{name}", content)
    source = fl.ImageFolder("s3://data/pets/val")
    assert (source.classes, source.labels.tolist()) == (["ant", "bee"], [1, 1])
    with pytest.raises(fl.ConfigError, match="such as s3://data/pets/train"):
        fl.ImageFolder("s3://data/pets")


def test_what_is_not_there(s3):
    for action, text in [
        (lambda: fl.TarShards("s3://data/shards/none.tar"), "NoSuchKey"),
        (lambda: fl.TarShards("s3://data/photos/"), "no shard"),
        (lambda: fl.ImageFolder("s3://data/none"), "no images"),
        (lambda: fl.ImageFolder("s3://none"), "NoSuchBucket"),
    ]:
        with pytest.raises(fl.ConfigError, match=text):
            action()


def test_the_listing_vouches_for_cached_images(s3, server):
    for number in range(3):
        server.put(f"data/edited/{number}.png", picture(number))
    # As if they had been there for a while.
    s3.on_response = lambda response: response.headers.pop("date")
    first = fl.ImageFolder("s3://data/edited")
    assert [first[n]["image"] for n in range(3)] == [picture(n) for n in range(3)]
    server.put("data/edited/1.png", picture(9))
    source = fl.ImageFolder("s3://data/edited")
    s3.requests.clear()
    assert [source[n]["image"] for n in range(3)] == [picture(0), picture(9), picture(2)]
    assert [request.target for request in s3.requests] == ["/data/edited/1.png"]


def test_a_shard_that_is_replaced(s3, server, tmp_path):
    server.put("data/replaced.tar", write_shard(tmp_path / "a", samples([1])).read_bytes())
    source = fl.TarShards("s3://data/replaced.tar")
    server.put("data/replaced.tar", write_shard(tmp_path / "a", samples([2])).read_bytes())
    with pytest.raises(fl.DataError, match="changed on the server"):
        source[0]


def test_wrong_keys_are_refused_and_not_shown(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(fl.StorageError, match="SignatureDoesNotMatch") as caught:
        can_read()
    assert "wrong-secret" not in str(caught.value)
    assert KEY_ID not in str(caught.value)


def test_without_keys_only_public_buckets_are_read(s3, no_keys):
    assert numbers_in(fl.ImageFolder(f"s3://{PUBLIC_BUCKET}")) == [0]
    with pytest.raises(fl.StorageError, match=r"AccessDenied.*not signed"):
        can_read()
    assert not any("authorization" in request.headers for request in s3.requests)


def test_signing_can_be_turned_off(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "1")
    assert len(fl.ImageFolder(f"s3://{PUBLIC_BUCKET}")) == 1


def test_profiles(s3, no_keys, monkeypatch, tmp_path):
    credentials, config = tmp_path / "aws-credentials", tmp_path / "aws-config"
    credentials.write_text(f"# A remark\n[default]\n{KEYS}")
    assert can_read()

    monkeypatch.setenv("AWS_PROFILE", "my work")
    with pytest.raises(fl.StorageError, match='"my work" is in neither'):
        can_read()
    config.write_text("[profile 'my work']\nsso_session = corp\n")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "botocore", None)
        with pytest.raises(fl.StorageError, match=r"through sso_session.*install botocore"):
            can_read()

    config.write_text(
        f"[profile 'my work']\nregion=eu-west-3\nservices = own\n{KEYS}"
        f"[services own]\ns3 =\n  endpoint_url = {s3.url}\n"
    )
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert can_read()
    assert "/eu-west-3/s3/" in s3.requests[-1].headers["authorization"]


def test_keys_that_are_renewed_in_the_file(s3, no_keys, tmp_path):
    (tmp_path / "aws-credentials").write_text(f"[default]\n{KEYS.replace(SECRET_KEY, 'expired')}")
    (tmp_path / "list").write_text("s3://data/photos-2/dog/0.png 0\n")
    source = fl.ImageList(tmp_path / "list")
    with pytest.raises(fl.StorageError, match="SignatureDoesNotMatch"):
        source[0]
    (tmp_path / "aws-credentials").write_text(f"[default]\n{KEYS}")
    assert numbers_in(source) == [0]


def test_a_bucket_in_another_region(s3):
    moved = Message({"x-amz-bucket-region": "ap-south-1"}, status=301)
    s3.on_request = lambda r: None if "ap-south-1" in r.headers["authorization"] else moved
    assert can_read()
    assert sum("us-east-1" in r.headers["authorization"] for r in s3.requests) == 1


def test_a_token_is_signed_and_follows_no_redirect(s3, site, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a-token")
    url = site.put_shard("a.tar")
    s3.on_request = lambda _: Message({"location": url}, status=307)
    assert len(fl.TarShards("s3://data/a.tar")) == 20
    assert s3.requests[0].headers["x-amz-security-token"] == "a-token"
    assert ";x-amz-security-token," in s3.requests[0].headers["authorization"]
    sent_on = {name for request in site.proxy.requests for name in request.headers}
    assert sent_on == {"host", "user-agent", "accept", "range"}


def test_over_tls_with_a_private_authority(s3, server, monkeypatch, tmp_path):
    locations = f"""
        location / {{ proxy_pass {server.url}; proxy_set_header Host $http_host; }}
        location /plain/ {{ return 307 {server.url}; }}
    """
    with running(Nginx, tmp_path, tmp_path / "nginx", locations) as nginx:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", nginx.tls_url)
        with pytest.raises(fl.StorageError, match="not trusted"):
            can_read()
        monkeypatch.setenv("AWS_CA_BUNDLE", str(nginx.certificate))
        assert can_read()
        with pytest.raises(fl.StorageError, match="not encrypted"):
            fl.TarShards("s3://plain/a.tar")


@pytest.mark.parametrize(
    ("path", "count"), [("photos", 23), ("shards/deep/er", 5), ("list.txt", 1)]
)
def test_commands_tell_what_an_address_is(s3, run_program, path, count):
    done = run_program(sys.executable, "-m", "feedline", "index", f"s3://data/{path}")
    assert done.stdout.startswith(f"{count} files, 0 of them bad"), done.stderr
