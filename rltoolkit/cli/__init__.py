"""The `rltoolkit` command. Each command imports the library only when it runs, so that --help is quick."""

import atexit
import gc
import os
import sys
import warnings
from typing import Annotated

import typer

import rltoolkit
from rltoolkit.cli import bench, capped, check, common, demo, fit, listing, new, report, solve, train, tune
from rltoolkit.core.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# Each with the megabytes of address space and of data that let it finish a small problem on Linux, compiling included.
# They are over and above what a started process has, and what BLAS's further threads take.
app.command()(capped.needing(demo.demo, address_space=520, data=220))
app.command()(capped.needing(solve.solve, address_space=420, data=200))
app.command()(capped.needing(train.train, address_space=420, data=200))
app.command()(capped.needing(bench.bench, address_space=620, data=300))
app.command()(capped.needing(report.report, address_space=520, data=260))
app.command()(capped.needing(tune.tune, address_space=620, data=300))
app.command()(capped.needing(fit.fit, address_space=620, data=300))
app.command()(capped.needing(check.check, address_space=420, data=200))
app.command()(new.new)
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
        with capped.explaining():
            app(prog_name="rltoolkit")
    except Exception as error:
        message = _memory_message(error) or _input_message(error)
        if message is None:
            raise
        common.tell(f"Error: {message}")
        sys.exit(2)


def _memory_message(error: Exception) -> str | None:
    if isinstance(error, MemoryError):
        return f"There is not enough memory{capped.cause(error)}. Use a smaller problem."
    return None


def _input_message(error: Exception) -> str | None:
    from rltoolkit.files import plugins

    message = plugins.users_line(error)
    if message is None and isinstance(error, InputError | OSError):
        return str(error)
    return message
