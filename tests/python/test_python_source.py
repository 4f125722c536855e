"""Sources that users write in Python."""

import copy
import dataclasses
import errno
import pickle
import sys
import threading
import traceback
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from contents import rows
from listed import Listed, whole

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
FORMS = {
    "bytes": lambda path: Path(path).read_bytes(),
    "memoryview": lambda path: memoryview(Path(path).read_bytes()),
    "str": str,
    "Path": Path,
    "Pillow": lambda path: Image.open(path).copy(),
    "strided array": lambda path: np.asfortranarray(Image.open(path)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_image_gives_the_folders_batches(make_loader, photos, form):
    folder = fl.ImageFolder(photos)
    samples = [{**folder[i], "image": FORMS[form](folder.name(i))} for i in range(len(folder))]
    source = Listed(samples, image="image")
    assert rows(make_loader(source=source, shuffle=True)) == rows(make_loader(shuffle=True))


def test_images_of_every_mode_become_rgb():
    images = [Image.fromarray(PIXELS).convert(mode) for mode in ("L", "RGBA", "P", "CMYK", "1")]
    grey = PIXELS[..., 0]
    others = [grey, Image.fromarray(grey.astype(np.uint16) * 257)]
    found = whole(Listed({"image": image} for image in images + others), layout="NHWC")["image"]
    assert np.array_equal(found[:5], [np.asarray(image.convert("RGB")) for image in images])
    assert (found[5:] == grey[..., None]).all()


def test_a_declared_transform_maps_the_original_image_to_the_delivered_one():
    source = Listed([{"image": PIXELS}], image="image", moved="transform")
    [matrix] = whole(source, [fl.Resize((12, 4)), fl.RandomHorizontalFlip(1)])["moved"]
    assert matrix.tolist() == [[-0.5, 0, 4], [0, 2, 0], [0, 0, 1]]


def test_a_used_sources_pickle_names_nothing_private():
    source = Listed([{"label": 1}])
    whole(source)
    assert b"feedline._" not in pickle.dumps(source)
    assert whole(pickle.loads(pickle.dumps(source)))["label"] == [1]


def test_plain_fields_need_no_kind():
    def sample(i):
        numbers = {"label": i, "score": i / 2, "flag": i == 1, "pair": [i, 7]}
        arrays = {"half": np.full((2, 1), i, np.float16), "big": np.array(i, ">u4")}
        return {**numbers, **arrays, "text": f"né{i}", "raw": bytes(i)}

    data = whole(Listed(map(sample, range(3))))
    assert (data.pop("text"), data.pop("raw")) == (["né0", "né1", "né2"], [b"", b"\0", b"\0\0"])
    assert {name: (array.dtype.name, array[1].tolist()) for name, array in data.items()} == {
        "label": ("int64", 1),
        "score": ("float32", 0.5),
        "flag": ("bool", True),
        "pair": ("int64", [1, 7]),
        "half": ("float16", [[1], [1]]),
        "big": ("uint32", 1),
        "valid": ("bool", True),
    }


def test_text_is_a_list_in_every_form_of_a_batch(make_loader):
    batch = make_loader([], Listed([{"text": "a\udcff", "label": 1}])).peek()
    batch.record_stream(0)
    assert batch["text"] == dict(batch)["text"] == batch.to_torch()["text"] == ["a\udcff"]


def test_varying_lengths_are_padded():
    samples = [{"ids": ids, "tags": ids} for ids in ([], [4, 5], [6])]
    ids, tags = fl.Field("array", dtype="int32", varying=True), fl.Field("label", varying=True)
    data = whole(Listed(samples, ids=ids, tags=tags))
    assert (data["ids"].dtype, data["ids"].tolist()) == (np.int32, [[0, 0], [4, 5], [6, 0]])
    assert data["tags"].tolist() == [[-1, -1], [4, 5], [6, -1]]
    assert data["ids_count"].tolist() == [0, 2, 1]


def test_boxes_masks_and_tied_fields_move_with_the_image():
    mask = PIXELS[..., 0] // 64
    samples = [
        {"image": PIXELS, "mask": Image.fromarray(mask), "boxes": [], "labels": []},
        {"image": PIXELS, "mask": mask, "boxes": [[0, 0, 0, 0], [1, 2, 4, 5]], "labels": [8, 9]},
    ]
    labels = fl.Field("label", per_box=True)
    source = Listed(samples, image="image", mask="mask", boxes="boxes", labels=labels)
    data = whole(source, [fl.RandomHorizontalFlip(1), fl.SanitizeBoundingBoxes()])
    assert data["boxes"].tolist() == [[[0, 0, 0, 0]], [[4, 2, 7, 5]]]
    assert data["labels"].tolist() == [[-1], [9]]
    assert data["mask"].dtype == np.int64
    assert (data["mask"] == mask[:, ::-1]).all()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"label": 0.5}, "int64, which cannot hold"),
        ({"label": np.nan}, "int64, which cannot hold"),
        ({"label": "cat"}, "should hold numbers"),
        ({"label": None}, "should hold numbers"),
        ({"small": [300]}, "uint8, which cannot hold"),
        ({"small": [1, 2]}, "varying=True"),
        ({"small": [[1], [1, 2]]}, "no array of numbers"),
        ({"text": 5}, "should be a string"),
        ({"image": PIXELS / 255}, "float64, and should be uint8"),
        ({"image": PIXELS.transpose(2, 0, 1)}, r"\(3, 6, 8\)"),
        ({"image": Image.new("F", (8, 6))}, "no agreed white"),
        ({"image": "no/such.jpg"}, "No such file"),
        ({"extra": 1}, "every sample must have"),
    ],
)
def test_a_sample_that_differs_from_the_first_is_never_misread(change, complaint):
    good = {"image": PIXELS, "label": 1, "small": np.ones(1, np.uint8), "text": ""}
    with pytest.raises(fl.DataError, match=f"sample 1: .*{complaint}"):
        whole(Listed([good, {**good, **change}], image="image"))


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (Listed([(PIXELS, 1)]), "must be a dict"),
        (Listed([{"img": PIXELS}], image="image"), r"kinds names \['image'\]"),
        (Listed([{"image": PIXELS}], image="picture"), "kind must be one of"),
        (Listed([{"meta": {"a": 1}}]), '"meta" should hold numbers'),
        (Listed([{0: 1}]), "must be strings"),
        (Listed([]), "no samples"),
        (type("Endless", (fl.Source,), {"__getitem__": None})(), "must define __len__"),
    ],
)
def test_a_wrong_source_is_refused_at_once(source, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        fl.Loader(source, batch_size=1)


@pytest.mark.parametrize(("kind", "bad"), [(ValueError, 0), (StopIteration, 2), (SystemExit, 3)])
def test_an_exception_is_the_cause_at_its_batch(make_loader, kind, bad):
    class Named(Listed):
        def name(self, index):
            return f"row {index}"

    raised = kind("oh")
    batches = iter(
        make_loader([], Named(raised if i == bad else {"n": i} for i in range(4)), batch_size=1)
    )
    assert [next(batches).size for _ in range(bad)] == [1] * bad
    with pytest.raises(
        fl.DataError, match=rf"row {bad} \(sample {bad}\): {kind.__name__}: oh"
    ) as e:
        next(batches)
    assert e.value.__cause__ is raised
    assert traceback.extract_tb(raised.__traceback__)[-1].name == "__getitem__"
    assert len(list(batches)) == 3 - bad


@pytest.mark.parametrize(
    "outage",
    [
        OSError(errno.EIO, "Input/output error"),
        OSError(errno.ESTALE, "Stale file handle"),
        OSError(errno.EHOSTDOWN, "Host is down", "records"),
        OSError(errno.ECONNRESET, "Connection reset by peer", "records"),
        fl.StorageError("the server is down"),
    ],
    ids=str,
)
def test_failed_storage_is_no_bad_sample(make_loader, outage):
    source = Listed([{"label": 0}, outage])
    batches = iter(make_loader([], source, on_error="replace", prefetch=1))
    with pytest.raises(fl.StorageError, match="sample 1"):
        next(batches)
    source.samples[1] = {"label": 1}
    assert next(batches)["label"].to_numpy().tolist() == [0, 1]


def test_one_unreachable_host_is_a_bad_sample(make_loader):
    source = Listed([{"label": 0}, OSError(errno.EHOSTUNREACH, "No route to host")])
    with pytest.warns(fl.FeedlineWarning, match="No route"):
        [batch] = make_loader([], source, on_error="replace")
    assert batch["valid"].to_numpy().tolist() == [True, False]


def test_a_source_that_always_raises_shows_why():
    for kinds in ({}, {"label": "label"}):
        with pytest.raises(fl.DataError, match="KeyError") as caught:
            whole(Listed([KeyError("typo")] * 3, **kinds))
        assert isinstance(caught.value.__cause__, KeyError)


@dataclasses.dataclass(frozen=True)
class Squares(fl.Source):
    fingerprint: object = None
    name = "squares"

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return {"label": index**2}


def test_a_source_in_use_can_be_copied_and_pickled(make_loader):
    source = Squares()
    make_loader([], source).peek()
    for twin in (copy.copy(source), copy.deepcopy(source), pickle.loads(pickle.dumps(source))):
        assert whole(twin)["label"].tolist() == [0, 1, 4, 9, 16, 25]


def test_a_fingerprint_tells_data_sets_apart(make_loader):
    state = make_loader([], Squares("v1")).state_dict()
    make_loader([], Squares(lambda: b"v1")).load_state_dict(state)
    for other in ("v2", -1, None):
        with pytest.raises(fl.ConfigError, match="another data set"):
            make_loader([], Squares(other)).load_state_dict(state)


def test_it_works_inside_our_sources(make_loader):
    joined = fl.Concat([fl.Subset(Squares(), [5, 2]), Listed([{"label": -1}])])
    source = fl.Zip([joined, Listed({"text": text} for text in "abc")])
    data = whole(source)
    assert (data["label"].tolist(), data["text"]) == ([25, 4, -1], ["a", "b", "c"])
    assert source[1] == {"label": 4, "text": "b"}
    assert "takes the GIL" in make_loader([], source).explain()
    assert "GIL" not in make_loader().explain()


def test_classes_may_be_assigned_and_reach_our_sources():
    source = Listed([{"label": 0}])
    assert source.classes == []
    source.classes = ["ant", "bee"]
    assert fl.Subset(source, [0]).classes == ["ant", "bee"]


def test_our_sources_can_be_indexed(photos):
    folder = fl.ImageFolder(photos)
    assert folder[-1] == {"image": Path(folder.name(22)).read_bytes(), "label": 2}
    assert len(list(folder)) == 23
    with pytest.raises(TypeError, match="Subset"):
        folder[:2]


def test_a_subclass_of_our_sources_is_heard(make_loader, photos):
    class Shifted(fl.ImageFolder):
        def __getitem__(self, index):
            sample = super().__getitem__(index)
            return {**sample, "label": sample["label"] + 10}

    expected = [(index, label + 10, pixels) for index, label, pixels in rows(make_loader())]
    assert rows(make_loader(source=Shifted(photos))) == expected


def test_slow_reads_run_side_by_side(make_loader):
    readers, overlapped = set(), threading.Event()

    class Remote(Listed):
        thread_safe = True

        def __getitem__(self, index):
            readers.add(index)
            if len(readers) > 1:
                overlapped.set()
            threading.Event().wait(0.001)
            assert index < 4 or overlapped.wait(60)
            readers.discard(index)
            return {"label": index}

    assert (
        make_loader([], Remote(range(32)), batch_size=32, threads=4, prefetch=1).peek().size == 32
    )


def test_a_threads_own_state_lasts_from_sample_to_sample(make_loader):
    local, opened = threading.local(), []

    class Handles(Listed):
        def __getitem__(self, index):
            if not hasattr(local, "handle"):
                local.handle = opened.append(threading.get_ident())
            return {"label": index}

    assert len(list(make_loader([], Handles(range(100))))) == 20
    assert len(opened) == len(set(opened))


def test_the_benchmark_runs(run_program, photos):
    script = Path(__file__).parents[2] / "bench"
    done = run_program(
        sys.executable, script, "python-source", photos, "--quick", "--batch-size", 4
    )
    assert done.stdout.count("0.85 or more") == 2, done.stderr
