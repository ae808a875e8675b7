"""The form of an identified model: a difference equation for p readings y, driven by k actions u.

    y[t + 1] = offset + sum over lags i < order of  weights[i] z[t - i],      z = [y, u, phi(y, u)]

Each action enters z after its own delay. With no nonlinear terms phi, this is the ARX model, and at order 1 it is the
lecture's s' = A s + B a + offset. It is run in observer canonical form (Ljung, System Identification, 4.3), whose
state x has a block of p numbers for each lag:

    y = x[0],      x[i]' = x[i + 1] + weights[i] z,      with the offset added to x[0]'.

Here readings and actions are standardised, as rows.py leaves them.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.learning.identification.terms import NO_TERMS, Terms

# In deviations, on each side of the mean.
_USUAL_RANGE = 1.2


@dataclass(frozen=True, eq=False)
class Equation:
    """`weights` is (order, p, p + k + f), `offset` is (p,), and `delays` has a whole number for each action."""

    weights: Floats
    offset: Floats
    delays: tuple[int, ...]
    terms: Terms = NO_TERMS

    @property
    def order(self) -> int:
        return len(self.weights)

    @property
    def is_linear(self) -> bool:
        return not len(self.terms.products)

    @property
    def parameters(self) -> Floats:
        return np.append(self.weights, self.offset)

    @property
    def radius(self) -> float:
        """The size of the largest pole of `overall`. Below 1 it is stable."""
        return float(self._pole_sizes.max())

    @cached_property
    def time_constants(self) -> Floats:
        """The steps in which each mode of `overall` fades by e. It is infinite for one that does not."""
        sizes = self._pole_sizes.clip(np.finfo(float).tiny)
        return np.array([-1 / math.log(size) if size < 1 else math.inf for size in sizes])

    @property
    def _pole_sizes(self) -> Floats:
        return np.asarray(np.abs(np.linalg.eigvals(self.overall().matrices()[0])), float)

    def moved(self, step: Floats) -> Self:
        """With `step` added to its `parameters`."""
        size = self.weights.size
        weights = self.weights + step[:size].reshape(self.weights.shape)
        return replace(self, weights=weights, offset=self.offset + step[size:])

    def with_terms(self, terms: Terms) -> Self:
        """The same function, with room for more terms after its own."""
        more = len(terms.products) - len(self.terms.products)
        return replace(self, weights=np.pad(self.weights, ((0, 0), (0, 0), (0, more))), terms=terms)

    def with_gains(self, gains: Floats) -> Self:
        """With the linear effect of each action multiplied by its one of the (k,) gains."""
        size = len(self.offset)
        weights = self.weights.copy()
        weights[:, :, size : size + len(gains)] *= gains
        return replace(self, weights=weights)

    def regressors(self, variables: Floats) -> Floats:
        """The rows z, from rows [y, u]."""
        return np.hstack([variables, self.terms.at(variables)])

    def steady_states(self, variables: Floats) -> Floats:
        """The (n, order * p) states after each row [y, u] has stood for as many steps as the order."""
        later_lags = np.cumsum(self.weights[::-1], axis=0)[::-1]
        states = self.regressors(variables) @ later_lags.reshape(-1, later_lags.shape[2]).T
        states[:, : len(self.offset)] = variables[:, : len(self.offset)]
        return np.asarray(states)

    def matrices(self) -> tuple[Floats, Floats]:
        """F and G in x' = F x + G [u, phi, 1]."""
        size = len(self.offset)
        stacked = self.weights.reshape(self.order * size, -1)
        transition = np.eye(len(stacked), k=size)
        transition[:, :size] = stacked[:, :size]
        drive = np.zeros((len(stacked), stacked.shape[1] - size + 1))
        drive[:, :-1] = stacked[:, size:]
        drive[:size, -1] = self.offset
        return transition, drive

    def overall(self) -> "Equation":
        """Itself if it is linear, and else its secant across the usual range of the log."""
        mean = np.zeros(len(self.offset) + len(self.delays))
        return self.linearized(mean, mean - _USUAL_RANGE, mean + _USUAL_RANGE)

    def linearized(self, point: Floats, low: Floats, high: Floats) -> "Equation":
        """The linear equation that agrees with this one at a steady [y, u], with its slopes from `low` to `high`."""
        if self.is_linear:
            return self
        rises = self.terms.at(point + np.diag(high - point)) - self.terms.at(point + np.diag(low - point))
        slopes = rises.T / (high - low)
        linear, of_terms = np.split(self.weights, [len(point)], axis=2)
        intercepts = self.terms.at(point[None])[0] - slopes @ point
        return Equation(linear + of_terms @ slopes, self.offset + of_terms.sum(axis=0) @ intercepts, self.delays)
