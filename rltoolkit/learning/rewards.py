"""Rewards for a learned simulator: regressed on experience, paid for being near a target, or quadratic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.estimators import Estimator
from rltoolkit.approximation.features import Basis, Hinges, basis_for
from rltoolkit.approximation.regressors import Approximator, fitter
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.simulation.simulator import Ending, Reward, wrapped
from rltoolkit.simulation.transitions import ActionSpace, Transitions, model_inputs

# Features are compared on one step in this many.
_HELD_OUT_EVERY = 4
# With this many inputs, their pairs make too many features for a quick fit, and only a linear one is tried.
_MANY_INPUTS = 60
# Each hinge needs this many steps to place it. More knots than this on one coordinate gain nothing.
_STEPS_PER_HINGE = 12
_MOST_KNOTS = 32


@dataclass(frozen=True, eq=False)
class LearnedReward:
    """`usual` (a number, or a function of state and action), plus `at_end` on a step that ends the episode."""

    usual: Approximator | float
    at_end: float
    terminated: Ending
    action_space: ActionSpace

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        if isinstance(self.usual, float):
            rewards = np.full(len(states), self.usual)
        else:
            rewards = self.usual(model_inputs(states, actions, self.action_space))
        if not self.at_end:
            return rewards
        return np.asarray(rewards + self.at_end * self.terminated(next_states))


@dataclass(frozen=True, eq=False)
class NearTarget:
    """Minus the squared distance from the next state to `target`, in units of `scale`."""

    target: Floats
    scale: Floats
    angles: Sequence[int]

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        offsets = wrapped(next_states - self.target, self.angles) / self.scale
        return np.asarray(-np.square(offsets).sum(axis=1))


@dataclass(frozen=True, eq=False)
class QuadraticReward:
    """r = value + gradient . dz - dz^T cost dz, where dz = [s, a] - point. `scale` is the usual size of dz."""

    point: Floats
    value: float
    gradient: Floats
    cost: Floats
    scale: Floats
    angles: Sequence[int]

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        moves = wrapped(np.hstack([states, actions]) - self.point, self.angles)
        return np.asarray(self.value + moves @ self.gradient - ((moves @ self.cost) * moves).sum(axis=1))


def learn_reward(data: Transitions, terminated: Ending, regressor: Estimator | None = None, seed: int = 0) -> Reward:
    """Regress the reward on state and action, and measure apart what the end of an episode adds to it."""
    inputs = model_inputs(data.states, data.actions, data.action_space)
    ordinary = ~data.terminated | data.terminated.all()  # If every step is an end, then ends are ordinary.
    rewards = data.rewards[ordinary]
    usual: Approximator | float
    if np.ptp(rewards) == 0:
        usual = float(rewards[0])
    elif regressor is None:
        usual = _best_least_squares(inputs[ordinary], rewards, data.angles)
    else:
        basis = basis_for(None, inputs, data.angles)
        regress = fitter(basis(inputs[ordinary]), basis, regressor, seed)
        usual = Approximator(basis, regress(rewards))

    at_end = 0.0
    if not ordinary.all():
        expected = usual(inputs) if callable(usual) else usual
        at_end = float((data.rewards - expected)[~ordinary].mean())
    return LearnedReward(usual, at_end, terminated, data.action_space)


def _best_least_squares(inputs: Floats, rewards: Floats, angles: Sequence[int]) -> Approximator:
    """A fit on whichever features best predict held-out steps."""
    steps, width = inputs.shape
    candidates: list[str | Hinges] = ["linear"]
    if width < _MANY_INPUTS:
        knots = min(1 + steps // (_STEPS_PER_HINGE * width), _MOST_KNOTS)
        candidates += ["quadratic", Hinges(knots)]
    held_out = np.arange(steps) % _HELD_OUT_EVERY == 1

    def held_out_error(basis: Basis) -> float:
        features = basis(inputs)
        fit = fitter(features[~held_out], basis)(rewards[~held_out])
        return float(np.square(fit.predict(features[held_out]) - rewards[held_out]).sum())

    best = min((basis_for(features, inputs, angles) for features in candidates), key=held_out_error)
    return Approximator(best, fitter(best(inputs), best)(rewards))
