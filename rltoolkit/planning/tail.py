"""What lies beyond a predictive controller's horizon, as far as a regulator can tell."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.planning.controller import Controller
from rltoolkit.simulation.simulator import wrapped


@dataclass(frozen=True, eq=False)
class Tail:
    """V(s) = best - c q / (c + q), where q is the regulator's cost to go and c is `most_lost`.

    Near the regulator's target that is best - q. Far from it, where q means nothing, it levels off.
    """

    regulator: Controller
    best: float
    most_lost: float

    def __call__(self, states: Floats) -> Floats:
        cost = -self.regulator.value(states)
        return self.best - self.most_lost * cost / (self.most_lost + cost)

    def cost_derivatives(self, states: Floats) -> tuple[Floats, Floats]:
        """The (n, d) gradients of -V, and the positive part of its (n, d, d) Hessians."""
        regulator = self.regulator
        slopes = np.square(self.most_lost / (self.most_lost - regulator.value(states)))
        hessians = 2 * slopes[:, None, None] * regulator.cost_to_go
        errors = wrapped(states - regulator.target, regulator.angles)
        return np.einsum("nij,nj->ni", hessians, errors), hessians
