"""The base of the viewer's pictures. An environment offers its own by a method `view()` that returns a subclass."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
import pygame
from gymnasium import spaces

from rltoolkit.core.arrays import Action
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.run import Run
from rltoolkit.simulation.simulator import action_grid

# One coordinate or two, by name or number.
GivenAxes = str | int | Sequence[str | int] | None

# Steps a second, for an environment that does not say.
_USUAL_RATE = 30
# A person gets the least, the middle and the greatest of a continuous action.
_LEVELS = 3
_DIGITS = 10
_USUAL_ASPECT = 1.4


class Button(NamedTuple):
    """A control. One with no `press` is a label."""

    words: str
    press: Callable[[], object] | None = None
    lit: bool = False


class View:
    """Shows a `run`. A subclass needs only `draw`.

    It may also have static methods `plot_values(ax, world, knowledge)` and `plot_policy(ax, world, knowledge)`, with
    which `rl.plots` draws the unwrapped environment on Matplotlib's axes.

    Attributes:
        keys: For the help: each key, and what it does.
        single_keys: Keys that change the world or write a file. Of views side by side, only the first gets them.
        layers: The names of its pictures, if it has several. `rl.show` sets `layer` to one of them.
        shows_a_state: Whether `rl.show` is to begin an episode although it has layers.
        turn_based: Whether the world waits for the key of a person who plays.
        with_charts: Whether, in a continuous world, the viewer puts its own charts beside this picture.
        rate: Steps a second.
        rect: Where it was last drawn in the window.
    """

    keys: Sequence[tuple[str, str]] = (("← →  or  0-9", "actions, when you play"),)
    single_keys: Collection[int] = ()
    layers: Sequence[str] = ()
    shows_a_state = False
    turn_based = False
    with_charts = True

    def __init__(self, run: Run) -> None:
        self.run = run
        self.layer = next(iter(self.layers), None)
        self.rate: float = run.env.metadata.get("render_fps") or _USUAL_RATE
        self.rect = pygame.Rect()

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        """Paint the whole surface. Multiply lengths by `unit`, and they grow with the window."""
        raise NotImplementedError

    @property
    def aspect(self) -> float:
        """The width over the height of what it draws, by which agents side by side are put in rows and columns."""
        return _USUAL_ASPECT

    def own_range(self) -> tuple[float, float] | None:
        """The least and the greatest value that it colours, if any. Side by side, `run.value_range` holds them all."""
        return self.run.knowledge.value_range

    def handle(self, event: pygame.Event) -> None:
        """A key, or the mouse in this view's own coordinates. The user is shown any `InputError`."""

    def choose(self, at: object) -> None:
        """Show the slice of the states that `rl.show(at=...)` asks for. None asks for the usual one."""
        if at is not None:
            raise InputError("`at` chooses among slices, and this world's view has none.")

    def choose_axes(self, axes: GivenAxes) -> None:
        """Chart the coordinates that `rl.show(axes=...)` asks for. None asks for the usual ones."""
        if axes is not None:
            raise InputError("`axes` chooses among coordinates, and this world's view charts none.")

    def close(self) -> None:
        """Let go of whatever it holds, when the show is over."""

    def state_at(self, pixel: tuple[float, float]) -> int | None:
        """The number of the finite state that was last drawn at this place in the view, if any."""
        return None

    def place_of(self, state: int) -> pygame.Rect | None:
        """Where in the view a finite state was last drawn. None if it is out of sight."""
        return None

    def reveal(self, state: int) -> None:
        """Bring a finite state into sight, in a view that shows only some at a time."""

    def buttons(self) -> list[list[Button]]:
        """Rows of controls for the panel."""
        return []

    def facts(self) -> list[tuple[str, str]]:
        """Titles and values for the panel."""
        return []

    def action_for(self, key: int) -> Action | None:
        """The action that a person asks for with this key, if any."""
        actions = self._ordered_actions()
        if not actions:
            return None
        by_digit = {pygame.K_0 + digit: action for digit, action in enumerate(actions[:_DIGITS])}
        by_arrow = {pygame.K_LEFT: actions[0], pygame.K_RIGHT: actions[-1]}
        return (by_digit | by_arrow).get(key)

    def idle_action(self) -> Action | None:
        """What a person does by holding no key: the middle action or, with no middle, the two ends in turn."""
        actions = self._ordered_actions()
        if not actions:
            return None
        if len(actions) % 2:
            return actions[len(actions) // 2]
        if self.run.episode.length % 2:
            return actions[-1]
        return actions[0]

    def _ordered_actions(self) -> list[Action]:
        """From the least to the greatest. There are none if the space cannot be listed."""
        space = self.run.env.action_space
        try:
            actions = action_grid(space, _LEVELS)
        except InputError:
            return []
        if isinstance(space, spaces.Discrete):
            return list(actions.tolist())
        return list(np.unique(actions, axis=0).astype(space.dtype))
