"""Our own environments, singly and as vectors."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

import rltoolkit as rl


@pytest.mark.parametrize(("name", "action"), [("gridworld", 4), ("gridworld", -1), ("inverted-pendulum", 2)])
def test_a_bad_action_is_refused(name, action):
    env, envs = rl.make(name), rl.make_vec(name, 2)
    env.reset()
    envs.reset()
    for step in (lambda: env.step(action), lambda: envs.step(np.array([0, action]))):
        with pytest.raises(rl.InputError, match="action"):
            step()


def test_an_unavailable_action_runs_the_first_available_one():
    env = rl.to_env(rl.MDP.from_table({0: {1: [(1, 0, 5, False)], 2: [(1, 0, 7, False)], 0: []}}, minimize=True))
    assert env.reset()[1]["action_mask"].tolist() == [0, 1, 1]
    assert [env.step(action)[1] for action in range(3)] == [-5, -5, -7]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_of_grids_matches_gymnasiums_own_vectorising(mode):
    options = {"map": "S.\n.G", "slip": 0, "max_episode_steps": 4}
    ours = gym.make_vec("rltoolkit/GridWorld-v0", 5, autoreset_mode=mode, **options)
    theirs = gym.make_vec("rltoolkit/GridWorld-v0", 5, "sync", {"autoreset_mode": mode}, **options)
    assert (ours.reset(seed=0)[0] == theirs.reset(seed=0)[0]).all()
    for actions in np.random.default_rng(0).integers(4, size=(60, 5)):
        mine, yours = ours.step(actions), theirs.step(actions)
        assert all((a == b).all() for a, b in zip(mine[:4], yours[:4], strict=True))
        assert list(mine[4].get("final_obs", ())) == list(yours[4].get("final_obs", ()))
        if mode == AutoresetMode.DISABLED and (over := mine[2] | mine[3]).any():
            assert (ours.reset(options={"reset_mask": over})[0] == theirs.reset(options={"reset_mask": over})[0]).all()


def test_a_vector_samples_a_model_at_its_own_rates():
    mdp = rl.problems.forest(fire=0.3)
    envs = gym.make_vec("rltoolkit/Model-v0", 20_000, model=mdp)
    envs.reset(seed=0)
    assert envs.step(np.zeros(20_000, int))[0].mean() == pytest.approx(0.7, abs=0.015)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["inverted-pendulum", "CartPole-v1"])
def test_collecting_from_a_vector_never_spans_a_reset(name, mode):
    data = rl.collect(rl.make_vec(name, 7, autoreset_mode=mode, max_episode_steps=30), 1000, seed=0)
    after, _, ended = rl.to_simulator(rl.make("inverted-pendulum"))(data.states, data.actions)
    assert len(data) == 1000
    assert data.next_states == pytest.approx(after, abs=1e-5)
    assert (data.terminated == ended).all()
    assert np.bincount(data.episodes).max() == 30


def test_collecting_leaves_generators_alone_and_repeats():
    env, before = gym.make("Pendulum-v1"), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = rl.collect(env, 50, seed=3), rl.collect(env, 50, seed=3)
    assert (first.next_states == second.next_states).all()
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert isinstance(first.action_space, spaces.Box)


def counter(actions):
    """Adds each action to its state, which it shows doubled, and ends at 2."""

    def step(states, moves, rng):
        after = states + moves.reshape(-1, 1)
        return after, after[:, 0], after[:, 0] >= 2

    return rl.Simulator(
        step,
        actions=actions,
        start=lambda count, rng: np.zeros((count, 1)),
        observe=lambda states: 2 * states,
        state_of=lambda observations: observations / 2,
        names=["total"],
    )


@pytest.mark.parametrize("actions", [spaces.Discrete(2), spaces.Box(0, 1, (1,))])
def test_a_vector_of_simulators_observes_restarts_and_renders(actions):
    envs = rl.make_vec(counter(actions), 2, autoreset_mode="SameStep", render_mode="ansi")
    for call in (envs.render, lambda: envs.step(np.zeros(2, int))):
        with pytest.raises(gym.error.ResetNeeded):
            call()
    envs.reset(seed=[1, 2])
    envs.step(np.array([1, 1]))
    observations, _, terminated, _, info = envs.step(np.array([1, 0]))
    assert (observations.tolist(), terminated.tolist(), info["final_obs"][0].tolist()) == ([[0], [2]], [1, 0], [4])
    assert envs.render() == ("total +0\n", "total +1\n")
    with pytest.raises(rl.InputError, match="Each action must be in"):
        envs.step(np.array([np.nan, 0]))


def test_a_vector_of_grids_renders_each_copy_and_opens_no_window():
    envs = rl.make_vec("gridworld", 2, map="S.G", slip=0, render_mode="ansi")
    envs.reset(seed=0)
    envs.step(np.array([1, 3]))
    assert envs.render() == ("S R G\n", "R . G\n")
    with pytest.raises(rl.InputError, match="not human"):
        gym.make_vec("rltoolkit/GridWorld-v0", 2, render_mode="human")


@pytest.mark.parametrize("source", ["gridworld", "inverted-pendulum", counter(spaces.Discrete(2))])
def test_a_step_needs_a_reset_and_a_number(source):
    env = rl.make(source)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(rl.InputError, match="action must be"):
        env.step("left")
