"""`watch` and `show`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Number
from pathlib import Path

import numpy as np
from PIL import Image

from rltoolkit.agents import catalog
from rltoolkit.core import checks, generators
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import window
from rltoolkit.drawing.run import HISTORY
from rltoolkit.drawing.view import GivenAxes
from rltoolkit.envs.loading import as_drawable_env
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import output
from rltoolkit.viewer import cards, interaction, notebook, recording, screen
from rltoolkit.viewer.continuous.view import PICTURE, ContinuousView
from rltoolkit.viewer.entrants import Entrant, entrant, is_saved
from rltoolkit.viewer.explaining import still
from rltoolkit.viewer.explaining.subject import Subject
from rltoolkit.viewer.interaction import Opening
from rltoolkit.viewer.offers import world_for
from rltoolkit.viewer.stage import Stage
from rltoolkit.worlds.catalog import TOUR

# Pixels.
_WINDOW = (1120, 700)
_RECORDING = (880, 540)
_STILL = (720, 540)
_LONGEST_SIDE = 8192
# A still picture's text shrinks with its height, but only this far.
_SMALLEST_STILL_UNIT = 0.8
# What `show` may be asked for where a view has only one picture.
_USUAL_LAYERS = ("values", "q-values", "policy", "map")
_USUAL_OPENING = Opening()
_MOST_AGENTS = 8
_RETURNS_LISTED = 10


@dataclass(frozen=True)
class Watched:
    """For each agent, its name and the returns of the episodes that it finished. `path` is the recording, if any."""

    names: tuple[str, ...]
    returns: tuple[tuple[float, ...], ...]
    path: Path | None

    def __repr__(self) -> str:
        lines = []
        for name, returns in zip(self.names, self.returns, strict=True):
            if returns:
                latest = ", ".join(f"{value:.6g}" for value in returns[-_RETURNS_LISTED:])
                lines.append(f"{name}: return {latest}")
        if self.path:
            lines.append(f"Recorded {self.path}")
        return "\n".join(lines)


def watch(
    agent: object,
    env: object,
    *,
    record: str | Path | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
    speed: float = 1.0,
    size: tuple[int, int] | None = None,
    axes: GivenAxes = None,
    at: object = None,
    explain: object = None,
    fullscreen: bool = False,
    paused: bool = False,
    by_hand: bool = False,
    overwrite: bool = False,
    trust: bool = False,
    **options: object,
) -> Watched:
    """Watch an agent in a window, or in a notebook's cell; or `record` it to a .gif, .mp4 or .png.

    Args:
        agent: Anything with `predict`; a saved file; a solution, exact or fitted; a finite world's array; an iterator
            of such things, which is animated; or a name, plug-in or None, which is trained in view with `steps` and
            `options`. A list or tuple puts several side by side, on the same episodes.
        episodes: By default a window goes on until it is closed, and a recording holds one.
        axes: In a continuous world, the two coordinates to chart, or one, by name or number.
        at: Where the other coordinates are held, as a dict or a whole state. By default, where episodes start.
        explain: A state, or a map's (row, column), to which the card of sums is pinned from the start.
        fullscreen, paused, by_hand: How a window opens. By hand, your keys choose the actions from the first step on,
            and a learner learns from them.

    With no display and no `record`, it records rltoolkit-demo.gif.
    """
    opening = Opening(
        checks.flag("fullscreen", fullscreen), checks.flag("paused", paused), checks.flag("by_hand", by_hand)
    )
    with generators.seeded(seed and checks.whole("seed", seed, 0)):
        stage = staged(agent, env, episodes, seed, steps, trust, options, axes=axes, at=at, explain=explain)
        return present([stage], record, speed, size, overwrite, opening)


def show(
    agent: object,
    env: object = None,
    *,
    layer: str | None = None,
    axes: GivenAxes = None,
    at: object = None,
    explain: object = None,
    size: tuple[int, int] = _STILL,
    seed: int = 0,
) -> Image.Image:
    """A picture of what a solution or an agent knows. `layer` is one of the view's layers, and by default its first.

    A solution needs no `env`. `at` chooses a slice of states with many coordinates, as in `rl.plots.values`.
    A continuous world shows its most telling page, over two `axes`, with an episode from `seed`.
    `explain` is a state, or a map's (row, column), whose card is drawn beside the picture.
    """
    size = _checked_size(size)
    unit = max(size[1] / _STILL[1], _SMALLEST_STILL_UNIT)
    world = world_for(agent, env)
    stage = staged(agent, world, 1, seed, steps=None, trust=False, options={}, axes=axes, at=at, explain=explain)
    view = stage.views[0]
    with window.silent_audio():
        try:
            if layer is not None:
                checks.among("layer", [layer], view.layers or _USUAL_LAYERS)
                view.layer = layer
            paint = partial(view.draw, unit=unit)
            if explain is not None:
                paint = partial(still.draw, stage=stage, unit=unit)
            stage.start()
            stage.hurry()
            if isinstance(view, ContinuousView):
                _pose(view, stage)
            elif view.shows_a_state or not view.layers:  # Other layers show the whole world, in no state.
                view.choose(at)  # A still does not follow the episode from slice to slice.
                stage.next_episode()
            return Image.fromarray(window.capture(size, paint))
        finally:
            stage.close()


def play_episode(stage: Stage) -> None:
    """As much of one as a chart holds, so that its start stays in sight."""
    stage.next_episode()
    [lane, *_] = stage.lanes
    while not lane.episode.over and lane.episode.length < HISTORY - 1:
        stage.step()


def _pose(view: ContinuousView, stage: Stage) -> None:
    """For a still, whose charts need a trajectory."""
    view.has_tabs = False
    view.layer = view.layer or view.scene.layer
    if view.shown != PICTURE:
        play_episode(stage)
    elif view.scene.shows_a_state or not view.scene.layers:
        stage.next_episode()


def tour(episodes: int, seed: int) -> list[Stage]:
    """What `rltoolkit demo` shows by itself."""
    return [
        staged(scene.agent, scene.env, episodes, seed, scene.steps, trust=False, options={}, caption=scene.caption)
        for scene in TOUR
    ]


def staged(
    agent: object,
    env: object,
    episodes: int | None,
    seed: int | None,
    steps: int | None,
    trust: bool,
    options: Mapping[str, object],
    caption: str = "",
    axes: GivenAxes = None,
    at: object = None,
    explain: object = None,
) -> Stage:
    """A stage for the arguments of `watch`."""
    world = as_drawable_env(env)
    if seed is None:
        seed = int(np.random.default_rng().integers(2**31))
    seed = checks.whole("seed", seed, 0)
    if episodes is not None:
        episodes = checks.whole("episodes", episodes)
    # A list of numbers, or of lists, is one agent's table.
    if isinstance(agent, list | tuple) and agent and not isinstance(agent[0], Number | list):
        entrants = _side_by_side(agent, world, seed, steps, trust, options)
    else:
        entrants = [entrant(agent, world, seed, steps, trust, options)]
    stage = Stage(entrants, world, seed, episodes, caption)
    for view in stage.views:
        view.choose_axes(axes)
        if at is not None:
            view.choose(at)
    if explain is not None:
        stage.explained = Subject(stage.lanes[0].env).state_of(explain)
    return stage


def present(
    stages: Sequence[Stage],
    record: str | Path | None,
    speed: float,
    size: tuple[int, int] | None,
    overwrite: bool,
    opening: Opening = _USUAL_OPENING,
    to_try: cards.Entries = (),
) -> Watched:
    """Show stages in whichever way suits: a file, a notebook's cell or a window, which ends on commands `to_try`."""
    speed = checks.positive("speed", speed)
    if record is None and not notebook.is_running() and not window.has_display():
        record = output.unused(Path("rltoolkit-demo.gif").absolute())
        print(f"There is no display, so this is being recorded to {record}", file=sys.stderr)
    path = None
    if record is not None:
        path = recording.checked_path(record, overwrite)
    with window.silent_audio():
        try:
            if path is not None:
                recording.record(stages, path, _checked_size(size or _RECORDING), speed)
            elif notebook.is_running():
                notebook.play(stages, _checked_size(size or _RECORDING), speed)
            else:
                interaction.run(stages, _checked_size(size or _WINDOW), speed, opening, to_try)
        finally:
            for stage in stages:
                stage.close()
    lanes = [lane for stage in stages for lane in stage.lanes]
    return Watched(tuple(lane.entry.name for lane in lanes), tuple(tuple(lane.returns) for lane in lanes), path)


def _side_by_side(
    agents: Sequence[object], env: Env, seed: int, steps: int | None, trust: bool, options: Mapping[str, object]
) -> list[Entrant]:
    """Each agent that is to be trained gets those of the options that it takes."""
    if len(agents) > _MOST_AGENTS:
        raise InputError(f"At most {_MOST_AGENTS} agents fit side by side, not {len(agents)}.")
    kinds = [_named_kind(agent) for agent in agents]
    shares = catalog.share_out(dict(options), kinds)
    return [
        entrant(kind or agent, env, seed, steps, trust, share)
        for agent, kind, share in zip(agents, kinds, shares, strict=True)
    ]


def _named_kind(agent: object) -> catalog.Kind | None:
    if catalog.is_algorithm(agent) or (isinstance(agent, str | Path) and not is_saved(agent)):
        return catalog.find(agent)
    return None


def _checked_size(size: tuple[int, int]) -> tuple[int, int]:
    if np.shape(size) != (2,):
        raise InputError(f"size must be (width, height) in pixels, not {size!r}.")
    width, height = size
    return _checked_side(width, screen.SMALLEST_WIDTH), _checked_side(height, screen.SMALLEST_HEIGHT)


def _checked_side(side: int, least: int) -> int:
    return int(checks.number("size", checks.whole("size", side), least, _LONGEST_SIDE))
