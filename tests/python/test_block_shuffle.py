"""shuffle="blocks": a permutation that reads neighbours together, and still mixes."""

import itertools

import numpy as np
import pytest

import feedline as fl

RUN, OPEN_RUNS = 64, 256


def loader_of(size, **options):
    options = {"batch_size": 4096, "shuffle": "blocks", "threads": 1} | options
    return fl.Loader(fl.Arrays(number=np.arange(size)), **options)


def delivered(batches):
    return np.concatenate([batch["number"].to_numpy()[batch.valid] for batch in batches])


def order_of(size, epoch=0, **options):
    with loader_of(size, **options) as loader:
        loader.set_epoch(epoch)
        return delivered(loader)


@pytest.mark.parametrize("size", [1, 2, 63, 64, 65, 255, 256, 257, 1000, 16383, 16384, 40_001])
def test_an_epoch_has_each_sample_once(size):
    np.testing.assert_array_equal(np.sort(order_of(size)), np.arange(size))


def test_the_order_never_changes_since_saved_states_depend_on_it():
    assert order_of(100_003, epoch=3, seed=7)[[0, 1, 256, 50_000, -1]].tolist() == [
        88265,
        61748,
        67331,
        57485,
        26940,
    ]


@pytest.mark.parametrize("size", [20, 1000, 40_001])
def test_each_epoch_and_seed_has_its_own_order(size):
    orders = [order_of(size), order_of(size, epoch=1), order_of(size, seed=1), np.arange(size)]
    for first, second in itertools.combinations(orders, 2):
        assert np.mean(first == second) < max(0.01, 5 / size)


def test_nearly_every_sample_comes_soon_after_the_one_before_it():
    def share_that_follows(order):
        gaps = np.diff(np.argsort(order))
        return np.mean((gaps > 0) & (gaps < 2 * OPEN_RUNS))

    assert share_that_follows(order_of(200_000)) > 1 - 1.2 / RUN
    assert share_that_follows(order_of(200_000, shuffle=True)) < 0.01


@pytest.mark.parametrize(("size", "classes"), [(1000, 10), (50_000, 10), (260_000, 200)])
@pytest.mark.parametrize("rows", [32, 256])
def test_a_set_sorted_by_class_gives_batches_as_mixed_as_a_global_shuffle_does(size, classes, rows):
    def classes_in_batches(order):
        labels = (order * classes // size)[: size // rows * rows].reshape(-1, rows)
        return 1 + np.count_nonzero(np.diff(np.sort(labels)), axis=1)

    blocks = classes_in_batches(order_of(size))
    at_random = classes_in_batches(order_of(size, shuffle=True))
    assert blocks.mean() > 0.97 * at_random.mean()
    assert blocks.min() > 0.75 * at_random.min()


def test_a_sample_meets_other_samples_in_each_epoch():
    size = RUN * OPEN_RUNS  # Where all runs are open at once, and could move in step.
    first, second = (np.argsort(order_of(size, epoch)) // OPEN_RUNS for epoch in (0, 1))
    together_twice = np.unique(first * size + second, return_counts=True)[1]
    assert together_twice.max() < 0.1 * OPEN_RUNS


def test_it_resumes_exactly_on_another_world_size():
    size = 20_011
    with loader_of(size, batch_size=100, seed=0, rank=1, world_size=3) as loader:
        loader.set_epoch(2)
        list(itertools.islice(loader, 17))
        state = loader.state_dict()
    assert (state["shuffle"], state["cursor"]) == ("blocks", 5100)

    ranks = [loader_of(size, batch_size=77, rank=rank, world_size=2) for rank in (0, 1)]
    for loader in ranks:
        loader.load_state_dict(state)
    rest = delivered(itertools.chain.from_iterable(zip(*ranks, strict=True)))
    np.testing.assert_array_equal(rest, order_of(size, epoch=2)[5100:])

    with pytest.raises(fl.ConfigError, match="shuffle is blocks"):
        loader_of(size, shuffle=True).load_state_dict(state)


def test_explain_names_it():
    assert "shuffled in blocks" in loader_of(10).explain()
