"""A Stable-Baselines3 model as an agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from rltoolkit.agents.deep import scores
from rltoolkit.agents.deep.zips import Algorithm, Model
from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.core.arrays import Action, Bools, Floats, Memory, Observation
from rltoolkit.envs.sb3 import models
from rltoolkit.envs.sb3.preprocessing import Preprocessed, Stage
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.spaces.fitting import batch_size

# Pixels a side. The default convolutions leave nothing of a smaller picture.
_SMALLEST_PICTURE = 36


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
        model = Preprocessed(self.model, self.preprocessing)
        action, memory = model.predict(self._seen(observation, count), state, episode_start, deterministic)
        if not isinstance(self.action_space, spaces.Discrete):
            return action, memory
        action = self._available(observation, action + self.action_space.start)
        if count is None:
            return int(action), memory
        return action, memory

    def choose_among(self, observation: Observation, mask: Bools) -> Action:
        """The action in an (A,) mask that has the highest Q-value or probability, at the start of an episode."""
        inputs, _ = Preprocessed(self.model, self.preprocessing).staged(self._seen(observation, None), {}, None)
        actions = finite.listed_actions(seen_space(self.action_space))
        return masks.best_action(self.action_space, mask, scores.of_actions(self.model.policy, inputs, actions))

    @property
    def value(self) -> Callable[[Observation], Floats] | None:
        """Its critic's (n,) values for a batch of observations, in the units that it was trained in; or None."""
        if not scores.has_critic(self.model.policy):
            return None
        return self._values

    def twin(self) -> "DeepAgent":
        """With networks of its own. Acting leaves its working in them, so two threads cannot share one."""
        from rltoolkit.agents.deep.snapshots import snapshot

        return replace(self, policy=replace(self.policy, model=snapshot(self.model)))

    def _values(self, observations: Observation) -> Floats:
        seen = self._seen(observations, batch_size(self.observation_space, observations))
        inputs, _ = Preprocessed(self.model, self.preprocessing).staged(seen, {}, None)
        return scores.of_states(self.model.policy, inputs)

    def _available(self, observation: Observation, action: Action) -> Action:
        """One action or a batch, with its next choice in place of any that its own world rules out."""
        if self.available is None:
            return action
        states = np.ravel(observation)
        actions = np.array(action).ravel()
        for row in np.flatnonzero(~self.available[states, actions]):
            actions[row] = self.choose_among(states[row], self.available[states[row]])
        return actions.reshape(np.shape(action))

    def _seen(self, observation: Observation, count: int | None) -> Observation:
        if self.model.observation_space == self.observation_space:
            return observation
        return seen(self.observation_space, observation, count)


def adopt(model: Algorithm, observations: spaces.Space[Any], actions: spaces.Space[Any]) -> Agent:
    """The model, or its bare policy, as an agent for a world with these spaces. One trained on others is refused."""
    if models.is_bare_policy(model):
        models.preprocessed(model, [observations], [actions])
        return ForeignAgent(observations, actions, model)
    preprocessed = models.preprocessed(model, [observations, seen_space(observations)], [actions, seen_space(actions)])
    name = type(model).__name__.lower()
    return DeepAgent(observations, actions, Model(model), preprocessed.stages, name=name, env_steps=model.num_timesteps)


def seen_space(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """The space as Stable-Baselines3 needs it: numbered from 0, and with no tuples, scalars, text or nested dicts."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec)
    if isinstance(space, spaces.Tuple):
        return spaces.flatten_space(space)
    if isinstance(space, spaces.Box) and not space.shape:
        return spaces.flatten_space(space)
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(name, _seen_part(part)) for name, part in space.items() if not finite.is_text(part)])
    return space


def is_small_picture(space: spaces.Space[Any]) -> bool:
    """Whether Stable-Baselines3 would take it for a picture, and fail to convolve it."""
    if not (isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8):
        return False
    _channels, shorter_side, _longer_side = sorted(space.shape)
    return shorter_side < _SMALLEST_PICTURE


def _seen_part(part: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(part, spaces.Box) and is_small_picture(part):
        return spaces.Box(part.low.astype(np.float32), part.high.astype(np.float32))
    if isinstance(part, spaces.Dict):
        return spaces.flatten_space(part)
    return seen_space(part)


def seen(space: spaces.Space[Any], observation: Observation, count: int | None = None) -> Observation:
    """One observation, or a batch of `count`, in `seen_space`."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return observation - space.start
    if isinstance(space, spaces.Box) and not space.shape:
        return np.asarray(observation, space.dtype)[..., None]
    if isinstance(space, spaces.Dict):
        readable = {name: part for name, part in space.items() if not finite.is_text(part)}
        return {name: _seen_value(part, observation[name], count) for name, part in readable.items()}
    if not isinstance(space, spaces.Tuple):
        return observation
    if count is None:
        return spaces.flatten(space, tuple(observation))
    if isinstance(observation, tuple):  # A vector environment gives a tuple of columns.
        observation = zip(*observation, strict=True)
    return np.array([seen(space, row) for row in observation])


def _seen_value(part: spaces.Space[Any], value: Observation, count: int | None) -> Observation:
    if not isinstance(part, spaces.Dict):
        return seen(part, value, count)
    if count is None:
        return spaces.flatten(part, value)
    return np.array([spaces.flatten(part, one) for one in iterate(batch_space(part), value)])
