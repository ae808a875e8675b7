import numpy as np
import pytest
from scipy import stats

from rltoolkit.benchmark.statistics import estimates
from rltoolkit.benchmark.statistics.intervals import Scale

TRIALS = 1000
# 95%, less three standard errors of the simulation.
ENOUGH = 0.929
DRAWS = {
    "normal": lambda rng, shape: rng.normal(0.6, 0.1, shape),
    "normal, past the scale": lambda rng, shape: rng.normal(3, 5, shape),
    "long right tail": lambda rng, shape: rng.lognormal(size=shape),
    "long left tail": lambda rng, shape: 1 - 0.3 * rng.exponential(size=shape),
    "half succeed": lambda rng, shape: (rng.random(shape) < 0.5) + rng.normal(0, 0.02, shape),
    "most succeed": lambda rng, shape: (rng.random(shape) < 0.7) + 0.0,
    "few succeed": lambda rng, shape: (rng.random(shape) < 0.1) + rng.normal(0, 0.02, shape),
}
TRUTHS = {
    estimates.interquartile_mean: lambda scores: stats.trim_mean(scores, 0.25, axis=None),
    estimates.mean: np.mean,
    estimates.median: lambda scores: np.median(scores.mean(axis=0)),
    estimates.optimality_gap: lambda scores: np.maximum(1 - scores, 0).mean(),
}
SHAPES = [(3, 1), (5, 1), (10, 1), (30, 1), (2, 4), (5, 4), (10, 4)]


def covered(estimate, truth):
    """The share of intervals that hold it, where one that is withheld makes no false claim."""
    return 1 - ((estimate.low > truth + 1e-9) | (estimate.high < truth - 1e-9)).mean()


def test_point_estimates_are_those_of_rliable():
    """The figures are rliable 1.2.0's, on these scores."""
    rng = np.random.default_rng(7)
    ours, theirs = rng.gamma(2, 0.4, (7, 4)).round(1), rng.gamma(2, 0.3, (7, 4)).round(1)
    assert [metric(ours).value for metric in TRUTHS] == pytest.approx([0.60714286, 0.65, 0.60714286, 0.41071429])
    assert estimates.probability_of_improvement(ours, theirs).value == pytest.approx(0.52806122)
    shares = estimates.profile(ours, np.array([0, 0.3, 0.5, 1])).value
    assert shares == pytest.approx([1, 0.71428571, 0.60714286, 0.14285714])


@pytest.mark.parametrize("name", DRAWS)
def test_intervals_keep_their_coverage(name):
    """With -s, this prints the table in docs/reports.md."""
    rng = np.random.default_rng(0)
    least = dict.fromkeys(TRUTHS, 1.0)
    for seeds, envs in SHAPES:
        spreads = np.geomspace(1, 0.5, envs)
        population = DRAWS[name](rng, (50_000, envs)) * spreads
        samples = DRAWS[name](rng, (TRIALS, seeds, envs)) * spreads
        assert np.isfinite(estimates.interquartile_mean(samples).low).all()
        for metric, truth in TRUTHS.items():
            least[metric] = min(least[metric], covered(metric(samples), truth(population)))
    print(name, {metric.__name__: f"{share:.1%}" for metric, share in least.items()})
    assert min(least.values()) >= ENOUGH


@pytest.mark.parametrize("seeds", [3, 5, 10, 20])
def test_coverage_of_a_chance_of_success_is_exact_enough_even_when_all_seeds_agree(seeds):
    outcomes = np.tri(seeds + 1, seeds, -1)[..., None]  # Row k has k successes.
    middle, share = estimates.interquartile_mean(outcomes), estimates.mean(outcomes)
    for chance in np.linspace(0.01, 0.99, 99):
        likelihoods = stats.binom.pmf(np.arange(seeds + 1), seeds, chance)
        for estimate, truth in ((middle, np.clip(2 * chance - 0.5, 0, 1)), (share, chance)):
            assert likelihoods[(estimate.low > truth + 1e-9) | (estimate.high < truth - 1e-9)].sum() < 0.06


def test_seeds_that_err_alike_in_every_environment_are_not_counted_many_times():
    noise = np.random.default_rng(0).normal(size=(TRIALS, 5, 1))
    assert covered(estimates.interquartile_mean(np.repeat(noise, 20, axis=-1)), 0) >= ENOUGH


@pytest.mark.parametrize("name", ["normal", "most succeed"])
@pytest.mark.parametrize("shape", [(5, 1), (10, 1), (2, 4)])
def test_profiles_and_improvement_keep_their_coverage(name, shape):
    rng, draw, levels = np.random.default_rng(1), DRAWS[name], np.array([0.45, 0.6])
    many, others = draw(rng, 100_000), draw(rng, 100_000) - 0.1
    samples = draw(rng, (200, 2, *shape))
    chances = np.array([estimates.probability_of_improvement(ours, theirs - 0.1) for ours, theirs in samples])
    shares = np.array([estimates.profile(ours, levels) for ours, _ in samples]).swapaxes(0, 1)
    assert np.isfinite(chances).all()
    assert np.isfinite(shares).all()
    assert covered(estimates.Estimate(*chances.T), (many > others).mean()) >= ENOUGH
    assert covered(estimates.Estimate(*shares), (many[:, None] > levels).mean(axis=0)) >= ENOUGH


@pytest.mark.parametrize(("envs", "most"), [(1, 2.3), (10, 1.6)])
def test_ten_seeds_give_an_interval_of_use(envs, most):
    middle = estimates.interquartile_mean(DRAWS["normal"](np.random.default_rng(0), (TRIALS, 10, envs)))
    assert (middle.high - middle.low).mean() < most * np.ptp(np.quantile(middle.value, [0.025, 0.975]))


def test_too_few_runs_give_no_interval():
    scores = np.linspace(0, 1, 10)[:, None]
    unknown = Scale(np.nan, np.nan)
    assert np.isnan(estimates.interquartile_mean(scores[:2]).low)
    assert np.isnan(estimates.interquartile_mean(scores.T).low)
    assert np.isnan(estimates.mean(scores[:4]).low)
    assert np.isnan(estimates.interquartile_mean(scores[:9], unknown).low)
    assert np.isfinite(estimates.interquartile_mean(scores, unknown).low)


def test_environments_weigh_the_same_however_many_runs_they_have():
    scores = np.array([[0, 1], [0, 1], *[[0, np.nan]] * 8])
    assert [metric(scores).value for metric in TRUTHS] == pytest.approx([0.5] * 4)
