"""An agent that acts at random."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent, batch_size
from rltoolkit.core.arrays import Array, Bools
from rltoolkit.envs.sampling import RandomPolicy, random_policy
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout


@dataclass(frozen=True, eq=False, repr=False)
class RandomAgent(Agent):
    """Takes any available action at random, whatever `deterministic` says."""

    seed: int = 0

    @cached_property
    def _act(self) -> RandomPolicy:
        return random_policy(self.action_space, self.seed)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        count = batch_size(self.observation_space, observation)
        if count is None:
            return self._draw(observation), None
        if self.available is None:
            return np.array([self._act(None) for _ in range(count)]), None
        return np.array([self._draw(state) for state in observation]), None

    def choose_among(self, observation: Any, mask: Bools) -> int:
        return self._act.choose_among(observation, mask)

    def policy_table(self) -> Array:
        shape = Indexer(self.observation_space).size, Indexer(self.action_space).size
        allowed = np.ones(shape) if self.available is None else self.available
        return np.asarray(allowed / allowed.sum(axis=1, keepdims=True))

    def _draw(self, observation: Any) -> Any:
        if self.available is None:
            return self._act(observation)
        return self.choose_among(observation, self.available[observation])

    def fitted_to(self, world: Layout) -> Agent:
        """Names make no difference to it."""
        return self.settled_in(world)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_act"}
