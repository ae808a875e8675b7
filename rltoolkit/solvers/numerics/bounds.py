"""What a backup proves about the distance to the optimum, with rounding at its worst.

If T V - V lies in [low, high] and every row sums to 1, then both the optimum and the value of the greedy
policy lie in T V + [low, high] * discount / (1 - discount) (MacQueen's bounds). Rows that may end the
episode widen that interval to include 0.
"""

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import in_parallel
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.numerics.bellman import Backup, Bellman

ROUNDOFF = kernels.ROUNDOFF
# Covers the rounding of the few operations that work out a bound.
ROUNDING_OF_BOUND = 8 * ROUNDOFF
# Directions in which to round.
UP = 1.0
NEAREST = 0.0
DOWN = -1.0
# Sweeps to wait for a halving, beyond those that the discount accounts for.
_SPARE_SWEEPS = 10
# If halving the residual takes longer than this, and than value takes to cross the model, sweeps would never finish.
_LONGEST_WAIT = 20_000


def interval(bellman: Bellman, backup: Backup) -> tuple[float, float]:
    """Limits on (optimum - backup.values), and on the same for the greedy policy. Needs a discount below 1."""
    low = backup.low - backup.rounding
    high = backup.high + backup.rounding
    if bellman.may_end:
        low = min(low, 0.0)
        high = max(high, 0.0)
    future = bellman.discount / (1 - bellman.discount)
    margin = backup.rounding + ROUNDING_OF_BOUND * future * max(high, -low)
    return future * low - margin, future * high + margin


def policy_bound(discount: float, backup: Backup, policy_residual: float) -> float:
    """The most that V is from the optimum and from a policy's values, given T V and max |r + discount * P V - V|."""
    residual = max(backup.residual, policy_residual) + backup.rounding
    return residual / (1 - discount) * (1 + ROUNDING_OF_BOUND)


def sweeps_to_wait(bellman: Bellman) -> float:
    """Sweeps that fail to halve the residual for this long are left with only rounding, or are hopelessly slow."""
    halving_time = _SPARE_SWEEPS + 2 / (1 - bellman.discount)
    return min(halving_time, _LONGEST_WAIT + bellman.rows.states)


def advantages(rows: Rows, discount: float, values: Floats, direction: float) -> Floats:
    """r + discount * P V - V for every row, moved in `direction` by its worst rounding error.

    It sums differences of values, so the error scales with the rewards, not with the far larger values.
    """
    result = np.empty(len(rows.rewards))
    in_parallel(kernels.advantages, rows.states, rows.work, rows, discount, values, direction, result)
    return result


def covering_rate(rows: Rows, values: Floats, lyapunov: Floats, sign: float) -> float:
    """The least e >= 0 with sign * (r + P V - V) <= e * (W - P W) on every row, or else inf. W is `lyapunov`.

    With sign -1, W must also fall along every row, which proves that the rows end.
    """
    parts = in_parallel(kernels.covering_rates, rows.states, rows.work, rows, values, lyapunov, sign)
    least = max(part[0] for part in parts) * (1 + ROUNDING_OF_BOUND)
    most = min(part[1] for part in parts) * (1 - ROUNDING_OF_BOUND)
    if least <= most:
        return least
    return np.inf
