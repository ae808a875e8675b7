"""Discretisation with no tuning: size the grid, put its points where good episodes go, and judge by episodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Floats
from rltoolkit.continuous import rollouts
from rltoolkit.continuous.discretization import DiscretizedMDP, Lattice, discretize
from rltoolkit.continuous.lookahead import Greedy, Lookahead
from rltoolkit.continuous.planning import Plan
from rltoolkit.continuous.rollouts import Trial
from rltoolkit.continuous.simulator import Simulator, action_grid, successors
from rltoolkit.errors import InputError
from rltoolkit.finite.solvers import solve

_EPISODES = 30
_DISCOUNTS = (0.99, 0.999, 0.9999)
# The share of a refined grid's points that are spread evenly. The rest follow the episodes.
_EVEN_SHARE = 0.6


def grid_plans(
    simulator: Simulator,
    seed: int,
    *,
    bins: int | Sequence[int] | None = None,
    edges: Sequence[Any] | None = None,
    interpolate: bool = True,
    discount: float | None = None,
    depth: int | None = None,
    samples: int | None = None,
    action_levels: int | None = None,
) -> Iterator[Plan]:
    """Better and better plans. Whatever is left as None is chosen."""
    actions, rng = action_grid(simulator.actions, action_levels), np.random.default_rng(seed)
    random = rollouts.wander(simulator, actions, seed)
    judge = _Judge(
        simulator,
        random,
        seed,
        _DISCOUNTS if discount is None else (discount,),
        depth and checks.whole("depth", depth, 0),
    )
    box = rollouts.box(simulator, random.visited)

    def model(bounds: Any = box, **grid: Any) -> DiscretizedMDP:
        boxed = Simulator(
            simulator.step, actions=simulator.actions, start=simulator.start, bounds=bounds, angles=simulator.angles
        )
        return discretize(
            boxed, **grid, interpolate=interpolate, samples=samples, action_levels=action_levels, seed=seed
        )

    if edges is not None or bins is not None:
        yield judge.best(model(edges=edges) if bins is None else model(bins=bins))
        return
    draws = samples or (len(successors(simulator, random.visited[:50], actions, None, rng)[0]) if interpolate else 8)
    points, home = _points(simulator.dimension, len(actions) * draws), rollouts.home(simulator)
    if simulator.dimension <= 2 and rollouts.is_bounded(simulator):
        yield judge.best(model(bins=points))
        return
    fewer = int(points / 12 ** (1 / simulator.dimension)) | 1
    yield (best := judge.best(model(bins=max(fewer, 3))))
    if random.survival_pays and not best.trial.unbeatable:
        # Interpolation blurs a slow drift toward failure. A small grid that pays for keeping near the start does not.
        scale = np.abs(random.visited - home).max(axis=0) + 1e-12
        near = model((np.maximum(box[0], home - 0.6 * scale), np.minimum(box[1], home + 0.6 * scale)), bins=fewer + 2)
        offsets = (near.grid.lattice.points(np.arange(near.n_states)) - home) / scale
        plan = judge.best(near.replace(rewards=1 / (1 + 10 * np.square(offsets).sum(axis=1))), steering=True)
        if plan.trial.score > best.trial.score:
            yield (best := plan)
    if not judge.is_perfect(best):
        fine = judge.best(
            model(edges=_focused(simulator, rollouts.mirrored(best.trial.visited, home), random.visited, points))
        )
        if fine.trial.score >= best.trial.score:
            yield fine


def _points(dimension: int, steps_per_state: int) -> int:
    """Points on each axis. The allowance of simulator steps suits one written in plain Python."""
    allowance = min(120_000 * 2.5 ** (dimension - 2), 1_500_000)
    points = min(int((allowance / steps_per_state) ** (1 / dimension)), 2000)
    if points < 4:
        raise InputError(
            f"A state of {dimension} coordinates is too large for a useful grid. Use fitted-value-iteration."
        )
    return points - 1 + points % 2  # An odd number puts a point in the middle.


def _focused(simulator: Simulator, good: Floats, random: Floats, points: int) -> list[Floats]:
    """Marks on each axis, denser where the good episodes went."""
    typical = rollouts.mirrored(np.quantile(random, [0.01, 0.99], axis=0), rollouts.home(simulator))
    low, high = rollouts.spanned(np.vstack([good, typical]), 1.15)
    low, high = np.maximum(low, simulator.bounds[0]), np.minimum(high, simulator.bounds[1])
    marks = []
    for axis, ends in enumerate(Lattice.uniform(low, high, [400] * len(low), False).marks):
        share = np.searchsorted(np.sort(good[:, axis]), ends) / len(good)
        share = (1 - _EVEN_SHARE) * share + _EVEN_SHARE * np.linspace(0, 1, len(ends))
        marks.append(np.interp(np.linspace(share[0], share[-1], points + (axis in simulator.angles)), share, ends))
    return marks


@dataclass(frozen=True)
class _Judge:
    simulator: Simulator
    random: Trial
    seed: int
    discounts: Sequence[float]
    depth: int | None

    def best(self, mdp: DiscretizedMDP, steering: bool = False) -> Plan:
        """The best discount, and then the best depth of look ahead. The simpler one wins unless clearly beaten."""
        plain, discount = self._best_discount(mdp, " near the start" * steering)
        best, grid = plain, mdp.grid
        if self.depth is None:
            depths = [depth for depth in (1, 2) if (len(grid.actions) * grid.samples) ** depth <= 16]
        else:
            depths = [self.depth] * (self.depth > 0)
        for depth in depths if self.depth or not self.is_perfect(plain) else ():
            ahead = Lookahead(self.simulator, plain.value, grid.actions, discount, grid.samples, depth, steering)
            plan = replace(plain, policy=ahead, method=f"{plain.method}, looking {depth} ahead", trial=self._try(ahead))
            best = plan if self.depth or _clearly_beats(plan, best) else best
        return best

    def is_perfect(self, plan: Plan) -> bool:
        return self.random.survival_pays and plan.trial.unbeatable

    def _best_discount(self, mdp: DiscretizedMDP, remark: str) -> tuple[Plan, float]:
        """Longer and longer horizons, for as long as they help."""
        grid, solution = mdp.grid, None
        kept: list[tuple[Plan, float]] = []
        for discount in self.discounts:
            tolerance = 1e-7 * float(np.abs(mdp.rewards).max() or 1) / max(1 - discount, 1e-4)
            solution = solve(mdp.replace(discount=discount), tolerance=tolerance, initial_values=solution)
            policy = Greedy(grid.interpolate(solution.q_values), grid.actions)
            method = f"{' x '.join(map(str, grid.lattice.shape))} grid{remark}, discount {discount:g}"
            plan = Plan(policy, grid.interpolate(solution.values), method, self._try(policy), self.random.score)
            if not kept or _clearly_beats(plan, kept[-1][0]):
                kept.append((plan, discount))
            elif plan.trial.score > self.random.score:
                break
            if self.is_perfect(plan):
                break
        return kept[-1]

    def _try(self, policy: Any) -> Trial:
        return rollouts.run(self.simulator, policy, _EPISODES, self.seed)


def _clearly_beats(plan: Plan, other: Plan) -> bool:
    return plan.trial.score > other.trial.score + 0.003 * abs(other.trial.score)
