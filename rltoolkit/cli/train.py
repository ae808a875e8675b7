"""rltoolkit train"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rltoolkit.cli import common


def train(
    env: common.EnvName,
    out: Annotated[Path, typer.Option(help="The file to save the agent in, such as agent.rlt.")],
    agent: Annotated[str | None, typer.Option(help="A name or a plug-in. By default, the best that fits.")] = None,
    steps: common.Steps = None,
    episodes: Annotated[int, typer.Option(min=0, help="Episodes to score the trained agent on.")] = 100,
    settings: common.Settings = None,
    params: common.Params = None,
    seed: common.Seed = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Train an agent and save it. Ctrl-C saves it as far as it has got."""
    from rich.console import Console
    from rich.text import Text

    import rltoolkit as rl
    from rltoolkit.files import output

    with common.answering(as_json) as answer:
        path, world = output.writable(out, overwrite), rl.make(env, **common.options(settings))
        training = rl.train_steps(
            agent or common.chosen_agent(world), world, steps=steps, seed=seed, **common.options(params)
        )
        trained, start = None, time.perf_counter()
        try:
            with Console(file=sys.stderr).status("Training") as status:
                for progress in training:
                    trained = progress.agent
                    status.update(Text(f"Training: {progress.label}"))
        except KeyboardInterrupt:
            if trained is not None:
                trained.save(path := _free(path, overwrite), overwrite=overwrite)
            common.tell(
                "Interrupted before there was an agent to save."
                if trained is None
                else f"Interrupted. Saved the unfinished agent to {path}"
            )
            raise typer.Exit(130) from None
        assert trained is not None
        trained, seconds = replace(trained, finished=True), time.perf_counter() - start
        trained.save(path := _free(path, overwrite), overwrite=overwrite)
        print(
            f"Trained {trained.name} in {seconds:.1f} s, on {trained.env_steps:,} steps of the environment. "
            f"Saved {path}"
        )
        answer.update(
            agent=trained.name,
            path=path,
            env_steps=trained.env_steps,
            simulator_steps=trained.simulator_steps,
            seconds=seconds,
        )
        if episodes:
            print(score := rl.evaluate(trained, world, episodes, seed))
            answer.update(mean_return=score.mean, interval=score.interval)


def _free(path: Path, overwrite: bool) -> Path:
    """If something took the name during training, neither it nor the agent is lost."""
    from rltoolkit.files import output

    return path if overwrite else output.unused(path)
