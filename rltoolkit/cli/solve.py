"""rltoolkit solve"""

import itertools
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import InputError

if TYPE_CHECKING:
    from rltoolkit.core.arrays import Ints
    from rltoolkit.envs.capabilities import TextMap
    from rltoolkit.envs.wrappers import Env
    from rltoolkit.solvers.solution import Solution

# A table of more states than this shows only the first few.
_MOST_ROWS = 60
_FIRST_ROWS = 20
# The most columns of a map that fit a terminal, as values and as arrows.
_WIDEST_VALUES = 16
_WIDEST_ARROWS = 100
# From here on, six decimals would be more digits than are known.
_LARGE = 1e9
_FREE = (".", "S")


def solve(
    env: common.EnvName,
    discount: Annotated[
        float | None, typer.Option(help="From 0 to 1. By default the world's own, or else 0.99.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(help="Plan for this many steps.")] = None,
    temperature: Annotated[
        float | None, typer.Option(help="Solve the soft Bellman equation, whose policy is a softmax.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="The largest error allowed in a value. By default 1e-6, or ten digits.")
    ] = None,
    method: Annotated[
        Literal["auto", "value-iteration", "policy-iteration"], typer.Option(help="How to solve it.")
    ] = "auto",
    device: Annotated[Literal["cpu", "cuda"], typer.Option(help="Where to solve it.")] = "cpu",
    out: Annotated[Path | None, typer.Option(help="Write each state's action and value to this CSV file.")] = None,
    explain: Annotated[
        str | None, typer.Option(metavar="STATE", help="Show the sums behind one state's value: 3, 0,2 or a name.")
    ] = None,
    step: Annotated[int | None, typer.Option(help="With --explain and --horizon: after this many steps.")] = None,
    settings: common.Settings = None,
    seed: Annotated[int | None, typer.Option(hidden=True)] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Find the optimal values and policy of a finite problem."""
    import rltoolkit as rl
    from rltoolkit.cli import explaining
    from rltoolkit.core import interpreting
    from rltoolkit.files import output

    if method != "auto" and (horizon is not None or temperature is not None or device != "cpu"):
        raise InputError("--temperature, --horizon and --device go with --method auto.")
    if step is not None and (explain is None or horizon is None):
        raise InputError("--step goes with --explain and --horizon.")
    if out and out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"--out writes CSV, so its name must end in .csv, not {out.suffix}.")
    with common.answering(as_json) as answer, common.seeded(seed), interpreting.allowance():
        path = out and output.writable(out, overwrite)
        world = rl.make(env, **common.options(settings))
        mdp = rl.to_mdp(world, discount)
        state = None if explain is None else explaining.typed_state(explain, mdp, world)
        if method == "value-iteration":
            solution = rl.value_iteration(mdp, tolerance=tolerance)
        elif method == "policy-iteration":
            solution = rl.policy_iteration(mdp, tolerance=tolerance)
        else:
            solution = rl.solve(mdp, tolerance=tolerance, horizon=horizon, temperature=temperature, device=device)
        explanation = None if state is None else solution.explain(mdp.state_labels[state], step or 0)
        if path:
            _write(solution, path, Path(env))
        if as_json:
            answer.update(_as_json(solution))
            if explanation is not None:
                answer["explanation"] = explaining.as_json(explanation)
            _explain_infinity(solution, world)
            return
        if explanation is None:
            _print(solution, world)
        else:
            explaining.print_explanation(explanation, mdp, world)
        if path:
            print(f"Wrote {path}")


def _write(solution: "Solution", path: Path, source: Path) -> None:
    """As CSV, with the separators of the table that the model came from, if it came from one."""
    from rltoolkit.envs.tables import transitions

    transitions.write_solution(solution, path, source.is_file() and transitions.is_european(source))


def _as_json(solution: "Solution") -> dict[str, object]:
    names = ("start_value", "values", "error_bound", "converged", "iterations", "discount", "horizon")
    answer = {name: getattr(solution, name) for name in names}
    answer["policy"] = _first_actions(solution)
    if solution.horizon:
        answer["schedule"] = solution.policy
    if solution.temperature is not None:
        answer["temperature"] = solution.temperature
    if solution.temperature is not None and solution.horizon != 0:
        answer["probabilities"] = solution.probabilities
    for name, labels in (("states", solution.mdp.state_labels), ("actions", solution.mdp.action_labels)):
        if not isinstance(labels, range):
            answer[name] = tuple(labels)
    return answer


def _first_actions(solution: "Solution") -> "Ints":
    return solution.policy[0] if solution.horizon else solution.policy


def _print(solution: "Solution", world: "Env") -> None:
    from rltoolkit.envs import capabilities

    text_map = capabilities.text_map(world)
    word = "cost" if solution.mdp.minimize else "value"
    if text_map is not None and _fits(text_map) and solution.horizon != 0:
        _print_maps(solution, text_map.symbols, text_map.arrows)
    else:
        _print_states(solution, word)

    problem = f"discount {solution.discount:.12g}"
    if solution.temperature is not None:
        problem += f" and temperature {solution.temperature:.12g}"
    if solution.horizon is not None:
        problem += f" over {solution.horizon:,} steps"
    proof = "no bound on the error could be proved"
    if solution.error_bound is not None:
        proof = f"error at most {solution.error_bound:.1e}"
    start = f"{solution.start_value:.6f}"
    if abs(solution.start_value) >= _LARGE:
        start = f"{solution.start_value:.10g}"
    print(f"\nStart {word} {start} at {problem} ({proof})")
    _explain_infinity(solution, world)
    if solution.horizon:
        print("These are the first step's actions. --out FILE.csv or --json gives every step's.")
    if solution.temperature is not None:
        print("Each action shown is the likeliest. --json gives the probabilities of all.")


def _explain_infinity(solution: "Solution", world: "Env") -> None:
    import numpy as np

    from rltoolkit.envs import capabilities

    mdp = solution.mdp
    stranded = np.flatnonzero(np.isinf(solution.values))
    if not len(stranded):
        return
    starts = stranded[mdp.start[stranded] > 0]
    example = capabilities.state_name(world, mdp, int(starts[0] if len(starts) else stranded[0]))
    print(
        f"{solution.values[stranded[0]]} marks {common.counted(len(stranded), 'state')}, such as {example}, that "
        "cannot be sure to reach a goal or any other end, and so would pay for steps for ever."
    )
    if len(starts):
        print("An episode may start there. Move the start, open a way, or give a --discount below 1.")


def _fits(text_map: "TextMap") -> bool:
    return max(len(text_map.symbols), len(text_map.symbols[0])) <= _WIDEST_ARROWS


def _print_states(solution: "Solution", word: str) -> None:
    total = solution.mdp.n_states
    shown = total if total <= _MOST_ROWS else _FIRST_ROWS
    rows = [
        [str(state), "" if action is None else str(action), f"{value:.6g}"]
        for state, action, value in itertools.islice(solution.rows(), shown)
    ]
    common.print_table(["state", "action", word], rows, text_columns=2)
    if shown < total:
        print(f"... and {total - shown:,} more states. --out FILE.csv or --json gives them all.")


def _print_maps(solution: "Solution", symbols: list[list[str]], arrows: str) -> None:
    """`symbols` are the map's cells, a row at a time, and `arrows` has one for each action."""
    if arrows.encode(sys.stdout.encoding or "ascii", "ignore") != arrows.encode():
        arrows = arrows.translate(str.maketrans("↑→↓←", "^>v<"))
    if len(symbols[0]) <= _WIDEST_VALUES:
        places = 3 if max((abs(value) for value in solution.values if math.isfinite(value)), default=0) < 10 else 1
        _print_map("Values", symbols, [f"{value:.{places}f}" for value in solution.values.tolist()])
        print()
    _print_map("Policy", symbols, [arrows[action] for action in _first_actions(solution).tolist()])


def _print_map(title: str, symbols: list[list[str]], by_state: list[str]) -> None:
    """The map, with each free cell replaced by its state's text."""
    columns = len(symbols[0])
    cells = [
        text if symbol in _FREE else symbol
        for symbol, text in zip(itertools.chain.from_iterable(symbols), by_state, strict=True)
    ]
    widest = max(map(len, cells))
    width = 2 if widest == 1 else widest + 2
    print(title)
    for first in range(0, len(cells), columns):
        print("".join(cell.rjust(width) for cell in cells[first : first + columns]))
