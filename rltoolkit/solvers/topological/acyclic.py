"""A state that is on no cycle but its own loop. Once its successors are solved, each row's value has a closed form:

    Q = (r + discount * sum_(s' != s) P(s' | s, a) V(s')) / (1 - discount * P(s | s, a))

and so has its error, from those of the successors and from rounding.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, signed
from rltoolkit.mdp.components import Components, prefetch_ahead
from rltoolkit.mdp.graph import never_leaves
from rltoolkit.mdp.rows import Rows, ending_of
from rltoolkit.solvers.numerics import kernels

# Values past this are left to the methods that say what is wrong with them.
LARGEST_SETTLED = 1e290
# More than a row's sum can lose to underflow. It matters once that is divided by a tiny probability of leaving.
UNDERFLOW = 1e-305


class Settled(NamedTuple):
    """(S,) `values`, each within its one of the `errors` of both the optimum and the value of `policy`.

    A state that is doomed to pay for ever has an infinite error and the value 0, which keeps NaN out of the sums.
    """

    values: Floats
    errors: Floats
    policy: Array


@inlined_subroutine
def settle_states(rows: Rows, discount: float, components: Components, first: int, last: int, settled: Settled) -> int:
    """Fill in the states from place `first` on. Returns the place of the first that is not so simple, or `last`."""
    for place in range(first, last):
        prefetch_ahead(rows, components, place)
        is_alone = components.starts[place + 1] != place
        if not (is_alone and _settle_state(rows, discount, components.order[place], settled)):
            return place
    return last


@inlined_subroutine
def _settle_state(rows: Rows, discount: float, state: int, settled: Settled) -> bool:
    """Fill in one state. Returns False if its value is unbounded, or too large."""
    best = -np.inf
    best_error = 0.0
    headroom = 0.0  # How far above `best` the optimum may be.
    choice = rows.first[state]
    for row in range(rows.first[state], rows.first[state + 1]):
        if rows.rewards[row] == -np.inf:
            continue
        value, error = _row_value(rows, row, discount, state, settled)
        if error == np.inf:
            if best == -np.inf:
                choice = row
        elif not abs(value) < LARGEST_SETTLED:
            return False
        elif value > best or (value == best and never_leaves(rows, choice, state)):  # Ending is better than resting.
            headroom = max(error, headroom - (value - best))
            best = value
            best_error = error
            choice = row
        else:
            headroom = max(headroom, error - (best - value))
    settled.policy[state] = choice
    if best == -np.inf:
        settled.values[state] = 0.0
        settled.errors[state] = np.inf
    else:
        settled.values[state] = best
        settled.errors[state] = max(headroom, best_error)
    return True


@inlined_subroutine
def _row_value(rows: Rows, row: int, discount: float, state: int, settled: Settled) -> tuple[float, float]:
    """Q and its error. The sum is of differences from one successor's value, so that their shared part is exact."""
    reward = rows.rewards[row]
    leak = 1 - discount + discount * ending_of(rows, row)
    base = onward = change = size = inherited = 0.0
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        successor = rows.successors[entry]
        probability = rows.probabilities[entry]
        if probability > 0 and successor != state:
            if onward == 0:
                base = settled.values[successor]
            term = probability * (settled.values[successor] - base)
            onward += probability
            change += term
            size += abs(term)
            inherited += probability * settled.errors[successor]
    leaving = leak + discount * onward
    if leaving == 0:  # It stays for ever.
        if reward < 0:
            return 0.0, np.inf
        return (np.inf if reward > 0 else 0.0), 0.0
    step = reward + discount * change - leak * base
    relative = kernels.relative_rounding(signed(rows.indptr[row + 1] - rows.indptr[row]))
    rounding = 2 * relative * (abs(reward) + size + leak * abs(base))
    error = (1 + relative) * (discount * inherited + rounding)
    if leaving != 1:  # The next state often waits for this one, and division is slow.
        step /= leaving
        error = (error + UNDERFLOW) / leaving
    value = base + step
    return value, error + abs(step - (value - base))  # With the rounding of that last sum, which is often none.
