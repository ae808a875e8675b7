"""Elimination without subtraction on a dense matrix, a block of states at a time, so that it is mostly matrix products.

For a block B and the states R after it, N = (I - P_BB)^-1 counts the visits to B before leaving it. Watching the chain
only while it is in R gives another chain, whose weights x_R are the same:

    P_RR <- P_RR + P_RB N P_BR        x_B = x_R P_RB N

Every term is positive, and each pivot in N is a sum of the ways of leaving, as in `sparse.py`. A block's rows and
columns get all their updates at once, just before its turn (Crout's order), which makes for fewer, larger products.
"""

import contextlib

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import kernel, one_blas_thread, unsigned, vector_kernel
from rltoolkit.mdp.rows import Rows

# Up to this many states, dense elimination is quicker than planning anything else.
TINY = 128
# A chain with this share of all the possible moves is dense already.
_DENSE_SHARE = 1 / 8
# Larger blocks make better products, but N is found without their help.
_BLOCK = 32
_LARGE_BLOCK = 96
_LARGE_CHAIN = 700
# While visits and weights stay within this factor of 1, nothing that underflowed can have mattered.
_SAFE_RANGE = 1e80


def is_dense(chain: Rows) -> bool:
    return chain.states <= TINY or len(chain.probabilities) >= _DENSE_SHARE * chain.states**2


def dense_shares(chain: Rows) -> Floats | None:
    """The (S,) stationary distribution of a chain that never ends. None if it is reducible, or needs wide numbers.

    A result proves it irreducible: with no pivot of 0 every state leads to the last, and with no weight of 0 the last
    leads to every state.
    """
    states = chain.states
    matrix = np.zeros((states, states))
    _fill(chain.indptr, chain.successors, chain.probabilities, matrix)
    size = _BLOCK if states < _LARGE_CHAIN else _LARGE_BLOCK
    with one_blas_thread() if TINY < states < _LARGE_CHAIN else contextlib.nullcontext():
        for start in range(0, states - 1, size):
            if not _eliminate_block(matrix, start, min(start + size, states - 1)):
                return None
    result = np.zeros(states)
    return result if _substitute_back(matrix, size, result) else None


def _eliminate_block(matrix: Floats, start: int, stop: int) -> bool:
    """Leaves P_BR to the right of the block, and P_RB N under it. Returns False if N is out of range."""
    if start:
        matrix[start:stop, start:] += matrix[start:stop, :start] @ matrix[:start, start:]
        matrix[stop:, start:stop] += matrix[stop:, :start] @ matrix[:start, start:stop]
    visits = np.empty((stop - start, stop - start))
    if not _count_visits(matrix, start, visits):
        return False
    matrix[stop:, start:stop] = matrix[stop:, start:stop] @ visits
    return True


@kernel
def _fill(indptr: Array, successors: Array, probabilities: Floats, matrix: Floats) -> None:
    for state in range(unsigned(len(matrix))):
        for entry in range(indptr[state], indptr[state + 1]):
            matrix[state, successors[entry]] += probabilities[entry]


@vector_kernel
def _count_visits(matrix: Floats, start: int, visits: Floats) -> bool:
    """Fill in N for the block at `start`, by Gauss-Jordan elimination in place. Returns False if it is out of range."""
    size = len(visits)
    leaving = np.zeros(size)
    for row in range(size):
        whole = matrix[start + row, start:]
        for column in range(size):
            visits[row, column] = whole[column]
        total = 0.0
        for column in range(unsigned(size), unsigned(len(whole))):
            total += whole[column]
        leaving[row] = total
    onward = np.empty(size)
    for state in range(size):
        pivot = leaving[state]
        for column in range(unsigned(state + 1), unsigned(size)):
            pivot += visits[state, column]
        if not pivot > 1 / _SAFE_RANGE:
            return False
        visits[state, state] = 1.0
        for column in range(size):
            onward[column] = visits[state, column] / pivot
            visits[state, column] = 0.0
        visits[state, state] = 1.0  # So that the next loop leaves `onward` in this row.
        leaves = leaving[state] / pivot
        for row in range(size):
            entering = visits[row, state]
            visits[row, state] = 0.0
            leaving[row] += entering * leaves
            for column in range(size):
                visits[row, column] += entering * onward[column]
    total = 0.0
    for row in range(size):
        for column in range(size):
            total += visits[row, column]
    return total < _SAFE_RANGE


@vector_kernel
def _substitute_back(matrix: Floats, size: int, weights: Floats) -> bool:
    """Each state, from the last, adds to the weights of the blocks before its own. Returns False if out of range."""
    last = len(weights) - 1
    weights[last] = 1.0
    total = 0.0
    for state in range(last, -1, -1):
        weight = weights[state]
        if not 1 / _SAFE_RANGE < weight < _SAFE_RANGE:
            return False
        total += weight
        for column in range(last if state == last else state - state % size):
            weights[column] += weight * matrix[state, column]
    for state in range(len(weights)):
        weights[state] /= total
    return True
