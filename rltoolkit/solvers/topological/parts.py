"""Copying one component out as an undiscounted model of its own, in which leaving it earns the value there and ends.

The discount becomes a probability of ending, and each row's own loop is solved out. The states are renumbered in the
order of the search, so that a sweep reads memory from first to last. Each keeps its rows, in their order.
"""

import numpy as np

from rltoolkit.core.arrays import Array
from rltoolkit.core.compiled import inlined_subroutine, signed, subroutine, unsigned
from rltoolkit.mdp.components import Components, prefetch_ahead
from rltoolkit.mdp.rows import Rows, ending_of
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.topological.acyclic import UNDERFLOW, Settled


@subroutine
def room_for_part(rows: Rows, states: Array) -> Rows:
    first = np.empty(len(states) + 1, np.uint32)
    count = entries = 0
    for place in range(len(states)):
        first[place] = count
        low = rows.first[states[place]]
        high = rows.first[states[place] + 1]
        count += signed(high - low)
        entries += signed(rows.indptr[high] - rows.indptr[low])
    first[len(states)] = count
    indptr = np.empty(count + 1, np.uint32)
    successors = np.empty(entries, np.uint32)
    ends = np.empty(count, np.bool_)
    return Rows(first, indptr, successors, np.empty(entries), np.empty(count), ends, np.empty(count))


@inlined_subroutine
def copy_out(
    rows: Rows, discount: float, components: Components, start: int, settled: Settled, part: Rows
) -> tuple[float, float]:
    """Fill in `part` with the component that begins at `start`.

    Returns the largest error among the values downstream, with the rounding of their sums, and the relative rounding
    of the longest row. The error is inf if a state can stay where it is at no cost.
    """
    inherited = size = 0.0
    widest = 0
    rarest = 1.0
    slot = unsigned(0)
    for place in range(len(part.first) - 1):
        prefetch_ahead(rows, components, start + place)
        state = components.order[start + place]
        for offset in range(part.first[place + 1] - part.first[place]):
            row = rows.first[state] + offset
            copy = part.first[place] + offset
            part.indptr[copy] = slot
            reward = rows.rewards[row]
            widest = max(widest, signed(rows.indptr[row + 1] - rows.indptr[row]))
            ending = 1 - discount + discount * ending_of(rows, row)
            onward = 0.0
            stays = False
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                successor = rows.successors[entry]
                weight = discount * rows.probabilities[entry]
                if weight == 0:
                    continue
                if successor == state:
                    stays = True
                elif components.places[successor] >= start:
                    part.successors[slot] = components.places[successor] - start
                    part.probabilities[slot] = weight
                    slot = unsigned(slot + 1)
                    onward += weight
                elif settled.errors[successor] < np.inf:
                    reward += weight * settled.values[successor]
                    size = max(size, abs(settled.values[successor]))
                    ending += weight
                    inherited = max(inherited, settled.errors[successor])
                else:
                    reward = -np.inf
            if ending > 0:
                rarest = min(rarest, ending)
            leaving = ending + onward
            if leaving == 0 and reward >= 0:
                return np.inf, np.inf
            if leaving == 0 or reward == -np.inf:
                slot = part.indptr[copy]
                reward = -np.inf
                ending = 0.0
            elif stays:
                reward /= leaving
                ending /= leaving
                for entry in range(part.indptr[copy], slot):
                    part.probabilities[entry] /= leaving
            part.rewards[copy] = reward
            part.ending[copy] = ending
            part.ends[copy] = ending > 0
    part.indptr[len(part.rewards)] = slot
    rounding = kernels.relative_rounding(widest)
    return inherited + 2 * rounding * size + UNDERFLOW / rarest, rounding
