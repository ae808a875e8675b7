"""From the iterative methods' answer to one that can be handed out: right, or refused.

1. An answer that is not proved goes to elimination, which is slower, but which no slow chain can fool.
2. Values far smaller than the largest are solved again by themselves, so that they get their own ten digits.
3. Under a discount, the policy is led across any plateau.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, submodel
from rltoolkit.solvers import plateau
from rltoolkit.solvers.discounted import Answer, solve_discounted
from rltoolkit.solvers.numerics.arithmetic import FULL_BUDGET, SPARE_BUDGET, Budget
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.precise import solve_precisely
from rltoolkit.solvers.numerics.tolerance import TEN_DIGITS, Tolerance, largest
from rltoolkit.solvers.undiscounted import loops, total
from rltoolkit.solvers.undiscounted.loops import Reduction

Describe = Callable[[int], str]

# Values are solved again only if they are this much smaller than the largest, so that each round gains digits.
_SMALLER = 1e-3
# Up to this much work a backup, decimals can nearly always settle an answer that is stable but has no proof.
_SMALL_MODEL = 5000


def optimum(bellman: Bellman, tolerance: Tolerance, start: Floats, meter: Meter, describe: Describe) -> Answer:
    """The optimal values and policy of `bellman`'s model. `describe` names a state in an error."""
    if bellman.discount < 1:
        answer = solve_discounted(bellman, tolerance.absolute, start, meter)
        return finish_discounted(bellman.rows, bellman.discount, answer, tolerance, meter)
    reduction = loops.reduce(bellman.rows, describe)
    answer = total.solve_total(reduction, tolerance, start, meter)
    return finish_total(reduction, answer, tolerance, meter, describe)


def finish_discounted(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    answer = _made_sure(rows, discount, answer, tolerance, meter)
    crossing = plateau.toward_goals(rows, discount, answer, meter)
    return crossing if crossing is answer or tolerance.is_met(crossing.bound, crossing.values) else answer


def finish_total(
    reduction: Reduction, answer: Answer, tolerance: Tolerance, meter: Meter, describe: Describe
) -> Answer:
    """From an answer for `reduction.rows`, the answer for the original model."""
    # Elimination compares only policies that end, so it proves nothing where a level loop might do better.
    if not (answer.converged and len(reduction.level)):
        answer = _made_sure(reduction.rows, 1.0, answer, tolerance, meter)
    if len(reduction.level):
        answer = replace(answer, bound=None)
    return total.lifted(reduction, answer, tolerance.absolute, describe)


def _made_sure(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    if answer.bound is not None and answer.bound <= tolerance.absolute:
        return answer
    if tolerance.is_met(answer.bound, answer.values):
        answer = replace(answer, converged=True)
        return answer if meter.spent else _with_small_values(rows, discount, answer, tolerance, meter)
    if meter.spent or Tolerance(0.0, TEN_DIGITS).is_met(answer.bound, answer.values):
        return answer  # More digits would not fit in the floats that are handed out.

    spare = answer.converged and rows.work > _SMALL_MODEL
    budget = Budget(SPARE_BUDGET if spare else FULL_BUDGET, meter.tick)
    precise = solve_precisely(rows, discount, answer.policy, tolerance, budget)
    if precise is None and answer.bound is None and not answer.converged:
        raise InputError(
            f"Episodes last too long for iteration to find their values, and the {rows.states:,} states are too "
            "interconnected for elimination. Use a discount below 1, or a horizon."
        )
    if precise is None:
        return answer
    if precise.converged:
        return precise
    if answer.converged:
        was_beaten = (precise.values - answer.values).max() > tolerance.allowed(answer.values)
        return precise if was_beaten else answer
    return answer if precise.bound is None and answer.bound is not None else precise


def _with_small_values(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    """Solve the states whose values are lost under the error of the largest, with the others' held fixed."""
    assert answer.bound is not None
    limit = min(answer.bound / tolerance.relative, _SMALLER * largest(answer.values))
    small = np.flatnonzero(np.abs(answer.values) < limit)
    if not len(small):
        return answer
    part = Bellman(submodel(rows, discount, small, answer.values), discount)
    inner = optimum(part, tolerance, np.zeros(len(small)), Meter(), str)
    if inner.bound is None:
        return answer
    values = answer.values.copy()
    values[small] = inner.values
    policy = answer.policy.copy()
    policy[small] = rows.first[small] + (inner.policy - part.rows.first[:-1])
    if discount == 1:
        policy = graph.made_to_end(rows, policy, answer.policy)
    # The error of the fixed values carries over, but does not grow.
    bound = answer.bound + inner.bound
    return Answer(values, policy, bound, True) if tolerance.is_met(bound, values) else answer
