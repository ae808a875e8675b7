"""Policy iteration on a few dozen states, inside one kernel, since a call from Python would cost more than a round.

Nothing here is trusted: the caller checks the result with a full backup.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, kernel, unsigned
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import kernels

# Tied actions may swap for ever.
_MOST_ROUNDS = 30


@kernel
def policy_iteration(rows: Rows, discount: float, policy: Array, goal: float) -> Floats:
    """Values whose residual is under `goal`, or those of a stable policy. Needs a discount below 1."""
    states = len(policy)
    system = np.empty((states, states + 1))
    values = np.empty(states)
    backed_up = np.empty(states)
    improved = np.empty(states, np.uint32)
    for state in range(states):
        improved[state] = policy[state]
    evaluated = np.empty(states, np.uint32)
    for _ in range(_MOST_ROUNDS):
        evaluated, improved = improved, evaluated
        _evaluate(rows, discount, evaluated, system, values)
        low, high, _ = kernels.backup(0, states, rows, discount, values, backed_up, improved)
        is_stable = True
        for state in range(states):
            is_stable &= improved[state] == evaluated[state]
        if is_stable or max(high, -low) <= goal:
            break
    return values


@inlined_subroutine
def _evaluate(rows: Rows, discount: float, policy: Array, system: Floats, values: Floats) -> None:
    """Solve (I - discount * P) V = r by Gaussian elimination. The diagonal dominates, so no rows are swapped."""
    states = unsigned(len(policy))
    for state in range(states):
        row = policy[state]
        for column in range(states):
            system[state, column] = 0.0
        system[state, state] = 1.0
        system[state, states] = rows.rewards[row]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            system[state, rows.successors[entry]] -= discount * rows.probabilities[entry]
    for pivot in range(states):
        for state in range(unsigned(pivot + 1), states):
            if system[state, pivot] != 0:
                _subtract(system[state], system[pivot], system[state, pivot] / system[pivot, pivot], pivot)
    for state in range(states - 1, -1, -1):
        total = system[state, states]
        for column in range(unsigned(state + 1), states):
            total -= system[state, column] * values[column]
        values[state] = total / system[state, state]


@inlined_subroutine
def _subtract(row: Floats, other: Floats, multiple: float, first: int) -> None:
    for column in range(np.uint64(first), np.uint64(len(row))):
        row[column] -= multiple * other[column]
