"""rltoolkit train"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rltoolkit.cli import common

if TYPE_CHECKING:
    from collections.abc import Iterator

    from rltoolkit import Agent, Progress


def train(
    env: common.EnvName,
    out: Annotated[Path, typer.Option(help="The file to save the agent in, such as agent.rlt.")],
    agent: Annotated[str | None, typer.Option(help="A name, plug-in or module:Class. By default, the best.")] = None,
    steps: common.Steps = None,
    episodes: Annotated[int, typer.Option(min=0, help="Episodes to score the trained agent on.")] = 100,
    settings: common.Settings = None,
    params: common.Params = None,
    seed: common.Seed = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Train an agent and save it. Ctrl-C saves it as far as it has got."""
    import rltoolkit as rl
    from rltoolkit.envs.loading import as_env
    from rltoolkit.files import output

    with common.answering(as_json) as answer, common.seeded(seed):
        path = output.writable(out, overwrite)
        world = as_env(env, **common.options(settings))
        name = agent or common.chosen_agent(world)
        training = rl.train_steps(name, world, steps=steps, seed=seed, **common.options(params))
        start = time.perf_counter()
        trained = _run(training, path, overwrite)
        seconds = time.perf_counter() - start
        path = _save(trained, path, overwrite)
        print(
            f"Trained {trained.name} in {seconds:.1f} s, on {trained.env_steps:,} steps of the environment. "
            f"Saved {path}"
        )
        if trained.method:
            print(f"Method: {trained.method}")
        if trained.verdict:
            print(f"Verdict: {trained.verdict}")
        answer.update(agent=trained.name, method=trained.method, verdict=trained.verdict, path=path, seconds=seconds)
        answer.update(env_steps=trained.env_steps, simulator_steps=trained.simulator_steps)
        if episodes:
            score = rl.evaluate(trained, world, episodes, seed)
            print(score)
            answer.update(mean_return=score.mean, interval=score.interval)


def _run(training: "Iterator[Progress]", path: Path, overwrite: bool) -> "Agent":
    """The finished agent. On Ctrl-C, the one so far is saved, and the command exits."""
    from rich.console import Console
    from rich.text import Text

    latest = None
    try:
        with Console(file=sys.stderr).status("Training") as status:
            for progress in training:
                latest = progress.agent
                status.update(Text(f"Training: {progress.label}"))
    except KeyboardInterrupt:
        if latest is None:
            common.tell("Interrupted before there was an agent to save.")
        else:
            common.tell(f"Interrupted. Saved the unfinished agent to {_save(latest, path, overwrite)}")
        raise typer.Exit(common.INTERRUPTED) from None
    assert latest is not None
    return replace(latest, finished=True)


def _save(agent: "Agent", path: Path, overwrite: bool) -> Path:
    """Returns where it went. If something took the name during training, neither it nor the agent is lost."""
    from rltoolkit.files import output

    if not overwrite:
        path = output.unused(path)
    agent.save(path, overwrite=overwrite)
    return path
