"""Models of many components, against exact fractions, linear programming, and policy iteration in one piece."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import rltoolkit as rl


def stages(rng, count, largest, rewards, discount=1.0, ways_out=0.3):
    """Each stage's states move among themselves, or on to an earlier stage. The first one leads to the end."""
    sizes = rng.integers(1, largest + 1, count)
    firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)[:, None, None]
    shape = (sizes.sum(), 3, 2)
    inside = firsts + rng.integers(np.repeat(sizes, sizes)[:, None, None], size=shape)
    onward = np.maximum(firsts - rng.integers(1, 2 * largest, shape), -1)
    successors = np.where(rng.random(shape) < ways_out, onward, inside).reshape(-1, 2)
    first = rng.choice([0.125, 0.5, 1], len(successors))
    chances = np.column_stack([first, 1 - first])
    ending = (chances * (successors < 0)).sum(axis=1).reshape(shape[:2])
    entries = ((chances * (successors >= 0)).ravel(), successors.clip(0).ravel(), np.arange(0, chances.size + 1, 2))
    paid = rewards(ending)
    return rl.MDP(sparse.csr_array(entries, (len(successors), shape[0])), paid, discount, ending=ending)


def programme(mdp, floor=None):
    owners = sparse.kron(sparse.eye_array(mdp.n_states), np.ones((mdp.n_actions, 1)), "csr")
    matrix = mdp.discount * mdp.transitions - owners
    return linprog(np.ones(mdp.n_states), matrix, -mdp.rewards.ravel(), bounds=(floor, None)).x


@pytest.mark.parametrize("seed", range(8))
def test_a_chance_of_success_is_the_least_solution_of_the_programme(seed):
    rng = np.random.default_rng(seed)
    mdp = stages(rng, 60, 12, lambda ending: ending * rng.integers(2, size=ending.shape))
    solution = rl.solve(mdp)
    assert solution.error_bound < 1e-6
    np.testing.assert_allclose(solution.values, programme(mdp, floor=0), atol=1e-7)
    np.testing.assert_allclose(rl.policy_value(mdp, solution), solution.values, atol=1e-6)


@pytest.mark.parametrize(("discount", "largest"), [(0.9, 1), (0.999, 8), (0.99, 200)])
def test_discounted_stages_agree_with_the_programme(discount, largest):
    rng = np.random.default_rng(largest)
    mdp = stages(rng, 4000 // largest, largest, lambda ending: rng.normal(size=ending.shape), discount)
    solution = rl.solve(mdp)
    assert solution.error_bound < 1e-6
    np.testing.assert_allclose(solution.values, programme(mdp), atol=1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_free_loops_and_doomed_states_among_stages(seed):
    rng = np.random.default_rng(seed)
    free = rng.choice([0, 0.1, 0.6])

    def costs(ending):
        return -rng.integers(1, 4, ending.shape) * (rng.random(ending.shape) >= free)

    mdp = stages(rng, rng.choice([10, 500]), 8, costs, ways_out=rng.choice([0.15, 0.5]))
    solution, whole = rl.solve(mdp), rl.policy_iteration(mdp)
    assert solution.error_bound < 1e-6
    np.testing.assert_allclose(solution.values, whole.values, rtol=0, atol=2e-6)
    np.testing.assert_allclose(rl.policy_value(mdp, solution), solution.values, rtol=0, atol=2e-6)


@pytest.mark.parametrize("width", [1, 2])
def test_the_bound_covers_the_rounding_of_every_stage(width):
    """Each stage is a ring that is left with probability 1/8 a step, so its value has a closed form."""
    costs = np.random.default_rng(0).random(3000) * 10

    def step(state, action):
        stage, place = state
        return [
            (7 / 8, (stage, (place + 1) % width), -costs[stage]),
            (1 / 8, (max(stage - 1, 0), 0), -costs[stage], not stage),
        ]

    mdp = rl.MDP.from_function(step, start=(len(costs) - 1, 0), actions=["go"], discount=1)
    solution = rl.solve(mdp)
    paid = [Fraction(mdp.rewards[mdp.state_index((stage, 0)), 0]) for stage in range(len(costs))]
    error = abs(Fraction(solution.start_value) - 8 * sum(paid))
    assert 0 < error <= solution.error_bound < 1e-5


def test_an_acyclic_model_takes_one_iteration_however_deep():
    def step(left, taken):
        return [(0.5, max(left - taken, 0), 1, left <= taken), (0.5, left - 1, 1, left == 1)]

    for discount in (1, 0.9999):
        solution = rl.solve(rl.MDP.from_function(step, start=20_000, actions=[1, 2], discount=discount))
        assert solution.iterations == 1
        assert solution.start_value == pytest.approx((discount ** np.arange(20_000)).sum())


@pytest.mark.parametrize("minimize", [False, True])
def test_a_certain_goal_needs_no_arithmetic(minimize):
    """Every policy reaches the top, after about 3^2000 steps."""

    def step(height, up):
        return [(up, height + 1, height == 2000, height == 2000), (1 - up, max(height - 1, 0), 0)]

    solution = rl.solve(rl.MDP.from_function(step, start=0, actions=[0.2, 0.25], discount=1, minimize=minimize))
    assert (solution.start_value, solution.iterations) == (1, 1)
    assert solution.error_bound < 1e-13


def test_a_certain_cost_can_be_put_off_for_ever(table):
    assert not rl.solve(table([(1, 0), (None, -1)], [(0, 0), (None, -1)])).values.any()


def test_a_gaining_loop_is_named_in_the_whole_model():
    moves = {"start": "ring", "ring": "round", "round": "ring"}

    def step(state, action):
        return [(1, moves[state], 1)] if action == "on" else [(1, "done", 0, True)]

    with pytest.raises(rl.InputError, match=r"unbounded: state '(ring|round)'"):
        rl.solve(rl.MDP.from_function(step, start="start", actions=["on", "off"], discount=1))


@pytest.mark.parametrize("mdp", [rl.problems.inventory(), rl.to_mdp(rl.make("gridworld"), 1)])
def test_progress_hears_of_each_iteration_and_a_warm_start_needs_one(mdp):
    heard = []
    cold = rl.solve(mdp, progress=lambda iterations, residual: heard.append(iterations))
    assert heard == list(range(1, cold.iterations + 1))
    assert cold.iterations > rl.solve(mdp, initial_values=cold).iterations == 1
    with pytest.warns(rl.ConvergenceWarning):
        assert rl.solve(mdp, max_iterations=1).iterations == 1


def test_the_bound_covers_the_sums_that_are_handed_over(table):
    """A free loop is handed over, and its one exit all but cancels."""
    count, large = 1024, 1e8 + 0.1
    spread = [(1 / count, 2 + place, 1 - large) for place in range(count)]
    mdp = table([(1, 0), spread], [(0, 0)], *[[(None, large)]] * count)
    solution = rl.solve(mdp)
    assert abs(Fraction(solution.values[0]) - Fraction(mdp.rewards[0, 1]) - Fraction(large)) <= solution.error_bound


@pytest.mark.parametrize("back", [0, 1])
def test_an_exit_so_rare_that_its_products_underflow(table, back):
    solution = rl.solve(table([[(1e-320, 2, 0), (1, back, 0)]], [(0, 0)], [(None, 0.3)]))
    assert abs(solution.values[0] - 0.3) <= solution.error_bound < 1e-6


def test_a_long_stay_does_not_hide_a_gaining_loop(table):
    with pytest.raises(rl.InputError, match="unbounded"):
        rl.solve(table([(1, 2)], [(2, -1)], [[(1e-17, 0, 0), (1, 2, 0)]]))
