"""Fitted value iteration with no tuning: try a few ways to set it up, and keep the one that does best.

Each candidate is judged by episodes in the simulator, never by its own values.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rltoolkit.arrays import Array, Floats, last
from rltoolkit.compiled import one_blas_thread
from rltoolkit.continuous import rollouts
from rltoolkit.continuous.discretization import Lattice, tabulate
from rltoolkit.continuous.features import Radial, basis_for
from rltoolkit.continuous.fitted import Watch, iterate, spread
from rltoolkit.continuous.lookahead import Lookahead
from rltoolkit.continuous.rollouts import Trial
from rltoolkit.continuous.simulator import Policy, Simulator, action_grid, successors, wrapped
from rltoolkit.errors import DivergenceError
from rltoolkit.finite.solvers import solve

_EPISODES = 24
# Multiples of each action's effect, from almost none to double.
_DOSES = np.linspace(0, 2, 9)[1:] ** 2 / 2


@dataclass(frozen=True)
class Plan:
    """A policy with its value function, how it did in the simulator, and how random play did."""

    policy: Policy
    value: Callable[[Floats], Floats]
    method: str
    trial: Trial
    random_score: float


@dataclass(frozen=True)
class Setting:
    """What the candidates share. Plans are made in `model`, and judged in `arena`. `trials` are the best so far."""

    model: Simulator
    arena: Simulator
    actions: Array
    seen: Floats
    seed: int
    trials: list[Trial] = field(default_factory=list)


def plans(
    model: Simulator,
    discount: float,
    seed: int,
    *,
    arena: Simulator | None = None,
    seen: Floats | None = None,
    action_levels: int | None = None,
    thorough: bool = True,
) -> Iterator[Plan]:
    """Better and better plans. `seen` are states typical of the task; by default, those of random play.

    Radial features, which take far longer than the rest, are tried only if `thorough`.
    """
    actions, arena = action_grid(model.actions, action_levels), arena or model
    random = rollouts.wander(arena, actions, seed)
    setting = Setting(model, arena, actions, random.visited if seen is None else seen, seed)
    best = None
    for method, candidate in _candidates(setting, random, discount, thorough):
        try:
            with one_blas_thread():
                policy = candidate()
        except DivergenceError:
            continue
        trial = rollouts.run(arena, policy, _EPISODES, seed)
        if best is None or trial.score > best.trial.score:
            best = Plan(policy, policy.value, method, trial, random.score)
            setting.trials.append(trial)
            yield best
        if trial.unbeatable and random.survival_pays:
            return
    if best is None:
        raise DivergenceError(
            "Fitted value iteration diverged with every set of features tried. Try the discretized agent."
        )


def _candidates(
    setting: Setting, random: Trial, discount: float, thorough: bool
) -> Iterator[tuple[str, Callable[[], Lookahead]]]:
    size, hasty = setting.model.dimension, 1 - min(5 * (1 - discount), 1 - discount / 2)
    if random.survival_pays:
        home = rollouts.home(setting.model)
        for reach, effort in ((0.2, 10.0), (0.07, 1.0), (0.2, 1.0)):
            yield ("quadratic features, keeping near the start", partial(_steadying, setting, home, reach, effort))
    yield "quadratic features", partial(_plain, setting, "quadratic", 2000, discount)
    yield "quadratic features, short horizon", partial(_plain, setting, "quadratic", 2000, hasty)
    if not random.survival_pays and size <= 10:
        best = _best_state(setting)
        yield "quadratic features, making for the best state", partial(_steadying, setting, best, 0.2, 0.3)
    if size <= 3:
        for rate in (discount, 1 - (1 - discount) / 10):
            yield "interpolated features", partial(_interpolated, setting, rate)
    elif thorough and size <= 6:
        bumps = Radial(300)
        yield "radial features", partial(_plain, setting, bumps, 16 * bumps.count, discount)
        yield "radial features, short horizon", partial(_plain, setting, bumps, 16 * bumps.count, hasty)


def _sample(setting: Setting, count: int, rng: np.random.Generator) -> Floats:
    return spread(*rollouts.box(setting.model, setting.seen), count, rng)


def _plain(setting: Setting, features: object, count: int, discount: float) -> Lookahead:
    """The lecture's algorithm, as it stands."""
    rng, size = np.random.default_rng(setting.seed), setting.model.dimension
    states = _sample(setting, max(count, 2 * size * size), rng)
    outcomes = successors(setting.model, states, setting.actions, None, rng)
    value = last(
        iterate(
            states, outcomes, basis_for(features, states, setting.model.angles), Watch(outcomes[1], discount, 3e-4, 500)
        )
    )
    return Lookahead(setting.model, value, setting.actions, discount, _samples(setting))


def _interpolated(setting: Setting, discount: float) -> Lookahead:
    """With a feature for each point of a grid, the fit is exact and the iteration is a finite model's."""
    simulator, rng = setting.model, np.random.default_rng(setting.seed)
    points = min(int((60_000 / len(setting.actions)) ** (1 / simulator.dimension)), 500) | 1
    low, high = rollouts.box(simulator, setting.seen)
    for trial in setting.trials[-1:]:  # A good policy may pass outside the bounds, as at full speed toward a target.
        room = (high - low) * [axis not in simulator.angles for axis in range(len(low))]
        low, high = trial.visited.min(axis=0).clip(low - room, low), trial.visited.max(axis=0).clip(high, high + room)
    lattice = Lattice.uniform(low, high, [points] * simulator.dimension, True, simulator.angles)
    mdp = tabulate(simulator, lattice, setting.actions, min(discount, 0.9999), None, rng)
    values = solve(mdp, tolerance=1e-4 * float(np.abs(mdp.rewards).max() or 1)).values
    return Lookahead(simulator, mdp.grid.interpolate(values), setting.actions, mdp.discount, mdp.grid.samples)


def _best_state(setting: Setting) -> Floats:
    """A state that pays well and can be stayed in, found by narrowing a sample around its best members."""
    rng, angles = np.random.default_rng(setting.seed), setting.model.angles
    states, units = _sample(setting, 300, rng), None
    for _ in range(8):
        after, rewards, _ = (part[0] for part in successors(setting.model, states, setting.actions, 1, rng))
        moves = wrapped(after - states[:, None], angles)
        units = units or (rewards.std() + 1e-300, moves.std(axis=(0, 1)) + 1e-300)
        merits = (rewards / units[0] - np.square(moves / units[1]).sum(axis=2)).max(axis=1)
        elite = states[np.argsort(-merits)[:40]]
        elite = elite[0] + wrapped(elite - elite[0], angles)
        states = np.clip(rng.normal(elite.mean(axis=0), 1.2 * elite.std(axis=0), states.shape), *setting.model.bounds)
    return np.asarray(elite.mean(axis=0))


def _steadying(setting: Setting, home: Floats, reach: float, effort: float) -> Lookahead:
    """Fitted value iteration on the cost of straying from `home`.

    Where the task is only to survive, the true values are flat wherever it is safe and fall off a cliff at the
    edge, which no smooth fit can follow. Squared distance from home has nearly quadratic values, and a policy
    that keeps it small survives. Switching quickly between actions acts like a dose in between, so the fit
    plans over such doses, each at `effort` times its square.
    """
    simulator, rng, size = setting.model, np.random.default_rng(setting.seed), len(home)
    scale = np.abs(wrapped(setting.seen - home, simulator.angles)).max(axis=0)
    scale = np.where(scale > 0, scale, 1.0)
    states = spread(home - reach * scale, home + reach * scale, max(300, 4 * size * size), rng)
    corners = action_grid(simulator.actions, 2)
    draws = successors(setting.model, states, corners, 1 if _samples(setting) == 1 else 64, rng)[0]
    moves = wrapped(draws - states[:, None], simulator.angles).mean(axis=0, keepdims=True)
    idle = moves.mean(axis=2, keepdims=True)
    after = states[:, None] + np.concatenate([idle, *(idle + dose * (moves - idle) for dose in _DOSES)], axis=2)
    costs = np.square((after - home) / scale).sum(axis=3) + effort * np.append(0, _DOSES.repeat(len(corners))) ** 2
    # States that stray far cost more than any sampled one does, so the alarm for divergence is set higher.
    watch = Watch(1000 * costs, 0.99, 1e-3, 600)
    value = last(iterate(states, (after, -costs, costs < 0), basis_for("quadratic", states, simulator.angles), watch))
    return Lookahead(setting.model, value, setting.actions, 0.99, _samples(setting), steering=True)


def _samples(setting: Setting) -> int:
    rng = np.random.default_rng(setting.seed)
    return len(successors(setting.model, setting.seen[:: 1 + len(setting.seen) // 32], setting.actions, None, rng)[0])


def with_simulator(policy: Policy, simulator: Simulator) -> Policy:
    return replace(policy, simulator=simulator) if isinstance(policy, Lookahead) else policy
