"""What the commands share: options, and printing."""

import ast
import contextlib
import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rltoolkit.core.errors import InputError

if TYPE_CHECKING:
    from rltoolkit.envs.wrappers import Env

# The exit code of a program that Ctrl-C stopped.
INTERRUPTED = 130
_CONSTANTS = {"true": True, "false": False, "none": None}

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
        value = words if key == "map" else literal(words)
        name, dot, inner_name = key.partition(".")
        name = name.replace("-", "_")
        if not dot:
            result[name] = value
        elif isinstance(result.get(name), dict):
            result[name][inner_name] = value
        else:
            result[name] = {inner_name: value}
    return result


def literal(words: str) -> Any:
    """The Python value that some words spell, or else the words."""
    if words.lower() in _CONSTANTS:
        return _CONSTANTS[words.lower()]
    try:
        return ast.literal_eval(words.replace("−", "-"))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return words


def chosen_agent(env: "Env") -> str:
    """The best agent that the environment allows. Says which, and why."""
    from rltoolkit.agents import catalog

    name, reason = catalog.choose(env)
    tell(f"Using {name}: {reason}.")
    return name


def seeded(seed: int | None) -> contextlib.AbstractContextManager[None]:
    """Seeds the global generators for a command, since an environment may draw from them even as it is made."""
    from rltoolkit.core import checks, generators

    return generators.seeded(seed and checks.whole("seed", seed, 0))


def tell(words: str) -> None:
    """A remark for the person, kept off standard output."""
    print(words, file=sys.stderr)


@contextlib.contextmanager
def answering(as_json: bool) -> Iterator[dict[str, Any]]:
    """A dict to fill. With --json it is printed at the end, and all other output, a plug-in's too, goes to stderr."""
    answer: dict[str, Any] = {}
    if not as_json:
        yield answer
        return
    with contextlib.redirect_stdout(sys.stderr):
        yield answer
    print(json.dumps(_plain(answer), default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the rest, which hold numbers, right."""
    from rich.cells import cell_len

    lines = [list(map(_printable, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for place, (cell, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if place < text_columns else padding + cell)
        typer.echo("  ".join(cells).rstrip())


def counted(count: int, noun: str) -> str:
    """Such as "1 run" or "2,000 runs"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _printable(cell: str) -> str:
    return "".join(character if character.isprintable() else " " for character in cell)


def _plain(value: object) -> object:
    """Lists and numbers that JSON can hold. It has no infinity or NaN, so those become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
