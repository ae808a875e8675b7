"""The optimum of one component, inside one kernel: Gauss-Seidel sweeps, and where those are slow, policy iteration.

Its states are in the order of the depth-first search, so one sweep carries value along every path that closes no
cycle. A sweep is also the step that improves the policy. Nothing here is trusted: `cyclic.py` proves the result.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, signed, subroutine, unsigned
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import elimination
from rltoolkit.solvers.topological.acyclic import LARGEST_SETTLED

# A change of this share of the largest value may be nothing but rounding.
ROUNDING = 1e-15
# Sweeps are quick while each shrinks the largest change by this factor.
_QUICK = 0.4
# Where elimination costs too much, they go on while each shrinks it by this one.
_SLOW = 0.8
# An elimination may take this many times the work of a sweep, and this much more.
_ALLOWED_SWEEPS = 30
_ALLOWED_WORK = 50_000
# Between two eliminations, sweeps do this share of the work of the first.
_SWEEP_SHARE = 3.0
# The sweeps before the first elimination.
_FIRST_SWEEPS = 12
# A kernel cannot be interrupted, so the later sweeps stop after this much work: a few seconds'.
_MOST_WORK = 2_000_000_000
GAVE_UP = -1


@subroutine
def iterate(part: Rows, values: Floats, policy: Array, least_rise: float, changes: Floats) -> int:
    """Improve `values` and `policy` in place, until a sweep changes them only by rounding.

    It also stops once none rises by `least_rise`. Returns the sweeps, or `GAVE_UP`. There is one at most for each of
    the `changes`, which it raises to its own largest change.
    """
    work = signed(part.indptr[len(part.rewards)]) + 2 * len(part.rewards)
    solved = np.empty((len(values), 3))
    last_change = np.inf
    next_elimination = float(_FIRST_SWEEPS)
    is_exact = is_trapped = False
    for sweeps in range(1, min(len(changes), _FIRST_SWEEPS + _MOST_WORK // work) + 1):
        rise, change, size, switches = sweep(part, values, policy)
        if not size < LARGEST_SETTLED:
            break
        changes[sweeps - 1] = max(changes[sweeps - 1], change)
        if change <= ROUNDING * size or rise < least_rise or (is_exact and not switches):
            return sweeps
        if next_elimination == np.inf and change > _SLOW * last_change:
            break
        is_exact = (is_trapped or change > _QUICK * last_change) and sweeps >= next_elimination
        last_change = change
        if is_exact:
            cost = elimination.solve_directly(part, policy, 1.0, _ALLOWED_SWEEPS * work + _ALLOWED_WORK, solved)
            next_elimination = sweeps + _SWEEP_SHARE * cost / work
            is_exact = cost < np.inf
        if is_exact:
            is_trapped = False
            for state in range(len(values)):
                values[state] = solved[state, elimination.VALUE]
                if solved[state, elimination.STEPS] > elimination.ENDLESS:
                    if values[state] >= 0:  # A free or gaining loop
                        return GAVE_UP
                    is_trapped = True  # The next sweeps lead out of the loop, but cannot wash out its vast cost.
    return GAVE_UP


@inlined_subroutine
def sweep(part: Rows, values: Floats, policy: Array) -> tuple[float, float, float, int]:
    """Back each state up in place. Returns the largest rise, change and value, and the number of new actions."""
    rise = change = size = 0.0
    switches = 0
    for state in range(unsigned(len(values))):
        best = held = -np.inf
        choice = policy[state]
        for row in range(part.first[state], part.first[state + 1]):
            value = part.rewards[row]
            for entry in range(part.indptr[row], part.indptr[row + 1]):
                value += part.probabilities[entry] * values[part.successors[entry]]
            held = value if row == policy[state] else held  # These are not branches, which would be mispredicted.
            choice = row if value > best else choice
            best = max(best, value)
        if best - held > ROUNDING * abs(best):  # Tied actions would otherwise swap for ever.
            policy[state] = choice
            switches += 1
        rise = max(rise, best - values[state])
        change = max(change, abs(best - values[state]))
        size = max(size, abs(best))
        values[state] = best
    return rise, change, size, switches
