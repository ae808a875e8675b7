import contextlib
import importlib.util
import os
import signal
import sys
import warnings
from pathlib import Path

import pygame
import pytest
from hypothesis import HealthCheck, settings

from rltoolkit.cli import main
from rltoolkit.core import errors
from rltoolkit.drawing import window
from rltoolkit.viewer.interaction import Controls
from rltoolkit.viewer.screen import Screen
from rltoolkit.viewer.watching import staged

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


def pytest_addoption(parser):
    parser.addoption("--installed", type=Path, help="The folder that the wheel under test was installed in.")


def pytest_configure(config):
    if not importlib.util.find_spec("stable_baselines3"):
        config.pluginmanager.register(WithoutTorch())


class WithoutTorch:
    """Skips each test that imports PyTorch or Stable-Baselines3, or that makes rltoolkit ask for them."""

    def __init__(self):
        refusal = errors.missing_extra
        errors.missing_extra = lambda package, extra: self.skip() if extra == "sb3" else refusal(package, extra)

    @staticmethod
    def skip():
        pytest.skip("needs PyTorch", allow_module_level=True)

    @classmethod
    @contextlib.contextmanager
    def skipping(cls):
        try:
            yield
        except (ModuleNotFoundError, pytest.Collector.CollectError) as error:
            if getattr(error.__cause__ or error, "name", None) in ("torch", "stable_baselines3", "sb3_contrib"):
                cls.skip()
            raise

    class Module(pytest.Module):
        def collect(self):
            with WithoutTorch.skipping():
                return super().collect()

    def pytest_pycollect_makemodule(self, module_path, parent):
        return self.Module.from_parent(parent, path=module_path)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        with self.skipping():
            return (yield)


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


class Desk:
    """The live viewer without its window."""

    def __init__(self, agent, env, **options):
        self.stage = staged(agent, env, None, 0, options.pop("steps", None), False, options)
        self.controls = Controls(self.stage, Screen(live=True))
        self.lane = self.stage.lanes[0]
        self.view = self.stage.views[0]
        self.stage.start()

    def look(self, size=(1120, 700)):
        return window.capture(size, self.controls.paint)

    def press(self, *keys, mod=0):
        for key in keys:
            self.controls.handle(pygame.Event(pygame.KEYDOWN, key=key if isinstance(key, int) else ord(key), mod=mod))

    def point_at(self, row, column):
        self.look()
        return tuple(pygame.Vector2(self.view.camera.centre(row, column)) + self.view.rect.topleft)

    def click(self, row, column):
        self.click_at(self.point_at(row, column))

    def click_at(self, point):
        self.controls.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=point))

    def drag(self, row, column, buttons=(1, 0, 0)):
        point = self.point_at(row, column)
        self.controls.handle(pygame.Event(pygame.MOUSEMOTION, buttons=buttons, pos=point, rel=(5, 7)))

    def wait(self, seconds):
        for _ in range(round(50 * seconds)):
            self.stage.tick(0.02)


@pytest.fixture
def open_desk():
    desks = []

    def opened(agent, env, **options):
        desks.append(Desk(agent, env, **options))
        return desks[-1]

    yield opened
    for desk in desks:
        desk.stage.close()
