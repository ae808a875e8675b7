"""A process for each run in progress, so that one that crashes or hangs takes no other with it.

A pool would not do: when one of its processes dies, it fails all of its work. Jobs and results are pickled
over the child's standard input and output, and the child exits when its input closes, even if its parent was killed.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from typing import Any

import cloudpickle
import psutil

_idle: queue.SimpleQueue["subprocess.Popen[bytes]"] = queue.SimpleQueue()
_everyone: set["subprocess.Popen[bytes]"] = set()


def run_isolated(job: bytes, timeout: float | None, threads: int) -> dict[str, Any]:
    """The result of a pickled job, from an idle child or a new one."""
    try:
        child = _idle.get_nowait()
    except queue.Empty:
        child = None
    if child is None or child.poll() is not None:
        child = _start(threads)
    assert child.stdin is not None and child.stdout is not None
    late = threading.Event()
    timer = threading.Timer(timeout or 0, _stop_late, (child, late))
    try:
        pickle.dump((job, list(sys.path), os.getcwd()), child.stdin)  # noqa: PTH109
        child.stdin.flush()
        pickle.load(child.stdout)  # It has started up, which the time limit does not count.
        if timeout:
            timer.start()
        result: dict[str, Any] = pickle.load(child.stdout)
    except (EOFError, OSError, ValueError, pickle.UnpicklingError):
        _kill(child)
        cause = (
            f"It passed its time limit of {timeout:g} s."
            if late.is_set()
            else f"Its process crashed, with code {child.returncode}."
        )
        return {"status": "failed", "error": cause}
    finally:
        timer.cancel()
    _idle.put(child)
    return result


def stop_all() -> None:
    for child in list(_everyone):
        _kill(child)


def _start(threads: int) -> "subprocess.Popen[bytes]":
    # One BLAS thread and one hash seed, whatever the number of workers, give the same results.
    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    settings |= {
        "NUMBA_NUM_THREADS": str(threads),
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | settings, start_new_session=True
    )
    _everyone.add(child)
    return child


def _stop_late(child: "subprocess.Popen[bytes]", late: threading.Event) -> None:
    late.set()
    _kill(child)


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None:
        with contextlib.suppress(psutil.Error):
            for descendant in psutil.Process(child.pid).children(recursive=True):
                descendant.kill()
        child.kill()
    child.wait()
    for pipe in filter(None, (child.stdin, child.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()
    _everyone.discard(child)


def _serve() -> None:
    # The pipes move aside, so that whatever a plug-in prints or reads cannot corrupt them.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: queue.SimpleQueue[tuple[bytes, list[str], str]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(orders))
        finally:
            os._exit(0)

    def reply(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    from rltoolkit.benchmark.run import attempt

    while True:
        job, sys.path[:], folder = inbox.get()
        os.chdir(folder)
        reply("started")
        try:
            loaded = cloudpickle.loads(job)
        except Exception as error:
            reply({"status": "failed", "error": f"The worker could not load it: {type(error).__name__}: {error}"})
        else:
            reply(attempt(loaded))


if __name__ == "__main__":
    _serve()
