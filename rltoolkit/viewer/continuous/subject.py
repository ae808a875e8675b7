"""What the pages of one view share: the run, its world's words, and the episode as arrays."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing.run import Run, Step
from rltoolkit.viewer.continuous.coordinates import Actions, Coordinates


class Trajectory(NamedTuple):
    """The latest steps of an episode, oldest first. A reset has NaN for its action and its reward.

    Attributes:
        times: (n,) the steps since the reset.
        states: (n, d), in `Coordinates`.
        actions: (n, k) the `Actions.numbers` that led to each state.
        rewards: (n,).
    """

    times: Floats
    states: Floats
    actions: Floats
    rewards: Floats


class Subject:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.coordinates = Coordinates.of(run.env)
        self.actions = Actions.of(run.env)
        self._latest: Step | None = None
        self._trajectory = self._read([])

    @property
    def trajectory(self) -> Trajectory:
        """The same object until the episode moves on."""
        steps = self.run.episode.steps
        latest = steps[-1] if steps else None
        if latest is not self._latest:
            self._trajectory = self._read(list(steps))
            self._latest = latest
        return self._trajectory

    def _read(self, steps: list[Step]) -> Trajectory:
        times = np.arange(1.0 - len(steps), 1) + self.run.episode.length
        states = self.coordinates.states([step.observation for step in steps])
        width = 1 if self.actions.are_listed else len(self.actions.titles)
        actions = np.full((len(steps), width), np.nan)
        rewards = np.full(len(steps), np.nan)
        taken = [step for step in steps if step.action is not None]
        if taken:
            actions[-len(taken) :] = self.actions.rows([step.action for step in taken])
            rewards[-len(taken) :] = [step.reward for step in taken]
        return Trajectory(times, states, actions, rewards)
