"""The optimum at discount 1, with a proof of its accuracy where one exists.

No contraction bounds the error here. A *clock* does: a positive W that runs down along the best actions.
If r + P V - V <= e (W - P W) on every row, then V + e W is above every policy's value. If
V - r - P V <= e (W - P W) on a policy's rows, that policy ends and earns at least V - e W.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from rltoolkit.arrays import Array, Floats
from rltoolkit.errors import InputError
from rltoolkit.finite import graph
from rltoolkit.finite.bellman import ROUNDOFF, Bellman, advantages, covering_rate
from rltoolkit.finite.discounted import Answer
from rltoolkit.finite.evaluation import Evaluator
from rltoolkit.finite.improvement import improvements
from rltoolkit.finite.loops import Reduction
from rltoolkit.finite.meter import Meter
from rltoolkit.finite.rows import Rows, follow
from rltoolkit.finite.search import search


def solve_total(reduction: Reduction, tolerance: float, start: Floats, meter: Meter) -> Answer:
    """The answer for `reduction.rows`."""
    rows, policy = reduction.rows, reduction.safe
    bellman = Bellman(rows, 1.0)
    if not len(reduction.level):  # On a level loop, sweeps can hold on to a value that no policy earns.
        backup = search(bellman, start, 0.0, meter, reduction.safe)
        start, policy = backup.values, backup.policy
        bound = _bound(rows, follow(rows, policy), start, _clocks(rows, start, policy), tolerance)
        if bound <= tolerance:
            return Answer(start, policy, bound, True)
        policy = graph.made_to_end(rows, policy, reduction.safe)
        if meter.spent:
            return Answer(start, policy, bound if bound < np.inf else None, False)
    last = deque(improvements(bellman, policy, meter, start), maxlen=1)[0]
    return judged(reduction, last.values, last.policy, not last.changes, tolerance, meter)


def judged(
    reduction: Reduction, values: Floats, policy: Array, stable: bool, tolerance: float, meter: Meter
) -> Answer:
    """What can be proved of a policy that ends, given its values. `stable`: no action improves on it."""
    rows, chain = reduction.rows, follow(reduction.rows, policy)
    bound = np.inf
    if not len(reduction.level):
        clocks = list(_clocks(rows, values, policy))
        bound = _bound(rows, chain, values, iter(clocks), tolerance)
        if bound > tolerance and not meter.spent:
            better = _refined(rows, values, policy, clocks, tolerance, meter)
            if better[2] < bound:
                values, policy, bound = better
    if bound <= tolerance:
        return Answer(values, policy, bound, True)
    if bound < np.inf:
        return Answer(values, policy, bound, False)
    # Nothing bounds the optimum, but it can still be proved that the policy earns these values.
    counting = chain._replace(rewards=np.ones(rows.states))
    steps = Evaluator(1.0, meter.tick).exactly(counting, counting.rewards)
    earned = steps.min() > 0 and _bound(chain, chain, values, iter([steps]), tolerance) <= tolerance
    return Answer(values, policy, None, bool(stable and earned))


def lifted(reduction: Reduction, answer: Answer, tolerance: float, name: Callable[[int], str]) -> Answer:
    """The answer for the original model."""
    values = reduction.lift_values(answer.values)
    tempting = reduction.level[values[reduction.level] < -tolerance]
    if len(tempting) and (answer.converged or np.isinf(values[tempting]).any()):
        raise InputError(
            f"At discount 1 the total reward is not defined: {name(tempting[0])} is on a loop whose gains and "
            "losses cancel, and going round it for ever may beat ending. Use a discount below 1 or a horizon."
        )
    return Answer(values, reduction.lift_policy(answer.policy), answer.bound, answer.converged)


def _bound(rows: Rows, chain: Rows, values: Floats, clocks: Iterator[Floats], tolerance: float) -> float:
    best = np.inf
    for clock in clocks:
        if clock.min() >= 0:
            rate = max(covering_rate(rows, values, clock, 1.0), covering_rate(chain, values, clock, -1.0))
            best = min(best, rate * float(clock.max()) if rate < np.inf else np.inf)
        if best <= tolerance:
            break
    return best


def _clocks(rows: Rows, values: Floats, policy: Array) -> Iterator[Floats]:
    """Candidates, cheapest first."""
    # Where every step costs, the cost still to come is a clock.
    yield 2 * max(values.max(), 0.0) - min(values.min(), 0.0) + 1e-300 - values
    # Otherwise, the most steps that the nearly best actions can take. The slight discount keeps that finite.
    gaps = advantages(rows, 1.0, values, 1.0)
    noise = max(gaps.max(), -gaps[policy].min())
    for slack in (1e3, 1e6):
        near = gaps >= -slack * noise
        counting = rows._replace(rewards=np.where(near, 1.0, -np.inf))
        yield search(Bellman(counting, 1 - 1e-12), np.zeros(rows.states), 0.05, Meter(30)).values


def _refined(
    rows: Rows, values: Floats, policy: Array, clocks: list[Floats], tolerance: float, meter: Meter
) -> tuple[Floats, Array, float]:
    """Solve for the error of the values, as `discounted.refined` does."""
    above = rows._replace(rewards=advantages(rows, 1.0, values, 1.0))
    error = search(Bellman(above, 1.0), np.zeros(rows.states), 0.0, Meter(20), policy)
    meter.tick()
    chain = follow(rows, error.policy)
    below = chain._replace(rewards=advantages(chain, 1.0, values, -1.0))
    values = values + error.values
    bound = _bound(above, below, error.values, iter(clocks), tolerance / 2)
    return values, error.policy, bound + 2 * ROUNDOFF * float(np.abs(values).max())
