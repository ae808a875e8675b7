"""The loop of act, fit and plan, with any model and planner."""

import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.linear_model import LogisticRegression, Ridge

import rltoolkit as rl
from rltoolkit.agents import catalog
from rltoolkit.agents.model_based import parts

ACTIONS = spaces.Box(-1, 1, (1,))
PRESETS = ["learned-linear", "lqr", "model-based"]


def step(states, actions, rng):
    after = 0.9 * states + 0.2 * actions + 0.005 * rng.standard_normal(states.shape)
    return after, -np.square(states[:, 0]), np.zeros(len(states), bool)


def start(count, rng):
    return rng.uniform(-1, 1, (count, 1))


def plant(step=step, actions=ACTIONS):
    return rl.make(rl.Simulator(step, actions=actions, start=start, max_steps=20))


def steers_home(agent):
    left, right = (float(agent.predict(np.array([place], np.float32))[0][0]) for place in (-0.6, 0.6))
    return left > 0.3 and right < -0.3


def exact_model(transitions):
    return rl.Simulator(step, actions=transitions.action_space, start=start, max_steps=20)


@pytest.mark.parametrize("model", ["linear", "nonlinear", rl.LearnedSimulator.fit, exact_model])
@pytest.mark.parametrize(
    ("planner", "options"),
    [
        ("fitted-value-iteration", {"discount": 0.8, "states": 100}),
        ("discretized", {"bins": 21, "discount": 0.8}),
        (rl.fitted_value_iteration, {"discount": 0.8, "states": 100}),
        (lambda simulator: lambda states: (-states).clip(-1, 1), {}),
    ],
)
def test_every_model_works_with_every_planner(model, planner, options):
    agent = rl.train("model-based", plant(), model=model, planner=planner, steps=60, seed=0, **options)
    assert steers_home(agent)
    assert isinstance(agent.model, rl.Simulator)
    assert agent.env_steps == 60


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("planner", ["lqr", rl.lqr])
def test_a_preset_is_only_its_defaults(name, planner):
    agent = rl.train(name, plant(), model="linear", planner=planner, Q=50, R=1, steps=60, seed=0)
    same = rl.train("lqr", plant(), Q=50, R=1, target=[0], steps=60, seed=0)
    assert agent.model.A[0, 0] == pytest.approx(0.9, abs=0.01)
    gain = (agent.policy if planner == "lqr" else agent.inner).gain
    assert gain == pytest.approx(same.policy.gain, rel=0.02)


def test_the_planner_and_not_the_preset_decides_which_actions_fit():
    assert rl.train("lqr", "inverted-pendulum", planner="fitted-value-iteration", steps=80, seed=0).value
    unlimited = plant(actions=spaces.Box(-np.inf, np.inf, (1,)))
    assert steers_home(rl.train("learned-linear", unlimited, planner="lqr", steps=60, seed=0))


def test_a_seed_reaches_a_planner_that_takes_one_unless_it_has_its_own():
    def values(planner, seed):
        agent = rl.train("model-based", plant(), model=exact_model, planner=planner, steps=5, seed=seed)
        return agent.value(np.array([[0.5]]))[0]

    free = partial(rl.fitted_value_iteration, discount=0.5, states=np.linspace(-1, 1, 9)[:, None])
    assert values(free, 0) == values(free, 0) != values(free, 1)
    assert values(partial(free, seed=4), 0) == values(partial(free, seed=4), 1)


class Counting:
    """Remembers how far into the episode it is."""

    def __init__(self):
        self.ages = []

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        age = 0 if state is None or episode_start[0] else state
        self.ages.append(age)
        return np.array([0.01 * age], np.float32), age + 1


def test_memory_is_carried_while_learning_and_afterwards():
    policy = Counting()
    agent = rl.train("learned-linear", plant(), planner=lambda simulator: policy, steps=100, seed=0)
    assert policy.ages == 3 * list(range(20))
    action, memory = agent.predict(np.zeros(1), state=7, episode_start=np.array([False]))
    assert (action[0], memory) == (pytest.approx(0.07), 8)


@pytest.mark.parametrize("policy", [lambda states: -states[:, 0], lambda states: [[-s] for s in states[:, 0]]])
def test_actions_may_come_in_any_shape_that_is_clear(policy):
    assert steers_home(rl.train("lqr", plant(), planner=lambda simulator: policy, steps=60, seed=0))


def test_a_model_may_have_a_state_that_is_not_the_observation():
    simulator = rl.to_simulator(rl.make("Pendulum-v1"))
    options = {"model": lambda data: simulator, "planner": "discretized", "bins": 31, "depth": 0, "discount": 0.97}
    agent = rl.train("model-based", "Pendulum-v1", steps=50, seed=0, **options)
    assert rl.evaluate(agent, "Pendulum-v1", 5, seed=0).mean > -400


def test_told_rules_reach_a_model_that_does_not_ask_for_them():
    def reward(states, actions, next_states):
        return next_states[:, 0]

    options = {"model": lambda data: rl.LinearSimulator.fit(data), "reward": reward, "discount": 0.5}
    agent = rl.train("learned-linear", plant(), steps=40, seed=0, **options)
    assert agent.predict(np.array([0.5]))[0] == pytest.approx(1)


def test_a_new_planner_is_a_function_and_a_line(monkeypatch, cli):
    def proportional(simulator, *, transitions, gain=1.0):
        seen.append((len(transitions), gain))
        return rl.lqr(simulator)

    seen = []
    monkeypatch.setitem(parts.PLANNERS, "proportional", parts.Part(proportional))
    words = "train inverted-pendulum --set continuous=true --agent model-based --steps 80 --seed 0 --out agent.rlt"
    cli(*words.split(), "--param", "model=linear", "--param", "planner=proportional", "--param", "gain=3")
    assert seen[-1] == (80, 3)
    assert rl.load("agent.rlt").method == "linear model, proportional planner"


@pytest.mark.parametrize("name", PRESETS)
def test_default_agents_are_saved_as_data(name):
    agent = rl.train(name, plant(), steps=40, seed=0)
    agent.save("agent.rlt")
    assert rl.load("agent.rlt").predict(np.array([0.1]))[0] == agent.predict(np.array([0.1]))[0]


def test_options_are_shared_out_by_planner():
    kinds = [catalog.find(name) for name in ("learned-linear", "lqr")]
    assert catalog.share_out({"discount": 0.9, "Q": 2}, kinds) == [{"discount": 0.9}, {"Q": 2}]


@pytest.mark.filterwarnings("ignore::rltoolkit.ToolkitWarning")
@pytest.mark.parametrize("name", [*PRESETS, "fitted-q"])
@pytest.mark.parametrize("steps", [1, 2, 5, 6, 7, 12, 30])
def test_any_budget_gives_an_agent(name, steps):
    env = rl.make("inverted-pendulum", continuous=True)
    agent = rl.train(name, env, steps=steps, seed=steps)
    assert agent.env_steps == steps
    assert agent.predict(env.reset(seed=0)[0])[0] in env.action_space
    if steps < 5:
        assert "random play" in agent.method
        assert "too few" in agent.method


def test_a_model_that_cannot_be_stabilised_gives_random_play():
    def runaway(states, actions, rng):
        return 1.1 * states, -np.square(states[:, 0]), False

    def unreachable(transitions):
        return rl.LinearSimulator.from_matrices([[1.1]], [[0.0]], actions=ACTIONS, reward=lambda s, a, after: -s[:, 0])

    agent = rl.train("lqr", plant(runaway), model=unreachable, steps=60, seed=0)
    assert agent.method.startswith("random play, since the lqr planner failed: This system cannot be stabilised")
    with pytest.raises(rl.InputError, match="cannot be stabilised"):
        rl.train(
            "lqr", plant(), model=lambda data: rl.LinearSimulator.from_matrices(1, 1, actions=ACTIONS), Q=0, target=[0]
        )


def test_a_failed_round_keeps_the_agent_so_far():
    def once(simulator, *, previous):
        if previous is not None:
            raise rl.DivergenceError("It ran away. Try again.")
        return rl.lqr(simulator)

    agent = rl.train("learned-linear", plant(), planner=once, steps=100, seed=0)
    assert steers_home(agent)
    assert agent.method.endswith("kept from earlier, since the given planner failed: It ran away")


def fail(error):
    def failing(argument):
        raise error

    return failing


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"planner": fail(rl.DivergenceError("mine"))}, rl.DivergenceError, "mine"),
        ({"planner": fail(rl.InputError("mine"))}, rl.InputError, "mine"),
        ({"model": fail(KeyError("mine"))}, KeyError, "mine"),
        ({"reward": lambda s, a, after: np.full(len(s), np.nan)}, rl.InputError, "NaN"),
        ({"model": "liner"}, rl.InputError, "Did you mean 'linear'"),
        ({"planner": 3}, rl.InputError, "planner must be a function"),
        ({"planner": lambda simulator, data: None}, rl.InputError, "planner must be a function"),
        ({"model": lambda data: data}, rl.InputError, "must return an rl.Simulator"),
        ({"planner": lambda simulator: None}, rl.InputError, "planner must return"),
        ({"planner": lambda simulator: lambda states: 0.0}, rl.InputError, "actions of shape"),
        ({"planner": "lqr", "discount": 0.9}, rl.InputError, "Unknown option"),
        ({"model": exact_model, "terminated": lambda after: after[:, 0] > 2}, rl.InputError, "cannot be told"),
    ],
)
def test_the_users_own_errors_surface(options, error, message):
    with pytest.raises(error, match=message):
        rl.train("learned-linear", plant(), steps=60, seed=0, **options)


def test_nobody_is_warned_about_a_target_that_they_did_not_choose():
    def heated(states, actions, rng):
        return np.hstack([0.9 * states[:, :1] + 0.1 * actions, 0.5 * states[:, 1:] + 5]), 0.0, False

    simulator = rl.Simulator(heated, actions=ACTIONS, start=lambda n, rng: rng.uniform(0, 9, (n, 2)), max_steps=20)
    with warnings.catch_warnings(action="error"):
        assert ", 10)" in rl.train("lqr", simulator, steps=60, seed=0).method
    with pytest.warns(rl.DataWarning, match="cannot rest"):
        rl.train("lqr", simulator, target=[0, 0], steps=60, seed=0)


def homing(states):
    return (-states).clip(-1, 1)


def test_offers_reach_any_parameter_after_the_first():
    def fit(transitions, reward, seed=None):
        heard.append(("model", reward, seed is not None))
        return exact_model(transitions)

    def plan(simulator, seed, previous=None, final=False):
        heard.append(("planner", seed is not None, previous, final))
        return homing

    heard = []
    rl.train("model-based", plant(), model=fit, planner=plan, steps=60, seed=0)
    assert heard[:2] == [("model", None, True), ("planner", True, None, False)]
    assert heard[-1] == ("planner", True, homing, True)


def test_a_models_named_option_beats_a_planner_that_takes_anything():
    def fit(transitions, neighbours=1):
        heard.append(neighbours)
        return exact_model(transitions)

    heard = []
    options = {"neighbours": 2, "discount": 0.5, "states": 50}
    agent = rl.train("model-based", plant(), model=fit, planner=rl.fitted_value_iteration, steps=20, seed=0, **options)
    assert (heard, agent.policy.discount) == ([2], 0.5)


def test_a_name_that_both_take_is_the_planners_unless_it_is_among_model_options(cli):
    words = "train Pendulum-v1 --agent model-based --steps 100 --seed 0 --out agent.rlt --param states=100"
    options = ["features=linear", "model_options.features=cubic", "discount=0.5", "shaping=false"]
    with warnings.catch_warnings(action="ignore"):
        cli(*words.split(), *(word for option in options for word in ("--param", option)))
    agent = rl.load("agent.rlt")
    assert "linear features" in agent.method
    assert agent.model.step.dynamics.change.basis(np.zeros((1, 4))).shape == (1, 34)  # Cubic in 4 inputs.


def test_a_regressor_is_a_model():
    options = {"planner": rl.fitted_value_iteration, "discount": 0.5, "states": 50, "steps": 40, "seed": 0}
    agent = rl.train("model-based", plant(), model=Ridge(1e-6), **options)
    same = rl.train("model-based", plant(), model_options={"regressor": Ridge(1e-6)}, **options)
    assert steers_home(agent)
    assert agent.method.startswith("Ridge model")
    assert agent.model.predict([[0.5]], [[1.0]]) == same.model.predict([[0.5]], [[1.0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model_options": "cubic"}, "must be a dict"),
        ({"model_options": {"feature": "cubic"}}, "Did you mean 'features'"),
        ({"model_options": {"seed": 1}}, "The loop gives"),
        ({"model": "linear", "model_options": {"features": "cubic"}}, "has no options"),
        ({"planner": "lqr", "features": "linear", "model_options": {"features": "cubic"}}, "twice"),
        ({"planner": lambda simulator, seed=None, /: homing}, "planner must be a function"),
        ({"model": lambda data: rl.LinearSimulator.fit(data), "reward": Ridge()}, "cannot be told"),
        ({"terminated": "known"}, "does not state its terminated"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train("model-based", plant(), steps=40, seed=0, **options)


@pytest.mark.parametrize("rule", ["reward", "terminated"])
@pytest.mark.parametrize(
    ("value", "access"),
    [("learned", "samples"), (Ridge(), "samples"), ("known", "known reward"), (homing, "known reward")],
)
def test_access_says_whether_a_rule_is_told(rule, value, access):
    kind = catalog.find("learned-linear")
    assert (kind.trainer({rule: value}).access or kind.access) == access


def test_each_rule_is_known_or_learned_by_itself():
    def simulator(env, **rules):
        planner = lambda simulator: lambda states: np.zeros(len(states), int)  # noqa: E731
        return rl.train("learned-linear", env, planner=planner, steps=100, seed=0, **rules).model

    fallen = np.array([[-2.5, 0, 0, 0], [2.5, 0, 0, 0], [0, 0, -0.3, 0], [0, 0, 0.3, 0]])
    assert simulator("inverted-pendulum", terminated="known").step.terminated(fallen).all()
    wrapped = gym.Wrapper(rl.make("inverted-pendulum"))
    assert not simulator(wrapped, reward="known", terminated=LogisticRegression()).step.terminated(fallen).all()
