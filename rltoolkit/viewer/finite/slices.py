"""States with more than two coordinates, as heat maps over two of them: one for each combination of the others."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.drawing import style
from rltoolkit.drawing.diagrams.cells import EMPTY, Cells
from rltoolkit.viewer import naming
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.coordinates import NO_LEVEL

ALL = "all"
# So few slices are always shown together, and more than so many never are.
_FEW = 3
MOST_PANELS = 36
_SLICES_KEPT = 2 * MOST_PANELS
NO_STATE = (186, 194, 205)
# The colours of a map's goals, holes and cliffs. Any other cell with no action has that of a wall.
_SIGN_COLOURS = {"G": style.GREEN, "H": (20, 24, 32), "C": (120, 70, 44)}


class Crop(NamedTuple):
    """Some of a heat map's rows, from the top, and some of its columns."""

    rows: range
    columns: range


class Slices:
    """The slices that hold a state with actions, numbered in the order of their levels.

    Attributes:
        others: The coordinates that do not span the plane.
        levels: (n, len(others)), for each slice.
        of_state: (S,): each state's slice, or -1.
    """

    def __init__(self, atlas: Atlas) -> None:
        assert atlas.plane is not None
        self._atlas = atlas
        self._plane = plane = atlas.plane
        self._upright = atlas.coordinates[plane.upright]
        self._across = atlas.coordinates[plane.across]
        self.others = [one for one in atlas.coordinates if one not in (self._upright, self._across)]
        self.whole = Crop(range(len(self._upright)), range(len(self._across)))
        placed = self._upright.level_of != NO_LEVEL
        combinations = np.zeros(atlas.n_states, int)
        for one in self.others:
            _, combinations = np.unique(combinations * (len(one) + 1) + one.level_of, return_inverse=True)
        acting = np.flatnonzero(placed & ~atlas.idle)
        used, firsts, self._sizes = np.unique(combinations[acting], return_index=True, return_counts=True)
        self.levels = np.array([one.level_of[acting[firsts]] for one in self.others], int).T.reshape(len(used), -1)
        self.of_state = np.where(placed & np.isin(combinations, used), used.searchsorted(combinations), -1)
        self.cells = functools.lru_cache(_SLICES_KEPT)(self._cells)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def are_few(self) -> bool:
        return len(self) <= _FEW

    def usual(self) -> tuple[int, ...]:
        """All if they are few, or else the one with the most states: of equals, the likeliest to hold the start."""
        if self.are_few:
            return tuple(range(len(self)))
        starts: Array = np.zeros(len(self))
        if self._atlas.mdp is not None:
            starts = np.bincount(self.of_state + 1, self._atlas.mdp.start, len(self) + 1)[1:]
        return (int(np.lexsort((-starts, -self._sizes))[0]),)

    def chosen(self, at: object) -> tuple[int, ...]:
        """The slice through a state; those with the levels in a dict of coordinates' titles; or ALL."""
        if at is None:
            return self.usual()
        if isinstance(at, str) and at == ALL:
            at = {}
        if isinstance(at, Mapping):
            return self._matching(at)
        through = int(self.of_state[self._atlas.state_of(at)])
        if through < 0:
            raise InputError(f"No action is ever taken in a slice through {at!r}.")
        return (through,)

    def stepped(self, start: int, other: int, step: int) -> int:
        """The slice at the next level of one coordinate, round and round, with the rest as near as they can be."""
        column = self.levels[:, other]
        present = np.unique(column)
        level = present[(present.searchsorted(column[start]) + step) % len(present)]
        candidates = np.flatnonzero(column == level)
        return int(candidates[np.abs(self.levels[candidates] - self.levels[start]).sum(axis=1).argmin()])

    def names(self, number: int) -> list[str]:
        """Of its level of each of the `others`."""
        return [one.name(level) for one, level in zip(self.others, self.levels[number].tolist(), strict=True)]

    def _matching(self, wanted: Mapping[object, object]) -> tuple[int, ...]:
        matches = np.ones(len(self), np.bool_)
        for title, value in wanted.items():
            place = naming.named(title, [one.title for one in self.others])
            one = self.others[place]
            level = one.level(value)
            if level is None:
                raise unknown(f"level of {one.title}", value, map(one.name, range(len(one))))
            matches &= self.levels[:, place] == level
        if not matches.any():
            raise InputError(f"No action is ever taken where {dict(wanted)}.")
        if matches.sum() > MOST_PANELS:
            free = [one.title for one in self.others]
            raise InputError(f"That is {matches.sum():,} panels, and {MOST_PANELS} fit. Fix more of {free} in `at`.")
        return tuple(np.flatnonzero(matches).tolist())

    def _cells(self, number: int, crop: Crop) -> Cells:
        atlas = self._atlas
        row_levels = range(len(self._upright))[:: -1 if self._plane.upward else 1]
        column_levels = range(len(self._across))[:: 1 if self._plane.rightward else -1]
        states = np.flatnonzero(self.of_state == number)
        items = np.full((len(row_levels), len(column_levels)), EMPTY)
        items[self._upright.level_of[states], self._across.level_of[states]] = states
        rows, columns = (slice(part.start, part.stop) for part in crop)
        items = items[np.ix_(row_levels[rows], column_levels[columns])]
        live = (items != EMPTY) & ~atlas.idle[items]
        backdrop = np.where(items[..., None] == EMPTY, NO_STATE, style.WALL).astype(np.uint8)
        axes = self._across.axis(column_levels[columns]), self._upright.axis(row_levels[rows][::-1])
        arrangement = atlas.arrangement
        if arrangement is None or arrangement.signs is None or not self._plane.glyphs:
            return Cells(*axes, items, live, backdrop)
        signs = {
            (row - rows.start, column - columns.start): sign
            for (row, column), sign in arrangement.signs(*self.levels[number].tolist()).items()
            if row in crop.rows and column in crop.columns
        }
        for place, sign in signs.items():
            backdrop[place] = _SIGN_COLOURS.get(sign, style.WALL)
        return Cells(*axes, items, live, backdrop, signs, arrangement.walls if crop == self.whole else ())
