"""Howard's policy iteration on rows, shared by the textbook solver and the analysis of loops."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import follow
from rltoolkit.solvers.numerics.bellman import Backup, Bellman, row_values
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter


@dataclass(frozen=True)
class Improvement:
    """A policy, its values, their backup, and the policy that comes next.

    `misfit` is the residual left in the evaluation. At discount 1, `endless` lists the states where the better
    action would never have ended.
    """

    policy: Array
    values: Floats
    backup: Backup
    improved: Array
    endless: Array
    misfit: float
    last: bool

    @property
    def changes(self) -> bool:
        return bool((self.improved != self.policy).any())


def improvements(bellman: Bellman, policy: Array, meter: Meter, guess: Floats | None = None) -> Iterator[Improvement]:
    """Evaluate and improve until the policy is stable. At discount 1, `policy` must be sure to end."""
    rows, discount = bellman.rows, bellman.discount
    evaluator, seen = Evaluator(discount, meter.tick), set()
    values = np.zeros(rows.states) if guess is None else guess
    while True:
        chain = follow(rows, policy)
        values = evaluator.exactly(chain, values)
        backup, kept = bellman(values), row_values(chain, discount, values)
        # An action must win by more than the arithmetic's noise, or tied actions would swap for ever.
        misfit = float(np.abs(kept - values).max())
        noise = 4 * (backup.rounding + misfit)
        better = np.where(backup.values - kept > noise, backup.policy, policy)
        improved = graph.made_to_end(rows, better, policy) if discount == 1 else better
        meter.count(backup.residual)
        seen.add(hash(policy.tobytes()))
        last = meter.spent or hash(improved.tobytes()) in seen
        yield Improvement(policy, values, backup, improved, np.flatnonzero(improved != better), misfit, last)
        if last:
            return
        policy = improved
