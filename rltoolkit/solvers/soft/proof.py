"""How far values V can be from the soft optimum, with rounding at its worst.

Under a discount, T is a contraction, so the error is at most  max |T V - V| / (1 - discount).

At discount 1, where every loop loses, any U with T U <= U is above the optimum, and any L with T L >= L is below it.
They are sought as V + e W and V - e W, where W is the mean number of steps to the end, and then checked.
"""

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.solvers.numerics.bounds import DOWN, ROUNDING_OF_BOUND, ROUNDOFF, UP
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.soft.backup import SoftBellman
from rltoolkit.solvers.soft.newton import newton, softmax_chain

# e is this many times the residual, which leaves room for the errors of W and of the check.
_SLACK = 4
# Newton's method takes at most this many steps to mend an upper limit.
_MENDING_STEPS = 20
# Refinement aims at this share of the residual that it starts from.
_REFINEMENT_SHARE = 1e-6


def error_bound(bellman: SoftBellman, values: Floats, meter: Meter) -> float:
    """The most that `values` are from the optimum, or inf if there is no proof."""
    return _bound(bellman, bellman, values, meter)


def refined(bellman: SoftBellman, values: Floats, meter: Meter) -> tuple[Floats, float]:
    """Better values and their bound, where rounding in large values hid the last digits.

    The error of V is itself the soft optimum of a model whose rewards are the advantages, which are small.
    """
    above = bellman.shaped(values, UP)
    goal = _REFINEMENT_SHARE * float(np.abs(bellman.residuals(values, UP)).max())
    error = newton(above, np.zeros(len(values)), goal, meter)
    bound = _bound(above, bellman.shaped(values, DOWN), error, meter)
    return values + error, bound + 2 * ROUNDOFF * float(np.abs(values).max())


def _bound(above: SoftBellman, below: SoftBellman, values: Floats, meter: Meter) -> float:
    """For an operator that lies between `below` and `above`."""
    residual = float(max(above.residuals(values, UP).max(), -below.residuals(values, DOWN).min()))
    if above.discount < 1:
        return residual / (1 - above.discount) * (1 + ROUNDING_OF_BOUND)
    return _total_bound(above.shaped(values, UP), below.shaped(values, DOWN), _SLACK * residual, meter)


def _total_bound(above: SoftBellman, below: SoftBellman, slack: float, meter: Meter) -> float:
    """The most that an optimum between those of `below` and `above` can be from 0. `slack` is e."""
    above(np.zeros(above.rows.states))
    margins = slack * Evaluator(1.0, meter.tick).steps(softmax_chain(above))
    if not below.residuals(-margins, DOWN).min() >= 0:
        return np.inf
    upper = margins
    if not above.residuals(upper, UP).max() <= 0 and not meter.spent:
        # Among actions that are all but tied, some take longer than the policy does. This pays e for each such step.
        upper = newton(above.paying(above.rows.rewards + slack), upper, slack / _SLACK, Meter(_MENDING_STEPS))
    if not above.residuals(upper, UP).max() <= 0:
        return np.inf
    return float(max(upper.max(), margins.max()))
