"""The searches of `selection_fitted` and `selection_grid`, as planners for a simulator that is being learned."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from rltoolkit.core.arrays import last
from rltoolkit.learning import fence
from rltoolkit.planning.fitted_value_iteration import is_automatic
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans
from rltoolkit.planning.selection.search import Plan, Task, warn_if_no_better
from rltoolkit.simulation.simulator import Simulator, action_grid
from rltoolkit.simulation.transitions import Transitions

Options = TypeVar("Options", FittedOptions, GridOptions)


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
    search: Callable[[Task, Options], Iterator[Plan]],
    options: Options,
    model: Simulator,
    transitions: Transitions,
    previous: Plan | None,
    final: bool,
    seed: int,
) -> Plan:
    """Plan on the model's mean, since most of its noise is only its error, and judge with the noise."""
    task = Task(
        model.without_noise() if hasattr(model, "without_noise") else model,
        arena=fence.fenced(model, transitions),
        actions=action_grid(model.actions, options.action_levels),
        seed=seed,
        experience=fence.states_seen(model, transitions),
        thorough=final,
    )
    if previous is not None and _still_unbeaten(previous, task, transitions):
        if final and previous.shaped and is_automatic(options.shaping):
            # With all the data in hand, the true reward has another chance to do as well.
            unshaped = last(search(replace(task, thorough=False), replace(options, shaping=False)))
            if task.is_solved_by(unshaped):
                return unshaped
        return previous
    plan = last(search(task, options))
    if final:
        warn_if_no_better(task, plan)
    return plan


def _still_unbeaten(plan: Plan, task: Task, transitions: Transitions) -> bool:
    """Whether the last real episode survived, and the plan never fails in the new model either."""
    survived = transitions.terminated.any() and not transitions.terminated[-1]
    return bool(survived and task.trial(plan.policy, len(plan.trial.returns)).unbeatable)
