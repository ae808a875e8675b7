"""Unstable systems whose episodes do not end. Left alone they grow without limit, which swamps every scale and fit.

A path has run away if its distance from the start has grown exponentially, and not as a power of time. What is worth
knowing of such a system lies within the distance that it covers in its first moments.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import UNBOUNDED, Array, Bools, Floats
from rltoolkit.simulation import noise
from rltoolkit.simulation.simulator import Simulator, Stepped, some_actions

# It has run away if its distance grew this many times over in each of the last two quarters of its time, which takes
# a power of more than eight; or if it grew by the second factor in the last half, however suddenly.
_GROWTH_PER_QUARTER = 12.0
_EXPLOSION = 1e12
_FEWEST_STEPS = 4
# Its first moments last until the growth has multiplied it by this, and the leash is so many times as long as that.
_EARLY_GROWTH = 4.0
_SLACK = 2.0
# A simulator is watched over so many episodes, of at most so many steps.
_EPISODES = 8
_MOST_STEPS = 400
_STEPS_BETWEEN_LOOKS = 10


@dataclass(frozen=True)
class Leash:
    """The box that holds the first moments, with no limit on a coordinate that did not run away."""

    low: Floats
    high: Floats

    def holds(self, states: Floats) -> Bools:
        return np.asarray(((states >= self.low) & (states <= self.high)).all(axis=-1))


def find_leash(path: Floats) -> Leash | None:
    """For (steps + 1, n, d) states, of n episodes side by side, if they have run away by now."""
    steps = len(path) - 1
    if steps < _FEWEST_STEPS:
        return None
    middle = path[0].mean(axis=0)
    distances = np.nan_to_num(np.abs(path - middle), nan=np.inf, posinf=np.inf).max(axis=1)
    half, three_quarters, last = (distances[: round(share * steps) + 1].max(axis=0) for share in (0.5, 0.75, 1))
    is_steady = (three_quarters > _GROWTH_PER_QUARTER * half) & (last > _GROWTH_PER_QUARTER * three_quarters)
    runs_away = (half > 0) & np.isfinite(half) & (is_steady | ((last > _EXPLOSION * half) & (last > _EXPLOSION)))
    if not runs_away.any():
        return None
    rate = np.log(np.minimum(last[runs_away] / half[runs_away], _EXPLOSION)).max() / (steps / 2)
    moments = min(int(np.log(_EARLY_GROWTH) / rate) + 2, steps // 2)
    reach = _SLACK * distances[: moments + 1].max(axis=0)
    has_grown = (reach > 0) & (last > _GROWTH_PER_QUARTER * reach)
    reach = np.where(has_grown, reach, np.inf)
    return Leash(middle - reach, middle + reach)


def leashed(simulator: Simulator, seed: int) -> Simulator:
    """The simulator itself or, if it runs away under random play, one whose state stops at its leash."""
    leash = _leash_in_random_play(simulator, np.random.default_rng(seed))
    if leash is None:
        return simulator
    stated_low, stated_high = simulator.bounds
    low = np.where((stated_low > -UNBOUNDED) & np.isfinite(leash.low), stated_low, leash.low)
    high = np.where((stated_high < UNBOUNDED) & np.isfinite(leash.high), stated_high, leash.high)

    def step(states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        next_states, rewards, terminated = simulator.step(states, actions, rng)
        return np.clip(next_states, low, high), rewards, terminated

    return noise.with_step(simulator, step, bounds=(np.maximum(low, stated_low), np.minimum(high, stated_high)))


def _leash_in_random_play(simulator: Simulator, rng: np.random.Generator) -> Leash | None:
    """One whose episodes end needs none."""
    actions = some_actions(simulator.actions)
    path = [simulator.starts(_EPISODES, rng)]
    next_states, _, ended = simulator(path[0], rng.choice(actions, _EPISODES), rng)  # This one is checked.
    with np.errstate(all="ignore"):
        for step in range(1, min(simulator.max_steps or _MOST_STEPS, _MOST_STEPS)):
            path.append(np.array(next_states, float))
            is_finite = np.isfinite(path[-1]).all()
            if not is_finite or not step % _STEPS_BETWEEN_LOOKS:
                leash = find_leash(np.array(path))
                if leash is not None or not is_finite:
                    return leash
            if np.any(ended):
                return None
            next_states, _, ended = simulator.step(path[-1].copy(), rng.choice(actions, _EPISODES), rng)
    return find_leash(np.array(path))
