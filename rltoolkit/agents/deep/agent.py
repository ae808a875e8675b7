"""A Stable-Baselines3 model as an agent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.deep.zips import Algorithm, Model
from rltoolkit.agents.trained import numbering
from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.core.arrays import Action, Memory, Observation
from rltoolkit.envs.sb3 import models
from rltoolkit.envs.sb3.preprocessing import Preprocessed, Stage
from rltoolkit.envs.spaces.fitting import batch_size


@dataclass(frozen=True, eq=False, repr=False)
class DeepAgent(Agent):
    """`model` is the Stable-Baselines3 model itself, which sees observations after their `preprocessing`."""

    policy: Model
    preprocessing: tuple[Stage, ...] = ()

    @property
    def model(self) -> Algorithm:
        return self.policy.model

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        count = batch_size(self.observation_space, observation)
        if self.model.observation_space != self.observation_space:
            observation = seen(self.observation_space, observation, count)
        model = Preprocessed(self.model, self.preprocessing)
        action, memory = model.predict(observation, state, episode_start, deterministic)
        if not isinstance(self.action_space, spaces.Discrete):
            return action, memory
        action = numbering.as_run(self.available, observation, action + self.action_space.start)
        if count is None:
            return int(action), memory
        return action, memory


def adopt(model: Algorithm, observations: spaces.Space[Any], actions: spaces.Space[Any]) -> Agent:
    """The model, or its bare policy, as an agent for a world with these spaces. One trained on others is refused."""
    if models.is_bare_policy(model):
        models.preprocessed(model, [observations], [actions])
        return ForeignAgent(observations, actions, model)
    preprocessed = models.preprocessed(model, [observations, seen_space(observations)], [actions, seen_space(actions)])
    name = type(model).__name__.lower()
    return DeepAgent(observations, actions, Model(model), preprocessed.stages, name=name, env_steps=model.num_timesteps)


def seen_space(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """The space as Stable-Baselines3 needs it: numbered from 0, and with no tuples."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec)
    if isinstance(space, spaces.Tuple):
        return spaces.flatten_space(space)
    return space


def seen(space: spaces.Space[Any], observation: Observation, count: int | None = None) -> Observation:
    """One observation, or a batch of `count`, in `seen_space`."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return observation - space.start
    if not isinstance(space, spaces.Tuple):
        return observation
    if count is None:
        return spaces.flatten(space, tuple(observation))
    if isinstance(observation, tuple):  # A vector environment gives a tuple of columns.
        observation = zip(*observation, strict=True)
    return np.array([seen(space, row) for row in observation])
