"""Choosing nonlinear terms one at a time, each for the squared error that it would take away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.learning.identification import arx, refinement
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.rows import Rows
from rltoolkit.learning.identification.terms import Terms

_MOST_TERMS = 12
# A term must take at least this share off the squared error, however many rows there are.
_LEAST_GAIN = 0.04
# A column of which the chosen ones leave less than this share adds nothing that can be trusted.
_LEAST_NEW = 1e-9


class Chosen(NamedTuple):
    """Places in the dictionary of terms, how far those lower the log of the squared error, and what they cost."""

    terms: list[int]
    fall: float
    price: float


def for_one_step(
    rows: Rows, orders: Sequence[int], delays: tuple[int, ...], dictionary: Terms, steps: Ints
) -> dict[int, Chosen]:
    """Those that most help the ARX model of each order, with the order of the least criterion first."""
    variables = rows.variables(delays)
    size = rows.readings.shape[1]
    regressors = np.hstack([variables, dictionary.at(variables)])
    gram = arx.gram(rows, regressors, orders[-1], steps)
    price = np.log(len(steps)) / len(steps)
    scored = []
    for order in orders:
        columns = np.arange(order * regressors.shape[1]).reshape(order, -1).T
        linear = np.append(columns[: variables.shape[1]], len(gram) - size - 1)
        left = _without(_steadied(gram), linear)
        chosen = _forward(left, size, columns[variables.shape[1] :], order * price)
        misfit = np.log(left.diagonal()[-size:].clip(0) + arx.NO_ERROR * len(steps)).mean() - chosen.fall
        scored.append((misfit + order * variables.shape[1] * price + chosen.price, order, chosen))
    return {order: chosen for _, order, chosen in sorted(scored)}


def for_free_run(linear: Equation, rows: Rows, segments: Ints, dictionary: Terms, samples: float) -> Chosen:
    """Those that most help a free run, to first order. Its errors are worth so many independent `samples`."""
    widened = linear.with_terms(dictionary)
    gram = refinement.run(widened, rows, segments, refinement.first_states(linear, rows, segments)).gram
    if not np.isfinite(gram).all():
        return Chosen([], 0.0, 0.0)
    columns = np.arange(widened.weights.size).reshape(-1, widened.weights.shape[2]).T
    variables = linear.weights.shape[2]
    left = _without(_steadied(gram), np.append(columns[:variables], np.arange(columns.size, len(gram) - 1)))
    return _forward(left, 1, columns[variables:], columns.shape[1] * np.log(samples) / samples)


def _forward(gram: Floats, targets: int, groups: Ints, price: float) -> Chosen:
    """Forward selection among (g, c) groups of columns of a Gram matrix, whose last columns are the targets.

    A group is taken if it lowers the mean log squared error by its `price`.
    """
    chosen: list[int] = []
    fall = 0.0
    while len(chosen) < min(_MOST_TERMS, len(groups)):
        left = gram.diagonal()[-targets:]
        own = gram[groups[:, :, None], groups[:, None, :]]
        own[chosen] = np.eye(groups.shape[1])
        shared = gram[groups, -targets:]
        shares = (shared * np.linalg.solve(own, shared)).sum(axis=1) / left
        gains = -np.log(np.clip(1 - shares, _LEAST_NEW, 1)).mean(axis=1)
        gains[chosen] = 0
        best = int(gains.argmax())
        if gains[best] < max(price, _LEAST_GAIN):
            break
        chosen.append(best)
        fall += gains[best]
        gram = _without(gram, groups[best])
    return Chosen(chosen, float(fall), price * len(chosen))


def _steadied(gram: Floats) -> Floats:
    return np.asarray(gram + np.diag(_LEAST_NEW * np.abs(gram.diagonal()) + arx.RIDGE))


def _without(gram: Floats, columns: Ints) -> Floats:
    """The Gram matrix of what least squares on these columns leaves of every column."""
    shared = gram[columns]
    return np.asarray(gram - shared.T @ np.linalg.solve(shared[:, columns], shared))
