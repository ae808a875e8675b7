import multiprocessing
import os
import signal
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl

SOLVERS = [rl.solve, rl.value_iteration, rl.policy_iteration]
every_solver = pytest.mark.parametrize("solver", SOLVERS)


def table(*states, discount=1):
    """Each state lists its actions, each a list of outcomes or one sure (next, reward); next None ends."""

    def outcomes(action):
        return [(p, s or 0, r, s is None) for p, s, r in (action if isinstance(action, list) else [(1, *action)])]

    return rl.MDP.from_table([[outcomes(action) for action in state] for state in states], discount)


@every_solver
def test_gambler(solver):
    mdp = rl.problems.gambler(100, 0.25)
    solution = solver(mdp)
    assert solution.values[[25, 50, 75]] == pytest.approx([0.0625, 0.25, 0.4375], abs=1e-6)
    assert solution.error_bound <= 1e-6
    assert solution.action(50) == 50


def test_jacks_car_rental_takes_four_improvements():
    mdp = rl.problems.car_rental()
    steps = list(rl.policy_iteration_steps(mdp, initial_policy=np.full(441, mdp.action_index(0))))
    assert len(steps) == 5
    assert [step.converged for step in steps] == [False] * 4 + [True]
    assert (steps[-1].action((20, 0)), steps[-1].action((0, 20))) == (5, -4)
    assert rl.solve(mdp).values == pytest.approx(steps[-1].values, abs=2e-6)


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


def test_value_iteration_is_synchronous_from_zero():
    mdp, expected = rl.problems.garnet(30, 5, 12), np.zeros(30)
    for step in rl.value_iteration_steps(mdp.replace(discount=0.7)):
        expected = (mdp.rewards + 0.7 * (mdp.transitions @ expected).reshape(30, 5)).max(axis=1)
        assert step.values == pytest.approx(expected, abs=1e-12)
    assert step.converged


@every_solver
@pytest.mark.parametrize(
    ("mdp", "values", "policy"),
    [
        (table([(0, 0)], discount=0.9), [0], [0]),
        (table([(0, 1)], discount=0.9), [10], [0]),
        (table([(0, 1), (0, 3)], discount=0), [3], [1]),
        (table([(None, 1)], discount=0.9), [1], [0]),
        (table([[], (0, -1)], discount=0.9), [-10], [1]),
        (table([(0, -1), (None, -1)]), [-1], [1]),
        (table([(0, 0), (None, 1)]), [1], [1]),
        (table([(None, -1), (0, 0)]), [0], [1]),
        (table([(1, 1), (None, 0)], [(0, -2), (None, -0.5)]), [0.5, -0.5], [0, 1]),
        (table([[(0.5, 0, 1), (0.5, None, 1)]]), [2], [0]),
        (table([(0, -1)], [(0, 5), (None, -3)]), [-np.inf, -3], [0, 1]),
        (table([(0, 0), (1, 1)], [(None, -2)]), [0, -2], [0, 0]),
        (table([(0, 0), (1, 0)], [(0, 0), (None, 4)]), [4, 4], [1, 1]),
        (table([(1, 1), (None, 5)], [(0, -1)]), [5, 4], [1, 0]),
    ],
)
def test_awkward_small_models(solver, mdp, values, policy):
    solution = solver(mdp)
    assert solution.converged
    assert solution.values == pytest.approx(values, abs=1e-6)
    assert solution.policy.tolist() == policy
    assert rl.policy_value(mdp, solution.policy) == pytest.approx(values, abs=1e-6)


@every_solver
@pytest.mark.parametrize(
    ("mdp", "message"),
    [
        (table([(1, 0)], [(1, 1e-9), (None, 1e9)]), "unbounded: state 1"),
        (table([(1, 0)], [(2, 3), (None, 9)], [(1, -2)]), "unbounded: state [12]"),
        (table([(1, 1)], [(0, -1)]), "not defined: state 0"),
    ],
)
def test_loops_with_no_finite_total_are_refused(solver, mdp, message):
    with pytest.raises(rl.InputError, match=message):
        solver(mdp)


@every_solver
def test_at_the_cap_the_bound_still_holds(solver):
    mdp = rl.problems.garnet(300, 8, 2)
    with pytest.warns(rl.ConvergenceWarning, match="max_iterations"):
        solution = solver(mdp, max_iterations=2)
    assert not solution.converged
    assert np.abs(solution.values - rl.solve(mdp).values).max() <= solution.error_bound


@every_solver
def test_a_tolerance_past_floating_point_is_reported(solver):
    mdp = rl.problems.garnet(50, discount=0.9)
    with pytest.warns(rl.ConvergenceWarning, match="Floating point"):
        assert not solver(mdp.replace(rewards=1e12 * mdp.rewards), tolerance=1e-6).converged


def test_refinement_reaches_the_tolerance_very_near_discount_one():
    mdp = rl.problems.garnet(400, 3, 50, discount=1 - 2.0**-22)
    solution = rl.solve(mdp.replace(rewards=np.full(400, 0.25)))
    assert np.abs(solution.values - 2.0**20).max() <= solution.error_bound <= 1e-6
    assert rl.solve(mdp).converged


def test_ties_give_one_policy_every_time():
    base = rl.problems.garnet(200, 1, 5)
    matrix = sparse.kron(base.transitions, np.ones((3, 1)))
    mdp = rl.MDP(matrix, base.rewards * [1, 1 + 2e-16, 1 - 2e-16], 0.999)
    first, second = rl.policy_iteration(mdp), rl.policy_iteration(mdp)
    assert first.iterations == 1
    assert (first.policy == second.policy).all()
    assert first.best_actions.all()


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


@every_solver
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


def test_average_reward_of_a_periodic_chain():
    solution = rl.solve_average(table([(1, 1), (0, 1.9)], [(0, 3)]))
    assert (solution.gain, solution.policy.tolist()) == (pytest.approx(2, abs=1e-6), [0, 0])
    assert solution.bias == pytest.approx([0, 1], abs=1e-6)
    ring = rl.solve_average(table(*([((state + 1) % 500, state == 0)] for state in range(500))))
    assert ring.gain == pytest.approx(1 / 500)


def test_average_reward_is_refused_where_it_is_not_one_number():
    with pytest.raises(rl.InputError, match="depends on the start: 2 from state 1, but 1 from state 0"):
        rl.solve_average(table([(0, 1)], [(1, 2)]))
    with pytest.raises(rl.InputError, match="can end in state 0"):
        rl.solve_average(table([(None, 1)]))


def test_compare_accepts_every_form_of_the_optimum():
    mdp = rl.problems.gambler(20, 0.3)
    best = rl.solve(mdp)
    largest_tied = mdp.n_actions - 1 - best.best_actions[:, ::-1].argmax(axis=1)
    mixed = best.best_actions / best.best_actions.sum(axis=1, keepdims=True)
    assert (largest_tied != best.policy).any()
    for answer in (best, best.values, best.q_values, best.policy, largest_tied, mixed):
        assert rl.compare(mdp, answer).optimal


def test_compare_names_the_mistakes():
    mdp = rl.problems.forest()
    marks = rl.compare(mdp, [0, 0, 1])
    assert (marks.optimal, marks.wrong_states, marks.value_error) == (False, 1, None)
    assert marks.regret == pytest.approx(26.244 - rl.policy_value(mdp, [0, 0, 1])[0])
    assert "state 2: takes 'cut', best is 'wait'" in str(marks)
    shifted = rl.compare(mdp, rl.solve(mdp).values + 0.5)
    assert (shifted.optimal, shifted.wrong_states, shifted.value_error) == (False, 0, pytest.approx(0.5))


def test_a_long_slippery_corridor_is_proved_at_discount_one():
    mdp = rl.to_mdp(rl.make("maze", size=301, slip=0.3, seed=4))
    solution = rl.solve(mdp, tolerance=1e-9)
    assert solution.iterations < 10
    assert rl.policy_value(mdp, solution.policy) == pytest.approx(solution.values, abs=1e-7)


@pytest.fixture(params=["stand-in", "cuda"])
def gpu(request, monkeypatch):
    """A real GPU where there is one; and always the device code on NumPy and SciPy, whose interface CuPy copies."""
    if request.param == "stand-in":
        monkeypatch.setattr("rltoolkit.solvers.numerics.device._cupy", lambda: (np, sparse))
    elif not pytest.importorskip("cupy").is_available():
        pytest.skip("no GPU")
    return "cuda"


@pytest.mark.parametrize("name", ["garnet", "four-rooms", "inventory"])
@pytest.mark.parametrize("horizon", [None, 20])
def test_the_gpu_gives_the_same_answer(gpu, name, horizon):
    mdp = rl.to_mdp(rl.make(name))
    solution = rl.solve(mdp, horizon=horizon, device=gpu)
    assert solution.converged
    assert solution.values == pytest.approx(rl.solve(mdp, horizon=horizon).values, abs=2e-6)
    assert rl.policy_value(mdp, solution.policy, horizon) == pytest.approx(solution.values, abs=3e-6)


def test_asking_for_a_gpu_that_is_not_there(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(rl.InputError, match=r'pip install "\.\[gpu\]"'):
        rl.solve(rl.problems.forest(), device="cuda")


@pytest.mark.parametrize("cap", [None, 50])
def test_a_cycle_that_rounding_keeps_going_ends(gpu, cap):
    mdp = table([(1, 1e5)], [(0, -1e5)], discount=0.999)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if cap else "error")
        solutions = [rl.solve(mdp, device=gpu, max_iterations=cap), rl.value_iteration(mdp, max_iterations=cap)]
    for solution in solutions:
        assert abs(solution.values[0] - 1e5 / 1.999) <= solution.error_bound + 1e-10


@every_solver
@pytest.mark.parametrize("name", ["garnet", "gambler", "inventory", "four-rooms"])
def test_large_values_converge_at_ten_digits(solver, name):
    mdp = rl.to_mdp(rl.make(name))
    solution = solver(mdp.replace(rewards=1e14 * mdp.rewards))
    assert solution.converged
    assert solution.values == pytest.approx(1e14 * rl.solve(mdp, tolerance=1e-9).values, rel=1e-8)


@every_solver
@pytest.mark.parametrize("discount", [0.99, 1])
@pytest.mark.parametrize("penalty", [1e12, 1e30, 1e200])
def test_a_huge_penalty_elsewhere_costs_small_values_no_digits(solver, discount, penalty):
    plain = rl.problems.garnet(200, 3, 2)
    small = rl.MDP(0.9 * plain.transitions, plain.rewards, discount, ending=np.full((200, 3), 0.1))
    moves = sparse.block_diag([small.transitions, np.full((3, 1), 0.5)])
    both = rl.MDP(moves, np.r_[small.rewards, [[-penalty] * 3]], discount, ending=np.r_[small.ending, [[0.5] * 3]])
    assert solver(both).values[:200] == pytest.approx(rl.solve(small).values, abs=2e-6)
