"""A chart on Matplotlib's axes."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.patches import Patch

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.fields.chart import Chart, Field, Scale

_INK = style.fractions(style.INK)
_LETTERS_AN_INCH = 12
_SHORTEST_LINE = 20
_SHADES = 1024
# In points.
_PATH_WIDTH = 1.1
_CONTOUR_WIDTH = 0.5
_CONTOUR_OPACITY = 0.25
_START_SIZE = 5
_CURSOR_SIZE = 8


def draw(ax: Axes, chart: Chart, path: list[Floats]) -> None:
    """Its field, with a `path` as runs of (n, 2) points. Users' words are never read as mathematics."""
    assert chart.field is not None and chart.scale is not None
    if chart.field.is_map:
        _draw_map(ax, chart.field, chart.scale)
    else:
        ax.plot(*chart.field.curve.T, color=style.fractions(style.RED))
    if path:
        _draw_path(ax, path)
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    ax.set_xlabel(chart.x.title, parse_math=False)
    ax.set_ylabel(chart.y.title, parse_math=False)
    if chart.y.ticks is not None:
        ax.set_yticks(*zip(*chart.y.ticks, strict=True), parse_math=False)
    inches = ax.bbox.width / ax.figure.dpi
    lines = [chart.title, *textwrap.wrap(chart.note, max(round(_LETTERS_AN_INCH * inches), _SHORTEST_LINE))]
    ax.set_title("\n".join(lines), fontsize="medium", loc="left", parse_math=False)


def _draw_map(ax: Axes, field: Field, scale: Scale) -> None:
    """The image holds the values themselves."""
    colours, norm = _colour_map(scale)
    across, up = field.edges
    ax.imshow(
        field.values,
        cmap=colours,
        norm=norm,
        origin="lower",
        extent=(across[0], across[-1], up[0], up[-1]),
        aspect="auto",
        interpolation="bilinear" if field.is_smooth else "nearest",
    )
    for line in field.lines:
        ax.plot(*line.T, color=_INK, linewidth=_CONTOUR_WIDTH, alpha=_CONTOUR_OPACITY, label="_contour")
    if not scale.key:
        ax.figure.colorbar(ax.images[-1], ax=ax).set_label(scale.title, parse_math=False)
        return
    handles = [Patch(color=tuple(style.fractions(colour))) for colour, _ in scale.key]
    legend = ax.legend(handles, [""] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, name in zip(legend.get_texts(), scale.names, strict=True):
        text.set(text=name, parse_math=False)


def _colour_map(scale: Scale) -> tuple[Colormap, Normalize]:
    """The scale's own colours, and the values at their ends."""
    low, high = scale.axis.low, scale.axis.high
    levels = np.linspace(low, high, _SHADES)
    if scale.key:
        levels = np.arange(len(scale.names), dtype=float)
        low, high = -0.5, len(levels) - 0.5
    colours = ListedColormap(style.fractions(scale.colours(levels)))
    return colours.with_extremes(bad=tuple(style.fractions(style.UNTRIED))), Normalize(low, high)


def _draw_path(ax: Axes, path: list[Floats]) -> None:
    gap = np.full((1, 2), np.nan)
    points = np.vstack([part for piece in path for part in (gap, piece)])[1:]
    ax.plot(*points.T, color=_INK, linewidth=_PATH_WIDTH, label="_trajectory")
    for point, fill, size in ((points[0], style.WHITE, _START_SIZE), (points[-1], style.AMBER, _CURSOR_SIZE)):
        ax.plot(*point, "o", color=_INK, markerfacecolor=tuple(style.fractions(fill)), markersize=size)
