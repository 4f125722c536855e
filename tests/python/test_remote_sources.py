"""Coco, Arrays and Tokens over HTTP, and remote sources beside Python ones."""

import copy
import io
import json
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_equal

import feedline as fl
from contents import columns, resumes_on
from remote_support import (
    PROMPTLY,
    SECRET,
    loopback_only,
    promptly,
    site,
    slow_reads_are_expected,
    stored_bytes,
    with_password,
)
from servers.proxy import Message
from shards import picture

pytestmark = slow_reads_are_expected

NUMBERS = np.arange(600, dtype=np.uint16).reshape(20, 30)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def coco_file(categories=("ant", "bee")):
    # Every other image has no stated size, and must be looked at.
    images = [{"id": n, "file_name": f"{n} .png"} for n in range(20)]
    images[::2] = [image | {"height": 4, "width": 4} for image in images[::2]]
    boxes = [{"image_id": n, "category_id": 1, "bbox": [0, 0, 2, 1 + n % 3]} for n in range(20)]
    named = [{"id": id, "name": name} for id, name in enumerate(categories, 1)]
    return json.dumps({"images": images, "annotations": boxes, "categories": named})


@pytest.fixture(params=["coco", "arrays", "tokens"])
def make(request, site):
    """Opens the site's data. `place` gives the path or the address of a file there."""
    for number in range(20):
        site.put(f"images/{number} .png", picture(number, "PNG", (4, 4)))
    site.put("boxes.json", coco_file())
    site.put("x.npy", npy(NUMBERS))
    site.put("label.npy", npy(np.arange(20)))
    site.put("0.bin", NUMBERS[:10].tobytes())
    site.put("1.bin", NUMBERS[10:].tobytes())

    def make(place=lambda name: f"{site.url}/{name}", **options):
        if request.param == "coco":
            return fl.Coco(place("images"), place("boxes.json"), **options)
        if request.param == "tokens":
            return fl.Tokens(place("{0..1}.bin"), 30, "uint16", **options)
        return fl.Arrays(x=fl.Arrays.npy(place("x.npy"), **options), label=place("label.npy"))

    return make


def everything(source, **options):
    return columns(source, **{"batch_size": 5, "shuffle": True, "reads_in_flight": 8, **options})


def test_a_source_gives_what_its_local_copy_does(make, site):
    remote, local = make(cache_limit=0), make(lambda name: site.root / name)
    assert_equal(everything(remote), everything(local))
    assert_equal(everything(remote, reads_in_flight=0), everything(local))
    assert_equal(everything(pickle.loads(pickle.dumps(remote))), everything(local))
    assert resumes_on(local, remote)


def test_a_second_epoch_comes_from_the_disk_cache_unless_that_is_off(make, site):
    cached, uncached = make(), make(cache_limit=0)
    everything(cached)
    assert not site.requests_during(lambda: everything(cached))
    assert len(site.requests_during(lambda: everything(uncached))) >= 20


def test_credentials_are_sent_and_never_shown(make, site, tmp_path):
    source = make(lambda name: with_password(f"{site.url}/{name}"), cache_limit=0)
    sent = site.requests_during(lambda: everything(copy.deepcopy(source)))
    assert all("authorization" in request.headers for request in sent)
    assert sent
    pickled = pickle.dumps(source)
    assert SECRET not in f"{source!r} {vars(source)} {source.name(0)} {pickled!r}"
    assert SECRET.encode() not in stored_bytes(tmp_path / "cache")
    with pytest.raises(fl.ConfigError, match="left out of the pickle"):
        pickle.loads(pickled)[0]

    site.proxy.on_request = lambda _: Message({}, status=404)
    for fail in (lambda: source[3], lambda: make(lambda name: with_password(f"{site.url}/{name}"))):
        with pytest.raises(fl.Error, match="no such object") as caught:
            fail()
        assert SECRET not in str(caught.value)


def test_data_that_changes_on_the_server_is_an_error(make, site):
    source = make(cache_limit=0)
    source[3]
    site.put("images/3 .png", picture(9, "PNG", (4, 4)))
    site.put("x.npy", npy(NUMBERS + 1))
    site.put("0.bin", NUMBERS[10:].tobytes())
    with pytest.raises(fl.DataError, match="has changed"):
        source[3]


def test_the_timeout_applies(make, site):
    source = make(cache_limit=0, timeout=2)
    site.proxy.on_request = lambda _: "503"
    with pytest.raises(fl.StorageError, match="has failed for 2 s"):
        everything(source)


class Wrapper(fl.Source):
    def __init__(self, inner):
        self.inner = inner

    def __len__(self):
        return len(self.inner)

    def __getitem__(self, index):
        return {"fields": len(self.inner[index]) if index % 5 == 3 else 0}


@pytest.mark.parametrize("wrap", [lambda source: source, Wrapper])
def test_reads_of_a_failing_server_end_with_the_close(site, wrap):
    remote = fl.Arrays.npy(site.put("x.npy", npy(NUMBERS)), cache_limit=0, timeout=4 * PROMPTLY)
    source, asked = wrap(fl.Arrays(x=remote)), threading.Event()
    site.proxy.on_request = lambda _: asked.set() or "503"
    loader = fl.Loader(source, batch_size=5, reads_in_flight=4)
    assert asked.wait(PROMPTLY)
    with promptly():
        loader.close()


def test_arrays_are_downloaded_from_a_server_that_gives_no_ranges(site):
    site.proxy.on_request = lambda request: request.headers.pop("range", None) and None
    source = fl.Arrays(x=site.put("x.npy", npy(NUMBERS)))
    assert not site.requests_during(lambda: assert_equal(columns(source)["x"], NUMBERS))


def test_a_split_takes_the_classes_of_the_training_file_on_the_server(site):
    site.put("train.json", coco_file(["ant", "bee"]))
    val = fl.Coco(site.url, with_password(site.put("val.json", coco_file(["bee", "ant"]))))
    assert val.classes == ["N/A", "ant", "bee"]


class Labels(fl.Source):
    def __init__(self, sample):
        self.sample = sample
        self.kinds = {"image": "image"} if "image" in sample else {}

    def __len__(self):
        return 20

    def __getitem__(self, index):
        return self.sample


@pytest.mark.parametrize("kind", ["zip", "concat"])
def test_the_trainer_runs_while_the_other_part_of_a_python_source_waits(site, kind):
    remote = fl.TarShards(site.put_shard("a.tar"), cache_limit=0, timeout=PROMPTLY)
    if kind == "zip":
        source = fl.Zip([Labels({"weight": 1.0}), remote])
    else:
        source = fl.Concat([remote, Labels({"image": picture(0), "label": 0})])
    # The server answers only once this thread has run Python during the wait.
    asked, trainer_ran = threading.Event(), threading.Event()

    def hold(_):
        asked.set()
        trainer_ran.wait()

    site.proxy.on_request = hold
    with fl.Loader(source, batch_size=2, reads_in_flight=4) as loader:
        asked.wait(4 * PROMPTLY)
        trainer_ran.set()
        assert next(iter(loader)).to_numpy()["label"].tolist() == [0, 1]
