"""Refining an equation on its error over many steps (the output-error method, with multiple shooting).

The log is cut into segments. In each, the equation runs free from a first state x_s of its own, and

    minimise over the parameters and every x_s    sum over t of |y[t] - simulated y[t]|^2

by Levenberg and Marquardt's method. The derivatives of the state are carried along with it. Each x_s touches only its
own segment, so it is eliminated from the normal equations there and then. That leaves the parameters alone.
"""

import math
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.compiled import inlined, vector_kernel
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.rows import Rows
from rltoolkit.learning.identification.terms import evaluate

# The damping, as a share of each parameter's own curvature: at first, and at the least after a step has failed.
_FIRST_DAMPING = 1e-11
_DAMPING_AFTER_FAILURE = 1e-9
_DAMPING_RISE = 20
_DAMPING_FALL = 5
_MOST_PASSES = 22
# It has converged when a step promises to take less than this share off the squared error.
_TOLERANCE = 2e-3
# A mode that grows by less than this share over a whole segment is an integrator, and not unstable.
_LEAST_GROWTH = 0.3


class Pass(NamedTuple):
    """One run through the segments, linearised.

    Attributes:
        gram: (P + 1, P + 1) of [derivatives by the P parameters, errors], once the first states are eliminated.
        firsts: (s, order * p) the first states that it ran from.
        corrections: (s, order * p, P + 1). After a step in the parameters, they move by corrections @ [-step, 1].
        simulated: (n, p) readings, with NaN outside the segments.
    """

    gram: Floats
    firsts: Floats
    corrections: Floats
    simulated: Floats

    @property
    def loss(self) -> float:
        """The squared error that the best first states would leave."""
        if np.isfinite(self.gram).all():
            return max(float(self.gram[-1, -1]), _TINY)
        return math.inf

    def firsts_after(self, step: Floats) -> Floats:
        return np.asarray(self.firsts + self.corrections[:, :, -1] - self.corrections[:, :, :-1] @ step)


def run(equation: Equation, rows: Rows, segments: Ints, firsts: Floats, derivatives: bool = True) -> Pass:
    unknowns = (equation.weights.size + len(equation.offset)) * derivatives
    gram = np.zeros((unknowns + 1, unknowns + 1))
    corrections = np.zeros((*firsts.shape, unknowns + 1))
    simulated = np.full(rows.readings.shape, np.nan)
    log = (rows.readings, rows.arriving(equation.delays), 1 / rows.spread)
    _run(equation.weights, equation.offset, *equation.terms, *log, segments, firsts, gram, corrections, simulated)
    return Pass(gram, firsts, corrections, simulated)


def first_states(equation: Equation, rows: Rows, segments: Ints) -> Floats:
    """Those that fit each segment best: exactly for a linear equation, and else after one step from rest."""
    starts = segments[:, 0]
    variables = np.hstack([np.nan_to_num(rows.readings[starts]), rows.arriving(equation.delays)[starts]])
    resting = equation.steady_states(variables)
    return run(equation, rows, segments, resting, derivatives=False).firsts_after(np.empty(0))


class Anchor(NamedTuple):
    """A pull toward some (P,) parameters, which costs d^T stiffness d at a distance d from them."""

    parameters: Floats
    stiffness: Floats

    def cost(self, equation: Equation) -> float:
        distance = equation.parameters - self.parameters
        return float(distance @ self.stiffness @ distance)


def refine(equation: Equation, anchor: Anchor, rows: Rows, segments: Ints) -> tuple[Equation, Pass]:
    """The equation of the same form with the least log squared error plus the anchor's cost, and its last pass."""
    best = run(equation, rows, segments, first_states(equation, rows, segments))
    least = math.log(best.loss) + anchor.cost(equation)
    # A first state can cancel a growing mode on the rows that it was fitted to, and on no others.
    largest_radius = max(equation.radius, 1 + _LEAST_GROWTH / (segments[:, 1] - segments[:, 0]).max())
    if equation.terms.read_any(len(equation.offset)):  # Terms of the readings leave poles with little meaning.
        largest_radius = math.inf
    damping = _FIRST_DAMPING
    for _ in range(_MOST_PASSES):
        if not math.isfinite(least):
            break
        curvature = best.gram[:-1, :-1] / best.loss + anchor.stiffness
        descent = best.gram[:-1, -1] / best.loss - anchor.stiffness @ (equation.parameters - anchor.parameters)
        step = _solved(curvature + np.diag(damping * np.abs(curvature.diagonal()) + _TINY), descent)
        if not step @ descent >= _TOLERANCE:
            break
        moved = equation.moved(step)
        if math.isinf(largest_radius) or moved.radius <= largest_radius:
            trial = run(moved, rows, segments, best.firsts_after(step))
            objective = math.log(trial.loss) + anchor.cost(moved)
            if objective < least:
                equation = moved
                best = trial
                least = objective
                damping /= _DAMPING_FALL
                continue
        damping = max(damping * _DAMPING_RISE, _DAMPING_AFTER_FAILURE)
    return equation, best


def _solved(matrix: Floats, right: Floats) -> Floats:
    """No step at all, where too few rows leave the matrix singular."""
    try:
        return np.asarray(np.linalg.solve(matrix, right))
    except np.linalg.LinAlgError:
        return np.zeros_like(right)


# Rows of derivatives are gathered this many at a time, for one matrix product.
_BLOCK = 128
# Holds a first state where it is in directions that its segment cannot show, as a share of their curvature.
_FIRST_STATE_DAMPING = 1e-11
_TINY = 1e-30


@vector_kernel
def _run(
    weights: Floats,
    offset: Floats,
    factors: Floats,
    products: Ints,
    readings: Floats,
    actions: Floats,
    importance: Floats,
    segments: Ints,
    firsts: Floats,
    gram: Floats,
    corrections: Floats,
    simulated: Floats,
) -> None:
    """Fill the last three. The columns of a derivative are [first state, parameters], and then the error."""
    order, size, width = weights.shape
    dimension = order * size
    variables = size + actions.shape[1]
    columns = dimension + len(gram)
    regressors = np.empty(width)
    slopes = np.empty((len(products), size))
    state = np.empty(dimension + size)  # With a last block of zeros, to shift in.
    derivatives = np.empty((dimension + size, columns))
    of_readings = np.empty((size, columns))
    block = np.empty((_BLOCK + size, columns))
    for segment in range(len(segments)):
        state[:] = 0.0
        derivatives[:] = 0.0
        for i in range(dimension):
            state[i] = firsts[segment, i]
            derivatives[i, i] = 1.0
        local = np.zeros((columns, columns))
        filled = 0
        for row in range(segments[segment, 0], segments[segment, 1]):
            for a in range(size):
                regressors[a] = simulated[row, a] = state[a]
                for column in range(columns):
                    of_readings[a, column] = derivatives[a, column]
                if not math.isnan(readings[row, a]):
                    for column in range(columns):
                        block[filled, column] = importance[a] * derivatives[a, column]
                    block[filled, columns - 1] = importance[a] * (readings[row, a] - state[a])
                    filled += 1
            if filled >= _BLOCK or row + 1 == segments[segment, 1]:
                _add_products(block[:filled], local)
                filled = 0
            for action in range(actions.shape[1]):
                regressors[size + action] = actions[row, action]
            evaluate(factors, products, regressors, variables, slopes)
            for lag in range(order):
                for a in range(size):
                    i = lag * size + a
                    total = state[i + size]
                    for b in range(width):
                        total += weights[lag, a, b] * regressors[b]
                    state[i] = total
                    for b in range(size):
                        slope = weights[lag, a, b]
                        for term in range(len(products)):
                            slope += weights[lag, a, variables + term] * slopes[term, b]
                        source = i if b else i + size
                        for column in range(columns):
                            derivatives[i, column] = derivatives[source, column] + slope * of_readings[b, column]
                    if len(gram) > 1:
                        for b in range(width):
                            derivatives[i, dimension + i * width + b] += regressors[b]
            for a in range(size):
                state[a] += offset[a]
                if len(gram) > 1:
                    derivatives[a, dimension + weights.size + a] += 1.0
        _eliminate(local, dimension)
        for i in range(columns):
            for j in range(len(gram)):
                if i < dimension:
                    corrections[segment, i, j] = local[i, dimension + j]
                else:
                    gram[i - dimension, j] += local[i, dimension + j]


@vector_kernel
def _add_products(block: Floats, total: Floats) -> None:
    products = np.dot(block.T, block)
    for i in range(len(total)):
        for j in range(len(total)):
            total[i, j] += products[i, j]


@inlined
def _eliminate(matrix: Floats, count: int) -> None:
    """Gauss-Jordan on the first `count` pivots: [[H, C], [C^T, G]] becomes [[I, H^-1 C], [0, G - C^T H^-1 C]]."""
    for pivot in range(count):
        matrix[pivot, pivot] += _FIRST_STATE_DAMPING * matrix[pivot, pivot] + _TINY
    for pivot in range(count):
        inverse = 1.0 / matrix[pivot, pivot]
        for column in range(len(matrix)):
            matrix[pivot, column] *= inverse
        for row in range(len(matrix)):
            if row != pivot:
                multiple = matrix[row, pivot]
                for column in range(len(matrix)):
                    matrix[row, column] -= multiple * matrix[pivot, column]
