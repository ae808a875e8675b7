"""Forecasting with an equation: estimate its state from the readings so far, and run it on from there.

    x' = F x + G [u, phi(y, u), 1] + process noise,        reading = x[0] + v

The disturbance v is whatever the equation leaves out of a reading: the sensor's noise, and slow drifts. It follows an
autoregression of its own, as in Box and Jenkins' model, whose recent values join the state. The estimate is Kalman's
filter, extended by the slopes of phi where there are nonlinear terms.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.core.compiled import inlined, vector_kernel
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.rows import Rows
from rltoolkit.learning.identification.terms import evaluate

# That of the difference between two standardised actions.
_GUESS_VARIANCE = 2.0


class Noise(NamedTuple):
    """Covariances, in standardised units.

    Attributes:
        process: (p, p) of the equation's own error, which enters x[0].
        sensor: (p, p) of what is new in v at each step.
        memory: (p, r p), where v[t + 1] = memory @ [v[t], ..., v[t - r + 1]] + what is new, and r is at least 1.
        mean, covariance: Of [x, v[t], ..., v[t - r + 1]] before any reading.
    """

    process: Floats
    sensor: Floats
    memory: Floats
    mean: Floats
    covariance: Floats


class Estimates(NamedTuple):
    """For each row, the (n, D) state given the readings up to and with it, and the (n, p) error of its forecast."""

    states: Floats
    innovations: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    equation: Equation
    noise: Noise

    def estimate(self, rows: Rows, segments: Ints) -> Estimates:
        """Each segment is filtered afresh. Outside them there is NaN."""
        transition, drive, covariance = self._system
        states = np.full((len(rows), len(transition)), np.nan)
        innovations = np.full(rows.readings.shape, np.nan)
        model = (transition, drive, *self.equation.terms, self._dimension)
        log = (rows.readings, rows.arriving(self.equation.delays), segments)
        of_actions = drive[:, : len(self.equation.delays)]
        guesses = max(self.equation.delays)
        is_guessed = rows.ages < guesses
        # The guesses err together, which does as much harm as each erring alone by as many times the variance.
        of_guess = guesses * _GUESS_VARIANCE * of_actions @ of_actions.T
        doubt = (covariance, of_guess, is_guessed, self.noise.mean, self.noise.covariance)
        _filter(*model, *doubt, *log, states, innovations)
        return Estimates(states, innovations)

    def run(self, states: Floats, actions: Floats, segments: Ints, only_last: bool = False) -> Floats:
        """The readings after each row of each segment, end to end, from a state for each and the arriving actions."""
        transition, drive, _ = self._system
        count = len(segments) if only_last else int((segments[:, 1] - segments[:, 0]).sum())
        readings = np.empty((count, len(self.equation.offset)))
        model = (transition, drive, *self.equation.terms, self._dimension)
        _run(*model, np.ascontiguousarray(states), actions, segments, only_last, readings)
        return readings

    def check(self, variables: int) -> None:
        """That the parts fit together, as those of a damaged file may not. The kernels check no index."""
        equation = self.equation
        equation.terms.check(variables)
        _, size, width = equation.weights.shape
        whole = self._dimension + self.noise.memory.shape[1]
        found = (
            width,
            len(equation.offset),
            size + len(equation.delays),
            self.noise.mean.shape,
            self.noise.covariance.shape,
        )
        wanted = (variables + len(equation.terms.products), size, variables, (whole,), (whole, whole))
        if found != wanted or min(equation.delays) < 0 or whole < self._dimension + size:
            raise ValueError("The weights, delays and noise of this model do not match.")

    @property
    def _dimension(self) -> int:
        return self.equation.order * len(self.equation.offset)

    @cached_property
    def _system(self) -> tuple[Floats, Floats, Floats]:
        """F, G and the noise's covariance, for the state [x, v[t], ..., v[t - r + 1]]."""
        size = len(self.equation.offset)
        dimension = self._dimension
        whole = len(self.noise.mean)
        transition = np.zeros((whole, whole))
        own_transition, own_drive = self.equation.matrices()
        transition[:dimension, :dimension] = own_transition
        transition[dimension:, dimension:] = companion(self.noise.memory)
        drive = np.zeros((whole, own_drive.shape[1]))
        drive[:dimension] = own_drive
        covariance = np.zeros((whole, whole))
        covariance[:size, :size] = self.noise.process
        covariance[dimension : dimension + size, dimension : dimension + size] = self.noise.sensor
        return transition, drive, covariance


def companion(memory: Floats) -> Floats:
    """The matrix that takes [v[t], ..., v[t - r + 1]] a step on."""
    matrix = np.eye(memory.shape[1], k=-len(memory))
    matrix[: len(memory)] = memory
    return matrix


# No reading is trusted beyond this variance, so that rounding cannot make the filter diverge.
_LEAST_VARIANCE = 1e-12
# The covariance has settled, and is no longer updated, once no gain changes by this share of the largest in a step.
_SETTLED = 1e-7


@inlined
def _advance(
    transition: Floats,
    drive: Floats,
    factors: Floats,
    products: Ints,
    actions: Floats,
    row: int,
    state: Floats,
    regressors: Floats,
    slopes: Floats,
    scratch: Floats,
) -> None:
    """Take `state` a step on, in place. `regressors` is room for [y, u, phi, 1]."""
    size = len(regressors) - drive.shape[1]
    for a in range(size):
        regressors[a] = state[a]
    for action in range(actions.shape[1]):
        regressors[size + action] = actions[row, action]
    evaluate(factors, products, regressors, size + actions.shape[1], slopes)
    for i in range(len(state)):
        total = 0.0
        for j in range(len(state)):
            total += transition[i, j] * state[j]
        for j in range(drive.shape[1]):
            total += drive[i, j] * regressors[size + j]
        scratch[i] = total
    for i in range(len(state)):
        state[i] = scratch[i]


@vector_kernel
def _run(
    transition: Floats,
    drive: Floats,
    factors: Floats,
    products: Ints,
    dimension: int,
    firsts: Floats,
    actions: Floats,
    segments: Ints,
    only_last: bool,
    readings: Floats,
) -> None:
    size = readings.shape[1]
    regressors = np.ones(size + drive.shape[1])
    no_slopes = np.empty((len(products), 0))
    state = np.empty(len(transition))
    scratch = np.empty(len(transition))
    written = 0
    for segment in range(len(segments)):
        for i in range(len(state)):
            state[i] = firsts[segment, i]
        for row in range(segments[segment, 0], segments[segment, 1]):
            _advance(transition, drive, factors, products, actions, row, state, regressors, no_slopes, scratch)
            if not only_last or row + 1 == segments[segment, 1]:
                for a in range(size):
                    readings[written, a] = state[a] + state[dimension + a]
                written += 1


@vector_kernel
def _filter(
    transition: Floats,
    drive: Floats,
    factors: Floats,
    products: Ints,
    dimension: int,
    noise: Floats,
    of_guess: Floats,
    is_guessed: Bools,
    first_mean: Floats,
    first_covariance: Floats,
    readings: Floats,
    actions: Floats,
    segments: Ints,
    states: Floats,
    innovations: Floats,
) -> None:
    """Fill the last two. Readings are taken in one at a time, which needs no inverse and lets any be missing.

    Until the first logged actions arrive, those that take effect are guesses, which adds the covariance `of_guess`.
    """
    size = readings.shape[1]
    whole = len(transition)
    regressors = np.ones(size + drive.shape[1])
    slopes = np.empty((len(products), size))
    scratch = np.empty(whole)
    jacobian = transition.copy()
    half = np.empty((whole, whole))
    gains = np.zeros((size, whole))
    for segment in range(len(segments)):
        state = first_mean.copy()
        covariance = first_covariance.copy()
        settled = False
        for row in range(segments[segment, 0], segments[segment, 1]):
            for a in range(size):
                innovations[row, a] = readings[row, a] - state[a] - state[dimension + a]
                settled = settled and not math.isnan(readings[row, a])
            change = 0.0
            for a in range(size):
                if math.isnan(readings[row, a]):
                    change = math.inf
                    continue
                if not settled:
                    change = max(change, _take_in(covariance, a, dimension + a, gains[a], scratch))
                error = readings[row, a] - state[a] - state[dimension + a]
                for i in range(whole):
                    state[i] += gains[a, i] * error
            for i in range(whole):
                states[row, i] = state[i]
            _advance(transition, drive, factors, products, actions, row, state, regressors, slopes, scratch)
            if settled:
                continue
            for i in range(dimension if len(products) else 0):
                for a in range(size):
                    jacobian[i, a] = transition[i, a]
                    for term in range(len(products)):
                        jacobian[i, a] += drive[i, actions.shape[1] + term] * slopes[term, a]
            _transposed_product(jacobian, covariance, half)
            _transposed_product(jacobian, half, covariance)
            for i in range(whole):
                for j in range(i + 1):
                    added = noise[i, j] + is_guessed[row] * of_guess[i, j]
                    covariance[i, j] = covariance[j, i] = (covariance[i, j] + covariance[j, i]) / 2 + added
            settled = change < _SETTLED and not len(products) and not is_guessed[max(row - 1, 0)]


@inlined
def _take_in(covariance: Floats, first: int, second: int, gain: Floats, scratch: Floats) -> float:
    """Condition the covariance on the sum of two coordinates. Returns by what share the `gain` for it changed."""
    for i in range(len(gain)):
        scratch[i] = covariance[first, i] + covariance[second, i]
    variance = max(scratch[first] + scratch[second], 0.0) + _LEAST_VARIANCE
    change = 0.0
    largest = _LEAST_VARIANCE
    for i in range(len(gain)):
        new = scratch[i] / variance
        change = max(change, abs(new - gain[i]))
        largest = max(largest, abs(new))
        gain[i] = new
        for j in range(len(gain)):
            covariance[i, j] -= new * scratch[j]
    return change / largest


@inlined
def _transposed_product(sparse: Floats, dense: Floats, result: Floats) -> None:
    """result = (sparse @ dense)^T. Most of a companion matrix is zeros."""
    for i in range(len(sparse)):
        for j in range(len(sparse)):
            result[j, i] = 0.0
        for middle in range(len(sparse)):
            if sparse[i, middle] != 0.0:
                for j in range(len(sparse)):
                    result[j, i] += sparse[i, middle] * dense[middle, j]
