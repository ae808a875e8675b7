"""Features of a state, for fitting value functions and models.

Each built-in kind sees the state scaled to [-1, 1], with an angle that goes round as its cosine and sine.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.simulation.rollouts import spanned
from rltoolkit.simulation.simulator import wrapped

__all__ = ["Fourier", "Hinges", "Polynomial", "Radial", "Tiles"]

MAX_FEATURES = 5000


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Every product of up to `degree` coordinates."""

    degree: int = 2
    ridge: ClassVar[float] = 1e-9

    def fitted(self, units: Floats) -> Self:
        _check_count(self, math.comb(units.shape[1] + checks.whole("degree", self.degree), self.degree) - 1)
        return self

    def __call__(self, units: Floats) -> Floats:
        return _monomials(units, self.degree)


@dataclass(frozen=True, eq=False)
class Radial:
    """`count` Gaussian bumps that sum to 1, spread over the data, and `width` times as wide as their spacing."""

    count: int = 200
    width: float = 0.7
    centres: Floats | None = None
    sigma: float = 1.0
    ridge: ClassVar[float] = 1e-3

    def fitted(self, units: Floats) -> Self:
        _check_count(self, checks.whole("count", self.count))
        # Each centre is the point furthest from all those before it.
        chosen, distances = [], np.square(units - units.mean(axis=0)).sum(axis=1) * -1e-9 + 1e9
        for _ in range(min(self.count, len(units))):
            chosen.append(distances.argmax())
            distances = np.minimum(distances, np.square(units - units[chosen[-1]]).sum(axis=1))
        spacing = max(math.sqrt(distances.max()), 2 / self.count)
        return replace(self, centres=units[chosen], sigma=checks.positive("width", self.width) * spacing)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        assert self.centres is not None
        return self.centres.T / self.sigma**2, np.square(self.centres).sum(axis=1) / (2 * self.sigma**2)

    def __call__(self, units: Floats) -> Floats:
        bumps = units @ self._terms[0] - self._terms[1]  # The square of the point itself cancels below.
        bumps -= bumps.max(axis=1, keepdims=True)
        np.exp(np.maximum(bumps, -60.0, out=bumps), out=bumps)
        return np.asarray(bumps / bumps.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Fourier:
    """cos(pi c . u) for u in [0, 1]^d and every vector c of whole numbers up to `order` (Konidaris et al.)."""

    order: int = 3
    waves: Floats | None = None
    ridge: ClassVar[float] = 1e-4

    def fitted(self, units: Floats) -> Self:
        levels = checks.whole("order", self.order) + 1
        _check_count(self, levels ** units.shape[1])
        return replace(self, waves=np.pi * np.array(list(itertools.product(range(levels), repeat=units.shape[1]))[1:]))

    def __call__(self, units: Floats) -> Floats:
        assert self.waves is not None
        return np.asarray(np.cos((units.clip(-1, 1) + 1) / 2 @ self.waves.T))


@dataclass(frozen=True, eq=False)
class Tiles:
    """Indicators of `tilings` shifted grids, each with `bins` cells a side."""

    tilings: int = 4
    bins: int = 4
    ridge: ClassVar[float] = 1e-2

    def fitted(self, units: Floats) -> Self:
        _check_count(self, checks.whole("tilings", self.tilings) * checks.whole("bins", self.bins) ** units.shape[1])
        return self

    def __call__(self, units: Floats) -> Floats:
        size, tilings = units.shape[1], np.arange(self.tilings)
        # Shifts by odd multiples keep the grids from lining up along a diagonal.
        shifts = (np.outer(tilings, 2 * np.arange(size) + 1) % self.tilings + 0.5) / self.tilings - 0.5
        cells = np.floor((units[:, None] + 1) / 2 * self.bins + shifts).clip(0, self.bins - 1).astype(int)
        result = np.zeros((len(units), self.tilings * self.bins**size))
        np.put_along_axis(result, cells @ self.bins ** np.arange(size) + tilings * self.bins**size, 1.0, axis=1)
        return result


@dataclass(frozen=True, eq=False)
class Hinges:
    """Quadratic features, and along each coordinate a line that bends at `count` places spread over the data."""

    count: int = 24
    knots: Floats | None = None
    ridge: ClassVar[float] = 1e-7

    def fitted(self, units: Floats) -> Self:
        Polynomial().fitted(units)
        return replace(
            self, knots=np.quantile(units, np.linspace(0, 1, checks.whole("count", self.count) + 2)[1:-1], axis=0)
        )

    def __call__(self, units: Floats) -> Floats:
        assert self.knots is not None
        return np.concatenate(
            [_monomials(units, 2), np.maximum(units[:, None] - self.knots, 0).reshape(len(units), -1)], axis=1
        )


_BUILT_IN = (Polynomial, Radial, Fourier, Tiles, Hinges)


@dataclass(frozen=True, eq=False)
class Basis:
    """Features fitted to a sample of states. `raw` ones are a user's function of the unscaled state."""

    centre: Floats
    half_width: Floats
    angles: tuple[int, ...]
    expand: Callable[[Floats], Any] | None
    raw: bool = False

    @cached_property
    def _circles(self) -> list[int]:
        return [index for index in self.angles if self.half_width[index] > np.pi / 2]

    def units(self, states: Floats) -> Floats:
        units = (wrapped(states, self.angles, self.centre) - self.centre) / self.half_width
        if not self._circles:
            return units
        units[:, self._circles] = np.cos(states[:, self._circles])
        return np.concatenate([units, np.sin(states[:, self._circles])], axis=1)

    def __call__(self, states: Floats) -> Floats:
        if self.expand is None:
            return self.units(states)
        result = self.expand(states if self.raw else self.units(states))
        if isinstance(self.expand, _BUILT_IN):
            return np.asarray(result)
        result = checks.floats("features", result.toarray() if hasattr(result, "toarray") else result)
        if result.ndim != 2 or len(result) != len(states) or not np.isfinite(result).all():
            raise InputError(
                f"features must give a finite row for each of {len(states)} states, not shape {result.shape}."
            )
        return result


NAMED: dict[str, Any] = {
    "linear": Polynomial(1),
    "quadratic": Polynomial(2),
    "cubic": Polynomial(3),
    "polynomial": Polynomial(),
    "radial": Radial(),
    "fourier": Fourier(),
    "tiles": Tiles(),
}


def basis_for(features: Any, states: Floats, angles: Sequence[int] = (), seed: int = 0) -> Basis:
    """Fit `features` to some states: a name, a built-in kind, a function, a scikit-learn transformer or None."""
    low, high = spanned(wrapped(states, angles, circular_mean(states, angles)))
    basis = Basis((low + high) / 2, (high - low) / 2, tuple(angles), None)
    if isinstance(features, str):
        if features not in NAMED:
            raise unknown("features", features, NAMED)
        features = NAMED[features]
    if features is None:
        return basis
    if hasattr(features, "fitted"):
        return replace(basis, expand=features.fitted(basis.units(states)))
    if hasattr(features, "transform"):
        return replace(basis, expand=seeded_clone(features, seed).fit(basis.units(states)).transform)
    if not callable(features):
        raise InputError(f"features must be a name, a function or a scikit-learn transformer, not {features!r}.")
    return replace(basis, expand=features, raw=True)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy of a scikit-learn estimator, seeded wherever its owner left it to chance."""
    from sklearn.base import clone

    copy = clone(estimator)
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed % 2**32))


def circular_mean(states: Floats, angles: Sequence[int]) -> Floats:
    """The mean direction of each angle, and 0 for the other coordinates."""
    centre = np.zeros(states.shape[1])
    centre[list(angles)] = np.angle(np.exp(1j * states[:, list(angles)]).mean(axis=0))
    return centre


def _check_count(features: object, count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(f"{features} makes {count:,} features here, and the limit is {MAX_FEATURES:,}. Ask for fewer.")


@kernel
def _monomials(units: Array, degree: int) -> Floats:
    points, size = units.shape
    count = 1
    for power in range(1, degree + 1):
        count = count * (size + power) // power
    result, firsts = np.empty((points, count - 1)), np.empty(size, np.int64)
    for point in range(points):
        for axis in range(size):
            result[point, axis], firsts[axis] = units[point, axis], axis
        filled = size
        for _ in range(degree - 1):
            # Each axis multiplies the terms of the last degree that hold no earlier axis.
            end = filled
            for axis in range(size):
                begin, firsts[axis] = firsts[axis], filled
                for term in range(begin, end):
                    result[point, filled] = units[point, axis] * result[point, term]
                    filled += 1
    return result
