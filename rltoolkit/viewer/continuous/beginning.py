"""How a world's episodes begin, found on a copy: there is then something to show while a planner takes no steps."""

import contextlib
import warnings
from functools import cached_property

import pygame

from rltoolkit.core import generators
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import window
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import kept
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer import pictures
from rltoolkit.viewer.continuous.coordinates import Coordinates

# Enough to tell a coordinate that starts about 0 from one that does not.
_RESETS = 8


class Beginning:
    """Some (n, d) first `states`, and the `picture` of the last: seed 0's. A world with no copy has neither."""

    def __init__(self, env: Env, coordinates: Coordinates) -> None:
        self.states = coordinates.states([])
        self._twin: Env | None = None
        resets = _RESETS if coordinates.can_be_sliced else 1
        with generators.seeded(0), window.silent_audio(), contextlib.suppress(InputError):
            twin = wrappers.private_copy(env)
            self.states = coordinates.states([kept(twin.reset(seed=seed)[0]) for seed in reversed(range(resets))])
            self._twin = twin

    @cached_property
    def picture(self) -> pygame.Surface | None:
        """Rendered only if it is wanted, since some worlds need a display for that."""
        if self._twin is None:
            return None
        with warnings.catch_warnings(action="ignore"):  # If it cannot draw, the world itself will say so.
            return pictures.of(self._twin.unwrapped)

    def close(self) -> None:
        """Only once the show is over, since many worlds shut pygame down as they close."""
        if self._twin is not None:
            wrappers.close(self._twin)
        self._twin = None
