"""An agent from a world that gave the same states and actions other numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.agents.trained import numbering
from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.core.arrays import Action, Array, Ints, Memory, Observation
from rltoolkit.envs.playing import players
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.mdp.labels import Match
from rltoolkit.simulation.simulator import action_grid


@dataclass(frozen=True, eq=False, repr=False)
class RenumberedAgent(Agent):
    """Asks `inner`, whose world is the source of `matching`."""

    takes_batches = False

    inner: Agent
    matching: Match

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        indexer = Indexer(self.observation_space)
        if indexer.is_single(observation):
            (asked,) = self._inner_observations(np.array([indexer.one(observation)]))
            chosen, memory = self.inner.predict(asked, state, episode_start, deterministic)
            action: Action = int(self._own_actions(chosen)[0])
        else:
            asked = np.array(self._inner_observations(indexer.many(observation)))
            chosen, memory = self.inner.predict(asked, state, episode_start, deterministic)
            action = self._own_actions(chosen)
        return numbering.as_run(self.available, observation, action), memory

    def _inner_observations(self, states: Ints) -> list[Observation]:
        numbering.refuse_unknown(self, self.matching.absent, states)
        indexer = Indexer(self.inner.observation_space)
        return [indexer.observation(state) for state in self.matching.states[states]]

    def _own_actions(self, chosen: Action) -> Array:
        numbers = [numbering.action_number(self.inner.action_space, action) for action in np.ravel(chosen)]
        return action_grid(self.action_space)[[self.matching.action(number) for number in numbers]]

    @property
    def model(self) -> Any:
        """That of the inner agent, if it has one. It counts as the inner agent's world does."""
        return self.inner.model  # type: ignore[attr-defined]

    @property
    def reads_episode_start(self) -> bool:
        return players.reads_episode_start(self.inner)

    def policy_table(self) -> Array:
        return self.matching.policy(self.inner.policy_table(), self.matching.absent)

    @property
    def as_saved(self) -> Agent:
        """The inner agent has its own labels, so it can be matched again when it is opened."""
        return self.inner.as_saved
