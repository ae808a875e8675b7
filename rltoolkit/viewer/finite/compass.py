"""Which two coordinates of a state span a diagram, and which way up. Actions that are called directions get arrows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.mdp.model import MDP
from rltoolkit.viewer import naming
from rltoolkit.viewer.finite.coordinates import NO_LEVEL, Coordinate

_CALLED = {
    "↑": ("up", "north", "u", "n", "^", "↑"),
    "↓": ("down", "south", "d", "s", "v", "↓"),
    "←": ("left", "west", "l", "w", "<", "←"),
    "→": ("right", "east", "r", "e", ">", "→"),
}
_VERBS = ("go", "move", "step", "walk", "drive")
_NO_MOVE = "●"
_ROWS = ("row", "r")
_COLUMNS = ("column", "col", "c")
# The moves of about this many states show which way an action leads.
_STATES_ASKED = 2000


class Plane(NamedTuple):
    """The places of two coordinates in a state, and whether each grows toward the top and the right.

    Attributes:
        glyphs: For a map, a character for each action. Otherwise it is empty.
    """

    upright: int
    across: int
    upward: bool = True
    rightward: bool = True
    glyphs: str = ""


def plane_of(coordinates: Sequence[Coordinate], action_names: Sequence[str], mdp: MDP | None) -> Plane:
    """As the model's moves show, or the coordinates' titles. Or else the two with most levels, the first upright."""
    glyphs = "".join(map(_glyph, action_names))
    if len(set(glyphs) - {_NO_MOVE}) < 2:
        glyphs = ""
    if glyphs and mdp is not None and (moved := _as_moved(coordinates, glyphs, mdp)) is not None:
        return moved
    if mdp is not None:  # Its actions are called directions, but do not move so.
        glyphs = ""
    titles = [one.title.lower().split(" (")[0] for one in coordinates]
    rows = [place for place, title in enumerate(titles) if title in _ROWS]
    columns = [place for place, title in enumerate(titles) if title in _COLUMNS]
    if rows and columns:
        return Plane(rows[0], columns[0], upward=False, glyphs=glyphs)
    if "x" in titles and "y" in titles:
        return Plane(titles.index("y"), titles.index("x"))
    upright, across = sorted(sorted(range(len(coordinates)), key=lambda place: -len(coordinates[place]))[:2])
    if _suits_the_side(coordinates[across], coordinates[upright]):
        return Plane(across, upright)
    return Plane(upright, across)


def chosen(coordinates: Sequence[Coordinate], axes: GivenAxes) -> Plane:
    """From two titles or places, of which the first runs across."""
    titles = [one.title for one in coordinates]
    places = naming.coordinates(axes, titles)
    if not len(set(places)) == len(places) == 2:
        raise InputError(f"axes must be two of the coordinates {titles}, not {axes!r}.")
    return Plane(upright=places[1], across=places[0])


def _suits_the_side(one: Coordinate, other: Coordinate) -> bool:
    """Names have room down the side, and a long run of numbers along the foot."""
    return len(other.numbers) > 0 and (not len(one.numbers) or len(one) ** 2 < len(other))


def _glyph(name: str) -> str:
    words = [word for word in re.split(r"[\s_-]+", name.lower()) if word not in _VERBS]
    return next((glyph for glyph, names in _CALLED.items() if " ".join(words) in names), _NO_MOVE)


def _as_moved(coordinates: Sequence[Coordinate], glyphs: str, mdp: MDP) -> Plane | None:
    drifts = _drifts(coordinates, mdp)

    def drift(forward: str, back: str) -> Floats:
        signs = np.array([(glyph == forward) - (glyph == back) for glyph in glyphs])
        return np.asarray(signs @ drifts)

    up = drift("↑", "↓")
    right = drift("→", "←")
    upright = int(np.abs(up).argmax())
    across = int(np.abs(right).argmax())
    if upright == across or not up[upright] or not right[across]:
        return None
    return Plane(upright, across, bool(up[upright] > 0), bool(right[across] > 0), glyphs)


def _drifts(coordinates: Sequence[Coordinate], mdp: MDP) -> Floats:
    """(A, d): how much more often each action raises each coordinate than it lowers it."""
    rows = np.unique(np.random.default_rng(0).integers(mdp.pairs.n_rows, size=_STATES_ASKED * mdp.n_actions))
    outcomes = mdp.outcomes.taken(rows)
    rows = rows.repeat(np.diff(outcomes.indptr))
    states = mdp.pairs.first.searchsorted(rows, side="right") - 1
    actions = mdp.actions_of(rows)
    drifts = np.zeros((mdp.n_actions, len(coordinates)))
    for place, one in enumerate(coordinates):
        before = one.level_of[states]
        after = one.level_of[outcomes.successors]
        weights = outcomes.probabilities * np.sign(after - before) * (before != NO_LEVEL) * (after != NO_LEVEL)
        drifts[:, place] = np.bincount(actions, weights, mdp.n_actions)
    return drifts
