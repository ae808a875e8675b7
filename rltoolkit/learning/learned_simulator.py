"""Simulators learned from experience."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from rltoolkit.approximation.features import basis_for, circular_mean
from rltoolkit.approximation.regressors import Approximator, fitter
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.files.saved import archive
from rltoolkit.learning import rules
from rltoolkit.learning.identifiability import check_enough, problems
from rltoolkit.simulation.rollouts import spanned
from rltoolkit.simulation.simulator import Ending, Reward, Simulator, Stepped, wrapped
from rltoolkit.simulation.transitions import Transitions, action_inputs, check_transitions

Dynamics = Callable[[Floats, Array], Floats]

# A plan needs some room beyond the states that were seen.
_BOUNDS_MARGIN = 1.3


@dataclass(frozen=True, eq=False)
class Increments:
    """s' = s + f(s, a), with f fitted."""

    change: Approximator
    space: Any
    angles: Sequence[int]

    def __call__(self, states: Floats, actions: Array) -> Floats:
        inputs = np.concatenate([states, action_inputs(actions, self.space)], axis=1)
        return wrapped(states + self.change(inputs), self.angles)


@dataclass(frozen=True, eq=False)
class LearnedStep:
    """Dynamics with Gaussian noise, a reward and an end."""

    dynamics: Dynamics
    covariance: Floats
    reward: Reward | None
    ends: Ending
    noisy: bool = True

    @cached_property
    def _root(self) -> Floats:
        """A square root of the covariance that also exists where it is singular."""
        sizes, directions = np.linalg.eigh(self.covariance)
        return np.asarray((directions * np.sqrt(sizes.clip(0))).T)

    def __call__(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        if self.reward is None:
            raise InputError(
                "This simulator has no reward. Give it one: simulator.with_task(target=...) or with_task(reward=...)."
            )
        after = self.dynamics(states, actions)
        if self.noisy:
            after = after + rng.standard_normal(after.shape) @ self._root
        return after, self.reward(states, actions, after), self.ends(after)


@dataclass(frozen=True, eq=False)
class SeenStarts:
    """Draws from the first states of the episodes seen."""

    states: Floats

    def __call__(self, count: int, rng: np.random.Generator) -> Floats:
        return self.states[rng.integers(len(self.states), size=count)]


@dataclass(frozen=True, eq=False, repr=False)
class LearnedSimulator(Simulator):
    """s' = s + f(s, a) + noise, where f is least squares on features or any scikit-learn regressor.

    Its bounds are 1.3 times the range seen, and it starts where the logged episodes did.
    """

    step: LearnedStep

    @classmethod
    def fit(
        cls,
        transitions: Transitions,
        *,
        features: Any = "auto",
        regressor: Any = None,
        reward: Any = None,
        terminated: Any = None,
        seed: int = 0,
    ) -> Self:
        """Fit the dynamics, and whichever rules are not given.

        Args:
            features: Of state and action together. "quadratic" by default, or none for a `regressor`.
            reward: `reward(states, actions, next_states)`, or a scikit-learn regressor to learn it with.
            terminated: `terminated(next_states)`, or a scikit-learn classifier to learn it with.
        """
        data = check_transitions(transitions)
        if data.delay:
            raise InputError("Only LinearSimulator models a delay. Read the log with delay=0 for a nonlinear fit.")
        if isinstance(features, str) and features == "auto":
            features = "quadratic" if regressor is None else None
        inputs = np.column_stack([data.states, action_inputs(data.actions, data.action_space)])
        basis = basis_for(features, inputs, data.angles, seed)
        table = basis(inputs)
        unknowns = 1 + (table if regressor is None else inputs).shape[1]
        check_enough(data, unknowns)
        change = fitter(table, basis, regressor, seed)(wrapped(data.next_states - data.states, data.angles))
        dynamics = Increments(Approximator(basis, change), data.action_space, data.angles)
        return cls._assemble(data, dynamics, unknowns, reward, terminated, seed)

    @classmethod
    def _assemble(
        cls, data: Transitions, dynamics: Dynamics, unknowns: int, reward: Any, terminated: Any, seed: int, **extra: Any
    ) -> Self:
        for problem in problems(data):
            warnings.warn(problem, DataWarning, stacklevel=3)
        errors = wrapped(data.next_states - dynamics(data.states, data.actions), data.angles)
        covariance = errors.T @ errors / max(len(data) - unknowns, 1)
        if terminated is None or hasattr(terminated, "fit"):
            terminated = rules.learn_ending(data, terminated, seed)
        if data.rewards is not None and (reward is None or hasattr(reward, "fit")):
            reward = rules.learn_reward(data, terminated, reward, seed)
        return cls(
            LearnedStep(dynamics, covariance, _rule("reward", reward), _rule("terminated", terminated)),
            actions=data.action_space,
            start=SeenStarts(data.first_states),
            bounds=bounds_around(np.concatenate([data.states, data.next_states]), data.angles),
            angles=data.angles,
            max_steps=data.max_steps,
            names=data.names,
            **extra,
        )

    @property
    def noise_covariance(self) -> Floats:
        """(d, d) covariance of what the fit leaves unexplained."""
        return self.step.covariance

    def predict(self, states: Any, actions: Any) -> Floats:
        """The (n, d) mean next states."""
        return self.step.dynamics(checks.floats("states", states), np.asarray(actions))

    def without_noise(self) -> Self:
        return replace(self, step=replace(self.step, noisy=False))

    def with_task(self, *, reward: Reward | None = None, terminated: Ending | None = None, target: Any = None) -> Self:
        """The same dynamics with another reward or end.

        `target` is a state, or a dict from names to values for the coordinates that matter. It pays minus the
        squared distance to it, measured in each coordinate's logged range.
        """
        low, high = self.bounds
        if target is not None:
            if reward is not None:
                raise InputError("Give a reward or a target, not both.")
            goal = self.target_state(target)
            free = np.isnan(goal)
            reward = rules.NearTarget(np.where(free, 0, goal), np.where(free, np.inf, (high - low) / 2), self.angles)
            room = (high - low) / 4
            low, high = np.fmin(low, goal - room), np.fmax(high, goal + room)
        step = replace(
            self.step,
            reward=_rule("reward", reward) or self.step.reward,
            ends=_rule("terminated", terminated) or self.step.ends,
        )
        return replace(self, step=step, bounds=(low, high))

    def target_state(self, target: Any) -> Floats:
        """A target as (d,) numbers, with NaN for each coordinate that it leaves free."""
        names = list(self.names or ())
        if isinstance(target, dict):
            checks.among("coordinate", target, names)
            target = [target.get(name, np.nan) for name in names]
        goal = np.atleast_1d(checks.floats("target", target))
        if goal.shape != (self.dimension,) or np.isinf(goal).any() or np.isnan(goal).all():
            raise InputError(f"target must be {self.dimension} numbers, for {', '.join(names)}; not {target!r}.")
        return goal

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the simulator to a file, for `rl.load`."""
        archive.save(path, "simulator", self, overwrite=overwrite)


def bounds_around(seen: Floats, angles: Sequence[int]) -> tuple[Floats, Floats]:
    """How far a model is trusted: a little past the range of the (n, d) states that it was fitted to."""
    return spanned(wrapped(seen, angles, circular_mean(seen, angles)), _BOUNDS_MARGIN)


def _rule(name: str, given: Any) -> Any:
    if given is not None and not callable(given):
        raise InputError(f"{name} must be a function (or an estimator, where there is data to fit), not {given!r}.")
    return given
