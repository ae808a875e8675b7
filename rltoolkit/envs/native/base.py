"""What this package's own environments share: the three render modes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium

from rltoolkit.core import checks
from rltoolkit.envs.native.dynamics import Dynamics

if TYPE_CHECKING:
    import pygame

    from rltoolkit.drawing.window import Window

# A user's `draw(surface, state)`.
Draw: TypeAlias = Callable[["pygame.Surface", Any], None]


class NativeEnv(gymnasium.Env[Any, Any]):
    """A subclass says how to `paint` its state, how to put it in words, and how to step many states at once.

    It makes its offers itself, since an offer describes the `reset` and `step` of the class that makes it.

    Attributes:
        samples_its_model: Set by a class whose `reset` and `step` do nothing but sample the model or simulator that
            it offers. That then needs no test, and the fast paths may stand in for both.
        constant_attributes: Those that a copy may share.
    """

    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 4}  # noqa: RUF012
    picture_size = (600, 400)
    samples_its_model = False
    constant_attributes: tuple[str, ...] = ()
    state: Any

    def __init__(self, render_mode: str | None) -> None:
        if render_mode is not None:
            checks.among("render_mode", [render_mode], self.metadata["render_modes"])
        self.render_mode = render_mode
        self._window: Window | None = None

    def paint(self, surface: "pygame.Surface") -> None:
        raise NotImplementedError

    def text(self) -> str:
        raise NotImplementedError

    def vector_dynamics(self) -> Dynamics:
        raise NotImplementedError

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self.render_mode == "ansi":
            return self.text()
        from rltoolkit.drawing import window

        if self.render_mode == "rgb_array":
            return window.capture(self.picture_size, self.paint)
        self._window = self._window or window.Window(self.picture_size)
        self._window.show(self.paint, self.metadata["render_fps"])
        self._window.close_if_asked()
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}
