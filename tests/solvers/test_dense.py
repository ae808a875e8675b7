"""A mostly filled array is held as it is, and must behave as the same model does when it is given sparse."""

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl

STATES = 130


def arrays(seed, actions=3, staying=0.0):
    rng = np.random.default_rng(seed)
    transitions = rng.random((STATES, actions, STATES)) * (rng.random((STATES, actions, STATES)) < 0.8)
    transitions *= (1 - staying) / transitions.sum(axis=2, keepdims=True)
    transitions += staying * np.eye(STATES)[:, None]
    return transitions, rng.normal(size=(STATES, actions))


def both(transitions, *arguments, **options):
    dense = rl.MDP(transitions, *arguments, **options)
    assert dense.own_rows.is_dense
    return dense, rl.MDP(sparse.csr_array(transitions.reshape(-1, STATES)), *arguments, **options)


@pytest.mark.parametrize("actions", [1, 3, 30])
@pytest.mark.parametrize("staying", [0, 0.999])
def test_solutions_are_the_same(actions, staying):
    transitions, rewards = arrays(actions, actions, staying)
    rewards[::7, 1:] = -np.inf
    dense, listed = both(transitions, rewards, 0.999)
    for options in ({}, {"horizon": 5}, {"temperature": 0.5}, {"tolerance": 1e-9}):
        np.testing.assert_allclose(rl.solve(dense, **options).values, rl.solve(listed, **options).values, atol=2e-6)
    np.testing.assert_array_equal(rl.solve(dense).policy, rl.policy_iteration(listed).policy)


def test_ends_terminal_states_and_changes_are_the_same(tmp_path):
    transitions, rewards = arrays(0)
    rewards[5] = 0
    dense, listed = both(0.9 * transitions, rewards, 1, ending=np.full(rewards.shape, 0.1), terminal=[5])
    dense.save(tmp_path / "dense.rlt")
    for mdp in (dense, rl.load(tmp_path / "dense.rlt")):
        np.testing.assert_allclose(mdp.transitions.toarray(), listed.transitions.toarray(), rtol=1e-14)
        for changes in ({}, {"discount": 0.9}, {"minimize": True}, {"rewards": -2 * rewards}):
            values = rl.solve(mdp.replace(**changes)).values
            np.testing.assert_allclose(values, rl.solve(listed.replace(**changes)).values, atol=2e-6)


def test_it_is_a_checked_copy_that_a_solve_leaves_dense():
    transitions, rewards = arrays(1)
    mdp = rl.MDP(transitions, rewards)
    before = rl.solve(mdp).values
    assert "rows" not in vars(mdp)
    transitions[17, 2, 40] = -0.25
    np.testing.assert_array_equal(rl.solve(mdp).values, before)
    with pytest.raises(rl.InputError, match=r"State 17, action 2: the probability of next state 40 is -0\.25"):
        rl.MDP(transitions, rewards)


def test_a_far_goal_is_still_found():
    """A corridor, with a vanishing chance of a jump to each cell behind."""
    cells = np.arange(2 * STATES)
    transitions = np.zeros((len(cells), 2, len(cells))) + 1e-300 * (cells <= cells[:, None] + STATES // 2)[:, None]
    transitions[cells, 0, np.maximum(cells - 1, 0)] = 1
    transitions[cells, 1, np.minimum(cells + 1, cells[-1])] = 1
    mdp = rl.MDP(transitions, -1.0 * (cells < cells[-1]), 0.5)
    assert mdp.own_rows.is_dense
    assert rl.solve(mdp).policy.all()
