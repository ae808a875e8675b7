"""Options, tuned settings and normalisation."""

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import rltoolkit as rl
from rltoolkit.agents import catalog
from rltoolkit.agents.deep import building, tuning
from rltoolkit.envs import capabilities
from rltoolkit.envs.playing.live import LiveEnv

TASKS = ("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1")
CLASSES = vars(sb3) | vars(sb3_contrib)


def is_tuned(name, env, **options):
    return catalog.find(name).trainer(options).is_tuned(env)


def documented_budgets(root):
    rows = [line.split("|")[1:-1] for line in (root / "docs" / "deep.md").read_text().splitlines()]
    (header,) = [row for row in rows if row[:1] == [" Task "]]
    return {
        (row[0].strip(" `"), name.strip()): float(cell.strip().replace("k", "e3").replace("M", "e6"))
        for row in rows
        if row and row[0].strip(" `") in TASKS
        for names, cell in zip(header[1:], row[1:], strict=True)
        for name in names.split(",")
        if cell.strip()
    }


def test_each_tuned_entry_makes_a_model_and_has_the_manuals_budget(root):
    budgets = {}
    for task in TASKS:
        env = gym.make(task)
        for name in capabilities.tuned_settings(env).options:
            budgets[task, name] = catalog.find(CLASSES[name]).default_steps(env)
            settings = tuning.chosen(CLASSES[name], env, {})
            assert building.model(CLASSES[name], LiveEnv(env, 1, 0), 0, settings).n_envs == settings["n_envs"]
    assert budgets == documented_budgets(root)


def test_the_tuned_budget_goes_with_the_tuned_settings():
    a2c = catalog.find("a2c")
    assert a2c.default_steps(gym.make("CartPole-v1")) == 500_000
    assert a2c.default_steps(gym.make("CartPole-v1"), {"tuned": False}) == 100_000
    assert a2c.default_steps(rl.make("inverted-pendulum")) == 100_000


def heavy_acrobot():
    env = gym.make("Acrobot-v1")
    env.unwrapped.LINK_MASS_1 = 2.0
    return env


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Pendulum-v1", g=3.0),
        lambda: gym.make("MountainCar-v0", goal_velocity=0.01),
        lambda: gym.make("MountainCar-v0", max_episode_steps=1000),
        lambda: gym.wrappers.TransformReward(gym.make("Acrobot-v1"), abs),
        heavy_acrobot,
    ],
)
def test_a_changed_task_gets_no_settings(make):
    assert tuning.settings("PPO", make()) == {}
    assert not is_tuned("ppo", make())


def test_a_task_is_still_itself_when_watched_or_played():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Pendulum-v1", g=10, render_mode="rgb_array"))
    env.reset(seed=0)
    env.step([1.0])
    assert is_tuned("ppo", env)
    assert not is_tuned("ppo", gym.make("CartPole-v1", sutton_barto_reward=True))


def test_an_option_that_changes_a_setting_untunes_it():
    env = gym.make("CartPole-v1")
    assert is_tuned("ppo", env, verbose=1, n_envs=8, discount=0.98, learning_rate="lin_1e-3", ent_coef=0)
    for options in (
        {"learning_rate": 1e-3},
        {"ent_coef": 0.1},
        {"normalize": True},
        {"net_arch": [8]},
        {"tuned": False},
    ):
        assert not is_tuned("ppo", env, **options)


def test_a_subclass_starts_from_its_bases_settings_unless_it_has_its_own_constructor():
    class Plain(sb3.PPO):
        pass

    class Own(sb3.PPO):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, n_steps=16, **options)

    assert rl.train(Plain, "CartPole-v1", steps=8, n_epochs=1).settings["n_steps"] == "32"
    assert rl.train(Own, "CartPole-v1", steps=8, n_epochs=1).settings["n_steps"] == "16"
    assert not is_tuned(Plain, gym.make("CartPole-v1"))


def test_the_settings_are_those_used_and_repeat_the_run():
    agent = rl.train("td3", "Pendulum-v1", steps=6, seed=0, net_arch=[8], batch_size=4)
    settings = {name: eval(text) for name, text in agent.settings.items()}
    expected = {"gamma": 0.98, "tau": 0.005, "batch_size": 4, "learning_starts": 3, "noise_std": 0.1, "n_envs": 1}
    assert expected.items() <= settings.items()
    again = rl.train("td3", "Pendulum-v1", steps=6, seed=0, tuned=False, **settings)
    assert again.predict(np.ones(3))[0] == agent.predict(np.ones(3))[0]


def test_everything_can_be_said_on_the_command_line(cli):
    params = ["net_arch=[8,4]", "activation_fn=elu", "learning_rate=lin_0.01", "noise_std=0.3", "buffer_size=1e3"]
    params += [
        "noise_type=ornstein-uhlenbeck",
        "normalize.clip_obs=2",
        "train_freq=[2,'step']",
        "policy_kwargs.n_critics=3",
    ]
    flags = [word for param in params for word in ("--param", param)]
    cli("train", "Pendulum-v1", "--agent", "td3", *flags, "--steps", "4", "--episodes", "0", "--out", "a.rlt")
    agent = rl.load("a.rlt", trust=True)
    model = agent.model
    assert model.policy_kwargs == {"net_arch": [8, 4], "activation_fn": torch.nn.ELU, "n_critics": 3}
    assert (model.lr_schedule(0.5), model.buffer_size, model.train_freq.frequency) == (0.005, 1000, 2)
    assert (type(model.action_noise), model.action_noise._sigma) == (OrnsteinUhlenbeckActionNoise, 0.3)
    assert agent.preprocessing[0].clip == 2


def test_the_zoos_text_is_read_and_never_run():
    options = {
        "policy_kwargs": "dict(activation_fn=nn.ReLU, net_arch=dict(pi=[4], vf=[2]))",
        "normalize": "{'norm_obs': False}",
    }
    agent = rl.train("a2c", "CartPole-v1", steps=8, **options)
    assert (agent.model.policy.activation_fn, agent.model.policy.net_arch) == (torch.nn.ReLU, {"pi": [4], "vf": [2]})
    assert agent.preprocessing == ()
    with pytest.raises(rl.InputError, match="table of options"):
        rl.train("a2c", "CartPole-v1", policy_kwargs="dict(net_arch=list(range(1, 3)))")


def test_td3_explores_unless_told_otherwise():
    def noise(**options):
        return rl.train("td3", gym.make("Pendulum-v1", g=3), steps=1, net_arch=[4], **options).model.action_noise

    assert noise()._sigma == 0.1
    assert noise(noise_type=None) is None
    assert noise(action_noise=NormalActionNoise(np.zeros(1), np.ones(1)))._sigma == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_step": 8}, "Did you mean 'n_steps'"),
        ({"n_steps": 0}, "n_steps must be a whole number"),
        ({"learning_rate": "fast"}, "lin_0.001"),
        ({"learning_rate": -1}, "learning_rate must be"),
        ({"discount": 2}, "from 0 to 1"),
        ({"discount": 0.9, "gamma": 0.8}, "the same option"),
        ({"net_arch": 64}, r"such as \[64, 64\]"),
        ({"activation_fn": "rellu"}, "Did you mean 'ReLU'"),
        ({"normalize": {"norm_rewards": False}}, "Did you mean 'norm_reward'"),
        ({"normalize": {"norm_obs": True}}, "cannot standardise"),
        ({"use_sde": "no"}, "true or false"),
        ({"noise_std": 0.1}, "Unknown option"),
        ({"policy": "MLP"}, "policy of PPO"),
        ({"policy_kwargs": {"layers": 2}}, "PPO refused .* 'layers'"),
        ({"learning_rate": 1e30}, "no longer finite"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train("ppo", "FrozenLake-v1", steps=8, seed=0, **options)


@pytest.mark.parametrize(("name", "options"), [("a2c", {}), ("sac", {"batch_size": 4, "train_freq": 20})])
def test_statistics_are_frozen_in_each_report_and_returns_are_real(name, options):
    env = gym.make("Pendulum-v1", max_episode_steps=20)
    steps, probe = [], np.random.default_rng(0).normal(size=(5, 3))
    training = rl.train_steps(
        name, env, steps=60, seed=0, on_step=steps.append, normalize=True, net_arch=[8], **options
    )
    reports, actions = zip(*((report, report.agent.predict(probe)[0]) for report in training), strict=True)
    assert np.array_equal(reports[0].agent.predict(probe)[0], actions[0])
    rewards = np.reshape([step.reward for step in steps if step.action is not None], (3, 20))
    assert reports[-1].episodes[:, 1] == pytest.approx(rewards.sum(axis=1))

    agent = reports[-1].agent
    met = np.array([step.observation for step in steps if not step.truncated])
    standard = (probe - met.mean(axis=0)) / met.std(axis=0)
    assert actions[-1] == pytest.approx(agent.model.predict(standard.clip(-10, 10), deterministic=True)[0], abs=1e-3)
    rl.evaluate(agent, env, 1)
    agent.save("agent.rlt")
    assert np.array_equal(rl.load("agent.rlt", trust=True).predict(probe)[0], actions[-1])


def test_categories_are_left_as_they_are():
    agent = rl.train("a2c", "FrozenLake-v1", steps=5, normalize=True, discount=0.9)
    assert agent.settings["normalize"] == "{'norm_obs': False, 'norm_reward': True, 'gamma': 0.9}"


def test_pictures_can_be_replayed_under_normalize():
    space = gym.spaces.Box(0, 255, (5, 4, 1), np.uint8)
    env = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda _: space.sample(), space)
    agent = rl.train("dqn", env, steps=8, normalize=True, net_arch=[4], buffer_size=8)
    assert agent.model.replay_buffer.observations.shape == (8, 1, 1, 5, 4)
    assert rl.evaluate(agent, env, 1).mean > 0


@pytest.mark.parametrize(("name", "options"), [("A2C", {}), ("SAC", {"learning_starts": 10, "batch_size": 4})])
def test_it_learns_just_what_the_library_does_by_itself(name, options):
    def world():
        env = gym.make("Pendulum-v1")
        return gym.wrappers.TimeLimit(FixedStart(env), 7)

    ours = rl.train(name.lower(), world(), steps=20, seed=0, normalize=True, net_arch=[8], **options).model
    vector = VecNormalize(DummyVecEnv([world]))
    theirs = CLASSES[name]("MlpPolicy", vector, seed=ours.seed, policy_kwargs={"net_arch": [8]}, **options).learn(20)
    assert all(map(torch.equal, ours.policy.parameters(), theirs.policy.parameters()))


class FixedStart(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=0)
