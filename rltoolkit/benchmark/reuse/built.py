"""A digest of the environment that somebody's code builds, whatever it was built from."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from rltoolkit.benchmark.reuse import fingerprints
from rltoolkit.benchmark.reuse.fingerprints import Digester
from rltoolkit.core import generators
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.wrappers import Env

Built = TypeVar("Built")


def seeded(make: Callable[[], Built]) -> Built:
    """What `make` builds, which is the same each time even if it draws from the global generators."""
    with generators.kept():
        generators.seed(0)
        return make()


def state(env: Env, make: Callable[[], Env], digester: Digester) -> dict[str, str]:
    """A digest of each attribute of an environment and its wrappers, which takes in models and closures.

    An attribute that is different in every build, such as the time of day, cannot tell a changed problem from the
    same one, so it is left out. A model or a simulator is the problem itself, and always counts.
    """
    first = _attributes(env, digester)
    if capabilities.is_native(env):
        return first
    twin = seeded(make)
    second = _attributes(twin, Digester(rebuilt=True))
    if twin.unwrapped is not env.unwrapped:
        wrappers.close(twin)
    return {name: value for name, value in first.items() if second.get(name) == value}


def model(env: Env) -> str | None:
    """A digest of the finite model, where that is all there is to the environment."""
    if not capabilities.is_native(env) or capabilities.model(env) is None:
        return None
    return Digester(rebuilt=True).digest([capabilities.model(env), wrappers.time_limit(env)])


def _attributes(env: Env, digester: Digester) -> dict[str, str]:
    if any(isinstance(value, fingerprints.GENERATORS) for value in vars(env.unwrapped).values()):
        # It may have drawn an unseeded start. If it cannot be reset, its runs will say why.
        with generators.kept(), contextlib.suppress(Exception):
            generators.seed(0)
            env.reset(seed=0)
    digests = {}
    for depth, layer in enumerate([*wrappers.layers(env), env.unwrapped]):
        for name, value in {"__class__": type(layer), **fingerprints.attributes(layer)}.items():
            if value is not getattr(layer, "env", layer):
                digests[f"{depth}.{name}"] = digester.digest(value)
    return digests
