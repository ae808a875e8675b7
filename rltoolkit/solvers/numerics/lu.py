"""SciPy's sparse LU of I - discount * P, for a chain on which a Krylov method crawls, such as a drift round a torus.

On a well-connected chain the factors fill in, and SciPy cannot be stopped. So their cost is counted first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics import fill

# Keeps each pivot above 0 in a chain that is very slow to end.
_SHIFT = 1e-15


class Factors(NamedTuple):
    """`solve` takes b to the x with x = b + discount * P x. Finding the factors took at most `work` multiply-adds."""

    solve: Callable[[Floats], Floats]
    work: int


def factorise(chain: Rows, discount: float, allowance: float) -> Factors | None:
    """None if the multiply-adds may pass the `allowance`."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    moves = chain.matrix()
    ranks = fill.fill_reducing_ranks(moves)
    order = np.argsort(ranks)
    plan = fill.plan(chain, order, allowance / 2)  # Each pair of neighbours is joined both ways.
    if plan is None:
        return None
    matrix = sparse.csc_array((1 + _SHIFT) * sparse.eye_array(chain.states) - discount * moves[order][:, order])
    factors = splu(matrix, permc_spec="NATURAL", **fill.SUPERLU)
    return Factors(lambda vector: np.asarray(factors.solve(vector[order])[ranks]), 2 * plan.work)
