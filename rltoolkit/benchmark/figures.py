"""The report's charts, as SVG."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from rltoolkit.arrays import Floats
from rltoolkit.benchmark.statistics import Estimate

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
        with matplotlib.rc_context(_STYLE):
            figure = Figure((10, 0.9 + 0.36 * len(estimates)), layout="constrained")
            ax = figure.subplots()
            for row, (agent, estimate) in enumerate(estimates.items()):
                colour = self._looks[agent]["color"]
                ax.barh(row, estimate.high - estimate.low, 0.6, estimate.low, color=colour, alpha=0.3)
                ax.plot([estimate.value] * 2, [row - 0.36, row + 0.36], color=colour, linewidth=2.5)
                ax.plot(runs[agent], np.full(len(runs[agent]), row), ".", color=colour, alpha=0.6)
            if not np.isnan(optimum):
                ax.axvline(optimum, color="0.3", linestyle=":", linewidth=1)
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
        with matplotlib.rc_context(_STYLE):
            figure = Figure((10, 3.9 + 0.2 * (len(curves) // 4)), layout="constrained")
            panels = figure.subplots(1, 2, sharey=True)
            for column, (ax, label) in enumerate(zip(panels, ("Environment steps", "Training seconds"), strict=True)):
                for agent, runs in curves.items():
                    self._band(ax, [run[:, [column, 2]] for run in runs], self._looks[agent])
                for level, dashes in ((optimum, ":"), (threshold, "-.")):
                    if not np.isnan(level):
                        ax.axhline(level, color="0.3", linestyle=dashes, linewidth=1)
                ax.set(xlabel=label, xscale="log")
                ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
                narrow = ax.get_xlim()[1] < 12 * ax.get_xlim()[0]
                ax.xaxis.set_minor_formatter(_some_minor_ticks if narrow else "")
                ax.grid(alpha=0.25)
            panels[0].set_ylabel("Return")
            keys = {_short(agent): self._looks[agent] for agent in curves}
            keys |= {
                name: {"color": "0.3", "linestyle": dashes}
                for name, level, dashes in (("optimum", optimum, ":"), ("threshold", threshold, "-."))
                if not np.isnan(level)
            }
            handles = [Line2D([], [], **look) for look in keys.values()]
            figure.legend(handles, list(keys), loc="outside lower center", ncols=4, frameon=False)
            return _url(figure)

    @staticmethod
    def _band(ax: Axes, runs: list[Floats], look: dict[str, Any]) -> None:
        """The interquartile mean of the runs, inside their middle half. One that took no steps is a level line."""
        final = stats.trim_mean([run[-1] for run in runs], 0.25)
        if max(run[-1, 0] for run in runs) <= 0:
            ax.axhline(final[1], color=look["color"], linestyle="--", linewidth=1.3)
            return
        if max(map(len, runs)) > 1:
            xs = np.geomspace(max(*(run[0, 0] for run in runs), 1e-6), max(run[-1, 0] for run in runs), 150)
            # Between two measurements, the agent is the earlier one.
            ys = np.array([run[np.searchsorted(run[:, 0], xs * (1 + 1e-9), "right").clip(1) - 1, 1] for run in runs])
            ax.fill_between(xs, *np.percentile(ys, [25, 75], axis=0), color=look["color"], alpha=0.18, linewidth=0)
            ax.plot(xs, stats.trim_mean(ys, 0.25), color=look["color"])
            final[0] = xs[-1]
        ax.plot(max(final[0], 1e-6), final[1], **look)


def _some_minor_ticks(value: float, place: object) -> str:
    return f"{value:,.6g}" * (f"{value:e}"[0] in "2357")


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 44 else f"{name[:21]}…{name[-21:]}"


def _url(figure: Figure) -> str:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
