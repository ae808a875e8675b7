"""Fitting users' scikit-learn estimators. scikit-learn is slow to import, so that waits until one is given."""

from collections.abc import Mapping
from typing import Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.generators import SEED_LIMIT

Template = TypeVar("Template")


class Predictor(Protocol):
    """A fitted function of (n, p) features."""

    def predict(self, features: Floats, /) -> Array: ...


@runtime_checkable
class Estimator(Predictor, Protocol):
    """A scikit-learn regressor or classifier."""

    def fit(self, features: Floats, targets: Array, /) -> Self: ...


@runtime_checkable
class Transformer(Protocol):
    """A scikit-learn transformer."""

    def fit(self, inputs: Floats, /) -> Self: ...

    def transform(self, inputs: Floats, /) -> Array: ...


def seeded_clone(template: Template, seed: int) -> Template:
    """An unfitted copy of an estimator, with a seed wherever its owner gave it none."""
    from sklearn.base import clone

    copy = clone(template)
    parameters: Mapping[str, object] = copy.get_params()
    unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    seeded: Template = copy.set_params(**dict.fromkeys(unseeded, seed % SEED_LIMIT))
    return seeded


def fit_regressor(template: Estimator, features: Floats, targets: Floats) -> Predictor:
    """A copy of `template`, fitted to (n,) or (n, k) targets.

    Support vectors and networks assume targets of unit size, and many regressors take only one column of them.
    """
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.preprocessing import StandardScaler

    scaled = TransformedTargetRegressor(template, transformer=StandardScaler(), check_inverse=False)
    fitted: Predictor
    if targets.ndim == 1:
        fitted = scaled.fit(features, targets)
        outputs = [scaled]
    else:
        by_column = MultiOutputRegressor(scaled)
        fitted = by_column.fit(features, targets)
        outputs = by_column.estimators_
    for output in outputs:
        # A constant target was given a scale of 1. With 0 it comes back exactly, whatever the regressor made of it.
        output.transformer_.scale_ = np.sqrt(output.transformer_.var_)
    return fitted
