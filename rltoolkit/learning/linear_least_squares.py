"""The lecture's learned simulator: s' = A s + B a + offset + noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from rltoolkit.approximation.features import circular_mean
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.learning.identifiability import check_enough, input_names, standardised
from rltoolkit.learning.learned_simulator import LearnedSimulator, LearnedStep, SeenStarts
from rltoolkit.learning.rules import Outside
from rltoolkit.simulation.simulator import Simulator, Stepped, wrapped
from rltoolkit.simulation.transitions import Transitions, action_inputs, check_transitions


@dataclass(frozen=True, eq=False)
class Linear:
    """s' = A s + B a + offset, where each angle of s is first brought to within pi of `centre`."""

    A: Floats
    B: Floats
    offset: Floats
    space: Any
    angles: Sequence[int] = ()
    centre: Floats | None = None

    @cached_property
    def _pushes(self) -> Floats | None:
        """B a + offset for each discrete action."""
        if not isinstance(self.space, spaces.Discrete):
            return None
        return np.asarray(np.vstack([np.zeros(len(self.A)), self.B.T]) + self.offset)

    def __call__(self, states: Floats, actions: Array) -> Floats:
        after = wrapped(states, self.angles, self.centre).dot(self.A.T)
        if self._pushes is None:
            after += actions.reshape(len(actions), -1).dot(self.B.T) + self.offset
        else:
            after += self._pushes.take(actions - self.space.start if self.space.start else actions, axis=0)
        return wrapped(after, self.angles)


@dataclass(frozen=True, eq=False, repr=False)
class LinearSimulator(LearnedSimulator):
    """s' = A s + B a + offset + noise.

    Box actions enter B as values. Discrete ones enter as indicators of actions 1 and up, with action 0 in
    `offset`. With a `delay`, a is the action commanded that many steps ago.
    """

    delay: int = 0
    input_names: Sequence[str] = ()

    @classmethod
    def fit(cls, transitions: Transitions, *, reward: Any = None, terminated: Any = None, seed: int = 0) -> Self:  # type: ignore[override]
        """Least squares. `reward` and `terminated` are as for `LearnedSimulator.fit`."""
        data = check_transitions(transitions)
        dynamics = fit_linear(data)
        unknowns = 1 + len(dynamics.A) + dynamics.B.shape[1]
        return cls._assemble(
            data, dynamics, unknowns, reward, terminated, seed, delay=data.delay, input_names=tuple(input_names(data))
        )

    @classmethod
    def from_matrices(cls, A: Any, B: Any, offset: Any = 0.0, *, noise_covariance: Any = None, **options: Any) -> Self:
        """A known model. `options` are those of `Simulator`; by default it starts at 0 with unlimited actions."""
        A, B = np.atleast_2d(checks.floats("A", A)), np.atleast_1d(checks.floats("B", B))
        size = len(A)
        if A.shape != (size, size) or B.ndim > 2 or len(B) != size or not np.isfinite(np.column_stack([A, B])).all():
            raise InputError(f"A must be (d, d) and B (d, k), both finite, not {A.shape} and {B.shape}.")
        B = B.reshape(size, -1)
        options.setdefault("actions", spaces.Box(-np.inf, np.inf, B.shape[1:], np.float64))
        options.setdefault("start", SeenStarts(np.zeros((1, size))))
        dynamics = Linear(A, B, np.full(size, offset, float), options["actions"], options.get("angles", ()))
        covariance = np.zeros((size, size)) if noise_covariance is None else np.atleast_2d(noise_covariance)
        never = Outside(np.full(size, -np.inf), np.full(size, np.inf))
        return cls(
            LearnedStep(dynamics, covariance, options.get("reward"), options.get("terminated", never)), **options
        )

    @property
    def dynamics(self) -> Linear:
        assert isinstance(self.step.dynamics, Linear)
        return self.step.dynamics

    @property
    def A(self) -> Floats:
        return self.dynamics.A

    @property
    def B(self) -> Floats:
        return self.dynamics.B

    @property
    def offset(self) -> Floats:
        return self.dynamics.offset

    def with_pending_actions(self) -> Simulator:
        """What to plan in, given a delay: the state is followed by the actions on their way, oldest first."""
        if not self.delay:
            return self
        space, size = self.actions, self.dimension
        assert isinstance(space, spaces.Box)
        names = [f"{name}[t-{age}]" for age in range(self.delay, 0, -1) for name in self.input_names]
        low, high = (
            np.append(side, np.tile(limit, self.delay))
            for side, limit in zip(self.bounds, (space.low, space.high), strict=True)
        )
        delayed = Delayed(replace(self, delay=0), size + len(names))
        return Simulator(
            delayed.step,
            actions=space,
            start=delayed.start,
            bounds=(low, high),
            angles=self.angles,
            max_steps=self.max_steps,
            names=[*(self.names or ()), *names],
        )


@dataclass(frozen=True, eq=False)
class Delayed:
    """A plant behind a queue of actions, which fills the state out to `size` coordinates."""

    plant: Simulator
    size: int

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        own, due, later = np.split(states, [self.plant.dimension, self.plant.dimension + actions.shape[1]], axis=1)
        after, rewards, ended = self.plant.step(own, due, rng)
        return np.hstack([after, later, actions]), rewards, ended

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        space = self.plant.actions
        assert isinstance(space, spaces.Box)
        idle = np.resize(np.clip(0.0, space.low, space.high), (count, self.size - self.plant.dimension))
        return np.hstack([self.plant.start(count, rng), idle])


def fit_linear(data: Transitions) -> Linear:
    """The least-squares fit of the change in state, so that what the data leave open is taken not to change."""
    centre, size = circular_mean(data.states, data.angles), data.states.shape[1]
    inputs = np.column_stack(
        [wrapped(data.states, data.angles, centre), action_inputs(data.actions, data.action_space)]
    )
    check_enough(data, inputs.shape[1] + 1)
    changes, (standard, scale) = wrapped(data.next_states - data.states, data.angles), standardised(inputs)
    slopes = np.linalg.lstsq(standard, changes - changes.mean(axis=0), rcond=1e-7)[0].T / scale
    offset = changes.mean(axis=0) - slopes @ inputs.mean(axis=0)
    return Linear(
        np.eye(size) + slopes[:, :size], slopes[:, size:].copy(), offset, data.action_space, data.angles, centre
    )
