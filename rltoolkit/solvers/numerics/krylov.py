"""Solving (I - discount * P) x = b for a chain that mixes slowly.

BiCGStab, preconditioned by an incomplete LU factorisation that nearly keeps row sums (modified ILU). With the
states eliminated from upstream to downstream, that factorisation is exact where the chain has no loops,
and close on the smooth errors that plain sweeps take longest to remove. Eisenstat's trick applies matrix
and preconditioner together in one pass over the entries.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined, kernel, unsigned, vector_kernel
from rltoolkit.mdp.rows import Rows

# Iterations after which the rougher of the two reductions will do.
_PATIENCE = 12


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
    states, size = chain.states, len(chain.probabilities) + 1
    lower, upper = (
        Triangle(np.zeros(states + 1, np.uint32), np.empty(size, np.uint32), np.empty(size)) for _ in range(2)
    )
    factors = Factors(order, lower, upper, np.empty(states), np.empty(states))
    _factorise(chain, discount, factors, lumping)
    return factors


def correct(factors: Factors, residual: Floats, wanted: float, enough: float, limit: int) -> tuple[Floats, int]:
    """An x that leaves the `wanted` share of the residual or, if that is slow to come, `enough`.

    Also returns the iterations taken, at most `limit`.
    """
    size = np.abs(residual).max()  # Scaled out, so that squares neither overflow nor vanish.
    scaled = residual[factors.order] / (size * factors.pivots)
    ordered = np.empty_like(scaled)
    iterations = _bicgstab(factors, scaled, ordered, wanted, enough, limit)
    result = np.empty_like(ordered)
    result[factors.order] = size * ordered
    return result, iterations


@kernel
def _factorise(chain: Rows, discount: float, factors: Factors, lumping: float) -> None:
    order, lower, upper = factors.order, factors.lower, factors.upper
    places, leaks = np.empty(len(order), np.uint32), np.empty(len(order))
    for place in range(len(order)):
        places[order[place]] = place
    below = above = 0
    short = len(chain.probabilities) <= 8 * len(order)  # Searching long rows would cost more than it saves.
    for place in range(len(order)):
        state = order[place]
        back = onward = stay = inherited = 0.0
        for entry in range(chain.indptr[state], chain.indptr[state + 1]):
            column, weight = places[chain.successors[entry]], discount * chain.probabilities[entry]
            if column < place:
                lower.columns[below], lower.entries[below] = column, weight
                below += 1
                back += weight
                dropped = 1 - leaks[column]
                # Fill-in that falls on the diagonal is kept whole, which makes a chain on a line or tree exact.
                for other in range(upper.indptr[column], upper.indptr[column + 1] if short else upper.indptr[column]):
                    dropped -= upper.entries[other] if upper.columns[other] == place else 0.0
                inherited += weight * (leaks[column] + (1 - lumping) * max(dropped, 0.0))
            elif column > place:
                upper.columns[above], upper.entries[above] = column, weight
                above += 1
                onward += weight
            else:
                stay += weight
        lower.indptr[place + 1], upper.indptr[place + 1] = below, above
        # Built from sums of positive terms, so that a pivot never cancels to nothing.
        leak = max(1 - back - onward - stay, 1e-16) if chain.ends[state] else 1 - discount
        pivot = max(leak + inherited + onward, 1e-16)
        leaks[place] = (leak + inherited) / pivot
        factors.pivots[place], factors.diagonal[place] = pivot, (leak + back + onward) / pivot
        for entry in range(lower.indptr[place], below):
            lower.entries[entry] /= pivot
        for entry in range(upper.indptr[place], above):
            upper.entries[entry] /= pivot


@inlined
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
def _bicgstab(factors: Factors, r: Floats, scratch: Floats, wanted: float, enough: float, limit: int) -> int:
    """Leaves the solution in `scratch`, and returns the iterations taken."""
    n = len(r)
    x, p, v, t, shadow = np.zeros(n), np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    rho = norm = 0.0
    for row in range(n):
        r[row] = p[row] = _row_sum(factors.lower, row, r, r[row])
        # The usual shadow, the residual itself, breaks down when that is sparse.
        shadow[row] = (row * 0.6180339887498949) % 1.0 - 0.4
        rho, norm = rho + shadow[row] * r[row], norm + r[row] * r[row]
    first_norm, goal, iterations = norm, wanted * wanted * norm, 0
    while norm > goal and iterations < limit:
        iterations += 1
        if iterations == _PATIENCE:
            goal = enough * enough * first_norm
        _apply(factors, p, v, scratch)
        along = 0.0
        for i in range(n):
            along += shadow[i] * v[i]
        if along == 0 or rho == 0:
            break
        alpha, norm = rho / along, 0.0
        for i in range(n):
            x[i] += alpha * p[i]
            r[i] -= alpha * v[i]
            norm += r[i] * r[i]
        if norm <= goal:
            break
        _apply(factors, r, t, scratch)
        tr = tt = 0.0
        for i in range(n):
            tr, tt = tr + t[i] * r[i], tt + t[i] * t[i]
        if tr == 0:
            break
        omega, last_rho, rho, norm = tr / tt, rho, 0.0, 0.0
        for i in range(n):
            x[i] += omega * r[i]
            r[i] -= omega * t[i]
            rho, norm = rho + shadow[i] * r[i], norm + r[i] * r[i]
        beta = rho / last_rho * alpha / omega
        for i in range(n):
            p[i] = r[i] + beta * (p[i] - omega * v[i])
    _solve_upper(factors.upper, x, scratch)
    return iterations
