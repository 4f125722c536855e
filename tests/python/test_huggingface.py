"""Data sets of the datasets package, from local files only."""

import os
import pickle
import re

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from contents import rows
from listed import whole
from zips import files_of, write_zip

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
datasets = pytest.importorskip("datasets")


@pytest.fixture(scope="module")
def by_path(photos):
    folder = fl.ImageFolder(photos)
    columns = {
        "image": [folder.name(index) for index in range(23)],
        "label": [int(sample["label"]) for sample in folder],
    }
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=folder.classes)}
    return datasets.Dataset.from_dict(columns).cast(datasets.Features(features))


@pytest.fixture(scope="module")
def from_parquet(by_path, photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    stored = [{"bytes": sample["image"], "path": None} for sample in fl.ImageFolder(photos)]
    columns = {"image": stored, "label": list(by_path["label"])}
    embedded = datasets.Dataset.from_dict(columns, by_path.features)
    embedded.to_parquet(folder / "train.parquet", batch_size=5)
    return datasets.Dataset.from_parquet(str(folder / "train.parquet"), cache_dir=str(folder))


@pytest.mark.parametrize("form", ["by_path", "from_parquet"])
def test_it_gives_the_folders_batches_and_python_decodes_nothing(
    request, form, make_loader, monkeypatch
):
    dataset = request.getfixturevalue(form)
    monkeypatch.delattr(Image, "open")
    source = pickle.loads(pickle.dumps(fl.HuggingFace(dataset)))
    assert source.classes == ["ant", "bee", "cat"]
    assert rows(make_loader(source=source, shuffle=True)) == rows(make_loader(shuffle=True))


def test_a_selection_keeps_its_order_and_has_its_own_fingerprint(
    by_path, from_parquet, make_loader
):
    ops, chosen = [fl.Resize((4, 4))], [20, 3, 9]
    source = fl.HuggingFace(by_path.select([9, 3, 1, 20]).select([3, 1, 0]).with_format("numpy"))
    expected = whole(fl.HuggingFace(by_path), ops)["image"][chosen]
    assert np.array_equal(whole(source, ops)["image"], expected)
    assert source.name(0).endswith(fl.HuggingFace(by_path).name(20))

    state = make_loader(source=source).state_dict()
    make_loader(source=fl.HuggingFace(from_parquet.select(chosen))).load_state_dict(state)
    with pytest.raises(fl.ConfigError, match="another data set"):
        make_loader(source=fl.HuggingFace(by_path.select([20, 3, 8]))).load_state_dict(state)


def test_columns_of_every_type():
    columns = {
        "caption": ["a", "b"],
        "blob": [b"x", b""],
        "score": [0.1, 2.0],
        "ids": [[], [1, 2]],
        "box": [[], [[0.0, 1, 2, 3]]],
        "label": np.uint8([3, 4]),
        "grid": np.ones((2, 2, 3), np.float32),
        "meta": [{"a": 1}, {"a": 2}],
    }
    dataset = datasets.Dataset.from_dict(columns)
    with pytest.warns(fl.FeedlineWarning, match=r"\['meta'\].*left out"):
        source = fl.HuggingFace(dataset, kinds={"box": fl.Field("array", shape=(None, 4))})
    data = whole(source)
    assert (data["caption"], data["blob"]) == (["a", "b"], [b"x", b""])
    assert data["score"].tolist() == [0.1, 2.0]
    assert (data["ids"].dtype, data["ids"].tolist()) == (np.int64, [[0, 0], [1, 2]])
    assert (data["label"].dtype, data["grid"].shape) == (np.int64, (2, 2, 3))
    assert data["box"].shape == (2, 1, 4)
    assert whole(fl.HuggingFace(dataset.flatten(), columns=["meta.a"]))["meta.a"].tolist() == [1, 2]


class InPython(fl.HuggingFace):
    def __getitem__(self, index):
        return super().__getitem__(index)


def only_natively(source):
    """Once a loader has learnt the fields from it, Python can read no cell."""
    loader = fl.Loader(source, batch_size=len(source))
    source._columns = None
    with loader:
        return next(iter(loader)).to_numpy()


def test_cells_are_read_without_python_and_as_python_reads_them():
    value, listed = datasets.Value, datasets.Sequence
    columns = {
        "flag": (value("bool"), lambda n: n % 3 == 0),
        "flags": (listed(value("bool")), lambda n: [True, False, n % 2 == 0] * (n % 4)),
        "half": (value("float16"), np.float16),
        "label": (value("uint8"), lambda n: n),
        "text": (value("large_string"), lambda n: "é" * n),
        "blob": (value("binary"), lambda n: bytes(range(n))),
        "triple": (listed(value("int16"), length=3), lambda n: [n, -n, 7]),
        "ids": (datasets.LargeList(value("int32")), lambda n: list(range(n % 5))),
        "grid": (datasets.Array2D((2, 3), "int32"), lambda n: np.arange(6).reshape(2, 3) + n),
        "boxes": (listed(listed(value("float64"))), lambda n: [[0, 0, 2, n % 3 + 1.5]] * (n % 3)),
        "image": (datasets.Image(), lambda n: Image.new("RGB", (4, 4), (n, 0, 0))),
    }
    dataset = datasets.Dataset.from_dict(
        {name: list(map(make, range(30))) for name, (_, make) in columns.items()},
        datasets.Features({name: feature for name, (feature, _) in columns.items()}),
    )
    # A range is a slice of the buffers, and each part is a chunk.
    parts = datasets.concatenate_datasets([dataset.select(range(11, 30)), dataset.select(range(3))])
    for chosen in (parts, parts.shuffle(seed=0)):
        np.testing.assert_equal(only_natively(fl.HuggingFace(chosen)), whole(InPython(chosen)))


def test_a_subclass_and_an_unusual_type_are_read_in_python():
    class Doubled(fl.HuggingFace):
        def __getitem__(self, index):
            return {"n": 2 * super().__getitem__(index)["n"]}

    dataset = datasets.Dataset.from_dict({"n": [1, 2]})
    assert whole(Doubled(dataset))["n"].tolist() == [2, 4]
    narrow = whole(fl.HuggingFace(dataset, kinds={"n": fl.Field("array", dtype="int8")}))["n"]
    assert (narrow.dtype, narrow.tolist()) == (np.int8, [1, 2])


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        ([[1, 2], [3]], "lists of differing lengths"),
        ([[1, 2, 3]], "has the shape (1, 3), and should have (?, 2)"),
        ([[1, None]], "has an empty value"),
        ([None], "has an empty value"),
    ],
)
def test_a_cell_that_is_no_array_is_a_bad_sample(cell, complaint):
    with pytest.raises(fl.DataError, match=f"sample 1: .*{re.escape(complaint)}"):
        whole(fl.HuggingFace(datasets.Dataset.from_dict({"n": [[[1, 2]], cell]})))


def test_images_in_a_zip_archive(photos, tmp_path, make_loader):
    archive = write_zip(tmp_path / "photos.zip", files_of(photos)[::-1])
    dataset = datasets.load_dataset(
        "imagefolder",
        data_files=str(archive),
        split="train",
        drop_labels=True,
        cache_dir=str(tmp_path),
    )
    source = fl.HuggingFace(dataset)
    assert source.name(0).startswith("zip://ant/00.jpg::")
    assert source[0]["image"] == (photos / "ant/00.jpg").read_bytes()
    ops = [fl.CenterCrop(8)]
    assert np.array_equal(whole(source, ops)["image"], whole(fl.ImageFolder(photos), ops)["image"])

    paths = [f"zip://ant/00.jpg::{archive}", f"zip://none.jpg::{archive}", "zip://a::hf://b.zip"]
    odd = datasets.Dataset.from_dict({"image": paths}).cast_column("image", datasets.Image())
    missing, remote = fl.check(fl.HuggingFace(odd)).errors
    assert (missing.name, missing.cause) == (paths[1], "its archive has no such file")
    assert "no file on this machine" in remote.cause
    archive.unlink()
    with pytest.raises(fl.ConfigError, match=r"photos\.zip: the file cannot be opened"):
        make_loader(source=fl.HuggingFace(dataset))


def test_an_image_column_can_be_a_mask():
    mask = np.arange(12, dtype=np.uint8).reshape(3, 4)
    image = Image.fromarray(mask)
    dataset = datasets.Dataset.from_dict({"image": [image], "annotation": [image]})
    data = whole(
        fl.HuggingFace(dataset, kinds={"annotation": "mask"}), [fl.RandomHorizontalFlip(1)]
    )
    assert np.array_equal(data["annotation"], [mask[:, ::-1]])


def test_an_empty_cell_is_a_bad_sample():
    with pytest.raises(fl.DataError, match='sample 1: its "n" is empty'):
        whole(fl.HuggingFace(datasets.Dataset.from_dict({"n": [1, None]})))


def test_what_it_cannot_serve_is_refused(by_path):
    for dataset, columns, complaint in (
        (datasets.DatasetDict(train=by_path), None, r'dataset\["train"\]'),
        (by_path.to_iterable_dataset(), None, "streaming=False"),
        (by_path.with_transform(dict), None, "has a transform"),
        ("cifar10", None, "must be a datasets.Dataset"),
        (by_path, ["img"], "no column"),
        (by_path, [], "at least one"),
    ):
        with pytest.raises(fl.ConfigError, match=complaint):
            fl.HuggingFace(dataset, columns=columns)
