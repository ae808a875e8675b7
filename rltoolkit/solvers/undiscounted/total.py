"""The optimum at discount 1, with a proof of its accuracy where one exists.

No contraction bounds the error here. A *clock* does: a positive W that runs down along the best actions.
If r + P V - V <= e (W - P W) on every row, then V + e W is above every policy's value. If
V - r - P V <= e (W - P W) on a policy's rows, that policy ends and earns at least V - e W.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np

from rltoolkit.core.arrays import Array, Floats, last
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, follow
from rltoolkit.solvers.discounted import Answer
from rltoolkit.solvers.numerics.bellman import ROUNDOFF, Backup, Bellman, advantages, covering_rate
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.improvement import improvements
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.undiscounted.loops import Reduction

# Where the best policy is too slow to end for its values to be computed, this discount finds a quicker one.
_SLIGHT_DISCOUNT = 1 - 1e-8


def solve_total(reduction: Reduction, tolerance: Tolerance, start: Floats, meter: Meter) -> Answer:
    """The answer for `reduction.rows`. Its policy is sure to end."""
    rows, policy = reduction.rows, reduction.safe
    bellman = Bellman(rows, 1.0)
    if not len(reduction.level):  # On a level loop, sweeps can hold on to a value that no policy earns.
        backup = search(bellman, start, 0.0, meter, reduction.safe)
        answer = _proved(rows, backup.values, backup.policy, tolerance.absolute, meter)
        if tolerance.is_met(answer.bound, answer.values):
            return answer
        start, policy = answer.values, graph.made_to_end(rows, answer.policy, reduction.safe)
        if meter.spent or rows.is_chain:
            return Answer(start, policy, answer.bound, False)
    final = last(improvements(bellman, policy, meter, start))
    return judged(reduction, final.values, final.policy, not final.changes, tolerance, meter)


def judged(
    reduction: Reduction, values: Floats, policy: Array, stable: bool, tolerance: Tolerance, meter: Meter
) -> Answer:
    """What can be proved of a policy that ends, given its values. `stable`: no action improves on it."""
    rows = reduction.rows
    if not len(reduction.level):
        answer = _proved(rows, values, policy, tolerance.absolute, meter)
        if answer.bound is not None:
            return answer
    # Nothing bounds the optimum, but it can still be proved that the policy earns these values.
    chain = follow(rows, policy)
    earned = tolerance.is_met(_bound(chain, chain, values, _steps(chain, meter)), values)
    if earned or meter.spent or rows.is_chain:
        return Answer(values, policy, None, stable and earned)
    quicker = search(Bellman(rows, _SLIGHT_DISCOUNT), np.zeros(rows.states), 0.0, Meter(200))
    return Answer(quicker.values, graph.made_to_end(rows, quicker.policy, reduction.safe), None, False)


def lifted(reduction: Reduction, answer: Answer, tolerance: float, name: Callable[[int], str]) -> Answer:
    """The answer for the original model."""
    values = reduction.lift_values(answer.values)
    tempting = reduction.level[values[reduction.level] < -tolerance]
    if len(tempting) and (answer.converged or np.isinf(values[tempting]).any()):
        raise InputError(
            f"At discount 1 the total reward is not defined: {name(tempting[0])} is on a loop whose gains and "
            "losses cancel, and going round it for ever may beat ending. Use a discount below 1 or a horizon."
        )
    return replace(answer, values=values, policy=reduction.lift_policy(answer.policy))


def _proved(rows: Rows, values: Floats, policy: Array, tolerance: float, meter: Meter) -> Answer:
    """The best bound that any clock gives, refining the values as `discounted.refined` does if that helps."""
    chain, best, refinement = follow(rows, policy), (np.inf, values, policy), None
    for clock in _clocks(rows, chain, values, policy, meter):
        bound = _bound(rows, chain, values, clock)
        best = min(best, (bound, values, policy), key=itemgetter(0))
        if tolerance < bound < np.inf and not meter.spent:
            above, below, error = refinement = refinement or _error_of(rows, values, policy, meter)
            bound = _bound(above, below, error.values, clock) + 4 * ROUNDOFF * float(np.abs(values).max())
            best = min(best, (bound, values + error.values, error.policy), key=itemgetter(0))
        if best[0] <= tolerance:
            break
    return Answer(best[1], best[2], best[0] if best[0] < np.inf else None, best[0] <= tolerance)


def _bound(rows: Rows, chain: Rows, values: Floats, clock: Floats) -> float:
    if not clock.min() >= 0:
        return np.inf
    rate = max(covering_rate(rows, values, clock, 1.0), covering_rate(chain, values, clock, -1.0))
    return rate * float(clock.max()) if rate < np.inf else np.inf


def _clocks(rows: Rows, chain: Rows, values: Floats, policy: Array, meter: Meter) -> Iterator[Floats]:
    """Candidates, cheapest first."""
    # Where every step costs, the cost still to come is a clock.
    yield 2 * max(values.max(), 0.0) - min(values.min(), 0.0) + 1e-300 - values
    if len(graph.can_end(chain)) < rows.states:
        return
    # Otherwise, the most steps that the nearly best actions can take. The slight discount keeps that finite.
    gaps, steps = advantages(rows, 1.0, values, 1.0), _steps(chain, meter)
    noise = max(gaps.max(), -gaps[policy].min())
    for slack in (1e3, 1e6):
        counting = rows._replace(rewards=np.where(gaps >= -slack * noise, 1.0, -np.inf))
        yield search(Bellman(counting, 1 - 1e-12), steps, 0.05, Meter(30)).values


def _steps(chain: Rows, meter: Meter) -> Floats:
    return Evaluator(1.0, meter.tick).steps(chain)


def _error_of(rows: Rows, values: Floats, policy: Array, meter: Meter) -> tuple[Rows, Rows, Backup]:
    """The model whose optimum is the error of `values`, rounded up; its best chain, rounded down; and that optimum."""
    above = rows._replace(rewards=advantages(rows, 1.0, values, 1.0))
    goal = 1e-5 * float(np.abs(above.rewards[policy]).max())
    start = Evaluator(1.0, meter.tick).solve(follow(above, policy), np.zeros(rows.states), goal, goal)
    error = search(Bellman(above, 1.0), start, 2 * goal, Meter(20), policy)
    chain = follow(rows, error.policy)
    return above, chain._replace(rewards=advantages(chain, 1.0, values, -1.0)), error
