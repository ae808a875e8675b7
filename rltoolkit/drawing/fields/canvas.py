"""A chart in pygame. Lengths are in pixels, and those that are multiplied by `unit` grow with the window."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, captions, lettering, shapes, style
from rltoolkit.drawing.axes import Plot
from rltoolkit.drawing.fields.chart import Chart, Dots, Field, Scale
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.window import surface_of

_SMALLEST_PLOT = 70
# How far lines darken the colours under them.
_CONTOUR = (215, 215, 220)
_RULE = (205, 205, 210)
# Cells that are narrower than this, on average, would be hidden by their rules.
_NARROWEST_RULED = 4
# Dots cover about this share of a plot, within these radii.
_DOT_COVER = 0.16
_DOT_RADII = (1.5, 4.5)
_DOT_RIM: Colour = (90, 100, 115)
_RIM_INSET = 4
_CURSOR = ((style.INK, 7), (style.AMBER, 5))
_START = ((style.INK, 4), (style.WHITE, 2.5))
# A smooth line is one pixel wide, so a thicker one is drawn at each of these offsets.
_THICK = ((0.0, 0.0), (0.8, 0.0), (0.0, 0.8))
# A place further off than this would overflow pygame's coordinates.
_FARTHEST = 1e4
_READING_PADDING = (12, 8)
_READING_ABOVE = 10
_DIGITS = 3


class Canvas:
    """Keeps the picture of the last chart that it drew, and draws on top of that what moves."""

    def __init__(self) -> None:
        self._made_for: object = None
        self._picture = pygame.Surface((0, 0))
        self._chart: Chart | None = None
        self._inner: Plot | None = None
        self._plot: Plot | None = None

    def draw(
        self,
        surface: pygame.Surface,
        area: pygame.Rect,
        chart: Chart,
        ends: tuple[float, float] | None,
        with_note: bool,
        unit: float,
    ) -> None:
        """`ends` take the place of those of its own colour scale."""
        wanted = (chart, ends, area.size, unit)
        if self._made_for != wanted:
            if ends is not None and chart.scale is not None:
                chart = replace(chart, scale=replace(chart.scale, low=ends[0], high=ends[1]))
            if not with_note:
                chart = replace(chart, note="")
            self._picture = pygame.Surface(area.size, 0, surface)
            self._inner = _paint(self._picture, chart, unit)
            self._chart = chart
            self._made_for = wanted
        self._plot = self._inner and self._inner._replace(rect=self._inner.rect.move(area.topleft))
        surface.blit(self._picture, area)

    def draw_path(self, surface: pygame.Surface, pieces: list[Floats], unit: float) -> None:
        """Runs of (n, 2) points, with a ring at the first and a disc at the last."""
        plot = self._plot
        if plot is None or not pieces:
            return
        paths = [plot.pixels(*piece.T).clip(-_FARTHEST, _FARTHEST) for piece in pieces]
        with _clipped(surface, plot.rect):
            for path in paths:
                _line(surface, style.INK, path)
        with _clipped(surface, plot.rect.inflate(*[2 * _CURSOR[0][1] * unit] * 2)):
            for rings, pixel in ((_START, paths[0][0]), (_CURSOR, paths[-1][-1])):
                for colour, radius in rings:
                    shapes.disc(surface, colour, pixel, radius * unit)

    def draw_reading(self, surface: pygame.Surface, pointer: tuple[float, float] | None, unit: float) -> None:
        """The value under the pointer."""
        plot = self._plot
        chart = self._chart
        if plot is None or pointer is None or not plot.rect.collidepoint(pointer):
            return
        if chart is None or chart.field is None or chart.scale is None:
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


def _paint(picture: pygame.Surface, chart: Chart, unit: float) -> Plot | None:
    picture.fill(style.WHITE)
    area = captions.heading(picture, picture.get_rect(), chart.title, unit)
    if chart.note:
        area = captions.note(picture, area, chart.note, unit)
    scale = chart.scale if chart.is_coloured else None
    if scale is not None and scale.key:
        area = captions.key(picture, area, scale.key, unit)
    elif scale is not None:
        area.width -= axes.bar_width(scale.axis, area.height, unit)
    if min(area.size) < _SMALLEST_PLOT:
        return None
    plot = axes.draw(picture, area, chart.x, chart.y, unit)
    if scale is not None and not scale.key:
        bar = pygame.Rect(area.right, plot.rect.top, picture.get_width() - area.right, plot.rect.height)
        axes.colour_bar(picture, bar, scale.axis, unit, scale.colours)
    with _clipped(picture, plot.rect):
        picture.fill(style.PAPER)
        if chart.field is not None and chart.field.is_map and chart.scale is not None:
            _paint_map(picture, plot, chart.field, chart.scale)
        if chart.dots is not None:
            _paint_dots(picture, plot, chart.dots, scale, _DOT_RIM if chart.field else style.RULE, unit)
        if chart.field is not None and not chart.field.is_map:
            _paint_curve(picture, plot, chart.field)
    return plot


def _paint_map(picture: pygame.Surface, plot: Plot, field: Field, scale: Scale) -> None:
    rect = plot.rect
    colours = scale.colours(field.values)
    if field.is_smooth:
        picture.blit(pygame.transform.smoothscale(surface_of(colours[::-1]), rect.size), rect)
    else:
        columns = np.searchsorted(field.edges[0][1:-1], np.linspace(plot.x.low, plot.x.high, rect.width), "right")
        rows = np.searchsorted(field.edges[1][1:-1], np.linspace(plot.y.high, plot.y.low, rect.height), "right")
        picture.blit(surface_of(colours.take(columns, axis=1).take(rows, axis=0)), rect)
    if field.is_ruled:
        _paint_rules(picture, plot, field)
    if field.lines:
        shade = pygame.Surface(rect.size, 0, picture)
        shade.fill(style.WHITE)
        for line in field.lines:
            pygame.draw.aalines(shade, _CONTOUR, False, (plot.pixels(*line.T) - rect.topleft).tolist())
        picture.blit(shade, rect, special_flags=pygame.BLEND_RGB_MULT)


def _paint_rules(picture: pygame.Surface, plot: Plot, field: Field) -> None:
    rect = plot.rect
    across = plot.pixels(field.edges[0], plot.y.low)[:, 0]
    across = across[(across >= rect.left) & (across < rect.right)]
    if len(across) * _NARROWEST_RULED < rect.width:
        for x in across.tolist():
            picture.fill(_RULE, (round(x), rect.top, 1, rect.height), pygame.BLEND_RGB_MULT)
    if not field.is_map:
        return
    down = plot.pixels(plot.x.low, field.edges[1])[:, 1]
    down = down[(down >= rect.top) & (down < rect.bottom)]
    if len(down) * _NARROWEST_RULED < rect.height:
        for y in down.tolist():
            picture.fill(_RULE, (rect.left, round(y), rect.width, 1), pygame.BLEND_RGB_MULT)


def _paint_curve(picture: pygame.Surface, plot: Plot, field: Field) -> None:
    if field.is_ruled:
        _paint_rules(picture, plot, field)
    for points in field.lines or [field.curve]:
        finite = points[np.isfinite(points).all(axis=1)]
        _line(picture, style.RED, plot.pixels(*finite.T).clip(-_FARTHEST, _FARTHEST))


def _paint_dots(picture: pygame.Surface, plot: Plot, dots: Dots, scale: Scale | None, rim: Colour, unit: float) -> None:
    room = _DOT_COVER * plot.rect.width * plot.rect.height / len(dots.xs)
    radius = round(float(np.clip(np.sqrt(room / np.pi), *np.multiply(_DOT_RADII, unit))))
    corners = np.nan_to_num(plot.pixels(dots.xs, dots.ys) - radius).clip(-_FARTHEST, _FARTHEST).astype(int).tolist()
    if scale is None or dots.values is None:
        picture.fblits([(_dot(style.BLUE, None, radius), corner) for corner in corners])
        return
    colours = map(tuple, scale.colours(dots.values).tolist())
    picture.fblits([(_dot(fill, rim, radius), corner) for fill, corner in zip(colours, corners, strict=True)])


@functools.lru_cache(maxsize=4 * style.SHADES)
def _dot(fill: Colour, rim: Colour | None, radius: int) -> pygame.Surface:
    def paint(large: pygame.Surface) -> None:
        whole = large.get_rect()
        pygame.draw.ellipse(large, rim or fill, whole)
        pygame.draw.ellipse(large, fill, whole.inflate(-_RIM_INSET, -_RIM_INSET))

    return shapes.sprite(2 * radius + 1, 2 * radius + 1, paint, rim or fill)


def _line(surface: pygame.Surface, colour: Colour, pixels: Floats) -> None:
    if len(pixels) > 1:
        for offset in _THICK:
            pygame.draw.aalines(surface, colour, False, (pixels + offset).tolist())


@contextlib.contextmanager
def _clipped(surface: pygame.Surface, rect: pygame.Rect) -> Iterator[None]:
    before = surface.get_clip()
    surface.set_clip(rect.clip(before))
    yield
    surface.set_clip(before)
