import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio_ffmpeg
import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image

import rltoolkit as rl
from rltoolkit.drawing import window
from rltoolkit.viewer import recording
from rltoolkit.viewer.interaction import Controls
from rltoolkit.viewer.screen import Screen
from rltoolkit.viewer.watching import staged

pygame = window.pygame


class Desk:
    """The live viewer without its window."""

    def __init__(self, agent, env, **options):
        self.stage = staged(agent, env, None, 0, options.pop("steps", None), False, options)
        self.controls, self.lane, self.view = (
            Controls(self.stage, Screen(live=True)),
            self.stage.lanes[0],
            self.stage.views[0],
        )
        self.stage.start()

    def look(self, size=(1120, 700)):
        return window.capture(size, self.controls.paint)

    def press(self, *keys, mod=0):
        for key in keys:
            self.controls.handle(pygame.Event(pygame.KEYDOWN, key=key if isinstance(key, int) else ord(key), mod=mod))

    def click(self, row, column):
        self.look()
        point = pygame.Vector2(self.view.camera.centre(row, column)) + self.view.rect.topleft
        self.controls.handle(pygame.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=tuple(point)))

    def wait(self, seconds):
        for _ in range(round(50 * seconds)):
            self.stage.tick(0.02)


def test_the_tour_reaches_the_exit_and_balances_and_records_itself_with_no_display(cli):
    output = cli("demo", "--speed", 8, "--json")
    (walk,), (balance,) = json.loads(output.out)["returns"]
    assert walk > 0.5
    assert balance == 500
    assert "rltoolkit-demo.gif" in output.err
    assert Image.open("rltoolkit-demo.gif").n_frames > 30


def test_the_three_formats_end_on_the_same_picture():
    for name in ("a.png", "a.gif", "a.mp4"):
        rl.watch("policy-iteration", "gridworld", record=name, seed=0, speed=4)
    still, gif = np.asarray(Image.open("a.png"), float), Image.open("a.gif")
    gif.seek(gif.n_frames - 1)
    *_, frame = imageio_ffmpeg.read_frames("a.mp4")
    assert np.abs(np.asarray(gif.convert("RGB")) - still).mean() < 0.5
    assert np.abs(np.frombuffer(frame, np.uint8) - still.ravel()).mean() < 3
    with pytest.raises(rl.InputError, match="already exists"):
        rl.watch("random", "gridworld", record="a.gif")


def test_a_gif_stops_at_its_cap(monkeypatch):
    monkeypatch.setattr(recording, "MAX_GIF_FRAMES", 5)
    with pytest.warns(UserWarning, match="cap for a GIF"):
        rl.watch("random", "inverted-pendulum", record="a.gif")
    assert Image.open("a.gif").n_frames <= 5


@pytest.mark.parametrize(
    "world", ["FrozenLake-v1", "MountainCar-v0", "Blackjack-v1", "car-rental", "envs/machine.csv", "envs/tanks.py"]
)
def test_any_world_has_a_picture_that_changes(world, root):
    desk = Desk("random", root / world if "/" in world else world)
    desk.press(pygame.K_RETURN)
    pictures = set()
    for _ in range(12):
        desk.press("n")
        picture = desk.look()[desk.view.rect.top : desk.view.rect.bottom, desk.view.rect.left : desk.view.rect.right]
        pictures.add(picture.tobytes())
    assert len(pictures) > 1
    assert not pygame.mixer.get_init()


def test_steps_are_the_real_algorithms_sweeps():
    desk, sweeps = Desk("value-iteration", "gridworld"), rl.value_iteration_steps(rl.to_mdp(rl.make("gridworld")))
    for _ in range(4):
        desk.press("n")
        assert (desk.lane.agent.values == next(sweeps).values).all()


def test_a_students_arrays_are_animated():
    def mine():
        q = np.zeros((12, 4))
        for action in range(4):
            q[:, action] = action + 1
            yield q

    desk = Desk(mine(), "gridworld")
    for action in range(3):
        desk.press("n")
        assert desk.lane.agent.predict(0)[0] == action
    assert desk.lane.entry.name == "mine"


def test_editing_re_solves_at_once_and_the_map_is_saved():
    desk = Desk("value-iteration", "gridworld")
    desk.click(1, 0)
    desk.press("2")
    desk.click(2, 3)
    desk.press("4")
    desk.click(0, 0)
    desk.press("l", "d", mod=pygame.KMOD_SHIFT)
    desk.press("m")
    expected = rl.solve(
        rl.to_mdp(rl.make("gridworld", map="S . . 1\n# # . -1\n. . . 1", slip=0.1, discount=0.95))
    ).values
    assert (desk.lane.agent.values == expected).all()
    assert (rl.solve(rl.to_mdp(rl.make("world.toml"))).values == expected).all()


def test_an_edit_with_no_answer_is_refused_in_the_window():
    desk = Desk("value-iteration", "cliff")
    desk.press(*"w" * 9)
    assert "unbounded" in desk.stage.message
    assert desk.view.grid.step_reward == 0


def test_a_person_can_play():
    desk = Desk("value-iteration", rl.make("gridworld", slip=0))
    desk.press("p")
    desk.wait(3)
    assert desk.lane.episode.length == 0
    desk.press(*[pygame.K_RIGHT] * 3, pygame.K_UP, pygame.K_UP)
    assert desk.lane.returns == [pytest.approx(-1.08)]


def test_the_agent_recovers_from_a_shove_beside_its_ghost():
    desk = Desk("learned-linear", "inverted-pendulum", steps=100)
    desk.press(pygame.K_RETURN)
    desk.wait(2)
    desk.press(pygame.K_RIGHT)
    assert desk.lane.episode.steps[-1].observation[3] > 0.3
    desk.wait(3)
    assert not desk.lane.episode.over
    assert (desk.look() == window.capture((1, 1), lambda surface: surface.fill((222, 168, 198)))).all(
        axis=2
    ).sum() > 500


def test_agents_side_by_side_meet_the_same_episodes():
    solution = rl.solve(rl.to_mdp(rl.make("gridworld")))
    watched = rl.watch(
        [solution, "policy-iteration", "q-learning"], "gridworld", record="a.png", episodes=8, steps=500, seed=1
    )
    assert watched.returns[0] == watched.returns[1]
    assert len(set(watched.returns[0])) > 1


def test_any_size_of_window_and_any_zoom_can_be_drawn():
    for desk in (Desk(["random"] * 5, "inverted-pendulum"), Desk("value-iteration", rl.make("maze", size=41))):
        desk.press(pygame.K_RETURN, "h", "v")
        desk.wait(1)
        for size in [(1, 1), (420, 300), (2000, 300), (420, 1500)]:
            assert desk.look(size).shape[1::-1] == size
    for turns in (30, -3, -30):
        desk.view.handle(pygame.Event(pygame.MOUSEWHEEL, y=turns, pos=(100, 100)))
        desk.look()
    assert desk.view.camera.side * 41 <= desk.view.rect.width


def test_plots_for_papers():
    solution = rl.solve(rl.to_mdp(rl.make("gridworld-4x4")))
    assert "−3.00" in [text.get_text() for text in rl.plots.values(solution, "gridworld-4x4").texts]
    assert solution.best_actions[1:15].sum() == rl.plots.policy(solution, "gridworld-4x4").collections[-1].N


def test_a_notebook_plays_inline():
    cells = [
        "import rltoolkit as rl; s = rl.solve(rl.to_mdp(rl.make('cliff')))",
        "rl.watch(s, 'cliff', speed=9)",
        "rl.show(s, 'cliff')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, timeout=120)
    assert "image/gif" in notebook.cells[1].outputs[0].data
    assert "image/png" in notebook.cells[2].outputs[0].data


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
                "search --sync --onlyvisible --class rltoolkit windowfocus --sync mousemove 320 150 sleep 0.7 "
                "click 1 key m s"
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
