"""The two halves of Howard's policy iteration, made safe in floating point and at discount 1."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import follow
from rltoolkit.solvers.numerics.bellman import Backup, Bellman, row_values
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter

# An action must win by this many times the arithmetic's noise, or tied actions would swap for ever.
_CLEAR_WIN = 4


@dataclass(frozen=True)
class Improvement:
    """A `policy`, its `values`, their `backup`, and the `improved` policy that comes next.

    Attributes:
        improper: At discount 1, the states where the better action would never have ended, and was not taken.
        policy_residual: max |r + discount * P V - V| under the policy: what its evaluation left.
        is_evaluated: False if no method could evaluate the policy, so that `values` are only a guess.
        is_last: The improved policy is one that has been seen, or there are no iterations left.
    """

    policy: Array
    values: Floats
    backup: Backup
    improved: Array
    improper: Array
    policy_residual: float
    is_evaluated: bool
    is_last: bool

    @property
    def is_stable(self) -> bool:
        return bool((self.improved == self.policy).all())


class PolicyImprover:
    """Evaluates and improves a run of policies, starting each evaluation from the last, or from `guess`.

    At discount 1 they must be proper: sure to end.
    """

    def __init__(self, bellman: Bellman, meter: Meter, guess: Floats | None = None) -> None:
        if guess is None:
            guess = np.zeros(bellman.rows.states)
        self._bellman = bellman
        self._meter = meter
        self._evaluator = Evaluator(bellman.discount, meter.tick)
        self._values = guess
        self._own_backup = guess
        self._is_evaluated = False
        self._seen: set[int] = set()

    def evaluate(self, policy: Array) -> Floats:
        """The solution of V = r + discount * P V."""
        chain = follow(self._bellman.rows, policy)
        guess = self._values
        failures = self._evaluator.failures
        self._values = self._evaluator.exactly(chain, guess)
        self._is_evaluated = self._evaluator.failures == failures or self._values is not guess
        self._own_backup = row_values(chain, self._bellman.discount, self._values)
        return self._values

    def improve(self, policy: Array, values: Floats) -> Improvement:
        """Take the greedy action wherever it clearly beats that of `policy`, which has just been evaluated."""
        backup = self._bellman(values)
        policy_residual = float(np.abs(self._own_backup - values).max())
        noise = backup.rounding + policy_residual
        greedy = np.where(backup.values - self._own_backup > _CLEAR_WIN * noise, backup.policy, policy)
        improved = greedy
        if self._bellman.discount == 1:
            improved = graph.made_to_end(self._bellman.rows, greedy, policy)
        improper = np.flatnonzero(improved != greedy)

        self._meter.count(backup.residual)
        self._seen.add(hash(policy.tobytes()))
        is_last = self._meter.spent or hash(improved.tobytes()) in self._seen
        return Improvement(policy, values, backup, improved, improper, policy_residual, self._is_evaluated, is_last)

    def improvements(self, policy: Array) -> Iterator[Improvement]:
        """Every round, for the solvers that use policy iteration as a part."""
        while True:
            step = self.improve(policy, self.evaluate(policy))
            yield step
            if step.is_last:
                return
            policy = step.improved
