"""An agent that acts at random."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.core.arrays import Action, Array, Bools, Memory, Observation
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces.fitting import batch_size
from rltoolkit.envs.spaces.indexing import Indexer


@dataclass(frozen=True, eq=False, repr=False)
class RandomAgent(Agent):
    """Takes any available action at random, whatever `deterministic` says."""

    seed: int = 0

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        count = batch_size(self.observation_space, observation)
        if count is None:
            return self._draw(observation), None
        if self.available is None:
            return np.array([self._act(None) for _ in range(count)]), None
        return np.array([self._draw(one) for one in observation]), None

    def choose_among(self, observation: Observation, mask: Bools) -> Action:
        return self._act.choose_among(observation, mask)

    def policy_table(self) -> Array:
        allowed = self.available
        if allowed is None:
            allowed = np.ones((Indexer(self.observation_space).size, Indexer(self.action_space).size), np.bool_)
        return np.asarray(allowed / allowed.sum(axis=1, keepdims=True))

    def _draw(self, observation: Observation) -> Action:
        if self.available is None:
            return self._act(observation)
        return self.choose_among(observation, self.available[observation])

    @cached_property
    def _act(self) -> RandomPolicy:
        return RandomPolicy(self.action_space, self.seed)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_act"}
