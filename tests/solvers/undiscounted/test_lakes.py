"""Wide slippery lakes, where ever slower policies gain ever less."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy import sparse
from scipy.sparse.linalg import spsolve

import rltoolkit as rl


@pytest.mark.parametrize(
    ("side", "frozen", "is_proved"), [(50, 0.8, True), (50, 0.9, True), (100, 0.95, True), (60, 0.9, False)]
)
def test_a_lake_converges_and_its_policy_earns_the_values(side, frozen, is_proved):
    table = gymnasium.make("FrozenLake-v1", desc=generate_random_map(side, frozen, seed=1)).unwrapped.P
    mdp = rl.MDP.from_table(table, 1.0)
    solution = rl.solve(mdp)
    assert solution.converged
    assert (solution.values >= rl.solve(mdp.replace(discount=1 - 1e-7)).values - 2e-6).all()
    assert (solution.q_values.max(axis=1) <= solution.values + 1e-6).all()
    np.testing.assert_allclose(rl.policy_value(mdp, solution), solution.values, rtol=0, atol=1e-6)
    if is_proved:
        assert solution.error_bound <= 1e-6
        # The policy is also quick enough for an ordinary solver to confirm it.
        hopeful = np.flatnonzero(solution.values > 0)
        rows = hopeful * 4 + solution.policy[hopeful]
        system = sparse.csc_array(sparse.eye_array(len(rows)) - mdp.transitions[rows][:, hopeful])
        np.testing.assert_allclose(spsolve(system, mdp.rewards.ravel()[rows]), solution.values[hopeful], atol=2e-6)
