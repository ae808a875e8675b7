"""Agents that are given the simulator, and never step the live environment."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.envs.conversion import to_simulator
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.files.saved import archive
from rltoolkit.planning.lookahead import Lookahead
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans
from rltoolkit.planning.selection.replanning import Options, Search
from rltoolkit.planning.selection.search import Plan, improvements, warn_if_no_better
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.simulator import Simulator, Stepped, action_grid


@trainer(needs.vector_observations, needs.listable_actions, options=FittedOptions)
def fitted_value_iteration(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `FittedOptions`."""
    return _plan(env, seed, fitted_plans, FittedOptions(**options))


@trainer(needs.vector_observations, needs.listable_actions, options=GridOptions)
def discretized(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `GridOptions`."""
    return _plan(env, seed, grid_plans, GridOptions(**options))


def lent(simulator: Simulator) -> dict[str, object]:
    """The parts of a simulator that are somebody else's code, which a saved agent asks the environment for."""
    parts = {
        "simulator": simulator,
        **{name: getattr(simulator, name) for name in ("reward", "terminated", "state_of")},
    }
    return {name: part for name, part in parts.items() if not archive.is_data(part)}


class _StepCounter:
    """Its `simulator` is a copy of the given one that counts its `steps`."""

    def __init__(self, simulator: Simulator) -> None:
        self.steps = 0
        self._step = simulator.step
        settings = {field.name: getattr(simulator, field.name) for field in fields(Simulator)}
        settings["step"] = self._counted_step
        self.simulator = Simulator(**settings)

    def _counted_step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        self.steps += len(states)
        return self._step(states, actions, rng)


def _plan(env: LiveEnv, seed: int, search: Search[Options], options: Options) -> Iterator[Progress]:
    simulator = to_simulator(env)
    borrowed = lent(simulator)
    counter = _StepCounter(simulator)
    task = Task(counter.simulator, counter.simulator, action_grid(simulator.actions, options.action_levels), seed)

    def report(plan: Plan) -> Progress:
        verdict = _verdict(plan)  # Its episodes count among the steps.
        policy = plan.policy
        if isinstance(policy, Lookahead):  # The finished agent's steps are not counted.
            policy = replace(policy, simulator=simulator)
        agent = ContinuousAgent(
            env.observation_space,
            env.action_space,
            policy,
            plan.value,
            simulator.state_of,
            method=plan.method,
            simulator_steps=counter.steps,
            borrowed=borrowed,
        )
        return Progress(agent, f"{verdict} in simulation: {plan.method}", simulator)

    for plan in improvements(partial(search, task, options)):
        yield report(plan)
        reported_steps = counter.steps
    warn_if_no_better(plan)
    if counter.steps > reported_steps:
        yield report(plan)


def _verdict(plan: Plan) -> str:
    if plan.solves:
        return "Survives"
    return f"{plan.trial.score:.4g}"
