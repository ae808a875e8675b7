"""Tile coding with hashing (Sutton and Barto, 9.5.4): a state's features are the tiles that it lies in.

Each tiling is an endless grid, shifted from the others by a fraction of a tile. Its tiles are hashed into a fixed
number of features, so a state needs no bounds, and memory does not grow with the dimension. `features.Tiles` is the
dense kind, for regressors.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError

# The hash is Fibonacci's: 2**64 over the golden ratio. Saved weights depend on both numbers.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF_THE_BITS = np.uint64(32)
# Tiles further out than this are all one, so that their number fits in an integer.
_FARTHEST = 2.0**52


@dataclass(frozen=True, eq=False)
class TileCoder:
    """`tilings` grids of tiles with (d,) sides `width`, from the corner `low`, hashed into `size` features."""

    low: Floats
    width: Floats
    tilings: int
    size: int

    def __call__(self, states: Floats) -> Ints:
        """The (n, tilings) active features of (n, d) states."""
        active = np.empty((len(states), self.tilings), np.int64)
        if not _hash_tiles((states - self.low) / self.width, self.size, active):
            raise InputError("An observation holds NaN or infinity.")
        return active


@dataclass(frozen=True, eq=False)
class TileFunction:
    """From (n, d) states to (n, A) sums of the (size, A) `weights` of their tiles."""

    coder: TileCoder
    weights: Floats

    def __call__(self, states: Floats) -> Floats:
        return np.asarray(self.weights[self.coder(states)].sum(axis=1))

    def first(self, states: Floats) -> Floats:
        """(n,): its first column, which for a V(s) is the only one."""
        return self(states)[:, 0]


@kernel
def _hash_tiles(points: Floats, size: int, active: Ints) -> bool:
    """Fill `active` for (n, d) points, in units of a tile. Returns False if one is not finite."""
    count, tilings = active.shape
    for row in range(count):
        for tiling in range(tilings):
            key = _mixed(np.uint64(0), tiling + 1)
            for axis in range(points.shape[1]):
                if not np.isfinite(points[row, axis]):
                    return False
                # Shifts by odd multiples keep the grids from lining up along a diagonal.
                shift = tiling * (2 * axis + 1) % tilings / tilings
                key = _mixed(key, int(np.floor(min(max(points[row, axis] + shift, -_FARTHEST), _FARTHEST))))
            active[row, tiling] = key % np.uint64(size)
    return True


@kernel
def _mixed(key: np.uint64, number: int) -> np.uint64:
    key = (key ^ np.int64(number).view(np.uint64)) * _MULTIPLIER
    return key ^ (key >> _HALF_THE_BITS)
