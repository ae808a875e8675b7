"""Comparing plans of any kind on the same few episodes, each run only as far as its outcome is in doubt."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.planning.selection.search import Plan
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.rollouts import Trial


@dataclass(frozen=True)
class Judging:
    """The settings of a comparison.

    Attributes:
        stretch: Episodes are looked at after each so many steps.
        settled: One whose last stretch lost under this share of what random play does is taken to go on so.
        margin: A challenger must gain this share of the score, and more than its gains' deviation over root n.
        near_enough: A plan cannot be beaten if it is within this share of its score of being paid the most throughout.
        near_to_best, roughly_near: Nor if it loses under this share of what random play does. The second is for a
            plan that is soon replaced.
    """

    stretch: int = 20
    settled: float = 0.002
    margin: float = 0.005
    near_enough: float = 0.01
    near_to_best: float = 0.002
    roughly_near: float = 0.06


JUDGING = Judging()
# Rewards that differ by less than this share are the same.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Result:
    """A plan, and the return of each of its episodes. `ended` if any of those did before its time."""

    plan: Plan
    returns: Floats
    ended: bool

    @property
    def score(self) -> float:
        return float(self.returns.mean())

    def clearly_beats(self, other: Self) -> bool:
        gains = self.returns - other.returns
        return bool(gains.mean() > max(JUDGING.margin * abs(other.score), gains.std() / np.sqrt(len(gains))))


@dataclass(frozen=True)
class Judge:
    """`peak` is the most that a step is known to pay, besides those of random play, or -inf."""

    task: Task
    episodes: int
    peak: float

    def result(self, plan: Plan, leader: Result | None) -> Result:
        """The returns of a plan that cannot catch up with the `leader` are only upper bounds."""
        plan = replace(plan, task=self.task, episodes=self.episodes)
        limit = plan.time_limit
        for steps in range(JUDGING.stretch, limit, JUDGING.stretch):
            trial = plan.until(steps)
            so_far = trial.rewards.sum(axis=0)
            steps_left = (limit - steps) * ~trial.ended
            lately = trial.rewards[-JUDGING.stretch :].mean(axis=0)
            if self._has_settled(lately[~trial.ended]):
                return Result(plan, so_far + steps_left * lately, bool(trial.ended.any()))
            at_best = so_far + steps_left * max(self._most_paid(trial), 0)
            if leader is not None and at_best.mean() <= leader.score:
                return Result(plan, at_best, bool(trial.ended.any()))
        return Result(plan, plan.trial.rewards.sum(axis=0), bool(plan.trial.ended.any()))

    @property
    def is_flat(self) -> bool:
        """Whether every step that does not end an episode is paid alike, as far as is known."""
        return not self._usual_loss

    @property
    def lasting_pays(self) -> bool:
        """Whether ends come at random, and are to be put off; or a step can pay something."""
        return self._peak > 0 or self.task.is_survival

    def cannot_be_beaten(self, result: Result) -> bool:
        if result.ended:
            return False
        if self.is_flat:  # Then it is best to last, if a step pays anything.
            return self._peak > 0 and result.score >= self._peak * result.plan.time_limit
        ceiling = result.plan.time_limit * self._peak
        share = JUDGING.near_to_best if self.task.thorough else JUDGING.roughly_near
        return ceiling - result.score <= max(
            JUDGING.near_enough * abs(result.score), share * (ceiling - self.task.random.score)
        )

    def _has_settled(self, rewards: Floats) -> bool:
        """Given the recent mean reward of each episode that is still running."""
        if self.is_flat:
            return not len(rewards)
        return bool(np.all(self._peak - rewards < JUDGING.settled * self._usual_loss))

    def _most_paid(self, trial: Trial) -> float:
        return max(self._peak, float(trial.rewards.max()), float(self.task.random.rewards.max()))

    @cached_property
    def _random_rewards(self) -> Floats:
        """Those of random play's steps that did not end an episode, if there are any."""
        random = self.task.random
        ordinary = np.arange(len(random.rewards))[:, None] < random.lengths - random.ended
        return np.asarray(random.rewards[ordinary] if ordinary.any() else random.rewards[0])

    @cached_property
    def _peak(self) -> float:
        return max(self.peak, float(self._random_rewards.max()))

    @cached_property
    def _usual_loss(self) -> float:
        loss = self._peak - float(self._random_rewards.mean())
        return loss if loss > _ROUNDING * abs(self._peak) else 0.0
