"""REINFORCE with a baseline (Sutton and Barto, 13.4). When an episode is over, for each of its steps:

    advantage = G_t - V(s_t)
    theta    += rate * advantage * grad ln pi(a_t | s_t)
    V(s_t)   += its own rate * (G_t - V(s_t))

The policy is a softmax of preferences h(s, a), so the gradient for h(s_t, b) is [b = a_t] - pi(b | s_t). As is usual,
the book's factor discount^t is left out, or the late steps of a long episode would teach nothing.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.acting import softmax, weighted_action
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.loop import Moment, Transition
from rltoolkit.learning.model_free.trajectory import Trajectory

# RMSProp's mean square is over about this many of a feature's latest episodes.
_MEMORY = 100.0
# It is added to the root, so that a policy which is as good as certain stops moving.
_SMALLEST_GRADIENT = 1e-10


@with_methods
class Ascent(NamedTuple):
    """Gradient ascent on the preferences, once an episode.

    With `normalize` it is RMSProp: each feature's gradient is divided by its recent root mean square, so that one
    rate suits rewards of any size and episodes of any length.

    Attributes:
        gradient: (F, A): the sum so far over this episode.
        mean_square: (F,).
    """

    rate: float
    normalize: bool
    gradient: Floats
    mean_square: Floats

    def apply(self, h: Linear, state: int) -> None:
        """Use up the gradient of a state's features."""
        for feature in h.active[state]:
            gradient = self.gradient[feature]
            square = 0.0
            for part in gradient:
                square += part**2
            if square == 0:
                continue
            rate = self.rate / h.active.shape[1]
            if self.normalize:
                h.visits[feature, 0] += 1
                self.mean_square[feature] += (square - self.mean_square[feature]) / min(h.visits[feature, 0], _MEMORY)
                rate /= np.sqrt(self.mean_square[feature]) + _SMALLEST_GRADIENT
            for action in range(len(gradient)):
                h.weights[feature, action] += rate * gradient[action]
                gradient[action] = 0.0


@with_methods
class Reinforce(NamedTuple):
    """Without a `baseline`, V only values what a time limit cuts off.

    `played` is (longest episode + 1, A): pi(. | s_t), as it was when each action was chosen.
    """

    h: Linear
    v: Linear
    ascent: Ascent
    episode: Trajectory
    played: Floats
    discount: float
    baseline: bool

    def choose(self, state: int, now: Moment, uniform: float) -> int:
        probabilities = self.played[now.age]
        self.h.write_values(state, probabilities)
        softmax(probabilities, now.available(state))
        return weighted_action(probabilities, now.available(state), uniform)

    def learn(self, step: Transition, now: Moment) -> None:
        episode = self.episode
        episode.record(now.age, step)
        if not step.over:
            return
        length = now.age + 1
        episode.find_returns(length, self.discount, self.v.value(step.next_state, 0), step.terminated)
        for age in range(length):
            self.add_gradient(age)
        for age in range(length):
            self.ascent.apply(self.h, episode.states[age])
            self.v.update(episode.states[age], 0, episode.returns[age], now)

    def add_gradient(self, age: int) -> None:
        """advantage * grad ln pi(a_t | s_t), for one step."""
        state = self.episode.states[age]
        advantage = self.episode.returns[age]
        if self.baseline:
            advantage -= self.v.value(state, 0)
        for feature in self.h.active[state]:
            for action in range(self.played.shape[1]):
                score = (action == self.episode.actions[age]) - self.played[age, action]
                self.ascent.gradient[feature, action] += advantage * score
