"""Copying some of a matrix's rows, and never reading the rest. A row number of NO_ROW gives an empty row."""

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import in_parallel, kernel, vector_kernel
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.mdp.validation import Entries, check_size

# A matrix stays dense if, in a sample of its rows, more than this share of the entries are not 0, and more than this
# many in a row.
_SAMPLED_ROWS = 16
_FILLED_SHARE = 0.5
_FILLED_ROW = 64


def entries(matrix: Entries | Floats, rows: Ints | None) -> Entries:
    """Those of some `rows` of a sparse or dense matrix, or of all of them."""
    if not isinstance(matrix, Entries):
        if _is_mostly_filled(matrix, rows):
            return _dense(matrix, rows)
        return _nonzero(matrix, np.arange(len(matrix)) if rows is None else rows)
    if rows is None:
        return matrix
    indptr, successors, probabilities = sparse_rows(rows, matrix.indptr, matrix.successors, matrix.probabilities)
    return Entries(indptr, successors, probabilities, matrix.states, owned=True)


def as_sparse(rows: Rows) -> Rows:
    """The same rows, with their successors listed if they were dense."""
    if not rows.is_dense:
        return rows
    listed = _nonzero(rows.probabilities.reshape(-1, rows.states), np.arange(len(rows.rewards)))
    return rows._replace(indptr=listed.indptr, successors=listed.successors, probabilities=listed.probabilities)


def sparse_rows(rows: Ints, indptr: Array, *columns: Array) -> list[Array]:
    """The new `indptr`, and then each of the `columns`, which hold something for each entry."""
    new_indptr = _indptr_of(indptr, rows)
    size = int(new_indptr[-1])
    result = [new_indptr]
    for column in columns:
        copy = np.empty(size, column.dtype)
        in_parallel(_copy_rows, len(rows), size, rows, indptr, column, new_indptr, copy)
        result.append(copy)
    return result


def _is_mostly_filled(matrix: Floats, rows: Ints | None) -> bool:
    count, states = matrix.shape
    if states <= _FILLED_ROW:
        return False
    if rows is None:
        sample = matrix[:: 1 + count // _SAMPLED_ROWS]
    elif rows.min() >= 0:
        sample = matrix[rows[:: 1 + len(rows) // _SAMPLED_ROWS]]
    else:
        return False
    return bool(np.count_nonzero(sample) > len(sample) * max(_FILLED_SHARE * states, _FILLED_ROW))


def _dense(matrix: Floats, rows: Ints | None) -> Entries:
    if rows is not None:
        matrix = matrix.take(rows, axis=0)
    check_size(matrix.size)
    states = matrix.shape[1]
    indptr = np.arange(0, matrix.size + 1, states, dtype=INDEX)
    return Entries(indptr, np.empty(0, INDEX), matrix.ravel(), states, owned=rows is not None)


def _nonzero(matrix: Floats, rows: Ints) -> Entries:
    states = matrix.shape[1]
    work = len(rows) * states
    counts = np.zeros(len(rows) + 1, np.int64)
    first_columns = np.empty(len(rows), INDEX)
    in_parallel(_count_nonzero, len(rows), work, matrix, rows, counts, first_columns)
    indptr = np.add.accumulate(counts)
    size = int(indptr[-1])
    check_size(size)
    successors = np.empty(size, INDEX)
    probabilities = np.empty(size)
    in_parallel(_copy_nonzero, len(rows), work, matrix, rows, first_columns, indptr, successors, probabilities)
    return Entries(indptr.astype(INDEX), successors, probabilities, states, owned=True)


@kernel
def _indptr_of(indptr: Array, rows: Array) -> Array:
    result = np.empty(len(rows) + 1, np.uint32)
    result[0] = 0
    total = 0
    for place in range(len(rows)):
        if rows[place] >= 0:
            total += indptr[rows[place] + 1] - indptr[rows[place]]
        result[place + 1] = total
    return result


@kernel
def _copy_rows(low: int, high: int, rows: Array, indptr: Array, column: Array, new_indptr: Array, copy: Array) -> None:
    for place in range(low, high):
        source = indptr[rows[place]]
        target = new_indptr[place]
        for offset in range(np.uint32(new_indptr[place + 1] - target)):
            copy[target + offset] = column[source + offset]


@vector_kernel
def _count_nonzero(low: int, high: int, matrix: Floats, rows: Array, counts: Array, first_columns: Array) -> None:
    """It also notes where each row's first is, so that the zeros on either side of a band are read only once."""
    width = matrix.shape[1]
    for place in range(low, high):
        count = 0
        first = width
        if rows[place] >= 0:
            row = np.uint64(rows[place])
            for column in range(width):
                is_nonzero = matrix[row, column] != 0
                count += is_nonzero
                first = min(first, column if is_nonzero else width)
        counts[place + 1] = count
        first_columns[place] = first


@kernel
def _copy_nonzero(
    low: int,
    high: int,
    matrix: Floats,
    rows: Array,
    first_columns: Array,
    indptr: Array,
    successors: Array,
    probabilities: Floats,
) -> None:
    width = np.uint64(matrix.shape[1])
    for place in range(low, high):
        row = rows[place]
        entry = np.uint64(indptr[place])
        end = np.uint64(indptr[place + 1])
        if end - entry == width:  # A full row needs no tests.
            for column in range(width):
                successors[entry + column] = column
                probabilities[entry + column] = matrix[row, column]
            continue
        for column in range(np.uint64(first_columns[place]), width):
            if entry == end:
                break
            if matrix[row, column] != 0:
                successors[entry] = column
                probabilities[entry] = matrix[row, column]
                entry += np.uint64(1)
