"""Bounding the error of values V at discount 1, where T is no contraction.

A *Lyapunov function* does it: a positive W that falls, on average, along the best actions. For some e >= 0:

- If  r + P V - V <= e (W - P W)  on every row, then V + e W is above every policy's value.
- If  V - r - P V <= e (W - P W)  on a policy's rows, that policy is proper and earns at least V - e W.

So the error is at most e * max W.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, follow
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.bounds import DOWN, ROUNDOFF, UP, advantages, covering_rate
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search

# Keeps W above 0 where every value is 0.
_LEAST_HEIGHT = 1e-300
# An action counts as nearly best if it loses at most this many times the residual: first the one, then the other.
_SLACKS = (1e3, 1e6)
# The nearly best actions may never end, and this discount keeps their count of steps finite.
_COUNTING_DISCOUNT = 1 - 1e-12
# Past this count, the discount is all that makes it fall.
_MOST_STEPS = 5e11
# W need only fall by most of a step at each step, so that count can be this rough, and is cut short.
_COUNTING_RESIDUAL = 0.05
_COUNTING_BACKUPS = 30
# A refinement leaves this share of the residual, and is cut short too.
_REFINEMENT_SHARE = 1e-5
_REFINEMENT_BACKUPS = 20


class _Refinement(NamedTuple):
    """The model whose optimum is the error of V, rounded up; its best chain, rounded down; and that optimum."""

    above: Rows
    below: Rows
    error: Backup


def proved(rows: Rows, values: Floats, policy: Array, tolerance: float, meter: Meter, evaluator: Evaluator) -> Answer:
    """The answer with the least bound that any candidate for W gives, with its values refined if that helps."""
    chain = follow(rows, policy)
    best = Answer(values, policy, None, False)
    least = np.inf
    refinement = None
    for lyapunov in _candidates(rows, chain, values, policy, evaluator):
        bound = _bound(rows, chain, values, lyapunov)
        if bound < least:
            least = bound
            best = Answer(values, policy, bound, bound <= tolerance)
        if tolerance < bound < np.inf and not meter.spent:
            refinement = refinement or _refinement(rows, values, policy, evaluator)
            above, below, error = refinement
            bound = _bound(above, below, error.values, lyapunov) + 4 * ROUNDOFF * float(np.abs(values).max())
            if bound < least:
                least = bound
                best = Answer(values + error.values, error.policy, bound, bound <= tolerance)
        if best.converged:
            break
    return best


def chain_bound(chain: Rows, values: Floats, meter: Meter) -> float:
    """The most that `values` can be from those of a chain, or inf. W is the mean number of steps to the end."""
    return _bound(chain, chain, values, Evaluator(1.0, meter.tick).steps(chain))


def _bound(rows: Rows, chain: Rows, values: Floats, lyapunov: Floats) -> float:
    """e * max W, or inf if there is no such e."""
    if not lyapunov.min() >= 0:
        return np.inf
    rate = max(covering_rate(rows, values, lyapunov, UP), covering_rate(chain, values, lyapunov, DOWN))
    if not rate < np.inf:
        return np.inf
    return rate * float(lyapunov.max())


def _candidates(rows: Rows, chain: Rows, values: Floats, policy: Array, evaluator: Evaluator) -> Iterator[Floats]:
    """Candidates for W, cheapest first."""
    # Where every step costs, the cost still to come is one, once it is raised above 0.
    yield 2 * max(values.max(), 0.0) - min(values.min(), 0.0) + _LEAST_HEIGHT - values
    if len(graph.can_end(chain)) < rows.states:
        return
    # Otherwise, the most steps that the nearly best actions can take.
    gaps = advantages(rows, 1.0, values, UP)
    residual = max(gaps.max(), -gaps[policy].min())
    steps = evaluator.steps(chain)
    for slack in _SLACKS:
        counting = rows._replace(rewards=np.where(gaps >= -slack * residual, 1.0, -np.inf))
        bellman = Bellman(counting, _COUNTING_DISCOUNT)
        counts = search(bellman, steps, _COUNTING_RESIDUAL, Meter(_COUNTING_BACKUPS), highest=_MOST_STEPS).values
        if counts.max() > _MOST_STEPS:
            return
        yield counts


def _refinement(rows: Rows, values: Floats, policy: Array, evaluator: Evaluator) -> _Refinement:
    """Iterative refinement, as in `contraction.refined`."""
    above = rows._replace(rewards=advantages(rows, 1.0, values, UP))
    goal = _REFINEMENT_SHARE * float(np.abs(above.rewards[policy]).max())
    start = evaluator.solve(follow(above, policy), np.zeros(rows.states), goal, goal)
    error = search(Bellman(above, 1.0), start, 2 * goal, Meter(_REFINEMENT_BACKUPS), policy, evaluator=evaluator)
    chain = follow(rows, error.policy)
    below = chain._replace(rewards=advantages(chain, 1.0, values, DOWN))
    return _Refinement(above, below, error)
