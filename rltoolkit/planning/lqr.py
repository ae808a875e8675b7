"""The linear-quadratic regulator.

For s' = A s + B a and a cost of s^T Q s + a^T R a a step, the best action is a = -K s, where
K = (R + B^T P B)^-1 B^T P A and P solves the discrete Riccati equation.
"""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning.failures import Unstabilisable
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.simulator import wrapped

LAW = "action = clip(hold - gain @ (state - target), low, high)"


@dataclass(frozen=True, eq=False)
class Controller:
    """action = clip(hold - gain @ (state - target), low, high), with differences of angles wrapped to +-pi.

    Attributes:
        gain: (k, d).
        target: (d,) the state that is held, and `hold`, (k,), the action that holds it.
        poles: The eigenvalues of A - B gain, largest first. They hold while the action is not clipped.
        cost_to_go: The matrix P.
        delay: With a delay, the state is followed by the last `delay` actions, oldest first.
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

    def __call__(self, states: Floats) -> Floats:
        """The actions for (n, d) states."""
        actions = self.hold - wrapped(states - self.target, self.angles) @ self.gain.T
        return np.asarray(np.minimum(np.maximum(actions, self.low), self.high))

    def value(self, states: Floats) -> Floats:
        errors = wrapped(states - self.target, self.angles)
        return np.asarray(-((errors @ self.cost_to_go) * errors).sum(axis=1))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Floats, Any]:
        """As an agent. Given only the plant's state, it keeps its pending actions in the `state` that it returns."""
        states = np.atleast_2d(checks.floats("observation", observation))
        if not np.isfinite(states).all():
            raise InputError(f"An observation must be finite numbers, not {observation!r}.")
        pending = None
        if (missing := len(self.target) - states.shape[1]) and missing == self.delay * len(self.hold):
            if state is None and episode_start is None:
                raise InputError(
                    "With a delay, the controller needs its last actions. Begin with predict(observation, "
                    "episode_start=True), and then pass back the state that it returns."
                )
            idle = np.resize(np.clip(0.0, self.low, self.high), (len(states), missing))
            fresh = False if episode_start is None else np.reshape(episode_start, (-1, 1))
            pending = idle if state is None else np.where(fresh, idle, state)
            states = np.hstack([states, pending])
        elif missing:
            raise InputError(f"The controller takes {', '.join(self.names)}, not {states.shape[1]} numbers.")
        actions = self(states)
        memory = None if pending is None else np.hstack([pending[:, len(self.hold) :], actions])
        return actions if np.ndim(observation) > 1 else actions[0], memory

    def to_json(self) -> str:
        return json.dumps(self.describe(), indent=2) + "\n"

    def describe(self) -> dict[str, Any]:
        """Everything needed to run it elsewhere. A missing limit is null."""
        limits = {
            name: [value if np.isfinite(value) else None for value in getattr(self, name).tolist()]
            for name in ("low", "high")
        }
        return {
            "law": LAW,
            "state": list(self.names),
            **{name: getattr(self, name).tolist() for name in ("gain", "target", "hold")},
            **limits,
            "wrapped_angles": [self.names[index] for index in self.angles],
            "delay": self.delay,
            "poles": [{"real": pole.real, "imaginary": pole.imag} for pole in self.poles.astype(complex).tolist()],
        }


def lqr(
    simulator: LinearSimulator | tuple[Any, Any],
    Q: Any = None,
    R: Any = None,
    target: Any = None,
    *,
    limits: Any = None,
) -> Controller:
    """The regulator of a linear simulator, or of a pair (A, B).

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
    simulator = check_regulable(simulator)
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    low, high = _limits((space.low, space.high) if limits is None else limits, space.shape[0])
    state_scale, action_scale = _half_range(*simulator.bounds), _half_range(low, high)
    Q = _cost("Q", usual_state_cost(simulator, target) if Q is None else Q, len(state_scale), definite=False)
    R = _cost("R", action_scale**-2.0 if R is None else R, len(action_scale), definite=True)
    A, B = _with_queue(simulator.A, simulator.B, simulator.delay)
    gain, cost_to_go, poles = _riccati(A, B, np.pad(Q, (0, len(A) - len(Q))), R)
    rest, hold = _equilibrium(simulator, _goal(simulator, target), state_scale, action_scale)
    if ((hold < low) | (hold > high)).any():
        warnings.warn(
            f"Holding the target takes the action {hold.round(4).tolist()}, which is outside its limits.",
            DataWarning,
            stacklevel=2,
        )
    names = simulator.with_pending_actions().names or ()
    return Controller(
        gain,
        np.append(rest, np.tile(hold, simulator.delay)),
        hold,
        low,
        high,
        poles,
        cost_to_go,
        names,
        simulator.angles,
        simulator.delay,
    )


def check_regulable(simulator: object) -> LinearSimulator:
    if not isinstance(simulator, LinearSimulator):
        raise InputError(
            f"lqr needs a linear model, a LinearSimulator or (A, B), not {type(simulator).__name__}. "
            "Use rl.LinearSimulator.fit, or another planner."
        )
    if not isinstance(simulator.actions, spaces.Box):
        raise InputError(f"lqr needs continuous (Box) actions, not {simulator.actions}. Try learned-linear.")
    return simulator


def usual_state_cost(simulator: LinearSimulator, target: Any) -> Floats:
    """The diagonal of the default Q."""
    leeway = np.where(np.isnan(_goal(simulator, target)), 3.0, 0.2)
    return np.asarray(
        np.where(np.isfinite(np.subtract(*simulator.bounds)), leeway * _half_range(*simulator.bounds), 1) ** -2.0
    )


def _goal(simulator: LinearSimulator, target: Any) -> Floats:
    return simulator.target_state(np.zeros(simulator.dimension) if target is None else target)


def _limits(given: Any, size: int) -> tuple[Floats, Floats]:
    try:
        low, high = (np.full(size, side, float) for side in given)
        if (low <= high).all():
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"limits must be (low, high) for {size} action(s), with low below high, not {given!r}.")


def _half_range(low: Floats, high: Floats) -> Floats:
    return np.where(np.isfinite(high - low) & (high > low), (high - low) / 2, 1.0)


def _cost(name: str, given: Any, size: int, definite: bool) -> Floats:
    cost = checks.floats(name, given)
    if cost.shape not in ((), (1,), (size,), (size, size)) or not np.isfinite(cost).all():
        raise InputError(
            f"{name} must be a number, {size} numbers or a {size} x {size} matrix, not shape {cost.shape}."
        )
    cost = (cost + cost.T) / 2 if cost.ndim == 2 else np.diag(np.full(size, cost))
    least = np.linalg.eigvalsh(cost).min()
    if least <= 0 if definite else least < -1e-12 * np.abs(cost).max():
        raise InputError(
            f"{name} must be positive {'' if definite else 'semi'}definite, but has the eigenvalue {least:g}."
        )
    return np.asarray(cost)


def _with_queue(A: Floats, B: Floats, delay: int) -> tuple[Floats, Floats]:
    """The system whose state also holds the actions that have yet to arrive."""
    size, width = B.shape
    whole = np.eye(size + delay * width, size + (delay + 1) * width, width)
    whole[:size] = 0
    whole[:size, : size + width] = np.hstack([A, B])
    return whole[:, :-width], whole[:, -width:]


def _riccati(A: Floats, B: Floats, Q: Floats, R: Floats) -> tuple[Floats, Floats, Array]:
    from scipy.linalg import solve_discrete_are

    try:
        P = solve_discrete_are(A, B, Q, R)
        gain = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
        poles = np.linalg.eigvals(A - B @ gain)
        if np.abs(poles).max() < 1 - 1e-12:
            return np.asarray(gain), np.asarray(P), poles[np.argsort(-np.abs(poles), kind="stable")]
    except (np.linalg.LinAlgError, ValueError):
        pass
    raise Unstabilisable(
        "This system cannot be stabilised: it has a mode that does not die away, and that the actions do not reach "
        f"or Q does not weigh. The largest eigenvalue of A has size {np.abs(np.linalg.eigvals(A)).max():.4g}."
    )


def best_rest(simulator: LinearSimulator, seed: int) -> Floats | None:
    """The state that pays best among those that the actions can hold, or None if they all pay alike."""
    space, size, rng = simulator.actions, simulator.dimension, np.random.default_rng(seed)
    assert isinstance(space, spaces.Box)
    low, high = np.append(simulator.bounds[0], space.low), np.append(simulator.bounds[1], space.high)
    scale = _half_range(low, high)
    one, freedom = _resting_points(simulator, scale)
    middle = np.nan_to_num(low / scale + 1, neginf=0.0)
    points = (one + (middle + rng.uniform(-2, 2, (4000, len(scale))) - one) @ freedom @ freedom.T) * scale
    points = points[((points >= low) & (points <= high))[:, size:].all(axis=1)]
    if not len(points):
        return None
    rewards = simulator.without_noise()(points[:, :size], points[:, size:])[1]
    return points[rewards.argmax(), :size] if np.ptp(rewards) > 0 else None


def _resting_points(simulator: LinearSimulator, scale: Floats) -> tuple[Floats, Floats]:
    """One (state, action) at rest, in units of `scale`, and the directions in which it stays so."""
    from scipy.linalg import null_space

    size = simulator.dimension
    drift = np.hstack([simulator.A - np.eye(size), simulator.B]) * scale / scale[:size, None]
    return np.linalg.lstsq(drift, -simulator.offset / scale[:size], rcond=None)[0], null_space(drift)


def _equilibrium(
    simulator: LinearSimulator, goal: Floats, state_scale: Floats, action_scale: Floats
) -> tuple[Floats, Floats]:
    """The state and action with A s + B a + offset = s that come nearest to the goal's given coordinates."""
    size, given, scale = len(goal), ~np.isnan(goal), np.append(state_scale, action_scale)
    wanted = np.zeros(len(scale))
    wanted[:size] = wrapped(np.where(given, goal, 0.0), simulator.angles, simulator.dynamics.centre)
    one, freedom = _resting_points(simulator, scale)
    weights = np.append(np.where(given, 1.0, 1e-6), np.full(len(action_scale), 1e-6))
    point = (
        one + freedom @ np.linalg.lstsq(weights[:, None] * freedom, weights * (wanted / scale - one), rcond=None)[0]
    ) * scale
    if (np.abs(point - wanted)[:size] > 0.05 * state_scale)[given].any():
        warnings.warn(
            f"The model cannot rest at the target {goal.tolist()}, so the controller holds "
            f"{point[:size].round(4).tolist()}.",
            DataWarning,
            stacklevel=3,
        )
    return wrapped(point[:size], simulator.angles, np.nan_to_num(goal)), point[size:]
