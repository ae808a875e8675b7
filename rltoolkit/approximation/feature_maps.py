"""The built-in feature maps phi(u), of (n, d) points u that are scaled to [-1, 1].

Each is data, so that it is saved without a pickle, and none uses scikit-learn, whose checks on each call would cost
more than a whole step of an agent. `fitted(points)` gives the map that suits a sample. `ridge` is the penalty that
least squares puts on its weights: the more local the features, the fewer samples each has, and the more it needs.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError

# Least squares inverts a matrix with a row and a column for each feature.
MAX_FEATURES = 5000
# A Gaussian is cut off at e to this power. Much below it, floats become subnormal and slow.
_LEAST_EXPONENT = -60.0


@runtime_checkable
class FeatureMap(Protocol):
    def fitted(self, points: Floats) -> Self: ...

    def __call__(self, points: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Every product of up to `degree` coordinates."""

    degree: int = 2
    ridge: ClassVar[float] = 1e-9

    def fitted(self, points: Floats) -> Self:
        degree = checks.whole("degree", self.degree)
        _check_count(self, math.comb(points.shape[1] + degree, degree) - 1)
        return self

    def __call__(self, points: Floats) -> Floats:
        return _monomials(points, self.degree)


@dataclass(frozen=True, eq=False)
class Radial:
    """`count` Gaussians exp(-|u - c|^2 / (2 sigma^2)), scaled to sum to 1.

    Their centres c are spread over the data, and sigma is `width` times their spacing.
    """

    count: int = 200
    width: float = 0.7
    centres: Floats | None = None
    sigma: float = 1.0
    ridge: ClassVar[float] = 1e-3

    def fitted(self, points: Floats) -> Self:
        count = checks.whole("count", self.count)
        _check_count(self, count)
        centres, largest_gap = _farthest_points(points, min(count, len(points)))
        spacing = max(largest_gap, 2 / count)  # With a centre on every point there is no gap to go by.
        return replace(self, centres=centres, sigma=checks.positive("width", self.width) * spacing)

    def __call__(self, points: Floats) -> Floats:
        slopes, offsets = self._exponent
        exponents = points @ slopes - offsets
        exponents -= exponents.max(axis=1, keepdims=True)
        np.maximum(exponents, _LEAST_EXPONENT, out=exponents)
        gaussians = np.exp(exponents, out=exponents)
        return np.asarray(gaussians / gaussians.sum(axis=1, keepdims=True))

    @cached_property
    def _exponent(self) -> tuple[Floats, Floats]:
        """The exponent is linear in u, apart from a term in |u|^2, which cancels when they are scaled to sum to 1."""
        assert self.centres is not None
        slopes = self.centres.T / self.sigma**2
        offsets = np.square(self.centres).sum(axis=1) / (2 * self.sigma**2)
        return slopes, offsets


@dataclass(frozen=True, eq=False)
class Fourier:
    """cos(pi c . x) for x = (u + 1) / 2 and every vector c of whole numbers up to `order` (Konidaris et al.)."""

    order: int = 3
    frequencies: Floats | None = None
    ridge: ClassVar[float] = 1e-4

    def fitted(self, points: Floats) -> Self:
        dimension = points.shape[1]
        levels = checks.whole("order", self.order) + 1
        _check_count(self, levels**dimension)
        _constant, *vectors = itertools.product(range(levels), repeat=dimension)
        return replace(self, frequencies=np.pi * np.array(vectors))

    def __call__(self, points: Floats) -> Floats:
        assert self.frequencies is not None
        in_unit_cube = (points.clip(-1, 1) + 1) / 2
        return np.asarray(np.cos(in_unit_cube @ self.frequencies.T))


@dataclass(frozen=True, eq=False)
class Tiles:
    """Tile coding: indicators of `tilings` shifted grids, each with `bins` cells a side (Sutton and Barto, 9.5.4)."""

    tilings: int = 4
    bins: int = 4
    ridge: ClassVar[float] = 1e-2

    def fitted(self, points: Floats) -> Self:
        tilings = checks.whole("tilings", self.tilings)
        bins = checks.whole("bins", self.bins)
        _check_count(self, tilings * bins ** points.shape[1])
        return self

    def __call__(self, points: Floats) -> Floats:
        axes = np.arange(points.shape[1])
        tilings = np.arange(self.tilings)
        tiles_each = self.bins ** len(axes)
        # Shifts by odd multiples keep the grids from lining up along a diagonal.
        multiples = np.outer(tilings, 2 * axes + 1) % self.tilings
        shifts = (multiples + 0.5) / self.tilings - 0.5
        in_cells = (points[:, None] + 1) / 2 * self.bins + shifts
        cells = np.floor(in_cells).clip(0, self.bins - 1).astype(int)  # (n, tilings, d)
        active_tiles = cells @ self.bins**axes + tilings * tiles_each
        indicators = np.zeros((len(points), self.tilings * tiles_each))
        np.put_along_axis(indicators, active_tiles, 1.0, axis=1)
        return indicators


@dataclass(frozen=True, eq=False)
class Hinges:
    """Quadratic features, and max(u_i - k, 0) for `count` knots k at even quantiles of each coordinate i."""

    count: int = 24
    knots: Floats | None = None
    ridge: ClassVar[float] = 1e-7

    def fitted(self, points: Floats) -> Self:
        Polynomial(2).fitted(points)  # It refuses too many coordinates.
        inner_quantiles = np.linspace(0, 1, checks.whole("count", self.count) + 2)[1:-1]
        return replace(self, knots=np.quantile(points, inner_quantiles, axis=0))

    def __call__(self, points: Floats) -> Floats:
        assert self.knots is not None
        hinges = np.maximum(points[:, None] - self.knots, 0)
        return np.concatenate([_monomials(points, 2), hinges.reshape(len(points), -1)], axis=1)


def _check_count(features: FeatureMap, count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(f"{features} makes {count:,} features here, and the limit is {MAX_FEATURES:,}. Ask for fewer.")


def _farthest_points(points: Floats, count: int) -> tuple[Floats, float]:
    """Farthest-point sampling: from the first point on, choose the one furthest from all those chosen so far.

    Also returns the furthest that any point is from a chosen one.
    """
    chosen = []
    squared_gaps = np.full(len(points), np.inf)
    for _ in range(count):
        furthest = squared_gaps.argmax()
        chosen.append(furthest)
        squared_gaps = np.minimum(squared_gaps, np.square(points - points[furthest]).sum(axis=1))
    return points[chosen], math.sqrt(squared_gaps.max())


@kernel
def _monomials(points: Floats, degree: int) -> Floats:
    """In order of degree: x, y, then xx, xy, yy, and so on."""
    count, dimension = points.shape
    with_constant = 1  # This becomes the binomial coefficient (dimension + degree, degree).
    for power in range(1, degree + 1):
        with_constant = with_constant * (dimension + power) // power
    terms = np.empty((count, with_constant - 1))
    # For each axis, where the terms of the last degree begin that hold no earlier axis.
    firsts = np.empty(dimension, np.int64)
    for point in range(count):
        for axis in range(dimension):
            terms[point, axis] = points[point, axis]
            firsts[axis] = axis
        filled = dimension
        for _ in range(degree - 1):
            end = filled
            for axis in range(dimension):
                begin = firsts[axis]
                firsts[axis] = filled
                for term in range(begin, end):
                    terms[point, filled] = points[point, axis] * terms[point, term]
                    filled += 1
    return terms
