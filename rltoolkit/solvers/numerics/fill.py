"""The entries that elimination adds to a chain: orders that keep them few, and a count of them before any is made.

The count is that of a Cholesky factor, with a pair of states for neighbours if there is a move either way.
"""

from typing import Literal, NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints, Sparse
from rltoolkit.core.compiled import kernel, signed
from rltoolkit.mdp.rows import INDEX, Rows

# The diagonal dominates, so no rows are swapped. Single columns are quicker than panels on matrices this sparse.
SUPERLU = {"diag_pivot_thresh": 0, "panel_size": 1, "relax": 1, "options": {"SymmetricMode": True, "Equil": False}}
# A state with more successors than this many times the square root of the number of states is a hub.
_HUB = 10
_NO_PARENT = -1


class FiledMoves(NamedTuple):
    """The moves between place k and `earlier[indptr[k]:indptr[k + 1]]`. Those that are `onward` lead into k."""

    indptr: Ints
    earlier: Array
    probabilities: Floats
    onward: Bools


class Plan(NamedTuple):
    """An order of elimination. When its turn comes, place k has `counts[k]` later neighbours, the first its parent."""

    places: Array
    moves: FiledMoves
    parents: Ints
    counts: Ints
    work: int


def plan(chain: Rows, order: Array, most_work: float) -> Plan | None:
    """How to eliminate the states in `order`, or None if that joins more than `most_work` pairs of neighbours."""
    states = chain.states
    places = np.empty(states, INDEX)
    places[order] = np.arange(states, dtype=INDEX)
    room = len(chain.probabilities)
    moves = FiledMoves(np.zeros(states + 2, np.int64), np.empty(room, INDEX), np.empty(room), np.empty(room, np.bool_))
    _sort_moves(chain, places, moves)
    parents = np.full(states, _NO_PARENT)
    counts = np.zeros(states, np.int64)
    work = _count_neighbours(moves, parents, counts, float(most_work))
    if work > most_work:
        return None
    return Plan(places, moves, parents, counts, work)


def superlu_ranks(moves: Sparse, method: Literal["COLAMD", "MMD_AT_PLUS_A"]) -> Ints:
    """Each state's place in one of SciPy's orders, for (S, S) `moves` of at most 1 each."""
    from scipy import sparse
    from scipy.sparse.linalg import spilu

    # It gives them only with a factorisation, so this asks for one that drops everything.
    states = moves.shape[0]
    dominant = sparse.csc_array(moves + 2.0 * states * sparse.eye_array(states))
    return np.asarray(spilu(dominant, drop_tol=1.0, fill_factor=1, permc_spec=method, **SUPERLU).perm_c)


def fill_reducing_ranks(moves: Sparse) -> Ints:
    """COLAMD's, which is quick to find on any chain. It overlooks a hub, which would fill every row that it met."""
    ranks = superlu_ranks(moves, "COLAMD")
    is_hub = np.diff(moves.tocsr().indptr) > _HUB * np.sqrt(len(ranks))
    if not is_hub.any():
        return ranks
    return np.argsort(np.lexsort((ranks, is_hub)))


@kernel
def _sort_moves(chain: Rows, places: Array, moves: FiledMoves) -> None:
    """File each move under its later place, by counting. A state's own loop is never needed."""
    indptr = moves.indptr
    for is_counted in (False, True):
        for state in range(len(places)):
            for entry in range(chain.indptr[state], chain.indptr[state + 1]):
                source = places[state]
                target = places[chain.successors[entry]]
                if source == target or chain.probabilities[entry] == 0:
                    continue
                later = signed(max(source, target))
                if not is_counted:
                    indptr[later + 2] += 1
                    continue
                move = indptr[later + 1]
                moves.earlier[move] = min(source, target)
                moves.probabilities[move] = chain.probabilities[entry]
                moves.onward[move] = source < target
                indptr[later + 1] += 1
        if not is_counted:
            for place in range(len(places)):
                indptr[place + 2] += indptr[place + 1]


@kernel
def _count_neighbours(moves: FiledMoves, parents: Ints, counts: Ints, most_work: float) -> int:
    """A place that neighbours an earlier one comes to neighbour its parent too, and so on up the tree of parents."""
    met_by = np.empty(len(parents), np.int64)
    work = 0
    for place in range(len(parents)):
        met_by[place] = place
        for move in range(moves.indptr[place], moves.indptr[place + 1]):
            earlier = signed(moves.earlier[move])
            while met_by[earlier] != place:
                met_by[earlier] = place
                counts[earlier] += 1
                work += counts[earlier]
                if parents[earlier] == _NO_PARENT:
                    parents[earlier] = place
                earlier = parents[earlier]
        if work > most_work:
            break
    return work
