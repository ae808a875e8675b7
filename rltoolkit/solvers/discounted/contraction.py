"""The optimum under a discount below 1, with a proof of its accuracy from MacQueen's bounds."""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.mdp.rows import Rows, follow
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.bounds import DOWN, ROUNDOFF, UP, advantages, interval
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search

# The shares of the tolerance that a search and a refinement may use up. The rest is for rounding.
_SEARCH_SHARE = 1 / 2
_REFINEMENT_SHARE = 1 / 4
# Stands in for a discount of 0 as a divisor.
_LEAST_DISCOUNT = 1e-9


def solve_discounted(bellman: Bellman, tolerance: float, start: Floats, meter: Meter) -> Answer:
    evaluator = Evaluator(bellman.discount, meter.tick)
    answer = _searched(bellman, tolerance, start, meter, evaluator)
    if answer.converged or meter.spent:
        return answer
    return refined(bellman, tolerance, answer, meter, evaluator)


def proved_by(bellman: Bellman, backup: Backup, tolerance: float) -> Answer:
    """The answer that one backup proves, with its values left as they are."""
    low, high = interval(bellman, backup)
    bound = max(high, -low)
    return Answer(backup.values, backup.policy, bound, bound <= tolerance)


def refined(
    bellman: Bellman, tolerance: float, answer: Answer, meter: Meter, evaluator: Evaluator | None = None
) -> Answer:
    """Iterative refinement, for when rounding in large values hides the last digits.

    The error of V is itself the optimum of a model with the same transitions, whose rewards are the
    advantages r + discount * P V - V. Those are small, so their rounding is too.
    """
    rows = bellman.rows
    discount = bellman.discount
    above = advantages(rows, discount, answer.values, UP)
    error_model = Bellman(rows._replace(rewards=above), discount)
    error = _searched(error_model, _REFINEMENT_SHARE * tolerance, np.zeros(rows.states), meter, evaluator)
    chain = follow(rows, error.policy)
    doubts = above[error.policy] - advantages(chain, discount, answer.values, DOWN)
    values = answer.values + error.values
    rounding = (
        _summed(chain._replace(rewards=doubts), discount, tolerance, evaluator) + 2 * ROUNDOFF * np.abs(values).max()
    )
    assert error.bound is not None and answer.bound is not None
    bound = float(error.bound + rounding)
    if bound < answer.bound:
        return Answer(values, error.policy, bound, bound <= tolerance)
    return answer


def _summed(chain: Rows, discount: float, tolerance: float, evaluator: Evaluator | None) -> float:
    """At least the largest value of a chain whose rewards are errors. One long row can have far more than the rest."""
    at_worst = float(chain.rewards.max()) / (1 - discount)
    if at_worst <= _REFINEMENT_SHARE * tolerance:
        return at_worst
    total = _searched(
        Bellman(chain, discount), _REFINEMENT_SHARE * tolerance, np.zeros(chain.states), Meter(), evaluator
    )
    assert total.bound is not None
    return min(at_worst, float(total.values.max()) + total.bound)


def _searched(bellman: Bellman, tolerance: float, start: Floats, meter: Meter, evaluator: Evaluator | None) -> Answer:
    discount = bellman.discount
    goal = _SEARCH_SHARE * tolerance * (1 - discount) / max(discount, _LEAST_DISCOUNT)
    backup = search(bellman, start, goal, meter, evaluator=evaluator)
    if bellman.parallel_only:
        backup = replace(backup, values=bellman.to_host(backup.values), policy=bellman.to_host(backup.policy))
    answer = proved_by(bellman, backup, tolerance)
    if answer.converged or bellman.may_end:
        return answer
    # With no end, the interval need not hold 0, and its middle is a better guess.
    low, high = interval(bellman, backup)
    bound = (high - low) / 2 + 4 * ROUNDOFF * max(high, -low)
    return Answer(backup.values + (low + high) / 2, backup.policy, bound, bound <= tolerance)
