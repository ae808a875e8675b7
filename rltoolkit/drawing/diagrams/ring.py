"""Laying out a graph: boxes round an ellipse, where few straight paths meet a third box, and arrows between them."""

import functools
import itertools
import textwrap
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.drawing import lettering
from rltoolkit.drawing.diagrams.parts import Pair
from rltoolkit.drawing.style import Colour

# The sizes of text to try, until the boxes have room.
_TEXT_SIZES = range(20, 8, -1)
# In sizes of that text.
_BOX_MARGIN = 0.5
_NARROWEST_BOX = 3.8
_BOX_PADDING = 1.0
_BOX_GAP = 3.6
LINE_STEP = 1.2
LABEL_TEXT = 0.9
_LOOP_REACH = 1.5
_BEND = 1.4
# A longer name goes on several lines.
_LETTERS_A_LINE = 14
# From here a probability needs more digits, or it would read as certain.
_NEARLY_CERTAIN = 0.99
_POINTS = 60
POINTS_A_SEGMENT = 4
# The bends to try, as multiples of the least; and the places for a label, as shares of its edge.
_BENDS = (0, 1, -1, 2, -2, 3, -3, 5, -5)
_LABEL_PLACES = (0.42, 0.3, 0.55, 0.2, 0.68, 0.12, 0.8)
# A label may hide this share of its own edge. Beside its edge, it counts as hiding this many points of others.
_MOST_HIDDEN = 0.4
_COST_ASIDE = 3


class Edge(NamedTuple):
    """Between two nodes, by their places in the list. Its label is its action's `name`, if any, and its probability."""

    source: int
    target: int
    probability: float
    name: str
    colour: Colour

    @property
    def label(self) -> list[str]:
        digits = 2 if self.probability < _NEARLY_CERTAIN else 5
        return [words for words in (self.name, f"{lettering.number(100 * self.probability, digits)}%") if words]


class Ring(NamedTuple):
    """The (n, 2) `centres` of boxes of one `size`, which hold text of `text_size`."""

    centres: Floats
    size: Floats
    text_size: float

    def covers(self, points: Floats) -> Bools:
        """(points, boxes)."""
        return np.asarray((np.abs(points[:, None] - self.centres) < self.size / 2 + 1).all(axis=2))


class Route(NamedTuple):
    """(k, 2) points, and where the label's lines go."""

    points: Floats
    labels: list[tuple[str, Pair]]


@functools.lru_cache(maxsize=256)
def lines_of(name: str) -> list[str]:
    return textwrap.wrap(name, _LETTERS_A_LINE) or [name]


def ring_order(linked: Bools, first: int) -> list[int]:
    """An order round a ring, from `first`, in which the (n, n) links are short: no move of one node shortens them."""
    count = len(linked)
    sources, targets = np.nonzero(linked)

    def length(order: list[int]) -> int:
        places = np.argsort(order)
        apart = np.abs(places[sources] - places[targets])
        return int(np.minimum(apart, count - apart).sum())

    order = [first, *(node for node in range(count) if node != first)]
    while True:
        moves = (_moved(order, *places) for places in itertools.permutations(range(1, count), 2))
        best = min(moves, key=length, default=order)
        if length(best) >= length(order):
            return order
        order = best


def _moved(order: list[int], old: int, new: int) -> list[int]:
    moved = order.copy()
    moved.insert(new, moved.pop(old))
    return moved


@functools.lru_cache(maxsize=16)
def ring_of(names: tuple[str, ...], action_names: tuple[str, ...], size: Pair) -> Ring:
    """With the largest text that leaves room for an arrow between any two boxes."""
    boxed = [lines_of(name) for name in names]
    looped = [lines_of(name) for name in ("100%", *action_names)]
    for text in _TEXT_SIZES:
        box = _extent(boxed, text, bold=True) + np.array([_BOX_PADDING, _BOX_MARGIN]) * text
        box[0] = max(box[0], _NARROWEST_BOX * text)
        outside = _extent(looped, LABEL_TEXT * text) + _LOOP_REACH * text
        radii = np.maximum(np.divide(size, 2) - box / 2 - outside, np.divide(size, 4))
        wanted = box + _BOX_GAP * text
        centres = np.divide(size, 2) + _round_ellipse(len(names), radii, wanted)
        room = (np.abs(centres[:, None] - centres) / wanted).max(axis=2) + np.eye(len(names))
        if room.min() >= 1 and (2 * (radii + outside) + box <= np.add(size, 1)).all():
            break
    return Ring(centres, box, text)


def _extent(names: list[list[str]], size: float, bold: bool = False) -> Floats:
    """The width and height that hold the lines of any of these names, and one line more."""
    width = max(lettering.width_of(line, size, bold) for lines in names for line in lines)
    return np.array([width, (max(map(len, names)) + 1) * LINE_STEP * size])


def _round_ellipse(count: int, radii: Floats, box: Floats) -> Floats:
    """(count, 2) places, clockwise from the left, that are evenly spaced for boxes of this size."""
    angles = np.linspace(np.pi, 3 * np.pi, 10 * _POINTS)
    points = radii * np.column_stack([np.cos(angles), np.sin(angles)])
    along = np.append(0, np.abs(np.diff(points, axis=0) / box).max(axis=1).cumsum())
    return np.asarray(points[along.searchsorted(np.arange(count) / count * along[-1])] * (count > 1))


@functools.lru_cache(maxsize=16)
def routes_of(
    names: tuple[str, ...], action_names: tuple[str, ...], size: Pair, edges: tuple[Edge, ...]
) -> list[Route]:
    ring = ring_of(names, action_names, size)
    pairs = {(edge.source, edge.target) for edge in edges}
    routes = []
    for edge in edges:
        if edge.source == edge.target:
            routes.append(_loop(ring, edge, np.divide(size, 2)))
        else:
            routes.append(Route(_path(ring, edge, both_ways=(edge.target, edge.source) in pairs), []))
    taken = [box_at(centre, ring.size) for centre in ring.centres]
    lines = np.vstack([np.empty((0, 2)), *(route.points for route in routes)])
    for edge, route in zip(edges, routes, strict=True):
        if not route.labels:
            words = _words_along(edge, route.points, LABEL_TEXT * ring.text_size)
            taken.append(_label_box(route.points, words, LABEL_TEXT * ring.text_size, taken, lines))
            route.labels.append((words, taken[-1].center))
    return routes


def _words_along(edge: Edge, points: Floats, size: float) -> str:
    """A long name that outruns its edge would seem to be another's. The legend has it too."""
    words = " ".join(edge.label)
    if len(edge.name) > _LETTERS_A_LINE and lettering.width_of(words, size) > np.hypot(*(points[-1] - points[0])):
        return edge.label[-1]
    return words


def _path(ring: Ring, edge: Edge, both_ways: bool) -> Floats:
    """From the rim of one box to the rim of another, bent to its left by as little as clears the rest."""
    start, end = ring.centres[[edge.source, edge.target]]
    along = end - start
    left = np.array([along[1], -along[0]]) / max(np.hypot(*along), 1) * _BEND * ring.text_size
    shares = np.linspace(0, 1, _POINTS)[:, None]
    bends = [bend for bend in _BENDS if bend > 0 or not both_ways]
    for bend in [*bends, bends[0]]:
        points = start + shares * along + 4 * shares * (1 - shares) * bend * left
        covered = ring.covers(points)
        outside = ~covered[:, [edge.source, edge.target]].any(axis=1)
        if not covered[outside].any():
            break
    if outside.sum() < 2:
        return np.asarray(points)
    return np.asarray(points[outside])


def _loop(ring: Ring, edge: Edge, middle: Floats) -> Route:
    """On the side of its box that faces most nearly away from the middle of the ring."""
    centre = ring.centres[edge.source]
    away = (centre - middle) / np.maximum(np.abs(ring.centres - middle).max(axis=0), ring.size)
    outward = np.array([0, np.sign(away[1]) or -1])
    if abs(away[0]) > abs(away[1]):
        outward = np.array([np.sign(away[0]), 0])
    reach = _LOOP_REACH * ring.text_size
    rim = centre + outward * ring.size / 2
    angles = np.linspace(-0.72 * np.pi, 0.72 * np.pi, _POINTS)[:, None]
    points = rim + reach * (outward * (0.4 + 0.52 * np.cos(angles)) + outward[::-1] * 0.6 * np.sin(angles))
    size = LABEL_TEXT * ring.text_size
    *name, probability = edge.label
    lines = [*(line for words in name for line in lines_of(words)), probability]
    block = np.array([max(lettering.width_of(words, size) for words in lines), len(lines) * LINE_STEP * size])
    x, y = rim + outward * (reach + block / 2)
    drops = (np.arange(len(lines)) - (len(lines) - 1) / 2) * LINE_STEP * size
    return Route(points, [(words, (x, y + drop)) for words, drop in zip(lines, drops, strict=True)])


def _label_box(points: Floats, words: str, size: float, taken: list[pygame.FRect], lines: Floats) -> pygame.FRect:
    """On its edge or, if that is too short, beside it: wherever it hides the least of the boxes and the `lines`."""
    extent = np.array([lettering.width_of(words, size) + size, LINE_STEP * size])
    along = points[-1] - points[0]
    aside = np.array([along[1], -along[0]]) / max(np.hypot(*along), 1)
    aside *= np.abs(aside) @ extent / 2 + 2
    on_edge = points[(np.array(_LABEL_PLACES) * len(points)).astype(int)]
    centres = np.vstack([on_edge, on_edge + aside, on_edge - aside])

    def hidden_points(of: Floats) -> Floats:
        return np.asarray((np.abs(centres[:, None] - of) < extent / 2).all(axis=2).sum(axis=1), float)

    own = hidden_points(points)
    costs = hidden_points(lines) - own + len(points) * (own > _MOST_HIDDEN * len(points))
    costs += len(points) * hidden_points(points[-POINTS_A_SEGMENT:]) + _COST_ASIDE * (own == 0)
    boxes = [box_at(centre, extent) for centre in centres]
    for place, box in enumerate(boxes):
        overlaps = (box.clip(taken[index]) for index in box.collidelistall(taken))
        costs[place] += sum(overlap.width * overlap.height for overlap in overlaps)
    return boxes[costs.argmin()]


def box_at(centre: Floats, size: Floats) -> pygame.FRect:
    return pygame.FRect((centre - size / 2).tolist(), size.tolist())
