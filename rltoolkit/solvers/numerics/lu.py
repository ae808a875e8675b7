"""SciPy's sparse LU of I - discount * P, for a chain on which a Krylov method crawls, such as a drift round a torus.

On a well-connected chain the factors fill in, and SciPy cannot be stopped. So their cost is counted first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints, Sparse
from rltoolkit.core.compiled import kernel
from rltoolkit.mdp.rows import Rows

# A state with more successors than this many times the square root of the number of states is a hub.
_HUB = 10
# Keeps each pivot above 0 in a chain that is very slow to end.
_SHIFT = 1e-15
# The diagonal dominates, so no rows are swapped. Single columns are quicker than panels on matrices this sparse.
_OPTIONS = {"diag_pivot_thresh": 0, "panel_size": 1, "relax": 1, "options": {"SymmetricMode": True, "Equil": False}}


class Factors(NamedTuple):
    """`solve` takes b to the x with x = b + discount * P x. Finding the factors took at most `work` multiply-adds."""

    solve: Callable[[Floats], Floats]
    work: int


def fill_reducing_ranks(moves: Sparse) -> Ints:
    """Each state's place in an order of elimination that adds few entries to the (S, S) `moves`."""
    from scipy import sparse
    from scipy.sparse.linalg import spilu

    # SciPy gives its order (COLAMD) only with a factorisation, so this asks for one that drops all.
    states = moves.shape[0]
    dominant = sparse.csc_array(moves + 2.0 * states * sparse.eye_array(states))
    ranks = spilu(dominant, drop_tol=1.0, fill_factor=1, **_OPTIONS).perm_c
    # That order overlooks a state that leads nearly everywhere, and would fill every row that it met.
    is_hub = np.diff(moves.tocsr().indptr) > _HUB * np.sqrt(states)
    if not is_hub.any():
        return np.asarray(ranks)
    return np.argsort(np.lexsort((ranks, is_hub)))


def factorise(chain: Rows, discount: float, allowance: float) -> Factors | None:
    """None if the multiply-adds may pass the `allowance`."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    moves = chain.matrix()
    ranks = fill_reducing_ranks(moves)
    order = np.argsort(ranks)
    moves = moves[order][:, order]
    both_ways = sparse.csr_array(moves + moves.T)
    work = _work(both_ways.indptr.astype(np.int64), both_ways.indices.astype(np.int64), allowance)
    if work > allowance:
        return None
    matrix = sparse.csc_array((1 + _SHIFT) * sparse.eye_array(chain.states) - discount * moves)
    factors = splu(matrix, permc_spec="NATURAL", **_OPTIONS)
    return Factors(lambda vector: np.asarray(factors.solve(vector[order])[ranks]), work)


@kernel
def _work(indptr: Array, neighbours: Array, allowance: float) -> int:
    """Count the entries of a symmetric pattern's factor, each of which costs twice those above it in its column.

    A row has one in each column on the way from its neighbours up the elimination tree. The count stops once
    it is past the `allowance`.
    """
    states = len(indptr) - 1
    parents = np.empty(states, np.int64)
    last_row = np.empty(states, np.int64)
    heights = np.empty(states, np.int64)
    work = 0
    for state in range(states):
        parents[state] = states
        last_row[state] = state
        heights[state] = 0
        for entry in range(indptr[state], indptr[state + 1]):
            column = neighbours[entry]
            while column < state and last_row[column] != state:
                last_row[column] = state
                heights[column] += 1
                work += 2 * heights[column]
                parents[column] = min(parents[column], state)
                column = parents[column]
        if work > allowance:
            break
    return work
