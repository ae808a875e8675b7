"""Whether an agent fits an environment's spaces."""

from typing import Any

from gymnasium import spaces
from gymnasium.vector import VectorEnv

from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers


def spaces_of(env: Any) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """The observation and action spaces of an environment, or of one member of a vector of them."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def check_spaces(agent: Any, env: Any) -> None:
    """Refuse an agent that was trained for other observations or actions."""
    for name, mine, theirs in zip(("observation", "action"), spaces_of(agent), spaces_of(env), strict=True):
        boxes = isinstance(mine, spaces.Box) and isinstance(theirs, spaces.Box)
        fits = mine.shape == theirs.shape if boxes else mine == theirs
        if not fits:
            raise InputError(f"The agent's {name} space is {mine}, but that of {wrappers.name_of(env)} is {theirs}.")
