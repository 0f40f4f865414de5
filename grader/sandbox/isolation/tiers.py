"""The kinds of confinement, called tiers, behind one interface."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from grader.sandbox.isolation.scratch import MAX_FILES, emptied_afterwards

if sys.platform == "linux":
    from grader.sandbox.isolation import linux, seccomp

_MACOS_PROFILE = """(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version") (sysctl-name "kern.hostname") (sysctl-name "kern.argmax")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.sysv.semmns"))
(allow file-read* (literal "/"))
(allow file-read* file-write* (literal "/dev/null") (subpath (param "SCRATCH")))
"""


class Tier:
    """The steps at which a submission's process can be confined. This base class confines nothing.

    A fresh interpreter is confined by `wrap`. A fork is confined by the other methods, in this order.
    """

    name = "none"
    # The scratch folder is a file system of its own, so a full disk cannot affect it.
    has_own_disk = False
    # A submission's processes cannot leave their process group, so one signal kills them all.
    keeps_process_group = False

    def is_offered(self, can_fork: bool) -> bool:
        """Whether it is worth trying as confinement on this system."""
        return False

    def wrap(self, command: list[str], readable: Iterable[str], scratch: Path) -> list[str]:
        """The command that runs `command` confined."""
        return command

    def prepare_server(self) -> None:
        """Does slow work once, for all forks of the server."""

    def prepare_supervisor(self, readable: Iterable[str], scratch: Path) -> None:
        """Sets up what the supervisor's submissions have in common. It may return in a fork."""

    def empty_scratch(self, scratch: Path, megabytes: float) -> AbstractContextManager[None]:
        """Provides an empty scratch folder for one submission, and discards its content afterwards."""
        return emptied_afterwards(scratch)

    def confine(self, readable: Iterable[str], scratch: Path) -> int | None:
        """Confines the calling process. Returns the seccomp listener, if any, for the supervisor to answer."""
        return None


class Namespaces(Tier):
    """Linux namespaces and seccomp, with Landlock too where the kernel has it."""

    name = "namespaces"
    has_own_disk = True
    keeps_process_group = True

    def is_offered(self, can_fork: bool) -> bool:
        return can_fork

    def prepare_server(self) -> None:
        seccomp.build_filter(in_namespaces=True)

    def prepare_supervisor(self, readable: Iterable[str], scratch: Path) -> None:
        linux.create_namespaces(readable, scratch)
        linux.use_private_semaphores()

    def empty_scratch(self, scratch: Path, megabytes: float) -> AbstractContextManager[None]:
        return linux.mounted_scratch(scratch, megabytes, MAX_FILES)

    def confine(self, readable: Iterable[str], scratch: Path) -> int:
        os.chroot(scratch)
        os.chdir("/")
        linux.drop_privileges()
        if linux.landlock_version():
            linux.apply_landlock(readable, scratch)
        return seccomp.load(seccomp.build_filter(in_namespaces=True))


class Landlock(Tier):
    """Landlock and seccomp, for Linux systems that deny namespaces."""

    name = "landlock"
    keeps_process_group = True

    def is_offered(self, can_fork: bool) -> bool:
        return can_fork

    def prepare_server(self) -> None:
        seccomp.build_filter(in_namespaces=False)

    def prepare_supervisor(self, readable: Iterable[str], scratch: Path) -> None:
        linux.use_private_semaphores()

    def confine(self, readable: Iterable[str], scratch: Path) -> int:
        linux.drop_privileges()
        linux.apply_landlock(readable, scratch)
        return seccomp.load(seccomp.build_filter(in_namespaces=False))


class SandboxExec(Tier):
    """macOS's `sandbox-exec`, with a profile that denies by default."""

    name = "sandbox-exec"

    def is_offered(self, can_fork: bool) -> bool:
        return sys.platform == "darwin"

    def wrap(self, command: list[str], readable: Iterable[str], scratch: Path) -> list[str]:
        # Paths go in as parameters, so no file name can change the profile.
        paths = {f"READ{n}": Path(path).resolve() for n, path in enumerate(readable)}
        rules = "".join(f'(allow file-read* file-map-executable (subpath (param "{name}")))\n' for name in paths)
        parameters = [f"-D{name}={path}" for name, path in (paths | {"SCRATCH": scratch.resolve()}).items()]
        return ["/usr/bin/sandbox-exec", *parameters, "-p", _MACOS_PROFILE + rules, *command]


UNCONFINED = Tier()
# By name, strongest first.
TIERS = {tier.name: tier for tier in [Namespaces(), Landlock(), SandboxExec(), UNCONFINED]}
