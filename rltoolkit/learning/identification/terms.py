"""Nonlinear terms phi(y, u) of the present readings and actions, with their derivatives.

A term is a product of factors, and a factor is one variable, either clipped or inside a sine:

    clip(v, low, high)    or    sin(v + phase).

Clipped to the range that was logged, a factor is the variable itself, so products are polynomials, and yet they cannot
explode beyond the data. Clipped further in, it is a hinge, from which saturations and dead zones are made.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.compiled import inlined, kernel

_DEGREE = 3
# Pads a term that has fewer factors than that.
_NO_FACTOR = -1
# A polynomial is followed this share of the range beyond the data.
_ROOM = 0.1
# Hinges stand at these shares of a variable's range.
_KNOTS = (0.1, 0.25, 0.4, 0.6, 0.75, 0.9)
# With more variables than this, there are too many products of three; and then of two.
_MOST_VARIABLES_IN_CUBICS = 4
_MOST_VARIABLES_IN_PRODUCTS = 10


class Terms(NamedTuple):
    """Functions of the variables [y, u].

    Attributes:
        factors: (K, 4), with a row (variable, low, high, phase). The phase is NaN for a factor that is clipped.
        products: (f, 3): the rows of `factors` that each term multiplies, padded with -1.
    """

    factors: Floats
    products: Ints

    def only(self, chosen: Sequence[int]) -> "Terms":
        return Terms(self.factors, self.products[list(chosen)])

    def read_any(self, count: int) -> bool:
        """Whether some term depends on one of the first `count` variables."""
        return bool((self.factors[self.products[self.products != _NO_FACTOR], 0] < count).any())

    def within(self, variables: Floats) -> "Terms":
        """Clipped to the range of these (n, p + k) variables, and a little more."""
        if not len(self.products) or not len(variables):
            return self
        low = variables.min(axis=0)
        high = variables.max(axis=0)
        room = _ROOM * (high - low)
        columns = self.factors[:, :1].astype(np.int64)
        factors = self.factors.copy()
        factors[:, 1:3] = factors[:, 1:3].clip((low - room)[columns], (high + room)[columns])
        return Terms(factors, self.products)

    def check(self, variables: int) -> None:
        """The kernels check no index."""
        shapes_fit = self.factors.shape[1:] == (4,) and self.products.max(initial=-1) < len(self.factors)
        if not (shapes_fit and np.isin(self.factors[:, 0], range(variables)).all()):
            raise ValueError(f"These terms do not match their factors and {variables} variables.")

    def at(self, variables: Floats) -> Floats:
        """(n, f), for (n, p + k) variables."""
        if not len(self.products):
            return np.empty((len(variables), 0))
        return _at(self.factors, self.products, np.ascontiguousarray(variables, float))


NO_TERMS = Terms(np.empty((0, 4)), np.empty((0, _DEGREE), np.int64))


def dictionary(variables: Floats, angles: Sequence[int]) -> Terms:
    """Every term worth trying on these (n, p + k) logged variables.

    A variable that takes few values, as a relay's does, gets no term that could bend unseen between them.
    """
    factors: list[tuple[float, float, float, float]] = []
    most_powers = {}  # Of each factor that is multiplied with others.
    products: list[tuple[int, ...]] = []
    for column, values in enumerate(variables.T):
        levels = np.unique(values[np.isfinite(values)])
        low = levels[0]
        high = levels[-1]
        if column in angles:
            for phase in (0.0, math.pi / 2):
                most_powers[len(factors)] = _DEGREE
                products.append((len(factors),))
                factors.append((column, low, high, phase))
            continue
        most_powers[len(factors)] = len(levels) - 1
        factors.append((column, -math.inf, math.inf, math.nan))
        for share in _KNOTS if len(levels) > len(_KNOTS) else ():
            knot = low + share * (high - low)
            products.append((len(factors),))
            factors.append((column, -math.inf, knot, math.nan) if share < 0.5 else (column, knot, math.inf, math.nan))
    for degree, most_variables in ((2, _MOST_VARIABLES_IN_PRODUCTS), (3, _MOST_VARIABLES_IN_CUBICS)):
        monomials = [(factor,) * degree for factor in most_powers]
        if len(most_powers) <= most_variables:
            monomials = list(itertools.combinations_with_replacement(most_powers, degree))
        products += [each for each in monomials if all(each.count(factor) <= most_powers[factor] for factor in each)]
    padded = [(*product, *[_NO_FACTOR] * (_DEGREE - len(product))) for product in products]
    return Terms(np.array(factors, float).reshape(-1, 4), np.array(padded, np.int64).reshape(-1, _DEGREE))


@inlined
def evaluate(factors: Floats, products: Ints, regressors: Floats, first: int, slopes: Floats) -> None:
    """Write the terms into `regressors[first:]`, whose start is the variables, and their (f, v) derivatives.

    Those are by the first v variables.
    """
    for term in range(len(products)):
        product = 1.0
        for variable in range(slopes.shape[1]):
            slopes[term, variable] = 0.0
        for place in range(products.shape[1]):
            factor = products[term, place]
            if factor < 0:
                break
            column = int(factors[factor, 0])
            given = regressors[column]
            phase = factors[factor, 3]
            if math.isnan(phase):
                value = min(max(given, factors[factor, 1]), factors[factor, 2])
                slope = 1.0 if value == given else 0.0
            else:
                value = math.sin(given + phase)
                slope = math.cos(given + phase)
            for variable in range(slopes.shape[1]):  # The product rule
                slopes[term, variable] *= value
            if column < slopes.shape[1]:
                slopes[term, column] += product * slope
            product *= value
        regressors[first + term] = product


@kernel
def _at(factors: Floats, products: Ints, variables: Floats) -> Floats:
    count, width = variables.shape
    values = np.empty((count, len(products)))
    regressors = np.empty(width + len(products))
    no_slopes = np.empty((len(products), 0))
    for row in range(count):
        for column in range(width):
            regressors[column] = variables[row, column]
        evaluate(factors, products, regressors, width, no_slopes)
        for term in range(len(products)):
            values[row, term] = regressors[width + term]
    return values
