"""Going on without bad samples."""

import io
import shutil
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from listed import Listed

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*takes its place:feedline.FeedlineWarning")
BAD = [2, 3, 17]


@pytest.fixture
def damaged(photos, tmp_path):
    """One file is cut short, one is a web page, and one vanishes after the scan."""
    source = fl.ImageFolder(shutil.copytree(photos, tmp_path / "photos"))
    cut, page, gone = (Path(source.name(index)) for index in BAD)
    cut.write_bytes(cut.read_bytes()[:900])
    page.write_text("<html>404</html>")
    gone.unlink()
    return source


def numbers(size, bad):
    return Listed([OSError("no") if i in bad else {"label": i} for i in range(size)], label="label")


def all_rows(batches):
    return [
        (index, valid, image.tobytes())
        for batch in batches
        for index, valid, image in zip(
            batch.indices, batch.valid, batch["image"].to_numpy(), strict=True
        )
    ]


def test_the_error_says_how_to_go_on(make_loader, damaged):
    with pytest.raises(fl.DataError, match=r'\nPass on_error="replace"') as caught:
        next(iter(make_loader(source=damaged)))
    assert "on_error" not in caught.value.cause


def test_a_stand_in_is_a_good_sample_with_its_own_label_and_is_invalid(make_loader, damaged):
    ops = [fl.Resize((8, 8))]
    good = make_loader(ops, batch_size=23).peek().to_numpy()
    loader = make_loader(ops, damaged, batch_size=23, on_error="replace")
    [batch] = loader
    data = batch.to_numpy()
    assert np.flatnonzero(~batch.valid).tolist() == BAD
    assert np.array_equal(data["valid"], batch.valid)
    assert np.array_equal(batch.indices[batch.valid], np.flatnonzero(batch.valid))
    assert not set(batch.indices) & set(BAD)
    assert np.array_equal(data["image"], good["image"][batch.indices])
    assert np.array_equal(data["label"], good["label"][batch.indices])
    assert [(error.index, error.name) for error in loader.errors] == [
        (index, damaged.name(index)) for index in BAD
    ]
    assert loader.stats()["samples"] == 20


def test_stand_ins_follow_from_seed_epoch_and_position_alone(make_loader, damaged):
    def make(**options):
        return make_loader(source=damaged, on_error="replace", shuffle=True, **options)

    loader = make(threads=1)
    first, second = all_rows(loader), all_rows(loader)
    assert all_rows(make(threads=4, batch_size=23, prefetch=1)) == first
    ranks = [make(rank=rank, world_size=3, batch_size=1) for rank in range(3)]
    assert all_rows(batch for step in zip(*ranks, strict=True) for batch in step)[:23] == first
    assert {row[0] for row in first if not row[1]} != {row[0] for row in second if not row[1]}


def test_errors_count_at_delivery_and_warn_once_on_the_consumers_thread(make_loader, damaged):
    loader = make_loader(source=damaged, on_error="replace", prefetch=8)
    warned = []
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda text, *_: warned.append((str(text), threading.get_ident()))
        assert not loader.peek().valid.all()
        assert (loader.errors, warned) == ([], [])
        batches = iter(loader)
        next(batches)
        assert (len(loader.errors), len(warned)) == (2, 2)
        assert len([*batches, *loader]) == 9
    assert len(loader.errors) == 3
    for index, (text, thread) in zip(BAD, warned, strict=True):
        assert text.startswith(damaged.name(index))
        assert thread == threading.get_ident()


def outcomes(loader):
    batches, found = iter(loader), ""
    for _ in range(len(loader)):
        try:
            found += "." if next(batches).valid.all() else "r"
        except fl.DataError:
            found += "X"
    return found


def test_past_the_limit_batches_raise_until_the_next_epoch(make_loader):
    source = numbers(12, bad={0, 4, 5, 10})
    loader = make_loader([], source, batch_size=2, on_error="replace", max_errors=2)
    assert outcomes(loader) == outcomes(loader) == "r.X..X"
    assert [error.index for error in loader.errors] == [0, 4, 5, 10]
    with pytest.raises(fl.DataError, match="3 bad samples in this epoch, and max_errors is 2") as e:
        list(loader)
    assert e.value.index == 5
    assert isinstance(e.value.__cause__, OSError)


@pytest.mark.parametrize(("size", "world_size", "limit"), [(200, 1, 10), (3000, 2, 15)])
def test_the_default_limit(make_loader, size, world_size, limit):
    for bad, first in ((limit, "r"), (limit + 1, "X")):
        source = numbers(size, range(bad))
        options = {"on_error": "replace", "rank": 0, "world_size": world_size}
        assert outcomes(make_loader([], source, batch_size=100, **options))[0] == first


def test_a_row_that_only_fills_a_batch_is_not_counted(make_loader):
    loader = make_loader([], numbers(3, {0}), last_batch="pad", on_error="replace", max_errors=1)
    [batch] = loader
    assert batch.valid.tolist() == [False, True, True, False, False]
    assert 0 not in batch.indices


def test_the_only_good_sample_is_found(make_loader):
    [batch] = make_loader([], numbers(11, set(range(11)) - {6}), batch_size=11, on_error="replace")
    assert batch.indices.tolist() == [6] * 11


@pytest.mark.parametrize("size", [1, 10**4])
def test_a_data_set_without_a_good_sample_ends_in_an_error(make_loader, size):
    loader = make_loader([], numbers(size, range(size)), on_error="replace", max_errors=10**6)
    with pytest.raises(fl.DataError, match="No good sample"):
        next(iter(loader))


def test_a_half_written_image_of_another_size_leaves_nothing_behind(make_loader):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 64, 48, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels[0].repeat(3, 0)).save(file, "png")
    broken = bytearray(file.getvalue())
    broken[-200:-100] = bytes(100)
    images = [bytes(broken), *pixels[1:]]
    samples = [
        {"image": image, "ids": [i] * (9 - i), "text": str(i)} for i, image in enumerate(images)
    ]
    source = Listed(samples, image="image", ids=fl.Field("array", varying=True))
    [batch] = make_loader([], source, threads=1, layout="NHWC", on_error="replace")
    data = batch.to_numpy()
    assert batch.valid.tolist() == [False, True, True, True]
    assert np.array_equal(data["image"], pixels[batch.indices])
    assert data["ids"].tolist() == [[i] * (9 - i) + [0] * (i - 1) for i in batch.indices]
    assert data["text"] == [str(index) for index in batch.indices]


@pytest.mark.parametrize(
    "options", [{"on_error": "skip"}, {"max_errors": 3}, {"on_error": "replace", "max_errors": -1}]
)
def test_wrong_options_are_named(make_loader, options):
    with pytest.raises(fl.ConfigError, match=list(options)[-1]):
        make_loader(**options)
