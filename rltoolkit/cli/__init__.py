"""The `rltoolkit` command. Each command imports the library only when it runs, so that --help is quick."""

import atexit
import gc
import math
import os
import sys
import warnings
from typing import Annotated

import typer

import rltoolkit
from rltoolkit.cli import bench, check, common, demo, fit, listing, new, solve, train
from rltoolkit.core.errors import InputError
from rltoolkit.core.memory import memory_cap

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo.demo, solve.solve, train.train, bench.bench, fit.fit, check.check, new.new):
    app.command()(command)
app.command("list")(listing.listing)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rltoolkit {rltoolkit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Solve, learn, watch and benchmark decision problems. Start with: rltoolkit demo"""


def main() -> None:
    """Bad input exits with 2, after one message."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: common.tell(f"Warning: {message}")
    os.environ.setdefault("RLTOOLKIT_SAY_COMPILING", "1")
    # Importing Numba makes many objects and no garbage. Collecting less often, and not at exit, saves a fifth of
    # a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="rltoolkit")
    except Exception as error:
        message = _memory_message(error) or _input_message(error)
        if message is None:
            raise
        common.tell(f"Error: {message}")
        sys.exit(2)


def _memory_message(error: Exception) -> str | None:
    """Under a cap, running out of memory also shows as a library that will not load or a thread that will not start."""
    cap = memory_cap()
    cause = f" ({str(error).strip().splitlines()[-1]})" if str(error).strip() else ""
    if cap < math.inf and isinstance(error, MemoryError | ImportError | OSError | RuntimeError | SystemError):
        return f"This failed under a memory cap of {cap / 1e9:.2g} GB{cause}. Raise the cap, or use a smaller problem."
    if isinstance(error, MemoryError):
        return f"There is not enough memory{cause}. Use a smaller problem."
    return None


def _input_message(error: Exception) -> str | None:
    from rltoolkit.files import plugins

    message = plugins.users_line(error)
    if message is None and isinstance(error, InputError | OSError):
        return str(error)
    return message
