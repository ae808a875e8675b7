"""Sums of products of ramps, as in multivariate adaptive regression splines (Friedman, 1991).

    y = sum_m weights[m] * prod_{k in term m} ramp_k(x)
    ramp_k(x) = clip(slope_k * x[column_k] + shift_k, low_k, high_k)

A ramp with far limits is a coordinate, so products of those are polynomials. One with a limit of 0 is a hinge, and one
with two near limits is a saturation. An angle enters by its cosine and sine, whose products are its harmonics.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.compiled import kernel

# Rows are taken this many at a time, which keeps their ramps in the fastest cache and fills vector registers.
_BLOCK = 64
# Pads a term that has fewer factors than the longest.
_NO_FACTOR = -1


class Ramp(NamedTuple):
    """clip(slope * x[column] + shift, low, high), where x is `on_circles` of the inputs."""

    column: int
    slope: float
    shift: float
    low: float
    high: float


# A product. The empty one is 1.
Term: TypeAlias = tuple[Ramp, ...]


def on_circles(inputs: Floats, angles: Sequence[int]) -> Floats:
    """(n, p + angles): each angle is replaced by its cosine, and the sines follow the other columns."""
    turns = inputs[:, list(angles)]
    columns = np.hstack([inputs, np.sin(turns)])
    columns[:, list(angles)] = np.cos(turns)
    return columns


@dataclass(frozen=True, eq=False)
class Splines:
    """A function from (n, p) inputs to (n, m) outputs.

    Attributes:
        ramps: (K, 5), with a `Ramp` in each row.
        terms: (M, most factors): the rows of `ramps` that each term multiplies, padded with -1.
        weights: (M, m).
    """

    angles: Sequence[int]
    ramps: Floats
    terms: Ints
    weights: Floats

    @classmethod
    def of(cls, sums: Sequence[dict[Term, float]], angles: Sequence[int]) -> Self:
        """From the weight of each term, for each output."""
        rows = {term: row for row, term in enumerate(dict.fromkeys(term for weights in sums for term in weights))}
        ramps = {ramp: row for row, ramp in enumerate(dict.fromkeys(ramp for term in rows for ramp in term))}
        terms = np.full((len(rows), max(map(len, rows), default=0)), _NO_FACTOR)
        for term, row in rows.items():
            terms[row, : len(term)] = [ramps[ramp] for ramp in term]
        weights = np.zeros((len(rows), len(sums)))
        for output, summands in enumerate(sums):
            weights[[rows[term] for term in summands], output] = list(summands.values())
        return cls(tuple(angles), np.array(list(ramps), float).reshape(-1, len(Ramp._fields)), terms, weights)

    def __call__(self, inputs: Floats) -> Floats:
        if inputs.shape[1] < self._least_width:  # The kernel checks no index.
            raise ValueError(f"These splines take {self._least_width} inputs, not {inputs.shape[1]}.")
        return _evaluate(np.ascontiguousarray(inputs, float), *self._arrays)

    @property
    def is_linear(self) -> bool:
        """Whether each term is a constant or a single ramp with no limits."""
        return self.terms.shape[1] <= 1 and bool(np.isinf(self.ramps[:, -2:]).all())

    @property
    def columns(self) -> Ints:
        """Those of `on_circles` that it reads."""
        return np.unique(self.ramps[:, 0].astype(np.int64))

    @cached_property
    def _least_width(self) -> int:
        return int(max(self.columns.max(initial=-1) - len(self.angles), *self.angles, -1)) + 1

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats, Ints, Floats]:
        """Copies, so that one compiled kernel serves fitted and loaded splines alike."""
        terms = np.array(self.terms, np.int64)
        shapes_fit = self.ramps.shape[1:] == (len(Ramp._fields),) and len(terms) == len(self.weights)
        if not shapes_fit or terms.max(initial=-1) >= len(self.ramps) or min(*self.columns, *self.angles, 0, 0) < 0:
            raise ValueError("The terms of these splines do not match their ramps and weights.")
        return np.array(self.angles, np.int64), np.array(self.ramps, float), terms, np.array(self.weights, float)


@kernel
def _evaluate(inputs: Floats, angles: Ints, ramps: Floats, terms: Ints, weights: Floats) -> Floats:
    count, width = inputs.shape
    outputs = np.empty((count, weights.shape[1]))
    columns = np.empty((width + len(angles), _BLOCK))
    factors = np.empty((len(ramps), _BLOCK))
    product = np.empty(_BLOCK)
    sums = np.empty((weights.shape[1], _BLOCK))
    is_read = np.zeros(len(columns), np.bool_)
    for ramp in range(len(ramps)):
        is_read[int(ramps[ramp, 0])] = True
    for first in range(0, count, _BLOCK):
        size = min(_BLOCK, count - first)
        for column in range(width):
            for i in range(size):
                columns[column, i] = inputs[first + i, column]
        for place in range(len(angles)):
            if not (is_read[angles[place]] or is_read[width + place]):
                continue
            for i in range(size):
                angle = columns[angles[place], i]
                columns[angles[place], i] = math.cos(angle)
                columns[width + place, i] = math.sin(angle)
        for ramp in range(len(ramps)):
            source = columns[int(ramps[ramp, 0])]
            slope, shift, low, high = ramps[ramp, 1], ramps[ramp, 2], ramps[ramp, 3], ramps[ramp, 4]
            for i in range(size):
                factors[ramp, i] = min(max(slope * source[i] + shift, low), high)
        for output in range(len(sums)):
            for i in range(size):
                sums[output, i] = 0.0
        for term in range(len(terms)):
            for i in range(size):
                product[i] = 1.0
            for place in range(terms.shape[1]):
                factor = terms[term, place]
                if factor < 0:
                    break
                for i in range(size):
                    product[i] *= factors[factor, i]
            for output in range(len(sums)):
                weight = weights[term, output]
                if weight != 0:
                    for i in range(size):
                        sums[output, i] += weight * product[i]
        for output in range(len(sums)):
            for i in range(size):
                outputs[first + i, output] = sums[output, i]
    return outputs
