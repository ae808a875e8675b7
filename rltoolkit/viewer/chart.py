"""The panel's one chart, with a line for each agent."""

from collections.abc import Sequence

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import charts, style
from rltoolkit.drawing.cached import CachedPicture
from rltoolkit.drawing.charts import Series
from rltoolkit.drawing.style import Colour
from rltoolkit.viewer.lane import Lane

_COLOURS = (*style.SERIES, style.INK, style.MUTED)
_NO_POINTS = np.empty((0, 2))


def colour_of(index: int) -> Colour:
    """Of the lane in this place."""
    return _COLOURS[index % len(_COLOURS)]


class Chart:
    """Its picture is kept until a line changes."""

    def __init__(self) -> None:
        self._picture: CachedPicture[None] = CachedPicture()

    def draw(self, surface: pygame.Surface, area: pygame.Rect, lanes: Sequence[Lane], unit: float) -> None:
        if min(area.size) > 0:
            key = (unit, [_standing(lane) for lane in lanes])
            self._picture.draw(surface, area, key, lambda picture: _paint(picture, lanes, unit))


def _standing(lane: Lane) -> object:
    """Changes whenever one of the lane's lines does."""
    frame = lane.frame
    return lane.timeline, frame.training, frame.residuals, frame.returns, _training_returns(lane)[-1:].tolist()


def _paint(surface: pygame.Surface, lanes: Sequence[Lane], unit: float) -> None:
    """The most telling thing that any lane has: how it learned, how it converged, or else how it played."""
    area = surface.get_rect()
    if any(len(_training_returns(lane)) or (lane.training and lane.episode.steps) for lane in lanes):
        lines = [Series(_training_returns(lane), colour_of(index), _level(lane)) for index, lane in enumerate(lanes)]
        charts.curves(surface, area, "Return in training", "step", lines, unit)
    elif any(len(lane.residuals) > 1 or (lane.residuals and lane.training) for lane in lanes):
        lines = [Series(_numbered(lane.residuals), colour_of(index)) for index, lane in enumerate(lanes)]
        charts.curves(surface, area, "Largest change in value", "iteration", lines, unit, log=True)
    else:
        lines = [Series(_numbered(lane.returns), colour_of(index)) for index, lane in enumerate(lanes)]
        charts.curves(surface, area, "Return", "episode", lines, unit)


def _training_returns(lane: Lane) -> Floats:
    if lane.progress is None:
        return _NO_POINTS
    return lane.progress.episodes


def _level(lane: Lane) -> float | None:
    """An agent that had no training episodes is shown by what it has earned since."""
    if len(_training_returns(lane)) or not lane.returns:
        return None
    return float(np.mean(lane.returns))


def _numbered(values: list[float]) -> Floats:
    return np.column_stack([np.arange(1, len(values) + 1), values])
