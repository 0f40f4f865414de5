"""Namespaces: a world that holds only the readable paths, a scratch folder of fixed size and no other program."""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.sandbox.isolation.libc import call

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_NO_SUID_OR_DEVICES, _BIND, _RECURSIVE, _PRIVATE, _DETACH = 6, 1 << 12, 1 << 14, 1 << 18, 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY_NO_SUID = 442, -100, 0x8000, 3


def create_namespaces(readable: Iterable[str], scratch: Path) -> None:
    """Returns in a fork that is the world's first process. The world's files lie on top of the empty scratch folder."""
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
def new_scratch(scratch: Path, megabytes: float, files: int) -> Iterator[None]:
    """An empty file system, which has the scratch folder's path inside the world."""
    inside, options = f"{scratch}{scratch}", f"size={int(megabytes * 2**20)},nr_inodes={files},mode=0700"
    call("mount", "tmpfs", inside, "tmpfs", _NO_SUID_OR_DEVICES, options)
    try:
        yield
    finally:
        call("umount2", inside, _DETACH)


def enter(scratch: Path) -> None:
    os.chroot(scratch)
    os.chdir("/")
