"""feedline.torch gives PyTorch's order for the same seed, and augmentations that follow it."""

import copy
import itertools
import pickle

import pytest

import feedline as fl
from drop_in_support import (
    DataLoader,
    Numbers,
    TorchLoader,
    assert_same,
    augmented,
    cropped,
    numbered_folder,
    order_of,
    torch,
)

data = torch.utils.data


@pytest.fixture(params=["native", "torch"])
def dataset(request):
    """Its second member is the index. It draws no random numbers."""
    known = data.TensorDataset(torch.zeros(23), torch.arange(23))
    return known if request.param == "native" else list(known)


class EagerBatches:
    """Shuffles in iter(), not on the first draw, and gives batches of several sizes."""

    def __iter__(self):
        return iter([part.tolist() for part in torch.randperm(23).split([1, 14, 8])])


ORDERS = {
    "in order": lambda: {"batch_size": 5, "drop_last": True},
    "shuffled": lambda: {"batch_size": 5, "shuffle": True},
    "generator": lambda: {"batch_size": 5, "shuffle": True, "generator": torch.Generator()},
    "weighted": lambda: {"batch_size": 5, "sampler": data.WeightedRandomSampler(range(23), 12)},
    "list": lambda: {"batch_size": 2, "sampler": [3, -1, 3, 0, 7]},
    "tensor": lambda: {"batch_size": 2, "sampler": data.SubsetRandomSampler(torch.arange(5))},
    "batch sampler": lambda: {"batch_sampler": EagerBatches()},
}
WORKERS = [{}, {"num_workers": 1}, {"num_workers": 1, "persistent_workers": True}]


@pytest.mark.parametrize(
    ("order", "workers"),
    [
        *itertools.product(ORDERS, WORKERS[:1]),
        *itertools.product(["shuffled", "batch sampler"], WORKERS[1:]),
    ],
)
def test_the_order_and_the_generator_are_as_with_pytorch(dataset, order, workers):
    def run(kind):
        torch.manual_seed(3)
        loader = kind(dataset, **ORDERS[order](), **workers)
        return [(order_of(loader), torch.rand(1).item()) for _ in range(3)]

    assert run(DataLoader) == run(TorchLoader)


@pytest.mark.parametrize("workers", [0, 1])
def test_two_loaders_side_by_side(dataset, workers):
    def run(kind):
        torch.manual_seed(3)
        loaders = [kind(dataset, 5, shuffle=True, num_workers=workers) for _ in range(2)]
        return [order_of(pair) for pair in zip(*loaders, strict=True)]

    assert run(DataLoader) == run(TorchLoader)


def test_iterations_may_overlap_and_be_abandoned(dataset):
    loader, seen = DataLoader(dataset, 10), []
    for batch in loader:
        seen += order_of([batch, next(iter(loader))])
    assert [labels[0] for labels in seen] == [0, 0, 10, 0, 20, 0]
    assert order_of(loader) == order_of(TorchLoader(dataset, 10))


@pytest.mark.parametrize("workers", [0, 1])
def test_nothing_is_served_from_before_set_epoch(dataset, workers):
    sampler = data.DistributedSampler(dataset, 2, 1)
    loader = DataLoader(dataset, 4, sampler=sampler, num_workers=workers)
    for epoch in (0, 5, 5, 1):
        batches = iter(loader)
        sampler.set_epoch(epoch)
        assert sum(order_of(batches), []) == list(sampler)  # noqa: RUF017


def test_an_endless_sampler(dataset):
    loader = DataLoader(dataset, 2, sampler=itertools.cycle([4, 5, 6]))
    assert order_of(itertools.islice(loader, 3)) == [[4, 5], [6, 4], [5, 6]]


def test_a_samplers_faults_come_in_their_place(dataset):
    def batches():
        yield from ([0], [23], [1])
        raise OSError("no more")

    served = iter(DataLoader(dataset, batch_sampler=batches()))
    assert order_of([next(served)]) == [[0]]
    with pytest.raises(IndexError):
        next(served)
    assert order_of([next(served)]) == [[1]]
    with pytest.raises(OSError, match="no more"):
        next(served)


def test_a_used_loader_can_be_pickled_and_copied(dataset):
    loader = DataLoader(dataset, 5)
    expected = order_of(loader)
    assert order_of(pickle.loads(pickle.dumps(loader))) == expected
    assert order_of(copy.deepcopy(loader)) == expected


def images_of(loader):
    return torch.cat([images for images, _ in loader])


@pytest.mark.parametrize("workers", WORKERS)
def test_augmentations_repeat_with_the_seed_and_differ_otherwise(photos, workers):
    one_photo = data.Subset(numbered_folder(photos, augmented()), [5] * 6)

    def run(seed, rank, threads=None):
        torch.manual_seed(seed)
        sampler = data.DistributedSampler(one_photo, 2, rank)
        loader = DataLoader(one_photo, 2, sampler=sampler, threads=threads, **workers)
        assert loader.is_native
        return torch.cat([images_of(loader) for _ in range(2)])

    assert torch.equal(run(1, 0), run(1, 0, threads=1))
    everything = torch.cat([run(1, 0), run(1, 1), run(2, 0)])
    assert len(everything.unique(dim=0)) == 3 * 2 * 3


def test_batches_that_are_kept_stay_as_they_were(photos):
    loader = DataLoader(numbered_folder(photos, cropped()), 1, shuffle=True)
    kept = [(batch, copy.deepcopy(batch)) for _ in range(2) for batch in loader]
    del loader
    for batch, duplicate in kept:
        assert_same(batch, duplicate)


class Stream(data.IterableDataset):
    def __iter__(self):
        info = data.get_worker_info()
        for index in range(info.id, 9, info.num_workers) if info else range(9):
            yield {"draw": torch.rand(2), "name": str(index)}


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("workers", [*WORKERS[::2], {"num_workers": 2}])
@pytest.mark.parametrize("kind", [Numbers, Stream])
def test_any_other_data_set_gives_pytorchs_very_batches(kind, workers, device):
    def run(loader):
        torch.manual_seed(3)
        return [(batch, torch.rand(1)) for _ in range(2) for batch in loader]

    loader = DataLoader(kind(), 4, device=device, **workers)
    assert f"Not native: {kind.__name__} is not a data set that Feedline knows" in loader.explain()
    assert ("fl.prefetch" in loader.explain()) == bool(device and workers)
    assert_same(run(loader), run(TorchLoader(kind(), 4, **workers)))


def test_workers_of_different_ranks_draw_differently():
    def draws(rank):
        torch.manual_seed(3)
        sampler = data.DistributedSampler(Numbers(), 2, rank)
        return images_of(DataLoader(Numbers(), 4, sampler=sampler, num_workers=1))

    assert not torch.isin(draws(0), draws(1)).any()


def test_a_missing_gpu_is_an_error_at_once(dataset, no_gpu):
    assert DataLoader(dataset, device="auto").device == torch.device("cpu")
    with pytest.raises(fl.DeviceError):
        DataLoader(dataset, device="cuda")
