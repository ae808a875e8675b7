"""Where a heat map's states lie."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.drawing.axes import Axis

# (row, column)
Place: TypeAlias = tuple[int, int]

EMPTY = -1


@dataclass(frozen=True, eq=False)
class Cells:
    """What stays the same as an agent learns. Each array is (H, W), with the top row first.

    Attributes:
        items: What each cell shows, or EMPTY: a state or, if each has several cells, `state * per_state + part`.
        live: The cells that show what the agent knows. The others keep the colours of the `backdrop`, (H, W, 3).
        signs: Words on some of the cells.
        walls: Pairs of neighbouring cells that have a wall between them.
    """

    x: Axis
    y: Axis
    items: Ints
    live: Bools
    backdrop: Array
    signs: Mapping[Place, str] = field(default_factory=dict)
    walls: Sequence[tuple[Place, Place]] = ()
    per_state: int = 1

    def of_state(self, state: int) -> list[Place]:
        order, items = self._sorted
        first, last = items.searchsorted([state * self.per_state, (state + 1) * self.per_state])
        return [divmod(cell, self.items.shape[1]) for cell in order[first:last].tolist()]

    def places(self, rows: Array, columns: Array) -> tuple[Floats, Floats]:
        """Along the axes, of these cells' middles. A fraction of a row or a column lies off the middle."""
        height, width = self.items.shape
        xs = self.x.low + (columns + 0.5) / width * (self.x.high - self.x.low)
        return xs, self.y.high - (rows + 0.5) / height * (self.y.high - self.y.low)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.items, axis=None, kind="stable")
        return order, self.items.ravel()[order]
