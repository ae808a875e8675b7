"""The factors from which the terms of `Splines` are built, placed to suit some inputs."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rltoolkit.approximation.splines import Ramp, Term, on_circles
from rltoolkit.core.arrays import Floats

# Hinges bend at these shares of a coordinate's range.
_KNOTS = (0.15, 0.3, 0.5, 0.7, 0.85)
# Saturations, as of dry friction, level off at these shares of its reach from 0.
_SATURATIONS = (0.03, 0.2)
# A polynomial stops growing when its coordinate is this many times as far out as it has been seen.
_MARGIN = 1.5
# Up to this many columns, every pair is a factor. A symmetric system has x y z without x y, so pairs cannot be grown.
_MOST_FOR_PAIRS = 12
# Past this many, hinges cost more time than they are likely to be worth.
_MOST_FOR_HINGES = 48
# A column with no more values than this is a switch, which has no shape for hinges to follow.
_FEW_VALUES = 3
# How many smooth factors a bend counts as. There are many bends to choose from, and they say little of what is beyond.
_BEND_COMPLEXITY = 2


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Ramps, and their values on some inputs.

    Attributes:
        columns: (n, q) the inputs, `on_circles`.
        coordinates: A ramp for each column that varies, scaled to about [-1, 1].
        curved: Those of them that may enter products, and that have `bends`: hinges and saturations.
    """

    columns: Floats
    coordinates: tuple[Ramp, ...]
    curved: tuple[Ramp, ...]
    bends: tuple[Ramp, ...]

    @classmethod
    def of(cls, inputs: Floats, angles: Sequence[int], only_linear: Sequence[int] = ()) -> Self:
        columns = on_circles(inputs, angles)
        harmonics = {*angles, *range(inputs.shape[1], columns.shape[1])}
        varying = np.flatnonzero(np.ptp(columns, axis=0) > 0).tolist()
        coordinates = [_coordinate(index, columns[:, index], index in harmonics) for index in varying]
        curved = [ramp for ramp in coordinates if ramp.column not in only_linear]
        bends = []
        if len(curved) <= _MOST_FOR_HINGES:
            bends = [bend for ramp in curved for bend in _bends(ramp, columns[:, ramp.column])]
        return cls(columns, tuple(coordinates), tuple(curved), tuple(bends))

    def on_rows(self, rows: slice) -> Self:
        return replace(self, columns=self.columns[rows])

    @cached_property
    def factors(self) -> list[Term]:
        """What a term may be multiplied by to give a new one."""
        pairs = [(ramp, ramp) for ramp in self.curved]
        if len(self.curved) <= _MOST_FOR_PAIRS:
            pairs += itertools.combinations(self.curved, 2)
        return [*((ramp,) for ramp in (*self.coordinates, *self.bends)), *pairs]

    @cached_property
    def factor_values(self) -> Floats:
        return self.values(self.factors)

    def complexity(self, term: Term) -> int:
        """The degree of a polynomial term."""
        return len(term) + (_BEND_COMPLEXITY - 1) * sum(ramp in self._bend_set for ramp in term)

    def is_curved(self, term: Term) -> bool:
        return all(ramp.column in self._curved_columns for ramp in term)

    def values(self, terms: Sequence[Term]) -> Floats:
        """(len(terms), n)."""
        values = np.ones((len(terms), len(self.columns)))
        for row, term in zip(values, terms, strict=True):
            for ramp in term:
                row *= self._ramp_values[ramp]
        return values

    def without_limits(self, term: Term) -> Term:
        """A lone coordinate, free to go on beyond the data. Any other term is left as it is."""
        if len(term) != 1 or term[0] in self._bend_set:
            return term
        return (term[0]._replace(low=-np.inf, high=np.inf),)

    @cached_property
    def _ramp_values(self) -> dict[Ramp, Floats]:
        return {
            ramp: np.clip(ramp.slope * self.columns[:, ramp.column] + ramp.shift, ramp.low, ramp.high)
            for ramp in (*self.coordinates, *self.bends)
        }

    @cached_property
    def _bend_set(self) -> frozenset[Ramp]:
        return frozenset(self.bends)

    @cached_property
    def _curved_columns(self) -> frozenset[int]:
        return frozenset(ramp.column for ramp in self.curved)


def is_switch(values: Floats) -> bool:
    return len(np.unique(values)) <= _FEW_VALUES


def _coordinate(column: int, values: Floats, is_harmonic: bool) -> Ramp:
    """Measured from 0 if that is within reach, since laws of physics have the fewest terms about their own zero."""
    if is_harmonic:
        return Ramp(column, 1.0, 0.0, -1.0, 1.0)
    low, high = float(values.min()), float(values.max())
    centre = 0.0 if low <= 0 <= high else (low + high) / 2
    reach = max(high - centre, centre - low)
    return Ramp(column, 1 / reach, -centre / reach, -_MARGIN, _MARGIN)


def _bends(coordinate: Ramp, values: Floats) -> list[Ramp]:
    """Hinges that open away from the middle, and saturations about the coordinate's zero."""
    if is_switch(values):
        return []
    column, slope, shift, *_ = coordinate
    low, high = slope * float(values.min()) + shift, slope * float(values.max()) + shift
    knots = [low + share * (high - low) for share in _KNOTS]
    bends = []
    if low < 0 < high:
        knots.append(0.0)
        bends += [Ramp(column, slope / width, shift / width, -1.0, 1.0) for width in _SATURATIONS]
    for knot in knots:
        side = 1 if 2 * knot >= low + high else -1
        bends.append(Ramp(column, side * slope, side * (shift - knot), 0.0, _MARGIN - side * knot))
    return bends
