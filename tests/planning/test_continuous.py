import json
from dataclasses import replace
from pathlib import Path

import control
import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, MiniBatchDictionaryLearning
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR

import rltoolkit as rl
from rltoolkit.planning.discretization import Lattice

CLASSIC = ["CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1", "Acrobot-v1"]


def line(step, low=-1.0, high=1.0, actions=2, **options):
    start = lambda count, rng: rng.uniform(low, high, (count, 1))  # noqa: E731
    return rl.Simulator(step, actions=spaces.Discrete(actions), start=start, bounds=(low, high), **options)


def walker(noise=0.0):
    """Step left or right, and pay the squared distance from 0.3."""

    def step(states, actions, rng):
        after = (states + 0.1 * (2 * actions[:, None] - 1) + noise * rng.standard_normal(states.shape)).clip(-1, 1)
        return after, -np.square(after[:, 0] - 0.3), False

    return line(step)


def heads_for_the_target(policy):
    return policy(np.array([[-0.8], [-0.3], [0.0], [0.6], [0.8]])).tolist() == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("name", CLASSIC)
def test_a_classic_env_simulates_without_touching_its_episode(name):
    env, twin = gym.make(name), gym.make(name)
    observation, _ = env.reset(seed=0)
    twin.reset(seed=0)
    simulator = rl.to_simulator(env)
    state = observation[None] if simulator.state_of is None else simulator.state_of(observation[None])
    action = np.array([env.action_space.sample()])
    simulator(state + 3, action)  # This ends an episode in most of them.
    after, rewards, _ = simulator(state, action)
    (real, reward, *_), expected = env.step(action[0]), twin.step(action[0])[0]
    assert (real == expected).all()
    assert (after if simulator.observe is None else simulator.observe(after))[0] == pytest.approx(real, abs=1e-5)
    assert rewards[0] == pytest.approx(reward, abs=1e-4)


class Hidden(gym.Env):
    observation_space, action_space = spaces.Box(-9, 9, (1,), float), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.speed = np.zeros(1), 0.0
        return self.state.copy(), {}

    def step(self, action):
        self.speed += 0.01 * (2 * action - 1)
        self.state = (self.state + self.speed).clip(-9, 9)
        return self.state.copy(), 0.0, False, False, {}


def test_a_state_that_cannot_be_set_names_an_agent_that_works():
    with pytest.raises(rl.InputError, match=r"something else matters too.*learned-linear"):
        rl.train("discretized", Hidden())


def test_a_user_can_describe_their_own_state():
    env = gym.wrappers.TransformObservation(gym.make("MountainCar-v0"), lambda o: 100 * o, spaces.Box(-200, 200, (2,)))
    with pytest.raises(rl.InputError, match="observations are not its state"):
        rl.to_simulator(env)
    access = rl.StateAccess(observe=lambda s: 100 * s, state_of=lambda o: o / 100, bounds=([-1.2, -0.07], [0.6, 0.07]))
    agent = rl.train("discretized", rl.to_simulator(env, access), bins=50, depth=0, seed=0)
    assert rl.evaluate(agent, env, 5, seed=0).mean > -130


def test_a_compiled_function_is_a_simulator():
    @numba.njit
    def step(states, actions, rng):
        after = states + 0.1 * (2 * actions.reshape(-1, 1) - 1) + 0.01 * rng.standard_normal(states.shape)
        return after, -((after[:, 0] - 0.3) ** 2), np.zeros(len(states), np.bool_)

    assert heads_for_the_target(rl.fitted_value_iteration(line(step), discount=0.8, seed=0).policy)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, a, rng: (np.where(s > 0.5, np.nan, s), 0, False), "simulator gave NaN.*from state"),
        (lambda s, a, rng: (s[:, 0], 0, False), "next_states have shape"),
        (lambda s, a, rng: (s, 0), "three things"),
    ],
)
@pytest.mark.parametrize("plan", [rl.discretize, rl.fitted_value_iteration])
def test_a_bad_simulator_is_named(step, message, plan):
    with pytest.raises(rl.InputError, match=message):
        plan(line(step))


def test_nothing_is_earned_past_an_end():
    simulator = line(lambda states, actions, rng: (states, 1.0, True))
    assert rl.solve(rl.discretize(simulator, discount=0.9)).values == pytest.approx(1)
    assert rl.fitted_value_iteration(simulator, discount=0.9).value(np.zeros((1, 1))) == pytest.approx(1)


def test_cells_cover_tiny_ranges_and_their_top_edge():
    grid = rl.discretize(line(lambda s, a, rng: (s, 0, False), 0, 1e-8), 4, interpolate=False).grid
    assert grid.index([[1e-9], [3e-9], [6e-9], [8e-9], [1e-8], [5.0]]).tolist() == [0, 1, 2, 3, 3, 3]


def test_interpolation_is_exact_for_lines_and_wraps_angles():
    lattice = Lattice((np.array([0, 1, 4.0]), np.linspace(-np.pi, np.pi, 5)), True, (1,))
    indices, weights = lattice.locate(np.array([[2.5, 0.3], [2.5, 0.3 - 4 * np.pi], [0, 0.75 * np.pi]]))
    assert np.einsum("nc,ncd->nd", weights[:2], lattice.points(indices[:2].ravel()).reshape(2, 4, 2)) == pytest.approx(
        np.tile([2.5, 0.3], (2, 1))
    )
    assert sorted(indices[2][weights[2] > 0].tolist()) == [0, 3]


@pytest.mark.parametrize(
    "options", [{"bins": 41}, {"bins": 40, "interpolate": False}, {"edges": [np.linspace(-1, 1, 31)]}]
)
def test_a_discretised_model_gives_the_right_policy(options):
    mdp = rl.discretize(walker(0.02), discount=0.9, **options)
    policy = rl.solve(mdp).policy
    assert heads_for_the_target(lambda states: policy[mdp.grid.index(states)])


def test_a_grid_past_the_memory_is_refused_with_its_size():
    with pytest.raises(rl.InputError, match=r"1,000,000,000,000 states.*fewer bins"):
        rl.discretize(rl.to_simulator(rl.make("inverted-pendulum")), 1000)


def test_fitted_value_iteration_finds_known_quadratic_values():
    simulator = line(
        lambda s, a, rng: (0.8 * s + 0.1 * rng.standard_normal(s.shape), -(s[:, 0] ** 2), False), actions=1
    )
    solution = rl.fitted_value_iteration(simulator, discount=0.9, samples=50, seed=0)
    curvature = 1 / (1 - 0.9 * 0.64)
    assert solution.value(np.array([[0.0], [1.0]])) == pytest.approx(-curvature * np.array([0.09, 1.09]), abs=0.02)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::rltoolkit.ConvergenceWarning")
@pytest.mark.parametrize(
    "options",
    [
        *({"features": name} for name in ("cubic", "radial", "fourier")),
        {"features": rl.features.Tiles(8, 8)},
        {"features": lambda states: np.hstack([states, states**2])},
        {"features": make_pipeline(PolynomialFeatures(3), PCA(3))},
        {"features": KMeans(12, n_init=1)},
        {
            "features": make_pipeline(
                PolynomialFeatures(2), MiniBatchDictionaryLearning(6, max_iter=3, transform_n_nonzero_coefs=3)
            )
        },
        {"regressor": KNeighborsRegressor()},
        {"regressor": ExtraTreesRegressor(5)},
        {"regressor": SVR(epsilon=0.02)},
        {"regressor": MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", max_iter=60)},
    ],
)
def test_every_kind_of_feature_and_regressor(options):
    solution = rl.fitted_value_iteration(walker(0.01), discount=0.7, states=400, max_iterations=12, seed=0, **options)
    assert heads_for_the_target(solution.policy)


@pytest.mark.parametrize("regressor", [None, LinearRegression()])
def test_divergence_is_reported(regressor):
    """Tsitsiklis and Van Roy's example: a line fitted to states that double."""
    simulator = line(lambda s, a, rng: (2 * s, np.tanh(s[:, 0]), False))
    with pytest.raises(rl.DivergenceError, match="diverged"):
        rl.fitted_value_iteration(simulator, features="linear", regressor=regressor)


def test_an_unsettled_fit_warns():
    with pytest.warns(rl.ConvergenceWarning, match="still changing"):
        assert not rl.fitted_value_iteration(walker(), max_iterations=3).converged


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
@pytest.mark.parametrize(
    "options", [{}, {"features": "cubic"}, {"regressor": ExtraTreesRegressor(5), "max_iterations": 8}]
)
def test_fitted_q_learns_from_a_log(options):
    data = rl.collect(rl.to_env(walker(), max_steps=10), 3000, seed=0)
    assert heads_for_the_target(rl.fitted_q_iteration(data, discount=0.8, **options).policy)


A, B, OFFSET = np.array([[0.9, 0.1], [-0.2, 0.8]]), np.array([[0.0], [0.5]]), np.array([0.3, -0.1])
NOISE = np.array([[4.0, 1], [1, 1]]) * 1e-4


def plant(**options):
    options = {"noise_covariance": NOISE, "actions": spaces.Box(-1, 1, (1,)), "max_steps": 50} | options
    return rl.LinearSimulator.from_matrices(
        A, B, OFFSET, reward=lambda s, a, after: -(s[:, 0] ** 2) - a.reshape(len(s)), **options
    )


def test_a_linear_simulator_is_recovered_with_its_noise_and_reward():
    data = rl.collect(plant(), 20_000, seed=0)
    fitted = rl.LinearSimulator.fit(data)
    assert np.hstack([fitted.A, fitted.B]) == pytest.approx(np.hstack([A, B]), abs=2e-3)
    assert fitted.offset == pytest.approx(OFFSET, abs=2e-3)
    assert fitted.noise_covariance == pytest.approx(NOISE, abs=2e-5)
    after, rewards, _ = fitted(data.states, data.actions, np.random.default_rng(0))
    assert rewards == pytest.approx(data.rewards, abs=1e-3)
    assert np.cov((after - fitted.predict(data.states, data.actions)).T) == pytest.approx(NOISE, abs=3e-5)


def test_discrete_actions_enter_as_indicators():
    fitted = rl.LinearSimulator.fit(rl.collect("inverted-pendulum", 300, seed=0))
    assert fitted.B[:, 0] == pytest.approx([0, 0.39, 0, -0.585], abs=0.01)
    assert fitted.offset == pytest.approx([0, -0.195, 0, 0.293], abs=0.01)


@pytest.mark.parametrize("rule", [None, lambda states: np.hypot(states[:, 2] / 0.15, states[:, 3] / 1.5) > 1])
def test_failure_is_learned_on_both_sides(rule):
    train, test = (rl.collect("CartPole-v1", 1000, seed) for seed in (0, 1))
    if rule:
        train, test = (replace(data, terminated=rule(data.next_states)) for data in (train, test))
    ended = rl.LinearSimulator.fit(train).step.ends(test.next_states)
    assert ended[test.terminated].mean() > 0.9
    assert ended[~test.terminated].mean() < 0.02
    assert len(set(np.sign(test.next_states[ended, 2]))) == 2


@pytest.mark.parametrize("options", [{"features": "quadratic"}, {"regressor": ExtraTreesRegressor(20)}])
def test_a_nonlinear_simulator_beats_a_linear_one_where_it_should(options):
    data = rl.collect(
        line(lambda s, a, rng: (0.9 - 1.5 * s**2 + 0.05 * a[:, None], 0, False), max_steps=20), 600, seed=0
    )
    curved = rl.fit_report(data, lambda part: rl.LearnedSimulator.fit(part, **options), horizon=3)
    assert curved.one_step < rl.fit_report(data).one_step / 5
    assert curved.multi_step < curved.multi_step_baseline / 5


def test_uneven_episodes_are_kept_apart_and_a_constant_action_is_reported():
    episodes = [start * 0.5 ** np.arange(length) for start, length in ((8, 5), (-3, 2), (1, 1), (5, 9))]
    data = rl.Transitions.from_episodes(episodes, [np.ones(len(states) - 1) for states in episodes])
    assert np.bincount(data.episodes).tolist() == [4, 1, 8]
    with pytest.warns(rl.DataWarning, match="'a0' is constant.*unidentifiable"):
        assert rl.LinearSimulator.fit(data).A[0, 0] == pytest.approx(0.5)
    with pytest.raises(rl.InputError, match="too few"):
        rl.LinearSimulator.fit(data[:2])


def test_lqr_on_known_cases():
    assert rl.lqr((1, 1), 1, 1).gain[0, 0] == pytest.approx(0.618034)
    with pytest.raises(rl.InputError, match="cannot be stabilised"):
        rl.lqr((2, 0), 1, 1)


@pytest.mark.parametrize("seed", range(5))
def test_lqr_agrees_with_python_control(seed):
    rng = np.random.default_rng(seed)
    a, b, q, r = rng.normal(size=(4, 4)), rng.normal(size=(4, 2)), rng.random(4) + 0.1, rng.random(2) + 0.1
    (gain, _, poles), ours = control.dlqr(a, b, np.diag(q), np.diag(r)), rl.lqr((a, b), q, r)
    assert ours.gain == pytest.approx(gain)
    assert np.sort(np.abs(ours.poles)) == pytest.approx(np.sort(np.abs(poles)))


def write_log(delay=0, feedback=False, wraps=False):
    """A motor, logged every 0.1 s with one long pause during which it is moved."""
    rng, state, sent, lines = np.random.default_rng(0), np.array([3.0, 0.0]), [0.0] * delay, ["t,angle,speed,volts"]
    for row in range(400):
        state = state + 2 * (row == 200)
        sent.append(-0.5 * state[1] + 1e-3 * rng.normal() if feedback else rng.uniform(-1, 1))
        angle = np.degrees(state[0]) % 360 if wraps else state[0]
        lines.append(f"{0.1 * row + 50 * (row >= 200):.1f},{angle:.7f},{state[1]:.7f},{sent[-1]:.7f}")
        state = np.array([state[0] + 0.1 * state[1], 0.9 * state[1] + sent.pop(0) + 0.01 * rng.normal()])
    Path("log.csv").write_text("\n".join(lines))
    return ["fit", "log.csv", "--state", "angle,speed", "--action", "volts", "--time", "t"]


@pytest.mark.parametrize("delay", [0, 2])
def test_a_log_with_a_gap_wrapping_degrees_and_a_delay(cli, delay):
    words = [*write_log(delay, wraps=True), "--angle", "angle", "--degrees", "--target", "angle=90", "--json"]
    answer = json.loads(cli(*words, "--controller", "k.json", "--plot", "fit.png", "--out", "motor.rlt").out)
    assert (answer["delay"], answer["transitions"], answer["warnings"]) == (delay, 398 - 2 * delay, [])
    assert np.hstack([answer["A"], answer["B"]]) == pytest.approx(np.array([[1, 0.1, 0], [0, 0.9, 1]]), abs=3e-3)
    law, state = json.loads(Path("k.json").read_text()), np.zeros(2 + delay)
    for _ in range(200):
        queue = np.append(
            state[2:], np.clip(law["hold"] - np.dot(law["gain"], state - law["target"]), law["low"], law["high"])
        )
        state = np.array([state[0] + 0.1 * state[1], 0.9 * state[1] + queue[0], *queue[1:]])
    assert state[0] == pytest.approx(np.pi / 2, abs=0.02)
    assert rl.make("motor.rlt").observation_space.shape == (2 + delay,)


def test_a_saved_simulator_is_planned_in_once_it_has_a_target(cli):
    cli(*write_log(), "--out", "motor.rlt")
    with pytest.raises(rl.InputError, match="no reward"):
        rl.make("motor.rlt")
    agent = rl.train("fitted-value-iteration", rl.load("motor.rlt").with_task(target={"angle": 4}), seed=0)
    state = np.array([1.0, 0.0])
    for _ in range(100):
        state = np.array([state[0] + 0.1 * state[1], 0.9 * state[1] + agent.predict(state)[0][0]])
    assert state[0] == pytest.approx(4, abs=0.4)


def test_actions_that_follow_the_state_are_reported(cli):
    assert "'volts' is nearly a function of the state" in cli(*write_log(feedback=True), "--delay", 0).err


def test_a_controller_with_a_delay_will_not_forget_its_last_actions():
    write_log(2)
    law = rl.lqr(
        rl.LinearSimulator.fit(rl.read_log("log.csv", states=["angle", "speed"], actions="volts", time="t", delay=2))
    )
    with pytest.raises(rl.InputError, match="episode_start=True"):
        law.predict([0.1, 0])
    first, memory = law.predict([0.1, 0], episode_start=True)
    assert law.predict([0.1, 0], memory)[0] == law.predict([0.1, 0, 0, *first])[0] != first
