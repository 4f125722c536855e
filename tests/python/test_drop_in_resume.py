"""feedline.torch's saved state, and distributed=True, with the ranks played by one process."""

import copy
import itertools
import json
import random

import numpy as np
import pytest

import feedline as fl
from drop_in_support import (
    DataLoader,
    Numbers,
    assert_same,
    augmented,
    numbered_folder,
    order_of,
    torch,
)

data = torch.utils.data


@pytest.fixture
def dataset(photos):
    return numbered_folder(photos, augmented())


def run_and_save(loader):
    """An epoch's batches, and the state after each, having been through JSON."""
    pairs = [(batch, json.loads(json.dumps(loader.state_dict()))) for batch in loader]
    return [batch for batch, _ in pairs], [state for _, state in pairs]


def restored(loader, state):
    loader.load_state_dict(state)
    return loader


class Countdown:
    """Keeps its own place, as torchdata asks, and cannot be replayed."""

    def __init__(self):
        self.left = []

    def __iter__(self):
        self.left = self.left or random.sample(range(23), 23)
        while self.left:
            yield self.left.pop()

    def state_dict(self):
        return {"left": self.left}

    def load_state_dict(self, state):
        self.left = list(state["left"])


ORDERS = {
    "shuffled": lambda: {"shuffle": True},
    "with workers": lambda: {"shuffle": True, "num_workers": 1, "persistent_workers": True},
    "generator": lambda: {"shuffle": True, "generator": torch.Generator()},
    "distributed sampler": lambda: {"sampler": data.DistributedSampler(range(23), 2, 1)},
    "stateful sampler": lambda: {"sampler": Countdown()},
}


@pytest.mark.parametrize("order", ORDERS)
def test_resuming_at_every_step_gives_the_same_pixels(dataset, order):
    loader = DataLoader(dataset, 5, **ORDERS[order]())
    list(loader)
    getattr(loader.sampler, "set_epoch", int)(4)
    batches, states = run_and_save(loader)
    for done, state in enumerate(states[:-1], 1):
        resumed = restored(DataLoader(dataset, 5, **ORDERS[order]()), state)
        iter(resumed)
        assert resumed.state_dict() == state
        before = torch.get_rng_state()
        rest, later_states = run_and_save(resumed)
        assert_same(rest, batches[done:])
        assert later_states[-1] == states[-1]
        assert torch.equal(torch.get_rng_state(), before)


def test_with_a_generator_later_epochs_are_the_same_too(dataset):
    def make():
        return DataLoader(dataset, 5, shuffle=True, generator=torch.Generator())

    loader = make()
    fresh = loader.state_dict()
    first, states = run_and_save(loader)
    finished, second = loader.state_dict(), list(loader)
    assert_same(list(restored(make(), fresh)), first)
    assert_same(list(restored(make(), states[-1])), second)
    assert_same(list(restored(make(), finished)), second)
    midway = restored(make(), states[1])
    assert_same([*midway, *midway], first[2:] + second)


def test_set_epoch_decides_between_the_saved_epoch_and_another(dataset):
    sampler = data.DistributedSampler(dataset, 2, 0)
    loader = DataLoader(dataset, 4, sampler=sampler)
    _, states = run_and_save(loader)
    for state, epoch, count in ((0, 0, 2), (0, 1, 3), (-1, 0, 0), (-1, 1, 3)):
        loader.load_state_dict(states[state])
        sampler.set_epoch(epoch)
        assert len(list(loader)) == count


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 1, "device": "cpu"}])
def test_any_data_set_resumes_its_order(options):
    batches, states = run_and_save(DataLoader(Numbers(), 5, shuffle=True, **options))
    resumed = restored(DataLoader(Numbers(), 5, shuffle=True, **options), states[1])
    assert order_of(resumed) == order_of(batches[2:])


class Shuffler:
    def __init__(self, shuffle):
        self.shuffle = shuffle

    def __iter__(self):
        indices = list(range(23))
        self.shuffle(indices)
        yield from indices


@pytest.mark.parametrize("shuffle", [random.shuffle, np.random.shuffle], ids=["random", "numpy"])
def test_a_sampler_may_draw_from_the_other_global_generators(dataset, shuffle):
    batches, states = run_and_save(DataLoader(dataset, 5, sampler=Shuffler(shuffle)))
    before = random.getstate()
    assert_same(
        list(restored(DataLoader(dataset, 5, sampler=Shuffler(shuffle)), states[1])), batches[2:]
    )
    assert random.getstate() == before


def test_a_resume_that_cannot_be_exact_misses_no_sample(dataset):
    unrepeatable = Shuffler(random.SystemRandom().shuffle)
    _, states = run_and_save(DataLoader(dataset, 10, sampler=unrepeatable))
    with pytest.warns(fl.FeedlineWarning, match="did not repeat the order"):
        order = order_of(restored(DataLoader(dataset, 10, sampler=unrepeatable), states[0]))
    assert sorted(itertools.chain(*order)) == list(range(23))
    _, states = run_and_save(DataLoader(dataset, 10))
    with pytest.warns(fl.FeedlineWarning, match="starts from its beginning"):
        assert len(list(restored(DataLoader(dataset, 5), states[0]))) == 5


class Stream(data.IterableDataset):
    def __len__(self):
        return 9

    def __iter__(self):
        return ((torch.rand(1), index) for index in range(9))


class StatefulStream(data.IterableDataset):
    place = 0

    def __iter__(self):
        while self.place < 9:
            self.place += 1
            yield 0, self.place

    def state_dict(self):
        return {"place": self.place}

    def load_state_dict(self, state):
        self.place = state["place"]


def test_streams():
    batches, states = run_and_save(DataLoader(StatefulStream(), 2))
    assert_same(list(restored(DataLoader(StatefulStream(), 2), states[1])), batches[2:])
    batches, states = run_and_save(DataLoader(Stream(), 2, num_workers=1))
    with pytest.warns(fl.FeedlineWarning, match="dropping 2 batches"):
        rest = list(restored(DataLoader(Stream(), 2, num_workers=1), states[1]))
    assert_same(rest, batches[2:])
    assert order_of(restored(DataLoader(Stream(), 2), states[-1])) == order_of(batches)
    with pytest.raises(fl.ConfigError, match="iterable"):
        DataLoader(Stream(), distributed=True)


@pytest.fixture
def as_rank(monkeypatch):
    def become(rank, world, variables=("RANK", "WORLD_SIZE")):
        for name, value in zip(variables, (rank, world), strict=True):
            monkeypatch.setenv(name, str(value))

    become(0, 1)
    return become


def global_batches(as_rank, dataset, world, state=None, **options):
    """The valid rows of each step of all ranks, and rank 0's state after each."""
    ranks = []
    for rank in range(world):
        as_rank(rank, world)
        loader = DataLoader(dataset, 6 // world, True, distributed=True, seed=3, **options)
        loader.load_state_dict(state or {})
        announced, steps = list(loader.sampler), []
        for images, labels in loader:
            steps.append((images[loader.valid], labels[loader.valid], loader.state_dict()))
            assert labels.tolist() == [announced.pop(0) for _ in labels]
        assert state or len(steps) == len(loader)
        ranks.append(steps)
    batches, states = [], []
    for step in zip(*ranks, strict=True):
        images, labels, saved = zip(*step, strict=True)
        assert all(each == saved[0] for each in saved)
        batches.append([torch.cat(images), torch.cat(labels)])
        states.append(saved[0])
    return batches, states


@pytest.mark.parametrize("drop_last", [False, True])
def test_any_world_size_resumes_any_other(as_rank, dataset, drop_last):
    batches, states = global_batches(as_rank, dataset, 1, drop_last=drop_last)
    seen = [*itertools.chain(*order_of(batches))]
    assert len(seen) == len(set(seen)) == (18 if drop_last else 23)
    for world in (2, 3, 6):
        assert_same(global_batches(as_rank, dataset, world, drop_last=drop_last)[0], batches)
        rest, _ = global_batches(as_rank, dataset, world, states[1], drop_last=drop_last)
        assert_same(rest, batches[2:])


def test_distributed_on_pytorchs_workers(as_rank, dataset):
    native, states = global_batches(as_rank, dataset, 1)
    rest, _ = global_batches(as_rank, Numbers(), 2, states[0], num_workers=1)
    assert order_of(rest) == order_of(native[1:])


def test_fewer_samples_than_ranks(as_rank, dataset):
    batches, _ = global_batches(as_rank, data.Subset(dataset, [0, 1]), 6)
    assert sorted(*order_of(batches)) == [0, 1]


def test_distributed_epochs_count_on_unless_they_are_pinned(as_rank, dataset):
    loader = DataLoader(dataset, 6, shuffle=True, distributed=True)
    (first, states), second = run_and_save(loader), list(loader)
    assert order_of(first) != order_of(second)
    loader.sampler.set_epoch(0)
    assert_same(list(loader), first)
    assert_same(list(restored(loader, states[-1])), second)
    for state, epoch, expected in ((0, 0, first[1:]), (-1, 0, []), (0, 1, second)):
        restored(loader, states[state]).sampler.set_epoch(epoch)
        assert_same(list(loader), expected)


def test_a_look_at_the_first_batch_does_not_part_the_ranks(as_rank, dataset):
    as_rank(0, 2)
    looked_at, untouched = (DataLoader(dataset, 3, True, distributed=True, seed=1) for _ in "ab")
    for _ in range(2):
        next(iter(looked_at))
        assert_same(list(looked_at), list(untouched))


def test_ranks_with_no_process_group_need_a_seed_and_whole_or_named_epochs(as_rank, dataset):
    as_rank(0, 2)
    with pytest.raises(fl.ConfigError, match="seed="):
        next(iter(DataLoader(dataset, 3, shuffle=True, distributed=True)))
    loader = DataLoader(dataset, 3, shuffle=True, distributed=True, seed=1)
    list(itertools.islice(loader, 2))
    with pytest.raises(fl.ConfigError, match="set_epoch"):
        list(loader)
    loader.sampler.set_epoch(1)
    assert len(list(loader)) == 4


@pytest.mark.parametrize("kind", ["native", "workers"])
def test_a_short_tail_has_no_filler(as_rank, dataset, kind):
    chosen = data.Subset(dataset if kind == "native" else Numbers(), range(17))
    shares = []
    for rank in range(4):
        as_rank(rank, 4)
        loader = DataLoader(chosen, 4, distributed=True)
        shares.append(order_of(loader))
        assert (len(loader), list(loader.batch_sampler)) == (2, shares[-1])
        assert len(loader.sampler) == sum(map(len, shares[-1]))
    assert shares == [
        [[0, 1, 2], [9, 10]],
        [[3, 4], [11, 12]],
        [[5, 6], [13, 14]],
        [[7, 8], [15, 16]],
    ]


def test_the_ranks_come_from_slurm_too_or_else_it_warns(as_rank, dataset, monkeypatch):
    loader = DataLoader(dataset, 1, distributed=True)
    monkeypatch.delenv("RANK")
    monkeypatch.delenv("WORLD_SIZE")
    with pytest.warns(fl.FeedlineWarning, match="rank 0 of 1"):
        assert len(list(loader)) == 23
    as_rank(7, 8, ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"))
    assert order_of(loader) == [[7], [15], [0]]


def test_a_state_that_does_not_fit_is_refused(dataset):
    loader = DataLoader(dataset, 5, distributed=True, seed=0)
    state = loader.state_dict()
    for wrong, complaint in (
        ({**state, "seed": "1"}, "seed=1"),
        ({**state, "samples": 9}, "samples=9"),
        ({**state, "version": 3}, "version 2"),
        ({**state, "cursor": -1}, "damaged"),
        (DataLoader(dataset).state_dict(), "'sampler' order"),
        ({"_num_yielded": 3}, "not a state"),
        (None, "not a state"),
    ):
        with pytest.raises(fl.ConfigError, match=complaint):
            loader.load_state_dict(wrong)
    assert loader.state_dict() == state
    for kind in (dataset, Stream()):
        _, (state, *_) = run_and_save(DataLoader(kind, 5))
        state.popitem()
        with pytest.raises(fl.ConfigError, match="damaged"):
            DataLoader(kind, 5).load_state_dict(state)


def test_the_distributed_order_is_the_loaders(as_rank, dataset):
    as_rank(1, 2)
    options = {"batch_size": 5, "shuffle": True, "seed": 3, "distributed": True}
    ours, plain = DataLoader(dataset, **options), fl.Loader(fl.Arrays(n=np.arange(23)), **options)
    for _ in range(2):
        assert order_of(ours) == [batch.indices.tolist() for batch in plain]


@pytest.mark.parametrize("version", [1, 2])
def test_a_copy_and_a_later_state_keep_the_order_of_the_restored_version(as_rank, dataset, version):
    as_rank(0, 1)
    loader, resumed, fresh = (
        DataLoader(dataset, 5, shuffle=True, distributed=True, seed=3) for _ in range(3)
    )
    loader.load_state_dict({**loader.state_dict(), "version": version})
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    copied = copy.deepcopy(resumed)
    rest = order_of(batches)
    assert order_of(resumed) == order_of(copied) == rest
    assert (order_of(fresh)[1:] == rest) == (version == 2)


def test_a_data_set_that_grows_is_shared_whole(as_rank):
    as_rank(0, 1)
    dataset = [*range(5)]
    loader = DataLoader(dataset, 2, shuffle=True, distributed=True)
    for size in (5, 8):
        dataset[:] = range(size)
        assert sorted(torch.cat(list(loader)).tolist()) == dataset
    assert loader.sampler.epoch == 1


def test_the_samplers_seed_and_shuffle_can_be_changed(as_rank, dataset):
    as_rank(0, 1)
    loader, expected = (DataLoader(dataset, 5, True, distributed=True, seed=n) for n in (0, 3))
    loader.sampler.seed = 3
    assert order_of(loader) == order_of(expected)
    loader.sampler.shuffle = False
    assert order_of(loader) == order_of(DataLoader(dataset, 5))


def test_epochs_too_short_for_a_step_are_empty(as_rank, dataset):
    as_rank(0, 2)
    loader = DataLoader(dataset, 20, True, drop_last=True, distributed=True, seed=0)
    assert [list(loader) for _ in range(4)] == [[]] * 4


def test_a_finished_epoch_that_was_pinned_before_its_restore_goes_on(as_rank, dataset):
    as_rank(0, 1)
    loader, resumed = (DataLoader(dataset, 5, True, distributed=True, seed=0) for _ in range(2))
    list(loader)
    resumed.sampler.set_epoch(0)
    resumed.load_state_dict(loader.state_dict())
    assert order_of(resumed) == order_of(loader)
