"""How figures look: sizes for a paper, a look for each agent, and labels that always fit."""

import contextlib
import functools
import textwrap
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

# Keywords of a `Line2D`.
Look = dict[str, Any]

# In inches: a column and the page of ICML's two-column layout.
COLUMN = 3.25
PAGE = 6.75
GUIDE_COLOUR = "0.35"
# Okabe and Ito's colours, which colour-blind readers can tell apart. The three counts share no factor, so agents of
# one colour differ in both dashes and marker.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#1B2430")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)))
_MARKERS = "os^DvPX*<>p"
# It comes with Matplotlib, matches the Times of most papers, and embeds three times as fast as the default font.
_FONT = "STIXGeneral"
_LINE_SPACING = 1.0
# Fitted to a screen's pixels, text may be this much wider than its outlines.
_WIDTH_ALLOWANCE = 1.1
# In points.
_LABEL_SIZE = 8
_SMALLEST_SIZE = 2
_KEY_WIDTH = 36
_POINTS_PER_INCH = 72
# A legend inside axes may take this share of their width and height, and else has its letters shrunk by this factor.
_LEGEND_SHARE = 0.95
_SHRINK = 0.85
_LEGEND_MARGIN = 0.08
_STYLE: Any = {
    "font.family": _FONT,
    "font.size": 9,
    "axes.titlesize": 9,
    "xtick.labelsize": _LABEL_SIZE,
    "ytick.labelsize": _LABEL_SIZE,
    "legend.fontsize": _LABEL_SIZE,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType. Publishers refuse Type 3, which is the default.
    "svg.hashsalt": "rltoolkit",
}
# Matplotlib's settings are shared by all threads.
_drawing = threading.RLock()


def of_agents(agents: Sequence[str]) -> dict[str, Look]:
    return {
        agent: {
            "color": _COLOURS[number % len(_COLOURS)],
            "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)],
            "marker": _MARKERS[number % len(_MARKERS)],
        }
        for number, agent in enumerate(agents)
    }


@contextlib.contextmanager
def styled(from_defaults: bool = False) -> Iterator[None]:
    """`from_defaults` sets the user's own settings aside, so that a folder's files are the same for everyone."""
    with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if from_defaults:
            matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def as_text(labels: Sequence[str]) -> Look:
    """The keywords under which users' labels stay text, in fonts that have their letters."""
    keywords: Look = {"parse_math": False, "usetex": False, "linespacing": _LINE_SPACING}
    if fallbacks := _fonts_for("".join(labels)):
        keywords["fontfamily"] = [*matplotlib.rcParams["font.family"], *fallbacks]
    return keywords


def wrapped(label: str, inches: float) -> str:
    """Broken into lines, and never cut: two long labels may differ anywhere."""
    label = " ".join("".join(letter if letter.isprintable() else " " for letter in label).split())
    lines = label
    letters = len(label)
    while letters > 1 and _width(lines) > inches * _POINTS_PER_INCH:
        letters = min(letters - 1, int(letters * inches * _POINTS_PER_INCH / _width(lines)))
        lines = textwrap.fill(label, max(letters, 1))
    return lines


def legend_below(figure: Figure, keys: Mapping[str, Look]) -> None:
    """In as many columns as fit. The figure grows by its height, so the axes keep their size."""
    width, height = figure.get_size_inches()
    labels = [wrapped(label, COLUMN - _KEY_WIDTH / _POINTS_PER_INCH) for label in keys]
    widest = max(map(_width, labels)) + _KEY_WIDTH
    columns = max(int(width * _POINTS_PER_INCH / widest), 1)
    handles = [Line2D([], [], **look) for look in keys.values()]
    placing: Look = {"loc": "outside lower center", "ncols": columns, "columnspacing": 1.0, "handlelength": 2.6}
    legend = figure.legend(handles, labels, frameon=False, borderpad=0.0, **placing)
    _keep_as_text(legend, labels)
    figure.set_size_inches(width, height + legend.get_window_extent().height / figure.dpi + _LEGEND_MARGIN)


def legend_inside(ax: Axes, keys: Mapping[str, Look]) -> None:
    """For the user's own axes, around which there may be no room. Its letters shrink until it fits."""
    room = ax.get_window_extent()
    labels = [wrapped(label, room.width / ax.figure.dpi / 2) for label in keys]
    handles = [Line2D([], [], **look) for look in keys.values()]
    size = font_manager.FontProperties(size="small").get_size_in_points()
    while True:
        legend = ax.legend(handles, labels, fontsize=size, edgecolor="none", handlelength=2.6)
        _keep_as_text(legend, labels)
        box = legend.get_window_extent()
        if max(box.width / room.width, box.height / room.height) <= _LEGEND_SHARE or size < _SMALLEST_SIZE:
            return
        size *= _SHRINK


def fit_row_labels(ax: Axes) -> None:
    """For the user's own axes, which cannot grow. Letters shrink until no label reaches into the next row."""
    labels = ax.get_yticklabels()
    rows = ax.transData.transform([(0, row) for row in ax.get_yticks()])[:, 1]
    heights = np.array([label.get_window_extent().height for label in labels])
    room = abs(np.diff(rows)) / ((heights[1:] + heights[:-1]) / 2)
    if room.min(initial=1) < 1:
        ax.tick_params(axis="y", labelsize=_LEGEND_SHARE * room.min() * float(labels[0].get_fontsize()))


def _keep_as_text(legend: Legend, labels: Sequence[str]) -> None:
    for text in legend.get_texts():
        text.set(**as_text(labels))


@functools.lru_cache(maxsize=4096)
def _width(label: str) -> float:
    """In points, of its longest line. A letter that no font has is taken to be as wide as its stand-in."""
    font = font_manager.FontProperties(family=[_FONT, *_fonts_for(label)], size=_LABEL_SIZE)
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in label.split("\n")]
    return _WIDTH_ALLOWANCE * float(max(widths))


def _fonts_for(text: str) -> list[str]:
    rare = sorted({letter for letter in text if not letter.isascii()})
    return list(dict.fromkeys(filter(None, map(_font_with, rare))))


@functools.cache
def _font_with(letter: str) -> str | None:
    """Our font if it has the letter, and else an installed TrueType font that does."""
    if font_manager.get_font(font_manager.findfont(_FONT)).get_char_index(ord(letter)):
        return _FONT
    _list_new_fonts()
    for font in font_manager.fontManager.ttflist:
        plain = font.style == "normal" and font.weight in (400, 500) and "Last Resort" not in font.name
        if plain and font.fname.lower().endswith((".ttf", ".ttc")):
            with contextlib.suppress(OSError, RuntimeError):
                if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return None


@functools.cache
def _list_new_fonts() -> None:
    """Matplotlib lists the fonts when it first runs, and never sees one that is installed later."""
    listed = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):
        with contextlib.suppress(OSError, RuntimeError):
            font_manager.fontManager.addfont(path)
