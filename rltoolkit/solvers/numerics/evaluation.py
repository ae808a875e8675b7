"""The values of one policy: V = r + discount * P V, by the cheapest method that is seen to work.

In order of cost: a dense factorisation for a small chain, plain sweeps for one that mixes quickly, elimination where
that adds few entries, a Krylov method, a sparse LU where that crawls, and elimination at any cost for a chain that is
too slow to end for the others.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import dense, elimination, krylov, lu
from rltoolkit.solvers.numerics.bellman import LARGEST_VALUE, Backup, Bellman
from rltoolkit.solvers.numerics.bounds import UP, advantages
from rltoolkit.solvers.precise.arithmetic import FULL_BUDGET, Arithmetic, Budget, OutOfRange, TooCostly
from rltoolkit.solvers.precise.elimination import eliminate

# From a residual, and the shares of it that are wanted and enough to leave: a correction, and whether it was cut short.
Corrector: TypeAlias = Callable[[Floats, float, float], tuple[Floats, bool]]

# A move with this share of its row's greatest probability is part of a model's main flow.
LIKELY = 0.5
# A sparse elimination may take the work of this many sweeps, and as much more as calling any other method costs.
_DIRECT_SWEEPS = 25
_DIRECT_WORK = 200_000
# After it fails it sits out this many chains, and that many times more with each failure.
_BACKING_OFF = 12
# It is not tried on a wide lattice, nor on a random graph whose rows are longer than this.
_SHORT_ROW = 4
# A chain that runs for T steps loses about log10(T) digits to any method that subtracts.
_MOST_STEPS = 1e7

# Sweeps are judged by the rate at which this many of them shrink the residual.
_WINDOW = 7
# They lose to other methods unless that rate is under this share of the discount, or is fast in itself.
_SLOW_SHARE = 0.965
_FAST_RATE = 0.8
# They also lose if this many more would not be enough.
_MOST_SWEEPS = 100
# Rounding is bounded at its worst, and is usually far less. So sweeps go on down to this share of the bound; the
# Krylov method runs while the residual is above the second share, and aims at the third.
_SWEEP_FLOOR = 1 / 4
_KRYLOV_FLOOR = 1 / 2
_KRYLOV_TARGET = 1 / 8

# The strong preconditioner moves this share of what it drops to the diagonal.
_LUMPING = 0.85
# The Krylov method's most iterations in one run, and as a last resort.
_ITERATIONS = 200
_MOST_ITERATIONS = 1000
# A run that is cut short is followed by another if it divided the residual by this.
_GOOD_RUN = 1000
# It gives way to an LU if it takes more iterations for each digit than this share of the square root of the number of
# states, within these limits.
_PACE = 0.08
_PACES = (5, 25)
# An LU may take the work of this many sweeps. Under the second number, later chains go straight to it.
_LU_SWEEPS = 20_000
_CHEAP_LU_SWEEPS = 1000
# The Krylov method measures its residual in another norm, so it aims at this share of the goal. Each miss lowers
# that by a factor, down to the last share.
_FIRST_AIM = 0.5
_AIM_FACTOR = 10
_LAST_AIM = 1e-5
# With more iterations than this, the order of the states no longer fits the policy's flow.
_STALE_ORDER = 8
# A larger correction means that the method has diverged, and a backup of it might overflow.
_LARGEST_CORRECTION = 1e290


class Evaluator:
    """Evaluates a run of similar policies, remembering what worked for the last.

    `failures` counts the chains that were beyond every method. Each kept the values that it came with.
    """

    def __init__(self, discount: float, tick: Callable[[], None]) -> None:
        self.discount = discount
        self.mixes_slowly = False
        self.sweeps = 0
        self.failures = 0
        self._tick = tick
        self._order: Array | None = None
        self._steps: Floats | None = None
        self._ends_slowly = False
        self._factors: lu.Factors | None = None
        self._prefers_lu = False
        self._lu_is_affordable = True
        self._tangled = 0
        self._chains_to_skip = 0
        self._budget = Budget(FULL_BUDGET, tick)

    def relax(self, bellman: Bellman, values: Floats, goal: float, limit: float = np.inf) -> Floats:
        """At most `limit` plain sweeps: until the residual is under `goal`, or until they prove slow.

        It leaves their number in `sweeps`.
        """
        slow_rate = max(_SLOW_SHARE * self.discount, _FAST_RATE)
        if bellman.parallel_only:
            slow_rate = 1.0  # There is no other method to turn to.
        self.mixes_slowly = False
        spreads = []
        while True:
            backup = bellman(values)
            values = backup.values
            spreads.append(bellman.spread(backup))
            self.sweeps = len(spreads)
            floor = max(goal, _SWEEP_FLOOR * backup.rounding)
            if spreads[-1] <= floor:
                return values
            if self.sweeps > _WINDOW:
                rate = (spreads[-1] / spreads[-1 - _WINDOW]) ** (1 / _WINDOW)
                is_far = limit > _MOST_SWEEPS and spreads[-1] * min(rate, 1.0) ** _MOST_SWEEPS > floor
                self.mixes_slowly = rate >= slow_rate or (is_far and not bellman.parallel_only)
            if self.mixes_slowly or self.sweeps >= limit:
                return values

    def solve(self, chain: Rows, values: Floats, goal: float, enough: float) -> Floats:
        """Values whose residual is under `goal` or, if that is slow to come, `enough`.

        At discount 1 the chain must be sure to end.
        """
        if chain.states <= dense.FEW_STATES:
            return self._solve_densely(chain, values)
        solved = self._solve_directly(chain)
        if solved is not None:
            return solved
        bellman = Bellman(chain, self.discount)
        values, backup = self._centred(bellman, values)
        for correct in self._correctors(chain):
            values, backup = self._corrected(bellman, correct, values, backup, (goal, enough))
            if backup.residual <= max(enough, backup.rounding):
                return backup.values
        return self._eliminate(chain, values)

    def exactly(self, chain: Rows, values: Floats) -> Floats:
        """The values as nearly as floating point allows. `values` is a first guess."""
        if self.discount == 1 and not self._ends_slowly:
            self._ends_slowly = not self._ends_soon(chain)
        if self._ends_slowly:
            return self._eliminate(chain, values)
        return self._iterate(chain, values)

    def steps(self, chain: Rows) -> Floats:
        """An estimate of the mean number of steps until the chain ends."""
        counting = chain._replace(rewards=np.ones(chain.states))
        if self._steps is None:
            self._steps = counting.rewards
        self._steps = self._iterate(counting, self._steps)
        return self._steps

    def _ends_soon(self, chain: Rows) -> bool:
        """If W - P W >= 1/2 for a positive W, then episodes last at most 2 W steps."""
        steps = self.steps(chain)
        if not 0 < steps.min() <= steps.max() < _MOST_STEPS:
            return False
        unpaid = chain._replace(rewards=np.zeros(chain.states))
        return bool(advantages(unpaid, 1.0, steps, UP).max() <= -1 / 2)

    def _iterate(self, chain: Rows, values: Floats) -> Floats:
        if not self.mixes_slowly and chain.states > dense.FEW_STATES:
            values = self.relax(Bellman(chain, self.discount), values, 0.0)
        return self.solve(chain, values, 0.0, 0.0)

    def _correctors(self, chain: Rows) -> Iterator[Corrector]:
        """The methods to try in turn. Whether an LU has been needed, or was too costly, is remembered."""
        if self._factors is not None and self._factors.fits(chain):
            yield _with_factors(self._factors)
        if self._lu_is_affordable and not self._prefers_lu:
            # An LU of a lattice costs about the square root of its size for each state.
            yield self._krylov(chain, _LUMPING, _ITERATIONS, float(np.clip(_PACE * chain.states**0.5, *_PACES)))
        if self._lu_is_affordable:
            factors = self._factors = lu.factorise(chain, self.discount, _LU_SWEEPS * float(chain.work))
            self._lu_is_affordable = factors is not None
            if factors is not None:
                self._prefers_lu = factors.work < _CHEAP_LU_SWEEPS * chain.work
                yield _with_factors(factors)
        if not self._lu_is_affordable:
            yield self._krylov(chain, _LUMPING, _ITERATIONS, np.inf)
        self._order = None
        yield self._krylov(chain, 0.0, _MOST_ITERATIONS, np.inf)  # This one is always stable.

    def _krylov(self, chain: Rows, lumping: float, limit: int, pace: float) -> Corrector:
        factors = krylov.factorise(chain, self.discount, self._flow_order(chain), lumping)

        def correct(residual: Floats, wanted: float, rough: float) -> tuple[Floats, bool]:
            correction, iterations = krylov.correct(factors, residual, wanted, rough, limit, pace)
            if iterations > _STALE_ORDER:
                self._order = None
            return correction, iterations == limit

        return correct

    def _corrected(
        self, bellman: Bellman, correct: Corrector, values: Floats, backup: Backup, targets: tuple[float, float]
    ) -> tuple[Floats, Backup]:
        """Add corrections for as long as they help. `targets` are the `goal` and `enough` of `solve`."""
        enough = targets[1]
        aim = _FIRST_AIM
        while backup.residual > max(enough, _KRYLOV_FLOOR * backup.rounding) and aim > _LAST_AIM:
            before = backup.residual
            wanted, rough = (aim * max(target, _KRYLOV_TARGET * backup.rounding) / before for target in targets)
            correction, was_cut_short = correct(backup.values - values, wanted, rough)
            self._tick()
            if not np.abs(correction).max() < _LARGEST_CORRECTION:
                break
            trial_values, trial = self._centred(bellman, values + correction)
            if trial.residual < before:
                values = trial_values
                backup = trial
            if was_cut_short and trial.residual > before / _GOOD_RUN:
                break
            if trial.residual > before / 2:
                if backup.residual <= backup.rounding:
                    break
                aim /= _AIM_FACTOR
        return values, backup

    def _centred(self, bellman: Bellman, values: Floats) -> tuple[Floats, Backup]:
        """The values plus the constant that centres their residual on 0, and their backup."""
        backup = bellman(values)
        if bellman.may_end or backup.residual < 2 * bellman.spread(backup):
            return values, backup
        values = values + (backup.low + backup.high) / 2 / (1 - self.discount)
        return values, bellman(values)

    def _flow_order(self, chain: Rows) -> Array:
        if self._order is None:
            upstream = graph.upstream_order(graph.predecessors(chain, LIKELY), np.flatnonzero(chain.ends))
            self._order = upstream[::-1].copy()
        return self._order

    def _solve_directly(self, chain: Rows) -> Floats | None:
        """None if elimination would add many entries. Each time that happens, it waits longer before it tries again."""
        if self._chains_to_skip:
            self._chains_to_skip -= 1
            return None
        if graph.is_wide_lattice(chain) or (
            len(chain.probabilities) > _SHORT_ROW * chain.states and graph.fans_out(chain)
        ):
            return None
        solved = np.empty((chain.states, 3))
        cost = elimination.solve_directly(
            chain, chain.first[:-1], self.discount, _DIRECT_SWEEPS * float(chain.work) + _DIRECT_WORK, solved
        )
        if cost < np.inf and solved[:, elimination.STEPS].max() < elimination.ENDLESS:
            values = solved[:, elimination.VALUE].copy()
            if np.abs(values).max() < LARGEST_VALUE:
                return values
        self._tangled += 1
        self._chains_to_skip = _BACKING_OFF**self._tangled
        return None

    def _solve_densely(self, chain: Rows, values: Floats) -> Floats:
        result = np.empty(chain.states)
        dense.evaluate(chain, self.discount, chain.first[:-1], result)
        if np.abs(result).max() < LARGEST_VALUE:
            return result
        return self._eliminate(chain, values)

    def _eliminate(self, chain: Rows, values: Floats) -> Floats:
        floats = Arithmetic()
        with contextlib.suppress(OutOfRange, TooCostly), floats.context():
            result = eliminate(chain, 1 - self.discount, floats, self._budget).values
            if np.abs(result).max() < LARGEST_VALUE:
                return result
        self.failures += 1
        return values


def _with_factors(factors: lu.Factors) -> Corrector:
    return lambda residual, wanted, rough: (factors.solve(residual), False)
