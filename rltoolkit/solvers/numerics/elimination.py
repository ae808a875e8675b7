"""The values of a Markov chain by Gaussian elimination with no subtraction (Grassmann, Taksar and Heyman, 1985).

    V(s) = r(s) + sum_s' P(s' | s) V(s')        with any discount folded into P, as a probability of ending

Eliminating a state sends whatever led into it straight on to its successors. Ordinary elimination then divides
each row by 1 - P(s | s), which cancels to noise when the chain is slow to end. Here that pivot is the *sum* of
the ways of leaving. Only positive numbers are ever added, so every value keeps its relative accuracy however
rare the exit.

The order decides the cost. Components are solved downstream first. Within one, a pass brings each row up to date, and
eliminates its state if it then has few successors; the next pass allows more. That is close to the minimum degree
order, and adds no entries at all to a line, a tree, or a chain that drifts one way and resets.

The same code runs compiled on floats and, where their digits or their range run out, uncompiled on decimals.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined, inlined_subroutine, kernel, signed
from rltoolkit.mdp.components import Components, find_components, room_for_components
from rltoolkit.mdp.rows import Rows, ending_of

# A float or a `decimal.Decimal`. The two never mix, which a union of them could not tell the type checker.
Number: TypeAlias = Any

# The first column that a row carries is its probability of ending. The others are rewards, each summed on its own.
ENDING = 0
VALUE = 1
STEPS = 2
# In a direct solve, every step ends with at least this probability. So a loop that is never left has a value, which
# is enormous unless it pays nothing.
_LEAST_ENDING = 1e-40
# Past this many steps that shows in the values, and the chain may never end.
ENDLESS = 1e23
# The most successors with which a state is eliminated: in the first pass, and as a multiple of that in the pass before.
_FIRST_WIDTH = 2
_WIDTH_GROWTH = 1.4
# Keeping an entry costs about as much as this many multiply-adds.
_BOOKKEEPING = 4
# A direct solve has room for this many times the chain's own entries, and for this many more.
_ROOM = 8
_SPARE_ROOM = 20_000


class System(NamedTuple):
    """A chain in the course of elimination. State s has the entries `begins[s]:stops[s]`, and `carried[s]`.

    `components.order` becomes the order of elimination. It stays as it is if `first_width` is S. In the end, `carried`
    holds the values. `row` (all zeros), `earlier` and `later` are (S,) scratch space.
    """

    components: Components
    begins: Array
    stops: Array
    successors: Array
    probabilities: Array
    carried: Array
    first_width: int
    row: Array
    earlier: Array
    later: Array


class Position(NamedTuple):
    """How far an elimination has got.

    Attributes:
        used: The entries in use, from the first.
        done: The states eliminated.
        place: Where the present pass goes on.
        width: The most successors with which that pass eliminates a state.
        substitutions: The rows substituted into others and the entries kept, on which rounding depends.
        work: The multiply-adds so far.
        ahead: About the fewest that are still needed.
    """

    used: int
    done: int = 0
    place: int = 0
    width: int = 0
    substitutions: int = 0
    work: int = 0
    ahead: float = 0.0


@kernel
def solve_directly(rows: Rows, policy: Array, discount: float, allowance: float, result: Floats) -> float:
    """Fill in `result[s]` = (1, the value of `policy`, its mean discounted steps), if that is within the `allowance`.

    Returns the multiply-adds that it took, or else inf.
    """
    states = len(policy)
    indptr = np.zeros(states + 1, np.uint32)
    for state in range(states):
        indptr[state + 1] = indptr[state] + rows.indptr[policy[state] + 1] - rows.indptr[policy[state]]
    used = signed(indptr[states])
    room = min(_ROOM * used + _SPARE_ROOM, used + states * states, 2**32 - 1)
    successors = np.empty(room, np.uint32)
    probabilities = np.empty(room)
    first = np.empty(states + 1, np.uint32)
    begins = np.empty(states, np.uint32)
    stops = np.empty(states, np.uint32)
    for state in range(states):
        row = policy[state]
        first[state] = state
        begins[state] = indptr[state]
        stops[state] = indptr[state + 1]
        for offset in range(stops[state] - begins[state]):
            successors[begins[state] + offset] = rows.successors[rows.indptr[row] + offset]
            probabilities[begins[state] + offset] = discount * rows.probabilities[rows.indptr[row] + offset]
        result[state, ENDING] = 1 - discount + discount * ending_of(rows, row) + _LEAST_ENDING
        result[state, VALUE] = rows.rewards[row]
        result[state, STEPS] = 1.0
    first[states] = states

    chain = Rows(first, indptr, successors, probabilities, rows.rewards, rows.ends, rows.ending)
    components = room_for_components(states)
    find_components(chain, components, states)
    row_space = np.zeros(states)
    earlier = np.empty(states, np.uint32)
    later = np.empty(states, np.uint32)
    system = System(
        components, begins, stops, successors, probabilities, result, _FIRST_WIDTH, row_space, earlier, later
    )
    position = advance(
        system, Position(used=used, done=0, place=0, width=0, substitutions=0, work=0, ahead=0.0), allowance, allowance
    )
    if position.done < states:
        return np.inf
    return float(position.work)


@inlined
def advance(system: System, position: Position, until: float, at_most: float) -> Position:
    """Go on to the end, or `until` that much work is done, or until it is seen to need over `at_most`, or more room."""
    states = len(system.row)
    order, places, starts = system.components
    used, done, place, width, substitutions, work, ahead = position
    narrowest = states
    while done < states and work <= until and work + ahead <= at_most:
        start = signed(starts[done])
        if starts[place] != start:
            width = max(int(_WIDTH_GROWTH * width) + 1, narrowest)
            ahead = (place - done) * float(narrowest) ** 2 / 3
            narrowest = states
            place = done
            continue
        if used + states - done > len(system.successors):
            break
        state = signed(order[place])
        count, substituted, cost = _refresh(system, state, start, done)
        substitutions += substituted
        work += cost + _BOOKKEEPING * (count + substituted + 2)
        if count > system.stops[state] - system.begins[state]:
            system.begins[state] = used
            used += count
        _store(system, state, count)
        width = max(width, system.first_width)
        if count > width:
            narrowest = min(narrowest, count)
        else:
            _divide_by_pivot(system, state)
            substitutions += count
            order[place] = order[done]
            places[order[place]] = place
            order[done] = state
            places[state] = done
            done += 1
            if starts[done] != start:
                _substitute_back(system, start, done)
                width = 0
                ahead = 0.0
                narrowest = states
        place += 1
    return Position(used, done, place, width, substitutions, work, ahead)


@inlined_subroutine
def _refresh(system: System, state: int, start: int, done: int) -> tuple[int, int, int]:
    """Spread a state's row over `row`, with each eliminated successor's own row in its place.

    The successors that remain are listed in `later`. Returns their number, the substitutions and the multiply-adds.
    `earlier` is a heap of the places of those that must still be replaced, which is done in their order.
    """
    order, places, _ = system.components
    row = system.row
    count = substituted = cost = waiting = 0
    source = state
    weight = row[state] + 1
    while True:
        cost += signed(system.stops[source] - system.begins[source])
        for entry in range(system.begins[source], system.stops[source]):
            successor = system.successors[entry]
            before = row[successor]
            after = before + weight * system.probabilities[entry]
            row[successor] = after
            if before == 0 and after > 0 and successor != state:
                if places[successor] < start:  # It is in a component that is solved.
                    _carry(system.carried, state, successor, after)
                    row[successor] = before
                    substituted += 1
                elif places[successor] < done:
                    _push(system.earlier, waiting, places[successor])
                    waiting += 1
                else:
                    system.later[count] = successor
                    count += 1
        if not waiting:
            break
        source = signed(order[_pop(system.earlier, waiting)])
        waiting -= 1
        weight = row[source]
        row[source] -= weight
        _carry(system.carried, state, source, weight)
        substituted += 1
    row[state] -= row[state]  # The state's own loop is never needed.
    return count, substituted, cost


@inlined_subroutine
def _carry(carried: Array, state: int, successor: int, probability: Number) -> None:
    for column in range(carried.shape[1]):
        carried[state, column] += probability * carried[successor, column]


@inlined_subroutine
def _store(system: System, state: int, count: int) -> None:
    """Move a row back out of the scratch space."""
    row = system.row
    begin = signed(system.begins[state])
    for offset in range(count):
        successor = system.later[offset]
        system.successors[begin + offset] = successor
        system.probabilities[begin + offset] = row[successor]
        row[successor] -= row[successor]
    system.stops[state] = begin + count


@inlined_subroutine
def _divide_by_pivot(system: System, state: int) -> None:
    """Make a state's row that of its next step given that it leaves. The pivot is a compensated (Kahan) sum."""
    pivot = system.carried[state, ENDING]
    lost = 0 * pivot
    for entry in range(system.begins[state], system.stops[state]):
        term = system.probabilities[entry] - lost
        total = pivot + term
        lost = (total - pivot) - term
        pivot = total
    for column in range(system.carried.shape[1]):
        system.carried[state, column] /= pivot
    for entry in range(system.begins[state], system.stops[state]):
        system.probabilities[entry] /= pivot


@inlined_subroutine
def _substitute_back(system: System, start: int, stop: int) -> None:
    """Solve a component from its last state back. Each state then carries its whole value, and ends for sure."""
    for place in range(stop - 1, start - 1, -1):
        state = system.components.order[place]
        for entry in range(system.begins[state], system.stops[state]):
            _carry(system.carried, state, system.successors[entry], system.probabilities[entry])


@inlined_subroutine
def _push(heap: Array, size: int, key: int) -> None:
    """Add to a binary heap of this size. `heapq` would need a list, which a kernel cannot have without allocating."""
    child = size
    while child and heap[(child - 1) // 2] > key:
        heap[child] = heap[(child - 1) // 2]
        child = (child - 1) // 2
    heap[child] = key


@inlined_subroutine
def _pop(heap: Array, size: int) -> int:
    """Take the least key from a binary heap of this size."""
    least: int = heap[0]
    key = heap[size - 1]
    parent = 0
    while 2 * parent + 2 < size:
        child = 2 * parent + 1
        child += heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent] = key
    return least
