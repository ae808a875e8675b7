"""rltoolkit bench"""

from pathlib import Path
from typing import Annotated, Any

import typer

from rltoolkit.cli import common, report
from rltoolkit.core.errors import InputError

_USUAL_SEEDS = 5


def bench(
    out: Annotated[Path, typer.Option(help="The folder for results. The same command resumes in it.")],
    suite: Annotated[
        Path | None, typer.Argument(metavar="[SUITE.toml]", help="A suite. Flags override what it sets.")
    ] = None,
    env: Annotated[list[str] | None, typer.Option(help=common.ENV_HELP + " May be repeated.")] = None,
    agent: Annotated[list[str] | None, typer.Option(help="A name or a plug-in. May be repeated.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds. By default the suite's, or 5.")] = None,
    seed: Annotated[int | None, typer.Option(help="The first seed. By default 0.")] = None,
    steps: common.Steps = None,
    episodes: Annotated[int | None, typer.Option(help="Evaluation episodes for each run. By default 100.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Worker processes. By default one for each core.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds after which a run counts as failed.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    settings: common.Settings = None,
    params: common.Params = None,
    as_json: common.Json = False,
) -> None:
    """Compare agents over several seeds. Exits with 1 if a run failed."""
    from rltoolkit.benchmark.running import benched

    with common.answering(as_json) as answer:
        changes: dict[str, Any] = {"steps": steps, "episodes": episodes, "timeout": timeout, "seeds": seeds}
        if seed is not None:
            count = _seed_count(suite) if seeds is None else seeds
            changes["seeds"] = range(seed, seed + count)
        changes |= _entries(suite, env or [], agent or [], common.options(settings), common.options(params))
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            table, findings = benched(suite, out, jobs, scheduler, progress=True, settings=given)
        except KeyboardInterrupt:
            common.tell(f"Interrupted. Finished runs are kept in {out}, and the same command resumes.")
            raise typer.Exit(common.INTERRUPTED) from None
        report.show(table, out, answer, findings)
    if answer["failed"]:
        raise typer.Exit(1)


def _seed_count(suite: Path | None) -> int:
    """How many seeds the suite asks for. It may leave its environments and agents to the flags."""
    from rltoolkit.benchmark.suite import Suite

    if suite is None:
        return _USUAL_SEEDS
    return len(Suite.read(suite, envs=["any"], agents=["any"]).seeds)


def _entries(
    suite: Path | None, envs: list[str], agents: list[str], settings: dict[str, Any], params: dict[str, Any]
) -> dict[str, Any]:
    """The suite's `envs` and `agents`, as far as the flags give them. With no agent: each default, and random play."""
    from rltoolkit.agents import catalog
    from rltoolkit.envs.loading import as_env

    if not envs and (suite is None or settings):
        raise InputError("Name an environment with --env, or give a suite file. --set goes with --env.")
    if suite is None and not agents:
        agents = list(dict.fromkeys([*(common.chosen_agent(as_env(name, **settings)) for name in envs), "random"]))
    if params and not agents:
        raise InputError("--param goes with --agent. In a suite file, give each agent its options.")
    shares = catalog.share_out(params, [catalog.find(name) for name in agents])
    return {
        "envs": [{"name": name, "options": settings} for name in envs] or None,
        "agents": [{"name": name, "options": share} for name, share in zip(agents, shares, strict=True)] or None,
    }
