"""An environment is used for what it offers, and only while the offer is true."""

import threading

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.agents.deep import tuning
from rltoolkit.envs import capabilities
from rltoolkit.envs.native.vector import NativeVectorEnv
from rltoolkit.envs.playing import batches
from rltoolkit.envs.playing.batches import Copies


class MyGrid(rl.GridWorld):
    pass


class MyPendulum(rl.InvertedPendulum):
    pass


class Generous(rl.GridWorld):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 1, *rest


class Breezy(rl.InvertedPendulum):
    def step(self, action):
        self.state = self.state + np.array([0, 0.01, 0, 0])
        return super().step(action)


class Coin(gym.Env):
    """Action 1 wins with probability `real`. The model that it offers says `stated`."""

    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, real=0.3, stated=0.3):
        self.real = real
        staying = [(1, 0, 0, False)]
        tossing = [(stated, 1, 1, True), (1 - stated, 0, 0, False)]
        self.model = rl.MDP.from_table({0: {0: staying, 1: tossing}, 1: {0: [], 1: []}}, 0.5, start=0, terminal=[1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        won = bool(action == 1 and self.np_random.random() < self.real)
        return int(won), float(won), won, False, {}

    def as_mdp(self):
        return self.model

    def as_vector(self, num_envs, max_episode_steps, autoreset_mode):
        return rl.make_vec(self.model, num_envs, max_episode_steps=max_episode_steps, autoreset_mode=autoreset_mode)


class Slider(gym.Env):
    """Moves by `stride` until it reaches 1, where rounding decides. Its simulator has `stated` settings."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, noise=0.0, **stated):
        self.real = {"stride": 0.1, "noise": noise, "prize": 5, "start": 0.0}
        self.stated = self.real | {name.removeprefix("stated_"): value for name, value in stated.items()}

    @staticmethod
    def move(settings, states, actions, rng):
        after = states + settings["stride"] * actions[:, None]
        if settings["noise"]:
            after += settings["noise"] * rng.standard_normal(states.shape)
        return after, settings["prize"] * (after[:, 0] >= 1) - 1.0, after[:, 0] >= 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.zeros(1)
        return self.state.astype(np.float32), {}

    def step(self, action):
        (self.state,), (reward,), (ended,) = self.move(self.real, self.state[None], np.array([action]), self.np_random)
        return self.state.astype(np.float32), float(reward), bool(ended), False, {}

    def as_simulator(self):
        return rl.Simulator(
            lambda *arguments: self.move(self.stated, *arguments),
            actions=self.action_space,
            start=lambda count, rng: np.full((count, 1), self.stated["start"]),
            names=["place"],
        )


def fast_paths(env):
    return [capabilities.vector(env, 2, None), capabilities.batch(env), capabilities.sampler(env)]


def test_an_empty_subclass_of_the_grid_keeps_everything():
    env = MyGrid()
    assert rl.to_mdp(env) is env.mdp
    assert isinstance(rl.make_vec(env, 2), NativeVectorEnv)
    assert None not in fast_paths(env)
    assert capabilities.text_map(env).symbols[2] == ["S", ".", ".", "."]
    assert capabilities.state_name(env, env.mdp, 6) == "row 1, column 2"
    assert np.flatnonzero(capabilities.goal_states(env)).tolist() == [3, 7]


def test_an_empty_subclass_of_the_pendulum_keeps_everything():
    env = MyPendulum()
    assert rl.to_simulator(env).step == env.physics.step
    assert isinstance(rl.make_vec(env, 2), NativeVectorEnv)
    assert tuning.is_tuned("PPO", env)
    assert rl.train("learned-linear", env, steps=300, reward="known", seed=0).env_steps <= 300


def test_settings_suit_a_changed_pendulum_but_were_not_tuned_on_it():
    for env in (MyPendulum(force=5), Breezy(), gym.wrappers.TransformReward(MyPendulum(), abs)):
        assert tuning.settings("PPO", env)["n_steps"] == 32
        assert not tuning.is_tuned("PPO", env)
    assert tuning.settings("PPO", MyPendulum(continuous=True)) == {}


def patched():
    env = MyGrid()
    env.step = Generous().step
    return env


@pytest.mark.parametrize(
    "make", [Generous, Breezy, patched, lambda: gym.wrappers.TransformReward(MyGrid(), abs)], ids=lambda f: f.__name__
)
def test_a_changed_world_has_no_fast_path(make):
    assert fast_paths(make()) == [None] * 3
    assert capabilities.simulator(make()) is None


def test_a_changed_step_is_never_planned_from_the_inherited_offer():
    with pytest.raises(rl.InputError, match="disagrees with its step"):
        rl.to_mdp(Generous())
    simulator = rl.to_simulator(Breezy())
    assert simulator(np.zeros((1, 4)), [1])[0][0, 1] == pytest.approx(0.205122, abs=1e-6)
    assert simulator.names[2] == "theta"
    with pytest.raises(rl.InputError, match="cannot be 'known'"):
        rl.train("learned-linear", Breezy(), reward="known", seed=0)


def test_a_changed_reset_changes_the_start():
    class Ahead(rl.GridWorld):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed, options={"state": 2})

    assert np.flatnonzero(rl.to_mdp(Ahead()).start).tolist() == [2]


def test_a_subclass_that_offers_another_model_is_tested():
    class Wishful(rl.GridWorld):
        def as_mdp(self):
            return rl.GridWorld(slip=0).mdp

    with pytest.raises(rl.InputError, match="disagrees with its step"):
        rl.to_mdp(Wishful())


def test_an_offered_model_is_solved_and_its_vector_used():
    assert rl.solve(rl.to_mdp(Coin())).start_value == pytest.approx(0.3 / (1 - 0.5 * 0.7))
    assert rl.train(None, Coin(), seed=0).name == rl.train(None, "gridworld", seed=0).name
    assert isinstance(rl.make_vec(Coin(), 3), NativeVectorEnv)
    assert capabilities.sampler(Coin()) is None
    assert capabilities.goal_states(Coin()).all()
    with pytest.raises(rl.InputError, match="disagrees with its step"):
        rl.to_mdp(Coin(stated=0.6))


@pytest.mark.parametrize(
    ("method", "offered", "message"),
    [
        ("as_mdp", "a model", "returned str, in place of MDP"),
        ("as_mdp", rl.GridWorld().mdp, "must be the model's numbers"),
        ("as_vector", rl.make_vec("gridworld", 5), "must give 3 copies"),
    ],
)
def test_a_malformed_offer_is_named(method, offered, message):
    env = type("Odd", (Coin,), {method: lambda *arguments: offered})()
    with pytest.raises(rl.InputError, match=message):
        rl.to_mdp(env) and rl.make_vec(env, 3)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_an_honest_simulator_is_used(noise):
    simulator = rl.to_simulator(gym.wrappers.TimeLimit(Slider(noise), 40))
    assert (simulator.names, simulator.max_steps) == (("place",), 40)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stated_stride": 0.101}, "place was"),
        ({"stated_prize": 6}, "the reward was 4"),
        ({"stated_start": 0.5}, "episodes start"),
        ({"noise": 0.05, "stated_noise": 0}, "place was"),
        ({"noise": 0.05, "stated_noise": 0.005}, "place was"),
        ({"noise": 0.05, "stated_stride": 0.2}, "place was"),
    ],
)
def test_a_simulator_that_disagrees_with_step_is_refused(options, message):
    with pytest.raises(rl.InputError, match=f"disagrees with its step: .*{message}"):
        rl.to_simulator(Slider(**options))


@pytest.mark.parametrize(
    ("other", "message"), [({"continuous": True}, "its actions are"), ({}, "its 4 coordinates are not")]
)
def test_a_simulator_of_other_spaces_is_refused(other, message):
    env = type("Odd", (Slider,), {"as_simulator": lambda self: rl.to_simulator(MyPendulum(**other))})()
    with pytest.raises(rl.InputError, match=message):
        rl.to_simulator(env)


@pytest.mark.parametrize(
    ("name", "options"),
    [("gridworld", {}), ("inverted-pendulum", {}), ("inverted-pendulum", {"noise": 3}), ("Taxi-v4", {})],
)
def test_a_batch_plays_the_episodes_that_step_would(name, options):
    env = rl.make(name, **options)
    batches.check(env, capabilities.batch(env))


def test_an_offered_batch_is_tested():
    class Batched(Coin):
        def as_batch(self):
            return Copies(Coin(real=0.3))

    assert isinstance(capabilities.batch(Batched()), Copies)
    with pytest.raises(rl.InputError, match="disagrees with its reset and step"):
        capabilities.batch(Batched(real=0.9))


def test_a_subclass_that_cannot_be_deep_copied_is_still_scored():
    env = MyGrid()
    env.lock = threading.Lock()
    solution = rl.solve(rl.to_mdp(env))
    assert rl.evaluate(solution, env, 20, seed=0).mean == rl.evaluate(solution, MyGrid(), 20, seed=0).mean


def test_stable_baselines_gets_an_offered_vector():
    pytest.importorskip("stable_baselines3")
    envs = rl.to_sb3(Coin(real=1, stated=1), 2)
    envs.reset()
    assert [info["terminal_observation"] for info in envs.step(np.ones(2, int))[3]] == [1, 1]
