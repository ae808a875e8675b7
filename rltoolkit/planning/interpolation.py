"""Multilinear interpolation: the corners of the cell of a grid that holds each state, and their weights.

Along one axis, a state that lies a share u of the way from one mark to the next gives them weights 1 - u and u. A
corner's weight is the product of those over the axes. States are numbered in row-major order.
"""

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import inlined, kernel


@kernel
def locate(
    first_row: int,
    end_row: int,
    states: Floats,
    marks: Floats,
    indptr: Ints,
    shape: Ints,
    interpolate: bool,
    indices: Array,
    weights: Floats,
) -> None:
    """Fill in some rows of the (n, corners) `indices` and `weights`. Without `interpolate`, a cell is one corner.

    The marks of an axis are `marks[indptr[axis]:indptr[axis + 1]]`.
    """
    for row in range(first_row, end_row):
        indices[row, 0] = 0
        weights[row, 0] = 1.0
        corners = 1
        for axis in range(len(shape)):
            mark = _bisect(marks, indptr[axis], indptr[axis + 1] - 1, states[row, axis])
            below = mark - indptr[axis]
            if not interpolate:
                indices[row, 0] = indices[row, 0] * shape[axis] + below
                continue
            share = (states[row, axis] - marks[mark]) / (marks[mark + 1] - marks[mark])
            share = min(max(share, 0.0), 1.0)
            above = below + 1
            if above == shape[axis]:  # An angle has come full circle.
                above = 0
            # Each corner so far splits in two.
            for corner in range(corners):
                base = indices[row, corner] * shape[axis]
                weight = weights[row, corner]
                indices[row, corner] = base + below
                weights[row, corner] = weight * (1 - share)
                indices[row, corners + corner] = base + above
                weights[row, corners + corner] = weight * share
            corners *= 2


@inlined
def _bisect(marks: Floats, low: int, high: int, value: float) -> int:
    """The last place in [low, high) whose mark is not above the value, or else `low`."""
    while high - low > 1:
        middle = (low + high) // 2
        if marks[middle] <= value:
            low = middle
        else:
            high = middle
    return low
