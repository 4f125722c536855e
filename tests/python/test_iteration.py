"""Epochs, their order, and resuming. `photos` has 23 files."""

import gc
import itertools
import json
import weakref

import numpy as np
import pytest

import feedline as fl
from contents import epoch, rows


@pytest.fixture
def loader(make_loader):
    return make_loader(shuffle=True, seed=3)


@pytest.fixture
def epochs(make_loader):
    """What `loader` gives in its first four epochs."""
    twin = make_loader(shuffle=True, seed=3)
    return [rows(twin) for _ in range(4)]


def test_without_shuffle_the_order_is_the_sources(make_loader):
    assert [index for index, _, _ in rows(make_loader())] == list(range(23))


def test_each_epoch_is_a_new_permutation_with_new_crops(epochs):
    orders = [tuple(index for index, _, _ in one) for one in epochs]
    assert all(sorted(order) == list(range(23)) for order in orders)
    assert len(set(orders)) == 4
    assert not set(epochs[0]) & set(epochs[1])


def test_seed_and_epoch_are_not_interchangeable(make_loader):
    assert not set(epoch(make_loader(seed=0), 1)) & set(epoch(make_loader(seed=1), 0))


@pytest.mark.parametrize(
    "options",
    [{"threads": 1}, {"threads": 7}, {"prefetch": 1}, {"prefetch": 20}, {"batch_size": 100}],
)
def test_the_same_bytes_however_it_runs(make_loader, epochs, options):
    other = make_loader(shuffle=True, seed=3, **options)
    assert [rows(other), rows(other)] == epochs[:2]


@pytest.mark.parametrize(
    ("last_batch", "sizes", "valid"),
    [("short", [5, 5, 5, 5, 3], 23), ("drop", [5] * 4, 20), ("pad", [5] * 5, 23)],
)
def test_last_batch(make_loader, last_batch, sizes, valid):
    loader = make_loader(last_batch=last_batch)
    batches = list(loader)
    assert [batch.size for batch in batches] == sizes
    assert len(loader) == len(sizes)
    assert np.concatenate([batch.valid for batch in batches]).sum() == valid
    assert batches[-1]["valid"].to_numpy().tolist() == batches[-1].valid.tolist()


def test_an_abandoned_epoch_is_skipped(loader, epochs):
    next(iter(loader))
    assert rows(loader) == epochs[1]


def test_iter_and_peek_change_nothing(loader, epochs):
    state = loader.state_dict()
    iter(loader)
    assert rows([loader.peek()]) == rows([loader.peek()]) == epochs[0][:5]
    assert loader.state_dict() == state
    assert rows(loader) == epochs[0]


def test_an_edit_of_a_peeked_batch_stays_in_it(loader, epochs):
    for field in loader.peek().to_numpy().values():
        field[...] = 0
    assert rows(loader) == epochs[0]


def test_peek_follows_the_iteration(loader, epochs):
    batches = iter(loader)
    next(batches)
    assert rows([loader.peek()]) == epochs[0][5:10]
    assert rows(batches) == epochs[0][5:]
    assert rows([loader.peek()]) == epochs[1][:5]


def test_set_epoch_pins_one_epoch_and_later_ones_count_on(loader, epochs):
    assert epoch(loader, 2) == epoch(loader, 2) == epochs[2]
    assert rows(loader) == epochs[3]
    loader.sampler.set_epoch(np.int64(0))
    assert rows(loader) == epochs[0]


def test_a_finished_iterator_stays_finished(loader, epochs):
    batches = iter(loader)
    assert rows(batches) == epochs[0]
    assert rows(loader) == epochs[1]
    assert rows(batches) == []


def test_a_replaced_iterator_says_so(loader):
    first = iter(loader)
    next(first)
    next(iter(loader))
    with pytest.raises(fl.Error, match="replaced"):
        next(first)


def test_an_iterator_keeps_its_loader(photos):
    batches = iter(fl.Loader(fl.ImageFolder(photos), [fl.CenterCrop(4)], batch_size=5))
    assert len(rows(batches)) == 23


@pytest.mark.parametrize("steps", range(6))
def test_resume_at_every_step(make_loader, loader, epochs, steps):
    rows(loader)
    before = rows(itertools.islice(loader, steps))
    resumed = make_loader(shuffle=True, seed=3, batch_size=4)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    after = rows(resumed) + rows(resumed)
    assert (before + after)[:46] == epochs[1] + epochs[2]


def test_set_epoch_keeps_a_restored_position_in_that_epoch_only(loader, epochs):
    next(iter(loader))
    state = loader.state_dict()
    loader.load_state_dict(state)
    assert epoch(loader, 0) == epochs[0][5:]
    loader.load_state_dict(state)
    assert epoch(loader, 1) == epochs[1]


def test_a_finished_epoch_restored_and_pinned_is_empty(loader, epochs):
    rows(loader)
    loader.load_state_dict(loader.state_dict())
    assert epoch(loader, 0) == []
    assert rows(loader) == epochs[1]


@pytest.mark.parametrize("other", [{"seed": 4}, {"shuffle": False}])
def test_a_state_of_another_order_is_refused(make_loader, loader, epochs, other):
    state = make_loader(**{"shuffle": True, "seed": 3, **other}).state_dict()
    with pytest.raises(fl.ConfigError, match=next(iter(other))):
        loader.load_state_dict(state)
    assert rows(loader) == epochs[0]


def test_a_state_suits_a_copy_of_its_data_set_and_no_other(make_loader, tmp_path, write_photo):
    def loader_of(path):
        return make_loader(source=fl.ImageFolder(write_photo(tmp_path / path).parents[1]))

    state = loader_of("first/a/1.jpg").state_dict()
    loader_of("copy/a/1.jpg").load_state_dict(state)
    with pytest.raises(fl.ConfigError, match="data set"):
        loader_of("other/a/2.jpg").load_state_dict(state)


@pytest.mark.parametrize("state", [None, "text", [], {}, {"version": 1}, {"version": object()}])
def test_what_is_no_state_is_refused(loader, state):
    with pytest.raises(fl.ConfigError, match="state_dict"):
        loader.load_state_dict(state)


def test_a_state_keeps_a_seed_of_64_bits_through_floats(make_loader):
    loader = make_loader(seed=2**64 - 1)
    state = loader.state_dict()
    loader.load_state_dict(json.loads(json.dumps(state), parse_int=lambda text: int(float(text))))
    assert loader.state_dict() == state


def test_stats_and_explain(make_loader):
    loader = make_loader(threads=3, prefetch=2, last_batch="pad")
    list(loader)
    expected = {"samples": 23, "batches": 5, "threads": 3, "prefetch": 2, "device_bytes": 0}
    assert expected.items() <= loader.stats().items()
    assert "RandomResizedCrop" in loader.explain()


def test_a_closed_loader_refuses_batches_and_still_gives_its_state(loader):
    with loader:
        batches = iter(loader)
        next(batches)
    for use in (batches.__next__, loader.__iter__, loader.peek):
        with pytest.raises(fl.Error, match="closed"):
            use()
    assert loader.state_dict()["cursor"] == 5


def test_a_loader_that_holds_its_own_iterator_is_collected(photos):
    loader = fl.Loader(fl.ImageFolder(photos), [fl.CenterCrop(8)], batch_size=2)
    loader.batches = iter(loader)
    next(loader.batches)
    alive = weakref.ref(loader)
    del loader
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(("taken", "epochs"), [(1, [0, 1, 2]), (2, [1, 2]), (3, [1, 2])])
def test_a_loop_resumed_from_next_epoch_takes_each_step_once(taken, epochs):
    def make():
        return fl.Loader(fl.Arrays(x=np.arange(4)), batch_size=2)

    first = make()
    assert first.next_epoch == 0
    list(itertools.islice(itertools.chain(first, first), taken))
    resumed = make()
    resumed.load_state_dict(first.state_dict())
    steps = [epoch for epoch in range(resumed.next_epoch, 3) for _ in resumed]
    assert sorted(set(steps)) == epochs
    assert len(steps) == 6 - taken
    resumed.set_epoch(7)
    assert resumed.next_epoch == 7
