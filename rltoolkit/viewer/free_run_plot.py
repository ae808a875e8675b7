"""The figure of an identified model: its held-out free run, and what its residuals still hold."""

import itertools
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rltoolkit.core.errors import InputError
from rltoolkit.drawing import style
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.learning.identification.report import ModelReport

_BLUE = style.fractions(style.BLUE)
_RED = style.fractions(style.RED)
# In inches.
_WIDTH = 11
_READING_HEIGHT = 2.6
_ACTION_HEIGHT = 1.3
_MARGIN = 0.8
_TITLE_CHARACTERS = 125
# More rows or panels than these would only hide each other.
_MOST_ROWS = 3000
_MOST_PANELS = 8
# A forecast that runs away leaves the frame, which is this share wider than the readings on each side.
_HEADROOM = 0.25


def free_run(model: IdentifiedSimulator) -> Figure:
    """Each reading against its free run on held-out rows, beside its residuals' correlations; and the actions below."""
    if not isinstance(model, IdentifiedSimulator):
        raise InputError(f"free_run takes a model from rl.identify, not {type(model).__name__}.")
    report = model.report
    readings = min(len(report.names), _MOST_PANELS)
    heights = [_READING_HEIGHT] * readings + [_ACTION_HEIGHT] * min(len(report.action_names), _MOST_PANELS)
    figure = Figure((_WIDTH, _MARGIN + sum(heights)), layout="constrained")
    figure.suptitle(textwrap.fill(report.verdict, _TITLE_CHARACTERS), parse_math=False, fontsize="medium")
    grid = figure.add_gridspec(len(heights), 2, width_ratios=[3, 1], height_ratios=heights)
    for panel in range(len(heights)):
        ax = figure.add_subplot(grid[panel, 0], sharex=next(iter(figure.axes), None))
        if panel < readings:
            _plot_reading(ax, report, panel)
            _plot_correlations(figure.add_subplot(grid[panel, 1]), report, panel)
        else:
            ax.plot(report.actions[:_MOST_ROWS, panel - readings], color="0.35", linewidth=1, drawstyle="steps-post")
            ax.set_ylabel(report.action_names[panel - readings], parse_math=False)
    ax.set_xlabel("Row")
    return figure


def _plot_reading(ax: Axes, report: ModelReport, axis: int) -> None:
    logged = report.readings[:_MOST_ROWS, axis]
    forecast = report.forecast[:_MOST_ROWS, axis].copy()
    starts = report.starts[report.starts < _MOST_ROWS]
    forecast[starts - 1] = np.nan  # So that no line joins one free run to the next.
    ax.plot(logged, color=_BLUE, label="logged")
    ax.plot(forecast, color=_RED, linewidth=1.1, label="free run")
    ax.plot(starts, forecast[starts], "o", color=_RED, markersize=4, label="its start")
    room = _HEADROOM * (np.nanmax(logged) - np.nanmin(logged))
    if room > 0:
        ax.set_ylim(np.nanmin(logged) - room, np.nanmax(logged) + room)
    ax.set_ylabel(report.names[axis], parse_math=False)
    ax.set_title(f"Held out, running free: {report.free_run_fit[axis]:.1f}% fit", loc="left", fontsize="medium")
    ax.legend(frameon=False, ncols=3, loc="upper right", fontsize="small")


def _plot_correlations(ax: Axes, report: ModelReport, axis: int) -> None:
    """Within the band, they could be chance."""
    lags = np.arange(1, report.correlations.shape[2] + 1)
    ax.axhspan(-report.correlation_limit, report.correlation_limit, color="0.9")
    lines = [
        ax.plot(lags, correlations, ".-", color=style.fractions(colour), linewidth=0.8)[0]
        for correlations, colour in zip(report.correlations[axis], itertools.cycle(style.SERIES), strict=False)
    ]
    ax.set(xlabel="Lag", ylabel="Correlation", ylim=(-1, 1))
    ax.set_title("Residuals, with the past of", loc="left", fontsize="medium")
    legend = ax.legend(
        lines,
        ["themselves", *report.action_names[:_MOST_PANELS]],
        frameon=False,
        fontsize="small",
        ncols=2,
        loc="lower right",
    )
    for label in legend.get_texts():
        label.set_parse_math(False)
