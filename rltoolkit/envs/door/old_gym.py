"""Environments written for the old `gym` interface. That package is never imported here, only recognised."""

import contextlib
import copyreg
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import TimeLimit

from rltoolkit.core import checks, generators
from rltoolkit.core.arrays import Action
from rltoolkit.core.errors import InputError
from rltoolkit.envs.wrappers import Env, imported

_INTERFACE = ("reset", "step", "observation_space", "action_space")


def is_old(thing: object) -> bool:
    """Whether it has an environment's parts, but is not Gymnasium's or takes no seed."""
    if isinstance(thing, gymnasium.Env):
        return not takes(thing.reset, "seed")
    if isinstance(thing, type) or hasattr(thing, "num_envs"):
        return False
    return all(hasattr(thing, name) for name in _INTERFACE)


def converted(old: Any) -> Env:
    """As a Gymnasium environment, with Gymnasium's time limit in place of any of gym's."""
    limit = None
    while isinstance(old, _bookkeeping()):
        limit = limit or vars(old).get("_max_episode_steps")
        old = vars(old)["env"]
    env: Env = OldEnv(old)
    return TimeLimit(env, limit) if limit else env


def original(env: Env) -> object:
    """The innermost environment, as its author wrote it."""
    inner = env.unwrapped
    return inner.innermost if isinstance(inner, OldEnv) else inner


def registered(name: str) -> Any:
    """The spec of this id in gym's registry, if gym has been imported and has it."""
    module = sys.modules.get("gym.envs.registration")
    registry = getattr(module, "registry", {})
    return getattr(registry, "env_specs", registry).get(name)


def from_spec(spec: Any, options: Mapping[str, Any]) -> Env:
    """Made without `gym.make`, whose checks fail on later versions of NumPy."""
    creator = spec.entry_point
    if isinstance(creator, str):
        creator = load_env_creator(creator)
    given = {**(getattr(spec, "kwargs", None) or getattr(spec, "_kwargs", {})), **options}
    render_mode = given.get("render_mode")
    if "render_mode" not in checks.keywords_of(creator):
        given.pop("render_mode", None)
    env = converted(creator(**given))
    vars(env.unwrapped).update(title=spec.id, render_mode=render_mode)
    if isinstance(spec, EnvSpec):
        env.unwrapped.spec = spec
    return TimeLimit(env, spec.max_episode_steps) if spec.max_episode_steps else env


class OldEnv(gymnasium.Env[Any, Any]):
    """Calls `old` as it expects to be called. What that returns is left for the `Adapter` to read."""

    def __init__(self, old: Any) -> None:
        self.old = old
        _make_generators_copyable()
        self.title = getattr(getattr(old, "spec", None), "id", None) or type(self.innermost).__name__
        self.observation_space = _space(old.observation_space)
        self.action_space = _space(old.action_space)
        self.render_mode = getattr(old, "render_mode", None)
        metadata = dict(getattr(old, "metadata", None) or {})
        self.metadata = metadata | {"render_modes": metadata.get("render.modes") or metadata.get("render_modes", [])}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        given: dict[str, Any] = {}
        if options is not None and takes(self.old.reset, "options"):
            given["options"] = options
        # A wrapper of gym's takes anything, and passes it on.
        if seed is not None and takes(self.old.reset, "seed") and takes(self.innermost.reset, "seed"):
            given["seed"] = seed
        elif seed is not None:
            self._seed(seed)
        return self.old.reset(**given)

    def step(self, action: Action) -> Any:
        return self.old.step(action)

    def render(self) -> Any:
        if "mode" in checks.keywords_of(self.innermost.render):
            return self.old.render(mode=self.render_mode)
        self.innermost.render_mode = self.render_mode
        return self.old.render()

    def close(self) -> None:
        if hasattr(self.old, "close"):
            self.old.close()

    @property
    def state(self) -> Any:
        return self.innermost.state

    @state.setter
    def state(self, value: Any) -> None:
        self.innermost.state = value

    def __getattr__(self, name: str) -> Any:
        """Its table, masks and offers."""
        if name.startswith("_") or name == "old":
            raise AttributeError(name)
        return getattr(self.old, name)

    @property
    def innermost(self) -> Any:
        return getattr(self.old, "unwrapped", self.old)

    def _seed(self, seed: int) -> None:
        """With no seed in `reset`, it draws from a generator that `seed()` sets, or else from the global ones."""
        generators.seed(seed)
        with contextlib.suppress(AttributeError):
            if isinstance(self.innermost.np_random, np.random.Generator):
                self.innermost.np_random.bit_generator.state = np.random.PCG64(seed).state
        method = getattr(self.old, "seed", None)
        if callable(method):
            with warnings.catch_warnings(action="ignore"):  # Later versions of gym deprecate it.
                method(seed)


def takes(function: Any, keyword: str) -> bool:
    return keyword in checks.keywords_of(function) or checks.takes_anything(function)


def _bookkeeping() -> tuple[type, ...]:
    """The wrappers that `gym.make` adds."""
    places = (("time_limit", "TimeLimit"), ("order_enforcing", "OrderEnforcing"), ("env_checker", "PassiveEnvChecker"))
    return imported(tuple((f"gym.wrappers.{module}", name) for module, name in places))


def _make_generators_copyable() -> None:
    """Some versions of gym have a generator of their own, which later versions of NumPy cannot copy."""
    for kind in imported((("gym.utils.seeding", "RandomNumberGenerator"),)):
        if kind is not np.random.Generator:
            copyreg.pickle(kind, _generator_parts)


def _generator_parts(generator: Any) -> tuple[Any, ...]:
    return type(generator), (generator.bit_generator,)


def _space(old: Any) -> spaces.Space[Any]:
    """Gymnasium's space for one of gym's, known by what it holds."""
    if isinstance(old, spaces.Space):
        return old
    parts = getattr(old, "spaces", None)
    if isinstance(parts, Mapping):
        return spaces.Dict([(name, _space(part)) for name, part in parts.items()])
    if parts is not None:
        return spaces.Tuple(map(_space, parts))
    if hasattr(old, "low"):
        return spaces.Box(old.low, old.high, old.shape, old.dtype)
    if hasattr(old, "nvec"):
        return spaces.MultiDiscrete(old.nvec)
    if hasattr(old, "n") and getattr(old, "shape", None):
        return spaces.MultiBinary(old.n)
    if hasattr(old, "n"):
        return spaces.Discrete(old.n, start=getattr(old, "start", 0))
    raise InputError(f"The space {old!r} has no counterpart in Gymnasium. Use one of gymnasium.spaces.")
