"""The reward, in whichever form forecasts it best: splines of the state and the action, and perhaps a distance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rltoolkit.approximation.spline_fitting import fit_splines
from rltoolkit.approximation.splines import Splines
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.learning.automatic.distances import SHAPES, DistanceReward, fit_distance
from rltoolkit.learning.automatic.dynamics import episode_constants
from rltoolkit.learning.automatic.ends import KindOfEnd
from rltoolkit.learning.automatic.progress import fit_progress
from rltoolkit.simulation.simulator import Ending
from rltoolkit.simulation.transitions import ActionSpace, Transitions, action_inputs


@dataclass(frozen=True)
class RewardSearch:
    """The settings of the search.

    Attributes:
        most_terms, degree: For the splines. They may have two more terms for each coordinate.
        good_enough: The search stops at a form whose mean error is under this share of the rewards' mean deviation.
        gain: A later form, which is a more complex one, may leave at most this share of the error.
        distance_gain: Likewise for the first with a distance, which can pass for a smooth peak and misplace its top.
        repeats, fewest_values: Rewards have a floor or a ceiling if their extreme comes this often, among so many.
        reach: Without one, forecasts stay within this many ranges of those seen.
    """

    most_terms: int = 24
    degree: int = 6
    good_enough: float = 0.004
    gain: float = 0.75
    distance_gain: float = 0.5
    repeats: int = 4
    fewest_values: int = 10
    reach: float = 10.0


SEARCH = RewardSearch()
# Most rewards are for the state that is reached, or else for the one that is left.
_PARTS = (1, 0)


@dataclass(frozen=True, eq=False)
class SplineReward:
    """clip(splines(z) + distance(z), low, high), plus the amount in `at_ends` for a rule that ends the step.

    z = [x, x', a], where x is the first `size` coordinates of a state: those of the present.
    """

    splines: Splines
    distance: DistanceReward | None
    low: float
    high: float
    size: int
    action_space: ActionSpace
    at_ends: tuple[tuple[Ending, float], ...] = ()

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        rewards = self.usual(_inputs(states, actions, next_states, self.size, self.action_space))
        for rule, amount in self.at_ends:
            rewards += amount * rule(next_states)
        return rewards

    def usual(self, inputs: Floats) -> Floats:
        rewards = self.splines(inputs)[:, 0]
        if self.distance is not None:
            rewards += self.distance(inputs)
        return np.asarray(np.minimum(np.maximum(rewards, self.low), self.high))

    def describe(self) -> str:
        if self.distance is not None:
            return "progress" if len(self.distance.weights) > 1 else f"a {self.distance.shape}"
        if len(self.splines.terms) == 1:
            return "constant"
        return f"{len(self.splines.terms)} terms"


class _Form(NamedTuple):
    splines: Splines
    distance: DistanceReward | None
    error: float


@dataclass(frozen=True)
class _Steps:
    """The steps that did not end an episode. `low` and `high` are the limits of their rewards."""

    inputs: Floats
    rewards: Floats
    angles: Sequence[int]
    size: int
    low: float
    high: float

    def only(self, *parts: int) -> Floats:
        """The inputs with the actions, and with x (part 0) or x' (part 1) as asked. A constant column is never used."""
        inputs = self.inputs.copy()
        for part in {0, 1}.difference(parts):
            inputs[:, part * self.size : (part + 1) * self.size] = 0
        return inputs

    @property
    def unclipped(self) -> Bools:
        return (self.rewards > self.low) & (self.rewards < self.high)


def fit_reward(data: Transitions, size: int, ends: Sequence[KindOfEnd]) -> SplineReward:
    """From steps between states whose first `size` coordinates are the present."""
    inputs = _inputs(data.states, data.actions, data.next_states, size, data.action_space)
    ordinary = ~data.terminated | data.terminated.all()  # If every step is an end, then ends are ordinary.
    rewards = data.rewards[ordinary]
    angles = [*data.angles, *(size + index for index in data.angles)]
    steps = _Steps(inputs[ordinary], rewards, angles, size, *_limits(rewards))

    forms = _forms(steps, has_goal=bool(episode_constants(data, size)))
    best = next(forms)
    good_enough = SEARCH.good_enough * np.abs(rewards - rewards.mean()).mean()
    while best.error > good_enough and (form := next(forms, None)):
        gain = SEARCH.distance_gain if form.distance is not None and best.distance is None else SEARCH.gain
        if form.error < gain * best.error:
            best = form
    reward = SplineReward(best.splines, best.distance, steps.low, steps.high, size, data.action_space)
    if ordinary.all():
        return reward
    extra = data.rewards - reward.usual(inputs)
    amounts = [(rule, float(extra[ended].mean())) for rule, ended in ends]
    return replace(reward, at_ends=tuple((rule, amount) for rule, amount in amounts if amount))


def _inputs(states: Floats, actions: Array, next_states: Floats, size: int, space: ActionSpace) -> Floats:
    return np.concatenate([states[:, :size], next_states[:, :size], action_inputs(actions, space)], axis=1)


def _limits(rewards: Floats) -> tuple[float, float]:
    values, counts = np.unique(rewards, return_counts=True)
    room = SEARCH.reach * (np.ptp(values) or 1.0)
    low, high = values[0] - room, values[-1] + room
    if len(values) >= SEARCH.fewest_values:
        if counts[0] >= SEARCH.repeats:
            low = values[0]
        if counts[-1] >= SEARCH.repeats:
            high = values[-1]
    return float(low), float(high)


def _forms(steps: _Steps, has_goal: bool) -> Iterator[_Form]:
    """The plainest first. A goal takes so few values that splines could learn each by heart, so a cone is early."""
    if np.ptp(steps.rewards) == 0:
        yield _Form(Splines.of([{(): float(steps.rewards[0])}], ()), None, 0.0)
    for part in _PARTS:
        yield _with_splines(steps, steps.only(part), None, degree=2)
    if has_goal:
        yield from _with_distance(steps, "cone")
    for part in _PARTS:
        yield _with_splines(steps, steps.only(part), None)
    progress = fit_progress(steps.inputs, steps.angles, steps.size, steps.rewards)
    if progress is not None:
        yield _with_splines(steps, steps.inputs, progress, degree=2)
    for shape in SHAPES:
        if not (has_goal and shape == "cone"):
            yield from _with_distance(steps, shape)
    yield _with_splines(steps, steps.inputs, None)


def _with_distance(steps: _Steps, shape: str) -> Iterator[_Form]:
    is_band = shape == "band"  # Splines of the state would only chase its edge.
    rows = steps.unclipped
    for part in _PARTS:
        inputs = steps.only(part)
        distance = fit_distance(inputs[rows], steps.angles, 2 * steps.size, steps.rewards[rows], shape, not is_band)
        if distance is not None:
            yield _with_splines(steps, steps.only() if is_band else inputs, distance)


def _with_splines(steps: _Steps, inputs: Floats, distance: DistanceReward | None, degree: int = SEARCH.degree) -> _Form:
    """A clipped reward only says that the sum is past its limit, so it is fitted only where the sum is not."""
    known = np.zeros(len(inputs)) if distance is None else distance(steps.inputs)
    rows = steps.unclipped
    for _twice in range(2):
        splines, errors = fit_splines(
            inputs,
            (steps.rewards - known)[:, None],
            steps.angles,
            most_terms=SEARCH.most_terms + 2 * steps.size,
            degree=degree,
            usable=rows[:, None],
            extrapolate=False,
        )
        forecasts = np.where(rows, steps.rewards - errors[:, 0], known + splines(inputs)[:, 0])
        misses = np.abs(forecasts.clip(steps.low, steps.high) - steps.rewards)
        wrongly_inside = ~rows & (misses > misses[rows].max())
        if not wrongly_inside.any():
            break
        rows = rows | wrongly_inside
    misses = np.minimum(misses, np.ptp(steps.rewards))
    # The mean alone would favour ignoring a rare prize, and the root mean square alone a few odd steps.
    return _Form(splines, distance, float(np.sqrt(misses.mean() * np.sqrt(np.square(misses).mean()))))
