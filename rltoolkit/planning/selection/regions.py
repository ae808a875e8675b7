"""Where a planner puts its states: boxes to sample from, and the marks of grids."""

from collections.abc import Sequence

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.planning.bounds import Box, mirrored
from rltoolkit.planning.discretization import Lattice
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation import rollouts

# The fewest on an axis that put one in the middle.
FEWEST_POINTS = 3
# Random play flails, and a policy that survives needs only part of its range on an axis with no bound. A centred grid
# takes this share for each of its cells, and no less than the least, so a larger grid reaches further.
_INNER_SHARE_PER_CELL = 0.035
_LEAST_INNER_SHARE = 0.28
# How far a centred grid's marks follow a cubic in place of a line. This about halves its middle cells.
_CENTRING = 0.45
# A start on a bound is treated as this share of the range inside it, to leave room for marks on both sides.
_EDGE_SHARE = 0.1
# The share of a focused grid's points that are spread evenly. The rest follow the episodes.
_EVEN_SHARE = 0.6
# A focused grid reaches a little past the good episodes, and over all but the rarest states of random play.
_FOCUS_MARGIN = 1.15
_TYPICAL_QUANTILES = (0.01, 0.99)
# The number of steps in which the density of a focused grid's marks is worked out.
_DENSITY_STEPS = 400
# An axis counts as having a limit if at least this share of the failures lay beyond every survivor on it.
_LIMIT_SHARE = 0.25


def random_play_box(task: Task, margin: float) -> Box:
    """`margin` times the range in which random play survived, except that it stops at a limit.

    The samples must reach a limit, for the fit to learn of it. Beyond it, they would only flatten the fit.
    """
    survivors = task.random.visited[~task.random.terminal]
    failures = task.random.visited[task.random.terminal]
    beyond = (failures < survivors.min(axis=0)) | (failures > survivors.max(axis=0))
    has_limit = beyond.mean(axis=0) >= _LIMIT_SHARE
    played = mirrored(survivors, task.start)
    box = np.where(has_limit, rollouts.spanned(played), rollouts.spanned(played, margin))
    low, high = box.clip(*task.arena.bounds)
    return low, high


def _inner_box(task: Task, counts: Sequence[int]) -> Box:
    """The model's bounds, and where it has none, the inner part of the range of random play."""
    share = np.clip(_INNER_SHARE_PER_CELL * np.subtract(counts, 1), _LEAST_INNER_SHARE, 1)
    low, high = (
        np.where(side == bound, side, task.start + share * (side - task.start))
        for side, bound in zip(task.box, task.model.bounds, strict=True)
    )
    return low, high


def box_covering(task: Task, visited: Floats) -> Box:
    """The model's bounds, widened by up to their own width to hold some states.

    A good policy may pass outside the bounds, as at full speed toward a target.
    """
    low, high = task.box
    room = high - low
    room[list(task.model.angles)] = 0
    return visited.min(axis=0).clip(low - room, low), visited.max(axis=0).clip(high, high + room)


def even_lattice(task: Task, box: Box, counts: Sequence[int], interpolate: bool) -> Lattice:
    return Lattice.uniform(*box, counts, interpolate, task.model.angles)


def centred_lattice(task: Task, counts: Sequence[int], interpolate: bool) -> Lattice:
    """A grid on the inner box that is finest around the start, where interpolation would blur a slow drift."""
    even_marks = even_lattice(task, _inner_box(task, counts), counts, interpolate).marks
    marks = []
    for even, start in zip(even_marks, task.start, strict=True):
        low = even[0]
        high = even[-1]
        inset = _EDGE_SHARE * (high - low)
        middle = np.clip(start, low + inset, high - inset)
        line = np.linspace(-1, 1, len(even))
        curve = (1 - _CENTRING) * line + _CENTRING * line**3
        marks.append(np.interp(curve, [-1, 0, 1], [low, middle, high]))
    return Lattice(tuple(marks), interpolate, task.model.angles)


def focused_lattice(task: Task, visited: Floats, counts: Sequence[int], interpolate: bool) -> Lattice:
    """A grid that is finer where some good episodes went."""
    good = mirrored(visited, task.start)
    typical = mirrored(np.quantile(task.random.visited, _TYPICAL_QUANTILES, axis=0), task.start)
    low, high = rollouts.spanned(np.vstack([good, typical]), _FOCUS_MARGIN)
    box = (np.maximum(low, task.model.bounds[0]), np.minimum(high, task.model.bounds[1]))
    marks = []
    for axis, even in enumerate(even_lattice(task, box, counts, interpolate).marks):
        steps = np.linspace(even[0], even[-1], _DENSITY_STEPS + 1)
        share_below = np.searchsorted(np.sort(good[:, axis]), steps) / len(good)
        share_below = (1 - _EVEN_SHARE) * share_below + _EVEN_SHARE * np.linspace(0, 1, len(steps))
        marks.append(np.interp(np.linspace(share_below[0], share_below[-1], len(even)), share_below, steps))
    return Lattice(tuple(marks), interpolate, task.model.angles)


def odd_count(states: float, dimension: int) -> int:
    """The points on each axis of a grid with at most so many states. An odd number puts one in the middle."""
    count = int(states ** (1 / dimension))
    return count - 1 + count % 2
