"""Turning a simulator into a finite model, by plain cells or by interpolating on a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import in_parallel, inlined, kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.validation import MAX_ENTRIES, Entries
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator, action_grid, check_simulator, successors, wrapped

_BATCH = 20_000
# A cell is not a point, so even a deterministic simulator is tried from several places in it.
CELL_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Lattice:
    """Increasing marks along each axis: the edges of cells or, with `interpolate`, the points of a grid.

    States outside are treated as the nearest inside. An axis in `angles` wraps.
    """

    marks: tuple[Floats, ...]
    interpolate: bool
    angles: Sequence[int] = ()

    @classmethod
    def uniform(
        cls, low: Floats, high: Floats, counts: Sequence[int], interpolate: bool, angles: Sequence[int] = ()
    ) -> Self:
        """`counts` cells, or grid points, on each axis."""
        closed = [not interpolate or (axis in angles and _full_turn(low[axis], high[axis])) for axis in range(len(low))]
        return cls(tuple(map(np.linspace, low, high, np.add(counts, closed))), interpolate, angles)

    @cached_property
    def _rings(self) -> Array:
        """The axes whose last mark is their first again."""
        return np.array([axis in self.angles and _full_turn(m[0], m[-1]) for axis, m in enumerate(self.marks)])

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(
            len(m) - int(not self.interpolate or ring) for m, ring in zip(self.marks, self._rings, strict=True)
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def corners(self) -> int:
        return 2 ** len(self.marks) if self.interpolate else 1

    @cached_property
    def _packed(self) -> tuple[Floats, Ints, Ints, bool]:
        starts = np.cumsum([0, *map(len, self.marks)])
        return np.concatenate(self.marks), starts, np.array(self.shape), self.interpolate

    @cached_property
    def _middle(self) -> Floats:
        return np.array([(marks[0] + marks[-1]) / 2 for marks in self.marks])

    def locate(self, states: Floats) -> tuple[Array, Floats]:
        """The (n, corners) finite states that stand for n continuous ones, and their weights."""
        states = np.ascontiguousarray(wrapped(states, self.angles, self._middle), float)
        if states.shape[1:] != (len(self.marks),):
            raise InputError(f"Expected states of shape (n, {len(self.marks)}), not {states.shape}.")
        indices, weights = np.empty((len(states), self.corners), INDEX), np.empty((len(states), self.corners))
        in_parallel(_locate, len(states), 8 * weights.size, states, *self._packed, indices, weights)
        return indices, weights

    def index(self, states: Any) -> Ints:
        """The cell of each state, or its nearest grid point."""
        indices, weights = self.locate(checks.floats("states", states))
        nearest = indices[np.arange(len(indices)), weights.argmax(axis=1)] if self.interpolate else indices[:, 0]
        return nearest.astype(np.int64)

    def points(self, indices: Ints, rng: np.random.Generator | None = None) -> Floats:
        """Grid points, or the middles of cells. With `rng`, a random point in each cell."""
        columns = []
        for marks, places in zip(self.marks, np.unravel_index(indices, self.shape), strict=True):
            share = 0.0 if self.interpolate else 0.5 if rng is None else rng.random(len(places))
            columns.append(marks[places] + share * (marks[np.minimum(places + 1, len(marks) - 1)] - marks[places]))
        return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class Interpolated:
    """A function of continuous states, from a table with a row for each finite one."""

    lattice: Lattice
    table: Floats

    def __call__(self, states: Floats) -> Floats:
        indices, weights = self.lattice.locate(states)
        return np.asarray(np.einsum("nc,nc...->n...", weights, self.table[indices]))


@dataclass(frozen=True, eq=False)
class Discretization:
    """How a finite model stands for a simulator: finite action i is `actions[i]`; `samples` draws made each row."""

    lattice: Lattice
    actions: Array
    samples: int

    def index(self, states: Any) -> Ints:
        """The finite state of each of (n, d) continuous ones."""
        return self.lattice.index(states)

    def interpolate(self, table: Floats) -> Interpolated:
        """Values or Q-values of the finite model, as a function of continuous states."""
        return Interpolated(self.lattice, np.asarray(table))


class DiscretizedMDP(MDP):
    """An `MDP` that remembers, in `grid`, the continuous states and actions that it stands for."""

    grid: Discretization


def discretize(
    simulator: Simulator,
    bins: int | Sequence[int] = 20,
    *,
    edges: Sequence[Any] | None = None,
    interpolate: bool = True,
    discount: float | None = None,
    samples: int | None = None,
    action_levels: int | None = None,
    seed: int | None = 0,
) -> DiscretizedMDP:
    """A sparse finite model of a simulator.

    Args:
        bins: Grid points (or cells) on each axis, spread evenly over the simulator's bounds.
        edges: Instead, the points on each axis; for cells, their edges, with the outer two included.
        interpolate: Share each successor among the corners around it. False gives plain cells.
        samples: Draws for each state and action. By default 1 for a deterministic simulator on a grid, else 8.
    """
    seeds, actions = rollouts.seeds(seed), action_grid(check_simulator(simulator).actions, action_levels)
    if edges is None:
        counts = axis_counts(bins, simulator.dimension, 2 if interpolate else 1)
        check_room(math.prod(counts), len(actions), (samples or 1) * (2 ** len(counts) if interpolate else 1))
        box = rollouts.planning_box(simulator, actions, next(seeds))
        lattice = Lattice.uniform(*box, counts, interpolate, simulator.angles)
    else:
        lattice = Lattice(checked_marks(edges, simulator.dimension), interpolate, simulator.angles)
    return tabulate(simulator, lattice, actions, discount, samples, np.random.default_rng(next(seeds)))


def tabulate(
    simulator: Simulator,
    lattice: Lattice,
    actions: Array,
    discount: float | None,
    samples: int | None,
    rng: np.random.Generator,
) -> DiscretizedMDP:
    size, count = lattice.size, len(actions)
    check_room(size, count, lattice.corners)
    if samples is None:
        probe = lattice.points(rng.integers(size, size=min(size, 200)))
        samples = len(successors(simulator, probe, actions, None, rng)[0]) if lattice.interpolate else CELL_SAMPLES
    samples = checks.whole("samples", samples)
    check_room(size, count, samples * lattice.corners)
    shape = size, count, samples, lattice.corners
    indices, probabilities = np.empty(shape, INDEX), np.empty(shape)
    rewards, ending = np.zeros((size, count)), np.zeros((size, count))
    for first in range(0, size, _BATCH):
        part = slice(first, first + _BATCH)
        for draw in range(samples):
            states = lattice.points(np.arange(first, min(first + _BATCH, size)), rng)
            after, paid, ended = (array[0] for array in successors(simulator, states, actions, 1, rng))
            places, weights = (
                array.reshape(*ended.shape, -1) for array in lattice.locate(after.reshape(ended.size, -1))
            )
            indices[part, :, draw], probabilities[part, :, draw] = places, weights * (~ended[..., None] / samples)
            rewards[part] += paid / samples
            ending[part] += ended / samples
    indptr = np.arange(0, indices.size + 1, samples * lattice.corners, dtype=INDEX)
    start = np.bincount(lattice.index(simulator.starts(200, rng)), minlength=size) / 200
    entries = Entries(indptr, indices.ravel(), probabilities.ravel(), size, True)
    mdp = DiscretizedMDP(entries, rewards, discount, ending=ending, start=start)
    mdp.__dict__["grid"] = Discretization(lattice, actions, samples)
    return mdp


def axis_counts(bins: Any, dimension: int, least: int) -> list[int]:
    counts = [checks.whole("bins", count, least) for count in (bins if np.iterable(bins) else [bins] * dimension)]
    if len(counts) != dimension:
        raise InputError(f"bins must be one number, or one for each of the {dimension} coordinates, not {bins!r}.")
    return counts


def checked_marks(edges: Sequence[Any], dimension: int) -> tuple[Floats, ...]:
    marks = tuple(checks.floats("edges", axis) for axis in edges)
    if len(marks) != dimension:
        raise InputError(f"edges must hold a list for each of the {dimension} coordinates, not {len(marks)}.")
    for axis, values in enumerate(marks):
        if values.ndim != 1 or len(values) < 2 or not np.isfinite(values).all() or not (np.diff(values) > 0).all():
            raise InputError(f"edges[{axis}] must be two or more finite, increasing numbers, not {values.tolist()}.")
    return marks


def check_room(states: int, actions: int, width: int) -> None:
    """Refuse a model that would not fit in memory along with the solver's copy of it."""
    what, remedy = (f"A grid of {states:,} states", "Use fewer bins, or fitted-value-iteration, which needs no grid.")
    checks.memory(states * actions * (28.0 * width + 48), what, remedy)
    if states * actions * width > MAX_ENTRIES:
        raise InputError(f"{what} has more than {MAX_ENTRIES:,} entries. {remedy}")


def _full_turn(low: float, high: float) -> bool:
    return abs(high - low - 2 * np.pi) < 1e-6


@inlined
def _interval(marks: Floats, low: int, high: int, value: float) -> int:
    """The last place in [low, high) whose mark is not above the value, or else `low`."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if marks[middle] <= value else (low, middle)
    return low


@kernel
def _locate(
    low: int,
    high: int,
    states: Floats,
    marks: Floats,
    starts: Ints,
    shape: Ints,
    interpolate: bool,
    indices: Array,
    weights: Floats,
) -> None:
    for row in range(low, high):
        indices[row, 0], weights[row, 0], filled = 0, 1.0, 1
        for axis in range(len(shape)):
            mark = _interval(marks, starts[axis], starts[axis + 1] - 1, states[row, axis])
            place = mark - starts[axis]
            if not interpolate:
                indices[row, 0] = indices[row, 0] * shape[axis] + place
                continue
            share = min(max((states[row, axis] - marks[mark]) / (marks[mark + 1] - marks[mark]), 0.0), 1.0)
            beyond = place + 1 if place + 1 < shape[axis] else 0
            for corner in range(filled):
                base, weight = indices[row, corner] * shape[axis], weights[row, corner]
                indices[row, corner], weights[row, corner] = base + place, weight * (1 - share)
                indices[row, filled + corner], weights[row, filled + corner] = base + beyond, weight * share
            filled *= 2
