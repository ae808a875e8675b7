"""A component that has cycles: copy it out, iterate on it, and prove the result.

The proof solves a second model in the same way. Its rewards are the advantages A = r + P V - V, rounded up, and taken
as |A| on the policy's rows. Any D with D > A + P D on every row bounds the error: V + D is above every policy's
value, and the policy is sure to end, and earns at least V - D. The inequality is strict, so it also shows that every
loop loses, and the loops need no analysis of their own. An error downstream carries over, but does not grow.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, subroutine, unsigned
from rltoolkit.mdp.components import Components
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.topological import certain, iteration, parts
from rltoolkit.solvers.topological.acyclic import LARGEST_SETTLED, Settled

# Each advantage gets a bonus, of this share of the largest value or else this much. Then D is found as soon as a sweep
# raises it by only a share of the bonus, the rest of which is for the sweep's own rounding.
_BONUS_SHARE = 2e-17
_LEAST_BONUS = 1e-280
_RISE_SHARE = 1 / 4
# From above, that takes only a few sweeps. But D is the bound, so it starts no higher than this share of the largest
# value, nor of the error allowed.
_FIRST_BOUND = 1e-11
_FIRST_BOUND_SHARE = 1e-3
# Where every step costs, ordered sweeps and their proof are far quicker on a large component with few exits, such as a
# maze. That is one with this many states for each exit, and for this many exits more.
_MAZE_STATES = 500
_MAZE_EXITS = 8


class Terms(NamedTuple):
    """What is asked of each component.

    Attributes:
        absolute, relative: Its own error may be this much, or this share of its largest value.
        is_warm: Whether the values that it comes with are worth starting from.
        changes: For each sweep that it may take, the largest change that any component has yet made in that sweep.
        proof_changes: The same for the sweeps of its proof.
    """

    absolute: float
    relative: float
    is_warm: bool
    changes: Floats
    proof_changes: Floats


@subroutine
def settle_component(
    rows: Rows, discount: float, components: Components, span: tuple[int, int], settled: Settled, terms: Terms
) -> int:
    """Fill in the states of this `span` of places. Returns the sweeps that it took, or `GAVE_UP`."""
    start, stop = span
    count = stop - start
    states = components.order[start:stop]
    part = parts.room_for_part(rows, states)
    inherited, rounding = parts.copy_out(rows, discount, components, start, settled, part)
    exits = certain.exits_of(part)
    is_maze = exits.best_step < 0 and count > _MAZE_STATES * (exits.number + _MAZE_EXITS)
    if inherited == np.inf or not abs(exits.best) < LARGEST_SETTLED or is_maze:
        return iteration.GAVE_UP

    own = Settled(np.empty(count), np.empty(count), np.empty(count, np.uint32))
    slack = rounding * abs(exits.best)  # The most that the best exit's value may be off
    if exits.best_step <= 0 and certain.finds_way(part, exits.best - slack, own.policy, np.empty(count, np.bool_)):
        sweeps = 1
        _fill(own.values, exits.best)
        _fill(own.errors, 3 * slack)  # The exit taken may be a slack below the best, and each of the two may be off.
    else:
        for place in range(count):
            own.values[place] = settled.values[states[place]] if terms.is_warm else exits.worst
            own.policy[place] = part.first[place]
        sweeps = iteration.iterate(part, own.values, own.policy, -np.inf, terms.changes)
        ceiling = exits.best + slack if exits.best_step <= 0 <= exits.best else np.inf
        if sweeps == iteration.GAVE_UP or not _is_proved(part, own, ceiling, 2 * slack, rounding, terms):
            return iteration.GAVE_UP
    _write_back(rows, states, part, own, inherited, settled)
    return sweeps


@subroutine
def _is_proved(part: Rows, own: Settled, ceiling: float, near: float, rounding: float, terms: Terms) -> bool:
    """Fill in `own.errors` with D, if there is one within the terms. It overwrites the rewards of the `part`."""
    size = _largest(own.values)
    bonus = max(_BONUS_SHARE * size, _LEAST_BONUS)
    _make_error_model(part, own.values, own.policy, bonus, ceiling, near)
    exits = certain.exits_of(part)
    if exits.best_step > 0:
        _fill(own.errors, min(_FIRST_BOUND * size, _FIRST_BOUND_SHARE * terms.absolute))
    else:  # A constant will do, as under any discount.
        _fill(own.errors, exits.best)
    slowest = np.empty(len(own.policy), np.uint32)
    for place in range(len(slowest)):
        slowest[place] = own.policy[place]
    if iteration.iterate(part, own.errors, slowest, _RISE_SHARE * bonus, terms.proof_changes) == iteration.GAVE_UP:
        return False
    rise, _, bound, _ = iteration.sweep(part, own.errors, slowest)
    return rise + 2 * rounding * bound < bonus and bound <= max(terms.absolute, terms.relative * size)


@inlined_subroutine
def _make_error_model(part: Rows, values: Floats, policy: Array, bonus: float, ceiling: float, near: float) -> None:
    """Put the advantages in place of the rewards. Their rounding counts twice, to cover that of the copy.

    No state is worth more than the `ceiling`. In one that is `near` it, only the policy's own row is in doubt.
    """
    for state in range(unsigned(len(values))):
        is_at_ceiling = values[state] >= ceiling - near
        for row in range(part.first[state], part.first[state + 1]):
            is_chosen = row == policy[state]
            if part.rewards[row] == -np.inf or (is_at_ceiling and not is_chosen):
                part.rewards[row] = -np.inf
                continue
            advantage, error = kernels.row_advantage(part, row, part.rewards[row], 1.0, values, state)
            if is_chosen:
                advantage = abs(advantage) + is_at_ceiling * near
            part.rewards[row] = advantage + 2 * error + bonus


@inlined_subroutine
def _write_back(rows: Rows, states: Array, part: Rows, own: Settled, inherited: float, settled: Settled) -> None:
    for place in range(len(states)):
        state = states[place]
        settled.values[state] = own.values[place]
        settled.errors[state] = inherited + own.errors[place]
        settled.policy[state] = rows.first[state] + (own.policy[place] - part.first[place])


@inlined_subroutine
def _fill(array: Floats, value: float) -> None:
    """`array[:] = value`, which takes far longer to compile."""
    for place in range(len(array)):
        array[place] = value


@inlined_subroutine
def _largest(values: Floats) -> float:
    size = 0.0
    for place in range(len(values)):
        size = max(size, abs(values[place]))
    return size
