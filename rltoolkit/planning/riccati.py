"""The best linear feedback for a quadratic cost.

For s' = A s + B a and a cost of s^T Q s + 2 s^T N a + a^T R a a step, the best action is a = -K s, where
K = (R + B^T P B)^-1 (B^T P A + N^T) and P solves the discrete Riccati equation.
"""

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.learning.failures import Unstabilisable
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.planning.controller import Controller

# A pole may be out by this much through rounding alone.
_ROUNDING = 1e-12


def riccati(A: Floats, B: Floats, Q: Floats, R: Floats, N: Floats | None = None) -> tuple[Floats, Floats, Array]:
    """K, P, and the poles of A - B K, largest first."""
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


def scaled_riccati(
    A: Floats, B: Floats, Q: Floats, R: Floats, state_scale: Floats, action_scale: Floats, N: Floats | None = None
) -> tuple[Floats, Floats, Array]:
    """The same, solved with each coordinate in its scale, so that units do not matter."""
    of_states = np.outer(state_scale, state_scale)
    Q = Q * of_states
    R = R * np.outer(action_scale, action_scale)
    unit = max(np.abs(Q).max(), np.abs(R).max())
    if N is not None:
        N = N * np.outer(state_scale, action_scale) / unit
    A = A * state_scale / state_scale[:, None]
    gain, cost_to_go, poles = riccati(A, B * action_scale / state_scale[:, None], Q / unit, R / unit, N)
    return gain * action_scale[:, None] / state_scale, unit * cost_to_go / of_states, poles


def regulator_about(
    linear: LinearSimulator,
    point: Floats,
    cost: Floats,
    scale: Floats,
    discount: float,
    limits: tuple[Floats, Floats] | None = None,
) -> Controller:
    """The regulator that holds a (p,) equilibrium [s, a], at a discounted cost of dz^T cost dz for a move dz from it.

    Discounting is the same as shrinking A and B by the square root of the discount.
    """
    size = linear.dimension
    space = linear.actions
    assert isinstance(space, spaces.Box)
    shrink = np.sqrt(discount)
    cost = (cost + cost.T) / 2
    Q, R, N = cost[:size, :size], cost[size:, size:], cost[:size, size:]
    gain, cost_to_go, poles = scaled_riccati(shrink * linear.A, shrink * linear.B, Q, R, scale[:size], scale[size:], N)
    low, high = limits or (space.low.astype(float), space.high.astype(float))
    return Controller(
        gain,
        point[:size],
        point[size:],
        low,
        high,
        poles / shrink,
        cost_to_go,
        linear.names or (),
        linear.angles,
        state_of=linear.state_of,
    )
