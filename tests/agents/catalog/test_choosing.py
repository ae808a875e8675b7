import importlib.util
import sys

import gymnasium as gym
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.agents import catalog

VECTOR = spaces.Box(-1, 1, (2,))
PICTURE = spaces.Box(0, 1, (4, 4))
UNBOUNDED = spaces.Box(-float("inf"), float("inf"), (1,))
CHOICE = spaces.Discrete(2)


class Spaces(gym.Env):
    """Has nothing but its spaces."""

    def __init__(self, observations, actions):
        self.observation_space = observations
        self.action_space = actions

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def drift(dimension):
    def step(states, actions, rng):
        return 0.9 * states, -abs(states[:, 0]), False

    return rl.Simulator(step, actions=CHOICE, start=lambda count, rng: rng.random((count, dimension)), max_steps=10)


def lying_table():
    env = Spaces(CHOICE, CHOICE)
    env.P = {state: {action: [(1.0, 0, 0.0, False)] for action in range(2)} for state in range(2)}
    return env


@pytest.mark.parametrize(
    ("world", "name", "reason"),
    [
        ("gridworld", "value-iteration", "has a table"),
        (lying_table(), "learned-tabular", "disagrees with its step"),
        (drift(1), "best-planner", "can be set"),
        ("Pendulum-v1", "best-planner", "can be set"),
        (drift(5), "best-planner", "can be set"),
        (Spaces(VECTOR, CHOICE), "learned-model", "cannot be set"),
        ("Blackjack-v1", "learned-tabular", "finite but has no table"),
        (Spaces(VECTOR, UNBOUNDED), "lqr", "no limits"),
        (Spaces(spaces.Dict(words=spaces.Text(3)), CHOICE), "random", "hold a Text"),
        (Spaces(spaces.Tuple([CHOICE, spaces.Text(3)]), CHOICE), "random", "hold a Text"),
    ],
)
def test_the_default_agent(world, name, reason):
    env = rl.make(world)
    chosen, why = catalog.choose(env)
    assert chosen == name
    assert reason in why
    assert name in catalog.fitting(env)


def test_a_sealed_cart_pole_is_learned(seal):
    assert catalog.choose(rl.make(seal(gym.make("CartPole-v1"))))[0] == "learned-model"


@pytest.mark.skipif(not importlib.util.find_spec("stable_baselines3"), reason="needs PyTorch")
@pytest.mark.parametrize("env", [Spaces(PICTURE, CHOICE), Spaces(VECTOR, spaces.MultiBinary(2))])
def test_a_network_is_the_default_where_nothing_else_fits(env):
    assert catalog.choose(env)[0] == "ppo"
    assert rl.train(None, env, steps=8, seed=0).name == "ppo"


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    env = Spaces(PICTURE, CHOICE)
    assert catalog.choose(env) == (
        "random",
        "only Stable-Baselines3 fits its spaces, and the sb3 extra is not installed",
    )
    with pytest.raises(rl.InputError, match=r'pip install ".\[sb3\]"'):
        rl.train("ppo", env)


def test_an_agent_fits_only_where_it_can_be_given_what_it_needs():
    assert "value-iteration" not in catalog.fitting(lying_table())
    assert "discretized" not in catalog.fitting(Spaces(VECTOR, CHOICE))
    assert catalog.fitting(Spaces(spaces.Text(3), CHOICE)) == ["random"]


@pytest.mark.parametrize(
    ("name", "env", "options", "message"),
    [
        ("dqn", Spaces(VECTOR, UNBOUNDED), {}, "not discrete. Try lqr, ppo, a2c"),
        ("sac", Spaces(VECTOR, CHOICE), {}, "not continuous"),
        ("q-learning", Spaces(spaces.Text(3), CHOICE), {}, "not a vector of numbers. Try random"),
        ("learned-linear", Spaces(VECTOR, UNBOUNDED), {}, "not Discrete or a bounded Box"),
        ("learned-linear", Spaces(VECTOR, PICTURE), {"planner": "lqr"}, "not Discrete or a vector of numbers"),
    ],
)
def test_a_misfit_is_refused_with_the_reason(name, env, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train(name, env, **options)
