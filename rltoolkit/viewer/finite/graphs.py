"""Diagrams of small models: a node for each state, and an edge for each outcome of the action taken there."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rltoolkit.drawing import style
from rltoolkit.drawing.diagrams.graph import Graph, Node
from rltoolkit.drawing.diagrams.parts import Diagram, colour_of
from rltoolkit.drawing.diagrams.ring import Edge
from rltoolkit.mdp.model import MDP
from rltoolkit.viewer.finite import keys
from rltoolkit.viewer.finite.atlas import Atlas
from rltoolkit.viewer.finite.coordinates import shortened
from rltoolkit.viewer.finite.tables import Tables

_ASPECT = 1.5
# A node has room for about three lines.
_LONGEST_NAME = 36
# More edges than this would be a tangle. Each state then keeps its likeliest.
_MOST_EDGES = 40
# Stands for the end of an episode, where that is no state.
_END = -1


def bare(atlas: Atlas) -> Diagram:
    nodes = _nodes(atlas, [""] * atlas.n_states, [style.PAPER] * atlas.n_states)
    return Diagram("States", [Graph(nodes, (), ())], _ASPECT, has_axes=False)


def values(atlas: Atlas, tables: Tables) -> Diagram:
    assert tables.values is not None
    scale = keys.value_scale(tables)
    nodes = _nodes(atlas, keys.written(tables.values), list(map(colour_of, scale.colours(tables.values))))
    return _with_edges(atlas, tables, keys.value_heading(tables), nodes)._replace(bar=scale.bar)


def policy(atlas: Atlas, tables: Tables) -> Diagram:
    states = np.arange(atlas.n_states)
    nodes = _nodes(atlas, keys.action_words(tables, states), list(map(colour_of, keys.action_colours(tables, states))))
    return _with_edges(atlas, tables, keys.policy_heading(tables), nodes)._replace(bar=tables.actions.bar)


def _nodes(atlas: Atlas, details: list[str], colours: list[style.Colour]) -> list[Node]:
    """With one more for the end of an episode, if any step can end it outside a terminal state."""
    assert atlas.mdp is not None
    nodes = []
    for state in atlas.ring:
        node = Node(state, shortened(atlas.name(state), _LONGEST_NAME), details[state], colours[state])
        if atlas.idle[state]:
            node = node._replace(detail="", colour=style.WALL)
        nodes.append(node)
    outcomes = atlas.mdp.outcomes
    if (outcomes.terminated & ~atlas.mdp.terminal[outcomes.successors]).any():
        nodes.append(Node(None, "(end)", "", style.WALL))
    return nodes


def _with_edges(atlas: Atlas, tables: Tables, title: str, nodes: list[Node]) -> Diagram:
    if tables.policy is None:
        return Diagram(title, [Graph(nodes, (), ())], _ASPECT, has_axes=False)
    by_state = list(_edges(atlas, tables))
    each = max(map(len, by_state), default=0)
    if sum(map(len, by_state)) > _MOST_EDGES:
        each = max(most for most in range(1, each) if sum(min(len(one), most) for one in by_state) <= _MOST_EDGES)
        title += f"  ·  the {each} likeliest outcomes"
    edges = tuple(edge for one in by_state for edge in one[:each])
    graph = Graph(nodes, edges, tuple(tables.actions.names))
    return Diagram(title, [graph], _ASPECT, legend=tables.actions.legend, has_axes=False)


def _edges(atlas: Atlas, tables: Tables) -> Iterator[list[Edge]]:
    """For each state with an action, from its likeliest edge, which bears the action's name, to its least likely."""
    assert atlas.mdp is not None
    places = {state: place for place, state in enumerate([*atlas.ring, _END])}
    states = np.arange(atlas.n_states)
    actions = tables.action(states)
    rows = atlas.mdp.rows_of(actions)
    for state in np.flatnonzero(~atlas.idle & (rows >= 0) & tables.available(states).any(axis=1)).tolist():
        action = actions[state]
        name = tables.actions.names[action]
        colour = style.MUTED if tables.actions.bar else colour_of(tables.actions.palette[action])
        yield [
            Edge(places[state], places[successor], probability, name * (rank == 0), colour)
            for rank, (successor, probability) in enumerate(_successors(atlas.mdp, rows[state]))
        ]


def _successors(mdp: MDP, row: int) -> list[tuple[int, float]]:
    totals: defaultdict[int, float] = defaultdict(float)
    for probability, successor, _, terminated in mdp.outcomes.of(row):
        if probability > 0:
            totals[_END if terminated and not mdp.terminal[successor] else successor] += probability
    return sorted(totals.items(), key=lambda item: -item[1])
