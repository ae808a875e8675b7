"""A recording that plays in a notebook's cell, with a pause button and a slider.

It is one piece of HTML, which needs no kernel, extension or network. Where a notebook runs no scripts, as on GitHub or
before it is trusted, it shows the last frame.
"""

import base64
import io
import sys
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from rltoolkit.core.arrays import Array, Bools
from rltoolkit.viewer import recording
from rltoolkit.viewer.stage import Stage

# Bytes of pictures. Each time that so many more have been used, half of the frames to come are left out.
_ROOM = 2_000_000
# The slider starts from a whole picture, of which there is one in so many.
_KEY_INTERVAL = 100
# Of lossless WebP, from 0 to 6 and from 0 to 100. More effort saves little.
_EFFORT = {"method": 1, "quality": 30}


class _Frame(NamedTuple):
    """What has changed since the last frame, and where its top left corner goes."""

    milliseconds: int
    x: int
    y: int
    picture: str


def is_running() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def play(stages: Sequence[Stage], size: tuple[int, int], speed: float) -> None:
    from IPython import display

    display.display({"text/html": player(stages, size, speed), "text/plain": "<an animation>"}, raw=True)


def player(stages: Sequence[Stage], size: tuple[int, int], speed: float) -> str:
    """The HTML."""
    import jinja2

    frames: list[_Frame] = []
    shown = None
    tick = 1000 // recording.FRAME_RATE
    for pixels in _thinned(recording.moments(stages, speed), size, frames):
        changed = np.ones(size[::-1], np.bool_)
        if pixels is not None and shown is not None:
            changed = recording.differences(pixels, shown)
        if pixels is None or not changed.any():
            frames[-1] = frames[-1]._replace(milliseconds=frames[-1].milliseconds + tick)
            continue
        frames.append(_patch(pixels, changed | (len(frames) % _KEY_INTERVAL == 0), tick))
        shown = pixels
    assert shown is not None
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("player.html").read_text(encoding="utf-8"), autoescape=True
    )
    return template.render(
        id=f"rltoolkit-{uuid.uuid4().hex}",
        title=stages[-1].title,
        width=size[0],
        height=size[1],
        poster=_address(Image.fromarray(shown)),
        frames=frames,
        keys=list(range(0, len(frames), _KEY_INTERVAL)),
    )


def _thinned(moments: Iterator[Stage], size: tuple[int, int], frames: list[_Frame]) -> Iterator[Array | None]:
    """The picture of each moment, or None for one that is left out because the `frames` so far are large."""
    photograph = recording.camera(size)
    for count, stage in enumerate(moments):
        stride = 2 ** (sum(len(frame.picture) for frame in frames) // _ROOM)
        yield photograph(stage) if count % stride == 0 or stage.finished else None


def _patch(pixels: Array, changed: Bools, milliseconds: int) -> _Frame:
    box = recording.bounds(changed)
    opaque = changed[box][..., None]
    patch = np.concatenate([pixels[box] * opaque, opaque * np.uint8(255)], axis=2)
    return _Frame(milliseconds, int(box[1].start), int(box[0].start), _address(Image.fromarray(patch)))


def _address(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "WEBP", lossless=True, **_EFFORT)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()
