"""Namespaces: a world that holds only the readable paths, a scratch folder of fixed size and no other process."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from grader.confinement.libc import call

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_NO_SUID_OR_DEVICES, _BIND, _RECURSIVE, _PRIVATE = 6, 1 << 12, 1 << 14, 1 << 18
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY_NO_SUID = 442, -100, 0x8000, 3
MAX_FILES = 20_000


def prepare() -> None:
    """Makes the caller's next child the first process of a world of its own."""
    user, group = os.geteuid(), os.getegid()
    # Root needs no user namespace, and inside one could not look into other users' folders for Python.
    call("unshare", _NEW_PIDS | (_NEW_USERS if user else 0))
    if user:
        Path("/proc/self/setgroups").write_bytes(b"deny")
        Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
        Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))


def enter(readable: Iterable[str], scratch: Path, scratch_mb: float) -> None:
    """Builds the new root on top of the empty scratch folder, and gives the scratch its old path inside."""
    call("unshare", _NEW_MOUNTS | _NEW_IPC | _NEW_NETWORK)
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
    options = f"size={int(scratch_mb * 2**20)},nr_inodes={MAX_FILES},mode=0700"
    call("mount", "tmpfs", root + root, "tmpfs", _NO_SUID_OR_DEVICES, options)
    os.chroot(root)
    os.chdir("/")
