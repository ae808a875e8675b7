"""The solvers' view of a model: sparse rows, grouped by state, with rewards to maximise."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints, Sparse
from rltoolkit.core.compiled import in_parallel, inlined_subroutine, kernel
from rltoolkit.core.prefetching import prefetch

# Unsigned, so that Numba does not test every index for being negative.
INDEX = np.uint32
# A loop that jumps from row to row asks for the one that it will read this many turns later.
AHEAD = 8
# The probabilities in one line of the processor's cache.
_LINE = 8


class Rows(NamedTuple):
    """One row for each choice. A policy is an array that holds one row number for each state.

    State s owns rows `first[s]:first[s + 1]`, and row i owns entries `indptr[i]:indptr[i + 1]` of
    `successors` and `probabilities`. Entries may repeat or be 0. An unavailable action has reward -inf.
    `ends[i]` says that row i may end the episode, in which case its probabilities sum to `1 - ending[i]`. That is kept
    apart because a rare end would be lost in the subtraction. It is empty if every row that may end is sure to.

    *Dense* rows have an entry for every state, in order, and no `successors`. Only a backup and `follow` can read
    them. Everything else takes `gathering.as_sparse(rows)`, which is what `MDP.rows` and `Bellman.rows` give.
    """

    first: Array
    indptr: Array
    successors: Array
    probabilities: Floats
    rewards: Floats
    ends: Bools
    ending: Floats

    @property
    def states(self) -> int:
        return len(self.first) - 1

    @property
    def work(self) -> int:
        """The cost of one pass, in multiply-adds."""
        return len(self.probabilities) + 2 * len(self.rewards)

    @property
    def is_chain(self) -> bool:
        """Whether no state has a choice."""
        return len(self.rewards) == self.states

    @property
    def is_dense(self) -> bool:
        return len(self.successors) < len(self.probabilities)

    def owners(self) -> Ints:
        """The state of each row."""
        return np.repeat(np.arange(self.states, dtype=INDEX), np.diff(self.first))

    def ending_probabilities(self) -> Floats:
        """For every row."""
        if not len(self.ending):
            return self.ends.astype(float)
        return np.where(self.ends, self.ending, 0.0)

    def matrix(self) -> Sparse:
        """The probabilities as a SciPy (rows, states) array on the same memory."""
        from scipy import sparse

        successors = self.successors.view(np.int32)
        indptr = self.indptr.view(np.int32)
        return sparse.csr_array((self.probabilities, successors, indptr), shape=(len(self.rewards), self.states))


@inlined_subroutine
def ending_of(rows: Rows, row: int) -> float:
    """The probability that one row ends the episode."""
    if not rows.ends[row]:
        return 0.0
    if len(rows.ending):
        return float(rows.ending[row])
    return 1.0


@inlined_subroutine
def prefetch_row(rows: Rows, row: int) -> None:
    """Ask for a row's reward, and its first entries."""
    entry = rows.indptr[row]
    prefetch(rows.rewards, row)
    prefetch(rows.successors, entry)
    prefetch(rows.successors, entry + _LINE)
    prefetch(rows.probabilities, entry)
    prefetch(rows.probabilities, entry + _LINE)


def from_matrix(matrix: Sparse, owners: Ints, rewards: Floats, ending: Floats) -> Rows:
    """Rows from a sparse (rows, states) matrix, whose rows belong to the ascending `owners`."""
    matrix = matrix.tocsr()
    first = np.searchsorted(owners, np.arange(matrix.shape[1] + 1)).astype(INDEX)
    indptr = matrix.indptr.astype(INDEX)
    return Rows(first, indptr, matrix.indices.astype(INDEX), matrix.data, rewards, ending > 0, ending)


def follow(rows: Rows, policy: Array) -> Rows:
    """The Markov chain of a policy: a model with one row for each state."""
    indptr = _chosen_indptr(rows.indptr, policy)
    states = len(policy)
    entries = int(indptr[-1])
    chain = Rows(
        first=np.arange(states + 1, dtype=INDEX),
        indptr=indptr,
        successors=np.empty(0 if rows.is_dense else entries, INDEX),
        probabilities=np.empty(entries),
        rewards=np.empty(states),
        ends=np.empty(states, np.bool_),
        ending=np.empty(states if len(rows.ending) else 0),
    )
    in_parallel(_copy_chosen, states, chain.work, rows, policy, chain)
    return chain


def submodel(rows: Rows, discount: float, states: Ints, values: Floats) -> Rows:
    """The model of some `states`, numbered in that order. Leaving them earns the (S,) `values` and ends."""
    counts = (rows.first[states + 1] - rows.first[states]).astype(np.int64)
    first = np.append(0, np.cumsum(counts))
    kept = np.repeat(rows.first[states] - first[:-1], counts) + np.arange(first[-1])
    part = follow(rows, kept.astype(INDEX))
    part = part._replace(first=first.astype(INDEX), ending=part.ending_probabilities())
    places = np.full(rows.states, -1)
    places[states] = np.arange(len(states))
    _cut_off(part, discount, places, values)
    return part


def rows_behind(rows: Rows, states: Ints, part: Rows, policy: Array) -> Array:
    """A policy for the `part` that `submodel` made of some `states`, as row numbers of the whole."""
    return np.asarray(rows.first[states] + (policy - part.first[:-1]))


@kernel
def _chosen_indptr(indptr: Array, chosen: Array) -> Array:
    result = np.empty(len(chosen) + 1, np.uint32)
    result[0] = 0
    total = 0
    for place in range(len(chosen)):
        total += indptr[chosen[place] + 1] - indptr[chosen[place]]
        result[place + 1] = total
    return result


@kernel
def _copy_chosen(low: int, high: int, rows: Rows, chosen: Array, chain: Rows) -> None:
    for place in range(low, high):
        prefetch_row(rows, chosen[min(place + AHEAD, high - 1)])
        row = chosen[place]
        source = rows.indptr[row]
        target = chain.indptr[place]
        if len(chain.successors):
            for offset in range(np.uint32(rows.indptr[row + 1] - source)):
                chain.successors[target + offset] = rows.successors[source + offset]
                chain.probabilities[target + offset] = rows.probabilities[source + offset]
        else:
            for offset in range(np.uint32(rows.indptr[row + 1] - source)):
                chain.probabilities[target + offset] = rows.probabilities[source + offset]
        chain.rewards[place] = rows.rewards[row]
        chain.ends[place] = rows.ends[row]
        if len(rows.ending):
            chain.ending[place] = rows.ending[row]


@kernel
def _cut_off(part: Rows, discount: float, places: Array, values: Floats) -> None:
    """Renumber the successors by `places`. A move to a state with none (-1) is paid its value, and ends."""
    first, indptr, successors, probabilities, rewards, ends, ending = part
    for state in range(len(first) - 1):
        for row in range(first[state], first[state + 1]):
            for entry in range(indptr[row], indptr[row + 1]):
                successor = successors[entry]
                if places[successor] >= 0:
                    successors[entry] = places[successor]
                    continue
                if probabilities[entry] > 0:  # Else an infinite value would give NaN.
                    rewards[row] += discount * probabilities[entry] * values[successor]
                ending[row] += probabilities[entry]
                ends[row] = ending[row] > 0
                successors[entry] = state
                probabilities[entry] = 0.0
