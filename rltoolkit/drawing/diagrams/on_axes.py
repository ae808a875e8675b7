"""Paints a diagram with Matplotlib. Nothing that it writes is read as mathematics."""

import itertools
import math
import textwrap

import numpy as np
from matplotlib import cm, colors, rcParams, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.axis import XAxis
from matplotlib.colorbar import Colorbar
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, ScaledTranslation

from rltoolkit.drawing import axes, lettering, style
from rltoolkit.drawing.diagrams.parts import Band, Box, Diagram, Image, Line, Mark, Markers, Mesh, Pair, Panel, Words

# A diagram's lengths are pixels, and Matplotlib's are points.
_POINTS_A_PIXEL = 0.75
_POINTS_AN_INCH = 72
_PIXELS_AN_INCH = _POINTS_AN_INCH / _POINTS_A_PIXEL
_CORNER = 8
# In sizes of the legend's text: its drop below plain axes and below those with ticks, a letter, and an entry's swatch.
_LEGEND_DROPS = (0.5, 4.2)
_LETTER_WIDTH = 0.6
_ENTRY_WIDTH = 3.5
# In points: from a frame of panels to its titles, beyond the panels' own ticks.
_TICKS_HEIGHT = 20
_TICKS_WIDTH = 12
_BAR_GAP = 0.03
_SHADES = 1024
# Paper has this share of the round ticks that a window would.
_TICK_DENSITY = 0.75
# A note is wrapped to lines of at least so many letters.
_SHORTEST_LINE = 20
_FEW_PANELS = 3
_MANY_PANELS_SCALE = 1.7
# In inches: what titles, ticks and keys take of a figure's width, and of its height.
_SURROUND = 1.3
# The height that each name down the side needs, and how many get it.
_NAME_HEIGHT = 0.16
_MOST_NAMES = 40


def paint(ax: Axes, diagram: Diagram) -> Axes:
    """On `ax` or, if there are several panels, on its `child_axes`."""
    first = diagram.panels[0]
    _paint_title(ax, diagram)
    if diagram.has_axes:
        ax.set_xlabel(first.x.title, parse_math=False)
        ax.set_ylabel(first.y.title, parse_math=False)
    bar = None if diagram.bar is None else colour_bar(ax, diagram.bar)
    if diagram.legend:
        _paint_legend(ax, diagram)
    if len(diagram.panels) > 1:
        _paint_panels(ax, diagram)
        return ax
    if diagram.stretch == 1:
        ax.set_box_aspect(1 / diagram.aspect)
    if not diagram.has_axes:
        ax.set_axis_off()
    _set_axes(ax, first, _size(ax))
    size = _laid_out_size(ax)
    _set_axes(ax, first, size)  # More ticks may fit now, or fewer.
    _paint_marks(ax, first, size)
    for image in ax.images:
        image.colorbar = bar
    return ax


def inches(diagram: Diagram) -> Pair:
    """A size of figure that suits it: the usual one, larger for many panels or names, and lower for a long map."""
    width, height = rcParams["figure.figsize"]
    if len(diagram.panels) > _FEW_PANELS:
        return _MANY_PANELS_SCALE * width, _MANY_PANELS_SCALE * height
    if diagram.stretch == 1:
        return width, min(height, _SURROUND + (width - _SURROUND) / (diagram.aspect * len(diagram.panels)))
    named = len(diagram.panels[0].y.ticks or ())
    return width, max(height, _SURROUND + min(named, _MOST_NAMES) * _NAME_HEIGHT)


def colour_bar(ax: Axes, scale: axes.Scale, is_upright: bool = True, shrink: float = 1.0) -> Colorbar:
    """Beside the axes, or else under them."""
    shades = cm.ScalarMappable(*_colour_map(scale))
    width, height = np.multiply(_size(ax), shrink)
    if is_upright:
        bar = ax.figure.colorbar(shades, ax=ax, shrink=shrink, pad=_BAR_GAP)
        _set_ticks(bar.ax.yaxis, scale.axis, height)
    else:
        bar = ax.figure.colorbar(shades, ax=ax, shrink=shrink, location="bottom")
        _set_ticks(bar.ax.xaxis, scale.axis, width)
    bar.set_label(scale.axis.title, parse_math=False)
    return bar


def _colour_map(scale: axes.Scale) -> tuple[colors.Normalize, colors.Colormap]:
    low, high = scale.axis.low, scale.axis.high
    shades = colors.ListedColormap(style.fractions(scale.colours(np.linspace(low, high, _SHADES))))
    return colors.Normalize(low, high), shades.with_extremes(bad=tuple(style.fractions(style.UNTRIED)))


def _paint_title(ax: Axes, diagram: Diagram) -> None:
    if not diagram.note:
        ax.set_title(diagram.title, parse_math=False)
        return
    letters = max(round(_size(ax)[0] / (_LETTER_WIDTH * lettering.LABEL)), _SHORTEST_LINE)
    lines = [diagram.title, *textwrap.wrap(diagram.note, letters)]
    ax.set_title("\n".join(lines), fontsize="medium", loc="left", parse_math=False)


def _paint_panels(frame: Axes, diagram: Diagram) -> None:
    first = diagram.panels[0]
    frame.set(xticks=[], yticks=[], frame_on=False)
    frame.xaxis.labelpad = _TICKS_HEIGHT
    widest = max(lettering.width_of(words, lettering.LABEL) for _, words in first.y.ticks_down(_size(frame)[1]))
    frame.yaxis.labelpad = _TICKS_WIDTH + widest * _POINTS_A_PIXEL
    width, height = _laid_out_size(frame)
    boxes = diagram.boxes((width, height))
    for panel, box in zip(diagram.panels, boxes, strict=True):
        ax = frame.inset_axes((box.x / width, 1 - box.bottom / height, box.width / width, box.height / height))
        ax.set_in_layout(False)
        ax.set_title(panel.title, fontsize="small", pad=3, parse_math=False)
        _set_axes(ax, panel, box.size)
        ax.tick_params(labelleft=box.left == boxes[0].left, labelbottom=box.top == boxes[-1].top, labelsize="small")
        _paint_marks(ax, panel, box.size)


def _size(ax: Axes) -> Pair:
    extent = ax.get_window_extent()
    scale = _PIXELS_AN_INCH / ax.figure.dpi
    return float(scale * extent.width), float(scale * extent.height)


def _laid_out_size(ax: Axes) -> Pair:
    """Once the figure has made room for titles and ticks."""
    figure = ax.figure.figure
    engine = figure.get_layout_engine()
    if engine is not None:
        engine.execute(figure)
    ax.apply_aspect()
    return _size(ax)


def _set_axes(ax: Axes, panel: Panel, size: Pair) -> None:
    ax.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high))
    _set_ticks(ax.xaxis, panel.x, size[0])
    _set_ticks(ax.yaxis, panel.y, size[1])


def _set_ticks(ruler: Ruler, axis: axes.Axis, length: float) -> None:
    if axis.ticks is None:
        length *= _TICK_DENSITY
    ticks = axis.ticks_across(length) if isinstance(ruler, XAxis) else axis.ticks_down(length)
    ruler.set_ticks([value for value, _ in ticks], [words for _, words in ticks], parse_math=False)
    ruler.set_minor_locator(ticker.NullLocator())


def _paint_marks(ax: Axes, panel: Panel, size: Pair) -> None:
    for depth, mark in zip(itertools.count(step=1e-6), panel.marks(size)):
        _paint_mark(ax, panel, mark, depth)


def _paint_mark(ax: Axes, panel: Panel, mark: Mark, depth: float) -> None:
    match mark:
        case Image(colours):
            extent = (panel.x.low, panel.x.high, panel.y.low, panel.y.high)
            ax.imshow(colours, extent=extent, origin="upper", aspect="auto", interpolation="nearest", zorder=depth)
        case Mesh(xs, ys, values, scale, smooth):  # The image holds the values themselves.
            norm, shades = _colour_map(scale)
            extent = (xs[0], xs[-1], ys[0], ys[-1])
            image = ax.imshow(values, shades, norm, extent=extent, origin="lower", aspect="auto", zorder=depth)
            image.set_interpolation("bilinear" if smooth else "nearest")
        case Band(xs, lows, highs, colour):
            ax.fill_between(xs, lows, highs, color=style.fractions(colour), linewidth=0, zorder=depth)
        case Line():
            _paint_line(ax, mark, depth)
        case Markers():
            _paint_markers(ax, mark.within(panel.x, panel.y), depth)
        case Words(x, y, words, size, colour, bold, paper):
            written = ax.text(x, y, words, ha="center", va="center_baseline", parse_math=False, in_layout=False)
            written.set(fontsize=size * _POINTS_A_PIXEL, color=style.fractions(colour), zorder=depth)
            if bold:
                written.set_fontweight("bold")
            if paper is not None:
                written.set_bbox({"facecolor": style.fractions(paper), "linewidth": 0, "pad": 0.5})
        case Box(x, y, (width, height), colour):
            middle = ScaledTranslation(x, y, ax.transData)  # type: ignore[arg-type]  # Any transform serves.
            place = Affine2D().scale(1 / _PIXELS_AN_INCH) + ax.figure.dpi_scale_trans + middle
            box = FancyBboxPatch((-width / 2, -height / 2), width, height, f"round,pad=0,rounding_size={_CORNER}")
            box.set(
                facecolor=style.fractions(colour), edgecolor=style.fractions(style.MUTED), linewidth=_POINTS_A_PIXEL
            )
            box.set(transform=place, zorder=depth, clip_on=False, in_layout=False)
            ax.add_artist(box)


def _paint_line(ax: Axes, line: Line, depth: float) -> None:
    colour = style.fractions(line.colour)
    if line.darkens:  # Faint black does as much as multiplying by a grey.
        colour = np.array([0, 0, 0, 1 - colour.mean()])
    # A legend leaves out a label that begins with an underscore.
    ax.plot(
        line.xs, line.ys, color=colour, linewidth=line.width * _POINTS_A_PIXEL, label=f"_{line.label}", zorder=depth
    )


def _paint_markers(ax: Axes, markers: Markers, depth: float) -> None:
    marker: str | Path = "o"
    size = markers.size * _POINTS_A_PIXEL
    if markers.outline is not None:  # Matplotlib scales a marker until its farthest point is half its size away.
        marker = Path([*markers.outline, markers.outline[0]], closed=True)
        size *= 2 * np.abs(markers.outline).max()
    colour = style.fractions(markers.colour)
    if colour.ndim > 1:
        rim = style.fractions(markers.rim or markers.colour)
        ax.scatter(
            markers.xs, markers.ys, size**2, colour, edgecolors=rim.tolist(), alpha=markers.opacity, zorder=depth
        )
        return
    [dots] = ax.plot(markers.xs, markers.ys, marker=marker, linestyle="none", color=colour, zorder=depth)
    dots.set(markersize=size, markeredgewidth=0, alpha=markers.opacity, clip_on=False, in_layout=False)


def _paint_legend(ax: Axes, diagram: Diagram) -> None:
    """Under the axes, in as few lines as fit."""
    patches = [Patch(visible=False) if entry.colour is None else _swatch(entry.colour) for entry in diagram.legend]
    words = [entry.words for entry in diagram.legend]
    entry_width = (_LETTER_WIDTH * np.mean([len(one) for one in words]) + _ENTRY_WIDTH) * lettering.TICK
    lines = math.ceil(len(words) / max(_size(ax)[0] // entry_width, 1))
    legend = ax.legend(
        patches,
        words,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=_LEGEND_DROPS[diagram.has_axes],
        ncols=math.ceil(len(words) / lines),
        fontsize="small",
        frameon=False,
        handlelength=float(any(patch.get_visible() for patch in patches)),
        handletextpad=0.4,
        columnspacing=1.2,
    )
    for written in legend.get_texts():
        written.set_parse_math(False)


def _swatch(colour: style.Colour) -> Patch:
    swatch = Patch()
    swatch.set(facecolor=style.fractions(colour), edgecolor=style.fractions(style.RULE))
    return swatch
