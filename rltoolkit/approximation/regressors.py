"""Fitting a function of the state, f(s) = regressor(phi(s)): by least squares, or by any scikit-learn regressor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rltoolkit.approximation.estimators import Estimator, Predictor, fit_regressor, seeded_clone
from rltoolkit.approximation.features import Basis
from rltoolkit.approximation.scaling import standardize
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError

# Added to a feature's total weight, so that one that no sample falls under divides by something.
_LEAST_WEIGHT = 1e-12


@dataclass(frozen=True, eq=False)
class Weights:
    """features @ weights + intercept."""

    weights: Floats
    intercept: Floats | float

    def predict(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weights + self.intercept)


@dataclass(frozen=True, eq=False)
class Approximator:
    """A fitted function of (n, d) states. `regressor` is `Weights` or a scikit-learn estimator."""

    basis: Basis
    regressor: Predictor

    def __call__(self, states: Floats) -> Floats:
        return np.asarray(self.regressor.predict(self.basis(states)))


class LeastSquares:
    """Ridge regression on the standardised features Z: weights = (Z^T Z + ridge n I)^-1 Z^T y.

    Fitted value iteration fits hundreds of targets y to the same features. All but the last product is worked out
    once, which makes each fit hundreds of times quicker than one by scikit-learn's `Ridge`.
    """

    def __init__(self, features: Floats, ridge: float) -> None:
        samples, width = features.shape
        scores, mean, scale = standardize(features)
        gram = scores.T @ scores + ridge * samples * np.eye(width)
        self._mean = mean
        self._projection = (np.linalg.inv(gram) / scale[:, None]) @ scores.T

    def __call__(self, targets: Floats) -> Weights:
        mean_target = targets.sum(axis=0) / len(targets)
        weights = self._projection @ (targets - mean_target)
        return Weights(weights, mean_target - self._mean @ weights)


def fitter(features: Floats, basis: Basis, regressor: object = None, seed: int = 0) -> Callable[[Floats], Predictor]:
    """A function that fits targets to these (n, p) features: by least squares, unless there is a `regressor`."""
    if regressor is None:
        return LeastSquares(features, basis.ridge)
    if not isinstance(regressor, Estimator):
        raise InputError(f"regressor must be a scikit-learn regressor, not {regressor!r}.")
    return partial(fit_regressor, seeded_clone(regressor, seed), features)


def averager(features: Floats) -> Callable[[Floats], Predictor]:
    """For features that are weights summing to 1: each takes the weighted mean of the targets.

    One that no sample falls under takes the least of them.
    """
    totals = features.sum(axis=0) + _LEAST_WEIGHT

    def average(targets: Floats) -> Weights:
        least = targets.min()
        return Weights(features.T @ (targets - least) / totals, least)

    return average
