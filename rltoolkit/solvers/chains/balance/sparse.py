"""Stationary weights by sparse elimination without subtraction (Grassmann, Taksar and Heyman, 1985).

Eliminating state k sends whatever led into it straight on, and leaves a smaller chain with the same weights:

    P(i -> j) += P(i -> k) P(k -> j) / pivot(k),      pivot(k) = sum_j P(k -> j)      for i and j after k

The last state gets weight 1, and then each of the others in turn  x(k) = sum_i x(i) P(i -> k) / pivot(k).  Nothing is
subtracted, so every weight keeps its relative accuracy. Where entries will appear comes from `numerics/fill.py`.

The same factors give the total reward until the chain gets to its last state.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import kernel, signed, unsigned
from rltoolkit.mdp.rows import INDEX
from rltoolkit.solvers.chains.balance.wide import ZERO, Wides, over, plus, times, wide, widened
from rltoolkit.solvers.numerics.fill import FiledMoves, Plan

# A product of two probabilities of at least this size cannot underflow.
_SAFE_FLOAT = 1e-150
# Pairs of neighbours between returns to Python, where Ctrl-C is noticed.
_SLICE = 100_000_000
# For each neighbour: its place, and two probabilities as floats and then as wide numbers.
_BYTES_PER_NEIGHBOUR = 52


class _Factors(NamedTuple):
    """Place k has the `later[indptr[k]:indptr[k + 1]]` neighbours, with the probabilities of moves to and from each."""

    indptr: Ints
    later: Array
    outgoing: Array
    incoming: Array


def sparse_weights(plan: Plan) -> Wides:
    """(S,) stationary weights of one irreducible chain, or of several side by side, each to a scale of its own."""
    weights = np.empty(len(plan.places), np.complex128)
    _substitute_back(_factors(plan), weights)
    return weights[plan.places]


def sparse_totals(plan: Plan, rewards: Floats) -> Wides:
    """(S,) totals of `rewards`, none negative, until the chain gets to its last place, as it must be sure to."""
    by_place = np.empty(len(rewards))
    by_place[plan.places] = rewards
    totals = widened(by_place)
    _add_up(_factors(plan), totals)
    return totals[plan.places]


def _factors(plan: Plan) -> _Factors:
    """After elimination, when each incoming probability has been divided by its pivot."""
    checks.memory(_BYTES_PER_NEIGHBOUR * int(plan.counts.sum()), "Solving this chain", "Use a smaller model.")
    factors = _first_factors(plan)
    if not _eliminate_all(plan, factors):
        factors = _first_factors(plan)
        factors = factors._replace(outgoing=widened(factors.outgoing), incoming=widened(factors.incoming))
        _eliminate_all(plan, factors)
    return factors


def _first_factors(plan: Plan) -> _Factors:
    indptr = np.zeros(len(plan.counts) + 1, np.int64)
    np.cumsum(plan.counts, out=indptr[1:])
    factors = _Factors(indptr, np.empty(indptr[-1], INDEX), np.zeros(indptr[-1]), np.zeros(indptr[-1]))
    _list_neighbours(plan.moves, plan.parents, indptr[:-1].copy(), factors)
    return factors


def _eliminate_all(plan: Plan, factors: _Factors) -> bool:
    """Returns False, with the work half done, if the factors are floats and might underflow."""
    least = _SAFE_FLOAT if factors.outgoing.dtype == float else 0.0
    done = 0
    while 0 <= done < len(plan.places):
        done = _eliminate(factors, done, least)
    return done >= 0


@kernel
def _list_neighbours(moves: FiledMoves, parents: Ints, filled: Ints, factors: _Factors) -> None:
    """The same walk, which now writes each neighbour down, with the chain's own moves."""
    met_by = np.empty(len(parents), np.int64)
    for place in range(len(parents)):
        met_by[place] = place
        for move in range(moves.indptr[place], moves.indptr[place + 1]):
            earlier = signed(moves.earlier[move])
            while met_by[earlier] != place:
                met_by[earlier] = place
                factors.later[filled[earlier]] = place
                filled[earlier] += 1
                earlier = parents[earlier]
            entry = filled[moves.earlier[move]] - 1
            if moves.onward[move]:
                factors.outgoing[entry] += moves.probabilities[move]
            else:
                factors.incoming[entry] += moves.probabilities[move]


@kernel
def _eliminate(factors: _Factors, first: int, least: float) -> int:
    """Go on from place `first` for a slice of work. Returns the next place, or -1 at a probability under `least`."""
    indptr, later, outgoing, incoming = factors
    one = np.uint64(1)
    work = 0
    for place in range(first, len(indptr) - 1):
        if work > _SLICE:
            return place
        start = np.uint64(indptr[place])
        stop = np.uint64(indptr[place + 1])
        if start == stop:
            continue
        work += (indptr[place + 1] - indptr[place]) ** 2
        pivot = outgoing[start]
        for entry in range(start + one, stop):
            pivot = plus(pivot, outgoing[entry])
        for entry in range(start, stop):
            if 0 < outgoing[entry].real < least or 0 < incoming[entry].real < least:
                return -1
            incoming[entry] = over(incoming[entry], pivot)
        # Join each pair of neighbours, both ways. The earlier of the two lists the other, in the same order.
        for near in range(start, stop):
            from_near = incoming[near]
            to_near = outgoing[near]
            target = np.uint64(indptr[unsigned(later[near])])
            for far in range(near + one, stop):
                while later[target] != later[far]:
                    target += one
                outgoing[target] = plus(outgoing[target], times(from_near, outgoing[far]))
                incoming[target] = plus(incoming[target], times(incoming[far], to_near))
                target += one
    return len(indptr) - 1


@kernel
def _substitute_back(factors: _Factors, weights: Wides) -> None:
    indptr, later, _, incoming = factors
    for place in range(len(weights) - 1, -1, -1):
        weight = ZERO if indptr[place] < indptr[place + 1] else wide(1.0)
        for entry in range(indptr[place], indptr[place + 1]):
            weight = plus(weight, times(weights[later[entry]], wide(incoming[entry])))
        weights[place] = weight


@kernel
def _add_up(factors: _Factors, totals: Wides) -> None:
    """`totals` begin as the rewards. Each place hands its own to those that lead into it, and then looks ahead."""
    indptr, later, outgoing, incoming = factors
    for place in range(len(totals)):
        for entry in range(indptr[place], indptr[place + 1]):
            totals[later[entry]] = plus(totals[later[entry]], times(wide(incoming[entry]), totals[place]))
    totals[-1] = ZERO
    for place in range(len(totals) - 2, -1, -1):
        total = totals[place]
        pivot = ZERO
        for entry in range(indptr[place], indptr[place + 1]):
            total = plus(total, times(wide(outgoing[entry]), totals[later[entry]]))
            pivot = plus(pivot, wide(outgoing[entry]))
        totals[place] = over(total, pivot)
