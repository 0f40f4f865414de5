"""What both ways of starting a submission's process have in common."""

import os
import socket
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil
from platformdirs import user_cache_path

from grader.files import PACKAGE
from grader.machine import OutOfRoom, check_room
from grader.sandbox.host.scratch import remove
from grader.sandbox.host.threads import ONE_THREAD

# It would bring in NumPy, and the server should be starting by then.
if TYPE_CHECKING:
    from grader.sandbox.child.plan import Plan


class LaunchFailed(Exception):
    """A process for the submission could not be started or was lost. That is never the student's fault."""


@dataclass(frozen=True)
class Launched:
    """`ending` gives the exit code once the process is gone, as 128 + n for signal n."""

    link: socket.socket
    processes: Callable[[], list[psutil.Process]]
    scratch: Path
    ending: Callable[[float], int | None]
    stop: Callable[[], None]


def can_fork() -> bool:
    """macOS's numerical libraries are not safe after a fork. The setting picks that path on Linux too."""
    return sys.platform == "linux" and os.environ.get("GRADER_START") != "fresh"


class Launcher(ABC):
    """Owns a temporary folder for the public data and the scratch folders."""

    def __init__(self) -> None:
        try:
            self.root = Path(tempfile.mkdtemp(prefix="grade-")).resolve()
        except OSError as error:
            check_room(error)
            raise OutOfRoom(f"{error.strerror}. Is the disk full, or `ulimit -f` set?") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
        if self.root.exists():
            remove(self.root)

    @abstractmethod
    def launch(self, plan: "Plan") -> Launched: ...

    @abstractmethod
    def close(self) -> None: ...


def best_launcher() -> Launcher:
    from grader.sandbox.host.forks import ForkServer
    from grader.sandbox.host.interpreters import Interpreters

    return ForkServer() if can_fork() else Interpreters()


def python_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-X", "utf8", "-m", f"grader.sandbox.host.{module}"]


def font_cache() -> Path:
    return user_cache_path("sheet-grader", appauthor=False) / "matplotlib"


def environment(home: Path, fonts: Path) -> dict[str, str]:
    """Nothing of the user's, apart from what Python needs in order to start and to compute correctly."""
    needed = ["SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]
    # The first entry is the script's or the current folder, unless Python was started with -P.
    search = [entry for entry in sys.path[0 if sys.flags.safe_path else 1 :] if Path(entry).is_absolute()]
    return {
        **{name: os.environ[name] for name in needed if name in os.environ},
        **ONE_THREAD,
        "GRADER_WORKER": "1",
        "HOME": str(home),
        "USERPROFILE": str(home),
        "JOBLIB_MULTIPROCESSING": "0",
        "MALLOC_ARENA_MAX": "1",
        "MPLBACKEND": "agg",
        "MPLCONFIGDIR": str(fonts),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PIP_DRY_RUN": "1",
        "PIP_NO_INDEX": "1",
        "PYTHONBREAKPOINT": "0",
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": os.pathsep.join(dict.fromkeys([*search, str(PACKAGE.parent)])),
    }


def family(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []
