"""Which data sets feedline.torch runs natively, and that it gives what PyTorch gives either way."""

import functools
import itertools
import multiprocessing
import pickle
import random
import struct
import threading
from unittest import mock

import numpy as np
import pytest

import feedline as fl
from drop_in_support import (
    LEVEL,
    DataLoader,
    Image,
    Numbers,
    TorchLoader,
    assert_as_torch,
    assert_same,
    cropped,
    numbered_folder,
    torch,
    torchvision,
    v1,
    without_pillow,
)
from feedline._sources.files import labelled_files
from feedline.torch._native_engine import PinningLoader

data, datasets = torch.utils.data, torchvision.datasets


@pytest.fixture
def folder(photos):
    return datasets.ImageFolder(photos, cropped())


@pytest.fixture
def cifar(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.cifar, "check_integrity", lambda *_: True)
    root = tmp_path / datasets.CIFAR10.base_folder
    root.mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (13, 3 * 32 * 32), np.uint8)
    (root / "test_batch").write_bytes(pickle.dumps({"data": pixels, "labels": [*range(13)]}))
    (root / "batches.meta").write_bytes(pickle.dumps({"label_names": ["a"]}))
    return datasets.CIFAR10(tmp_path, train=False, transform=v1.ToTensor())


@pytest.fixture
def mnist(tmp_path):
    root = tmp_path / "FashionMNIST" / "raw"
    root.mkdir(parents=True)
    pixels = np.random.default_rng(0).bytes(13 * 28 * 28)
    for part in ("train", "t10k"):
        header = struct.pack(">4i", 0x803, 13, 28, 28)
        (root / f"{part}-images-idx3-ubyte").write_bytes(header + pixels)
        header = struct.pack(">2i", 0x801, 13)
        (root / f"{part}-labels-idx1-ubyte").write_bytes(header + bytes(range(13)))
    transform = v1.Compose([v1.Pad(2), v1.ToTensor(), v1.Normalize((0.13,), (0.31,))])
    return datasets.FashionMNIST(tmp_path, transform=transform)


def test_it_has_pytorchs_attributes(folder):
    ours, theirs = (kind(folder, 4, drop_last=True) for kind in (DataLoader, TorchLoader))
    assert isinstance(ours, TorchLoader)
    assert (len(ours), len(iter(ours)), ours.batch_size) == (len(theirs), len(theirs), 4)
    assert ours.dataset is folder
    assert type(ours.sampler) is type(theirs.sampler)
    with pytest.raises(ValueError, match="mutually exclusive"):
        DataLoader(folder, shuffle=True, sampler=[0])


def test_an_image_folder(folder):
    assert "Native" in assert_as_torch(folder, native=True).explain()


def test_cifar(cifar):
    assert_as_torch(cifar, native=True, atol=1e-6)


def test_mnist_is_grey_and_its_labels_are_ints(mnist):
    assert_as_torch(mnist, native=True, atol=1e-6)
    mnist.targets = mnist.targets.to(torch.uint8)
    assert_as_torch(mnist, native=True, atol=1e-6)


def test_tensors_keep_their_dtypes_and_shapes():
    dtypes = (torch.float64, torch.float16, torch.int32, torch.uint8, torch.bool)
    tensors = [(torch.rand(11, 4, 4, 3) * 9).to(dtype) for dtype in dtypes]
    tensors += [torch.rand(11), torch.arange(11), torch.rand(3, 11).T]
    assert_as_torch(data.TensorDataset(*tensors), native=True, atol=0)


def test_tensors_that_numpy_does_not_share():
    assert_as_torch(data.TensorDataset(torch.rand(7, dtype=torch.bfloat16)), native=False)


def test_tensors_that_need_gradients_keep_them():
    loader = DataLoader(data.TensorDataset(torch.ones(3, requires_grad=True)), 3)
    assert next(iter(loader))[0].requires_grad


def test_subsets_and_concatenations(photos):
    whole = numbered_folder(photos, cropped())
    part, _ = data.random_split(whole, [15, 8])
    joined = data.Subset(part, torch.tensor([3, -1, 3])) + numbered_folder(photos, cropped())
    assert_as_torch(data.Subset(joined, range(0, 26, 2)), native=True)


def test_parts_with_different_transforms(photos, folder):
    flipped = datasets.ImageFolder(photos, v1.Compose([v1.RandomHorizontalFlip(1), cropped()]))
    loader = assert_as_torch(folder + flipped, native=False)
    assert "different transforms" in loader.explain()


def test_parts_with_different_dtypes():
    parts = [data.TensorDataset(torch.ones(5, dtype=dtype)) for dtype in (torch.int32, torch.int64)]
    assert_as_torch(data.ConcatDataset(parts), native=False)


def test_parts_with_different_channels(cifar, mnist):
    cifar.transform = mnist.transform = v1.Compose([v1.CenterCrop(20), v1.ToTensor()])
    for parts in (cifar + mnist, mnist + cifar):
        assert_as_torch(parts, native=False, batch_size=13)


def test_it_reads_what_torchvision_reads(folder):
    folder.samples = [(path, label - 1) for path, label in folder.samples[::-2]]
    folder.targets = [7] * 3
    assert_as_torch(folder, native=True)


def test_changes_between_epochs(folder, cifar, mnist):
    def check(dataset, *changes):
        loader = DataLoader(dataset, 5)
        for change in (lambda: None, *changes):
            change()
            assert loader.is_native
            assert_same(list(loader), list(TorchLoader(dataset, 5)), 2 * LEVEL)

    check(
        folder,
        lambda: setattr(folder.transform.transforms[1], "size", (12, 12)),
        lambda: folder.transform.transforms.insert(0, v1.RandomVerticalFlip(1)),
        folder.samples.reverse,
        folder.samples.pop,
    )
    check(
        cifar,
        cifar.targets.reverse,
        lambda: np.invert(cifar.data, out=cifar.data),
        lambda: setattr(cifar, "data", cifar.data[::-1]),
    )
    check(mnist, mnist.data.bitwise_not_, mnist.targets.zero_)
    tensors = data.TensorDataset(torch.rand(9, 2), torch.rand(2, 9).T)
    check(tensors, tensors.tensors[0].neg_, tensors.tensors[1].neg_)


def test_it_leaves_the_native_path_and_returns(folder):
    loader = DataLoader(folder, 23)
    for target_transform, first in ((None, 0), (lambda label: label + 5, 5), (None, 0)):
        folder.target_transform = target_transform
        assert (next(iter(loader))[1][0], loader.is_native) == (first, first == 0)


class OwnListing(datasets.ImageFolder):
    def find_classes(self, directory):
        return ["cat"], {"cat": 9}


class OwnLoading(datasets.ImageFolder):
    def __getitem__(self, index):
        return *super().__getitem__(index), index


class OwnBulkLoading(datasets.ImageFolder):
    def __getitems__(self, indices):
        return [self[0] for _ in indices]


class OwnSubset(data.Subset):
    def __getitems__(self, indices):
        return [self.dataset[1] for _ in indices]


def test_a_subclass_may_list_but_not_load(photos, folder):
    assert_as_torch(OwnListing(photos, cropped()), native=True)
    loader = assert_as_torch(OwnLoading(photos, cropped()), native=False, atol=0)
    assert "OwnLoading has its own __getitem__" in loader.explain()
    assert_as_torch(OwnBulkLoading(photos, cropped()), native=False, atol=0)
    assert_as_torch(OwnSubset(folder, [0, 2]), native=False, atol=0)
    folder.__getitems__ = lambda indices: [folder[0]]
    assert_as_torch(folder, native=False, atol=0)


def test_a_patched_class(folder, monkeypatch):
    stock = datasets.DatasetFolder.__getitem__
    patched = functools.wraps(stock)(lambda self, index: stock(self, 0))
    monkeypatch.setattr(datasets.DatasetFolder, "__getitem__", patched)
    assert_as_torch(folder, native=False, atol=0)


def test_a_custom_loader(folder):
    folder.loader = lambda path: Image.open(path).convert("L")
    assert "custom loader" in assert_as_torch(folder, native=False, atol=0).explain()


@pytest.mark.parametrize("label", [0.5, "ant", True, np.int32(3), [1, 2]])
def test_labels_that_are_not_int64(folder, label):
    folder.samples = [(path, label) for path, _ in folder.samples]
    assert_as_torch(folder, native=False)


def seed_worker(worker_id):
    worker_seed = torch.initial_seed() % 2**32
    np.random.seed(worker_seed)
    random.seed(worker_seed + worker_id)


def relabel(_):
    data.get_worker_info().dataset.target_transform = str


def test_a_worker_init_fn_may_only_seed(folder):
    for seeding in (seed_worker, lambda worker: np.random.seed(int(7 + worker))):
        assert DataLoader(folder, num_workers=1, worker_init_fn=seeding).is_native
    assert not DataLoader(folder, num_workers=1, worker_init_fn=lambda w: relabel(w)).is_native
    loader = assert_as_torch(folder, native=False, num_workers=1, worker_init_fn=relabel)
    assert "worker_init_fn" in loader.explain()


@pytest.fixture
def damaged(tmp_path, write_photo):
    for name in "abc":
        write_photo(tmp_path / name / "photo.jpg", (64, 64))
    cut = tmp_path / "b" / "photo.jpg"
    cut.write_bytes(cut.read_bytes()[:-700])
    return datasets.ImageFolder(tmp_path, cropped())


def test_a_bad_file_is_named_and_takes_only_its_batch(damaged):
    batches = iter(DataLoader(damaged))
    assert next(batches)[1] == 0
    with pytest.raises(fl.DataError, match=r"b/photo\.jpg"):
        next(batches)
    assert [labels.item() for _, labels in batches] == [2]


def test_a_file_that_only_pillow_reads(damaged, monkeypatch):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    with pytest.warns(fl.FeedlineWarning, match=r"b/photo\.jpg"):
        ours = list(DataLoader(damaged, 2))
    assert_same(ours, list(TorchLoader(damaged, 2)), 2 * LEVEL)
    assert_as_torch(damaged, native=False, collate_fn=list)


def test_a_time_out_loses_no_batch(folder, monkeypatch):
    batches = iter(DataLoader(folder, 23, num_workers=1, timeout=300))
    with monkeypatch.context() as patch:
        patch.setattr(batches._batches, "_batches", mock.Mock(wait=lambda _: False))
        with pytest.raises(RuntimeError, match="timed out after 300 seconds"):
            next(batches)
    assert len(list(batches)) == 1


@pytest.mark.parametrize("error", [fl.DeviceError, fl.StorageError, KeyboardInterrupt])
def test_a_failure_that_is_not_the_samples_loses_no_batch(folder, monkeypatch, error):
    loader = DataLoader(folder, 5)
    running = iter(loader)
    batches = [next(running)]
    state = loader.state_dict()
    with monkeypatch.context() as patch:
        patch.setattr(PinningLoader, "to_torch", mock.Mock(side_effect=error("for once")))
        with pytest.raises(error, match="for once"):
            next(running)
    assert loader.state_dict() == state
    assert_same([*batches, *running], list(TorchLoader(folder, 5)), 2 * LEVEL)


def test_a_time_out_of_pytorchs_workers_counts_no_batch():
    gate = multiprocessing.Event()
    loader = DataLoader([7], num_workers=1, timeout=0.01, collate_fn=lambda _: gate.wait())
    running = iter(loader)
    with pytest.raises(RuntimeError, match="timed out"):
        next(running)
    gate.set()
    assert loader.state_dict()["_num_yielded"] == 0


class Repeating:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        while True:
            yield from self.sampler


def test_a_subclass_may_replace_the_batch_sampler(folder):
    def two_epochs(kind):
        torch.manual_seed(0)
        loader = kind(folder, 5, generator=torch.Generator(), shuffle=True)
        object.__setattr__(loader, "batch_sampler", Repeating(loader.batch_sampler))
        return list(itertools.islice(loader, 10))

    assert_same(two_epochs(DataLoader), two_epochs(TorchLoader), 2 * LEVEL)


def test_a_generator_may_be_given_later():
    def epoch(kind):
        loader = kind(Numbers(), 23, num_workers=1)
        loader.generator = torch.Generator().manual_seed(3)
        return list(loader)

    assert_same(epoch(DataLoader), epoch(TorchLoader))


def test_a_child_forked_in_mid_epoch_still_loads(folder):
    loader = DataLoader(folder, 5)
    running = iter(loader)
    expected = [next(running)]

    def report(_):
        with without_pillow():
            return loader.is_native, list(loader)

    [(is_native, batches)] = TorchLoader([0], num_workers=1, collate_fn=report)
    assert not is_native
    assert_same(batches, [*expected, *running])


def test_pinned_batches_are_pytorchs_own_memory(folder, monkeypatch):
    pinned, gpus, empty, thread = [], set(), torch.empty, threading.local()
    thread.gpu = 3  # As after set_device(), which other threads know nothing of.

    def current_device():
        return getattr(thread, "gpu", 0)

    def allocate(*shape, pin_memory=False, **options):
        tensor = empty(*shape, **options)
        if pin_memory:
            pinned.append(tensor)
            gpus.add(current_device())
        return tensor

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", current_device)
    monkeypatch.setattr(torch.cuda, "device", lambda gpu: mock.patch.dict(vars(thread), gpu=gpu))
    monkeypatch.setattr(torch, "empty", allocate)
    batches = list(DataLoader(folder, 5, pin_memory=True))
    storages = {tensor.untyped_storage()._cdata for tensor in pinned}
    assert all(each.untyped_storage()._cdata in storages for batch in batches for each in batch)
    assert gpus == {3}
    assert_same(batches, list(TorchLoader(folder, 5)), 2 * LEVEL)


def test_its_device_is_chosen_again_for_each_epoch(folder, monkeypatch):
    with monkeypatch.context() as before_set_device:
        before_set_device.setattr("feedline._core.select_device", lambda names: "cuda:0")
        loader = DataLoader(folder, 5, device="cpu")
    assert loader.device.type == "cuda"
    assert next(iter(loader))[0].device == loader.device == torch.device("cpu")


def test_idle_loaders_let_go_of_their_threads_and_files(run_python, photos):
    code = """
        import os, sys
        from torchvision import datasets, transforms as v1
        from feedline.torch import DataLoader

        def run(loaders):
            batches = [list(loader) for loader in loaders]
            assert all(each[0][0].equal(batches[0][0][0]) for each in batches)
            return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]

        folder = datasets.ImageFolder(sys.argv[1], v1.Compose([v1.CenterCrop(8), v1.ToTensor()]))
        loaders = [DataLoader(folder, 23, threads=1) for _ in range(40)]
        with_few = run(loaders[:4])
        for with_all in (run(loaders), run(loaders)):
            assert all(many < few + 10 for many, few in zip(with_all, with_few)), with_all
    """
    run_python(code, photos)


def test_a_trainers_two_loaders_keep_their_threads(folder, monkeypatch):
    loaders = [DataLoader(folder, 5), DataLoader(folder, 7)]
    expected = list(map(list, loaders))
    monkeypatch.setattr(
        PinningLoader, "__init__", mock.Mock(side_effect=AssertionError("a new start"))
    )
    assert_same(list(map(list, loaders)), expected)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"device": "gpu"}, "device"),
        ({"threads": 0}, "threads"),
        ({"threads": 1025}, "threads"),
        ({"seed": 1}, "distributed=True"),
        ({"distributed": True, "sampler": [0]}, "no sampler"),
        ({"distributed": True, "batch_size": None}, "batch_size"),
    ],
)
def test_wrong_arguments(folder, options, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        DataLoader(folder, **options)


def test_subsets_of_one_data_set_share_its_source(folder):
    joined = data.ConcatDataset([data.Subset(folder, [index, 0]) for index in range(9)])
    with mock.patch("feedline.torch._image_sets.labelled_files", wraps=labelled_files) as listing:
        loader = DataLoader(joined, batch_size=4)
        for _ in range(2):
            assert_same(list(loader), list(TorchLoader(joined, batch_size=4)), LEVEL)
    assert listing.call_count == 1


def test_a_mixture_is_refused_since_its_weights_would_be_lost():
    with pytest.raises(fl.ConfigError, match=r"Use fl\.Loader"):
        DataLoader(fl.Mixture([fl.Arrays(label=[0]), fl.Arrays(label=[1])], [9, 1]))
