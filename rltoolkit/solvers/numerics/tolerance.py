"""How near the optimum a value has to be."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats

DEFAULT_TOLERANCE = 1e-6
# Double precision holds sixteen digits, and a long horizon uses up several of them.
TEN_DIGITS = 1e-10


@dataclass(frozen=True)
class Tolerance:
    """A solver aims for the `absolute` error. Failing that, a `relative` share of the largest value will do."""

    absolute: float
    relative: float = 0.0

    def allowed(self, values: Floats) -> float:
        """The largest error that counts as converged, for these values."""
        return max(self.absolute, self.relative * largest(values))

    def share(self, part: float) -> "Tolerance":
        return Tolerance(part * self.absolute, part * self.relative)

    def is_met(self, bound: float | None, values: Floats) -> bool:
        return bound is not None and (bound <= self.absolute or bound <= self.allowed(values))


def tolerance_of(given: float | None) -> Tolerance:
    """A user's tolerance is absolute. With none, it is 1e-6, or ten significant digits of large values."""
    if given is None:
        return Tolerance(DEFAULT_TOLERANCE, TEN_DIGITS)
    return Tolerance(checks.positive("tolerance", given))


def largest(values: Floats) -> float:
    """The size of the largest finite value."""
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0.0))
