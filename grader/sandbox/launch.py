"""Two ways to start a submission's process: a fork of the warm server, or a fresh interpreter."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import psutil
from platformdirs import user_cache_path

from grader.confinement.macos import sandboxed
from grader.files import PACKAGE
from grader.sandbox.scratch import remove
from grader.sandbox.threads import ONE_THREAD

# It would bring in NumPy, and the server should be starting by then.
if TYPE_CHECKING:
    from grader.worker.plan import Plan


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
        self.root = Path(tempfile.mkdtemp(prefix="grade-")).resolve()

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


class ForkServer(Launcher):
    """Forks of this object share the one server."""

    def __init__(self) -> None:
        super().__init__()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen(
                [*_python("server"), str(theirs.fileno()), self.root],
                env=_environment(self.root, _font_cache()),
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def launch(self, plan: "Plan") -> Launched:
        link, their_link = socket.socketpair()
        lifeline, their_lifeline = socket.socketpair(type=socket.SOCK_SEQPACKET)
        try:
            with their_link, their_lifeline:
                ends = [their_link.fileno(), their_lifeline.fileno()]
                socket.send_fds(self._control, [msgspec.msgpack.encode(plan)], ends)
            pid, scratch = lifeline.recv(2**13).split(b" ", 1)
        except BaseException as error:
            link.close()
            lifeline.close()
            if isinstance(error, OSError | ValueError):
                raise LaunchFailed("the server that starts submissions has died") from error
            raise

        def ending(patience: float) -> int | None:
            lifeline.settimeout(patience)
            try:
                word = lifeline.recv(2**13, socket.MSG_PEEK)
            except (TimeoutError, BlockingIOError):
                return None
            if not word.isdigit():
                raise LaunchFailed(word.decode(errors="replace") or "the submission's keeper was killed")
            return int(word)

        def stop() -> None:
            link.close()
            lifeline.close()

        return Launched(link, lambda: _family(int(pid))[1:], Path(os.fsdecode(scratch)), ending, stop)

    def close(self) -> None:
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._server.wait(10)
        self._server.kill()


class Interpreters(Launcher):
    def __init__(self) -> None:
        super().__init__()
        self._running: set[Launched] = set()
        self._closed = False

    def launch(self, plan: "Plan") -> Launched:
        if self._closed:
            raise LaunchFailed("grading was stopped")
        scratch = Path(tempfile.mkdtemp(dir=self.root))
        self._lend_fonts(scratch)
        link, theirs = socket.socketpair()
        command = [*_python("interpreter"), str(theirs.fileno()), str(scratch)]
        with theirs:
            process = subprocess.Popen(
                sandboxed(command, plan.readable, scratch) if plan.tier == "sandbox-exec" else command,
                env=_environment(scratch, scratch / "matplotlib"),
                cwd=scratch,
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                **_apart(theirs),
            )
            _share(theirs, process)
        lifeline = process.stdin
        assert lifeline

        def ending(patience: float) -> int | None:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(patience)
                return code if code >= 0 else 128 - code
            return None

        def stop() -> None:
            for member in _family(process.pid) if process.returncode is None else []:
                with suppress(psutil.Error):
                    member.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, 9)
            process.wait()
            lifeline.close()
            link.close()
            remove(scratch)
            self._running.discard(launched)

        launched = Launched(link, lambda: _family(process.pid), scratch, ending, stop)
        self._running.add(launched)
        with suppress(OSError):
            lifeline.write(msgspec.json.encode(msgspec.structs.replace(plan, preload=None)) + b"\n")
        return launched

    def close(self) -> None:
        self._closed = True
        for launched in list(self._running):
            launched.stop()

    def _lend_fonts(self, scratch: Path) -> None:
        """Without a list of fonts, every submission would spend seconds of its time on making one."""
        from importlib.metadata import version

        cache = _font_cache() / version("matplotlib")
        if not any(cache.glob("fontlist*.json")):
            command = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
            subprocess.run(command, env=_environment(self.root, cache), capture_output=True, check=False)
        with suppress(OSError):
            (scratch / "matplotlib").mkdir()
            for path in cache.glob("fontlist*.json"):
                shutil.copyfile(path, scratch / "matplotlib" / path.name)


def best_launcher() -> Launcher:
    return ForkServer() if can_fork() else Interpreters()


def _python(module: str) -> list[str]:
    return [sys.executable, "-P", "-X", "utf8", "-m", f"grader.sandbox.{module}"]


def _font_cache() -> Path:
    return user_cache_path("sheet-grader", appauthor=False) / "matplotlib"


def _environment(home: Path, fonts: Path) -> dict[str, str]:
    """Nothing of the user's, apart from what Python needs in order to start and to compute correctly."""
    needed = ["SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]
    search = [entry for entry in sys.path[1:] if Path(entry).is_absolute()]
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


def _apart(link: socket.socket) -> dict[str, Any]:
    """Options under which a child does not get the terminal's Ctrl-C, and can be given this socket."""
    if sys.platform == "win32":
        return {"stdout": subprocess.PIPE, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"stdout": subprocess.DEVNULL, "pass_fds": [link.fileno()], "start_new_session": True}


def _share(link: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    """Windows passes a socket to a process by its id. A virtual environment's python.exe is not that process."""
    if sys.platform == "win32" and process.stdin and process.stdout:
        with process.stdout, suppress(OSError, ValueError):
            process.stdin.write(link.share(int(process.stdout.readline())).hex().encode() + b"\n")


def _family(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []
