"""Seeing through an environment's wrappers, and copying it."""

import copy
import sys
from collections.abc import Iterator
from types import CellType, FunctionType
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from rltoolkit.errors import InputError

Env: TypeAlias = gymnasium.Env[Any, Any]

# Where an environment has no time limit, episodes are cut at this many steps.
DEFAULT_LIMIT = 1000
_PLAIN = (int, float, str, np.generic, np.ndarray)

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
    env = env.env if isinstance(env, gymnasium.wrappers.TimeLimit) else env
    if (inner := time_limit(env) or limit) < limit:
        raise InputError(
            f"{name_of(env)} has a time limit of {inner} under its wrappers. Set max_episode_steps where it is made."
        )
    return gymnasium.wrappers.TimeLimit(env, limit)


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
        if isinstance(inner, gymnasium.utils.EzPickle):  # It is rebuilt from its arguments, which loses later settings.
            vars(result).update(
                {name: copy.copy(value) for name, value in vars(inner).items() if isinstance(value, _PLAIN)}
            )
        result.render_mode, twins, changing = None, {id(inner): result}, changes(env)
        for layer in reversed(list(layers(env))):
            memo[id(vars(layer)["env"])] = result
            result = twins[id(layer)] = copy.deepcopy(layer, memo) if layer in changing else result
        for twin in twins.values():
            vars(twin).update(
                {name: _rebound(value, twins) for name, value in vars(twin).items() if isinstance(value, FunctionType)}
            )
    except (TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name_of(env)} cannot be copied ({error}), and planners work on a copy. Agents that only need "
            "samples, such as learned-linear and q-learning, will work."
        ) from None
    return result


def _rebound(function: FunctionType, twins: dict[int, Env]) -> FunctionType:
    """A function such as `lambda r: r + env.unwrapped.state[0]`, reading the copy and not the original."""
    names = {
        name: twins[id(value)]
        for name in function.__code__.co_names
        if id(value := function.__globals__.get(name)) in twins
    }
    cells = tuple(
        CellType(twins[id(cell.cell_contents)]) if id(cell.cell_contents) in twins else cell
        for cell in function.__closure__ or ()
    )
    defaults = tuple(twins.get(id(value), value) for value in function.__defaults__ or ())
    twin = FunctionType(
        function.__code__, function.__globals__ | names if names else function.__globals__, None, defaults, cells
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def close(env: Env) -> None:
    """Close an environment. Gymnasium's own shut down all of pygame when they hold a surface, so it is taken first."""
    if "pygame" in sys.modules and package_of(env.unwrapped) == "gymnasium":
        vars(env.unwrapped).update(
            {name: None for name in ("screen", "window", "window_surface") if name in vars(env.unwrapped)}
        )
    env.close()
