"""States as boxes, with arrows between them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.parts import Box, Line, Mark, Markers, Outline, Pair, Words, turned
from rltoolkit.drawing.diagrams.ring import (
    LABEL_TEXT,
    LINE_STEP,
    POINTS_A_SEGMENT,
    Edge,
    Ring,
    box_at,
    lines_of,
    ring_of,
    routes_of,
)
from rltoolkit.drawing.style import Colour

# An arrow's head, in sizes of the boxes' text.
_HEAD = 1.5
# The width of an edge that is all but impossible, and of one that is certain.
_EDGE_WIDTHS = (1, 3)
_HEAD_OUTLINE: Outline = ((0, 0), (-0.5, 0.2), (-0.5, -0.2))
_ACROSS = Axis("", 0, 1)
_DOWN = Axis("", 1, 0)


class Node(NamedTuple):
    state: int | None
    name: str
    detail: str
    colour: Colour


@dataclass(frozen=True, eq=False)
class Graph:
    """The `nodes` run clockwise from the left. There is room outside them for the loops of `action_names`."""

    nodes: Sequence[Node]
    edges: tuple[Edge, ...]
    action_names: tuple[str, ...]
    title: str = ""
    x: Axis = _ACROSS
    y: Axis = _DOWN

    def marks(self, size: Pair) -> Iterator[Mark]:
        ring = self._ring(size)
        text = ring.text_size
        routes = routes_of(self._names, self.action_names, size, self.edges)
        for edge, (points, _) in zip(self.edges, routes, strict=True):
            head = points[-1] - points[-POINTS_A_SEGMENT:][0]
            outline = turned(_HEAD_OUTLINE, round(-np.degrees(np.arctan2(head[1], head[0]))))
            shaft = points[np.hypot(*(points - points[-1]).T) > _HEAD * text / 3]
            shaft = np.vstack([shaft[::POINTS_A_SEGMENT], shaft[-1:]]) / size
            yield Line(shaft[:, 0], shaft[:, 1], edge.colour, float(np.interp(edge.probability, (0, 1), _EDGE_WIDTHS)))
            yield Markers(points[-1:, 0] / size[0], points[-1:, 1] / size[1], edge.colour, _HEAD * text, outline)
        for node, (x, y) in zip(self.nodes, (ring.centres / size).tolist(), strict=True):
            ink = style.legible_on(node.colour)
            yield Box(x, y, (ring.size[0], ring.size[1]), node.colour)
            lines = [(line, True) for line in lines_of(node.name)]
            if node.detail:
                lines.append((lettering.clipped(node.detail, text, ring.size[0] - text / 2), False))
            for place, (words, is_bold) in enumerate(lines):
                drop = (place - (len(lines) - 1) / 2) * LINE_STEP * text
                yield Words(x, y + drop / size[1], words, text, ink, is_bold)
        for route in routes:
            for words, (x, y) in route.labels:
                yield Words(x / size[0], y / size[1], words, LABEL_TEXT * text, paper=style.WHITE)

    def state_at(self, point: Pair, size: Pair) -> int | None:
        [covered] = self._ring(size).covers(np.array([point]))
        return next((node.state for node in itertools.compress(self.nodes, covered)), None)

    def box_of(self, state: int, size: Pair) -> pygame.FRect | None:
        ring = self._ring(size)
        for node, centre in zip(self.nodes, ring.centres, strict=True):
            if node.state == state:
                return box_at(centre, ring.size)
        return None

    @property
    def _names(self) -> tuple[str, ...]:
        return tuple(node.name for node in self.nodes)

    def _ring(self, size: Pair) -> Ring:
        return ring_of(self._names, self.action_names, size)
