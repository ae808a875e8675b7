"""Positive numbers with a float's digits and no limit on their size.

A long queue's stationary weights span thousands of orders of magnitude, and what happens beyond a valley of 1e-400
still matters. A *wide* number m * 2^(512 e) is kept as the complex number m + e j, so that arrays can hold it.

`plus`, `times` and `over` take two floats or two wide numbers, so a kernel that uses them runs on either.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import inlined, kernel

# A float, or a wide number. The two never mix, which a union of them could not tell the type checker.
Number: TypeAlias = Any
Wides: TypeAlias = Array

_BITS = 512
_UNIT = 2.0**_BITS
# m stays between these, so that a product of two is a float.
_LEAST = 2.0 ** -(_BITS // 2)
_MOST = 2.0 ** (_BITS // 2)
# Its exponent is below every other, so that a sum ignores it.
ZERO = complex(0.0, -1e18)
# No float is this many units from 1.
_OUT_OF_RANGE = 4.0


@inlined
def wide(number: Number) -> complex:
    """A float, or a wide number whose m has strayed, in the standard form."""
    mantissa = number.real
    exponent = number.imag
    if mantissa == 0:
        return ZERO
    while mantissa < _LEAST:
        mantissa *= _UNIT
        exponent -= 1
    if mantissa > _MOST:
        mantissa /= _UNIT
        exponent += 1
    return complex(mantissa, exponent)


@inlined
def plus(left: Number, right: Number) -> Number:
    if isinstance(left, float):
        return left + right
    if left.imag < right.imag:
        left, right = right, left
    if left.imag == right.imag:
        return wide(complex(left.real + right.real, left.imag))
    if left.imag == right.imag + 1:
        return wide(complex(left.real + right.real / _UNIT, left.imag))
    return left


@inlined
def times(left: Number, right: Number) -> Number:
    if isinstance(left, float):
        return left * right
    return wide(complex(left.real * right.real, left.imag + right.imag))


@inlined
def over(left: Number, right: Number) -> Number:
    if isinstance(left, float):
        return left / right
    return wide(complex(left.real / right.real, left.imag - right.imag))


def widened(numbers: Floats) -> Wides:
    result = np.empty(len(numbers), np.complex128)
    _widen(numbers, result)
    return result


def shares(weights: Wides, groups: Ints | None = None, counted: Bools | None = None) -> Floats:
    """Each weight over the total of its group, as a float. By default all are in one group, and all are `counted`."""
    if groups is None:
        groups = np.zeros(len(weights), np.int64)
    if counted is None:
        counted = np.ones(len(weights), np.bool_)
    result = np.empty(len(weights))
    _divide(weights, groups, counted, np.full(int(groups.max()) + 1, ZERO), result)
    return result


def narrowed(numbers: Wides) -> Floats:
    """As floats, which are 0 or inf beyond their range."""
    return shares(np.append(numbers, 1.0), counted=np.arange(len(numbers) + 1) == len(numbers))[:-1]


@kernel
def _widen(numbers: Floats, result: Wides) -> None:
    for place in range(len(numbers)):
        result[place] = wide(numbers[place])


@kernel
def _divide(weights: Wides, groups: Ints, counted: Bools, totals: Wides, result: Floats) -> None:
    for place in range(len(weights)):
        if counted[place]:
            totals[groups[place]] = plus(totals[groups[place]], weights[place])
    for place in range(len(weights)):
        share = over(weights[place], totals[groups[place]])
        result[place] = math.ldexp(share.real, _BITS * int(min(max(share.imag, -_OUT_OF_RANGE), _OUT_OF_RANGE)))
