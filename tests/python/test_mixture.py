"""Mixture. The bounds on its shares are tested in C++, over many weights."""

import itertools
import pickle

import numpy as np
import pytest

import feedline as fl
from contents import columns


def numbers(size, first=0):
    return fl.Arrays(x=np.arange(first, first + size))


def mixture(**options):
    return fl.Mixture(
        [numbers(7), numbers(20, 100)], **{"weights": [3, 1], "length": 22, **options}
    )


def values(batches):
    """For each batch, the x of its valid rows."""
    return [batch.to_numpy()["x"][np.array(batch.valid, bool)].tolist() for batch in batches]


def run(source, epochs=1, **options):
    with fl.Loader(source, **{"batch_size": 5, "seed": 0, **options}) as loader:
        return [x for _ in range(epochs) for batch in values(loader) for x in batch]


class Flaky(fl.Source):
    def __init__(self, size, first, bad=()):
        self.size, self.first, self.bad = size, first, bad

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        if index in self.bad:
            raise ValueError("unreadable")
        return {"x": self.first + index}


def test_shares_and_passes_run_on_across_epochs():
    rows = np.array(run(mixture(), epochs=10))
    assert len(rows) == 220
    assert abs(np.cumsum(rows < 100) - 0.75 * np.arange(1, 221)).max() <= 0.5
    passes = rows[rows < 100][:161].reshape(-1, 7)
    assert (np.sort(passes) == np.arange(7)).all()
    assert len(np.unique(passes, axis=0)) > 20
    assert sorted(rows[rows >= 100][:20]) == list(range(100, 120))


def test_the_seed_decides_the_passes_whatever_the_loaders_shuffle():
    assert run(mixture()) == run(mixture(), shuffle=True) != run(mixture(), seed=1)
    in_order = run(mixture(shuffle=False))
    assert [x for x in in_order if x < 100][:14] == [*range(7), *range(7)]
    assert run(mixture(shuffle=False), shuffle=True) == run(mixture())


def test_by_default_each_sample_comes_once_an_epoch():
    source = fl.Mixture([numbers(7), numbers(0), numbers(20, 100), numbers(3, 200)])
    assert (source.weights, source.length, len(source)) == ((7, 0, 20, 3), 30, 30)
    for epoch in np.reshape(run(source, epochs=4), (4, 30)):
        assert sorted(epoch) == [*range(7), *range(100, 120), *range(200, 203)]
    assert mixture(weights=[1, 0], length=None).length == 7


@pytest.mark.parametrize("second", [numbers(20, 100), Flaky(20, 100)], ids=["native", "python"])
def test_each_row_says_which_source_it_is_from(second):
    source = fl.Mixture([numbers(7), second], [1, 1])
    data = columns(source)
    assert data["source"].tolist() == (data["x"] >= 100).tolist() == (data["indices"] >= 7).tolist()
    assert source[8] == {"x": 101, "source": 1}


def test_it_resumes_after_every_step_at_another_world_size():
    whole = run(mixture(), epochs=2)
    with fl.Loader(mixture(), batch_size=4, seed=0) as loader:
        states = [loader.state_dict() for _ in range(2) for _ in loader]
    for state in states:
        ranks = []
        for rank in range(3):
            with fl.Loader(mixture(), batch_size=2, rank=rank, world_size=3) as loader:
                loader.load_state_dict(state)
                ranks.append([x for _ in range(loader.next_epoch, 2) for x in values(loader)])
        rest = [x for step in zip(*ranks, strict=True) for x in itertools.chain(*step)]
        assert rest == whole[22 * state["epoch"] + state["cursor"] :]


@pytest.mark.parametrize("change", [{"weights": [2, 1]}, {"length": 23}, {"shuffle": False}])
def test_a_state_refuses_other_settings(change):
    with fl.Loader(mixture(), batch_size=4) as one:
        state = one.state_dict()
    other = fl.Loader(mixture(**change), batch_size=4)
    with other, pytest.raises(fl.ConfigError, match="another run"):
        other.load_state_dict(state)


def test_a_stand_in_comes_from_the_same_source():
    sources = [numbers(30), Flaky(6, 100, bad=(1, 2, 3, 4)), numbers(30, 200)]
    with pytest.warns(fl.FeedlineWarning):
        data = columns(fl.Mixture(sources, [1, 1, 0], 60), on_error="replace", max_errors=60)
    assert sorted(set(data["x"][data["source"] == 1])) == [100, 105]
    assert np.bincount(data["source"]).tolist() == [30, 30]
    assert (~data["valid"]).sum() == 20


def test_it_has_the_classes_labels_and_names_of_a_concat(photos, make_loader):
    parts = [fl.ImageFolder(photos), fl.Subset(fl.ImageFolder(photos), [3, 20])]
    source, joined = fl.Mixture(parts, [1, 1]), fl.Concat(parts)
    assert (source.classes, source.name(24)) == (joined.classes, joined.name(24))
    assert source.labels.tolist() == joined.labels.tolist()
    assert fl.check(source).classes == fl.check(joined).classes
    assert "2 sources in shuffled passes (25 rows" in make_loader(source=source).explain()


def test_it_pickles_and_prints():
    source = mixture(shuffle=False)
    twin = pickle.loads(pickle.dumps(source))
    assert repr(twin) == "Mixture(2 sources, weights=[3, 1], length=22): 27 samples"
    assert run(twin) == run(source)


class Doubled(fl.Mixture):
    def __getitem__(self, index):
        sample = super().__getitem__(index)
        return {**sample, "x": 2 * sample["x"]}


class Shortened(Doubled):
    def __len__(self):
        return 3


def test_a_subclass_keeps_the_order():
    sources = mixture().sources
    assert run(Doubled(sources, [3, 1], 22)) == [2 * x for x in run(mixture())]
    with pytest.raises(fl.ConfigError, match="pass length="):
        run(Shortened(sources))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: fl.Mixture([]), "at least one source"),
        (lambda: mixture(weights=[1]), "one weight for each of its 2"),
        (lambda: mixture(weights=[]), "a number for each source"),
        (lambda: mixture(weights=[1, -1]), "not negative"),
        (lambda: mixture(weights=[1, float("nan")]), "finite"),
        (lambda: mixture(weights=[0, 0]), "positive weight"),
        (lambda: mixture(length=0), "length must be"),
        (lambda: fl.Mixture([numbers(3), numbers(0)], [1, 1]), "source 1 has no samples"),
        (lambda: fl.Mixture([numbers(3), fl.Arrays(y=np.arange(3))]), "same fields"),
        (lambda: fl.Mixture([fl.Arrays(source=np.arange(3))]), "have one already"),
        (lambda: fl.Mixture([mixture()]), "Mixture"),
        (lambda: run(mixture(), weights=np.ones(27)), "decides its own order"),
        (lambda: run(mixture(), shuffle="blocks"), "decides its own order"),
    ],
)
def test_wrong_arguments(make, words):
    with pytest.raises(fl.ConfigError, match=words):
        make()
