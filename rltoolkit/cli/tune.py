"""rltoolkit tune"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import InputError

if TYPE_CHECKING:
    from rltoolkit import Tuning

_SPACE_HELP = "KEY=LOW..HIGH, KEY=LOW..HIGH:log, KEY=A,B,C or a TOML file. May be repeated. By default the agent's own."


def tune(
    env: common.EnvName,
    agent: Annotated[str, typer.Option(help="A name or a plug-in.")],
    out: Annotated[Path, typer.Option(help="The folder for results. The same command resumes in it.")],
    trials: Annotated[int, typer.Option(help="How many in all, with the defaults and any already made.")] = 50,
    space: Annotated[list[str] | None, typer.Option(help=_SPACE_HELP)] = None,
    steps: common.Steps = None,
    seeds: Annotated[int, typer.Option(help="Runs for each trial.")] = 3,
    test_seeds: Annotated[int, typer.Option(help="Other seeds, for the best settings and the defaults.")] = 10,
    episodes: Annotated[int, typer.Option(help="Evaluation episodes for each run.")] = 100,
    seed: Annotated[int, typer.Option(help="For the choice of trials.")] = 0,
    jobs: Annotated[int | None, typer.Option(help="Worker processes. By default one for each core.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds after which a run counts as failed.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    settings: common.Settings = None,
    params: common.Params = None,
    as_json: common.Json = False,
) -> None:
    """Search for an agent's best settings, and test them on other seeds. --param holds an option fixed."""
    import rltoolkit as rl

    with common.answering(as_json) as answer:
        world = {"name": env, "options": common.options(settings)}
        search: dict[str, Any] = {"trials": trials, "space": _space(space), "options": common.options(params)}
        runs: dict[str, Any] = {"steps": steps, "seeds": seeds, "test_seeds": test_seeds, "episodes": episodes}
        try:
            found = rl.tune(
                agent, world, out=out, seed=seed, jobs=jobs, timeout=timeout, scheduler=scheduler, **search, **runs
            )
        except KeyboardInterrupt:
            common.tell(f"Interrupted. Finished trials are kept in {out}, and the same command resumes.")
            raise typer.Exit(common.INTERRUPTED) from None
        _print_outcome(found)
        _print_next_steps(found, [env, *(f"--set={pair}" for pair in settings or ()), "--agent", agent], out)
        answer.update(
            options=found.options, best_trial=found.best_trial, improved=found.improved, verdict=found.verdict
        )
        for name, table in (("trials", found.trials), ("held_out", found.held_out)):
            answer[name] = table.astype(object).where(table.notna(), None).to_dict("records")


def _space(items: list[str] | None) -> dict[str, object] | None:
    from rltoolkit.files import text

    space: dict[str, object] = {}
    for item in items or ():
        name, equals, words = (part.strip() for part in item.partition("="))
        if not equals or Path(item).is_file():
            space |= text.read_toml(item, keep_case=True)
        elif not name or not words:
            raise InputError(f"--space takes {_SPACE_HELP.partition('. May')[0]}, not {item!r}.")
        else:
            space[name.replace("-", "_")] = _dimension(words)
    return space if items else None


def _dimension(words: str) -> object:
    if ".." in words and "," not in words:
        return words
    value = common.literal(words)
    if isinstance(value, list) or (isinstance(value, tuple) and not words.startswith("(")):
        return list(value)
    if isinstance(value, tuple):  # As in Python, this is a range.
        return value
    return [common.literal(part.strip()) for part in words.strip("[]").split(",")]


def _print_outcome(found: "Tuning") -> None:
    failed = int((found.trials["status"] != "ok").sum())
    print(f"\nThe best of {common.counted(len(found.trials), 'trial')} is trial {found.best_trial}", end="")
    print(f" ({failed} failed)." if failed else ".")
    for name, value in found.options.items():
        print(f"  {name} = {value}")
    print(f"\n{found.verdict}\n")


def _print_next_steps(found: "Tuning", problem: list[str], out: Path) -> None:
    steps = found.held_out["step_cap"].iloc[0]
    flags = ["--steps", str(steps)] if steps else []
    for name, value in found.options.items():
        words = value if isinstance(value, str) and common.literal(value) == value else repr(value)
        flags += ["--param", f"{name}={words}"]
    print(f"Wrote {out / 'trials.csv'}, {out / 'results.csv'} and {out / 'best.json'}. To use the best settings:")
    print(" ", shlex.join(["rltoolkit", "train", *problem, *flags, "--out", "agent.rlt"]))
    if (out / "best.toml").exists():
        print(" ", shlex.join(["rltoolkit", "bench", str(out / "best.toml"), "--out", str(out / "bench")]))
