"""A Stable-Baselines3 model as an agent. Nothing here imports it until a saved one is opened."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit import generators
from rltoolkit.agents.base import Agent, batch_size
from rltoolkit.errors import InputError, missing_extra


@dataclass(frozen=True, eq=False)
class Policy:
    """A model, which is saved in Stable-Baselines3's own format."""

    model: Any

    def __reduce__(self) -> tuple[Any, ...]:
        self.model.save(buffer := io.BytesIO())
        return restore, (type(self.model).__name__, buffer.getvalue())


@dataclass(frozen=True, eq=False, repr=False)
class DeepAgent(Agent):
    """`model` is the Stable-Baselines3 model itself."""

    policy: Policy

    @property
    def model(self) -> Any:
        return self.policy.model

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        count = batch_size(self.observation_space, observation)
        if self.model.observation_space == seen_space(self.observation_space):
            observation = seen(self.observation_space, observation, count)
        action, memory = self.model.predict(observation, state, episode_start, deterministic)
        if not isinstance(self.action_space, spaces.Discrete):
            return action, memory
        action = action + self.action_space.start
        return int(action) if count is None else action, memory


def is_sb3(thing: object) -> bool:
    return any(kind.__module__ == "stable_baselines3.common.base_class" for kind in type(thing).__mro__)


def adopt(model: Any, observations: spaces.Space[Any], actions: spaces.Space[Any]) -> DeepAgent:
    return DeepAgent(
        observations, actions, Policy(model), name=type(model).__name__.lower(), env_steps=model.num_timesteps
    )


def seen_space(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """The space as Stable-Baselines3 needs it: numbered from 0, and with no tuples."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return spaces.MultiDiscrete(space.nvec)
    return spaces.flatten_space(space) if isinstance(space, spaces.Tuple) else space


def seen(space: spaces.Space[Any], observation: Any, count: int | None = None) -> Any:
    """One observation, or a batch of `count`, in `seen_space`."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return observation - space.start
    if not isinstance(space, spaces.Tuple):
        return observation
    if count is None:
        return spaces.flatten(space, tuple(observation))
    return np.array(
        [
            seen(space, row)
            for row in (zip(*observation, strict=True) if isinstance(observation, tuple) else observation)
        ]
    )


def restore(algorithm: str, data: bytes) -> Policy:
    try:
        import stable_baselines3
    except ImportError:
        raise missing_extra("Stable-Baselines3", "sb3") from None
    if not hasattr(stable_baselines3, algorithm):
        raise InputError(
            f"{algorithm} is not one of Stable-Baselines3's algorithms. Load it yourself, and pass the model."
        )
    with generators.kept():
        return Policy(getattr(stable_baselines3, algorithm).load(io.BytesIO(data), device="cpu"))
