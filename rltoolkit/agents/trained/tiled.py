"""An agent that ranks its actions by tile coding."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.core.arrays import Bools, Observation
from rltoolkit.planning.lookahead import Greedy


@dataclass(frozen=True, eq=False, repr=False)
class TileAgent(ContinuousAgent):
    """Its policy ranks every action, so it has a second choice where a mask rules out the first."""

    policy: Greedy

    def choose_among(self, observation: Observation, mask: Bools) -> int:
        (ranks,) = self.policy.q_values(self.states(observation))
        return int(self.policy.actions[np.where(mask, ranks, -np.inf).argmax()])
