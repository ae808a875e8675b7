"""Whether an agent fits an environment's spaces, and whether an observation is one or a batch."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from rltoolkit.core.arrays import Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env

Space: TypeAlias = spaces.Space[Any]
Vector: TypeAlias = VectorEnv[Any, Any, Any]


class HasSpaces(Protocol):
    """An environment, an agent or a model."""

    @property
    def observation_space(self) -> Space: ...

    @property
    def action_space(self) -> Space: ...


def spaces_of(owner: HasSpaces) -> tuple[Space, Space]:
    """The observation and action spaces; for a vector of environments, those of one member."""
    if isinstance(owner, VectorEnv):
        return owner.single_observation_space, owner.single_action_space
    return owner.observation_space, owner.action_space


def check_spaces(agent: HasSpaces, env: Env | Vector) -> None:
    """Refuse an agent that was trained for other observations or actions."""
    for name, mine, theirs in zip(("observation", "action"), spaces_of(agent), spaces_of(env), strict=True):
        if not _fits(mine, theirs):
            title = wrappers.name_of(env)  # type: ignore[arg-type]
            raise InputError(f"The agent's {name} space is {mine}, but that of {title} is {theirs}.")


def _fits(mine: Space, theirs: Space) -> bool:
    """Boxes may have other bounds, as they do when a world's physics is changed."""
    if isinstance(mine, spaces.Box) and isinstance(theirs, spaces.Box):
        return mine.shape == theirs.shape
    if finite.is_text(mine):  # A file keeps only that it was text.
        return finite.is_text(theirs)
    own_parts = finite.parts(mine)
    their_parts = finite.parts(theirs)
    if own_parts and own_parts.keys() == their_parts.keys():
        return all(_fits_as_part(part, their_parts[name]) for name, part in own_parts.items())
    return mine == theirs


def _fits_as_part(mine: Space, theirs: Space) -> bool:
    """Other bounds on whole numbers would give every state another number."""
    if finite.is_small(mine):
        return mine == theirs
    return _fits(mine, theirs)


def batch_size(space: Space, observation: Observation) -> int | None:
    """How many observations this is, or None for a single one."""
    if finite.is_text(space):
        return None if isinstance(observation, str) else len(observation)
    if isinstance(space, spaces.Dict) and not isinstance(observation, Mapping):
        return len(observation)
    if isinstance(space, spaces.Dict):
        name = next(iter(space.spaces))
        return batch_size(space[name], observation[name])
    if isinstance(space, spaces.Tuple) and isinstance(observation, tuple):
        return batch_size(space[0], observation[0])
    shape = (len(space),) if isinstance(space, spaces.Tuple) else space.shape
    if shape is None or np.ndim(observation) <= len(shape):
        return None
    return len(observation)
