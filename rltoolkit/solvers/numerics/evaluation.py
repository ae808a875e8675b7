"""The values of one policy: V = r + discount * P V, by the cheapest method that is seen to work."""

import contextlib
from collections.abc import Callable

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import krylov
from rltoolkit.solvers.numerics.arithmetic import FULL_BUDGET, Arithmetic, Budget, OutOfRange, TooCostly
from rltoolkit.solvers.numerics.bellman import LARGEST_VALUE, Backup, Bellman, advantages
from rltoolkit.solvers.numerics.elimination import eliminate

# Up to this many states, a dense factorisation is the quickest way.
_DENSE_STATES = 120
# A chain that runs for T steps loses about log10(T) digits to any method that subtracts.
_MOST_STEPS = 1e7


class Evaluator:
    """Evaluates a run of similar policies, remembering what worked for the last."""

    def __init__(self, discount: float, tick: Callable[[], None]) -> None:
        self.discount, self._tick = discount, tick
        self.mixes_slowly = False
        self.sweeps = 0
        self.failures = 0
        self._order: Array | None = None
        self._steps: Floats | None = None
        self._ends_slowly = False
        self._budget = Budget(FULL_BUDGET, tick)

    def relax(self, bellman: Bellman, values: Floats, goal: float, limit: float = np.inf) -> Floats:
        """At most `limit` plain sweeps: until the residual is under `goal`, or until they prove slow.

        It leaves their number in `sweeps`.
        """
        spreads = []
        # Sweeps that do little better than the discount alone lose to other methods, unless it is strong.
        slowest = 1.0 if bellman.parallel_only else max(0.965 * self.discount, 0.8)
        while True:
            backup = bellman(values)
            values = backup.values
            spreads.append(bellman.spread(backup))
            self.sweeps = len(spreads)
            if spreads[-1] <= max(goal, backup.rounding / 4):
                return values
            self.mixes_slowly = len(spreads) > 7 and spreads[-1] >= slowest**7 * spreads[-8]
            if self.mixes_slowly or len(spreads) >= limit:
                return values

    def solve(self, chain: Rows, values: Floats, goal: float, enough: float) -> Floats:
        """Values whose residual is under `goal` or, if that is slow to come, `enough`.

        At discount 1 the chain must be sure to end.
        """
        if chain.states <= _DENSE_STATES:
            return self._solve_densely(chain, values)
        bellman = Bellman(chain, self.discount)
        values, backup = self._centred(bellman, values)
        for lumping, limit in ((0.85, 200), (0.0, 1000)):
            factors = krylov.factorise(chain, self.discount, self._flow_order(chain), lumping)
            # The Krylov method measures its residual in another norm, so it may have to aim lower.
            aim = 0.5
            while backup.residual > max(enough, backup.rounding / 2) and aim > 1e-5:
                size = backup.residual
                wanted, rough = (aim * max(target, backup.rounding / 8) / size for target in (goal, enough))
                change, iterations = krylov.correct(factors, backup.values - values, wanted, rough, limit)
                self._tick()
                if iterations > 8:
                    self._order = None
                if not np.abs(change).max() < 1e290:
                    break
                trial = self._centred(bellman, values + change)
                if trial[1].residual < size:
                    values, backup = trial
                if trial[1].residual > size / 2:
                    if iterations == limit or backup.residual <= backup.rounding:
                        break
                    aim /= 10
            if backup.residual <= max(enough, backup.rounding):
                return backup.values
            self._order = None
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
        self._steps = self._iterate(counting, counting.rewards if self._steps is None else self._steps)
        return self._steps

    def _ends_soon(self, chain: Rows) -> bool:
        """If W - P W >= 1/2 for a positive W, then episodes last at most 2 W steps."""
        steps = self.steps(chain)
        if not 0 < steps.min() <= steps.max() < _MOST_STEPS:
            return False
        unpaid = chain._replace(rewards=np.zeros(chain.states))
        return bool(advantages(unpaid, 1.0, steps, 1.0).max() <= -0.5)

    def _iterate(self, chain: Rows, values: Floats) -> Floats:
        if not self.mixes_slowly and chain.states > _DENSE_STATES:
            values = self.relax(Bellman(chain, self.discount), values, 0.0)
        return self.solve(chain, values, 0.0, 0.0)

    def _centred(self, bellman: Bellman, values: Floats) -> tuple[Floats, Backup]:
        """The values plus the constant that centres their residual on 0, and their backup."""
        backup = bellman(values)
        if bellman.may_end or backup.residual < 2 * bellman.spread(backup):
            return values, backup
        values = values + (backup.low + backup.high) / 2 / (1 - self.discount)
        return values, bellman(values)

    def _flow_order(self, chain: Rows) -> Array:
        if self._order is None:
            upstream = graph.upstream_order(graph.predecessors(chain, 0.5), np.flatnonzero(chain.ends))
            self._order = upstream[::-1].copy()
        return self._order

    def _solve_densely(self, chain: Rows, values: Floats) -> Floats:
        count = chain.states
        cells = np.repeat(np.arange(0, count * count, count), np.diff(chain.indptr)) + chain.successors
        matrix = np.bincount(cells, chain.probabilities, count * count).reshape(count, count)
        try:
            result = np.linalg.solve(np.eye(count) - self.discount * matrix, chain.rewards)
        except np.linalg.LinAlgError:
            return self._eliminate(chain, values)
        return np.asarray(result) if np.abs(result).max() < LARGEST_VALUE else values

    def _eliminate(self, chain: Rows, values: Floats) -> Floats:
        """A chain that is beyond even this counts as a failure, and keeps the values that it came with."""
        floats = Arithmetic()
        with contextlib.suppress(OutOfRange, TooCostly), floats.context():
            result = eliminate(chain, 1 - self.discount, floats, self._budget).values
            if np.abs(result).max() < LARGEST_VALUE:
                return result
        self.failures += 1
        return values
