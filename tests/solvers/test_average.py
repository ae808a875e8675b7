import itertools

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl


def test_average_reward_of_a_periodic_chain(table):
    solution = rl.solve_average(table([(1, 1), (0, 1.9)], [(0, 3)]))
    assert (solution.gain, solution.policy.tolist()) == (pytest.approx(2, abs=1e-6), [0, 0])
    assert solution.bias == pytest.approx([0, 1], abs=1e-6)
    ring = rl.solve_average(table(*([((state + 1) % 500, state == 0)] for state in range(500))))
    assert ring.gain == pytest.approx(1 / 500)


def test_average_reward_is_refused_where_episodes_end(table):
    with pytest.raises(rl.InputError, match="can end in state 0"):
        rl.solve_average(table([(None, 1)]))


def test_the_cap_gives_a_warning_and_a_true_bound():
    mdp = rl.problems.garnet(100, 3, 2)
    with pytest.warns(rl.ConvergenceWarning, match="iteration cap"):
        capped = rl.solve_average(mdp, max_iterations=3)
    assert abs(capped.gain - rl.solve_average(mdp).gain) <= capped.error_bound


def test_a_gain_that_cannot_be_afforded_is_refused(table, monkeypatch):
    mdp = table([[(1, 0, 1), (1e-30, 1, 1)]], [[(1, 1, 0), (3e-30, 0, 0)]])
    assert rl.solve_average(mdp).gain == pytest.approx(0.75)
    monkeypatch.setattr("rltoolkit.solvers.average.FULL_BUDGET", 0)
    with pytest.raises(rl.InputError, match="cannot be found"):
        rl.solve_average(mdp)


def multichain(seed, states=6):
    """Moves mostly lead onward, which leaves several end components. Small whole rewards make ties."""
    rng = np.random.default_rng(seed)
    chances = np.zeros((states, 2, states))
    for state, action in np.ndindex(states, 2):
        for share in [[1], [0.5, 0.5], [0.75, 0.25]][rng.integers(3)]:
            chances[state, action, np.clip(state + rng.choice([-1, 0, 0, 0, 1, 3]), 0, states - 1)] += share
    rewards = rng.integers(0, 3, (states, 2)) if seed % 2 else rng.random((states, 2))
    return rl.MDP(chances, rewards, minimize=seed % 3 == 0), chances


def gains_and_bias(mdp, chances, policy):
    here = np.arange(mdp.n_states)
    chain, rewards = chances[here, policy], mdp.rewards[here, policy]
    limit = (chain + np.eye(len(here))) / 2
    for _ in range(30):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    return limit @ rewards, np.linalg.solve(np.eye(len(here)) - chain + limit, rewards - limit @ rewards)


@pytest.mark.parametrize("seed", range(60))
def test_gains_that_depend_on_the_start_match_the_best_of_all_policies(seed):
    mdp, chances = multichain(seed)
    every = [mdp.sign * gains_and_bias(mdp, chances, list(policy))[0] for policy in itertools.product((0, 1), repeat=6)]
    best = mdp.sign * np.max(every, axis=0)
    solution = rl.solve_average(mdp)
    assert np.abs(solution.gains - best).max() <= solution.error_bound + 1e-12 <= 1e-6
    gains, bias = gains_and_bias(mdp, chances, solution.policy)
    assert gains == pytest.approx(best, abs=1e-6)
    if np.ptp(best) > 1e-6:
        assert solution.bias == pytest.approx(bias - bias[0], abs=1e-5)
    keeps_gain = np.abs(chances @ best - best[:, None]) < 1e-9
    q = np.where(keeps_gain, mdp.rewards - best[:, None] + chances @ solution.bias, -mdp.sign * np.inf)
    assert solution.q_values == pytest.approx(q, abs=1e-5)
    assert (mdp.sign * q).max(axis=1) == pytest.approx(mdp.sign * solution.values, abs=1e-5)
    assert solution.best_actions[np.arange(6), solution.policy].all()
    assert rl.analyze(mdp, solution).gains == pytest.approx(best, abs=1e-6)


def test_a_large_reward_does_not_buy_a_lower_gain(table):
    solution = rl.solve_average(table([(1, 1000), (2, 0)], [(1, 1)], [(2, 2)]))
    assert (solution.gains, solution.action(0)) == (pytest.approx([2, 1, 2]), 1)
    assert solution.best_actions[0].tolist() == [False, True]


def test_nor_does_a_loop_that_leaks_too_slowly_to_notice(table):
    leaking = [(1 - 1e-9, 1, 5), (1e-9, 2, 5)]
    mdp = table([leaking, (3, 0)], [(0, 5)], [(2, 1)], [(3, 2)])
    solution = rl.solve_average(mdp)
    assert rl.analyze(mdp, solution).gains == pytest.approx([2, 2, 1, 2])
    assert solution.converged


def test_many_end_components_are_solved_together():
    states = 20_000  # Each may stay, or move on to the next.
    here = np.arange(states)
    onward = sparse.csr_array((np.ones(states), (here, np.minimum(here + 1, states - 1))))
    rewards = np.random.default_rng(0).random(states) + np.linspace(1, 0, states)
    solution = rl.solve_average(rl.MDP.from_action_matrices([sparse.eye_array(states), onward], rewards))
    assert solution.gains == pytest.approx(np.maximum.accumulate(rewards[::-1])[::-1], abs=1e-6)


def test_an_average_solution_goes_wherever_a_solution_does():
    mdp = rl.problems.forest()
    solution = rl.solve_average(mdp)
    assert solution.to_frame().value.tolist() == solution.bias.tolist() == [row[2] for row in solution.rows()]
    assert (solution.value(2), solution.start_value) == (solution.bias[2], mdp.start @ solution.bias)
    assert solution.probabilities.argmax(axis=1).tolist() == solution.policy.tolist()
    assert rl.policy_value(mdp, solution) == pytest.approx(rl.policy_value(mdp, solution.policy))
    assert rl.compare(mdp, solution).optimal
    assert rl.solve(mdp, initial_values=solution).converged
    assert rl.policy_iteration(mdp, initial_policy=solution).iterations == 1
    assert len(rl.evaluate(solution, rl.to_env(mdp), episodes=2, seed=0).returns) == 2


def test_a_table_shows_gains_that_differ(table):
    assert rl.solve_average(table([(0, 1)], [(1, 2)])).to_frame()["gain"].tolist() == pytest.approx([1, 2])
