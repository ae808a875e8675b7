"""The strongly connected components of a model: the largest sets of states that can all lead to each other.

They are found in one depth-first search (Gabow's path-based algorithm), which lists them downstream first. So a
component leads only to itself and to those before it. Within one, states come in the order in which the search
finished with them, which puts each after its successors, except along the moves that close a cycle.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array
from rltoolkit.core.compiled import inlined_subroutine, kernel, signed, subroutine, unsigned
from rltoolkit.core.prefetching import prefetch
from rltoolkit.mdp.rows import AHEAD, Rows, prefetch_row

# While the search runs, a state's place is 0 until it is met, and then its height among the open states. Once its
# component is closed, it is its real place plus this, which is above every height.
_CLOSED = 2**31
# The search starts from the end of the model toward which its moves go, as it then reads memory nearly in order.
_SAMPLED_STATES = 100
_SAMPLED_MOVES = 16


class Components(NamedTuple):
    """State s is `order[places[s]]`. The component that holds place i begins at `starts[i]`, and `starts[S]` is S."""

    order: Array
    places: Array
    starts: Array

    def labels(self) -> Array:
        """(S,) numbers of the states' components, from 0 for the furthest downstream."""
        is_first = self.starts == np.arange(len(self.starts))
        return np.asarray(np.cumsum(is_first)[self.places] - 1)


def strong_components(rows: Rows) -> Components:
    """The components that the moves of all the rows make, whether those are available or not."""
    components = room_for_components(rows.states)
    find_components(rows, components, rows.states)
    return components


@subroutine
def room_for_components(states: int) -> Components:
    return Components(np.empty(states, np.uint32), np.zeros(states, np.uint32), np.empty(states + 1, np.uint32))


@inlined_subroutine
def component_stop(components: Components, start: int) -> int:
    """The place after the last of the component that begins at `start`."""
    stop = start + 1
    while components.starts[stop] == start:
        stop += 1
    return stop


@inlined_subroutine
def prefetch_ahead(rows: Rows, components: Components, place: int) -> None:
    """Ask for the rows of the states that come soon after `place`. Each step needs what the one before has fetched."""
    order = components.order
    if place + 3 * AHEAD < len(order):
        prefetch(rows.first, order[place + 3 * AHEAD])
        prefetch(rows.indptr, rows.first[order[place + 2 * AHEAD]])
        prefetch_row(rows, rows.first[order[place + AHEAD]])


@inlined_subroutine
def _leads_forward(rows: Rows) -> bool:
    """Whether most of a sample of the moves go to later states."""
    states = len(rows.first) - 1
    balance = 0
    for state in range(0, states, 1 + states // _SAMPLED_STATES):
        begin = rows.indptr[rows.first[state]]
        for entry in range(begin, min(rows.indptr[rows.first[state + 1]], begin + _SAMPLED_MOVES)):
            balance += signed(rows.successors[entry] > state) - signed(rows.successors[entry] < state)
    return balance > 0


@kernel
def find_components(rows: Rows, components: Components, largest: int) -> bool:
    """Fill in `components`. Returns False, with the work half done, on seeing one of more than `largest` states."""
    states = len(components.order)
    indptr = np.empty(states + 1, np.uint32)  # By state. Each step of the search waits for every array that it reads.
    for state in range(states + 1):
        indptr[state] = rows.indptr[rows.first[state]]
    stacks = np.empty((4, states), np.uint32)
    return _search(rows, indptr, components, stacks, _leads_forward(rows), largest)


@inlined_subroutine
def _search(rows: Rows, indptr: Array, components: Components, stacks: Array, backward: bool, largest: int) -> bool:
    order, places, starts = components
    states = len(order)
    path = stacks[0]  # The states that the search went through to get here,
    resume = stacks[1]  # and the entry that it goes on from in each.
    roots = stacks[2]  # The heights at which a component may yet begin, apart from the latest `root`.
    waiting = stacks[3]  # States that the search is done with, in components that are still open.
    depth = rooted = waited = height = closed = root = 0
    for turn in range(states):
        state = unsigned(states - 1 - turn if backward else turn)
        if places[state]:
            continue
        entry = indptr[state]
        is_new = True
        while True:
            if is_new:
                height += 1
                places[state] = height
                roots[unsigned(rooted)] = root
                rooted += 1
                root = height
            is_new = False
            end = indptr[unsigned(state + 1)]
            while entry < end:
                if rows.probabilities[entry] > 0:
                    place = places[rows.successors[entry]]
                    if not place:
                        is_new = True
                        break
                    while root > place:  # A cycle: all of the path since that state is one component.
                        rooted -= 1
                        root = signed(roots[unsigned(rooted)])
                entry = unsigned(entry + 1)
            if height - root >= largest:
                return False
            if is_new:
                path[unsigned(depth)] = state
                resume[unsigned(depth)] = entry + 1
                depth += 1
                state = rows.successors[entry]
                entry = indptr[state]
                continue

            if root != places[state]:
                waiting[unsigned(waited)] = state
                waited += 1
            else:
                others = height - root
                waited -= others
                for member in range(others):
                    order[unsigned(closed + member)] = waiting[unsigned(waited + member)]
                    places[waiting[unsigned(waited + member)]] = _CLOSED + closed + member
                    starts[unsigned(closed + member)] = closed
                order[unsigned(closed + others)] = state
                places[state] = _CLOSED + closed + others
                starts[unsigned(closed + others)] = closed
                closed += others + 1
                height = root - 1
                rooted -= 1
                root = signed(roots[unsigned(rooted)])
            if not depth:
                break
            depth -= 1
            state = path[unsigned(depth)]
            entry = resume[unsigned(depth)]
    for member in range(states):
        places[member] -= _CLOSED
    starts[states] = states
    return True
