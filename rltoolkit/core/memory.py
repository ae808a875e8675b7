"""How much memory this process can still have."""

import contextlib
import math
import sys
from pathlib import Path
from typing import NamedTuple

# Loaded now, since by the time that memory has run out it cannot be.
if sys.platform != "win32":
    import resource

# Where a container or a batch job states its limit, under cgroups 2 and 1.
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


class Caps(NamedTuple):
    """In bytes, or infinity: `ulimit -v` caps the address space, and `ulimit -d` the part that can be written."""

    address_space: float
    data: float


def free_memory() -> float:
    """In bytes: what the machine has free, or less under a container's limit or `ulimit`."""
    import psutil

    used = psutil.Process().memory_info()
    in_machine = psutil.virtual_memory().available
    in_container = _container_limit() - used.rss
    under_cap = memory_cap() - used.vms
    return max(min(in_machine, in_container, under_cap), 0.0)


def memory_cap() -> float:
    """The bytes that `ulimit -v` or `ulimit -d` allows, or infinity."""
    return min(memory_caps())


def memory_caps() -> Caps:
    if sys.platform == "win32":
        return Caps(math.inf, math.inf)
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return Caps(*(math.inf if limit == resource.RLIM_INFINITY else limit for limit in limits))


def _container_limit() -> float:
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # With no limit, the file is missing or says "max".
            return int(path.read_text())
    return math.inf
