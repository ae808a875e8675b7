"""Whether logged data can tell the effects of states and actions apart."""

import numpy as np

from rltoolkit.approximation.features import centred_angles
from rltoolkit.approximation.scaling import standardize
from rltoolkit.core.arrays import Floats
from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.simulation.transitions import Transitions, action_inputs

# With as many steps as unknowns, a fit follows the noise. This many for each is what an error advises.
_ADVISED_STEPS_PER_UNKNOWN = 5
# Standardised coordinates are collinear if some combination of them deviates by less than this.
_COLLINEAR = 1e-6
# Singular values below this share of the largest are rounding.
_SINGULAR_CUTOFF = 1e-9
# An action's effect is in doubt if the other inputs explain all but this share of its variance.
_LEAST_OWN_VARIANCE = 0.02
_NEARLY_A_TURN = 0.95


def check_enough(data: Transitions, unknowns: int) -> None:
    if len(data) < unknowns:
        raise TooFewTransitions(
            f"{len(data)} transitions are too few: this model has {unknowns} unknowns for each coordinate. "
            f"Gather at least {unknowns}, and better {_ADVISED_STEPS_PER_UNKNOWN * unknowns}."
        )


def input_names(data: Transitions) -> list[str]:
    """A name for each column of `action_inputs`."""
    space = data.action_space
    if data.actions.ndim == 1:
        return [f"action {action}" for action in range(space.start + 1, space.start + space.n)]
    return list(data.action_names or (f"a{index}" for index in range(data.actions.shape[1])))


def problems(data: Transitions) -> list[str]:
    """What the data cannot identify, in words."""
    states = standardize(centred_angles(data.states, data.angles))
    actions = standardize(action_inputs(data.actions, data.action_space))
    action_names = input_names(data)
    found = []
    for name, scale in zip([*data.names, *action_names], [*states.scale, *actions.scale], strict=True):
        if scale == np.inf:
            found.append(f"{name!r} is constant in the data, so its effect is unidentifiable. Vary it.")
    if _are_collinear(states.scores[:, states.scale < np.inf]):
        found.append("Some state coordinates are combinations of the others, so their effects are unidentifiable.")
    for index in np.flatnonzero(actions.scale < np.inf):
        others = np.column_stack([states.scores, np.delete(actions.scores, index, axis=1)])
        own_variance = _residual_variance(actions.scores[:, index], others)
        if own_variance < _LEAST_OWN_VARIANCE:
            found.append(
                f"{action_names[index]!r} is nearly a function of the state or the other actions "
                f"({1 - own_variance:.1%} of its variance), so its effect may be unidentifiable. "
                "Add random variation to it."
            )
    return found


def unnamed_angles(data: Transitions) -> list[str]:
    """A note for each coordinate that is not among the angles, and yet spans a turn and leaps across it."""
    spans = np.ptp(data.states, axis=0)
    leaps = np.abs(data.changes).max(axis=0)
    return [
        f"{name!r} leaps by a whole turn. If it is an angle, say so: --angle {name!r}{flag}, or angles= in Python."
        for name, span, leap in zip(data.names, spans, leaps, strict=True)
        for turn, flag in ((2 * np.pi, ""), (360, " --degrees"))
        if _NEARLY_A_TURN * turn < leap and span < turn / _NEARLY_A_TURN
    ]


def _are_collinear(columns: Floats) -> bool:
    steps, width = columns.shape
    return width > 0 and bool(np.linalg.matrix_rank(columns, tol=_COLLINEAR * np.sqrt(steps)) < width)


def _residual_variance(column: Floats, others: Floats) -> float:
    """What is left of a column after least squares on the others."""
    weights, *_ = np.linalg.lstsq(others, column, rcond=_SINGULAR_CUTOFF)
    return float(np.square(column - others @ weights).mean())
