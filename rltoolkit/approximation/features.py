"""Features phi(s) of a state, for fitting value functions and models.

The state is first scaled to [-1, 1], with an angle that goes round as its cosine and sine. A feature map or a
scikit-learn transformer then expands it. A user's function is given the state as it is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rltoolkit.approximation.estimators import Transformer, seeded_clone
from rltoolkit.approximation.feature_maps import FeatureMap, Fourier, Hinges, Polynomial, Radial, Tiles
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.simulation.rollouts import spanned
from rltoolkit.simulation.simulator import wrapped

__all__ = ["Fourier", "Hinges", "Polynomial", "Radial", "Tiles"]

NAMED: dict[str, FeatureMap] = {
    "linear": Polynomial(1),
    "quadratic": Polynomial(2),
    "cubic": Polynomial(3),
    "polynomial": Polynomial(),
    "radial": Radial(),
    "fourier": Fourier(),
    "tiles": Tiles(),
}
# Their results need no check.
_BUILT_IN = (Polynomial, Radial, Fourier, Tiles, Hinges)
# For a user's features: enough to cope with columns that repeat each other, and too little to bias a fit.
_DEFAULT_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Basis:
    """Features fitted to a sample of states. Call it with (n, d) states for their (n, p) features.

    Attributes:
        centre, half_width: Of the box that the sample spans.
        expand: The feature map, or None if the scaled state is all that is wanted.
        unscaled: The map is a user's function of the state as it is.
    """

    centre: Floats
    half_width: Floats
    angles: tuple[int, ...]
    expand: Callable[[Floats], Array] | None
    unscaled: bool = False

    def __call__(self, states: Floats) -> Floats:
        if self.expand is None:
            return self.scaled(states)
        if self.unscaled:
            return _checked(self.expand(states), len(states))
        features = self.expand(self.scaled(states))
        if isinstance(self.expand, _BUILT_IN):
            return features
        return _checked(features, len(states))

    @property
    def ridge(self) -> float:
        """The penalty that least squares should put on the weights of these features."""
        return getattr(self.expand, "ridge", _DEFAULT_RIDGE)

    def scaled(self, states: Floats) -> Floats:
        """The states in [-1, 1]. An angle that goes round becomes its cosine, and its sine is added at the end."""
        points = (wrapped(states, self.angles, self.centre) - self.centre) / self.half_width
        if not self._full_circles:
            return points
        angles = states[:, self._full_circles]
        points[:, self._full_circles] = np.cos(angles)
        return np.concatenate([points, np.sin(angles)], axis=1)

    @cached_property
    def _full_circles(self) -> list[int]:
        """The angles that cover more than half a turn."""
        return [index for index in self.angles if self.half_width[index] > np.pi / 2]


def basis_for(features: object, states: Floats, angles: Sequence[int] = (), seed: int = 0) -> Basis:
    """Fit `features` to some states: a name, a feature map, a scikit-learn transformer, a function or None."""
    low, high = spanned(centred_angles(states, angles))
    basis = Basis((low + high) / 2, (high - low) / 2, tuple(angles), None)
    if features is None:
        return basis
    if isinstance(features, str):
        if features not in NAMED:
            raise unknown("features", features, NAMED)
        features = NAMED[features]
    if isinstance(features, FeatureMap):
        return replace(basis, expand=features.fitted(basis.scaled(states)))
    if isinstance(features, Transformer):
        transformer = seeded_clone(features, seed).fit(basis.scaled(states))
        return replace(basis, expand=transformer.transform)
    if not callable(features):
        raise InputError(f"features must be a name, a function or a scikit-learn transformer, not {features!r}.")
    return replace(basis, expand=features, unscaled=True)


def circular_mean(states: Floats, angles: Sequence[int]) -> Floats:
    """The mean direction of each angle, and 0 for the other coordinates."""
    columns = list(angles)
    centre = np.zeros(states.shape[1])
    centre[columns] = np.angle(np.exp(1j * states[:, columns]).mean(axis=0))
    return centre


def centred_angles(states: Floats, angles: Sequence[int]) -> Floats:
    """The states, with each angle within pi of its mean, so that a cluster around pi is not cut in two."""
    if not angles:
        return states
    return wrapped(states, angles, circular_mean(states, angles))


def _checked(result: object, count: int) -> Floats:
    """What a user's function or transformer gave, as a dense table."""
    if hasattr(result, "toarray"):
        result = result.toarray()
    table = checks.floats("features", result)
    if table.ndim != 2 or len(table) != count or not np.isfinite(table).all():
        raise InputError(f"features must give a finite row for each of {count} states, not shape {table.shape}.")
    return table
