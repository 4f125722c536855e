"""Where chance comes from when no seed is given."""

import multiprocessing
import pickle

import numpy as np
import pytest

import feedline as fl
from contents import rows
from drop_in_support import DataLoader, TorchLoader, augmented, numbered_folder, torch
from feedline._sampling.seeds import draw_seed

PIXELS = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
CROP = [fl.RandomResizedCrop(8)]


@pytest.fixture(autouse=True)
def seeds_are_drawn(monkeypatch):
    monkeypatch.setattr("feedline._runtime.loader.draw_seed", draw_seed)


def under_seeds(work):
    """It must repeat under the same torch.manual_seed, and differ under another."""
    results = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        results.append(work())
    assert results[0] == results[1] != results[2]
    return results[0]


def test_loaders_follow_pytorchs_generator_and_differ_from_each_other(make_loader):
    first, second = under_seeds(lambda: [rows(make_loader(shuffle=True, seed=None)) for _ in "ab"])
    assert [row[0] for row in first] != [row[0] for row in second]


def test_a_given_seed_leaves_pytorchs_generator_alone(make_loader):
    before = torch.get_rng_state()
    rows(make_loader(shuffle=True, seed=3))
    fl.Transform(CROP, seed=3)(PIXELS)
    fl.Transform(CROP)(PIXELS, seed=3)
    assert torch.equal(torch.get_rng_state(), before)


def test_without_pytorch_it_is_random(run_python):
    code = """
        import sys, numpy as np, feedline as fl

        pixels = np.arange(256, dtype=np.uint8).reshape(16, 16)
        print(fl.Loader(fl.Arrays(label=[0]), batch_size=1).state_dict()["seed"])
        print([int(fl.Transform([fl.RandomCrop(1)])(pixels).item()) for _ in range(8)])
        assert "torch" not in sys.modules
    """
    first, second = (run_python(code).splitlines() for _ in range(2))
    assert first[0] != second[0]
    assert first[1] != second[1]


def test_it_is_shown_and_a_state_brings_its_own(make_loader):
    loader = make_loader(shuffle=True, seed=None)
    batches = iter(loader)
    next(batches)
    state = loader.state_dict()
    assert f"seed {state['seed']}" in loader.explain()
    resumed = make_loader(shuffle=True, seed=None)
    resumed.load_state_dict(state)
    assert rows(resumed) == rows(batches)
    assert rows(resumed) == rows(loader)
    with pytest.raises(fl.ConfigError, match="seed"):
        make_loader(shuffle=True, seed=0).load_state_dict(state)


@pytest.mark.filterwarnings("ignore:distributed=True found no")
def test_the_distributed_drop_in_does_the_same(photos):
    def make(**options):
        dataset = numbered_folder(photos, augmented())
        return DataLoader(dataset, 5, shuffle=True, distributed=True, **options)

    def contents(loader):
        return [[each.tolist() for each in batch] for batch in loader]

    under_seeds(lambda: contents(make()))
    assert contents(make(generator=torch.Generator())) == contents(
        make(generator=torch.Generator())
    )
    loader, resumed = make(), make()
    resumed.load_state_dict(loader.state_dict())
    assert contents(resumed) == contents(loader)


class Crops(torch.utils.data.Dataset):
    def __init__(self, **options):
        self.transform = fl.Transform(CROP, **options)

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.transform(PIXELS)


@pytest.mark.parametrize("seed", [None, 7])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_transform_draws_afresh_in_each_worker_and_epoch(workers, seed):
    def three_epochs():
        context = "fork" if workers else None
        loader = TorchLoader(Crops(seed=seed), num_workers=workers, multiprocessing_context=context)
        return [batch.numpy().tobytes() for _ in range(3) for batch in loader]

    drawn = three_epochs() if seed and not workers else under_seeds(three_epochs)
    assert len(set(drawn)) == 24


def test_transforms_and_their_copies_differ_from_each_other():
    def crops():
        first = fl.Transform(CROP)
        transforms = first, fl.Transform(CROP), pickle.loads(pickle.dumps(first))
        return [transform(PIXELS).tobytes() for transform in transforms]

    assert len(set(under_seeds(crops))) == 3


@pytest.mark.parametrize(("reseeds", "different"), [(False, 3), (True, 1)])
def test_forked_children_differ_unless_they_seed_themselves_alike(reseeds, different):
    context, transform = multiprocessing.get_context("fork"), fl.Transform(CROP)
    results = context.SimpleQueue()

    def work():
        if reseeds:
            torch.default_generator.manual_seed(12)
        results.put(transform(PIXELS).tobytes())

    torch.manual_seed(11)
    for _ in range(3):
        child = context.Process(target=work)
        child.start()
        child.join()
        assert child.exitcode == 0
    assert len({results.get() for _ in range(3)}) == different
