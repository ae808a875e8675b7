"""An episode's steps, kept until it is over, and their returns:  G_t = r_t + discount * G_{t+1}."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.loop import Transition


@with_methods
class Trajectory(NamedTuple):
    """Each has a place for every step of the longest episode."""

    states: Ints
    actions: Ints
    rewards: Floats
    returns: Floats

    def record(self, age: int, step: Transition) -> None:
        self.states[age] = step.state
        self.actions[age] = step.action
        self.rewards[age] = step.reward

    def find_returns(self, length: int, discount: float, last_value: float, terminated: bool) -> None:
        """A time limit is no end: the estimate `last_value` stands in for the rewards that it cut off."""
        following = last_value
        if terminated:
            following = 0.0
        for age in range(length - 1, -1, -1):
            following = self.rewards[age] + discount * following
            self.returns[age] = following


def empty_trajectory(longest: int) -> Trajectory:
    return Trajectory(np.zeros(longest, np.int64), np.zeros(longest, np.int64), np.zeros(longest), np.zeros(longest))
