"""A regulator for any simulator: LQR about its best equilibrium, with whichever cost does best in episodes.

The cost is read from the reward. That is right where the reward is quadratic and no limit is near, and says nothing
where it is flat. So it is also tried with Bryson's rule mixed in, which charges for everything in its own scale.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Floats
from rltoolkit.learning.failures import Unstabilisable
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.learning.rewards import QuadraticReward
from rltoolkit.planning.controller import Controller
from rltoolkit.planning.derivatives import expand, semidefinite
from rltoolkit.planning.linearization import differentiable, linear_about
from rltoolkit.planning.lookahead import Lookahead
from rltoolkit.planning.resting import Rest, best_rest
from rltoolkit.planning.riccati import regulator_about
from rltoolkit.planning.selection.search import Plan
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.simulator import Policy, Simulator


class Mix(NamedTuple):
    """What half a range of each coordinate, and of each action, costs on top: in what a usual step loses."""

    state: float
    action: float


@dataclass(frozen=True)
class CostSearch:
    """The settings of the search.

    Attributes:
        mixes: For a reward that has a peak, the most faithful first.
        flat_mixes: For one that has none, as where the task is only to survive.
        slope_mixes: For a cost that is read from the reward's slopes, which suits a peak that is not quadratic.
        flat: A reward has no peak if no half range costs this share of what a usual step loses.
        discounts: A goal or a load among the coordinates never dies away, so the cost must be discounted. The second
            is for a learned model in which one of those seems to grow.
        slope_points, slope_radius: The slopes are taken at so many points, about so many half ranges from the rest.
        learned_margin: In a learned model, a later cost must gain this share of the score. Less may be only its luck
            where the model is wrong.
        widest: Past this many coordinates, only the first mix is tried, since each takes a Riccati equation.
    """

    mixes: tuple[Mix, ...] = (Mix(1e-6, 1e-6), Mix(1e-6, 1e-2), Mix(0.1, 0.1), Mix(0.1, 3), Mix(3, 1))
    flat_mixes: tuple[Mix, ...] = (Mix(1, 0.1), Mix(1, 1), Mix(1, 0.01), Mix(1, 10))
    slope_mixes: tuple[Mix, ...] = (Mix(1e-8, 1e-5), Mix(1e-8, 1e-3))
    flat: float = 1e-4
    discounts: tuple[float, ...] = (0.9995, 0.97)
    slope_points: int = 32
    slope_radius: float = 0.1
    learned_margin: float = 0.15
    widest: int = 64


SEARCH = CostSearch()
# The slopes' own differences are this much finer than the cloud of points.
_SLOPE_STEP = 0.01
# In words, an equilibrium has at most so many coordinates, and one within this share of its half range of 0 is 0.
_MOST_LISTED = 6
_LEAST_SHOWN = 1e-3


@dataclass(frozen=True)
class Regulated:
    """A plan, with the controller and the equilibrium behind it."""

    plan: Plan
    controller: Controller
    rest: Rest


def best_regulator(task: Task, episodes: int) -> Regulated | None:
    """None where the simulator cannot rest, or cannot be brought to."""
    best = None
    for candidate in _candidates(task, episodes):
        if candidate.plan.solves:
            return candidate
        if best is None or _outdoes(candidate.plan, best.plan):
            best = candidate
    return best


def _outdoes(plan: Plan, earlier: Plan) -> bool:
    if not plan.task.is_learned:
        return plan.clearly_beats(earlier)
    return plan.trial.score > earlier.trial.score + SEARCH.learned_margin * abs(earlier.trial.score)


def _candidates(task: Task, episodes: int) -> Iterator[Regulated]:
    if len(task.actions) == 1:
        return
    smooth = differentiable(task.model, task.typical_states)
    rest = best_rest(smooth, task.typical_states, task.seed)
    if rest is None:
        return
    linear = linear_about(smooth, rest.point, rest.scale)
    for words, cost in _costs(smooth, linear, rest):
        controller = _controller(linear, rest, cost)
        if controller is not None:
            method = f"LQR holding {_in_words(rest, linear.dimension)}, {words}"
            plan = Plan(task, _policy(task, controller), controller.value, method, episodes, True, may_drift=False)
            yield Regulated(plan, controller, rest)


def _in_words(rest: Rest, size: int) -> str:
    state = np.where(np.abs(rest.point) < _LEAST_SHOWN * rest.scale, 0.0, rest.point)[:size]
    words = [f"{value:.3g}" for value in state[:_MOST_LISTED]]
    if size > _MOST_LISTED:
        words.append("...")
    return f"({', '.join(words)})"


def _costs(simulator: Simulator, linear: LinearSimulator, rest: Rest) -> Iterator[tuple[str, Floats]]:
    """Matrices over [s, a], in the reward's own units."""
    reward = linear.step.reward
    assert isinstance(reward, QuadraticReward)
    is_state = np.arange(len(rest.scale)) < linear.dimension

    def mixed(cost: Floats, mix: Mix) -> Floats:
        return cost + np.diag(rest.usual_loss * np.where(is_state, *mix) / np.square(rest.scale))

    def has_peak(cost: Floats) -> bool:
        return bool((cost.diagonal() * np.square(rest.scale))[is_state].max() > SEARCH.flat * rest.usual_loss)

    most = 1 if linear.dimension > SEARCH.widest else None
    curvature = semidefinite(reward.cost, rest.scale)
    if has_peak(curvature):
        for mix in SEARCH.mixes[:most]:
            yield f"cost from the reward, plus {mix.state:g} and {mix.action:g}", mixed(curvature, mix)
    else:
        for mix in SEARCH.flat_mixes[:most]:
            yield f"Bryson's cost with {mix.action:g} on the action", mixed(curvature, mix)
    if most is None and has_peak(slopes := _cost_from_slopes(simulator, rest)):
        for mix in SEARCH.slope_mixes:
            yield f"cost from the reward's slopes, plus {mix.action:g} on the action", mixed(slopes, mix)


def _cost_from_slopes(simulator: Simulator, rest: Rest) -> Floats:
    """The mean of g g^T, for gradients g near the rest. If the reward depends on one error, so does this."""
    radii = SEARCH.slope_radius * rest.scale
    points = rest.point + radii * np.random.default_rng(0).standard_normal((SEARCH.slope_points, len(radii)))
    local = expand(simulator, points, _SLOPE_STEP * radii, with_pairs=False)
    loss = np.abs(rest.reward - local.rewards).mean()
    return np.asarray(local.gradients.T @ local.gradients / (len(points) * (loss or 1.0)))


def _controller(linear: LinearSimulator, rest: Rest, cost: Floats) -> Controller | None:
    for discount in SEARCH.discounts:
        with contextlib.suppress(Unstabilisable):
            controller = regulator_about(linear, rest.point, cost, rest.scale, discount)
            return replace(controller, state_of=None)  # Its agent converts the observations.
    return None


def _policy(task: Task, controller: Controller) -> Policy:
    """With discrete actions, the one that leaves the least cost to go."""
    if isinstance(task.model.actions, spaces.Discrete):
        return Lookahead(task.model, controller.value, task.actions, discount=1.0, steering=True)
    return controller
