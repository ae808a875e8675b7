"""What an agent knows, as colours and arrows for the cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.run import Knowledge
from rltoolkit.solvers.solution import q_values, tied
from rltoolkit.worlds.grid.rules import MOVES, Cell, Grid

_CELL_COLOURS = {
    Cell.FREE: style.WHITE,
    Cell.START: style.WHITE,
    Cell.EXIT: style.WHITE,
    Cell.WALL: style.WALL,
    Cell.GOAL: style.GREEN,
    Cell.HOLE: (20, 24, 32),
    Cell.CLIFF: (120, 70, 44),
}
_PALETTE = np.array([_CELL_COLOURS[kind] for kind in sorted(Cell)], np.uint8)
# A policy that draws its actions has an arrow for each that is at least this likely, beside its likeliest.
_LIKELY = 0.5
_ONE_HOT = np.eye(len(MOVES), dtype=np.bool_)
# Q-values tie if they differ by no more than rounding: this share of their whole range.
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Overlay:
    """What to show on the cells: (S,) values, an (S, 4) mask of the actions taken, and (S, 4) Q-values."""

    grid: Grid
    values: Floats | None = None
    arrows: Bools | None = None
    q_values: Floats | None = None

    @classmethod
    def of(cls, grid: Grid, knowledge: Knowledge) -> Self:
        """The agent's own action is always shown, with any that its Q-values tie with it."""
        states = np.arange(grid.cells.size)
        policy = knowledge.policy
        if policy is None and knowledge.action_for is not None:
            policy = knowledge.action_for(states)
        if policy is None:
            return cls(grid)
        q = knowledge.q_values
        if q is None and knowledge.values is not None:
            q = q_values(knowledge.mdp or grid.mdp, knowledge.values)
        if policy.ndim == 2:
            return cls(grid, knowledge.values, policy >= _LIKELY * policy.max(axis=1, keepdims=True), q)
        arrows = _ONE_HOT[policy]
        if q is not None:
            best = tied(grid.mdp, q, _TIE * float(np.ptp(style.value_range(q))))
            takes_a_best = best[states, policy]
            arrows |= best & takes_a_best[:, None]
        return cls(grid, knowledge.values, arrows, q)

    @cached_property
    def range(self) -> tuple[float, float]:
        """The values at the two ends of the scale of colours."""
        shown = self.values
        if shown is None:
            shown = self.grid.payouts.ravel()
        return style.value_range(shown[~self.grid.terminal])

    @cached_property
    def colours(self) -> Array:
        """(H, W, 3)."""
        grid = self.grid
        colours = _PALETTE[grid.cells]
        if self.values is None:
            exits = grid.cells == Cell.EXIT
            colours[exits] = np.where(grid.payouts[exits, None] < 0, style.HEAT[0], style.HEAT[-1])
        else:
            acted_in = grid.cells <= Cell.EXIT
            colours[acted_in] = style.heat(self.values[acted_in.ravel()], *self.range)
        return np.asarray(colours)
