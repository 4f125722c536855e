"""Zip archives on a server."""

import pickle

import pytest

import feedline as fl
from remote_support import (
    SECRET,
    loopback_only,
    shuffled_crops,
    site,
    slow_reads_are_expected,
    with_password,
)
from zips import IMAGES, LIST, SPLITS, coco_json, files_of, numbered, write_zip

pytestmark = slow_reads_are_expected


def test_a_remote_sample_is_one_request(site, photos):
    path = write_zip(site.root / "a.zip", files_of(photos, "photos/"))
    address = site.publish(path)
    source = fl.ImageFolder(address)
    assert len(site.proxy.requests) == 2
    assert source.name(0) == f"{address}/ant/00.jpg"
    assert len(site.requests_during(lambda: list(source))) == 23
    assert site.requests_during(lambda: list(source)) == []
    assert shuffled_crops(source) == shuffled_crops(fl.ImageFolder(photos))

    uncached = fl.ImageFolder(address, cache_limit=0)
    site.put("a.zip", path.read_bytes() + b"more")
    with pytest.raises(fl.DataError, match="changed on the server"):
        uncached[0]
    with pytest.raises(fl.ConfigError, match=r"the server has no archive .*/b\.zip$"):
        fl.ImageFolder(f"{site.url}/b.zip/train")


def test_credentials_reach_the_archive_and_no_pickle(site):
    files = [*SPLITS, *IMAGES, *numbered("masks/0.png", "masks/1.png", "masks/2.png")]
    files += [("my list.csv", LIST), ("boxes.json", coco_json(["ant"]))]
    address = site.publish(write_zip(site.root / "a.zip", files))

    def inside(path):
        return with_password(f"{address}/{path}")

    sources = [
        fl.ImageFolder(inside("val")),
        fl.ImageList(inside("my list.csv")),
        fl.Coco(inside("images"), inside("boxes.json")),
        fl.SegmentationFolder(inside("images"), inside("masks")),
    ]
    assert sources[0].labels.tolist() == [2]
    for source in sources:
        assert source[0]["image"].startswith(b"\x89PNG")
        assert SECRET not in f"{source!r} {source.name(0)} {pickle.dumps(source)}"
    assert all(request.target == f"/a.zip?token={SECRET}" for request in site.proxy.requests)
