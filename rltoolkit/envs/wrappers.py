"""Seeing through an environment's wrappers, and copying it."""

import copy
import sys
from collections.abc import Iterator
from types import CellType, FunctionType, MethodType
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from rltoolkit.core.errors import InputError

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
# Gymnasium's own bookkeeping, which a fast path may do for itself. A subclass may do more, and does not count.
_BOOKKEEPING = (gymnasium.wrappers.TimeLimit, gymnasium.wrappers.OrderEnforcing, gymnasium.wrappers.PassiveEnvChecker)
# Where RecordEpisodeStatistics and Stable-Baselines3's Monitor list finished episodes.
_EPISODE_LOGS = (
    "return_queue",
    "length_queue",
    "time_queue",
    "episode_returns",
    "episode_lengths",
    "episode_times",
    "results_writer",
)


def layers(env: Env) -> Iterator[Env]:
    """The wrappers, outermost first."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def package_of(env: Env) -> str:
    return type(env).__module__.partition(".")[0]


def changes(env: Env) -> list[Env]:
    """The wrappers that may change the problem, outermost first."""
    return [layer for layer in layers(env) if not _is_transparent(layer)]


def watchers(env: Env) -> list[Env]:
    """The wrappers that must see every reset and step, outermost first."""
    return [layer for layer in layers(env) if type(layer) not in _BOOKKEEPING or _is_patched(layer)]


def is_plain(env: Env, *packages: str) -> bool:
    """Whether this is an environment of one of these packages, not subclassed or changed by a wrapper."""
    return package_of(env.unwrapped) in packages and not _is_patched(env.unwrapped) and not changes(env)


def is_bare(env: Env, *packages: str) -> bool:
    """Whether it is plain and nobody is watching, so that a fast path may do without its `reset` and `step`."""
    return is_plain(env, *packages) and not watchers(env) and env.render_mode != "human"


def _is_transparent(layer: Env) -> bool:
    return (package_of(layer), type(layer).__name__) in _TRANSPARENT and not _is_patched(layer)


def _is_patched(layer: Env) -> bool:
    """Whether this one object was given another `reset` or `step` than its class has."""
    return "reset" in vars(layer) or "step" in vars(layer)


def time_limit(env: Env) -> int | None:
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gymnasium.wrappers.TimeLimit)]
    return min(limits, default=None)


def limited(env: Env, limit: int) -> Env:
    """The environment under this time limit, in place of an outermost one of its own."""
    if type(env) is gymnasium.wrappers.TimeLimit and not _is_patched(env):
        env = env.env
    if (inner := time_limit(env) or limit) < limit:
        raise InputError(
            f"{name_of(env)} has a time limit of {inner} under its wrappers. Set max_episode_steps where it is made."
        )
    return gymnasium.wrappers.TimeLimit(env, limit)


def name_of(env: Env) -> str:
    spec = env.unwrapped.spec
    return str(getattr(env.unwrapped, "title", None) or (spec.id if spec else type(env.unwrapped).__name__))


def private_copy(env: Env) -> Env:
    """A copy to experiment on, which draws nothing, has no time limit and leaves no trace in any log."""
    remedy = "planners work on a copy. Agents that only need samples, such as learned-linear and q-learning, will work."
    return _copy(env, changes(env), None, {}, remedy)


def working_copy(env: Env, number: int) -> Env:
    """Copy `number` of several that run side by side, under the same time limit and its own copy of each wrapper.

    The episodes that it finishes go into the original's logs, and its videos into files of their own.
    """
    watching = watchers(env)
    kept = [layer for layer in layers(env) if layer in watching or type(layer) is gymnasium.wrappers.TimeLimit]
    logs = [vars(layer).get(name) for layer in watching if _is_transparent(layer) for name in _EPISODE_LOGS]
    render_mode = env.unwrapped.render_mode
    result = _copy(
        env,
        kept,
        None if render_mode == "human" else render_mode,
        {id(log): log for log in logs},
        "several are needed. Use a plug-in file that makes it, or train with n_envs=1.",
    )
    vars(result.unwrapped)["_np_random"] = None  # Or else every copy would draw the same numbers.
    for layer in layers(result):
        if isinstance(layer, gymnasium.wrappers.RecordVideo):
            layer.name_prefix += f"-copy-{number}"
    return result


def _copy(env: Env, kept: list[Env], render_mode: str | None, shared: dict[int, Any], remedy: str) -> Env:
    """A deep copy with only the `kept` wrappers. The objects in `shared`, by their ids, are not copied."""
    inner = env.unwrapped
    # A window or a surface cannot be copied, and a model need not be.
    parts = [value for layer in (inner, *kept) for value in vars(layer).values()]
    memo = shared | {id(value): None for value in parts if type(value).__module__.startswith("pygame")}
    models = {"rltoolkit": ("mdp", "grid", "sampler", "simulator"), "gymnasium": ("P",)}.get(package_of(inner), ())
    memo |= {id(vars(inner)[name]): vars(inner)[name] for name in models if name in vars(inner)}
    try:
        result = copy.deepcopy(inner, memo)
        if isinstance(inner, gymnasium.utils.EzPickle):  # It is rebuilt from its arguments, which loses later settings.
            vars(result).update(
                {name: copy.copy(value) for name, value in vars(inner).items() if isinstance(value, _PLAIN)}
            )
        result.render_mode = render_mode
        twins = {id(inner): result}
        for layer in reversed(list(layers(env))):
            memo[id(vars(layer)["env"])] = result
            if layer in kept:
                result = copy.deepcopy(layer, memo)
            twins[id(layer)] = result
        for twin in twins.values():
            vars(twin).update(
                {name: _rebound(value, twins) for name, value in vars(twin).items() if isinstance(value, FunctionType)}
            )
    except (TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name_of(env)} cannot be copied ({error}), and {remedy}") from None
    return result


def _twin_of(value: object, twins: dict[int, Env]) -> object:
    """The copy of a layer, or the same method of that copy. Anything else stays as it is."""
    if isinstance(value, MethodType) and id(value.__self__) in twins:
        return MethodType(value.__func__, twins[id(value.__self__)])
    return twins.get(id(value), value)


def _rebound(function: FunctionType, twins: dict[int, Env]) -> FunctionType:
    """A function such as `lambda r: r + env.unwrapped.state[0]`, reading the copy and not the original."""
    names = {}
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if _twin_of(value, twins) is not value:
            names[name] = _twin_of(value, twins)
    cells = []
    for cell in function.__closure__ or ():
        contents = _twin_of(cell.cell_contents, twins)
        cells.append(cell if contents is cell.cell_contents else CellType(contents))
    defaults = tuple(_twin_of(value, twins) for value in function.__defaults__ or ())
    scope = function.__globals__ | names if names else function.__globals__
    twin = FunctionType(function.__code__, scope, None, defaults, tuple(cells))
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def close(env: Env) -> None:
    """Close an environment. Gymnasium's own shut down all of pygame when they hold a surface, so it is taken first."""
    if "pygame" in sys.modules and package_of(env.unwrapped) == "gymnasium":
        vars(env.unwrapped).update(
            {name: None for name in ("screen", "window", "window_surface") if name in vars(env.unwrapped)}
        )
    env.close()
