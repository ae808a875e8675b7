"""An agent that ranks its actions by tile coding."""

from dataclasses import dataclass

from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.core.arrays import Action, Array, Observation
from rltoolkit.envs.spaces import finite
from rltoolkit.planning.lookahead import Greedy


@dataclass(frozen=True, eq=False, repr=False)
class TileAgent(ContinuousAgent):
    """Its policy ranks every action, so it has a second choice where a mask rules out the first."""

    policy: Greedy

    def _as_asked(self, actions: Array, observation: Observation) -> Action:
        if self._is_single(observation):
            actions = actions[0]
        return finite.as_action(self.action_space, actions)
