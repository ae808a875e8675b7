"""An optimum that can be handed out: right, or refused.

A model is solved one component at a time where that pays, and otherwise in one piece. After that:

1. An answer that is not proved goes to elimination, which is slower, but which no slow chain can fool.
2. Values far smaller than the largest are solved again by themselves, so that they get their own ten digits.
3. Under a discount, the policy is led to any goal that is too far off to show in the values.
"""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, rows_behind, submodel
from rltoolkit.solvers.discounted import plateau, ties
from rltoolkit.solvers.discounted.contraction import solve_discounted
from rltoolkit.solvers.numerics.answer import Answer, Describe
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.dense import FEW_STATES
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import SMALL_MODEL
from rltoolkit.solvers.numerics.tolerance import TEN_DIGITS, Tolerance, largest
from rltoolkit.solvers.precise.arithmetic import FULL_BUDGET, SPARE_BUDGET, Budget
from rltoolkit.solvers.precise.iteration import solve_precisely
from rltoolkit.solvers.topological.walk import by_components
from rltoolkit.solvers.undiscounted import ceiling, loops, total
from rltoolkit.solvers.undiscounted.loops import Reduction

# Values are solved again only if they are this much smaller than the largest, so that each round gains digits.
_SMALLER = 1e-3
# Up to this much work a backup, decimals can nearly always settle an answer that is stable but has no proof.
_WORK_FOR_DECIMALS = 5000


def optimum(bellman: Bellman, tolerance: Tolerance, start: Floats, meter: Meter, describe: Describe) -> Answer:
    """The optimal values and policy of `bellman`'s model. `describe` names a state in an error."""
    answer = None
    if _may_come_apart(bellman):
        answer = _by_components(bellman.rows, bellman.discount, tolerance, start, meter, describe)
    if answer is None:
        answer = _in_one_piece(bellman, tolerance, start, meter, describe)
    if bellman.discount == 1 or (bellman.own_rows.is_dense and not plateau.may_have(bellman, answer)):
        return answer
    return toward_goals(bellman.rows, bellman.discount, answer, tolerance, meter)


def _may_come_apart(bellman: Bellman) -> bool:
    """Under a discount, a small model takes no time either way, and its own kernels take far less to compile."""
    if bellman.discount == 1:
        return True
    is_small = bellman.work < SMALL_MODEL or bellman.own_rows.states <= FEW_STATES
    return not (is_small or bellman.own_rows.is_dense or bellman.parallel_only)


def _by_components(
    rows: Rows, discount: float, tolerance: Tolerance, start: Floats, meter: Meter, describe: Describe
) -> Answer | None:
    """None if the model is better solved in one piece, or if the errors of its parts add up to too much."""

    def solve_part(part: Rows, states: Array, share: Tolerance, values: Floats) -> Answer:
        return _in_one_piece(Bellman(part, discount), share, values, meter, lambda state: describe(int(states[state])))

    answer = by_components(rows, discount, tolerance, start, meter, solve_part)
    if answer is None or answer.bound is None or answer.bound <= tolerance.absolute:
        return answer
    if answer.converged:
        return _with_small_values(rows, discount, answer, tolerance)
    return None


def _in_one_piece(bellman: Bellman, tolerance: Tolerance, start: Floats, meter: Meter, describe: Describe) -> Answer:
    if bellman.discount < 1:
        answer = solve_discounted(bellman, tolerance.absolute, start, meter)
        if answer.converged:
            return answer
        return _made_sure(bellman.rows, bellman.discount, answer, tolerance, meter)
    reduction = loops.reduce(bellman.rows, describe)
    if len(reduction.level):
        return finish_total(reduction, total.solve_total(reduction, tolerance, start, meter), tolerance, meter)
    rows = reduction.rows
    found = None
    if reduction.sources is not None:  # Without its free loops, it may come apart.
        found = _by_components(rows, 1.0, tolerance, start, meter, describe)
    if found is None and not rows.is_chain and meter.cap is None:
        found, start = _near_ceiling(reduction, tolerance, start, meter)
    if found is None:
        found = _made_sure(rows, 1.0, total.solve_total(reduction, tolerance, start, meter), tolerance, meter)
    return total.lifted(reduction, found, tolerance)


def _near_ceiling(
    reduction: Reduction, tolerance: Tolerance, start: Floats, meter: Meter
) -> tuple[Answer | None, Floats]:
    """The answer, if many states are all but sure of the best exit; and the values to go on from if not."""
    rows = reduction.rows
    top = ceiling.ceiling_of(rows)
    if top is None:
        return None, start

    def solve_rest(part: Rows, values: Floats) -> Answer:
        return optimum(Bellman(part, 1.0), tolerance.share(1 / 2), values, meter, str)

    guess = ceiling.hurried(rows, top, reduction.proper, tolerance, start, meter)
    return ceiling.below_ceiling(rows, top, guess, tolerance, meter, solve_rest), guess.values


def finish_discounted(bellman: Bellman, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    answer = _made_sure(bellman.rows, bellman.discount, answer, tolerance, meter)
    return toward_goals(bellman.rows, bellman.discount, answer, tolerance, meter)


def toward_goals(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    """The answer with a policy that does not wander when it could reach a goal. The same object if it did not."""
    if discount == 0 or not answer.converged or not answer.bound:
        return answer
    if rows.is_chain:
        return answer
    crossing, led = plateau.crossed(rows, discount, answer, meter)
    if tolerance.is_met(crossing.bound, crossing.values):
        answer = crossing
    return ties.broken(rows, discount, answer, tolerance, led)


def finish_total(reduction: Reduction, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    """From an answer for `reduction.rows`, the answer for the original model."""
    answer = _made_sure(reduction.rows, 1.0, answer, tolerance, meter)
    if len(reduction.level):  # Elimination compares only proper policies, and a level loop might do better.
        answer = replace(answer, bound=None)
    return total.lifted(reduction, answer, tolerance)


def _made_sure(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    if answer.bound is not None and answer.bound <= tolerance.absolute:
        return answer
    if tolerance.is_met(answer.bound, answer.values):
        answer = replace(answer, converged=True)
        if meter.spent:
            return answer
        return _with_small_values(rows, discount, answer, tolerance)
    if meter.spent or Tolerance(0.0, TEN_DIGITS).is_met(answer.bound, answer.values):
        return answer  # More digits would not fit in the floats that are handed out.
    return _by_elimination(rows, discount, answer, tolerance, meter)


def _by_elimination(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, meter: Meter) -> Answer:
    """The better of an unproved `answer` and what elimination makes of its policy."""
    budget = Budget(FULL_BUDGET, meter.tick)
    if answer.converged and rows.work > _WORK_FOR_DECIMALS:
        budget = Budget(SPARE_BUDGET, meter.tick)
    precise = solve_precisely(rows, discount, answer.policy, tolerance, budget)
    if precise is None and answer.bound is None and not answer.converged:
        raise InputError(
            f"Episodes last too long for iteration to find their values, and the {rows.states:,} states are too "
            "interconnected for elimination. Use a discount below 1, or a horizon."
        )
    if precise is not None and _is_better(precise, answer, tolerance):
        return precise
    return answer


def _is_better(precise: Answer, answer: Answer, tolerance: Tolerance) -> bool:
    if precise.converged:
        return True
    if answer.converged:
        return bool((precise.values - answer.values).max() > tolerance.allowed(answer.values))
    return precise.bound is not None or answer.bound is None


def _with_small_values(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance) -> Answer:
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
    policy[small] = rows_behind(rows, small, part.rows, inner.policy)
    if discount == 1:
        # A state that is worth nothing may rest in a free loop. The others have to end.
        policy = np.where(values == 0, policy, graph.made_to_end(rows, policy, answer.policy))
    # The error of the fixed values carries over, but does not grow.
    bound = answer.bound + inner.bound
    if tolerance.is_met(bound, values):
        return Answer(values, policy, bound, True)
    return answer
