"""The learned model's forecasts, each with its band, against what then happened."""

import itertools
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.drawing import axes, captions, lettering, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.forecasts import HORIZON, Forecasts, Leg
from rltoolkit.learning.forecasting import LEVEL
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject, Trajectory
from rltoolkit.viewer.learned import strips
from rltoolkit.viewer.learned.strips import Strip

# The steps in sight.
_WINDOW = 3 * HORIZON
_CLOSE_UPS = 2
_BAND = style.mix(style.PINK, style.WHITE, 0.62)
_KEY = ((style.BLUE, "real"), (style.PINK, "forecast"), (_BAND, f"{LEVEL:.0%} band"))
# Pixels, at a `unit` of 1. The forecast is the wider, so that it shows even when it is right.
_REAL_WIDTH = 1.7
_FORECAST_WIDTH = 4.6


class _Legs(NamedTuple):
    """Forecasts, end to end: (n,) times, and (n, d) of the rest. Angles go on from the real ones, without a jump."""

    times: Floats
    centre: Floats
    below: Floats
    above: Floats
    misses: Floats
    held: Bools


class _Window(NamedTuple):
    """The steps in sight, and the forecasts of them. `pieces` are the rows of each of those."""

    time: Axis
    times: Floats
    real: Floats
    legs: _Legs
    pieces: list[slice]


class ForecastPage(Page):
    name = "forecast"
    title = "Forecast"
    has_axes = True
    lacking = "It has learned no model."

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        coordinates = subject.coordinates
        self._forecasts = Forecasts(coordinates.state_of or np.asarray, coordinates.angles)
        self._kept: tuple[Trajectory, _Window] | None = None

    def rank(self) -> Rank:
        if self.subject.run.knowledge.learned is None:
            return Rank.NOTHING
        return Rank.TELLING

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        window = self._window()
        legs = window.legs
        area = captions.heading(surface, area, f"Forecasts of {HORIZON} steps, under the real actions", unit)
        area = captions.key(surface, area, _KEY, unit)
        area = captions.note(surface, area, "The band allows for the model's noise, not for its being wrong.", unit)
        shown = strips.charted(self.subject, strips.room(area, unit))
        rows = [Strip(self._axis(window, axis), _coverage(window, axis)) for axis in shown]
        for axis, plot in zip(shown, strips.draw(surface, area, window.time, rows, unit), strict=True):
            centre = legs.centre[:, axis]
            sides = (centre + legs.below[:, axis], centre + legs.above[:, axis])
            strips.fill(surface, plot, legs.times, sides, _BAND, window.pieces)
            strips.line(surface, plot, legs.times, centre, style.PINK, _FORECAST_WIDTH * unit, window.pieces)
            strips.line(surface, plot, window.times, window.real[:, axis], style.BLUE, _REAL_WIDTH * unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        """The misses alone, since those of a good model are too small to see beside the motion."""
        window = self._window()
        legs = window.legs
        if not window.pieces:
            return False
        area = captions.statement(surface, area, "Close up: real − forecast", unit)
        shown = strips.charted(self.subject, min(strips.room(area, unit), _CLOSE_UPS))
        rows = [Strip(self._close_axis(window, axis)) for axis in shown]
        for axis, plot in zip(shown, strips.draw(surface, area, window.time, rows, unit), strict=True):
            strips.fill(surface, plot, legs.times, (legs.below[:, axis], legs.above[:, axis]), _BAND, window.pieces)
            strips.line(surface, plot, legs.times, legs.misses[:, axis], style.BLUE, _REAL_WIDTH * unit, window.pieces)
        return True

    def _window(self) -> _Window:
        trajectory = self.subject.trajectory
        if self._kept is None or self._kept[0] is not trajectory:
            self._kept = (trajectory, self._read(trajectory))
        return self._kept[1]

    def _read(self, trajectory: Trajectory) -> _Window:
        episode = self.subject.run.episode
        angles = self.subject.coordinates.angles
        first = max(episode.length - _WINDOW, 0)
        since = first // HORIZON * HORIZON
        is_wanted = trajectory.times >= since
        times = trajectory.times[is_wanted]
        real = strips.unwrapped(trajectory.states[is_wanted], angles)
        legs = [_in_sight(leg, times, real, first, angles) for leg in self._forecasts.since(episode, since)]
        legs = [leg for leg in legs if len(leg.times) > 1]
        none = _Legs(times[:0], real[:0], real[:0], real[:0], real[:0], real[:0] > 0)
        joined = _Legs(*map(np.concatenate, zip(none, *legs, strict=True)))
        edges = itertools.accumulate((len(leg.times) for leg in legs), initial=0)
        pieces = [slice(start, end) for start, end in itertools.pairwise(edges)]
        in_sight = times >= first
        time = Axis("step", first, first + _WINDOW, whole=True)
        return _Window(time, times[in_sight], real[in_sight], joined, pieces)

    def _axis(self, window: _Window, axis: int) -> Axis:
        """A forecast that runs off is followed only by the range of what happened, or the band's usual width."""
        real = window.real[:, axis]
        low, high = style.value_range(real)
        legs = window.legs
        widths = legs.above[:, axis] - legs.below[:, axis]
        reach = max(high - low, float(np.median(widths)) if len(widths) else 0)
        near = [(legs.centre + side)[:, axis].clip(low - reach, high + reach) for side in (legs.below, legs.above)]
        return strips.spanning(self.subject.coordinates.titles[axis], real, *near)

    def _close_axis(self, window: _Window, axis: int) -> Axis:
        legs = window.legs
        reach = max(np.abs(rows[:, axis]).max() for rows in (legs.below, legs.above, legs.misses))
        return Axis(self.subject.coordinates.titles[axis], *axes.rounded_range(-reach, reach))


def _in_sight(leg: Leg, times: Floats, real: Floats, first: int, angles: tuple[int, ...]) -> _Legs:
    """Its part from step `first` on."""
    band = leg.band
    row = leg.start - int(times[0])
    rows = slice(row, row + len(band.centre))
    centre = strips.unwrapped(band.centre, angles, near=real[row])
    misses = band.misses(real[rows], angles)
    whole: list[Array] = [times[rows], centre, band.below, band.above, misses, band.holds(misses)]
    return _Legs(*(column[max(first - leg.start, 0) :] for column in whole))


def _coverage(window: _Window, axis: int) -> list[str]:
    """A forecast's first row is not counted, since that is where it was told the truth."""
    if not window.pieces:
        return []
    held = np.delete(window.legs.held[:, axis], [piece.start for piece in window.pieces])
    worst = np.abs(window.legs.misses[:, axis]).max()
    return [f"{held.mean():.0%} in band", f"off by up to {lettering.number(worst, 2)}"]
