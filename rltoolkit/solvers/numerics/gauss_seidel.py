"""Gauss-Seidel sweeps, for models in which value has far to travel.

States are laid out in memory in the order in which value reaches them, with self-loops solved out. A
window then slides down that order: its front advances one layer of states a pass, and its back follows as
states settle. So each state is updated a few dozen times, in cache, however deep the model is.

Nothing here is trusted: the caller checks the result with a full backup.
"""

from collections.abc import Callable

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import in_parallel, inlined, kernel, signed, unsigned
from rltoolkit.mdp.rows import INDEX, Rows

# Multiply-adds between returns to Python, where Ctrl-C is noticed.
_SLICE = 50_000_000
# A change of this share of a value may be nothing but rounding.
ROUNDING = 5e-16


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
) -> Floats:
    """Slide the window once along `order`, for at most the work of `limit` full sweeps.

    A state has settled when its value changes by less than `goal`, plus `precision` times its size.
    """
    ordered, moved = _lay_out(rows, discount, order), values[order]
    back, front, reaches = 0, 0, _reaches(ordered)
    left, step = limit * rows.states, max(1, _SLICE * rows.states // rows.work)
    while back < rows.states and left > 0:
        back, front = _slide(ordered, reaches, moved, goal, precision, back, front, min(step, left))
        left -= step
        tick()
    result = np.empty_like(values)
    result[order] = moved
    return result


def _lay_out(rows: Rows, discount: float, order: Array) -> Rows:
    """The rows renumbered by `order`, with the discount folded in and self-loops solved out."""
    places = np.empty(rows.states, INDEX)
    first = np.zeros(rows.states + 1, INDEX)
    starts = np.zeros(rows.states + 1, INDEX)
    width = _plan(rows, order, places, first, starts)
    count, size = len(rows.rewards), int(starts[-1])
    result = Rows(
        first,
        np.empty(count + 1, INDEX),
        np.empty(size, INDEX),
        np.empty(size),
        np.empty(count),
        rows.ends,
        rows.ending,
    )
    result.indptr[-1] = size
    in_parallel(_fill, rows.states, rows.work, rows, discount, order, places, starts, width, result)
    return result


@kernel
def _plan(rows: Rows, order: Array, places: Array, first: Array, starts: Array) -> int:
    """Fills in each state's place, first row and first entry. Returns the length that rows are padded to, or 0."""
    # Rows of one length make every loop predictable, which is worth some padding.
    width = 0
    for row in range(len(rows.rewards)):
        width = max(width, signed(rows.indptr[row + 1] - rows.indptr[row]))
    if width * len(rows.rewards) > 1.5 * len(rows.probabilities):
        width = 0
    for place in range(len(order)):
        low, high = rows.first[order[place]], rows.first[order[place] + 1]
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
    # Reading in the old order and writing in the new hides the latency of the scattered accesses.
    for state in range(unsigned(low), unsigned(high)):
        place = places[state]
        target, slot = np.uint64(result.first[place]), np.uint64(starts[place])
        for row in range(rows.first[state], rows.first[state + 1]):
            stay = 0.0
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                stay += rows.probabilities[entry] if rows.successors[entry] == state else 0.0
            leave = 1 - discount * stay
            scale = 1 / leave if leave > 1e-15 else 0.0
            result.indptr[target] = slot
            result.rewards[target] = rows.rewards[row] * scale if scale else -np.inf
            end = slot + np.uint64(width)
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                successor = rows.successors[entry]
                result.successors[slot] = places[successor]
                result.probabilities[slot] = 0.0 if successor == state else discount * scale * rows.probabilities[entry]
                slot += np.uint64(1)
            while slot < end:
                result.successors[slot], result.probabilities[slot] = place, 0.0
                slot += np.uint64(1)
            target += np.uint64(1)


@inlined
def _update(rows: Rows, values: Floats, state: int, precision: float) -> float:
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
            change = max(
                change, _update(rows, values, unsigned(len(values) - 1 - place if sweep % 2 else place), ROUNDING)
            )
        if change <= goal:
            break


@kernel
def _reaches(rows: Rows) -> Array:
    """For each state, the furthest successor of it or of any state before it."""
    reaches, reach = np.empty(len(rows.first) - 1, np.uint32), unsigned(0)
    for state in range(len(reaches)):
        for entry in range(rows.indptr[rows.first[state]], rows.indptr[rows.first[state + 1]]):
            reach = max(reach, rows.successors[entry])
        reaches[state] = reach
    return reaches


@kernel
def _slide(
    rows: Rows, reaches: Array, values: Floats, goal: float, precision: float, back: int, front: int, updates: int
) -> tuple[int, int]:
    while back < len(values) and updates > 0:
        # A window that cannot settle grows faster and faster, until it is a plain sweep.
        front = min(max(signed(reaches[max(front - 1, 0)]), front + (front - back) // 64) + 1, len(values))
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
