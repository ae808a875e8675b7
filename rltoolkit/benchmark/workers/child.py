"""The program that a worker process runs: take an order, carry it out, reply."""

import contextlib
import gc
import os
import pickle
import queue
import sys
import threading
from pathlib import Path
from typing import BinaryIO

import psutil

_STDIN = 0
_STDOUT = 1
_STDERR = 2

Inbox = queue.SimpleQueue[tuple[bytes, list[str], Path]]


def serve() -> None:
    # The pipes move aside, so that whatever a plug-in prints or reads cannot corrupt them.
    orders = os.fdopen(os.dup(_STDIN), "rb")
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    inbox = Inbox()
    threading.Thread(target=_listen, args=(orders, inbox), daemon=True).start()
    gc.disable()  # Loading makes many objects and no garbage.
    # Only now, since a library may print as it loads.
    from numba.core.registry import cpu_target

    from rltoolkit.benchmark.reuse.journal import Journal
    from rltoolkit.benchmark.reuse.watching import Watcher
    from rltoolkit.benchmark.run import attempt
    from rltoolkit.benchmark.workers.pool import FIXED_VARIABLES

    cpu_target.target_context.refresh()  # Numba loads the rest of itself, as it would for the first kernel.
    gc.freeze()
    gc.enable()
    watcher = Watcher(Journal(dict(os.environ), FIXED_VARIABLES))
    watcher.install()
    while True:
        job, import_path, folder = inbox.get()
        sys.path[:] = import_path
        os.chdir(folder)
        _send("started", replies)
        result = attempt(job, watcher)
        _send((result, watcher.journal.holds_data), replies)


def kill_descendants(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                descendant.kill()


def _listen(orders: BinaryIO, inbox: Inbox) -> None:
    """Pass on orders until the parent has gone, and then end the process, even in the middle of a run."""
    try:
        while True:
            inbox.put(pickle.load(orders))
    finally:
        kill_descendants(os.getpid())
        os._exit(0)


def _send(message: object, replies: BinaryIO) -> None:
    with contextlib.suppress(BrokenPipeError):  # The parent has gone, and `_listen` is ending the process.
        pickle.dump(message, replies)
        replies.flush()


if __name__ == "__main__":
    serve()
