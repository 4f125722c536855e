import os
import pickle
import shutil
import threading
import time
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import feedline as fl
from contents import columns, resumes_on

DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


def noise(shape, dtype="u1", seed=0):
    numbers = np.random.default_rng(seed).integers(0, 2 if dtype == "?" else 120, shape)
    return (numbers * (1 + 2j) if np.dtype(dtype).kind == "c" else numbers).astype(dtype)


def saved(folder, array, name="x.npy"):
    np.save(folder / name, array)
    return folder / name


def assert_delivers(given, array):
    """Both in runs of rows and, beside text, row by row."""
    for beside in ({}, {"note": [""] * len(array)}):
        for shuffle in (False, True):
            got = columns(fl.Arrays(x=given, **beside), shuffle=shuffle)
            assert got["x"].dtype == array.dtype.newbyteorder("=")
            assert got["x"].shape == array.shape
            assert_array_equal(got["x"], array[got["indices"]])


def random_view(array, random):
    """Transposed, and sliced with steps of either sign."""
    view = array.transpose(random.permutation(array.ndim))
    steps = random.choice([1, 1, 1, 2, 3, -1, -2], array.ndim)
    return view[tuple(slice(None, None, step) for step in steps)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_order_and_byte_order(tmp_path, dtype):
    for byte_order in "<>":
        for order in "CF":
            array = noise((9, 5, 4), dtype).astype(np.dtype(dtype).newbyteorder(byte_order), order)
            assert_delivers(array, array)
            assert_delivers(saved(tmp_path, array), array)


@pytest.mark.parametrize("seed", range(40))
def test_strided_views_of_memory_and_of_a_memmap(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 11, random.integers(1, 5))
    array = noise(shape, random.choice(["u1", "<i2", ">f4", "<f8", ">c16"]), seed)
    for whole in (array, np.load(saved(tmp_path, array), "r")):
        view = random_view(whole, np.random.default_rng(seed))
        assert_delivers(view, view)


def test_odd_arrays():
    records = np.zeros(9, [("flag", "u1"), ("value", "f8")])
    records["value"] = np.arange(9)
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(20), 6)
    broadcast = np.broadcast_to(np.arange(3), (9, 2, 3))
    for array in (records["value"], windows, broadcast, np.frombuffer(bytes(range(9)), "u1")):
        assert_delivers(array, array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_of_npy(tmp_path, version):
    array = noise((9, 30), "f4")
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    assert_delivers(tmp_path / "x.npy", array)


def test_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.randn(5, 9, requires_grad=True).T
    assert_delivers(tensor, tensor.detach().numpy())
    source = pickle.loads(pickle.dumps(fl.Arrays(x=tensor.bfloat16())))
    with fl.Loader(source, batch_size=9) as loader:
        assert torch.equal(loader.peek().to_torch()["x"], tensor.bfloat16())
    for unusable in (torch.eye(3).to_sparse(), torch.empty(3, device="meta")):
        with pytest.raises(fl.ConfigError, match="dense, in host memory"):
            fl.Arrays(x=unusable)


def test_lists():
    words = ["", "cat", "猫\0"]
    got = columns(fl.Arrays(a=words, b=np.array(["x", "yy", "é"]), c=[b"\xff"] * 3, d=[1, 2, 3]))
    assert (got["a"], got["b"], got["c"]) == (words, ["x", "yy", "é"], [b"\xff"] * 3)
    assert got["d"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(("given", "delivered"), [("u1", "i8"), (">i4", "i8"), ("f4", "f4")])
def test_an_integer_label_is_int64(given, delivered):
    labels = noise(20, given)
    got = columns(fl.Arrays(label=labels))["label"]
    assert got.dtype == delivered
    assert_array_equal(got, labels)


def test_a_label_beyond_int64_is_a_bad_sample():
    with pytest.raises(fl.DataError, match="too large for int64") as raised:
        columns(fl.Arrays(label=np.array([1, 2**63, 3], "u8")))
    assert raised.value.index == 1


@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_ops_work_on_an_image(channels):
    pixels = noise((9, 6, 8, *channels))
    got = columns(fl.Arrays(image=pixels), [fl.CenterCrop(4), fl.RandomHorizontalFlip(1.0)])
    assert_array_equal(got["image"], pixels.reshape(9, 6, 8, -1)[:, 1:5, 5:1:-1])


def test_channels_first_is_an_image_once_transposed():
    pixels = noise((9, 3, 10, 12))
    assert_array_equal(columns(fl.Arrays(image=pixels))["image"], pixels)
    got = columns(fl.Arrays(image=pixels.transpose(0, 2, 3, 1)), [fl.CenterCrop(8)], layout="NCHW")
    assert_array_equal(got["image"], pixels[:, :, 1:9, 2:10])


def test_masks_and_boxes_move_with_the_image():
    pixels, masks = noise((9, 6, 8, 3)), noise((9, 2, 6, 8), "?")
    source = fl.Arrays(
        boxes=np.tile([[0, 0, 1, 1], [3, 2, 5, 4]], (9, 1, 1)),
        labels=np.tile(np.uint8([5, 6]), (9, 1)),
        image=pixels,
        mask=pixels[..., :1],
        masks=masks,
    )
    ops = [fl.CenterCrop(4), fl.RandomHorizontalFlip(1.0), fl.SanitizeBoundingBoxes()]
    got = columns(source, ops)
    assert_array_equal(got["mask"], got["image"][..., 0].astype("i8"), strict=True)
    assert_array_equal(got["masks"], masks[:, 1:, 1:5, 5:1:-1].astype("u1"), strict=True)
    assert got["boxes"].tolist() == [[[1, 1, 3, 3]]] * 9
    assert got["labels"].tolist() == [[6]] * 9


def test_a_mask_for_tokens_stays_as_it_is():
    attention = noise((9, 77), "?")
    got = columns(fl.Arrays(image=noise((9, 6, 8, 3)), mask=attention), [fl.CenterCrop(4)])
    assert_array_equal(got["mask"], attention, strict=True)


def test_memory_is_read_in_place():
    array = np.zeros((4, 9)).T
    source = fl.Arrays(x=array)
    array[:] = 7
    assert (columns(source)["x"] == 7).all()


def test_an_array_lives_as_long_as_its_loader_and_no_longer():
    array = np.arange(90)
    watch, held = weakref.ref(array), [fl.Loader(fl.Arrays(x=array), batch_size=90)]
    del array
    assert held[0].peek()["x"].to_numpy().tolist() == list(range(90))
    assert watch() is not None
    dropper = threading.Thread(target=held.clear)
    dropper.start()
    dropper.join()
    deadline = time.monotonic() + 60
    while watch() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert watch() is None


def test_exit_while_a_daemon_thread_makes_and_drops_loaders(run_python):
    code = """
        import threading, numpy as np, feedline as fl
        started = threading.Event()
        def churn():
            while True:
                next(iter(fl.Loader(fl.Arrays(x=np.ones((999, 99))), batch_size=9)))
                started.set()
        kept = fl.Loader(fl.Arrays(x=np.ones((999, 99))), batch_size=9)
        threading.Thread(target=churn, daemon=True).start()
        started.wait()
    """
    run_python(code, quiet=True)


@pytest.mark.parametrize("open_file", [str, lambda path: np.load(path, "r")[:, 1:]])
def test_a_file_that_shrinks_is_a_bad_sample(tmp_path, open_file):
    path = saved(tmp_path, noise((20, 5000)))
    source = fl.Arrays(x=open_file(path))
    os.truncate(path, 128 + 15 * 5000)
    with pytest.raises(fl.DataError, match=r"x\.npy.*changed"):
        columns(source)


def test_a_memmap_that_differs_from_its_path(tmp_path):
    array = noise((9, 40))
    private = np.load(saved(tmp_path, array), "c")
    private[3] = 255
    assert_delivers(private, private)
    replaced = np.load(tmp_path / "x.npy", "r")
    (tmp_path / "x.npy").unlink()
    saved(tmp_path, array + 1)
    assert_delivers(replaced, array)


def test_pickles_hold_the_paths_of_files(tmp_path, monkeypatch):
    array = noise((9, 5000))
    monkeypatch.chdir(tmp_path)
    source = fl.Arrays(a=saved(tmp_path, array).name, b=np.load("x.npy", "r")[::-1], c=["t"] * 9)
    pickled = pickle.dumps(source)
    monkeypatch.chdir("/")
    assert len(pickled) < 5000
    copy = pickle.loads(pickled)
    assert repr(copy) == "Arrays(a, b, c): 9 rows"
    assert_array_equal(columns(copy)["a"], array)
    assert_array_equal(columns(copy)["b"], array[::-1])


def test_a_state_resumes_on_the_same_values_however_stored(tmp_path):
    array = noise((200, 30), "i4")
    source = fl.Arrays(x=array)
    assert resumes_on(source, fl.Arrays(x=shutil.copy(saved(tmp_path, array), tmp_path / "y.npy")))
    assert resumes_on(source, fl.Arrays(x=array.astype(">i4", "F")))
    assert not resumes_on(source, fl.Arrays(x=array[::-1]))
    assert not resumes_on(source, fl.Arrays(y=array))


class Unpickled:
    def __init__(self, trace):
        self.trace = trace

    def __reduce__(self):
        return os.mkdir, (self.trace,)


def test_object_arrays_are_refused_and_never_unpickled(tmp_path):
    objects = np.array([Unpickled(tmp_path / "trace")])
    for given in (objects, saved(tmp_path, objects)):
        with pytest.raises(fl.ConfigError, match="Python objects"):
            fl.Arrays(x=given)
    assert not (tmp_path / "trace").exists()


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "not a regular file|folder|directory"),
        (lambda path: path.touch(), r"no \.npy file"),
        (lambda path: np.save(path, np.ones(99)) or os.truncate(path, 900), "cut short"),
        (lambda path: np.save(path, np.ones(99)) or os.truncate(path, 50), "header is damaged"),
        (lambda path: np.save(path, 3), "single number"),
        (lambda path: np.save(path, ["a"]), "holds strings"),
        (lambda path: np.save(path, np.zeros(3, "u1,f4")), "holds records"),
        (lambda path: np.save(path, np.zeros(3, "M8[s]")), "plain numeric"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, complaint):
    write(tmp_path / "x.npy")
    with pytest.raises(fl.ConfigError, match=rf"x\.npy: .*({complaint})"):
        fl.Arrays(x=tmp_path / "x.npy")


def test_an_archive_is_passed_as_its_arrays(tmp_path):
    np.savez(tmp_path / "x.npz", a=np.arange(9))
    with pytest.raises(fl.ConfigError, match=r"Arrays\(\*\*numpy.load"):
        fl.Arrays(x=tmp_path / "x.npz")
    with np.load(tmp_path / "x.npz") as archive:
        assert columns(fl.Arrays(**archive))["a"].tolist() == list(range(9))


IMAGES = np.zeros((2, 4, 5, 3), "u1")


@pytest.mark.parametrize(
    ("named", "complaint"),
    [
        ({}, "at least one"),
        ({"a": [1], "b": [1, 2]}, '"a" has 1 rows and "b" has 2'),
        ({"a": 3}, "an array, a list or the path"),
        ({"a": [[1], [1, 2]]}, "rows of one shape"),
        ({"a": ["x", 2]}, "row 1 is 2"),
        ({"a": ["\ud800"]}, "not valid Unicode"),
        ({"a": np.zeros(2, "M8[s]")}, "datetime64"),
        ({"image": IMAGES, "mask": np.zeros((2, 5, 4), int)}, r"integers of shape \(4, 5\)"),
        ({"image": IMAGES, "mask": np.zeros((2, 4, 5))}, "rename it"),
        ({"image": IMAGES, "boxes": np.zeros((2, 3, 5))}, r"\(boxes, 4\)"),
        ({"image": IMAGES, "boxes": np.zeros((2, 3, 4)), "labels": [1, 2]}, "each of the 3 boxes"),
    ],
)
def test_wrong_arguments(named, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        fl.Arrays(**named)
