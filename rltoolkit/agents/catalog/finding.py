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
    """A named agent, a plug-in file, or a function like a plug-in's `train`."""
    if isinstance(name, Kind):
        return name
    if isinstance(name, str) and name in KINDS:
        return KINDS[name]
    from rltoolkit.agents.catalog import plugin  # It reads answers with the solvers, which a listing need not import.

    if callable(name):
        return plugin.from_function(name)
    if isinstance(name, str | Path) and Path(name).suffix == ".py":
        return plugin.from_file(Path(name))
    raise unknown("agent", name, KINDS)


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
