"""Checking a model's arrays and copying them into rows, in one threaded pass."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Sparse
from rltoolkit.core.compiled import in_parallel, kernel, vector_kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX

Matrix: TypeAlias = ArrayLike | Sparse

# The rows are handed to SciPy with 32-bit signed indices.
MAX_ENTRIES = 2**31 - 1
# What building a model takes for each entry: its successor and probability, and a copy of them.
BYTES_PER_ENTRY = 24.0
# How far a row's sum may be from 1. Single precision, or six decimals, stays inside it.
SUM_TOLERANCE = 1e-5
# The most by which one addition can round a sum near 1. A row that is off by no more than its additions is left alone.
_UNIT_ROUNDOFF = 2.0**-53
# Copying this many rows at a time keeps the loop long enough for vector instructions, and the rows in cache.
_BLOCK_ROWS = 256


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


def is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def as_matrix(name: str, given: Matrix) -> Sparse:
    """A sparse matrix as it is, and anything else as an array of doubles."""
    if is_sparse(given):
        return given
    return checks.floats(name, given)


def entries(transitions: Matrix | Entries) -> Entries:
    """The entries of an (S, A, S) array or an (S*A, S) matrix."""
    if isinstance(transitions, Entries):
        return transitions
    matrix = as_matrix("transitions", transitions)
    _check_shape(matrix.shape)
    if is_sparse(matrix):
        return _sparse_entries(matrix)
    return _dense_entries(np.ascontiguousarray(matrix).reshape(-1, matrix.shape[-1]))


def check_size(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"The model has {count:,} entries, and the limit is {MAX_ENTRIES:,}.")


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 not in shape:
        if len(shape) == 3 and shape[0] == shape[2]:
            return
        if len(shape) == 2 and shape[0] % shape[1] == 0:
            return
    message = f"transitions must have shape (S, A, S) or (S*A, S), not {shape}."
    if len(shape) == 3 and shape[1] == shape[2]:
        message += " For (A, S, S), use MDP.from_action_matrices."
    raise InputError(message)


def _sparse_entries(matrix: Sparse) -> Entries:
    states = matrix.shape[-1]
    check_size(max(matrix.nnz, matrix.shape[0]))
    if matrix.ndim == 3:
        matrix = matrix.reshape(-1, states)
    matrix = matrix.tocsr()
    indices = matrix.indices
    if indices.dtype != np.int32:
        indices = np.clip(indices, -1, states).astype(np.int32)  # An index that is out of range stays so.
    successors = np.ascontiguousarray(indices).view(INDEX)
    probabilities = np.ascontiguousarray(checks.floats("transitions", matrix.data))
    return Entries(matrix.indptr.astype(INDEX), successors, probabilities, states, owned=False)


def _dense_entries(matrix: Floats) -> Entries:
    counts = np.zeros(len(matrix) + 1, np.int64)
    in_parallel(_count_nonzero, len(matrix), matrix.size, matrix, counts)
    size = int(counts.sum())
    check_size(size)
    indptr = np.cumsum(counts).astype(INDEX)
    result = Entries(indptr, np.empty(size, INDEX), np.empty(size), matrix.shape[1], owned=True)
    in_parallel(_gather_nonzero, len(matrix), matrix.size, matrix, result)
    return result


def summarise(outcomes: Outcomes, states: int, actions: int) -> tuple[Entries, Floats, Floats]:
    """The entries that go on, and the (S, A) expected rewards and probabilities of ending."""
    check_size(len(outcomes.probabilities))
    count = states * actions
    probabilities = np.empty(len(outcomes.probabilities))
    rewards = np.empty(count)
    ending = np.zeros(count)
    in_parallel(_summarise, count, len(probabilities), outcomes, probabilities, rewards, ending)
    result = Entries(outcomes.indptr, outcomes.successors, probabilities, states, owned=True)
    return result, rewards.reshape(states, actions), ending.reshape(states, actions)


def normalised(source: Entries, ending: Floats, live: Bools, describe_row: Callable[[int], str]) -> Entries:
    """A private copy whose live rows sum to 1 with their `ending` (scaled in place), and the rest to 0."""
    size = int(source.indptr[-1])
    copy = source
    if not source.owned:
        copy = source._replace(successors=np.empty(size, INDEX), probabilities=np.empty(size))
    faulty_row = min(in_parallel(_normalise, len(live), size + len(live), source, ending, live, copy))
    if faulty_row < len(live):
        raise InputError(f"{describe_row(faulty_row)}: {_fault(source, ending, faulty_row)}")
    return copy


def _fault(source: Entries, endings: Floats, row: int) -> str:
    """What is wrong with a row that `_normalise` refused."""
    part = slice(source.indptr[row], source.indptr[row + 1])
    probabilities = source.probabilities[part]
    successors = source.successors[part]
    ending = endings[row] if len(endings) else 0.0
    if (successors >= source.states).any():
        return f"a next state is outside 0 to {source.states - 1}."
    if not 0 <= ending <= 1 + SUM_TOLERANCE:
        return f"the chance of ending is {ending:g}, and must be from 0 to 1."
    valid = (probabilities >= 0) & np.isfinite(probabilities)
    if not valid.all():
        bad = valid.argmin()
        return f"the probability of next state {successors[bad]} is {probabilities[bad]:g}, and must be from 0 to 1."
    total = probabilities.sum() + ending
    if total == 0:
        return "the probabilities sum to 0, not 1. Mark it with `available`, `terminal` or `ending` if nothing follows."
    if ending > 0:
        return f"the probabilities (ending included) sum to {total:.10g}, not 1."
    return f"the probabilities sum to {total:.10g}, not 1."


@vector_kernel
def _normalise(low: int, high: int, source: Entries, ending: Floats, live: Bools, copy: Entries) -> int:
    """Returns the first faulty row, or else the number of rows."""
    for block in range(low, high, _BLOCK_ROWS):
        last = min(block + _BLOCK_ROWS, high)
        begin = np.uint64(source.indptr[block])
        end = np.uint64(source.indptr[last])
        sound = True
        for entry in range(begin, end):
            sound &= (source.probabilities[entry] >= 0) & (source.successors[entry] < source.states)
        if not source.owned:
            for entry in range(begin, end):
                copy.successors[entry] = source.successors[entry]
            for entry in range(begin, end):
                copy.probabilities[entry] = source.probabilities[entry]
        for row in range(block, last):
            begin = np.uint64(source.indptr[row])
            end = np.uint64(source.indptr[row + 1])
            if not sound:  # Something in the block is amiss, so look at each entry of its rows.
                for entry in range(begin, end):
                    if source.successors[entry] >= source.states:
                        return row
                    if live[row] and not source.probabilities[entry] >= 0:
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
            if abs(total - 1) > _UNIT_ROUNDOFF * (end - begin):
                for entry in range(begin, end):
                    copy.probabilities[entry] /= total
                if len(ending):
                    ending[row] /= total
    return len(live)


@kernel
def _summarise(low: int, high: int, outcomes: Outcomes, probabilities: Floats, rewards: Floats, ending: Floats) -> None:
    for row in range(low, high):
        total = 0.0
        reward = 0.0
        for entry in range(outcomes.indptr[row], outcomes.indptr[row + 1]):
            probability = outcomes.probabilities[entry]
            total += probability
            reward += probability * outcomes.rewards[entry]
            # A negative probability stays in the row, where the check of the rows will name it.
            if outcomes.terminated[entry] and probability >= 0:
                ending[row] += probability
                probability = 0.0
            probabilities[entry] = probability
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
        if result.indptr[row + 1] - entry == width:  # A full row needs no tests.
            for column in range(width):
                result.successors[entry + column] = column
                result.probabilities[entry + column] = matrix[row, column]
            continue
        for column in range(width):
            if matrix[row, column] != 0:
                result.successors[entry] = column
                result.probabilities[entry] = matrix[row, column]
                entry += np.uint64(1)
