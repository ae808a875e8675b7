"""The report's charts, as SVG."""

import base64
import contextlib
import io
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from rltoolkit.benchmark.statistics import TRIM, Estimate
from rltoolkit.core.arrays import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ too.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#1B2430")
_MARKERS = "os^DvPX*"
_STYLE: Any = {
    "text.parse_math": False,
    "svg.hashsalt": "rltoolkit",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_GUIDE_COLOUR = "0.3"
# Sizes are in inches.
_WIDTH = 10
_AXIS_HEIGHT = 0.9
_ROW_HEIGHT = 0.36
_CURVES_HEIGHT = 3.9
_LEGEND_ROW_HEIGHT = 0.2
_LEGEND_COLUMNS = 4
# Shares of a row.
_INTERVAL_HEIGHT = 0.6
_TICK_REACH = 0.36
# A log axis that spans less than this ratio may have only one labelled tick, so its minor ticks get labels too.
_NARROW_RATIO = 12
# A log axis cannot show 0.
_LEAST_X = 1e-6
# Enough samples for a curve to look smooth, each nudged so that rounding cannot put it before its measurement.
_CURVE_SAMPLES = 150
_NUDGE = 1 + 1e-9
# A longer name keeps only its two ends.
_LONGEST_NAME = 44
_NAME_END = 21
# Matplotlib's settings are shared by all threads.
_drawing = threading.Lock()


class Charts:
    """Draws each agent in the same colour throughout. Every method returns a data URL."""

    def __init__(self, agents: Sequence[str]) -> None:
        self._looks: dict[str, dict[str, Any]] = {
            agent: {"color": _COLOURS[n % len(_COLOURS)], "marker": _MARKERS[n % len(_MARKERS)]}
            for n, agent in enumerate(agents)
        }

    def intervals(
        self, estimates: Mapping[str, Estimate], runs: Mapping[str, Floats], label: str, optimum: float
    ) -> str:
        with _styled():
            figure = Figure((_WIDTH, _AXIS_HEIGHT + _ROW_HEIGHT * len(estimates)), layout="constrained")
            ax = figure.subplots()
            for row, (agent, estimate) in enumerate(estimates.items()):
                colour = self._looks[agent]["color"]
                ax.barh(row, estimate.high - estimate.low, _INTERVAL_HEIGHT, estimate.low, color=colour, alpha=0.3)
                ax.plot([estimate.value] * 2, [row - _TICK_REACH, row + _TICK_REACH], color=colour, linewidth=2.5)
                ax.plot(runs[agent], np.full(len(runs[agent]), row), ".", color=colour, alpha=0.6)
            if not np.isnan(optimum):
                ax.axvline(optimum, color=_GUIDE_COLOUR, linestyle=":", linewidth=1)
            ax.use_sticky_edges = False
            ax.set(
                yticks=range(len(estimates)),
                yticklabels=[_short(name) for name in estimates],
                xlabel=label,
                ylim=(len(estimates) - 0.5, -0.5),
            )
            return _url(figure)

    def curves(self, curves: Mapping[str, list[Floats]], optimum: float, threshold: float) -> str:
        """Return against steps and against seconds, from each run's (n, 3) points."""
        levels = (("optimum", optimum, ":"), ("threshold", threshold, "-."))
        guides = [(name, level, dashes) for name, level, dashes in levels if not np.isnan(level)]
        with _styled():
            height = _CURVES_HEIGHT + _LEGEND_ROW_HEIGHT * (len(curves) // _LEGEND_COLUMNS)
            figure = Figure((_WIDTH, height), layout="constrained")
            panels = figure.subplots(1, 2, sharey=True)
            for column, (ax, label) in enumerate(zip(panels, ("Environment steps", "Training seconds"), strict=True)):
                for agent, runs in curves.items():
                    self._band(ax, [run[:, [column, 2]] for run in runs], self._looks[agent])
                for _, level, dashes in guides:
                    ax.axhline(level, color=_GUIDE_COLOUR, linestyle=dashes, linewidth=1)
                ax.set(xlabel=label, xscale="log")
                ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
                narrow = ax.get_xlim()[1] < _NARROW_RATIO * ax.get_xlim()[0]
                ax.xaxis.set_minor_formatter(_some_minor_ticks if narrow else "")
                ax.grid(alpha=0.25)
            panels[0].set_ylabel("Return")
            keys = {_short(agent): self._looks[agent] for agent in curves}
            keys |= {name: {"color": _GUIDE_COLOUR, "linestyle": dashes} for name, _, dashes in guides}
            handles = [Line2D([], [], **look) for look in keys.values()]
            figure.legend(handles, list(keys), loc="outside lower center", ncols=_LEGEND_COLUMNS, frameon=False)
            return _url(figure)

    @staticmethod
    def _band(ax: Axes, runs: list[Floats], look: dict[str, Any]) -> None:
        """The interquartile mean of the runs, inside their middle half. One that took no steps is a level line."""
        final = stats.trim_mean([run[-1] for run in runs], TRIM)
        if max(run[-1, 0] for run in runs) <= 0:
            ax.axhline(final[1], color=look["color"], linestyle="--", linewidth=1.3)
            return
        if max(map(len, runs)) > 1:
            first = max(*(run[0, 0] for run in runs), _LEAST_X)
            last = max(run[-1, 0] for run in runs)
            xs = np.geomspace(first, last, _CURVE_SAMPLES)
            ys = np.array([_held(run, xs) for run in runs])
            ax.fill_between(xs, *np.percentile(ys, [25, 75], axis=0), color=look["color"], alpha=0.18, linewidth=0)
            ax.plot(xs, stats.trim_mean(ys, TRIM), color=look["color"])
            final[0] = xs[-1]
        ax.plot(max(final[0], _LEAST_X), final[1], **look)


@contextlib.contextmanager
def _styled() -> Iterator[None]:
    with _drawing, matplotlib.rc_context(_STYLE):
        yield


def _held(run: Floats, xs: Floats) -> Floats:
    """A run's return at each x. Between two measurements, the agent is the earlier one."""
    measured = np.searchsorted(run[:, 0], xs * _NUDGE, "right")
    return np.asarray(run[measured.clip(1) - 1, 1])


def _some_minor_ticks(value: float, place: object) -> str:
    leading_digit = f"{value:e}"[0]
    return f"{value:,.6g}" if leading_digit in "2357" else ""


def _short(name: str) -> str:
    name = " ".join(name.split())
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_NAME_END]}…{name[-_NAME_END:]}"


def _url(figure: Figure) -> str:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
