"""The portfolio as a planner for a simulator that is being learned. Until something pays, it explores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Floats, last
from rltoolkit.core.compiled import one_blas_thread
from rltoolkit.core.errors import InputError
from rltoolkit.learning import fence
from rltoolkit.learning.learned_simulator import LearnedSimulator
from rltoolkit.learning.termination import never
from rltoolkit.planning.mpc import PredictiveController
from rltoolkit.planning.novelty import Novelty
from rltoolkit.planning.selection.portfolio import Portfolio, Recipe
from rltoolkit.planning.selection.predictive import PredictiveOptions
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.noise import mean_model
from rltoolkit.simulation.rollouts import going_on_pays
from rltoolkit.simulation.simulator import Policy, Simulator, some_actions
from rltoolkit.simulation.transitions import Transitions

# The planners compete again when the data have grown by this factor. In between, the winner alone plans.
_CONTEST_GROWTH = 2.0
# With this many steps of data, as many more are to come, and a thorough search takes no longer than acting does.
_STEPS_WORTH_A_SEARCH = 2000
# A planner survives in reality if it has gone this many times as long as the usual episode without failing.
_OUTLASTING = 3
# To leave a valley, a plan must look further ahead than one that only regulates.
_EXPLORING_HORIZON = 40
_EXPLORING_SAMPLES = 48


@dataclass(frozen=True)
class Choice:
    """What the loop keeps of a plan.

    Attributes:
        recipe: Makes one of the same kind, or is None for a plan that only explores.
        contested_at: How many steps of data there were when its kind won.
    """

    policy: Policy
    value: Callable[[Floats], Floats] | None
    method: str
    recipe: Recipe | None = None
    contested_at: int = 0


def best_planner(
    model: Simulator, *, transitions: Transitions, previous: Choice | None, final: bool, seed: int
) -> Choice:
    return _choose(model, transitions, previous, final, seed, options=None)


def by_prediction(
    model: Simulator, *, transitions: Transitions, previous: Choice | None, final: bool, seed: int, **options: Any
) -> Choice:
    return _choose(model, transitions, previous, final, seed, PredictiveOptions(**options))


def _choose(
    model: Simulator,
    transitions: Transitions,
    previous: Choice | None,
    final: bool,
    seed: int,
    options: PredictiveOptions | None,
) -> Choice:
    if isinstance(model.actions, spaces.Box) and not model.actions.is_bounded():
        raise InputError(f"This planner needs limits on the actions, and {model.actions} has none. lqr does not.")
    mean = mean_model(model)
    seen = fence.states_seen(model, transitions)
    actions = some_actions(model.actions)
    is_flat = _pays_alike(mean, seen, actions)
    if is_flat and isinstance(mean, LearnedSimulator) and _should_explore(transitions, previous, final):
        return _exploration(mean, seen)
    is_thorough = final or len(transitions) >= _STEPS_WORTH_A_SEARCH
    task = Task(mean, fence.fenced(model, transitions), actions, seed + len(transitions), seen, is_thorough)
    portfolio = Portfolio(task, options)
    with one_blas_thread():
        if previous and previous.recipe and not _is_contest_due(transitions, previous, final, is_flat):
            plan = previous.recipe(portfolio)
            if plan is not None:
                return replace(previous, policy=plan.policy, value=plan.value, method=plan.method)
        result, recipe = last(portfolio.leaders())
    return Choice(result.plan.policy, result.plan.value, result.plan.method, recipe, len(transitions))


def _pays_alike(model: Simulator, states: Floats, actions: Array) -> bool:
    """Whether one action is paid the same in every state."""
    return bool(np.ptp(model(states, actions[:1].repeat(len(states), axis=0))[1]) == 0)


def _should_explore(transitions: Transitions, previous: Choice | None, final: bool) -> bool:
    """For a flat reward: until an end is met and, if that is a goal, for a round whenever plans keep missing it."""
    ends = np.flatnonzero(transitions.terminated)
    if not len(ends):
        return True
    if final or _ends_are_bad(transitions) or previous is None or previous.recipe is None:
        return False
    return bool(len(transitions) - ends[-1] > ends[0])


def _is_contest_due(transitions: Transitions, previous: Choice, final: bool, is_flat: bool) -> bool:
    """Where the task is only to survive, no model outweighs a planner's having done so in reality."""
    if is_flat and _ends_are_bad(transitions):
        ends = np.flatnonzero(transitions.terminated)
        if len(transitions) - ends[-1] > _OUTLASTING * np.median(np.diff(ends, prepend=-1)):
            return False
    return final or len(transitions) >= _CONTEST_GROWTH * previous.contested_at


def _ends_are_bad(transitions: Transitions) -> bool:
    return going_on_pays(transitions.rewards, transitions.rewards[transitions.terminated].mean())


def _exploration(model: LearnedSimulator, seen: Floats) -> Choice:
    curious = model.with_task(reward=Novelty.of(seen, model.angles), terminated=never(model.dimension))
    controller = PredictiveController(curious, _EXPLORING_HORIZON, _EXPLORING_SAMPLES)
    return Choice(controller, None, "MPC toward states far from the data, in search of a reward")
