"""Whether logged data can tell the effects of states and actions apart."""

import numpy as np

from rltoolkit.approximation.features import circular_mean
from rltoolkit.core.arrays import Floats
from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions, action_inputs


def check_enough(data: Transitions, unknowns: int) -> None:
    if len(data) < unknowns:
        raise TooFewTransitions(
            f"{len(data)} transitions are too few: this model has {unknowns} unknowns for each coordinate. "
            f"Gather at least {unknowns}, and better {5 * unknowns}."
        )


def standardised(table: Floats) -> tuple[Floats, Floats]:
    """Columns of mean 0 and deviation 1, and their scales. A constant column is 0, with scale infinity."""
    scale = np.where(np.ptp(table, axis=0) > 1e-12 * np.abs(table).max(axis=0), table.std(axis=0), np.inf)
    return (table - table.mean(axis=0)) / scale, scale


def input_names(data: Transitions) -> list[str]:
    """A name for each column of `action_inputs`."""
    space = data.action_space
    if data.actions.ndim == 1:
        return [f"action {action}" for action in range(space.start + 1, space.start + space.n)]
    return list(data.action_names or (f"a{index}" for index in range(data.actions.shape[1])))


def problems(data: Transitions) -> list[str]:
    """What the data cannot identify, in words."""
    states, state_scales = standardised(wrapped(data.states, data.angles, circular_mean(data.states, data.angles)))
    inputs, input_scales = standardised(action_inputs(data.actions, data.action_space))
    names, found = input_names(data), []
    for name, scale in zip([*data.names, *names], [*state_scales, *input_scales], strict=True):
        if scale == np.inf:
            found.append(f"{name!r} is constant in the data, so its effect is unidentifiable. Vary it.")
    moving = states[:, state_scales < np.inf]
    if moving.size and np.linalg.matrix_rank(moving, tol=1e-6 * np.sqrt(len(data))) < moving.shape[1]:
        found.append("Some state coordinates are combinations of the others, so their effects are unidentifiable.")
    for index in np.flatnonzero(input_scales < np.inf):
        others = np.column_stack([states, np.delete(inputs, index, axis=1)])
        own = np.mean(np.square(inputs[:, index] - others @ np.linalg.lstsq(others, inputs[:, index], rcond=1e-9)[0]))
        if own < 0.02:
            found.append(
                f"{names[index]!r} is nearly a function of the state or the other actions ({1 - own:.1%} of its "
                "variance), so its effect may be unidentifiable. Add random variation to it."
            )
    return found
