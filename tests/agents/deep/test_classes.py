"""Any Stable-Baselines3 class as an agent."""

import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.benchmark.jobs import jobs_of
from rltoolkit.envs.spaces import masks

SMALL = {"net_arch": [8]}
MINE = """
from stable_baselines3 import A2C

class Mine(A2C):
    def __init__(self, *arguments, push=1, **options):
        super().__init__(*arguments, **options)
        self.push = push

    def predict(self, observation, *arguments, **options):
        action, memory = super().predict(observation, *arguments, **options)
        return 0 * action + self.push, memory
"""


def weights(agent):
    return torch.nn.utils.parameters_to_vector(agent.model.policy.parameters()).detach()


def short(world):
    return gym.make(world, max_episode_steps=4)


@pytest.mark.parametrize("steps", [1, 65])
@pytest.mark.parametrize(
    ("name", "world", "options"),
    [
        ("td3", "Pendulum-v1", {"batch_size": 4, "train_freq": 16}),
        ("stable_baselines3:DDPG", "Pendulum-v1", {"batch_size": 4, "train_freq": 16}),
        ("sb3_contrib:TQC", "Pendulum-v1", {"batch_size": 4, "train_freq": 16}),
        ("sb3_contrib:CrossQ", "Pendulum-v1", {"batch_size": 4, "train_freq": 16}),
        ("sb3_contrib:QRDQN", "Acrobot-v1", {}),
        ("sb3_contrib:TRPO", "Acrobot-v1", {"batch_size": 64}),
        ("sb3_contrib:MaskablePPO", "Acrobot-v1", {"n_epochs": 1}),
        ("sb3_contrib:RecurrentPPO", "Acrobot-v1", {"n_epochs": 1, "batch_size": 64}),
    ],
)
def test_each_trains_on_any_budget_and_opens_again(name, world, options, steps):
    agent = rl.train(name, short(world), steps=steps, seed=0, **SMALL, **options)
    assert agent.env_steps == steps
    assert agent.model._n_updates > 0
    agent.save("agent.rlt")
    agent.model.save("model.zip")
    score = rl.evaluate(agent, short(world), 2, 0).mean
    for path in ("agent.rlt", "model.zip"):
        with pytest.raises(rl.InputError, match="--trust"):
            rl.load(path)
        loaded = rl.load(path, trust=True)
        assert isinstance(agent.model, type(loaded.model))
        assert torch.equal(weights(loaded), weights(agent))
        assert rl.evaluate(loaded, short(world), 2, 0).mean == score


@pytest.mark.parametrize(
    ("name", "options"), [("dqn", {"learning_starts": 2000, "train_freq": 1}), ("sb3_contrib:ARS", {})]
)
def test_early_reports_are_close_enough_for_a_log_axis(name, options):
    reports = rl.train_steps(name, "CartPole-v1", steps=2000, seed=0, tuned=False, **options, **SMALL)
    steps = np.array([report.agent.env_steps for report in reports])
    assert steps[0] == 2 and steps[-1] == 2000
    assert (np.diff(steps) <= np.clip(0.15 * steps[:-1], 2, 50)).all()
    assert len(steps) < 80


def test_a_loop_of_its_own_reports_as_it_goes_and_stops_at_the_cap():
    steps = []
    options = {"n_delta": 2, "zero_policy": False, **SMALL}
    reports = list(
        rl.train_steps(sb3_contrib.ARS, short("Pendulum-v1"), steps=70, seed=0, on_step=steps.append, **options)
    )
    assert [report.agent.env_steps for report in reports] == list(range(1, 71))
    assert sum(step.action is not None for step in steps) == 70
    assert [report.agent.model._n_updates for report in reports] == [step // 16 for step in range(1, 71)]
    assert not torch.equal(weights(reports[0].agent), weights(reports[-1].agent))
    again = rl.train("sb3_contrib:ARS", short("Pendulum-v1"), steps=70, seed=0, **options)
    assert torch.equal(weights(again), weights(reports[-1].agent))
    assert rl.train("sb3_contrib:ARS", short("Pendulum-v1"), steps=9).method.startswith("untrained")


class OwnLoop(sb3.PPO):
    def learn(self, total_timesteps, **options):
        self.asked_for = total_timesteps
        if self.n_epochs == 3:
            raise ZeroDivisionError("mine")
        return super().learn(total_timesteps, **options)


def test_a_subclass_runs_its_own_learn():
    agent = rl.train(OwnLoop, "FrozenLake-v1", steps=30, n_epochs=1, **SMALL)
    assert (agent.model.asked_for, agent.model._n_updates, agent.settings["n_steps"]) == (30, 1, "30")
    with pytest.raises(ZeroDivisionError, match="mine"):
        rl.train(OwnLoop, "FrozenLake-v1", steps=30, n_epochs=3)


def test_abandoned_training_leaves_no_thread():
    before = threading.active_count()
    reports = rl.train_steps("sb3_contrib:ARS", "CartPole-v1", steps=400)
    next(reports)
    assert threading.active_count() == before + 1
    del reports
    assert threading.active_count() == before


@pytest.mark.parametrize("name", ["mine.py:Mine", "mine:Mine"])
def test_a_users_class_is_saved_whole_and_runs_only_with_trust(name, cli):
    Path("mine.py").write_text(MINE)
    cli(
        "train",
        "MountainCar-v0",
        "--agent",
        name,
        "--param",
        "push=2",
        "--steps",
        "9",
        "--episodes",
        "0",
        "--out",
        "a.rlt",
    )
    Path("mine.py").unlink()
    for module in [name for name in sys.modules if name.startswith("plugin_")]:
        del sys.modules[module]
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load("a.rlt")
    agent = rl.load("a.rlt", trust=True)
    assert (agent.name, agent.settings["push"], agent.predict(np.zeros(2))[0]) == ("Mine", "2", 2)


def test_a_recurrent_agent_is_played_with_its_memory():
    env = short("Pendulum-v1")
    agent = rl.train("sb3_contrib:RecurrentPPO", env, steps=8, seed=0, n_epochs=1, **SMALL)
    data = rl.collect(env, 4, seed=0, agent=agent)
    memory, expected = None, []
    for observation in data.states:
        action, memory = agent.model.predict(observation, memory, deterministic=True)
        expected.append(action)
    assert np.allclose(data.actions, expected, atol=1e-9)
    assert not np.allclose(data.actions, agent.predict(data.states)[0], atol=1e-9)


def test_maskable_ppo_samples_only_what_is_allowed():
    buffer = rl.train("sb3_contrib:MaskablePPO", "Taxi-v4", steps=40, seed=0, n_epochs=1, **SMALL).model.rollout_buffer
    taxi = gym.make("Taxi-v4").unwrapped
    allowed = np.array([taxi.action_mask(int(state)) for state in buffer.observations.ravel()])
    assert np.array_equal(buffer.action_masks, allowed)
    assert allowed[np.arange(40), buffer.actions.ravel().astype(int)].all()


def test_masks_of_several_choices_are_joined_end_to_end():
    space = spaces.MultiDiscrete([2, 3])
    expected = [False, True, True, False, True]
    for given in (([0, 1], [1, 0, 1]), np.array(expected), np.array([0, 0, 0, 1, 0, 1])):
        assert masks.by_choice({"action_mask": given}, space).tolist() == expected
    assert masks.by_choice({}, space).tolist() == [True] * 5


def test_in_a_world_with_unavailable_actions_it_plays_its_best_available_one():
    env = rl.make("inventory")
    agent = rl.train("sb3_contrib:MaskablePPO", env, steps=8, seed=0, n_epochs=1, **SMALL)
    states = np.arange(env.observation_space.n)
    expected, _ = agent.model.predict(states, deterministic=True, action_masks=agent.available.copy())
    assert not np.array_equal(expected, agent.model.predict(states, deterministic=True)[0])
    assert np.array_equal(agent.predict(states)[0], expected)
    assert [agent.predict(state)[0] for state in states] == expected.tolist()


@pytest.mark.parametrize("name", ["dqn", "sb3_contrib:QRDQN", "sb3_contrib:ARS", "sb3_contrib:RecurrentPPO"])
def test_with_nothing_ruled_out_the_best_allowed_action_is_its_first_choice(name):
    agent = rl.train(name, "Acrobot-v1", steps=2, seed=0, normalize=True, **SMALL)
    observations = np.random.default_rng(0).normal(size=(20, 6))
    first = agent.predict(observations)[0].tolist()
    assert len(set(first)) > 1
    assert [agent.choose_among(observation, np.ones(3, bool)) for observation in observations] == first


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sb3_contrib:TRP", "Did you mean 'TRPO'"),
        ("no_such_module:PPO", "Cannot import no_such_module"),
        ("missing.py:PPO", "There is no file missing.py"),
        ("json:JSONDecoder", "not a Stable-Baselines3 algorithm"),
        ("sb3_contrib:TQC", "TQC does not fit CartPole-v1"),
        ("stable_baselines3.common.base_class:BaseAlgorithm", "base class"),
    ],
)
def test_a_name_that_will_not_do(name, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train(name, "CartPole-v1", steps=4)


def test_a_class_is_watched_and_checked(cli):
    Path("mine.py").write_text(MINE)
    agents = ("--agent", "mine.py:Mine", "--agent", "sb3_contrib.ars:ARS")
    cli("demo", "gridworld", *agents, "--steps", "20", "--record", "a.png")
    assert Path("a.png").exists()
    printed = cli("check", "gridworld", *agents, "--agent", "sb3_contrib:TQC", code=1).out
    assert all(words in printed for words in ("Mine fits", "ARS fits", "TQC does not fit"))


def test_reporting_does_not_change_what_is_learned():
    options = {"steps": 12, "seed": 0, "batch_size": 4, "normalize": True, **SMALL}
    first, *_, last = rl.train_steps("sac", "Pendulum-v1", **options)
    assert torch.equal(weights(last.agent), weights(rl.train("sac", "Pendulum-v1", **options)))
    assert not torch.equal(weights(last.agent), weights(first.agent))
    actor = last.agent.model.actor
    assert {id(one) for one in actor.optimizer.state} == {id(one) for one in actor.parameters()}


def test_a_suite_runs_a_class_beside_it_again_only_once_that_has_changed():
    Path("suite").mkdir()
    Path("suite/mine.py").write_text(MINE)
    Path("suite/a.toml").write_text('envs = "CartPole-v1"\nagents = "mine:Mine"\nseeds = 1\nsteps = 10\nepisodes = 1')

    def key():
        (job,) = jobs_of(rl.Suite.read("suite/a.toml"))
        return job.key

    before = key()
    assert key() == before
    Path("suite/mine.py").write_text(MINE.replace("push=1", "push=0"))
    assert key() != before
