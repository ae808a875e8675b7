"""rltoolkit fit"""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import DataWarning, InputError

_NAMES = "Repeat it, or separate names with commas."


def fit(
    log: Annotated[
        Path, typer.Argument(metavar="LOG.csv", help="A row for each step. Row t's action leads to row t + 1.")
    ],
    state: Annotated[list[str] | None, typer.Option("--state", "--states", help=f"The state columns. {_NAMES}")] = None,
    action: Annotated[
        list[str] | None, typer.Option("--action", "--actions", help=f"The action columns. {_NAMES}")
    ] = None,
    episode: Annotated[str | None, typer.Option(help="A column that changes when a new run starts.")] = None,
    time: Annotated[str | None, typer.Option(help="A column of times. The log is split at its gaps.")] = None,
    reward: Annotated[str | None, typer.Option(help="A column of rewards to learn.")] = None,
    angle: Annotated[
        list[str] | None, typer.Option("--angle", "--angles", help=f"State columns that wrap. {_NAMES}")
    ] = None,
    degrees: Annotated[
        bool, typer.Option("--degrees", help="The angles are in degrees. The model is in radians.")
    ] = False,
    radians: Annotated[
        list[str] | None, typer.Option(help=f"Angles that go past a turn, and yet are in radians. {_NAMES}")
    ] = None,
    delay: Annotated[
        int | None, typer.Option(help="Rows that an action takes to arrive. By default it is estimated.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Save the simulator to this .rlt file.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Plot predicted against actual to this .png, .svg or .pdf.")] = None,
    controller: Annotated[
        Path | None, typer.Option("--controller", "--lqr", help="Write an LQR controller to this JSON file.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="What to hold a state column at.")
    ] = None,
    q: Annotated[str | None, typer.Option("--state-cost", help="LQR's Q: one number, or one for each state.")] = None,
    r: Annotated[str | None, typer.Option("--action-cost", help="LQR's R: one number, or one for each action.")] = None,
    limits: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="The action's limits. By default, the range logged.")
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Fit s' = A s + B a + offset + noise to a device's log, and say how well it predicts."""
    import rltoolkit as rl
    from rltoolkit.files import output

    with common.answering(as_json) as answer:
        if not state or not action:
            raise InputError(
                f"Name the columns of {log} with --state and --action, as in: --state angle,speed --action voltage"
            )
        if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"Cannot plot to {plot}: the name must end in .png, .svg or .pdf.")
        out, plot, controller = (path and output.writable(path, overwrite) for path in (out, plot, controller))
        columns = {"states": _split(state), "actions": _split(action), "angles": _split(angle or [])}
        data = rl.read_log(
            log,
            **columns,
            episode=episode,
            time=time,
            reward=reward,
            degrees=degrees,
            radians=_split(radians or []),
            delay="auto" if delay is None else delay,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # The report gives these.
            simulator, report = rl.LinearSimulator.fit(data), rl.fit_report(data)
        goal = _goal(target, data, degrees)
        law = None
        if controller or goal:
            state_cost, action_cost, bounds = (words and common.literal(words) for words in (q, r, limits))
            law = rl.lqr(simulator, state_cost, action_cost, goal, limits=bounds)
        _print(data, simulator, report, law)
        _write(data, simulator.with_task(target=goal) if goal else simulator, report, law, out, plot, controller)
        answer.update(
            states=data.names,
            actions=simulator.input_names,
            transitions=len(data),
            delay=data.delay,
            warnings=report.warnings,
        )
        answer.update({name: getattr(simulator, name) for name in ("A", "B", "offset", "noise_covariance")})
        answer["errors"] = {
            name: getattr(report, name)
            for name in ("one_step", "one_step_baseline", "multi_step", "multi_step_baseline", "horizon")
        }
        answer["controller"] = law and law.describe()


def _split(given: list[str]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def _goal(target: list[str] | None, data: Any, degrees: bool) -> dict[str, float] | None:
    import math

    from rltoolkit.core import checks
    from rltoolkit.files.tables import key

    pairs, names = _split(target or []), {key(name): name for name in data.names}
    if len(pairs) == len(data.names) and not any("=" in pair for pair in pairs):
        pairs = [f"{name}={value}" for name, value in zip(data.names, pairs, strict=True)]
    if any("=" not in pair for pair in pairs):
        raise InputError(f"--target takes NAME=VALUE, with a decimal point, not {', '.join(target or [])!r}.")
    goal = {}
    for name, _, words in (pair.rpartition("=") for pair in pairs):
        checks.among("state column in --target NAME=VALUE", [name := names.get(key(name), name)], data.names)
        value = checks.number(f"The target for {name}", common.literal(words))
        goal[name] = math.radians(value) if degrees and data.names.index(name) in data.angles else value
    return goal or None


def _print(data: Any, simulator: Any, report: Any, law: Any) -> None:
    import numpy as np

    def matrix(title: str, columns: Any, rows: Any, numbers: Any) -> None:
        print()
        common.print_table(
            [
                [title, *columns],
                *([name, *(f"{value:.6g}" for value in row)] for name, row in zip(rows, numbers, strict=True)),
            ]
        )

    late = f", with actions that take {data.delay} row{'s' * (data.delay > 1)} to arrive" * bool(data.delay)
    print(f"{len(data):,} transitions in {data.episodes[-1] + 1:,} run{'s' * bool(data.episodes[-1])}{late}")
    print("next state = A state + B action + offset + noise")
    matrix("A", data.names, data.names, simulator.A)
    matrix("B", simulator.input_names, data.names, simulator.B)
    matrix(
        "",
        ["offset", "noise deviation"],
        data.names,
        np.column_stack([simulator.offset, np.sqrt(np.diag(simulator.noise_covariance))]),
    )
    print(f"\n{report.title}")
    common.print_table(report.rows())
    if law is not None:
        print(f"\n{law.describe()['law']}")
        matrix("gain", law.names, simulator.input_names, law.gain)
        matrix("", ["hold", "low", "high"], simulator.input_names, np.column_stack([law.hold, law.low, law.high]))
        print(
            f"\nTarget: {', '.join(f'{name} {value:.6g}' for name, value in zip(law.names, law.target, strict=True))}"
        )
        print(f"Largest closed-loop pole: {abs(law.poles[0]):.4g}")
        if len(np.unique(data.actions)) == 2:
            common.tell(
                "Note: the log's action took only two values. If it is a relay, use the controller's as a duty cycle."
            )
    for words in report.warnings:
        common.tell(f"Warning: {words}")


def _write(
    data: Any, simulator: Any, report: Any, law: Any, out: Path | None, plot: Path | None, controller: Path | None
) -> None:
    from rltoolkit.files import output

    if out:
        simulator.save(out, overwrite=True)
    if controller:
        output.write_text(controller, law.to_json())
    if plot:
        from rltoolkit.viewer import plots

        with output.replacing(plot) as scratch:
            plots.predictions(data, report).savefig(scratch, dpi=110)
    written = [str(path) for path in (out, plot, controller) if path]
    print(
        f"\nWrote {', '.join(written)}"
        if written
        else "\nTo keep it: --out model.rlt, --plot fit.png, --controller lqr.json"
    )
