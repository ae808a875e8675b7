"""`rl.plots` for benchmarks.

Each takes the frame from `rl.read_results` or `rl.bench`, filtered or concatenated at will. It draws on `ax` in the
user's style, or else on a new figure as wide as a paper's column, and returns the axes.
"""

import warnings
from collections.abc import Callable

import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rltoolkit.benchmark.report import charts, figures, looks
from rltoolkit.benchmark.report.charts import Looks
from rltoolkit.benchmark.summary import groups
from rltoolkit.benchmark.summary.findings import Findings
from rltoolkit.benchmark.summary.groups import Axis, Section
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError, ToolkitWarning


def aggregate(results: pd.DataFrame, ax: Axes | None = None, *, metric: str = "iqm") -> Axes:
    """Each agent's score across environments, with its 95% interval: `iqm`, `median`, `mean` or `optimality_gap`."""
    checks.among("metric", [metric], list(groups.METRICS))
    findings, agents = _read(results)
    section = _scores(findings)
    if ax is None:
        return _on_new_figure(lambda figure: figures.aggregates(figure, section, agents, [metric]))
    charts.aggregate(ax, section, agents, metric)
    looks.fit_row_labels(ax)
    return ax


def profiles(results: pd.DataFrame, ax: Axes | None = None, *, bands: bool = True) -> Axes:
    """Performance profiles: the share of each agent's runs that score more than each level."""
    findings, agents = _read(results)
    section = _scores(findings)
    if ax is None:
        return _on_new_figure(lambda figure: figures.profiles(figure, section, agents, bands))
    looks.legend_inside(ax, charts.profiles(ax, section, agents, bands))
    return ax


def learning_curves(
    results: pd.DataFrame,
    ax: Axes | None = None,
    *,
    x: Axis = "steps",
    env: str | None = None,
    bands: bool = True,
    log: bool = True,
) -> Axes:
    """The interquartile mean against `steps` or `seconds`: of scores across environments, or of returns in `env`."""
    checks.among("x", [x], groups.AXES)
    findings, agents = _read(results)
    section = _scores_or_returns(findings, env)
    if ax is None:
        return _on_new_figure(lambda figure: figures.curves(figure, section, agents, [x], bands, log))
    looks.legend_inside(ax, charts.curves(ax, section, agents, x, bands, log))
    return ax


def improvement(results: pd.DataFrame, ax: Axes | None = None, *, env: str | None = None) -> Axes:
    """The probability of improvement for pairs of agents, across environments or in `env`. Grey where unsettled."""
    findings, _ = _read(results)
    section = _scores_or_returns(findings, env)
    pairs = figures.pairs_to_draw(section, findings.comparisons(section))
    if not pairs:
        raise InputError("The probability of improvement needs two agents with finished runs in the same environments.")
    if ax is None:
        return _on_new_figure(lambda figure: figures.improvement(figure, pairs))
    charts.improvement(ax, pairs)
    looks.fit_row_labels(ax)
    return ax


def returns(results: pd.DataFrame, ax: Axes | None = None, *, env: str | None = None) -> Axes:
    """Every run's final return in `env`, which may be left out if there is only one."""
    findings, agents = _read(results)
    section = _returns(findings, env)
    if ax is None:
        return _on_new_figure(lambda figure: figures.returns(figure, section, agents))
    charts.returns(ax, section, agents)
    looks.fit_row_labels(ax)
    return ax


def _read(results: pd.DataFrame) -> tuple[Findings, Looks]:
    findings = Findings.of(results)
    for change in findings.changes:
        warnings.warn(change, ToolkitWarning, stacklevel=3)
    return findings, looks.of_agents(findings.agents)


def _scores(findings: Findings) -> Section:
    notes = list(findings.left_out())
    if findings.overall is None:
        raise InputError(" ".join(["No run has a score.", *notes, "rl.plots.returns needs none."]))
    for note in notes:
        warnings.warn(note, ToolkitWarning, stacklevel=3)
    return findings.overall


def _returns(findings: Findings, env: str | None) -> Section:
    sections = {section.envs[0]: section for section in findings.sections}
    if env is None and len(sections) > 1:
        raise InputError(f"Choose an environment with env=. The results have: {', '.join(sections)}.")
    env = findings.sections[0].envs[0] if env is None else env
    checks.among("env", [env], list(sections))
    if not sections[env].finished:
        raise InputError(f"No run on {env} finished.")
    return sections[env]


def _scores_or_returns(findings: Findings, env: str | None) -> Section:
    if env is None and (findings.overall or len(findings.sections) > 1):
        return _scores(findings)
    return _returns(findings, env)


def _on_new_figure(draw: Callable[[Figure], None]) -> Axes:
    with looks.styled():
        figure = pyplot.figure(layout="constrained")
        draw(figure)
        figure.draw_without_rendering()  # Ticks are made when first drawn, and take the style of that moment.
    return figure.axes[0]
