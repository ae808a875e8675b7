"""Eligibility traces, by which one error corrects every weight that was used lately (Sutton and Barto, 12.2):

    z = discount * lambda * z, and then z_i = 1 (replacing) or z_i += 1 (accumulating) for each weight i in use
    w += rate * error * z

Most of z is as good as 0, so only the rest is kept, in a list.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import with_methods
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.loop import Moment

# A trace below this is dropped. It would pass on no more than this share of an error.
_NEGLIGIBLE = 1e-4


@with_methods
class Traces(NamedTuple):
    """Those of a `Linear` function's weights. They are multiplied by `decay`, discount * lambda, at each step.

    Attributes:
        z, rates: (F, A): each weight's trace, and its learning rate when it was last used.
        live: (F * A, 2): the features and actions whose trace is not 0, of which there are `used[0]`.
    """

    decay: float
    replacing: bool
    z: Floats
    rates: Floats
    live: Array
    used: Ints

    def mark(self, function: Linear, state: int, action: int, now: Moment) -> None:
        for feature in function.active[state]:
            if self.z[feature, action] == 0:
                self.live[self.used[0], 0] = feature
                self.live[self.used[0], 1] = action
                self.used[0] += 1
            if self.replacing:
                self.z[feature, action] = 1.0
            else:
                self.z[feature, action] += 1.0
            self.rates[feature, action] = function.visit(feature, action, now)

    def correct(self, function: Linear, error: float, over: bool) -> None:
        """w += rate * error * z. Then the traces decay or, when the episode is `over`, are cleared."""
        kept = 0
        for place in range(self.used[0]):
            feature = self.live[place, 0]
            action = self.live[place, 1]
            z = self.z[feature, action]
            function.weights[feature, action] += self.rates[feature, action] * error * z
            z *= self.decay
            if over or z < _NEGLIGIBLE:
                z = 0.0
            else:
                self.live[kept, 0] = feature
                self.live[kept, 1] = action
                kept += 1
            self.z[feature, action] = z
        self.used[0] = kept


def no_traces(function: Linear, decay: float, replacing: bool) -> Traces:
    shape = function.weights.shape
    live = np.zeros((function.weights.size, 2), np.uint32)  # Unsigned indices are quicker.
    return Traces(decay, replacing, np.zeros(shape), np.zeros(shape), live, np.zeros(1, np.int64))
