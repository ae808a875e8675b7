"""Checking a model's arrays and copying them into rows, in one threaded pass."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import in_parallel, kernel, vector_kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX

MAX_ENTRIES = 2**31 - 1
# How far a row's sum may be from 1. Single precision, or six decimals, stays inside it.
SUM_TOLERANCE = 1e-5


class Entries(NamedTuple):
    """A sparse (S*A, S) matrix. `owned` arrays belong to nobody else, and are checked in place."""

    indptr: Array
    successors: Array
    probabilities: Floats
    states: int
    owned: bool

    @property
    def actions(self) -> int:
        return (len(self.indptr) - 1) // self.states


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def entries(transitions: Any) -> Entries:
    """The entries of an (S, A, S) array or an (S*A, S) matrix."""
    if isinstance(transitions, Entries):
        return transitions
    matrix: Any = transitions if is_sparse(transitions) else checks.floats("transitions", transitions)
    shape = matrix.shape
    cube = len(shape) == 3 and shape[0] == shape[2]
    if 0 in shape or not (cube or (len(shape) == 2 and shape[0] % shape[1] == 0)):
        hint = " For (A, S, S), use MDP.from_action_matrices." * (len(shape) == 3 and shape[1] == shape[2])
        raise InputError(f"transitions must have shape (S, A, S) or (S*A, S), not {shape}.{hint}")
    states = shape[-1]
    if not is_sparse(matrix):
        return _dense_entries(np.ascontiguousarray(matrix).reshape(-1, states))
    check_size(max(matrix.nnz, shape[0]))
    matrix = (matrix.reshape(-1, states) if cube else matrix).tocsr()
    indices = matrix.indices
    if indices.dtype.itemsize != 4:
        indices = np.clip(indices, -1, states).astype(np.int32)
    probabilities = np.ascontiguousarray(checks.floats("transitions", matrix.data))
    return Entries(matrix.indptr.astype(INDEX), np.ascontiguousarray(indices).view(INDEX), probabilities, states, False)


def check_size(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"The model has {count:,} entries, and the limit is {MAX_ENTRIES:,}.")


def _dense_entries(matrix: Floats) -> Entries:
    counts = np.zeros(len(matrix) + 1, np.int64)
    in_parallel(_count_nonzero, len(matrix), matrix.size, matrix, counts)
    check_size(size := int(counts.sum()))
    result = Entries(np.cumsum(counts).astype(INDEX), np.empty(size, INDEX), np.empty(size), matrix.shape[1], True)
    in_parallel(_gather_nonzero, len(matrix), matrix.size, matrix, result)
    return result


def summarise(outcomes: Outcomes, states: int, actions: int) -> tuple[Entries, Floats, Floats]:
    """The entries that go on, and the (S, A) expected rewards and chances of ending."""
    check_size(len(outcomes.probabilities))
    count = states * actions
    probabilities, rewards, ending = np.empty(len(outcomes.probabilities)), np.empty(count), np.zeros(count)
    in_parallel(_summarise, count, len(probabilities), outcomes, probabilities, rewards, ending)
    result = Entries(outcomes.indptr, outcomes.successors, probabilities, states, True)
    return result, rewards.reshape(states, actions), ending.reshape(states, actions)


def normalised(source: Entries, ending: Floats, live: Bools, place: Callable[[int], str]) -> Entries:
    """A private copy whose live rows sum to 1 with their `ending` (scaled in place), and the rest to 0."""
    size = int(source.indptr[-1])
    copy = source if source.owned else source._replace(successors=np.empty(size, INDEX), probabilities=np.empty(size))
    faults = in_parallel(_normalise, len(live), size + len(live), source, ending, live, copy)
    if (row := min(faults)) < len(live):
        raise InputError(f"{place(row)}: {_fault(source, ending[row] if len(ending) else 0.0, row)}")
    return copy


def _fault(source: Entries, ending: float, row: int) -> str:
    part = slice(source.indptr[row], source.indptr[row + 1])
    probabilities, successors = source.probabilities[part], source.successors[part]
    if (successors >= source.states).any():
        return f"a next state is outside 0 to {source.states - 1}."
    if not 0 <= ending <= 1 + SUM_TOLERANCE:
        return f"the chance of ending is {ending:g}, and must be from 0 to 1."
    if (wrong := ~((probabilities >= 0) & np.isfinite(probabilities))).any():
        first = wrong.argmax()
        return (
            f"the probability of next state {successors[first]} is {probabilities[first]:g}, and must be from 0 to 1."
        )
    total = probabilities.sum() + ending
    hint = " Mark it with `available`, `terminal` or `ending` if nothing follows." * int(total == 0)
    return f"the probabilities{' (ending included)' * int(ending > 0)} sum to {total:.10g}, not 1.{hint}"


@vector_kernel
def _normalise(low: int, high: int, source: Entries, ending: Floats, live: Bools, copy: Entries) -> int:
    """Returns the first faulty row, or else the number of rows."""
    # Copying a block at a time keeps the loop long enough for vector instructions, and the block in cache.
    for block in range(low, high, 256):
        last = min(block + 256, high)
        begin, end = np.uint64(source.indptr[block]), np.uint64(source.indptr[last])
        sound = True
        for entry in range(begin, end):
            sound &= (source.probabilities[entry] >= 0) & (source.successors[entry] < source.states)
        if not source.owned:
            for entry in range(begin, end):
                copy.successors[entry] = source.successors[entry]
            for entry in range(begin, end):
                copy.probabilities[entry] = source.probabilities[entry]
        for row in range(block, last):
            begin, end = np.uint64(source.indptr[row]), np.uint64(source.indptr[row + 1])
            if not sound:
                for entry in range(begin, end):
                    if source.successors[entry] >= source.states or (
                        live[row] and not source.probabilities[entry] >= 0
                    ):
                        return row
            if not live[row]:
                for entry in range(begin, end):
                    copy.probabilities[entry] = 0.0
                continue
            total = ending[row] if len(ending) else 0.0
            if not total >= 0:
                return row
            for entry in range(begin, end):
                total += source.probabilities[entry]
            if not abs(total - 1) <= SUM_TOLERANCE:
                return row
            if abs(total - 1) > 2.0**-53 * (end - begin):
                for entry in range(begin, end):
                    copy.probabilities[entry] /= total
                if len(ending):
                    ending[row] /= total
    return len(live)


@kernel
def _summarise(low: int, high: int, outcomes: Outcomes, probabilities: Floats, rewards: Floats, ending: Floats) -> None:
    for row in range(low, high):
        total = reward = 0.0
        for entry in range(outcomes.indptr[row], outcomes.indptr[row + 1]):
            probability = outcomes.probabilities[entry]
            total, reward = total + probability, reward + probability * outcomes.rewards[entry]
            # A negative chance stays in the row, where the check of the rows will name it.
            ends = outcomes.terminated[entry] and probability >= 0
            probabilities[entry] = 0.0 if ends else probability
            if ends:
                ending[row] += probability
        rewards[row] = reward / total if total > 0 else 0.0


@vector_kernel
def _count_nonzero(low: int, high: int, matrix: Floats, counts: Array) -> None:
    for row in range(low, high):
        count = 0
        for column in range(matrix.shape[1]):
            count += matrix[row, column] != 0
        counts[row + 1] = count


@kernel
def _gather_nonzero(low: int, high: int, matrix: Floats, result: Entries) -> None:
    width = np.uint64(matrix.shape[1])
    for row in range(low, high):
        entry = np.uint64(result.indptr[row])
        if result.indptr[row + 1] - entry == width:
            for column in range(width):
                result.successors[entry + column], result.probabilities[entry + column] = (column, matrix[row, column])
            continue
        for column in range(width):
            if matrix[row, column] != 0:
                result.successors[entry], result.probabilities[entry] = column, matrix[row, column]
                entry += np.uint64(1)
