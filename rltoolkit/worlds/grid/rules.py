"""The rules of a grid world."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.titles import Titles

if TYPE_CHECKING:
    from rltoolkit.envs.wrappers import Env

ACTIONS = ("north", "east", "south", "west")
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
MAX_CELLS = 50_000_000
# About what a cell's twelve outcomes take, while the model is being built.
_BYTES_PER_CELL = 250.0
# The intended move, and a slip to its left and to its right.
_QUARTER_TURNS = (0, -1, 1)


class Cell(IntEnum):
    FREE = 0
    START = 1
    EXIT = 2
    WALL = 3
    GOAL = 4
    HOLE = 5
    CLIFF = 6


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """A map and its rules. State is `row * width + column`, and actions are north, east, south and west.

    Attributes:
        cells: (H, W) kinds of `Cell`.
        payouts: (H, W) what any action pays in an exit, where it also ends the episode.
        slip: A move goes astray to each side with probability slip / 2.
        step_reward: Paid by every move. Entering a goal adds `goal_reward`, and a hole `hole_reward`.
        bump_reward: Paid instead by a blocked move, if given.
        cliff_reward: Paid instead by a move into a cliff, which leads back to the first start.
        wind: For each column, how many cells north a move from it is carried.
        teleports: (from, to, reward): any action in cell `from` pays the reward and leads to cell `to`.
    """

    cells: Array
    payouts: Floats
    _: KW_ONLY
    slip: float = 0.2
    step_reward: float = -0.02
    discount: float = 0.99
    goal_reward: float = 1.0
    hole_reward: float = 0.0
    bump_reward: float | None = None
    cliff_reward: float = -100.0
    wind: Sequence[int] = ()
    teleports: Sequence[Any] = ()

    def __post_init__(self) -> None:
        checks.number("slip", self.slip, 0, 1)
        checks.number("discount", self.discount, 0, 1)
        for name in ("step_reward", "goal_reward", "hole_reward", "cliff_reward"):
            checks.number(name, getattr(self, name))
        checks.number("bump_reward", self.bump_reward or 0)
        self._check_wind()
        self._check_teleports()
        if not len(self.starts):
            raise InputError("The map has no free cell to start from.")

    @property
    def height(self) -> int:
        return int(self.cells.shape[0])

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    @cached_property
    def starts(self) -> Ints:
        marked = np.flatnonzero(self.cells == Cell.START)
        if len(marked):
            return marked
        return np.flatnonzero(self.cells == Cell.FREE)

    @property
    def goals(self) -> Bools:
        """(S,) the goals and exits."""
        return np.isin(self.cells, (Cell.GOAL, Cell.EXIT)).ravel()

    @cached_property
    def exits(self) -> tuple[Ints, ...]:
        """Their rows and their columns."""
        return np.nonzero(self.cells == Cell.EXIT)

    @cached_property
    def terminal(self) -> Bools:
        """(S,) the cells that are never acted in."""
        return np.asarray(self.cells.ravel() >= Cell.WALL)

    def state(self, name: str, place: object) -> int:
        """The state at (row, column), counted from 0. `name` says what the place is in an error."""
        if (
            not isinstance(place, Sequence)
            or len(place) != 2
            or not all(isinstance(n, int | np.integer) for n in place)
        ):
            raise InputError(f"{name} must be at (row, column), not {place!r}.")
        if not (0 <= place[0] < self.height and 0 <= place[1] < self.width):
            raise InputError(
                f"{name} at row {place[0]}, column {place[1]} is off the map: rows run from 0 to {self.height - 1}, "
                f"and columns from 0 to {self.width - 1}."
            )
        return int(place[0] * self.width + place[1])

    def painted(self, states: int | Sequence[int] | Ints, kind: Cell, payout: float = 0.0) -> Self:
        """The same world with some cells changed. A start replaces the others."""
        cells = self.cells.copy()
        payouts = self.payouts.copy()
        if kind == Cell.START:
            cells[cells == Cell.START] = Cell.FREE
        cells.flat[states] = kind
        payouts.flat[states] = payout
        return replace(self, cells=cells, payouts=payouts)

    @cached_property
    def mdp(self) -> MDP:
        start = np.zeros(self.cells.size)
        start[self.starts] = 1 / len(self.starts)
        mdp = MDP.from_outcomes(
            self.outcomes, 4, self.discount, terminal=self.terminal, start=start, action_labels=ACTIONS
        )
        mdp = mdp.replace(titles=Titles(("Row", "Column"), shape=self.cells.shape))
        if (self.cells == Cell.START).any() or not self.goals.any():
            return mdp
        # Nobody asked to start in a cell that is cut off from every goal.
        hopeful = start * self._reaching_goals(mdp)
        if not hopeful.any() or np.array_equal(hopeful, start):
            return mdp
        return mdp.replace(start=hopeful / hopeful.sum())

    def _reaching_goals(self, mdp: MDP) -> Bools:
        """(S,). The solver's rows leave out the moves that end an episode, so the search starts a move short."""
        outcomes = mdp.outcomes
        arriving = self.goals[outcomes.successors] & (outcomes.probabilities > 0)
        beside = np.logical_or.reduceat(arriving, outcomes.indptr[mdp.rows.first[:-1]].astype(np.int64))
        return graph.mask(graph.reaching(mdp.rows, beside), mdp.n_states)

    def outcomes(self) -> Outcomes:
        """For each state and action: the intended move and then, with slip, the one to each side."""
        rows = len(ACTIONS) * self.cells.size
        moves: Sequence[Array] = self._moves()
        probabilities = [1.0]
        if self.slip:
            probabilities = [1 - self.slip, self.slip / 2, self.slip / 2]
            directions = (np.arange(len(ACTIONS))[:, None] + _QUARTER_TURNS).ravel() % len(ACTIONS)
            moves = [part.take(directions, axis=1) for part in moves]
        indptr = np.arange(0, rows * len(probabilities) + 1, len(probabilities), dtype=INDEX)
        return Outcomes(indptr, np.tile(probabilities, rows), *(part.ravel() for part in moves))

    def as_env(self, render_mode: str | None, max_episode_steps: int | None) -> "Env":
        """What `rl.make` makes of it."""
        from rltoolkit.worlds.grid import env

        return env.with_time_limit(self, render_mode, max_episode_steps)

    def intended(self, state: int, action: int) -> int:
        """Where an action leads if it does not slip."""
        return int(self.mdp.rows.successors[self.mdp.rows.indptr[4 * state + action]])

    def landings(self) -> Array:
        """(S, 4): where a move in each direction comes to rest, wind and walls included."""
        here = np.arange(self.cells.size, dtype=INDEX).reshape(self.cells.shape)
        open_ = self.cells != Cell.WALL
        result = np.repeat(here[..., None], 4, axis=2)
        result[1:, :, 0] = np.where(open_[:-1], here[:-1], here[1:])
        result[:, :-1, 1] = np.where(open_[:, 1:], here[:, 1:], here[:, :-1])
        result[:-1, :, 2] = np.where(open_[1:], here[1:], here[:-1])
        result[:, 1:, 3] = np.where(open_[:, :-1], here[:, :-1], here[:, 1:])
        steps = result.reshape(-1, 4)
        if not any(self.wind):
            return steps
        # The sideways part comes first; then the move and the wind together carry it north or south.
        lift = np.tile(self.wind, self.height)[:, None] + [1, 0, -1, 0]
        places = np.where([False, True, False, True], steps, here.reshape(-1, 1))
        for done in range(min(int(np.abs(lift).max()), self.height)):
            places = np.where(lift > done, steps[places, 0], np.where(-lift > done, steps[places, 2], places))
        return places

    def _check_wind(self) -> None:
        if not np.iterable(self.wind) or len(self.wind) not in (0, self.width):
            raise InputError(f"wind must hold a number for each of the {self.width} columns, not {self.wind!r}.")
        for strength in self.wind:
            checks.whole("wind", strength, -self.height)

    def _check_teleports(self) -> None:
        teleports = self.teleports
        if not np.iterable(teleports) or not all(isinstance(one, Sequence) and len(one) == 3 for one in teleports):
            raise InputError(f"Each teleport must be [[row, column], [row, column], reward], not {teleports!r}.")
        for source, target, reward in teleports:
            checks.number("A teleport's reward", reward)
            left = self.cells.flat[self.state("A teleport", source)]
            if left not in (Cell.FREE, Cell.START) or self.cells.flat[self.state("A teleport", target)] == Cell.WALL:
                raise InputError(
                    f"The teleport from {source} to {target} must lead from a free cell to one that is not a wall."
                )

    def _moves(self) -> tuple[Array, Floats, Bools]:
        """(S, 4) next states, rewards and ends of a move in each direction."""
        cells = self.cells.ravel()
        after = self.landings()
        paid = np.full(len(Cell), float(self.step_reward))
        paid[[Cell.GOAL, Cell.HOLE]] += self.goal_reward, self.hole_reward
        paid[Cell.CLIFF] = self.cliff_reward
        for source, target, _ in self.teleports:
            after[self.state("", source)] = self.state("", target)
        entered = cells[after]
        rewards = paid[entered]
        ended = (entered == Cell.GOAL) | (entered == Cell.HOLE)
        if self.bump_reward is not None:
            rewards[after == np.arange(len(cells))[:, None]] = self.bump_reward
        for source, _, reward in self.teleports:
            rewards[self.state("", source)] = reward
        after[entered == Cell.CLIFF] = self.starts[0]
        final = np.flatnonzero(cells >= Cell.EXIT)
        after[final] = final[:, None]
        rewards[final] = self.payouts.ravel()[final, None]
        ended[final] = True
        return after, rewards, ended


def check_cells(count: int, where: str) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{where} has {count:,} cells, and the limit is {MAX_CELLS:,}.")
    checks.memory(_BYTES_PER_CELL * count, f"{where}, with {count:,} cells,", "Use a smaller map.")
