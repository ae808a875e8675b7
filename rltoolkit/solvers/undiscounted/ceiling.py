"""Setting aside the states that are all but sure of the best that any policy can get.

Where only ending pays, as when the value is a probability of success, no state is worth more than the best exit: the
*ceiling*. A state in which some policy comes within e of it is solved to within e. That matters on a wide and safe
plain, where ever slower policies gain ever less, and where no Lyapunov function can be found in floats. The other
states are solved with those held fixed, which adds no more than e to their error.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, follow, rows_behind, submodel
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.bounds import ROUNDING_OF_BOUND
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.precise.arithmetic import FULL_BUDGET, Arithmetic, Budget, OutOfRange, TooCostly
from rltoolkit.solvers.precise.elimination import ChainValues, eliminate
from rltoolkit.solvers.topological.certain import exits_of

# Solves a model, from some values.
SolveRest: TypeAlias = Callable[[Rows, Floats], Answer]

# e is this share of the tolerance.
_NEAR = 1 / 4
# Each step costs this share of e in the search for a policy, so that it takes no longer than it must.
_STEP_COST = 1e-6
# Fewer than this share of the states are not worth setting aside.
_LEAST_SHARE = 0.1


def ceiling_of(rows: Rows) -> float | None:
    """None if a step that cannot end may gain, or if no exit does."""
    exits = exits_of(rows._replace(ending=rows.ending_probabilities()))
    if exits.best_step > 0 or not 0 < exits.best < np.inf:
        return None
    return exits.best * (1 + ROUNDING_OF_BOUND)


def hurried(rows: Rows, ceiling: float, proper: Array, tolerance: Tolerance, start: Floats, meter: Meter) -> Backup:
    """About the optimum when each step has a slight cost, with a policy that is sure to end."""
    cost = _STEP_COST * _near(ceiling, tolerance)
    backup = search(Bellman(rows._replace(rewards=rows.rewards - cost), 1.0), start, cost, meter, proper)
    return replace(backup, policy=graph.made_to_end(rows, backup.policy, proper))


def below_ceiling(
    rows: Rows, ceiling: float, guess: Backup, tolerance: Tolerance, meter: Meter, solve_rest: SolveRest
) -> Answer | None:
    """The answer from a `hurried` guess, or None if few states are near the ceiling, or if it falls short."""
    near = _near(ceiling, tolerance)
    if np.mean(guess.values >= ceiling - near) < _LEAST_SHARE:
        return None
    policy = guess.policy
    earned = _earned(rows, policy, meter)
    if earned is None:
        return None
    rest = np.flatnonzero(earned.values < ceiling - near)
    if len(rest) > (1 - _LEAST_SHARE) * rows.states:
        return None

    upper = np.full(rows.states, ceiling)
    is_proved = True
    if len(rest):
        part = submodel(rows, 1.0, rest, earned.values)
        inner = solve_rest(part, earned.values[rest])
        is_proved = inner.bound is not None
        rounding = Bellman(part, 1.0).precision * ceiling  # Of the sums that make the part
        upper[rest] = np.minimum(inner.values + (inner.bound or 0.0) + near + rounding, ceiling)
        improved = policy.copy()
        improved[rest] = rows_behind(rows, rest, part, inner.policy)
        policy = graph.made_to_end(rows, improved, policy)
        earned = _earned(rows, policy, meter)
        if earned is None or not (is_proved or inner.converged):
            return None
    bound = float((upper - earned.values).max() + earned.errors.max())
    if not tolerance.is_met(bound, earned.values):
        return None
    return Answer(earned.values, policy, bound if is_proved else None, True)


def _near(ceiling: float, tolerance: Tolerance) -> float:
    return _NEAR * tolerance.allowed(np.array([ceiling]))


def _earned(rows: Rows, policy: Array, meter: Meter) -> ChainValues | None:
    floats = Arithmetic()
    try:
        with floats.context():
            return eliminate(follow(rows, policy), 0.0, floats, Budget(FULL_BUDGET, meter.tick))
    except (OutOfRange, TooCostly):
        return None
