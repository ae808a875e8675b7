"""A forecast's band."""

import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import rltoolkit as rl
from rltoolkit.learning.forecasting import LEVEL, Forecast

A = np.array([[1.0, 0.1], [-0.2, 0.95]])
B = np.array([[0.0], [0.1]])
NOISE = np.array([[0.01, 0.004], [0.004, 0.04]])


def forecast_of(model, start, actions, **options):
    forecast = Forecast(model, np.array([start], float), **options)
    for action in actions:
        forecast.extend(action)
    return forecast.band


def test_a_linear_models_band_is_that_of_its_propagated_covariance():
    model = rl.LinearSimulator.from_matrices(A, B, noise_covariance=NOISE)
    actions = np.sin(np.arange(25))[:, None]
    band = forecast_of(model, [1, 0], actions)
    mean, covariance = np.array([1.0, 0.0]), np.zeros((2, 2))
    for row, action in enumerate(actions, 1):
        mean, covariance = A @ mean + B @ action, A @ covariance @ A.T + NOISE
        reach = stats.norm.ppf((1 + LEVEL) / 2) * np.sqrt(np.diag(covariance))
        assert band.centre[row] == pytest.approx(mean)
        assert (band.above[row] - band.below[row]) / 2 == pytest.approx(reach, rel=0.15)


def test_a_fitted_models_band_holds_nine_tenths_of_what_happens_at_every_horizon():
    rng = np.random.default_rng(1)

    def step(states, actions):
        return states @ A.T + actions @ B.T + rng.multivariate_normal([0, 0], NOISE, len(states))

    states, actions = rng.normal(0, 3, (20_000, 2)), rng.normal(0, 3, (20_000, 1))
    model = rl.LinearSimulator.fit(rl.Transitions(states, actions, None, step(states, actions)))
    plan = rng.normal(size=(25, 1))
    bands = [forecast_of(model, [1, 0], plan, seed=seed) for seed in range(10)]
    runs = [np.tile([1.0, 0.0], (2000, 1))]
    for action in plan:
        runs.append(step(runs[-1], np.tile(action, (2000, 1))))
    real = np.stack(runs, axis=1)
    held = np.mean([band.holds(band.misses(real, ()))[:, 1:] for band in bands], axis=(0, 1))
    assert LEVEL == 0.9
    assert held.mean() == pytest.approx(0.9, abs=0.01)
    assert np.abs(held - 0.9).max() < 0.03


def test_any_simulators_band_follows_its_own_noise_and_is_whole_across_pi():
    def step(states, actions, rng):
        turned = states + rng.uniform(-0.1, 0.1, states.shape)
        return (turned + np.pi) % (2 * np.pi) - np.pi, 0.0, False

    model = rl.Simulator(step, actions=spaces.Discrete(1), start=lambda count, rng: np.zeros((count, 1)), angles=[0])
    band = forecast_of(model, [3.13], np.zeros(1, int), angles=[0])
    assert (band.below[1, 0], band.above[1, 0]) == pytest.approx((-0.09, 0.09), abs=0.006)
    assert band.holds(band.misses(np.array([[3.13], [-3.1]]), [0])).all()


def test_a_model_that_blows_up_stays_finite():
    model = rl.LinearSimulator.from_matrices([[1e200]], [[1.0]], noise_covariance=[[1.0]])
    assert np.isfinite(forecast_of(model, [1e200], np.zeros((5, 1)))).all()
