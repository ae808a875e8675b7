"""Ending early an episode that has no more to teach, since it has come to rest or has run away."""

from array import array
from dataclasses import dataclass, field

import numpy as np

from rltoolkit.agents.model_based.record import Record
from rltoolkit.core.arrays import Floats
from rltoolkit.simulation.runaway import find_leash

# An episode is at rest if its second half has at least so many steps, and keeps within this share of the range of all
# the readings.
_SETTLED_STEPS = 30
_SETTLED_RANGE = 0.15
# The noise on its actions may keep it moving more than that. So it is also at rest if it is paid within this share of
# the best reward so far, measured from this quantile of them all.
_NEAR_THE_BEST = 0.05
_LOW_QUANTILE = 0.02
# A pole that was held very still also falls exponentially. A runaway goes this many times as far as earlier episodes.
_FAR_BEYOND = 20
# Each look takes time in proportion to the episode's length, so they are this many steps apart.
_BETWEEN_LOOKS_FOR_REST = 10
_BETWEEN_LOOKS_FOR_A_RUNAWAY = 4
_LONGEST_RUNAWAY = 400


@dataclass
class Cutter:
    """Watches the episode under way in a record."""

    record: Record
    _lowest: Floats | float = np.inf
    _highest: Floats | float = -np.inf
    _ranged: int = 0
    _rewards: "array[float]" = field(default_factory=lambda: array("d"))

    def should_cut(self, length: int) -> bool:
        """`length` is the episode's, so far."""
        return length > 0 and (self._has_run_away(length) or self._has_settled(length))

    def _has_run_away(self, length: int) -> bool:
        """The first episode that does so sets the record's leash, unless episodes can end by themselves."""
        record = self.record
        if record.leash is not None:
            return not record.leash.holds(record.experience[-1].next_observation)
        if record.ends or length % _BETWEEN_LOOKS_FOR_A_RUNAWAY or length > _LONGEST_RUNAWAY:
            return False
        steps = record.episode
        path = np.array([steps[0].observation, *(step.next_observation for step in steps)], float)
        leash = find_leash(path[:, None])
        if leash is None:
            return False
        earlier = [step.next_observation for step in record.experience[:-length]]
        is_far_beyond = np.ptp(path, axis=0) > _FAR_BEYOND * np.ptp(earlier or path[:1], axis=0)
        if is_far_beyond[np.isfinite(leash.low)].any():
            record.leash = leash
        return record.leash is not None

    def _has_settled(self, length: int) -> bool:
        if length < 2 * _SETTLED_STEPS or length % _BETWEEN_LOOKS_FOR_REST:
            return False
        second_half = self.record.episode[length // 2 :]
        readings = [step.next_observation for step in second_half]
        if (np.ptp(readings, axis=0) <= _SETTLED_RANGE * self._ranges()).all():
            return True
        self._rewards.extend(step.reward for step in self.record.experience[len(self._rewards) :])
        low, best = np.quantile(self._rewards, [_LOW_QUANTILE, 1])
        return bool(best - np.mean([step.reward for step in second_half]) < _NEAR_THE_BEST * (best - low))

    def _ranges(self) -> Floats:
        """How far each reading has varied."""
        for step in self.record.experience[self._ranged :]:
            self._lowest = np.minimum(self._lowest, step.next_observation)
            self._highest = np.maximum(self._highest, step.next_observation)
        self._ranged = len(self.record.experience)
        return np.asarray(self._highest - self._lowest)
