"""rltoolkit check"""

import functools
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import InputError

if TYPE_CHECKING:
    from rltoolkit.envs.checking.findings import Finding
    from rltoolkit.envs.wrappers import Env

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
# The share of the time that the tests may take. The rest, and whatever they leave, is for finding the agents that fit.
_TESTING_SHARE = 0.8


def check(
    env: common.EnvName,
    seconds: Annotated[float, typer.Option(help="The time budget. A test that overruns it is cut short.")] = 30.0,
    agent: Annotated[list[str] | None, typer.Option(help="Also check that this agent fits, with its --param.")] = None,
    settings: common.Settings = None,
    params: common.Params = None,
    as_json: common.Json = False,
) -> None:
    """Test an environment, and list the agents that fit it. Exits with 1 if it has a problem."""
    import rltoolkit as rl
    from rltoolkit.core import checks
    from rltoolkit.envs.loading import as_env

    with common.answering(as_json) as answer:
        checks.positive("--seconds", seconds)
        world = as_env(env, **common.options(settings))
        fits = _fits(agent or [], world, common.options(params))
        deadline = time.monotonic() + seconds
        findings = rl.check(world, seconds=_TESTING_SHARE * seconds, on_stage=lambda name: common.tell(f"{name}..."))
        findings = [*findings, *fits]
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


def _fits(names: list[str], world: "Env", params: dict[str, Any]) -> list["Finding"]:
    """For each agent, whether it can be trained there with its share of the options."""
    from rltoolkit.agents import catalog
    from rltoolkit.envs.checking.findings import Finding

    if params and not names:
        raise InputError("--param goes with --agent.")
    kinds = [catalog.find(name) for name in names]
    findings = []
    for kind, options in zip(kinds, catalog.share_out(params, kinds), strict=True):
        refusal = catalog.refusal(functools.partial(kind.check, options=options), world)
        if refusal is None and kind.built_in and kind.access in catalog.CONVERTERS:
            refusal = catalog.refusal(catalog.CONVERTERS[kind.access], world)
        findings.append(Finding("problem", refusal) if refusal else Finding("ok", f"{kind.name} fits."))
    return findings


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
