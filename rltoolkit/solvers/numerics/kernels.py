"""The compiled passes over a model's rows that `bellman` and `bounds` are made of.

Each does the states (or rows) from `low` to `high`, so that threads can share a pass.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import inlined_subroutine, kernel, signed, unsigned, vector_kernel
from rltoolkit.mdp.rows import AHEAD, Rows, ending_of, prefetch_row

# The largest relative error of one operation on floats.
ROUNDOFF = 2.0**-53
# From this many entries a row, waiting for each addition costs more than keeping four sums. Dense rows have more.
_LONG_ROW = 32


@inlined_subroutine
def _row_value(rows: Rows, row: int, discount: float, values: Floats) -> float:
    """r + discount * P V."""
    total = 0.0
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        total += rows.probabilities[entry] * values[rows.successors[entry]]
    return float(rows.rewards[row] + discount * total)


@vector_kernel
def _dense_sum(probabilities: Floats, first: int, values: Floats) -> float:
    total = 0.0
    for state in range(np.uint64(len(values))):
        total += probabilities[np.uint64(first) + state] * values[state]
    return total


@inlined_subroutine
def long_row_value(rows: Rows, row: int, discount: float, values: Floats) -> float:
    """`_row_value` with four running sums, so that no addition waits for the one before. The row may be dense."""
    if not len(rows.successors) and len(rows.probabilities):
        return float(rows.rewards[row] + discount * _dense_sum(rows.probabilities, rows.indptr[row], values))
    probabilities = rows.probabilities
    successors = rows.successors
    one = np.uint64(1)
    entry = np.uint64(rows.indptr[row])
    end = np.uint64(rows.indptr[row + 1])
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
def changes(low: int, high: int, old: Floats, new: Floats) -> tuple[float, float, float]:
    """What every backup returns: the least and the greatest change, and the size of the largest value."""
    least = np.inf
    most = -np.inf
    size = 0.0
    for state in range(unsigned(low), unsigned(high)):
        change = new[state] - old[state]
        least = min(least, change)
        most = max(most, change)
        size = max(size, max(abs(new[state]), abs(old[state])))
    return least, most, size


@inlined_subroutine
def spread(low: float, high: float, may_end: bool) -> float:
    """The part of a residual, from `low` to `high`, that adding a constant to the values cannot remove."""
    if may_end:
        return max(high, -low)
    return (high - low) / 2


@kernel
def backup(
    low: int, high: int, rows: Rows, discount: float, values: Floats, result: Floats, policy: Array
) -> tuple[float, float, float]:
    """result = max_a r + discount * P values, and policy = the row that attains it."""
    long_rows = len(rows.probabilities) > _LONG_ROW * len(rows.rewards)
    for state in range(unsigned(low), unsigned(high)):
        best = -np.inf
        choice = rows.first[state]
        for row in range(rows.first[state], rows.first[state + 1]):
            if long_rows:
                value = long_row_value(rows, row, discount, values)
            else:
                value = _row_value(rows, row, discount, values)
            choice = row if value > best else choice  # Not a branch, which would be mispredicted.
            best = max(best, value)
        result[state] = best
        policy[state] = choice
    return changes(low, high, values, result)


@kernel
def backup_chain(
    low: int, high: int, rows: Rows, discount: float, values: Floats, result: Floats
) -> tuple[float, float, float]:
    """`backup` where each state has one row."""
    if len(rows.probabilities) > _LONG_ROW * len(result):
        for state in range(unsigned(low), unsigned(high)):
            result[state] = long_row_value(rows, state, discount, values)
    else:
        for state in range(unsigned(low), unsigned(high)):
            result[state] = _row_value(rows, state, discount, values)
    return changes(low, high, values, result)


@kernel
def backup_skipping(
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
    """`backup`, without the rows that are still worse than the best after their ceilings gain `rise`.

    The rows of the last policy, the `incumbents`, are tried first. An infinite rise skips nothing. `from_zero` says
    that the values are all 0, so that each row is worth its reward.
    """
    long_rows = len(rows.probabilities) > _LONG_ROW * len(rows.rewards)
    for state in range(unsigned(low), unsigned(high)):
        best = -np.inf
        choice = incumbents[state]
        first = rows.first[state]
        end = rows.first[state + 1]
        if from_zero or (rise == np.inf and not long_rows):
            for row in range(first, end):
                value = rows.rewards[row] if from_zero else _row_value(rows, row, discount, values)
                ceilings[row] = value
                choice = row if value > best else choice
                best = max(best, value)
        else:
            prefetch_row(rows, incumbents[min(state + AHEAD, high - 1)])
            incumbent = choice
            incumbent_value = long_row_value(rows, incumbent, discount, values)
            best = incumbent_value
            ceilings[incumbent] = -np.inf
            highest = -np.inf
            for row in range(first, end):  # This loop has no branch, and is all that most states need.
                ceilings[row] += rise
                highest = max(highest, ceilings[row])
            if rise == np.inf or highest >= best:
                for row in range(first, end):
                    if row != incumbent and not ceilings[row] < best:
                        value = long_row_value(rows, row, discount, values)
                        ceilings[row] = value
                        if value > best:
                            best = value
                            choice = row
            ceilings[incumbent] = incumbent_value
        result[state] = best
        policy[state] = choice
    return changes(low, high, values, result)


@kernel
def survey(rows: Rows) -> tuple[int, bool]:
    """The most entries in a row, and whether any row may end the episode."""
    widest = unsigned(0)
    for row in range(unsigned(len(rows.rewards))):
        widest = max(widest, unsigned(rows.indptr[row + np.uint64(1)] - rows.indptr[row]))
    may_end = False
    for row in range(unsigned(len(rows.rewards))):
        may_end |= rows.ends[row]
    return widest, may_end


@kernel
def row_values(low: int, high: int, rows: Rows, discount: float, values: Floats, result: Floats) -> None:
    for row in range(low, high):
        total = 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            if rows.probabilities[entry] > 0:
                total += rows.probabilities[entry] * values[rows.successors[entry]]
        result[row] = rows.rewards[row] + discount * total


@kernel
def repeat_row_values(chain: Rows, discount: float, steps: int, values: Floats) -> None:
    """V <- r + discount * P V, in place, so many times or until nothing changes. A chain has a row for each state."""
    result = np.empty(len(values))
    for _ in range(steps):
        row_values(0, len(values), chain, discount, values, result)
        changed = False
        for state in range(len(values)):
            changed |= result[state] != values[state]
            values[state] = result[state]
        if not changed:
            return


@inlined_subroutine
def relative_rounding(entries: int) -> float:
    """Of a row's value. A sum of n products loses n roundoffs, and its probabilities are off by twice that."""
    return (3 * entries + 6) * ROUNDOFF


@inlined_subroutine
def row_advantage(
    rows: Rows, row: int, reward: float, discount: float, values: Floats, state: int
) -> tuple[float, float]:
    """reward + discount * P V - V for one row, and the most that rounding can have changed it."""
    here = values[state]
    change = size = 0.0
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        term = rows.probabilities[entry] * (values[rows.successors[entry]] - here)
        change += term
        size += abs(term)
    leak = 1 - discount + discount * ending_of(rows, row)
    size += abs(reward) + leak * abs(here)
    error = relative_rounding(signed(rows.indptr[row + 1] - rows.indptr[row])) * size
    return reward + discount * change - leak * here, error


@kernel
def advantages(
    low: int, high: int, rows: Rows, discount: float, values: Floats, direction: float, result: Floats
) -> None:
    for state in range(low, high):
        for row in range(rows.first[state], rows.first[state + 1]):
            advantage, error = row_advantage(rows, row, rows.rewards[row], discount, values, state)
            if advantage > -np.inf:
                result[row] = advantage + direction * error
            else:
                result[row] = -np.inf


@kernel
def covering_rates(
    low: int, high: int, rows: Rows, values: Floats, lyapunov: Floats, sign: float
) -> tuple[float, float]:
    """The least and the greatest e with sign * (r + P V - V) <= e * (W - P W) on each row. W is `lyapunov`."""
    least = 0.0
    most = np.inf
    for state in range(low, high):
        for row in range(rows.first[state], rows.first[state + 1]):
            if rows.rewards[row] == -np.inf:
                continue
            advantage, error = row_advantage(rows, row, rows.rewards[row], 1.0, values, state)
            growth, growth_error = row_advantage(rows, row, 0.0, 1.0, lyapunov, state)
            excess = sign * advantage + error
            drop = -growth - growth_error
            if drop > 0:
                least = max(least, excess / drop)
            elif excess > 0 or sign < 0:
                most = -1.0  # No e will do.
            elif drop < 0:
                most = min(most, excess / drop)
    return least, most
