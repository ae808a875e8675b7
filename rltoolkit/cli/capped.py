"""Running a command under `ulimit -v` or `ulimit -d`.

Compiled libraries take a lack of memory badly: OpenBLAS tries again for ever, and LLVM aborts. So a command starts
only if there is room to load them, and BLAS takes its share before the problem can.
"""

import contextlib
import errno
import functools
import math
import mmap
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn

from rltoolkit.core.errors import InputError
from rltoolkit.core.memory import memory_cap, memory_caps

_MEGABYTE = 10**6
# SciPy's BLAS starts as many threads as NumPy's has, each with a buffer of 32 MiB and a stack of 8.
_BYTES_PER_BLAS_THREAD = 43 * _MEGABYTE
# Set aside, and given back to word a message with.
_RESERVE = 4 * _MEGABYTE
# Added to the cap that is advised, since no two starts take quite the same.
_LEEWAY = 10 * _MEGABYTE
# BLAS multiplies smaller matrices than these without its buffer.
_BUFFERED_SHAPE = (256, 256)


def needing(command: Callable[..., None], address_space: int, data: int) -> Callable[..., None]:
    """The command, refused unless the caps leave room for this many more megabytes."""

    @functools.wraps(command)
    def guarded(**options: object) -> None:
        if _is_capped():
            _require_room(address_space * _MEGABYTE, data * _MEGABYTE)
            _claim_blas_buffers()
            _explain_aborts()
        command(**options)

    return guarded


@contextlib.contextmanager
def explaining() -> Iterator[None]:
    """Under a cap, running out of memory ends the process with a message and exit code 2."""
    if not _is_capped():
        yield
        return
    reserve = mmap.mmap(-1, _RESERVE, access=mmap.ACCESS_COPY)
    try:
        with reserve:
            yield
    except Exception as error:
        if _may_be_lack_of_memory(error):
            _give_up(_message(cause(error)))
        raise


def cause(error: BaseException) -> str:
    """The error's last line in brackets, if it has one."""
    lines = str(error).strip().splitlines()
    return f" ({lines[-1]})" if lines else ""


def _is_capped() -> bool:
    """Other systems accept the caps, but do not hold a process to them in this way."""
    return sys.platform == "linux" and memory_cap() < math.inf


def _require_room(address_space: int, data: int) -> None:
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    for_threads = (process.num_threads() - 1) * _BYTES_PER_BLAS_THREAD
    needs = (used.vms + address_space + for_threads, used.data + data + for_threads)
    for flag, cap, need in zip(("-v", "-d"), memory_caps(), needs, strict=True):
        if cap < need:
            kibibytes = math.ceil((need + _LEEWAY) / 1024 / 1000) * 1000
            advice = f"Raise the cap, to `ulimit {flag} {kibibytes}` or more."
            if for_threads:
                advice += " With OPENBLAS_NUM_THREADS=1 it needs less."
            raise InputError(
                f"The memory cap of {cap / 1e9:.2g} GB is too small: this command needs {need / 1e9:.2g} GB to start. "
                + advice
            )


def _claim_blas_buffers() -> None:
    """NumPy and SciPy each have a BLAS, which maps its buffer at the first product and keeps it."""
    import numpy as np
    from scipy.linalg import blas

    matrix = np.ones(_BUFFERED_SHAPE)
    blas.dgemm(1.0, matrix @ matrix, matrix)


def _explain_aborts() -> None:
    """The handler is set through C, because `abort` ends the process before one of Python's would run."""
    import ctypes

    ctypes.CDLL(None).signal(signal.SIGABRT, _abort_handler())


@functools.cache
def _abort_handler() -> object:
    """Cached, since C holds no reference that would keep it alive."""
    import ctypes

    message = _message(" (a compiled library aborted)")  # Worded now, while there is memory to do it.
    return ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: _give_up(message))


def _may_be_lack_of_memory(error: BaseException | None) -> bool:
    """It also shows as a library that will not load or a thread that will not start, or behind another error."""
    if error is None:
        return False
    if isinstance(error, InputError):  # A plug-in's errors come as these.
        return isinstance(error.__context__, MemoryError)
    if isinstance(error, OSError):
        return error.errno in (None, errno.ENOMEM, errno.EAGAIN)
    if isinstance(error, MemoryError | ImportError | RuntimeError | SystemError):
        return True
    return _may_be_lack_of_memory(error.__context__)


def _message(why: str) -> bytes:
    failure = f"This failed under a memory cap of {memory_cap() / 1e9:.2g} GB{why}."
    return f"Error: {failure} Raise the cap, or use a smaller problem.\n".encode(errors="replace")


def _give_up(message: bytes) -> NoReturn:
    """Leave without Python's own tidying up, which would run out of memory in its turn."""
    try:
        os.write(sys.stderr.fileno(), message)
        sys.stdout.flush()
    finally:
        os._exit(2)
