import itertools

import numpy as np
import pytest
from scipy import stats

from rltoolkit.benchmark.statistics.differences import Side, compare, holm, rank_sum_p_value


def side(scores):
    scores = np.asarray(scores, float).reshape(len(scores), -1)
    return Side(scores, np.isnan(scores))


def test_p_values_are_those_of_dealing_the_seeds_in_every_way():
    first, second = np.array([1.0, 2, 2, 5]), np.array([2.0, 5, 5, 7, 8])
    ranks = stats.rankdata([*first, *second])
    distances = [abs(sum(deal) - 20) for deal in itertools.combinations(ranks, 4)]
    assert rank_sum_p_value(first, second) == pytest.approx(np.mean(np.array(distances) >= distances[0]))
    many = np.random.default_rng(0).normal([[0], [0.5]], size=(2, 40))
    assert rank_sum_p_value(*many) == pytest.approx(stats.mannwhitneyu(*many, method="exact").pvalue, abs=0.002)
    assert holm(np.array([0.04, 0.01, 0.03]), 3) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("envs", [1, 30])
def test_two_against_two_is_never_a_win_and_the_seeds_advised_make_it_one(envs):
    def apart(seeds, family):
        low = np.random.default_rng(0).random((seeds, envs))
        return compare([(side(low + 2), side(low))], family)[0]

    for family in (1, 50):
        assert apart(2, family).verdict == 0
        assert apart(2 + apart(2, family).more_seeds, family).verdict == 1
    assert (apart(5, 1).verdict, apart(5, 50).verdict) == (1, 0)


@pytest.mark.parametrize("draw", [lambda rng: rng.lognormal(size=(4, 8, 1)), lambda rng: rng.random((4, 10, 2)) < 0.5])
def test_agents_that_are_alike_are_seldom_told_apart(draw):
    rng = np.random.default_rng(0)
    families = [compare(list(itertools.combinations(map(side, draw(rng)), 2))) for _ in range(300)]
    assert np.mean([any(found.verdict for found in family) for family in families]) <= 0.05


def test_being_steadier_is_not_being_better():
    rng = np.random.default_rng(0)
    claims = [compare([(side(np.zeros(10)), side(rng.normal(size=10)))])[0].verdict for _ in range(500)]
    assert np.abs(claims).mean() <= 0.05


def test_the_seeds_advised_mostly_settle_it():
    rng = np.random.default_rng(0)
    typical = stats.norm.ppf((np.arange(5) + 0.5) / 5)
    seeds = 5 + compare([(side(typical + 1), side(typical))])[0].more_seeds
    wins = [compare([(side(rng.normal(1, 1, seeds)), side(rng.normal(0, 1, seeds)))])[0].verdict for _ in range(200)]
    assert 0.5 < np.mean(wins) < 0.97


def test_no_win_comes_of_failing():
    lucky, steady = [9, 8, 7, 6, 5, 4], side(np.linspace(0, 1, 10))
    assert compare([(side(lucky), steady)])[0].verdict == 1
    assert compare([(side(lucky + [np.nan] * 4), steady)])[0].verdict == 0
