"""The learned model's forecasts, each with its band, against what then happened."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, captions, lettering, strips, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.parts import Band, Entry, Line, Mark, joined
from rltoolkit.drawing.forecasts import HORIZON, Forecasts, Leg
from rltoolkit.drawing.strips import Strip
from rltoolkit.learning.forecasting import LEVEL
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject, Trajectory

# The steps in sight.
_WINDOW = 3 * HORIZON
_CLOSE_UPS = 2
# Seconds of a frame for forecasting. Those in sight may take many times as long, when steps have come in a rush.
_PATIENCE = 0.003
_BAND = style.mix(style.PINK, style.WHITE, 0.62)
_LEGEND = (Entry("real", style.BLUE), Entry("forecast", style.PINK), Entry(f"{LEVEL:.0%} band", _BAND))
# Pixels, at a `unit` of 1. The forecast is the wider, so that it shows even when it is right.
_REAL_WIDTH = 1.7
_FORECAST_WIDTH = 4.6


class _Legs(NamedTuple):
    """Forecasts, with NaN between: (n,) times, and (n, d) of the rest. Angles go on from the real ones, with no jump.

    `held` is 1 where the band held the truth, and NaN at a forecast's start, since that is where it was told it.
    """

    times: Floats
    centre: Floats
    below: Floats
    above: Floats
    misses: Floats
    held: Floats


@dataclass(frozen=True, eq=False)
class _Window:
    """The steps in sight, and the forecasts of them."""

    time: Axis
    times: Floats
    real: Floats
    legs: _Legs


class ForecastPage(Page):
    name = "forecast"
    title = "Forecast"
    has_axes = True
    lacking = "It has learned no model."

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        coordinates = subject.coordinates
        self._forecasts = Forecasts(coordinates.state_of or np.asarray, coordinates.angles)
        self._window: _Window | None = None

    def rank(self) -> Rank:
        if self.subject.run.knowledge.learned is None:
            return Rank.NOTHING
        return Rank.TELLING

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        unfinished = self._forecasts.is_behind and self._window  # Each is a reason to paint again.
        subject = self.subject
        self.draw_cached(surface, area, self._paint_forecasts, subject.trajectory, subject.axes, unit, also=unfinished)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        if self._window is None or not len(self._window.legs.times):
            return False
        self.draw_cached(surface, area, self._paint_misses, self._window, self.subject.axes, unit)
        return True

    def _paint_forecasts(
        self, picture: pygame.Surface, trajectory: Trajectory, chosen: tuple[int, ...], unit: float
    ) -> None:
        window = self._window = self._read(trajectory)
        area = picture.get_rect()
        area = captions.heading(picture, area, f"Forecasts of {HORIZON} steps, under the real actions", unit)
        area = captions.legend(picture, area, _LEGEND, unit)
        area = captions.note(picture, area, "The band allows for the model's noise, not for its being wrong.", unit)
        coordinates = self.subject.coordinates
        shown = coordinates.first(strips.room(area, unit), chosen)
        rows = [_forecasts(window, axis, coordinates.titles[axis]) for axis in shown]
        strips.draw(picture, area, window.time, rows, unit)

    def _paint_misses(self, picture: pygame.Surface, window: _Window, chosen: tuple[int, ...], unit: float) -> None:
        """The misses alone, since those of a good model are too small to see beside the motion."""
        area = captions.statement(picture, picture.get_rect(), "Close up: real − forecast", unit)
        coordinates = self.subject.coordinates
        shown = coordinates.first(min(strips.room(area, unit), _CLOSE_UPS), chosen)
        rows = [_misses(window.legs, axis, coordinates.titles[axis]) for axis in shown]
        strips.draw(picture, area, window.time, rows, unit)

    def _read(self, trajectory: Trajectory) -> _Window:
        episode = self.subject.run.episode
        coordinates = self.subject.coordinates
        first = max(episode.length - _WINDOW, 0)
        since = first // HORIZON * HORIZON
        is_wanted = trajectory.times >= since
        times = trajectory.times[is_wanted]
        real = coordinates.unwrapped(trajectory.states[is_wanted])
        forecasts = self._forecasts.since(episode, since, math.inf if self.subject.run.is_unhurried else _PATIENCE)
        legs = [_in_sight(leg, times, real, first, coordinates) for leg in forecasts]
        legs = [leg for leg in legs if len(leg.times) > 1]
        none = _Legs(times[:0], real[:0], real[:0], real[:0], real[:0], real[:0])
        all_legs = _Legs(*map(joined, zip(*(legs or [none]), strict=True)))
        in_sight = times >= first
        time = Axis("step", first, first + _WINDOW, whole=True)
        return _Window(time, times[in_sight], real[in_sight], all_legs)


def _in_sight(leg: Leg, times: Floats, real: Floats, first: int, coordinates: Coordinates) -> _Legs:
    """Its part from step `first` on."""
    band = leg.band
    row = leg.start - int(times[0])
    rows = slice(row, row + len(band.centre))
    centre = coordinates.unwrapped(band.centre, near=real[row])
    misses = band.misses(real[rows], coordinates.angles)
    held = band.holds(misses).astype(float)
    held[0] = np.nan
    whole = [times[rows], centre, band.below, band.above, misses, held]
    return _Legs(*(column[max(first - leg.start, 0) :] for column in whole))


def _forecasts(window: _Window, axis: int, title: str) -> Strip:
    """A forecast that runs off is followed only by the range of what happened, or the band's usual width."""
    legs = window.legs
    real = window.real[:, axis]
    centre = legs.centre[:, axis]
    band = Band(legs.times, centre + legs.below[:, axis], centre + legs.above[:, axis], _BAND)
    low, high = style.value_range(real)
    widths = band.highs - band.lows
    widths = widths[np.isfinite(widths)]
    reach = max(high - low, float(np.median(widths)) if len(widths) else 0)
    near = np.clip([band.lows, band.highs], low - reach, high + reach)
    forecast = Line(legs.times, centre, style.PINK, _FORECAST_WIDTH)
    marks: list[Mark] = [band, forecast, Line(window.times, real, style.BLUE, _REAL_WIDTH)]
    return Strip(axes.spanning(title, real, near), marks, _coverage(legs, axis))


def _misses(legs: _Legs, axis: int, title: str) -> Strip:
    band = Band(legs.times, legs.below[:, axis], legs.above[:, axis], _BAND)
    line = Line(legs.times, legs.misses[:, axis], style.BLUE, _REAL_WIDTH)
    reach = np.abs([band.lows, band.highs, line.ys])
    return Strip(axes.spanning(title, -reach, reach), [band, line])


def _coverage(legs: _Legs, axis: int) -> list[str]:
    if not len(legs.times):
        return []
    _, worst = style.value_range(np.abs(legs.misses[:, axis]))
    return [f"{np.nanmean(legs.held[:, axis]):.0%} in band", f"off by up to {lettering.number(worst, 2)}"]
