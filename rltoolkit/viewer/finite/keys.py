"""The colours and words that stand for values and actions, and the legends that explain them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.parts import ColourBar, Entry, colour_of
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.coordinates import shortened
from rltoolkit.viewer.finite.tables import Tables

UNDECIDED = Entry("no preference", style.UNTRIED)
UNKNOWN = Entry("not visited", style.UNTRIED)
# Past this many values, colours are looked up among a few thousand, which is several times quicker.
_MANY = 20_000
_STEPS = 4096


class Scale(NamedTuple):
    """Colours for values from `low` to `high`. With a `sign` of -1 they are costs, and coloured as negative rewards."""

    title: str
    low: float
    high: float
    sign: float = 1.0

    def colours(self, values: ArrayLike) -> Array:
        """(..., 3). NaN, for what is unknown, is grey."""
        numbers = np.asarray(values, float)
        if numbers.size > _MANY and self.low < self.high:
            steps = ((numbers - self.low) * (_STEPS / (self.high - self.low))).clip(0, _STEPS)
            steps[np.isnan(steps)] = _STEPS + 1
            table = self.colours(np.append(np.linspace(self.low, self.high, _STEPS + 1), np.nan))
            return np.asarray(table.take(steps.astype(np.intp), axis=0))
        colours = style.heat(self.sign * numbers, *sorted((self.sign * self.low, self.sign * self.high)))
        colours[np.isnan(numbers)] = style.UNTRIED
        return colours

    @property
    def bar(self) -> ColourBar:
        if self.low < self.high:
            return ColourBar(Axis(self.title, self.low, self.high), self.colours)
        tick = (self.low, lettering.number(self.low))
        margin = abs(self.low) or 1
        axis = Axis(self.title, self.low - margin, self.low + margin, [tick])
        return ColourBar(axis, lambda values: self.colours(np.full(np.shape(values), self.low)))


def value_scale(tables: Tables) -> Scale:
    return Scale(tables.value_title, *tables.value_range, tables.sign)


def value_heading(tables: Tables, kind: str = "Values") -> str:
    if tables.costs:
        return f"{kind} are costs: lower is better"
    return kind


def policy_heading(tables: Tables) -> str:
    if tables.is_stochastic:
        return "Policy: the likeliest action"
    return "Policy"


def written(values: Floats) -> list[str]:
    return ["" if np.isnan(value) else lettering.short(value) for value in values.tolist()]


def action_colours(tables: Tables, states: Ints, paleness: float = 0.0) -> Array:
    """(n, 3). A policy that draws its actions is the paler, the less sure it is."""
    colours = _whitened(tables.actions.colours, 1 - paleness).take(tables.action(states), axis=0)
    if tables.policy is not None and tables.is_stochastic:
        colours = _whitened(colours, tables.policy[states].max(axis=1, keepdims=True))
    colours[tables.undecided(states)] = style.UNTRIED
    return np.asarray(colours)


def action_words(tables: Tables, states: Ints) -> list[str]:
    pairs = zip(tables.action(states).tolist(), tables.undecided(states).tolist(), strict=True)
    return ["" if undecided else tables.actions.names[action] for action, undecided in pairs]


def odd_values(atlas: Atlas, tables: Tables) -> list[Entry]:
    """For the states that have no place in the panels."""
    assert tables.values is not None
    values = tables.values[atlas.odd]
    return _odd(atlas, written(values), value_scale(tables).colours(values))


def odd_actions(atlas: Atlas, tables: Tables) -> list[Entry]:
    return _odd(atlas, action_words(tables, atlas.odd), action_colours(tables, atlas.odd))


def _whitened(colours: Array, strength: float | Floats) -> Array:
    return np.asarray(np.round(strength * colours + (1 - strength) * np.array(style.WHITE)), np.uint8)


def _odd(atlas: Atlas, details: list[str], colours: Array) -> list[Entry]:
    items = zip(atlas.odd.tolist(), details, colours, strict=True)
    return [
        Entry(f"In {shortened(atlas.name(state))}: {detail or '?'}", colour_of(colour), state)
        for state, detail, colour in items
    ]
