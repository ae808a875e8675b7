"""The Bellman operator T. One application of it is a *backup*.

(T V)(s) = max_a  r(s, a) + discount * sum_s' P(s' | s, a) V(s')
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import in_parallel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import gathering
from rltoolkit.mdp.rows import INDEX, Rows, follow
from rltoolkit.solvers.numerics import kernels

# This leaves room for the sums of a backup, short of overflow.
LARGEST_VALUE = 1e300
TOO_LARGE = "The values are too large for floating point. Scale the rewards down, or use a discount."
# On shorter rows, keeping a ceiling costs more than the sum that it saves.
_SHORTEST_ROW_WORTH_SKIPPING = 6
# This many rows are enough to estimate the share that could be skipped.
_SAMPLED_ROWS = 200
# Jumping to a row defeats the processor's reading ahead, which costs about as much as this many entries.
_COST_OF_JUMP = 15

_NO_VALUES = np.zeros(1)


@dataclass(frozen=True)
class Backup:
    """T V with its greedy policy. T V - V lies in [low, high], give or take `rounding`."""

    values: Floats
    policy: Array
    low: float
    high: float
    rounding: float

    @property
    def residual(self) -> float:
        """max_s |T V - V|."""
        return max(self.high, -self.low)


class Bellman:
    """The operator T of one model, for use by one thread.

    It remembers a ceiling on the value of each row. When V rises by at most d, so does every row, and a
    row whose ceiling is still below the best of its state is skipped (action elimination). The result is the same.
    """

    # Whether it runs where only methods that update all states at once are of use.
    parallel_only = False

    def __init__(self, rows: Rows, discount: float, skip: bool = True) -> None:
        self.own_rows = rows
        self.discount = discount
        self.work = rows.work
        widest, self.may_end = kernels.survey(rows)
        self.precision = kernels.relative_rounding(widest)
        self._policy = rows.first[:-1]
        self._ceilings: Floats | None = None
        if skip and len(rows.probabilities) >= _SHORTEST_ROW_WORTH_SKIPPING * len(rows.rewards) and not rows.is_chain:
            self._ceilings = np.empty(len(rows.rewards))
            self._last_values = _NO_VALUES

    @cached_property
    def rows(self) -> Rows:
        """The rows with their successors listed, which takes a pass if `own_rows` are dense."""
        return gathering.as_sparse(self.own_rows)

    def __call__(self, values: Floats) -> Backup:
        rows = self.own_rows
        states = rows.states
        result = np.empty(states)
        arguments = (rows, self.discount, values, result)
        if rows.is_chain:
            policy = self._policy
            parts = in_parallel(kernels.backup_chain, states, self.work, *arguments)
        elif self._ceilings is None:
            policy = np.empty(states, INDEX)
            parts = in_parallel(kernels.backup, states, self.work, *arguments, policy)
        else:
            policy = np.empty(states, INDEX)
            skipping = (self._policy, self._ceilings, *self._rise(values, self._ceilings))
            parts = in_parallel(kernels.backup_skipping, states, self.work, *arguments, policy, *skipping)
        lows, highs, sizes = zip(*parts, strict=True)
        self._policy = policy
        return self.checked(result, policy, min(lows), max(highs), max(sizes))

    def follow(self, policy: Array) -> "Bellman":
        """The operator of one policy."""
        return Bellman(follow(self.own_rows, policy), self.discount)

    def to_host(self, array: Array) -> Array:
        """One of its results as a NumPy array."""
        return array

    def spread(self, backup: Backup) -> float:
        """The part of the residual that adding a constant to the values cannot remove: half its span."""
        return kernels.spread(backup.low, backup.high, self.may_end)

    def checked(self, values: Floats, policy: Array, low: float, high: float, size: float) -> Backup:
        """A backup from what its kernel gives."""
        if not size < LARGEST_VALUE:
            raise InputError(TOO_LARGE)
        return Backup(values, policy, low, high, self.precision * size)

    def _rise(self, values: Floats, ceilings: Floats) -> tuple[float, bool]:
        """The most that a row can have gained since the last backup (inf to skip none), and whether V is still 0."""
        is_first = self._last_values is _NO_VALUES
        change = values - self._last_values
        size = np.abs(values).max() + np.abs(self._last_values).max()
        self._last_values = values
        gain = change.max()
        if self.may_end:
            gain = max(gain, 0.0)
        rise = float(self.discount * gain + 2 * self.precision * size)
        if size == 0:
            return rise, True
        if is_first:  # With values of 0, each row was worth its reward.
            ceilings[:] = self.own_rows.rewards
        if self._is_worth_skipping(ceilings, change, rise):
            return rise, False
        return np.inf, False

    def _is_worth_skipping(self, ceilings: Floats, change: Floats, rise: float) -> bool:
        rows = self.own_rows
        first = rows.first
        states = np.arange(0, rows.states, 1 + rows.states // _SAMPLED_ROWS)
        sampled = first[states] + states % (first[states + 1] - first[states])
        to_beat = ceilings[self._policy[states]] + self.discount * change[states]
        share_kept = np.mean(ceilings[sampled] + rise >= to_beat)
        length = len(rows.probabilities) / len(rows.rewards)
        return bool(share_kept < length / (length + _COST_OF_JUMP))


def row_values(rows: Rows, discount: float, values: Floats) -> Floats:
    """r + discount * P V for every row. Infinite values count only where their probability is above 0."""
    result = np.empty(len(rows.rewards))
    in_parallel(kernels.row_values, len(result), rows.work, rows, discount, values, result)
    return result
