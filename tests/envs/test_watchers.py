"""No fast path skips a wrapper."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.envs.playing.live import LiveEnv

SEEN = []


class Limit(gym.wrappers.TimeLimit):
    def step(self, action):
        SEEN.append(action)
        return super().step(action)


def patched(layer):
    step = layer.step

    def counted(action):
        SEEN.append(action)
        return step(action)

    layer.step = counted


def watched(how):
    SEEN.clear()
    env = rl.make("gridworld", max_episode_steps=10)
    if how == "subclass":
        return rl.make(Limit(env.env, 10), max_episode_steps=10)
    patched(env if how == "wrapper's step" else env.unwrapped)
    return env


WAYS = ["subclass", "wrapper's step", "world's step"]


@pytest.mark.parametrize("how", WAYS)
def test_every_step_is_seen(how):
    env = watched(how)
    agent = rl.train("q-learning", env, steps=500, seed=0)
    rl.train("sarsa", env, steps=500, seed=0)
    rl.collect(env, 1000, seed=0)
    assert len(SEEN) == 2000
    assert rl.evaluate(agent, env, 20, seed=0).lengths.sum() == len(SEEN) - 2000


@pytest.mark.parametrize("how", WAYS)
def test_copies_keep_their_wrappers_and_leave_the_original_alone(how):
    env = watched(how)
    start = env.reset(seed=0)[0]
    vector = rl.make_vec(env, 8)
    vector.reset()
    sibling = LiveEnv(env, 5, 0).sibling(1)
    sibling.reset()
    for _ in range(2):
        vector.step(np.zeros(8, int))
        sibling.step(0)
    assert (len(SEEN), env.unwrapped.state) == (18, start)
    assert len({lane.unwrapped.np_random.random() for lane in vector.envs}) == 8


def test_episode_statistics():
    env = gym.wrappers.RecordEpisodeStatistics(rl.make("gridworld", max_episode_steps=10), 10_000)
    *_, progress = rl.train_steps("q-learning", env, steps=2000, seed=0)
    assert list(env.return_queue) == pytest.approx(progress.episodes[:, 1])
    env.length_queue.clear()
    rl.collect(env, 2000, seed=0)
    assert 1990 < sum(env.length_queue) <= 2000


def test_a_monitor_hears_from_every_copy():
    monitor = pytest.importorskip("stable_baselines3.common.monitor")
    env = monitor.Monitor(rl.make("cliff", max_episode_steps=4), "log")
    vector = rl.to_sb3(env, 3)
    vector.reset()
    infos = [vector.step(np.zeros(3, int))[3] for _ in range(4)][-1]
    assert [info["episode"]["r"] for info in infos] == [-4] * 3
    rl.train("a2c", env, steps=80, n_envs=4, seed=0)
    assert env.get_episode_lengths() == [4] * 23
    assert len(Path("log.monitor.csv").read_text().splitlines()) == 2 + 23


def test_frames_are_drawn_for_a_wrapper_that_collects_them():
    env = gym.wrappers.RenderCollection(rl.make("gridworld", render_mode="ansi"), reset_clean=False)
    rl.train("sarsa", env, steps=30, seed=0)
    assert len(env.render()) > 30
    vector = rl.make_vec(env, 2)
    vector.reset(seed=0)
    assert all(isinstance(frames[0], str) for frames in vector.render())


def test_a_plug_in_is_charged_for_the_steps_of_our_own_functions():
    def borrowing(env, steps, seed):
        rl.collect(env, 4000, seed)
        return rl.train("q-learning", env, steps=1000, seed=seed)

    assert rl.train(borrowing, "gridworld", seed=0).env_steps == 5000
