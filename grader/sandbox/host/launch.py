"""Starts submissions' processes: as forks of a server on Linux, and as fresh interpreters elsewhere."""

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
from weakref import WeakSet

import msgspec
import psutil
from platformdirs import user_cache_path

from grader.files import PACKAGE
from grader.machine import OutOfRoom, check_room
from grader.sandbox.host.threads import ONE_THREAD
from grader.sandbox.isolation.scratch import remove
from grader.sandbox.isolation.tiers import TIERS

# Importing it loads NumPy. The server is started first, so that both processes load it at the same time.
if TYPE_CHECKING:
    from grader.sandbox.child.plan import Plan


class LaunchFailed(Exception):
    """A process for the submission could not be started or was lost. That is never the student's fault."""


@dataclass(frozen=True)
class Child:
    """A submission's running process."""

    data_socket: socket.socket
    scratch: Path
    # The process and all its descendants.
    processes: Callable[[], list[psutil.Process]]
    # Waits this many seconds at most for the exit code, which is 128 + n after signal n.
    wait: Callable[[float], int | None]
    # Kills the processes, and discards the scratch folder's content.
    stop: Callable[[], None]


class Launcher(ABC):
    """Starts submissions' processes, and owns a temporary folder for the public data and the scratch folders."""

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

    def shares_disk(self, plan: "Plan") -> bool:
        """Whether the scratch folders are on the disk of `root`, so that a submission fails if that is full."""
        return not TIERS[plan.tier].has_own_disk

    @abstractmethod
    def launch(self, plan: "Plan") -> Child: ...

    @abstractmethod
    def close(self) -> None:
        """Ends every process that is still running."""


def can_fork() -> bool:
    """Only Linux forks, as macOS's numerical libraries are not safe after a fork. GRADER_START=fresh turns it off."""
    return sys.platform == "linux" and os.environ.get("GRADER_START") != "fresh"


def best_launcher() -> Launcher:
    return ForkLauncher() if can_fork() else FreshLauncher()


@dataclass(frozen=True)
class _Supervisor:
    """The grader's handle on a supervisor process. Only the process that asked for it, its `owner`, may use it."""

    plan: "Plan"
    owner: int
    requests: socket.socket
    pid: int
    scratch: Path

    def can_serve(self, plan: "Plan") -> bool:
        has_libraries = set(plan.preload or ()) <= set(self.plan.preload or ())
        is_alike = msgspec.structs.replace(plan, preload=self.plan.preload) == self.plan
        return self.owner == os.getpid() and has_libraries and is_alike


class ForkLauncher(Launcher):
    """Has each process forked by a supervisor, which the server forks. Forks of the grader share the one server.

    A supervisor is used again while the plan stays the same, since a new one costs two forks and new namespaces.
    """

    def __init__(self) -> None:
        super().__init__()
        self._idle: list[_Supervisor] = []
        # Closing these ends every supervisor, even if Ctrl-C struck in the middle of a launch.
        self._sockets = WeakSet[socket.socket]()
        self._preloaded: tuple[str, ...] = ()
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen(
                [*_python_command("server"), str(theirs.fileno()), self.root],
                env=_environment(self.root, _font_cache()),
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def launch(self, plan: "Plan") -> Child:
        idle = self._idle_supervisor(plan)
        child = (idle and self._fork_child(idle)) or self._fork_child(self._new_supervisor(plan))
        if not child:
            raise LaunchFailed("the submission's supervisor has died")
        return child

    def close(self) -> None:
        for end in [*self._sockets, self._requests]:
            end.close()
        with suppress(subprocess.TimeoutExpired):
            self._server.wait(10)
        self._server.kill()

    def _fork_child(self, supervisor: _Supervisor) -> Child | None:
        """Asks the supervisor for a new process. Returns None if the supervisor has exited."""
        data, their_data = self._socket_pair(socket.SOCK_STREAM)
        status, their_status = self._socket_pair(socket.SOCK_SEQPACKET)

        def wait(seconds: float) -> int | None:
            status.settimeout(seconds)
            try:
                answer = status.recv(2**13, socket.MSG_PEEK)
            except (TimeoutError, BlockingIOError):
                return None
            if not answer.isdigit():
                raise LaunchFailed(answer.decode(errors="replace") or "the submission's supervisor was killed")
            return int(answer)

        def stop() -> None:
            data.close()
            status.close()
            self._idle.append(supervisor)

        with suppress(OSError):
            with their_data, their_status:
                socket.send_fds(supervisor.requests, [b"."], [their_data.fileno(), their_status.fileno()])
            if status.recv(1):
                return Child(data, supervisor.scratch, lambda: _process_tree(supervisor.pid)[1:], wait, stop)
        for end in (data, status, supervisor.requests):
            end.close()
        return None

    def _idle_supervisor(self, plan: "Plan") -> _Supervisor | None:
        with suppress(IndexError):
            if (supervisor := self._idle.pop()).can_serve(plan):
                return supervisor
            supervisor.requests.close()
        return None

    def _new_supervisor(self, plan: "Plan") -> _Supervisor:
        self._preloaded = (*dict.fromkeys([*self._preloaded, *(plan.preload or ())]),)
        plan = msgspec.structs.replace(plan, preload=self._preloaded)
        requests, theirs = self._socket_pair(socket.SOCK_SEQPACKET)
        answer = b""
        with theirs, suppress(OSError):
            socket.send_fds(self._requests, [msgspec.msgpack.encode(plan)], [theirs.fileno()])
            theirs.close()
            answer = requests.recv(2**13)
        pid, _, scratch = answer.partition(b" ")
        if not pid.isdigit():
            requests.close()
            raise LaunchFailed(answer.decode(errors="replace") or "the server that starts submissions has died")
        return _Supervisor(plan, os.getpid(), requests, int(pid), Path(os.fsdecode(scratch)))

    def _socket_pair(self, kind: socket.SocketKind) -> tuple[socket.socket, socket.socket]:
        ours, theirs = socket.socketpair(type=kind)
        self._sockets.add(ours)
        return ours, theirs


class FreshLauncher(Launcher):
    """Starts each process as a fresh interpreter, which exits when its standard input closes."""

    def __init__(self) -> None:
        super().__init__()
        self._running: set[Child] = set()
        self._closed = False

    def launch(self, plan: "Plan") -> Child:
        if self._closed:
            raise LaunchFailed("grading was stopped")
        scratch = Path(tempfile.mkdtemp(dir=self.root))
        self._copy_font_list(scratch)
        data, theirs = socket.socketpair()
        command = [*_python_command("interpreter"), str(theirs.fileno()), str(scratch)]
        with theirs:
            process = subprocess.Popen(
                TIERS[plan.tier].wrap(command, plan.readable, scratch),
                env=_environment(scratch, scratch / "matplotlib"),
                cwd=scratch,
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                **_popen_options(theirs),
            )
            _share_socket(theirs, process)
        stdin = process.stdin
        assert stdin

        def wait(seconds: float) -> int | None:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(seconds)
                return code if code >= 0 else 128 - code
            return None

        def stop() -> None:
            for member in _process_tree(process.pid) if process.returncode is None else []:
                with suppress(psutil.Error):
                    member.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, 9)
            process.wait()
            stdin.close()
            data.close()
            remove(scratch)
            self._running.discard(child)

        child = Child(data, scratch, lambda: _process_tree(process.pid), wait, stop)
        self._running.add(child)
        with suppress(OSError):
            stdin.write(msgspec.json.encode(msgspec.structs.replace(plan, preload=None)) + b"\n")
        return child

    def close(self) -> None:
        self._closed = True
        for child in list(self._running):
            child.stop()

    def _copy_font_list(self, scratch: Path) -> None:
        """Gives the process matplotlib's list of fonts, which would take seconds of its time to make."""
        from importlib.metadata import version

        cache = _font_cache() / version("matplotlib")
        if not any(cache.glob("fontlist*.json")):
            command = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
            subprocess.run(command, env=_environment(self.root, cache), capture_output=True, check=False)
        with suppress(OSError):
            (scratch / "matplotlib").mkdir()
            for path in cache.glob("fontlist*.json"):
                shutil.copyfile(path, scratch / "matplotlib" / path.name)


def _popen_options(data: socket.socket) -> dict[str, Any]:
    """Options under which a process does not get the terminal's Ctrl-C, and can be given this socket."""
    if sys.platform == "win32":
        return {"stdout": subprocess.PIPE, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"stdout": subprocess.DEVNULL, "pass_fds": [data.fileno()], "start_new_session": True}


def _share_socket(data: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    """Passes the socket on Windows. The process prints the id for that, as a venv's python.exe only starts it."""
    if sys.platform == "win32" and process.stdin and process.stdout:
        with process.stdout, suppress(OSError, ValueError):
            process.stdin.write(data.share(int(process.stdout.readline())).hex().encode() + b"\n")


def _python_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-X", "utf8", "-m", f"grader.sandbox.host.{module}"]


def _font_cache() -> Path:
    return user_cache_path("sheet-grader", appauthor=False) / "matplotlib"


def _environment(home: Path, fonts: Path) -> dict[str, str]:
    """A submission's environment. Of the user's, it has only what Python needs to start and to compute correctly."""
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


def _process_tree(pid: int) -> list[psutil.Process]:
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []
