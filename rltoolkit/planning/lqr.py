"""The linear-quadratic regulator.

For s' = A s + B a and a cost of s^T Q s + a^T R a a step, the best action is a = -K s, where
K = (R + B^T P B)^-1 B^T P A and P solves the discrete Riccati equation.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning.delays import with_delay
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.learning.learned_simulator import LearnedSimulator
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.learning.rewards import QuadraticReward
from rltoolkit.planning.controller import Controller
from rltoolkit.planning.derivatives import semidefinite
from rltoolkit.planning.equilibrium import half_range, nearest_equilibrium, warn_if_missed
from rltoolkit.planning.linearization import linearize
from rltoolkit.planning.riccati import regulator_about, riccati
from rltoolkit.planning.tracking.controller import TrackingController
from rltoolkit.planning.tracking.tuning import tracking_controller
from rltoolkit.simulation.simulator import Simulator, wrapped

# A state, a dict of the coordinates that matter, or None for 0.
Target: TypeAlias = ArrayLike | dict[str, float] | None

# Bryson's rule: a coordinate costs 1 at the largest error that is acceptable. In half ranges, that is:
_ACCEPTABLE_ERROR = 0.2
_ACCEPTABLE_ERROR_IF_FREE = 3.0
# An eigenvalue may be out by this share through rounding alone.
_ROUNDING = 1e-12
# For a cost that is read from a reward. It is flat if no half range costs this share of the reward. What it leaves free
# costs this share of the dearest, so that nothing drifts away.
_FLAT = 1e-8
_LEAST_COST = 1e-7
# A goal among the coordinates never dies away, and with no discount at all its cost would have no bound.
_ALMOST_NO_DISCOUNT = 1 - 1e-7
# A state is at rest if it drifts by less than this share of each half range.
_AT_REST = 1e-4


def lqr(
    simulator: Simulator | tuple[ArrayLike, ArrayLike],
    Q: ArrayLike | None = None,
    R: ArrayLike | None = None,
    target: Target = None,
    *,
    limits: Sequence[ArrayLike] | None = None,
) -> Controller:
    """The regulator of a linear simulator or a pair (A, B). Any other simulator is first given to `linearize`.

    For the result of `identify`, it is a `TrackingController`, which has a Kalman filter and integral action, and
    whose Q and target are of the readings. If neither cost is given, R is raised as far as its margins need. Where the
    log cannot support a controller, an `InputError` says what experiment to run.

    For the result of `linearize`, the target is by default the state that it was taken about, and the cost is read
    from its reward, unless that is flat.

    Args:
        Q, R: Costs of the state and the action: a number, a diagonal or a matrix. By default (Bryson's rule)
            the action costs 1 at half its range, and a coordinate at a tenth of its range; one that the target
            leaves free costs next to nothing. Where there is no range, the cost is 1 at 1.
        target: A state, or a dict of the coordinates that matter. By default 0. If the model cannot rest
            there, the nearest state where it can is held instead, with a warning.
        limits: `(low, high)` for the action. By default those of the simulator.
    """
    if isinstance(simulator, tuple) and len(simulator) == 2:
        simulator = LinearSimulator.from_matrices(*simulator)
    if isinstance(simulator, Simulator) and not isinstance(simulator, LinearSimulator | IdentifiedSimulator):
        simulator = linearize(simulator, _whole_state(target))
    controller: Controller
    if isinstance(simulator, IdentifiedSimulator):
        controller = _tracking(simulator, Q, R, target, *_limits(limits, simulator))
    else:
        simulator = check_regulable(simulator)
        controller = _regulator(simulator, Q, R, target, *_limits(limits, simulator))
    if not controller.can_hold:
        warnings.warn(
            f"Holding the target takes the action {controller.hold.round(4).tolist()}, which is outside its limits.",
            DataWarning,
            stacklevel=2,
        )
    return controller


def _regulator(
    simulator: LinearSimulator, Q: ArrayLike | None, R: ArrayLike | None, target: Target, low: Floats, high: Floats
) -> Controller:
    reward = simulator.step.reward
    if isinstance(reward, QuadraticReward):
        point = _operating_point(simulator, reward, target)
        cost = _cost_about(reward, simulator.dimension, Q, R)
        controller = regulator_about(simulator, point, cost, reward.scale, _ALMOST_NO_DISCOUNT, (low, high))
    else:
        controller = _within_bounds(simulator, Q, R, target, low, high)
    return replace(controller, action_names=simulator.input_names, sample_time=simulator.sample_time)


def _tracking(
    model: IdentifiedSimulator, Q: ArrayLike | None, R: ArrayLike | None, target: Target, low: Floats, high: Floats
) -> TrackingController:
    """The cost and the target are of the readings, since the hidden state means nothing to a user."""
    size = model.reading_count
    goal, of_hidden = np.split(_goal(model, np.zeros(size) if target is None else target), [size])
    if not np.isnan(of_hidden).all():
        raise InputError(f"The target must be for the readings alone: {', '.join(model.report.names)}.")
    # The model's angles are moved by whole turns to the goal's.
    mean = np.append(wrapped(model.units.mean[:size], model.angles, np.nan_to_num(goal)), model.units.mean[size:])
    model = replace(model, units=model.units._replace(mean=mean))
    state_cost = _semidefinite("Q", usual_state_cost(model, goal)[:size] if Q is None else Q, size)
    action_cost = _definite("R", half_range(low, high) ** -2.0 if R is None else R, len(low))
    controller = tracking_controller(model, goal, state_cost, action_cost, low, high, Q is not None or R is not None)
    warn_if_missed(goal, controller.target[:size], half_range(*model.bounds)[:size], stacklevel=4)
    return controller


def _within_bounds(
    simulator: LinearSimulator, Q: ArrayLike | None, R: ArrayLike | None, target: Target, low: Floats, high: Floats
) -> Controller:
    """For a model whose bounds give its scale, and which may have a delay."""
    state_scale = half_range(*simulator.bounds)
    action_scale = half_range(low, high)
    if Q is None:
        Q = usual_state_cost(simulator, target)
    if R is None:
        R = action_scale**-2.0
    state_cost = _semidefinite("Q", Q, len(state_scale))
    action_cost = _definite("R", R, len(action_scale))

    A, B = with_delay(simulator.A, simulator.B, simulator.delay)
    state_cost = np.pad(state_cost, (0, len(A) - len(state_cost)))  # Pending actions have been paid for.
    gain, cost_to_go, poles = riccati(A, B, state_cost, action_cost)
    rest, hold = nearest_equilibrium(simulator, _goal(simulator, target), state_scale, action_scale)
    names = simulator.with_pending_actions().names or ()
    held_state = np.append(rest, np.tile(hold, simulator.delay))
    return Controller(gain, held_state, hold, low, high, poles, cost_to_go, names, simulator.angles, simulator.delay)


def _whole_state(target: Target) -> ArrayLike | None:
    if isinstance(target, Mapping):
        raise InputError("A simulator that is not linear needs its whole target state, to be linearised about.")
    return target


def _operating_point(linear: LinearSimulator, reward: QuadraticReward, target: Target) -> Floats:
    """The equilibrium [s, a] nearest to the target or, with none, to where the reward was read."""
    size = linear.dimension
    goal = reward.point[:size] if target is None else linear.target_state(target)
    state_scale, action_scale = np.split(reward.scale, [size])
    drift = wrapped(linear.predict(goal[None], reward.point[None, size:]) - goal, linear.angles)
    if (np.abs(drift) <= _AT_REST * state_scale).all():
        return np.append(goal, reward.point[size:])
    return np.concatenate(nearest_equilibrium(linear, goal, state_scale, action_scale))


def _cost_about(reward: QuadraticReward, size: int, Q: ArrayLike | None, R: ArrayLike | None) -> Floats:
    """The matrix over [s, a]: as given, or else the reward's curvature, or Bryson's rule where that has none."""
    cost = semidefinite(reward.cost, reward.scale)
    brysons = np.diag(reward.scale**-2.0)
    per_half_range = cost.diagonal() / brysons.diagonal()
    if per_half_range[:size].max() <= _FLAT * abs(reward.value):
        cost = brysons
    else:
        cost += _LEAST_COST * per_half_range.max() * brysons
    if Q is None and R is None:
        return cost
    cost[:size, size:] = cost[size:, :size] = 0
    if Q is not None:
        cost[:size, :size] = _semidefinite("Q", Q, size)
    if R is not None:
        cost[size:, size:] = _definite("R", R, len(cost) - size)
    return cost


def check_regulable(simulator: object) -> LinearSimulator:
    if not isinstance(simulator, LinearSimulator):
        raise InputError(
            f"lqr needs a Simulator or (A, B), not {type(simulator).__name__}. For an environment, use "
            "rl.to_simulator(env)."
        )
    _continuous_actions(simulator)
    return simulator


def _continuous_actions(simulator: Simulator) -> spaces.Box:
    if not isinstance(simulator.actions, spaces.Box):
        raise InputError(f"lqr needs continuous (Box) actions, not {simulator.actions}. Try learned-model.")
    return simulator.actions


def usual_state_cost(simulator: LearnedSimulator, target: Target) -> Floats:
    """The diagonal of the default Q."""
    low, high = simulator.bounds
    is_free = np.isnan(_goal(simulator, target))
    acceptable = np.where(is_free, _ACCEPTABLE_ERROR_IF_FREE, _ACCEPTABLE_ERROR) * half_range(low, high)
    return np.asarray(np.where(np.isfinite(high - low), acceptable, 1) ** -2.0)


def _goal(simulator: LearnedSimulator, target: Target) -> Floats:
    if target is None:
        return np.zeros(simulator.dimension)
    return simulator.target_state(target)


def _limits(given: Sequence[ArrayLike] | None, simulator: Simulator) -> tuple[Floats, Floats]:
    space = _continuous_actions(simulator)
    size = space.shape[0]
    if given is None:
        given = (space.low, space.high)
    try:
        low, high = (np.full(size, side, float) for side in given)
        if (low <= high).all():
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"limits must be (low, high) for {size} action(s), with low below high, not {given!r}.")


def _definite(name: str, given: ArrayLike, size: int) -> Floats:
    cost = _symmetric(name, given, size)
    least = np.linalg.eigvalsh(cost).min()
    if least <= 0:
        raise InputError(f"{name} must be positive definite, but has the eigenvalue {least:g}.")
    return cost


def _semidefinite(name: str, given: ArrayLike, size: int) -> Floats:
    cost = _symmetric(name, given, size)
    least = np.linalg.eigvalsh(cost).min()
    if least < -_ROUNDING * np.abs(cost).max():
        raise InputError(f"{name} must be positive semidefinite, but has the eigenvalue {least:g}.")
    return cost


def _symmetric(name: str, given: ArrayLike, size: int) -> Floats:
    cost = checks.floats(name, given)
    if cost.shape not in ((), (1,), (size,), (size, size)) or not np.isfinite(cost).all():
        raise InputError(
            f"{name} must be a number, {size} numbers or a {size} x {size} matrix, not shape {cost.shape}."
        )
    if cost.ndim == 2:
        return (cost + cost.T) / 2
    return np.diag(np.full(size, cost))
