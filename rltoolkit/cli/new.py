"""rltoolkit new"""

import os
import shlex
import subprocess
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.files import output

# For each kind: its file's ending, and the command that tries it.
KINDS = {
    "map": (".txt", "solve {}"),
    "world": (".toml", "solve {}"),
    "table": (".csv", "solve {}"),
    "mdp": (".py", "solve {}"),
    "simulator": (".py", "demo {}"),
    "env": (".py", "check {}"),
    "agent": (".py", "demo gridworld --agent {}"),
    "suite": (".toml", "bench {} --out runs"),
}
_SYNONYMS = {"environment": "env"}
# A map may have any ending but these, which are read as something else.
_NOT_FOR_MAPS = (".py", ".toml", ".rlt")


def new(
    kind: Annotated[str, typer.Argument(help=f"One of: {', '.join(KINDS)}.")],
    path: Annotated[Path, typer.Argument(help="The file to write. One that exists is never replaced.")],
) -> None:
    """Write a small working file to edit."""
    kind = _SYNONYMS.get(kind.lower(), kind.lower())
    checks.among("kind", [kind], KINDS)
    suffix, trial = KINDS[kind]
    template = (resources.files(__package__) / "templates" / f"{kind}{suffix}").read_text(encoding="utf-8")
    path = _named(path.expanduser(), kind, suffix)
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Choose another name.")
    output.write_text(output.writable(path), template)
    print(f"Wrote {path}. Try it: rltoolkit {trial.format(_quoted(path))}")


def _named(path: Path, kind: str, suffix: str) -> Path:
    """The path, with the ending of its kind if it has none."""
    if path.name in ("", ".."):
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.suffix:
        return path.with_suffix(suffix)
    if path.suffix == suffix or (kind == "map" and path.suffix.lower() not in _NOT_FOR_MAPS):
        return path
    raise InputError(f"The name of a new {kind} must end in {suffix}, not {path.suffix}.")


def _quoted(path: Path) -> str:
    """The path as one word of a command."""
    if os.name == "nt":
        return subprocess.list2cmdline([path])
    return shlex.quote(str(path))
