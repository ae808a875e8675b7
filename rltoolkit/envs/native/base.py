"""What this package's own environments share: the three render modes."""

from typing import TYPE_CHECKING, Any

import gymnasium

from rltoolkit.core import checks

if TYPE_CHECKING:
    import pygame

    from rltoolkit.drawing.window import Window


class NativeEnv(gymnasium.Env[Any, Any]):
    """A subclass says how to `paint` its state and how to put it in words."""

    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 4}  # noqa: RUF012
    picture_size = (600, 400)

    def __init__(self, render_mode: str | None) -> None:
        if render_mode is not None:
            checks.among("render_mode", [render_mode], self.metadata["render_modes"])
        self.render_mode = render_mode
        self._window: Window | None = None

    def paint(self, surface: "pygame.Surface") -> None:
        raise NotImplementedError

    def text(self) -> str:
        raise NotImplementedError

    def render(self) -> Any:
        if self.render_mode in (None, "ansi"):
            return self.render_mode and self.text()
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


def not_reset() -> Exception:
    return gymnasium.error.ResetNeeded("Call reset() before step().")
