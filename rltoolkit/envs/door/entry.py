"""Letting an environment in, and making its runs repeat."""

import contextlib
import copy
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import gymnasium

from rltoolkit.core import generators
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.door import old_gym
from rltoolkit.envs.door.adapter import Adapter
from rltoolkit.envs.wrappers import Env

Result = TypeVar("Result")


def admitted(env: Any) -> Env:
    """The environment under an `Adapter`, unless it is ours or Gymnasium's own, or has one. It is not changed."""
    if isinstance(env, gymnasium.Env) and (capabilities.is_familiar(env) or adapter_of(env) is not None):
        return env
    return _adapted(env)


def is_old(thing: Any) -> bool:
    """Whether it is an environment that could not be used as it is, whatever Gymnasium has put around it."""
    if isinstance(thing, gymnasium.Wrapper) and wrappers.is_bookkeeping(thing):
        return is_old(thing.env)
    return isinstance(thing, old_gym.OldEnv) or old_gym.is_old(thing)


def adapter_of(env: Env) -> Adapter | None:
    """Its adapter, unless a wrapper outside that may have changed things again."""
    for layer in wrappers.layers(env):
        if isinstance(layer, Adapter):
            return layer
        if not wrappers.is_transparent(layer):
            break
    return None


def remembered(env: Env, name: str, find: Callable[[], Result]) -> Result:
    """The result of an experiment on the environment, which is made once for each time that it is admitted."""
    adapter = adapter_of(env)
    if adapter is None:
        return find()
    if name not in adapter.known:
        adapter.known[name] = find()
    result: Result = adapter.known[name]
    return result


def seed_the_rest(env: Env, seed: int) -> None:
    """Seed what `reset(seed=)` does not, and somebody else's environment may draw from: the global generators, and
    those of its spaces. The caller puts the global ones back.
    """
    if adapter_of(env) is None:
        return
    generators.seed(seed)
    env.unwrapped.observation_space.seed(seed + 1)
    env.unwrapped.action_space.seed(seed + 2)


@contextlib.contextmanager
def until(env: Env, deadline: float) -> Iterator[None]:
    """Meanwhile, somebody else's environment raises `OutOfTime` if it is used after this `time.monotonic()`."""
    adapter = adapter_of(env)
    if adapter is None:
        yield
        return
    before = adapter.deadline
    adapter.deadline = deadline
    try:
        yield
    finally:
        adapter.deadline = before


def seconds_left(env: Env) -> float:
    """Before the deadline that `until` set."""
    adapter = adapter_of(env)
    if adapter is None or adapter.deadline is None:
        return math.inf
    return adapter.deadline - time.monotonic()


def _adapted(env: Any) -> Env:
    """The adapter goes inside Gymnasium's bookkeeping, which itself needs the conventions kept."""
    if old_gym.is_old(env):
        env = old_gym.converted(env)
    if not wrappers.is_bookkeeping(env):
        return Adapter(env)
    outer: gymnasium.Wrapper[Any, Any, Any, Any] = copy.copy(env)
    outer.env = _adapted(env.env)
    return outer
