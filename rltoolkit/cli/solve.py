"""rltoolkit solve"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rltoolkit.cli import common
from rltoolkit.core.errors import InputError

if TYPE_CHECKING:
    from rltoolkit.solvers.solution import Solution

_MOST_ROWS, _WIDEST_VALUES, _WIDEST_ARROWS = 60, 16, 100


def solve(
    env: common.EnvName,
    discount: Annotated[
        float | None, typer.Option(help="From 0 to 1. By default the world's own, or else 0.99.")
    ] = None,
    horizon: Annotated[int | None, typer.Option(help="Plan for this many steps.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="The largest error allowed in a value. By default 1e-6, or ten digits.")
    ] = None,
    method: Annotated[
        Literal["auto", "value-iteration", "policy-iteration"], typer.Option(help="How to solve it.")
    ] = "auto",
    device: Annotated[Literal["cpu", "cuda"], typer.Option(help="Where to solve it.")] = "cpu",
    out: Annotated[Path | None, typer.Option(help="Write each state's action and value to this CSV file.")] = None,
    settings: common.Settings = None,
    seed: Annotated[int | None, typer.Option(hidden=True)] = None,
    overwrite: common.Overwrite = False,
    as_json: common.Json = False,
) -> None:
    """Find the optimal values and policy of a finite problem."""
    import rltoolkit as rl
    from rltoolkit.envs.tables import transitions
    from rltoolkit.files import output

    if method != "auto" and (horizon is not None or device != "cpu"):
        raise InputError("--horizon and --device go with --method auto.")
    if out and out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"--out writes CSV, so its name must end in .csv, not {out.suffix}.")
    with common.answering(as_json) as answer:
        path = out and output.writable(out, overwrite)
        world = rl.make(env, **common.options(settings))
        mdp = rl.to_mdp(world, discount)
        if method == "auto":
            solution = rl.solve(mdp, tolerance=tolerance, horizon=horizon, device=device)
        else:
            solution = (rl.value_iteration if method == "value-iteration" else rl.policy_iteration)(
                mdp, tolerance=tolerance
            )
        if path:
            transitions.write_solution(solution, path, Path(env).is_file() and transitions.is_european(Path(env)))
        if as_json:
            answer.update(
                {
                    name: getattr(solution, name)
                    for name in (
                        "start_value",
                        "values",
                        "error_bound",
                        "converged",
                        "iterations",
                        "discount",
                        "horizon",
                    )
                }
            )
            answer |= (
                {"policy": solution.policy[0], "schedule": solution.policy} if horizon else {"policy": solution.policy}
            )
            answer |= {
                name: labels
                for name, labels in (("states", mdp.state_labels), ("actions", mdp.action_labels))
                if not isinstance(labels, range)
            }
        else:
            _print(solution, _grid_of(world), path)


def _grid_of(world: Any) -> Any:
    """The map and its symbols, for our grids and for Gymnasium's lakes and cliffs."""
    from rltoolkit.worlds.grid import maps
    from rltoolkit.worlds.grid.env import GridWorld

    inner = world.unwrapped
    if isinstance(inner, GridWorld):
        return (maps.symbols(inner.grid), "↑→↓←") if max(inner.grid.cells.shape) <= _WIDEST_ARROWS else None
    if type(inner).__name__ == "FrozenLakeEnv" and max(inner.desc.shape) <= _WIDEST_ARROWS:
        return [[cell.decode().replace("F", ".") for cell in row] for row in inner.desc], "←↓→↑"
    return None


def _print(solution: "Solution", grid: Any, path: Path | None) -> None:
    mdp, bound = solution.mdp, solution.error_bound
    word = "cost" if mdp.minimize else "value"
    if grid is not None and solution.horizon != 0:
        print("\n".join(_grid_lines(solution, *grid)))
    else:
        rows = (
            [str(state), "" if action is None else str(action), f"{value:.6g}"]
            for state, action, value in solution.rows()
        )
        common.print_table(
            [["state", "action", word], *itertools.islice(rows, _MOST_ROWS if mdp.n_states <= _MOST_ROWS else 20)],
            left=2,
        )
        if mdp.n_states > _MOST_ROWS:
            print(f"... and {mdp.n_states - 20:,} more states. --out FILE.csv or --json gives them all.")
    over = "" if solution.horizon is None else f" over {solution.horizon:,} steps"
    proof = "no bound on the error could be proved" if bound is None else f"error at most {bound:.1e}"
    print(f"\nStart {word} {solution.start_value:.6f} at discount {mdp.discount:.12g}{over} ({proof})")
    if solution.horizon:
        print("These are the first step's actions. --out FILE.csv or --json gives every step's.")
    if path:
        print(f"Wrote {path}")


def _grid_lines(solution: "Solution", symbols: list[list[str]], arrows: str) -> Iterator[str]:
    if arrows.encode(sys.stdout.encoding or "ascii", "ignore") != arrows.encode():
        arrows = arrows.translate(str.maketrans("↑→↓←", "^>v<"))
    shape = len(symbols), len(symbols[0])
    values, policy = (
        solution.values.reshape(shape).tolist(),
        (solution.policy[0] if solution.horizon else solution.policy).reshape(shape).tolist(),
    )
    places = 3 if max(abs(value) for row in values for value in row) < 10 else 1
    numbers = [
        [f"{value:.{places}f}" if cell in ".S" else cell for cell, value in zip(*rows, strict=True)]
        for rows in zip(symbols, values, strict=True)
    ]
    moves = [
        [arrows[action] if cell in ".S" else cell for cell, action in zip(*rows, strict=True)]
        for rows in zip(symbols, policy, strict=True)
    ]
    for index, (title, cells) in enumerate([("Values", numbers), ("Policy", moves)][shape[1] > _WIDEST_VALUES :]):
        width = max(len(cell) for row in cells for cell in row)
        yield "\n" * index + title
        yield from ("".join(cell.rjust(width + 1 + (width > 1)) for cell in row) for row in cells)
