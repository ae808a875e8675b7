import copy
import random

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecExtractDictObs,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecTransposeImage,
)

import rltoolkit as rl
from rltoolkit.agents import deep
from rltoolkit.viewer.entrants import entrant


def small(**options):
    return {"policy_kwargs": {"net_arch": [8]}, **options}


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
    *_, last = rl.train_steps(name, world, steps=133, seed=0, on_step=steps.append, **small())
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


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def rate(model):
    network = model.actor if isinstance(model, sb3.SAC) else model.policy
    return network.optimizer.param_groups[0]["lr"]


@pytest.mark.parametrize("steps", [1024, 2048])
def test_the_tuned_rate_falls_over_the_runs_own_budget(steps):
    models = [report.agent.model for report in rl.train_steps("ppo", "CartPole-v1", steps=steps, seed=0, n_epochs=1)]
    assert list(map(rate, models)) == pytest.approx([1e-3 * (1 - start / steps) for start in range(0, steps, 256)])


@pytest.mark.parametrize(("name", "world"), [("a2c", "FrozenLake-v1"), ("sac", "Pendulum-v1")])
def test_a_users_schedule_runs_over_the_budget(name, world):
    options = small(learning_rate=lambda left: 0.01 * left)
    options |= {"n_steps": 1} if name == "a2c" else {"learning_starts": 0, "batch_size": 4}
    rates = [rate(report.agent.model) for report in rl.train_steps(name, world, steps=10, seed=0, **options)]
    assert rates == pytest.approx(np.linspace(0.01, 0.001, 10))


def test_exploration_falls_over_its_share_of_the_budget():
    options = small(exploration_fraction=0.5, exploration_final_eps=0.0)
    for report in rl.train_steps("dqn", "FrozenLake-v1", steps=200, seed=0, **options):
        assert report.agent.model.exploration_rate == pytest.approx(max(0, 1 - report.agent.env_steps / 100))


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
@pytest.mark.parametrize("steps", [1, 2, 40])
@pytest.mark.parametrize(
    ("name", "world", "options"),
    [
        ("ppo", "FrozenLake-v1", {}),
        ("ppo", "CartPole-v1", {}),
        ("a2c", "CartPole-v1", {}),
        ("dqn", "CartPole-v1", {}),
        ("dqn", "CartPole-v1", {"learning_starts": 500}),
        ("sac", "Pendulum-v1", {"batch_size": 8}),
        ("sac", "Pendulum-v1", {"batch_size": 8, "train_freq": (1, "episode")}),
    ],
)
def test_any_budget_trains_the_network(name, world, options, steps):
    trained = rl.train(name, world, steps=steps, seed=0, **small(**options))
    unmoved = rl.train(name, world, steps=steps, seed=0, **small(**options, learning_rate=0.0))
    assert trained.env_steps == steps
    assert weights(trained.model).isfinite().all()
    assert not torch.equal(weights(trained.model), weights(unmoved.model))


def test_a_shortened_warm_up_is_recorded_and_a_chosen_one_is_kept():
    assert rl.train("dqn", "CartPole-v1", steps=60, **small()).method == "learning starts after 30 steps"
    assert rl.train("dqn", "CartPole-v1", steps=60, **small(learning_starts=50)).model.learning_starts == 50


def test_every_step_is_learned_from(monkeypatch):
    sizes, update = [], sb3.PPO.train
    monkeypatch.setattr(sb3.PPO, "train", lambda model: (sizes.append(model.rollout_buffer.size()), update(model)))
    rl.train("ppo", "FrozenLake-v1", steps=200, seed=0, **small(n_steps=64, n_epochs=1))
    assert sizes == [64, 64, 72]
    model = rl.train("dqn", "CartPole-v1", steps=100, **small(learning_starts=0, train_freq=40, gradient_steps=4)).model
    assert (model.replay_buffer.size(), model._n_updates) == (100, 4 + 4 + 2)


@pytest.mark.parametrize(
    ("algorithm", "world", "options"),
    [(sb3.PPO, "FrozenLake-v1", {"n_steps": 64, "n_epochs": 2}), (sb3.DQN, "FrozenLake-v1", {"learning_starts": 20})],
)
def test_whole_rollouts_train_exactly_as_its_own_loop_does(algorithm, world, options, monkeypatch):
    ours = rl.train(algorithm.__name__.lower(), world, steps=128, seed=0, **small(**options)).model

    def its_own_loop(model, budget):
        yield model.learn(budget)

    monkeypatch.setattr("rltoolkit.agents.deep.updates.rounds", its_own_loop)
    theirs = rl.train(algorithm.__name__.lower(), world, steps=128, seed=0, **small(**options)).model
    assert torch.equal(weights(ours), weights(theirs))


def test_options_can_be_used_again():
    options = small()
    rl.train("ppo", "FrozenLake-v1", steps=4, **options)
    assert options == small()


@pytest.mark.parametrize(
    ("name", "options"),
    [("ppo", {"n_steps": 16, "batch_size": 16}), ("a2c", {}), ("sac", {"learning_starts": 8, "batch_size": 8})],
)
def test_state_dependent_exploration_survives_snapshots_and_saving(name, options):
    observations = np.random.default_rng(0).uniform(-1, 1, (9, 3))
    reports = rl.train_steps(name, "Pendulum-v1", steps=48, seed=0, use_sde=True, tuned=False, **small(**options))
    agents, actions = zip(*((one.agent, one.agent.predict(observations)[0]) for one in reports), strict=True)
    assert not np.array_equal(actions[0], actions[-1])
    assert np.array_equal(agents[0].predict(observations)[0], actions[0])
    agents[-1].save("agent.rlt")
    for agent in (agents[-1], rl.load("agent.rlt", trust=True)):
        assert np.array_equal(agent.predict(observations)[0], actions[-1])
        assert not np.array_equal(agent.predict(observations, deterministic=False)[0], actions[-1])


class Noise(gym.Env):
    """Observes anything in its space, and pays its action. Every episode is the same."""

    action_space = spaces.Box(-9, 9, (1,))

    def __init__(self, space):
        self.observation_space = copy.deepcopy(space)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(0)
        self.age = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.age += 1
        return self.observation_space.sample(), float(action[0]), self.age == 5, False, {}


READINGS = spaces.Box(10, 50, (3,))
PICTURE = spaces.Box(0, 255, (5, 4, 1), np.uint8)
BOTH = spaces.Dict(near=READINGS, far=spaces.Box(-900, 0, (2,)))
WRAPPINGS = {
    "normalized": (READINGS, lambda env: VecNormalize(env, clip_obs=1.2)),
    "only rewards normalized": (READINGS, lambda env: VecNormalize(env, norm_obs=False)),
    "one key normalized": (BOTH, lambda env: VecNormalize(env, norm_obs_keys=["far"])),
    "normalized, then stacked": (BOTH, lambda env: VecFrameStack(VecNormalize(env), 3)),
    "stacked, then normalized": (READINGS, lambda env: VecNormalize(VecMonitor(VecFrameStack(env, 2)))),
    "picture": (PICTURE, lambda env: env),
    "pictures stacked": (PICTURE, lambda env: VecFrameStack(env, 2)),
    "pictures turned, then stacked": (PICTURE, lambda env: VecFrameStack(VecTransposeImage(env), 2)),
}


def trained_under(space, wrap, algorithm=sb3.A2C):
    policy = "MultiInputPolicy" if isinstance(space, spaces.Dict) else "MlpPolicy"
    return algorithm(policy, wrap(DummyVecEnv([lambda: Noise(space)])), seed=0, **small()).learn(20)


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_model_keeps_the_wrappers_that_it_was_trained_under(name):
    space, wrap = WRAPPINGS[name]
    model = trained_under(space, wrap)
    score = rl.evaluate(model, Noise(space), 2).mean
    rl.train(lambda env, steps, seed: model, Noise(space)).save("agent.rlt")
    loaded = rl.load("agent.rlt", Noise(space), trust=True)
    if normalizer := model.get_vec_normalize_env():
        assert normalizer.training
        normalizer.training = normalizer.norm_reward = False
    expected = evaluate_policy(model, model.get_env(), 2)[0]
    assert score == pytest.approx(expected, abs=1e-6)
    assert rl.evaluate(loaded, Noise(space), 2).mean == pytest.approx(expected, abs=1e-6)
    if space is not PICTURE:  # In a batch, each lane forgets its frames as its episode starts.
        lanes = DummyVecEnv([lambda: Noise(space)] * 2)
        assert evaluate_policy(loaded, lanes, 4)[0] == pytest.approx(expected, abs=1e-6)


def test_the_statistics_are_a_frozen_copy():
    model = trained_under(READINGS, VecNormalize)
    count = model.get_env().obs_rms.count
    agent = deep.adopt(model, READINGS, Noise.action_space)
    rl.evaluate(agent, Noise(READINGS), 1)
    assert model.get_env().obs_rms.count == count
    mean = agent.preprocessing[0].mean.copy()
    model.learn(7)
    assert np.array_equal(agent.preprocessing[0].mean, mean)


def test_a_normalized_model_is_watched_as_it_is_scored():
    model = sb3.A2C("MlpPolicy", VecNormalize(rl.to_sb3("CartPole-v1", 2)), seed=0).learn(50)
    env = rl.make("CartPole-v1")
    [report] = entrant(model, env, 0, None, False, {}).training(env, None)
    observations = np.random.default_rng(0).normal(0, 0.1, (99, 4)).astype(np.float32)
    expected = model.predict(model.get_env().normalize_obs(observations), deterministic=True)[0]
    assert np.array_equal(report.agent.predict(observations)[0], expected)
    assert not np.array_equal(model.predict(observations, deterministic=True)[0], expected)


@pytest.mark.parametrize("space", [READINGS, BOTH, spaces.Box(-np.inf, np.inf, (3,), np.float64)])
@pytest.mark.parametrize("algorithm", [sb3.A2C, sb3.SAC])
def test_a_zip_without_its_statistics_is_refused(algorithm, space):
    trained_under(space, lambda env: env, algorithm).save("plain.zip")
    rl.load("plain.zip", Noise(space), trust=True)
    model = trained_under(space, VecNormalize, algorithm)
    model.save("model.zip")
    model.get_env().save("statistics.pkl")
    with pytest.raises(rl.InputError, match=r"VecNormalize\.load"):
        rl.load("model.zip", trust=True)
    with pytest.raises(rl.InputError, match=r"VecNormalize\.load"):
        rl.evaluate(algorithm.load("model.zip"), Noise(space), 1)
    whole = algorithm.load("model.zip", env=VecNormalize.load("statistics.pkl", DummyVecEnv([lambda: Noise(space)])))
    assert rl.evaluate(whole, Noise(space), 1).mean == rl.evaluate(model, Noise(space), 1).mean


def test_a_zip_that_saw_pictures_turned_fits_and_one_that_saw_them_stacked_does_not():
    model = trained_under(*WRAPPINGS["picture"])
    model.save("model.zip")
    loaded = rl.load("model.zip", Noise(PICTURE), trust=True)
    assert rl.evaluate(loaded, Noise(PICTURE), 1).mean == rl.evaluate(model, Noise(PICTURE), 1).mean
    trained_under(*WRAPPINGS["pictures stacked"]).save("stacked.zip")
    with pytest.raises(rl.InputError, match="VecFrameStack"):
        rl.load("stacked.zip", Noise(PICTURE), trust=True)


def test_a_wrapper_that_cannot_be_repeated_is_refused():
    model = sb3.A2C("MlpPolicy", VecExtractDictObs(DummyVecEnv([lambda: Noise(BOTH)]), "near"))
    with pytest.raises(rl.InputError, match="VecExtractDictObs"):
        rl.evaluate(model, Noise(BOTH), 1)


@pytest.mark.parametrize(
    ("trained_in", "world", "message"),
    [
        ("FrozenLake8x8-v1", "FrozenLake-v1", r"observations in Discrete\(64\)"),
        ("FrozenLake-v1", "FrozenLake8x8-v1", r"observations in Discrete\(16\)"),
        ("CartPole-v1", "Acrobot-v1", "observations"),
        ("MountainCar-v0", "MountainCarContinuous-v0", "actions"),
        (gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), np.float32(0), np.float32(1)), "Pendulum-v1", "actions"),
        (gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")), "CartPole-v1", "observations"),
    ],
)
def test_a_model_for_other_spaces_is_refused(trained_in, world, message):
    model = sb3.A2C("MlpPolicy", trained_in)
    model.save("model.zip")
    for use in (
        lambda: rl.evaluate(model, world, 1),
        lambda: rl.watch(model, world, record="a.png"),
        lambda: rl.load("model.zip", world, trust=True),
        lambda: rl.collect(world, 5, agent=model),
        lambda: rl.collect(gym.make_vec(world, 2), 5, agent=model),
        lambda: rl.train(lambda env, steps, seed: model, world),
    ):
        with pytest.raises(rl.InputError, match=message):
            use()


def test_compare_and_collect_refuse_a_model_or_an_agent_for_a_larger_lake():
    agent = rl.train("a2c", "FrozenLake8x8-v1", steps=5)
    for answer in (agent, agent.model):
        with pytest.raises(rl.InputError, match="64"):
            rl.compare(rl.to_mdp(gym.make("FrozenLake-v1")), answer)
        for env in ("FrozenLake-v1", gym.make_vec("FrozenLake-v1", 2)):
            with pytest.raises(rl.InputError, match="64"):
                rl.collect(env, 5, agent=answer)


def test_collect_plays_a_model_with_its_statistics():
    model = trained_under(READINGS, VecNormalize)
    log = rl.collect(Noise(READINGS), 5, agent=model)
    assert log.rewards.sum() == pytest.approx(rl.evaluate(model, Noise(READINGS), 1).mean)


def test_a_model_from_cart_pole_fits_our_pendulum():
    assert rl.evaluate(sb3.A2C("MlpPolicy", "CartPole-v1"), "inverted-pendulum", 1).mean > 0


class Contrary(sb3.A2C):
    def predict(self, *arguments, **options):
        action, memory = super().predict(*arguments, **options)
        return 1 - action, memory


def test_a_model_of_somebody_elses_class_is_saved_with_that_class():
    agent = rl.train(lambda env, steps, seed: Contrary("MlpPolicy", env), "CartPole-v1")
    agent.save("agent.rlt")
    assert type(rl.load("agent.rlt", trust=True).model) is Contrary


class Changing(VecEnvWrapper):
    """Applies functions to observations and actions, doubles the rewards and counts the steps."""

    def __init__(self, env, see=np.copy, act=np.copy):
        super().__init__(env)
        self.see = see
        self.act = act
        self.steps = []

    def reset(self):
        return self.see(self.venv.reset())

    def step_async(self, actions):
        self.venv.step_async(self.act(actions))

    def step_wait(self):
        observations, rewards, ends, infos = self.venv.step_wait()
        self.steps.append(1)
        return self.see(observations), 2 * rewards, ends, infos


class NormalizedOtherwise(VecNormalize):
    def normalize_obs(self, observations):
        return -super().normalize_obs(observations)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: Changing(env, see=np.negative),
        lambda env: Changing(env, see=lambda seen: np.negative(seen, out=seen)),
        lambda env: Changing(env, see=lambda seen: seen.clip(-10, 10)),
        lambda env: VecMonitor(Changing(env, act=np.negative)),
        NormalizedOtherwise,
    ],
)
def test_a_users_wrapper_that_changes_observations_or_actions_is_refused(wrap):
    space = spaces.Box(-np.inf, np.inf, (3,))
    with pytest.raises(rl.InputError, match="Gymnasium wrapper"):
        rl.evaluate(trained_under(space, wrap), Noise(space), 1)


def test_wrappers_that_change_neither_are_accepted_and_left_as_they_were():
    model = trained_under(READINGS, lambda env: Changing(VecCheckNan(VecMonitor(env))))
    assert rl.evaluate(model, Noise(READINGS), 1).mean == rl.evaluate(model.policy, Noise(READINGS), 1).mean
    assert len(model.get_env().steps) == model.num_timesteps


def test_a_bare_policy_for_other_spaces_is_refused():
    policy = sb3.A2C("MlpPolicy", "FrozenLake8x8-v1").policy
    rl.train(lambda env, steps, seed: policy, "FrozenLake8x8-v1").predict(0)
    with pytest.raises(rl.InputError, match=r"Discrete\(64\)"):
        rl.evaluate(policy, "FrozenLake-v1", 1)
    with pytest.raises(rl.InputError, match=r"Discrete\(64\)"):
        rl.train(lambda env, steps, seed: policy, "FrozenLake-v1")
