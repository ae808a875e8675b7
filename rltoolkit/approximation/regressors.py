"""Fitting a function of the state: least squares on features, or any scikit-learn regressor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.approximation.features import Basis, seeded_clone
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Weights:
    """features @ weights + intercept."""

    weights: Floats
    intercept: Any

    def predict(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weights + self.intercept)


@dataclass(frozen=True, eq=False)
class Approximator:
    """A fitted function of (n, d) states. `regressor` is `Weights` or a scikit-learn estimator."""

    basis: Basis
    regressor: Any

    def __call__(self, states: Floats) -> Floats:
        return np.asarray(self.regressor.predict(self.basis(states)))


def fitter(features: Floats, basis: Basis, regressor: Any = None, seed: int = 0) -> Callable[[Floats], Any]:
    """A function that fits targets to these (n, p) features, and returns something with `predict`."""
    if regressor is None:
        return LeastSquares(features, getattr(basis.expand, "ridge", 1e-6))
    if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
        raise InputError(f"regressor must be a scikit-learn regressor, not {regressor!r}.")
    template = seeded_clone(regressor, seed)
    return lambda targets: _fit_estimator(template, features, targets)


def averager(features: Floats) -> Callable[[Floats], Weights]:
    """For features that are weights summing to 1: each takes the weighted mean of the targets.

    One that no sample falls under takes the least of them.
    """
    totals = features.sum(axis=0) + 1e-12
    return lambda targets: Weights(features.T @ (targets - targets.min()) / totals, targets.min())


class LeastSquares:
    """Ridge regression on standardised features, factorised once for any number of targets."""

    def __init__(self, features: Floats, ridge: float) -> None:
        self._mean, deviation = features.mean(axis=0), features.std(axis=0)
        scale = np.where(deviation > 1e-12 * np.abs(self._mean), deviation, np.inf)
        standard = (features - self._mean) / scale
        gram = standard.T @ standard + ridge * len(features) * np.eye(features.shape[1])
        self._projection = (np.linalg.inv(gram) / scale[:, None]) @ standard.T

    def __call__(self, targets: Floats) -> Weights:
        level = targets.sum(axis=0) / len(targets)
        weights = self._projection @ (targets - level)
        return Weights(weights, level - self._mean @ weights)


@dataclass(frozen=True, eq=False)
class _Rescaled:
    """Estimators, one for each output, fitted to targets of mean 0 and deviation 1."""

    estimators: list[Any]
    mean: Any
    deviation: Any

    def predict(self, features: Floats) -> Floats:
        columns = np.column_stack([estimator.predict(features) for estimator in self.estimators])
        return np.asarray((columns if np.ndim(self.mean) else columns[:, 0]) * self.deviation + self.mean)


def _fit_estimator(template: Any, features: Floats, targets: Floats) -> _Rescaled:
    """Support vectors and networks assume targets of unit size, and many estimators take only one."""
    from sklearn.base import clone

    mean, deviation = targets.mean(axis=0), targets.std(axis=0)
    standard = ((targets - mean) / np.where(deviation > 0, deviation, 1)).reshape(len(targets), -1)
    return _Rescaled([clone(template).fit(features, column) for column in standard.T], mean, deviation)
