import os
import signal
import sys
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rltoolkit.cli import main

# The suite never opens a window on the developer's screen; the window tests start their own.
for name in ("DISPLAY", "WAYLAND_DISPLAY"):
    os.environ.pop(name, None)
os.environ.update(SDL_VIDEODRIVER="dummy", MPLBACKEND="agg", OPENBLAS_NUM_THREADS="1")

# A shell starts background jobs with Ctrl-C ignored, and the tests that send one would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=5000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, and gives its exit code and output."""

    def run(*words, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["rltoolkit", *map(str, words)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            warnings.simplefilter("default")
            main()
        output = capsys.readouterr()
        assert stop.value.code == code, output
        return output

    return run
