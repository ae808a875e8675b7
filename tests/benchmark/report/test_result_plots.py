import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import rltoolkit as rl
from rltoolkit.benchmark import results
from rltoolkit.benchmark.report import looks


@pytest.fixture(autouse=True)
def closing():
    yield
    pyplot.close("all")


@pytest.fixture
def table(runs):
    return results.frame([*runs("a", [0.2, 0.4, 0.9]), *runs("b", [1, 1, 1]), *runs("a", [0.1] * 3, "other")])


def test_curves_survive_filtering_and_concatenating(table):
    joined = pd.concat([table[table["seed"] > 0], table[table["seed"] < 2]]).query("agent == 'a'")
    _, (left, right) = pyplot.subplots(1, 2)
    assert rl.plots.learning_curves(joined, left) is left
    steps, scores = left.lines[0].get_data()
    middle = np.mean([0.1, 0.1, 0.2, 0.4])
    assert np.interp([10, 300, 1000], steps, scores) == pytest.approx([0, middle / 2, middle])
    seconds, returns = rl.plots.learning_curves(joined, right, x="seconds", env="world").lines[0].get_data()
    assert (seconds[-1], returns[-1]) == pytest.approx((4, 30))


def test_a_curve_passes_over_returns_that_are_not_finite(runs):
    table = results.frame(runs("a", [0.5], curve=[[10, 1, 5], [20, 2, np.nan], [30, 3, -np.inf], [40, 4, 30]]))
    assert set(rl.plots.learning_curves(table, pyplot.subplots()[1], env="world").lines[0].get_ydata()) == {5, 30}


def test_each_plot_shows_its_figures(table):
    world = table.query("env == 'world'")

    def ticks(ax):
        return [segment[0, 0] for segment in ax.collections[1].get_segments()]

    assert ticks(rl.plots.aggregate(world, metric="optimality_gap")) == pytest.approx([0.5, 0])
    assert ticks(rl.plots.returns(world, pyplot.subplots()[1])) == pytest.approx([30, 80])
    assert ticks(rl.plots.improvement(world, pyplot.subplots()[1])) == [1]
    levels, shares = rl.plots.profiles(world, pyplot.subplots()[1]).lines[0].get_data()
    assert np.interp([0.1, 0.3, 0.6, 0.95], levels, shares) == pytest.approx([1, 2 / 3, 1 / 3, 0])


@pytest.mark.parametrize("own_axes", [False, True])
def test_long_legends_are_never_clipped(runs, own_axes):
    names = [f"_ppo $\\bad{{$ {'learning_rate=0.0003 ' * (number % 6)}{number}" for number in range(14)]
    table = results.frame([run for name in names for run in runs(name, [0.5])])
    ax = rl.plots.profiles(table, pyplot.subplots(figsize=(3, 2))[1] if own_axes else None)
    ax.figure.draw_without_rendering()
    legend = ax.get_legend() or ax.figure.legends[0]
    assert ax.figure.bbox.count_contains(legend.get_window_extent().corners()) == 4
    shown = ["".join(text.get_text().split()) for text in legend.get_texts()]
    assert shown == [name.replace(" ", "") for name in names]
    assert len({(look["color"], look["linestyle"]) for look in looks.of_agents(names).values()}) == 14


def test_what_cannot_be_drawn_is_explained(table):
    with pytest.warns(rl.ToolkitWarning, match="Left out.*other"):
        rl.plots.aggregate(table, pyplot.subplots()[1])
    for plot, given, options, words in [
        (rl.plots.profiles, table.assign(score=np.nan), {}, "`reference`"),
        (rl.plots.returns, table, {}, "env="),
        (rl.plots.returns, table, {"env": "wrld"}, "world"),
        (rl.plots.aggregate, table, {"metric": "meen"}, "mean"),
        (rl.plots.profiles, table[:0], {}, "no runs"),
        (rl.plots.learning_curves, table.drop(columns="curve"), {"env": "world"}, "no curves"),
        (rl.plots.curves, table, {}, "learning_curves"),
    ]:
        with pytest.raises(rl.InputError, match=words):
            plot(given, **options)


def test_rows_do_not_overlap_on_the_users_own_axes(runs, folder):
    labels = [f"agent {number}, whose label is long enough to be broken" for number in range(4)]
    table = rl.read_results(folder("out", [run for label in labels for run in runs(label, [0.1, 0.5, 0.9])]))
    ax = rl.plots.improvement(table, ax=Figure(figsize=(6, 3)).add_subplot())
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) == 6
    assert not any(one.overlaps(other) for one, other in itertools.pairwise(boxes))


def test_a_curve_on_a_linear_axis_changes_where_the_runs_did(runs, folder):
    records = runs("late", [1.0], curve=[[1, 1.0, -20.0], [930, 2.0, 80.0], [1000, 3.0, 80.0]])
    ax = rl.plots.learning_curves(rl.read_results(folder("out", records)), ax=Figure().add_subplot(), log=False)
    steps, scores = ax.lines[0].get_data()
    assert steps[scores == 0].max() == pytest.approx(930, abs=10)
