"""Where any simulator can rest and is paid best.

    maximise  r(s, a)   such that   s'(s, a) = s

is solved by Newton's method from several starts, with the constraint as a penalty that grows.
"""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import UNBOUNDED, Bools, Floats
from rltoolkit.planning.bounds import middle_start
from rltoolkit.planning.derivatives import expand, semidefinite
from rltoolkit.planning.equilibrium import half_range
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.rollouts import spanned
from rltoolkit.simulation.simulator import Simulator, middle_action, wrapped


@dataclass(frozen=True)
class RestSearch:
    """The settings of the search. Lengths are in half ranges, and rewards in their usual deviation.

    Attributes:
        scattered: So many states are tried for their reward. Half have been visited, and half lie anywhere.
        starts: Newton's method starts from the best of those, and from the middle of the first states.
        work: In many coordinates it has fewer starts, so that starts * coordinates^2 is at most this.
        penalties: The weight of the squared drift in each iteration, where drift is measured in usual steps.
        radius: Of the differences. It is wide enough to round off a kink.
        damping: Added to the curvature, so that what the reward leaves free stays where it is.
        shares: Of Newton's step, of which the best is taken.
        at_rest: The most drift that counts as none.
        tie: A later start wins only by more than this, so that a flat reward leaves the first.
        reward_quantiles, peak_margin: A rest is a peak if it pays the higher of these quantiles of the states visited,
            less this share of their range. Where they hardly differ, the range is taken as that share of their size.
        least_step: A coordinate that hardly moves is taken to move this far in a usual step.
    """

    scattered: int = 600
    starts: int = 6
    work: int = 4000
    penalties: tuple[float, ...] = (1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6, 1e6)
    radius: float = 0.01
    damping: float = 1e-3
    shares: tuple[float, ...] = (0, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1)
    at_rest: float = 0.02
    tie: float = 1e-4
    peak_margin: float = 0.12
    reward_quantiles: tuple[float, float] = (0.02, 0.85)
    least_step: float = 1e-3


SEARCH = RestSearch()
# Numbers that differ by less than this share are the same.
_ROUNDING = 1e-6
# Gauss-Newton steps in finding the action that holds a given state.
_HOLDING_ITERATIONS = 8


@dataclass(frozen=True)
class Rest:
    """An equilibrium.

    Attributes:
        point: (p,) the state and then the action. `scale`, (p,), is half the usual range of each.
        reward: What it pays for each step. `usual_reward` is the median of the states visited.
        is_peak: Whether few of those pay more. Where many do, as when progress is paid, the task is not to rest.
    """

    point: Floats
    scale: Floats
    reward: float
    usual_reward: float
    is_peak: bool

    @property
    def usual_loss(self) -> float:
        """How much less a usual step pays. Where that is nothing, the size of the reward itself."""
        loss = self.reward - self.usual_reward
        size = abs(self.reward) or 1.0
        return loss if loss > _ROUNDING * size else size


def best_rest(simulator: Simulator, visited: Floats, seed: int) -> Rest | None:
    """For continuous actions. The (n, d) states `visited` say how large things are. None if no rest is found."""
    rng = np.random.default_rng(seed)
    problem = _Problem(simulator, visited, rng)
    points = problem.starts(rng)
    for penalty in SEARCH.penalties:
        points = problem.improved(points, penalty)
    drift, rewards, ended = problem.outcomes(points)
    rewards = np.where(ended | (np.abs(drift).max(axis=1) > SEARCH.at_rest), -np.inf, rewards)
    if np.isinf(rewards).all():
        return None
    best = int(np.argmax(rewards >= rewards.max() - SEARCH.tie * problem.unit))
    reward = float(rewards[best])
    low, high = problem.reward_range
    is_peak = reward >= high - SEARCH.peak_margin * max(high - low, SEARCH.peak_margin * abs(high))
    return Rest(wrapped(points[best], simulator.angles), problem.scale, reward, problem.usual_reward, is_peak)


def usual_scale(simulator: Simulator, visited: Floats) -> Floats:
    """(p,) half the range of each coordinate among some states, or within its bounds; then that of each action."""
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    low, high = spanned(visited)
    widths = np.minimum(high - low, simulator.bounds[1] - simulator.bounds[0])
    return np.append(widths / 2, half_range(space.low, space.high))


def holding_action(simulator: Simulator, state: Floats, scale: Floats) -> Floats:
    """The action under which a (d,) state drifts least, by Gauss-Newton."""
    space = simulator.actions
    assert isinstance(space, spaces.Box)
    size = len(state)
    action = middle_action(space)
    for _ in range(_HOLDING_ITERATIONS):
        local = expand(simulator, np.append(state, action)[None], SEARCH.radius * scale, with_pairs=False)
        drift = wrapped(simulator(state[None], action[None], calm_generator())[0][0] - state, simulator.angles)
        step = np.linalg.lstsq(local.jacobians[0, :, size:] / scale[:size, None], -drift / scale[:size])[0]
        action = np.clip(action + step, space.low, space.high)
    return action


class _Problem:
    """The limits and the usual sizes of things, and Newton's step."""

    def __init__(self, simulator: Simulator, visited: Floats, rng: np.random.Generator) -> None:
        space = simulator.actions
        assert isinstance(space, spaces.Box)
        self.simulator = simulator
        self.size = simulator.dimension
        self.scale = usual_scale(simulator, visited)
        self.low = np.append(simulator.bounds[0], space.low)
        self.high = np.append(simulator.bounds[1], space.high)
        self.low[list(simulator.angles)] = -np.inf
        self.high[list(simulator.angles)] = np.inf
        self.idle = middle_action(space)

        self.visited = visited[rng.integers(len(visited), size=SEARCH.scattered // 2)]
        actions = self.idle + self.scale[self.size :] * rng.uniform(-1, 1, (len(self.visited), len(self.idle)))
        next_states, rewards, ended = simulator(self.visited, actions.clip(space.low, space.high), calm_generator())
        steps = wrapped(next_states - self.visited, simulator.angles).std(axis=0)
        self.usual_step = np.maximum(steps, SEARCH.least_step * self.scale[: self.size])
        self.usual_reward = float(np.median(rewards))
        self.reward_range = np.quantile(rewards[~ended | ended.all()], SEARCH.reward_quantiles).tolist()
        self.unit = float(np.abs(rewards - self.usual_reward).mean()) or 1.0

    def starts(self, rng: np.random.Generator) -> Floats:
        bounds = self.simulator.bounds
        low, high = np.where(np.abs(bounds) < UNBOUNDED, bounds, spanned(self.visited))
        states = np.vstack([self.visited, rng.uniform(low, high, self.visited.shape)])
        points = np.hstack([states, np.tile(self.idle, (len(states), 1))])
        _, rewards, ended = self.outcomes(points)
        count = min(SEARCH.starts, 1 + SEARCH.work // len(self.scale) ** 2)
        best_paid = np.argsort(np.where(ended, np.inf, -rewards), kind="stable")[:count]
        return np.vstack([np.append(middle_start(self.simulator), self.idle), points[best_paid]])

    def outcomes(self, points: Floats) -> tuple[Floats, Floats, Bools]:
        """The drift in usual steps, the reward, and whether the episode ends."""
        states, actions = np.hsplit(points, [self.size])
        next_states, rewards, ended = self.simulator(states, actions, calm_generator())
        return wrapped(next_states - states, self.simulator.angles) / self.usual_step, rewards, ended

    def improved(self, points: Floats, penalty: float) -> Floats:
        """One step down  penalty * |drift|^2 - reward / unit."""
        width = len(self.scale)
        local = expand(self.simulator, points, SEARCH.radius * self.scale)
        drift = self.outcomes(points)[0]
        slopes = (local.jacobians - np.eye(self.size, width)) / self.usual_step[:, None] * self.scale
        curvature = semidefinite(local.costs, self.scale) * np.outer(self.scale, self.scale) / self.unit
        curvature += penalty * slopes.swapaxes(1, 2) @ slopes
        curvature += (SEARCH.damping + _ROUNDING**2 * curvature.max(axis=(1, 2), keepdims=True)) * np.eye(width)
        downhill = local.gradients * self.scale / (2 * self.unit) - penalty * np.einsum("ndp,nd->np", slopes, drift)
        steps = np.linalg.solve(curvature, downhill[..., None])[..., 0]
        steps *= self.scale / np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1)

        tried = np.clip(points[:, None] + np.array(SEARCH.shares)[:, None] * steps[:, None], self.low, self.high)
        drift, rewards, _ = self.outcomes(tried.reshape(-1, width))
        losses = (penalty * np.square(drift).sum(axis=1) - rewards / self.unit).reshape(tried.shape[:2])
        return np.asarray(tried[np.arange(len(points)), losses.argmin(axis=1)])
