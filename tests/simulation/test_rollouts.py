import numpy as np
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.simulation import rollouts


def count_up(states, actions, rng):
    """Pays the state, and ends at 4."""
    return states + 1, states[:, 0], states[:, 0] + 1 >= 4


COUNTER = rl.Simulator(
    count_up, actions=spaces.Discrete(1), start=lambda count, rng: np.array([[0.0], [3.0], [-9.0]])[:count], max_steps=5
)


def idle(states):
    return np.zeros(len(states), int)


def test_each_reward_goes_to_its_own_episode():
    trial = rollouts.run(COUNTER, idle, episodes=3, seed=0)
    assert trial.rewards.T.tolist() == [[0, 1, 2, 3, 0], [3, 0, 0, 0, 0], [-9, -8, -7, -6, -5]]
    assert trial.lengths.tolist() == [4, 1, 5]
    assert trial.ended.tolist() == [True, True, False]
    assert trial.visited[trial.terminal].tolist() == [[4], [4]]


def test_an_earlier_part_knows_nothing_of_later_ends():
    rollout = rollouts.Rollout(COUNTER, idle, episodes=3, seed=0)
    before = rollout.until(2)
    rollout.until(5)
    after = rollout.until(2)
    assert after.ended.tolist() == before.ended.tolist() == [False, True, False]
    assert (after.rewards == before.rewards).all()
    assert (after.visited == before.visited).all()
