import multiprocessing
import os
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl


def test_gambler(solver):
    mdp = rl.problems.gambler(100, 0.25)
    solution = solver(mdp)
    assert solution.values[[25, 50, 75]] == pytest.approx([0.0625, 0.25, 0.4375], abs=1e-6)
    assert solution.error_bound <= 1e-6
    assert solution.action(50) == 50


def test_inventory_orders_up_to_one_level():
    policy = rl.solve(rl.problems.inventory(30)).policy
    ordering = np.flatnonzero(policy)
    assert ordering.tolist() == list(range(len(ordering)))
    assert len(set(ordering + policy[ordering])) == 1


def test_finite_horizon():
    mdp = rl.problems.forest()
    solution = rl.solve(mdp, horizon=3)
    assert solution.values == pytest.approx([2.6973, 5.9373, 9.9373])
    assert solution.policy[2].tolist() == [0, 1, 0]
    assert solution.q_values.max(axis=1) == pytest.approx(solution.values)
    assert rl.policy_value(mdp, solution.policy, 3) == pytest.approx(solution.values)
    assert rl.solve(mdp, horizon=0).values.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("states", "discount", "values", "policy"),
    [
        ([[(0, 0)]], 0.9, [0], [0]),
        ([[(0, 1)]], 0.9, [10], [0]),
        ([[(0, 1), (0, 3)]], 0, [3], [1]),
        ([[(None, 1)]], 0.9, [1], [0]),
        ([[[], (0, -1)]], 0.9, [-10], [1]),
        ([[(0, -1), (None, -1)]], 1, [-1], [1]),
        ([[(0, 0), (None, 1)]], 1, [1], [1]),
        ([[(None, -1), (0, 0)]], 1, [0], [1]),
        ([[(1, 1), (None, 0)], [(0, -2), (None, -0.5)]], 1, [0.5, -0.5], [0, 1]),
        ([[[(0.5, 0, 1), (0.5, None, 1)]]], 1, [2], [0]),
        ([[(0, -1)], [(0, 5), (None, -3)]], 1, [-np.inf, -3], [0, 1]),
        ([[(0, 0), (1, 1)], [(None, -2)]], 1, [0, -2], [0, 0]),
        ([[(0, 0), (1, 0)], [(0, 0), (None, 4)]], 1, [4, 4], [1, 1]),
        ([[(1, 1), (None, 5)], [(0, -1)]], 1, [5, 4], [1, 0]),
    ],
)
def test_awkward_small_models(solver, table, states, discount, values, policy):
    mdp = table(*states, discount=discount)
    solution = solver(mdp)
    assert solution.converged
    assert solution.values == pytest.approx(values, abs=1e-6)
    assert solution.policy.tolist() == policy
    assert rl.policy_value(mdp, solution.policy) == pytest.approx(values, abs=1e-6)


def test_at_the_cap_the_bound_still_holds(solver):
    mdp = rl.problems.garnet(300, 8, 2)
    with pytest.warns(rl.ConvergenceWarning, match="max_iterations"):
        solution = solver(mdp, max_iterations=2)
    assert not solution.converged
    assert np.abs(solution.values - rl.solve(mdp).values).max() <= solution.error_bound


def test_a_tolerance_past_floating_point_is_reported(solver):
    mdp = rl.problems.garnet(50, discount=0.9)
    with pytest.warns(rl.ConvergenceWarning, match="Floating point"):
        assert not solver(mdp.replace(rewards=1e12 * mdp.rewards), tolerance=1e-6).converged


def test_refinement_reaches_the_tolerance_very_near_discount_one():
    mdp = rl.problems.garnet(400, 3, 50, discount=1 - 2.0**-22)
    solution = rl.solve(mdp.replace(rewards=np.full(400, 0.25)))
    assert np.abs(solution.values - 2.0**20).max() <= solution.error_bound <= 1e-6
    assert rl.solve(mdp).converged


def test_a_large_identity_is_never_made_dense():
    matrix = sparse.eye_array(100_000)
    rl.solve(rl.MDP(matrix, np.arange(100_000) % 7, 0.9))
    tracemalloc.start()
    values = rl.solve(rl.MDP(matrix, np.arange(100_000) % 7, 0.9)).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values == pytest.approx(np.arange(100_000) % 7 * 10, abs=1e-6)
    assert peak < 40e6


def test_a_warm_start_saves_iterations():
    mdp = rl.problems.garnet(2000, 10, 5)
    cold, nearby = rl.solve(mdp), mdp.replace(discount=0.9901)
    assert rl.solve(nearby, initial_values=cold).iterations < rl.solve(nearby).iterations
    assert rl.solve(mdp, initial_values=cold.values).iterations == 1


def test_costs_are_minimised(solver):
    forest = rl.problems.forest()
    solution = solver(rl.MDP(forest.transitions, -forest.rewards, 0.9, minimize=True))
    assert solution.values == pytest.approx([-26.244, -29.484, -33.484], abs=1e-6)
    assert (solution.q_values.argmin(axis=1) == solution.policy).all()


def start_value(seed):
    return rl.solve(rl.problems.garnet(20_000, 5, 8, seed)).start_value


def test_threads_and_forked_children_can_solve():
    expected = [start_value(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start_value, range(4))) == expected
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(start_value, range(4)).get(60) == expected


def test_ctrl_c_stops_a_long_solve():
    def interrupt(iterations, residual):
        if iterations == 3:
            os.kill(os.getpid(), signal.SIGINT)

    mdp = rl.problems.garnet(20_000, 5, 8, discount=1 - 1e-9)
    with pytest.raises(KeyboardInterrupt):
        rl.value_iteration(mdp, progress=interrupt)


def test_a_long_solve_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("rltoolkit.solvers.numerics.meter._QUIET_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    rl.solve(rl.problems.forest())
    assert "Solving: iteration" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["garnet", "gambler", "inventory", "four-rooms"])
def test_large_values_converge_at_ten_digits(solver, name):
    mdp = rl.to_mdp(rl.make(name))
    solution = solver(mdp.replace(rewards=1e14 * mdp.rewards))
    assert solution.converged
    assert solution.values == pytest.approx(1e14 * rl.solve(mdp, tolerance=1e-9).values, rel=1e-8)


@pytest.mark.parametrize("discount", [0.99, 1])
@pytest.mark.parametrize("penalty", [1e12, 1e30, 1e200])
def test_a_huge_penalty_elsewhere_costs_small_values_no_digits(solver, discount, penalty):
    plain = rl.problems.garnet(200, 3, 2)
    small = rl.MDP(0.9 * plain.transitions, plain.rewards, discount, ending=np.full((200, 3), 0.1))
    moves = sparse.block_diag([small.transitions, np.full((3, 1), 0.5)])
    both = rl.MDP(moves, np.r_[small.rewards, [[-penalty] * 3]], discount, ending=np.r_[small.ending, [[0.5] * 3]])
    assert solver(both).values[:200] == pytest.approx(rl.solve(small).values, abs=2e-6)


@pytest.mark.parametrize(
    ("mdp", "options", "message"),
    [
        ("forest", {}, "Expected an MDP"),
        (rl.problems.forest(), {"initial_values": [1, 2]}, "must be 3 numbers"),
        (rl.problems.forest(), {"horizon": 5, "max_iterations": 4}, "takes 5 iterations"),
        (rl.problems.gambler(), {"device": "cuda"}, "At discount 1, use 'cpu'"),
    ],
)
def test_bad_arguments_are_refused(mdp, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.solve(mdp, **options)
