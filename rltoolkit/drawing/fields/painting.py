"""What holds still in a chart, in pygame. Lengths that are multiplied by `unit` grow with the window."""

import contextlib
import functools
from collections.abc import Iterator, Sequence

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, captions, shapes, style
from rltoolkit.drawing.axes import Plot
from rltoolkit.drawing.fields.chart import Chart, Dots, Field, Scale
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.window import surface_of

_SMALLEST_PLOT = 70
# A note says which slice this is, so only a very low chart does without.
_LEAST_FOR_NOTE = 190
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
# A smooth line is one pixel wide, so a thicker one is drawn at each of these offsets.
_THICK = ((0.0, 0.0), (0.8, 0.0), (0.0, 0.8))
THIN = _THICK[:1]
# A place further off than this would overflow pygame's coordinates.
FARTHEST = 1e4


def paint(picture: pygame.Surface, chart: Chart, unit: float) -> Plot | None:
    """Returns where its axes are, if there was room for them."""
    picture.fill(style.WHITE)
    area = captions.heading(picture, picture.get_rect(), chart.title, unit)
    if chart.note:
        area = captions.note(picture, area, chart.note, unit, _LEAST_FOR_NOTE)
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
    with clipped(picture, plot.rect):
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
        for contour in field.lines:
            pygame.draw.aalines(shade, _CONTOUR, False, (plot.pixels(*contour.T) - rect.topleft).tolist())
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
        line(picture, style.RED, plot.pixels(*finite.T).clip(-FARTHEST, FARTHEST))


def _paint_dots(picture: pygame.Surface, plot: Plot, dots: Dots, scale: Scale | None, rim: Colour, unit: float) -> None:
    room = _DOT_COVER * plot.rect.width * plot.rect.height / len(dots.xs)
    radius = round(float(np.clip(np.sqrt(room / np.pi), *np.multiply(_DOT_RADII, unit))))
    corners = np.nan_to_num(plot.pixels(dots.xs, dots.ys) - radius).clip(-FARTHEST, FARTHEST).astype(int).tolist()
    if scale is None or dots.values is None:
        picture.fblits([(_dot(style.BLUE, None, radius), corner) for corner in corners])
        return
    colours = map(tuple, scale.colours(dots.values).tolist())
    picture.fblits([(_dot(fill, rim, radius), corner) for fill, corner in zip(colours, corners, strict=True)])


@functools.lru_cache(maxsize=4 * style.SHADES)
def _dot(fill: Colour, rim: Colour | None, radius: int) -> pygame.Surface:
    if rim is not None and not style.is_light(fill):  # It may lie on a surface that is as dark.
        rim = style.RULE

    def paint(large: pygame.Surface) -> None:
        whole = large.get_rect()
        pygame.draw.ellipse(large, rim or fill, whole)
        pygame.draw.ellipse(large, fill, whole.inflate(-_RIM_INSET, -_RIM_INSET))

    return shapes.sprite(2 * radius + 1, 2 * radius + 1, paint, rim or fill)


def line(
    surface: pygame.Surface, colour: Colour, pixels: Floats, offsets: Sequence[tuple[float, float]] = _THICK
) -> None:
    if len(pixels) > 1:
        for offset in offsets:
            pygame.draw.aalines(surface, colour, False, (pixels + offset).tolist())


@contextlib.contextmanager
def clipped(surface: pygame.Surface, rect: pygame.Rect) -> Iterator[None]:
    before = surface.get_clip()
    surface.set_clip(rect.clip(before))
    yield
    surface.set_clip(before)
