import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl


def test_jacks_car_rental_takes_four_improvements():
    mdp = rl.problems.car_rental()
    steps = list(rl.policy_iteration_steps(mdp, initial_policy=np.full(441, mdp.action_index(0))))
    assert len(steps) == 5
    assert [step.converged for step in steps] == [False] * 4 + [True]
    assert (steps[-1].action((20, 0)), steps[-1].action((0, 20))) == (5, -4)
    assert rl.solve(mdp).values == pytest.approx(steps[-1].values, abs=2e-6)


def test_value_iteration_is_synchronous_from_zero():
    mdp, expected = rl.problems.garnet(30, 5, 12), np.zeros(30)
    for step in rl.value_iteration_steps(mdp.replace(discount=0.7)):
        expected = (mdp.rewards + 0.7 * (mdp.transitions @ expected).reshape(30, 5)).max(axis=1)
        assert step.values == pytest.approx(expected, abs=1e-12)
    assert step.converged


def test_ties_give_one_policy_every_time():
    base = rl.problems.garnet(200, 1, 5)
    matrix = sparse.kron(base.transitions, np.ones((3, 1)))
    mdp = rl.MDP(matrix, base.rewards * [1, 1 + 2e-16, 1 - 2e-16], 0.999)
    first, second = rl.policy_iteration(mdp), rl.policy_iteration(mdp)
    assert first.iterations == 1
    assert (first.policy == second.policy).all()
    assert first.best_actions.all()


def test_value_iteration_ends_at_a_discount_too_near_one_for_sweeps(table):
    discount = 1 - 2.0**-40
    solution = rl.value_iteration(table([(1, 1), (0, 0)], [(0, 3)], discount=discount))
    assert solution.converged
    assert solution.values[0] == pytest.approx((1 + 3 * discount) / (1 + discount) * 2**40, rel=1e-10)


def test_each_step_of_policy_iteration_has_its_own_values_and_is_no_worse():
    mdp = rl.problems.garnet(40, 4, 3, discount=0.95)
    before = np.full(40, -np.inf)
    for step in rl.policy_iteration_steps(mdp):
        chosen = np.arange(40) * 4 + step.policy
        exact = np.linalg.solve(np.eye(40) - 0.95 * mdp.transitions[chosen].toarray(), mdp.rewards.ravel()[chosen])
        assert step.values == pytest.approx(exact, abs=1e-10)
        assert (step.values >= before - 1e-10).all()
        before = step.values


def test_a_policy_whose_values_overflow_is_not_handed_out_as_a_step(table):
    length = 800  # Walking takes 3^800 steps.
    walks = [
        [(0.25, state + 1 if state + 1 < length else None, -1), (0.75, max(state - 1, 0), -1)]
        for state in range(length)
    ]
    mdp = table(*([walk, (None, 100)] for walk in walks))
    steps = list(rl.policy_iteration_steps(mdp, initial_policy=np.zeros(length, int)))
    assert steps[-1].converged
    for step in steps:
        assert step.values == pytest.approx(rl.policy_value(mdp, step.policy))


@pytest.mark.parametrize("textbook", [rl.value_iteration, rl.policy_iteration])
def test_the_cap_at_discount_one_promises_no_bound(textbook):
    with pytest.warns(rl.ConvergenceWarning, match="cap of 1 iterations, with no bound"):
        assert textbook(rl.to_mdp(rl.make("four-rooms"), 1), max_iterations=1).error_bound is None
