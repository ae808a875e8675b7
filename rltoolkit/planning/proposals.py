"""The random changes that a predictive controller tries on its plan.

They are drawn once, from a fixed seed, so that a controller gives the same action wherever and however it is asked.
"""

import numpy as np

from rltoolkit.core.arrays import Floats, Ints

# So many sets of changes are used in turn.
_SETS = 13
# The deviation of a continuous change lies between these shares of half the action's range, evenly on a log scale.
_GENTLEST = 0.03
_BOLDEST = 1.2
# It passes through random values at knots, which are so many in a horizon. White noise would average out in the plant.
_KNOTS = (2, 4, 7, 12)
# A discrete change holds an action for some stretch. It has up to this many stretches.
_MOST_STRETCHES = 4
# Marks a step at which a discrete plan is left as it is.
KEEP = -1


def smooth_noise(samples: int, horizon: int, half_range: Floats) -> Floats:
    """(sets, H, samples, k) to add to a plan."""
    rng = np.random.default_rng(0)
    noise = np.empty((_SETS, horizon, samples, len(half_range)))
    for sample in range(samples):
        count = _KNOTS[sample % len(_KNOTS)]
        knots = np.linspace(0, horizon - 1, count)
        weights = np.array([np.interp(np.arange(horizon), knots, row) for row in np.eye(count)])
        deviations = np.exp(rng.uniform(np.log(_GENTLEST), np.log(_BOLDEST), (_SETS, 1, 1)))
        noise[:, :, sample] = weights.T @ (deviations * rng.standard_normal((_SETS, count, len(half_range))))
    return noise * half_range


def held_actions(samples: int, horizon: int, choices: int) -> Ints:
    """(sets, H, samples, 1) actions, counted from 0, to put in place of a plan's own; or `KEEP`."""
    rng = np.random.default_rng(0)
    shape = (_SETS, 1, samples)
    times = np.arange(horizon)[:, None]
    changes = np.full((_SETS, horizon, samples), KEEP)
    stretches = rng.integers(1, _MOST_STRETCHES + 1, shape)
    for stretch in range(_MOST_STRETCHES):
        # Early steps matter most, and short stretches are as useful as long ones.
        first = (horizon * np.square(rng.random(shape))).astype(int)
        length = np.exp(rng.uniform(0, np.log(horizon + 1), shape)).astype(int)
        inside = (times >= first) & (times < first + length) & (stretch < stretches)
        changes = np.where(inside, rng.integers(choices, size=shape), changes)
    return changes[..., None]
