"""The Bellman backup, and what one backup proves.

    (T V)(s) = max_a  r(s, a) + discount * sum_s' P(s' | s, a) V(s')

If T V - V lies in [low, high] and every row sums to 1, then both the optimum and the value of the greedy
policy lie in T V + [low, high] * discount / (1 - discount) (MacQueen's bounds). Rows that may end the
episode widen that interval to include 0. Rounding is added at its worst case.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import in_parallel, inlined, kernel, signed, unsigned
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.rows import INDEX, Rows, follow

ROUNDOFF = 2.0**-53
LARGEST_VALUE = 1e300
TOO_LARGE = "The values are too large for floating point. Scale the rewards down, or use a discount."
# On shorter rows, keeping a ceiling costs more than the sum that it saves.
_SHORTEST_ROW_WORTH_SKIPPING = 6
_LONG_ROW = 48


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
        return max(self.high, -self.low)


class Bellman:
    """The operator T of one model, for use by one thread.

    It remembers a ceiling on the value of each row. When V rises by at most d, so does every row, and a
    row whose ceiling is still below the best of its state is skipped. The result is the same.
    """

    # Whether it runs where only methods that update all states at once are of use.
    parallel_only = False

    def __init__(self, rows: Rows, discount: float, skip: bool = True) -> None:
        self.rows, self.discount, self.work = rows, discount, rows.work
        widest, self.may_end = _survey(rows)
        # Summing n products loses at most n roundoffs, and the row's own sum is off by as many again.
        self.precision = (3 * widest + 6) * ROUNDOFF
        long_rows = skip and len(rows.probabilities) >= _SHORTEST_ROW_WORTH_SKIPPING * len(rows.rewards)
        self._ceilings = rows.rewards.copy() if long_rows and not rows.is_chain else None
        self._last = np.zeros(1)
        self._policy = rows.first[:-1]

    def __call__(self, values: Floats) -> Backup:
        rows, result = self.rows, np.empty(self.rows.states)
        if rows.is_chain:
            policy = self._policy
            parts = in_parallel(_backup_chain, rows.states, rows.work, rows, self.discount, values, result)
        else:
            policy = np.empty(rows.states, INDEX)
            arguments = self.discount, values, result, policy
            if self._ceilings is None:
                parts = in_parallel(_backup, rows.states, rows.work, rows, *arguments)
            else:
                parts = in_parallel(_backup_skipping, rows.states, rows.work, rows, *arguments, *self._skipping(values))
        lows, highs, sizes = zip(*parts, strict=True)
        self._policy = policy
        return self._checked(result, policy, min(lows), max(highs), max(sizes))

    def follow(self, policy: Array) -> "Bellman":
        """The operator of one policy."""
        return Bellman(follow(self.rows, policy), self.discount)

    def to_host(self, array: Any) -> Array:
        """One of its results as a NumPy array."""
        return np.asarray(array)

    def interval(self, backup: Backup) -> tuple[float, float]:
        """Limits on (optimum - backup.values), and on the same for the greedy policy. Needs discount < 1."""
        low, high = backup.low - backup.rounding, backup.high + backup.rounding
        if self.may_end:
            low, high = min(low, 0.0), max(high, 0.0)
        future = self.discount / (1 - self.discount)
        margin = backup.rounding + 8 * ROUNDOFF * future * max(high, -low)
        return future * low - margin, future * high + margin

    def spread(self, backup: Backup) -> float:
        """The part of the residual that adding a constant to the values cannot remove."""
        return backup.residual if self.may_end else (backup.high - backup.low) / 2

    def _checked(self, values: Floats, policy: Array, low: float, high: float, size: float) -> Backup:
        if not size < LARGEST_VALUE:
            raise InputError(TOO_LARGE)
        return Backup(values, policy, low, high, self.precision * size)

    def _skipping(self, values: Floats) -> tuple[Array, Floats, float, bool]:
        """The last policy; the ceilings; the most that a row can have gained since; and whether V is still 0."""
        assert self._ceilings is not None
        last, self._last = self._last, values
        change, size = values - last, np.abs(values).max() + np.abs(last).max()
        rise = self.discount * max(change.max(), 0.0 if self.may_end else -np.inf) + 2 * self.precision * size
        # Jumping between rows defeats the processor's reading ahead, so it pays only if most can be skipped.
        sample = np.arange(0, self.rows.states, 1 + self.rows.states // 200)
        rows = self.rows.first[sample] + sample % (self.rows.first[sample + 1] - self.rows.first[sample])
        to_beat = self._ceilings[self._policy[sample]] + self.discount * change[sample]
        length = len(self.rows.probabilities) / len(self.rows.rewards)
        worth_it = np.mean(self._ceilings[rows] + rise >= to_beat) < length / (length + 15) or size == 0
        return self._policy, self._ceilings, float(rise) if worth_it else np.inf, bool(size == 0)


def halving_time(discount: float) -> float:
    """Sweeps that are sure to halve the residual, with room to spare, unless all that is left of it is rounding."""
    return 10 + 2 / (1 - discount)


def row_values(rows: Rows, discount: float, values: Floats) -> Floats:
    """r + discount * P V for every row. Infinite values count only where their chance is above 0."""
    result = np.empty(len(rows.rewards))
    in_parallel(_row_values, len(result), rows.work, rows, discount, values, result)
    return result


def advantages(rows: Rows, discount: float, values: Floats, direction: float) -> Floats:
    """r + discount * P V - V for every row, rounded up (direction 1) or down (-1) by its worst error.

    It sums differences of values, so the error scales with the rewards, not with the far larger values.
    """
    result = np.empty(len(rows.rewards))
    in_parallel(_advantages, rows.states, rows.work, rows, discount, values, direction, result)
    return result


def covering_rate(rows: Rows, values: Floats, clock: Floats, sign: float) -> float:
    """The least e >= 0 with sign * (r + P V - V) <= e * (clock - P clock) on every row, or else inf.

    With sign -1 the clock must also run down on every row, which proves that the rows end.
    """
    parts = in_parallel(_covering_rates, rows.states, rows.work, rows, values, clock, sign)
    least = max(part[0] for part in parts) * (1 + 8 * ROUNDOFF)
    return least if least <= min(part[1] for part in parts) * (1 - 8 * ROUNDOFF) else np.inf


@inlined
def _row_value(rows: Rows, row: int, discount: float, values: Floats) -> float:
    total = 0.0
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        total += rows.probabilities[entry] * values[rows.successors[entry]]
    return float(rows.rewards[row] + discount * total)


@inlined
def _long_row_value(rows: Rows, row: int, discount: float, values: Floats) -> float:
    """`_row_value` with four running sums, so that no addition waits for the one before."""
    probabilities, successors, one = rows.probabilities, rows.successors, np.uint64(1)
    entry, end = np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])
    a = b = c = d = 0.0
    while entry + np.uint64(4) <= end:
        a += probabilities[entry] * values[successors[entry]]
        b += probabilities[entry + one] * values[successors[entry + one]]
        entry += np.uint64(2)
        c += probabilities[entry] * values[successors[entry]]
        d += probabilities[entry + one] * values[successors[entry + one]]
        entry += np.uint64(2)
    while entry < end:
        a += probabilities[entry] * values[successors[entry]]
        entry += one
    return float(rows.rewards[row] + discount * ((a + b) + (c + d)))


@kernel
def _changes(low: int, high: int, old: Floats, new: Floats) -> tuple[float, float, float]:
    """The least and greatest change, and the largest size."""
    least, most, size = np.inf, -np.inf, 0.0
    for state in range(unsigned(low), unsigned(high)):
        change = new[state] - old[state]
        least, most = min(least, change), max(most, change)
        size = max(size, max(abs(new[state]), abs(old[state])))
    return least, most, size


@kernel
def _backup(
    low: int, high: int, rows: Rows, discount: float, values: Floats, result: Floats, policy: Array
) -> tuple[float, float, float]:
    for state in range(unsigned(low), unsigned(high)):
        best, choice = -np.inf, rows.first[state]
        for row in range(rows.first[state], rows.first[state + 1]):
            value = _row_value(rows, row, discount, values)
            choice = row if value > best else choice
            best = max(best, value)
        result[state], policy[state] = best, choice
    return _changes(low, high, values, result)


@kernel
def _backup_chain(
    low: int, high: int, rows: Rows, discount: float, values: Floats, result: Floats
) -> tuple[float, float, float]:
    if len(rows.probabilities) > _LONG_ROW * len(result):
        for state in range(unsigned(low), unsigned(high)):
            result[state] = _long_row_value(rows, state, discount, values)
    else:
        for state in range(unsigned(low), unsigned(high)):
            result[state] = _row_value(rows, state, discount, values)
    return _changes(low, high, values, result)


@kernel
def _backup_skipping(
    low: int,
    high: int,
    rows: Rows,
    discount: float,
    values: Floats,
    result: Floats,
    policy: Array,
    incumbents: Array,
    ceilings: Floats,
    rise: float,
    from_zero: bool,
) -> tuple[float, float, float]:
    """From zero, the ceilings are still the rewards, and so are the rows' values. An infinite rise skips nothing."""
    long_rows = len(rows.probabilities) > _LONG_ROW * len(rows.rewards)
    for state in range(unsigned(low), unsigned(high)):
        best, choice = -np.inf, incumbents[state]
        first, end = rows.first[state], rows.first[state + 1]
        if from_zero or (rise == np.inf and not long_rows):
            for row in range(first, end):
                value = ceilings[row] = rows.rewards[row] if from_zero else _row_value(rows, row, discount, values)
                choice = row if value > best else choice
                best = max(best, value)
        else:
            incumbent = choice
            best = own = _long_row_value(rows, incumbent, discount, values)
            for row in range(first, end):
                value = ceilings[row] + rise
                if row != incumbent and not value < best:
                    value = _long_row_value(rows, row, discount, values)
                    if value > best:
                        best, choice = value, row
                ceilings[row] = value
            ceilings[incumbent] = own
        result[state], policy[state] = best, choice
    return _changes(low, high, values, result)


@kernel
def _survey(rows: Rows) -> tuple[int, bool]:
    widest, may_end = 0, False
    for row in range(len(rows.rewards)):
        widest = max(widest, signed(rows.indptr[row + 1] - rows.indptr[row]))
        may_end |= rows.ends[row]
    return widest, may_end


@kernel
def _row_values(low: int, high: int, rows: Rows, discount: float, values: Floats, result: Floats) -> None:
    for row in range(low, high):
        total = 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            if rows.probabilities[entry] > 0:
                total += rows.probabilities[entry] * values[rows.successors[entry]]
        result[row] = rows.rewards[row] + discount * total


@inlined
def _advantage(rows: Rows, row: int, reward: float, discount: float, values: Floats, state: int) -> tuple[float, float]:
    """reward + discount * P V - V for one row, and the most that rounding can have changed it."""
    here = values[state]
    change = size = 0.0
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        term = rows.probabilities[entry] * (values[rows.successors[entry]] - here)
        change += term
        size += abs(term)
    leak = 1 - discount
    if rows.ends[row]:
        leak += discount * (rows.ending[row] if len(rows.ending) else 1.0)
    size += abs(reward) + leak * abs(here)
    error = (3 * (rows.indptr[row + 1] - rows.indptr[row]) + 6) * ROUNDOFF * size
    return reward + discount * change - leak * here, error


@kernel
def _advantages(
    low: int, high: int, rows: Rows, discount: float, values: Floats, direction: float, result: Floats
) -> None:
    for state in range(low, high):
        for row in range(rows.first[state], rows.first[state + 1]):
            advantage, error = _advantage(rows, row, rows.rewards[row], discount, values, state)
            result[row] = advantage + direction * error if advantage > -np.inf else -np.inf


@kernel
def _covering_rates(low: int, high: int, rows: Rows, values: Floats, clock: Floats, sign: float) -> tuple[float, float]:
    least, most = 0.0, np.inf
    for state in range(low, high):
        for row in range(rows.first[state], rows.first[state + 1]):
            if rows.rewards[row] == -np.inf:
                continue
            advantage, error = _advantage(rows, row, rows.rewards[row], 1.0, values, state)
            growth, growth_error = _advantage(rows, row, 0.0, 1.0, clock, state)
            excess, drop = sign * advantage + error, -growth - growth_error
            if drop > 0:
                least = max(least, excess / drop)
            elif excess > 0 or sign < 0:
                most = -1.0
            elif drop < 0:
                most = min(most, excess / drop)
    return least, most
