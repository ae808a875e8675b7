"""Choosing the planner itself: LQR, a grid, MPC or fitted value iteration, by the same episodes in a simulator.

The cheap ones come first, a later one must clearly win, and the search stops at a plan that cannot be beaten.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.errors import DivergenceError
from rltoolkit.planning.mpc import PredictiveController
from rltoolkit.planning.selection import predictive, regions
from rltoolkit.planning.selection.fitted import FittedOptions, fitted_plans
from rltoolkit.planning.selection.grid import GridOptions, grid_plans, plan_on
from rltoolkit.planning.selection.judging import Judge, Result
from rltoolkit.planning.selection.predictive import PredictiveOptions, Setup
from rltoolkit.planning.selection.resting_regulators import Regulated, best_regulator
from rltoolkit.planning.selection.search import Plan, winner
from rltoolkit.planning.selection.task import Task
from rltoolkit.planning.working import Attempt
from rltoolkit.simulation import noise
from rltoolkit.simulation.simulator import action_grid


@dataclass(frozen=True)
class PortfolioSearch:
    """The settings of the search. A slow simulator is one that steps its rows one at a time.

    Attributes:
        episodes, most_steps: The episodes that judge a planner, and their length where MPC takes part.
        few_episodes: Where MPC runs in a slow or a wide simulator, or the plan is soon replaced.
        regulator_episodes: Regulators are compared with each other on more, since theirs cost little.
        grid_axes, grid_actions: The largest problem that gets a grid.
        scattered_steps: There, so many steps from anywhere look for a prize that random play does not reach.
        exact_axes: Up to this many coordinates, a grid is so fine that MPC adds nothing.
        fitted_axes, fitted_actions: The largest problem that gets fitted value iteration.
        plane_pairs, pairs_growth, fine_pairs: A quick grid has so many pairs of state and action in two coordinates,
            growing by this factor with each one more; and so many times more if it is fine.
        grid_levels: The values of each continuous action, in a grid that only gives MPC its values.
        most_points: On one axis, more than this gains nothing.
        grid_discount, grid_branches: A quick grid's discount, and the most ways forward that it looks along.
        grid_horizon, grid_samples: Past `exact_axes` its values have false summits, which only MPC sees beyond.
    """

    episodes: int = 5
    most_steps: int = 250
    few_episodes: int = 2
    regulator_episodes: int = 24
    grid_axes: int = 4
    grid_actions: int = 25
    scattered_steps: int = 3000
    exact_axes: int = 2
    fitted_axes: int = 10
    fitted_actions: int = 27
    plane_pairs: int = 20_000
    pairs_growth: float = 1.6
    fine_pairs: float = 5
    grid_levels: int = 3
    most_points: int = 999
    grid_discount: float = 0.99
    grid_branches: int = 250
    grid_horizon: int = 14
    grid_samples: int = 96


SEARCH = PortfolioSearch()

# How a plan is made, which serves in another model too. It gives None where it does not apply.
Recipe: TypeAlias = Callable[["Portfolio"], Plan | None]


class Leader(NamedTuple):
    result: Result
    recipe: Recipe


@dataclass
class Portfolio:
    """The planners for one task, and the `leader` among those tried. With `options`, MPC is the only one."""

    task: Task
    options: PredictiveOptions | None = None
    leader: Leader | None = None

    def leaders(self) -> Iterator[Leader]:
        """Each plan that clearly beats those before it."""
        if self.options is not None:
            yield from self._best_of_mpc()
            return
        is_to_rest = self._regulated is not None and self._regulated.rest.is_peak
        if is_to_rest and (self._judge.lasting_pays or not self._judge.is_flat):
            yield from self._try(Portfolio.regulator)
        if self._is_for_grids:
            yield from self._try(Portfolio.quick_grid if self.task.is_learned else Portfolio.grid)
        elif self._fits_a_grid and self._judge.is_flat:  # MPC alone would see nothing to steer by.
            yield from self._try(partial(Portfolio.quick_grid, is_fine=self.task.thorough))
            yield from self._best_of_mpc()
        elif self._fits_a_grid:
            yield from self._best_of_mpc()
            for leader in self._try(partial(Portfolio.quick_grid, is_fine=False)):
                yield leader
                if self.task.thorough:
                    yield from self._try(Portfolio.quick_grid)
        else:
            yield from self._best_of_mpc()
            if not self.task.is_learned:
                yield from self._try(Portfolio.fitted_values)

    def _best_of_mpc(self) -> Iterator[Leader]:
        """The usual set-up and then, for as long as MPC leads, the neighbours of its best."""
        waiting = [predictive.first_setup(self._mpc_options, self._regulated_if_wanted)]
        tried: set[Setup] = set()
        while waiting:
            setup = waiting.pop(0)
            tried.add(setup)
            for leader in self._try(partial(Portfolio.mpc, setup=setup)):
                yield leader
                if self.task.thorough and not self._is_wide:
                    waiting = [other for other in predictive.neighbours(setup, self._mpc_options) if other not in tried]

    def regulator(self) -> Plan | None:
        return None if self._regulated is None else self._regulated.plan

    def mpc(self, setup: Setup) -> Plan:
        return predictive.predictive_plan(self._shortened, self._mpc_options, setup, self._regulated_if_wanted)

    def grid(self) -> Plan:
        """As the `discretized` agent would."""
        return winner(partial(grid_plans, self.task, GridOptions()))

    def quick_grid(self, is_fine: bool = True) -> Plan | None:
        """One even grid, with a long look ahead to make up for it. It is fine only for a plan that will be kept."""
        if not self._fits_a_grid:
            return None
        task = self.task
        dimension = task.model.dimension
        if not self._is_tiny:  # The grid gives only values, for which a few actions will do.
            task = replace(task, actions=action_grid(task.model.actions, SEARCH.grid_levels))
        pairs = SEARCH.plane_pairs * SEARCH.pairs_growth ** (dimension - 2)
        if is_fine and task.thorough:
            pairs *= SEARCH.fine_pairs
        samples = 1 if task.is_learned else task.samples(None)
        points = min(regions.odd_count(pairs / (samples * len(task.actions)), dimension), SEARCH.most_points)
        lattice = regions.even_lattice(task, task.box, [max(points, regions.FEWEST_POINTS)] * dimension, True)
        depth = 0
        if self._is_tiny:
            depth = max(int(math.log(SEARCH.grid_branches, max(len(task.actions), 2))), 1)
        plan = plan_on(task, GridOptions(discount=SEARCH.grid_discount, depth=depth, samples=samples), lattice, "even")
        if self._is_tiny:
            return plan
        controller = PredictiveController(task.model, SEARCH.grid_horizon, SEARCH.grid_samples, tail=plan.value)
        method = f"MPC over {SEARCH.grid_horizon} steps, then the values of a grid: {plan.method}"
        return replace(plan, policy=controller, method=method)

    def fitted_values(self) -> Plan | None:
        """As the `fitted-value-iteration` agent would, less its slowest fits, where there can be no grid."""
        task = self.task
        if task.model.dimension > SEARCH.fitted_axes or len(task.actions) > SEARCH.fitted_actions:
            return None
        with contextlib.suppress(DivergenceError):
            return winner(partial(fitted_plans, replace(task, thorough=False), FittedOptions()))
        return None

    def _try(self, recipe: Recipe) -> Iterator[Leader]:
        """Yields the new leader, if there is one."""
        best = None if self.leader is None else self.leader.result
        if best is not None and self._judge.cannot_be_beaten(best):
            return
        plan = recipe(self)
        if plan is None:
            return
        self.task.onlooker.hear(f"Trying {plan.method}", afresh=plan.iterate is None)
        result = self._judge.result(plan, best)
        is_best = best is None or result.clearly_beats(best)
        self.task.onlooker.note(Attempt(plan.method, result.score, is_best))
        if is_best:
            self.leader = Leader(result, recipe)
            yield self.leader

    @cached_property
    def _regulated(self) -> Regulated | None:
        self.task.onlooker.hear("Seeking an equilibrium for LQR", afresh=True)
        return best_regulator(self._shortened, SEARCH.episodes if self.task.is_slow else SEARCH.regulator_episodes)

    @property
    def _mpc_options(self) -> PredictiveOptions:
        return self.options or PredictiveOptions()

    @property
    def _regulated_if_wanted(self) -> Regulated | None:
        return self._regulated if self._mpc_options.regulator else None

    @cached_property
    def _judge(self) -> Judge:
        is_costly = self._is_wide or (self.task.is_slow and not self._fits_a_grid)
        episodes = SEARCH.few_episodes if is_costly or not self.task.thorough else SEARCH.episodes
        regulated = self._regulated_if_wanted
        peak = -np.inf if regulated is None else regulated.rest.reward
        if self._fits_a_grid:
            peak = max(peak, _best_anywhere(self.task))
        # A learned model's arena strays from the real starts. That tests a regulator's reach, but would favour MPC for
        # what it seems to do where the model has never been.
        task = self.task if self._is_for_grids and self.options is None else self._shortened
        arena = replace(task.arena, start=self.task.model.start)
        return Judge(replace(self.task, arena=arena), episodes, peak)

    @cached_property
    def _shortened(self) -> Task:
        """The task, with episodes that MPC can afford."""
        arena = self.task.arena
        steps = min(arena.max_steps or SEARCH.most_steps, SEARCH.most_steps)
        return replace(self.task, arena=noise.with_step(arena, arena.step, max_steps=steps))

    @cached_property
    def _fits_a_grid(self) -> bool:
        return self.task.model.dimension <= SEARCH.grid_axes and len(self.task.actions) <= SEARCH.grid_actions

    @property
    def _is_for_grids(self) -> bool:
        """Whether MPC would add nothing to a grid, or take too long."""
        return self._is_tiny or (self._fits_a_grid and self.task.is_slow)

    @property
    def _is_wide(self) -> bool:
        return self.task.model.dimension > predictive.SEARCH.widest

    @property
    def _is_tiny(self) -> bool:
        return self._fits_a_grid and self.task.model.dimension <= SEARCH.exact_axes


def _best_anywhere(task: Task) -> float:
    """The most that a step pays within the bounds. Away from its data, a learned model is believed only about ends."""
    rng = np.random.default_rng(task.seed)
    states = rng.uniform(*task.box, (SEARCH.scattered_steps, task.model.dimension))
    _, rewards, ended = task.model(states, rng.choice(task.actions, len(states)), noise.calm_generator())
    counts = np.where(ended, rewards > 0, not task.is_learned)
    return float(rewards[counts].max(initial=-np.inf))
