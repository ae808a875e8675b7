"""Makes the fixtures of the present format, in a new folder: `python tests/saved/make.py tests/saved/2`.

Each case is a saved file, and an entry in `answers.json` with the questions put to it and the answers that the code
which saved it gave. Files that exist are left alone, so a later run only adds new cases.
"""

import json
import sys
import warnings
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
from scipy.signal import lfilter
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import PolynomialFeatures

import rltoolkit as rl

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
QUESTIONS = 12
CASES = {}


def versions():
    """What a pickle may depend on: bytecode on Python's version, and an estimator on scikit-learn's."""
    return {"python": PYTHON, "scikit-learn": version("scikit-learn").rpartition(".")[0]}


def case(world, *, trust=False, needs=()):
    def register(make):
        CASES[make.__name__.replace("_", "-")] = SimpleNamespace(make=make, world=world, trust=trust, needs=needs)
        return make

    return register


def plug_in(inner, world):
    return rl.train(lambda env, steps, seed: inner(env), world, steps=50, seed=0)


def small_network():
    return {"policy_kwargs": {"net_arch": [8]}}


def cart_pole_log():
    return rl.collect("CartPole-v1", 120, seed=0)


def delayed_plant():
    plant = rl.LinearSimulator.fit(rl.collect(rl.make("inverted-pendulum", continuous=True), 100, seed=0))
    return replace(plant, delay=2).with_pending_actions()


@case("gridworld")
def timed():
    return plug_in(lambda env: rl.solve(rl.to_mdp(env), horizon=4), "gridworld")


def ring():
    """Three states, which a search finds out of their order. The best policy earns 1 a step."""

    def step(state, action):
        return [(1, {2: 0, 0: 1, 1: 2}[state], float(action == (state == 0)))]

    return rl.to_env(rl.MDP.from_function(step, start=2, actions=[0, 1]))


@case(ring())
def from_function():
    return rl.train("value-iteration", ring())


@case(ring(), trust=True, needs=["python"])
def plug_in_dataclass():
    """A dataclass of the user's own, which is pickled with its fields and its constructor."""

    @dataclass(frozen=True, eq=False)
    class Lookup(rl.Agent):
        choices: tuple = ()

        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return np.array(self.choices)[observation], None

    choices = tuple(rl.solve(rl.to_mdp(ring())).policy.tolist())
    return plug_in(lambda env: Lookup(env.observation_space, env.action_space, choices), ring())


def one_hot_ring():
    return gym.wrappers.FlattenObservation(ring())


@case(one_hot_ring(), trust=True)
def under_a_wrapper():
    return rl.train("a2c", one_hot_ring(), steps=20, seed=0, **small_network())


def backwards():
    """States whose labels are 1 and 0, in that order. The best policy earns 1 a step."""
    transitions = np.eye(2)[[[1, 1], [0, 0]]]
    return rl.to_env(rl.MDP(transitions, [[1, -1], [-1, 1]], 0.9, state_labels=[1, 0]))


@case(backwards())
def labels_out_of_order():
    return rl.train("value-iteration", backwards())


@case("CartPole-v1")
def fourier_with_target():
    simulator = rl.LearnedSimulator.fit(cart_pole_log(), features=rl.features.Fourier(1))
    return simulator.with_task(target=[0.5, 0, 0, 0])


@case("CartPole-v1")
def tiles_with_round_end():
    log = cart_pole_log()
    ended = np.hypot(log.next_states[:, 1], log.next_states[:, 3]) > 1.2
    return rl.LearnedSimulator.fit(replace(log, terminated=ended), features=rl.features.Tiles(2, 2))


@case("CartPole-v1")
def hinges():
    return rl.LearnedSimulator.fit(cart_pole_log(), features=rl.features.Hinges(2))


@case("inverted-pendulum")
def delayed():
    """No `save` is public for a simulator with pending actions, so an agent carries it as its model."""
    agent = rl.train("lqr", rl.make("inverted-pendulum", continuous=True), steps=100, seed=0)
    return replace(agent, model=delayed_plant())


@case("CartPole-v1", trust=True, needs=["scikit-learn"])
def estimators():
    options = {"features": PolynomialFeatures(2), "regressor": Ridge(), "terminated": KNeighborsClassifier(1)}
    return rl.LearnedSimulator.fit(cart_pole_log(), **options)


@case("CartPole-v1", trust=True)
def ppo():
    return rl.train("ppo", "CartPole-v1", steps=1024, seed=0, **small_network())


@case("CartPole-v1", trust=True, needs=["python"])
def a2c_with_own_schedule():
    return rl.train("a2c", "CartPole-v1", steps=400, seed=0, learning_rate=lambda left: 0.01 * left, **small_network())


@case("FrozenLake-v1", trust=True)
def dqn():
    return rl.train("dqn", "FrozenLake-v1", steps=200, seed=0, buffer_size=200, **small_network())


@case("Pendulum-v1", trust=True)
def sac():
    return rl.train("sac", "Pendulum-v1", steps=120, seed=0, buffer_size=200, batch_size=8, **small_network())


@case("inverted-pendulum")
def fitted_value_iteration():
    return rl.train("fitted-value-iteration", "inverted-pendulum", seed=0)


@case("Pendulum-v1")
def discretized():
    return rl.train("discretized", "Pendulum-v1", bins=5, depth=0, action_levels=3, seed=0)


@case("CartPole-v1")
def learned_linear():
    return rl.train("learned-linear", "CartPole-v1", steps=100, seed=0)


@case("CartPole-v1")
def fitted_q():
    return rl.train("fitted-q", "CartPole-v1", steps=300, rounds=2, seed=0)


@case("CartPole-v1")
def q_learning():
    return rl.train("q-learning", "CartPole-v1", steps=500, bins=3, seed=0)


@case("CartPole-v1")
def sarsa_lambda():
    return rl.train("sarsa-lambda", "CartPole-v1", steps=500, tilings=2, bins=2, seed=0)


@case("CartPole-v1")
def reinforce():
    return rl.train("reinforce", "CartPole-v1", steps=500, tilings=2, bins=2, seed=0)


@case("gambler")
def random():
    return rl.train("random", "gambler", seed=0)


@case("CartPole-v1", trust=True)
def own_planner():
    return rl.train("model-based", "CartPole-v1", steps=60, seed=0, planner=lambda model: plain_agent())


def plain_agent():
    return SimpleNamespace(predict=rl.train("q-learning", "CartPole-v1", steps=500, bins=3, seed=0).predict)


@case("CartPole-v1", trust=True)
def normalized_and_stacked():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    vector = VecFrameStack(VecNormalize(rl.to_sb3("CartPole-v1")), 2)
    model = PPO("MlpPolicy", vector, n_steps=64, seed=0, **small_network()).learn(64)
    return plug_in(lambda env: model, "CartPole-v1")


@case("gridworld", trust=True, needs=["python"])
def plug_in_code():
    """A class of the user's own, whose code refers to the package, its modules and its functions."""
    from rltoolkit import problems, solve

    class Mine(rl.Agent):
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            self.continuous = self.finite = self.envs = None  # These make a pickle name folders of the package too.
            age = int(solve(problems.forest()).policy.sum())
            return (int(rl.solve(rl.to_mdp(rl.make("gridworld"))).policy[observation]) + age) % 4, None

    return Mine(gym.spaces.Discrete(12), gym.spaces.Discrete(4))


@case("gridworld", trust=True)
def plug_in_with_finite_things():
    def holder(env):
        mdp = rl.MDP(np.full((2, 2, 2), 0.5), [[1, 0], [0, 2]], 0.9, state_labels="ab", action_labels=["x", "y"])
        solution = rl.solve(mdp)
        counts = rl.Counts(2, 2)
        counts.add(0, 1, 1.0, 1, False)
        agent = rl.train("value-iteration", "gridworld")
        agent.predict(0)
        held = {
            "mdp": mdp,
            "solution": solution,
            "average": rl.solve_average(mdp),
            "comparison": rl.compare(mdp, [1, 0]),
            "counts": counts,
            "evaluation": rl.evaluate(agent, "gridworld", 3, seed=0),
            "agent": rl.train("random", "gridworld", seed=0),
        }
        return SimpleNamespace(predict=agent.predict, held=held)

    return plug_in(holder, "gridworld")


@case("CartPole-v1", trust=True)
def plug_in_with_continuous_things():
    def holder(env):
        log = rl.collect(rl.make("inverted-pendulum", continuous=True), 60, seed=0)
        learned = rl.LinearSimulator.fit(log)
        physics = rl.to_simulator(rl.make("inverted-pendulum"))
        agent = rl.train("ppo", "CartPole-v1", steps=256, seed=0, **small_network())
        held = {
            "log": log,
            "learned": learned,
            "physics": physics,
            "controller": rl.lqr(learned),
            "report": rl.fit_report(log),
            "fitted": rl.fitted_value_iteration(physics, states=50, max_iterations=2, seed=0),
        }
        return SimpleNamespace(predict=agent.predict, held=held)

    return plug_in(holder, "CartPole-v1")


@case("gridworld", trust=True)
def plug_in_with_worlds():
    def holder(env):
        env.reset()
        env.step(0)
        physics = rl.to_simulator(rl.make("inverted-pendulum"))
        held = {
            "live": env,
            "grid_mdp": rl.to_mdp(env),
            "lake_mdp": rl.to_mdp(gym.make("FrozenLake-v1")),
            "cells": rl.discretize(physics, bins=2, seed=0),
            "forest": rl.to_env(rl.problems.forest()),
            "pendulum": rl.make("inverted-pendulum"),
            "simulated": rl.to_env(physics),
            "cart_pole": rl.to_simulator(gym.make("CartPole-v1")),
            "swing": rl.to_simulator(gym.make("Pendulum-v1")),
        }
        return SimpleNamespace(predict=rl.train("value-iteration", "gridworld").predict, held=held)

    return plug_in(holder, "gridworld")


@case("gridworld", trust=True)
def plug_in_with_vectors():
    held = {"grids": rl.make_vec("gridworld", 2), "pendulums": rl.make_vec("inverted-pendulum", 2)}
    predict = rl.train("value-iteration", "gridworld").predict
    return plug_in(lambda env: SimpleNamespace(predict=predict, held=held), "gridworld")


@case("gridworld", trust=True)
def plug_in_with_unavailable_actions():
    """Its fixture is from when a model had a row for every pair, and its samplers and tables are cached in it."""
    gambler = rl.to_env(rl.problems.gambler(8))
    gambler.reset(seed=0)
    shop = rl.problems.inventory(3)
    held = {"gambler": gambler, "shop": shop, "shops": rl.make_vec(shop, 2), "stakes": rl.problems.gambler(6)}
    held["unsampled"] = rl.to_env(rl.problems.gambler(6).replace(start=4))
    predict = rl.train("value-iteration", "gridworld").predict
    return plug_in(lambda env: SimpleNamespace(predict=predict, held=held), "gridworld")


def observations_of(world):
    space = (rl.make(world) if isinstance(world, str) else world).observation_space
    rng = np.random.default_rng(0)
    if isinstance(space, gym.spaces.Discrete):
        return rng.permutation(space.n)[:QUESTIONS].tolist()
    if space.dtype.kind == "i":
        return rng.integers(4, size=(QUESTIONS, *space.shape)).tolist()
    return rng.uniform(-0.6, 0.6, (QUESTIONS, *space.shape)).round(3).tolist()


def vast_grid():
    """A small grid whose rows and columns are declared to be too many to list."""
    space = gym.spaces.Box(0, 10**6, (2,), np.int64)
    return gym.wrappers.TransformObservation(rl.make("gridworld"), lambda state: np.array(divmod(state, 4)), space)


@case(vast_grid())
def states_as_met():
    return rl.train("q-learning", vast_grid(), steps=3000, seed=0)


def blind_cart():
    """A cart and pole whose speeds are hidden, so that an agent needs a memory."""
    env = rl.make("inverted-pendulum", continuous=True)
    return gym.wrappers.TransformObservation(env, lambda state: state[::2], gym.spaces.Box(-np.inf, np.inf, (2,)))


@case(blind_cart())
def splines_with_memory():
    return rl.train("learned-model", blind_cart(), steps=300, seed=0)


@case("swing-up")
def predictive():
    return rl.train("mpc", "swing-up", horizon=6, samples=12, refine=True, regulator=True, seed=0)


@case("MountainCar-v0")
def exploring():
    return rl.train("learned-model", "MountainCar-v0", steps=40, seed=0)


@case("CartPole-v1")
def splines_with_cone_and_round_end():
    log = rl.collect("CartPole-v1", 400, seed=0)
    distances = np.hypot(log.next_states[:, 1], log.next_states[:, 3])
    return rl.SplineSimulator.fit(replace(log, rewards=-distances, terminated=distances > 1.2))


@case("swing-up")
def splines_told_the_rules():
    rules = rl.to_simulator(rl.make("swing-up"))
    return rl.SplineSimulator.fit(rl.collect("swing-up", 100, seed=0), reward=rules.reward, terminated=rules.terminated)


@case("CartPole-v1")
def splines_with_a_goal_and_a_crash():
    log = rl.collect("CartPole-v1", 400, seed=0)
    rests = np.arange(len(log)) % 150 == 149
    log = replace(
        log,
        states=np.where(rests[:, None], 0.3, log.states),
        next_states=np.where((rests | np.roll(rests, -1))[:, None], 0.3, log.next_states),
        rewards=100.0 * rests - 100.0 * (log.terminated & ~rests),
        terminated=log.terminated | rests,
    )
    return rl.SplineSimulator.fit(log)


@case("swing-up")
def linearized():
    return rl.linearize(rl.to_simulator(rl.make("swing-up")))


@case(blind_cart())
def identified():
    log = rl.collect(blind_cart(), 600, seed=0)
    return rl.identify(log, order=2, delay=0)


@case(blind_cart())
def identified_with_terms_and_delays():
    rng = np.random.default_rng(0)
    actions = rng.uniform(-1, 1, (100, 1)).repeat(5, axis=0)
    readings = lfilter([0, 0, 0, 0.04], [1, -1.5, 0.54], np.tanh(3 * actions), axis=0)
    log = rl.Transitions.from_episodes(
        [readings + 0.005 * rng.standard_normal(readings.shape)], [actions], sample_time=2.0
    )
    return rl.identify(log, order=2, delay=2).with_task(target=[0.5])


@case("gambler")
def model_of_pairs():
    """Arrays with unavailable actions, chances of ending, costs and labels of several kinds."""
    transitions = [[0.5, 0.25, 0], [0, 1, 0], [0.1, 0, 0.9]]
    labels = {"state_labels": ["a", (1, None), frozenset([2.5])], "action_labels": [b"x", True, "z"]}
    options = {"ending": [0.25, 0, 0], "terminal": [(1, None)], "minimize": True, "start": {"a": 1}}
    return rl.MDP.from_pairs([0, 0, 2], [2, 0, 1], transitions, [1, 2, 3], 0.9, **labels, **options)


@case(ring())
def model_of_a_function():
    return rl.to_mdp(ring())


@case("gambler")
def model_of_dynamics():
    def step(states, actions, shocks):
        rewards = np.where(actions > states[:, 0], -np.inf, actions * shocks)
        return np.column_stack([states[:, 1], shocks]), rewards, states.sum(axis=1) + shocks == 4

    return rl.MDP.from_dynamics(step, shape=(3, 2), actions=[0, 2], shocks=2, probabilities=[0.3, 0.7], discount=0.9)


@case("inverted-pendulum")
def model_of_cells():
    return rl.discretize(rl.to_simulator(rl.make("inverted-pendulum")), bins=2, seed=0)


@case("gambler")
def model_with_titles():
    titles = rl.Titles("Age (years)", "Work", "Worth ($)", ("leave", "fell"), {"Age (years)": ("seedling",)})
    return rl.problems.forest().replace(titles=titles)


@case("gambler")
def solution_with_a_horizon():
    return rl.solve(model_of_pairs(), horizon=3, temperature=0.5, initial_values=[1, 0, 2])


@case("forest")
def average_solution():
    return rl.solve_average(rl.problems.forest())


def answers(thing, observations):
    """What a saved thing does with these observations, and what the things that it holds do."""
    if isinstance(thing, rl.MDP):
        return {"model": _use(thing), "sampled": _use(rl.to_env(thing))}
    if isinstance(thing, rl.Solution | rl.AverageSolution):
        return {"solution": _use(thing), "chances": _numbers(thing.probabilities), "model": _use(thing.mdp)}
    if isinstance(thing, rl.IdentifiedSimulator):
        readings = np.array(observations)[:, : thing.reading_count]
        forecast = thing.forecast(readings, np.linspace(-1, 1, 2 * len(readings)))
        report = thing.report
        return {
            "model": _use(thing),
            "forecast": _numbers(forecast),
            "report": _numbers(report.free_run_fit, report.starts),
        }
    if isinstance(thing, rl.Simulator):
        return {"steps": _steps(thing, np.array(observations))}
    actions, memory = [], None
    for observation in observations:
        action, memory = thing.predict(observation if np.isscalar(observation) else np.array(observation), memory)
        actions.append(action)
    result = {"actions": _numbers(*actions)}
    model = getattr(thing, "model", None)
    if isinstance(model, rl.Simulator):
        result["model"] = _use(model)
    elif model is not None:
        result["weights"] = [float(weights.detach().sum()) for weights in model.policy.parameters()]
    for name, held in getattr(getattr(thing, "inner", None), "held", {}).items():
        result[name] = _use(held)
    return result


def _use(thing):
    """Numbers that come of using one of the package's objects as the manual says."""
    match thing:
        case rl.MDP():
            labels = len(thing.state_labels), len(thing.action_labels)
            return _numbers(rl.solve(thing).values, thing.rewards, thing.start, thing.available, thing.terminal, labels)
        case rl.Solution():
            return _numbers(thing.values, thing.policy, thing.q_values, thing.start_value, thing.value("a"))
        case rl.AverageSolution():
            return _numbers(thing.gain, thing.policy)
        case rl.Comparison():
            return _numbers(thing.regret, [mistake.regret for mistake in thing.worst])
        case rl.Counts():
            return _numbers(rl.solve(thing.model(0.9)).values)
        case rl.Evaluation():
            return _numbers(thing.returns, thing.lengths, thing.interval)
        case rl.Transitions():
            return _numbers(rl.LinearSimulator.fit(thing).A)
        case rl.Simulator():
            return _steps(thing, np.linspace(-0.1, 0.1, 3 * thing.dimension).reshape(3, -1))
        case rl.Controller():
            return _numbers(thing.predict(np.full(4, 0.01))[0], thing.poles.real)
        case rl.FitReport():
            return _numbers(len(str(thing)) > 0)
        case rl.Agent():
            return _numbers(*(thing.predict(0)[0] for _ in range(5)))
        case gym.vector.VectorEnv():
            return _numbers(rl.collect(thing, 6, seed=0).rewards)
        case gym.Env():
            thing.reset(seed=0)
            return _numbers(*thing.step(0)[:4])
    states = np.linspace(-0.1, 0.1, 12).reshape(3, 4)
    return _numbers(thing.value(states), thing.policy(states))


def _steps(simulator, states):
    if isinstance(simulator.actions, gym.spaces.Discrete):
        actions = np.arange(len(states)) % simulator.actions.n
    else:
        actions = np.linspace(-1, 1, len(states))[:, None]
    return _numbers(*simulator(states, actions, np.random.default_rng(0)))


def _numbers(*arrays):
    return [number for array in arrays for number in np.asarray(array, float).ravel().tolist()]


def make(folder, cases=CASES):
    folder.mkdir(exist_ok=True)
    index = folder / "answers.json"
    recorded = json.loads(index.read_text()) if index.exists() else {}
    for name, one in cases.items():
        path = folder / f"{name}.rlt"
        if path.exists():
            continue
        with warnings.catch_warnings(action="ignore"):
            thing = one.make()
            thing.save(path)
            observations = observations_of(one.world)
            recorded[name] = {
                "trust": one.trust,
                "needs": {package: versions()[package] for package in one.needs},
                "observations": observations,
                "answers": answers(thing, observations),
            }
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in recorded.items()]
    index.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
