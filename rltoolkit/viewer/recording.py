"""Writing frames to a GIF, an MP4 or a PNG, one at a time, so that memory does not grow with their number."""

import importlib.util
import itertools
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from rltoolkit.arrays import Array, last
from rltoolkit.drawing.window import capture
from rltoolkit.errors import InputError, ToolkitWarning, missing_extra
from rltoolkit.files import output
from rltoolkit.viewer.screen import Screen
from rltoolkit.viewer.stage import Stage

FRAME_RATE = 25
MAX_GIF_FRAMES = 3000


def checked_path(path: str | Path, overwrite: bool) -> Path:
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".mp4", ".png"):
        raise InputError(f"Cannot record to {path}: the name must end in .gif, .mp4 or .png.")
    if suffix == ".mp4" and not importlib.util.find_spec("imageio_ffmpeg"):
        raise missing_extra("imageio-ffmpeg", "video")
    return output.writable(path, overwrite)


def record(stages: Sequence[Stage], path: Path, size: tuple[int, int], speed: float) -> None:
    """Play the stages to their ends. A PNG is the last frame."""
    screen, suffix = Screen(live=False), path.suffix.lower()
    size = size[0] // 2 * 2, size[1] // 2 * 2  # Video needs even sides.

    def frame(stage: Stage) -> Array:
        return capture(size, partial(screen.draw, stage=stage))

    with output.replacing(path) as scratch:
        moments = _moments(stages, speed / FRAME_RATE)
        if suffix == ".png":
            Image.fromarray(frame(last(moments))).save(scratch, optimize=True)
        elif suffix == ".mp4":
            _write_mp4(map(frame, moments), scratch, size)
        else:
            _write_gif(map(frame, itertools.islice(moments, MAX_GIF_FRAMES)), scratch)
            if next(moments, None):
                words = (
                    f"{path} stops at {MAX_GIF_FRAMES:,} frames, the cap for a GIF. Record an MP4, or raise the speed."
                )
                warnings.warn(words, ToolkitWarning, stacklevel=3)


def _moments(stages: Sequence[Stage], seconds: float) -> Iterator[Stage]:
    for stage in stages:
        stage.start()
        while not stage.finished:
            stage.tick(seconds)
            yield stage


def _write_mp4(frames: Iterator[Array], path: Path, size: tuple[int, int]) -> None:
    import imageio_ffmpeg

    writer = imageio_ffmpeg.write_frames(
        str(path.resolve()), size, fps=FRAME_RATE, quality=7, macro_block_size=2, ffmpeg_log_level="error"
    )
    writer.send(None)
    try:
        for frame in frames:
            writer.send(frame)
    finally:
        writer.close()


def _write_gif(frames: Iterator[Array], path: Path) -> None:
    """Each frame holds only the pixels that changed, in a palette of their own."""
    with path.open("wb") as file:
        for index, (picture, corner, count) in enumerate(_patches(frames)):
            if index == 0:
                file.writelines(GifImagePlugin.getheader(picture.copy(), info={"loop": 0, "optimize": False})[0])
            options = {"disposal": 1, "transparency": 255, "include_color_table": True}
            file.writelines(GifImagePlugin.getdata(picture, corner, duration=count * 1000 // FRAME_RATE, **options))
        file.write(b";")


def _patches(frames: Iterator[Array]) -> Iterator[tuple[Image.Image, tuple[int, int], int]]:
    """Each change, with the number of frames that it lasts."""
    shown = next(frames)
    patch, count = _patch(shown, np.ones(shown.shape[:2], np.bool_)), 1
    for frame in frames:
        differs = frame != shown
        if (changed := differs[..., 0] | differs[..., 1] | differs[..., 2]).any():
            yield *patch, count
            shown, patch, count = frame, _patch(frame, changed), 0
        count += 1
    yield *patch, count


def _patch(frame: Array, changed: Array) -> tuple[Image.Image, tuple[int, int]]:
    """The changed pixels in 255 colours, with the rest clear, and where the top left corner goes."""
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    pixels = Image.fromarray(frame[box][changed[box]][None])
    # Median cut keeps flat colours true, but is slow on a picture with a great many.
    method = Image.Quantize.MEDIANCUT if pixels.getcolors(8000) else Image.Quantize.FASTOCTREE
    reduced = pixels.quantize(255, method, dither=Image.Dither.NONE)
    indices = np.full(changed[box].shape, 255, np.uint8)
    indices[changed[box]] = np.asarray(reduced)[0]
    picture = Image.fromarray(indices)
    picture.putpalette([*(reduced.getpalette() or []), *[0] * 768][:768])
    return picture, (int(columns[0]), int(rows[0]))
