"""Wrong arguments and bad samples."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from torchvision.transforms import v2

import feedline as fl


def test_all_errors_share_a_base():
    assert all(
        issubclass(kind, fl.Error) for kind in (fl.ConfigError, fl.DataError, fl.DeviceError)
    )
    assert issubclass(fl.ConfigError, ValueError)


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("batch_size", [0, -1, 2.0, "4", None, True, 2**40]),
        ("shuffle", [1, None, "yes", "\udc80"]),
        ("seed", [-1, 2**64, 0.5, "7"]),
        ("last_batch", ["keep", True, None]),
        ("rank", [-1, 1, "0"]),
        ("world_size", [0, 2, 1.0]),
        ("distributed", [1, "True"]),
        ("device", ["gpu", "cuda:", "cuda:-1", "", 0, None, [], ["cpu", "cuda"], ["auto", "auto"]]),
        ("layout", ["CHW", 0, b"NCHW"]),
        ("threads", [0, -2, 10**6, 1.5]),
        ("prefetch", [0, 10**6, "2"]),
        ("source", ["a/path", [1, 2], fl.Source()]),
    ],
)
def test_a_wrong_option_is_named(make_loader, option, values):
    for value in values:
        with pytest.raises(fl.ConfigError, match=option):
            make_loader(**{option: value})


@pytest.mark.parametrize(
    "ops",
    [
        fl.CenterCrop(4),
        {fl.CenterCrop(4)},
        [fl.RandomHorizontalFlip],
        [fl.Op()],
        [None],
        [v2.CenterCrop(4)],
        v2.Compose([v2.CenterCrop(4)]),
    ],
    ids=lambda ops: type(ops).__name__,
)
def test_what_is_no_list_of_ops_is_refused(make_loader, ops):
    with pytest.raises(fl.ConfigError, match="Feedline's"):
        make_loader(ops)


def test_habits_from_pytorch_are_told_the_way(make_loader):
    with pytest.raises(fl.ConfigError, match=r"feedline\.CenterCrop"):
        make_loader([v2.CenterCrop(4)])
    with pytest.raises(fl.ConfigError, match="leave torchvision's ToImage out"):
        make_loader([v2.ToImage()])
    with pytest.raises(TypeError, match=r'Loader has no drop_last\. Pass last_batch="drop"'):
        make_loader(drop_last=True)


@pytest.mark.parametrize(
    ("op", "valid", "argument", "values"),
    [
        (fl.CenterCrop, {}, "size", [0, -1, 2.5, "8", None, (), (1, 2, 3), {4, 5}, 10**9, 10**30]),
        (fl.Resize, {}, "size", [0, None, (4, 0), True]),
        (fl.Resize, {"size": 8}, "max_size", [8, 0, 9.5]),
        (fl.Resize, {"size": (8, 8)}, "max_size", [20]),
        (fl.Resize, {"size": 8}, "interpolation", ["hamming", 4, 9, True, None]),
        (fl.Resize, {"size": 8}, "antialias", [None, 1]),
        (fl.RandomResizedCrop, {"size": 8}, "scale", [0.5, (1, 0.5), (-1, 1), (0, np.nan)]),
        (fl.RandomResizedCrop, {"size": 8}, "ratio", [(0, 1), (1, np.inf), ("1", "2")]),
        (fl.RandomCrop, {"size": 8}, "padding", [-1, (1, 2, 3), 0.5]),
        (fl.RandomCrop, {"size": 8}, "fill", [256, -1, (1, 2), 0.5]),
        (fl.RandomCrop, {"size": 8}, "padding_mode", ["wrap"]),
        (fl.RandomHorizontalFlip, {}, "p", [-0.1, 1.1, np.nan, "0.5", None, 10**400]),
        (fl.RandomVerticalFlip, {}, "p", [2]),
        (fl.Normalize, {"std": 1}, "mean", [(0, 0), np.nan, None, [[0], [0], [0]]]),
        (fl.Normalize, {"mean": 0}, "std", [0, (1, 0, 1), np.inf]),
        (fl.Normalize, {"mean": 0, "std": 1}, "dtype", ["uint8", "half", np.float64, None]),
    ],
)
def test_a_wrong_argument_of_an_op_is_named(op, valid, argument, values):
    for value in values:
        with pytest.raises(fl.ConfigError, match=rf"\b{argument}\b"):
            op(**valid, **{argument: value})


@pytest.mark.parametrize("root", [None, 3, ["a"], "a\0b", "\ud800"], ids=ascii)
def test_what_is_no_path_is_refused(root):
    with pytest.raises(fl.ConfigError, match="root"):
        fl.ImageFolder(root)


@pytest.mark.parametrize(
    "classes",
    ["ant", 3, [0, 1, 2], {"ant", "bee", "cat"}, {"ant": 2, "bee": 1, "cat": 0}, ["ant", "ant"]],
)
def test_what_is_no_list_of_classes_is_refused(photos, classes):
    with pytest.raises(fl.ConfigError, match="classes"):
        fl.ImageFolder(photos, classes)


@pytest.mark.parametrize("number", [-1, 1.0, None, 2**63])
def test_wrong_epochs_and_indices(make_loader, number):
    loader = make_loader()
    with pytest.raises(fl.ConfigError, match="epoch"):
        loader.set_epoch(number)
    with pytest.raises(fl.ConfigError, match=r"index|no sample"):
        loader.source.name(number)


def test_a_mean_in_levels_warns():
    with pytest.warns(fl.FeedlineWarning, match="0 to 255"):
        fl.Normalize((124, 116, 104), (58, 57, 57))


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_bad_file_takes_the_place_of_its_batch(make_loader, photos, tmp_path, damage):
    source = fl.ImageFolder(shutil.copytree(photos, tmp_path / "copy"))
    damage(Path(source.name(7)))
    loader = make_loader(source=source)
    for _ in range(2):
        batches = iter(loader)
        assert next(batches).indices[0] == 0
        with pytest.raises(fl.DataError):
            loader.peek()
        with pytest.raises(fl.DataError) as caught:
            next(batches)
        assert [batch.indices[0] for batch in batches] == [10, 15, 20]

    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.name, error.index) == (source.name(7), 7)
        assert error.cause
        assert all(part in str(error) for part in (error.name, "sample 7", error.cause))


def test_differing_sizes_name_the_op_to_add(make_loader):
    with pytest.raises(fl.Error, match="Resize"):
        next(iter(make_loader([])))


def test_an_image_too_small_to_crop_names_the_way_out(make_loader):
    with pytest.raises(fl.DataError, match="pad_if_needed"):
        next(iter(make_loader([fl.RandomCrop(1000)])))
