"""rltoolkit check"""

import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rltoolkit.cli import common

if TYPE_CHECKING:
    from rltoolkit.envs.wrappers import Env

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
# The share of the time that the tests may take. The rest, and whatever they leave, is for finding the agents that fit.
_TESTING_SHARE = 0.8


def check(
    env: common.EnvName,
    seconds: Annotated[float, typer.Option(help="The time budget. A test that overruns it is cut short.")] = 30.0,
    settings: common.Settings = None,
    as_json: common.Json = False,
) -> None:
    """Test an environment, and list the agents that fit it. Exits with 1 if it has a problem."""
    import rltoolkit as rl
    from rltoolkit.core import checks
    from rltoolkit.envs.loading import as_env

    with common.answering(as_json) as answer:
        checks.positive("--seconds", seconds)
        world = as_env(env, **common.options(settings))
        deadline = time.monotonic() + seconds
        findings = rl.check(world, seconds=_TESTING_SHARE * seconds, on_stage=lambda name: common.tell(f"{name}..."))
        for finding in findings:
            typer.echo(typer.style(finding.level.ljust(9), fg=_COLOURS[finding.level]) + finding.text)
        sound = all(finding.level != "problem" for finding in findings)
        try:
            answer.update(_agents(world, deadline))
        except Exception:
            if sound:
                raise
            answer.update(agents=[], default=None)  # It is too broken to say, and the findings give the cause.
        answer.update(ok=sound, findings=[vars(finding) for finding in findings])
    if not sound:
        raise typer.Exit(1)


def _agents(world: "Env", deadline: float) -> dict[str, Any]:
    """Prints the agents that fit and the default, or with too little time those that are sure to fit."""
    from rltoolkit.agents import catalog
    from rltoolkit.agents.catalog.kind import sure_to_fit
    from rltoolkit.envs.door import entry
    from rltoolkit.envs.door.adapter import OutOfTime

    try:
        with entry.until(world, deadline):
            fitting = catalog.fitting(world)
            best, reason = catalog.choose(world)
    except OutOfTime:
        fitting = sure_to_fit(world)
        print(f"\nAgents that fit: {', '.join(fitting)}\nThere was no time to try the planners. Raise --seconds.")
        return {"agents": fitting, "default": None}
    print(f"\nAgents that fit: {', '.join(fitting)}\nThe default is {best}: {reason}.")
    return {"agents": fitting, "default": best}
