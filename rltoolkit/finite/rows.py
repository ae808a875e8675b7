"""The solvers' view of a model: sparse rows, grouped by state, with rewards to maximise."""

from typing import Any, NamedTuple

import numpy as np

from rltoolkit.arrays import Array, Bools, Floats, Ints
from rltoolkit.compiled import in_parallel, kernel

# Unsigned, so that Numba does not test every index for being negative.
INDEX = np.uint32


class Rows(NamedTuple):
    """One row for each choice. A policy is an array that holds one row number for each state.

    State s owns rows `first[s]:first[s + 1]`, and row i owns entries `pointers[i]:pointers[i + 1]` of
    `successors` and `chances`. Entries may repeat or be 0. An unavailable action has reward -inf.
    `ends[i]` says that row i may end the episode, in which case its chances sum to less than 1.
    """

    first: Array
    pointers: Array
    successors: Array
    chances: Floats
    rewards: Floats
    ends: Bools

    @property
    def states(self) -> int:
        return len(self.first) - 1

    @property
    def work(self) -> int:
        """The cost of one pass, in multiply-adds."""
        return len(self.chances) + 2 * len(self.rewards)

    def owners(self) -> Ints:
        """The state of each row."""
        return np.repeat(np.arange(self.states, dtype=INDEX), np.diff(self.first))

    def matrix(self) -> Any:
        """The chances as a SciPy (rows, states) array on the same memory."""
        from scipy import sparse

        parts = self.chances, self.successors.view(np.int32), self.pointers.view(np.int32)
        return sparse.csr_array(parts, shape=(len(self.rewards), self.states))


def from_matrix(matrix: Any, owners: Ints, rewards: Floats, ends: Bools) -> Rows:
    """Rows from a sparse (rows, states) matrix, whose rows belong to the ascending `owners`."""
    matrix = matrix.tocsr()
    first = np.searchsorted(owners, np.arange(matrix.shape[1] + 1)).astype(INDEX)
    return Rows(first, matrix.indptr.astype(INDEX), matrix.indices.astype(INDEX), matrix.data, rewards, ends)


def follow(rows: Rows, policy: Array) -> Rows:
    """The Markov chain of a policy: a model with one row for each state."""
    pointers = _chosen_pointers(rows.pointers, policy)
    count, size = len(policy), int(pointers[-1])
    chain = Rows(
        np.arange(count + 1, dtype=INDEX),
        pointers,
        np.empty(size, INDEX),
        np.empty(size),
        np.empty(count),
        np.empty(count, np.bool_),
    )
    in_parallel(_copy_chosen, count, chain.work, rows, policy, chain)
    return chain


@kernel
def _chosen_pointers(pointers: Array, chosen: Array) -> Array:
    result = np.empty(len(chosen) + 1, np.uint32)
    result[0] = total = 0
    for place in range(len(chosen)):
        total += pointers[chosen[place] + 1] - pointers[chosen[place]]
        result[place + 1] = total
    return result


@kernel
def _copy_chosen(low: int, high: int, rows: Rows, chosen: Array, chain: Rows) -> None:
    for place in range(low, high):
        row = chosen[place]
        source, target = rows.pointers[row], chain.pointers[place]
        for offset in range(np.uint32(rows.pointers[row + 1] - source)):
            chain.successors[target + offset] = rows.successors[source + offset]
            chain.chances[target + offset] = rows.chances[source + offset]
        chain.rewards[place] = rows.rewards[row]
        chain.ends[place] = rows.ends[row]
