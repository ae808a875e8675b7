"""The values of a Markov chain by Gaussian elimination with no subtraction (Grassmann, Taksar and Heyman, 1985).

    V(s) = r(s) + discount * sum_s' P(s' | s) V(s')

Eliminating a state sends whatever led into it straight on to its successors. Ordinary elimination then divides
each row by 1 - P(s | s), which cancels to noise when the chain is slow to end. Here that pivot is the *sum* of
the ways of leaving. Only positive numbers are ever added, so every value keeps its relative accuracy however
rare the exit. Gains and losses are carried apart for the same reason.

The same code runs compiled on floats and, where their digits or their range run out, uncompiled on decimals.
"""

import heapq
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Ints
from rltoolkit.core.compiled import kernel, part_of_kernel, uncompiled
from rltoolkit.mdp.rows import INDEX, Rows, follow
from rltoolkit.solvers.precise.arithmetic import Arithmetic, Budget, Number, OutOfRange, TooCostly

# What each row carries beside its successors: its probability of ending, and three sums along the way.
_ENDING, _GAINS, _LOSSES, _STEPS = range(4)
# Multiply-adds between returns to Python, where Ctrl-C is noticed.
_SLICE = 50_000_000
# Each substitution moves a row's entries by at most five roundoffs, and a value is a ratio of two polynomials
# that are linear in that row (the Markov chain tree theorem). So it moves by ten; two more are margin.
_ROUNDOFFS_PER_SUBSTITUTION = 12
# Keeping an entry costs about as much as this many multiply-adds.
_BOOKKEEPING = 8
# Past this many steps, a probability that underflowed in floating point might have mattered.
_MOST_FLOAT_STEPS = 1e250
# A state with more successors than this many times the square root of the number of states is a hub.
_HUB = 10


@dataclass(frozen=True)
class ChainValues:
    """(S,) `values`, the most that rounding can have changed each, and the mean discounted `steps` to the end."""

    values: Array
    errors: Array
    steps: Array


class _System(NamedTuple):
    """A chain renumbered in its order of elimination. State s is in the component `starts[s]:stops[s]`."""

    indptr: Array
    successors: Array
    probabilities: Array
    starts: Ints
    stops: Ints
    carried: Array


class _Upper(NamedTuple):
    """The rows eliminated so far. Each leads only to later states of its own component."""

    indptr: Ints
    successors: Array
    probabilities: Array


def eliminate(chain: Rows, leak: Number, arithmetic: Arithmetic, budget: Budget) -> ChainValues:
    """The values of a chain at the discount `1 - leak`. With no leak, it must be sure to end.

    Raises `TooCostly` past the budget, and `OutOfRange` if floats cannot hold the numbers involved.
    """
    budget.spend_on_pass(chain, arithmetic)
    order, starts, stops = _elimination_order(chain)
    places = np.argsort(order).astype(INDEX)
    ordered = follow(chain, order)
    discount = 1 - leak
    carried = np.column_stack(
        [
            leak + discount * arithmetic.convert(ordered.ending_probabilities()),
            arithmetic.convert(np.maximum(ordered.rewards, 0)),
            arithmetic.convert(np.maximum(-ordered.rewards, 0)),
            arithmetic.convert(np.ones(chain.states)),
        ]
    )
    probabilities = discount * arithmetic.convert(ordered.probabilities)
    system = _System(ordered.indptr, places[ordered.successors], probabilities, starts, stops, carried)
    substitutions = _run(system, arithmetic, budget)

    _, gains, losses, steps = carried[places].T
    if arithmetic.is_float and not (steps.max() < _MOST_FLOAT_STEPS and np.isfinite(gains - losses).all()):
        raise OutOfRange
    relative_error = _ROUNDOFFS_PER_SUBSTITUTION * (substitutions + len(probabilities) + 1) * arithmetic.roundoff
    return ChainValues(gains - losses, relative_error * (gains + losses), steps)


def _elimination_order(chain: Rows) -> tuple[Array, Ints, Ints]:
    """An order that adds few entries, and where the component of each place in it starts and stops.

    Strongly connected components come downstream first, so that each is solved before anything leads into it.
    """
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import spilu

    moves = chain.matrix().tocoo()
    real = moves.data > 0
    sources = moves.row[real]
    targets = moves.col[real]
    edges = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=moves.shape)
    _, components = connected_components(edges, connection="strong")
    if (components[sources] < components[targets]).any():  # SciPy numbers them so, but does not promise to.
        components[:] = 0

    # SciPy gives its fill-reducing order (COLAMD) only with a factorisation, so this asks for one that drops all.
    inside = components[sources] == components[targets]
    pattern = sparse.csc_array((np.ones(inside.sum()), (sources[inside], targets[inside])), shape=moves.shape)
    dominant = pattern + 2.0 * (len(sources) + 1) * sparse.eye_array(chain.states, format="csc")
    ranks = spilu(dominant, drop_tol=1.0, fill_factor=1, diag_pivot_thresh=0).perm_c
    # That order overlooks a state that leads nearly everywhere, and would fill every row that it met.
    is_hub = np.diff(edges.indptr) > _HUB * np.sqrt(chain.states)

    order = np.lexsort((ranks, is_hub, components)).astype(INDEX)
    ordered = components[order]
    return order, ordered.searchsorted(ordered, "left"), ordered.searchsorted(ordered, "right")


def _run(system: _System, arithmetic: Arithmetic, budget: Budget) -> int:
    """Eliminate every state, a slice at a time. Returns how many substitutions that took."""
    states = len(system.starts)
    run_slice = _eliminate_states if arithmetic.is_float else uncompiled(_eliminate_states)
    row = arithmetic.convert(np.zeros(states))
    upper = _Upper(np.zeros(states + 1, np.int64), np.empty(0, INDEX), row[:0])
    done = substitutions = 0
    while done < states:
        if upper.indptr[done] + states > len(upper.successors):
            size = 2 * int(upper.indptr[done] + states)
            budget.check_room(size)
            upper = _Upper(upper.indptr, np.resize(upper.successors, size), np.resize(upper.probabilities, size))
        done, work, count = run_slice(system, upper, row, done, int(_SLICE / arithmetic.cost))
        substitutions += int(count)
        budget.spend(work * arithmetic.cost)
        # The w states that one row leads to will all lead to each other, which takes w^3 / 3 more.
        width = float(upper.indptr[done] - upper.indptr[done - 1])
        if width**3 / 3 * arithmetic.cost > budget.left:
            raise TooCostly
    return substitutions


@kernel
def _eliminate_states(system: _System, upper: _Upper, row: Array, first: int, allowance: int) -> tuple[int, int, int]:
    """Go on from state `first`, for about `allowance` multiply-adds. `row` is scratch space, and all zeros.

    Returns the next state, the work done and the number of substitutions.
    """
    indptr, successors, probabilities = upper
    work = substitutions = 0
    for state in range(first, len(row)):
        if work > allowance or indptr[state] + len(row) > len(successors):
            return state, work, substitutions
        # A heap of the states that the row leads to, each of which is above 0 in `row`.
        pending: list[Any] = [state]
        row[state] += 1
        for entry in range(system.indptr[state], system.indptr[state + 1]):
            successor = np.int64(system.successors[entry])
            if row[successor] == 0 and system.probabilities[entry] > 0:
                heapq.heappush(pending, successor)
            row[successor] += system.probabilities[entry]

        # Substitute each earlier state's row for it, lowest first, until only later states remain.
        while pending[0] < state:
            earlier = heapq.heappop(pending)
            probability = row[earlier]
            row[earlier] -= probability
            _carry(system.carried, state, earlier, probability)
            substitutions += 1
            if earlier < system.starts[state]:
                continue  # It is in a component that is solved.
            work += indptr[earlier + 1] - indptr[earlier]
            for entry in range(np.uint64(indptr[earlier]), np.uint64(indptr[earlier + 1])):
                before = row[successors[entry]]
                after = before + probability * probabilities[entry]
                row[successors[entry]] = after
                if before == 0 and after > 0:
                    heapq.heappush(pending, np.int64(successors[entry]))

        heapq.heappop(pending)
        row[state] -= row[state]  # The state's own loop is never needed.
        _store(system.carried, upper, row, state, pending)
        substitutions += len(pending)
        work += _BOOKKEEPING * (len(pending) + 2)
        if state + 1 == system.stops[state]:
            _substitute_back(system.carried, upper, system.starts[state], state)
    return len(row), work, substitutions


@part_of_kernel
def _carry(carried: Array, state: int, successor: int, probability: Number) -> None:
    for column in range(carried.shape[1]):
        carried[state, column] += probability * carried[successor, column]


@part_of_kernel
def _store(carried: Array, upper: _Upper, row: Array, state: int, later: list[int]) -> None:
    """Keep a state's row, given that it leaves. The pivot is a compensated (Kahan) sum."""
    pivot = carried[state, _ENDING]
    lost = 0 * pivot
    for successor in later:
        term = row[successor] - lost
        total = pivot + term
        lost = (total - pivot) - term
        pivot = total
    for column in range(carried.shape[1]):
        carried[state, column] /= pivot
    entry = upper.indptr[state]
    for successor in later:
        upper.successors[entry] = successor
        upper.probabilities[entry] = row[successor] / pivot
        row[successor] -= row[successor]
        entry += 1
    upper.indptr[state + 1] = entry


@part_of_kernel
def _substitute_back(carried: Array, upper: _Upper, first: int, last: int) -> None:
    """Solve a component from its last state back. Each state then carries its whole value, and ends for sure."""
    for state in range(last, first - 1, -1):
        for entry in range(upper.indptr[state], upper.indptr[state + 1]):
            _carry(carried, state, int(upper.successors[entry]), upper.probabilities[entry])
