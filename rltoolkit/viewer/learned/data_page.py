"""The steps that a model is learned from, and how well it explains them."""

import functools
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.drawing import axes, captions, lettering, style
from rltoolkit.drawing.axes import Axis, Plot
from rltoolkit.drawing.diagrams import marks
from rltoolkit.drawing.diagrams.field import Samples, parity_chart
from rltoolkit.drawing.diagrams.parts import Entry, Markers
from rltoolkit.drawing.run import Knowledge
from rltoolkit.learning import fence
from rltoolkit.learning.forecasting import next_states, observations_of
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.simulator import Simulator, wrapped
from rltoolkit.simulation.transitions import Transitions
from rltoolkit.viewer.continuous import canvas
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject

# Of more steps than this, an even sample is drawn.
_MOST_DOTS = 2500
_STEP = style.mix(style.MUTED, style.WHITE, 0.25)
_LEGEND = (Entry("a step", _STEP), Entry("an end", style.RED), Entry("this episode", style.BLUE))
_OPACITY = 0.67
# Pixels, at a `unit` of 1.
_DOT = 4.4
_END_DOT = 7
_NOW_DOT = 10
_SMALLEST_HALF = 150


class _Sample(NamedTuple):
    """Some of the steps, in the view's coordinates: (n, d) each, and (n,) whether the episode ended there."""

    states: Floats
    changes: Floats
    fitted_changes: Floats
    terminated: Bools


class DataPage(Page):
    name = "data"
    title = "Data"
    has_axes = True
    lacking = "It keeps no data for a model."

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._sample = functools.lru_cache(maxsize=1)(self._sampled)

    def rank(self) -> Rank:
        run = self.subject.run
        steps = run.episode.steps
        is_learning = run.training and bool(steps) and steps[-1].decision is not None
        if run.knowledge.data is None and not is_learning:
            return Rank.NOTHING
        if run.training and not run.knowledge.looks_ahead:
            return Rank.URGENT
        return Rank.SOME

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        knowledge = self.subject.run.knowledge
        states = self.subject.trajectory.states
        changes = wrapped(np.diff(states, axis=0, prepend=np.nan), self.subject.coordinates.angles)
        live = self._points(states, changes)
        seen = np.concatenate([self._seen(knowledge), live])
        x, y = (axes.spanning(title, column) for title, column in zip(self._titles(), seen.T, strict=True))
        plot = self.draw_cached(surface, area, self._paint_data, knowledge, x, y, unit)
        dots = [Markers.at(live, style.BLUE, _DOT, _OPACITY), Markers.at(live[-1:], style.BLUE, _NOW_DOT, _OPACITY)]
        marks.paint(surface, plot._replace(rect=plot.rect.move(area.topleft)), dots, unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        knowledge = self.subject.run.knowledge
        if knowledge.data is None or knowledge.learned is None:
            return False
        self.draw_cached(surface, area, self._paint_fit, knowledge, self.subject.axes, unit)
        return True

    def _titles(self) -> list[str]:
        coordinates = self.subject.coordinates
        titles = [coordinates.titles[axis] for axis in self.subject.axes]
        if len(titles) == 1:
            titles.append(f"change of {titles[0]}")
        return titles

    def _points(self, next_states: Floats, changes: Floats) -> Floats:
        """(n, 2): where each step led or, with one coordinate, where it began and how far it went."""
        chosen = list(self.subject.axes)
        if len(chosen) == 1:
            return np.hstack([next_states - changes, changes])
        return next_states[:, chosen]

    def _seen(self, knowledge: Knowledge) -> Floats:
        sample = self._sample(knowledge)
        if sample is None:
            return np.empty((0, 2))
        return self._points(sample.states, sample.changes)

    def _sampled(self, knowledge: Knowledge) -> _Sample | None:
        data = knowledge.data
        if data is None or knowledge.learned is None:
            return None
        coordinates = self.subject.coordinates
        describe = coordinates.state_of or np.asarray
        rows = slice(None, None, 1 + len(data) // _MOST_DOTS)
        before = describe(data.states[rows])
        after = describe(data.next_states[rows])
        fitted = describe(_fitted_observations(knowledge.learned, data, rows))
        changes, fitted_changes = (wrapped(states - before, coordinates.angles) for states in (after, fitted))
        return _Sample(after, changes, fitted_changes, data.terminated[rows])

    def _paint_data(self, picture: pygame.Surface, knowledge: Knowledge, x: Axis, y: Axis, unit: float) -> Plot:
        area = captions.heading(picture, picture.get_rect(), _heading(knowledge.data), unit)
        area = captions.legend(picture, area, _LEGEND, unit)
        plot = axes.draw(picture, area, x, y, unit)
        sample = self._sample(knowledge)
        if sample is not None:
            points = self._seen(knowledge)
            ends = Markers.at(points[sample.terminated], style.RED, _END_DOT, _OPACITY)
            marks.paint(picture, plot, [Markers.at(points, _STEP, _DOT, _OPACITY), ends], unit)
        return plot

    def _paint_fit(self, picture: pygame.Surface, knowledge: Knowledge, chosen: tuple[int, ...], unit: float) -> None:
        """The model's change against the real one. A perfect model puts every step on the diagonal."""
        sample = self._sample(knowledge)
        assert sample is not None
        area = captions.statement(picture, picture.get_rect(), "The fit: each step's change", unit)
        cells = _halves(area, unit) if len(chosen) > 1 else [area]
        for axis, cell in zip(chosen[-len(cells) :], cells, strict=True):
            real = sample.changes[:, axis]
            fitted = sample.fitted_changes[:, axis]
            error = lettering.number(float(np.sqrt(np.mean(np.square(real - fitted)))), 2)
            name = self.subject.coordinates.names[axis]
            cell = captions.statement(picture, cell, f"{name}, to ±{error}", unit)
            canvas.paint(picture, cell, parity_chart("", "real", "model", Samples(real, fitted)), unit)


def _heading(data: Transitions | None) -> str:
    if data is None:
        return "Gathering the first steps, at random"
    episodes = int(data.episodes[-1]) + 1
    return f"The model's data: {len(data):,} steps in {episodes:,} episode{'s' * (episodes > 1)}"


def _fitted_observations(model: Simulator, data: Transitions, rows: slice) -> Floats:
    """What the model expects after each of some steps."""
    states = fence.states_seen(model, data)[: len(data)]
    return observations_of(model, next_states(model, states[rows], data.actions[rows], calm_generator()))


def _halves(area: pygame.Rect, unit: float) -> list[pygame.Rect]:
    """Across its longer side; or all of it, if those would be too small."""
    if max(area.size) < 2 * _SMALLEST_HALF * unit:
        return [area]
    if area.width > area.height:
        half = pygame.Rect(area.topleft, (area.width // 2, area.height))
        return [half, half.move(half.width, 0)]
    half = pygame.Rect(area.topleft, (area.width, area.height // 2))
    return [half, half.move(0, half.height)]
