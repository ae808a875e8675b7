"""What the commands share: options, and printing."""

import ast
import contextlib
import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import typer

from rltoolkit.core.errors import InputError

ENV_HELP = "A built-in name, a Gymnasium id, or a map, .toml, .csv or .py file."
EnvName = Annotated[str, typer.Argument(metavar="ENV", help=ENV_HELP)]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option for the environment.")
]
Params = Annotated[list[str] | None, typer.Option("--param", metavar="KEY=VALUE", help="An option for the agent.")]
Seed = Annotated[int | None, typer.Option(help="Makes the run repeatable.")]
Steps = Annotated[int | None, typer.Option(help="The cap on steps of the environment in training.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an output file that exists.")]


def options(pairs: Sequence[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is a number, true, false, none or a list if it reads as one, and else text.

    `a.b=1` stands for `a={"b": 1}`.
    """
    result: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, words = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise InputError(f"Expected KEY=VALUE, not {pair!r}.")
        outer, dot, inner = key.partition(".")
        outer, value = outer.replace("-", "_"), words if key == "map" else literal(words)
        result[outer] = (
            {**(result[outer] if isinstance(result.get(outer), dict) else {}), inner: value} if dot else value
        )
    return result


def literal(words: str) -> Any:
    try:
        return ast.literal_eval(
            words.capitalize() if words.lower() in ("true", "false", "none") else words.replace("−", "-")
        )
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return words


def chosen_agent(env: Any) -> str:
    """The best agent that the environment allows. Says which, and why."""
    from rltoolkit.agents import catalog

    name, reason = catalog.choose(env)
    tell(f"Using {name}: {reason}.")
    return name


def tell(words: str) -> None:
    """A remark for the person, kept off standard output."""
    print(words, file=sys.stderr)


@contextlib.contextmanager
def answering(as_json: bool) -> Iterator[dict[str, Any]]:
    """A dict to fill. With --json it is printed at the end, and all other output, a plug-in's too, goes to stderr."""
    answer: dict[str, Any] = {}
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():
        yield answer
    if as_json:
        print(json.dumps(_plain(answer), default=str))


def print_table(rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """Aligned columns under a header. The first `left` are text, and the rest numbers."""
    rows = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = (
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        typer.secho("  ".join(cells).rstrip(), bold=number == 0)


def _plain(value: Any) -> Any:
    """Lists and numbers that JSON can hold. It has no infinity or NaN, so those become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
