"""Agents that are given the simulator, and never step the live environment."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.envs.conversion import to_simulator
from rltoolkit.envs.live import LiveEnv
from rltoolkit.files.saved import archive
from rltoolkit.planning.lookahead import Lookahead
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans
from rltoolkit.planning.selection.search import Plan, Task, warn_if_no_better
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator, action_grid


def fitted_value_iteration(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `FittedOptions`."""
    chosen = FittedOptions(**options)
    return _plan(env, seed, chosen.action_levels, partial(fitted_plans, options=chosen))


def discretized(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are the fields of `GridOptions`."""
    chosen = GridOptions(**options)
    return _plan(env, seed, chosen.action_levels, partial(grid_plans, options=chosen))


def lent(simulator: Simulator) -> dict[str, object]:
    """The parts of a simulator that are somebody else's code, which a saved agent asks the environment for."""
    parts = {
        "simulator": simulator,
        **{name: getattr(simulator, name) for name in ("reward", "terminated", "state_of")},
    }
    return {name: part for name, part in parts.items() if not archive.is_data(part)}


def _plan(
    env: LiveEnv, seed: int, action_levels: int | None, search: Callable[[Task], Iterator[Plan]]
) -> Iterator[Progress]:
    simulator = to_simulator(env)
    borrowed = lent(simulator)
    tally = rollouts.Tally(simulator)
    task = Task(tally.simulator, tally.simulator, action_grid(simulator.actions, action_levels), seed)

    def report(plan: Plan) -> Progress:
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
            simulator_steps=tally.steps,
            borrowed=borrowed,
        )
        return Progress(agent, f"{plan.trial.score:.4g} in simulation: {plan.method}", simulator)

    for plan in search(task):
        yield report(plan)
        counted = tally.steps
    warn_if_no_better(task, plan)
    if tally.steps > counted:
        yield report(plan)
