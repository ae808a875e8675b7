"""Writing frames to a GIF, an MP4 or a PNG, one at a time, so that memory does not grow with their number."""

import importlib.util
import itertools
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from rltoolkit.core.arrays import Array, Bools, last
from rltoolkit.core.errors import InputError, ToolkitWarning, missing_extra
from rltoolkit.drawing.window import capture
from rltoolkit.files import output
from rltoolkit.viewer.screen import Screen
from rltoolkit.viewer.stage import Stage

FRAME_RATE = 25
MAX_GIF_FRAMES = 3000
# H.264's constant rate factor, from 0 (lossless) to 51. This keeps small text sharp.
_RATE_FACTOR = 15
# The last of a GIF's 256 colours stands for a pixel that has not changed.
_COLOURS = 256
_CLEAR = _COLOURS - 1
# A GIF's code for drawing the next frame over this one, and its last byte.
_LEAVE_IN_PLACE = 1
_GIF_TRAILER = b";"
# Median cut keeps flat colours true, but is slow on a picture with more than these.
_MEDIAN_CUT_COLOURS = 8000


def checked_path(path: str | Path, overwrite: bool) -> Path:
    suffix = Path(path).suffix.lower()
    if suffix not in (".gif", ".mp4", ".png"):
        raise InputError(f"Cannot record to {path}: the name must end in .gif, .mp4 or .png.")
    if suffix == ".mp4" and not importlib.util.find_spec("imageio_ffmpeg"):
        raise missing_extra("imageio-ffmpeg", "video")
    return output.writable(path, overwrite)


def record(stages: Sequence[Stage], path: Path, size: tuple[int, int], speed: float) -> None:
    """Play the stages to their ends. A PNG is the last frame. If the write fails, `path` is left as it was."""
    suffix = path.suffix.lower()
    width, height = size
    size = (width - width % 2, height - height % 2)  # Video needs even sides.
    show = moments(stages, speed)
    frame = camera(size)
    with output.replacing(path) as scratch:
        if suffix == ".png":
            Image.fromarray(frame(last(show))).save(scratch, optimize=True)
        elif suffix == ".mp4":
            _write_mp4(map(frame, show), scratch, size, shown_as=path)
        else:
            _write_gif(map(frame, itertools.islice(show, MAX_GIF_FRAMES)), scratch)
    if next(show, None):
        words = f"{path} stops at {MAX_GIF_FRAMES:,} frames, the cap for a GIF. Record an MP4, or raise the speed."
        warnings.warn(words, ToolkitWarning, stacklevel=3)


def camera(size: tuple[int, int]) -> Callable[[Stage], Array]:
    """Gives a stage's (H, W, 3) picture, with no controls."""
    screen = Screen(live=False)
    return lambda stage: capture(size, partial(screen.draw, stage=stage))


def differences(frame: Array, other: Array) -> Bools:
    """(H, W): which pixels differ."""
    differs = frame != other
    return np.asarray(differs[..., 0] | differs[..., 1] | differs[..., 2])


def bounds(changed: Bools) -> tuple[slice, slice]:
    """The rows and the columns of the least box that holds all that has changed."""
    rows = np.flatnonzero(changed.any(axis=1))
    columns = np.flatnonzero(changed.any(axis=0))
    return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def moments(stages: Sequence[Stage], speed: float) -> Iterator[Stage]:
    """Plays the stages, and gives the one that is on at each frame."""
    for stage in stages:
        stage.episodes = stage.episodes or 1  # A recording must end.
        stage.start()
        while not stage.finished:
            stage.tick(speed / FRAME_RATE)
            yield stage


def _write_mp4(frames: Iterator[Array], path: Path, size: tuple[int, int], shown_as: Path) -> None:
    """Pipe the frames to ffmpeg. imageio-ffmpeg's own writer will not do, since it never tells that ffmpeg failed."""
    import imageio_ffmpeg

    width, height = size
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {FRAME_RATE} -i -".split()
    encoding = f"-vcodec libx264 -pix_fmt yuv420p -crf {_RATE_FACTOR}".split()
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source, *encoding, str(path.resolve())]
    with tempfile.TemporaryFile() as log:
        ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)
        try:
            took_all = _feed(ffmpeg, frames)
        finally:
            ffmpeg.communicate()
        log.seek(0)
        complaint = log.readline().decode(errors="replace").strip()
    # Some releases of ffmpeg complain, but exit with 0, when only the end of the file cannot be written.
    if complaint or ffmpeg.returncode or not took_all:
        raise InputError(f"Cannot write {shown_as}: ffmpeg failed. {complaint or _exit_reason(ffmpeg.returncode)}")


def _feed(process: subprocess.Popen[bytes], frames: Iterator[Array]) -> bool:
    """Write the frames to the process's input. False if it stopped reading."""
    assert process.stdin is not None
    for frame in frames:
        try:
            process.stdin.write(frame.data)
        except OSError:
            return False
    return True


def _exit_reason(code: int) -> str:
    if code < 0:
        return f"{signal.strsignal(-code)}."
    return f"It exited with {code}."


def _write_gif(frames: Iterator[Array], path: Path) -> None:
    """Each frame holds only the pixels that changed, in a palette of their own."""
    options = {"disposal": _LEAVE_IN_PLACE, "transparency": _CLEAR, "include_color_table": True}
    with path.open("wb") as file:
        for index, (picture, corner, count) in enumerate(_patches(frames)):
            if index == 0:
                header, _ = GifImagePlugin.getheader(picture.copy(), info={"loop": 0, "optimize": False})
                file.writelines(header)
            milliseconds = count * 1000 // FRAME_RATE
            file.writelines(GifImagePlugin.getdata(picture, corner, duration=milliseconds, **options))
        file.write(_GIF_TRAILER)


def _patches(frames: Iterator[Array]) -> Iterator[tuple[Image.Image, tuple[int, int], int]]:
    """Each change, with the number of frames that it lasts."""
    shown = next(frames)
    patch = _patch(shown, np.ones(shown.shape[:2], np.bool_))
    count = 1
    for frame in frames:
        changed = differences(frame, shown)
        if changed.any():
            yield *patch, count
            shown = frame
            patch = _patch(frame, changed)
            count = 0
        count += 1
    yield *patch, count


def _patch(frame: Array, changed: Bools) -> tuple[Image.Image, tuple[int, int]]:
    """The changed pixels in 255 colours, with the rest clear, and where the top left corner goes."""
    box = bounds(changed)
    pixels = Image.fromarray(frame[box][changed[box]][None])
    method = Image.Quantize.FASTOCTREE
    if pixels.getcolors(_MEDIAN_CUT_COLOURS):
        method = Image.Quantize.MEDIANCUT
    reduced = pixels.quantize(_CLEAR, method, dither=Image.Dither.NONE)
    indices = np.full(changed[box].shape, _CLEAR, np.uint8)
    indices[changed[box]] = np.asarray(reduced)[0]
    picture = Image.fromarray(indices)
    picture.putpalette(bytes(reduced.getpalette() or []).ljust(3 * _COLOURS, b"\0"))
    return picture, (int(box[1].start), int(box[0].start))
