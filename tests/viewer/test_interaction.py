"""A real window."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import rltoolkit as rl


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1120x700x24", "-nolisten", "tcp"], stdout=subprocess.PIPE
    ) as server:
        yield os.environ | {
            "DISPLAY": f":{int(server.stdout.readline())}",
            "SDL_VIDEODRIVER": "x11",
            "SDL_VIDEO_X11_WMCLASS": "rltoolkit",
            # Or else a busy viewer, which reads the click together with the focus, takes it for what gave the focus.
            "SDL_MOUSE_FOCUS_CLICKTHROUGH": "1",
        }
        server.terminate()


@contextlib.contextmanager
def opened(display, *options):
    """The viewer's process with its window in focus, and a way to give xdotool orders."""

    def xdotool(words):
        subprocess.run(["xdotool", *words.split()], env=display, check=True, timeout=90, stdout=subprocess.DEVNULL)

    command = [sys.executable, "-m", "rltoolkit", "demo", "gridworld", *options]
    with subprocess.Popen(command, env=display, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as viewer:
        try:
            xdotool("search --sync --onlyvisible --class rltoolkit windowfocus --sync")
            yield viewer, xdotool
        finally:
            viewer.kill()


def wait_for(name):
    deadline = time.monotonic() + 90
    while not Path(name).exists() and time.monotonic() < deadline:
        time.sleep(0.1)


def test_full_screen_paints_the_whole_desktop_and_escape_leaves_it_before_closing(display):
    with opened(display, "--paused", "--size", "640x400") as (viewer, xdotool):
        xdotool("key F11 s")
        wait_for("screenshot.png")
        xdotool("key Escape m")
        wait_for("world.toml")
        xdotool("key Escape")
        viewer.communicate(timeout=60)
    assert Image.open("screenshot.png").size == (1120, 700)
    assert Path("world.toml").exists()
    assert viewer.returncode == 0


@pytest.mark.parametrize("ending", ["Escape", "Ctrl-C"])
def test_a_real_window_takes_keys_and_clicks_and_closes_cleanly(display, ending):
    with opened(display) as (viewer, xdotool):
        xdotool("mousemove 320 150 click 1 key m s")
        wait_for("screenshot.png")
        xdotool("key Escape") if ending == "Escape" else viewer.send_signal(signal.SIGINT)
        printed = viewer.communicate(timeout=60)[0]
    assert viewer.returncode == 0
    assert not any(word in printed for word in ("pygame", "ALSA", "Traceback"))
    assert rl.to_mdp(rl.make("world.toml")).terminal.nonzero()[0].tolist() == [1, 5]
    assert Image.open("screenshot.png").getpixel((320, 150)) == (58, 68, 83)
