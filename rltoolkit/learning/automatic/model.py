"""The parts put together, as a `Simulator`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import one_blas_thread
from rltoolkit.core.errors import InputError
from rltoolkit.learning.automatic.dynamics import SplineDynamics, fit_dynamics
from rltoolkit.learning.automatic.ends import EitherEnd, KindOfEnd, fit_ends
from rltoolkit.learning.automatic.observer import Observer
from rltoolkit.learning.automatic.reward import SplineReward, fit_reward
from rltoolkit.learning.identifiability import check_enough
from rltoolkit.learning.learned_simulator import LearnedSimulator, LearnedStep, ObservedStarts, bounds_around
from rltoolkit.simulation.simulator import Ending, Reward
from rltoolkit.simulation.transitions import Transitions, check_transitions

# Fewer steps than this leave no room for any term.
_FEWEST_STEPS = 8


@dataclass(frozen=True, eq=False, repr=False)
class SplineSimulator(LearnedSimulator):
    """A learned simulator that chose its own form. Its state is that of its `observer`, and not the readings."""

    @classmethod
    def fit(  # type: ignore[override]
        cls,
        transitions: Transitions,
        *,
        lags: int | None = None,
        reward: Reward | None = None,
        terminated: Ending | None = None,
    ) -> Self:
        """Fit the dynamics, and whichever rules are not given.

        Args:
            lags: How many past steps the state holds. By default, as many as clearly help.
            reward, terminated: `reward(readings, actions, next_readings)` and `terminated(next_readings)`.
        """
        readings = check_transitions(transitions)
        if readings.delay:
            raise InputError("This model finds a delay for itself, by its lags. Read the log with delay=0.")
        check_enough(readings, _FEWEST_STEPS)
        if lags is not None:
            lags = checks.whole("lags", lags, 0)
        for name, rule in (("reward", reward), ("terminated", terminated)):
            if rule is not None and not callable(rule):
                raise InputError(f"This model learns {name} in its own way. Give a function, or none; not {rule!r}.")

        with one_blas_thread():
            fitted = fit_dynamics(readings, lags)
            dynamics, data, _ = fitted
            observer = dynamics.observer
            if terminated is None:
                kinds = fit_ends(data, observer.size)
            else:
                kinds = [KindOfEnd(ToldEnd(terminated, observer), data.terminated)]
            pay: Reward | None = None
            if reward is not None:
                pay = ToldReward(reward, observer)
            elif data.rewards is not None:
                pay = fit_reward(data, observer.size, kinds)
        ends = kinds[0].rule if len(kinds) == 1 else EitherEnd(tuple(kind.rule for kind in kinds))
        low, high = bounds_around(np.concatenate([data.states, data.next_states]), data.angles)
        _keep_within(low, high, dynamics)
        return cls(
            LearnedStep(dynamics, _noise_covariance(fitted.typical_errors, observer, len(low)), pay, ends),
            actions=data.action_space,
            start=ObservedStarts(_first_full_states(data, observer.lags)),
            bounds=(low, high),
            angles=data.angles,
            max_steps=data.max_steps,
            names=data.names,
            observe=observer.observe,
            state_of=observer.state_of,
        )

    @property
    def dynamics(self) -> SplineDynamics:
        assert isinstance(self.step.dynamics, SplineDynamics)
        return self.step.dynamics

    @property
    def observer(self) -> Observer:
        return self.dynamics.observer

    @property
    def reading_count(self) -> int:
        return int(self.observer.observe(self.starts(1, np.random.default_rng(0))).shape[1])

    def _forecast(self, readings: Floats, actions: Array) -> Floats:
        state = self.observer.state_after(readings, actions)
        return self.observer.observe(self._run(state, actions[len(readings) - 1 :]))

    @property
    def method(self) -> str:
        """Every choice that was made for it, in words."""
        change = self.dynamics.change
        choices = ["linear" if change.is_linear else f"{np.count_nonzero(change.weights)} terms"]
        counts = {
            "angle": len(self.angles),
            "unused reading": self.observer.coordinates.unused,
            "step of memory": self.observer.lags,
        }
        for noun, count in counts.items():
            if count:
                choices.append(f"{count} {_PLURALS[noun] if count > 1 else noun}")
        if isinstance(self.step.reward, SplineReward):
            choices.append(f"reward: {self.step.reward.describe()}")
        return f"spline model ({', '.join(choices)})"


_PLURALS = {"angle": "angles", "unused reading": "unused readings", "step of memory": "steps of memory"}


@dataclass(frozen=True, eq=False)
class ToldReward:
    """A reward that was given for readings, as one for states."""

    rule: Reward
    observer: Observer

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        return self.rule(self.observer.observe(states), actions, self.observer.observe(next_states))


@dataclass(frozen=True, eq=False)
class ToldEnd:
    """Likewise for the end of an episode."""

    rule: Ending
    observer: Observer

    def __call__(self, states: Floats) -> Bools:
        return self.rule(self.observer.observe(states))


def _keep_within(low: Floats, high: Floats, dynamics: SplineDynamics) -> None:
    """Bring the bounds of the present within its stops."""
    present = slice(dynamics.observer.size)
    low[present] = np.maximum(low[present], dynamics.low)
    high[present] = np.minimum(high[present], dynamics.high)


def _noise_covariance(errors: Floats, observer: Observer, dimension: int) -> Floats:
    """Noise on a coordinate is also in its latest change."""
    factor = np.zeros((observer.size, dimension))
    factor[:, : observer.size] = np.diag(errors)
    if observer.lags:
        factor[:, observer.size : 2 * observer.size] = np.diag(errors)
    return factor.T @ factor


def _first_full_states(data: Transitions, lags: int) -> Floats:
    """The first state of each episode whose past is known, since only that shows what the readings hide."""
    full = data.states[data.ages == lags]
    return np.asarray(full if len(full) else data.first_states)
