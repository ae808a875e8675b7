"""rltoolkit demo"""

from pathlib import Path
from typing import Annotated

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import InputError


def demo(
    env: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help=common.ENV_HELP + " With none, a short tour.")
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="A name, a plug-in or a saved file. Repeat it to compare.")
    ] = None,
    record: Annotated[Path | None, typer.Option(help="Write a .gif, .mp4 or .png instead of opening a window.")] = None,
    episodes: Annotated[
        int | None, typer.Option(help="Stop after this many. By default: until closed, or 1 in a recording.")
    ] = None,
    steps: common.Steps = None,
    speed: Annotated[float, typer.Option(help="How many times faster than usual to play.")] = 1.0,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size in pixels.")] = None,
    fullscreen: Annotated[bool, typer.Option("--fullscreen", help="Fill the screen. F11 switches.")] = False,
    paused: Annotated[
        bool, typer.Option("--paused", help="Wait before the first step: N takes one, Space runs.")
    ] = False,
    by_hand: Annotated[
        bool, typer.Option("--by-hand", help="Choose the actions with your keys. A learner learns from them.")
    ] = False,
    axes: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The coordinates to chart, by name or number.")
    ] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Where to hold another coordinate. Repeatable.")
    ] = None,
    explain: Annotated[
        str | None, typer.Option(metavar="STATE", help="Show this state's sums: its label, or ROW,COLUMN on a map.")
    ] = None,
    settings: common.Settings = None,
    params: common.Params = None,
    seed: Annotated[int, typer.Option(help="Picks the episodes, and what is random in training.")] = 0,
    trust: Annotated[bool, typer.Option("--trust", help="Open a saved agent that holds pickled code.")] = False,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Watch an agent learn and act."""
    from rltoolkit.envs.loading import as_drawable_env
    from rltoolkit.viewer.interaction import Opening
    from rltoolkit.viewer.watching import present, staged, tour
    from rltoolkit.worlds.catalog import AFTER_THE_TOUR

    with common.answering(as_json) as answer, common.seeded(seed):
        is_tour = env is None and not agent
        to_try = AFTER_THE_TOUR if is_tour else ()
        if is_tour:
            if settings or params or axes or at or explain or steps is not None:
                raise InputError(
                    "The tour takes no --set, --param or --steps, and no --axes, --at or --explain. "
                    "Name an environment: rltoolkit demo gridworld ..."
                )
            stages = tour(episodes or 1, seed)
        else:
            world = as_drawable_env(env or "gridworld", **common.options(settings))
            agents = agent or [common.chosen_agent(world)]
            held = common.options(at) or None
            state = explain and common.literal(explain)
            options = common.options(params)
            stages = [staged(agents, world, episodes, seed, steps, trust, options, axes=axes, at=held, explain=state)]
        pixels = common.literal(size.lower().replace("x", ",")) if size else None
        watched = present(stages, record, speed, pixels, overwrite, Opening(fullscreen, paused, by_hand), to_try)
        if repr(watched):
            print(watched)
        if to_try:
            print("\nNow try:")
            for command, meaning in to_try:
                print(f"  # {meaning}\n  {command}")
        answer.update(agents=watched.names, returns=watched.returns, path=watched.path)
