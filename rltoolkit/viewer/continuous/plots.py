"""A continuous world's pages of values and policy, on Matplotlib's axes."""

from dataclasses import replace

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from rltoolkit.core.errors import InputError
from rltoolkit.drawing import window
from rltoolkit.drawing.diagrams import on_axes
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.continuous.chart_page import ChartPage
from rltoolkit.viewer.continuous.view import ContinuousView
from rltoolkit.viewer.watching import play_episode, staged

# Charts side by side, and the inches that each of several gets.
_MOST_COLUMNS = 3
_CHART_SIZE = (4.4, 3.6)


def plot(name: str, agent: object, env: Env, ax: Axes | None, axes: GivenAxes, at: object, trajectory: bool) -> Axes:
    """The page of this `name`, as `rl.show` would draw it. Where it has several charts, the first's axes come back."""
    stage = staged(agent, env, episodes=1, seed=0, steps=None, trust=False, options={})
    with window.silent_audio():
        try:
            [view] = stage.views
            if not isinstance(view, ContinuousView):  # The world's own wants no charts beside it.
                view = ContinuousView(stage.lanes[0])
                stage.views[0] = view
            view.choose_axes(axes)
            view.choose(at)
            page = view.pages[name]
            assert isinstance(page, ChartPage)
            stage.start()
            stage.hurry()
            if not page.rank():
                raise InputError(page.why_empty())
            if trajectory:
                play_episode(stage)
            charts = page.answer()
        finally:
            stage.close()
    if isinstance(charts, str):
        raise InputError(charts)
    places = _axes_for(len(charts), ax)
    for place, chart in zip(places, charts, strict=True):
        drawn = chart.trajectory(view.subject.path(chart)) if trajectory else []
        on_axes.paint(place, replace(chart, on_top=drawn).diagram())
    return places[0]


def _axes_for(count: int, ax: Axes | None) -> list[Axes]:
    """New ones, or else `ax` itself, or so many in its place."""
    rows = -(-count // _MOST_COLUMNS)
    columns = -(-count // rows)
    if ax is None:
        size = np.multiply(_CHART_SIZE, (columns, rows)) if count > 1 else None
        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    if count == 1:
        return [ax]
    place = ax.get_subplotspec()
    if place is None:
        raise InputError(f"This policy needs {count} charts, so ax must be a subplot, which can be divided.")
    figure = ax.figure
    ax.remove()
    cells = place.subgridspec(rows, columns)
    return [figure.add_subplot(cells[index]) for index in range(count)]
