"""The tables of worlds, which worlds/catalog.py fills when the package is imported.

They say where things are, as "module:name" within the package, and nothing is imported until it is needed.
"""

import functools
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

if TYPE_CHECKING:
    from rltoolkit.envs.arrangement import Arrangement
    from rltoolkit.envs.capabilities import TextMap, TunedSettings
    from rltoolkit.envs.framing import Framing
    from rltoolkit.envs.settable import StateAccess
    from rltoolkit.mdp.titles import Titles

# The Gymnasium id of whatever `to_env` makes.
MODEL = "rltoolkit/Model-v0"


@dataclass(frozen=True)
class World:
    """A built-in name.

    Attributes:
        summary: One line, for `rltoolkit list`.
        maker: Where a function or class is that takes the options, and gives an environment, an MDP or a Simulator.
            It may also give a `loading.Description`. Or else it is a Gymnasium id.
    """

    summary: str
    maker: str


@dataclass(frozen=True)
class StockFacts:
    """What we know of one of Gymnasium's own environments, which cannot make offers itself.

    Attributes:
        table_is_true: `P` and `initial_state_distrib` say all that `step` and `reset` do.
        safe_to_copy: Shallow copies play apart from each other, and their observations stack into an array.
        constant_attributes: Those that a copy may share.
        finish_copy: `(original, copy)` gives the copy whatever a deep copy loses.
        drop_surfaces: Takes its surfaces from it, so that closing it leaves pygame running.
        framing, state_access, text_map, titles: The offers that it would make.
        tuned_settings: Gives those that suit it under the wrappers that it is given in.
        arrangement: Where its states lie, if a `text_map` cannot say.
    """

    table_is_true: bool = False
    safe_to_copy: bool = False
    constant_attributes: tuple[str, ...] = ()
    finish_copy: Callable[[Any, Any], None] | None = None
    drop_surfaces: Callable[[Any], None] | None = None
    framing: "Framing | None" = None
    state_access: "Callable[[], StateAccess] | None" = None
    text_map: "Callable[[], TextMap] | None" = None
    tuned_settings: "Callable[[gymnasium.Env[Any, Any]], TunedSettings | None] | None" = None
    titles: "Titles | None" = None
    arrangement: "Callable[[], Arrangement] | None" = None


WORLDS: dict[str, World] = {}
# A file's ending -> `read(path, text, **options)`. The reader under ANY_TEXT gets any other text that is no table.
READERS: dict[str, str] = {}
ANY_TEXT = "*"
# A file's ending -> `companion(path)`, which gives the other file that such a world is read from, or None.
COMPANIONS: dict[str, str] = {}
# A package of environments -> a mapping from its classes to `facts(env) -> StockFacts`.
STOCK: dict[str, str] = {}


@functools.cache
def resolve(place: str) -> Any:
    """The thing at "module:name" within the package."""
    return pkgutil.resolve_name(f"rltoolkit.{place}")


def register_id(name: str, maker: str, max_episode_steps: int | None = None, threshold: float | None = None) -> None:
    """Give Gymnasium an id for an environment of ours, singly and as a vector.

    The module of `maker` also defines `vector_env`, which `native.vector.entry_point` makes.
    """
    module, _, _ = maker.partition(":")
    # Ours check their own actions and order of calls, so they need none of Gymnasium's slower guards.
    gymnasium.registry[name] = EnvSpec(
        name,
        f"rltoolkit.{maker}",
        vector_entry_point=f"rltoolkit.{module}:vector_env",
        max_episode_steps=max_episode_steps,
        reward_threshold=threshold,
        order_enforce=False,
        disable_env_checker=True,
    )


def stock_facts(inner: gymnasium.Env[Any, Any]) -> StockFacts:
    """The facts of an unwrapped environment's class or, failing that, of its nearest base class that has some."""
    known = _stock_classes()
    for owner in type(inner).__mro__:
        if owner in known:
            return known[owner](inner)
    return StockFacts()


def is_stock(inner: gymnasium.Env[Any, Any]) -> bool:
    """Whether there are facts of its very class."""
    return type(inner) in _stock_classes()


def _stock_classes() -> Mapping[type, Callable[[Any], StockFacts]]:
    """A package that nobody has imported has no environments yet, so it is left alone."""
    known: dict[type, Callable[[Any], StockFacts]] = {}
    for package, place in STOCK.items():
        if package in sys.modules:
            known.update(resolve(place))
    return known
