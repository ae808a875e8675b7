"""How a planner came by its values: the regressions of a fitted iteration, and the sweeps over a grid."""

from dataclasses import replace
from functools import partial

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import captions
from rltoolkit.planning.discretization import Interpolated
from rltoolkit.planning.working import FittedIteration, GridSweep, iterate_of
from rltoolkit.viewer.continuous import asking, fits, grids, surveys
from rltoolkit.viewer.continuous.asking import Question
from rltoolkit.viewer.continuous.background import Job
from rltoolkit.viewer.continuous.chart_page import ChartPage, tiles
from rltoolkit.viewer.continuous.page import Rank
from rltoolkit.viewer.continuous.plane import Plane
from rltoolkit.viewer.continuous.subject import Subject
from rltoolkit.viewer.continuous.surveys import Answer, Survey

# The fit's three charts.
_SURFACE, _RESIDUALS, _AGAINST = range(3)
# Where the residuals go under the surface, that has this share of the height.
_SURFACE_SHARE = 0.6


class FitPage(ChartPage):
    name = "fit"
    title = "Fit"
    lacking = "There is no fit to show. Watch fitted-value-iteration with features of your choice, or fitted-q."

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._states: Floats | None = None
        self._box = np.empty(0)

    def rank(self) -> Rank:
        if self._step() is None:
            return Rank.NOTHING
        if self.subject.run.training:
            return Rank.URGENT
        return Rank.SOME

    def plane(self) -> Plane:
        """Over the sampled states."""
        step = self._step()
        assert step is not None
        if step.states is not self._states:
            self._states = step.states
            states = self._in_coordinates(step).states
            self._box = np.array([states.min(axis=0), states.max(axis=0)])
        return self.subject.plane(self._box)

    def job(self, plane: Plane) -> Job[Answer]:
        step = self._step()
        assert step is not None
        coordinates = self.subject.coordinates
        meaning = asking.meaning_of(self.subject.run.knowledge.agent)

        def work() -> Survey:
            converted = self._in_coordinates(step)
            charting = partial(fits.fit_charts, step=converted, plane=plane, coordinates=coordinates, meaning=meaning)
            return surveys.survey(Question(lambda: converted.value), plane, charting, with_draft=False)

        return work

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        area = _under_setup(surface, area, self.subject, unit)
        answer = self.answer()
        if isinstance(answer, str):
            captions.message(surface, area, answer, unit)
            return
        places = tiles(area, 2, unit)
        if len(places) > 1 and places[_RESIDUALS].x == area.x:
            gap = places[_RESIDUALS].top - places[_SURFACE].bottom
            places[_SURFACE].height = round(_SURFACE_SHARE * area.height)
            places[_RESIDUALS] = captions.below(area, places[_SURFACE].bottom + gap)
        for index, place in enumerate(places):
            self.draw_chart(surface, place, answer, index, unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        answer = self.answer()
        if isinstance(answer, str):
            return False
        self.draw_chart(surface, area, answer, _AGAINST, unit)
        return True

    def _step(self) -> FittedIteration | None:
        """If its states are this world's, or its observations."""
        step = iterate_of(self.subject.run.knowledge.working)
        coordinates = self.subject.coordinates
        if not isinstance(step, FittedIteration) or not coordinates.can_be_sliced:
            return None
        if step.states.shape[1] not in (len(coordinates), coordinates.observed_size):
            return None
        return step

    def _in_coordinates(self, step: FittedIteration) -> FittedIteration:
        """Fitted Q iteration works on what was observed."""
        observe = self.subject.coordinates.observe
        state_of = self.subject.coordinates.state_of
        is_of_states = step.actions is None and step.states.shape[1] == len(self.subject.coordinates)
        if observe is None or state_of is None or is_of_states:
            return step
        return replace(step, states=state_of(step.states), function=lambda states: step.function(observe(states)))


class GridPage(ChartPage):
    name = "grid"
    title = "Grid"
    companion = "policy"
    lacking = "This agent keeps no values on a grid of these coordinates. Watch discretized."

    def rank(self) -> Rank:
        if self._grid() is None:
            return Rank.NOTHING
        if self.subject.run.training and self._sweep() is not None:
            return Rank.URGENT
        return Rank.SOME

    def plane(self) -> Plane:
        grid = self._grid()
        assert grid is not None
        return self.subject.plane(grids.box_of(grid.lattice))

    def job(self, plane: Plane) -> Job[Answer]:
        grid = self._grid()
        assert grid is not None
        title = _sweep_title(self._sweep())
        knowledge = self.subject.run.knowledge
        meaning = asking.meaning_of(knowledge.agent)

        def work() -> Survey:
            untried = asking.untried_cells(knowledge)
            shown = grid if untried is None else replace(grid, table=np.where(untried, np.nan, grid.table))
            yield [grids.grid_chart(shown, title, plane, self.subject.coordinates, meaning)]

        return work

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        super().draw(surface, _under_setup(surface, area, self.subject, unit), unit)

    def _grid(self) -> Interpolated | None:
        return asking.grid_of(self.subject.run.knowledge, self.subject.coordinates)

    def _sweep(self) -> GridSweep | None:
        step = iterate_of(self.subject.run.knowledge.working)
        return step if isinstance(step, GridSweep) else None


def _sweep_title(sweep: GridSweep | None) -> str:
    if sweep is None:
        return "A value for each finite state"
    if sweep.number is None:
        return "The grid's values, solved exactly"
    return f"Sweep {sweep.number:,}: V ← max over a of [R + γ P V]"


def _under_setup(surface: pygame.Surface, area: pygame.Rect, subject: Subject, unit: float) -> pygame.Rect:
    """Say which of a search's set-ups this is. Returns the room that is left."""
    step = iterate_of(subject.run.knowledge.working)
    if step is None or not step.setup:
        return area
    return captions.note(surface, area, f"Set-up: {step.setup}.", unit)
