"""The layer that chooses a plan: shaping, and options that hold."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from sklearn.neighbors import KNeighborsRegressor

import rltoolkit as rl
from rltoolkit.planning.selection import fitted
from rltoolkit.planning.selection.task import Task

PLANNERS = ["fitted-value-iteration", "discretized"]
STATES = np.random.default_rng(0).uniform(-0.2, 0.2, (200, 4))


def pendulum(**settings):
    return rl.to_simulator(rl.make("inverted-pendulum", **settings))


def walker(batches=None, noise=0.0):
    """Step left or right, and pay the squared distance from 0.3. The size of each batch is logged."""

    def step(states, actions, rng):
        if batches is not None:
            batches.append(len(states))
        after = (states + 0.1 * (2 * actions[:, None] - 1) + noise * rng.standard_normal(states.shape)).clip(-1, 1)
        return after, -np.square(after[:, 0] - 0.3), False

    def start(count, rng):
        return rng.uniform(-1, 1, (count, 1))

    return rl.Simulator(step, actions=spaces.Discrete(2), start=start, bounds=(-1, 1), max_steps=30)


@pytest.mark.parametrize("name", PLANNERS)
@pytest.mark.parametrize(
    "settings", [{}, {"pole_mass": 0.3, "half_length": 0.7}, {"force": 15, "time_step": 0.01}, {"continuous": True}]
)
def test_the_true_reward_balances_and_is_preferred(name, settings):
    env = rl.make("inverted-pendulum", **settings)
    plain = rl.train(name, env, shaping=False, seed=31)
    assert rl.evaluate(plain, env, 50, seed=0).mean == 500
    assert plain.method.startswith("true reward")
    assert "shaping" not in plain.method
    assert rl.train(name, env, seed=31).method == plain.method


@pytest.mark.parametrize("seed", range(8))
def test_fitted_value_iteration_balances_whatever_its_sample(seed):
    agent = rl.train("fitted-value-iteration", "inverted-pendulum", shaping=False, seed=seed)
    assert rl.evaluate(agent, "inverted-pendulum", 50, seed=0).mean == 500


@pytest.mark.parametrize("name", PLANNERS)
def test_unshaped_values_are_those_of_the_true_reward(name):
    def tripled(states, actions, rng):
        after, rewards, ended = simulator.step(states, actions, rng)
        return after, 3 * rewards, ended

    simulator = pendulum()
    once, thrice = (rl.train(name, one, shaping=False, seed=0) for one in (simulator, replace(simulator, step=tripled)))
    assert thrice.value(STATES) == pytest.approx(3 * once.value(STATES), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", [*PLANNERS, "learned-linear"])
def test_shaping_says_so(name):
    agent = rl.train(name, "inverted-pendulum", shaping=True, seed=0)
    assert "shaping toward the start" in agent.method
    assert "true reward" not in agent.method
    assert rl.evaluate(agent, "inverted-pendulum", 20, seed=0).mean == 500


@pytest.mark.parametrize("name", PLANNERS)
def test_shaping_makes_for_the_best_state_where_nothing_ends(name):
    agent = rl.train(name, walker(), shaping=True, seed=0)
    assert "shaping toward the best state" in agent.method
    assert agent.predict(np.array([[-0.5], [0.8]]))[0].tolist() == [1, 0]


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
def test_auto_shapes_where_the_true_reward_fails():
    """Sixty steps show too little of where an episode ends."""
    agent = rl.train("learned-linear", "inverted-pendulum", steps=60, seed=0)
    plain = rl.train("learned-linear", "inverted-pendulum", steps=60, seed=0, shaping=False)
    assert "shaping" in agent.method
    assert "true reward" in plain.method
    assert rl.evaluate(agent, "inverted-pendulum", 30, 0).mean > rl.evaluate(plain, "inverted-pendulum", 30, 0).mean


FITTED_DEFAULTS = {
    "shaping": "auto",
    "discount": 0.99,
    "features": "auto",
    "regressor": None,
    "states": 2000,
    "tolerance": 1e-4,
    "max_iterations": 3000,
}


@pytest.mark.parametrize(
    ("name", "settings", "defaults"),
    [
        ("fitted-value-iteration", {}, FITTED_DEFAULTS | {"samples": 1}),
        ("fitted-value-iteration", {"noise": 1, "continuous": True}, {"samples": 8, "action_levels": 9}),
        ("learned-linear", {}, FITTED_DEFAULTS | {"model": "linear", "planner": "fitted-value-iteration"}),
        ("discretized", {}, {"shaping": "auto", "interpolate": True, "samples": 1, "bins": None}),
    ],
)
def test_an_option_at_its_default_changes_nothing(name, settings, defaults):
    env = rl.make("inverted-pendulum", **settings)
    left_out, given = rl.train(name, env, seed=3), rl.train(name, env, seed=3, **defaults)
    assert (given.method, given.simulator_steps) == (left_out.method, left_out.simulator_steps)
    assert (given.value(STATES) == left_out.value(STATES)).all()


@pytest.mark.parametrize("shaping", [False, True])
def test_fitted_options_hold_shaped_or_not(shaping):
    def train(**options):
        return rl.train("fitted-value-iteration", walker(batches, noise=0.01), shaping=shaping, seed=0, **options)

    batches = []
    agent = train(states=123, samples=3, features="cubic", discount=0.5, max_iterations=4)
    assert batches.count(2 * 123) == 3
    assert (agent.policy.discount, agent.policy.samples, agent.value.basis.expand.degree) == (0.5, 3, 3)
    assert "discount 0.5, 4 iterations, not converged" in agent.method
    assert ", 1 iterations" in train(tolerance=1).method
    neighbours = train(regressor=KNeighborsRegressor(), states=np.linspace(-1, 1, 40)[:, None], discount=0.5)
    assert neighbours.value.regressor.regressor_.n_samples_fit_ == 40


@pytest.mark.parametrize("shaping", [False, True])
def test_grid_options_hold_shaped_or_not(shaping):
    def train(**options):
        return rl.train("discretized", walker(), shaping=shaping, seed=0, **options)

    agent = train(bins=14, interpolate=False, discount=0.5, depth=2, samples=3)
    assert (agent.value.lattice.shape, agent.value.lattice.interpolate) == ((14,), False)
    assert (agent.policy.discount, agent.policy.depth, agent.policy.samples) == (0.5, 2, 3)
    edges = np.linspace(-1, 1, 9) ** 3
    assert (train(edges=[edges]).value.lattice.marks[0] == edges).all()


def test_the_discount_sets_the_values():
    simulator = replace(walker(), step=lambda states, actions, rng: (states, 1.0, False))
    for name in PLANNERS:
        assert rl.train(name, simulator, discount=0.8, seed=0).value(np.zeros((1, 1))) == pytest.approx(5, rel=1e-2)


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
def test_the_agent_cannot_diverge_where_the_plain_algorithm_does():
    simulator = replace(walker(), step=lambda states, actions, rng: (2 * states, np.tanh(states[:, 0]), False))
    with pytest.raises(rl.DivergenceError):
        rl.fitted_value_iteration(simulator, features="linear")
    agent = rl.train("fitted-value-iteration", simulator, features="linear", shaping=False, seed=0)
    assert np.abs(agent.value(np.array([[-0.5], [0.5]]))).max() < 100


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fitted-value-iteration", {"shaping": "yes"}, "shaping must be"),
        ("discretized", {"shaping": 2}, "shaping must be"),
        ("discretized", {"bins": 5, "edges": [[0, 1]]}, "not both"),
        ("discretized", {"interpolate": "no"}, "interpolate must be"),
        ("discretized", {"bins": [3, 3]}, "one for each of the 4"),
        ("discretized", {"edges": [[0, 1]]}, "a list for each of the 4"),
        ("discretized", {"edges": [[1, 0]] * 4}, "increasing"),
        ("learned-linear", {"samples": 0, "steps": 2}, "samples must be"),
        ("discretized", {"bins": 1000}, "fewer bins"),
        ("fitted-value-iteration", {"states": 10, "features": "cubic"}, "too few"),
        ("learned-linear", {"discount": 7, "steps": 2}, "discount must be"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train(name, "inverted-pendulum", **options)


def cube(dimension, reward):
    """The action moves the first coordinate, and the others decay."""

    def step(states, actions, rng):
        after = 0.9 * states
        after[:, 0] += 0.1 * (2 * actions - 1)
        return after, reward(after[:, 0]), False

    def start(count, rng):
        return rng.uniform(-1, 1, (count, dimension))

    return rl.Simulator(step, actions=spaces.Discrete(2), start=start, bounds=(-1, 1), max_steps=20)


def test_radial_features_take_over_where_a_grid_is_too_large_and_a_quadratic_too_simple():
    simulator = cube(4, lambda x: np.sin(4.5 * x))
    options = {"shaping": False, "discount": 0.8, "seed": 0}
    agent = rl.train("fitted-value-iteration", simulator, **options)
    quadratic = rl.train("fitted-value-iteration", simulator, features="quadratic", **options)
    assert "Radial features" in agent.method
    assert rl.evaluate(agent, simulator, 50, 0).mean > rl.evaluate(quadratic, simulator, 50, 0).mean


def test_many_coordinates_get_linear_features_and_no_grid():
    simulator = cube(30, lambda x: x)
    agent = rl.train("fitted-value-iteration", simulator, states=200, discount=0.8, seed=0)
    assert "linear features" in agent.method
    assert agent.predict(np.zeros(30))[0] == 1
    with pytest.raises(rl.InputError, match="too large for a useful grid"):
        rl.train("discretized", simulator)


def test_a_shaped_fit_that_diverges_says_so():
    simulator = replace(walker(), step=lambda states, actions, rng: (2 * states, -np.square(states[:, 0]), False))
    with pytest.raises(rl.DivergenceError, match="on the shaped reward"):
        rl.train("fitted-value-iteration", simulator, shaping=True, seed=0)


def test_endless_losses_need_a_discount():
    with pytest.raises(rl.InputError, match="discount below 1"):
        rl.train("discretized", walker(), bins=8, discount=1, seed=0)


def test_one_sample_of_a_noisy_simulator_is_repeatable():
    def q_values():
        agent = rl.train("fitted-value-iteration", walker(noise=0.1), samples=1, discount=0.5, states=50, seed=0)
        return agent.policy.q_values(np.zeros((3, 1)))

    assert (q_values() == q_values()).all()


def test_samples_average_a_learned_models_noise():
    def value(**options):
        agent = rl.train("learned-linear", walker(noise=0.1), steps=90, discount=0.5, states=50, seed=0, **options)
        return agent.value(np.array([[0.3]]))[0]

    assert value(samples=1) == value()
    assert value(samples=20) < value() - 0.005  # The noise's variance of 0.01 is a cost at every step.


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(4))
def test_the_true_reward_balances_in_a_learned_model(seed):
    agent = rl.train("learned-linear", "inverted-pendulum", shaping=False, steps=1000, seed=seed)
    assert "true reward" in agent.method
    assert rl.evaluate(agent, "inverted-pendulum", 30, seed=0).mean >= 475


def test_a_learned_model_can_be_put_on_a_grid_to_survive():
    agent = rl.train("learned-linear", "inverted-pendulum", planner="discretized", bins=7, steps=80, seed=0)
    assert "7 x 7 x 7 x 7" in agent.method
    assert rl.evaluate(agent, "inverted-pendulum", 20, seed=0).mean > 100


def test_neighbouring_seeds_share_no_draw(monkeypatch):
    monkeypatch.setattr(fitted, "_regression", lambda *arguments: arguments[-1])
    simulator = pendulum()
    tasks = [Task(simulator, simulator, np.arange(2), seed) for seed in range(3)]
    seeds = [seed for task in tasks for seed in fitted._draws(task, fitted.FittedOptions(), "quadratic")]
    assert len(set(seeds)) == 3 * fitted.SEARCH.least_squares_draws
