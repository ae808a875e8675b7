"""The best gain of a model in which it is the same in every state, or of several such models side by side.

The gain g and bias h solve  g + h(s) = max_a r(s, a) + sum_s' P(s' | s, a) h(s').  For any h at all, the
optimal gain of every state lies between the least and the greatest of T h - h (Odoni's bounds). Three methods
propose an h, each taking over where the last is too slow:

1. Relative value iteration, where the model mixes quickly.
2. The vanishing discount: as the discount nears 1, V - V(0) nears h, and (1 - discount) V nears g. Unlike policy
   iteration on the gain itself, it is not thrown by a passing policy that all but splits the model in two.
3. The same in long decimals, where even the best policy does that.
"""

import decimal
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints, last
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.bounds import NEAREST, ROUNDOFF, advantages
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.precise import iteration
from rltoolkit.solvers.precise.arithmetic import Arithmetic, Budget, TooCostly

# The gain is sought to this share of the tolerance, which leaves the bias about as accurate as the tolerance.
AIM = 0.01
# Keeping this share of the old values stops a periodic chain from cycling.
_DAMPING = 0.25
# Relative value iteration gives up unless this many sweeps divide its error by this much.
_PATIENCE = 40
_EXPECTED_FALL = 3
# 1 - discount, for each round of the vanishing discount. A repeat refines the round before.
_LEAKS = (1e-6, 1e-8, 1e-10, 1e-10, 1e-12, 1e-12)
# The share of its error that such a round leaves unsolved.
_FORCING = 1e-6
# It need never go below this share of the tolerance, which is safely within the aim.
_ROUND_AIM = AIM / 4


@dataclass(frozen=True)
class Parts:
    """A model whose states fall into parts that never lead to each other. Part i begins at state `starts[i]`."""

    rows: Rows
    starts: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=self.rows.states)

    def by_state(self, by_part: Array) -> Array:
        return np.repeat(by_part, self.sizes)

    def relative(self, values: Array) -> Array:
        """(S,) values, less that of the first state in their part."""
        return np.asarray(values - self.by_state(values[self.starts]))

    def medians(self, values: Floats) -> Floats:
        """(S,): the median of the values in each state's part."""
        if len(self.starts) == 1:
            return np.full(len(values), np.median(values))
        order = np.lexsort((values, self.by_state(self.starts)))
        return self.by_state(values[order[self.starts + self.sizes // 2]])


@dataclass(frozen=True)
class Estimate:
    """A `bias`, its greedy `policy`, and the (S,) `changes` T h - h, each of which may be off by `rounding`."""

    parts: Parts
    bias: Floats
    policy: Array
    changes: Floats
    rounding: float

    @property
    def gains(self) -> Floats:
        """That of each part."""
        low, high = self._limits
        return (low + high) / 2

    @property
    def spread(self) -> float:
        low, high = self._limits
        return float((high - low).max()) / 2

    @property
    def bound(self) -> float:
        return self.spread + self.rounding

    def is_settled(self, tolerance: Tolerance) -> bool:
        return self.spread <= max(AIM * tolerance.absolute, self.rounding)

    def meets(self, tolerance: Tolerance) -> bool:
        return tolerance.is_met(self.bound, self.gains)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        starts = self.parts.starts
        return np.minimum.reduceat(self.changes, starts), np.maximum.reduceat(self.changes, starts)


def relative_value_iteration(parts: Parts, tolerance: Tolerance, meter: Meter) -> Estimate:
    """h <- T h - (T h)(0), damped, for as long as that is quick."""
    bellman = Bellman(parts.rows, 1.0)
    bias = np.zeros(parts.rows.states)
    spreads = []
    while True:
        backup = bellman(bias)
        estimate = _estimate(parts, bias, backup)
        spreads.append(estimate.spread)
        meter.count(spreads[-1])
        slow = len(spreads) > _PATIENCE and spreads[-1] > spreads[-1 - _PATIENCE] / _EXPECTED_FALL
        if slow or meter.spent or estimate.is_settled(tolerance):
            return estimate
        bias = _DAMPING * bias + (1 - _DAMPING) * parts.relative(backup.values)


def settled(estimate: Estimate, tolerance: Tolerance, meter: Meter, budget: Budget) -> Estimate:
    """The best that the slower methods make of an estimate. The `budget` is for decimals."""
    estimate = _vanishing_discount(estimate, tolerance, meter)
    if estimate.meets(tolerance) or meter.spent:
        return estimate
    return _in_decimals(estimate, tolerance, budget)


def _estimate(parts: Parts, bias: Floats, backup: Backup) -> Estimate:
    return Estimate(parts, bias, backup.policy, backup.values - bias, backup.rounding)


def _vanishing_discount(best: Estimate, tolerance: Tolerance, meter: Meter) -> Estimate:
    """Each round solves for what the bias lacks: the discounted optimum of r + P h - h - g."""
    parts = best.parts
    rows = parts.rows
    bellman = Bellman(rows, 1.0, skip=False)
    latest = best
    for leak in _LEAKS:
        if best.is_settled(tolerance) or meter.spent:
            break
        # The gain where the policy spends its time, so that the correction has no part that grows as 1 / leak.
        gains = parts.medians(latest.changes)[rows.owners()]
        shortfalls = rows._replace(rewards=advantages(rows, 1.0, latest.bias, NEAREST) - gains)
        goal = max(_FORCING * latest.spread, _ROUND_AIM * tolerance.absolute)
        correction = search(Bellman(shortfalls, 1 - leak), np.zeros(rows.states), goal, meter).values
        bias = latest.bias + (correction - parts.medians(correction))
        latest = _estimate(parts, bias, bellman(bias))
        best = min(best, latest, key=lambda estimate: estimate.bound)
    return best


def _in_decimals(best: Estimate, tolerance: Tolerance, budget: Budget) -> Estimate:
    """The discount 1 - 10^-k, for ever larger k, until episodes outlast the time that any policy takes to mix."""
    longest = iteration.log_longest_episode(best.parts.rows)
    policy = best.policy
    places = iteration.SPARE_DIGITS
    while True:
        try:
            latest = _nearly_undiscounted(best.parts, policy, places, budget)
        except TooCostly:
            return best
        best = min(best, latest, key=lambda estimate: estimate.bound)
        if latest.is_settled(tolerance) or places > math.ceil(longest) + iteration.SPARE_DIGITS:
            return best
        policy = latest.policy
        places *= iteration.DIGITS_GROWTH


def _nearly_undiscounted(parts: Parts, policy: Array, places: int, budget: Budget) -> Estimate:
    """The estimate from the optimum at the discount 1 - 10^-places, by policy iteration from `policy`."""
    arithmetic = Arithmetic(2 * places + iteration.SPARE_DIGITS)
    with arithmetic.context():
        leak = decimal.Decimal(f"1e-{places}")
        step = last(iteration.evaluations(parts.rows, leak, policy, arithmetic, budget))
        values = step.chain.values
        gains = (leak * values).astype(float)
        rounding = float(leak * step.chain.errors.max() + step.doubt) + 2 * ROUNDOFF * float(np.abs(gains).max())
        return Estimate(parts, parts.relative(values).astype(float), step.policy, gains, rounding)
