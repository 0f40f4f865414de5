"""Landlock: which files a process may open. The numbers are those of linux/landlock.h on every architecture."""

import os
import stat
import struct
from collections.abc import Iterable
from pathlib import Path

from grader.sandbox.isolation.libc import call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS_BY_ABI = {1: 13, 2: 14}
_SCOPE_SOCKETS_AND_SIGNALS = 3


def abi() -> int:
    """The kernel's Landlock version, or 0 without it."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def restrict(readable: Iterable[str], scratch: Path) -> None:
    version = abi()
    handled = (1 << _RIGHTS_BY_ABI.get(version, 15)) - 1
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
