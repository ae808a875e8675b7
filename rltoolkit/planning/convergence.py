"""When a fitted iteration stops: once its targets have settled, or have run away."""

import math
from typing import NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import vector_kernel
from rltoolkit.core.errors import DivergenceError


class _Limits(NamedTuple):
    tolerance: float
    max_iterations: int


# Least squares is cheap and repeatable. Other regressors are slow, and their own noise hides a smaller change.
_LEAST_SQUARES = _Limits(tolerance=1e-4, max_iterations=3000)
_OTHER_REGRESSORS = _Limits(tolerance=1e-2, max_iterations=150)
# A sound fit may overshoot the largest possible value, but not by this factor.
_DIVERGENCE_FACTOR = 3


class Convergence:
    """Follows the targets of successive iterations.

    Attributes:
        residual: The last root-mean-square change in the targets, as a share of their size.
        targets: The last that were recorded.
        patience: It gives up after this many iterations in which the residual sets no new low.
    """

    def __init__(
        self,
        rewards: Floats,
        discount: float,
        tolerance: float | None,
        max_iterations: int | None,
        least_squares: bool = True,
        patience: float = math.inf,
    ) -> None:
        usual = _LEAST_SQUARES if least_squares else _OTHER_REGRESSORS
        if tolerance is None:
            tolerance = usual.tolerance
        if max_iterations is None:
            max_iterations = usual.max_iterations
        self.discount = checks.number("discount", discount, 0, 1)
        self.tolerance = checks.positive("tolerance", tolerance)
        self.max_iterations = checks.whole("max_iterations", max_iterations)
        self.patience = patience
        self.iterations = 0
        self.residual = math.inf
        self._least_reward = min(float(rewards.min()), 0.0)
        self._most_reward = max(float(rewards.max()), 0.0)
        self._least_residual = math.inf
        self._last_progress = 0
        self.targets: Floats = np.empty(0)

    @property
    def converged(self) -> bool:
        return self.residual <= self.tolerance

    @property
    def done(self) -> bool:
        stalled = self.iterations - self._last_progress >= self.patience
        return self.converged or stalled or self.iterations >= self.max_iterations

    @property
    def possible_values(self) -> tuple[float, float]:
        """The least and the most that a true value can be in the next iteration."""
        horizon: float = self.iterations + 1
        if self.discount < 1:
            horizon = min(horizon, 1 / (1 - self.discount))
        return self._least_reward * horizon, self._most_reward * horizon

    def record(self, targets: Floats) -> None:
        """Count an iteration. Raises `DivergenceError` if its targets are far past any true value."""
        least, most = self.possible_values
        largest = max(-least, most)
        if not self.iterations:
            self.targets = np.zeros_like(targets)
        size, change = _size_and_change(targets, self.targets)
        self.iterations += 1
        if not size <= _DIVERGENCE_FACTOR * largest:
            raise DivergenceError(
                f"The fitted values diverged: after {self.iterations} iterations they are about {size:.3g}, and no "
                f"true value can pass {largest:.3g}. Try radial features, more states, a lower "
                "discount, an averaging regressor such as nearest neighbours, or the discretized agent."
            )
        self.residual = change / size if size else 0.0
        self.targets = targets
        if self.residual < self._least_residual:
            self._least_residual = self.residual
            self._last_progress = self.iterations


@vector_kernel
def _size_and_change(targets: Floats, previous: Floats) -> tuple[float, float]:
    """The root mean squares of the targets, and of their differences from the previous ones."""
    size = 0.0
    change = 0.0
    for row in range(len(targets)):
        size += targets[row] ** 2
        change += (targets[row] - previous[row]) ** 2
    return math.sqrt(size / len(targets)), math.sqrt(change / len(targets))
