"""Discretisation with no tuning: size the grid, put its points where they matter, and judge by episodes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.planning import bounds
from rltoolkit.planning.discretization import (
    CELL_SAMPLES,
    Discretization,
    DiscretizedMDP,
    Lattice,
    axis_counts,
    check_interpolate,
    check_room,
    checked_marks,
    fewest_bins,
    tabulate,
)
from rltoolkit.planning.lookahead import Greedy, Lookahead
from rltoolkit.planning.options import is_automatic
from rltoolkit.planning.selection import regions, shaping, sweeping
from rltoolkit.planning.selection.search import JUDGING_IT, Plan, best_of, describe
from rltoolkit.planning.selection.shaping import Shaping, check_shaping
from rltoolkit.planning.selection.task import Task
from rltoolkit.planning.working import GridSweep
from rltoolkit.solvers.solve import solve


@dataclass(frozen=True, kw_only=True)
class GridOptions:
    """The options of `discretize`, the steps to look ahead, and whether to shape the reward. None is chosen."""

    shaping: Shaping = "auto"
    bins: int | Sequence[int] | None = None
    edges: Sequence[ArrayLike] | None = None
    interpolate: bool = True
    discount: float | None = None
    depth: int | None = None
    samples: int | None = None
    action_levels: int | None = None

    def __post_init__(self) -> None:
        check_shaping(self.shaping)
        if self.bins is not None and self.edges is not None:
            raise InputError("Give bins or edges, not both.")
        if self.discount is not None:
            checks.number("discount", self.discount, 0, 1)
        if self.depth is not None:
            checks.whole("depth", self.depth, 0)
        if self.samples is not None:
            checks.whole("samples", self.samples)
        check_interpolate(self.interpolate)

    @property
    def averages_noise(self) -> bool:
        """Plain cells take several samples in any case, from several places in each."""
        return self.interpolate and self.samples not in (None, 1)


@dataclass(frozen=True)
class GridSearch:
    """The settings of the search.

    Attributes:
        episodes: Episodes that judge a candidate.
        discounts: Longer and longer horizons, which are tried for as long as they help.
        depths, most_branches: Steps to look ahead, tried while they take at most this many simulator steps.
        plane_steps, growth, most_steps: The simulator steps that a full grid may take: so many for two coordinates,
            growing by this factor with each one more, up to a limit. They suit a simulator in plain Python.
        least_points, most_points: On each axis, fewer points are useless and more gain nothing.
        rough_ratio: A rough grid only shows where good episodes go, so it has this many times fewer states.
        centred_states: A grid that is finest at the start survives with few states, so it is tried early.
        quick_states: Half of that is often enough, and has one try before it.
        shaped_reach: To survive, a shaped grid covers this share of the range of random play.
        shaped_extra_points: No finer grid follows a shaped one, so it has this many more on an axis than a rough one.
        shaped_sharpness: The shaped reward is 1 / (1 + sharpness * distance^2): positive, so that ends are shunned.
        precision: The solver's tolerance, as a share of the largest possible value. Safe actions differ by little.
    """

    episodes: int = 30
    discounts: tuple[float, ...] = (0.99, 0.999, 0.9999)
    depths: tuple[int, ...] = (0, 1, 2)
    most_branches: int = 16
    plane_steps: int = 120_000
    growth: float = 2.5
    most_steps: int = 1_500_000
    least_points: int = 4
    most_points: int = 1999
    rough_ratio: float = 12
    centred_states: int = 15_000
    quick_states: int = 7_000
    shaped_reach: float = 0.6
    shaped_extra_points: int = 2
    shaped_sharpness: float = 10
    precision: float = 1e-7


SEARCH = GridSearch()


def grid_plans(task: Task, options: GridOptions, tried: list[Plan]) -> Iterator[Plan]:
    """The candidates, as `search.Candidates`."""
    may_shape = is_automatic(options.shaping)
    if options.shaping and not may_shape:
        yield _shaped_plan(task, options)
        return
    may_shape = may_shape and task.is_survival
    if task.is_survival and options.bins is None and options.edges is None and not _one_grid_will_do(task):
        yield from _quick_plans(task, options)
    # In a learned model, the true reward mostly fails because the ends are uncertain, which no finer grid mends.
    if may_shape and task.is_learned:
        yield _shaped_plan(task, options)
    for lattice, layout in _lattices(task, options, tried):
        yield plan_on(task, options, lattice, layout)
    if may_shape and not task.is_learned:
        yield _shaped_plan(task, options)


def plan_on(task: Task, options: GridOptions, lattice: Lattice, layout: str) -> Plan:
    """The plan on one grid and the true reward. `layout` is the word for it."""
    return _best_plan(task, options, _tabulate(task, options, lattice), layout)


def _quick_plans(task: Task, options: GridOptions) -> Iterator[Plan]:
    """A small centred grid. It only just resolves a slow drift, which looking one step ahead often mends."""
    if options.discount is None:
        options = replace(options, discount=SEARCH.discounts[0])
    mdp = _tabulate(task, options, _centred_lattice(task, options, SEARCH.quick_states))
    greedy, discount = _best_discount(task, options, mdp, "centred", target=None)
    for depth in _depths(options, mdp.grid):
        yield replace(_looking_ahead(greedy, mdp.grid, discount, depth), may_drift=True)
        if depth > 0:
            return


def _lattices(task: Task, options: GridOptions, tried: list[Plan]) -> Iterator[tuple[Lattice, str]]:
    """The grids to try, cheapest first, each with the word for its layout."""
    if options.edges is not None:
        yield _given_lattice(task, options), "given"
        return
    points = _full_points(task, options)
    if _one_grid_will_do(task):
        yield regions.even_lattice(task, task.box, _counts(task, options, points), options.interpolate), "even"
        return
    if task.is_survival:
        yield _centred_lattice(task, options, SEARCH.centred_states), "centred"
    rough = _counts(task, options, _rough_points(task, points))
    yield regions.even_lattice(task, task.box, rough, options.interpolate), "even"
    if not task.thorough:
        return
    full = _counts(task, options, points)
    yield regions.focused_lattice(task, best_of(tried).trial.visited, full, options.interpolate), "focused"


def _shaped_plan(task: Task, options: GridOptions) -> Plan:
    target = shaping.target_for(task)
    lattice, layout = _shaped_lattice(task, options, target)
    mdp = _tabulate(task, options, lattice)
    distances = target.squared_distance(lattice.points(np.arange(lattice.size)))
    shaped = mdp.replace(rewards=1 / (1 + SEARCH.shaped_sharpness * distances))
    return _best_plan(task, options, shaped, layout, target)


def _shaped_lattice(task: Task, options: GridOptions, target: shaping.Target) -> tuple[Lattice, str]:
    if options.edges is not None:
        return _given_lattice(task, options), "given"
    low, high = task.box
    if task.is_survival:
        reach = SEARCH.shaped_reach * target.scale
        low, high = np.clip([target.state - reach, target.state + reach], *task.arena.bounds)
    points = _rough_points(task, _full_points(task, options)) + SEARCH.shaped_extra_points
    return regions.even_lattice(task, (low, high), _counts(task, options, points), options.interpolate), "even"


def _one_grid_will_do(task: Task) -> bool:
    return task.model.dimension <= 2 and bounds.is_bounded(task.model)


def _centred_lattice(task: Task, options: GridOptions, states: int) -> Lattice:
    points = min(_full_points(task, options), regions.odd_count(states, task.model.dimension))
    return regions.centred_lattice(task, _counts(task, options, points), options.interpolate)


def _given_lattice(task: Task, options: GridOptions) -> Lattice:
    assert options.edges is not None
    return Lattice(checked_marks(options.edges, task.model.dimension), options.interpolate, task.model.angles)


def _samples(task: Task, options: GridOptions) -> int:
    if options.samples is None and not options.interpolate:
        return CELL_SAMPLES
    return task.samples(options.samples)


def _full_points(task: Task, options: GridOptions) -> int:
    """The points on each axis of the largest grid that is quick to build."""
    dimension = task.model.dimension
    steps = min(SEARCH.plane_steps * SEARCH.growth ** (dimension - 2), SEARCH.most_steps)
    states = steps / (len(task.actions) * _samples(task, options))
    if options.bins is None and states < SEARCH.least_points**dimension:
        raise InputError(
            f"A state of {dimension} coordinates is too large for a useful grid. Use fitted-value-iteration."
        )
    return min(regions.odd_count(states, dimension), SEARCH.most_points)


def _rough_points(task: Task, full_points: int) -> int:
    points = int(full_points / SEARCH.rough_ratio ** (1 / task.model.dimension))
    return points + 1 - points % 2  # An odd number puts one in the middle.


def _counts(task: Task, options: GridOptions, points: int) -> list[int]:
    """The `bins` that were given, or else `points` on each axis."""
    if options.bins is None:
        return [max(points, regions.FEWEST_POINTS)] * task.model.dimension
    counts = axis_counts(options.bins, task.model.dimension, fewest_bins(options.interpolate))
    check_room(math.prod(counts), len(task.actions), 1)
    return counts


def _tabulate(task: Task, options: GridOptions, lattice: Lattice) -> DiscretizedMDP:
    rng = np.random.default_rng(task.seed)
    task.onlooker.hear(f"Sampling {lattice.size:,} states")
    return tabulate(task.model, lattice, task.actions, None, _samples(task, options), rng)


def _best_plan(
    task: Task, options: GridOptions, mdp: DiscretizedMDP, layout: str, target: shaping.Target | None = None
) -> Plan:
    """The best discount, and then the best depth of look ahead. The simpler one wins unless clearly beaten."""
    greedy, discount = _best_discount(task, options, mdp, layout, target)
    plans = [_looking_ahead(greedy, mdp.grid, discount, depth) for depth in _depths(options, mdp.grid)]
    best, *deeper = plans
    if best.solves:
        return best
    for plan in deeper:
        if plan.clearly_beats(best):
            best = plan
    return best


def _depths(options: GridOptions, grid: Discretization) -> list[int]:
    if options.depth is not None:
        return [int(options.depth)]
    branches = len(grid.actions) * grid.samples
    return [depth for depth in SEARCH.depths if branches**depth <= SEARCH.most_branches]


def _looking_ahead(greedy: Plan, grid: Discretization, discount: float, depth: int) -> Plan:
    if depth == 0:
        return greedy
    assert greedy.value is not None
    policy = Lookahead(greedy.task.model, greedy.value, grid.actions, discount, grid.samples, depth, greedy.shaped)
    return replace(greedy, policy=policy, method=f"{greedy.method}, looking {depth} ahead")


def _best_discount(
    task: Task, options: GridOptions, mdp: DiscretizedMDP, layout: str, target: shaping.Target | None
) -> tuple[Plan, float]:
    """The plan that reads its actions from the grid, and its discount."""
    grid = mdp.grid
    reward = shaping.describe_reward(target)
    kind = "grid" if options.interpolate else "cells"
    lattice = f"{' x '.join(map(str, grid.lattice.shape))} {layout} {kind}"
    largest_reward = float(np.abs(mdp.rewards).max() or 1)
    solution = None
    best: tuple[Plan, float] | None = None
    discounts = SEARCH.discounts if options.discount is None else (options.discount,)
    for discount in discounts:
        horizon = 1 / (1 - min(discount, SEARCH.discounts[-1]))
        tolerance = SEARCH.precision * largest_reward * horizon
        method = describe(task, reward, [lattice, f"discount {discount:g}"], grid.samples)
        discounted = mdp.replace(discount=discount)
        if solution is None:  # The later discounts start from its values, and not from 0.
            sweeping.show_first_sweeps(task.onlooker, discounted, method)
        task.onlooker.hear("Solving the grid")
        solution = solve(discounted, tolerance=tolerance, initial_values=solution)
        if np.isinf(solution.values).any():
            raise InputError("At discount 1, some states of the grid lose reward for ever. Use a discount below 1.")
        policy = Greedy(grid.interpolate(solution.q_values), grid.actions)
        value = grid.interpolate(solution.values)
        solved = GridSweep(None, value, method)
        if task.onlooker.is_watching:
            task.onlooker.see(solved, policy)
        task.onlooker.hear(JUDGING_IT)
        plan = Plan(task, policy, value, method, SEARCH.episodes, target is not None, may_drift=False, iterate=solved)
        if len(discounts) == 1 or plan.solves:
            return plan, discount
        if best is None or plan.clearly_beats(best[0]):
            best = (plan, discount)
        elif plan.trial.score > task.random.score:  # Where nothing works yet, a still longer horizon may.
            break
    assert best is not None
    return best
