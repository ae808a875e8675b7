"""The view of a finite world that offers none: diagrams of what the agent knows, beside any picture of its own."""

import math
from functools import partial

import numpy as np
import pygame

from rltoolkit.drawing.backdrop import Backdrop
from rltoolkit.drawing.diagrams import on_surface
from rltoolkit.drawing.diagrams.legends import Listed
from rltoolkit.drawing.diagrams.on_surface import Shown
from rltoolkit.drawing.diagrams.parts import Diagram, Pair
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.view import Button, GivenAxes, View
from rltoolkit.viewer import offers
from rltoolkit.viewer.finite import graphs, trail
from rltoolkit.viewer.finite.gallery import Gallery
from rltoolkit.viewer.finite.steering import Steering
from rltoolkit.viewer.finite.tables import Tables
from rltoolkit.viewer.finite.tiling import tiled
from rltoolkit.viewer.pictures import OwnPicture

_BOTH = "both"
_VALUES = "values"
_POLICY = "policy"
_Q_VALUES = "q-values"
_GRAPH = "graph"
_MAP = "map"
_ARROW_KEYS = {pygame.K_LEFT: "←", pygame.K_DOWN: "↓", pygame.K_RIGHT: "→", pygame.K_UP: "↑"}
_BUTTONS_A_ROW = 3

# Steps a second. Jumps between states are hard to follow any faster.
_FASTEST_RATE = 3
# A map's keys and ticks make it about this much wider for its height.
_KEYS_ASPECT = 1.4


class FiniteView(View):
    turn_based = True
    shows_a_state = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.rate = min(self.rate, _FASTEST_RATE)
        self._picture = OwnPicture(run)
        self._open(Gallery(run.env))

    def _open(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._atlas = atlas = gallery.atlas
        self._steering = None if gallery.slices is None else Steering(gallery, gallery.slices)
        self.layers = (_BOTH, _VALUES, _POLICY, _Q_VALUES, *[_GRAPH] * atlas.has_graph, _MAP)
        self.layer = self._offered_layers()[0]
        self.keys = [*View.keys, ("V  Q", "the next layer; Q-values"), *(self._steering.keys if self._steering else ())]
        if atlas.form == "map":
            self.keys[0] = ("↑ → ↓ ←  or  0-9", "actions, when you play")
        self._backdrop = Backdrop(self.run)
        self._latest_tables = Tables(atlas, self.run.knowledge)
        self._shown: list[Shown | Listed] = []
        self._picture_area: pygame.Rect | None = None

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        states = [self._atlas.indexer.one(step.observation) for step in list(self.run.episode.steps)[-trail.LENGTH :]]
        if states and self._steering is not None:
            self._steering.follow(states[-1])
        chosen = (self.layer, self._gallery.crop, unit, self._picture.exists)
        learned = (self.run.knowledge, self.run.value_range, self._gallery.shown)
        self._backdrop.draw(surface, partial(self._paint, unit=unit), chosen, learned)
        if self._picture_area is not None:
            self._picture.draw(surface, self._picture_area)
            if not self._picture.exists:  # It has just failed.
                self.draw(surface, unit)
        for shown in self._shown:
            trail.draw(surface, shown.place_of, states, self.run.phase, unit)

    @property
    def aspect(self) -> float:
        slices = self._gallery.slices
        if slices is None or self._atlas.form != "map":
            return super().aspect
        rows, columns = map(len, slices.whole)
        return _KEYS_ASPECT * columns / rows

    def own_range(self) -> tuple[float, float] | None:
        return self._tables().own_range

    def choose(self, at: object) -> None:
        (self._steering or self._gallery).choose(at)

    def reveal(self, state: int) -> None:
        if self._steering is not None:
            self._steering.reveal(state)

    def choose_axes(self, axes: GivenAxes) -> None:
        if axes is not None:
            self._open(Gallery(self.run.env, axes))

    def state_at(self, pixel: Pair) -> int | None:
        return next((state for shown in self._shown if (state := shown.state_at(pixel)) is not None), None)

    def place_of(self, state: int) -> pygame.Rect | None:
        if not 0 <= state < self._atlas.n_states:
            return None
        return next((place for shown in self._shown if (place := shown.place_of(state)) is not None), None)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        if self._steering is None or event.type not in (pygame.MOUSEWHEEL, pygame.MOUSEMOTION):
            return
        for panel in (shown.rect for shown in self._shown if shown.rect.collidepoint(event.pos)):
            if event.type == pygame.MOUSEWHEEL:
                self._steering.zoom(panel, event.pos, event.y)
            elif any(event.buttons):
                self._steering.pan(panel, event.rel)

    def buttons(self) -> list[list[Button]]:
        names = self._offered_layers()
        layers = [Button(self._called(name), partial(self._show, name), lit=name == self.layer) for name in names]
        each = math.ceil(len(layers) / math.ceil(len(layers) / _BUTTONS_A_ROW))
        rows = [layers[first : first + each] for first in range(0, len(layers), each)]
        return rows + (self._steering.buttons() if self._steering else [])

    def facts(self) -> list[tuple[str, str]]:
        steps = self.run.episode.steps
        state = action = "–"
        if steps:
            state = self._atlas.name(self._atlas.indexer.one(steps[-1].observation))
        if steps and steps[-1].action is not None:
            numbers = offers.action_numbers(self.run.env, steps[-1].action)
            action = str(np.round(numbers, 2))
            if numbers.ndim == 0 and len(self._atlas.listed_actions):
                action = self._atlas.actions().names[int(numbers - self._atlas.listed_actions[0])]
        return [("State", state), ("Last action", action)]

    def action_for(self, key: int) -> object:
        plane = self._atlas.plane
        if plane is None or not plane.glyphs or key not in _ARROW_KEYS or self._atlas.listed_actions.ndim > 1:
            return super().action_for(key)
        if _ARROW_KEYS[key] not in plane.glyphs:
            return None
        return int(self._atlas.listed_actions[plane.glyphs.index(_ARROW_KEYS[key])])

    def _offered_layers(self) -> list[str]:
        """Those that differ from each other in this world."""
        form = self._atlas.form
        same = {_BOTH: form in ("map", "graph"), _GRAPH: form == "graph", _MAP: not self._picture.exists}
        return [name for name in self.layers if not same.get(name)]

    @staticmethod
    def _called(layer: str) -> str:
        if layer == _MAP:
            return "Picture"
        return layer.capitalize()

    def _show(self, layer: str) -> None:
        self.layer = layer

    def _press(self, key: int) -> None:
        names = self._offered_layers()
        if key == pygame.K_v and self.layer in names:
            self._show(names[(names.index(self.layer) + 1) % len(names)])
        elif key == pygame.K_q and self.layer != _Q_VALUES:
            self._show(_Q_VALUES)
        elif key in (pygame.K_v, pygame.K_q):
            self._show(names[0])
        elif self._steering is not None:
            self._steering.press(key)

    def _tables(self) -> Tables:
        if self._latest_tables.knowledge is not self.run.knowledge:
            self._latest_tables = Tables(self._atlas, self.run.knowledge)
        return self._latest_tables

    def _paint(self, surface: pygame.Surface, unit: float) -> None:
        tables = self._tables()
        tables.shared_range = self.run.value_range
        diagrams = self._diagrams(tables)
        is_same_map = self._atlas.arrangement is not None and self._atlas.form == "map"
        tiles = tiled(surface.get_rect(), diagrams, self._picture.exists and not is_same_map, unit)
        self._picture_area = tiles.picture
        if tiles.is_cramped:
            diagrams = [diagram.abridged() for diagram in diagrams]
        self._shown = on_surface.paint(surface, list(zip(tiles.diagrams, diagrams, strict=False)), tiles.unit)

    def _diagrams(self, tables: Tables) -> list[Diagram]:
        """For the layer or, if the agent lacks what that shows, for what it has. With none, the picture has it all."""
        gallery = self._gallery
        if self.layer == _MAP or tables.is_empty:
            return [] if self._picture.exists else [gallery.bare()]
        if self.layer == _GRAPH:
            return [(graphs.policy if tables.values is None else graphs.values)(self._atlas, tables)]
        if self.layer == _Q_VALUES and tables.q is not None:
            return [gallery.q_values(tables)]
        if tables.values is None or (self.layer == _POLICY and tables.policy is not None):
            return [gallery.policy(tables)]
        has_choices = tables.policy is not None and len(tables.actions.names) > 1
        if self.layer == _BOTH and has_choices and _BOTH in self._offered_layers():
            return [gallery.values(tables), gallery.policy(tables)]
        return [gallery.values(tables)]
