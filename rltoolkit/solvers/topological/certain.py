"""Components whose value is certain, which a graph search shows with no arithmetic, however slow they are.

Call reward / ending the value of an *exit*, a row that may end. Let the best be c, and let no other row gain. Then no
policy that ends earns more than c. If every state has a way to such an exit along rows that cost nothing, all are worth
exactly that. But if c < 0, going round for ever would be better, so those rows must lead to an exit whichever is taken.
A goal that is reached for sure, or never, is the usual case.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools
from rltoolkit.core.compiled import inlined, inlined_subroutine, unsigned
from rltoolkit.mdp.rows import Rows

# The search sweeps the states back and forth, at most this many times.
_MOST_SWEEPS = 30


class Exits(NamedTuple):
    """How many exits there are, the values of the `worst` and the `best`, and the best reward of any other row."""

    number: int
    worst: float
    best: float
    best_step: float


@inlined
def exits_of(part: Rows) -> Exits:
    count = 0
    worst = np.inf
    best = step = -np.inf
    for row in range(unsigned(len(part.rewards))):
        if part.ends[row]:
            count += 1
            worst = min(worst, part.rewards[row] / part.ending[row])
            best = max(best, part.rewards[row] / part.ending[row])
        else:
            step = max(step, part.rewards[row])
    return Exits(count, worst, best, step)


@inlined_subroutine
def finds_way(part: Rows, least: float, policy: Array, has_way: Bools) -> bool:
    """Fill in a `policy` that is sure to take an exit worth at least `least`, at no cost, if there is one."""
    count = len(policy)
    for state in range(count):
        has_way[state] = False
    found = 0
    for sweep in range(_MOST_SWEEPS):
        before = found
        for place in range(count):
            state = unsigned(count - 1 - place if sweep % 2 else place)
            if has_way[state]:
                continue
            has_free_row = may_linger = False
            greatest = 0.0
            for row in range(part.first[state], part.first[state + 1]):
                is_free = part.rewards[row] == 0
                if part.ends[row]:
                    is_free = part.rewards[row] / part.ending[row] >= least
                has_free_row |= is_free
                onward = part.ending[row]
                for entry in range(part.indptr[row], part.indptr[row + 1]):
                    onward += part.probabilities[entry] * has_way[part.successors[entry]]
                may_linger |= is_free and onward == 0
                if is_free and onward > greatest:
                    greatest = onward
                    policy[state] = row
            if not has_free_row:
                return False
            has_way[state] = greatest > 0 and not (least < 0 and may_linger)
            found += has_way[state]
        if found in (before, count):
            break
    return found == count
