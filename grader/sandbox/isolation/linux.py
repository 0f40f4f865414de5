"""The Linux features that the standard library has no calls for: namespaces, Landlock and capabilities."""

import _multiprocessing
import ctypes
import mmap
import os
import stat
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)

# Process options and capabilities.
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_V3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2
_SEMAPHORE_BYTES = 64

# Namespaces and mounts.
_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_NO_SUID_OR_DEVICES, _BIND, _RECURSIVE, _PRIVATE, _DETACH = 6, 1 << 12, 1 << 14, 1 << 18, 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY_NO_SUID = 442, -100, 0x8000, 3

# Landlock. The numbers are those of linux/landlock.h on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS_BY_VERSION = {1: 13, 2: 14}
_SCOPE_SOCKETS_AND_SIGNALS = 3


def call(function: str, *args: int | str | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Calls a function of the C library, and raises `OSError` if it fails."""
    converted = [
        ctypes.c_long(arg) if isinstance(arg, int) else os.fsencode(arg) if isinstance(arg, str) else arg
        for arg in args
    ]
    if (result := getattr(_libc, function)(*converted)) < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return int(result)


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def drop_privileges() -> None:
    """Drops all capabilities but root's right to read, as Python may be installed in someone's private home."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_V3, 0))
    held = ctypes.create_string_buffer(24)
    call("capget", header, held)
    kept = struct.unpack_from("I", held.raw)[0] & _CAP_DAC_READ_SEARCH if os.geteuid() == 0 else 0
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    prctl(_PR_SET_NO_NEW_PRIVS, 1)


def use_private_semaphores() -> None:
    """Keeps multiprocessing's locks in memory that forks share. Their usual place, /dev/shm, is denied."""
    named: Any = _multiprocessing.SemLock
    pages: list[mmap.mmap] = []

    class SemLock:
        SEM_VALUE_MAX = named.SEM_VALUE_MAX

        def __new__(cls, kind: int, value: int, maximum: int, name: str, unlink: bool) -> Any:
            pages.append(mmap.mmap(-1, _SEMAPHORE_BYTES))
            address = ctypes.addressof(ctypes.c_char.from_buffer(pages[-1]))
            _libc.sem_init(ctypes.c_void_p(address), True, value)
            return named._rebuild(address, kind, maximum, None)

    vars(_multiprocessing)["SemLock"] = SemLock


def create_namespaces(readable: Iterable[str], scratch: Path) -> None:
    """Creates namespaces with no network, no other process, and a read-only root that holds only `readable`.

    It returns in a fork, which is process 1 there. The new root is mounted over the empty scratch folder.
    """
    user, group = os.geteuid(), os.getegid()
    # Root needs no user namespace, and inside one could not look into other users' folders for Python.
    call("unshare", _NEW_PIDS | _NEW_MOUNTS | _NEW_IPC | _NEW_NETWORK | (_NEW_USERS if user else 0))
    if user:
        Path("/proc/self/setgroups").write_bytes(b"deny")
        Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
        Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))
    call("mount", None, "/", None, _RECURSIVE | _PRIVATE, None)
    root = str(scratch)
    call("mount", "tmpfs", root, "tmpfs", 0, "mode=0755")
    for path in [*readable, os.devnull]:
        target = Path(root + path)
        target.parent.mkdir(parents=True, exist_ok=True)
        (target.mkdir if Path(path).is_dir() else target.touch)()
        call("mount", path, str(target), None, _BIND | _RECURSIVE, None)
    Path(root + root).mkdir(parents=True, exist_ok=True)
    attributes = struct.pack("4Q", _READ_ONLY_NO_SUID, 0, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, root, _AT_RECURSIVE, attributes, len(attributes))
    if first := os.fork():
        os.closerange(3, 2**16)
        os.waitpid(first, 0)
        os._exit(0)


@contextmanager
def mounted_scratch(scratch: Path, megabytes: float, files: int) -> Iterator[None]:
    """Mounts an empty file system of fixed size at the scratch folder's path inside the new root."""
    inside, options = f"{scratch}{scratch}", f"size={int(megabytes * 2**20)},nr_inodes={files},mode=0700"
    call("mount", "tmpfs", inside, "tmpfs", _NO_SUID_OR_DEVICES, options)
    try:
        yield
    finally:
        call("umount2", inside, _DETACH)


def landlock_version() -> int:
    """The kernel's Landlock version, or 0 without it."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def apply_landlock(readable: Iterable[str], scratch: Path) -> None:
    """From now on, this process can read only `readable`, and write only to `scratch`."""
    version = landlock_version()
    handled = (1 << _RIGHTS_BY_VERSION.get(version, 15)) - 1
    attributes = struct.pack("3Q", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    rules = dict.fromkeys(readable, _EXECUTE | _READ_FILE | _READ_DIR)
    rules |= {os.devnull: _READ_FILE | _WRITE_FILE, str(scratch): ~_MAKE_DEVICE}
    for path, rights in rules.items():
        opened = os.open(path, os.O_PATH)
        rights &= handled if stat.S_ISDIR(os.fstat(opened).st_mode) else handled & _FOR_FILES
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, opened), 0)
        os.close(opened)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
