import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl

A, B, OFFSET = np.array([[0.9, 0.1], [-0.2, 0.8]]), np.array([[0.0], [0.5]]), np.array([0.3, -0.1])


NOISE = np.array([[4.0, 1], [1, 1]]) * 1e-4


def plant(**options):
    options = {"noise_covariance": NOISE, "actions": spaces.Box(-1, 1, (1,)), "max_steps": 50} | options
    return rl.LinearSimulator.from_matrices(
        A, B, OFFSET, reward=lambda s, a, after: -(s[:, 0] ** 2) - a.reshape(len(s)), **options
    )


def test_a_linear_simulator_is_recovered_with_its_noise_and_reward():
    data = rl.collect(plant(), 20_000, seed=0)
    fitted = rl.LinearSimulator.fit(data)
    assert np.hstack([fitted.A, fitted.B]) == pytest.approx(np.hstack([A, B]), abs=2e-3)
    assert fitted.offset == pytest.approx(OFFSET, abs=2e-3)
    assert fitted.noise_covariance == pytest.approx(NOISE, abs=2e-5)
    after, rewards, _ = fitted(data.states, data.actions, np.random.default_rng(0))
    assert rewards == pytest.approx(data.rewards, abs=1e-3)
    assert np.cov((after - fitted.predict(data.states, data.actions)).T) == pytest.approx(NOISE, abs=3e-5)


def test_discrete_actions_enter_as_indicators():
    fitted = rl.LinearSimulator.fit(rl.collect("inverted-pendulum", 300, seed=0))
    assert fitted.B[:, 0] == pytest.approx([0, 0.39, 0, -0.585], abs=0.01)
    assert fitted.offset == pytest.approx([0, -0.195, 0, 0.293], abs=0.01)


def test_uneven_episodes_are_kept_apart_and_a_constant_action_is_reported():
    episodes = [start * 0.5 ** np.arange(length) for start, length in ((8, 5), (-3, 2), (1, 1), (5, 9))]
    data = rl.Transitions.from_episodes(episodes, [np.ones(len(states) - 1) for states in episodes])
    assert np.bincount(data.episodes).tolist() == [4, 1, 8]
    with pytest.warns(rl.DataWarning, match="'a0' is constant.*unidentifiable"):
        assert rl.LinearSimulator.fit(data).A[0, 0] == pytest.approx(0.5)
    with pytest.raises(rl.InputError, match="too few"):
        rl.LinearSimulator.fit(data[:2])


def test_the_fit_is_the_solution_of_the_normal_equations():
    data = rl.collect(plant(), 40, seed=0)
    inputs = np.column_stack([data.states, data.actions, np.ones(40)])
    solution = np.linalg.solve(inputs.T @ inputs, inputs.T @ data.next_states)
    residuals = data.next_states - inputs @ solution
    fitted = rl.LinearSimulator.fit(data)
    assert np.column_stack([fitted.A, fitted.B, fitted.offset]) == pytest.approx(solution.T)
    assert fitted.noise_covariance == pytest.approx(residuals.T @ residuals / (40 - 4))


def test_discrete_actions_may_start_below_zero():
    actions = np.random.default_rng(0).integers(-1, 2, 50)
    states = np.append(0.0, np.cumsum(actions))
    fitted = rl.LinearSimulator.fit(rl.Transitions(states[:-1], actions, None, states[1:]))
    assert fitted.predict(np.zeros((3, 1)), [-1, 0, 1]).ravel() == pytest.approx([-1, 0, 1], abs=1e-9)


@pytest.mark.parametrize("matrices", [(A, [1, 2, 3]), (A[:1], [1]), (A, [1, np.nan])])
def test_matrices_that_do_not_fit_are_refused(matrices):
    with pytest.raises(rl.InputError, match=r"A must be \(d, d\)"):
        rl.LinearSimulator.from_matrices(*matrices)


def test_coordinates_that_repeat_each_other_are_reported():
    data = rl.collect(plant(), 100, seed=0)
    twice = rl.Transitions(data.states[:, [0, 0]], data.actions, None, data.next_states[:, [0, 0]])
    with pytest.warns(rl.DataWarning, match="combinations of the others"):
        rl.LinearSimulator.fit(twice)


def test_default_fits_do_not_import_scikit_learn():
    code = "import sys, rltoolkit as rl; rl.train('learned-linear', 'inverted-pendulum', seed=0); print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
