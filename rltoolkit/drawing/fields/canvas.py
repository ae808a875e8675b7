"""A chart in pygame. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.axes import Plot
from rltoolkit.drawing.fields import painting
from rltoolkit.drawing.fields.chart import Chart

_CURSOR = ((style.INK, 7), (style.AMBER, 5))
_START = ((style.INK, 4), (style.WHITE, 2.5))
# A path that is longer than this many times a plot's width and height would hide it, so only its end is bold.
_LONGEST_BOLD = 4
_LATEST_STEPS = 20
_READING_PADDING = (12, 8)
_READING_ABOVE = 10
_DIGITS = 3


class Look(NamedTuple):
    """A chart as it is to be painted. `ends` take the place of those of its own colour scale."""

    chart: Chart
    ends: tuple[float, float] | None
    with_note: bool
    size: tuple[int, int]
    unit: float


class Canvas:
    """Keeps the picture of the last chart that it painted, and draws on top of that what moves."""

    def __init__(self) -> None:
        self.look: Look | None = None
        self._picture = pygame.Surface((0, 0))
        self._inner: Plot | None = None
        self._plot: Plot | None = None

    @property
    def chart(self) -> Chart:
        assert self.look is not None
        return self.look.chart

    def fits(self, area: pygame.Rect) -> bool:
        return self._picture.get_size() == area.size

    def paint(self, look: Look, like: pygame.Surface) -> None:
        """In the format of the surface that it will be drawn on."""
        chart = look.chart
        if look.ends is not None and chart.scale is not None:
            chart = replace(chart, scale=replace(chart.scale, low=look.ends[0], high=look.ends[1]))
        if not look.with_note:
            chart = replace(chart, note="")
        self._picture = pygame.Surface(look.size, 0, like)
        self._inner = painting.paint(self._picture, chart, look.unit)
        self.look = look

    def draw(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        self._plot = self._inner and self._inner._replace(rect=self._inner.rect.move(area.topleft))
        surface.blit(self._picture, area)

    def draw_path(self, surface: pygame.Surface, pieces: list[Floats], unit: float) -> None:
        """Runs of (n, 2) points, with a ring at the first and a disc at the last."""
        plot = self._plot
        if plot is None or not pieces:
            return
        paths = [plot.pixels(*piece.T).clip(-painting.FARTHEST, painting.FARTHEST) for piece in pieces]
        with painting.clipped(surface, plot.rect):
            length = sum(float(np.abs(np.diff(path, axis=0)).sum()) for path in paths)
            bold = paths
            if length > _LONGEST_BOLD * sum(plot.rect.size):
                bold = [paths[-1][-_LATEST_STEPS:]]
                for path in paths:
                    painting.line(surface, style.MUTED, path, painting.THIN)
            for path in bold:
                painting.line(surface, style.INK, path)
        with painting.clipped(surface, plot.rect.inflate(*[2 * _CURSOR[0][1] * unit] * 2)):
            for rings, pixel in ((_START, paths[0][0]), (_CURSOR, paths[-1][-1])):
                for colour, radius in rings:
                    shapes.disc(surface, colour, pixel, radius * unit)

    def draw_reading(self, surface: pygame.Surface, pointer: tuple[float, float] | None, unit: float) -> None:
        """The value under the pointer."""
        plot = self._plot
        chart = self.chart
        if plot is None or pointer is None or not plot.rect.collidepoint(pointer):
            return
        if chart.field is None or chart.scale is None:
            return
        point = plot.point(pointer)[: len(chart.field.edges)]
        value = chart.field.value_at(point)
        words = lettering.number(value, _DIGITS + 1)
        if chart.scale.names and 0 <= value < len(chart.scale.names):
            words = chart.scale.names[int(value)]
        words += f"  at ({', '.join(lettering.number(place, _DIGITS) for place in point)})"
        size = lettering.LABEL * unit
        tag = pygame.Rect(0, 0, lettering.width_of(words, size), size).inflate(
            np.multiply(_READING_PADDING, unit).tolist()
        )
        tag.midbottom = (round(pointer[0]), round(pointer[1] - _READING_ABOVE * unit))
        tag.clamp_ip(surface.get_rect())
        shapes.box(surface, tag, style.INK, None)
        lettering.text(surface, words, size, style.WHITE, center=tag.center)
