"""Which part of a continuous world's states its charts show at first."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from rltoolkit.envs import registry
from rltoolkit.envs.wrappers import Env


@dataclass(frozen=True)
class Framing:
    """One of our environments offers it by a method `chart_framing()`.

    Attributes:
        axes: The numbers of the coordinates to chart until the user chooses others.
        limits: `(low, high)` of the states worth charting. Where one is infinite, the state's bound is used.
    """

    axes: Sequence[int] = ()
    limits: tuple[ArrayLike, ArrayLike] | None = None


def framing_of(inner: Env) -> Framing:
    """An unwrapped environment's own, or the one that we keep for Gymnasium's, or an empty one."""
    offer = getattr(inner, "chart_framing", None)
    if callable(offer):
        offered: Framing = offer()
        return offered
    return registry.stock_facts(inner).framing or Framing()
