"""Seeing through an environment's wrappers, and copying it."""

import copy
import sys
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium

from rltoolkit.errors import InputError

Env: TypeAlias = gymnasium.Env[Any, Any]

# Where an environment has no time limit, episodes are cut at this many steps.
DEFAULT_LIMIT = 1000

# Wrappers that leave observations, rewards and endings as they are.
_GYMNASIUM = (
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RenderCollection",
    "RecordVideo",
    "HumanRendering",
)
_TRANSPARENT = {("gymnasium", name) for name in _GYMNASIUM} | {
    ("stable_baselines3", "Monitor"),
    ("rltoolkit", "LiveEnv"),
}


def layers(env: Env) -> Iterator[Env]:
    """The wrappers, outermost first."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def package_of(env: Env) -> str:
    return type(env).__module__.partition(".")[0]


def changes(env: Env) -> list[Env]:
    """The wrappers that may change the problem, outermost first."""
    return [layer for layer in layers(env) if (package_of(layer), type(layer).__name__) not in _TRANSPARENT]


def is_plain(env: Env, *packages: str) -> bool:
    """Whether this is an environment of one of these packages, not subclassed or changed by a wrapper."""
    return package_of(env.unwrapped) in packages and not changes(env)


def time_limit(env: Env) -> int | None:
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gymnasium.wrappers.TimeLimit)]
    return min(limits, default=None)


def limited(env: Env, limit: int) -> Env:
    """The environment under this time limit, in place of an outermost one of its own."""
    return gymnasium.wrappers.TimeLimit(env.env if isinstance(env, gymnasium.wrappers.TimeLimit) else env, limit)


def name_of(env: Env) -> str:
    spec = env.unwrapped.spec
    return str(getattr(env.unwrapped, "title", None) or (spec.id if spec else type(env.unwrapped).__name__))


def private_copy(env: Env) -> Env:
    """A copy to experiment on, which draws nothing and has no time limit."""
    inner = env.unwrapped
    # A window or a surface cannot be copied, and a model need not be.
    memo: dict[int, Any] = {
        id(value): None for value in vars(inner).values() if type(value).__module__.startswith("pygame")
    }
    shared = (
        ("mdp", "grid", "sampler", "simulator")
        if package_of(inner) == "rltoolkit"
        else ("P",) * (package_of(inner) == "gymnasium")
    )
    memo |= {id(vars(inner)[name]): vars(inner)[name] for name in shared if name in vars(inner)}
    try:
        result = copy.deepcopy(inner, memo)
        result.render_mode = None
        for layer in reversed(changes(env)):
            memo[id(vars(layer)["env"])] = result
            result = copy.deepcopy(layer, memo)
    except (TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name_of(env)} cannot be copied ({error}), and planners work on a copy. Agents that only need "
            "samples, such as learned-linear and q-learning, will work."
        ) from None
    return result


def close(env: Env) -> None:
    """Close an environment. Gymnasium's own shut down all of pygame when they hold a surface, so it is taken first."""
    if "pygame" in sys.modules and package_of(env.unwrapped) == "gymnasium":
        vars(env.unwrapped).update(
            {name: None for name in ("screen", "window", "window_surface") if name in vars(env.unwrapped)}
        )
    env.close()
