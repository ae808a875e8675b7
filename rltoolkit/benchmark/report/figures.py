"""The figures of a report: charts on sheets of a paper's widths, which grow as tall as their labels need."""

import io
from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from rltoolkit.benchmark.report import charts, looks
from rltoolkit.benchmark.report.charts import Looks
from rltoolkit.benchmark.summary import groups
from rltoolkit.benchmark.summary.findings import Comparisons, leader
from rltoolkit.benchmark.summary.groups import Axis, Section

# In inches.
_CHART_HEIGHT = 2.2
_AXIS_HEIGHT = 0.5
_ROW_HEIGHT = 0.2
# Past this many pairs, only the leader's are drawn.
_MOST_PAIRS = 15
# With no dates, the same runs give the same files.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def aggregates(figure: Figure, section: Section, agents: Looks, metrics: Sequence[str] = (*groups.METRICS,)) -> None:
    _fit_rows(figure, charts.row_labels(section), looks.PAGE if len(metrics) > 1 else looks.COLUMN)
    for place, metric in enumerate(metrics):
        ax = figure.add_subplot(1, len(metrics), place + 1)
        charts.aggregate(ax, section, agents, metric)
        if place:
            ax.set_yticks([])


def returns(figure: Figure, section: Section, agents: Looks) -> None:
    _fit_rows(figure, charts.row_labels(section), looks.COLUMN)
    charts.returns(figure.add_subplot(), section, agents)


def improvement(figure: Figure, comparisons: Comparisons) -> None:
    _fit_rows(figure, charts.pair_labels(comparisons), looks.COLUMN)
    charts.improvement(figure.add_subplot(), comparisons)


def profiles(figure: Figure, section: Section, agents: Looks, bands: bool = True) -> None:
    figure.set_size_inches(looks.COLUMN, _CHART_HEIGHT)
    looks.legend_below(figure, charts.profiles(figure.add_subplot(), section, agents, bands))


def curves(
    figure: Figure, section: Section, agents: Looks, axes: Sequence[Axis], bands: bool = True, log: bool = True
) -> None:
    figure.set_size_inches(looks.PAGE if len(axes) > 1 else looks.COLUMN, _CHART_HEIGHT)
    for ax, axis in zip(figure.subplots(1, len(axes), sharey=True, squeeze=False)[0], axes, strict=True):
        keys = charts.curves(ax, section, agents, axis, bands, log)
        ax.label_outer()
    looks.legend_below(figure, keys)


def pairs_to_draw(section: Section, comparisons: Comparisons) -> Comparisons:
    if len(comparisons) <= _MOST_PAIRS:
        return comparisons
    best = leader(section).agent
    return {pair: found for pair, found in comparisons.items() if best in pair}


def rendered(draw: Callable[[Figure], None]) -> dict[str, bytes]:
    """The contents of a figure's files, by their kind."""
    files = {}
    with looks.styled(from_defaults=True):
        figure = Figure(layout="constrained")
        draw(figure)
        # Saving would draw it twice for each file: once to lay it out.
        engine = figure.get_layout_engine()
        assert engine is not None
        engine.execute(figure)
        figure.set_layout_engine(None)
        for kind, metadata in _METADATA.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, metadata=metadata)
            files[kind] = buffer.getvalue()
    return files


def _fit_rows(figure: Figure, labels: Sequence[str], width: float) -> None:
    figure.set_size_inches(width, _AXIS_HEIGHT + _ROW_HEIGHT * charts.row_heights(labels).sum())
