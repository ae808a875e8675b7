"""Our own environments keep the conventions that other people's code relies on."""

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl


@pytest.mark.parametrize(("name", "state"), [("gridworld", 2), ("inverted-pendulum", [0.5, 0, 0.125, 0])])
def test_a_vector_passes_options_to_each_copy(name, state):
    observations, _ = rl.make_vec(name, 3).reset(seed=0, options={"state": state})
    assert observations.tolist() == [state] * 3


@pytest.mark.parametrize("name", ["inverted-pendulum", "blackjack"])
def test_a_list_of_seeds_starts_each_copy_as_it_would_alone(name):
    envs = rl.make_vec(name, 3)
    observations, _ = envs.reset(seed=[7, None, 9])
    assert np.array_equal(observations[[0, 2]], [rl.make(name).reset(seed=seed)[0] for seed in (7, 9)])
    with pytest.raises(rl.InputError, match="each of the 3 copies"):
        envs.reset(seed=[1, 2])


@pytest.mark.parametrize(
    "make",
    [
        lambda mode: rl.make("gridworld", render_mode=mode),
        lambda mode: rl.make("inverted-pendulum", render_mode=mode),
        lambda mode: rl.to_env(rl.to_mdp(rl.make("gridworld")), render_mode=mode),
        lambda mode: gym.make("rltoolkit/Model-v0", model=rl.problems.forest(), render_mode=mode),
        lambda mode: gym.make("rltoolkit/GridWorld-v0", render_mode=mode),
    ],
)
def test_a_list_of_frames(make):
    env = make("rgb_array_list")
    env.reset(seed=0)
    env.step(0)
    assert env.render_mode == "rgb_array_list"
    assert [frame.shape[2] for frame in env.render()] == [3, 3]


def countdown():
    """From 2 to 0, for 1 a step. Only state 2 may wait."""
    return rl.MDP.from_table(
        {0: {1: [(1, 0, 0, True)]}, 1: {1: [(1, 0, 1, True)]}, 2: {0: [(1, 2, 0, False)], 1: [(1, 1, 1, False)]}},
        start=2,
    )


@pytest.mark.parametrize("make", [countdown, lambda: gym.Wrapper(rl.to_env(countdown()))])
def test_sb3_gets_episodes_masks_and_options(make):
    pytest.importorskip("stable_baselines3")
    envs = rl.to_sb3(make(), 2)
    envs.set_options([{"state": 1}, {}])
    assert envs.reset().tolist() == [1, 2]
    assert envs.has_attr("action_masks")
    assert np.array_equal(envs.env_method("action_masks"), [[False, True], [True, True]])
    infos = envs.step(np.array([1, 1]))[3]
    assert (infos[0]["episode"]["r"], infos[0]["episode"]["l"]) == (1, 1)
    assert infos[1]["action_mask"].tolist() == [0, 1]
    assert envs.step(np.array([1, 1]))[3][1]["episode"]["r"] == 2
    assert envs.reset().tolist() == [2, 2]
