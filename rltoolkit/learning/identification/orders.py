"""Comparing the ARX models of every order and delay at once, by Schwarz's criterion (BIC).

One Gram matrix of lagged rows holds them all: a delay selects some of its columns, and an order the first of those.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.learning.identification import arx
from rltoolkit.learning.identification.rows import Rows

# With several actions, each one's delay is chosen in turn, this many times over.
_DELAY_SWEEPS = 2


class Structure(NamedTuple):
    order: int
    delays: tuple[int, ...]


def delay_cost(delays: ArrayLike) -> Floats:
    """As a number of parameters, for (..., k) delays. A long one was picked from more, and so costs more."""
    return np.asarray(np.log2(np.add(delays, 1)).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every order up to `most_order`, with delays from `least_delays` to `extra_delay` more, on the same rows."""

    rows: Rows
    most_order: int
    least_delays: tuple[int, ...]
    extra_delay: int

    @property
    def best(self) -> Structure:
        return self.best_of_order(int(self._scores[1].min(axis=0).argmin()) + 1)

    def best_of_order(self, order: int) -> Structure:
        extras, criteria = self._scores
        return Structure(order, tuple((extras[criteria[:, order - 1].argmin()] + self.least_delays).tolist()))

    def error(self, structure: Structure) -> float:
        """The root-mean-square error one step ahead, averaged over the readings."""
        extras = np.subtract([structure.delays], self.least_delays)
        return float(np.sqrt(self._variances(extras)[0, :, structure.order - 1]).mean())

    def evidence(self, action: int) -> float:
        """Twice the log of the odds that this action matters."""
        extras = np.subtract([self.best.delays], self.least_delays)
        return float(self._criteria(extras, action).min() - self._criteria(extras).min())

    def own_share(self, action: int) -> float:
        """Of the variance in an action that its own past leaves, the share that the readings leave too."""
        size = self.rows.readings.shape[1]
        lagged = self._columns(np.zeros((1, len(self.least_delays)), np.int64), None)[0]
        present, *past = lagged[:, size + action]
        columns = [0, *past, *lagged[:, :size].ravel(), present]
        left = arx.errors_left(self._gram[np.ix_(columns, columns)], 1)[0] / len(self._steps) + arx.NO_ERROR
        return float(left[-1] / left[1 + len(past)])

    @cached_property
    def _scores(self) -> tuple[Ints, Floats]:
        """The (c, k) extra delays that were tried, and their criteria."""
        actions = len(self.least_delays)
        choices = np.arange(self.extra_delay + 1)
        extras = np.tile(choices[:, None], (1, actions))
        criteria = self._criteria(extras)
        if actions == 1 or not self.extra_delay:
            return extras, criteria
        for action in [*range(actions)] * _DELAY_SWEEPS:
            varied = np.tile(extras[criteria.min(axis=1).argmin()], (len(choices), 1))
            varied[:, action] = choices
            extras = np.vstack([extras, varied])
            criteria = np.vstack([criteria, self._criteria(varied)])
        return extras, criteria

    def _criteria(self, extras: Ints, without: int | None = None) -> Floats:
        """(c, most_order): n log(squared error) + parameters log(n), with the action `without` left out."""
        variances = self._variances(extras, without)
        count = len(self._steps)
        size = variances.shape[1]
        weights = size * (size + extras.shape[1] - (without is not None)) * np.arange(1, self.most_order + 1)
        return np.asarray(
            count * np.log(variances).sum(axis=1) + (weights + delay_cost(extras)[:, None]) * np.log(count)
        )

    def _variances(self, extras: Ints, without: int | None = None) -> Floats:
        """(c, p, most_order) mean squared errors."""
        size = self.rows.readings.shape[1]
        lagged = self._columns(extras, without)
        columns = np.zeros((len(extras), 1 + lagged[0].size + size), np.int64)
        columns[:, 1:-size] = lagged.reshape(len(extras), -1)
        columns[:, -size:] = np.arange(-size, 0)
        left = arx.errors_left(self._gram[columns[:, :, None], columns[:, None, :]], size)
        used = 1 + lagged.shape[2] * np.arange(1, self.most_order + 1)
        return np.asarray(left[:, :, used] / len(self._steps) + arx.NO_ERROR)

    def _columns(self, extras: Ints, without: int | None) -> Ints:
        """(c, most_order, p + k): where the Gram matrix has the variables at each lag."""
        size = self.rows.readings.shape[1]
        actions = extras.shape[1]
        lags = np.arange(self.most_order)[:, None]
        of_readings = np.broadcast_to(1 + lags * size + np.arange(size), (len(extras), self.most_order, size))
        of_actions = 1 + self.most_order * size + (extras[:, None] + lags) * actions + np.arange(actions)
        if without is not None:
            of_actions = np.delete(of_actions, without, axis=2)
        return np.concatenate([of_readings, of_actions], axis=2)

    @cached_property
    def _steps(self) -> Ints:
        return arx.usable(self.rows, self.most_order, max(self.least_delays) + self.extra_delay)

    @cached_property
    def _gram(self) -> Floats:
        """Of the columns [1, readings at each lag, actions at each lag, change in readings]."""
        steps = self._steps
        readings = self.rows.readings
        past = steps[:, None] - np.arange(self.most_order + self.extra_delay)
        parts = [
            np.ones((len(steps), 1)),
            readings[past[:, : self.most_order]].reshape(len(steps), -1),
            self.rows.arriving(self.least_delays)[past].reshape(len(steps), -1),
            readings[steps + 1] - readings[steps],
        ]
        table = np.hstack(parts)
        products = table.T @ table
        return np.asarray(products + arx.RIDGE * np.diag(np.maximum(products.diagonal(), len(steps))))
