"""Words and numbers on a surface."""

import functools
import importlib.util
import math
from pathlib import Path

import pygame

from rltoolkit.drawing import style
from rltoolkit.drawing.style import Colour

# Sizes of text, in pixels at a `unit` of 1.
TICK = 11
SMALL = 12
LABEL = 13
BODY = 14
LARGE = 15
NAME = 18
HEADING = 20
TITLE = 22

_SMALLEST_LEGIBLE = 6
# No line on a screen holds more letters, and shortening a longer one letter by letter would be slow.
_LONGEST_LINE = 300
# How to write a number that is below each limit. A limit is where rounding would add a digit.
_FORMATS = ((9.995, ".2f"), (99.95, ".1f"), (1e6, ".0f"))
# Numbers of other sizes are written with a power of ten.
_PLAIN_EXPONENTS = range(-4, 7)
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def text(
    surface: pygame.Surface,
    words: str,
    size: float,
    colour: Colour = style.INK,
    bold: bool = False,
    width: float | None = None,
    **anchor: tuple[float, float],
) -> pygame.Rect:
    """Write a line at an anchor such as `center=(x, y)`, shortened to `width` if need be. Returns where it went."""
    if width is not None:
        width = int(width)
    picture = _rendered(words, max(round(size), _SMALLEST_LEGIBLE), colour, bold, width)
    place = picture.get_rect(**anchor)
    surface.blit(picture, place)
    return place


def upward_text(
    surface: pygame.Surface, words: str, size: float, height: int | None = None, **anchor: tuple[float, float]
) -> None:
    """The title of a vertical axis, shortened to `height` if need be."""
    level = _rendered(words, max(round(size), _SMALLEST_LEGIBLE), style.MUTED, False, height)
    picture = pygame.transform.rotate(level, 90)
    surface.blit(picture, picture.get_rect(**anchor))


def short(value: float) -> str:
    """A number in about five characters."""
    digits = _unsigned(abs(value))
    if value < 0 and digits != "0.00":
        return f"−{digits}"
    return digits


def number(value: float, digits: int = 6) -> str:
    """To so many significant digits, with no trailing zeros, and with a power of ten only if it is huge or tiny."""
    if value == 0 or not math.isfinite(value):
        return true_minus(f"{value + 0:g}".replace("inf", "∞"))
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if int(exponent) in _PLAIN_EXPONENTS:
        return true_minus(f"{float(f'{mantissa}e{exponent}'):,.15g}")
    power = "10" + str(int(exponent)).translate(_RAISED)
    if float(mantissa) == 1:
        return power
    return true_minus(f"{float(mantissa):.15g}×{power}")


def width_of(words: str, size: float, bold: bool = False) -> int:
    """In pixels, as `text` would write them."""
    return _rendered(words, max(round(size), _SMALLEST_LEGIBLE), style.MUTED, bold, None).get_width()


def true_minus(words: str) -> str:
    """With minus signs in place of hyphens, which are too short to notice beside a number."""
    return words.replace("-", "−")


def _unsigned(size: float) -> str:
    if size == math.inf:
        return "∞"
    for limit, layout in _FORMATS:
        if size < limit:
            return format(size, layout)
    return number(size, 2)


@functools.cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    """DejaVu Sans, which comes with Matplotlib."""
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "mpl-data/fonts/ttf"
    if bold:
        return pygame.font.Font(folder / "DejaVuSans-Bold.ttf", size)
    return pygame.font.Font(folder / "DejaVuSans.ttf", size)


@functools.lru_cache(maxsize=4096)
def _rendered(words: str, size: int, colour: Colour, bold: bool, width: int | None) -> pygame.Surface:
    font = _font(size, bold)
    words = "".join(map(_printable, words[:_LONGEST_LINE]))
    while width is not None and len(words) > 1 and font.size(words)[0] > width:
        words = words[:-2] + "…"
    return font.render(words, True, colour)


def _printable(character: str) -> str:
    if character.isprintable():
        return character
    return " "
