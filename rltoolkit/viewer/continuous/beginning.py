"""How a world's episodes begin, found on a copy: there is then something to show while a planner takes no steps."""

import contextlib
import warnings
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core import generators
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import window
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.episodes import kept
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer import pictures
from rltoolkit.viewer.continuous.coordinates import Coordinates

# Enough to tell a coordinate that starts about 0 from one that does not.
_RESETS = 8


class Beginning(NamedTuple):
    """Some (n, d) first states, and the picture of the last. A world that cannot be copied has neither."""

    states: Floats
    picture: pygame.Surface | None = None


def beginning_of(env: Env, coordinates: Coordinates, with_picture: bool) -> Beginning:
    resets = _RESETS if coordinates.can_be_sliced else 1
    with generators.seeded(0), window.silent_audio(), contextlib.suppress(InputError):
        twin = wrappers.private_copy(env)
        try:
            states = coordinates.states([kept(twin.reset(seed=seed)[0]) for seed in range(resets)])
            if not (with_picture and pictures.has_picture(twin.unwrapped)):
                return Beginning(states)
            with warnings.catch_warnings(action="ignore"):  # If it cannot draw, the world itself will say so.
                return Beginning(states, pictures.of(twin.unwrapped))
        finally:
            wrappers.close(twin)
    return Beginning(np.empty((0, len(coordinates))))
