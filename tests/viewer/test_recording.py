"""Recordings. One that cannot be written whole is an error, and keeps the old file."""

import contextlib
import sys
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import rltoolkit as rl
from rltoolkit.viewer import recording

resource = pytest.importorskip("resource")


def film(name):
    rl.watch("value-iteration", "gridworld", record=name, seed=0, speed=20, size=(420, 300), overwrite=True)


@contextlib.contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.png"])
def test_a_write_that_fails_early_or_late(name):
    film(name)
    good = Path(name).read_bytes()
    for size in (10, len(good) // 2, len(good) - 500):
        with pytest.raises((rl.InputError, OSError), match=name), files_of_at_most(size):
            film(name)
        assert [path.name for path in Path().iterdir()] == [name]
        assert Path(name).read_bytes() == good


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("pass", "exited with 0"),
        ("sys.stdin.buffer.read(); sys.exit(3)", "exited with 3"),
        ("sys.stdin.buffer.read(); print('No space left', file=sys.stderr)", "No space left"),
    ],
)
def test_an_encoder_that_fails(monkeypatch, script, message):
    encoder = Path("encoder").resolve()
    encoder.write_text(f"#!{sys.executable}\nimport sys\nopen(sys.argv[-1], 'w').close()\n{script}")
    encoder.chmod(0o755)
    monkeypatch.setattr("imageio_ffmpeg.get_ffmpeg_exe", lambda: str(encoder))
    Path("a.mp4").write_text("old")
    with pytest.raises(rl.InputError, match=rf"Cannot write a\.mp4.*{message}"):
        film("a.mp4")
    assert Path("a.mp4").read_text() == "old"


def test_an_interrupted_video_keeps_the_old_one(monkeypatch):
    moments = recording.moments

    def interrupted(*arguments):
        yield next(moments(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(recording, "moments", interrupted)
    Path("a.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        film("a.mp4")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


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
