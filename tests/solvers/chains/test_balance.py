"""Stationary distributions of large, stiff and nearly decomposable chains, each state to its own digits."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

import rltoolkit as rl
from rltoolkit.solvers.chains.balance import iteration, weights


def analysis(matrix, discount=0.99, **options):
    return rl.analyze(rl.MDP(sparse.csr_array(matrix), np.zeros(matrix.shape[0]), discount, **options))


def assert_close(found, expected, digits=9):
    np.testing.assert_allclose(found, expected, rtol=10.0**-digits, atol=1e-300)


def metropolis(sources, targets, logs, rates=1.0):
    """A chain on these edges whose stationary distribution is softmax(logs)."""
    states = len(logs)
    rates = np.tile(np.broadcast_to(rates, len(sources)), 2)
    sources, targets = np.r_[sources, targets], np.r_[targets, sources]
    chances = rates * np.exp(np.minimum(logs[targets] - logs[sources], 0)) / np.bincount(sources).max() / 1.01
    matrix = sparse.csr_array((chances, (sources, targets)), shape=(states, states))
    return matrix + sparse.diags_array(1 - matrix.sum(axis=1))


def line(states):
    return np.arange(states - 1), np.arange(1, states)


def grid(side):
    cells = np.arange(side**2).reshape(side, side)
    return np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()], np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]


def at_random(states, seed=0, first=0):
    rng = np.random.default_rng(seed)
    return first + np.tile(np.arange(states), 3), first + np.r_[1:states, 0, rng.integers(states, size=2 * states)]


@pytest.mark.parametrize("states", [2, 33, 70, 3000, 200_000])
@pytest.mark.parametrize("slope", [-20, -0.7, 0, 0.7, 20])
def test_a_queue_keeps_its_tails(states, slope):
    logs = slope * (np.arange(states) - (states if slope > 0 else 0))
    assert_close(analysis(metropolis(*line(states), logs)).stationary, softmax(logs))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("states", [60, 4000])
def test_two_wells_on_a_ring_whose_barriers_are_past_the_range_of_floats(states, shuffled):
    angles = np.linspace(0, 2 * np.pi, states, endpoint=False)
    logs = -(np.sin(angles) ** 2) * np.where(angles < np.pi, 900, 1500) + np.cos(angles)
    order = np.random.default_rng(0).permutation(states) if shuffled else np.arange(states)
    matrix = metropolis(np.arange(states), np.roll(np.arange(states), 1), logs)[order][:, order]
    assert_close(analysis(matrix).stationary, softmax(logs)[order])


@pytest.mark.parametrize("slope", [0, 0.3, 9])
def test_a_grid(slope):
    rows, columns = np.divmod(np.arange(120**2), 120)
    logs = -slope * (rows + np.abs(columns - 40)) + np.sin(rows * columns)
    assert_close(analysis(metropolis(*grid(120), logs)).stationary, softmax(logs))


def test_a_tree():
    children = np.arange(1, 30_000)
    logs = np.random.default_rng(0).normal(0, 8, 30_000)
    assert_close(analysis(metropolis(children, (children - 1) // 2, logs)).stationary, softmax(logs))


@pytest.fixture
def no_elimination(monkeypatch):
    monkeypatch.setattr(weights.Orders, "least_degree", lambda self: pytest.fail("iteration proved nothing"))


@pytest.mark.parametrize("link", [1, 1e-2, 2e-3, 1e-5, 1e-12, 1e-100])
def test_random_clusters_with_a_few_weak_links(link, no_elimination):
    size = 5000
    clusters = [at_random(size, seed, seed * size) for seed in range(3)]
    sources, targets = np.hstack([*clusters, [[7, size + 3], [size + 9, 2 * size + 1]]])
    logs = np.random.default_rng(1).random(3 * size) + np.repeat([0, -2, 1], size)
    matrix = metropolis(sources, targets, logs, np.r_[np.ones(len(sources) - 2), link, link])
    assert_close(analysis(matrix).stationary, softmax(logs), digits=7)


def test_a_large_random_chain_with_a_period(no_elimination):
    states = 30_000  # Each step is one of three permutations, all from evens to odds and back.
    rng = np.random.default_rng(0)
    parity = np.arange(states) % 2
    targets = [2 * rng.permutation(states // 2).repeat(2) + 1 - parity for _ in range(3)]
    matrix = sparse.csr_array((np.repeat([0.5, 0.3, 0.2], states), (np.tile(np.arange(states), 3), np.hstack(targets))))
    result = analysis(matrix, start=0)
    assert_close(result.stationary, np.full(states, 1 / states))
    assert_close(result.occupancy - 0.99 * (result.occupancy @ matrix) + 1, 1 + result.mdp.start)


def test_iteration_that_was_fooled_is_caught(monkeypatch):
    monkeypatch.setattr(iteration, "_RARE", 0.0)
    monkeypatch.setattr(iteration, "_MOST_SPLITS", 0)
    monkeypatch.setattr(weights, "FULL_BUDGET", 0)
    monkeypatch.setattr(weights, "_MOST_DENSE", 0)
    sources, targets = np.hstack([at_random(1000), at_random(1000, 1, 1000), [[0], [1000]]])
    matrix = metropolis(sources, targets, np.repeat([0.0, 1], 1000), np.r_[np.ones(6000), 1e-20])
    with pytest.raises(rl.InputError, match="cannot be proved"):
        _ = analysis(matrix).stationary


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("orders", [3, 40, 200])
def test_stiff_chains_match_exact_fractions(seed, orders):
    rng = np.random.default_rng(seed)
    matrix = 10 ** -rng.uniform(1, orders, (7, 7)) * ((rng.random((7, 7)) < 0.3) | np.roll(np.eye(7, dtype=bool), 1, 1))
    np.fill_diagonal(matrix, 0)
    rates = np.vectorize(Fraction, otypes=[object])(matrix)
    system = np.column_stack([(rates - np.diag(rates.sum(axis=1))).T, np.zeros(7, object)])
    system[-1] = Fraction(1)
    for row in range(7):
        system[row] /= system[row, row]
        system[np.arange(7) != row] -= np.outer(system[np.arange(7) != row, row], system[row])
    assert_close(analysis(matrix + np.diag(1 - matrix.sum(axis=1))).stationary, system[:, -1].astype(float), digits=12)


@pytest.mark.parametrize("states", [34, 200, 900])
def test_a_dense_chain(states):
    matrix = np.random.default_rng(0).dirichlet(np.full(states, 0.2), states)
    stationary = analysis(matrix).stationary
    assert_close(stationary @ matrix, stationary, digits=12)
    assert stationary.sum() == pytest.approx(1)


def test_a_start_that_takes_for_ever_to_leave_is_shared_out_exactly():
    states = 4001  # Both ends absorb, and the walk drifts to the middle.
    matrix = metropolis(*line(states), -np.abs(np.arange(states) - 2000.0)).tolil()
    matrix[0, :2] = [1, 0]
    matrix[-1, -2:] = [0, 1]
    result = analysis(matrix, discount=1, start=1500)
    assert_close(result.stationary[[0, -1]], [0.5, 0.5])
    with pytest.raises(rl.InputError, match="too large for floating point"):
        _ = result.occupancy


def test_hitting_on_a_long_line():
    states = 200_000
    result = analysis(metropolis(*line(states), np.zeros(states)))
    here = np.arange(states)
    assert_close(result.steps_to(0), 1.01 * here * (2.0 * states - 1 - here))
    with pytest.raises(rl.InputError, match="too large for floating point"):
        analysis(metropolis(*line(1000), -np.arange(1000.0))).steps_to(999)


@pytest.mark.parametrize("edges", [grid(60), at_random(3600)])
def test_the_mean_time_to_return_is_one_over_the_stationary_probability(edges):
    logs = np.random.default_rng(0).random(3600)
    matrix = metropolis(*edges, logs)
    assert_close(1 + (matrix @ analysis(matrix).steps_to(5))[5], 1 / softmax(logs)[5], digits=7)


def test_a_random_chain_whose_rates_span_twelve_orders(no_elimination):
    sources, targets = at_random(20_000)
    matrix = sparse.csr_array((10 ** -np.random.default_rng(0).uniform(0, 12, len(sources)), (sources, targets)))
    matrix = sparse.diags_array(1 / matrix.sum(axis=1)) @ matrix
    stationary = analysis(matrix).stationary
    assert_close(stationary @ matrix, stationary, digits=11)
