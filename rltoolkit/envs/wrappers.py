"""Seeing through an environment's wrappers, and copying it."""

import contextlib
import copy
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from rltoolkit.core import closures
from rltoolkit.core.errors import InputError
from rltoolkit.envs import advice, registry

Env: TypeAlias = gymnasium.Env[Any, Any]

# Where an environment has no time limit, episodes are cut at this many steps.
DEFAULT_LIMIT = 1000

# Gymnasium's own bookkeeping, which a fast path may do for itself. A subclass may do more, and does not count.
_BOOKKEEPING = (TimeLimit, gymnasium.wrappers.OrderEnforcing, gymnasium.wrappers.PassiveEnvChecker)
# Wrappers that leave observations, rewards and endings as they are.
_TRANSPARENT = (
    *_BOOKKEEPING,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.wrappers.RenderCollection,
    gymnasium.wrappers.RecordVideo,
    gymnasium.wrappers.HumanRendering,
)
# More of them, as (module, class). One would import PyTorch, and the other imports this file.
_TRANSPARENT_ONCE_IMPORTED = (
    ("stable_baselines3.common.monitor", "Monitor"),
    ("rltoolkit.envs.playing.live", "LiveEnv"),
)
# It changes nothing of the problem and watches nothing, but no copy can do without it.
_ADAPTER = (("rltoolkit.envs.door.adapter", "Adapter"),)
_SURFACE = ("pygame.surface", "Surface")
# What pygame draws and plays with, which cannot be deep-copied.
_DEVICES = (
    _SURFACE,
    ("pygame.window", "Window"),
    ("pygame.time", "Clock"),
    ("pygame.font", "Font"),
    ("pygame.freetype", "Font"),
    ("pygame.mixer", "Sound"),
)
# They are looked for this many containers or objects deep, and among this many of the items in each.
_DEVICE_DEPTH = 4
_DEVICE_BREADTH = 64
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
# The kinds of attribute that hold an environment's settings.
_SETTINGS = (int, float, str, np.generic, np.ndarray)


def layers(env: Env) -> Iterator[Env]:
    """The wrappers, outermost first."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def changes(env: Env) -> list[Env]:
    """The wrappers that may change the problem, outermost first."""
    return [layer for layer in layers(env) if not is_transparent(layer)]


def watchers(env: Env) -> list[Env]:
    """The wrappers that must see every reset and step, outermost first."""
    return [layer for layer in layers(env) if not (is_bookkeeping(layer) or _is_adapter(layer))]


def is_bookkeeping(layer: Env) -> bool:
    return type(layer) in _BOOKKEEPING and not _is_patched(layer)


def attribute(env: Env, name: str) -> Any:
    """That of the outermost wrapper to have it, or else of the environment itself, or else None."""
    found = (getattr(layer, name, None) for layer in (*layers(env), env.unwrapped))
    return next((value for value in found if value is not None), None)


def time_limit(env: Env) -> int | None:
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit)]
    return min(limits, default=None)


def limited(env: Env, limit: int) -> Env:
    """The environment under this time limit, in place of an outermost one of its own."""
    if type(env) is TimeLimit and not _is_patched(env):
        env = env.env
    inner_limit = time_limit(env) or limit
    if inner_limit < limit:
        raise InputError(
            f"{name_of(env)} has a time limit of {inner_limit} under its wrappers. Set max_episode_steps where it is "
            "made."
        )
    return TimeLimit(env, limit)


def name_of(env: Env) -> str:
    inner = env.unwrapped
    title = getattr(inner, "title", None)
    if title:
        return str(title)
    if inner.spec is not None:
        return inner.spec.id
    return type(inner).__name__


def private_copy(env: Env, *, timed: bool = False) -> Env:
    """A copy to experiment on, which draws nothing, leaves no trace in any log and, unless `timed`, has no limit."""
    kept = [layer for layer in layers(env) if _is_adapter(layer) or not is_transparent(layer)]
    if timed:
        kept += [layer for layer in layers(env) if type(layer) is TimeLimit]
    return _copy(env, kept, None, [], f"planners work on a copy. {advice.samples_only(env)}")


def snapshot(env: Env, memo: dict[int, Any]) -> Env:
    """A `private_copy` as it stands, in mid-episode. `memo` is `copy.deepcopy`'s, and ends up with all it copied."""
    return _copy(env, list(layers(env)), None, [], "exploring needs copies.", memo)


def working_copy(env: Env, number: int) -> Env:
    """Copy `number` of several that run side by side, under the same time limit and its own copy of each wrapper.

    The episodes that it finishes go into the original's logs, and its videos into files of their own.
    """
    watching = watchers(env)
    kept = [layer for layer in layers(env) if layer in watching or type(layer) is TimeLimit or _is_adapter(layer)]
    logs = [vars(layer).get(name) for layer in watching if is_transparent(layer) for name in _EPISODE_LOGS]
    render_mode = env.unwrapped.render_mode
    if render_mode == "human":
        render_mode = None
    remedy = "several are needed. Use a plug-in file that makes it, or train with n_envs=1."
    result = _copy(env, kept, render_mode, logs, remedy)
    vars(result.unwrapped)["_np_random"] = None  # Or else every copy would draw the same numbers.
    for layer in layers(result):
        if isinstance(layer, gymnasium.wrappers.RecordVideo):
            layer.name_prefix += f"-copy-{number}"
    return result


def close(env: Env) -> None:
    """Close an environment. Gymnasium's own shut down all of pygame when they hold a surface, so it is taken first."""
    inner = env.unwrapped
    drop_surfaces = registry.stock_facts(inner).drop_surfaces
    if drop_surfaces and registry.is_stock(inner):
        drop_surfaces(inner)
    env.close()


def imported(places: tuple[tuple[str, str], ...]) -> tuple[type, ...]:
    """The classes at (module, name), among modules that have been imported. Any other has no instances yet."""
    classes = [getattr(sys.modules.get(module), name, None) for module, name in places]
    return tuple(filter(None, classes))


def is_transparent(layer: Env) -> bool:
    known = type(layer) in _TRANSPARENT or type(layer) in imported(_TRANSPARENT_ONCE_IMPORTED)
    return (known and not _is_patched(layer)) or _is_adapter(layer)


def _is_adapter(layer: Env) -> bool:
    return type(layer) in imported(_ADAPTER)


def _is_patched(layer: Env) -> bool:
    """Whether this one object was given another `reset` or `step` than its class has."""
    return "reset" in vars(layer) or "step" in vars(layer)


def _copy(
    env: Env,
    kept: list[Env],
    render_mode: str | None,
    shared: list[Any],
    remedy: str,
    memo: dict[int, Any] | None = None,
) -> Env:
    """A deep copy with only the `kept` wrappers. The objects in `shared` are not copied."""
    inner = env.unwrapped
    if memo is None:
        memo = {}
    memo.update({id(value): value for value in (*shared, *_constants(inner))})
    devices = imported(_DEVICES)
    for layer in (inner, *kept) if devices else ():
        memo.update({id(device): _stand_in(device, inner) for device in _held(layer, devices, _DEVICE_DEPTH)})
    try:
        result = _copy_innermost(inner, memo)
        result.render_mode = render_mode
        twins = {id(inner): result}
        for layer in reversed(list(layers(env))):
            memo[id(vars(layer)["env"])] = result
            if layer in kept:
                result = copy.deepcopy(layer, memo)
            twins[id(layer)] = result
        _point_functions_at(twins)
    except (TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name_of(env)} cannot be copied ({error}), and {remedy}") from None
    return result


def _held(owner: object, kinds: tuple[type, ...], depth: int) -> Iterator[object]:
    """The things of these kinds among an object's attributes or items, and theirs."""
    items: Iterable[object] = ()
    if isinstance(owner, dict):
        items = islice(owner.values(), _DEVICE_BREADTH)
    elif isinstance(owner, list | tuple):
        items = owner[:_DEVICE_BREADTH]
    elif not isinstance(owner, type | ModuleType):
        items = getattr(owner, "__dict__", {}).values()
    for item in items:
        if isinstance(item, kinds):
            yield item
        elif depth > 1 and not isinstance(item, _SETTINGS):
            yield from _held(item, kinds, depth - 1)


def _stand_in(device: Any, inner: Env) -> object:
    """Ours and Gymnasium's make theirs afresh. Anybody else's may have made them only once, in the constructor."""
    if registry.is_stock(inner) or hasattr(inner, "samples_its_model"):
        return None
    is_surface = isinstance(device, imported((_SURFACE,)))
    if not is_surface:
        return device
    with contextlib.suppress(RuntimeError):  # It was a window's, and that has been closed.
        return device.copy()
    return None


def _constants(inner: Env) -> list[object]:
    """The models that an environment holds, which may be large and need not be copied."""
    names = getattr(inner, "constant_attributes", ())
    if registry.is_stock(inner):
        names = registry.stock_facts(inner).constant_attributes
    return [vars(inner)[name] for name in names if name in vars(inner)]


def _copy_innermost(inner: Env, memo: dict[int, Any]) -> Env:
    result = copy.deepcopy(inner, memo)
    if isinstance(inner, gymnasium.utils.EzPickle):  # It is rebuilt from its arguments, which loses later settings.
        settings = {name: copy.copy(value) for name, value in vars(inner).items() if isinstance(value, _SETTINGS)}
        vars(result).update(settings)
    finish_copy = registry.stock_facts(inner).finish_copy
    if finish_copy is not None:
        finish_copy(inner, result)
    return result


def _point_functions_at(twins: dict[int, Env]) -> None:
    """Make each function that the copies hold read them, and not the originals. `twins` is by the originals' ids."""
    for twin in twins.values():
        functions = {name: value for name, value in vars(twin).items() if isinstance(value, FunctionType)}
        vars(twin).update({name: closures.with_replacements(value, twins) for name, value in functions.items()})
