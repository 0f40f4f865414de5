"""The system's resource limits for one process. The grader monitors the whole process tree from outside."""

import io
import mmap
import sys
from functools import cache

if sys.platform != "win32":
    import resource

_OPEN_FILES = 1024


def set_hard_limits(memory_mb: float, scratch_mb: float) -> None:
    if sys.platform == "win32":
        return
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: int(scratch_mb * 2**20)}
    if sys.platform == "linux":
        limits |= {
            resource.RLIMIT_AS: _initial_size() + int(memory_mb * 2**20),
            resource.RLIMIT_NOFILE: _OPEN_FILES,
        }
    for kind, wanted in limits.items():
        resource.setrlimit(kind, (_at_most_hard(kind, wanted),) * 2)


def limit_memory(megabytes: float) -> None:
    if sys.platform == "linux":
        soft = _at_most_hard(resource.RLIMIT_AS, _initial_size() + int(megabytes * 2**20))
        resource.setrlimit(resource.RLIMIT_AS, (soft, resource.getrlimit(resource.RLIMIT_AS)[1]))


def address_space() -> int:
    """This process's size in bytes, on Linux."""
    with io.FileIO("/proc/self/statm") as file:
        return int(file.read(100).split()[0]) * mmap.PAGESIZE


# The size before any student code, which the memory limit does not count. `set_hard_limits` makes the first call.
_initial_size = cache(address_space)


def _at_most_hard(kind: int, wanted: int) -> int:
    assert sys.platform != "win32"
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
