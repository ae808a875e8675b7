"""The searches of `fitted` and `grid`, as planners for a simulator that is being learned."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from rltoolkit.learning import fence
from rltoolkit.planning.options import is_automatic
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans
from rltoolkit.planning.selection.search import Plan, warn_if_no_better, winner
from rltoolkit.planning.selection.task import Task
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
    last_episode_survived = not transitions.terminated[-1]
    proven = previous if previous is not None and previous.solves and last_episode_survived else None
    if proven is not None and not final:
        return proven
    task = _task(model, transitions, options, final, seed)
    if proven is None or not replace(proven, task=task).solves:
        plan = winner(partial(search, task, options))
        if final:
            warn_if_no_better(plan)
        return plan
    if proven.shaped and is_automatic(options.shaping):
        # With all the data in hand, the true reward has another chance to do as well.
        unshaped = next(search(task, replace(options, shaping=False), []))
        if unshaped.solves:
            return unshaped
    return proven


def _task(model: Simulator, transitions: Transitions, options: Options, final: bool, seed: int) -> Task:
    """Most of a model's noise is only its error. So plans are made on its mean, unless they are to average draws."""
    planning_model = model
    if hasattr(model, "without_noise") and not options.averages_noise:
        planning_model = model.without_noise()
    return Task(
        planning_model,
        arena=fence.fenced(model, transitions),
        actions=action_grid(model.actions, options.action_levels),
        seed=seed,
        experience=fence.states_seen(model, transitions),
        thorough=final,
    )
