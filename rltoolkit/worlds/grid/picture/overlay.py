"""What an agent knows, as colours and arrows for the cells. Each is worked out only for the cells in sight."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.drawing import style
from rltoolkit.drawing.run import Knowledge
from rltoolkit.solvers.solution import q_values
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
# Every colour that a cell can have: first those of the kinds, then that of the untried, and then the scale of values.
PALETTE = np.array([*(_CELL_COLOURS[kind] for kind in sorted(Cell)), style.UNTRIED, *style.RAMP], np.uint8)
_UNTRIED = len(Cell)
_FIRST_SHADE = _UNTRIED + 1
# A policy that draws its actions has an arrow for each that is at least this likely, beside its likeliest.
_LIKELY = 0.5
_ONE_HOT = np.eye(len(MOVES), dtype=np.bool_)
# Q-values tie if they differ by no more than rounding: this share of the largest in their cell.
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Overlay:
    """`shared_range` is the scale of colours, where that is not its own to choose."""

    grid: Grid
    knowledge: Knowledge = field(default_factory=Knowledge)
    shared_range: tuple[float, float] | None = None

    @property
    def values(self) -> Floats | None:
        return self.knowledge.values

    @cached_property
    def q_values(self) -> Floats | None:
        """(S, 4): its own or else, unless it has only learned what states are worth, one step's look ahead."""
        knowledge = self.knowledge
        if knowledge.q_values is not None or knowledge.values is None or knowledge.tried is not None:
            return knowledge.q_values
        return q_values(knowledge.mdp or self.grid.mdp, knowledge.values)

    @property
    def range(self) -> tuple[float, float]:
        """The ends of the scale of colours."""
        return self.shared_range or self.own_range

    @cached_property
    def own_range(self) -> tuple[float, float]:
        """It spans the exits, so that it holds still as they are found."""
        assert self.values is not None
        shown = self.values[self.met & ~self.grid.terminal]
        low, high = style.value_range(np.append(shown, self.grid.payouts[self.grid.exits]))
        if low == high:
            return min(low, 0.0), max(high, 0.0)
        return low, high

    @cached_property
    def met(self) -> Bools:
        """(S,): the cells of which the agent has any experience. A planner has it of all."""
        tried = self.knowledge.tried
        if tried is None:
            return np.ones(self.grid.cells.size, np.bool_)
        return np.asarray(np.logical_or.reduce(list(tried.T)))  # Many times quicker than `any` along short rows.

    def tried(self, states: Ints) -> Bools:
        """(n, 4)."""
        if self.knowledge.tried is None:
            return np.ones((len(states), len(MOVES)), np.bool_)
        return np.broadcast_to(self.knowledge.tried[states], (len(states), len(MOVES)))

    def best(self, states: Ints) -> Bools:
        """(n, 4): among the actions that were tried, those with the greatest Q-value."""
        assert self.q_values is not None
        tried = self.tried(states)
        q = np.where(tried, self.q_values[states], -np.inf)
        size = np.abs(np.where(np.isfinite(q), q, 0.0)).max(axis=1, keepdims=True)
        return np.asarray(tried & (q >= q.max(axis=1, keepdims=True) - _TIE * size))

    def arrows(self, states: Ints) -> Bools | None:
        """(n, 4): the agent's own action, with any that its Q-values tie with it. None if it cannot be asked."""
        knowledge = self.knowledge
        if knowledge.policy is not None:
            policy = knowledge.policy[states]
        elif knowledge.action_for is not None and len(states):
            policy = knowledge.action_for(states)
        else:
            return None
        if policy.ndim == 2:
            return np.asarray(policy >= _LIKELY * policy.max(axis=1, keepdims=True))
        arrows = _ONE_HOT[policy]
        if self.q_values is not None:
            best = self.best(states)
            arrows |= best & (best & arrows).any(axis=1, keepdims=True)
        return np.asarray(arrows & self.tried(states))

    def shades(self, rows: slice = slice(None), columns: slice = slice(None)) -> Array:
        """The place in `PALETTE` of the colour of each cell in a block."""
        grid = self.grid
        kinds = grid.cells[rows, columns]
        if self.values is None:
            signs = style.shades(np.where(grid.payouts[rows, columns] < 0, -1, 1), -1, 1)
            return np.where(kinds == Cell.EXIT, _FIRST_SHADE + signs, kinds)
        shades = _FIRST_SHADE + style.shades(self.values.reshape(grid.cells.shape)[rows, columns], *self.range)
        if self.knowledge.tried is not None:
            shades = np.where(self.met.reshape(grid.cells.shape)[rows, columns], shades, _UNTRIED)
        return np.where(kinds <= int(Cell.EXIT), shades, kinds)
