"""rltoolkit fit"""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import DataWarning, InputError

if TYPE_CHECKING:
    from rltoolkit import Transitions

_NAMES = "Repeat it, or separate names with commas."


def fit(
    log: Annotated[
        Path,
        typer.Argument(
            metavar="LOG", help="A CSV file or workbook, with a row for each step. Row t's action leads to row t + 1."
        ),
    ],
    state: Annotated[
        list[str] | None, typer.Option("--state", "--states", help=f"The columns of readings. {_NAMES}")
    ] = None,
    action: Annotated[
        list[str] | None, typer.Option("--action", "--actions", help=f"The action columns. {_NAMES}")
    ] = None,
    episode: Annotated[str | None, typer.Option(help="A column that changes when a new run starts.")] = None,
    time: Annotated[str | None, typer.Option(help="A column of times. By default, an evident one.")] = None,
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
    order: Annotated[
        int | None, typer.Option(help="Past steps that the model draws on. At 1 the readings are the whole state.")
    ] = None,
    linear: Annotated[bool, typer.Option("--linear", help="Use no nonlinear terms.")] = False,
    out: Annotated[Path | None, typer.Option(help="Save the simulator to this .rlt file.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Plot the held-out free run to this .png, .svg or .pdf.")] = None,
    controller: Annotated[
        Path | None, typer.Option("--controller", "--lqr", help="Check a controller, and write it to this JSON file.")
    ] = None,
    target: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="What to hold a reading at.")] = None,
    q: Annotated[str | None, typer.Option("--state-cost", help="LQR's Q: one number, or one for each reading.")] = None,
    r: Annotated[str | None, typer.Option("--action-cost", help="LQR's R: one number, or one for each action.")] = None,
    limits: Annotated[
        list[str] | None,
        typer.Option(metavar="LOW,HIGH", help="For every action, or repeated for each. By default, the range logged."),
    ] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Find a model of a device from its log, say how well it forecasts, and design a controller for it."""
    import rltoolkit as rl
    from rltoolkit.cli.fit_output import Fitted
    from rltoolkit.files import output
    from rltoolkit.learning.failures import UnsupportedController

    with common.answering(as_json) as answer:
        if not state or not action:
            raise InputError(
                f"Name the columns of {log} with --state and --action, as in: --state angle,speed --action voltage"
            )
        if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"Cannot plot to {plot}: the name must end in .png, .svg or .pdf.")
        out, plot, controller = (path and output.writable(path, overwrite) for path in (out, plot, controller))
        data = rl.read_log(
            log,
            states=_split(state),
            actions=_split(action),
            angles=_split(angle),
            radians=_split(radians),
            degrees=degrees,
            episode=episode,
            time=time,
            reward=reward,
        )
        goal = _goal(target, data, degrees)
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # The report gives these.
            model = rl.identify(data, order=order, delay=delay, nonlinear=not linear)
        law = None
        refusal = None
        if controller or goal:
            state_cost, action_cost = (words and common.literal(words) for words in (q, r))
            try:
                law = rl.lqr(model, state_cost, action_cost, goal, limits=_limits(limits))
            except UnsupportedController as error:
                refusal = error
        fitted = Fitted(data, model.with_task(target=goal) if goal else model, law)
        fitted.print()
        fitted.write(out, plot, controller if law else None)
        if refusal and controller:
            raise InputError(f"{controller} was not written. {refusal}")
        if refusal:
            common.tell(f"Warning: {refusal}")
        answer.update(fitted.as_json())


def _split(given: list[str] | None) -> list[str]:
    return [name.strip() for names in given or () for name in names.split(",") if name.strip()]


def _limits(given: list[str] | None) -> Any:
    """(low, high), from one such pair or from one for each action."""
    pairs = [common.literal(words) for words in given or ()]
    if len(pairs) < 2:
        return next(iter(pairs), None)
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise InputError(f"Each --limits takes LOW,HIGH, not {' and '.join(given or [])}.")
    return tuple(zip(*pairs, strict=True))


def _goal(target: list[str] | None, data: "Transitions", degrees: bool) -> dict[str, float] | None:
    """From NAME=VALUE pairs, or from one bare value for each state column."""
    from rltoolkit.core import checks
    from rltoolkit.files.tables import key

    pairs = _split(target)
    if len(pairs) == len(data.names) and not any("=" in pair for pair in pairs):
        pairs = [f"{name}={value}" for name, value in zip(data.names, pairs, strict=True)]
    if any("=" not in pair for pair in pairs):
        raise InputError(f"--target takes NAME=VALUE, with a decimal point, not {', '.join(target or [])!r}.")
    columns = {key(name): name for name in data.names}
    goal = {}
    for pair in pairs:
        typed, _, words = pair.rpartition("=")
        name = columns.get(key(typed), typed)
        checks.among("state column in --target NAME=VALUE", [name], data.names)
        goal[name] = checks.number(f"The target for {name}", common.literal(words))
        if degrees and data.names.index(name) in data.angles:
            goal[name] = math.radians(goal[name])
    return goal or None
