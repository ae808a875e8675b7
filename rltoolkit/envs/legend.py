"""What charts call a continuous world's coordinates and actions."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.envs import registry
from rltoolkit.envs.wrappers import Env


@dataclass(frozen=True)
class Legend:
    """An environment offers one by a method `legend()`. Whatever is left out is worked out.

    Attributes:
        coordinates: A name for each coordinate of the state, with any unit in brackets: "speed (m/s)".
        actions: A name for each action of a Discrete space, or for each axis of a Box.
        axes: The coordinates to chart until the user chooses others, by name or number.
        limits: `(low, high)` of the states worth charting, where those are not the state's bounds.
    """

    coordinates: Sequence[str] = ()
    actions: Sequence[str] = ()
    axes: Sequence[str | int] = ()
    limits: tuple[ArrayLike, ArrayLike] | None = None


def legend_of(inner: Env) -> Legend:
    """An unwrapped environment's own, or the one that we keep for Gymnasium's, or an empty one."""
    offer = getattr(inner, "legend", None) or registry.stock_facts(inner).legend
    # Somebody else's environment may have something of this name for another purpose.
    if callable(offer) and not checks.needs_arguments(offer):
        offered = offer()
        if isinstance(offered, Legend):
            return offered
    return Legend()
