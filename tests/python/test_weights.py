"""Drawing samples by weight."""

import json

import numpy as np
import pytest
from scipy import stats

import feedline as fl
from contents import rows
from listed import Listed

WEIGHTS = np.arange(23) % 5


def indices(loader):
    return np.concatenate([batch.indices for batch in loader])


@pytest.mark.parametrize("scale", [1, 1e-300, 1e307])
def test_draws_follow_the_weights(make_loader, scale):
    weights = np.random.default_rng(0).integers(0, 9, 500)
    source = Listed([{"label": 0}] * 500)
    loader = make_loader([], source, weights=weights * scale, batch_size=250)
    counts = np.bincount(np.concatenate([indices(loader) for _ in range(40)]), minlength=500)
    drawn = weights > 0
    assert counts.sum() == 40 * 500
    assert not counts[~drawn].any()
    assert stats.chisquare(counts[drawn], weights[drawn] * 20000 / weights.sum()).pvalue > 1e-3


def test_a_sample_drawn_twice_is_augmented_anew(make_loader):
    drawn = rows(make_loader(weights=np.arange(23) == 7))
    assert {index for index, _, _ in drawn} == {7}
    assert len({pixels for _, _, pixels in drawn}) == 23


def test_seeds_and_epochs_draw_anew(make_loader):
    loader = make_loader(weights=WEIGHTS)
    draws = indices(loader), indices(loader), indices(make_loader(weights=WEIGHTS, seed=1))
    assert len({draw.tobytes() for draw in draws}) == 3


def test_a_run_resumes_exactly_on_another_world_size(make_loader):
    unbroken = rows(make_loader(weights=WEIGHTS))
    loader = make_loader(weights=WEIGHTS, batch_size=6)
    start = rows([next(iter(loader))])
    ranks = [make_loader(weights=WEIGHTS, batch_size=2, rank=r, world_size=3) for r in range(3)]
    for rank in ranks:
        rank.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert start + rows(batch for step in zip(*ranks, strict=True) for batch in step) == unbroken


def test_a_state_refuses_other_weights(make_loader):
    for saved, other in ((WEIGHTS, WEIGHTS[::-1]), (WEIGHTS, None), (None, WEIGHTS)):
        with pytest.raises(fl.ConfigError, match="weights differ"):
            make_loader(weights=other).load_state_dict(make_loader(weights=saved).state_dict())


@pytest.mark.filterwarnings("ignore::feedline.FeedlineWarning")
def test_a_sample_of_weight_zero_never_stands_in(make_loader):
    source = Listed([{"label": 0}, OSError()] + [{"label": 2}] * 18)
    loader = make_loader([], source, weights=[1, 1] + [0] * 18, on_error="replace", max_errors=20)
    assert set(indices(loader)) == {0}
    assert [error.index for error in loader.errors] == [1]


def test_wrong_weights_are_refused(make_loader):
    odd_ones = [[odd] + [1] * 22 for odd in (-1, np.nan, np.inf, "1", None, [1])]
    for weights in [[], [1, 2, 3], [0] * 23, np.ones((23, 1)), 1, {0: 1}, *odd_ones]:
        with pytest.raises(fl.ConfigError, match="weights"):
            make_loader(weights=weights)
