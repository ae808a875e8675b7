"""`watch` and `show`."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rltoolkit.agents import catalog
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.drawing import window
from rltoolkit.envs.loading import as_env
from rltoolkit.files import output
from rltoolkit.viewer import interaction, recording
from rltoolkit.viewer.lane import entrant, is_saved
from rltoolkit.viewer.stage import Stage
from rltoolkit.worlds.grid.view import GridView

_WINDOW, _RECORDING = (1120, 700), (880, 540)
_TOUR = (
    ("gridworld", "value-iteration", None, "Values spread from the exits, and the robot follows them"),
    ("inverted-pendulum", "learned-linear", 100, "It falls a few times, learns a simulator from that, and balances"),
)


@dataclass(frozen=True)
class Watched:
    """For each agent, its name and the returns of the episodes that it finished. `path` is the recording, if any."""

    names: tuple[str, ...]
    returns: tuple[tuple[float, ...], ...]
    path: Path | None

    def __repr__(self) -> str:
        scores = (
            f"{name}: return {', '.join(f'{value:.6g}' for value in returns[-10:])}"
            for name, returns in zip(self.names, self.returns, strict=True)
            if returns
        )
        return "\n".join([*scores, *[f"Recorded {self.path}"] * bool(self.path)])


def watch(
    agent: Any,
    env: Any,
    *,
    record: str | Path | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
    speed: float = 1.0,
    size: tuple[int, int] | None = None,
    overwrite: bool = False,
    trust: bool = False,
    **options: Any,
) -> Watched:
    """Watch an agent in a window, or in a notebook's cell; or `record` it to a .gif, .mp4 or .png.

    Args:
        agent: Anything with `predict`; a saved file; a finite world's solution or array; an iterator of such things,
            which is animated; or a name, plug-in or None, which is trained in view with `steps` and `options`. A
            list or tuple puts several side by side, on the same episodes.
        episodes: By default a window goes on until it is closed, and a recording holds one.

    With no display and no `record`, it records rltoolkit-demo.gif.
    """
    return present([staged(agent, env, episodes, seed, steps, trust, options)], record, speed, size, overwrite)


def show(
    agent: Any, env: Any, *, layer: str = "values", size: tuple[int, int] = (720, 540), seed: int = 0
) -> Image.Image:
    """A picture of what a solution or an agent knows. For a grid, `layer` is values, q-values, policy or map."""
    checks.among("layer", [layer], ("values", "q-values", "policy", "map"))
    stage = staged(agent, env, 1, seed, None, False, {})
    try:
        stage.start()
        stage.hurry()
        if isinstance(view := stage.views[0], GridView):
            view.layer = layer.capitalize()
        else:
            stage.next_episode()
        return Image.fromarray(window.capture(_checked_size(size), partial(view.draw, unit=max(size[1] / 540, 0.8))))
    finally:
        stage.close()


def tour(episodes: int, seed: int) -> list[Stage]:
    """What `rltoolkit demo` shows by itself."""
    return [staged(agent, env, episodes, seed, steps, False, {}, caption) for env, agent, steps, caption in _TOUR]


def staged(
    agent: Any,
    env: Any,
    episodes: int | None,
    seed: int | None,
    steps: int | None,
    trust: bool,
    options: dict[str, Any],
    caption: str = "",
) -> Stage:
    env, seed = (
        as_env(env),
        int(np.random.default_rng().integers(2**31)) if seed is None else checks.whole("seed", seed, 0),
    )
    several = isinstance(agent, list | tuple) and len(agent) > 0 and not isinstance(agent[0], Number | list)
    agents = list(agent) if several else [agent]
    if len(agents) > 8:
        raise InputError(f"At most 8 agents fit side by side, not {len(agents)}.")
    named = [catalog.find(item) if isinstance(item, str | Path) and not is_saved(item) else None for item in agents]
    shares = catalog.share_out(options, named) if several else [options]
    entrants = [
        entrant(kind or item, env, seed, steps, trust, share)
        for item, kind, share in zip(agents, named, shares, strict=True)
    ]
    return Stage(entrants, env, seed, None if episodes is None else checks.whole("episodes", episodes), caption)


def present(
    stages: Sequence[Stage], record: str | Path | None, speed: float, size: tuple[int, int] | None, overwrite: bool
) -> Watched:
    """Show stages in whichever way suits: a file, a notebook's cell or a window."""
    speed, inline = checks.positive("speed", speed), record is None and _in_notebook()
    if record is None and not inline and not window.has_display():
        record = output.unused(Path("rltoolkit-demo.gif").absolute())
        print(f"There is no display, so this is being recorded to {record}", file=sys.stderr)
    path = None if record is None else recording.checked_path(record, overwrite)
    try:
        if path is None and not inline:
            interaction.run(stages, _checked_size(size or _WINDOW), speed)
        else:
            for stage in stages:
                stage.episodes = stage.episodes or 1
            film = partial(recording.record, stages, size=_checked_size(size or _RECORDING), speed=speed)
            film(path) if path else _play_inline(film)
    finally:
        for stage in stages:
            stage.close()
    lanes = [lane for stage in stages for lane in stage.lanes]
    return Watched(tuple(lane.entry.name for lane in lanes), tuple(tuple(lane.returns) for lane in lanes), path)


def _checked_size(size: Any) -> tuple[int, int]:
    if np.shape(size) != (2,):
        raise InputError(f"size must be (width, height) in pixels, not {size!r}.")
    width, height = (
        int(checks.number("size", checks.whole("size", side), least, 8192))
        for side, least in zip(size, (420, 300), strict=True)
    )
    return width, height


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _play_inline(film: Any) -> None:
    from IPython import display

    with tempfile.TemporaryDirectory() as folder:
        film(path := Path(folder) / "watch.gif")
        display.display(display.Image(path.read_bytes(), format="gif"))
