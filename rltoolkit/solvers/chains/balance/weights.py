"""The weights x = x P of an irreducible chain, by the cheapest method that suits its shape.

1. Sparse elimination, if the states lie along a narrow band, as they are numbered or breadth first.
2. Dense elimination, if the chain is small, or dense already.
3. Sparse elimination in the order of least degree, if few states cut the chain in two, as on a grid.
4. Otherwise iteration, and method 3 only if that proves nothing.
"""

from collections.abc import Iterator

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.chains.balance.dense import TINY, dense_shares, is_dense
from rltoolkit.solvers.chains.balance.iteration import iterated_weights
from rltoolkit.solvers.chains.balance.orders import Orders
from rltoolkit.solvers.chains.balance.sparse import sparse_weights
from rltoolkit.solvers.chains.balance.wide import Wides, widened
from rltoolkit.solvers.numerics.fill import Plan, plan
from rltoolkit.solvers.precise.arithmetic import FULL_BUDGET

# Up to this many states, dense elimination beats all but a band. Up to the second, it is a last resort.
_SMALL = 300
_MOST_DENSE = 8000
# Dense elimination of S states takes as long as joining about this share of S^3 pairs of neighbours in a sparse one.
_DENSE_COST = 1 / 100
# A band is narrow if it joins at most this many pairs of neighbours for each move.
_NARROW = 100


def weights(chain: Rows) -> Wides:
    """(S,), to any scale. Refuses a chain that is beyond every method."""
    for result in _attempts(chain):
        if result is not None:
            return result
    raise InputError(
        f"The long run of {chain.states:,} of these states cannot be proved: they mix too slowly for iteration, and "
        "are too interconnected for elimination."
    )


def weights_of_small(chains: Rows) -> Wides:
    """The same for many small chains side by side, each to a scale of its own."""
    result = _sparse(plan(chains, np.arange(chains.states), np.inf))
    assert result is not None
    return result


def cheap_plan(chain: Rows) -> Plan | None:
    """A plan that keeps the chain's last state last, if it is small or narrow, or a few states cut it in two."""
    orders = Orders(chain, keep_last=True)
    narrow = np.inf if chain.states <= _SMALL else _NARROW * len(chain.probabilities)
    found = plan(chain, orders.given(), narrow) or plan(chain, orders.banded, narrow)
    if found is None and not is_dense(chain) and orders.has_small_cut:
        return plan(chain, orders.least_degree(), FULL_BUDGET)
    return found


def _attempts(chain: Rows) -> Iterator[Wides | None]:
    states = chain.states
    entries = len(chain.probabilities)
    dense_work = _DENSE_COST * states**3
    if is_dense(chain):
        yield _wide(dense_shares(chain))
    orders = Orders(chain)
    narrow = np.inf if states <= TINY else min(_NARROW * entries, dense_work)
    yield _sparse(plan(chain, orders.given(), narrow))
    if states <= _SMALL and not is_dense(chain):
        yield _wide(dense_shares(chain))
    yield _sparse(plan(chain, orders.banded, narrow))

    has_small_cut = states <= _SMALL or orders.has_small_cut
    if not has_small_cut:
        yield _wide(iterated_weights(chain, weights))
    best = None if orders.is_hopeless else plan(chain, orders.least_degree(), FULL_BUDGET)
    if best is None and has_small_cut:
        yield _wide(iterated_weights(chain, weights))
    if _SMALL < states <= _MOST_DENSE and not is_dense(chain) and (best is None or best.work > dense_work):
        yield _wide(dense_shares(chain))
    yield _sparse(best)


def _wide(result: Floats | None) -> Wides | None:
    return None if result is None else widened(result)


def _sparse(chosen: Plan | None) -> Wides | None:
    return None if chosen is None else sparse_weights(chosen)
