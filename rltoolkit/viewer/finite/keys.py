"""The colours and words that stand for values and actions, and the legends that explain them."""

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.diagrams.parts import Entry, colour_of
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.coordinates import shortened
from rltoolkit.viewer.finite.tables import Tables

UNDECIDED = Entry("no preference", style.UNTRIED)
UNKNOWN = Entry("not visited", style.UNTRIED)


def value_scale(tables: Tables) -> ValueScale:
    return ValueScale(tables.value_title, *tables.value_range, tables.sign)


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
    colours = _whitened(tables.actions.palette, 1 - paleness).take(tables.action(states), axis=0)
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
