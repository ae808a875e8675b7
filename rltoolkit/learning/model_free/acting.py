"""Choosing among the available actions of one state, from (A,) numbers, an (A,) mask and one uniform number."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import inlined, with_methods
from rltoolkit.learning.model_free.loop import Mask


@with_methods
class Exploration(NamedTuple):
    """The probability of a random action: a line from 1 down to 0 over `steps`, which stops at `epsilon`."""

    epsilon: float
    steps: float

    def at(self, time: int) -> float:
        if time >= self.steps:
            return self.epsilon
        return max(self.epsilon, 1 - time / self.steps)


@inlined
def epsilon_greedy(values: Floats, available: Mask, epsilon: float, uniform: float) -> int:
    """With probability `epsilon` any available action, and else one of the best, all from one uniform number."""
    if uniform < epsilon:
        return random_action(len(values), available, uniform / epsilon)
    return greedy_action(values, available, (uniform - epsilon) / (1 - epsilon))


@inlined
def random_action(actions: int, available: Mask, uniform: float) -> int:
    """One of the available actions, each as likely as the others."""
    if available is None:
        return rank(uniform, actions)
    count = 0
    for action in range(actions):
        count += available[action]
    action = -1
    for _ in range(rank(uniform, count) + 1):
        action += 1
        while not available[action]:
            action += 1
    return action


@inlined
def greedy_action(values: Floats, available: Mask, uniform: float) -> int:
    """The best available action, with ties broken at random."""
    best = -np.inf
    choice = 0
    ties = 0
    for action in range(len(values)):
        if _allows(available, action):
            ties = 1 if values[action] > best else ties + (values[action] == best)
            choice = action if values[action] > best else choice
            best = max(best, values[action])
    if ties > 1:
        for _ in range(rank(uniform, ties)):
            choice += 1
            while values[choice] != best or not _allows(available, choice):
                choice += 1
    return choice


@inlined
def best_value(values: Floats, available: Mask) -> float:
    """The largest of one state's (A,) Q-values, among the available actions."""
    best = -np.inf
    for action in range(len(values)):
        best = max(best, values[action] if _allows(available, action) else -np.inf)
    return best


@inlined
def mean_value(values: Floats, available: Mask) -> float:
    """The mean of one state's (A,) Q-values, among the available actions."""
    total = 0.0
    count = 0
    for action in range(len(values)):
        if _allows(available, action):
            total += values[action]
            count += 1
    return total / count


@inlined
def softmax(preferences: Floats, available: Mask) -> None:
    """Turn preferences h into probabilities exp(h_a) / sum_b exp(h_b), in place. An unavailable action gets 0."""
    best = best_value(preferences, available)
    total = 0.0
    for action in range(len(preferences)):
        if _allows(available, action):
            preferences[action] = np.exp(preferences[action] - best)
        else:
            preferences[action] = 0.0
        total += preferences[action]
    for action in range(len(preferences)):
        preferences[action] /= total


@inlined
def weighted_action(weights: Floats, available: Mask, uniform: float) -> int:
    """An available action, in proportion to its weight. If none has any, each is as likely as the others."""
    total = 0.0
    for action in range(len(weights)):
        total += weights[action] * _allows(available, action)
    if not total > 0:
        return random_action(len(weights), available, uniform)
    left = uniform * total
    choice = 0
    for action in range(len(weights)):
        weight = weights[action] * _allows(available, action)
        if left >= 0 and weight > 0:
            choice = action
        left -= weight
    return choice


@inlined
def rank(uniform: float, count: int) -> int:
    """A uniform number as one of 0 to count - 1."""
    return min(int(uniform * count), count - 1)


@inlined
def _allows(available: Mask, action: int) -> bool:
    if available is None:
        return True
    return bool(available[action])
