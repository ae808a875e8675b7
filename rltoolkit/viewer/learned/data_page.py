"""The steps that a model is learned from, and how well it explains them."""

import functools
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.drawing import axes, captions, lettering, shapes, style
from rltoolkit.drawing.axes import Axis, Plot
from rltoolkit.drawing.run import Knowledge
from rltoolkit.drawing.style import Colour
from rltoolkit.learning import fence
from rltoolkit.learning.forecasting import next_states, observations_of
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.simulator import Simulator, wrapped
from rltoolkit.simulation.transitions import Transitions
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject
from rltoolkit.viewer.learned import strips

# Of more steps than this, an even sample is drawn.
_MOST_DOTS = 2500
_STEP = style.mix(style.MUTED, style.WHITE, 0.25)
_KEY = ((_STEP, "a step"), (style.RED, "an end"), (style.BLUE, "this episode"))
# Pixels, at a `unit` of 1.
_DOT_RADIUS = 2.2
_END_RADIUS = 3.5
_NOW_RADIUS = 5
_SMALLEST_HALF = 150
_OPACITY = 170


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
        self._cloud = functools.lru_cache(maxsize=1)(self._painted_cloud)
        self._fit = functools.lru_cache(maxsize=1)(self._painted_fit)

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
        area = captions.heading(surface, area, _heading(knowledge.data), unit)
        area = captions.key(surface, area, _KEY, unit)
        states = self.subject.trajectory.states
        changes = wrapped(np.diff(states, axis=0, prepend=np.nan), self.subject.coordinates.angles)
        live = self._points(states, changes)
        seen = np.concatenate([self._seen(knowledge), live])
        x, y = (strips.spanning(title, column) for title, column in zip(self._titles(), seen.T, strict=True))
        plot = axes.draw(surface, area, x, y, unit)
        surface.blit(self._cloud(knowledge, plot.rect.size, x, y, unit), plot.rect)
        live = live[np.isfinite(live).all(axis=1)]
        _scatter(surface, plot, live, style.BLUE, _DOT_RADIUS * unit)
        _scatter(surface, plot, live[-1:], style.BLUE, _NOW_RADIUS * unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        knowledge = self.subject.run.knowledge
        if knowledge.data is None or knowledge.learned is None:
            return False
        surface.blit(self._fit(knowledge, self.subject.axes, area.size, unit), area)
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

    def _painted_cloud(
        self, knowledge: Knowledge, size: tuple[int, int], x: Axis, y: Axis, unit: float
    ) -> pygame.Surface:
        picture = _blank(size)
        sample = self._sample(knowledge)
        if sample is not None:
            plot = Plot(picture.get_rect(), x, y)
            points = self._seen(knowledge)
            _scatter(picture, plot, points, _STEP, _DOT_RADIUS * unit)
            _scatter(picture, plot, points[sample.terminated], style.RED, _END_RADIUS * unit)
        return picture

    def _painted_fit(
        self, knowledge: Knowledge, chosen: tuple[int, ...], size: tuple[int, int], unit: float
    ) -> pygame.Surface:
        """The model's change against the real one. A perfect model puts every step on the diagonal."""
        sample = self._sample(knowledge)
        assert sample is not None
        picture = _blank(size)
        area = captions.statement(picture, picture.get_rect(), "The fit: each step's change", unit)
        cells = _halves(area, unit) if len(chosen) > 1 else [area]
        for axis, cell in zip(chosen[-len(cells) :], cells, strict=True):
            real = sample.changes[:, axis]
            fitted = sample.fitted_changes[:, axis]
            error = lettering.number(float(np.sqrt(np.mean(np.square(real - fitted)))), 2)
            name = self.subject.coordinates.names[axis]
            cell = captions.statement(picture, cell, f"{name}, to ±{error}", unit)
            both = strips.spanning("real", real, fitted)
            plot = axes.draw(picture, cell, both, both._replace(title="model"), unit)
            pygame.draw.aaline(picture, style.PINK, plot.rect.bottomleft, plot.rect.topright)
            _scatter(picture, plot, np.column_stack([real, fitted]), _STEP, _DOT_RADIUS * unit)
        return picture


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


def _blank(size: tuple[int, int]) -> pygame.Surface:
    picture = pygame.Surface(size)
    picture.fill(style.WHITE)
    return picture


def _scatter(surface: pygame.Surface, plot: Plot, points: Floats, colour: Colour, radius: float) -> None:
    """(n, 2) points, as dots through which others show."""
    dot = _dot(colour, radius)
    corners = (plot.pixels(*points.T) - (dot.get_width() - 1) / 2).round().tolist()
    surface.fblits([(dot, corner) for corner in corners])


@functools.lru_cache(maxsize=16)
def _dot(colour: Colour, radius: float) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        pygame.draw.ellipse(large, (*colour, _OPACITY), large.get_rect())

    return shapes.sprite(2 * radius, 2 * radius, paint, colour)
