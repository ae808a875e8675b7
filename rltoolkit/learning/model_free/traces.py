"""Eligibility traces, by which one error corrects every weight that was used lately (Sutton and Barto, 12.2):

    z = discount * lambda * z, and then z_i = 1 (replacing) or z_i += 1 (accumulating) for each weight i in use
    w += rate * error * z

Most of z is as good as 0, so only the rest is kept, in a list.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.compiled import unsigned, with_methods
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.loop import Moment

# A trace below this is dropped. It would pass on no more than this share of an error.
_NEGLIGIBLE = 1e-4


@with_methods
class Traces(NamedTuple):
    """Those of a `Linear` function's weights. They are multiplied by `decay`, discount * lambda, at each step.

    Attributes:
        z, rates: (F * A,): each weight's trace, and its learning rate when it was last used.
        live: The weights whose trace is not 0, of which there are `used[0]`.
    """

    decay: float
    replacing: bool
    z: Floats
    rates: Floats
    live: Array
    used: Ints

    def mark(self, function: Linear, state: int, action: int, now: Moment) -> None:
        for feature in function.active[state]:
            weight = unsigned(feature * function.weights.shape[1] + action)
            if self.z[weight] == 0:
                self.live[self.used[0]] = weight
                self.used[0] += 1
            if self.replacing:
                self.z[weight] = 1.0
            else:
                self.z[weight] += 1.0
            self.rates[weight] = function.visit(feature, action, now)

    def correct(self, function: Linear, error: float, over: bool) -> None:
        """w += rate * error * z. Then the traces decay or, when the episode is `over`, are cleared."""
        w = function.weights.flat
        decay = 0.0 if over else self.decay
        kept = 0
        for weight in self.live[: self.used[0]]:
            z = self.z[weight]
            w[weight] += self.rates[weight] * error * z
            z *= decay
            matters = z >= _NEGLIGIBLE  # Used in arithmetic, since a branch on it would be mispredicted.
            self.z[weight] = z * matters
            self.live[unsigned(kept)] = weight
            kept += matters
        self.used[0] = kept


def no_traces(function: Linear, decay: float, replacing: bool) -> Traces:
    size = function.weights.size
    return Traces(decay, replacing, np.zeros(size), np.zeros(size), np.zeros(size, np.uint32), np.zeros(1, np.int64))
