"""Small live charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import shapes, style
from rltoolkit.drawing.style import Colour, text
from rltoolkit.drawing.window import surface_of


def trace(
    surface: pygame.Surface, rect: pygame.Rect, xs: Any, ys: Any, limits: Sequence[float], colour: Colour
) -> Floats:
    """A line through the points, with `limits` = (left, right, bottom, top) filling `rect`. Returns their pixels."""
    left, right, bottom, top = limits
    across = rect.left + (np.asarray(xs, float) - left) / ((right - left) or 1) * (rect.width - 1)
    down = rect.bottom - 1 - np.clip((np.asarray(ys, float) - bottom) / ((top - bottom) or 1), 0, 1) * (rect.height - 2)
    points = np.column_stack([across, down])
    if len(points) > 1:
        for thickening in (0, -0.7):
            pygame.draw.aalines(surface, colour, False, (points + thickening).tolist())
    return points


def curve(
    surface: pygame.Surface, rect: pygame.Rect, title: str, x_name: str, points: Floats, unit: float, log: bool = False
) -> None:
    """(n, 2) points under a title. Many noisy ones are shown by their running mean."""
    text(surface, title, 13 * unit, style.MUTED, width=rect.width, topleft=rect.topleft)
    plot = pygame.Rect(rect.x + 44 * unit, rect.y + 26 * unit, rect.width - 48 * unit, rect.height - 46 * unit)
    points = points[np.isfinite(points[:, 1])]
    if log:  # Exactly 0 is drawn well below everything else.
        points[:, 1] = np.maximum(points[:, 1], 1e-3 * np.min(points[:, 1], where=points[:, 1] > 0, initial=1))
    if plot.height < 12 or plot.width < 12:
        return
    pygame.draw.lines(surface, style.RULE, False, [plot.topleft, plot.bottomleft, plot.bottomright])
    if not len(points):
        return
    xs, ys = points[:, 0], np.log10(points[:, 1]) if log else points[:, 1]
    if not log and (window := len(ys) // 25) > 1:
        xs, ys = xs[window - 1 :], np.convolve(ys, np.ones(window) / window, "valid")
    bottom, top = (np.floor(ys.min()), np.floor(ys.max()) + 1) if log else (ys.min(), ys.max())
    bottom, top = (bottom - 1, top + 1) if top == bottom else (bottom, top)
    pixels = trace(surface, plot, xs, ys, (0, max(xs[-1], 2), bottom, top), style.BLUE)
    for pixel in pixels[0 if len(pixels) <= 30 else -1 :]:
        shapes.disc(surface, style.BLUE, pixel, 3 * unit)
    for value, y in ((top, plot.top), (bottom, plot.bottom - 4)):
        label = (f"1e{value:.0f}".replace("-", "−") if value else "1") if log else style.short(value)
        text(surface, label, 11 * unit, style.MUTED, midright=(plot.left - 5, y))
    text(
        surface,
        f"{xs[-1]:,.0f} {x_name.removesuffix('s' * int(xs[-1] == 1))}",
        11 * unit,
        style.MUTED,
        topright=(plot.right, plot.bottom + 4),
    )


def legend(surface: pygame.Surface, rect: pygame.Rect, low: float, high: float, unit: float) -> None:
    """The colours of `style.heat`, between their two ends."""
    bar = pygame.Rect(rect.x + 56 * unit, rect.centery - 5 * unit, max(rect.width - 112 * unit, 1), 10 * unit)
    surface.blit(
        pygame.transform.scale(surface_of(style.heat(np.linspace(low, high, 128)[None], low, high)), bar.size), bar
    )
    pygame.draw.rect(surface, style.RULE, bar, 1)
    text(surface, style.short(low), 12 * unit, style.MUTED, midright=(bar.left - 6, bar.centery))
    text(surface, style.short(high), 12 * unit, style.MUTED, midleft=(bar.right + 6, bar.centery))
