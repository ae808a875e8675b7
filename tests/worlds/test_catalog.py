"""What holds of every built-in world."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rltoolkit as rl
from rltoolkit.envs import registry
from rltoolkit.envs.loading import BUILT_IN


@pytest.mark.filterwarnings("ignore:.*(infinity|unwrapped)")
@pytest.mark.parametrize("name", [*BUILT_IN, "envs/tanks.py"])
def test_gymnasiums_checker_passes_in_every_render_mode(name, root):
    env = rl.make(name if name in BUILT_IN else root / name, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env)) if name in BUILT_IN else copy.deepcopy(env)
    action = env.action_space.sample()
    assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_two_envs_render_with_no_display_and_close_apart():
    first, second = (rl.make(name, render_mode="rgb_array") for name in ("gridworld", "inverted-pendulum"))
    other = gym.make("CartPole-v1", render_mode="rgb_array")
    for env in (first, second, other):
        env.reset(seed=0)
        assert len(np.unique(env.render())) > 10
    before = second.render()
    for env in (first, first, other):
        env.close()
    second.step(1)
    second.step(1)
    assert before.shape == (400, 600, 3)
    assert (second.render() != before).any()
    assert rl.show(rl.solve(rl.to_mdp(rl.make("gridworld"))), "gridworld").size == (720, 540)


def test_importing_loads_nothing_heavy():
    code = "import sys, rltoolkit.cli; print([m for m in ('numba', 'scipy', 'pygame', 'pandas') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_importing_loads_no_world_and_none_of_gymnasiums():
    code = "import re, sys, rltoolkit; print([m for m in sys.modules if re.search('worlds[.]|toy_text|classic_', m)])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['rltoolkit.worlds.catalog']"


def test_a_new_world_takes_one_line(monkeypatch):
    monkeypatch.setitem(registry.WORLDS, "woods", registry.World("Trees", "worlds.problems:forest"))
    assert rl.to_mdp(rl.make("woods", fire=0.3)).n_states == rl.problems.forest().n_states
    with pytest.raises(rl.InputError, match="fire"):
        rl.make("woods", fier=0.3)
