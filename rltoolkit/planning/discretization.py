"""Turning a simulator into a finite model, by plain cells or by interpolating on a grid.

From each finite state i and action a, draw k successors s'. Then

    P(j | i, a) = the mean of w_j(s'), counting 0 for a draw that ends the episode
    R(i, a)     = the mean reward

where w_j(s') is the weight of grid point j in interpolating s' or, for plain cells, 1 if s' lies in cell j.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import in_parallel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.validation import MAX_ENTRIES, Entries
from rltoolkit.planning import interpolation
from rltoolkit.planning.bounds import START_SAMPLES, planning_box
from rltoolkit.planning.sampling import sample_successors
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator, action_grid, check_simulator, is_full_turn, wrapped

# States stepped at once, which bounds the working memory.
_BATCH = 20_000
# Enough states to tell whether a simulator is noisy.
_PROBE_STATES = 200
# The multiply-adds that one weight of `locate` is worth, in sharing it among threads.
_WORK_PER_WEIGHT = 8
# What the model and the solver's copy of it take: for each entry, and for each pair of state and action.
_BYTES_PER_ENTRY = 28.0
_BYTES_PER_PAIR = 48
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
        marks = []
        for axis, count in enumerate(counts):
            is_ring = axis in angles and is_full_turn(low[axis], high[axis])
            has_closing_mark = is_ring or not interpolate
            marks.append(np.linspace(low[axis], high[axis], count + int(has_closing_mark)))
        return cls(tuple(marks), interpolate, angles)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The cells or points on each axis. On a ring, the last mark is the first again."""
        counts = []
        for axis, marks in enumerate(self.marks):
            is_ring = axis in self.angles and is_full_turn(marks[0], marks[-1])
            has_closing_mark = is_ring or not self.interpolate
            counts.append(len(marks) - int(has_closing_mark))
        return tuple(counts)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def corners(self) -> int:
        return _corners(len(self.marks), self.interpolate)

    @cached_property
    def _packed(self) -> tuple[Floats, Ints, Ints, bool]:
        indptr = np.cumsum([0, *map(len, self.marks)])
        return np.concatenate(self.marks), indptr, np.array(self.shape), self.interpolate

    @cached_property
    def _middle(self) -> Floats:
        return np.array([(marks[0] + marks[-1]) / 2 for marks in self.marks])

    def locate(self, states: Floats) -> tuple[Array, Floats]:
        """The (n, corners) finite states that stand for n continuous ones, and their weights."""
        states = np.ascontiguousarray(wrapped(states, self.angles, self._middle), float)
        if states.shape[1:] != (len(self.marks),):
            raise InputError(f"Expected states of shape (n, {len(self.marks)}), not {states.shape}.")
        shape = (len(states), self.corners)
        indices = np.empty(shape, INDEX)
        weights = np.empty(shape)
        work = _WORK_PER_WEIGHT * weights.size
        in_parallel(interpolation.locate, len(states), work, states, *self._packed, indices, weights)
        return indices, weights

    def index(self, states: ArrayLike) -> Ints:
        """The cell of each state, or its nearest grid point."""
        indices, weights = self.locate(checks.floats("states", states))
        if not self.interpolate:
            return indices[:, 0].astype(np.int64)
        return np.asarray(indices[np.arange(len(indices)), weights.argmax(axis=1)], np.int64)

    def index_of(self, state: Sequence[float]) -> int:
        """`index` of one state. A learner asks at every step, so plain cells are found without making arrays."""
        if self.interpolate or self.angles or len(state) != len(self.marks):
            return int(self.index([state])[0])
        cell = 0
        for value, edges in zip(state, self._inner_edges, strict=True):
            cell = cell * (len(edges) + 1) + bisect.bisect_right(edges, value)
        return cell

    @cached_property
    def _inner_edges(self) -> list[list[float]]:
        return [marks[1:-1].tolist() for marks in self.marks]

    def points(self, indices: Ints, rng: np.random.Generator | None = None) -> Floats:
        """Grid points, or the middles of cells. With `rng`, a random point in each cell."""
        columns = []
        for marks, places in zip(self.marks, np.unravel_index(indices, self.shape), strict=True):
            column = marks[places]
            if not self.interpolate:
                share = 0.5 if rng is None else rng.random(len(places))
                column = column + share * (marks[places + 1] - column)
            columns.append(column)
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

    def index(self, states: ArrayLike) -> Ints:
        """The finite state of each of (n, d) continuous ones."""
        return self.lattice.index(states)

    def interpolate(self, table: Floats) -> Interpolated:
        """Values or Q-values of the finite model, as a function of continuous states."""
        return Interpolated(self.lattice, np.asarray(table))


class DiscretizedMDP(MDP):
    """An `MDP` that remembers, in `grid`, the continuous states and actions that it stands for."""

    grid: Discretization

    def as_stored(self) -> "StoredDiscretization":
        return StoredDiscretization(super().as_stored(), self.grid.lattice, self.grid.actions, self.grid.samples)


class StoredDiscretization(NamedTuple):
    """A `DiscretizedMDP` as a file holds it."""

    model: object
    lattice: Lattice
    actions: Array
    samples: int


def restored(model: MDP, lattice: Lattice, actions: Array, samples: int) -> DiscretizedMDP:
    """From the fields of a `StoredDiscretization`, once its model has been read."""
    if (lattice.size, len(actions)) != (model.n_states, model.n_actions):
        raise ValueError("its grid does not fit its model")
    mdp = object.__new__(DiscretizedMDP)
    vars(mdp).update(vars(model), grid=Discretization(lattice, actions, samples))
    return mdp


def discretize(
    simulator: Simulator,
    bins: int | Sequence[int] = 20,
    *,
    edges: Sequence[ArrayLike] | None = None,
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
    seeds = rollouts.seeds(seed)
    actions = action_grid(check_simulator(simulator).actions, action_levels)
    check_interpolate(interpolate)
    if edges is None:
        counts = axis_counts(bins, simulator.dimension, fewest_bins(interpolate))
        check_room(math.prod(counts), len(actions), (samples or 1) * _corners(len(counts), interpolate))
        box = planning_box(simulator, actions, next(seeds))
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
    """The finite model on a given lattice."""
    check_room(lattice.size, len(actions), lattice.corners)
    if samples is None:
        samples = _default_samples(simulator, lattice, actions, rng)
    samples = checks.whole("samples", samples)
    check_room(lattice.size, len(actions), samples * lattice.corners)
    grid = Discretization(lattice, actions, samples)
    entries, rewards, ending = _sample_model(simulator, grid, rng)
    start = np.bincount(lattice.index(simulator.starts(START_SAMPLES, rng)), minlength=lattice.size) / START_SAMPLES
    mdp = DiscretizedMDP(entries, rewards, discount, ending=ending, start=start)
    mdp.__dict__["grid"] = grid
    return mdp


def _default_samples(simulator: Simulator, lattice: Lattice, actions: Array, rng: np.random.Generator) -> int:
    if not lattice.interpolate:
        return CELL_SAMPLES
    probe = lattice.points(rng.integers(lattice.size, size=min(lattice.size, _PROBE_STATES)))
    return sample_successors(simulator, probe, actions, None, rng).samples


def _sample_model(
    simulator: Simulator, grid: Discretization, rng: np.random.Generator
) -> tuple[Entries, Floats, Floats]:
    """The sparse P, the (S, A) rewards and the (S, A) probabilities of ending."""
    lattice = grid.lattice
    pairs = (lattice.size, len(grid.actions))
    indices = np.empty((*pairs, grid.samples, lattice.corners), INDEX)
    probabilities = np.empty(indices.shape)
    rewards = np.zeros(pairs)
    ending = np.zeros(pairs)
    for first in range(0, lattice.size, _BATCH):
        batch = slice(first, min(first + _BATCH, lattice.size))
        for draw in range(grid.samples):
            states = lattice.points(np.arange(batch.start, batch.stop), rng)
            successors = sample_successors(simulator, states, grid.actions, 1, rng)
            terminated = successors.terminated[0]
            corners, weights = lattice.locate(successors.next_states.reshape(terminated.size, -1))
            shape = (*terminated.shape, lattice.corners)
            indices[batch, :, draw] = corners.reshape(shape)
            probabilities[batch, :, draw] = weights.reshape(shape) * (~terminated[..., None] / grid.samples)
            rewards[batch] += successors.rewards[0] / grid.samples
            ending[batch] += terminated / grid.samples
    indptr = np.arange(0, indices.size + 1, grid.samples * lattice.corners, dtype=INDEX)
    return Entries(indptr, indices.ravel(), probabilities.ravel(), lattice.size, True), rewards, ending


def _corners(dimension: int, interpolate: bool) -> int:
    """The finite states that share one continuous one."""
    if interpolate:
        return int(2**dimension)
    return 1


def fewest_bins(interpolate: bool) -> int:
    """Interpolation needs a point on each side."""
    return _corners(1, interpolate)


def check_interpolate(interpolate: object) -> None:
    if interpolate not in (True, False):
        raise InputError(f"interpolate must be True or False, not {interpolate!r}.")


def axis_counts(bins: int | Sequence[int], dimension: int, least: int) -> list[int]:
    """`bins`, checked, as a number for each axis."""
    if not np.iterable(bins):
        return [checks.whole("bins", bins, least)] * dimension
    counts = [checks.whole("bins", count, least) for count in bins]
    if len(counts) != dimension:
        raise InputError(f"bins must be one number, or one for each of the {dimension} coordinates, not {bins!r}.")
    return counts


def checked_marks(edges: Sequence[ArrayLike], dimension: int) -> tuple[Floats, ...]:
    marks = tuple(checks.floats("edges", axis) for axis in edges)
    if len(marks) != dimension:
        raise InputError(f"edges must hold a list for each of the {dimension} coordinates, not {len(marks)}.")
    for axis, values in enumerate(marks):
        if values.ndim != 1 or len(values) < 2 or not np.isfinite(values).all() or not (np.diff(values) > 0).all():
            raise InputError(f"edges[{axis}] must be two or more finite, increasing numbers, not {values.tolist()}.")
    return marks


def check_room(states: int, actions: int, width: int) -> None:
    """Refuse a model that would not fit in memory along with the solver's copy of it."""
    what = f"A grid of {states:,} states"
    remedy = "Use fewer bins, or fitted-value-iteration, which needs no grid."
    checks.memory(states * actions * (_BYTES_PER_ENTRY * width + _BYTES_PER_PAIR), what, remedy)
    if states * actions * width > MAX_ENTRIES:
        raise InputError(f"{what} has more than {MAX_ENTRIES:,} entries. {remedy}")
