"""The backup of fitted value iteration, made quick for least squares. It gives the same q as the plain one.

With V = theta . phi + intercept, and w = discount at a successor that goes on and 0 at one that ends,

    q = mean(r + w V(s')) = theta . mean(w phi(s')) + intercept * mean(w) + mean(r)

None of these means over the k successors depends on V. They are taken once, and each backup is then one product.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from rltoolkit.approximation.features import Basis
from rltoolkit.approximation.regressors import Approximator, Weights
from rltoolkit.core.arrays import Floats
from rltoolkit.planning.sampling import Successors


def linear_backup(successors: Successors, phi: Basis, discount: float) -> Callable[[Approximator], Floats]:
    """From a V whose regressor is `Weights` to the (A, m) values q."""
    next_states, rewards, terminated = (part.swapaxes(1, 2) for part in successors)  # (k, A, m, ...)
    samples, actions, states = rewards.shape
    weights = np.where(terminated, 0.0, discount / samples).reshape(samples, -1)  # w / k, as (k, A m)
    mean_features: Floats | float = 0.0  # (p, A m), summed a draw at a time to spare memory
    for draw, weight in zip(next_states, weights, strict=True):
        features = phi(draw.reshape(len(weight), -1))
        mean_features += np.multiply(features.T, weight, order="C")
    terms = np.vstack([mean_features, weights.sum(axis=0), rewards.mean(axis=0).ravel()])  # (p + 2, A m)
    coefficients = np.ones(len(terms))  # (theta, intercept, 1)

    def q(V: Approximator) -> Floats:
        theta = cast(Weights, V.regressor)
        coefficients[:-2] = theta.weights
        coefficients[-2] = theta.intercept
        return np.asarray(coefficients.dot(terms).reshape(actions, states))

    return q
