"""The player for a notebook's cell."""

import base64
import io
import json
import re

import numpy as np
from PIL import Image

from rltoolkit.viewer import notebook, recording
from rltoolkit.viewer.watching import staged

SIZE = (420, 300)


def show():
    return staged("value-iteration", "gridworld", None, 0, None, False, {})


def frames_of(html):
    return json.loads(re.search(r"const frames = (.*);", html)[1])


def test_its_patches_add_up_to_the_recording_and_names_stay_text():
    stage = show()
    stage.title = '"><script>'
    html = notebook.player([stage], SIZE, speed=16)
    assert html.count("<script>") == 1
    canvas = Image.new("RGBA", SIZE)
    for _, x, y, address in frames_of(html):
        canvas.alpha_composite(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGBA"), (x, y))
    assert np.array_equal(np.asarray(canvas.convert("RGB")), recording.camera(SIZE)(stage))


def test_a_long_show_drops_frames_and_keeps_its_length(monkeypatch):
    whole = frames_of(notebook.player([show()], SIZE, speed=16))
    monkeypatch.setattr(notebook, "_ROOM", 20_000)
    thinned = frames_of(notebook.player([show()], SIZE, speed=16))
    assert len(thinned) < len(whole)
    assert sum(frame[0] for frame in thinned) == sum(frame[0] for frame in whole)
