"""The picture that somebody else's environment renders."""

import contextlib
import warnings
from collections.abc import Callable

import numpy as np
import pygame

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.window import surface_of
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.native.base import NativeEnv
from rltoolkit.envs.wrappers import Env

_MODE = "rgb_array"
_WHITE = 255
# In a picture that is enlarged this many times each pixel is a cell, which smoothing would blur.
_COARSE_ZOOM = 4
# Bytes of earlier pictures.
_ROOM = 100e6
_NOT_KEPT = "Its picture is not kept this far back."
# Once MuJoCo has failed to find OpenGL, a second try aborts the process, in whichever world. So its error is kept.
_opengl_errors: list[Exception] = []


class OwnPicture:
    """The latest picture of a run's world. `exists` turns false once the world fails to give one."""

    def __init__(self, run: Run, first: Callable[[], pygame.Surface | None] = lambda: None) -> None:
        """What `first` gives stands in until an episode has begun."""
        self._run = run
        self.exists = has_picture(run.env.unwrapped)
        self._picture: pygame.Surface | None = None
        self._first = first
        self._kept: dict[int, pygame.Surface] = {}
        self._scaled: pygame.Surface | None = None

    def draw(self, surface: pygame.Surface, area: pygame.Rect) -> None:
        """As large as fits in the middle of `area`."""
        run = self._run
        if run.episode.steps and not run.busy and not run.rewound and run.version not in self._kept:
            self._keep(of(run.env.unwrapped))
        picture = next((self._kept[version] for version in reversed(self._kept) if version <= run.version), None)
        if picture is None and self.exists and not (run.rewound and run.episode.steps):
            picture = self._first()
        if picture is not self._picture:
            self._picture = picture
            self._scaled = None
        if self._picture is None:
            if run.rewound and run.episode.steps:
                lettering.text(surface, _NOT_KEPT, lettering.LARGE, style.MUTED, width=area.width, center=area.center)
            return
        place = self._picture.get_rect().fit(area)
        if self._scaled is None or self._scaled.get_size() != place.size:
            is_coarse = place.width >= _COARSE_ZOOM * self._picture.get_width()
            scale = pygame.transform.scale if is_coarse else pygame.transform.smoothscale
            self._scaled = scale(self._picture, place.size)
        surface.blit(self._scaled, place)

    def _keep(self, picture: pygame.Surface | None) -> None:
        """The world draws only its present state, so the latest pictures are kept for stepping back."""
        self.exists = picture is not None
        if picture is None:
            self._kept.clear()
            return
        self._kept[self._run.version] = picture
        if (len(self._kept) - 1) * picture.get_pitch() * picture.get_height() > _ROOM:
            del self._kept[next(iter(self._kept))]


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


def has_picture(world: Env) -> bool:
    """A model's environment always renders, but without a `draw` it shows less than the tiles and traces here do."""
    if not isinstance(world, NativeEnv):
        return "rgb_array" in world.metadata.get("render_modes", ())
    return any(getattr(owner, "draw", None) for owner in (world, capabilities.simulator(world)))


def _frame(world: Env) -> object:
    """Its own code may fail in any way, for want of a library or a display. The run can be shown without it."""
    try:
        if hasattr(world, "mujoco_renderer"):
            return _through_opengl(world)
        with contextlib.suppress(Exception):
            return world.render()
        with contextlib.suppress(Exception):  # Even if it has a render mode: that may have been set after it was made.
            _prepare(world)
        return world.render()
    except Exception as error:
        words = f"{wrappers.name_of(world)} could not draw itself ({type(error).__name__}: {error})."
        warnings.warn(f"{words} Its observations are shown instead.", ToolkitWarning, stacklevel=1)
        return None


def _through_opengl(world: Env) -> object:
    if not _opengl_errors:
        try:
            return world.render()
        except Exception as error:
            _opengl_errors.append(error)
    raise RuntimeError(f"{_opengl_errors[0]}. With no display, set MUJOCO_GL to egl or osmesa")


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
