"""Diagrams of states with two or more coordinates: maps with arrows, and heat maps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Scale
from rltoolkit.drawing.diagrams.cells import EMPTY, Cells
from rltoolkit.drawing.diagrams.heat_map import Arrows, HeatMap
from rltoolkit.drawing.diagrams.parts import Diagram, Entry, colour_of
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.viewer.finite import keys
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.slices import MOST_PANELS, NO_STATE, Crop, Slices
from rltoolkit.viewer.finite.tables import Tables

# The width over the height of a heat map whose cells may be stretched, and the most for one whose cells are square.
_ASPECTS = (0.8, 1.6)
_LONGEST_MAP = 12
_STRETCH = 1.7
# A heading has room for the titles of this many coordinates.
_MOST_TITLED = 3
# Under arrows, actions' colours are this much nearer to white, so that goals and holes stand out.
_PALE_UNDER_ARROWS = 0.55
# Whether the legend needs an entry for grey is judged from about this many cells of each panel.
_CELLS_ASKED = 2500


@dataclass(frozen=True, eq=False)
class Planes:
    """The slices that are `shown`, each cut to the `crop`."""

    atlas: Atlas
    slices: Slices
    shown: tuple[int, ...]
    crop: Crop

    def bare(self) -> Diagram:
        return self._diagram("States", self._panels(lambda states: np.full((len(states), 3), style.WHITE, np.uint8)))

    def values(self, tables: Tables) -> Diagram:
        """On a map, with the policy's arrows."""
        values = tables.values
        assert values is not None
        scale = keys.value_scale(tables)
        arrows = self._arrows(tables)
        panels = self._panels(
            lambda states: scale.colours(values[states]), lambda states: keys.written(values[states]), arrows
        )
        legend = [*_arrow_entries(arrows), *keys.odd_values(self.atlas, tables)]
        if any(np.isnan(values[self._sample(cells)]).any() for cells in self._cells):
            legend.append(keys.UNKNOWN)
        return self._diagram(keys.value_heading(tables), panels, scale.bar, legend)

    def policy(self, tables: Tables) -> Diagram:
        arrows = self._arrows(tables)
        actions = tables.actions
        paleness = _PALE_UNDER_ARROWS * (arrows is not None)
        words = None
        if arrows is None and actions.numbers is not None:
            words = partial(keys.action_words, tables)
        legend = actions.legend
        if arrows is not None:
            pairs = zip(_arrow_entries(arrows), actions.palette, strict=True)
            legend = [
                Entry(entry.words, style.mix(colour_of(colour), style.WHITE, paleness)) for entry, colour in pairs
            ]
        if any(tables.undecided(self._sample(cells)).any() for cells in self._cells):
            legend.append(keys.UNDECIDED)
        legend += keys.odd_actions(self.atlas, tables)
        panels = self._panels(partial(keys.action_colours, tables, paleness=paleness), words, arrows)
        return self._diagram(keys.policy_heading(tables), panels, actions.bar, legend)

    def fits_q_values(self, tables: Tables) -> bool:
        return len(self.shown) * len(tables.actions.names) <= MOST_PANELS

    def q_values(self, tables: Tables) -> Diagram:
        """A panel for each action."""
        scale = ValueScale(tables.value_title, *tables.q_range(), tables.sign)

        def panel(title: str, cells: Cells, action: int) -> HeatMap:
            def q(states: Ints) -> Floats:
                return tables.q_of(states)[:, action]

            return HeatMap(
                title, cells, lambda states: scale.colours(q(states)), lambda states: keys.written(q(states))
            )

        panels = [
            panel(" · ".join(filter(None, (name, title))), cells, action)
            for title, cells in zip(self._titles, self._cells, strict=True)
            for action, name in enumerate(tables.actions.names)
        ]
        return self._diagram(keys.value_heading(tables, "Q-values"), panels, scale.bar)

    @cached_property
    def _cells(self) -> list[Cells]:
        return [self.slices.cells(number, self.crop) for number in self.shown]

    @cached_property
    def _varying(self) -> list[bool]:
        """For each of the other coordinates, whether it differs between the panels."""
        return list((np.ptp(self.slices.levels[list(self.shown)], axis=0) > 0).tolist())

    @cached_property
    def _titles(self) -> list[str]:
        """What sets each panel apart. With several coordinates, the heading has their titles."""
        others = [one for one, varies in zip(self.slices.others, self._varying, strict=True) if varies]
        names = [np.compress(self._varying, self.slices.names(number)).tolist() for number in self.shown]
        if len(others) == 1:
            return [f"{others[0].title}: {name}" for [name] in names]
        return [", ".join(levels) for levels in names]

    def _heading(self, kind: str) -> str:
        parts = list(zip(self.slices.others, self.slices.names(self.shown[0]), self._varying, strict=True))
        fixed = [f"{one.title}: {name}" for one, name, varies in parts if not varies]
        if len(fixed) > _MOST_TITLED:
            fixed = [f"the other coordinates at ({', '.join(name for _, name, varies in parts if not varies)})"]
        free = [one.title for one, _, varies in parts if varies]
        if len(free) > 1:
            fixed.append(f"by {', '.join(free)}")
        return "  ·  ".join([kind, *fixed])

    def _panels(
        self,
        colours: Callable[[Ints], Array],
        words: Callable[[Ints], list[str]] | None = None,
        arrows: Arrows | None = None,
    ) -> list[HeatMap]:
        return [HeatMap(*parts, colours, words, arrows) for parts in zip(self._titles, self._cells, strict=True)]

    def _diagram(
        self, kind: str, panels: list[HeatMap], bar: Scale | None = None, legend: list[Entry] | None = None
    ) -> Diagram:
        aspect = len(self.crop.columns) / len(self.crop.rows)
        assert self.atlas.plane is not None
        is_map = self.atlas.form == "map" or not self.atlas.plane.upward
        stretch = 1.0
        if not (is_map and 1 / _LONGEST_MAP <= aspect <= _LONGEST_MAP):
            stretch = _STRETCH
            aspect = float(np.clip(aspect, *_ASPECTS))
        legend = [*(legend or ()), *self._backdrop_entries()]
        return Diagram(self._heading(kind), panels, aspect, bar, legend, stretch, is_map=self.atlas.form == "map")

    def _arrows(self, tables: Tables) -> Arrows | None:
        """There are none where the agent has no preference."""
        assert self.atlas.plane is not None
        glyphs = self.atlas.plane.glyphs
        if tables.policy is None or len(glyphs) != len(tables.actions.names):
            return None
        return Arrows(
            lambda states: tables.taken(states) & ~tables.undecided(states)[:, None], glyphs, tables.actions.names
        )

    def _backdrop_entries(self) -> list[Entry]:
        arrangement = self.atlas.arrangement
        if arrangement is not None and arrangement.signs is not None and self.atlas.form == "map":
            return [Entry(f"{sign} {meaning}") for sign, meaning in arrangement.meanings.items()]
        entries = []
        if any((~cells.live & (cells.items != EMPTY)).any() for cells in self._cells):
            entries.append(Entry("terminal", style.WALL))
        if any((cells.items == EMPTY).any() for cells in self._cells):
            entries.append(Entry("no such state", NO_STATE))
        return entries

    @staticmethod
    def _sample(cells: Cells) -> Ints:
        every = cells.items.size // _CELLS_ASKED + 1
        return np.asarray(cells.items.ravel()[::every][cells.live.ravel()[::every]])


def _arrow_entries(arrows: Arrows | None) -> list[Entry]:
    if arrows is None:
        return []
    return [Entry(f"{glyph} {name}") for glyph, name in zip(arrows.glyphs, arrows.names, strict=True)]
