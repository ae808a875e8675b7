"""Solving (I - discount * P) x = b for a chain that mixes slowly.

BiCGStab, preconditioned by an incomplete LU factorisation that nearly keeps row sums (modified ILU). With the
states eliminated from upstream to downstream, that factorisation is exact where the chain has no loops,
and close on the smooth errors that plain sweeps take longest to remove. Eisenstat's trick applies matrix
and preconditioner together in one pass over the entries.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, kernel, unsigned, vector_kernel
from rltoolkit.mdp.rows import Rows

# Iterations after which the rougher of the two reductions will do.
_PATIENCE = 12
# The method is slow to start, so it may be this many digits behind its pace.
_SPARE_DIGITS = 2.2
# Searching rows longer than this for fill-in on the diagonal would cost more than it saves.
_SHORT_ROW = 8
# Stands in for a pivot, or a probability of ending, that was lost in rounding.
_LEAST_PIVOT = 1e-16
# The usual shadow residual, the residual itself, breaks down when that is sparse. Multiples of the golden ratio,
# modulo 1, are dense and have no pattern. The offset leaves their mean off 0, so that they see a constant residual.
_GOLDEN_RATIO = 0.6180339887498949
_SHADOW_OFFSET = 0.4


class Triangle(NamedTuple):
    """The entries on one side of the diagonal, as sparse rows."""

    indptr: Array
    columns: Array
    entries: Floats


class Factors(NamedTuple):
    """(I - discount * P) / pivots = diagonal - lower - upper, with the states in `order`."""

    order: Array
    lower: Triangle
    upper: Triangle
    pivots: Floats
    diagonal: Floats


def factorise(chain: Rows, discount: float, order: Array, lumping: float) -> Factors:
    """The incomplete factors of a chain whose states flow toward the end of `order`.

    `lumping` is the share of the dropped fill-in that moves to the diagonal. At 0 this is symmetric
    Gauss-Seidel; at 1 row sums are kept exactly, which can be unstable.
    """
    factors = Factors(order, _room_for(chain), _room_for(chain), np.empty(chain.states), np.empty(chain.states))
    _factorise(chain, discount, factors, lumping)
    return factors


def correct(
    factors: Factors, residual: Floats, wanted: float, enough: float, limit: int, pace: float
) -> tuple[Floats, int]:
    """An x that leaves the `wanted` share of the residual or, if that is slow to come, `enough`.

    Also returns the iterations taken, or `limit` if it was cut short: at that many, or for taking more than `pace`
    of them for each digit.
    """
    size = np.abs(residual).max()  # Scaled out, so that squares neither overflow nor vanish.
    scaled = residual[factors.order] / (size * factors.pivots)
    ordered = np.empty_like(scaled)
    iterations = _bicgstab(factors, scaled, ordered, wanted, enough, limit, pace)
    result = np.empty_like(ordered)
    result[factors.order] = size * ordered
    return result, iterations


def _room_for(chain: Rows) -> Triangle:
    entries = len(chain.probabilities) + 1
    return Triangle(np.zeros(chain.states + 1, np.uint32), np.empty(entries, np.uint32), np.empty(entries))


@kernel
def _factorise(chain: Rows, discount: float, factors: Factors, lumping: float) -> None:
    order, lower, upper, pivots, diagonal = factors
    places = np.empty(len(order), np.uint32)
    for place in range(len(order)):
        places[order[place]] = place
    leaks = np.empty(len(order))  # The share of each eliminated row that does not lead onward.
    below = above = 0
    short_rows = len(chain.probabilities) <= _SHORT_ROW * len(order)
    for place in range(len(order)):
        state = order[place]
        back = onward = stay = inherited = 0.0
        for entry in range(chain.indptr[state], chain.indptr[state + 1]):
            column = places[chain.successors[entry]]
            weight = discount * chain.probabilities[entry]
            if column < place:
                lower.columns[below] = column
                lower.entries[below] = weight
                below += 1
                back += weight
                dropped = 1 - leaks[column]
                if short_rows:  # Fill-in on the diagonal is kept whole, which makes a line or a tree exact.
                    dropped -= _entry(upper, column, place)
                inherited += weight * (leaks[column] + (1 - lumping) * max(dropped, 0.0))
            elif column > place:
                upper.columns[above] = column
                upper.entries[above] = weight
                above += 1
                onward += weight
            else:
                stay += weight
        lower.indptr[place + 1] = below
        upper.indptr[place + 1] = above
        leak = 1 - discount
        if chain.ends[state]:
            leak = max(1 - back - onward - stay, _LEAST_PIVOT)
        # Built from sums of positive terms, so that a pivot never cancels to nothing.
        pivot = max(leak + inherited + onward, _LEAST_PIVOT)
        pivots[place] = pivot
        leaks[place] = (leak + inherited) / pivot
        diagonal[place] = (leak + back + onward) / pivot
        _divide_row(lower, place, pivot)
        _divide_row(upper, place, pivot)


@inlined_subroutine
def _entry(triangle: Triangle, row: int, column: int) -> float:
    total = 0.0
    for entry in range(triangle.indptr[row], triangle.indptr[row + 1]):
        total += triangle.entries[entry] if triangle.columns[entry] == column else 0.0
    return total


@inlined_subroutine
def _divide_row(triangle: Triangle, row: int, pivot: float) -> None:
    for entry in range(triangle.indptr[row], triangle.indptr[row + 1]):
        triangle.entries[entry] /= pivot


@inlined_subroutine
def _row_sum(triangle: Triangle, row: int, vector: Floats, total: float) -> float:
    for entry in range(triangle.indptr[row], triangle.indptr[row + 1]):
        total += triangle.entries[entry] * vector[triangle.columns[entry]]
    return total


@kernel
def _solve_upper(upper: Triangle, vector: Floats, result: Floats) -> None:
    for place in range(len(vector)):
        row = unsigned(len(vector) - 1 - place)
        result[row] = _row_sum(upper, row, result, vector[row])


@kernel
def _apply(factors: Factors, vector: Floats, result: Floats, scratch: Floats) -> None:
    """result = (I - lower)^-1 (diagonal - lower - upper) (I - upper)^-1 vector."""
    _solve_upper(factors.upper, vector, result)
    for row in range(unsigned(len(vector))):
        scratch[row] = _row_sum(factors.lower, row, scratch, vector[row] + (factors.diagonal[row] - 2) * result[row])
        result[row] += scratch[row]


@vector_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@vector_kernel
def _stabilise(x: Floats, r: Floats, t: Floats, shadow: Floats) -> tuple[float, float, float]:
    """Move x by the multiple omega of r that leaves the least residual. Returns omega, shadow . r and r . r."""
    tr = tt = 0.0
    for i in range(len(r)):
        tr += t[i] * r[i]
        tt += t[i] * t[i]
    if tr == 0:
        return 0.0, 0.0, 0.0
    omega = tr / tt
    rho = norm = 0.0
    for i in range(len(r)):
        x[i] += omega * r[i]
        r[i] -= omega * t[i]
        rho += shadow[i] * r[i]
        norm += r[i] * r[i]
    return omega, rho, norm


@vector_kernel
def _bicgstab(
    factors: Factors, r: Floats, scratch: Floats, wanted: float, enough: float, limit: int, pace: float
) -> int:
    """Leaves the solution in `scratch`, and returns the iterations taken.

    The letters are the usual ones: x is the solution so far, r its residual and p the direction of search, with
    v = A p and t = A r. `norm` is r . r.
    """
    n = len(r)
    x = np.zeros(n)
    p = np.empty(n)
    v = np.empty(n)
    t = np.empty(n)
    shadow = np.empty(n)
    rho = norm = 0.0
    for row in range(n):
        r[row] = p[row] = _row_sum(factors.lower, row, r, r[row])
        shadow[row] = (row * _GOLDEN_RATIO) % 1.0 - _SHADOW_OFFSET
        rho += shadow[row] * r[row]
        norm += r[row] * r[row]
    first_norm = least_norm = norm
    goal = wanted * wanted * norm
    iterations = 0
    while norm > goal and iterations < limit:
        least_norm = min(least_norm, norm)
        if least_norm > first_norm * 100 ** (_SPARE_DIGITS - iterations / pace):
            iterations = limit
            break
        iterations += 1
        if iterations == _PATIENCE:
            goal = enough * enough * first_norm
        _apply(factors, p, v, scratch)
        along = _dot(shadow, v)
        if along == 0 or rho == 0:
            break
        alpha = rho / along
        norm = 0.0
        for i in range(n):
            x[i] += alpha * p[i]
            r[i] -= alpha * v[i]
            norm += r[i] * r[i]
        if norm <= goal:
            break
        _apply(factors, r, t, scratch)
        last_rho = rho
        omega, rho, norm = _stabilise(x, r, t, shadow)
        if omega == 0:
            break
        beta = rho / last_rho * alpha / omega
        for i in range(n):
            p[i] = r[i] + beta * (p[i] - omega * v[i])
    _solve_upper(factors.upper, x, scratch)
    return iterations
