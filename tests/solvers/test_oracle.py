"""The solvers against linear programming, with the programme's policy then polished in exact arithmetic."""

import itertools
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import rltoolkit as rl

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import families


@st.composite
def models(draw, discounts, rewards, ends=True, largest=6):
    """Chances are eighths, so that the model is exactly what it seems."""
    states, actions = draw(st.integers(1, largest)), draw(st.integers(1, 3))
    chances = np.zeros((states, actions, states + 1))
    for row in chances.reshape(-1, states + 1):
        for share in draw(st.sampled_from([[8], [8], [4, 4], [7, 1], [5, 2, 1]])):
            row[draw(st.integers(0, states - 1 + ends))] += share / 8
    cells = {"min_size": states * actions, "max_size": states * actions}
    available = np.reshape(draw(st.lists(st.sampled_from([True, True, True, False]), **cells)), (states, actions))
    available[:, 0] |= ~available.any(axis=1)
    paid = np.reshape(draw(st.lists(rewards, **cells)), (states, actions))
    return rl.MDP(chances[..., :-1], paid, draw(discounts), ending=chances[..., -1], available=available)


def dense(mdp):
    return mdp.transitions.toarray().reshape(mdp.n_states, mdp.n_actions, -1)


def programme(mdp):
    """The least V with V >= r + discount * P V."""
    owners = sparse.kron(sparse.eye_array(mdp.n_states), np.ones((mdp.n_actions, 1)), "csr")
    rows, scale = mdp.available.ravel(), np.abs(mdp.rewards).max() or 1
    matrix = (mdp.discount * mdp.transitions - owners)[rows]
    result = linprog(np.ones(mdp.n_states), matrix, -mdp.rewards.ravel()[rows] / scale, bounds=(None, None))
    return result.x * scale if result.success else None


exact = np.vectorize(Fraction, otypes=[object])


def exact_value(mdp, policy):
    here = np.arange(mdp.n_states)
    matrix = exact(np.eye(len(here))) - Fraction(mdp.discount) * exact(dense(mdp)[here, policy])
    system = np.column_stack([matrix, exact(mdp.rewards[here, policy])])
    for row in here:
        system[row] /= system[row, row]
        system[here != row] -= np.outer(system[here != row, row], system[row])
    return system[:, -1]


def exact_optimum(mdp):
    guess = programme(mdp)
    values = exact(np.zeros(mdp.n_states) if guess is None else guess)
    polished = False
    while True:
        q = exact(mdp.rewards) + Fraction(mdp.discount) * exact(dense(mdp)) @ values
        q[~mdp.available] = -np.inf
        if polished and (q.max(axis=1) == values).all():
            return values
        values, polished = exact_value(mdp, q.argmax(axis=1)), True


def quietly(solver, mdp, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rl.ConvergenceWarning)
        return solver(mdp, **options)


WILD = st.builds(lambda m, e: m * 10.0**e, st.integers(-3, 3), st.sampled_from([-9, -3, 0, 0, 0, 3, 9]))
SMALL = st.integers(-3, 1)


def check_bound(mdp, solution):
    best = exact_optimum(mdp)
    assert abs(exact(solution.values) - best).max() <= solution.error_bound
    assert (best - exact_value(mdp, solution.policy)).max() <= 2 * solution.error_bound


@given(
    st.booleans().flatmap(lambda ends: models(st.sampled_from([0, 0.3, 0.9, 0.999, 1 - 1e-7]), WILD, ends)),
    st.sampled_from([rl.solve, rl.policy_iteration, rl.value_iteration]),
    st.sampled_from([None, None, 1, 2]),
)
def test_the_bound_is_true_under_a_discount(mdp, solver, cap):
    assume(solver is not rl.value_iteration or cap or mdp.discount < 0.99)
    solution = quietly(solver, mdp, max_iterations=cap)
    check_bound(mdp, solution)
    if cap is None and np.abs(mdp.rewards).max() / (1 - mdp.discount) ** 1.5 < 1e7:
        assert solution.converged
    assert solution.error_bound <= max(1e-6, 1e-10 * abs(solution.values).max()) or not solution.converged


@given(
    models(st.just(1), WILD.map(lambda reward: -abs(reward) or -1)), st.sampled_from([rl.solve, rl.policy_iteration])
)
def test_the_bound_is_true_for_shortest_paths(mdp, solver):
    assume(programme(mdp.replace(rewards=-np.ones(mdp.n_states))) is not None)
    solution = quietly(solver, mdp)
    assert solution.converged
    policies = itertools.product(*map(np.flatnonzero, mdp.available))
    here = np.arange(mdp.n_states)
    ending = (p for p in policies if np.linalg.matrix_power(dense(mdp)[here, p], 2**30).max() < 1e-9)
    best = np.max([exact_value(mdp, list(policy)) for policy in ending], axis=0)
    if solution.error_bound is not None:
        assert abs(exact(solution.values) - best).max() <= solution.error_bound
    if solution.converged:
        errors = abs(exact(solution.values) - exact_value(mdp, solution.policy))
        assert (errors <= np.maximum(1e-6, 1e-10 * abs(solution.values))).all()


def totals(mdp, policy):
    """Total reward as the limit of the discounted one; infinite where that grows without limit."""
    values = exact_value(mdp.replace(discount=1 - 2.0**-50), list(policy)).astype(float)
    return np.where(abs(values) > 1e8, np.copysign(np.inf, values), values)


@given(models(st.just(1), SMALL, largest=4), st.sampled_from([rl.solve, rl.policy_iteration, rl.value_iteration]))
def test_total_reward_matches_the_best_of_all_policies(mdp, solver):
    best = np.max([totals(mdp, policy) for policy in itertools.product(*map(np.flatnonzero, mdp.available))], axis=0)
    if (best == np.inf).any():
        with pytest.raises(rl.InputError, match="unbounded"):
            solver(mdp)
        return
    try:
        solution = solver(mdp)
    except rl.InputError as error:
        assert "not defined" in str(error)
        assert mdp.rewards.max() > 0
        return
    assert solution.values == pytest.approx(best, abs=1e-6)
    assert totals(mdp, solution.policy) == pytest.approx(best, abs=1e-6)


@given(models(st.just(1 - 2.0**-50), SMALL, ends=False))
def test_gain_is_the_limit_of_discounted_values(mdp):
    gains = (exact_optimum(mdp) / 2**50).astype(float)
    solution = rl.solve_average(mdp)
    assert np.abs(solution.gains - gains).max() <= solution.error_bound + 1e-9
    assert solution.gain == pytest.approx(mdp.start @ gains, abs=1e-6)
    assert (exact_value(mdp, solution.policy) / 2**50).astype(float) == pytest.approx(gains, abs=3e-6)


@pytest.mark.parametrize("solver", [rl.solve, rl.policy_iteration])
@pytest.mark.parametrize(
    "problem",
    [
        lambda: families.grid(45, 0.999, seed=3),
        lambda: families.grid(45, 1.0, seed=4),
        lambda: families.shuffled(families.queue(35, 0.9995)),
        lambda: families.inventory(300, 12),
        lambda: families.car(45),
        lambda: families.garnet(500, 6, 8, seed=5),
        lambda: families.garnet(1500, 6, 1, 0.999, seed=6),
    ],
)
def test_models_large_enough_for_every_method(solver, problem):
    mdp = rl.MDP(*problem())
    solution = solver(mdp)
    if mdp.discount == 1:
        mdp = rl.MDP(mdp.transitions, mdp.rewards, 1, terminal=mdp.rewards[:, 0] == 0)
    assert solution.error_bound <= 1e-6
    assert solution.values == pytest.approx(programme(mdp), rel=1e-6, abs=1e-4)
    q = mdp.rewards + mdp.discount * (mdp.transitions @ solution.values).reshape(mdp.rewards.shape)
    assert q.max(axis=1) == pytest.approx(solution.values, abs=1e-8)
    assert rl.policy_value(mdp, solution.policy) == pytest.approx(solution.values, abs=3e-6)
