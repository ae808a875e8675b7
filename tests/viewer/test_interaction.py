"""A real window."""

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


@pytest.mark.parametrize("ending", ["Escape", "Ctrl-C"])
def test_a_real_window_takes_keys_and_clicks_and_closes_cleanly(display, ending):
    def xdotool(words):
        subprocess.run(["xdotool", *words.split()], env=display, check=True, timeout=90, stdout=subprocess.DEVNULL)

    command = [sys.executable, "-m", "rltoolkit", "demo", "gridworld"]
    with subprocess.Popen(command, env=display, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as viewer:
        try:
            xdotool(
                "search --sync --onlyvisible --class rltoolkit windowfocus --sync mousemove 320 150 click 1 key m s"
            )
            deadline = time.monotonic() + 90
            while not Path("screenshot.png").exists() and time.monotonic() < deadline:
                time.sleep(0.1)
            xdotool("key Escape") if ending == "Escape" else viewer.send_signal(signal.SIGINT)
            printed = viewer.communicate(timeout=60)[0]
        finally:
            viewer.kill()
    assert viewer.returncode == 0
    assert not any(word in printed for word in ("pygame", "ALSA", "Traceback"))
    assert rl.to_mdp(rl.make("world.toml")).terminal.nonzero()[0].tolist() == [1, 5]
    assert Image.open("screenshot.png").getpixel((320, 150)) == (58, 68, 83)
