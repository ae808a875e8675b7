"""Going through a model's components, downstream first, with the error bound carried along.

Most models of protocols, schedules and stocks are nearly acyclic. Each state is then backed up once, or a few times,
where a method for the whole model would sweep all of them until the furthest had settled. A kernel does the states
on no cycle and the components that it can. Each of the rest is handed over as a model of its own.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import kernel, signed
from rltoolkit.mdp.components import Components, component_stop, find_components, room_for_components
from rltoolkit.mdp.rows import INDEX, Rows, submodel
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.topological.acyclic import Settled, settle_state
from rltoolkit.solvers.topological.cyclic import settle_component

# Solves the model of some states, given their numbers, a tolerance, and values to start from.
SolvePart: TypeAlias = Callable[[Rows, Array, Tolerance, Floats], Answer]

_MOST_SWEEPS = 400
_SLICE = 2_000_000


def by_components(
    rows: Rows, discount: float, tolerance: Tolerance, start: Floats, meter: Meter, solve_part: SolvePart
) -> Answer | None:
    states = rows.states
    components = room_for_components(states)
    if not find_components(rows, components, states):
        return None
    settled = Settled(start.copy(), np.zeros(states), np.empty(states, INDEX))
    lyapunov = np.zeros(states)
    place = 0
    while place < states:
        place, sweeps, is_stuck = _settle(rows, discount, components, place, settled, lyapunov, tolerance.absolute, _MOST_SWEEPS)
        if is_stuck:
            print("stuck", component_stop(components, place) - place)
            return None
    return Answer(settled.values, settled.policy, settled.errors.max(), True)


@kernel
def _settle(
    rows: Rows,
    discount: float,
    components: Components,
    place: int,
    settled: Settled,
    lyapunov: Floats,
    allowed: float,
    limit: int,
) -> tuple[int, int, bool]:
    most_sweeps = 1
    last = min(place + _SLICE, len(components.order))
    while place < last:
        stop = component_stop(components, place)
        if stop == place + 1:
            if not settle_state(rows, discount, components.order[place], settled):
                return place, most_sweeps, True
        else:
            sweeps, error = settle_component(rows, discount, components, place, stop, settled, lyapunov, limit)
            if not error <= allowed:
                return place, most_sweeps, True
            most_sweeps = max(most_sweeps, sweeps)
        place = stop
    return place, most_sweeps, False
