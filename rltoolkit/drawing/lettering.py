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
# Words that are too long are made smaller, down to this share of their size or so many pixels. Only then are they cut.
_LEAST_SHARE = 0.55
_SMALLEST_SHRUNK = 8
_LINE_SPACING = 1.2
_LONGEST_PARAGRAPH = 2000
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
    """Write a line at an anchor such as `center=(x, y)`, made smaller to fit any `width`. Returns where it went."""
    if width is not None:
        width = int(width)
    picture = _rendered(words, max(round(size), _SMALLEST_LEGIBLE), colour, bold, width)
    place = picture.get_rect(**anchor)
    surface.blit(picture, place)
    return place


def paragraph(
    surface: pygame.Surface,
    words: str,
    size: float,
    area: pygame.Rect,
    colour: Colour = style.INK,
    bold: bool = False,
    centred: bool = False,
) -> None:
    """Write words in an area, wrapped and made smaller as need be: from its top, or `centred` on its height."""
    lines, fitting = _fitted_lines(words, max(round(size), _SMALLEST_LEGIBLE), area.size, bold)
    line_height = _LINE_SPACING * fitting
    top = area.centery - line_height * len(lines) / 2 if centred else area.top
    for place, line in enumerate(lines):
        text(surface, line, fitting, colour, bold, area.width, topleft=(area.left, top + line_height * place))


@functools.lru_cache(maxsize=1024)
def wrapped(words: str, size: float, width: float, bold: bool = False) -> tuple[str, ...]:
    """Lines that keep to a width, but for any single word that does not."""
    font = _font(max(round(size), _SMALLEST_LEGIBLE), bold)
    first, *rest = "".join(map(_printable, words[:_LONGEST_PARAGRAPH])).split(" ")
    lines = [first]
    for word in rest:
        if font.size(f"{lines[-1]} {word}")[0] <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return tuple(lines)


def upward_text(
    surface: pygame.Surface, words: str, size: float, height: int | None = None, **anchor: tuple[float, float]
) -> None:
    """The title of a vertical axis, made smaller to fit any `height`."""
    level = _rendered(words, max(round(size), _SMALLEST_LEGIBLE), style.MUTED, False, height)
    picture = pygame.transform.rotate(level, 90)
    surface.blit(picture, picture.get_rect(**anchor))


def short(value: float) -> str:
    """A number in about five characters."""
    digits = _unsigned(abs(value))
    if value < 0 and digits != "0.00":
        return f"−{digits}"
    return digits


@functools.lru_cache(maxsize=1024)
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


@functools.lru_cache(maxsize=1024)
def clipped(words: str, size: float, width: float) -> str:
    """As many of them as fit in a width."""
    return _cut(
        "".join(map(_printable, words[:_LONGEST_LINE])), _font(max(round(size), _SMALLEST_LEGIBLE), False), width
    )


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
    words = "".join(map(_printable, words[:_LONGEST_LINE]))
    if width is not None:
        size = next(
            (smaller for smaller in _sizes_from(size) if _font(smaller, bold).size(words)[0] <= width), _least(size)
        )
    font = _font(size, bold)
    return font.render(_cut(words, font, math.inf if width is None else width), True, colour)


def _cut(words: str, font: pygame.font.Font, width: float) -> str:
    while len(words) > 1 and font.size(words)[0] > width:
        words = words[:-2] + "…"
    return words


@functools.lru_cache(maxsize=1024)
def _fitted_lines(words: str, size: int, room: tuple[int, int], bold: bool) -> tuple[tuple[str, ...], int]:
    """The lines, and the largest size at which they fit. At the least size, the last line takes what is left over."""
    width, height = room
    for smaller in _sizes_from(size):
        lines = wrapped(words, smaller, width, bold)
        most = max(int(height / (_LINE_SPACING * smaller)), 1)
        if len(lines) <= most:
            return lines, smaller
    return (*lines[: most - 1], " ".join(lines[most - 1 :])), smaller


def _sizes_from(size: int) -> range:
    return range(size, _least(size) - 1, -1)


def _least(size: int) -> int:
    return min(size, max(round(_LEAST_SHARE * size), _SMALLEST_SHRUNK))


def _printable(character: str) -> str:
    if character.isprintable():
        return character
    return " "
