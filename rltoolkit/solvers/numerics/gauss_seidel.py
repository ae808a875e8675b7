"""Gauss-Seidel sweeps, for models in which value has far to travel.

States are laid out in memory in the order in which value reaches them, with self-loops solved out. A
window then slides down that order: its front advances one layer of states a pass, and its back follows as
states settle. So each state is updated a few dozen times, in cache, however deep the model is.

Nothing here is trusted: the caller checks the result with a full backup.
"""

from collections.abc import Callable

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import in_parallel, inlined_subroutine, kernel, signed, unsigned
from rltoolkit.mdp.rows import INDEX, Rows

# A change of this share of a value may be nothing but rounding.
ROUNDING = 5e-16
# Multiply-adds between returns to Python, where Ctrl-C is noticed.
_SLICE = 50_000_000
# Rows of one length make every loop predictable, which is worth this many times the entries.
_MOST_PADDING = 1.5
# A row that leaves its state less often than this cannot be told from one that never does.
_LEAST_LEAVING = 1e-15
# A window that cannot settle grows by one part in this many at each pass, until it is a plain sweep.
_WINDOW_GROWTH = 64


def sweep_small(rows: Rows, discount: float, values: Floats, goal: float, limit: int) -> Floats:
    """Sweep all states back and forth, at most `limit` times, until no value changes by `goal`."""
    values = values.copy()
    _sweep_all(_lay_out(rows, discount, np.arange(rows.states, dtype=INDEX)), values, goal, limit)
    return values


def sweep_in_order(
    rows: Rows,
    discount: float,
    values: Floats,
    order: Array,
    goal: float,
    limit: int,
    tick: Callable[[], None],
    precision: float = ROUNDING,
) -> tuple[Floats, bool]:
    """Slide the window once along `order`, for at most the work of `limit` full sweeps. Also says whether it got there.

    A state has settled when its value changes by less than `goal`, plus `precision` times its size.
    """
    ordered = _lay_out(rows, discount, order)
    ordered_values = values[order]
    reaches = _reaches(ordered)
    updates_left = limit * rows.states
    updates_per_slice = max(1, _SLICE * rows.states // rows.work)
    back = front = 0
    while back < rows.states and updates_left > 0:
        updates = min(updates_per_slice, updates_left)
        back, front = _slide(ordered, reaches, ordered_values, goal, precision, back, front, updates)
        updates_left -= updates
        tick()
    result = np.empty_like(values)
    result[order] = ordered_values
    return result, back >= rows.states


def _lay_out(rows: Rows, discount: float, order: Array) -> Rows:
    """The rows renumbered by `order`, with the discount folded in and self-loops solved out."""
    places = np.empty(rows.states, INDEX)
    first = np.zeros(rows.states + 1, INDEX)
    starts = np.zeros(rows.states + 1, INDEX)
    width = _plan(rows, order, places, first, starts)
    entries = int(starts[-1])
    indptr = np.empty(len(rows.rewards) + 1, INDEX)
    indptr[-1] = entries
    rewards = np.empty(len(rows.rewards))
    result = Rows(first, indptr, np.empty(entries, INDEX), np.empty(entries), rewards, rows.ends, rows.ending)
    in_parallel(_fill, rows.states, rows.work, rows, discount, order, places, starts, width, result)
    return result


@kernel
def _plan(rows: Rows, order: Array, places: Array, first: Array, starts: Array) -> int:
    """Fills in each state's place, first row and first entry. Returns the length that rows are padded to, or 0."""
    width = 0
    for row in range(len(rows.rewards)):
        width = max(width, signed(rows.indptr[row + 1] - rows.indptr[row]))
    if width * len(rows.rewards) > _MOST_PADDING * len(rows.probabilities):
        width = 0
    for place in range(len(order)):
        low = rows.first[order[place]]
        high = rows.first[order[place] + 1]
        places[order[place]] = place
        first[place + 1] = first[place] + high - low
        if width:
            starts[place + 1] = first[place + 1] * width
        else:
            starts[place + 1] = starts[place] + rows.indptr[high] - rows.indptr[low]
    return width


@kernel
def _fill(
    low: int,
    high: int,
    rows: Rows,
    discount: float,
    order: Array,
    places: Array,
    starts: Array,
    width: int,
    result: Rows,
) -> None:
    """A row that stays put with probability p is divided by 1 - discount * p, and loses that entry.

    Reading in the old order and writing in the new hides the latency of the scattered accesses. The inline
    conditions keep the loops free of branches.
    """
    for state in range(unsigned(low), unsigned(high)):
        place = places[state]
        target = np.uint64(result.first[place])
        slot = np.uint64(starts[place])
        for row in range(rows.first[state], rows.first[state + 1]):
            stay = 0.0
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                stay += rows.probabilities[entry] if rows.successors[entry] == state else 0.0
            leave = 1 - discount * stay
            if leave > _LEAST_LEAVING:
                scale = 1 / leave
                result.rewards[target] = rows.rewards[row] * scale
            else:
                scale = 0.0
                result.rewards[target] = -np.inf
            result.indptr[target] = slot
            end = slot + np.uint64(width)
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                successor = rows.successors[entry]
                result.successors[slot] = places[successor]
                result.probabilities[slot] = 0.0 if successor == state else discount * scale * rows.probabilities[entry]
                slot += np.uint64(1)
            while slot < end:
                result.successors[slot] = place
                result.probabilities[slot] = 0.0
                slot += np.uint64(1)
            target += np.uint64(1)


@inlined_subroutine
def _update(rows: Rows, values: Floats, state: int, precision: float) -> float:
    """Back one state up in place. Returns its change, less `precision` times its size."""
    best = -np.inf
    for row in range(rows.first[state], rows.first[state + 1]):
        value = rows.rewards[row]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            value += rows.probabilities[entry] * values[rows.successors[entry]]
        best = max(best, value)
    if best == -np.inf:
        return 0.0
    change = abs(best - values[state])
    values[state] = best
    return float(change - precision * abs(best))


@kernel
def _sweep_all(rows: Rows, values: Floats, goal: float, limit: int) -> None:
    for sweep in range(limit):
        change = 0.0
        for place in range(len(values)):
            state = len(values) - 1 - place if sweep % 2 else place
            change = max(change, _update(rows, values, unsigned(state), ROUNDING))
        if change <= goal:
            break


@kernel
def _reaches(rows: Rows) -> Array:
    """For each state, the furthest successor of it or of any state before it."""
    reaches = np.empty(len(rows.first) - 1, np.uint32)
    reach = unsigned(0)
    for state in range(len(reaches)):
        for entry in range(rows.indptr[rows.first[state]], rows.indptr[rows.first[state + 1]]):
            reach = max(reach, rows.successors[entry])
        reaches[state] = reach
    return reaches


@kernel
def _slide(
    rows: Rows, reaches: Array, values: Floats, goal: float, precision: float, back: int, front: int, updates: int
) -> tuple[int, int]:
    """Sweep the window `back:front` and move it on, for about this many `updates`. Returns where it has got to."""
    while back < len(values) and updates > 0:
        next_layer = signed(reaches[max(front - 1, 0)])
        grown = front + (front - back) // _WINDOW_GROWTH
        front = min(max(next_layer, grown) + 1, len(values))
        updates -= front - back
        changed = len(values)
        for state in range(unsigned(back), unsigned(front)):
            if _update(rows, values, state, precision) > goal:
                changed = min(changed, signed(state))
        # The window keeps every state that may lead to one that changed.
        back = min(changed, front)
        while changed < len(values) and back > 0 and reaches[back - 1] >= changed:
            back -= 1
    return back, front
