"""A component that has cycles: copy it out, iterate on it, and prove the result.

The proof is that of `undiscounted/lyapunov.py`, with the values downstream held fixed. Its inequalities are strict
here, so they also show that every loop loses, and the loops need no analysis of their own. An error in the fixed
values carries over, but does not grow.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined, kernel, signed, unsigned
from rltoolkit.mdp.components import Components
from rltoolkit.mdp.rows import Rows, ending_of
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.topological import iteration
from rltoolkit.solvers.topological.acyclic import Settled

# Added to each excess, to make its inequality strict.
_STRICTLY = 1e-300
# Covers the rounding of the few operations that work out a bound.
_MARGIN = 1 + 1e-14
# An action counts as nearly best if it loses at most this share of the largest value.
_NEARLY_BEST = 1e-9
# W need only fall by most of a step at each step, so it can be this rough.
_COUNTING_RESIDUAL = 0.3


@kernel
def settle_component(
    rows: Rows,
    discount: float,
    components: Components,
    start: int,
    stop: int,
    settled: Settled,
    lyapunov: Floats,
    limit: int,
) -> tuple[int, float]:
    """Fill in the states from place `start` to `stop`, starting from their values. `lyapunov` is all zeros.

    Returns the sweeps, and the part of the error that is the component's own. That is inf if `limit` sweeps do not
    lead to a proof.
    """
    states = components.order[start:stop]
    part = _room_for_part(rows, states)
    inherited = _copy_out(rows, discount, components, start, settled, part)
    if inherited == np.inf:
        return 0, np.inf
    count = len(states)
    values = np.empty(count)
    policy = np.empty(count, np.uint32)
    steps = np.empty(count)
    for place in range(count):
        values[place] = settled.values[states[place]]
        policy[place] = part.first[place]
        steps[place] = 1.0
    sweeps = iteration.iterate(part, values, steps, policy, 0.0, limit)
    if sweeps == iteration.GAVE_UP:
        return 0, np.inf
    for place in range(count):
        state = states[place]
        settled.values[state] = values[place]
        settled.policy[state] = rows.first[state] + (policy[place] - part.first[place])

    if discount < 1:  # The discount itself makes a constant fall.
        for place in range(count):
            steps[place] = 1.0
    else:  # The most steps that the nearly best actions can take.
        counting = Rows(part.first, part.indptr, part.successors, part.probabilities, np.empty(len(part.rewards)), part.ends, part.ending)
        _count_nearly_best(part, values, counting.rewards)
        if iteration.iterate(counting, steps, values, policy, _COUNTING_RESIDUAL, limit) == iteration.GAVE_UP:
            return sweeps, np.inf
    error = _proved_error(rows, discount, states, part, settled, steps, lyapunov)
    for state in states:
        settled.errors[state] = _MARGIN * (inherited + error)
    return sweeps, error


@kernel
def _room_for_part(rows: Rows, states: Array) -> Rows:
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
    return Rows(first, indptr, np.empty(entries, np.uint32), np.empty(entries), np.empty(count), np.empty(count, np.bool_), np.empty(count))


@inlined
def _copy_out(rows: Rows, discount: float, components: Components, start: int, settled: Settled, part: Rows) -> float:
    """Fill in the component as an undiscounted model of its own, in which leaving it earns the value there and ends.

    A row's own loop is solved out. Returns the largest error of the values used, or inf if there is no way out, or if
    a state can stay where it is at no cost.
    """
    inherited = 0.0
    can_end = False
    slot = unsigned(0)
    for place in range(len(part.first) - 1):
        state = components.order[start + place]
        for offset in range(part.first[place + 1] - part.first[place]):
            row = rows.first[state] + offset
            copy = part.first[place] + offset
            part.indptr[copy] = slot
            reward = rows.rewards[row]
            ending = 1 - discount + discount * ending_of(rows, row)
            onward = 0.0
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                successor = rows.successors[entry]
                weight = discount * rows.probabilities[entry]
                if weight == 0 or successor == state:
                    continue
                if components.places[successor] >= start:
                    part.successors[slot] = components.places[successor] - start
                    part.probabilities[slot] = weight
                    slot = unsigned(slot + 1)
                    onward += weight
                elif settled.errors[successor] < np.inf:
                    reward += weight * settled.values[successor]
                    ending += weight
                    inherited = max(inherited, settled.errors[successor])
                else:
                    reward = -np.inf
            leaving = ending + onward
            if leaving == 0 and reward >= 0:
                return np.inf
            if leaving == 0 or reward == -np.inf:
                slot = part.indptr[copy]
                reward = -np.inf
                ending = 0.0
            elif leaving != 1:
                reward /= leaving
                ending /= leaving
                for entry in range(part.indptr[copy], slot):
                    part.probabilities[entry] /= leaving
            part.rewards[copy] = reward
            part.ending[copy] = ending
            part.ends[copy] = ending > 0
            can_end |= ending > 0
    part.indptr[len(part.rewards)] = slot
    return inherited if can_end else np.inf


@inlined
def _count_nearly_best(part: Rows, values: Floats, rewards: Floats) -> None:
    """Fill in `rewards`: 1 for each row that is nearly the best of its state, and -inf for the rest."""
    size = 0.0
    for value in values:
        size = max(size, abs(value))
    for state in range(unsigned(len(values))):
        least = values[state] - _NEARLY_BEST * size
        for row in range(part.first[state], part.first[state + 1]):
            rewards[row] = 1.0 if kernels.row_value(part, row, 1.0, values) >= least else -np.inf


@inlined
def _proved_error(
    rows: Rows, discount: float, states: Array, part: Rows, settled: Settled, steps: Floats, lyapunov: Floats
) -> float:
    """e * max W for W = `steps`, or inf. It reads the model's own rows, so that the copy need not be exact."""
    height = 0.0
    for place in range(len(states)):
        lyapunov[states[place]] = abs(steps[place])
        height = max(height, abs(steps[place]))
    least = 0.0
    most = np.inf
    for place in range(len(states)):
        state = states[place]
        for offset in range(part.first[place + 1] - part.first[place]):
            if part.rewards[part.first[place] + offset] == -np.inf:
                continue
            row = rows.first[state] + offset
            advantage, error = kernels.row_advantage(rows, row, rows.rewards[row], discount, settled.values, state)
            if row == settled.policy[state]:  # It bounds the values from below as well.
                advantage = abs(advantage)
            drop = kernels.lyapunov_drop(rows, row, discount, lyapunov, state)
            least, most = kernels.narrowed(least, most, advantage + error + _STRICTLY, drop)
    for state in states:
        lyapunov[state] = 0.0
    if _MARGIN * least <= most:
        return _MARGIN * least * height
    return np.inf
