"""A chart in the window. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

from dataclasses import replace

import numpy as np
import pygame

from rltoolkit.drawing import captions, lettering, shapes, style
from rltoolkit.drawing.axes import Plot
from rltoolkit.drawing.diagrams import on_surface
from rltoolkit.drawing.diagrams.field import Chart
from rltoolkit.drawing.diagrams.scales import ActionScale

_SMALLEST_PLOT = 70
# A note says which slice this is, so only a very low chart does without.
_LEAST_FOR_NOTE = 190
_READING_PADDING = (12, 8)
_READING_ABOVE = 10
_DIGITS = 3


def paint(surface: pygame.Surface, area: pygame.Rect, chart: Chart, unit: float) -> Plot | None:
    """Under its title and its note. Returns where its axes are, if there was room for them."""
    area = captions.heading(surface, area, chart.title, unit)
    area = captions.note(surface, area, chart.note, unit, _LEAST_FOR_NOTE)
    if min(area.size) < _SMALLEST_PLOT:
        return None
    shown = on_surface.paint(surface, [(area, replace(chart, title="").diagram())], unit)
    return next((Plot(panel.rect, chart.x, chart.y) for panel in shown), None)


def draw_reading(surface: pygame.Surface, plot: Plot, chart: Chart, pointer: tuple[float, float], unit: float) -> None:
    """The value under the pointer."""
    if chart.field is None or not plot.rect.collidepoint(pointer):
        return
    point = plot.point(pointer)[: len(chart.field.edges)]
    value = chart.field.value_at(point)
    words = lettering.number(value, _DIGITS + 1)
    if np.isnan(value):
        words = "unknown"
    elif isinstance(chart.scale, ActionScale) and 0 <= value < len(chart.scale.names):
        words = chart.scale.names[int(value)]
    words += f"  at ({', '.join(lettering.number(place, _DIGITS) for place in point)})"
    size = lettering.LABEL * unit
    tag = pygame.Rect(0, 0, lettering.width_of(words, size), size).inflate(np.multiply(_READING_PADDING, unit).tolist())
    tag.midbottom = (round(pointer[0]), round(pointer[1] - _READING_ABOVE * unit))
    tag.clamp_ip(surface.get_rect())
    shapes.box(surface, tag, style.INK, None)
    lettering.text(surface, words, size, style.WHITE, center=tag.center)
