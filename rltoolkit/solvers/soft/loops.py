"""Discount 1: where the soft values are finite.

A policy that stays in a loop (an end component) earns its rewards and its entropy for ever. So the values are finite
only if every loop loses, entropy included. One that breaks even is already too good: the number of ways to go round it
and then leave has no limit. The exception is a loop that pays nothing and offers no choice, which is worth 0.
"""

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, submodel
from rltoolkit.solvers.numerics.answer import Describe
from rltoolkit.solvers.numerics.bounds import DOWN, UP
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.soft.backup import SoftBellman
from rltoolkit.solvers.soft.newton import newton

# 1 - discount, for each solve that looks for the sign of a loop's gain.
_LEAKS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)


def finite_part(rows: Rows, temperature: float, describe: Describe) -> tuple[Rows | None, Ints, Floats]:
    """The model of the states whose values are still to be found, those states, and (S,) values for the others.

    Refuses a loop that does not lose.
    """
    values = np.zeros(rows.states)
    labels, inside = graph.end_components(rows, rows.rewards > -np.inf)
    idle = _idle_states(rows, labels, inside)
    _refuse_unless_losing(rows, labels, inside & ~idle[rows.owners()], temperature, describe)
    states = np.flatnonzero(~idle)
    if not len(states):
        return None, states, values
    safe, order = graph.sure_to_end(submodel(rows, 1.0, states, values))
    values[states] = -np.inf  # What a state keeps if it cannot be sure to end.
    order = np.sort(order)
    if not len(order):
        return None, states[order], values
    return submodel(safe, 1.0, order, np.zeros(safe.states)), states[order], values


def _idle_states(rows: Rows, labels: Ints, inside: Bools) -> Bools:
    """(S,): those on loops that pay nothing and offer no choice."""
    owners = rows.owners()
    choices = np.bincount(owners[rows.rewards > -np.inf], minlength=rows.states)
    stays_for_nothing = graph.mask(owners[inside & (rows.rewards == 0)], rows.states)
    return _throughout(labels, stays_for_nothing & (choices == 1))


def _refuse_unless_losing(rows: Rows, labels: Ints, inside: Bools, temperature: float, describe: Describe) -> None:
    """For any h, a loop's best gain lies between the least and the greatest of T h - h on it (Odoni's bounds)."""
    states = np.flatnonzero(graph.mask(rows.owners()[inside], rows.states))
    if not len(states):
        return
    loops = submodel(graph.restrict(rows, inside), 1.0, states, np.zeros(rows.states))
    undiscounted = SoftBellman(loops, 1.0, temperature)
    labels = labels[states]
    bias = np.zeros(len(states))
    loses = np.zeros(len(states), np.bool_)
    for leak in (None, *_LEAKS):
        if leak is not None:  # The vanishing discount gives an h for which those bounds are close.
            bias = newton(SoftBellman(loops, 1 - leak, temperature), bias, 0.0, Meter())
        gains = _throughout(labels, undiscounted.residuals(bias, DOWN) > 0)
        if gains.any():
            raise _unbounded(describe(int(states[gains.argmax()])), "gains", temperature)
        loses |= _throughout(labels, undiscounted.residuals(bias, UP) < 0)
        if loses.all():
            return
    raise _unbounded(describe(int(states[loses.argmin()])), "cannot be shown to lose", temperature)


def _throughout(labels: Ints, holds: Bools) -> Bools:
    """The states for which something `holds` in every state that shares their label."""
    return ~graph.mask(labels[~holds], int(labels.max()) + 1)[labels]


def _unbounded(state: str, verb: str, temperature: float) -> InputError:
    return InputError(
        f"At discount 1 and temperature {temperature:g} the soft values are unbounded: {state} is on a loop that a "
        f"policy can stay in for ever, and that {verb} on average once its entropy is counted. Use a lower "
        "temperature, a discount below 1 or a horizon. If the episode is over there, make it a terminal state."
    )
