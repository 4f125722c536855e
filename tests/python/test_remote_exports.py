"""Yolo and Voc on servers."""

import pickle
import shutil

import pytest

import feedline as fl
from exports import BOX, EXPORT, delivered, objects_of
from hub_server import hub
from media_files import write_files
from remote_support import (
    SECRET,
    loopback_only,
    running,
    site,
    slow_reads_are_expected,
    with_password,
)
from servers.seaweed import KEY_ID, SECRET_KEY, Seaweed

pytestmark = slow_reads_are_expected

FILES = {name: each.encode() if isinstance(each, str) else each for name, each in EXPORT.items()}
OBJECTS = [("a b.png", [("ant", BOX)]), ("empty.png", []), ("none.png", [])]


def assert_is_the_export(source):
    found = [(name.replace("%20", " "), objects) for name, objects in objects_of(source)]
    assert found == OBJECTS
    assert [each["boxes"].tolist() for each in delivered(source)] == [[BOX], [], []]


def test_over_http(site):
    for name, content in EXPORT.items():
        site.put(f"set/{name}", content)
    yaml = with_password(f"{site.url}/set/data.yaml")
    source = fl.Yolo(yaml, "val")
    assert_is_the_export(source)
    assert SECRET not in repr(source) + source.name(0)
    assert SECRET.encode() not in pickle.dumps(source)
    with pytest.raises(fl.ConfigError, match="HTTP cannot list a folder"):
        fl.Yolo(yaml)
    folders = f"{site.url}/set/images", f"{site.url}/set/Annotations"
    assert_is_the_export(fl.Voc(*folders, "val", classes=["ant"]))
    with pytest.raises(fl.ConfigError, match="Pass classes="):
        fl.Voc(*folders, "val")


def test_a_zip_archive_over_http(site, tmp_path):
    shutil.make_archive(site.root / "set", "zip", write_files(tmp_path / "set", EXPORT))
    url = with_password(site.publish(site.root / "set.zip"))
    assert_is_the_export(fl.Yolo(url))
    assert_is_the_export(fl.Voc(url))


def test_in_a_bucket(tmp_path, monkeypatch):
    with running(Seaweed, tmp_path) as server:
        for name, content in FILES.items():
            server.put(f"data/set/{name}", content)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        assert_is_the_export(fl.Yolo("s3://data/set"))
        assert_is_the_export(fl.Yolo("s3://data/set/data.yaml", "val"))
        assert_is_the_export(fl.Voc("s3://data/set", split="val"))
        write_files(tmp_path, {"local.yaml": EXPORT["data.yaml"]})
        assert_is_the_export(fl.Yolo(tmp_path / "local.yaml", root="s3://data/set"))


def test_on_the_hub(hub):
    hub.commit(FILES)
    source = fl.Yolo("hf://datasets/me/pets")
    assert_is_the_export(fl.Voc("hf://datasets/me/pets"))
    hub.commit(FILES | {"labels/a b.txt": b""})
    assert_is_the_export(pickle.loads(pickle.dumps(source)))
