"""Orders of elimination that add few entries. A hub, such as a state that all others may fall back to, comes last."""

from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Sparse
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.numerics.fill import superlu_ranks

# A hub has this many times the mean number of moves in and out.
_HUB = 10
# A cut is small if its size, cubed, is at most this many times the number of moves.
_SMALL_CUT = 1000
# With a wider band than this, and more cycles than this, even finding the order of least degree takes minutes.
_WIDEST = 10_000
_MOST_CYCLES = 100_000


class Orders:
    """Those of one chain, cheapest to find first. With `keep_last`, its last state stays last in each."""

    def __init__(self, chain: Rows, keep_last: bool = False) -> None:
        self._chain = chain
        degrees = np.diff(chain.indptr) + np.bincount(chain.successors, minlength=chain.states)
        self._is_hub = degrees > _HUB * 2 * len(chain.successors) / chain.states
        self._is_hub[-1] |= keep_last

    def given(self) -> Array:
        """As the states are numbered, which suits a queue or a stock."""
        return self._hubs_last(np.arange(self._chain.states))

    @cached_property
    def banded(self) -> Array:
        """Breadth first (reverse Cuthill-McKee), which finds a band however the states are numbered."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        return self._hubs_last(reverse_cuthill_mckee(self._neighbours, symmetric_mode=True))

    @property
    def has_small_cut(self) -> bool:
        """Whether a few states cut the chain in two: the width of its band, or one for each cycle, as in a tree."""
        return min(self._width, self._cycles) ** 3 <= _SMALL_CUT * len(self._chain.successors)

    @property
    def is_hopeless(self) -> bool:
        """Whether it is too interconnected for `least_degree` to be worth asking for."""
        return self._width > _WIDEST and self._cycles > _MOST_CYCLES

    def least_degree(self) -> Array:
        """Always a state with the fewest neighbours, which suits a grid or a tree."""
        return self._hubs_last(np.argsort(superlu_ranks(self._neighbours, "MMD_AT_PLUS_A")))

    @cached_property
    def _width(self) -> int:
        places = np.argsort(self.banded)
        pairs = self._neighbours.tocoo()
        return int(np.abs(places[pairs.row] - places[pairs.col]).max(initial=0))

    @cached_property
    def _cycles(self) -> int:
        """How many pairs of neighbours there are beyond those of a spanning forest."""
        from scipy.sparse.csgraph import connected_components

        trees = connected_components(self._neighbours, connection="strong", return_labels=False)
        return int(self._neighbours.nnz // 2 - (self._chain.states - trees))

    @cached_property
    def _neighbours(self) -> Sparse:
        """Which states have a move between them, either way, other than the hubs."""
        from scipy import sparse

        sources = np.repeat(np.arange(self._chain.states, dtype=np.int32), np.diff(self._chain.indptr))
        targets = self._chain.successors.view(np.int32)
        kept = (self._chain.probabilities > 0) & (sources != targets) & ~self._is_hub[sources] & ~self._is_hub[targets]
        moves = sparse.csr_array((kept[kept], (sources[kept], targets[kept])), shape=(self._chain.states,) * 2)
        return moves + moves.T

    def _hubs_last(self, order: Array) -> Array:
        return np.concatenate([order[~self._is_hub[order]], np.flatnonzero(self._is_hub)])
