"""The numbers that elimination works in, floats or decimals of any length, and how much of it is affordable."""

import decimal
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics.bounds import ROUNDOFF
from rltoolkit.solvers.numerics.elimination import Number

# Work is counted in compiled multiply-adds, not in seconds, so that every machine gives the same answer.
# This much takes about half a minute, and is spent where there is no other answer.
FULL_BUDGET = 2e10
# This much takes under a second, and is spent on making a good answer surer.
SPARE_BUDGET = 4e8
# The eliminated rows may take up to about 4 GB.
_MOST_ENTRIES = 300_000_000
# Ordering a chain, or valuing each of a model's rows, costs about this many operations an entry.
_FLOAT_PASS = 150
_DECIMAL_PASS = 8
# One operation on decimals costs this many compiled ones for the interpreter, and one more for each so many
# products of two digits.
_INTERPRETER_COST = 400
_DIGIT_PRODUCTS = 150


class TooCostly(Exception):
    """The budget ran out."""


class OutOfRange(Exception):
    """A float overflowed, or underflowed where that may matter."""


@dataclass(frozen=True)
class Arithmetic:
    """Decimals of this many `digits` or, with None, floats."""

    digits: int | None = None

    @property
    def is_float(self) -> bool:
        return self.digits is None

    @property
    def roundoff(self) -> Number:
        """The largest relative error of one operation."""
        if self.digits is None:
            return ROUNDOFF
        return decimal.Decimal(f"1e{1 - self.digits}")

    @property
    def cost(self) -> float:
        """Of one operation, in compiled ones: the interpreter's share, and long multiplication's."""
        if self.digits is None:
            return 1.0
        return _INTERPRETER_COST + self.digits**2 / _DIGIT_PRODUCTS

    def number(self, value: float) -> Number:
        """A float, exactly."""
        if self.is_float:
            return value
        return decimal.Decimal(value)

    def convert(self, array: Floats) -> Array:
        """An array of floats, exactly."""
        if self.is_float:
            return array.copy()
        distinct, places = np.unique(array, return_inverse=True)
        return np.array([decimal.Decimal(value) for value in distinct.tolist()], object)[places]

    def context(self) -> AbstractContextManager[object]:
        """Where its operations must be done."""
        if self.digits is None:
            return np.errstate(all="ignore")
        return decimal.localcontext(decimal.Context(self.digits, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX))


@dataclass
class Budget:
    """The work that is `left`. `tick` is called as it is spent."""

    left: float
    tick: Callable[[], None]

    def spend(self, work: float) -> None:
        self.left -= work
        self.tick()
        if self.left < 0:
            raise TooCostly

    def spend_on_pass(self, rows: Rows, arithmetic: Arithmetic) -> None:
        operations = _FLOAT_PASS if arithmetic.is_float else _DECIMAL_PASS
        self.spend(rows.work * arithmetic.cost * operations)

    def check_room(self, entries: int) -> None:
        if entries > _MOST_ENTRIES:
            raise TooCostly
