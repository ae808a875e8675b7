"""rltoolkit check"""

import typer

from rltoolkit.cli import common

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def check(env: common.EnvName, settings: common.Settings = None, as_json: common.Json = False) -> None:
    """Test an environment, and list the agents that fit it. Exits with 1 if it has a problem."""
    import rltoolkit as rl
    from rltoolkit.agents import catalog

    with common.answering(as_json) as answer:
        world = rl.make(env, **common.options(settings))
        findings = rl.check(world)
        for finding in findings:
            typer.echo(typer.style(finding.level.ljust(9), fg=_COLOURS[finding.level]) + finding.text)
        sound = all(finding.level != "problem" for finding in findings)
        try:
            fitting = catalog.fitting(world)
            best, reason = catalog.choose(world)
        except Exception:
            if sound:
                raise
            answer.update(agents=[], default=None)  # It is too broken to say, and the findings give the cause.
        else:
            print(f"\nAgents that fit: {', '.join(fitting)}\nThe default is {best}: {reason}.")
            answer.update(agents=fitting, default=best)
        answer.update(ok=sound, findings=[vars(finding) for finding in findings])
    if not sound:
        raise typer.Exit(1)
