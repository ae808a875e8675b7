"""Agents that are given the simulator, and never step the live environment."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.agents import needs, verdicts
from rltoolkit.agents.commentary import Commentary, Value
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.stateful import acting_in
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import one_blas_thread
from rltoolkit.core.errors import ConvergenceWarning
from rltoolkit.envs import capabilities
from rltoolkit.envs.conversion import to_simulator
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.files.saved import archive
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans
from rltoolkit.planning.selection.judging import Result
from rltoolkit.planning.selection.portfolio import Portfolio
from rltoolkit.planning.selection.predictive import PredictiveOptions
from rltoolkit.planning.selection.replanning import Options, Search
from rltoolkit.planning.selection.search import Plan, improvements, warn_if_no_better
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation import noise
from rltoolkit.simulation.runaway import leashed
from rltoolkit.simulation.simulator import Policy, Simulator, Stepped, action_grid, some_actions


@trainer(needs.vector_observations, needs.plannable_actions, options=FittedOptions)
def fitted_value_iteration(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `FittedOptions`."""
    return _plan(env, seed, fitted_plans, FittedOptions(**options))


@trainer(needs.vector_observations, needs.plannable_actions, options=GridOptions)
def discretized(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `GridOptions`."""
    return _plan(env, seed, grid_plans, GridOptions(**options))


@trainer(needs.vector_observations, needs.plannable_actions, options=PredictiveOptions)
def mpc(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `PredictiveOptions`."""
    return _compete(env, seed, PredictiveOptions(**options))


@trainer(needs.vector_observations, needs.plannable_actions)
def best_planner(env: LiveEnv, seed: int) -> Iterator[Progress]:
    return _compete(env, seed, options=None)


def lent(simulator: Simulator) -> dict[str, object]:
    """The parts of a simulator that are somebody else's code, which a saved agent asks the environment for."""
    parts = {
        "simulator": simulator,
        **{name: getattr(simulator, name) for name in ("reward", "terminated", "state_of")},
    }
    return {name: part for name, part in parts.items() if not archive.is_data(part)}


class _Planning:
    """An environment's simulator, as a `task` that counts the `steps` taken in it."""

    def __init__(self, env: LiveEnv, seed: int, list_actions: Callable[[spaces.Space[Any]], Array]) -> None:
        self.steps = 0
        self._env = env
        self._commentary = Commentary(env, self._agent)
        self._commentary.hear("Setting up the simulator")
        self._simulator = to_simulator(env)
        counted = noise.with_step(self._simulator, self._counted_step)
        is_slow = capabilities.simulator(env) is None
        self.task = Task(
            counted, counted, list_actions(counted.actions), seed, is_slow=is_slow, onlooker=self._commentary
        )
        self._commentary.hear("Playing at random, to compare")

    def report(self, plan: Plan, score: str, verdict: str = "") -> Progress:
        agent = self._agent(plan.policy, plan.value)
        borrowed = lent(self._simulator)
        agent = replace(agent, method=plan.method, verdict=verdict, simulator_steps=self.steps, borrowed=borrowed)
        working = self._commentary.summary(agent, plan.iterate)
        return Progress(agent, f"{score} in simulation: {plan.method}", self._simulator, working=working)

    def _agent(self, policy: Policy, value: Value | None) -> Agent:
        if getattr(policy, "simulator", None) is self.task.model:  # An agent's own steps are not counted.
            policy = replace(policy, simulator=self._simulator)  # type: ignore[type-var]
        return acting_in(self._env, self._simulator, policy, value)

    def _counted_step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        self.steps += len(states)
        return self._simulator.step(states, actions, rng)


def _plan(env: LiveEnv, seed: int, search: Search[Options], options: Options) -> Iterator[Progress]:
    planning = _Planning(env, seed, partial(action_grid, levels=options.action_levels))
    for plan in improvements(partial(search, planning.task, options)):
        yield planning.report(plan, _score(plan))
        reported_steps = planning.steps
    warn_if_no_better(plan)
    if planning.steps > reported_steps:
        yield planning.report(plan, _score(plan))


def _compete(env: LiveEnv, seed: int, options: PredictiveOptions | None) -> Iterator[Progress]:
    planning = _Planning(env, seed, some_actions)
    simulator = leashed(planning.task.model, seed)
    planning.task = replace(planning.task, model=simulator, arena=simulator)
    leaders = Portfolio(planning.task, options).leaders()
    while True:
        with one_blas_thread():
            leader = next(leaders, None)
        if leader is None:
            break
        best = leader.result
        yield planning.report(best.plan, f"{best.score:.4g}")
    verdict = _verdict(best)
    if verdict.startswith(verdicts.POOR) and best.score <= best.plan.task.random.score:
        warnings.warn(verdict, ConvergenceWarning, stacklevel=2)
    yield planning.report(best.plan, f"{best.score:.4g}", verdict)


def _verdict(best: Result) -> str:
    random = best.plan.task.random
    text = (
        f"In the simulator it scores about {best.score:.6g} over {len(best.returns)} episodes, and random play "
        f"{random.score:.6g}, with a time limit of {best.plan.time_limit:,}."
    )
    random_returns = random.rewards.sum(axis=0).tolist()
    if random.unbeatable or verdicts.is_better(best.score, random.score, best.returns.tolist(), random_returns, 0):
        return text
    return f"{verdicts.POOR} {text} The reward may lie beyond its horizon. Try a longer one, or another agent."


def _score(plan: Plan) -> str:
    if plan.solves:
        return "Survives"
    return f"{plan.trial.score:.4g}"
