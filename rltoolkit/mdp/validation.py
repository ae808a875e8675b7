"""Checking a model's probabilities and copying them into rows, in one threaded pass."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Sparse
from rltoolkit.core.compiled import in_parallel, vector_kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.pairs import MAX_INDEX
from rltoolkit.mdp.rows import INDEX

Matrix: TypeAlias = ArrayLike | Sparse

MAX_ENTRIES = MAX_INDEX
# What building a model takes for each entry: its successor and probability, and a copy of them.
BYTES_PER_ENTRY = 24.0
# How far a row's sum may be from 1. Single precision, or six decimals, stays inside it.
SUM_TOLERANCE = 1e-5
# The most by which one addition can round a sum near 1. A row that is off by no more than its additions is left alone.
_UNIT_ROUNDOFF = 2.0**-53
# Copying about this many entries at a time keeps the loop long enough for vector instructions, and the rows in cache.
_BLOCK_ENTRIES = 2000


class Entries(NamedTuple):
    """A sparse matrix with a column for each state. `owned` arrays belong to nobody else, and are checked in place.

    With no `successors`, each row has an entry for every state.
    """

    indptr: Array
    successors: Array
    probabilities: Floats
    states: int
    owned: bool

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.states


def is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def as_matrix(name: str, given: Matrix) -> Sparse:
    """A sparse matrix as it is, and anything else as an array of doubles."""
    if (type(given) is np.ndarray and given.dtype == np.float64) or is_sparse(given):
        return given
    return checks.floats(name, given)


def every_row(transitions: Matrix | Entries) -> Entries | Floats:
    """An (S, A, S) array or an (S*A, S) matrix, as the latter."""
    if isinstance(transitions, Entries):
        return transitions
    matrix = as_matrix("transitions", transitions)
    _check_shape(matrix.shape)
    return as_rows(matrix)


def as_rows(matrix: Sparse) -> Entries | Floats:
    """A matrix whose last axis is the next state, with one row after another. It shares memory where it can."""
    states = matrix.shape[-1]
    if not is_sparse(matrix):
        dense = np.ascontiguousarray(matrix).reshape(-1, states)
        check_size(len(dense))
        return dense
    if matrix.ndim == 3:
        matrix = matrix.reshape(-1, states)
    check_size(max(matrix.nnz, *matrix.shape))
    matrix = matrix.tocsr()
    indices = matrix.indices
    if indices.dtype != np.int32:
        indices = np.clip(indices, -1, states)  # An index that is out of range stays so.
    probabilities = np.ascontiguousarray(checks.floats("transitions", matrix.data))
    return Entries(_unsigned(matrix.indptr), _unsigned(indices), probabilities, states, owned=False)


def check_size(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"The model has {count:,} entries, and the limit is {MAX_ENTRIES:,}.")


def _unsigned(indices: Array) -> Array:
    return np.ascontiguousarray(indices, np.int32).view(INDEX)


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


def normalised(source: Entries, ending: Floats, ends: Bools, describe_row: Callable[[int], str]) -> Entries:
    """A private copy whose rows sum to 1 with their `ending`, which is scaled in place.

    `ends` comes in marking the rows of terminal states, which are made sure to end. It goes out marking all that may.
    """
    size = int(source.indptr[-1])
    copy = source
    if not source.owned:
        successors = np.empty(min(size, len(source.successors)), INDEX)
        copy = Entries(source.indptr.copy(), successors, np.empty(size), source.states, owned=True)
    # Numba recognises plain arrays several microseconds sooner than a named tuple of them.
    arrays = (*source, ending, ends, copy.successors, copy.probabilities)
    faulty_row = min(in_parallel(_normalise, len(ends), size + len(ends), *arrays))
    if faulty_row < len(ends):
        raise InputError(f"{describe_row(faulty_row)}: {_fault(source, ending, faulty_row)}")
    return copy


def _fault(source: Entries, endings: Floats, row: int) -> str:
    """What is wrong with a row that `_normalise` refused."""
    part = slice(source.indptr[row], source.indptr[row + 1])
    probabilities = source.probabilities[part]
    successors = source.successors[part] if len(source.successors) else np.arange(len(probabilities))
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
def _normalise(
    low: int,
    high: int,
    indptr: Array,
    successors: Array,
    probabilities: Floats,
    states: int,
    owned: bool,
    ending: Floats,
    ends: Bools,
    new_successors: Array,
    new_probabilities: Floats,
) -> int:
    """Returns the first faulty row, or else the number of rows."""
    block_rows = 1 + _BLOCK_ENTRIES * len(ends) // (1 + len(probabilities))
    for block in range(low, high, block_rows):
        last = min(block + block_rows, high)
        begin = np.uint64(indptr[block])
        end = np.uint64(indptr[last])
        sound = True
        listed_end = min(end, np.uint64(len(successors)))
        for entry in range(begin, listed_end):
            sound &= successors[entry] < states
        for entry in range(begin, end):
            sound &= probabilities[entry] >= 0
        if not owned:
            for entry in range(begin, listed_end):
                new_successors[entry] = successors[entry]
            for entry in range(begin, end):
                new_probabilities[entry] = probabilities[entry]
        for row in range(block, last):
            begin = np.uint64(indptr[row])
            end = np.uint64(indptr[row + 1])
            is_terminal = ends[row]
            if not sound:  # Something in the block is amiss, so look at each entry of its rows.
                for entry in range(begin, end):
                    if entry < listed_end and successors[entry] >= states:
                        return row
                    if not is_terminal and not probabilities[entry] >= 0:
                        return row
            if is_terminal:
                for entry in range(begin, end):
                    new_probabilities[entry] = 0.0
                if len(ending):
                    ending[row] = 1.0
                continue
            total = ending[row] if len(ending) else 0.0
            if not total >= 0:
                return row
            ends[row] = total > 0
            for entry in range(begin, end):
                total += probabilities[entry]
            if not abs(total - 1) <= SUM_TOLERANCE:
                return row
            if abs(total - 1) > _UNIT_ROUNDOFF * (end - begin):
                for entry in range(begin, end):
                    new_probabilities[entry] /= total
                if len(ending):
                    ending[row] /= total
    return len(ends)
