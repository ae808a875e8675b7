"""One step of iterative LQR (Li and Todorov, 2004), within limits on the actions (Tassa and others, 2014).

Along a trajectory, the dynamics are taken as linear and the cost as quadratic. With F = [A, B] and z = [s, a], and a
cost to go of  v . ds + ds^T V ds / 2  from the next step,

    q = cost gradient + F^T v,    Q = cost Hessian + F^T V F
    da = k + K ds,    with  k = -Q_aa^-1 q_a  and  K = -Q_aa^-1 Q_as

An action that k would take past its limit is held there, and has no feedback.
"""

import math

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import kernel, subroutine
from rltoolkit.core.errors import InputError
from rltoolkit.planning.derivatives import evaluations, expand, semidefinite
from rltoolkit.planning.tail import Tail
from rltoolkit.simulation.simulator import Simulator

# Q_aa is damped by this share of its own diagonal, which keeps it invertible where actions repeat each other.
_DAMPING = 1e-6
# The radius of the differences, in half ranges. It is wide enough to round off a kink in the reward.
_RADIUS = 0.01
# A change of half an action's range costs this share of the plan's largest curvature, so that a step is never wild.
_TRUST = 1e-4
# The Hessians of a plan take at most about this many steps of the simulator. Past that, several times share one.
_STEPS_FOR_HESSIANS = 1000


def refinement(
    simulator: Simulator, states: Floats, actions: Floats, scale: Floats, tail: Tail | None
) -> tuple[Floats, Floats]:
    """The (n, H, k) steps and (n, H, k, d) gains for n trajectories. Both are 0 where it has none to offer.

    Args:
        states, actions: (n, H, d) and (n, H, k).
        scale: (d + k,) half the usual range of each coordinate and action.
        tail: The value of the state after the last action, or None for 0.
    """
    count, _, size = states.shape
    steps = np.zeros(actions.shape)
    gains = np.zeros((*actions.shape, size))
    try:
        last_states, jacobians, gradients, hessians = _along(simulator, np.concatenate([states, actions], 2), scale)
    except InputError:  # The plan runs along the edge of where the simulator is finite.
        return steps, gains
    last_gradients, last_hessians = np.zeros((count, size)), np.zeros((count, size, size))
    if tail is not None:
        last_gradients[:], last_hessians[:] = tail.cost_derivatives(last_states)
    curvatures = np.einsum("nhii,i->nhi", hessians, np.square(scale)) + np.abs(gradients) * scale
    trust = _TRUST * curvatures.max(axis=(1, 2))
    for action in range(size, len(scale)):
        hessians[:, :, action, action] += trust[:, None] / scale[action] ** 2
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    problems = (
        jacobians,
        gradients,
        hessians,
        last_gradients,
        last_hessians,
        space.low - actions,
        space.high - actions,
    )
    for arrays in zip(*map(np.ascontiguousarray, problems), steps, gains, strict=True):
        backward_pass(*arrays)
    return np.where(np.isfinite(steps), steps, 0), np.where(np.isfinite(gains), gains, 0)


def evaluations_along(horizon: int, width: int) -> int:
    """The steps of the simulator that refining one trajectory takes, in `width` coordinates of state and action."""
    stride = _stride(horizon, width)
    return horizon * (1 + 2 * width) + math.ceil(horizon / stride) * evaluations(width)


def _stride(horizon: int, width: int) -> int:
    return min(math.ceil(horizon * evaluations(width) / _STEPS_FOR_HESSIANS), horizon)


def _along(simulator: Simulator, points: Floats, scale: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """For (n, H, p) points: the last next states, the Jacobians, and the gradients and convex Hessians of the cost."""
    count, horizon, width = points.shape
    stride = _stride(horizon, width)
    with np.errstate(all="ignore"):
        local = expand(simulator, points.reshape(-1, width), _RADIUS * scale, with_pairs=stride == 1)
        costs = local.costs
        if stride > 1:
            costs = expand(simulator, points[:, ::stride].reshape(-1, width), _RADIUS * scale).costs
    hessians = 2 * semidefinite(costs, scale).reshape(count, -1, width, width)[:, np.arange(horizon) // stride]
    jacobians = local.jacobians.reshape(count, horizon, -1, width)
    return local.next_states[horizon - 1 :: horizon], jacobians, -local.gradients.reshape(points.shape), hessians


@kernel
def backward_pass(
    jacobians: Floats,
    gradients: Floats,
    hessians: Floats,
    last_gradient: Floats,
    last_hessian: Floats,
    room_below: Floats,
    room_above: Floats,
    steps: Floats,
    gains: Floats,
) -> None:
    """Fill in the (H, k) `steps` k and the (H, k, d) `gains` K.

    Args:
        jacobians, gradients, hessians: (H, d, p), (H, p) and (H, p, p), of the step and of its cost.
        last_gradient, last_hessian: Of the cost of the state after the last step.
        room_below, room_above: (H, k) how far each action may change. The first is at most 0.
    """
    horizon, size, width = jacobians.shape
    # The gradient rides along as a last row and column, so that one product carries both: z = [s, a, 1].
    value = np.zeros((size + 1, size + 1))
    _augment(last_hessian, last_gradient, value)
    transition = np.zeros((size + 1, width + 1))
    transition[size, width] = 1.0
    closed_loop = np.zeros((width + 1, size + 1))
    closed_loop[width, size] = 1.0
    for axis in range(size):
        closed_loop[axis, axis] = 1.0
    for time in range(horizon - 1, -1, -1):
        for row in range(size):
            for column in range(width):
                transition[row, column] = jacobians[time, row, column]
        q = _congruent(value, transition)
        _augment(hessians[time], gradients[time], q)
        _best_law(q, room_below[time], room_above[time], closed_loop)
        value = _congruent(q, closed_loop)
        for action in range(width - size):
            steps[time, action] = closed_loop[size + action, size]
            for axis in range(size):
                gains[time, action, axis] = closed_loop[size + action, axis]


@subroutine
def _augment(hessian: Floats, gradient: Floats, total: Floats) -> None:
    """Add [[hessian, gradient], [gradient^T, 0]] to `total`."""
    last = len(gradient)
    for row in range(last):
        total[row, last] += gradient[row]
        total[last, row] += gradient[row]
        for column in range(last):
            total[row, column] += hessian[row, column]


@subroutine
def _congruent(matrix: Floats, change: Floats) -> Floats:
    return change.T @ (matrix @ change)


@subroutine
def _best_law(q: Floats, room_below: Floats, room_above: Floats, closed_loop: Floats) -> None:
    """Set the rows [K, k] of `closed_loop`. Each action found past a limit is held, and the rest are solved again."""
    count = len(room_below)
    size = closed_loop.shape[1] - 1
    held = np.full(count, np.nan)
    system = np.empty((count, count + size + 1))  # [Q_aa, -Q_as, -q_a]
    for _ in range(count + 1):
        for row in range(count):
            is_free = np.isnan(held[row])
            for column in range(count):
                system[row, column] = q[size + row, size + column] * is_free
            for axis in range(size):
                system[row, count + axis] = -q[size + row, axis] * is_free
            system[row, row] = system[row, row] * (1 + _DAMPING) if is_free else 1.0
            system[row, -1] = -q[size + row, -1] if is_free else held[row]
        _eliminate(system)
        is_within = True
        for row in range(count):
            allowed = min(max(system[row, -1], room_below[row]), room_above[row])
            if allowed != system[row, -1] and np.isnan(held[row]):
                held[row] = allowed
                is_within = False
        if is_within:
            break
    for row in range(count):
        for column in range(size + 1):
            closed_loop[size + row, column] = system[row, count + column]


@subroutine
def _eliminate(system: Floats) -> None:
    """Gauss-Jordan, in place. Numba's own solver takes seconds to compile, and raises where this gives NaN."""
    for pivot in range(len(system)):
        divisor = system[pivot, pivot]
        for column in range(system.shape[1]):
            system[pivot, column] /= divisor
        for row in range(len(system)):
            share = system[row, pivot] * (row != pivot)
            for column in range(system.shape[1]):
                system[row, column] -= share * system[pivot, column]
