"""What an agent may need of an environment. Each function says why one will not do, or gives None if it will."""

from collections.abc import Callable
from typing import Any, TypeAlias

from gymnasium import spaces

from rltoolkit.envs import advice, conversion, exploring
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env

Need: TypeAlias = Callable[[Env], str | None]


def table(env: Env) -> str | None:
    """Its own, or one that exploring it gives."""
    if conversion.has_table(env):
        return None
    obstacle = exploring.obstacle(env)
    return obstacle and f"it has no table of transitions, and {obstacle}"


def vector_observations(env: Env) -> str | None:
    if advice.is_vector(env.observation_space):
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
    space = env.observation_space
    if advice.is_numeric(space):
        return None
    unreadable = next(leaf for leaf in finite.leaves(space) if not advice.is_array(leaf))
    return (
        f"its observations hold a {type(unreadable).__name__}, which a network cannot read "
        "(leave that out with a wrapper, in a plug-in)"
    )


def array_actions(env: Env) -> str | None:
    if advice.is_array(env.action_space):
        return None
    return f"its actions are {env.action_space}, which a network cannot give"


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
