"""The soft optimum with no horizon: found by Newton's method, then proved or refused."""

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.solvers.numerics.answer import Answer, Describe
from rltoolkit.solvers.numerics.bellman import LARGEST_VALUE, TOO_LARGE, Bellman, row_values
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import Tolerance, largest
from rltoolkit.solvers.optimum import optimum
from rltoolkit.solvers.soft import loops, proof
from rltoolkit.solvers.soft.backup import SoftBellman, softmax
from rltoolkit.solvers.soft.newton import newton

# The share of the tolerance that Newton's method may use up. The rest is for rounding.
_SEARCH_SHARE = 1 / 2


def soft_optimum(bellman: SoftBellman, tolerance: Tolerance, start: Floats, meter: Meter, describe: Describe) -> Answer:
    """The soft values of `bellman`'s model, and its likeliest actions. `describe` names a state in an error."""
    rows = bellman.rows
    if bellman.discount < 1:
        values, bound = _solved(bellman, tolerance, start, meter)
    else:
        values, bound = _total(bellman, tolerance, start, meter, describe)
    if not largest(values) < LARGEST_VALUE:
        raise InputError(TOO_LARGE)
    policy = softmax(rows, row_values(rows, bellman.discount, values), bellman.temperature).likeliest
    if bound < np.inf:
        return Answer(values, policy, bound, tolerance.is_met(bound, values))
    if meter.spent:
        return Answer(values, policy, None, False)
    raise InputError(
        "The soft values cannot be proved: episodes last too long for floating point. Use a discount below 1, "
        "or a horizon."
    )


def _solved(bellman: SoftBellman, tolerance: Tolerance, start: Floats, meter: Meter) -> tuple[Floats, float]:
    """The values and their bound."""
    values = newton(bellman, start, _SEARCH_SHARE * tolerance.absolute * (1 - bellman.discount), meter)
    bound = proof.error_bound(bellman, values, meter)
    if bound <= tolerance.absolute or meter.spent:
        return values, bound
    return min((values, bound), proof.refined(bellman, values, meter), key=lambda pair: pair[1])


def _total(
    bellman: SoftBellman, tolerance: Tolerance, start: Floats, meter: Meter, describe: Describe
) -> tuple[Floats, float]:
    """The same at discount 1. It starts from the plain optimum, which is from below, so that every policy ends."""
    part, states, values = loops.finite_part(bellman.rows, bellman.temperature, describe)
    if part is None:
        return values, 0.0
    plain = optimum(Bellman(part, 1.0), tolerance, start[states], Meter(), lambda state: describe(int(states[state])))
    values[states], bound = _solved(SoftBellman(part, 1.0, bellman.temperature), tolerance, plain.values, meter)
    return values, bound
