"""rltoolkit new"""

from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from rltoolkit import checks
from rltoolkit.errors import InputError

# For each kind: its file's ending, and the command that tries it.
_KINDS = {
    "map": (".txt", "solve {}"),
    "world": (".toml", "solve {}"),
    "table": (".csv", "solve {}"),
    "mdp": (".py", "solve {}"),
    "simulator": (".py", "demo {}"),
    "env": (".py", "check {}"),
    "agent": (".py", "demo gridworld --agent {}"),
    "suite": (".toml", "bench {} --out runs"),
}


def new(
    kind: Annotated[str, typer.Argument(help=f"One of: {', '.join(_KINDS)}.")],
    path: Annotated[Path, typer.Argument(help="The file to write. One that exists is never replaced.")],
) -> None:
    """Write a small working file to edit."""
    kind = {"environment": "env"}.get(kind.lower(), kind.lower())
    checks.among("kind", [kind], _KINDS)
    suffix, trial = _KINDS[kind]
    path = path if path.suffix else path.with_suffix(suffix)
    if path.suffix != suffix and (kind != "map" or path.suffix in (".py", ".toml", ".rlt")):
        raise InputError(f"The name of a new {kind} must end in {suffix}, not {path.suffix}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write((resources.files(__package__) / "templates" / f"{kind}{suffix}").read_bytes())
    except FileExistsError:
        raise InputError(f"{path} already exists. Choose another name.") from None
    print(f"Wrote {path}. Try it: rltoolkit {trial.format(path)}")
