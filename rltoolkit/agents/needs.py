"""What an agent may need of an environment. Each function says why one will not do, or gives None if it will."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from gymnasium import spaces

from rltoolkit.envs import conversion
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env

Need: TypeAlias = Callable[[Env], str | None]

_NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def table(env: Env) -> str | None:
    if conversion.has_table(env):
        return None
    return "it has no table of transitions"


def vector_observations(env: Env) -> str | None:
    space = env.observation_space
    if isinstance(space, spaces.Box) and len(space.shape) <= 1:
        return None
    return f"it observes {env.observation_space}, not a vector of numbers"


def finite_observations(env: Env) -> str | None:
    """Few enough to list."""
    if finite.is_small(env.observation_space):
        return None
    return f"it observes {env.observation_space}, not a few whole numbers"


def countable_observations(env: Env) -> str | None:
    """Finitely many, or vectors, which can be cut into cells."""
    if finite.is_countable(env.observation_space):
        return None
    return vector_observations(env)


def numeric_observations(env: Env) -> str | None:
    for part in _parts(env.observation_space):
        if not isinstance(part, _NUMERIC):
            return (
                f"its observations hold a {type(part).__name__}, which a network cannot read "
                "(leave that out with a wrapper, in a plug-in)"
            )
    return None


def listable_actions(env: Env) -> str | None:
    """Those of any small finite space, or bounded vectors, from which some levels can be picked."""
    if finite.has_few_actions(env.action_space):
        return None
    return plannable_actions(env)


def plannable_actions(env: Env) -> str | None:
    """Those that a `Simulator` takes, and a planner can list."""
    space = env.action_space
    if isinstance(space, spaces.Discrete):
        return None
    if isinstance(space, spaces.Box) and _is_vector(space) and space.is_bounded():
        return None
    return f"its actions are {space}, not Discrete or a bounded Box"


def simulable_actions(env: Env) -> str | None:
    """Those that a `Simulator` takes."""
    if isinstance(env.action_space, spaces.Discrete) or _is_vector(env.action_space):
        return None
    return f"its actions are {env.action_space}, not Discrete or a vector of numbers"


def discrete_actions(env: Env) -> str | None:
    if isinstance(env.action_space, spaces.Discrete):
        return None
    return "its actions are not discrete"


def continuous_actions(env: Env) -> str | None:
    if isinstance(env.action_space, spaces.Box):
        return None
    return "its actions are not continuous"


def _is_vector(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 1


def _parts(space: spaces.Space[Any]) -> Iterable[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict):
        return space.spaces.values()
    if isinstance(space, spaces.Tuple):
        return space.spaces
    return [space]
