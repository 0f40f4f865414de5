"""Hard limits on one process, and locks that need no shared folder. The harness watches the whole tree."""

import ctypes
import io
import mmap
import sys
from functools import cache
from typing import Any

if sys.platform != "win32":
    import resource

_OPEN_FILES = 1024
_SEMAPHORE_BYTES = 64


def set_hard_limits(memory_mb: float, scratch_mb: float) -> None:
    if sys.platform == "win32":
        return
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: int(scratch_mb * 2**20)}
    if sys.platform == "linux":
        limits |= {
            resource.RLIMIT_AS: own_size() + int(memory_mb * 2**20),
            resource.RLIMIT_NOFILE: _OPEN_FILES,
        }
    for kind, wanted in limits.items():
        resource.setrlimit(kind, (_at_most_hard(kind, wanted),) * 2)


def limit_memory(megabytes: float) -> None:
    if sys.platform == "linux":
        soft = _at_most_hard(resource.RLIMIT_AS, own_size() + int(megabytes * 2**20))
        resource.setrlimit(resource.RLIMIT_AS, (soft, resource.getrlimit(resource.RLIMIT_AS)[1]))


def address_space() -> int:
    """This process's size in bytes, on Linux."""
    with io.FileIO("/proc/self/statm") as file:
        return int(file.read(100).split()[0]) * mmap.PAGESIZE


# It is first asked for before any student code, and the limit does not count that much.
own_size = cache(address_space)


def use_private_semaphores() -> None:
    """Keeps multiprocessing's locks in memory that forks share, since /dev/shm is open to all and so denied."""
    import _multiprocessing

    named: Any = _multiprocessing.SemLock
    sem_init = ctypes.CDLL(None).sem_init
    pages: list[mmap.mmap] = []

    class SemLock:
        SEM_VALUE_MAX = named.SEM_VALUE_MAX

        def __new__(cls, kind: int, value: int, maximum: int, name: str, unlink: bool) -> Any:
            pages.append(mmap.mmap(-1, _SEMAPHORE_BYTES))
            address = ctypes.addressof(ctypes.c_char.from_buffer(pages[-1]))
            sem_init(ctypes.c_void_p(address), True, value)
            return named._rebuild(address, kind, maximum, None)

    vars(_multiprocessing)["SemLock"] = SemLock


def _at_most_hard(kind: int, wanted: int) -> int:
    assert sys.platform != "win32"
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
