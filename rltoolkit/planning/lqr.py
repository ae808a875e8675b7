"""The linear-quadratic regulator.

For s' = A s + B a and a cost of s^T Q s + a^T R a a step, the best action is a = -K s, where
K = (R + B^T P B)^-1 B^T P A and P solves the discrete Riccati equation.
"""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning.failures import Unstabilisable
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.learning.rewards import QuadraticReward
from rltoolkit.planning.derivatives import semidefinite
from rltoolkit.planning.equilibrium import half_range, nearest_equilibrium
from rltoolkit.planning.linearization import linearize
from rltoolkit.simulation.simulator import Simulator, wrapped

LAW = "action = clip(hold - gain @ (state - target), low, high)"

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


@dataclass(frozen=True, eq=False)
class Controller:
    """action = clip(hold - gain @ (state - target), low, high), with differences of angles wrapped to +-pi.

    Attributes:
        gain: (k, d).
        target: (d,) the state that is held, and `hold`, (k,), the action that holds it.
        poles: The eigenvalues of A - B gain, largest first. They hold while the action is not clipped.
        cost_to_go: The matrix P.
        delay: With a delay, the state is followed by the last `delay` actions, oldest first.
        state_of: Gives the states behind observations, for `predict`, where those differ.
    """

    gain: Floats
    target: Floats
    hold: Floats
    low: Floats
    high: Floats
    poles: Array
    cost_to_go: Floats
    names: Sequence[str]
    angles: Sequence[int] = ()
    delay: int = 0
    state_of: Callable[[Array], Floats] | None = None

    def __call__(self, states: Floats) -> Floats:
        """The actions for (n, d) states."""
        actions = self.hold - wrapped(states - self.target, self.angles) @ self.gain.T
        return np.asarray(np.minimum(np.maximum(actions, self.low), self.high))

    def value(self, states: Floats) -> Floats:
        errors = wrapped(states - self.target, self.angles)
        return np.asarray(-((errors @ self.cost_to_go) * errors).sum(axis=1))

    def predict(
        self,
        observation: ArrayLike,
        state: Floats | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[Floats, Floats | None]:
        """As an agent. Given only the plant's state, it keeps its pending actions in the `state` that it returns."""
        states = np.atleast_2d(checks.floats("observation", observation))
        if not np.isfinite(states).all():
            raise InputError(f"An observation must be finite numbers, not {observation!r}.")
        if self.state_of is not None:
            states = np.asarray(self.state_of(states), float)
        missing = len(self.target) - states.shape[1]
        if missing == 0:
            actions = self(states)
            memory = None
        elif missing == self.delay * len(self.hold):
            pending = self._pending_actions(len(states), state, episode_start)
            actions = self(np.hstack([states, pending]))
            memory = np.hstack([pending[:, len(self.hold) :], actions])
        else:
            raise InputError(f"The controller takes {', '.join(self.names)}, not {states.shape[1]} numbers.")
        if np.ndim(observation) > 1:
            return actions, memory
        return actions[0], memory

    def _pending_actions(self, count: int, memory: Floats | None, episode_start: ArrayLike | None) -> Floats:
        """(count, delay * k). At the start of an episode they are as near to 0 as the limits allow."""
        if episode_start is None:
            if memory is None:
                raise InputError(
                    "With a delay, the controller needs its last actions. Begin with predict(observation, "
                    "episode_start=True), and then pass back the state that it returns."
                )
            episode_start = False
        idle = np.tile(np.clip(0.0, self.low, self.high), (count, self.delay))
        if memory is None:
            return idle
        return np.where(np.reshape(episode_start, (-1, 1)), idle, memory)

    def to_json(self) -> str:
        return json.dumps(self.describe(), indent=2) + "\n"

    def describe(self) -> dict[str, Any]:
        """Everything needed to run it elsewhere. A missing limit is null."""
        return {
            "law": LAW,
            "state": list(self.names),
            "gain": self.gain.tolist(),
            "target": self.target.tolist(),
            "hold": self.hold.tolist(),
            "low": _finite_or_none(self.low),
            "high": _finite_or_none(self.high),
            "wrapped_angles": [self.names[index] for index in self.angles],
            "delay": self.delay,
            "poles": [{"real": pole.real, "imaginary": pole.imag} for pole in self.poles.astype(complex).tolist()],
        }


def _finite_or_none(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]


def lqr(
    simulator: Simulator | tuple[ArrayLike, ArrayLike],
    Q: ArrayLike | None = None,
    R: ArrayLike | None = None,
    target: Target = None,
    *,
    limits: Sequence[ArrayLike] | None = None,
) -> Controller:
    """The regulator of a linear simulator or a pair (A, B). Any other simulator is first given to `linearize`.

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
    if isinstance(simulator, Simulator) and not isinstance(simulator, LinearSimulator):
        simulator = linearize(simulator, _whole_state(target))
    simulator = check_regulable(simulator)
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    if limits is None:
        limits = (space.low, space.high)
    low, high = _limits(limits, space.shape[0])
    state_scale = half_range(*simulator.bounds)
    action_scale = half_range(low, high)
    reward = simulator.step.reward
    if isinstance(reward, QuadraticReward):
        point = _operating_point(simulator, reward, target)
        cost = _cost_about(reward, simulator.dimension, Q, R)
        return regulator_about(simulator, point, cost, reward.scale, _ALMOST_NO_DISCOUNT, (low, high))
    if Q is None:
        Q = usual_state_cost(simulator, target)
    if R is None:
        R = action_scale**-2.0
    state_cost = _semidefinite("Q", Q, len(state_scale))
    action_cost = _definite("R", R, len(action_scale))

    A, B = _with_delay(simulator.A, simulator.B, simulator.delay)
    state_cost = np.pad(state_cost, (0, len(A) - len(state_cost)))  # Pending actions have been paid for.
    gain, cost_to_go, poles = _riccati(A, B, state_cost, action_cost)
    rest, hold = nearest_equilibrium(simulator, _goal(simulator, target), state_scale, action_scale)
    if ((hold < low) | (hold > high)).any():
        warnings.warn(
            f"Holding the target takes the action {hold.round(4).tolist()}, which is outside its limits.",
            DataWarning,
            stacklevel=2,
        )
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


def regulator_about(
    linear: LinearSimulator,
    point: Floats,
    cost: Floats,
    scale: Floats,
    discount: float,
    limits: tuple[Floats, Floats] | None = None,
) -> Controller:
    """The regulator that holds a (p,) equilibrium [s, a], at a discounted cost of dz^T cost dz for a move dz from it.

    It is solved with each coordinate in its `scale`, so that units do not matter. Discounting is the same as shrinking
    A and B by the square root of the discount.
    """
    size = linear.dimension
    space = linear.actions
    assert isinstance(space, spaces.Box)
    state_scale, action_scale = np.split(scale, [size])
    shrink = np.sqrt(discount)
    A, B = np.hsplit(shrink * np.hstack([linear.A, linear.B]) * scale / state_scale[:, None], [size])
    scaled = (cost + cost.T) / 2 * np.outer(scale, scale)
    unit = np.abs(scaled).max()
    scaled /= unit
    gain, cost_to_go, poles = _riccati(A, B, scaled[:size, :size], scaled[size:, size:], scaled[:size, size:])
    return Controller(
        gain * action_scale[:, None] / state_scale,
        point[:size],
        point[size:],
        *(limits or (space.low.astype(float), space.high.astype(float))),
        poles / shrink,
        unit * cost_to_go / np.outer(state_scale, state_scale),
        linear.names or (),
        linear.angles,
        state_of=linear.state_of,
    )


def check_regulable(simulator: object) -> LinearSimulator:
    if not isinstance(simulator, LinearSimulator):
        raise InputError(
            f"lqr needs a Simulator or (A, B), not {type(simulator).__name__}. For an environment, use "
            "rl.to_simulator(env)."
        )
    if not isinstance(simulator.actions, spaces.Box):
        raise InputError(f"lqr needs continuous (Box) actions, not {simulator.actions}. Try learned-model.")
    return simulator


def usual_state_cost(simulator: LinearSimulator, target: Target) -> Floats:
    """The diagonal of the default Q."""
    low, high = simulator.bounds
    is_free = np.isnan(_goal(simulator, target))
    acceptable = np.where(is_free, _ACCEPTABLE_ERROR_IF_FREE, _ACCEPTABLE_ERROR) * half_range(low, high)
    return np.asarray(np.where(np.isfinite(high - low), acceptable, 1) ** -2.0)


def _goal(simulator: LinearSimulator, target: Target) -> Floats:
    if target is None:
        return np.zeros(simulator.dimension)
    return simulator.target_state(target)


def _limits(given: Sequence[ArrayLike], size: int) -> tuple[Floats, Floats]:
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


def _with_delay(A: Floats, B: Floats, delay: int) -> tuple[Floats, Floats]:
    """The system whose state also holds the actions that have yet to arrive.

    The oldest of them acts on the plant, the others move up one place, and the new action joins at the back.
    """
    size, width = B.shape
    joint = np.eye(size + delay * width, size + (delay + 1) * width, width)
    joint[:size] = 0
    joint[:size, : size + width] = np.hstack([A, B])
    return joint[:, :-width], joint[:, -width:]


def _riccati(A: Floats, B: Floats, Q: Floats, R: Floats, N: Floats | None = None) -> tuple[Floats, Floats, Array]:
    """K, P, and the poles of A - B K, largest first. With N, the cost has a further term 2 s^T N a."""
    from scipy.linalg import solve_discrete_are

    try:
        P = solve_discrete_are(A, B, Q, R, s=N)
        gain = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A + (0 if N is None else N.T))
        poles = np.linalg.eigvals(A - B @ gain)
        if np.abs(poles).max() < 1 - _ROUNDING:
            return np.asarray(gain), np.asarray(P), poles[np.argsort(-np.abs(poles), kind="stable")]
    except (np.linalg.LinAlgError, ValueError):
        pass
    raise Unstabilisable(
        "This system cannot be stabilised: it has a mode that does not die away, and that the actions do not reach "
        f"or Q does not weigh. The largest eigenvalue of A has size {np.abs(np.linalg.eigvals(A)).max():.4g}."
    )
