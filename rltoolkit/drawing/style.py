"""Colours and text. The accents are from Okabe and Ito's palette, which colour-blind viewers can tell apart."""

import functools
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
import pygame

from rltoolkit.core.arrays import Array, Floats

Colour = tuple[int, int, int]

PAPER: Colour = (243, 245, 248)
WHITE: Colour = (255, 255, 255)
RULE: Colour = (214, 220, 228)
MUTED: Colour = (98, 110, 126)
INK: Colour = (27, 36, 48)
WALL: Colour = (58, 68, 83)
BLUE: Colour = (0, 114, 178)
SKY: Colour = (86, 180, 233)
AMBER: Colour = (240, 170, 20)
RED: Colour = (213, 94, 0)
GREEN: Colour = (0, 158, 115)
PINK: Colour = (204, 121, 167)
SERIES = (BLUE, RED, GREEN, PINK, AMBER, SKY)

# From the worst through neutral to the best.
HEAT = ((190, 80, 10), (240, 172, 110), (250, 249, 246), (140, 196, 230), (16, 104, 170))
_RAMP = np.column_stack(
    [np.interp(np.linspace(0, 4, 256), range(5), channel) for channel in zip(*HEAT, strict=True)]
).astype(np.uint8)


def value_range(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def heat(values: Any, low: float, high: float) -> Array:
    """(..., 3) colours. A range across 0 runs from orange through white to blue, and any other from white to blue."""
    if low < 0 < high:
        shares = 0.5 + np.where(np.less(values, 0), -0.5 / low, 0.5 / high) * values
    else:
        shares = (
            0.5 + 0.5 * (np.asarray(values) - low) / (high - low)
            if high > low
            else np.where(np.isfinite(values), 0.5, 0.0)
        )
    return np.asarray(_RAMP[(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)])


def legible_on(background: Any) -> Colour:
    red, green, blue = map(int, background[:3])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else WHITE


def mix(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(one, other, strict=True))
    return red, green, blue


def short(value: float) -> str:
    """A number in about five characters."""
    size = abs(value)
    text = (
        "∞"
        if size == np.inf
        else f"{size:.2f}"
        if size < 9.995
        else f"{size:.1f}"
        if size < 99.95
        else f"{size:.0f}"
        if size < 1e6
        else f"{size:.1e}"
    )
    return "−" + text if value < 0 and text != "0.00" else text


@functools.cache
def font(size: int, bold: bool = False) -> pygame.font.Font:
    """DejaVu Sans, which comes with Matplotlib."""
    pygame.font.init()
    pygame.register_quit(font.cache_clear)
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return pygame.font.Font(Path(spec.origin).parent / f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf", size)


@functools.lru_cache(maxsize=4096)
def _rendered(words: str, size: int, colour: Colour, bold: bool, width: int | None) -> pygame.Surface:
    face = font(size, bold)
    words = "".join(character if character.isprintable() else " " for character in words[:300])
    while width is not None and len(words) > 1 and face.size(words)[0] > width:
        words = words[:-2] + "…"
    return face.render(words, True, colour)


def text(
    surface: pygame.Surface,
    words: str,
    size: float,
    colour: Colour = INK,
    bold: bool = False,
    width: float | None = None,
    **anchor: Any,
) -> pygame.Rect:
    """Write a line at an anchor such as `center=(x, y)`, shortened to `width` if need be."""
    picture = _rendered(words, max(round(size), 6), colour, bold, None if width is None else int(width))
    surface.blit(picture, place := picture.get_rect(**anchor))
    return place
