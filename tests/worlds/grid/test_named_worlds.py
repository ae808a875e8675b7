"""The named grids, against published values."""

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl


def solved(name, **options):
    return rl.solve(rl.to_mdp(rl.make(name, **options)))


def random_values(name):
    mdp = rl.to_mdp(rl.make(name))
    return rl.policy_value(mdp, np.full((mdp.n_states, 4), 0.25))


def test_russell_and_norvig():
    values = solved("gridworld", map=". . . 1\n. # . -1\nS . . .", slip=0.2, step_reward=-0.04, discount=1).values
    assert values == pytest.approx([0.812, 0.868, 0.918, 1, 0.762, 0, 0.660, -1, 0.705, 0.655, 0.611, 0.388], abs=5e-4)


def test_the_lecture():
    solution = solved("gridworld")
    assert solution.values[[8, 9, 10, 11, 6]] == pytest.approx([0.78, 0.75, 0.71, 0.49, 0.69], abs=5e-3)
    assert solution.action(10) == "west"


def test_sutton_and_barto():
    assert random_values("gridworld-5x5")[:5] == pytest.approx([3.3, 8.8, 4.4, 5.3, 1.5], abs=0.05)
    assert solved("gridworld-5x5").values[:5] == pytest.approx([22.0, 24.4, 22.0, 19.4, 17.5], abs=0.05)
    assert random_values("gridworld-4x4")[:4] == pytest.approx([0, -14, -20, -22])
    assert (solved("cliff").start_value, solved("windy").start_value) == (-13, -15)


def test_our_cliff_is_gymnasiums():
    ours, theirs = rl.make("cliff").unwrapped.P, gym.make("CliffWalking-v1").unwrapped.P
    assert all(ours[state][action] == theirs[state][action] for state in range(37) for action in range(4))


@pytest.mark.parametrize(("action", "state", "sides"), [(0, 1, (0, 2)), (1, 5, (2, 8)), (2, 7, (6, 8)), (3, 3, (0, 6))])
def test_every_edge_blocks_alike(action, state, sides):
    env, expected = rl.make("gridworld", map="...\n...\n...", slip=0.4), np.zeros(9)
    expected[[state, *sides]] = 0.6, 0.2, 0.2
    assert rl.to_mdp(env).transitions.toarray()[4 * state + action] == pytest.approx(expected)
    env.reset(seed=0)
    landed = [(env.reset(options={"state": state}), env.step(action))[1][0] for _ in range(3000)]
    assert np.bincount(landed, minlength=9) / 3000 == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("size", [3, 8, (5, 40)])
def test_a_maze_is_seeded_and_can_be_solved_from_everywhere(size):
    solution = solved("maze", size=size, seed=1)
    assert np.isfinite(solution.values).all()
    assert solution.start_value == solved("maze", size=size, seed=1).start_value < 0
