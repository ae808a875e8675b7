"""Learning a task from experience: what a step pays, and where an episode ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.approximation.features import Hinges, basis_for, seeded_clone
from rltoolkit.approximation.regressors import Approximator, Weights, fitter
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.simulation.simulator import Ending, Reward, wrapped
from rltoolkit.simulation.transitions import Transitions, action_inputs


@dataclass(frozen=True, eq=False)
class LearnedReward:
    """`usual` (a number, or a function of state and action), plus `at_end` on a step that ends the episode."""

    usual: Approximator | float
    at_end: float
    ends: Ending
    space: Any

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        if isinstance(self.usual, float):
            rewards = np.full(len(states), self.usual)
        else:
            rewards = self.usual(np.concatenate([states, action_inputs(actions, self.space)], axis=1))
        return rewards + self.at_end * self.ends(next_states) if self.at_end else rewards


@dataclass(frozen=True, eq=False)
class NearTarget:
    """Minus the squared distance from the next state to `target`, in units of `scale`."""

    target: Floats
    scale: Floats
    angles: Sequence[int]

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        return np.asarray(-np.square(wrapped(next_states - self.target, self.angles) / self.scale).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Outside:
    """The episode ends outside a box."""

    low: Floats
    high: Floats

    def __call__(self, states: Floats) -> Bools:
        return _outside(states, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Classified:
    """The episode ends where a fitted score is above 0."""

    score: Approximator

    def __call__(self, states: Floats) -> Bools:
        return self.score(states) > 0


def learn_ending(data: Transitions, classifier: Any = None, seed: int = 0) -> Ending:
    """A classifier of next states: limits on single coordinates if they explain every end, else a quadric.

    Both can be two-sided, as failure usually is, which no linear rule on the raw state can.
    """
    states, ended = data.next_states, data.terminated
    everywhere = np.full(states.shape[1], np.inf)
    if not ended.any():
        return Outside(-everywhere, everywhere)
    if ended.all():
        return Outside(everywhere, -everywhere)
    if classifier is not None:
        basis = basis_for(None, states, data.angles)
        return Classified(Approximator(basis, seeded_clone(classifier, seed).fit(basis(states), ended)))
    if (limits := _limits(np.concatenate([data.states, states[~ended]]), states[ended])) is not None:
        return limits
    from sklearn.linear_model import LogisticRegression

    basis = basis_for("quadratic", states, data.angles)
    model = LogisticRegression(C=1e4, solver="newton-cholesky").fit(basis(states), ended)
    return Classified(Approximator(basis, Weights(model.coef_[0], model.intercept_[0])))


def _limits(alive: Floats, ends: Floats) -> Outside | None:
    """The fewest limits, chosen greedily, that put all the ends outside and all else inside."""
    alive, ends = np.hstack([alive, -alive]), np.hstack([ends, -ends])
    edges, limits = alive.max(axis=0), np.full(alive.shape[1], np.inf)
    while len(ends):
        beyond = ends > edges
        side = int(beyond.sum(axis=0).argmax())
        if not beyond[:, side].any():
            return None
        limits[side] = (edges[side] + ends[beyond[:, side], side].min()) / 2
        ends = ends[~beyond[:, side]]
    high, minus_low = np.split(limits, 2)
    return Outside(-minus_low, high)


def learn_reward(data: Transitions, ends: Ending, regressor: Any = None, seed: int = 0) -> Reward:
    """Regress the reward on state and action. By default: on whichever features best predict held-out steps."""
    usual = ~data.terminated | data.terminated.all()
    inputs, rewards = (np.column_stack([data.states, action_inputs(data.actions, data.action_space)]), data.rewards)
    model: Approximator | float = float(rewards[usual][0])
    if np.ptp(rewards[usual]) > 0 and regressor is not None:
        basis = basis_for(None, inputs, data.angles)
        model = Approximator(basis, fitter(basis(inputs[usual]), basis, regressor, seed)(rewards[usual]))
    elif np.ptp(rewards[usual]) > 0:
        model = _best_fit(inputs[usual], rewards[usual], data.angles)
    surprise = (rewards - (model if isinstance(model, float) else model(inputs)))[~usual]
    return LearnedReward(model, float(surprise.mean()) if len(surprise) else 0.0, ends, data.action_space)


def _best_fit(inputs: Floats, rewards: Floats, angles: Sequence[int]) -> Approximator:
    held_out, errors = np.arange(len(rewards)) % 4 == 1, {}
    kinds = ["linear", "quadratic", Hinges(min(1 + len(rewards) // (12 * inputs.shape[1]), 32))][
        : 1 + 2 * (inputs.shape[1] < 60)
    ]
    for kind in kinds:
        basis = basis_for(kind, inputs, angles)
        features = basis(inputs)
        guess = fitter(features[~held_out], basis)(rewards[~held_out]).predict(features[held_out])
        errors[basis] = np.square(guess - rewards[held_out]).sum()
    basis = min(errors, key=errors.__getitem__)
    return Approximator(basis, fitter(basis(inputs), basis)(rewards))


@kernel
def _outside(states: Floats, low: Floats, high: Floats) -> Bools:
    result = np.zeros(len(states), np.bool_)
    for row in range(len(states)):
        for axis in range(len(low)):
            result[row] |= (states[row, axis] < low[axis]) | (states[row, axis] > high[axis])
    return result
