"""ARX models: the difference equation fitted by least squares on its error one step ahead.

That is the best fit if all noise enters as the equation's own error, and a first guess otherwise.
"""

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.rows import Rows, rows_in
from rltoolkit.learning.identification.terms import Terms

# This share of its diagonal is added to a Gram matrix, so that repeated or constant columns do no harm.
RIDGE = 1e-12
# A mean squared error below this is rounding.
NO_ERROR = 1e-10
# Rows are taken this many at a time, which bounds the memory.
_BLOCK = 20_000


def usable(rows: Rows, order: int, delay: int, segments: Ints | None = None) -> Ints:
    """The rows t that have a next reading, in the `segments` if given, and all the past that the equation needs."""
    arrivals = np.arange(len(rows)) if segments is None else rows_in(segments)
    return np.asarray(arrivals[(rows.unbroken[arrivals] > order) & (rows.ages[arrivals] >= order + delay)] - 1)


def _design(rows: Rows, regressors: Floats, order: int, steps: Ints) -> Floats:
    """A row [z[t], ..., z[t - order + 1], 1, y[t + 1] - y[t]] for each step t."""
    lagged = regressors[steps[:, None] - np.arange(order)].reshape(len(steps), -1)
    return np.hstack([lagged, np.ones((len(steps), 1)), rows.readings[steps + 1] - rows.readings[steps]])


def gram(rows: Rows, regressors: Floats, order: int, steps: Ints) -> Floats:
    width = order * regressors.shape[1] + 1 + rows.readings.shape[1]
    total = np.zeros((width, width))
    for first in range(0, len(steps), _BLOCK):
        block = _design(rows, regressors, order, steps[first : first + _BLOCK])
        total += block.T @ block
    return total


def fit(rows: Rows, order: int, delays: tuple[int, ...], terms: Terms, steps: Ints) -> tuple[Equation, Floats]:
    """By least squares on the `steps`. Whatever they leave open is taken not to change.

    Also returns the (P, P) matrix M for which moving the parameters by d adds the share d^T M d to the squared error.
    """
    size = rows.readings.shape[1]
    variables = rows.variables(delays)
    regressors = np.hstack([variables, terms.at(variables)])
    products = gram(rows, regressors, order, steps)
    inputs = products[:-size, :-size] + RIDGE * np.diag(np.maximum(products.diagonal()[:-size], len(steps) + 1))
    solution = np.asarray(np.linalg.solve(inputs, products[:-size, -size:]), float)
    left = products.diagonal()[-size:] - (solution * products[:-size, -size:]).sum(axis=0)
    weights = solution[:-1].reshape(order, -1, size).transpose(0, 2, 1).copy()
    weights[0, :, :size] += np.eye(size)

    lags, readings, columns = np.indices(weights.shape).reshape(3, -1)
    readings = np.append(readings, np.arange(size))
    columns = np.append(lags * regressors.shape[1] + columns, np.full(size, -1))
    same_reading = readings[:, None] == readings
    curvature = same_reading * inputs[columns[:, None], columns] / (np.abs(left) + NO_ERROR * len(steps))[readings]
    return Equation(weights, solution[-1].copy(), delays, terms), curvature / size


def errors(equation: Equation, rows: Rows, steps: Ints) -> Floats:
    """(s, p): each next reading, less what the equation makes of the logged past."""
    regressors = equation.regressors(rows.variables(equation.delays))
    missed = rows.readings[steps + 1] - equation.offset
    for lag, weights in enumerate(equation.weights):
        missed -= regressors[steps - lag] @ weights.T
    return np.asarray(missed)


def errors_left(grams: Floats, targets: int) -> Floats:
    """(..., targets, c): the squared error of each target after least squares on the first 0, 1, 2... columns.

    The targets are the last columns of the (..., c, c) Gram matrices. In the Cholesky factor L, column j takes
    L[target, j]^2 away, so what is left is the sum of those from j on.
    """
    squares = np.square(np.linalg.cholesky(grams)[..., -targets:, :])
    return np.asarray(np.cumsum(squares[..., ::-1], axis=-1)[..., ::-1])
