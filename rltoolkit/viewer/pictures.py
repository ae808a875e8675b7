"""The picture that somebody else's environment renders."""

import contextlib
import warnings

import numpy as np
import pygame

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.drawing.window import surface_of
from rltoolkit.envs import wrappers
from rltoolkit.envs.wrappers import Env

_MODE = "rgb_array"
_WHITE = 255


def of(world: Env) -> pygame.Surface | None:
    """What an unwrapped environment looks like now, whatever its render mode. None if it gives no picture."""
    mode = world.render_mode
    world.render_mode = _MODE
    try:
        frame = _frame(world)
    finally:
        world.render_mode = mode
    if not isinstance(frame, np.ndarray):
        return None
    without_alpha = np.atleast_3d(_as_bytes(frame))[..., :3]
    height, width, _ = without_alpha.shape
    return surface_of(np.broadcast_to(without_alpha, (height, width, 3)).copy())  # Grey fills all three channels.


def _frame(world: Env) -> object:
    """Its own code may fail in any way, for want of a library or a display. The run can be shown without it."""
    with contextlib.suppress(Exception):
        return world.render()
    with contextlib.suppress(Exception):  # Even if it has a render mode: that may have been set after it was made.
        _prepare(world)
    try:
        return world.render()
    except Exception as error:
        words = f"{wrappers.name_of(world)} could not draw itself ({type(error).__name__}: {error})."
        warnings.warn(f"{words} Its observations are shown instead.", ToolkitWarning, stacklevel=1)
        return None


def _prepare(world: Env) -> None:
    """Give it whatever its constructor makes only when it has a render mode, from a twin that was given one."""
    arguments = {name: vars(world)[name] for name in checks.keywords_of(type(world)) if name in vars(world)}
    if world.spec is not None:
        arguments |= world.spec.kwargs
    twin = type(world)(**arguments | {"render_mode": _MODE})
    vars(world).update({name: value for name, value in vars(twin).items() if vars(world).get(name) is None})


def _as_bytes(frame: Array) -> Array:
    """Some give shares of full brightness, and not whole numbers up to 255."""
    if frame.dtype.kind in "fb" and frame.max() <= 1:
        frame = frame * _WHITE
    return np.asarray(frame.clip(0, _WHITE), np.uint8)
