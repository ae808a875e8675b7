"""A component that has cycles: copy it out, iterate on it, and prove the result.

The proof is that of `undiscounted/lyapunov.py`, with the values downstream held fixed. Its inequalities are strict
here, so they also show that every loop loses, and the loops need no analysis of their own. An error in the fixed
values carries over, but does not grow.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined, part_of_kernel, unsigned
from rltoolkit.mdp.components import Components
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.topological import certain, iteration, parts
from rltoolkit.solvers.topological.acyclic import Settled

# Added to each excess, to make its inequality strict.
_STRICTLY = 1e-300
# Covers the rounding of the few operations that work out a bound.
_MARGIN = 1 + 1e-14
# An action counts as nearly best if it loses at most this share of the largest value.
_NEARLY_BEST = 1e-9
# W need only fall by most of a step at each step, so it is found once a sweep raises it by no more than this.
_COUNTING_RISE = 0.3
# From above, that takes only a few sweeps. But the bound grows with W, so W starts no higher than this, nor than uses
# up this share of the error allowed.
_HIGHEST_COUNT = 1e4
_COUNT_SHARE = 1e-3


class Limits(NamedTuple):
    """A component may take so many `sweeps`. Its own error may be `absolute`, or a `relative` share of its values."""

    sweeps: int
    absolute: float
    relative: float
    is_warm: bool  # Whether the values that it is given are worth starting from.


@part_of_kernel
def settle_component(
    rows: Rows, discount: float, components: Components, span: tuple[int, int], settled: Settled, limits: Limits
) -> int:
    """Fill in the states of this `span` of places. Returns the sweeps that it took, or `GAVE_UP`."""
    start, stop = span
    states = components.order[start:stop]
    part = parts.room_for_part(rows, states)
    inherited, rounding = parts.copy_out(rows, discount, components, start, settled, part)
    if inherited == np.inf:
        return iteration.GAVE_UP
    worst_exit, best_exit, best_step = certain.exit_values(part)
    if not abs(best_exit) < np.inf:
        return iteration.GAVE_UP

    count = len(states)
    values = np.empty(count)
    policy = np.empty(count, np.uint32)
    if best_step <= 0 <= best_exit and rounding <= _COUNT_SHARE * limits.absolute:
        if certain.finds_way(part, best_exit - rounding, policy, np.empty(count, np.bool_)):
            for place in range(count):
                values[place] = best_exit
            _write_back(rows, states, part, values, policy, settled)
            _set_errors(states, inherited + 2 * rounding, settled)
            return 1

    for place in range(count):
        values[place] = settled.values[states[place]] if limits.is_warm else worst_exit
        policy[place] = part.first[place]
    sweeps = iteration.iterate(part, values, policy, -np.inf, limits.sweeps)
    if sweeps == iteration.GAVE_UP:
        return iteration.GAVE_UP
    size = _write_back(rows, states, part, values, policy, settled)
    allowed = max(limits.absolute, limits.relative * size)

    # Under a discount, a constant W falls. Otherwise it is the most steps that the nearly best actions can take.
    first, indptr, successors, probabilities, rewards, ends, ending = part
    counting = Rows(first, indptr, successors, probabilities, np.empty(len(rewards)), ends, ending)
    if discount == 1:
        _count_nearly_best(part, values, _NEARLY_BEST * size, counting.rewards)
    lyapunov = values
    height = min(_HIGHEST_COUNT, _COUNT_SHARE * limits.absolute / (iteration.ROUNDING * size))
    for place in range(count):
        lyapunov[place] = height
    if discount == 1 and iteration.iterate(counting, lyapunov, policy, _COUNTING_RISE, limits.sweeps) < 0:
        return iteration.GAVE_UP
    error = _proved_error(rows, discount, states, part, settled, lyapunov)
    if not error <= allowed:
        return iteration.GAVE_UP
    _set_errors(states, inherited + error, settled)
    return sweeps


@inlined
def _write_back(rows: Rows, states: Array, part: Rows, values: Floats, policy: Array, settled: Settled) -> float:
    """Returns the size of the largest value."""
    size = 0.0
    for place in range(len(states)):
        state = states[place]
        settled.values[state] = values[place]
        settled.policy[state] = rows.first[state] + (policy[place] - part.first[place])
        size = max(size, abs(values[place]))
    return size


@inlined
def _set_errors(states: Array, error: float, settled: Settled) -> None:
    for place in range(len(states)):
        settled.errors[states[place]] = _MARGIN * error


@inlined
def _count_nearly_best(part: Rows, values: Floats, slack: float, rewards: Floats) -> None:
    """Fill in `rewards`: 1 for each row within `slack` of the best of its state, and -inf for the rest."""
    for state in range(unsigned(len(values))):
        least = values[state] - slack
        for row in range(part.first[state], part.first[state + 1]):
            rewards[row] = 1.0 if kernels.row_value(part, row, 1.0, values) >= least else -np.inf


@inlined
def _proved_error(
    rows: Rows, discount: float, states: Array, part: Rows, settled: Settled, steps: Floats
) -> float:
    """e * max W for W = `steps`, or inf. It reads the model's own rows, so that the copy need not be exact."""
    lyapunov = settled.scratch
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
