"""Going through a model's components, downstream first, with the error bound carried along.

Most models of protocols, schedules and stocks are nearly acyclic. Each state is then backed up once, or a few times,
where a method for the whole model would sweep all of them until the furthest had settled. Kernels do the states
on no cycle and the components that they can. Each of the rest is handed over as a model of its own.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import kernel, signed
from rltoolkit.mdp.components import Components, component_stop, find_components, room_for_components
from rltoolkit.mdp.rows import INDEX, Rows, rows_behind, submodel
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.topological.acyclic import Settled, settle_states
from rltoolkit.solvers.topological.cyclic import Terms, settle_component
from rltoolkit.solvers.topological.iteration import GAVE_UP

# Solves a model by other means, given the states that it stands for, a tolerance, and values to start from.
SolvePart: TypeAlias = Callable[[Rows, Array, Tolerance, Floats], Answer]

# Under a discount, or where every step may end, the methods for a whole model are quick. So it is not split if
# one component has more than this share of the states, and more than this many.
_LARGEST_SHARE = 1 / 16
_SMALL_COMPONENT = 100
# The most sweeps of one component in the kernel.
_MOST_SWEEPS = 400
# A component that is handed over gets this share of the tolerance.
_TOLERANCE_SHARE = 1 / 16
# Handing one over costs about as much as solving this many states, and one part in the second number of the model.
# After that adds up to the whole model, the rest of it is handed over at once.
_HANDOVER_STATES = 2000
_MOST_HANDOVERS = 30
# States between returns to Python, where Ctrl-C is noticed.
_SLICE = 200_000


def by_components(
    rows: Rows, discount: float, tolerance: Tolerance, start: Floats, meter: Meter, solve_part: SolvePart
) -> Answer | None:
    """The answer for the whole model, or None if it is better solved in one piece."""
    states = rows.states
    largest = states
    if discount < 1 or rows.ends.all():
        largest = max(int(_LARGEST_SHARE * states), _SMALL_COMPONENT)
    components = room_for_components(states)
    if not find_components(rows, components, largest):
        return None
    settled = Settled(start.copy(), np.zeros(states), np.empty(states, INDEX))
    changes = np.zeros(min(_MOST_SWEEPS, meter.cap or _MOST_SWEEPS))
    terms = Terms(tolerance.absolute, tolerance.relative, bool(start.any()), changes, np.zeros(_MOST_SWEEPS))
    share = tolerance.share(_TOLERANCE_SHARE)
    handed: list[Answer] = []
    place = 0
    sweeps = 1
    while place < states:
        last = min(place + _SLICE, states)
        place, stop = _settle_to_cycle(rows, discount, components, place, last, settled)
        if stop > place + 1:  # A kernel of its own, which takes seconds to compile and no acyclic model needs.
            place, stop, taken = _settle_cycles(rows, discount, components, (place, stop), last, settled, terms)
            sweeps = max(sweeps, taken)
        meter.tick()
        if stop == place:
            continue
        if len(handed) > min(states / _HANDOVER_STATES, _MOST_HANDOVERS):
            stop = states
        if stop - place == states or meter.cap is not None:
            return None
        members = np.sort(components.order[place:stop])
        handed.append(_hand_over(rows, discount, members, settled, start, share, solve_part))
        place = stop
    for change in changes[:sweeps].tolist():  # The components' first sweeps count as one iteration, and so on.
        meter.count(change)
    return _gathered(settled, handed, tolerance)


def _hand_over(
    rows: Rows,
    discount: float,
    members: Array,
    settled: Settled,
    start: Floats,
    share: Tolerance,
    solve_part: SolvePart,
) -> Answer:
    """Fill in the `members` from their own model's answer, which is also returned."""
    values, errors, policy = settled
    part = submodel(rows, discount, members, np.where(errors == np.inf, -np.inf, values))
    answer = solve_part(part, members, share, start[members])
    values[members] = errors[members] = 0.0
    # Twice the part's own bound also covers the rounding of its rewards.
    error = _inherited_error(rows, members, settled) + 2 * (answer.bound or 0.0)
    is_doomed = answer.values == -np.inf
    values[members] = np.where(is_doomed, 0.0, answer.values)
    errors[members] = np.where(is_doomed, np.inf, error)
    policy[members] = np.where(is_doomed, rows.first[members], rows_behind(rows, members, part, answer.policy))
    return answer


@kernel
def _inherited_error(rows: Rows, members: Array, settled: Settled) -> float:
    """The largest error among the values that the `members` lead to, with the rounding of their sums."""
    error = 0.0
    for state in members:
        for row in range(rows.first[state], rows.first[state + 1]):
            rounding = 2 * kernels.relative_rounding(signed(rows.indptr[row + 1] - rows.indptr[row]))
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                successor = rows.successors[entry]
                if rows.probabilities[entry] > 0 and settled.errors[successor] < np.inf:
                    error = max(error, settled.errors[successor] + rounding * abs(settled.values[successor]))
    return error


def _gathered(settled: Settled, handed: list[Answer], tolerance: Tolerance) -> Answer:
    values, errors, policy = settled
    bound = float(errors.max())
    if bound == np.inf:
        values[errors == np.inf] = -np.inf
        bound = float(errors.max(where=errors < np.inf, initial=0.0))
    if any(answer.bound is None for answer in handed):
        is_sure = all(answer.converged or answer.bound is not None for answer in handed)
        return Answer(values, policy, None, is_sure and tolerance.is_met(bound, values))
    return Answer(values, policy, bound, tolerance.is_met(bound, values))


@kernel
def _settle_to_cycle(
    rows: Rows, discount: float, components: Components, place: int, last: int, settled: Settled
) -> tuple[int, int]:
    """Fill in the states on no cycle, from `place` up to `last` or to the first component that is not so simple.

    Returns where that starts and stops (the same place if there is none).
    """
    if place < last:
        place = settle_states(rows, discount, components, place, last, settled)
    if place >= last:
        return place, place
    return place, component_stop(components, place)


@kernel
def _settle_cycles(
    rows: Rows,
    discount: float,
    components: Components,
    span: tuple[int, int],
    last: int,
    settled: Settled,
    terms: Terms,
) -> tuple[int, int, int]:
    """Fill in the component in this `span`, and go on up to `last` or to a component that is beyond the kernels.

    Returns where that starts and stops (the same place if there is none), and the most sweeps that any took.
    """
    place, stop = span
    sweeps = 0
    while stop > place + 1:
        taken = settle_component(rows, discount, components, (place, stop), settled, terms)
        if taken == GAVE_UP:
            break
        sweeps = max(sweeps, taken)
        place, stop = _settle_to_cycle(rows, discount, components, stop, last, settled)
    return place, stop, sweeps
