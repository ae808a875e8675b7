"""Solving (I - discount * P) V = r on a dense matrix, for a hundred states or so.

The diagonal dominates, so Gaussian elimination swaps no rows. LAPACK would wake threads for a matrix of this size,
which on a busy machine takes a hundred times as long as the arithmetic.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, kernel, unsigned
from rltoolkit.mdp.rows import Rows

# Up to this many states, it beats every other way to evaluate a chain that mixes slowly.
FEW_STATES = 120


@kernel
def evaluate(rows: Rows, discount: float, policy: Array, values: Floats) -> None:
    """Fill in the `values` of a `policy`. They are not finite if it never ends, at discount 1."""
    system = np.empty((len(policy), len(policy) + 1))
    states = unsigned(len(policy))
    for state in range(states):
        row = policy[state]
        for column in range(states):
            system[state, column] = 0.0
        system[state, state] = 1.0
        system[state, states] = rows.rewards[row]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            successor = rows.successors[entry] if len(rows.successors) else entry - rows.indptr[row]
            system[state, successor] -= discount * rows.probabilities[entry]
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
