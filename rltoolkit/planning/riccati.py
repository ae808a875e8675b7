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
    gain, cost_to_go, poles = riccati(A, B, scaled[:size, :size], scaled[size:, size:], scaled[:size, size:])
    low, high = limits or (space.low.astype(float), space.high.astype(float))
    return Controller(
        gain * action_scale[:, None] / state_scale,
        point[:size],
        point[size:],
        low,
        high,
        poles / shrink,
        unit * cost_to_go / np.outer(state_scale, state_scale),
        linear.names or (),
        linear.angles,
        state_of=linear.state_of,
    )
