"""The picture of a continuous world that offers no view."""

import pygame

from rltoolkit.drawing import style
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.view import View
from rltoolkit.viewer.continuous.beginning import Beginning
from rltoolkit.viewer.pictures import OwnPicture


class Rendered(View):
    """What the environment renders, if it does. Until it has been reset, the picture of a `beginning`."""

    def __init__(self, run: Run, beginning: Beginning) -> None:
        super().__init__(run)
        self._beginning = beginning
        self._picture = OwnPicture(run, lambda: beginning.picture)

    @property
    def has_picture(self) -> bool:
        run = self.run
        is_waiting = run.training and not run.episode.steps
        return self._picture.exists and not (is_waiting and self._beginning.picture is None)

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        surface.fill(style.WHITE)
        self._picture.draw(surface, surface.get_rect())
