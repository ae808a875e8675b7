"""Each chart of a section, drawn on given axes. Those with a line for each agent return the keys of their legend."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from rltoolkit.benchmark.report import looks
from rltoolkit.benchmark.report.looks import GUIDE_COLOUR, Look
from rltoolkit.benchmark.statistics.intervals import Estimate
from rltoolkit.benchmark.summary import tables
from rltoolkit.benchmark.summary.findings import Comparisons
from rltoolkit.benchmark.summary.groups import LEAST, Axis, Section
from rltoolkit.core.arrays import Floats

Looks = Mapping[str, Look]

# In inches, before a row's label is broken into lines.
LABEL_WIDTH = 1.5
_AXIS_TITLES = {"steps": "Environment steps", "seconds": "Training seconds"}
_SHOWN_COLOUR = "#0072B2"
_UNSETTLED_COLOUR = "0.6"
# Shares of a row whose label has one line.
_FURTHER_LINE = 0.6
_BAR_HEIGHT = 0.6
_TICK_REACH = 0.38
_BAR_OPACITY = 0.35
# Of one band. Many are each fainter, or they would hide the lines.
_BAND_OPACITY = 0.2
_CLEAR_BANDS = 3
_MARKERS_PER_LINE = 4
# A profile has this many levels, and goes this share of their range past the last run.
_LEVELS = 201
_LEVEL_MARGIN = 0.02
# A profile leaves off this share of all runs at the low end, where one very bad run would squeeze the rest together.
_LOW_OUTLIERS = 0.05
_LOWEST_LEVEL = -1.0
# A log axis has ticks at these multiples of the powers of ten, if it spans at most so many of those.
_LOG_TICKS = ((0.4, tuple(range(1, 10))), (1.5, (1, 2, 5)), (3, (1, 3)), (np.inf, (1,)))
_SHORT_NUMBERS = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_GUIDES = {"optimum": ("optimal_return", ":"), "threshold": ("threshold", "-.")}


def aggregate(ax: Axes, section: Section, agents: Looks, metric: str) -> None:
    colours = [agents[group.agent]["color"] for group in section.finished]
    _bars(ax, row_labels(section), [group.metrics[metric] for group in section.finished], colours)
    ax.set_xlabel(tables.TITLES[metric] + " score" * (metric != "optimality_gap"))


def returns(ax: Axes, section: Section, agents: Looks) -> None:
    """A dot for each run, on the interval of their interquartile mean."""
    colours = [agents[group.agent]["color"] for group in section.finished]
    centres = _bars(ax, row_labels(section), [group.iqm for group in section.finished], colours)
    rows = np.repeat(centres, [group.runs for group in section.finished])
    values = np.concatenate([group.columns["value"] for group in section.finished])
    ax.scatter(values, rows, s=5, c="0.15", alpha=0.6, linewidths=0, zorder=3)
    for level, look in _guides(section).values():
        ax.axvline(level, **look)
    ax.set_xlabel("Final return")


def improvement(ax: Axes, comparisons: Comparisons) -> None:
    """Blue where the seeds show the first agent to be better, and else grey."""
    colours = [_SHOWN_COLOUR if found.verdict else _UNSETTLED_COLOUR for found in comparisons.values()]
    _bars(ax, pair_labels(comparisons), [found.chance for found in comparisons.values()], colours)
    ax.axvline(0.5, color=GUIDE_COLOUR, linestyle=":", linewidth=0.8)
    ax.set(xlabel="Probability of improvement", xlim=(-_LEVEL_MARGIN, 1 + _LEVEL_MARGIN), xticks=[0, 0.5, 1])


def profiles(ax: Axes, section: Section, agents: Looks, bands: bool = True) -> dict[str, Look]:
    scores = np.concatenate([group.columns["value"] for group in section.finished])
    lowest = min(max(scores.min(), min(np.quantile(scores, _LOW_OUTLIERS), _LOWEST_LEVEL)), 0.0)
    highest = max(scores.max(), 1.0)
    margin = _LEVEL_MARGIN * (highest - lowest)
    levels = np.linspace(lowest - margin, highest + margin, _LEVELS)
    for number, group in enumerate(section.finished):
        _line(ax, levels, group.profile(levels), agents[group.agent], number, len(section.finished), bands)
    ax.set(xlabel="Score τ", ylabel="Share of runs with score > τ", xlim=levels[[0, -1]], ylim=(-0.03, 1.03))
    ax.grid(alpha=0.25, linewidth=0.5)
    return _keys(section, agents)


def curves(
    ax: Axes, section: Section, agents: Looks, axis: Axis, bands: bool = True, log: bool = True
) -> dict[str, Look]:
    """An agent that took no steps, or no time to speak of, is a level line. One measured only at its end is a point."""
    if log:
        ax.set_xscale("log")
    drawn = [(agents[group.agent], *group.curve(axis, log)) for group in section.finished]
    spanned = np.concatenate([xs for _, xs, _ in drawn])
    spanned = spanned[spanned >= LEAST[axis]]
    spaced = np.geomspace if log else np.linspace
    across = spaced(*_span(spanned, LEAST[axis]), _LEVELS)
    for number, (look, xs, estimate) in enumerate(drawn):
        if xs[-1] < LEAST[axis]:
            level = Estimate(*np.repeat(estimate, len(across), axis=1))
            _line(ax, across, level, look, number, len(drawn), bands)
        else:
            _line(ax, xs, estimate, look, number, len(drawn), bands)
    guides = _guides(section)
    for height, look in guides.values():
        ax.axhline(height, **look)
    ax.set(xlabel=_AXIS_TITLES[axis], ylabel="IQM score" if section.scored else "IQM return")
    ax.grid(alpha=0.25, linewidth=0.5)
    if log:
        _tick_log_axis(ax)
    ax.xaxis.set_major_formatter(lambda value, _: _short(value))
    return _keys(section, agents) | {f"({name})": look for name, (_, look) in guides.items()}


def row_labels(section: Section) -> list[str]:
    return [looks.wrapped(tables.marked(group), LABEL_WIDTH) for group in section.finished]


def pair_labels(comparisons: Comparisons) -> list[str]:
    return [looks.wrapped(f"{one} > {other}", LABEL_WIDTH) for one, other in comparisons]


def row_heights(labels: Sequence[str]) -> Floats:
    return np.array([1 + _FURTHER_LINE * label.count("\n") for label in labels])


def _bars(ax: Axes, labels: Sequence[str], estimates: Sequence[Estimate], colours: Sequence[str]) -> Floats:
    """A row for each estimate: a tick at its value, on a bar as wide as its interval. Returns where the rows lie."""
    heights = row_heights(labels)
    rows: Floats = heights.cumsum() - heights / 2
    values, lows, highs = np.array(estimates, float).T
    known = np.flatnonzero(np.isfinite(lows)).tolist()
    corners = np.stack([[lows, highs, highs, lows], rows + _BAR_HEIGHT / 2 * np.array([[-1], [-1], [1], [1]])]).T
    faces = [colours[row] for row in known]
    ax.add_collection(PolyCollection(list(corners[known]), facecolors=faces, alpha=_BAR_OPACITY, linewidths=0))
    ax.vlines(values, rows - _TICK_REACH, rows + _TICK_REACH, colors=list(colours), linewidth=1.8)
    ax.set_yticks(rows, labels, **looks.as_text(labels))
    ax.set_ylim(heights.sum(), 0)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], min_n_ticks=2))
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.grid(axis="x", alpha=0.25, linewidth=0.5)
    return rows


def _line(ax: Axes, xs: Floats, estimate: Estimate, look: Look, number: int, count: int, band: bool) -> None:
    """Markers are staggered, so that lines which coincide can all be seen."""
    spacing = max(len(xs) // _MARKERS_PER_LINE, 1)
    marked = list(range(len(xs) - 1 - spacing * number // count, -1, -spacing))
    ax.plot(xs, estimate.value, markevery=marked, markeredgewidth=0, markersize=4.5, zorder=3, **look)
    if not band or np.isnan(estimate.low).all():
        return
    if len(xs) == 1:
        ax.vlines(xs, estimate.low, estimate.high, color=look["color"], alpha=_BAR_OPACITY)
    else:
        opacity = _BAND_OPACITY * min(np.sqrt(_CLEAR_BANDS / count), 1.0)
        ax.fill_between(xs, estimate.low, estimate.high, color=look["color"], alpha=opacity, linewidth=0)


def _span(xs: Floats, least: float) -> tuple[float, float]:
    """Where level lines begin and end. They need some width even if no other line has any."""
    if not len(xs):
        return least, 10 * least
    if xs.min() == xs.max():
        return xs[0] / 2, 2 * xs[0]
    return xs.min(), xs.max()


def _keys(section: Section, agents: Looks) -> dict[str, Look]:
    return {tables.marked(group): agents[group.agent] for group in section.finished}


def _guides(section: Section) -> dict[str, tuple[float, Look]]:
    """The levels that are known in an environment."""
    if section.scored:
        return {}
    return {
        name: (section.fact(column), {"color": GUIDE_COLOUR, "linestyle": dashes, "linewidth": 0.8})
        for name, (column, dashes) in _GUIDES.items()
        if not np.isnan(section.fact(column))
    }


def _tick_log_axis(ax: Axes) -> None:
    """With no minor ticks, which take most of the time that drawing does."""
    decades = np.ptp(np.log10(ax.get_xlim()))
    multiples = next(multiples for most, multiples in _LOG_TICKS if decades <= most)
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=multiples, numticks=8))
    ax.xaxis.set_minor_locator(ticker.NullLocator())


def _short(value: float) -> str:
    for size, letter in _SHORT_NUMBERS:
        if value >= size:
            return f"{value / size:.4g}{letter}"
    return f"{value:.4g}"
