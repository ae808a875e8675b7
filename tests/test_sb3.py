import random

import numpy as np
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecMonitor

import rltoolkit as rl


@pytest.mark.filterwarnings("ignore:We recommend")
@pytest.mark.parametrize(
    ("name", "options"),
    [("gridworld", {}), ("inventory", {}), ("inverted-pendulum", {}), ("inverted-pendulum", {"continuous": True})],
)
def test_our_environments_pass_its_checker(name, options):
    check_env(rl.make(name, **options))


@pytest.mark.parametrize(
    ("name", "world", "score"), [("value-iteration", "cliff", -13), ("learned-linear", "inverted-pendulum", 500)]
)
def test_our_agents_work_in_its_evaluator(name, world, score):
    agent = rl.train(name, world, seed=0)
    assert evaluate_policy(agent, Monitor(rl.make(world)), 2)[0] == score
    assert evaluate_policy(agent, VecMonitor(rl.to_sb3(world, 3)), 3)[0] == score


def test_ppo_learns_to_balance():
    agent = rl.train("ppo", "inverted-pendulum", steps=12_000, seed=0)
    assert rl.evaluate(agent, "inverted-pendulum", 20, seed=0).mean > 200
    agent.save("ppo.rlt")
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load("ppo.rlt")
    observations = np.random.default_rng(0).normal(size=(99, 4))
    assert (rl.load("ppo.rlt", trust=True).predict(observations)[0] == agent.predict(observations)[0]).all()


@pytest.mark.parametrize(
    ("name", "world"),
    [("ppo", "Blackjack-v1"), ("dqn", "FrozenLake-v1"), ("a2c", "CartPole-v1"), ("sac", "Pendulum-v1")],
)
def test_each_stops_at_the_cap_and_spares_the_global_generators(name, world):
    before, steps = (random.getstate(), np.random.get_state()[1].tolist()), []  # noqa: NPY002
    *_, last = rl.train_steps(name, world, steps=133, seed=0, on_step=steps.append)
    assert 125 < last.agent.env_steps <= 133
    assert sum(step.action is not None for step in steps) <= 133
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    last.agent.save("agent.rlt")
    assert rl.evaluate(rl.load("agent.rlt", trust=True), world, 2, 0).mean == rl.evaluate(last.agent, world, 2, 0).mean


def test_the_adapter_marks_time_limits_and_keeps_final_observations():
    envs = rl.to_sb3("gridworld", 2, map="S.G", slip=0, max_episode_steps=2)
    envs.reset()
    envs.step(np.array([1, 0]))
    observations, _, done, infos = envs.step(np.array([1, 1]))
    assert (observations.tolist(), done.tolist()) == ([0, 0], [True, True])
    assert [(info["terminal_observation"], info["TimeLimit.truncated"]) for info in infos] == [(2, False), (1, True)]


def test_its_own_models_and_files_can_be_watched(cli):
    model = sb3.A2C("MlpPolicy", rl.to_sb3("gridworld", 4), seed=0).learn(200)
    model.save("model.zip")
    assert "--trust" in cli("demo", "gridworld", "--agent", "model.zip", code=2).err
    cli("demo", "gridworld", "--agent", "model.zip", "--trust", "--record", "a.png")
    assert (
        rl.evaluate(model, "gridworld", 5, 0).mean
        == rl.evaluate(rl.load("model.zip", trust=True), "gridworld", 5, 0).mean
    )


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(rl.InputError, match=r'pip install "\.\[sb3\]"'):
        rl.train("ppo", "gridworld")
