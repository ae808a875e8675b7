"""Diagrams of states along one axis: curves, dots, and tables of states against actions."""

from collections.abc import Callable

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.cells import Cells
from rltoolkit.drawing.diagrams.curve import Curve, Dots, Row
from rltoolkit.drawing.diagrams.heat_map import HeatMap
from rltoolkit.drawing.diagrams.parts import Diagram, Entry
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.viewer.finite import coordinates, keys
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.tables import Tables

_ASPECT = 2.6
_UPRIGHT_ASPECT = 0.9
_STRIP_ASPECT = 8
# Room above and below a curve, as a share of its height.
_MARGIN = 0.06
# Of more states than this, a policy or a table shows only every few.
_MOST_STATES = 2000
_MOST_CELLS = 200_000
_TIED_DOT = style.mix(style.BLUE, style.WHITE, 0.7)
_UNDECIDED_DOT = style.RULE


def bare(atlas: Atlas) -> Diagram:
    """A cell for each state or, if they are too many, only a line."""
    row = atlas.row
    if len(row.states) > _MOST_STATES:
        line = Dots(row.places[[0, -1]], np.zeros(2), style.RULE, joined=True)
        return Diagram("States", [Curve(row, Axis("", -1, 1, []), lambda _: 0, [line])], _STRIP_ASPECT, stretch=1)
    cells = _cells(atlas.row, Axis("", -0.5, 0.5, []), parts=1)
    strip = HeatMap("", cells, lambda states: np.full((len(states), 3), style.PAPER, np.uint8))
    aspect = 1 / _STRIP_ASPECT if atlas.row.upright else _STRIP_ASPECT
    return Diagram("States", [strip], aspect, stretch=1)


def values(atlas: Atlas, tables: Tables) -> Diagram:
    """Infinite ones lie along the edge."""
    by_state = tables.values
    assert by_state is not None
    row = atlas.row
    heights = by_state[row.states]
    low, high = tables.value_range
    margin = _MARGIN * ((high - low) or abs(low) or 1)
    axis = Axis(tables.value_title, low - margin, high + margin)
    infinite = np.isinf(heights)
    dots = [Dots(row.places, heights, style.BLUE, joined=atlas.form == "curve")]
    legend = keys.odd_values(atlas, tables)
    if tables.unknown is not None and tables.unknown[row.states].any():
        legend.append(Entry("States that were not visited are left out"))
    if infinite.any():
        dots.append(Dots(row.places[infinite], heights[infinite].clip(axis.low, axis.high), style.RED))
        legend.append(Entry("infinite", style.RED))
        heights[infinite] = np.nan
    return Diagram(keys.value_heading(tables), [Curve(row, axis, by_state.item, dots)], _aspect(row), legend=legend)


def policy(atlas: Atlas, tables: Tables) -> Diagram:
    """A dot at each state's action, and a pale one at any that ties with it. Or else a table of probabilities."""
    table = tables.policy
    assert table is not None
    if tables.is_stochastic:
        return _table(atlas, tables, "Policy", ValueScale("Probability", 0, 1), table.__getitem__)
    row = atlas.row
    actions = tables.actions
    shown = _every_few(len(row.states), len(actions.names))
    states = row.states[shown]
    places = row.places[shown]
    heights = actions.places[tables.action(states)]
    undecided = tables.undecided(states)
    tied = tables.taken(states) & ~undecided[:, None]
    tied[np.arange(len(states)), tables.action(states)] = False
    tied_states, tied_actions = np.nonzero(tied)
    guessed = undecided & tables.available(states).any(axis=1)
    dots = [Dots(places[~undecided], heights[~undecided], style.BLUE)]
    legend = keys.odd_actions(atlas, tables)
    others = {
        "just as good": Dots(places[tied_states], actions.places[tied_actions], _TIED_DOT),
        keys.UNDECIDED.words: Dots(places[guessed], heights[guessed], _UNDECIDED_DOT),
    }
    for words, one in others.items():
        if len(one.places):
            dots.append(one)
            legend.append(Entry(words, one.colour))
    curve = Curve(row, actions.axis, lambda state: actions.places[table[state]], dots)
    return Diagram("Policy", [curve], _aspect(row), legend=legend)


def q_values(atlas: Atlas, tables: Tables) -> Diagram:
    scale = ValueScale(tables.value_title, *tables.q_range(), tables.sign)
    return _table(atlas, tables, keys.value_heading(tables, "Q-values"), scale, tables.q_of)


def _table(atlas: Atlas, tables: Tables, title: str, scale: ValueScale, numbers: Callable[[Ints], Floats]) -> Diagram:
    """`numbers` gives (n, A) of them for n states."""
    actions = tables.actions
    count = len(actions.names)
    order = np.argsort(actions.places, kind="stable")
    ticks = list(enumerate(actions.names[action] for action in order.tolist()))
    cells = _cells(atlas.row, Axis(actions.title, -0.5, count - 0.5, ticks), count)

    def looked_up(items: Ints) -> Floats:
        states, parts = np.divmod(items, count)
        distinct, places = np.unique(states, return_inverse=True)
        table = np.where(tables.available(distinct), numbers(distinct), np.nan)
        return np.asarray(table[places, order[parts]])

    table = HeatMap(
        "", cells, lambda items: scale.colours(looked_up(items)), lambda items: keys.written(looked_up(items))
    )
    legend = []
    reasons = {"unavailable": atlas.world.available, "not tried": tables.unknown}
    if grey := " or ".join(reason for reason, mask in reasons.items() if mask is not None):
        legend.append(Entry(grey, style.UNTRIED))
    return Diagram(title, [table], _aspect(atlas.row), scale.bar, legend)


def _cells(row: Row, other: Axis, parts: int) -> Cells:
    """Each state has so many `parts`, along the `other` axis."""
    shown = _every_few(len(row.states), parts)
    items = row.states[shown, None] * parts + np.arange(parts)
    places = row.places[shown]
    if row.upright:
        x, y = other, row.axis
    else:
        items = items.T[::-1]
        x, y = _even(row.axis, places), other
    return Cells(x, y, items, np.ones(items.shape, np.bool_), np.zeros((*items.shape, 3), np.uint8), per_state=parts)


def _even(axis: Axis, places: Floats) -> Axis:
    """With as much room for each of these places."""
    steps = np.diff(places)
    if len(steps) and np.allclose(steps, steps[0]):
        return axis._replace(low=places[0] - steps[0] / 2, high=places[-1] + steps[0] / 2)
    every = len(places) // _STRIP_ASPECT**2 + 1
    ticks = [(cell, coordinates.written(float(places[cell]))) for cell in range(0, len(places), every)]
    return Axis(axis.title, -0.5, len(places) - 0.5, ticks)


def _every_few(n_states: int, n_actions: int) -> slice:
    most = max(min(_MOST_STATES, _MOST_CELLS // n_actions), 1)
    return slice(None, None, (max(n_states, 1) - 1) // most + 1)


def _aspect(row: Row) -> float:
    if row.upright:
        return _UPRIGHT_ASPECT
    return _ASPECT
