"""Paints marks with pygame. Their lengths are multiplied by `unit`, which grows with the window."""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing import lettering, shapes, style
from rltoolkit.drawing.axes import Plot
from rltoolkit.drawing.diagrams.parts import Band, Box, Image, Line, Mark, Markers, Mesh, Outline, Words
from rltoolkit.drawing.style import Colour
from rltoolkit.drawing.window import surface_of

_CORNER = 8
# Pixels. A place further off than this would overflow pygame's coordinates.
_FARTHEST = 1e4
# Of a sprite while it is still too large.
_RIM_INSET = 4
_OPAQUE = 255


def paint(surface: pygame.Surface, plot: Plot, marks: Iterable[Mark], unit: float) -> None:
    """From the back to the front."""
    for mark in marks:
        match mark:
            case Image(colours):
                _paint_image(surface, plot.rect, colours)
            case Mesh():
                _paint_mesh(surface, plot, mark)
            case Band():
                _paint_band(surface, plot, mark)
            case Line(darkens=True):
                shade = pygame.Surface(plot.rect.size, 0, surface)
                shade.fill(style.WHITE)
                _paint_line(shade, plot._replace(rect=shade.get_rect()), mark, unit)
                surface.blit(shade, plot.rect, special_flags=pygame.BLEND_RGB_MULT)
            case Line():
                _paint_line(surface, plot, mark, unit)
            case Markers():
                _paint_markers(surface, plot, mark.within(plot.x, plot.y), unit)
            case Words():
                _paint_words(surface, plot, mark, unit)
            case Box(x, y, (width, height), colour):
                rect = pygame.Rect(0, 0, width * unit, height * unit).move_to(center=plot.pixel(x, y))
                shapes.box(surface, rect, colour, style.MUTED, _CORNER * unit)


def _paint_image(surface: pygame.Surface, rect: pygame.Rect, colours: Array, smooth: bool = False) -> None:
    small = pygame.Surface(colours.shape[1::-1], 0, surface)  # In the surface's format, it is scaled in place.
    small.blit(surface_of(colours))
    scale = pygame.transform.smoothscale if smooth else pygame.transform.scale
    if surface.get_rect().contains(rect):
        scale(small, rect.size, surface.subsurface(rect))


def _paint_mesh(surface: pygame.Surface, plot: Plot, mesh: Mesh) -> None:
    rect, x, y = plot
    colours = mesh.scale.colours(mesh.values)
    if mesh.smooth:
        _paint_image(surface, rect, colours[::-1], smooth=True)
        return
    columns = np.searchsorted(mesh.xs[1:-1], np.linspace(x.low, x.high, rect.width), "right")
    rows = np.searchsorted(mesh.ys[1:-1], np.linspace(y.high, y.low, rect.height), "right")
    surface.blit(surface_of(colours.take(columns, axis=1).take(rows, axis=0)), rect)


def _paint_band(surface: pygame.Surface, plot: Plot, band: Band) -> None:
    sides = np.hstack([plot.pixels(band.xs, band.lows), plot.pixels(band.xs, band.highs)])
    with _clipped(surface, plot.rect):
        for run in _runs(sides):
            pygame.draw.polygon(surface, band.colour, [row[:2] for row in run] + [row[2:] for row in reversed(run)])


def _paint_line(surface: pygame.Surface, plot: Plot, line: Line, unit: float) -> None:
    width = max(round(line.width * unit), 1)
    points = plot.pixels(line.xs, line.ys)
    with _clipped(surface, plot.rect.inflate(width, width)):
        for run in _runs(points if line.smooth else points.round()):
            if not line.smooth:
                pygame.draw.lines(surface, line.colour, False, run, width)
            elif width == 1 and len(run) > 2:  # Given only two points, `aalines` reads past them, and its pixels vary.
                pygame.draw.aalines(surface, line.colour, False, run)
            else:
                for start, end in itertools.pairwise(run):
                    pygame.draw.aaline(surface, line.colour, start, end, width)


def _runs(rows: Floats) -> list[list[list[float]]]:
    """Of two or more, between the rows that are not finite."""
    listed = rows.clip(-_FARTHEST, _FARTHEST).tolist()
    gaps = [-1, *np.flatnonzero(~np.isfinite(rows).all(axis=1)).tolist(), len(rows)]
    return [listed[before + 1 : after] for before, after in itertools.pairwise(gaps) if after - before > 2]


@contextlib.contextmanager
def _clipped(surface: pygame.Surface, rect: pygame.Rect) -> Iterator[None]:
    before = surface.get_clip()
    surface.set_clip(rect.clip(before))
    try:
        yield
    finally:
        surface.set_clip(before)


def _paint_markers(surface: pygame.Surface, plot: Plot, markers: Markers, unit: float) -> None:
    side = max(round(markers.size * unit), 1)
    look = (side, markers.outline, markers.rim, markers.opacity)
    corners = (plot.pixels(markers.xs, markers.ys) - (side - 1) / 2).round().astype(int).tolist()
    if isinstance(markers.colour, tuple):
        surface.fblits(zip(itertools.repeat(_sprite(markers.colour, *look)), corners))
    else:
        sprites = (_sprite(tuple(colour), *look) for colour in markers.colour.tolist())
        surface.fblits(zip(sprites, corners, strict=True))


@functools.lru_cache(maxsize=4 * style.SHADES)
def _sprite(colour: Colour, side: int, outline: Outline | None, rim: Colour | None, opacity: float) -> pygame.Surface:
    fill = (*colour, round(_OPAQUE * opacity))
    if rim is not None and not style.is_light(colour):  # It may lie on something that is as dark.
        rim = style.RULE

    def paint_shape(large: pygame.Surface) -> None:
        whole = large.get_rect()
        if outline is not None:
            pygame.draw.polygon(large, fill, [((0.5 + x) * whole.width, (0.5 - y) * whole.width) for x, y in outline])
        elif rim is not None:
            pygame.draw.ellipse(large, rim, whole)
            pygame.draw.ellipse(large, fill, whole.inflate(-_RIM_INSET, -_RIM_INSET))
        else:
            pygame.draw.ellipse(large, fill, whole)

    return shapes.sprite(side, side, paint_shape, rim or colour)


def _paint_words(surface: pygame.Surface, plot: Plot, words: Words, unit: float) -> None:
    centre = plot.pixel(words.x, words.y)
    size = words.size * unit
    if words.paper is not None:
        extent = (lettering.width_of(words.text, size, words.bold) + 2 * unit, size)
        surface.fill(words.paper, pygame.Rect((0, 0), extent).move_to(center=centre))
    lettering.text(surface, words.text, size, words.colour, words.bold, center=centre)
