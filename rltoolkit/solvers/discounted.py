"""The optimum under a discount below 1, with a proof of its accuracy."""

from dataclasses import dataclass, replace

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp.rows import Rows, follow
from rltoolkit.solvers.numerics.bellman import ROUNDOFF, Backup, Bellman, advantages
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search


@dataclass(frozen=True)
class Answer:
    """Values within `bound` of the optimum, and a policy (of row numbers) within twice that.

    Values found `by_elimination` are also each right to a share of their own size, however small that is.
    """

    values: Floats
    policy: Array
    bound: float | None
    converged: bool
    by_elimination: bool = False


def solve_discounted(bellman: Bellman, tolerance: float, start: Floats, meter: Meter) -> Answer:
    answer = _attempt(bellman, tolerance, start, meter)
    return (
        answer if answer.converged or meter.spent else refined(bellman.rows, bellman.discount, tolerance, answer, meter)
    )


def as_it_stands(bellman: Bellman, backup: Backup, tolerance: float) -> Answer:
    """The answer that one backup proves, with its values left as they are."""
    low, high = bellman.interval(backup)
    bound = max(high, -low)
    return Answer(backup.values, backup.policy, bound, bound <= tolerance)


def refined(rows: Rows, discount: float, tolerance: float, answer: Answer, meter: Meter) -> Answer:
    """Iterative refinement, for when rounding in large values hides the last digits.

    The error of V is itself the optimum of a model with the same transitions, whose rewards are the
    advantages r + discount * P V - V. Those are small, so their rounding is too.
    """
    above = advantages(rows, discount, answer.values, 1.0)
    error = _attempt(Bellman(rows._replace(rewards=above), discount), tolerance / 4, np.zeros(rows.states), meter)
    below = advantages(follow(rows, error.policy), discount, answer.values, -1.0)
    values = answer.values + error.values
    assert error.bound is not None and answer.bound is not None
    slack = (above[error.policy] - below).max() / (1 - discount) + 2 * ROUNDOFF * np.abs(values).max()
    bound = float(error.bound + slack)
    return Answer(values, error.policy, bound, bound <= tolerance) if bound < answer.bound else answer


def _attempt(bellman: Bellman, tolerance: float, start: Floats, meter: Meter) -> Answer:
    discount = bellman.discount
    backup = search(bellman, start, 0.5 * tolerance * (1 - discount) / max(discount, 1e-9), meter)
    backup = replace(backup, values=bellman.to_host(backup.values), policy=bellman.to_host(backup.policy))
    answer = as_it_stands(bellman, backup, tolerance)
    if answer.converged or bellman.may_end:
        return answer
    low, high = bellman.interval(backup)
    bound = (high - low) / 2 + 4 * ROUNDOFF * max(high, -low)
    return Answer(backup.values + (low + high) / 2, backup.policy, bound, bound <= tolerance)
