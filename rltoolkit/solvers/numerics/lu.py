"""SciPy's sparse LU of I - discount * P, for a chain on which a Krylov method crawls, such as a drift round a torus.

On a well-connected chain the factors fill in, and SciPy cannot be stopped. So their cost is counted first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats, Ints, Sparse
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import fill

# Keeps each pivot above 0 in a chain that is very slow to end.
_SHIFT = 1e-15
# Up to this many states, even factors that fill in take only seconds, and are not worth counting first.
_UNCOUNTED_STATES = 7000


class Factors(NamedTuple):
    """`solve` takes b to the x with x = b + discount * P x for one `chain`. `work` is the multiply-adds counted."""

    solve: Callable[[Floats], Floats]
    chain: Rows
    work: int

    def fits(self, chain: Rows) -> bool:
        """Whether they serve for another chain, which may pay other rewards."""
        own = self.chain
        pairs = (own.indptr, chain.indptr), (own.successors, chain.successors), (own.probabilities, chain.probabilities)
        return all(np.array_equal(*pair) for pair in pairs)


def factorise(chain: Rows, discount: float, allowance: float) -> Factors | None:
    """None if the multiply-adds may pass the `allowance`."""
    from scipy.sparse.linalg import splu

    if chain.states <= _UNCOUNTED_STATES:
        return Factors(splu(_matrix(chain, discount, np.arange(chain.states)), **fill.SUPERLU).solve, chain, 0)
    ranks = fill.fill_reducing_ranks(chain.matrix())
    order = np.argsort(ranks)
    plan = fill.plan(chain, order, allowance / 2)  # Each pair of neighbours is joined both ways.
    if plan is None:
        return None
    factors = splu(_matrix(chain, discount, ranks), permc_spec="NATURAL", **fill.SUPERLU)
    return Factors(lambda vector: np.asarray(factors.solve(vector[order])[ranks]), chain, 2 * plan.work)


def _matrix(chain: Rows, discount: float, ranks: Ints) -> Sparse:
    """I - discount * P, with each state at its rank."""
    from scipy import sparse

    ranks = ranks.astype(np.int32)
    rows = np.append(ranks, ranks.repeat(np.diff(chain.indptr)))
    columns = np.append(ranks, ranks[chain.successors])
    entries = np.append(np.full(chain.states, 1 + _SHIFT), -discount * chain.probabilities)
    return sparse.csc_array((entries, (rows, columns)), shape=(chain.states, chain.states))
