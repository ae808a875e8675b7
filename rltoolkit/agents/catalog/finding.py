"""From what a user names to agents, and from the options given to each agent's share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rltoolkit.agents.catalog.kind import Kind
from rltoolkit.agents.catalog.table import KINDS
from rltoolkit.agents.declaring import Options
from rltoolkit.core import checks
from rltoolkit.core.errors import unknown


def find(name: object) -> Kind:
    """A named agent, a Stable-Baselines3 class or its `module:Class`, or a plug-in's file or function."""
    if isinstance(name, Kind):
        return name
    if isinstance(name, str) and name in KINDS:
        return KINDS[name]
    from rltoolkit.agents.catalog import plugin  # It reads answers with the solvers, which a listing need not import.

    if is_algorithm(name):
        return _of_class(name)
    if callable(name):
        return plugin.from_function(name)
    if isinstance(name, str | Path) and Path(name).suffix == ".py":
        return plugin.from_file(Path(name))
    raise unknown("agent", name, KINDS)


def is_algorithm(thing: object) -> bool:
    """Whether this is a Stable-Baselines3 class, or reads as the name of one."""
    from rltoolkit.agents.deep import classes

    return classes.is_class(thing) or classes.is_name(thing)


def _of_class(given: object) -> Kind:
    """It takes the default steps of the nearest named agent that it derives from, or else PPO's."""
    from rltoolkit.agents.deep import algorithms, classes

    owner = given if classes.is_class(given) else classes.named(str(given))
    bases = (base.__name__.lower() for base in owner.__mro__ if classes.package_of(base) in classes.LIBRARIES)
    relative = next((name for name in bases if name in KINDS), "ppo")
    return Kind(
        owner.__name__, "samples", KINDS[relative].steps, algorithms.of_class(owner), "A Stable-Baselines3 class"
    )


def share_out(options: Options, kinds: Sequence[Kind | None]) -> list[dict[str, Any]]:
    """For each agent, those of the options that it has. Each must belong to at least one. None has no options."""
    if not options:
        return [{} for _ in kinds]
    owned = [_option_names(kind, options) for kind in kinds]
    checks.among("option", options, [name for names in owned for name in names])
    return [{name: value for name, value in options.items() if name in names} for names in owned]


def _option_names(kind: Kind | None, given: Options) -> list[str]:
    if kind is None:
        return []
    names = kind.trainer(given).option_names()
    if names is None:
        return list(given)
    return names
