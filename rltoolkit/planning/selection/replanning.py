"""The searches of `fitted` and `grid`, as planners for a simulator that is being learned."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from rltoolkit.learning import fence
from rltoolkit.planning.options import is_automatic
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans
from rltoolkit.planning.selection.search import Plan, warn_if_no_better, winner
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.noise import mean_model
from rltoolkit.simulation.simulator import Simulator, action_grid
from rltoolkit.simulation.transitions import Transitions

Options = TypeVar("Options", FittedOptions, GridOptions)
Search: TypeAlias = Callable[[Task, Options, list[Plan]], Iterator[Plan]]


def by_fitted_values(
    model: Simulator, *, transitions: Transitions, previous: Plan | None, final: bool, seed: int, **options: Any
) -> Plan:
    chosen = FittedOptions(**options)
    return _replan(fitted_plans, chosen, model, transitions, previous, final, seed)


def on_a_grid(
    model: Simulator, *, transitions: Transitions, previous: Plan | None, final: bool, seed: int, **options: Any
) -> Plan:
    chosen = GridOptions(**options)
    return _replan(grid_plans, chosen, model, transitions, previous, final, seed)


def _replan(
    search: Search[Options],
    options: Options,
    model: Simulator,
    transitions: Transitions,
    previous: Plan | None,
    final: bool,
    seed: int,
) -> Plan:
    if previous is not None:
        # An unlucky sample of states would otherwise come back in every round.
        seed = int(np.random.SeedSequence(seed, spawn_key=[len(transitions)]).generate_state(1)[0])
        if _is_surviving(previous, transitions):
            if not final:
                return previous
            return _last_word(search, options, _task(model, transitions, options, seed, thorough=False), previous)
    task = _task(model, transitions, options, seed, thorough=final)
    plan = winner(partial(search, task, options))
    if final:
        warn_if_no_better(plan)
    return plan


def _is_surviving(plan: Plan, transitions: Transitions) -> bool:
    """Whether the task is to survive, and real play has gone a whole episode without failing, at one reward."""
    if not (plan.task.is_survival and transitions.terminated.any()):
        return False
    since_failure = transitions.rewards[np.flatnonzero(transitions.terminated)[-1] + 1 :]
    return len(since_failure) >= plan.time_limit and bool(np.ptp(since_failure) == 0)


def _last_word(search: Search[Options], options: Options, task: Task, proven: Plan) -> Plan:
    """A plan that survives in reality is given up only for one that the model gives good reason to prefer."""
    if not replace(proven, task=task).solves:
        plan = winner(partial(search, task, options))
        # A shaped plan does not depend on where the model thinks that episodes end, and gains from all the data.
        return plan if plan.solves or plan.shaped else proven
    if proven.shaped and is_automatic(options.shaping):
        # With all the data in hand, the true reward has another chance to do as well.
        unshaped = next(search(task, replace(options, shaping=False), []))
        if unshaped.solves:
            return unshaped
    return proven


def _task(model: Simulator, transitions: Transitions, options: Options, seed: int, thorough: bool) -> Task:
    """Most of a model's noise is only its error. So plans are made on its mean, unless they are to average draws."""
    return Task(
        model if options.averages_noise else mean_model(model),
        arena=fence.fenced(model, transitions),
        actions=action_grid(model.actions, options.action_levels),
        seed=seed,
        experience=fence.states_seen(model, transitions),
        thorough=thorough,
    )
