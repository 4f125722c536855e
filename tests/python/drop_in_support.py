"""Shared by the tests of feedline.torch, which compare it with PyTorch's own loader."""

import contextlib
from unittest import mock

import numpy as np
import pytest

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
Image = pytest.importorskip("PIL.Image")

from torchvision import transforms as v1  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from feedline.torch import DataLoader, adopt  # noqa: E402

__all__ = ["DataLoader", "Image", "adopt", "torch", "torchvision", "v1", "v2"]

TorchLoader = torch.utils.data.DataLoader
LEVEL = 1 / 255 + 1e-6


@contextlib.contextmanager
def without_pillow():
    """Whatever is served in here, forked workers included, was not opened by torchvision."""
    with mock.patch.object(Image, "open", side_effect=AssertionError("Pillow opened a file")):
        yield


def numbered_folder(root, transform):
    """Each sample's label is its index."""
    dataset = torchvision.datasets.ImageFolder(root, transform)
    dataset.samples = [(path, index) for index, (path, _) in enumerate(dataset.samples)]
    return dataset


def cropped():
    return v1.Compose([v1.Resize(20), v1.CenterCrop(16), v1.ToTensor()])


def augmented():
    return v1.Compose([v1.RandomResizedCrop(16), v1.RandomHorizontalFlip(), v1.ToTensor()])


class Numbers(torch.utils.data.Dataset):
    """One that Feedline does not know. Its items are a random draw and the index."""

    def __len__(self):
        return 23

    def __getitem__(self, index):
        return torch.rand(2), index


def order_of(batches):
    return [labels.tolist() for _, labels in batches]


def assert_same(ours, theirs, atol=0.0):
    """The same containers, types, dtypes and shapes, and values, pixels within `atol`."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert_same(list(ours.items()), list(theirs.items()), atol)
    elif isinstance(ours, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, atol)
    elif torch.is_tensor(ours):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        limit = atol if ours.ndim >= 3 else 0
        torch.testing.assert_close(ours.double(), theirs.double(), rtol=0, atol=limit)
    else:
        assert ours == theirs


def assert_as_torch(dataset, *, native, atol=2 * LEVEL, **options):
    """Returns our loader, having compared an epoch."""
    options = {"batch_size": 5, **options}
    loader = DataLoader(dataset, **options)
    assert loader.is_native == native, loader.explain()
    with without_pillow() if native else contextlib.nullcontext():
        ours = list(loader)
    assert_same(ours, list(TorchLoader(dataset, **options)), atol)
    return loader


def assert_identical(ours, theirs, where=""):
    """The same containers and types, and tensors that are equal bit for bit."""
    assert type(ours) is type(theirs), where
    if isinstance(ours, dict):
        assert_identical(list(ours.items()), list(theirs.items()), where)
    elif isinstance(ours, list | tuple):
        assert len(ours) == len(theirs), where
        for one, other in zip(ours, theirs, strict=True):
            assert_identical(one, other, where)
    elif torch.is_tensor(ours):
        assert vars(ours) == vars(theirs), where
        torch.testing.assert_close(
            ours, theirs, rtol=0, atol=0, equal_nan=True, msg=lambda text: f"{where}: {text}"
        )
    else:
        is_equal = ours == theirs  # pytest would take minutes to show how long bytes differ.
        assert np.all(is_equal), f"{where}: {ours!r:.200} is not {theirs!r:.200}"
