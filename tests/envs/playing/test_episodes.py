import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.envs.playing.episodes import Episode, until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import Player


class Counter(gym.Env):
    """Counts up in one array, which it changes in place, and ends at 3."""

    observation_space = spaces.Box(0, 9, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, end="terminated"):
        self.end = end

    def reset(self, *, seed=None, options=None):
        self.count = np.array([(options or {}).get("start", 0)], np.float32)
        return self.count, {}

    def step(self, action):
        self.count += 1
        over = self.count[0] == 3
        return self.count, 2, over and self.end == "terminated", over and self.end == "truncated", {}


def stay(observation, info):
    return 0


@pytest.mark.parametrize(
    ("end", "limit", "length", "terminated", "cut"),
    [
        ("terminated", None, 3, True, False),
        ("terminated", 3, 3, True, False),
        ("truncated", 3, 3, False, False),
        ("terminated", 2, 2, False, True),
    ],
)
def test_how_an_episode_ends(end, limit, length, terminated, cut):
    episode = Episode(Counter(end), limit)
    *earlier, final = episode.play(stay)
    assert not any(step.terminated or step.truncated for step in earlier)
    assert (final.terminated, final.truncated) == (terminated, not terminated)
    assert (episode.length, episode.total, episode.cut) == (length, 2 * length, cut)


def test_observations_that_are_changed_in_place_are_kept_as_they_were():
    steps = list(Episode(Counter(), options={"start": 1}).play(stay))
    assert [(step.observation[0], step.next_observation[0]) for step in steps] == [(1, 2), (2, 3)]


@pytest.mark.parametrize(("limit", "lengths"), [(None, [3, 3, 1]), (2, [2, 2, 2, 1])])
def test_a_learners_episodes_end_with_its_steps(limit, lengths):
    assert [len(list(episode.play(stay))) for episode in until_cap(LiveEnv(Counter(), 7, 0), limit)] == lengths


class Stubborn:
    def __init__(self, action):
        self.action = action

    def predict(self, observation):
        return self.action, None


@pytest.mark.parametrize("action", [2, -1, 0.5, [0, 1]])
def test_an_action_outside_the_space_is_refused(action):
    with pytest.raises(rl.InputError, match="which is not in Discrete"):
        Player(Stubborn(action), Counter.action_space)(np.zeros(1))
    if np.ndim(action) == 0:
        with pytest.raises(rl.InputError, match="which is not in Discrete"):
            rl.collect(rl.make_vec(Counter(), 3), 10, agent=Stubborn(action))


def test_an_agents_own_error_is_not_hidden_by_a_vector():
    class Broken:
        def predict(self, observation):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        rl.collect(rl.make_vec("gridworld", 3), 10, agent=Broken())


def test_a_hand_written_controller_collects_from_a_vector(root):
    agent = rl.train(root / "agents" / "lean.py", "inverted-pendulum")
    assert not rl.collect(rl.make_vec("inverted-pendulum", 4), 800, seed=0, agent=agent).terminated.any()
