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
# A reward may depend on the state only through the action, as a harvest does.
_ACTIONS_COMPARED = 4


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
        return _exploration(mean, seen, avoids_ends=not len(_goals(transitions)))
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
    """Whether each of a few actions is paid the same in every state, short of an end."""
    some = actions[np.unique(np.linspace(0, len(actions) - 1, _ACTIONS_COMPARED).astype(int))]
    for action in some:
        _, rewards, ended = model(states, action[None].repeat(len(states), axis=0))
        if len(np.unique(rewards[~ended])) > 1:
            return False
    return True


def _should_explore(transitions: Transitions, previous: Choice | None, final: bool) -> bool:
    """For a reward that does not depend on the state."""
    ends = np.flatnonzero(transitions.terminated)
    if final:
        return not len(ends) and np.ptp(transitions.rewards) == 0
    if not len(ends):
        return True
    if previous is not None and previous.recipe is None:  # From here on it does so in every other round at most.
        return False
    goals = _goals(transitions)
    if len(goals):  # Plans have been missing the goal for longer than it first took to find.
        return bool(len(transitions) - goals[-1] > goals[0])
    return bool(np.median(transitions.rewards) <= 0)  # Only lasting is known to be good, and it pays nothing.


def _is_contest_due(transitions: Transitions, previous: Choice, final: bool, is_flat: bool) -> bool:
    """Where the task is only to survive, no model outweighs a planner's having done so in reality."""
    if is_flat and transitions.terminated.any() and not len(_goals(transitions)):
        ends = np.flatnonzero(transitions.terminated)
        if len(transitions) - ends[-1] > _OUTLASTING * np.median(np.diff(ends, prepend=-1)):
            return False
    return final or len(transitions) >= _CONTEST_GROWTH * previous.contested_at


def _goals(transitions: Transitions) -> list[int]:
    """The steps whose ends were better than going on."""
    ends = np.flatnonzero(transitions.terminated).tolist()
    usual = np.median(transitions.rewards, keepdims=True)
    return [step for step in ends if not going_on_pays(usual, transitions.rewards[step])]


def _exploration(model: LearnedSimulator, seen: Floats, avoids_ends: bool) -> Choice:
    """An end stops the reward for novelty, so a goal must be hidden from it."""
    ends = None if avoids_ends else never(model.dimension)
    curious = model.with_task(reward=Novelty.of(seen, model.angles), terminated=ends)
    controller = PredictiveController(curious, _EXPLORING_HORIZON, _EXPLORING_SAMPLES)
    return Choice(controller, None, "MPC toward states far from the data, in search of a reward")
