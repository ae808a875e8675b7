"""Simulators learned from experience: s' = f(s, a) + noise, with Gaussian noise, a reward and an end.

`LearnedSimulator.fit` takes f(s, a) = s + g(phi(s, a)), for any features phi and regressor g. Another kind of model
fits its own f, and hands it to `LearnedSimulator.from_dynamics`, as linear_least_squares.py does.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.approximation.estimators import Estimator
from rltoolkit.approximation.features import basis_for, centred_angles
from rltoolkit.approximation.regressors import Approximator, fitter
from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.files.saved import archive
from rltoolkit.learning import delays
from rltoolkit.learning.identifiability import check_enough, input_names, problems
from rltoolkit.learning.rewards import NearTarget, learn_reward
from rltoolkit.learning.termination import learn_termination
from rltoolkit.simulation.rollouts import spanned
from rltoolkit.simulation.simulator import Ending, Reward, Simulator, Stepped, wrapped
from rltoolkit.simulation.transitions import ActionSpace, Transitions, check_transitions, model_inputs

# From (n, d) states and n actions to the (n, d) mean next states.
Dynamics: TypeAlias = Callable[[Floats, Array], Floats]
# A state, or the values of those coordinates that matter, by name.
Target: TypeAlias = ArrayLike | Mapping[str, float]

# A plan needs some room beyond the states that were seen, so the bounds are this many times their range.
_BOUNDS_MARGIN = 1.3
# It also needs room to overshoot a target: this share of the bounds' width.
_ROOM_AROUND_TARGET = 0.25


@dataclass(frozen=True, eq=False)
class IncrementDynamics:
    """s' = s + change(s, a)."""

    change: Approximator
    action_space: ActionSpace
    angles: Sequence[int]

    def __call__(self, states: Floats, actions: Array) -> Floats:
        inputs = model_inputs(states, actions, self.action_space)
        return wrapped(states + self.change(inputs), self.angles)


@dataclass(frozen=True, eq=False)
class LearnedStep:
    """Dynamics with Gaussian noise, a reward and an end."""

    dynamics: Dynamics
    noise_covariance: Floats
    reward: Reward | None
    terminated: Ending
    noisy: bool = True

    def __call__(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        if self.reward is None:
            raise InputError(
                "This simulator has no reward. Give it one: simulator.with_task(target=...) or with_task(reward=...)."
            )
        next_states = self.next_states(states, actions, rng)
        return next_states, self.reward(states, actions, next_states), self.terminated(next_states)

    def next_states(self, states: Floats, actions: Array, rng: np.random.Generator) -> Floats:
        means = self.dynamics(states, actions)
        if not self.noisy:
            return means
        return np.asarray(means + rng.standard_normal(means.shape) @ self._noise_factor)

    @cached_property
    def _noise_factor(self) -> Floats:
        """F with F^T F = covariance. Unlike Cholesky's, it also exists where the covariance is singular."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.noise_covariance)
        return np.asarray((eigenvectors * np.sqrt(eigenvalues.clip(0))).T)


@dataclass(frozen=True, eq=False)
class ObservedStarts:
    """Draws from the first states of the episodes seen."""

    states: Floats

    def __call__(self, count: int, rng: np.random.Generator) -> Floats:
        return self.states[rng.integers(len(self.states), size=count)]


@dataclass(frozen=True, eq=False, repr=False)
class LearnedSimulator(Simulator):
    """s' = s + f(s, a) + noise, where f is least squares on features or any scikit-learn regressor.

    Its bounds are 1.3 times the range seen, and it starts where the logged episodes did. With a `delay`, a is the
    action commanded that many steps ago. `sample_time` is that of the log, where it is known.
    """

    step: LearnedStep
    delay: int = 0
    input_names: Sequence[str] = ()
    sample_time: float | None = None

    @classmethod
    def fit(
        cls,
        transitions: Transitions,
        *,
        features: object = "auto",
        regressor: Estimator | None = None,
        reward: Reward | Estimator | None = None,
        terminated: Ending | Estimator | None = None,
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
            raise InputError("This fit takes no delay. Use rl.identify, or read the log with delay=0.")
        if isinstance(features, str) and features == "auto":
            features = "quadratic" if regressor is None else None
        inputs = model_inputs(data.states, data.actions, data.action_space)
        basis = basis_for(features, inputs, data.angles, seed)
        design = basis(inputs)
        unknowns = design.shape[1] + 1
        if regressor is not None:  # There is no telling how many it has, so it counts as a linear model.
            unknowns = inputs.shape[1] + 1
        check_enough(data, unknowns)

        regress = fitter(design, basis, regressor, seed)
        change = Approximator(basis, regress(data.changes))
        dynamics = IncrementDynamics(change, data.action_space, data.angles)
        covariance = residual_covariance(residuals(dynamics, data), unknowns)
        return cls.from_dynamics(data, dynamics, covariance, reward=reward, terminated=terminated, seed=seed)

    @classmethod
    def from_dynamics(
        cls,
        data: Transitions,
        dynamics: Dynamics,
        noise_covariance: Floats,
        *,
        reward: Reward | Estimator | None = None,
        terminated: Ending | Estimator | None = None,
        seed: int = 0,
        **fields: object,
    ) -> Self:
        """A whole simulator around dynamics that were fitted to `data`, which also give its starts and bounds.

        `reward` and `terminated` are as for `fit`. `fields` are those that a subclass adds.
        """
        for problem in problems(data):
            warnings.warn(problem, DataWarning, stacklevel=3)
        if terminated is None or isinstance(terminated, Estimator):
            terminated = learn_termination(data, terminated, seed)
        _check_rule("terminated", terminated)
        if data.rewards is not None and (reward is None or isinstance(reward, Estimator)):
            reward = learn_reward(data, terminated, reward, seed)
        _check_rule("reward", reward)
        assert reward is None or callable(reward)
        return cls(
            LearnedStep(dynamics, noise_covariance, reward, terminated),
            actions=data.action_space,
            start=ObservedStarts(data.first_states),
            bounds=bounds_around(np.concatenate([data.states, data.next_states]), data.angles),
            angles=data.angles,
            max_steps=data.max_steps,
            names=data.names,
            delay=data.delay,
            input_names=tuple(input_names(data)),
            sample_time=data.sample_time,
            **fields,  # type: ignore[arg-type]
        )

    @property
    def noise_covariance(self) -> Floats:
        """(d, d) covariance of what the fit leaves unexplained."""
        return self.step.noise_covariance

    def _tables(self) -> list[str]:
        facts: dict[str, object] = {"delay, in steps": self.delay or None, "sample time": self.sample_time}
        return [*super()._tables(), notebook.facts(facts)]

    def _by_coordinate(self) -> dict[str, Iterable[object]]:
        return super()._by_coordinate() | {"noise (standard deviation)": np.sqrt(np.diag(self.noise_covariance))}

    def predict(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        """The (n, d) mean next states."""
        return self.step.dynamics(checks.floats("states", states), np.asarray(actions))

    @property
    def reading_count(self) -> int:
        """How many numbers a row of its log has, besides the actions."""
        return self.dimension

    def forecast(self, readings: ArrayLike, actions: ArrayLike) -> Floats:
        """Readings m to n, as (n - m + 1, p), from the first m readings and the first n >= m actions of a run.

        Both start at row 0, and row t's action leads to row t + 1. Any action before row 0 is taken to be the first.
        """
        return self._forecast(*self._checked_log(readings, actions))

    def _forecast(self, readings: Floats, actions: Array) -> Floats:
        commanded = np.maximum(np.arange(len(readings) - 1, len(actions)) - self.delay, 0)
        return self._run(readings[-1:], actions[commanded])

    def _run(self, state: Floats, actions: Array) -> Floats:
        """The mean state after each of the actions in turn, from a (1, d) state."""
        if not np.isfinite(state).all():
            raise InputError("This model forecasts from the last readings, and one of those is missing.")
        states = np.empty((len(actions), state.shape[1]))
        with np.errstate(over="ignore", invalid="ignore"):  # An unstable model's forecast may well overflow.
            for row in range(len(actions)):
                state = states[row : row + 1] = self.step.dynamics(state, actions[row : row + 1])
        return states

    def _checked_log(self, readings: ArrayLike, actions: ArrayLike, spare: int = 0) -> tuple[Floats, Array]:
        """(m, p) readings, which may be NaN, and at least m - `spare` actions."""
        known = _in_rows("readings", readings, self.reading_count)
        applied: Array
        if isinstance(self.actions, spaces.Discrete):
            applied = _in_rows("actions", actions, 1)[:, 0]
            if not np.isin(applied, self.actions.start + np.arange(self.actions.n)).all():
                raise InputError(f"Every action must be one of {self.actions}.")
            applied = applied.astype(np.int64)
        else:
            applied = _in_rows("actions", actions, (self.actions.shape or (1,))[0])
        if np.isinf(known).any() or np.isnan(known).all() or not np.isfinite(applied).all():
            raise InputError(
                "It takes at least one reading, and finite numbers. Only a reading may be NaN, for missing."
            )
        if len(applied) < len(known) - spare:
            raise InputError(
                f"{len(known)} readings need at least {len(known) - spare} actions, not {len(applied)}. Both start at "
                "row 0, so give the past actions too."
            )
        return known, applied

    def with_pending_actions(self) -> Simulator:
        """What to plan in, given a delay: the state is followed by the actions on their way, oldest first."""
        if not self.delay:
            return self
        return delays.delayed(replace(self, delay=0), self.delay, self.input_names)

    def without_noise(self) -> Self:
        return replace(self, step=replace(self.step, noisy=False))

    def with_task(
        self, *, reward: Reward | None = None, terminated: Ending | None = None, target: Target | None = None
    ) -> Self:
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
            width = high - low
            reward = NearTarget(np.where(free, 0, goal), np.where(free, np.inf, width / 2), self.angles)
            low = np.fmin(low, goal - _ROOM_AROUND_TARGET * width)
            high = np.fmax(high, goal + _ROOM_AROUND_TARGET * width)
        _check_rule("reward", reward)
        _check_rule("terminated", terminated)
        step = replace(self.step, reward=reward or self.step.reward, terminated=terminated or self.step.terminated)
        return replace(self, step=step, bounds=(low, high))

    def target_state(self, target: Target) -> Floats:
        """A target as (d,) numbers, with NaN for each coordinate that it leaves free."""
        names = list(self.names or ())
        if isinstance(target, Mapping):
            checks.among("coordinate", target, names)
            target = [target.get(name, np.nan) for name in names]
        goal = np.atleast_1d(checks.floats("target", target))
        if goal.shape != (self.dimension,) or np.isinf(goal).any() or np.isnan(goal).all():
            raise InputError(f"target must be {self.dimension} numbers, for {', '.join(names)}; not {target!r}.")
        return goal

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the simulator to a file, for `rl.load`."""
        archive.save(path, "simulator", self, overwrite=overwrite)


def residuals(dynamics: Dynamics, data: Transitions) -> Floats:
    """(n, d): s' - f(s, a)."""
    return wrapped(data.next_states - dynamics(data.states, data.actions), data.angles)


def residual_covariance(errors: Floats, unknowns: int) -> Floats:
    """sum_t e_t e_t^T / (n - p). Fitting p unknowns to each coordinate takes up as many degrees of freedom."""
    return errors.T @ errors / max(len(errors) - unknowns, 1)


def bounds_around(seen: Floats, angles: Sequence[int]) -> tuple[Floats, Floats]:
    """How far a model is trusted: a little past the range of the (n, d) states that it was fitted to."""
    return spanned(centred_angles(seen, angles), _BOUNDS_MARGIN)


def _in_rows(name: str, given: ArrayLike, width: int) -> Floats:
    table = checks.floats(name, given)
    if table.ndim == 1 and (width == 1 or not table.size):
        return table.reshape(-1, width)
    if table.shape[1:] != (width,):
        raise InputError(f"The {name} must have a row of {width} number(s) for each step, not shape {table.shape}.")
    return table


def _check_rule(name: str, given: object) -> None:
    if given is not None and not callable(given):
        raise InputError(f"{name} must be a function (or an estimator, where there is data to fit), not {given!r}.")
