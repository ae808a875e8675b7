"""An agent that ranks its actions by tile coding."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.core.arrays import Action, Array, Bools, Observation
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.planning.lookahead import Greedy


@dataclass(frozen=True, eq=False, repr=False)
class TileAgent(ContinuousAgent):
    """Its policy ranks every action, so it has a second choice where a mask rules out the first."""

    policy: Greedy

    def choose_among(self, observation: Observation, mask: Bools) -> Action:
        (ranks,) = self.policy.q_values(self.states(observation))
        return masks.best_action(self.action_space, mask, ranks)

    def _as_asked(self, actions: Array, observation: Observation) -> Action:
        if np.shape(observation) == self.observation_space.shape:
            actions = actions[0]
        return finite.as_action(self.action_space, actions)
