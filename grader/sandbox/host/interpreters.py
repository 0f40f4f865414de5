"""Starts each submission's process as a fresh interpreter, where a fork is not safe."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import psutil

from grader.sandbox.host.launch import Launched, Launcher, LaunchFailed, environment, family, font_cache, python_command
from grader.sandbox.host.scratch import remove
from grader.sandbox.isolation.macos import sandboxed

# It would bring in NumPy, and the server should be starting by then.
if TYPE_CHECKING:
    from grader.sandbox.child.plan import Plan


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
        command = [*python_command("interpreter"), str(theirs.fileno()), str(scratch)]
        with theirs:
            process = subprocess.Popen(
                sandboxed(command, plan.readable, scratch) if plan.tier == "sandbox-exec" else command,
                env=environment(scratch, scratch / "matplotlib"),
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
            for member in family(process.pid) if process.returncode is None else []:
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

        launched = Launched(link, lambda: family(process.pid), scratch, ending, stop)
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

        cache = font_cache() / version("matplotlib")
        if not any(cache.glob("fontlist*.json")):
            command = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
            subprocess.run(command, env=environment(self.root, cache), capture_output=True, check=False)
        with suppress(OSError):
            (scratch / "matplotlib").mkdir()
            for path in cache.glob("fontlist*.json"):
                shutil.copyfile(path, scratch / "matplotlib" / path.name)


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
