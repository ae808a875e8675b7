"""The package as users install it. `make test` runs every test on a wheel, and gives its folder as --installed."""

import configparser
import importlib.metadata
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.cli import new


@pytest.fixture
def installed(pytestconfig):
    folder = pytestconfig.getoption("installed")
    if folder is None:
        pytest.skip("tests the wheel, which make test builds")
    return folder.resolve()


def test_the_wheel_is_what_is_imported_here_and_in_commands(installed, root):
    in_a_command = subprocess.check_output([sys.executable, "-c", "import rltoolkit; print(rltoolkit.__file__)"])
    assert not installed.is_relative_to(root.resolve())
    for imported in (rl.__file__, in_a_command.decode().strip()):
        assert Path(imported).resolve().parent == installed / "rltoolkit"


def test_the_wheel_holds_every_file_of_the_package_and_no_other(installed, root):
    def listed(paths):
        return {
            path.as_posix() for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts)
        }

    (wheel,) = importlib.metadata.distributions(path=[str(installed)])
    shipped = [path for path in wheel.files if not path.parts[0].endswith(".dist-info")]
    sources = [path.relative_to(root) for path in (root / "rltoolkit").rglob("*") if path.is_file()]
    assert listed(shipped) == listed(sources)


def test_the_wheel_installs_the_command(installed):
    assert subprocess.check_output([installed / "bin/rltoolkit", "--version"], text=True).split()[1] == rl.__version__


def test_no_requirement_is_pinned(root):
    setup = configparser.ConfigParser()
    setup.read(root / "setup.cfg")
    requirements = [setup["options"]["install_requires"], *setup["options.extras_require"].values()]
    assert "==" not in "".join(requirements)


@pytest.mark.parametrize("kind", new.KINDS)
def test_new_suggests_a_command_that_works(cli, kind):
    suggestion = cli("new", kind, "my own").out.partition("Try it: rltoolkit ")[2]
    words = shlex.split(suggestion)
    if words[0] == "demo":
        words += ["--record", "last.png"]  # With no display it would draw every frame of a GIF.
    cli(*words)  # It fails unless the command exits with 0.


def test_new_leaves_nothing_when_its_template_is_missing(cli, monkeypatch):
    monkeypatch.setitem(new.KINDS, "map", (".lost", ""))
    cli("new", "map", "mine", code=2)
    assert list(Path().iterdir()) == []


def test_new_leaves_nothing_when_the_disk_is_full():
    resource = pytest.importorskip("resource")

    def allow_ten_bytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    command = [sys.executable, "-B", "-m", "rltoolkit", "new", "table", "mine"]
    done = subprocess.run(command, preexec_fn=allow_ten_bytes, capture_output=True, text=True)
    assert done.returncode == 2
    assert "File too large: 'mine.csv'" in done.stderr
    assert list(Path().iterdir()) == []
