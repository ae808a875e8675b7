"""What else the device may be, going by parts of its log. A controller is checked against these."""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.rows import Rows, rows_in
from rltoolkit.learning.identification.scope import Scope
from rltoolkit.learning.identification.trials import Trial, fold_edges, judged, without

# A part of the log has a gain of its own if that is this far from 1, and this many standard errors.
_LEAST_CHANGE = 0.25
_STANDARD_ERRORS = 5
# The effect of an action is found by making it this share weaker.
_DIFFERENCE_STEP = 0.1


def refits(trial: Trial, rows: Rows) -> tuple[Equation, ...]:
    """The equations fitted without each fold, less any whose rows miss every change in an action, as in a step test."""
    kept = [rows.actions[rows_in(without(rows, *edges))] for edges in fold_edges(rows)]
    return tuple(equation for equation, actions in zip(trial.folds, kept, strict=True) if np.ptp(actions, axis=0).all())


def gains(trial: Trial, rows: Rows, scope: Scope) -> Floats:
    """(g, k): how many times the model's effect each action has, in each fold where that is clearly not 1.

    The refits overlap, and so average away a gain that changed or reversed part way. A fold alone seldom has enough in
    it for a whole model, but it does for one number an action: the least squares of the filter's errors on what that
    action adds to its forecasts.
    """
    predictor = trial.predictor
    count = rows.actions.shape[1]
    innovations = predictor.estimate(rows, rows.runs).innovations
    effects = np.empty((*innovations.shape, count))
    for action, factors in enumerate(1 - _DIFFERENCE_STEP * np.eye(count)):
        weaker = predictor.estimate(replace(rows, actions=rows.actions * factors), rows.runs).innovations
        effects[:, :, action] = (weaker - innovations) / _DIFFERENCE_STEP
    table = np.concatenate([effects, innovations[:, :, None]], axis=2)
    found = []
    for edges in fold_edges(rows):
        part = table[rows_in(judged(rows, scope, *edges))]
        changes = _clear_changes(part[np.isfinite(part).all(axis=(1, 2))])
        if changes.any():
            found.append(1 + changes)
    return np.reshape(found, (-1, count))


def _clear_changes(table: Floats) -> Floats:
    """(k,) slopes of the last column of an (n, p, k + 1) table on the others, with 0 for each that could be chance."""
    count = table.shape[2] - 1
    if len(table) <= 2 * count:
        return np.zeros(count)
    centred = table - table.mean(axis=0)
    deviations = centred[:, :, -1:].std(axis=0) + np.finfo(float).eps
    effects, errors = np.hsplit((centred / deviations).reshape(-1, count + 1), [count])
    covariance = np.linalg.pinv(effects.T @ effects, hermitian=True)
    slopes = (covariance @ effects.T @ errors)[:, 0]
    is_clear = np.abs(slopes) > np.maximum(_LEAST_CHANGE, _STANDARD_ERRORS * np.sqrt(covariance.diagonal()))
    return np.asarray(slopes * is_clear)
