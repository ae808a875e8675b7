"""All that a finite world's diagrams show of the world itself. It is worked out once, and only when it is needed."""

import math
import weakref
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Bools, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.curve import Row
from rltoolkit.drawing.diagrams.ring import ring_order
from rltoolkit.drawing.diagrams.scales import ActionScale
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.envs import capabilities, registry
from rltoolkit.envs.arrangement import Arrangement, Place
from rltoolkit.envs.capabilities import TextMap
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout, keeps_numbers, stated_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.titles import Titles
from rltoolkit.viewer.finite import compass, coordinates
from rltoolkit.viewer.finite.actions import scale_of
from rltoolkit.viewer.finite.compass import Plane
from rltoolkit.viewer.finite.coordinates import NO_LEVEL, Coordinate

Form = Literal["map", "heat map", "curve", "graph", "list"]

MOST_NODES = 16
# More names than this cannot be written down the side, so such states go by their numbers.
_MOST_LISTED = 40
# States that would leave a heat map nearly empty get none: it may have this many cells, or this many for each state.
_FEW_CELLS = 2500
_MOST_CELLS_A_STATE = 20
# Nor do states that would need more slices than this, each of fewer cells.
_FEWEST_CELLS = 9
# Room at each end of a curve, as a share of its length.
_MARGIN = 0.02
_MEANINGS = {"S": "start", "G": "goal", "H": "hole", "C": "cliff"}
_MAP_TITLES = Titles(("Row", "Column"))

# Agents side by side have copies of one world, which share their model.
_read_labels: weakref.WeakKeyDictionary[MDP, list[Coordinate]] = weakref.WeakKeyDictionary()


class Atlas:
    """A world's states as coordinates, or as names, and its actions.

    Attributes:
        mdp: The model that the world states, if its numbers are the observations.
    """

    def __init__(self, env: Env, axes: GivenAxes = None) -> None:
        self._axes = axes
        self.env = env
        self.world = Layout.of(env)
        self.indexer = Indexer(env.observation_space)
        self.n_states = self.indexer.size
        self.mdp = stated_model(env) if self.world.is_ours else None
        self._actions: tuple[Array, ActionScale] | None = None

    @cached_property
    def form(self) -> Form:
        if self.plane is not None:
            return "map" if self.plane.glyphs else "heat map"
        if len(self.coordinates) == 1:
            return "curve"
        return "graph" if self.has_graph else "list"

    @property
    def has_graph(self) -> bool:
        return self.mdp is not None and self.n_states <= MOST_NODES

    def actions(self, listed: Array | None = None) -> ActionScale:
        """Those that an agent's table has `listed`, which by default are the world's own."""
        if listed is None:
            listed = self.listed_actions
        if self._actions is None or not np.array_equal(self._actions[0], listed):
            self._actions = (listed, scale_of(self.world, listed))
        return self._actions[1]

    @cached_property
    def listed_actions(self) -> Array:
        """There are none if they are too many, or continuous."""
        if finite.has_few_actions(self.env.action_space):
            return finite.listed_actions(self.env.action_space)
        return np.empty(0)

    def name(self, state: int) -> str:
        if self.world.is_ours:
            return coordinates.name_of(self.world.state_label(state))
        return coordinates.name_of(finite.label(self.env.observation_space, self.indexer.observation(state)))

    @cached_property
    def arrangement(self) -> Arrangement | None:
        if not keeps_numbers(self.env):
            return None
        offer = registry.stock_facts(self.env.unwrapped).arrangement
        offered = offer() if offer else _of_text_map(capabilities.text_map(self.env))
        if offered is None or math.prod(offered.shape) != self.n_states:  # A subclass may have other states.
            return None
        if offered.arrows and len(offered.arrows) != len(self.listed_actions):
            return None
        return offered

    @cached_property
    def idle(self) -> Bools:
        """(S,): the states in which no action is ever taken. If that is all of them, they are shown all the same."""
        idle = self.world.terminal
        if self.arrangement is not None and self.arrangement.idle is not None:
            idle = idle | self.arrangement.idle
        return idle & ~idle.all()

    @cached_property
    def acting(self) -> Ints | slice:
        """Picks the other states from an (S,) array, and copies nothing if that is all of them."""
        if self.idle.any():
            return np.flatnonzero(~self.idle)
        return slice(None)

    @cached_property
    def coordinates(self) -> list[Coordinate]:
        """Those that are not the same in every state."""
        space = self.env.observation_space
        arrangement = self.arrangement
        titles = self.world.titles
        if arrangement is not None:
            found = coordinates.of_lattice([range(count) for count in arrangement.shape])
            if arrangement.arrows:
                return coordinates.titled(found, titles if titles.states else _MAP_TITLES)
            found = coordinates.titled([one.among(~self.idle) for one in found], titles)
        elif titles.shape:
            found = coordinates.titled(coordinates.of_lattice([range(count) for count in titles.shape]), titles)
        elif self.mdp is None:
            ranges = [range(first, first + count) for first, count in finite.digits(space) or ()]
            found = coordinates.titled(coordinates.of_lattice(ranges), titles, _field_names(space))
        else:
            if self.mdp not in _read_labels:
                _read_labels[self.mdp] = coordinates.of_labels(_labels_of(self.mdp), self.idle)
            found = coordinates.titled(_read_labels[self.mdp], titles)
        varying = [one for one in found if len(one) > 1] or found[:1]
        if (len(varying) == 1 and varying[0].words) or (
            self.has_graph and not any(len(one.numbers) for one in varying)
        ):
            return []
        return varying

    @cached_property
    def plane(self) -> Plane | None:
        if self._axes is not None:
            return self._chosen_plane()
        if self.arrangement is not None and self.arrangement.arrows:
            return Plane(0, 1, upward=False, glyphs=self.arrangement.arrows)
        if len(self.coordinates) < 2:
            return None
        names = self.actions().names if len(self.listed_actions) else []
        plane = compass.plane_of(self.coordinates, names, self.mdp)
        cells = self._cells_of(plane)
        says_little = cells < _FEWEST_CELLS and self.n_states > _FEWEST_CELLS * cells
        if says_little or cells > self._most_cells:
            return None
        return plane

    def _chosen_plane(self) -> Plane:
        plane = compass.chosen(self.coordinates, self._axes)
        if self._cells_of(plane) > self._most_cells:
            raise InputError("Those axes have so many levels that a heat map over them would be all but empty.")
        return plane

    def _cells_of(self, plane: Plane) -> int:
        return len(self.coordinates[plane.upright]) * len(self.coordinates[plane.across])

    @property
    def _most_cells(self) -> int:
        return max(_FEW_CELLS, _MOST_CELLS_A_STATE * self.n_states)

    @cached_property
    def odd(self) -> Ints:
        """The states with actions that have no place on a curve or a heat map."""
        if self.form in ("graph", "list"):
            return np.empty(0, int)
        return np.flatnonzero((self.coordinates[0].level_of == NO_LEVEL) & ~self.idle)

    @cached_property
    def row(self) -> Row:
        """The states with actions, along one axis: by their one coordinate, by their names, or by their numbers."""
        states = np.flatnonzero(~self.idle)
        if self.form == "curve":
            [only] = self.coordinates
            states = states[only.level_of[states] != NO_LEVEL]
            states = states[np.argsort(only.level_of[states], kind="stable")]
            places = only.numbers[only.level_of[states]]
            axis = _around(only.title, places)
            if any(only.names):
                axis = axis._replace(ticks=[(number, only.name(level)) for level, number in enumerate(only.numbers)])
        elif len(states) <= _MOST_LISTED:
            places = np.arange(len(states), dtype=float)
            names = [coordinates.shortened(self.name(state)) for state in states.tolist()]
            axis = Axis(self._title_of_states, len(states) - 0.5, -0.5, list(enumerate(names)))
        else:
            places = states.astype(float)
            axis = _around("Number of the state", places)
        order = np.full(self.n_states, -1, np.int32)
        order[states] = np.arange(len(states))
        return Row(axis, states, places, order, upright=axis.high < axis.low)

    @property
    def _title_of_states(self) -> str:
        titles = self.world.titles.states
        return titles[0] if len(titles) == 1 else "State"

    @cached_property
    def ring(self) -> list[int]:
        """The states, in their order round a graph."""
        assert self.mdp is not None
        outcomes = self.mdp.outcomes
        sources = np.arange(self.n_states).repeat(np.diff(outcomes.indptr[self.mdp.pairs.first]))
        linked = np.zeros((self.n_states, self.n_states), np.bool_)
        linked[sources[outcomes.probabilities > 0], outcomes.successors[outcomes.probabilities > 0]] = True
        if self.form == "curve":
            return list(np.argsort(self.coordinates[0].level_of % (len(self.coordinates[0]) + 1)).tolist())
        return ring_order(linked, int(self.mdp.start.argmax()))

    def state_of(self, label: object) -> int:
        """The state with this label or, in a world that has no model, this observation."""
        if self.mdp is not None:
            return self.mdp.state_index(label)
        if not self.indexer.is_single(label):
            raise InputError(f"{label!r} is not one observation of {self.indexer.space}.")
        return self.indexer.one(label)


def _labels_of(mdp: MDP) -> Sequence[Hashable]:
    """A model that only numbers its states may know the observations that they stand for."""
    if mdp.state_labels == range(mdp.n_states):
        return mdp.labels.states.keys
    return mdp.state_labels


def _around(title: str, places: Array) -> Axis:
    low, high = (float(places[0]), float(places[-1])) if len(places) else (0.0, 0.0)
    margin = _MARGIN * (high - low) or 0.5
    return Axis(title, low - margin, high + margin, whole=not (places % 1).any())


def _field_names(space: spaces.Space[object]) -> list[str]:
    """A Dict's keys, for each of its digits."""
    if not isinstance(space, spaces.Dict):
        return []
    names = []
    for name, part in space.spaces.items():
        count = len(finite.digits(part) or ())
        names += [str(name)] if count == 1 else [f"{name}[{place}]" for place in range(count)]
    return names


def _of_text_map(text_map: TextMap | None) -> Arrangement | None:
    if text_map is None or len(set(map(len, text_map.symbols))) != 1:
        return None
    symbols = np.array(text_map.symbols, str)
    marked = np.argwhere(symbols != ".").tolist()
    signs: Mapping[Place, str] = {(row, column): text_map.symbols[row][column] for row, column in marked}
    meanings = {sign: meaning for sign, meaning in _MEANINGS.items() if sign in symbols}
    return Arrangement(symbols.shape, ~np.isin(symbols, [".", "S"]).ravel(), text_map.arrows, lambda: signs, meanings)
